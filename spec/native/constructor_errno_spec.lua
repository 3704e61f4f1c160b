local albedo = require "albedo"
local support = require "spec.support"

local ENOENT = 2

describe("the constructor of Object", function()
  support.describe_each_tier(describe, function(options)
    local vm, chdir, Implicit, Explicit

    before_each(function()
      vm = support.create_runtime(options)
      chdir = vm:import(albedo.library(), "int chdir(String)")
      Implicit = vm.app:define "public class Implicit"
      Explicit = vm.app:define("public class Explicit", {
        ["public Explicit()"] = function(self) Explicit.super(self) end,
      })
    end)

    ---Returns the set of the values of albedo.errno() after each of 20 constructions.
    local function collect_errno_values(class)
      local values = {}
      for _ = 1, 20 do
        chdir ""
        class()
        values[albedo.errno()] = true
      end
      return values
    end

    it("preserves albedo.errno() when it runs implicitly or through Class.super", function()
      assert.same({ [ENOENT] = true }, collect_errno_values(Implicit))
      assert.same({ [ENOENT] = true }, collect_errno_values(Explicit))
    end)

    it("preserves albedo.errno() inside a finalizer", function()
      local values
      support.call_in_finalizer(
        function() values = { collect_errno_values(Implicit), collect_errno_values(Explicit) } end
      )
      assert.same({ { [ENOENT] = true }, { [ENOENT] = true } }, values)
    end)
  end)
end)
