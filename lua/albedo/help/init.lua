-- The REPL's help: guides, and a page for each name in the definitions.
local Style = require "albedo.repl.style"
local api_index = require "albedo.help.api_index"
local guides = require "albedo.help.guides"
local format = require "albedo.help.format"
local hotspot_terms = require "albedo.help.hotspot_terms"

local help = {}

local MAX_COLUMNS = 100 -- longer lines are hard to read

---@param text string
---@param indent string
---@param style albedo.Style
---@return string
local function format_prose(text, indent, style)
  local words = {}
  local marked = text:gsub("`([^`]+)`", function(code)
    return style.uses_color and code:gsub("%S+", function(word) return style:apply_color("name", word) end) or nil
  end)
  for word in marked:gmatch "%S+" do
    words[#words + 1] = word
  end
  return style:wrap_lines(words, indent)
end

---@param example string
---@param style albedo.Style
---@return string
local function format_code(example, style)
  return "    "
    .. example
      :gsub("%-%-[> ][^\n]*", function(comment) return style:apply_color("faint", comment) end)
      :gsub("\n", "\n    ")
end

---One line per entry: its name and the first sentence of its description.
---@param entries albedo.Entry[]
---@param style albedo.Style
---@return string
local function format_index(entries, style)
  local lines, max_width = {}, 0
  for _, entry in ipairs(entries) do
    max_width = math.max(max_width, #entry.name)
  end
  for index, entry in ipairs(entries) do
    local first_paragraph = format.split_paragraphs(entry.description)[1]
    local sentence = format_prose(
      first_paragraph:match "^(.-)%.%s" or first_paragraph:gsub("%.$", ""),
      (" "):rep(max_width + 4),
      style
    )
    lines[index] = "  " .. style:apply_color("strong", entry.name) .. sentence:sub(#entry.name + 3)
  end
  return table.concat(lines, "\n")
end

---The signature, followed by a description of each parameter.
---@param entry albedo.Entry
---@param style albedo.Style
---@return string
function help.format_summary(entry, style)
  local lines, rows, max_width =
    { style:apply_color("strong", format.format_signature(entry)) }, format.build_rows(entry), 0
  for _, row in ipairs(rows) do
    max_width = math.max(max_width, #row[1])
  end
  for index, row in ipairs(rows) do
    local description = format_prose(("`%s` %s"):format(row[2], row[3]), (" "):rep(max_width + 4), style)
    lines[index + 1] = "  " .. row[1] .. description:sub(#row[1] + 3)
  end
  return table.concat(lines, "\n")
end

---@param entry albedo.Entry
---@param style albedo.Style
---@return string
local function format_entry_page(entry, style)
  local blocks, members = { help.format_summary(entry, style) }, {}
  for _, paragraph in
    ipairs(format.split_paragraphs(entry.description .. "\n\n" .. (format.describe_field_type(entry) or "")))
  do
    blocks[#blocks + 1] = paragraph ~= "" and format_prose(paragraph, "  ", style) or nil
  end
  blocks[#blocks + 1] = format_code(entry.example or assert(entry.owner.example), style)
  for _, member in pairs(entry.kind == "type" and api_index.get_members(entry.type) or {}) do
    if not format.is_row(member) then members[#members + 1] = member end
  end
  table.sort(members, function(a, b) return a.key < b.key end)
  blocks[#blocks + 1] = members[1] and format_index(members, style)
  return table.concat(blocks, "\n\n")
end

---@param guide albedo.Guide
---@param style albedo.Style
---@return string
local function format_guide_page(guide, style)
  local blocks = { style:apply_color("strong", guide.title) }
  for block in (guide.text .. "\n\n"):gmatch "(.-)\n\n+" do
    blocks[#blocks + 1] = block:find "^    " and format_code(block:sub(5):gsub("\n    ", "\n"), style)
      or format_prose(block, "  ", style)
  end
  return table.concat(blocks, "\n\n")
end

---@param style albedo.Style
---@return string
local function format_overview(style)
  local topics, sections = {}, {}
  for index, guide in ipairs(guides) do
    topics[index] = { name = "help " .. guide.name, description = guide.title }
  end
  for index, section in ipairs(api_index.sections) do
    sections[index] = { name = "help " .. section.name, description = section.title }
  end
  return table.concat({
    format_prose(
      "This is Lua 5.4, with the module `albedo` and a runtime, `vm`. Tab completes names; `exit` quits.",
      "",
      style
    ),
    "Guides, with code to paste:\n" .. format_index(topics, style),
    "The interface:\n" .. format_index(sections, style),
    format_prose(
      "Each name has a page with an example: `help vm:scavenge`, `help root_scan`. So do HotSpot's terms, as in "
        .. "`help MetaspaceSize`. Other words are searched for.",
      "",
      style
    ),
  }, "\n\n")
end

---@param list albedo.Entry[]
---@param predicate fun(entry: albedo.Entry): any
---@return albedo.Entry[]?
local function filter_entries(list, predicate)
  local matches = {}
  for _, entry in ipairs(list) do
    if predicate(entry) then matches[#matches + 1] = entry end
  end
  return matches[1] and matches
end

---The entries that match `name`: by full name, else by last component, else by a search of the descriptions.
---@param name string
---@return albedo.Entry[]?
local function find_entries(name)
  local entries, lowercase_name = api_index.entries, name:lower()
  local owner_name, key = lowercase_name:match "^(.*)[.:]([%w_]+)$"
  local function is_type_named(entry, word)
    return entry.kind == "type" and (entry.variable:lower() == word or entry.key:lower() == word)
  end
  local owner = filter_entries(entries, function(entry) return is_type_named(entry, owner_name) end)
  local member = owner and api_index.get_members(owner[1].type)[key]
  return member and { member }
    or filter_entries(entries, function(entry) return is_type_named(entry, lowercase_name) end)
    or filter_entries(
      entries,
      function(entry) return entry.key == (key or lowercase_name) and not format.is_row(entry) end
    )
    or filter_entries(
      entries,
      function(entry) return (entry.name .. " " .. entry.description):lower():find(lowercase_name, 1, true) end
    )
end

---@param topic string as the user wrote it
---@param term albedo.HotSpotTerm
---@param style albedo.Style
---@return string
local function format_term_page(topic, term, style)
  local entries = {}
  for index, name in ipairs(term.topics) do
    entries[index] = assert(find_entries(name), name)[1]
  end
  return table.concat({
    style:apply_color("strong", topic .. ", in a JVM"),
    format_prose(term.text, "  ", style),
    format_index(entries, style),
  }, "\n\n")
end

---@param topic any a name, or a value
---@param style albedo.Style
---@return string
function help.format_page(topic, style)
  if topic == nil or topic == "" then return format_overview(style) end
  if type(topic) ~= "string" then
    local entry = api_index.types[api_index.get_type_name(topic)]
    return entry and format_entry_page(entry, style)
      or ("There is no help for this %s. Try help and a name."):format(type(topic))
  end
  for _, guide in ipairs(guides) do
    if guide.name == topic then return format_guide_page(guide, style) end
  end
  for _, section in ipairs(api_index.sections) do
    if section.name == topic then
      local listed = filter_entries(section, function(entry) return not format.is_row(entry) end)
      return style:apply_color("strong", section.title) .. "\n" .. format_index(listed or {}, style)
    end
  end
  local term = hotspot_terms.find_term(topic)
  if term then return format_term_page(topic, term, style) end
  local matches = find_entries((topic:gsub("%(.*", "")))
  if not matches then return ("Nothing mentions %q. Type help for the topics."):format(topic) end
  return matches[2] and format_index(matches, style) or format_entry_page(matches[1], style)
end

---Prints help for a name or a value.
---@param topic any
function help.show_topic(topic)
  local style = Style.create_for_stream(io.stdout)
  style.columns = math.min(style.columns, MAX_COLUMNS)
  io.stdout:write(help.format_page(topic, style), "\n")
end

---The names of all help pages.
---@return string[]
function help.list_topics()
  local names = {}
  for _, list in ipairs { guides, api_index.sections, api_index.entries } do
    for _, item in ipairs(list) do
      names[#names + 1] = item.name
      names[#names + 1] = rawget(item, "example") and rawget(item, "key")
    end
  end
  for _, term in ipairs(hotspot_terms.list) do
    for name in term.names:gmatch "%S+" do
      names[#names + 1] = name
    end
  end
  return names
end

return help
