local albedo = require "albedo"
local json = require "dkjson"
local support = require "spec.support"

local TIMESTAMP_PATTERN = "%d%d%d%d%-%d%d%-%d%dT%d%d:%d%d:%d%d%.%d%d%d[+-]%d%d%d%d: "

-- The line without its time stamps, and with N for each number.
local function normalize_line(line) return (line:gsub(TIMESTAMP_PATTERN, "DATE "):gsub("%d[%d.]*", "N")) end

describe("gc_log", function()
  local path
  before_each(function() path = support.create_temp_directory() .. "/gc é.log" end)

  local function create_logging_runtime(options)
    options.stress, options.gc_log = false, options.gc_log or path
    return support.create_runtime(options)
  end

  local function read_log_lines(transform)
    local list = {}
    for line in io.lines(path) do
      list[#list + 1] = transform and transform(line) or line
    end
    return list
  end

  it("writes JDK 8's lines, each as its collection ends", function()
    local vm = create_logging_runtime { young = "1m" }
    vm:churn "1m"
    assert.equal(1, #read_log_lines())
    vm:set({ gc_threads = 2 }):scavenge()
    vm:collect()
    local times = " [Times: user=N sys=N, real=N secs] "
    assert.same({
      "DATE [GC (Allocation Failure) DATE [DefNew: NK->NK(NK), N secs] NK->NK(NK), N secs]" .. times,
      "DATE [GC (Explicit) DATE [ParNew: NK->NK(NK), N secs] NK->NK(NK), N secs]" .. times,
      "DATE [Full GC (System.gc()) DATE [Tenured: NK->NK(NK), N secs] NK->NK(NK), [Metaspace: NK->NK(NK)], N secs]"
        .. times,
    }, read_log_lines(normalize_line))
    local event = vm:events()[1]
    local before, after, seconds = read_log_lines()[1]:match "%] (%d+)K%->(%d+)K%(%d+K%), ([%d.]+) secs"
    assert.same({ event.before // 1024, event.after // 1024 }, { tonumber(before), tonumber(after) })
    assert.near(event.seconds, tonumber(seconds), 1e-7)
  end)

  it("writes unified lines, which count collections from 0", function()
    local vm = create_logging_runtime { gc_log_format = "unified" }
    vm:scavenge()
    assert.same({
      "[Ns][info][gc] Using Serial",
      "[Ns][info][gc,start    ] GC(N) Pause Young (Explicit)",
      "[Ns][info][gc,heap     ] GC(N) DefNew: NK(NK)->NK(NK) Eden: NK(NK)->NK(NK) From: NK(NK)->NK(NK)",
      "[Ns][info][gc,heap     ] GC(N) Tenured: NK(NK)->NK(NK)",
      "[Ns][info][gc,metaspace] GC(N) Metaspace: NK(NK)->NK(NK)",
      "[Ns][info][gc          ] GC(N) Pause Young (Explicit) NM->NM(NM) Nms",
      "[Ns][info][gc,cpu      ] GC(N) User=Ns Sys=Ns Real=Ns",
    }, read_log_lines(normalize_line))
    vm:collect()
    assert.matches("GC(1) Pause Full (System.gc())", read_log_lines()[8], 1, true)
  end)

  it("writes each event as a line of JSON", function()
    local vm = create_logging_runtime { gc_log_format = "jsonl", gc_log_roots = true }
    local events, logged = { vm:scavenge(), vm:collect() }, read_log_lines(json.decode)
    assert.equal(2, #logged)
    for index, event in ipairs(events) do
      assert.same(
        { event.id, event.kind, event.before },
        { logged[index].id, logged[index].kind, logged[index].before }
      )
      assert.equal(event.roots.dictionary.visited, logged[index].roots.dictionary.visited)
    end
  end)

  for format, pattern in pairs {
    jdk8 = "^Finished dictionary roots in worker 1: (%d+) visited, [%d.]+ secs$",
    unified = "^%[[%d.]+s%]%[debug%]%[gc,roots    %] GC%(0%) dictionary: (%d+) visited by worker 1 [%d.]+ms$",
  } do
    it("gives root groups lines of their own in " .. format, function()
      local event = create_logging_runtime({ gc_log_format = format, gc_log_roots = true, profile = "jdk7" }):scavenge()
      local visited = table.concat(read_log_lines(function(line) return line:match(pattern) or "" end))
      assert.equal(event.roots.dictionary.visited, tonumber(visited))
    end)
  end

  it("contains neither user-supplied names nor a handler's changes to the event", function()
    local vm = create_logging_runtime { gc_log_roots = true }
    vm:on("gc", function(event) event.cause = "forged" end)
    vm:loader({ name = "x\nforged" }):define("class forged.A", {})
    vm:collect()
    local log = table.concat(read_log_lines())
    assert.matches("Full GC", log)
    assert.is_nil(log:find "forged")
  end)

  it("continues in the same file when other options change, and stops at gc_log = false", function()
    local vm = create_logging_runtime {}
    vm:scavenge()
    vm:set({ gc_log = path, gc_threads = 2 }):scavenge()
    vm:set({ gc_log = false }):scavenge()
    assert.equal(2, #read_log_lines())
  end)

  it("truncates an existing file, but not if the options are rejected", function()
    create_logging_runtime({}):scavenge()
    assert.has_error(function() albedo.new { gc_log = path, heap = 1 } end)
    assert.equal(1, #read_log_lines())
    create_logging_runtime {}
    assert.equal(0, #read_log_lines())
  end)

  it("leaves open a file that the user opened", function()
    local file <close> = assert(io.open(path, "w"))
    local vm = create_logging_runtime { gc_log = file }
    vm:scavenge()
    vm:set({ gc_log = false }):set({ gc_log = file }):close()
    assert.equal("file", io.type(file))
    assert.equal(1, #read_log_lines())
  end)

  it(
    "is an error if it cannot be opened",
    function()
      support.assert_raises(
        "IOException",
        "cannot open gc_log .*/x: No such file",
        create_logging_runtime,
        { gc_log = path .. "/x" }
      )
    end
  )

  it("is an error if it cannot be written, and the runtime stays usable", function()
    local vm = create_logging_runtime { gc_log = "/dev/full" }
    support.assert_raises("IOException", "cannot write gc_log /dev/full: No space", vm.scavenge, vm)
    local file = io.tmpfile()
    vm:set { gc_log = file }
    file:close()
    support.assert_raises("IOException", "closed", vm.collect, vm)
    assert.equal(3, vm:set({ gc_log = false }):scavenge().id)
  end)
end)
