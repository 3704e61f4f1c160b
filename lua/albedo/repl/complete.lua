-- Tab completion. Each candidate finder examines the text before the cursor. If it applies in that context, it returns
-- the partial word and a table that maps each candidate to the text to append after it.
local api_index = require "albedo.help.api_index"
local core = require "albedo.core"
local help = require "albedo.help"
local options = require "albedo.options"
local inference = require "albedo.repl.type_inference"

local completion = {}

local MAX_LISTED_CANDIDATES = 150 -- about a screen
local KEYWORDS = "break else elseif end false for function goto local nil not repeat return then true until while"

---@param text string
---@return string before
---@return string word the name at the end, perhaps empty
local function split_word(text)
  local word = text:reverse():match("^[%w_\128-\255]*"):reverse()
  return text:sub(1, -#word - 1), word
end

---@alias albedo.Candidates fun(text: string, session: albedo.Session): string?, table<string, string>?

---@type albedo.Candidates
local function find_help_topics(text)
  local quote, word = text:match "^%s*/?help[%s(]+([\"']?)([%w_.:]*)$"
  if not word or quote == "" and text:find "%(" then return nil end
  local candidates = {}
  for _, name in ipairs(help.list_topics()) do
    candidates[name] = quote
  end
  return word, candidates
end

---@type albedo.Candidates
local function find_option_values(text)
  local name, quote, word = text:match "[{,;]%s*([%w_]+)%s*=%s*([\"']?)([%w_]*)$"
  local choices = options.by_name[name] and options.by_name[name].choices
  if not choices or quote == "" and word ~= "" then return nil end
  local candidates, quote_character = {}, quote == "" and '"' or quote
  for _, choice in ipairs(choices) do
    candidates[quote_character .. choice] = quote_character
  end
  return quote .. word, candidates
end

---Member names, in `Class:get_method("` and the like.
---@type albedo.Candidates
local function find_member_names(text, session)
  local receiver, lookup, quote, word = text:match "^(.*):([%a_]+)[%s(]*([\"'])([%w_]*)$"
  local kind = lookup
    and (lookup:match "^get_.*(method)$" or lookup:match "^find_(%a+)$" or lookup:match "^get_.*(field)$")
  local class = kind and inference.infer_expression(receiver, session).value
  if core.kind(class) ~= "class" then return nil end
  local candidates = {}
  inference.for_each_member(class, function(member)
    if member.kind == kind then candidates[member.name] = quote end
  end)
  return word, candidates
end

---The values of a first parameter whose type is a union of strings, as in `vm:on("`.
---@type albedo.Candidates
local function find_argument_values(text, session)
  local callee, quote, word = text:match "^(.*[%w_])[%s(]*([\"'])([%w_]*)$"
  local entry = callee and inference.infer_expression(callee, session).entry
  local parameter = entry and entry.parameters and entry.parameters[1]
  local candidates = {}
  for choice in (parameter and parameter.type or ""):gmatch '"(.-)"' do
    candidates[choice] = quote
  end
  if next(candidates) then return word, candidates end
end

---The keys of a table that is being written as an argument.
---@type albedo.Candidates
local function find_table_keys(text, session)
  local before, word = split_word(text)
  if not before:find "[{,;]%s*$" then return nil end
  local table_text = (before .. "}"):reverse():match "^%b}{"
  if not table_text then return nil end
  before = before:sub(1, -#table_text)
  local arguments = (before .. ")"):reverse():match "^%b)("
  local callee = inference.infer_expression(before, session).entry
    or arguments and inference.infer_expression(before:sub(1, -#arguments), session).entry
  for _, parameter in ipairs(callee and callee.parameters or {}) do
    local candidates = {}
    for name in pairs(api_index.get_members(parameter.type)) do
      candidates[name] = " = "
    end
    if next(candidates) then return word, candidates end
  end
end

---@type albedo.Candidates
local function find_members(text, session)
  local before, word = split_word(text)
  local receiver, separator = before:match "^(.*[^.])([.:])$"
  if not receiver then return nil end
  local candidates = {}
  for name, usage in pairs(inference.get_member_names(inference.infer_expression(receiver, session))) do
    if usage:find(separator == ":" and ":" or "[.(]") then candidates[name] = "" end
  end
  return word, candidates
end

---@type albedo.Candidates
local function find_variables(text, session)
  local _, word = split_word(text)
  if word == "" then return nil end
  local candidates = {}
  local in_string = text:match("[^\n]*$"):gsub("\\.", ""):gsub("([\"']).-%1", ""):find "[\"']"
  if in_string then return word, candidates end
  for _, names in ipairs { inference.get_member_names { value = _G }, session.locals } do
    for name in pairs(names) do
      candidates[name] = ""
    end
  end
  for keyword in KEYWORDS:gmatch "%a+" do
    candidates[keyword] = ""
  end
  return word, candidates
end

---@param a string
---@param b string
---@return string prefix which ends between two characters
local function get_common_prefix(a, b)
  local length = 0
  while length < #a and a:byte(length + 1) == b:byte(length + 1) do
    length = length + 1
  end
  while length > 0 and a:find("^[\128-\191]", length + 1) do
    length = length - 1
  end
  return a:sub(1, length)
end

---@param word string
---@param candidates table<string, string>
---@param style albedo.Style
---@return string insertion
---@return string? listing
local function select_completion(word, candidates, style)
  local matches = {}
  for name in pairs(candidates) do
    local is_eligible = not name:find "[%c%s]" and (word:find "^_" or not name:find "^__")
    if is_eligible and name:sub(1, #word) == word then matches[#matches + 1] = name end
  end
  if #matches <= 1 then return matches[1] and matches[1]:sub(#word + 1) .. candidates[matches[1]] or "" end
  table.sort(matches)
  local insertion = get_common_prefix(matches[1], matches[#matches]):sub(#word + 1)
  if insertion ~= "" then return insertion end
  local overflow_note = #matches > MAX_LISTED_CANDIDATES and ("\n... %d more"):format(#matches - MAX_LISTED_CANDIDATES)
    or ""
  return "", style:format_grid(table.move(matches, 1, MAX_LISTED_CANDIDATES, 1, {}), "") .. overflow_note
end

---@param text string the entry, up to the cursor
---@param session albedo.Session
---@param style albedo.Style
---@return string insertion
---@return string? listing
function completion.complete_input(text, session, style)
  if ("\n" .. text):find "\n[ \t]*$" then return "  " end -- indentation, typed or pasted
  for _, find_candidates in ipairs {
    find_help_topics,
    find_option_values,
    find_member_names,
    find_argument_values,
    find_table_keys,
    find_members,
    find_variables,
  } do
    local word, candidates = find_candidates(text, session)
    if word and candidates then return select_completion(word, candidates, style) end
  end
  local callee = text:find "%($" and inference.infer_expression(text:sub(1, -2), session).entry
  if callee then return "", help.format_summary(callee, style) end
  return text:find "%($" and "" or " "
end

return completion
