-- Fixtures of the lower bound (`floor`): empty C functions, each called through the same mechanism as the real one.
local binding = require "handwritten"

local function create_instance(metatable) return binding.empty_class(metatable)() end

return {
  add = function() return binding.empty end,
  mixed = function() return binding.empty end,
  repeat_call = function() return binding.empty_repeat end,
  Point = function() return binding.empty_class {} end,
  point = function() return create_instance { __index = binding.empty, __newindex = binding.empty } end,
  receiver = function() return create_instance { __index = binding.empty_index } end,
  callback = function()
    return function() end
  end,
}
