-- Formats errors. Standard functions are cached in locals, because a script may replace any global.
local pcall, rawget, tostring, type = pcall, rawget, tostring, type
local getmetatable, traceback = debug.getmetatable, debug.traceback

local error_format = {}

local MAX_CAUSES = 20 -- a chain of causes can be cyclic

---@param value any
---@return string
local function to_text(value)
  if type(value) == "string" or type(value) == "number" or rawget(getmetatable(value) or {}, "__tostring") then
    local converted, text = pcall(tostring, value)
    -- The command prints the script's frames itself.
    local has_traceback = type(value) == "table" and rawget(value, "traceback")
    if converted then return has_traceback and text:match "^(.*)\nstack traceback:" or text end
  end
  return ("(error object is a %s value)"):format(type(value))
end

---The error's message, followed by each cause that the message does not already include.
---@param error_value any
---@return string
function error_format.format_message(error_value)
  local message = to_text(error_value)
  for _ = 1, MAX_CAUSES do
    error_value = type(error_value) == "table" and rawget(error_value, "cause")
    if not error_value then break end
    local cause = to_text(error_value)
    if not message:find(cause, 1, true) then message = message .. "\ncaused by: " .. cause end
  end
  return message
end

---The script's stack frames, one per line, without the command's frames. Call it from a message handler.
---@return string
function error_format.format_frames()
  local frames = traceback("", 3):match "\nstack traceback:(.*)"
  return frames:match "^(.*)\n\t%[C%]: in [^\n]*xpcall'" or frames
end

---A message handler: the message and the traceback, as lua5.4 gives them.
---@param error_value any
---@return string
function error_format.format_with_traceback(error_value)
  return error_format.format_message(error_value) .. "\nstack traceback:" .. error_format.format_frames()
end

return error_format
