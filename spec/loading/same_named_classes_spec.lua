local support = require "spec.support"

describe("two classes of one name", function()
  local vm, Api, Other

  before_each(function()
    vm = support.create_runtime()
    vm.app:define("public class T", {})
    Api = vm.app:define(
      "public class Api",
      { ["public static void take(T)"] = function() error "reached" end, "public static T t" }
    )
    Other = vm:loader({ name = "kid", order = "child-first" }):define("public class T", {})
  end)

  it("are a LinkageError in a direct call from a class that means the other", function()
    local User = Other.loader:define(
      "public class User",
      { ["public static void go()"] = function() Api.static.take(Other()) end }
    )
    support.assert_raises("LinkageError", "loader 'kid'.*loader 'app'", User.static.go)
  end)

  it("are a LinkageError in such a class's write to a field", function()
    local function write_field() Api.static.t = Other() end
    for _ = 1, 2 do
      support.assert_raises("LinkageError", "loader 'kid'.*loader 'app'", vm.as, vm, Other, write_field)
    end
  end)

  it("are an IllegalArgumentException in a reflective call, or one from a script", function()
    local take = Api:get_method("take", "T")
    support.assert_raises("IllegalArgumentException", "app.*kid", Api.static.take, Other())
    local function invoke_method() take:invoke(nil, Other()) end
    support.assert_raises("IllegalArgumentException", "loader 'app'", vm.as, vm, Other, invoke_method)
  end)

  it("are told apart when a lookup fails", function()
    local function look_up() Api:get_method("take", Other) end
    support.assert_raises("NoSuchMethodException", "loader 'app'.*loader 'kid'", look_up)
  end)
end)
