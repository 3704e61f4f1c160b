-- Fixtures in plain Lua: tables and metatables, with no checks.
local Point = {}
Point.__index = Point

function Point.step(_, from) return from + 1 end

local function create_point(x, y) return setmetatable({ x = x, y = y }, Point) end

return {
  Point = function() return create_point end,
  point = function() return create_point(1, 2) end,
}
