-- Fixtures for LuaJIT's FFI. Its loops go through `points`, or the compiler would hoist reads and sink allocations.
local ffi = require "ffi"

ffi.cdef [[
  typedef struct Point { int x, y; } Point;
  int add(int, int);
  double mixed(int, double, int64_t, float, bool, double);
  void point_init(Point *, int, int);
  int point_step(const Point *, int);
  int repeat_call(int (*)(int), int);
]]

local bodies = ffi.load(os.getenv "ALBEDO_BUILD" .. "/bench/libbodies.so")
local Point =
  ffi.metatype("Point", { __index = { step = function(self, from) return bodies.point_step(self, from) end } })

return {
  bodies = function() return bodies end,
  band = function() return require("bit").band end,
  Point = function() return Point end,
  point = function() return Point(1, 2) end,
  points = function()
    local points = {}
    for index = 0, 7 do
      points[index] = Point(1, 2)
    end
    return points
  end,
  callback = function()
    return ffi.cast("int (*)(int)", function(value) return value + 1 end)
  end,
}
