local albedo = require "albedo"
local logs = require "spec.gc_logs.support"
local support = require "spec.support"

local MIB = logs.MIB

-- Young events whose pauses have 10% of noise, and one in ten an outlier. `describe_event(index)` returns the
-- milliseconds, the mebibytes copied, and optionally more fields.
local function create_events(count, describe_event)
  local events = {}
  for index = 1, count do
    local milliseconds, copied, fields = describe_event(index)
    local noise = (0.9 + 0.2 * math.random()) * (math.random(10) == 1 and 1 + 4 * math.random() or 1)
    events[index] =
      { kind = "young", time = index, seconds = milliseconds * noise / 1000, copied = copied and copied * MIB }
    for name, value in pairs(fields or {}) do
      events[index][name] = value
    end
  end
  return events
end

-- The finding must not depend on the noise.
local function assert_finding(expected, pattern, count, describe_event)
  for seed = 1, 20 do
    math.randomseed(seed)
    local diagnosis = albedo.diagnose_gc(create_events(count, describe_event))
    assert.equal(expected, diagnosis.finding, ("seed %d: %s"):format(seed, diagnosis))
    assert.matches(pattern, diagnosis.summary)
  end
end

local function describe_metadata_collection(kilobytes)
  return 50, nil, { kind = "full", cause = "Metadata GC Threshold", metadata_before = kilobytes and kilobytes * 1024 }
end

