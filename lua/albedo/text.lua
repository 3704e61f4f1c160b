-- Text formatting. User-supplied names may contain any bytes, so they are escaped before output.
local text = {}

---@param bytes string
---@return string
local function escape_bytes(bytes)
  return (bytes:gsub(".", function(byte) return ("\\x%02X"):format(byte:byte()) end))
end

---Returns valid UTF-8: each invalid byte becomes `\xNN`.
---@param bytes string
---@return string
function text.escape_invalid_utf8(bytes)
  local parts, start_offset = {}, 1
  while true do
    local _, invalid_offset = utf8.len(bytes, start_offset)
    if not invalid_offset then return table.concat(parts) .. bytes:sub(start_offset) end
    parts[#parts + 1] = bytes:sub(start_offset, invalid_offset - 1)
      .. escape_bytes(bytes:sub(invalid_offset, invalid_offset))
    start_offset = invalid_offset + 1
  end
end

-- C0 and C1 controls; the separators and direction marks U+2028-202E and U+2066-2069; U+FFFE-FFFF, which XML bans.
local UNPRINTABLE =
  { "[\0-\31\127]", "\194[\128-\159]", "\226\128[\168-\174]", "\226\129[\166-\169]", "\239\191[\190\191]" }

---Returns valid UTF-8 with line breaks and terminal control characters escaped.
---@param bytes string
---@return string
function text.escape_unprintable(bytes)
  local result = text.escape_invalid_utf8(bytes)
  for _, pattern in ipairs(UNPRINTABLE) do
    result = result:gsub(pattern, escape_bytes)
  end
  return result
end

---A number with a decimal point, whatever the locale.
---@param format string
---@param number number
---@return string
function text.format_number(format, number) return (format:format(number):gsub(",", ".")) end

---1234567 as "1,234,567".
---@param count integer
---@return string
function text.format_count(count)
  local reversed_digits = ("%d"):format(count):reverse()
  return (reversed_digits:gsub("%d%d%d", "%0,"):reverse():gsub("^,", ""))
end

---"1 class", "2,000 classes".
---@param count integer
---@param singular string
---@param irregular_plural? string
---@return string
function text.format_quantity(count, singular, irregular_plural)
  local plural = irregular_plural or (singular .. "s")
  return text.format_count(count) .. " " .. (count == 1 and singular or plural)
end

---Breaks `paragraph` into lines of at most 100 characters.
---@param paragraph string
---@param first_prefix? string
---@param prefix? string of the other lines
---@return string
function text.wrap_words(paragraph, first_prefix, prefix)
  local lines = {}
  for word in paragraph:gmatch "%S+" do
    if lines[1] and #lines[#lines] + #word < 100 then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      lines[#lines + 1] = (lines[1] and prefix or not lines[1] and first_prefix or "") .. word
    end
  end
  return table.concat(lines, "\n")
end

---@param map table<string, any>
---@return string[]
function text.get_sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

return text
