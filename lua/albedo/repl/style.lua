-- Colour and width, for one output stream.
local terminal = require "albedo.terminal"

local getenv, setmetatable = os.getenv, setmetatable

---@class albedo.Style
---@field columns integer
---@field terminal boolean
---@field uses_color boolean
local Style = {}
Style.__index = Style

local PIPE_COLUMNS = 100
local SGR_CODES = { strong = 1, faint = 2, error = 31, string = 32, number = 33, keyword = 35, name = 36 }

---@param file file*
---@return albedo.Style
function Style.create_for_stream(file)
  local columns = terminal.columns(file)
  return setmetatable({
    columns = columns or PIPE_COLUMNS,
    terminal = columns ~= nil,
    uses_color = columns ~= nil and (getenv "NO_COLOR" or "") == "" and getenv "TERM" ~= "dumb",
  }, Style)
end

---@param role "strong"|"faint"|"error"|"string"|"number"|"keyword"|"name"
---@param text string
---@return string
function Style:apply_color(role, text)
  return self.uses_color and ("\27[%dm%s\27[0m"):format(SGR_CODES[role], text) or text
end

---The display width of `text`: one column per character, excluding color escape sequences.
---@param text string
---@return integer
function Style.get_display_width(text) return #text:gsub("\27%[%d+m", ""):gsub("[\128-\191]", "") end

---Joins `words` into lines that fit in `self.columns`.
---@param words string[]
---@param indent string
---@return string
function Style:wrap_lines(words, indent)
  local text, used_columns = indent, #indent
  for index = 1, #words do
    local width = Style.get_display_width(words[index])
    if index > 1 and used_columns + 1 + width >= self.columns then
      text, used_columns = text:gsub(" +$", "") .. "\n" .. indent, #indent
    elseif index > 1 then
      text, used_columns = text .. " ", used_columns + 1
    end
    text, used_columns = text .. words[index], used_columns + width
  end
  return (text:gsub(" +$", ""))
end

---Names in columns, as a shell lists files.
---@param names string[]
---@param indent string
---@return string
function Style:format_grid(names, indent)
  local max_width, padded = 0, {}
  for index = 1, #names do
    max_width = Style.get_display_width(names[index]) > max_width and Style.get_display_width(names[index]) or max_width
  end
  for index = 1, #names do
    padded[index] = names[index] .. (" "):rep(max_width + 1 - Style.get_display_width(names[index]))
  end
  return self:wrap_lines(padded, indent)
end

return Style
