-- Measures a row: starts a worker per variant, warms them up, interleaves their samples, checks every result and
-- evaluates the goals.
local Process = require "bench.harness.process"
local programs = require "bench.harness.programs"

local clock = assert(package.loadlib(programs.build .. "/bench/handwritten.so", "luaopen_handwritten"))().clock

---@class bench.Variant
---@field name string
---@field program string a key of programs.lua
---@field job? table for a Lua worker
---@field arguments? string[] for the others
---@field tool? string a program of the JDK, which each operation runs as a whole process
---@field count? integer overrides the row's count
---@field result_per_operation? integer overrides the row's
---@field heap? integer MiB, for a managed runtime
---@field young? integer MiB
---@field runs_alone? boolean for a variant that needs a lot of memory
---@field pretouch? boolean a JVM pre-touches its heap, for workloads that promote a lot
---@field generic? boolean its reflection may not generate code

---@class bench.Goal
---@field variant string
---@field baselines? string[] the metric is divided by that of the best of these variants; if nil, `target` is absolute
---@field metric? "seconds"|"collecting"|"bytes"|"retained"
---@field target number
---@field label? string

---@class bench.Row
---@field name string
---@field description? string
---@field variants bench.Variant[] ratios are relative to the first variant that ran
---@field goals bench.Goal[]
---@field count? integer operations in a sample; by default, as many as take SLICE_SECONDS
---@field result_per_operation? integer the expected result divided by the count; 1 by default
---@field units_per_operation? integer metrics are divided by this
---@field rounds? integer samples from each process
---@field forks? integer processes for each variant, since addresses and hash seeds differ between them
---@field retries_on_miss? boolean after a miss, sample every variant again in a new process
---@field warmup_seconds? number seconds of warm-up for every variant, overriding each program's default
---@field skips_warmup? boolean no warm-up
---@field averaged_rows? bench.Row[] nothing runs: each variant's time is its geometric mean in these earlier rows
---@field result? table set once the row is measured

-- Workers store counts, and some results, in a C int.
local MAX_COUNT = 1 << 30
-- Many short samples, so that some are not preempted on a loaded machine.
local SLICE_SECONDS, DEFAULT_ROUNDS = 0.002, 41

