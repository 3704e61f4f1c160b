-- Robust statistics of a series. Pauses have outliers and are autocorrelated, so nothing here assumes a distribution.
local statistics = {}

local MAX_BLOCK_COUNT = 40 -- neighbouring values merge into blocks, whose averages are nearly independent

---@param values number[]
---@param first? integer
---@param last? integer
---@return number? median nil for no values
function statistics.get_median(values, first, last)
  local sorted = table.move(values, first or 1, last or #values, 1, {})
  table.sort(sorted)
  return sorted[1] and (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

---@param values number[]
---@param first integer
---@param last integer
---@return number
function statistics.get_mean(values, first, last)
  local sum = 0.0
  for index = first, last do
    sum = sum + values[index]
  end
  return sum / (last - first + 1)
end

---The average for pauses: other processes lengthen some of them, and shorten none.
---@param values number[]
---@param first integer
---@param last integer
---@return number
function statistics.get_lower_quartile(values, first, last)
  local sorted = table.move(values, first, last, 1, {})
  table.sort(sorted)
  return sorted[#sorted // 4 + 1]
end

---@alias albedo.Average fun(values: number[], first: integer, last: integer): number?

---Replaces runs of neighbouring values by their averages, so that at most `max_count` remain.
---@generic Value
---@param values Value[]
---@param max_count integer
---@param get_average fun(values: Value[], first: integer, last: integer): Value?
---@return Value[]
function statistics.merge_blocks(values, max_count, get_average)
  if #values <= max_count then return values end
  local blocks = {}
  for index = 1, max_count do
    blocks[index] = get_average(values, (index - 1) * #values // max_count + 1, index * #values // max_count)
  end
  return blocks
end

---The Mann-Kendall test for a monotonic trend. The variance ignores ties, which makes the test conservative.
---@param values number[]
---@return number tau Kendall's rank correlation with the order, from -1 to 1
---@return number z_score standard normal if there is no trend
local function test_trend(values)
  local count, score = #values, 0
  if count < 2 then return 0, 0 end
  for first = 1, count - 1 do
    for second = first + 1, count do
      score = score + (values[second] > values[first] and 1 or values[second] < values[first] and -1 or 0)
    end
  end
  local deviation = math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
  return score / (count * (count - 1) / 2), (score - (score > 0 and 1 or score < 0 and -1 or 0)) / deviation
end

---@class albedo.Trend
---@field early number the average of the first fifth
---@field middle number of the middle fifth
---@field late number of the last fifth
---@field growth number late - early
---@field ratio number late / early
---@field tau number
---@field z_score number
---@field spread number the upper quartile over the lower one
---@field window_size integer the values in a fifth

---@param values number[] at least one
---@param get_average albedo.Average
---@return albedo.Trend
function statistics.measure_trend(values, get_average)
  local count = #values
  local window_size = math.max(count // 5, math.min(3, count // 3), 1)
  local function get_window_average(offset) return get_average(values, offset + 1, offset + window_size) end
  local early, late = get_window_average(0), get_window_average(count - window_size)
  local tau, z_score = test_trend(statistics.merge_blocks(values, MAX_BLOCK_COUNT, get_average))
  local sorted = table.move(values, 1, count, 1, {})
  table.sort(sorted)
  return {
    spread = sorted[count - count // 4] / sorted[count // 4 + 1],
    early = early,
    middle = get_window_average((count - window_size) // 2),
    late = late,
    growth = late - early,
    ratio = late == early and 1 or late / early,
    tau = tau,
    z_score = z_score,
    window_size = window_size,
  }
end

return statistics
