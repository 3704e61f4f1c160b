-- Real libraries, bound with declarations from their headers.
local albedo = require "albedo"
local support = require "spec.support"

describe("a binding", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    it("runs a libuv timer whose callback fails once", function()
      local log = {}
      vm:on("callback_error", function(failure) log[#log + 1] = failure end)
      local is_finished, failure = require "spec.native.bindings.uv"(vm, function()
        log[#log + 1] = "tick"
        if #log == 2 then error("second tick", 0) end
        return #log == 5
      end)
      assert.same({ "tick", "tick", "second tick", "tick", "tick" }, log)
      assert.same({ false, "second tick" }, { is_finished, failure })
    end)

    it("reads libyaml's event union", function()
      local list_items = require "spec.native.bindings.yaml"
      assert.same({ "0:a", "0:x\0y", "1:b", "*first" }, list_items(vm, 'a: &first "x\\0y"\nb: *first\n'))
      assert.same({ nil, "did not find expected node content" }, { list_items(vm, "[") })
    end)

    it("fills a cairo surface pixel by pixel, and releases its handles", function()
      local function get_pixel(index) return 0xff000000 | index * 65793 % 0x1000000 end
      local bytes, context = require "spec.native.bindings.cairo"(vm, 16, get_pixel)
      for index = 1, 256 do
        assert(get_pixel(index) == string.unpack("I4", bytes, 4 * index - 3), index)
      end
      assert.equal("closed pointer", tostring(context))
    end)

    it("gets epoll's packed events", function()
      local uname, names = vm:import(albedo.library(), "int uname(void *);"), vm:array("byte", 1024)
      local is_x86_64 = uname(names) == 0 and names:string():find "\0x86_64\0" ~= nil
      local tokens = { 1 << 40 | 1, 2 << 40 | 2, 3 << 40 | 3 }
      assert.same(tokens, require "spec.native.bindings.epoll"(vm, tokens, is_x86_64))
      assert.equal(is_x86_64 and 12 or 16, vm.app:load("epoll_event").size)
    end)
  end)
end)
