-- Builds one kind of very deep structure. limits_spec.lua runs it in a process with a small stack.
local albedo = require "albedo"

local vm <close> = albedo.new { heap = "256m", young = "4m" }
local cases = {}

local function assert_stack_overflow(fn, ...)
  local ok, err = pcall(fn, ...)
  while type(err) == "table" and err.cause do
    err = err.cause
  end
  assert(not ok and tostring(err):lower():find "stack ?overflow", tostring(err))
end

function cases.graphs()
  local Node = vm.app:define("public class Node", { "public Object next" })
  local function create_chain(length, link)
    local head = Node()
    local tail = vm:weak(head)
    for _ = 1, length do
      local node = Node()
      node.next, head = link(head), node
    end
    return { head }, tail
  end
  for length, link in pairs { [300000] = assert, [30000] = table.pack } do -- directly, and through Lua tables
    local roots, tail = create_chain(length, link)
    vm:scavenge()
    vm:collect()
    assert(tail:get() and vm:verify() and vm:why(tail))
    roots[1] = nil
    vm:collect()
    assert(not tail:get())
  end
end

function cases.hierarchies()
  local loader = vm.app
  local Top = loader:define("public interface I0", { ["default int m()"] = function() return 7 end, ["int F"] = 8 })
  local class = loader:define("public class C0", {})
  for level = 1, 1000 do
    loader = vm:loader { parent = loader }
    loader:define(("public interface I%d extends I%d"):format(level, level - 1), {})
    class = loader:define(("public class C%d extends C%d implements I%d"):format(level, level - 1, level), {})
  end
  for _, cache in ipairs { "hashed", "linear" } do
    vm:set { method_cache = cache }
    assert(class():m() == 7 and class:get_method("m"):invoke(class()) == 7)
    assert(#class:get_methods() == 4 and class:get_field("F"):get(nil) == 8)
  end
  Top:redefine { ["default int m()"] = function() return 9 end, ["default void added()"] = print }
  assert(class():m() == 9 and vm:collect() and vm:verify())
end

function cases.overrides()
  local methods = {}
  for i = 1, 10 do
    methods[("public String m%d(String)"):format(i)] = function(_, text) return text end
  end
  local Top = vm.app:define("public class C0", methods)
  local class = Top
  for level = 1, 1000 do
    local header = ("public class C%d extends C%d"):format(level, level - 1)
    class = vm:loader({ parent = class.loader }):define(header, methods)
  end
  assert(Top:get_method("m1", "String"):invoke(class(), "text") == "text")
end

-- There are 2^200 paths to the top.
function cases.diamonds()
  local function get_interface_names(n) return n == 0 and "Top" or ("L%d, R%d"):format(n, n) end
  local Top = vm.app:define("public interface Top", { ["default int m()"] = function() return 7 end })
  for n = 1, 200 do
    vm.app:define(("public interface L%d extends %s"):format(n, get_interface_names(n - 1)), {})
    vm.app:define(("public interface R%d extends %s"):format(n, get_interface_names(n - 1)), {})
  end
  local A = vm.app:define("public class A implements " .. get_interface_names(200), {})
  for _, cache in ipairs { "hashed", "linear", false } do
    vm:set { method_cache = cache }
    assert(A():m() == 7 and #A:get_methods() == 4 and #A:get_fields() == 0)
    assert(not A:find_method "absent" and not A:find_field "absent")
  end
  Top:redefine { ["default void added()"] = print }
end

function cases.recursion()
  local A
  A = vm.app:define("public class A", {
    ["public A(int)"] = function() A(1) end,
    ["public static void direct()"] = function() A.static.direct() end,
    ["public static void reflective()"] = function() A:get_method("reflective"):invoke_boxed(nil) end,
    ["public static void resumed()"] = function() coroutine.wrap(A.static.resumed)() end,
    ["public static void mixed()"] = function()
      ("x"):gsub(".", function() A.static.mixed() end)
    end,
    ["public static void as()"] = function() vm:as(A, A.static.as) end,
  })
  assert_stack_overflow(A, 1)
  for _, name in ipairs { "direct", "reflective", "resumed", "mixed", "as" } do
    assert_stack_overflow(A.static[name])
  end

  local function create_recursive_loader(header, members)
    return vm:loader {
      find = function(loader, name)
        local next_name = "a.C" .. name:match "%d+" + 1
        return loader:define(header:format(name, next_name), members(loader, next_name))
      end,
    }
  end
  local superclasses = create_recursive_loader("class %s extends %s", function() return {} end)
  assert_stack_overflow(superclasses.load, superclasses, "a.C1")
  local initialisers = create_recursive_loader("public class %s", function(loader, next_name)
    return { static = function() loader:load(next_name)() end }
  end)
  assert_stack_overflow(initialisers:load "a.C1")
end

cases[arg[1]]()
print "done"
