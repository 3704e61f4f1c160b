local albedo = require "albedo"
local api_index = require "albedo.help.api_index"
local command = require "spec.command.support"
local core = require "albedo.core"
local get_sorted_keys = require("albedo.text").get_sorted_keys
local support = require "spec.support"

local function get_defined_names(type_name) return get_sorted_keys(api_index.get_members(type_name)) end

describe("the definitions", function()
  it("name exactly what the module and its userdata export", function()
    assert.same(get_sorted_keys(albedo), get_defined_names "albedo")
    assert.same(get_sorted_keys(albedo.unsafe), get_defined_names "albedo.Unsafe")
    local exports = core.exports(support.create_runtime())
    assert.equal(10, #get_sorted_keys(exports))
    for kind, names in pairs(exports) do
      table.sort(names)
      assert.same(names, get_defined_names("albedo." .. kind:gsub("%f[%l]%l", string.upper):gsub(" ", "")), kind)
    end
  end)

  it("name exactly the options, and the fields of each record", function()
    local vm = support.create_runtime()
    vm:on("gc", function() end)
    local event = vm:scavenge()
    assert.same(get_sorted_keys(require("albedo.options").by_name), get_defined_names "albedo.Options")
    assert.same(get_sorted_keys(vm:stats()), get_defined_names "albedo.Stats")
    assert.same(get_sorted_keys(event), get_defined_names "albedo.Event")
    assert.same(get_sorted_keys(event.roots), get_defined_names "albedo.Roots")
    assert.same(get_sorted_keys(event.roots.cards), get_defined_names "albedo.RootGroup")
  end)

  it("give every name a description and an example", function()
    for _, entry in ipairs(api_index.entries) do
      assert.matches("%a", entry.description, nil, nil, entry.name)
      assert.truthy(entry.example or entry.kind == "field" and entry.owner.example, entry.name)
    end
  end)

  it("are what docs/reference.md says: `albedo --reference` rewrites it", function()
    local written = require("albedo.help.reference").render_markdown() .. "\n"
    assert.is_true(written == support.read_file "docs/reference.md")
  end)
end)

describe("pasted into the REPL #nostress", function()
  local function assert_runs_in_repl(code)
    local output, errors, status = command.run_with_input(code)
    assert.same({ "", 0 }, { errors, status })
    command.assert_prints(code, output)
  end

  for _, entry in ipairs(api_index.entries) do
    if entry.example then
      it(("the example of %s runs #slow"):format(entry.name), function() assert_runs_in_repl(entry.example) end)
    end
  end

  for _, guide in ipairs(require "albedo.help.guides") do
    it(("help %s runs #slow"):format(guide.name), function()
      local lines = {}
      for line in command.run_with_input("help " .. guide.name):gmatch "\n    ([^\n]*)" do
        lines[#lines + 1] = line
      end
      assert.is_true(#lines > 1)
      assert_runs_in_repl(table.concat(lines, "\n"))
    end)
  end
end)

-- A block that requires albedo starts a new program; any other block continues the previous program of its page.
describe("the Lua blocks #nostress #slow", function()
  for page in support.run_shell("ls README.md docs/*.md 2>/dev/null"):gmatch "[^\n]+" do
    local programs = {}
    for block in support.read_file(page):gmatch "```lua\n(.-)```" do
      if not programs[1] or block:find 'require%s*%(?"albedo"' then programs[#programs + 1] = "" end
      programs[#programs] = programs[#programs] .. block
    end
    if page == "docs/reference.md" then programs = {} end -- its blocks are help's examples
    for index, program in ipairs(programs) do
      it(("of %s run (%d)"):format(page, index), function()
        local output, errors, status =
          command.run_with_arguments("-e '' page.lua", support.create_temp_directory { ["page.lua"] = program })
        assert.same({ "", 0 }, { errors, status })
        command.assert_prints(program, output)
      end)
    end
  end
end)
