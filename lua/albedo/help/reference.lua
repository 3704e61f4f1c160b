-- The definitions as Markdown: docs/reference.md.
local api_index = require "albedo.help.api_index"
local format = require "albedo.help.format"

local reference = {}

local INTRODUCTION = [[
# Lua reference

Every name in `require "albedo"`. The examples take `albedo` and `vm = albedo.new()` as given, as the REPL does, and
`-->` marks what they print. `albedo --reference` writes this page from the LuaCATS files in `lua/albedo/definitions/`,
which also serve editors and the REPL's `help`.]]

---@param heading string
---@return string
local function format_anchor(heading) return "#" .. heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") end

---@param entry albedo.Entry
---@param blocks string[]
local function add_entry(entry, blocks)
  blocks[#blocks + 1] = (entry.kind == "type" and "### %s" or "#### `%s`"):format(format.format_signature(entry))
  blocks[#blocks + 1] = entry.description
  blocks[#blocks + 1] = format.describe_field_type(entry)
  local rows = { "| name | type | meaning |", "| --- | --- | --- |" }
  for _, row in ipairs(format.build_rows(entry)) do
    local name = row[1] == "returns" and "*returns*" or "`" .. row[1] .. "`"
    rows[#rows + 1] = ("| %s | `%s` | %s |"):format(name, row[2]:gsub("|", "\\|"), row[3])
  end
  blocks[#blocks + 1] = rows[3] and table.concat(rows, "\n")
  blocks[#blocks + 1] = "```lua\n" .. entry.example .. "\n```"
end

---@return string
function reference.render_markdown()
  local contents, blocks = { "| section | names |", "| --- | --- |" }, {}
  for _, section in ipairs(api_index.sections) do
    local links = {}
    blocks[#blocks + 1] = "## " .. section.title
    for _, entry in ipairs(section) do
      if not format.is_row(entry) then
        links[#links + 1] = ("[`%s`](%s)"):format(entry.name, format_anchor(format.format_signature(entry)))
        add_entry(entry, blocks)
      end
    end
    contents[#contents + 1] = ("| [%s](%s) | %s |"):format(
      section.title,
      format_anchor(section.title),
      table.concat(links, " ")
    )
  end
  return table.concat({ INTRODUCTION, table.concat(contents, "\n"), table.concat(blocks, "\n\n") }, "\n\n")
end

return reference