local function get_median(sorted) return sorted[#sorted // 2 + 1] end

local function take_sample(row, state, count)
  local response = state.process:request_sample(count)
  local expected = count * (state.variant.result_per_operation or row.result_per_operation or 1)
  if response.result ~= expected then error(("the result is %s, not %d"):format(response.result, expected), 0) end
  return response
end

local function start_worker(row, state, quick)
  local program = programs.get_program(state.variant.program)
  state.process = Process.start_worker(state.command)
  state.process:wait_for_line "^ready"
  local fixed_count = state.variant.count or row.count
  local warmup_deadline = clock()
    + (row.warmup_seconds or program.warmup_seconds or SLICE_SECONDS) * (quick and 0.6 or 1)
  state.count = fixed_count or 1
  while not row.skips_warmup do
    local seconds = take_sample(row, state, state.count).seconds
    local is_too_short = not fixed_count and seconds < SLICE_SECONDS / 2 and state.count < MAX_COUNT
    if not fixed_count then
      local factor = math.min(SLICE_SECONDS / math.max(seconds, 1e-9), 20)
      state.count = math.min(math.ceil(state.count * factor), MAX_COUNT)
    end
    if not is_too_short and clock() >= warmup_deadline then break end
  end
end

local function record_sample(row, state)
  local response = take_sample(row, state, state.count)
  for metric, values in pairs(state.samples) do
    values[#values + 1] = response[metric] and response[metric] / state.count / (row.units_per_operation or 1)
  end
end

local function for_each_worker(states, action, row, quick)
  for _, state in ipairs(states) do
    if state.command and not state.failure then
      local ok, failure = pcall(action, row, state, quick)
      if not ok then state.failure = failure end
    end
  end
end

local function run_interleaved(row, states, quick)
  for_each_worker(states, start_worker, row, quick)
  local rounds = row.rounds or DEFAULT_ROUNDS
  for _ = 1, quick and (rounds + 1) // 2 or rounds do
    for_each_worker(states, record_sample, row)
  end
  for _, state in ipairs(states) do
    if state.process then state.process:close() end
    state.process = nil
  end
end

--- Interference only adds time, so the minimum sample is reported. The spread is median / minimum - 1.
local function summarize_samples(state)
  local variant, samples =
    { name = state.variant.name, command = state.command, failure = state.failure }, state.samples
  variant.status = not state.command and "missing" or state.failure and "failed" or "measured"
  if variant.status ~= "measured" then return variant end
  for metric, values in pairs(samples) do
    table.sort(values)
    variant[metric] = (metric == "bytes" or metric == "retained") and get_median(values) or values[1]
  end
  variant.spread, variant.samples = get_median(samples.seconds) / variant.seconds - 1, #samples.seconds
  return variant
end

local function evaluate_goal(goal, variants)
  local metric, variant, best = goal.metric or "seconds", variants[goal.variant], nil
  local evaluation =
    { variant = goal.variant, metric = metric, target = goal.target, label = goal.label, status = "not judged" }
  for _, name in ipairs(goal.baselines or {}) do
    local peer = variants[name]
    if peer and peer[metric] and (not best or peer[metric] < best[metric]) then best = peer end
  end
  if not variant[metric] or goal.baselines and not best then return evaluation end
  evaluation.baseline = best and best.name
  evaluation.value = variant[metric] / (best and best[metric] or 1)
  evaluation.spread = best and math.max(variant.spread, best.spread)
  evaluation.status = evaluation.value <= goal.target and "met" or "missed"
  return evaluation
end

local function build_row_result(row, states)
  local result, by_name, base_seconds =
    { name = row.name, description = row.description, variants = {}, goals = {} }, {}, nil
  for index, state in ipairs(states) do
    local variant = summarize_samples(state)
    base_seconds = base_seconds or variant.seconds
    variant.ratio = variant.seconds and variant.seconds / base_seconds
    result.variants[index], by_name[variant.name] = variant, variant
  end
  for index, goal in ipairs(row.goals) do
    result.goals[index] = evaluate_goal(goal, by_name)
  end
  return result
end

local function run_fork(row, states, quick)
  local concurrent_states = {}
  for _, state in ipairs(states) do
    if state.variant.runs_alone then
      run_interleaved(row, { state }, quick)
    else
      concurrent_states[#concurrent_states + 1] = state
    end
  end
  run_interleaved(row, concurrent_states, quick)
end

--- A variant that some of the rows lack is missing.
local function average_rows(row)
  local states = {}
  for index, variant in ipairs(row.variants) do
    local logarithm_sum = 0
    for _, averaged in ipairs(row.averaged_rows) do
      local seconds = averaged.result and averaged.result.variants[index].seconds
      logarithm_sum = logarithm_sum and seconds and logarithm_sum + math.log(seconds)
    end
    local mean = logarithm_sum and math.exp(logarithm_sum / #row.averaged_rows)
    states[index] = { variant = variant, command = mean and {}, samples = { seconds = { mean } } }
  end
  return build_row_result(row, states)
end

---@param row bench.Row
---@param options { quick?: boolean, without: table<string, boolean> }
---@return table result `name`, `description`, `variants` and `goals`
return function(row, options)
  if row.averaged_rows then return average_rows(row) end
  local states = {}
  for index, variant in ipairs(row.variants) do
    local program = not options.without[variant.program] and programs.get_program(variant.program)
    states[index] = {
      variant = variant,
      command = program and program.version and program.command(variant) or nil,
      samples = { seconds = {}, collecting = {}, bytes = {}, retained = {} },
    }
  end
  for _ = 1, math.ceil((row.forks or 1) / (options.quick and 3 or 1)) do
    run_fork(row, states, options.quick)
  end
  local result = build_row_result(row, states)
  for _, goal in ipairs(row.retries_on_miss and result.goals or {}) do
    if goal.status == "missed" then
      run_fork(row, states, options.quick)
      return build_row_result(row, states)
    end
  end
  return result
end
