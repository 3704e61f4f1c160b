-- Each spec/c/NAME_test.c is a program that exits with 0. Its opening comment may give tags, such as #threads.
local lfs = require "lfs"

local build = assert(os.getenv "ALBEDO_BUILD", "run the specs with `make test` or `make spec`")

local names = {}
for file in lfs.dir "spec/c" do
  names[#names + 1] = file:match "^(.+_test)%.c$"
end
table.sort(names)

local function get_tags(name)
  local source <close> = assert(io.open("spec/c/" .. name .. ".c"))
  local text = source:read "a"
  -- A program that does not embed Lua is skipped in the passes that only change the binding's mode.
  local tags = { text:find "<la?u[ax]" and "" or " #nostress #inplace" }
  for tag in (text:match "^/%*.-%*/" or ""):gmatch "%s#%l+" do
    tags[#tags + 1] = tag
  end
  return table.concat(tags)
end

describe("the C program", function()
  for _, name in ipairs(names) do
    it(name .. get_tags(name), function()
      local program = assert(io.popen(('exec "$ALBEDO_BUILD/tests/%s" 2>&1'):format(name)))
      local output = program:read "a"
      local _, exit_kind, code = program:close()
      assert.equal("exit 0", exit_kind .. " " .. code, build .. "/tests/" .. name .. "\n" .. output)
    end)
  end
end)
