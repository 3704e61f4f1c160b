local support = require "spec.support"

-- Each step as "edge name".
local function format_path(path)
  local descriptions = {}
  for index, step in ipairs(assert(path, "no path")) do
    descriptions[index] = step.name and step.edge .. " " .. step.name or step.edge
  end
  return table.concat(descriptions, ", ")
end

describe("vm:why", function()
  local vm, Host
  before_each(function()
    vm = support.create_runtime()
    Host = vm.app:define("public class Host", { "public static Object kept", "public Object next" })
  end)

  local function retain_in_global(value)
    rawset(_G, "RETAINED", value)
    support.defer_cleanup(function() rawset(_G, "RETAINED", nil) end)
  end

  -- Gives `retain` a new loader and its class, and returns a weak reference to the loader.
  local function create_closed_loader(retain, name)
    local loader = vm:loader { name = name or "plugin" }
    retain(loader, loader:define("public class p.A", { "public static Object own", ["public void m()"] = print }))
    loader:close()
    return vm:weak(loader)
  end

  local function create_closure(captured)
    return function() return captured end
  end

  local function create_suspended_coroutine(value)
    local thread = coroutine.create(function(waiting) return coroutine.yield(), waiting end)
    coroutine.resume(thread, value)
    return thread
  end

  local function create_linked_host(value)
    local host = Host()
    host.next = value
    return host
  end

  local function create_retained_loader(options)
    local loader = vm:loader(options)
    retain_in_global(loader)
    return loader
  end

  local LEAKS = {
    { "^global RETAINED$", retain_in_global },
    { "^global RETAINED, field list, index 2$", function(loader) retain_in_global { list = { 1, loader } } end },
    { "^global RETAINED, key$", function(loader) retain_in_global { [loader] = true } end },
    { "^global RETAINED, value under table$", function(loader) retain_in_global { [{}] = loader } end },
    {
      "^global RETAINED, metatable, field x$",
      function(loader) retain_in_global(setmetatable({}, { x = loader })) end,
    },
    { "^global RETAINED, upvalue captured$", function(loader) retain_in_global(create_closure(loader)) end },
    { "^global RETAINED, local waiting$", function(loader) retain_in_global(create_suspended_coroutine(loader)) end },
    {
      "^global RETAINED, stack, upvalue captured$",
      function(loader) retain_in_global(coroutine.create(create_closure(loader))) end,
    },
    { "^global RETAINED, loader$", function(_, A) retain_in_global(A) end },
    { "^global RETAINED, class, loader$", function(_, A) retain_in_global(A()) end },
    { "^global RETAINED, class, loader$", function(_, A) retain_in_global(vm:array(A, 0)) end },
    { "^global RETAINED, .*loader$", function(_, A) retain_in_global(A:get_method "m") end },
    { "^global RETAINED, .*loader$", function(_, A) retain_in_global(A().m) end },
    { "^global RETAINED, field next, class, loader$", function(_, A) retain_in_global(create_linked_host(A())) end },
    {
      "^global RETAINED, field next, field x$",
      function(loader) retain_in_global(create_linked_host { x = loader }) end,
    },
    {
      "^global RETAINED, element 2, class, loader$",
      function(_, A) retain_in_global(vm:array("Object", { 1, A() })) end,
    },
    { "^global RETAINED, soft reference$", function(loader) retain_in_global(vm:soft(loader)) end },
    { "^global RETAINED, holds, loader$", function(_, A) retain_in_global(A.static) end },
    {
      "^global RETAINED, holds, loader$",
      function(loader) retain_in_global(loader:define("struct S", { "int x" })()) end,
    },
    {
      "^global RETAINED, holds, class, loader$",
      function(_, A) retain_in_global(vm.boot:load("Object"):get_method("hashCode"):bind(A())) end,
    },
    {
      "^global RETAINED, initial value x, upvalue captured$",
      function(loader)
        local Base = vm:loader():define("public class Base", { { "Object x", create_closure(loader) } })
        retain_in_global(Base)
        Base()
      end,
    },
    {
      "^global RETAINED, initialiser, upvalue captured$",
      function(loader) retain_in_global(vm:loader():define("class Lazy", { static = create_closure(loader) })) end,
    },
    { "^global RETAINED, parent$", function(loader) create_retained_loader { parent = loader } end },
    {
      "^global RETAINED, .*find.*, upvalue captured$",
      function(loader) create_retained_loader { find = create_closure(loader) } end,
    },
    { "static Host.kept, class, loader$", function(_, A) Host.static.kept = A() end },
    { "static Host.kept, upvalue captured$", function(loader) Host.static.kept = create_closure(loader) end },
    {
      "body Host#f%(%):void, upvalue captured$",
      function(loader) Host:redefine { ["void f()"] = create_closure(loader) } end,
    },
    { "field handler, upvalue captured$", function(loader) vm:on("inflate", create_closure(loader)) end },
    {
      "^global RETAINED, loaded, loader$",
      function(_, A)
        local pending_classes = { A }
        create_retained_loader({ find = function() return table.remove(pending_classes) end }):load "p.A"
      end,
    },
    {
      "^metatable string, field held$",
      function(loader)
        getmetatable("").held = loader
        support.defer_cleanup(function() getmetatable("").held = nil end)
      end,
    },
    {
      "^registry why_spec$",
      function(loader)
        debug.getregistry().why_spec = loader
        support.defer_cleanup(function() debug.getregistry().why_spec = nil end)
      end,
    },
    {
      "weak table entry$",
      function(loader)
        local key = {}
        retain_in_global { setmetatable({ [key] = loader }, { __mode = "k" }), { { key } } }
      end,
    },
    {
      "^global RETAINED, field x, field 1st$",
      function(loader)
        local holder = support.create_runtime().app:define("public class Other", { "public Object x" })()
        holder.x = { ["1st"] = loader }
        retain_in_global(holder)
      end,
    },
  }

  for index, leak in ipairs(LEAKS) do
    it(("finds path %d, %s"):format(index, leak[1]), function()
      local weak = create_closed_loader(leak[2])
      vm:collect()
      assert.matches(leak[1], format_path(vm:why(weak)))
      assert.equal(format_path(vm:why(weak)), format_path(vm:leaks()[1]))
    end)
  end

  local function retain_weak_table(mode, entries) retain_in_global(setmetatable(entries, { __mode = mode })) end

  for name, retain in pairs {
    ["nothing"] = function() end,
    ["a weak value"] = function(loader) retain_weak_table("v", { loader }) end,
    ["a weak key"] = function(loader) retain_weak_table("k", { [loader] = true }) end,
    ["the value of its own weak key"] = function(loader, A) retain_weak_table("k", { [loader] = { A } }) end,
    ["a weak reference"] = function(loader) retain_in_global(vm:weak(loader)) end,
    ["its own static"] = function(loader, A) A.static.own = { loader } end,
    ["its own body"] = function(loader, A) A:redefine { ["public void m()"] = create_closure(loader) } end,
    ["a dropped object"] = function(loader) create_linked_host { loader } end,
  } do
    it("finds no path to a loader held by " .. name, function()
      support.set_lua_gc_mode "stopped"
      local weak = create_closed_loader(retain)
      assert.is_nil(vm:why(weak))
      assert.is_nil(vm:why(weak:get() or weak))
      assert.equal(0, #vm:leaks())
      vm:collect()
      assert.is_nil(weak:get())
      assert.is_nil(vm:why(weak))
    end)
  end

  it("names a local, and where its function is", function()
    local mine = vm:loader { name = "plugin" }
    local path = vm:why(mine)
    assert.equal("local mine", format_path(path))
    assert.matches(
      "^loader 'plugin' is kept alive by\n  local mine %(.*why_spec.lua:%d+%) %-> loader 'plugin'$",
      tostring(path)
    )
  end)

  it("takes objects, classes and Lua values, and rejects values without identity", function()
    retain_in_global { object = create_linked_host { {} } }
    assert.equal("global RETAINED, field object", format_path(vm:why(rawget(_G, "RETAINED").object)))
    local path = vm:why(rawget(_G, "RETAINED").object.next[1])
    assert.equal("global RETAINED, field object, field next, index 1", format_path(path))
    assert.same({ "lua", "lua", "core", "lua" }, { path[1].heap, path[2].heap, path[3].heap, path[4].heap })
    assert.equal("class Host", vm:why(Host).target)
    for _, value in ipairs { 1, "text", true } do
      support.assert_raises("IllegalArgumentException", "why", vm.why, vm, value)
    end
  end)

  it("prefers the shortest path, and any strong path to a soft one", function()
    local weak = create_closed_loader(
      function(loader) retain_in_global { far = { { { loader } } }, near = { { loader } }, vm:soft(loader) } end
    )
    assert.equal("global RETAINED, field near, index 1, index 1", format_path(vm:why(weak)))
  end)

  it("searches the stack of a coroutine that overflowed #inplace #slow", function()
    local function recurse() return 1 + recurse() end
    local weak = create_closed_loader(function(loader)
      local thread = coroutine.create(function(first) return recurse(), first end)
      assert.is_false((coroutine.resume(thread, loader)))
      retain_in_global(thread)
    end)
    assert.equal("global RETAINED, local first", format_path(vm:why(weak)))
  end)

  it("sees the locals of the resuming coroutine, and an active method", function()
    local outer = vm:loader()
    local weak = vm:weak(outer)
    assert.equal("local outer", format_path(coroutine.wrap(function() return vm:why(weak) end)()))
    local function call_and_forget(loader)
      weak = vm:weak(loader)
      return loader
        :define("public class p.B", { ["public static Object m()"] = function() return { vm:why(weak) } end }).static
        .m()
    end
    assert.matches("loader$", format_path(call_and_forget(vm:loader())[1]))
  end)

  it("names the option that keeps every loader", function()
    vm:set { class_unloading = false }
    assert.equal("option class_unloading", format_path(vm:why(create_closed_loader(function() end))))
  end)

  it("follows long chains through both heaps and through weak keys #nostress", function()
    local weak = create_closed_loader(function(loader)
      local link, entries = { loader }, setmetatable({}, { __mode = "k" })
      for _ = 1, 20000 do
        local key = {}
        entries[key] = create_linked_host(link)
        link = key
      end
      retain_in_global { entries, link }
    end)
    local path = vm:why(weak)
    assert.equal(2 * 20000 + 3, #path)
    assert.is_true(#tostring(path) < 5000)
    assert.is_true(#vm:leaks()[1] < 100)
    assert.matches("399%d%d more steps", tostring(vm:leaks()))
  end)

  describe("for each closed loader, as vm:leaks,", function()
    it("lists those alive until the leak is fixed", function()
      local listeners = {}
      retain_in_global { listeners = listeners, open = vm:loader() }
      for version = 1, 30 do
        create_closed_loader(function(_, A) listeners[version] = A() end, "shop-" .. version)
      end
      create_closed_loader(function(loader) Host.static.kept = { loader } end, "cart")
      local leaks = vm:leaks()
      assert.same({ 31, "shop-1", "cart" }, { #leaks, leaks[1].loader, leaks[31].loader })
      assert.matches(
        "^loader 'shop%-1' is .*and 29 more in the same way.*loader 'cart' .*31 closed loaders",
        tostring(leaks)
      )
      assert.matches("^loader,step,heap,edge,name,where,value\nshop%-1,1,lua,local,listeners,", leaks:csv())
      for version = 1, 30 do
        listeners[version] = nil
      end
      Host.static.kept = nil
      assert.equal("no closed loader is kept alive", tostring(vm:leaks()))
    end)
  end)

  it("finds a path to exactly the loaders that a collection keeps, in a random graph", function()
    math.randomseed(7)
    local function build_graph()
      local nodes, weak_references = {}, {}
      for index = 1, 60 do
        weak_references[index] = create_closed_loader(function(loader, A)
          local weak_keys, strong = setmetatable({}, { __mode = "k" }), {}
          A.static.own = create_linked_host { strong, weak_keys }
          nodes[index] = { loader, A, A(), vm:weak(loader), strong = strong, weak_keys = weak_keys }
        end)
      end
      local function pick_node() return nodes[math.random(#nodes)] end
      for _ = 1, 80 do
        table.insert(pick_node().strong, pick_node()[math.random(4)])
        pick_node().weak_keys[pick_node().strong] = pick_node()[math.random(4)]
      end
      retain_in_global { pick_node()[1], pick_node()[2], pick_node()[3] }
      return weak_references
    end
    local weak_references, has_path, survived = build_graph(), {}, {}
    for index, weak in ipairs(weak_references) do
      has_path[index] = vm:why(weak) ~= nil
    end
    local leaks = #vm:leaks()
    vm:collect()
    for index, weak in ipairs(weak_references) do
      survived[index] = weak:get() ~= nil
    end
    assert.same(survived, has_path)
    assert.is_true(leaks > 3 and leaks < 60)
  end)
end)
