-- The characters that the installed fonts can draw. gnuplot's PNG terminal draws the placeholder of any other character
-- so large that it hides the chart.
local fonts = {}

---@type { first: integer, last: integer }[]?
local code_point_ranges

---Asks fontconfig, through which gnuplot finds its fonts.
---@return { first: integer, last: integer }[]
local function read_code_point_ranges()
  local pipe <close> = assert(io.popen "fc-list --format '%{charset} '")
  local ranges = {}
  for first, last in pipe:read("a"):gmatch "(%x+)%-?(%x*)" do
    ranges[#ranges + 1] = { first = tonumber(first, 16), last = tonumber(last, 16) or tonumber(first, 16) }
  end
  return ranges
end

---@param character string
---@return string? escape nil if a font has the character
local function escape_if_missing(character)
  local code_point = utf8.codepoint(character)
  code_point_ranges = code_point_ranges or read_code_point_ranges()
  for _, range in ipairs(code_point_ranges) do
    if code_point >= range.first and code_point <= range.last then return nil end
  end
  return ("<U+%04X>"):format(code_point)
end

---@param label string valid UTF-8
---@return string
function fonts.escape_missing_glyphs(label) return (label:gsub("[\xC2-\xF4][\x80-\xBF]+", escape_if_missing)) end

return fonts
