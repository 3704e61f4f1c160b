-- A plugin's life cycle in small steps, for the tests that inject a fault or an interruption at every allocation of
-- each step. A step that fails can be retried. `state` holds the values that the steps create.
local albedo = require "albedo"

local scenario = {}

local fabs = albedo.library("m").fabs
local STRESS = os.getenv "ALBEDO_STRESS" == "1"
local STATE_FIELDS = { "vm", "loader", "Base", "Pair", "child", "Derived", "derived", "m", "weak", "soft" }

local function find_class(loader, name)
  if name ~= "a.Api" then return nil end
  return loader:define("public interface a.Api", {})
end

-- Every field is preallocated, so that assigning to one allocates nothing.
function scenario.create_state()
  local state = {}
  for _, name in ipairs(STATE_FIELDS) do
    state[name] = false
  end
  return state
end

scenario.steps = {
  function(state) state.vm = albedo.new { heap = "2m", inflation_threshold = 1, stress = STRESS } end,
  function(state) state.loader = state.vm:loader { name = "plugin", find = find_class } end,
  function(state)
    local fields = { "public int x", "public byte[4] tag" }
    state.Pair = state.loader:define("public struct a.Pair", fields)
  end,
  function(state)
    state.Base = state.loader:define("public class a.Base implements Api", {
      { "public String name", "base" },
      "public Object held",
      "public Pair pair",
      ["public static Object shared"] = { "shared" },
      ["public Base(int)"] = function(self, n) self.pair.x = n end,
      ["public Object m(Pair, Object)"] = function(_, _, x) return x end,
      ["public static double fabs(double)"] = fabs,
    })
  end,
  function(state) state.child = state.vm:loader { parent = state.loader } end,
  function(state) assert(state.child:load "a.Base" == state.Base) end,
  function(state)
    state.Derived = state.child:define("public class b.Derived extends a.Base", {
      ["public Derived()"] = function(self) state.Derived.super(self, 7) end,
      ["public Object m(a.Pair, Object)"] = function(...) return state.Derived.super.m(...) end,
    })
  end,
  function(state) state.derived = state.Derived() end,
  function(state) state.m = state.Base:get_method("m", "Pair", "Object") end,
  function(state)
    assert(#state.Derived:get_methods() >= 5 and state.Derived:get_field("name"):get(state.derived) == "base")
  end,
  function(state)
    for _ = 1, 3 do
      assert(state.m:invoke(state.derived, state.derived.pair, "text") == "text" and state.Base.static.fabs(-2) == 2)
    end
    assert(
      state.m:accessor().tier
        and state.m.parameter_types[1] == state.Pair
        and tostring(state.m)
        and tostring(state.derived)
    )
  end,
  function(state)
    assert(
      state.m:invoke_boxed(state.derived, state.Pair(), state.vm:box("int", 1))
        and state.m:bind(state.derived)(state.Pair(), state) == state
    )
  end,
  function(state)
    assert(
      state.Base:compile "pair.x"(state.derived) == 7 and albedo.unsafe.field(state.Base, "String name")(state.derived)
    )
  end,
  function(state)
    state.Base:redefine { ["public int added()"] = function() return 3 end }
  end,
  function(state)
    state.derived.held = state.vm:array(
      "Object",
      { { state.derived, "table" }, "text", 1.5, state.vm:buffer("byte", "bytes"), state.Derived() }
    )
    state.derived.pair.tag = { 1, 2 }
  end,
  function(state)
    state.weak, state.soft = state.vm:weak(state.derived), state.vm:soft(state.Derived())
    state.vm:intern "text"
  end,
  function(state) state.vm:scavenge() end,
  function(state) state.vm:collect() end,
  function(state)
    assert(
      state.derived.held[1][2] == "table"
        and state.derived.held[4]:string() == "bytes"
        and state.derived.held[5].pair.x == 7
    )
    assert(state.weak:get():added() == 3 and state.derived.pair.tag[2] == 2 and state.Base.static.shared[1] == "shared")
  end,
}

function scenario.get_root_cause(err)
  while type(err) == "table" and err.cause do
    err = err.cause
  end
  return err
end

-- Clears `state`, collects, closes the runtime, and returns a summary of what was still allocated.
function scenario.get_leak_summary(state)
  local vm = state.vm
  for _, name in ipairs(STATE_FIELDS) do
    state[name] = false
  end
  vm:advance(1e9)
  vm:collect()
  vm:collect()
  local stats = vm:stats()
  vm:close()
  return ("%d loaders, %d classes, %d bytes of code"):format(stats.loaders, stats.classes, stats.code_bytes)
end

return scenario
