-- Run by assertions_spec.lua.
local native = require "spec.native.support"
local support = require "spec.support"
require "albedo.assertions"

local function assert_fails(pattern, fn)
  local succeeded, problem = pcall(fn)
  assert(not succeeded, "the assertion did not fail")
  assert.matches(pattern, tostring(problem))
end

local vm, Vec, Node
before_each(function()
  vm = support.create_runtime { compile_threshold = 10, stress = false }
  Vec = vm.app:define("struct Vec", { "int x", "int y" })
  Node = vm.app:define("public class Node", {
    "public Object next",
    "public Vec position",
    "private int secret",
    ["public int hide(int)"] = function(self, value)
      self.secret = value
      return value
    end,
    ["public int hide(String)"] = function(_, value) return #value end,
    ["public int hide_twice(int)"] = function(self, value) return self:hide(2 * value) end,
    ["public static int twice(int)"] = function(value) return 2 * value end,
  })
end)

describe("same", function()
  it("compares every field, through cycles and tables", function()
    local left, right = Node(), Node()
    left.next, right.next = { left }, { right }
    assert.are.same(left, right)
    assert.are.same({ nested = left }, { nested = right })
    assert.are_not.equal(left, right)
    right:hide(1)
    assert.are_not.same(left, right)
    left:hide(1)
    left.position.y = 3
    assert_fails("difference is at .position.y.*Node {", function()
      left.next, right.next = nil, nil
      assert.are.same(left, right)
    end)
  end)

  it("distinguishes classes, lengths and boxes", function()
    assert.are.same(Vec(1, 2), Vec(1, 2))
    assert.are_not.same(Vec(1, 2), vm.app:define("struct Pair", { "int x", "int y" })(1, 2))
    assert.are_not.same(vm:array("Object", 1), vm:array("Object", 2))
    assert.are.same(vm:box("int", 1), vm:box("int", 1))
    assert.are_not.same(vm:box("int", 1), vm:box("int", 2))
    assert.are_not.same(Vec(), nil)
  end)

  it("is also a matcher, and takes NaN as the same as NaN", function()
    local Word = vm.app:define("union Word", { "int bits", "float value" })
    assert.are.same(Word(-1), Word(-1))
    assert.are_not.same(Word(-1), Word(-2))
    assert.is_true(match.is_same(Vec(1, 2))(Vec(1, 2)))
    assert.is_false(match.is_same(Vec(1, 2))(Vec(1, 3)))
    assert.is_true(match.is_same { 1 } { 1 })
  end)

  it("does not run Lua's collector for each object", function()
    local function create_list()
      local head
      for _ = 1, 300 do
        local node = Node()
        node.next, head = head, node
      end
      return head
    end
    local left, right, cycle_count, is_counting = create_list(), create_list(), 0, true
    local function count_next_cycle()
      cycle_count = cycle_count + 1
      if is_counting then setmetatable({}, { __gc = count_next_cycle }) end
    end
    count_next_cycle()
    assert.are.same(left, right)
    is_counting = false
    assert.is_true(cycle_count < 10 and collectgarbage "isrunning")
  end)

  it("compares with a table, which may omit private fields", function()
    assert.are.same({ position = { x = 0, y = 0 } }, Node())
    assert.are.same(Node(), { position = Vec(), secret = 0 })
    assert.are_not.same({ position = Vec(), secret = 1 }, Node())
    assert.are_not.same({ x = 1 }, Vec(1, 2))
    assert.are.same({ 1, 2 }, vm:array("int", { 1, 2 }))
  end)
end)

