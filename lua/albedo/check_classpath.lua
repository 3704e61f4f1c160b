-- The command `albedo --check-classpath`.
local albedo = require "albedo"
local core = require "albedo.core"
local linkage = require "albedo.linkage"
local options = require "albedo.options"
local text = require "albedo.text"

local check_classpath = {}

local LINKS, FAILS_TO_LINK, BAD_INPUT = 0, 1, 2

---The home directory of the JDK that JAVA_HOME names, or else of the `java` on PATH.
---@return string?
function check_classpath.find_default_jdk()
  local java_home = os.getenv "JAVA_HOME"
  if java_home and java_home ~= "" then return java_home end
  for directory in ((os.getenv "PATH" or "") .. ":"):gmatch "([^:]*):" do
    local java_path = core.get_real_path((directory == "" and "." or directory) .. "/java")
    local home = java_path and java_path:match "^(.*)/bin/java$"
    if home then return home end
  end
  return nil
end

---@param classpath string
---@param runtime_options table
---@return table report
local function create_report(classpath, runtime_options)
  local settings = options.merge_tables({}, runtime_options)
  settings.jdk = settings.jdk or check_classpath.find_default_jdk()
  if not settings.jdk then
    options.raise_argument_error "--check-classpath needs a JDK: give --jdk, set JAVA_HOME, or put java on PATH"
  end
  local vm <close> = albedo.new(settings)
  local report = vm:loader({ name = "classpath", classpath = classpath }):check_linkage()
  if report.class_count == 0 and not report.shadowed[1] then
    options.raise_argument_error("the classpath has no class files: %s", classpath)
  end
  return report
end

---Prints the linkage report of `classpath`.
---@param classpath string
---@param runtime_options table
---@param is_verbose? boolean
---@return integer status
function check_classpath.run(classpath, runtime_options, is_verbose)
  local succeeded, result = pcall(create_report, classpath, runtime_options)
  if not succeeded then
    local message = type(result) == "table" and result.kind .. ": " .. result.message or tostring(result)
    io.stderr:write("albedo: ", text.escape_unprintable(message), "\n")
    return BAD_INPUT
  end
  io.stdout:write(linkage.format_report(result, is_verbose), "\n")
  return #result == 0 and LINKS or FAILS_TO_LINK
end

return check_classpath
