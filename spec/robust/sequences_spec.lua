-- Seeded random API calls, valid and invalid, nested through every kind of callback. ALBEDO_SEED selects other seeds.
local Fuzzer = require "spec.robust.api_fuzzer"
local actions = require "spec.robust.api_fuzzer_actions"
local support = require "spec.support"

local ROUNDS, ROUNDS_PER_RUNTIME = 3000, 300

describe("a random sequence of calls", function()
  for seed = support.seed + 1, support.seed + 6 do
    local mode = seed % 2 == 0 and "incremental" or "generational"
    it(("leaves the runtime consistent: seed %d, %s"):format(seed, mode), function()
      math.randomseed(seed)
      support.set_lua_gc_mode(mode)
      local fuzzer = Fuzzer.new(actions)
      for round = 0, ROUNDS do
        if round % ROUNDS_PER_RUNTIME == 0 or not pcall(fuzzer.vm.options, fuzzer.vm) then
          fuzzer:switch_runtime(support.create_runtime {
            heap = seed % 3 == 0 and "1m" or "8m", -- some seeds must exhaust the heap
            max_metaspace = seed % 3 == 0 and "96k",
            young = "128k",
            inflation_threshold = math.random(0, 2),
          })
          fuzzer.vm:on("callback_error", function() end)
        end
        fuzzer:run_round(round % 3 == 0)
        if round % 20 == 0 then fuzzer:call_protected(fuzzer.vm.verify, fuzzer.vm) end
      end
      assert.same({}, fuzzer.failures)
      assert.is_true(
        fuzzer.success_count > ROUNDS / 2 and fuzzer.callback_count > ROUNDS / 5,
        "too few calls succeeded or reached a callback"
      )
    end)
  end
end)
