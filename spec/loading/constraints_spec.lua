-- The expected results come from spec/jdk/Loaders.java.
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("loader constraints", function()
  local vm, host, plugin, Service
  local function fail_if_called() error "a body saw the wrong class" end
  local function define_data_class(loader) return loader:define("public class a.Data", {}) end

  local function assert_linkage_error(fn, ...)
    local message = assert_raises("LinkageError", "a%.Data", fn, ...).message
    assert.matches("host", message)
    assert.matches("plugin", message)
  end

  before_each(function()
    vm = support.create_runtime()
    host = vm:loader { name = "host" }
    plugin = vm:loader { name = "plugin", parent = host, order = "child-first" }
    Service = host:define("public class a.Service", { ["public void take(a.Data)"] = fail_if_called })
  end)

  it("reject an override whose parameter means two classes, at first use", function()
    define_data_class(host)
    define_data_class(plugin)
    local Plugin =
      plugin:define("public class a.Plugin extends a.Service", { ["public void take(a.Data)"] = fail_if_called })
    assert_linkage_error(Plugin)
    assert_linkage_error(Plugin.allocate, Plugin)
    assert.is_true(vm:verify())
  end)

  it("cover interfaces, results and array elements", function()
    define_data_class(host)
    define_data_class(plugin)
    host:define("public interface a.Api", { "a.Data[] give()" })
    assert_linkage_error(
      plugin:define("public class a.Plugin implements a.Api", { ["public a.Data[] give()"] = fail_if_called })
    )
  end)

  it("cover an inherited method that implements another loader's interface", function()
    define_data_class(host)
    define_data_class(plugin)
    plugin:define("public interface a.Api", { "void take(a.Data)" })
    assert_linkage_error(plugin:define("public class a.Plugin extends a.Service implements a.Api", {}))
  end)

  it("load nothing, and reject the later definition that would break them", function()
    plugin:define("public class a.Plugin extends a.Service", { ["public void take(a.Data)"] = fail_if_called })()
    local Data = define_data_class(host)
    assert_linkage_error(define_data_class, plugin)
    assert.equal(Data, plugin:load "a.Data")
  end)

  it("reject a later load that would break them", function()
    local Other = define_data_class(vm:loader())
    plugin = vm:loader {
      name = "plugin",
      parent = host,
      order = "child-first",
      find = function(_, name) return name == "a.Data" and Other or nil end,
    }
    plugin:define("public class a.Plugin extends a.Service", { ["public void take(a.Data)"] = fail_if_called })()
    define_data_class(host)
    assert_linkage_error(plugin.load, plugin, "a.Data")
    assert.is_nil(plugin:find_loaded "a.Data")
  end)

  it("cover an override that redefine adds", function()
    local Data = define_data_class(host)
    define_data_class(plugin)
    local Plugin = plugin:define("public class a.Plugin extends a.Service", {})
    local instance = Plugin()
    assert_linkage_error(function()
      Plugin:redefine { ["public void take(a.Data)"] = fail_if_called }
      Service().take(instance, Data())
    end)
  end)

  it("allow two classes of one name that no override joins", function()
    local Data, Own = define_data_class(host), define_data_class(plugin)
    local Plugin =
      plugin:define("public class a.Plugin extends a.Service", { ["public void other(a.Data)"] = fail_if_called })
    local message = assert_raises("IllegalArgumentException", "host", Plugin().other, Plugin(), Data()).message
    assert.matches("plugin", message)
    assert.equal(Own, Plugin:get_method("other", "a.Data").parameter_types[1])
  end)

  it("allow an override when both loaders see one class", function()
    local Data, got = define_data_class(host), nil
    local Plugin = plugin:define("public class a.Plugin extends a.Service", {
      ["public void take(a.Data)"] = function(_, value) got = value end,
    })
    local value = Data()
    Service:get_method("take", Data):invoke(Plugin(), value)
    assert.equal(value, got)
  end)

  it("keep no loader alive, and go with it", function()
    local function impose_constraint()
      local loader = vm:loader { parent = host }
      loader:define("public class a.Plugin extends a.Service", { ["public void take(a.Data)"] = fail_if_called })()
      define_data_class(loader)
      return vm:weak(loader)
    end
    local loader = impose_constraint()
    vm:collect()
    assert.is_nil(loader:get())
    assert.equal(host, define_data_class(host).loader)
  end)
end)
