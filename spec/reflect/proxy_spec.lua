local albedo = require "albedo"
local harness = require "spec.compiler.harness"
local support = require "spec.support"
local assert_raises = support.assert_raises

support.describe_each_tier(describe, function(options)
  describe("a proxy", function()
    local vm, loader, Adder

    before_each(function()
      vm = support.create_runtime(options)
      loader = vm:loader()
      Adder = loader:define("public interface a.Adder", {
        "int add(int a, int b)",
        ["default String describe()"] = function() return "default" end,
        ["static int zero()"] = function() return 0 end,
      })
    end)

    it("passes each call to its handler, with the interface's or Object's method", function()
      local calls = {}
      local results = { [Adder:get_method("add", "int", "int")] = 5, [Adder:get_method "describe"] = "handled" }
      local proxy = loader:create_proxy({ Adder }, function(receiver, method, ...)
        calls[#calls + 1] = { receiver, method.id, ... }
        return results[method] or method.name
      end)
      vm:collect()
      assert.same({ 5, "handled", "toString" }, { proxy:add(2, 3), proxy:describe(), tostring(proxy) })
      assert.equal(proxy, table.remove(calls[1], 1))
      assert.same({ "a.Adder#add(int,int):int", 2, 3 }, calls[1])
      assert.equal("java.lang.Object#toString():java.lang.String", calls[3][2])
      assert.equal(5, Adder:get_method("add", "int", "int"):invoke(proxy, 1, 1))
      assert.is_true(Adder:is_instance(proxy))
      assert_raises("IllegalArgumentException", "argument 1", proxy.add, proxy, "x", 1)
      assert_raises("IllegalArgumentException", "the result of", proxy.hashCode, proxy)
    end)

    it("has one class for each loader and list of interfaces", function()
      local function get_class(owner, interfaces) return albedo.class_of(owner:create_proxy(interfaces, print)) end
      local Other = loader:define "public interface a.Other"
      local class = get_class(loader, { Adder, Other })
      assert.equal(class, get_class(loader, { "a.Adder", Other }))
      assert.not_equal(class, get_class(loader, { Other, Adder }))
      assert.not_equal(class, get_class(vm:loader { parent = loader }, { Adder, Other }))
      assert.same({ true, "java.lang.reflect.Proxy" }, { class.is_proxy, class.superclass.name })
      assert.equal(loader, class.loader)
      assert.same({}, get_class(loader, {}).interfaces)
      assert.matches("^a%.%$Proxy%d+$", get_class(loader, { loader:define "interface a.Internal" }).name)
    end)

    it("reports a method that two interfaces share as the first one's", function()
      local Twin = loader:define("public interface a.Twin", { "int add(int, int)", "Object describe()" })
      local proxy = loader:create_proxy(
        { Twin, Adder },
        function(_, method) return method.name == "add" and #method.class.name or method.class.name end
      )
      assert.same(
        { #"a.Twin", "a.Adder" },
        { Adder:get_method("add", "int", "int"):invoke(proxy, 1, 2), proxy:describe() }
      )
    end)

    it("lets its handler yield and raise", function()
      local proxy = loader:create_proxy({ Adder }, function(_, _, a) return coroutine.yield(a) or error(Adder) end)
      local resume = coroutine.wrap(function() return proxy:add(1, 2), select(2, pcall(proxy.add, proxy, 3, 4)) end)
      assert.same({ 1, 3, 9, Adder }, { resume(), resume(9), resume() })
    end)

    it("takes 255 arguments", function()
      local Wide = loader:define("public interface Wide", { ("int count(%s)"):format(("int"):rep(255, ",")) })
      local proxy = loader:create_proxy({ Wide }, function(_, _, ...) return select("#", ...) end)
      assert.equal(255, proxy:count(("x"):rep(255):byte(1, -1)))
    end)

    it("unloads with its loader, even if the handler refers to it", function()
      local function count_classes()
        vm:collect()
        return vm:stats().classes
      end
      local function use_proxy()
        local child = vm:loader { parent = loader }
        local proxy
        proxy = child:create_proxy({ Adder }, function() return proxy and child and 1 end)
        return proxy:add(1, 2)
      end
      use_proxy()
      local class_count = count_classes()
      for _ = 1, 5 do
        use_proxy()
      end
      assert.equal(class_count, count_classes())
    end)

    it("is refused with the cause", function()
      local function assert_refused(pattern, owner, interfaces, handler)
        assert_raises("IllegalArgumentException", pattern, owner.create_proxy, owner, interfaces, handler or print)
      end
      assert_refused("not an interface", loader, { "String" })
      assert_refused("repeated", loader, { Adder, Adder })
      assert_refused("not visible from loader 'app'", vm.app, { Adder })
      assert_refused("sealed", loader, { loader:define "sealed interface S permits T" })
      assert_refused("hidden", loader, { loader:define("interface H", {}, { hidden = true }) })
      assert_refused("another package", loader, { loader:define "interface b.P", loader:define "interface c.P" })
      assert_refused("another loader", vm:loader { parent = loader }, { "b.P" })
      assert_refused("incompatible", loader, { Adder, loader:define("public interface L", { "long add(int, int)" }) })
      assert_refused("interface 1 of the proxy", loader, { 1 })
      assert_refused("a list of interfaces", loader, Adder)
      assert_refused("function", loader, { Adder }, "handler")
      loader:close()
      assert_raises("IllegalStateException", "closed", loader.create_proxy, loader, { Adder }, print)
    end)
  end)
end)

it("compiles a call through a proxy", function()
  harness.assert_fully_compiled(function(vm)
    local Adder = vm.app:define("public interface Adder", { "int add(int, int)" })
    local proxy = vm.app:create_proxy({ Adder }, function(_, _, a, b) return a + b end)
    return harness.define_body(vm, function() return proxy:add(2, 3) end)
  end)
end)
