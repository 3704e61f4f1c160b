-- The expected results come from spec/jdk/Security.java.
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("the security hook", function()
  local vm, Above, Near, Below, answer, asked, callers
  before_each(function()
    vm = support.create_runtime()
    local function define_class(parent, name)
      return vm:loader({ parent = parent }):define("public class " .. name, {
        "private int x",
        ["public static void m()"] = support.create_constant_function(),
      })
    end
    Above = define_class(vm.app, "Above")
    Near = define_class(Above.loader, "Near")
    Below = define_class(Near.loader, "Below")
    answer, asked, callers = true, {}, {}
    vm:set {
      security = function(permission, caller)
        asked[#asked + 1], callers[#asked + 1] = permission, caller
        return answer
      end,
    }
  end)

  -- The permissions asked while Near runs `fn`.
  local function record_permissions(fn, ...)
    asked = {}
    vm:as(Near, fn, ...)
    return table.concat(asked, " ")
  end

  it("is not asked for public lookups, nor for calls", function()
    assert.equal("", record_permissions(function() Above:get_method("m"):invoke(nil) end))
    assert.equal("", record_permissions(function() return Above:get_fields(), Above:get_constructor(), Above() end))
  end)

  it("is asked for each declared lookup in another loader's class, cached or not", function()
    for _, lookup in ipairs { "get_declared_methods", "get_declared_fields", "get_declared_constructors" } do
      assert.equal("", record_permissions(Near[lookup], Near))
      assert.equal("accessDeclaredMembers", record_permissions(Below[lookup], Below))
    end
    assert.equal("accessDeclaredMembers", record_permissions(Above.get_declared_method, Above, "m"))
    assert.equal("accessDeclaredMembers", record_permissions(Above.get_declared_method, Above, "m"))
    assert.equal("accessDeclaredMembers", record_permissions(Above.get_declared_constructor, Above))
  end)

  it("is asked before a lookup can miss", function()
    answer = false
    assert_raises("SecurityException", "accessDeclaredMembers", Above.get_declared_field, Above, "absent")
  end)

  it("is asked by set_accessible, with either flag", function()
    local m = Near:get_method "m"
    assert.equal("suppressAccessChecks", record_permissions(m.set_accessible, m, true))
    assert.equal("suppressAccessChecks", record_permissions(m.set_accessible, m, false))
  end)

  it("is asked to make or close a loader", function()
    assert.equal("createClassLoader", record_permissions(vm.loader, vm))
    local loader = Below.loader
    assert.equal("closeClassLoader", record_permissions(loader.close, loader))
  end)

  it("is asked for a loader that is neither the caller's, nor below it, nor boot", function()
    assert.equal("", record_permissions(function() return Near.loader, Below.loader.parent, Near.superclass.loader end))
    assert.equal("getClassLoader", record_permissions(function() return Above.loader end))
    assert.equal("getClassLoader", record_permissions(function() return Near.loader.parent end))
  end)

  it("is told the caller", function()
    record_permissions(vm.loader, vm)
    assert.same({ Near }, callers)
  end)

  it("rejects with a SecurityException that changes nothing", function()
    local x, loaders = Near:get_declared_field "x", vm:stats().loaders
    for _, denial in ipairs { { false }, {} } do
      answer = denial[1]
      assert_raises("SecurityException", "suppressAccessChecks", x.set_accessible, x, true)
      assert_raises("SecurityException", "createClassLoader", vm.loader, vm)
    end
    assert_raises("IllegalAccessException", nil, x.get, x, Near())
    assert.equal(loaders, vm:stats().loaders)
  end)

  it("passes its own errors through, and can be taken away", function()
    local thrown = {}
    vm:set { security = function() error(thrown) end }
    assert.equal(thrown, select(2, pcall(vm.loader, vm)))
    vm:set { security = false }
    assert.equal(vm.app, vm:loader().parent)
  end)
end)
