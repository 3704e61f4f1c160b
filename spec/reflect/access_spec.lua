local support = require "spec.support"
local assert_raises, create_constant_function = support.assert_raises, support.create_constant_function

describe("access", function()
  support.describe_each_tier(describe, function(options)
    local vm, A
    before_each(function()
      vm = support.create_runtime(options)
      local members = { ["public Object run(Object)"] = function(_, fn) return fn() end }
      for name, modifier in pairs { open = "public", family = "protected", package = "", secret = "private" } do
        members[#members + 1] = ("%s int %s"):format(modifier, name)
        members[("%s static int %s_static"):format(modifier, name)] = 0
        members[("%s int %s_method()"):format(modifier, name)] = create_constant_function(0)
      end
      A = vm.app:define("public class a.A", members)
    end)

    -- The members of A that the caller may use on `receiver`. Direct and reflective access must agree.
    local function list_accessible_members(receiver)
      local names = {}
      for _, name in ipairs { "open", "family", "package", "secret" } do
        local field, method = A:get_declared_field(name), A:get_declared_method(name .. "_method")
        local allowed = pcall(function() return receiver[name] end)
        for kind, uses in pairs {
          IllegalAccessError = {
            function() receiver[name] = 1 end,
            function() receiver[name .. "_method"](receiver) end,
          },
          IllegalAccessException = {
            function() field:get(receiver) end,
            function() field:set(receiver, 1) end,
            function() method:invoke(receiver) end,
          },
        } do
          for _, use in ipairs(uses) do
            if allowed then
              use()
            else
              assert_raises(kind, name, use)
            end
          end
        end
        names[#names + 1] = allowed and name or nil
      end
      return table.concat(names, " ")
    end

    local function define_class(header, loader) return (loader or vm.app):define("public class " .. header, {}) end

    it("follows the four visibilities, however the last caller fared", function()
      assert.equal("open family package secret", vm:as(A, list_accessible_members, A()))
      assert.equal("open family package", vm:as(define_class "a.Neighbour", list_accessible_members, A()))
      assert.equal("open", vm:as(define_class "a.b.Stranger", list_accessible_members, A()))
      assert.equal("open", list_accessible_members(A()))
    end)

    it(
      "takes a package to be a name and a loader",
      function() assert.equal("open", vm:as(define_class("a.Neighbour", vm:loader()), list_accessible_members, A())) end
    )

    it("lets a subclass use protected members only on its own kind", function()
      local B = define_class "b.B extends a.A"
      assert.equal("open family", vm:as(B, list_accessible_members, B()))
      assert.equal("open family", vm:as(B, list_accessible_members, define_class "c.C extends b.B"()))
      assert.equal("open", vm:as(B, list_accessible_members, A()))
      assert.equal("open", vm:as(B, list_accessible_members, define_class "b.Sibling extends a.A"()))
      assert.equal(0, vm:as(B, function() return A.static.family_static end))
    end)

    it("keeps a protected constructor from a subclass in another package, except through super", function()
      local P = vm.app:define("public class a.P", { ["protected P()"] = create_constant_function() })
      local B, constructor = define_class "b.B extends a.P", P:get_declared_constructor()
      assert_raises("IllegalAccessError", "a%.P", vm.as, vm, B, function() return P() end)
      assert_raises("IllegalAccessException", "a%.P", vm.as, vm, B, constructor.new_instance, constructor)
      assert.is_true(P:is_instance(B()))
    end)

    it("hides the public members of a class that is not public", function()
      local Hidden = vm.app:define("class a.Hidden", { ["public static int m()"] = create_constant_function(1) })
      local m = Hidden:get_method "m"
      assert.equal(1, vm:as(A, m.invoke, m, nil))
      assert_raises("IllegalAccessException", "a%.Hidden", m.invoke, m, nil)
      assert_raises("IllegalAccessError", "a%.Hidden", function() Hidden.static.m() end)
    end)

    it("lets a direct call, unlike invoke, reach such a class through a public supertype", function()
      vm.app:define("public interface a.Api", { "int m()" })
      local Hidden =
        vm.app:define("class a.Hidden implements a.Api", { ["public int m()"] = create_constant_function(1) })
      local m, hidden = Hidden:get_method "m", Hidden:allocate()
      assert.equal(1, hidden:m())
      assert_raises("IllegalAccessException", "a%.Hidden", m.invoke, m, hidden)
    end)

    it("puts the script in a package of its own, which is not the unnamed one", function()
      local Plain = vm.app:define("public class Plain", { "int x" })
      assert_raises("IllegalAccessError", "Plain#x", function() return Plain().x end)
    end)

    describe("has as its caller", function()
      local a, peek
      before_each(function()
        a = A()
        function peek()
          return (pcall(function() return a.secret end))
        end
      end)

      it("the running method's class, through helpers, pcall and tail calls", function()
        assert.is_true(a:run(peek))
        assert.is_true(a:run(function() return select(2, pcall(peek)) end))
        assert.is_true(a:run(function()
          return ("x"):gsub(".", function() return tostring(peek()) end) == "true"
        end))
        assert.is_false(peek())
      end)

      it("the class that declares the body, not the receiver's", function()
        local B = vm.app:define("public class b.B extends a.A", {})
        assert.is_true(B():run(peek))
        B:redefine { ["public Object run(Object)"] = function(_, fn) return fn() end }
        assert.is_false(B():run(peek))
        assert.is_false(A:get_method("run", "Object"):invoke(B(), peek))
      end)

      it("the innermost method, and the outer one again after a return or an error", function()
        local B =
          vm.app:define("public class b.B", { ["public static Object run(Object)"] = function(fn) return fn() end })
        local seen = a:run(function()
          local inner, after_return = B.static.run(peek), peek()
          pcall(B.static.run, error)
          return { inner, after_return, peek() }
        end)
        assert.same({ false, true, true }, seen)
        pcall(a.run, a, error)
        assert.is_false(peek())
      end)

      it("not the class that made a closure, a function value or a coroutine", function()
        assert.is_false(a:run(function()
          return function() return peek() end
        end)())
        assert_raises("IllegalAccessError", "secret_method", a:run(function() return a.secret_method end), a)
        assert.is_false(a:run(function() return coroutine.wrap(peek)() end))
      end)

      it("the running coroutine's own, across yields", function()
        local step = coroutine.wrap(function()
          return a:run(function()
            coroutine.yield()
            return peek()
          end)
        end)
        step()
        assert.is_false(peek())
        assert.is_true(step())
      end)

      it("no method of another runtime", function()
        local other = support.create_runtime(options)
        local Duplicate =
          other.app:define("public class a.A", { ["public static boolean run()"] = function() return peek() end })
        assert.is_false(Duplicate.static.run())
      end)

      it("the class given to vm:as, which passes on arguments, results and errors", function()
        assert.same({ true, 2, n = 3 }, table.pack(vm:as(A, function(x) return peek(), x, nil end, 2)))
        assert.is_false(a:run(function() return vm:as(define_class "b.B", peek) end))
        local thrown = {}
        assert.equal(thrown, select(2, pcall(vm.as, vm, A, error, thrown)))
        assert.is_false(peek())
      end)
    end)
  end)
end)
