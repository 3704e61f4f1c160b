local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

describe("a struct view", function()
  local vm, Vec, Line, Shape, Body, libc

  before_each(function()
    vm, libc = support.create_runtime(), albedo.library()
    Vec = vm.app:define("public struct Vec", { "int x", "int y" })
    Line = vm.app:define("public struct Line", { "Vec from", "Vec to" })
    Shape = vm.app:define("public struct Shape", { "Line[2] edges", "Vec[5] points", "byte[4] name", "byte[4] alias" })
    Body = vm.app:define("public class Body", {
      "public Vec from",
      "public Vec to",
      "public Line line",
      "public Shape shape",
      "public static Vec low",
      "public static Vec high",
    })
  end)

  local function create_vec(x) return native.create_instance(Vec, { x = x }) end

  local function allocate_c_memory()
    local address = vm:import(libc, "pointer calloc(size_t, size_t)")(1, Shape.size)
    local free = vm:import(libc, "void free(pointer)")
    support.defer_cleanup(function() free(address) end)
    return address
  end

  local function list_x(vectors)
    local values = {}
    for index, vector in ipairs(vectors) do
      values[index] = vector.x
    end
    return values
  end

  for name, create_sequence in pairs {
    ["an array"] = function() return vm:array(Vec, 5) end,
    ["a buffer"] = function() return vm:buffer(Vec, 5) end,
    ["an object's inline array"] = function() return Body().shape.points end,
    ["a free-standing struct's inline array"] = function() return Shape().points end,
    ["C memory"] = function() return Shape:at(allocate_c_memory()).points end,
    ["a ref result"] = function()
      return vm:import(native.load_fixture(), "ref Shape same_word(pointer)")(allocate_c_memory()).points
    end,
  } do
    it("survives sorting, swapping and moving in " .. name, function()
      local vectors = create_sequence()
      for index, x in ipairs { 5, 3, 1, 4, 2 } do
        vectors[index].x = x
      end
      table.sort(vectors, function(left, right) return left.x < right.x end)
      assert.same({ 1, 2, 3, 4, 5 }, list_x(vectors))
      vectors[1], vectors[5] = vectors[5], vectors[1]
      assert.same({ 5, 2, 3, 4, 1 }, list_x(vectors))
      local last = vectors[5]
      table.move(vectors, 1, 4, 2)
      vectors[1] = last
      assert.same({ 1, 5, 2, 3, 4 }, list_x(vectors))
      assert.is_true(rawequal(vectors[2], vectors[2]))
      assert.is_false(vectors[1] == last)
    end)
  end

  it("is detached by every write path", function()
    local body, line = Body(), Line()
    local field, static_field = Body:get_field "from", Body:get_field "low"
    local get_path, set_path = Body:compile "line.to"
    local get_unsafe, set_unsafe = albedo.unsafe.field(Body, "Vec to")
    for _, accessors in ipairs {
      { function() return body.from end, function(value) body.from = value end },
      { function() return line.to end, function(value) line.to = value end },
      { function() return Body.static.high end, function(value) Body.static.high = value end },
      { function() return body.from end, function(value) field:set(body, value) end },
      { function() return static_field:get() end, function(value) static_field:set(nil, value) end },
      { function() return body.line.to end, function(value) set_path(body, value) end },
      { function() return get_path(body) end, function(value) body.line.to = value end },
      { function() return get_unsafe(body) end, function(value) set_unsafe(body, value) end },
    } do
      local get_value, set_value = table.unpack(accessors)
      for x = 1, 3 do
        local before = get_value()
        before.x = x
        set_value(before)
        assert.is_true(rawequal(before, get_value()))
        set_value(create_vec(-x))
        before.y = 9
        assert.same({ x, -x, 0 }, { before.x, get_value().x, get_value().y })
      end
    end
  end)

  it("stays nested in its detached parent", function()
    local body = Body()
    local shape, corner = body.shape, body.shape.edges[2].to
    corner.x = 1
    body.shape = Shape()
    native.move_all_objects(vm)
    corner.y = 2
    assert.same({ 1, 2, 0 }, { shape.edges[2].to.x, shape.edges[2].to.y, body.shape.edges[2].to.y })
    assert.is_true(rawequal(corner, shape.edges[2].to))
    shape.edges[2] = Line()
    assert.same({ 1, 0 }, { corner.x, shape.edges[2].to.x })
  end)

  it("of a whole inline array keeps its old contents", function()
    local shape = native.create_instance(Shape, { name = "ab", alias = "cd" })
    shape.name, shape.alias = shape.alias, shape.name
    assert.same({ "cd", "ab" }, { shape.name:string(2), shape.alias:string(2) })
    local first, second = shape.points[1], shape.points[2]
    first.x, second.x = 1, 2
    shape.points = { second, first }
    assert.same({ 1, 2, 2, 1 }, { first.x, second.x, shape.points[1].x, shape.points[2].x })
  end)

  it("is one value however its address was reached", function()
    local buffer, vector = vm:buffer(Line, 2), Vec()
    local overlay = Vec:at(albedo.pointer(buffer), 3)
    assert.is_true(rawequal(overlay, buffer[2].to))
    assert.is_true(rawequal(overlay, Vec:at(buffer, 3)))
    assert.is_true(vector == Vec:at(albedo.pointer(vector)))
    local reference = vm:weak(buffer)
    buffer = nil -- luacheck: ignore 311
    vm:collect()
    assert.truthy(reference:get())
    assert.equal(0, overlay.x)
  end)

  it("is detached although only a finalizer could reach it", function()
    local vectors, resurrected = vm:array(Vec, { create_vec(1) }), nil
    local function drop_view()
      setmetatable({ vectors[1] }, { __gc = function(self) resurrected = self[1] end })
    end
    drop_view()
    collectgarbage()
    vectors[1] = create_vec(2)
    assert.equal(1, resurrected.x)
  end)

  it("stays consistent while finalizers overwrite its parent and move the heap", function()
    local lines, finalizer_count, metatable = vm:array(Line, 2), 0, {}
    function metatable.__gc()
      finalizer_count = finalizer_count + 1
      if finalizer_count > 300 then return end
      lines[1] = native.create_instance(Line, { from = create_vec(finalizer_count), to = create_vec(finalizer_count) })
      vm:scavenge()
      setmetatable({}, metatable)
    end
    support.set_lua_gc_mode "generational"
    collectgarbage("generational", 1)
    support.defer_cleanup(function() collectgarbage("generational", 20) end)
    setmetatable({}, metatable)
    while finalizer_count <= 300 do
      local line = lines[1]
      assert(line.from.x == line.to.x)
      lines[2] = line
      lines[1] = lines[2]
    end
  end)

  it("keeps the memory that C points into when a callback detaches it", function()
    local owners = setmetatable({ Shape() }, { __mode = "v" })
    local points = assert(owners[1]).points
    local is_alive = false
    local compare <close> = native.create_callback(vm, "int compare(pointer, pointer)", function()
      if owners[1] then owners[1].points = {} end
      vm:collect()
      is_alive = owners[1] ~= nil
      return 0
    end)
    vm:import(libc, "void qsort(Vec[], size_t, size_t, pointer)")(points, 2, Vec.size, compare)
    assert.is_true(is_alive)
  end)

  it("does not keep its former owner alive", function()
    local body = Body()
    local from, reference = body.from, vm:weak(body)
    body.from = Vec()
    body = nil -- luacheck: ignore 311
    vm:collect()
    assert.same({ 0 }, { from.x, reference:get() })
  end)

  it("allocates nothing once warm", function()
    local body, vectors = Body(), vm:array(Vec, 1)
    local function count_allocated_kilobytes()
      local before = collectgarbage "count"
      for _ = 1, 100 do
        body.line.to.x = vectors[1].x + Body.static.low.x
      end
      return collectgarbage "count" - before
    end
    support.set_lua_gc_mode "stopped"
    count_allocated_kilobytes()
    assert.equal(0, count_allocated_kilobytes())
  end)

  it("is not retained after one pass over an array", function()
    local vectors = vm:array(Vec, 100000)
    local function get_live_kilobytes()
      for _ = 1, 4 do
        collectgarbage()
      end
      return collectgarbage "count"
    end
    local before = get_live_kilobytes()
    for index = 1, #vectors do
      vectors[index].x = index
    end
    assert.is_true(get_live_kilobytes() - before < 100)
  end)

  for _, mode in ipairs { "incremental", "generational" } do
    it("agrees with a model made of tables, with Lua's collector " .. mode, function()
      support.set_lua_gc_mode(mode)
      math.randomseed(12 + support.seed)
      local lines, expected_lines, held = vm:array(Line, 300), {}, {}
      local function copy_line(line) return { from = { x = line.from.x }, to = { x = line.to.x } } end
      for index = 1, #lines do
        expected_lines[index] = copy_line(lines[index])
      end
      for step = 1, 20000 do
        local target, source, operation = math.random(#lines), math.random(#lines), math.random(5)
        local line, expected = lines[target], expected_lines[target]
        if operation == 1 and target ~= source then
          lines[target], expected_lines[target] = lines[source], copy_line(expected_lines[source])
        elseif operation == 2 then
          line.to, expected.to = lines[source].from, { x = expected_lines[source].from.x }
        elseif operation == 3 then
          held[source] = { line.to, expected.to }
        elseif held[source] then
          assert(held[source][1].x == held[source][2].x)
          assert((held[source][1] == line.to) == (held[source][2] == expected.to))
          held[source][1].x, held[source][2].x, line.from.x, expected.from.x = step, step, -step, -step
        end
        if step % 3000 == 0 then vm:collect() end
      end
      for index, expected in ipairs(expected_lines) do
        assert.same(expected, copy_line(lines[index]))
      end
    end)
  end

  it("needs a list whose length is an integer", function()
    local pattern = "^the list's length 'n': expected an integer, got 1.5"
    support.assert_raises("IllegalArgumentException", pattern, vm.array, vm, "int", { n = 1.5 })
    support.assert_raises("IllegalArgumentException", pattern, function() Shape().name = { n = 1.5 } end)
  end)
end)