describe("albedo.diagnose_gc", function()
  it("finds nothing in a steady pause, nor in one that settles once the survivor spaces have filled", function()
    assert_finding("healthy", "does not grow", 100, function() return 5, 2 end)
    assert_finding(
      "healthy",
      "does not grow",
      60,
      function(index) return 1 + math.min(index, 15), math.min(index, 15) end
    )
    assert_finding("healthy", "does not grow", 100, function(index) return 0.005 + index / 10000, 0 end)
  end)

  it("finds survivor growth in a pause that grows with the bytes copied", function()
    assert_finding("survivor_growth", "with what is copied", 40, function(index) return 2 + index / 2, index / 2 end)
  end)

  it("finds root growth in one that grows without them, also after ageing", function()
    assert_finding("root_growth", "No full collection", 60, function(index) return 5 + index / 4, 2 end)
    assert_finding(
      "root_growth",
      "roots",
      60,
      function(index) return math.min(index, 15) + index / 2, math.min(index, 15) end
    )
  end)

  it("does not blame a few bytes for many milliseconds", function()
    assert_finding("root_growth", "roots", 60, function(index) return 5 + index, index / 1024 end)
  end)

  it("finds root growth that each full collection resets, or tells that it does not", function()
    local function describe_event(index, age)
      if index % 50 == 0 then return 100, nil, { kind = "full" } end
      return 5 + age / 2, 2
    end
    assert_finding("root_growth", "resets it", 400, function(index) return describe_event(index, index % 50) end)
    assert_finding("root_growth", "", 53, function(index) return describe_event(index, index % 50) end)
    assert_finding("root_growth", "does not reset it", 400, function(index) return describe_event(index, index) end)
  end)

  it("believes a root group's own timer, even in a short log whose copying grows", function()
    local events = {}
    for index = 1, 4 do
      events[index] = {
        kind = "young",
        seconds = index / 10,
        copied = index * MIB,
        roots = { dictionary = { seconds = index * 0.07 } },
      }
    end
    local diagnosis = albedo.diagnose_gc(events)
    assert.equal("root_growth", diagnosis.finding)
    assert.matches("dictionary roots takes %d%d%%", diagnosis.summary)
  end)

  it("finds metaspace churn first, and tells it from the start of a program", function()
    local function describe_with_triggers(sizes)
      return function(index)
        if sizes[index] ~= nil then return describe_metadata_collection(sizes[index] or nil) end
        return sizes.grows and 5 + index or 5, 2
      end
    end
    assert_finding(
      "metaspace_churn",
      "metadata",
      60,
      describe_with_triggers { grows = true, [15] = 900, [30] = 950, [45] = 950 }
    )
    assert_finding(
      "metaspace_churn",
      "metadata",
      60,
      describe_with_triggers { [15] = false, [30] = false, [45] = false }
    )
    assert_finding("healthy", "", 60, describe_with_triggers { [15] = 2100, [30] = 3500, [45] = 5800 })
    assert_finding("healthy", "", 60, describe_with_triggers { [2] = false, [4] = false, [9] = false })
  end)

  it("takes cycles of CMS on a nearly empty old generation for metaspace churn", function()
    for old_share, expected in pairs { [0.05] = "metaspace_churn", [0.9] = "healthy" } do
      assert_finding(expected, "", 60, function(index)
        if index % 10 ~= 0 then return 5, 2 end
        return 1, nil, { kind = "other", phase = "Initial Mark", old_before = old_share * MIB, old_capacity = MIB }
      end)
    end
  end)

  it("reasons from the occupancy where the log has only the heap's sizes", function()
    local function describe_with_occupancy(get_occupancy)
      return function(index)
        return 5 + index / 2,
          nil,
          { before = (100 + get_occupancy(index - 1)) * MIB, after = get_occupancy(index) * MIB }
      end
    end
    assert_finding("root_growth", "roots", 100, describe_with_occupancy(function(index) return 2 * index end))
    assert_finding(
      "survivor_growth",
      "copied",
      100,
      describe_with_occupancy(function(index) return index * index / 8 end)
    )
    assert_finding("inconclusive", "sizes", 100, describe_with_occupancy(function(index) return index / 8 end))
  end)

  it("is inconclusive where the log cannot tell", function()
    assert_finding("inconclusive", "There are 5 comparable", 5, function(index) return 10 * index, 1 end)
    assert_finding("inconclusive", "There are 0 comparable", 0)
    assert_finding(
      "inconclusive",
      "CPU time",
      100,
      function(index) return 50 + 5 * index, 2, { user_seconds = 0.05 } end
    )
    assert_finding("inconclusive", "mostly waiting", 100, function() return 50, 2, { user_seconds = 0.01 } end)
    assert_finding("inconclusive", "More and more is copied", 40, function(index) return 50, index / 4 end)
    assert_finding("inconclusive", "young generation", 100, function(index)
      local eden_bytes = (100 + 5 * index) * MIB
      return 5 + index / 4, 2 + index / 10, { young_before = eden_bytes, young_after = 0 }
    end)
    assert_finding(
      "inconclusive",
      "full collections are frequent",
      40,
      function(index) return 5, 2, { kind = index % 2 == 0 and "full" or "young", cause = "Allocation Failure" } end
    )
    local step = {}
    for index = 1, 100 do
      step[index] = { kind = "young", seconds = index < 70 and 0.005 or 0.02, copied = MIB }
    end
    assert.matches("one step", albedo.diagnose_gc(step).summary)
  end)

  it("does not call a weak or a noisy trend healthy while the heap only grows", function()
    local function get_finding(get_milliseconds, get_occupancy)
      local events = {}
      for index = 1, 60 do
        local after = get_occupancy(index) * MIB
        events[index] = { kind = "young", seconds = get_milliseconds(index) / 1000, copied = MIB, after = after }
      end
      return albedo.diagnose_gc(events).finding
    end
    local function get_growing(index) return index end
    local function get_constant() return 5 end
    for _, get_milliseconds in ipairs {
      function(index) return 5 + index / 100 end,
      function(index) return index % 2 == 0 and 2 or 8 end,
    } do
      assert.equal("inconclusive", get_finding(get_milliseconds, get_growing))
      assert.equal("healthy", get_finding(get_milliseconds, get_constant))
      assert.equal("healthy", get_finding(get_milliseconds, function(index) return index % 59 end))
    end
    assert.equal("healthy", get_finding(get_constant, get_growing))
    local function get_irregular(index) return 1 + index / 7 + (index * 7 % 11) ^ 2 / 6 end
    assert.same(
      { "inconclusive", "root_growth" },
      { get_finding(get_irregular, get_constant), get_finding(get_irregular, get_growing) }
    )
  end)

  it("does not call less than a mebibyte of steadily growing survivors healthy", function()
    assert_finding("inconclusive", "More and more is copied", 40, function(index) return 50, 0.3 + index / 40 end)
  end)

  it("does not take metadata that Parallel fails to unload for churn", function()
    local events = {}
    for index, kibibytes in ipairs { 3100, 3800, 4900, 6800 } do
      local cause, bytes = "Metadata GC Threshold", kibibytes * 1024
      events[2 * index - 1] = { kind = "young", seconds = 1, cause = cause }
      events[2 * index] = { kind = "full", seconds = 1, cause = cause, metadata_before = bytes, metadata_bytes = bytes }
    end
    assert.equal("inconclusive", albedo.diagnose_gc(events).finding)
  end)

  it("leaves out mixed and failed pauses, and all but the longest run", function()
    assert_finding("healthy", "", 100, function(index)
      if index < 60 or index % 3 == 0 then return 5, 2 end
      return index, 2, index % 3 == 1 and { phase = "Mixed" } or { promotion_failed = true }
    end)
    assert_finding(
      "root_growth",
      "2 runs",
      100,
      function(index) return index <= 70 and 5 + index / 2 or 5, 2, { time = (index - 1) % 70 } end
    )
  end)

  it("is a report of the evidence, a command and cures", function()
    local diagnosis =
      albedo.diagnose_gc(logs.read_text(logs.format_par_new_log(50, function(index) return index, 100, 0 end)))
    assert.same({ "young pause", "seconds", 1 }, { diagnosis[1].measure, diagnosis[1].unit, diagnosis[1].tau })
    assert.same({ "copied in a pause", 1 }, { diagnosis[2].measure, diagnosis[2].ratio })
    assert.matches(
      "^Finding: root_growth.*young pause.*To confirm: jcmd <pid> GC.run.*Cures:.*class loader",
      tostring(diagnosis)
    )
    assert.matches("^measure,count,unit,early,late,ratio,tau\nyoung pause,", diagnosis:csv())
    assert.same(diagnosis.cures, require("dkjson").decode(diagnosis:json()).cures)
  end)

  it("names the event that is invalid", function()
    for pattern, events in pairs {
      ['expected a list of events.* got "gc.log"'] = "gc.log",
      ["got one event"] = { kind = "young", seconds = 1 },
      ["event 2 has no kind"] = { { kind = "young", seconds = 1 }, {} },
      ["event 1 .* field seconds"] = { { kind = "young", seconds = 0 / 0 } },
      ["event 1 .* field copied"] = { { kind = "young", seconds = 1, copied = "1" } },
    } do
      support.assert_raises("IllegalArgumentException", pattern, albedo.diagnose_gc, events)
    end
  end)
end)
