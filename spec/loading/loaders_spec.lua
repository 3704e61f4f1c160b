-- The expected results come from spec/jdk/Loaders.java.
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("loaders", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  it("name the class when a find asks for it without end #inplace", function()
    local loader = vm:loader { name = "echo", find = function(self, name) return self:load(name) end }
    assert_raises("StackOverflowError", "loader 'echo' is asked for a%.A", loader.load, loader, "a.A")
  end)

  -- A `find` that defines any class of package a, and records each request in `asked`.
  local function create_finder(asked)
    return function(loader, name)
      asked[#asked + 1] = loader.name
      return name:find "^a%." and loader:define("public class " .. name, {}) or nil
    end
  end

  it("start as boot and its child app, the default parent", function()
    assert.is_nil(vm.boot.parent)
    assert.equal(vm.boot, vm.app.parent)
    assert.equal(vm.app, vm:loader().parent)
    assert.equal("plugin", vm:loader({ name = "plugin" }).name)
  end)

  it("find the boot classes, with or without java.lang", function()
    for name in ("Object String Number Boolean Byte Character Short Integer Long Float Double"):gmatch "%S+" do
      local class = vm.app:load(name)
      assert.equal(vm.boot, class.loader)
      assert.equal(class, vm.boot:find_loaded("java.lang." .. name))
    end
    assert.equal("java.lang.Number", vm.boot:load("Integer").superclass.name)
    assert.equal("java.lang.Object", vm.boot:load("Character").superclass.name)
  end)

  it("reject an unknown option or order", function()
    assert_raises("IllegalArgumentException", "parnet", vm.loader, vm, { parnet = vm.app })
    assert_raises("IllegalArgumentException", "sideways", vm.loader, vm, { order = "sideways" })
    assert_raises("IllegalArgumentException", "parent", vm.loader, vm, { parent = support.create_runtime().app })
  end)

  describe("delegating", function()
    it("ask the parent first", function()
      local asked = {}
      local parent = vm:loader { name = "parent", find = create_finder(asked) }
      local child = vm:loader { name = "child", parent = parent, find = create_finder(asked) }
      assert.equal(parent, child:load("a.A").loader)
      assert_raises("ClassNotFoundException", "b%.B", child.load, child, "b.B")
      assert.same({ "parent", "parent", "child" }, asked)
    end)

    it("ask themselves first when child-first, and the parent on a miss", function()
      local shared = vm.app:define("public class b.B", {})
      vm.app:define("public class a.A", {})
      local child = vm:loader { order = "child-first", find = create_finder {} }
      assert.equal(child, child:load("a.A").loader)
      assert.equal(shared, child:load "b.B")
    end)

    it("do not see a child's or a sibling's classes", function()
      vm:loader():define("class a.A", {})
      assert_raises("ClassNotFoundException", "a%.A", vm.app.load, vm.app, "a.A")
      assert_raises("ClassNotFoundException", "a%.A", function() vm:loader():load "a.A" end)
    end)

    it("ask once for a class, and again after a miss", function()
      local asked = {}
      local loader = vm:loader { find = create_finder(asked), name = "l" }
      assert.equal(loader:load "a.A", loader:load "a.A")
      assert.equal(1, #asked)
      assert.has_error(function() loader:load "b.B" end)
      assert.equal(vm.app:define("class b.B", {}), loader:load "b.B")
    end)

    it("load supertypes at definition, and members' types at first need", function()
      local loader = vm:loader { find = create_finder {} }
      local B = loader:define("class b.B extends a.Super", { "native void m(a.Parameter)" })
      assert.truthy(loader:find_loaded "a.Super")
      assert.is_nil(loader:find_loaded "a.Parameter")
      assert.equal(B:get_declared_methods()[1].parameter_types[1], loader:find_loaded "a.Parameter")
    end)

    it("raise NoClassDefFoundError for a member's type that is missing", function()
      local B = vm.app:define("public class B", { "public native void m(a.Gone)" })
      assert_raises(
        "NoClassDefFoundError",
        "a%.Gone",
        function() return B:get_methods(), B:get_declared_methods()[1].id end
      )
    end)
  end)

  describe("with find", function()
    it("may answer with another loader's class", function()
      local A = vm:loader():define("class a.A", {})
      local loader = vm:loader { find = support.create_constant_function(A) }
      assert.equal(A, loader:load "a.A")
      assert.equal(A, loader:find_loaded "a.A")
    end)

    it("reject a class of another name, and anything that is no class", function()
      local loader = vm:loader { find = support.create_constant_function(vm:loader():define("class a.A", {})) }
      assert_raises("ClassNotFoundException", "a%.Other", loader.load, loader, "a.Other")
      assert.is_nil(loader:find_loaded "a.Other")
      for _, answer in ipairs { 1, "a.A", vm.app, support.create_runtime().app:define("class a.A", {}) } do
        assert_raises(
          "IllegalArgumentException",
          "find",
          function() vm:loader({ find = support.create_constant_function(answer) }):load "a.A" end
        )
      end
    end)

    it("pass its errors through, from a load and from a definition", function()
      local thrown = {}
      local loader = vm:loader { find = function() error(thrown) end }
      assert.equal(thrown, select(2, pcall(loader.load, loader, "a.A")))
      assert.equal(thrown, select(2, pcall(loader.define, loader, "class B extends a.A", {})))
    end)

    it("take another loader's ClassNotFoundException for the name as a miss, as loadClass does", function()
      local sibling, A = vm:loader(), vm.app:define("class a.A", {})
      local loader = vm:loader { order = "child-first", find = function(_, name) return sibling:load("x" .. name) end }
      assert_raises("ClassNotFoundException", "xa%.A", loader.load, loader, "a.A")
      sibling = vm:loader { parent = vm.boot }
      loader = vm:loader { order = "child-first", find = function(_, name) return sibling:load(name) end }
      assert.equal(A, loader:load "a.A")
    end)

    it("raise ClassCircularityError for a supertype that is still being defined", function()
      local other = { ["a.A"] = "a.B", ["a.B"] = "a.A" }
      local loader = vm:loader {
        find = function(self, name) return self:define(("class %s extends %s"):format(name, other[name]), {}) end,
      }
      assert_raises("ClassCircularityError", "a%.A", loader.load, loader, "a.A")
      other["a.B"] = "java.lang.Object"
      assert.equal("a.B", loader:load("a.A").superclass.name)
    end)

    it("end a find that asks for its own class with an error", function()
      local loader = vm:loader { find = function(self, name) return self:load(name) end }
      assert.matches("[Ss]tack ?[Oo]verflow", tostring(select(2, pcall(loader.load, loader, "a.A"))))
    end)
  end)

  describe("in the dictionary", function()
    local function create_loader_chain()
      local c = vm:loader()
      local b = vm:loader { parent = c }
      return vm:loader { parent = b }, b, c, c:define("public class a.Data", {})
    end

    it("record the loader asked and the definer", function()
      local a, b, c, Data = create_loader_chain()
      local entries = vm:stats().dictionary_entries
      assert.is_nil(a:find_loaded "a.Data")
      a:load "a.Data"
      a:load "a.Data"
      assert.same({ Data, nil, Data }, { a:find_loaded "a.Data", b:find_loaded "a.Data", c:find_loaded "a.Data" })
      assert.equal(entries + 1, vm:stats().dictionary_entries)
    end)

    it("record every loader between with record_initiating = chain", function()
      vm:set { record_initiating = "chain" }
      local a, b, _, Data = create_loader_chain()
      a:load "a.Data"
      assert.equal(Data, b:find_loaded "a.Data")
      assert.is_nil(vm.app:find_loaded "a.Data")
    end)

    it("record a loader that resolved a superclass", function()
      local a, _, _, Data = create_loader_chain()
      a:define("class a.Heir extends a.Data", {})
      assert.equal(Data, a:find_loaded "a.Data")
    end)

    it("reject a definition in the definer or an initiating loader, but not between", function()
      local a, b, c, Data = create_loader_chain()
      a:load "a.Data"
      assert_raises("LinkageError", "a%.Data", c.define, c, "class a.Data", {})
      assert_raises("LinkageError", "a%.Data", a.define, a, "class a.Data", {})
      assert.equal(b, b:define("class a.Data", {}).loader)
      assert.equal(Data, a:load "a.Data")
    end)

    it("give a hidden class no entry, so that its name can be used again", function()
      vm.app:load "Object"
      local entries = vm:stats().dictionary_entries
      local One = vm.app:define("public class a.A", {}, { hidden = true })
      assert.are_not.equal(One, vm.app:define("public class a.A", {}, { hidden = true }))
      assert.is_nil(vm.app:find_loaded "a.A")
      assert.equal(entries, vm:stats().dictionary_entries)
    end)

    it("let a hidden class mention itself", function()
      local Node = vm.app:define("public class a.Node", { "public a.Node next" }, { hidden = true })
      assert.equal(Node, Node:get_field("next").type)
    end)

    it("find the same classes whatever the number of buckets", function()
      local classes = {}
      for i = 1, 40 do
        classes[i] = vm:loader():define("class a.A", {})
      end
      for _, buckets in ipairs { 1, 7, false, 1009 } do
        vm:set { dictionary_buckets = buckets }
        for _, class in ipairs(classes) do
          assert.equal(class, class.loader:find_loaded "a.A")
        end
        assert.is_true(vm:verify())
      end
    end)
  end)

  it("define no more once closed, but keep their classes working", function()
    local loader = vm:loader { name = "plugin" }
    local A = loader:define("public class a.A", { ["public int m()"] = support.create_constant_function(1) })
    loader:close()
    loader:close()
    assert_raises("IllegalStateException", "plugin", loader.define, loader, "class a.B", {})
    assert.equal(A, loader:load "a.A")
    assert.equal(1, A():m())
    assert_raises("IllegalArgumentException", "app", vm.app.close, vm.app)
  end)
end)
