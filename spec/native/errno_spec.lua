local albedo = require "albedo"
local support = require "spec.support"

local ENOENT, EBADF = 2, 9

describe("albedo.errno", function()
  support.describe_each_tier(describe, function(options)
    local vm, chdir, close, nested_errno

    local function fail_with_ebadf()
      close(-1)
      nested_errno = albedo.errno()
    end

    before_each(function()
      vm, nested_errno = support.create_runtime(options), nil
      chdir, close = vm:import(albedo.library(), "int chdir(String)"), vm:import(albedo.library(), "int close(int)")
      close(-1)
      close(-1)
    end)

    for name, interrupt in pairs {
      ["a finalizer"] = function() support.call_in_finalizer(fail_with_ebadf) end,
      ["a finalizer's coroutine"] = function() support.call_in_finalizer(coroutine.wrap(fail_with_ebadf)) end,
      ["a debug hook"] = function()
        debug.sethook(fail_with_ebadf, "c")
        debug.sethook()
      end,
      ["an event handler"] = function()
        vm:on("gc", fail_with_ebadf)
        vm:scavenge()
      end,
      ["a class initializer"] = function() vm.app:define("public class Lazy", { static = fail_with_ebadf })() end,
    } do
      it("is not overwritten by the C call of " .. name, function()
        chdir ""
        interrupt()
        assert.same({ ENOENT, EBADF }, { albedo.errno(), nested_errno })
      end)
    end
  end)
end)
