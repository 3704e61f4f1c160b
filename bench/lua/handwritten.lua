-- Fixtures of the hand-written baseline. It has no inheritance, so `derived` is an instance of the same class.
local binding = require "handwritten"

return {
  add = function() return binding.add end,
  mixed = function() return binding.mixed end,
  repeat_call = function() return binding.repeat_call end,
  Point = function() return binding.Point end,
  point = function() return binding.Point(1, 2) end,
  derived = function() return binding.Point(1, 2) end,
  callback = function()
    return function(value) return value + 1 end
  end,
}
