-- Fixtures bound by SWIG, from peers/bodies.i.
local binding = require "swigged"

return {
  add = function() return binding.add end,
  mixed = function() return binding.mixed end,
  Point = function() return binding.Base end,
  point = function() return binding.Base(1, 2) end,
  derived = function() return binding.Derived(1, 2) end,
}