describe("a spy", function()
  it("on an object sees that object's calls of each overload, from compiled code too", function()
    local node, other = Node(), Node()
    for _ = 1, 30 do
      node:hide_twice(1)
    end
    local body = Node:get_method("hide", "int"):get_body()
    local hide = spy.on(node, "hide")
    assert.same({ 4, 3, 9 }, { node:hide_twice(2), node:hide "abc", other:hide(9) })
    assert.spy(hide).was.called(2)
    assert.spy(node.hide).was.called_with(match.is_ref(node), 4)
    local other_hide = spy.on(other, "hide")
    assert_fails("several objects", function() assert.spy(node.hide).was.called() end)
    other_hide:revert()
    hide:revert()
    node:hide(1)
    assert.spy(hide).was.called(2)
    assert.equal(body, Node:get_method("hide", "int"):get_body())
  end)

  it("is reached through its method, the latest first", function()
    local node = Node()
    local first = spy.on(node, "hide")
    stub(node, "hide")
    node.hide.returns(7)
    assert.same({ 7, 1, 0 }, { node:hide(1), #node.hide.calls, #first.calls })
    node.hide:clear()
    assert.stub(node.hide).was_not.called()
    assert_fails("attempt to index a function value", function() return assert_fails.calls end)
    node.hide:revert()
    assert.same({ 1, 1 }, { node:hide(1), #first.calls })
    node.hide:revert()
    assert_fails("attempt to index a function value", function() return node.hide.calls end)
  end)

  it("is an event handler", function()
    local handler = spy.new()
    vm:on("gc", handler)
    vm:scavenge()
    assert.spy(handler).was.called(1)
  end)

  it("as a stub returns an instance, and calls it only if it has __call", function()
    local node, finder = Node(), {}
    stub(finder, "find", node)
    assert.equal(node, finder.find())
    Node:redefine { ["public int __call()"] = function() return 3 end }
    stub(finder, "find", node)
    assert.equal(3, finder.find())
  end)

  it("is put on each method by mock", function()
    local node = mock(Node())
    node:hide_twice(2)
    assert.spy(node.hide_twice).was.called_with(node, 2)
    assert.spy(node.hide).was.called_with(node, 4)
    mock.clear(node)
    assert.spy(node.hide).was_not.called()
    mock.revert(node)
    assert_fails("must not be the original", function() assert.spy(node.hide).was.called() end)
    mock(Node.static, true, 5)
    assert.same({ 5, 1 }, { Node.static.twice(1), node:hide(1) })
    mock.revert(Node.static)
    assert.equal(2, Node.static.twice(1))
  end)

  it("on a class sees its subclasses' instances, and static methods", function()
    local Leaf = vm.app:define("public class Leaf extends Node", {})
    local hide, twice = spy.on(Leaf, "hide"), spy.on(Node.static, "twice")
    assert.same({ 1, 2, 6 }, { Leaf():hide(1), Node():hide(2), Node.static.twice(3) })
    assert.spy(hide).was.called(1)
    assert.spy(twice).was.returned_with(6)
    assert.stub(Node.static.twice).was.called_with(3)
  end)

  it("or a stub replaces a C body, and an interface's default", function()
    vm.app:define("public interface Named", { ["default String get_name()"] = function() return "name" end })
    local counter = vm.app:define("public class Counter implements Named", {
      "public long count",
      { "public byte step", 2 },
      ["public long bump(Counter this, int)"] = native.load_fixture().counter_bump,
    })()
    local bump, get_name = stub(counter, "bump").returns(-1), stub(counter, "get_name", "other")
    assert.same({ -1, "other" }, { counter:bump(1), counter:get_name() })
    bump:revert()
    get_name:revert()
    assert.same({ 2, "name" }, { counter:bump(1), counter:get_name() })
    assert_fails("cannot spy on java.lang.Object#hashCode", function() spy.on(counter, "hashCode") end)
  end)
end)

describe("the assertion", function()
  it("raises_kind checks the kind and the message", function()
    local function load_absent() vm.app:load "Absent" end
    assert.equal("ClassNotFoundException", assert.raises_kind("ClassNotFoundException", load_absent, "Absent").kind)
    assert.raises_kind(load_absent, "ClassNotFoundException")
    assert_fails(
      "but it raised .*ClassNotFoundException",
      function() assert.raises_kind("IOException", load_absent) end
    )
    assert_fails("matches", function() assert.raises_kind("ClassNotFoundException", load_absent, "Other") end)
    assert_fails("nothing was raised", function()
      assert.raises_kind("IOException", function() end)
    end)
    assert_fails("usage", function() assert.raises_kind "IOException" end)
  end)

  it("unloads shows the retention path", function()
    local cache = {}
    local function load_plugin() return vm:loader():define("public class Plugin", { ["public void run()"] = print }) end
    assert.unloads(load_plugin)
    assert.unloads(vm:weak(vm:loader()))
    assert_fails("is kept alive by.*leaked", function()
      assert.unloads(function()
        local Plugin = load_plugin()
        cache.leaked = Plugin()
        return Plugin.loader
      end)
    end)
    assert.is_userdata(cache.leaked)
    assert_fails("would keep it alive", function() assert.unloads(vm:loader()) end)
  end)

  it("allocates_at_most names the classes", function()
    local node = Node()
    assert.allocates_at_most(0, function() node.position.x = 1 end)
    assert.allocates_at_most("1k", Node, vm)
    assert_fails("allocated 64 bytes.*Node: 2 objects", function()
      assert.allocates_at_most(32, function() return Node(), Node() end)
    end)
  end)

  it("is_compiled gives the reason #inplace", function()
    local method = Node:get_method("twice", "int")
    assert.is_not_compiled(method)
    assert_fails("compile_threshold", function() assert.is_compiled(method) end)
    local run = vm:compile_function(function()
      for index = 1, 50 do
        tostring(index // 1)
      end
    end)
    for index = 1, 30 do
      Node.static.twice(index)
    end
    run()
    assert.is_compiled(method)
    assert.is_compiled(run)
  end)
end)
