local albedo = require "albedo"
local support = require "spec.support"

local function read_declared_functions()
  local declarations = {}
  for file_name in require("lfs").dir "lua/albedo/definitions" do
    for line in file_name:find "%.lua$" and io.lines("lua/albedo/definitions/" .. file_name) or function() end do
      local owner, separator, name, parameters = line:match "^function ([%w_]+)([.:])([%w_]+)%((.-)%)"
      if owner and not parameters:find("...", 1, true) then
        local parameter_count = select(2, parameters:gsub("[%w_]+", ""))
        table.insert(
          declarations,
          { owner = owner, is_method = separator == ":", name = name, count = parameter_count }
        )
      end
    end
  end
  return declarations
end

describe("an extra argument", function()
  local owners
  before_each(function()
    local vm = support.create_runtime()
    local Point = vm.app:define("public class Point", { "public int x", ["public static int f()"] = os.time })
    local method = Point:get_method "f"
    owners = {
      albedo = albedo,
      albedo_unsafe = albedo.unsafe,
      array = vm:array("byte", 1),
      callback = method:pointer(),
      chart = albedo.chart { series = { 1 } },
      Class = Point,
      constructor = Point:get_constructor(),
      events = vm:events(),
      field = Point:get_field "x",
      loader = vm:loader(),
      member = method,
      method = method,
      owned = vm:create_owned_pointer(albedo.pointer(1), function() end),
      reference = vm:weak(Point),
      report = vm:loaders(),
      vm = vm,
    }
  end)

  for _, declaration in ipairs(read_declared_functions()) do
    it(("is refused by %s of %s"):format(declaration.name, declaration.owner), function()
      local owner = owners[declaration.owner]
      local arguments = { declaration.is_method and owner or nil }
      local count = #arguments + declaration.count + 1
      arguments[count] = false
      local fn = owner[declaration.name]
      support.assert_raises("IllegalArgumentException", "too many arguments", fn, table.unpack(arguments, 1, count))
    end)
  end

  it("is refused by the function that vm:on returns", function()
    local unsubscribe = owners.vm:on("gc", print)
    support.assert_raises("IllegalArgumentException", "too many arguments", unsubscribe, print)
  end)

  it("is allowed if it is nil", function()
    assert.equal("he", owners.vm:array("byte", "hello", nil):string(2, nil, nil))
    assert.equal(15, owners.vm:options(nil).inflation_threshold)
  end)
end)

describe("a member of a closed runtime", function()
  it("is printed as its own kind", function()
    local vm = support.create_runtime()
    local Point = vm.app:define("public class Point", { "public int x" })
    local field, constructor = Point:get_field "x", Point:get_constructor()
    vm:close()
    assert.equal("field of a closed runtime", tostring(field))
    assert.equal("constructor of a closed runtime", tostring(constructor))
  end)
end)
