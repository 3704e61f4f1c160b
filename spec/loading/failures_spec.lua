local support = require "spec.support"
local assert_raises = support.assert_raises

describe("a failure", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  describe("of an initializer", function()
    it("is the cause of later errors, in subtypes too", function()
      local Base = vm.app:define("public class Base", { static = function() error("missing key", 0) end })
      local Early = vm.app:define("public class Early extends Base", {})
      local Late = vm.app:define("public class Late extends Base", {})
      assert_raises("ExceptionInInitializerError", "missing key", Early)
      for _, class in ipairs { Base, Early, Late, Late } do
        local cause = assert_raises("NoClassDefFoundError", "Could not initialize class", class).cause
        assert.same({ "ExceptionInInitializerError", "missing key" }, { cause.kind, cause.message })
      end
    end)

    it("is described even if converting the error to a string fails", function()
      local thrown = setmetatable({}, { __tostring = error })
      local Class = vm.app:define("public class A", { static = function() error(thrown) end })
      assert.equal(thrown, assert_raises("ExceptionInInitializerError", nil, Class).cause)
      assert.equal("table", assert_raises("NoClassDefFoundError", nil, Class).cause.message)
    end)

    it("retains no loader that the error referred to", function()
      local weak_loader
      local Class = vm.app:define("public class A", {
        static = function()
          local loader = vm:loader()
          weak_loader = vm:weak(loader)
          error { loader }
        end,
      })
      assert.is_false((pcall(Class)))
      vm:collect()
      assert.is_nil(weak_loader:get())
      assert.matches("table", assert_raises("NoClassDefFoundError", nil, Class).cause.message)
    end)
  end)

  describe("of a finder after it defined the class", function()
    local function assert_stays_failed(loader, pattern)
      assert.is_false((pcall(loader.load, loader, "Plugin")))
      for _, requester in ipairs { loader, vm:loader { parent = loader } } do
        local err =
          assert_raises("NoClassDefFoundError", "Could not load class Plugin", requester.load, requester, "Plugin")
        assert.matches(pattern, err.cause.message)
        assert.is_nil(requester:find_loaded "Plugin")
      end
      assert_raises("NoClassDefFoundError", "Plugin", loader.define, loader, "class Sub extends Plugin", {})
    end

    it("fails every later attempt through a path", function()
      local directory =
        support.create_temp_directory { ["Plugin.lua"] = [[(...):define("public class Plugin", {}); error "too late"]] }
      assert_stays_failed(vm:loader { path = directory .. "/?.lua" }, "Plugin%.lua:1: too late")
    end)

    it("fails every later attempt through find, also for an invalid result", function()
      for pattern, finish in pairs {
        ["too late"] = function() error "too late" end,
        finder = support.create_constant_function(42),
      } do
        local function find(loader, name)
          loader:define("public class " .. name, {})
          return finish()
        end
        assert_stays_failed(vm:loader { find = find }, pattern)
      end
    end)
  end)

  it("of a finder before it defined the class allows another attempt", function()
    local is_ready = false
    local loader =
      vm:loader { find = function(self, name) return assert(is_ready) and self:define("class " .. name) end }
    assert.is_false((pcall(loader.load, loader, "Plugin")))
    is_ready = true
    assert.equal("Plugin", loader:load("Plugin").name)
  end)

  it("to find a class is recognized by the whole name, not by the message", function()
    local prefix, empty_loader = ("N"):rep(900), vm:loader { parent = vm.boot }
    local expected, suffix = vm.app:define("public class " .. prefix, {}), "Other"
    local loader =
      vm:loader { order = "child-first", find = function(_, name) return empty_loader:load(name .. suffix) end }
    assert.equal(prefix .. suffix, assert_raises("ClassNotFoundException", nil, loader.load, loader, prefix).class_name)
    suffix = ""
    assert.equal(expected, loader:load(prefix))
  end)
end)
