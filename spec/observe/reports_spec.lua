local albedo = require "albedo"
local json = require "dkjson"
local support = require "spec.support"

local function find_row(report, key, value)
  for _, row in ipairs(report) do
    if row[key] == value then return row end
  end
  error(("no row has %s = %s in\n%s"):format(key, value, report), 2)
end

local function get_column(report, key)
  local values = {}
  for index, row in ipairs(report) do
    values[index] = row[key] or false
  end
  return values
end

-- A unique name without digits, so that the report does not group it with numbered names.
local function create_alphabetic_name(number)
  return (("%d"):format(number):gsub("%d", function(digit) return string.char(97 + tonumber(digit)) end))
end

describe("reports", function()
  local vm
  before_each(function() vm = support.create_runtime { stress = false } end)

  local function create_plugin(name)
    local loader = vm:loader { name = name }
    local A = loader:define("public class p.A", { "public int x", ["public void m()"] = function() end })
    local object = A()
    object:m()
    return loader, A, object
  end

  describe("vm:loaders", function()
    it("is a tree with classes, entries and bytes", function()
      local web = create_plugin "web"
      vm:loader({ name = "page", parent = web }):close()
      vm:loader { name = "cli" }
      local report = vm:loaders()
      assert.same({ "boot", "app", "web", "page", "cli" }, get_column(report, "name"))
      assert.same({ false, "boot", "app", "web", "app" }, get_column(report, "parent"))
      assert.same({ 0, 0, 0, 1, 0 }, get_column(report, "closed"))
      assert.equal(1, report[3].classes)
      assert.is_true(report[3].bytes > report[5].bytes)
      assert.equal(vm:stats().loaders, report.loaders)
      assert.matches("\n    web .*\n      page .*5 loaders", tostring(report))
    end)

    it("groups equal names, then numbered names, then the rest", function()
      for index = 1, 300 do
        vm:loader { name = "worker", parent = vm:loader { name = "job-" .. index } }
        vm:loader()
      end
      vm:loader { name = "web2" }
      assert.same({ "boot", "app", "job-*", "worker", "loader#*", "web2" }, get_column(vm:loaders(), "name"))
      assert.same({ 1, 1, 300, 300, 300, 1 }, get_column(vm:loaders(), "count"))
      assert.equal(903, #vm:loaders { limit = 1000 })
      for index = 1, 300 do
        vm:loader { name = create_alphabetic_name(index) }
      end
      local report = vm:loaders { limit = 5 }
      assert.same({ "boot", "app", "job-*", "worker", "(others)" }, get_column(report, "name"))
      assert.equal(vm:stats().loaders, report.loaders)
      assert.matches("%.%.%. and 150 more rows", tostring(vm:loaders()))
    end)
  end)

  it("vm:dictionary distinguishes initiating from defining entries, and gives the chains", function()
    vm:set { dictionary_buckets = 7 }
    vm.app:define("public class geo.Point", {})
    for _ = 1, 100 do
      vm:loader():load "geo.Point"
    end
    local report = vm:dictionary()
    assert.same({ class = "geo.Point", loader = "app", entries = 101, defining = 1, initiating = 100 }, report[1])
    assert.equal(vm:stats().dictionary_entries, report.entries)
    local buckets, entries = 0, 0
    for _, chain in ipairs(report.chains) do
      buckets, entries = buckets + chain.buckets, entries + chain.buckets * chain.length
    end
    assert.same({ 7, 7, report.entries }, { report.buckets, buckets, entries })
    assert.is_true(report.longest_chain >= entries / 7)
  end)

  it("vm:histogram counts objects by class and loader, largest first", function()
    local _, A = create_plugin "one"
    local kept = { vm:array("long", 1000), A(), A(), (select(3, create_plugin "two")) }
    local report = vm:histogram()
    assert.same({ class = "long[]", loader = "boot", count = 1, bytes = 8016 }, report[1])
    assert.same({ class = "p.A", loader = "one", count = 3, bytes = 48 }, find_row(report, "loader", "one"))
    assert.equal(1, find_row(report, "loader", "two").count)
    assert.equal(vm:stats().heap_bytes, report.bytes)

    assert.same({ "one", "two" }, { albedo.class_of(kept[2]).loader.name, albedo.class_of(kept[4]).loader.name })
  end)

  it("vm:accessors gives each target's tier and calls", function()
    local _, A, object = create_plugin "one"
    local method = A:get_method "m"
    for _, calls in ipairs { 2, 20 } do
      for _ = 1, calls do
        method:invoke(object)
      end
      local row, accessor = find_row(vm:accessors(), "id", method.id), method:accessor()
      for _, key in ipairs { "tier", "calls", "code_bytes", "reason" } do
        assert.equal(accessor[key], row[key])
      end
    end
    assert.equal(vm:stats().inflations, vm:accessors().generated)
  end)

  describe("Class:layout", function()
    it("shows the header, inherited fields and padding", function()
      vm.app:define("class A", { "byte flag", "static int unseen" })
      local report = vm.app:define("class B extends A", { "long count", "String name", "short tail" }):layout()
      assert.same({ "header", "field", "padding", "field", "field", "field", "padding" }, get_column(report, "kind"))
      assert.same({ 0, 8, 9, 16, 24, 32, 34 }, get_column(report, "offset"))
      assert.same({ kind = "field", offset = 8, size = 1, type = "byte", name = "flag", class = "A" }, report[2])
      assert.same({ "B", 40, 13 }, { report.class, report.size, report.padding })
    end)

    it("shows a struct as C lays it out", function()
      local Record = vm.app:define("struct Record", { "byte[3] tag", "int n" })
      local report = Record:layout()
      assert.same({ "byte[3]", false, "int" }, get_column(report, "type"))
      assert.same({ 0, 3, 4 }, get_column(report, "offset"))
      assert.equal(Record.size, report.size)
    end)

    it(
      "shows a box's value",
      function() assert.same({ 8, 4, 4 }, get_column(vm.boot:load("Integer"):layout(), "size")) end
    )

    it("rejects a class with no fixed layout", function()
      for _, class in ipairs { vm.app:define("interface I", {}), albedo.class_of(vm:array("int", 1)) } do
        support.assert_raises("IllegalArgumentException", "no fixed layout", class.layout, class)
      end
    end)
  end)

  it("list the members of a class and an object for the REPL, and load and count nothing", function()
    local core = require "albedo.core"
    vm.app:define("public class Base", { { "private int x", 3 } })
    local A =
      vm.app:define("public class A extends Base", { "private Absent link", "static void m(Absent[], ref int)" })
    local object, before = A:allocate(), vm:stats()
    local members = core.members(A)
    assert.same({ "class", "field", "Absent" }, { members.kind, members[1].kind, members[1].type })
    assert.same({ "static", "Absent[]", "ref int" }, { members[2].modifiers, table.unpack(members[2].parameters) })
    assert.same({ { name = "x", value = 3 }, { name = "link" } }, core.fields(object))
    assert.same(before, vm:stats())
    assert.same({ { name = "value", value = 7 } }, core.fields(vm:box("int", 7)))
    support.assert_raises("IllegalArgumentException", "an object or a struct", core.fields, A)
  end)

  it("vm:explain gives the steps, then the function's results", function()
    local _, A, object = create_plugin "one"
    local report, first, second = vm:explain(function(name) return A:get_method(name):invoke(object), 2 end, "m")
    assert.same({ nil, 2 }, { first, second })
    assert.matches("lookup.*call", table.concat(get_column(report, "step"), " "))
    assert.equal("no loads, lookups or calls", tostring((vm:explain(os.time))))
    support.assert_raises("IllegalArgumentException", "must be a function", vm.explain, vm, "m")
  end)

  it("keep no loader alive, and print after the runtime has closed", function()
    local function create_reports()
      local loader, A, object = create_plugin "one"
      loader:close()
      local explained = vm:explain(function() object:m() end)
      local reports = { vm:loaders(), vm:dictionary(), vm:histogram(), vm:accessors(), A:layout(), explained }
      return vm:weak(loader), { vm:why(loader), vm:leaks(), table.unpack(reports) }
    end
    local weak, reports = create_reports()
    vm:collect()
    assert.is_nil(weak:get())
    vm:close()
    for index = 1, 8 do
      local report = reports[index]
      assert.matches("%S", tostring(report))
      assert.matches("^%l[%l_,]+\n.", report:csv())
      assert.equal(#report, #json.decode(report:json()).rows)
    end
    for _, name in ipairs { "loaders", "dictionary", "histogram", "accessors", "leaks" } do
      support.assert_raises("IllegalStateException", nil, vm[name], vm)
    end
  end)

  it("escape names for a terminal, a spreadsheet and JSON", function()
    for _, name in ipairs { "=1+1", " @cmd", 'a,"b"', "x\n\27[2J\255é" } do
      vm:loader { name = name }
    end
    local report = vm:loaders()
    assert.matches("x\\x0A\\x1B[2J\\xFFé", tostring(report), 1, true)
    assert.matches('\n\'=1%+1,app.*\n\' @cmd,app.*\n"a,""b""",app.*\nx\\x0A', report:csv())
    local decoded = json.decode(report:json())
    assert.same({ "=1+1", "x\n\27[2J\\xFFé", 6 }, { decoded.rows[3].name, decoded.rows[6].name, decoded.loaders })
  end)

  it("reject a bad limit", function()
    support.assert_raises("IllegalArgumentException", "limit must be", vm.loaders, vm, { limit = 0 })
    support.assert_raises("IllegalArgumentException", 'did you mean "limit"', vm.histogram, vm, { limt = 1 })
    support.assert_raises("IllegalArgumentException", "must be a table", vm.dictionary, vm, 5)
  end)

  for _, mode in ipairs { "incremental", "generational", "stopped" } do
    it("are complete while finalizers unload, with Lua's collector " .. mode, function()
      support.set_lua_gc_mode(mode)
      for round = 1, 20 do
        for index = 1, 30 do
          create_plugin(create_alphabetic_name(index)):close()
        end
        setmetatable({}, { __gc = function() pcall(vm.collect, vm) end })
        local report = round % 2 == 0 and vm:loaders() or support.call_in_finalizer(function() return vm:loaders() end)
        assert.same({ "boot", "app" }, { report[1].name, report[2].name })
        assert.equal(0, #vm:leaks())
        assert.equal(mode ~= "stopped", collectgarbage "isrunning")
      end
      assert.is_true(vm:verify())
    end)
  end
end)
