local support = require "spec.support"
local assert_raises = support.assert_raises

local PLUGIN = [[
local loader = ...
count = (count or 0) + 1
return loader:define("public class a.Plugin", {
  ["public static int count()"] = function() return count end,
})
]]

describe("a path loader", function()
  local vm
  before_each(function() vm = support.create_runtime() end)

  local function create_loader(files) return vm:loader { path = support.create_temp_directory(files) .. "/?.lua" } end

  it("runs the file with the loader as its argument", function()
    local loader = create_loader { ["a/Plugin.lua"] = PLUGIN }
    assert.equal(loader, loader:load("a.Plugin").loader)
    assert_raises("ClassNotFoundException", "a%.Other", loader.load, loader, "a.Other")
  end)

  it(
    "finds a class that the file defines without returning it",
    function() assert.equal("A", create_loader({ ["A.lua"] = [[(...):define("class A", {})]] }):load("A").name) end
  )

  it("tries each template in turn", function()
    local root = support.create_temp_directory {
      ["second/a/Plugin/init.lua"] = PLUGIN,
      ["third/a/Plugin.lua"] = "error 'too far'",
    }
    local loader = vm:loader { path = ("@/first/?.lua;@/second/?/init.lua;@/third/?.lua"):gsub("@", root) }
    assert.equal("a.Plugin", loader:load("a.Plugin").name)
  end)

  it("gives its files globals of their own, on top of Lua's", function()
    local path = support.create_temp_directory {
      ["a/Plugin.lua"] = PLUGIN,
      ["a/Bump.lua"] = [[count = math.max(count, 10); return (...):define("class a.Bump", {})]],
    } .. "/?.lua"
    local one, two = vm:loader { path = path }, vm:loader { path = path }
    local One, Two = one:load "a.Plugin", two:load "a.Plugin"
    one:load "a.Bump"
    assert.same({ 10, 1 }, { One.static.count(), Two.static.count() })
    assert.is_nil(rawget(_G, "count"))
  end)

  it("is unloaded with its globals", function()
    local function use_loader()
      local loader = create_loader { ["A.lua"] = [[me = ...; class = me:define("class A", { ["void m()"] = print })]] }
      loader:load "A"
      return vm:weak(loader)
    end
    local loader = use_loader()
    vm:collect()
    assert.is_nil(loader:get())
  end)

  it("names the file that is broken, or that defines something else", function()
    local loader = create_loader { ["A.lua"] = "\n\nnot Lua", ["B.lua"] = "\nerror 'boom'", ["C.lua"] = "return" }
    for name, pattern in pairs { A = "A%.lua:3", B = "B%.lua:2: boom", C = "C%.lua" } do
      assert.matches(pattern, tostring(select(2, pcall(loader.load, loader, name))))
      assert.is_nil(loader:find_loaded(name))
    end
  end)

  it("rejects a precompiled chunk, which Lua does not verify", function()
    local loader = create_loader { ["a/Plugin.lua"] = string.dump(load(PLUGIN)) }
    assert.matches("binary", tostring(select(2, pcall(loader.load, loader, "a.Plugin"))))
  end)

  for form, text in pairs {
    ["a BOM"] = "\239\187\191" .. PLUGIN,
    ["CRLF"] = PLUGIN:gsub("\n", "\r\n"),
    ["a shebang"] = "#!/usr/bin/env albedo\n" .. PLUGIN,
    ["all three"] = "\239\187\191#!/usr/bin/env albedo\r\n" .. PLUGIN:gsub("\n", "\r\n"),
  } do
    it(
      "reads a file with " .. form,
      function() assert.equal(1, create_loader({ ["a/Plugin.lua"] = text }):load("a.Plugin").static.count()) end
    )
  end

  it("reads names with spaces, accents and dollars", function()
    local root = support.create_temp_directory {
      ["mes modules 1.0%/géo/Été$1.lua"] = [[(...):define("class géo.Été$1", {})]],
    }
    assert.equal("géo.Été$1", vm:loader({ path = root .. "/mes modules 1.0%/?.lua" }):load("géo.Été$1").name)
  end)

  it("reads nothing outside its template, whatever the name", function()
    local escaped = [[error "read a file outside the template"]]
    local root =
      support.create_temp_directory { ["inside/a/Plugin.lua"] = PLUGIN, ["Out.lua"] = escaped, ["inside/x"] = escaped }
    local names =
      { "../Out", "..Out", "a/../../Out", "a/Plugin", "x\0", "x;" .. root .. "/Out", root .. "/Out", "?", "" }
    for _, template in ipairs { root .. "/inside/?.lua", "?.lua" } do
      local loader = vm:loader { path = template }
      for _, name in ipairs(names) do
        assert_raises("ClassNotFoundException", nil, loader.load, loader, name)
      end
    end
  end)
end)
