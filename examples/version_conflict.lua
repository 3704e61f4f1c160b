-- Two versions of a jar are on one classpath. The first shadows the second, and a call that compiled fails to link.
local albedo = require "albedo"
local directory = arg[0]:match "^(.-)[^/]*$"
local runner = dofile(directory .. "support/example_runner.lua")

runner.parse_arguments("A NoSuchMethodError from two versions of a jar: found, and cured. It needs a JDK.", {})

local jdk = assert(require("albedo.check_classpath").find_default_jdk(), "set JAVA_HOME, or put java on PATH")

-- Returns what the command wrote to both streams.
local function run_command(...)
  local words = {}
  for index, word in ipairs { ... } do
    words[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  local pipe <close> = assert(io.popen(table.concat(words, " ") .. " 2>&1"))
  return pipe:read "a"
end

local root = run_command("mktemp", "-d"):match "[^\n]+"
local _ <close> = setmetatable({}, { __close = function() run_command("rm", "-rf", root) end })

-- "a b" as the classpath of a.jar and b.jar.
local function get_classpath(names)
  return (names:gsub("%S+", function(name) return ("%s/%s.jar"):format(root, name) end):gsub("%.jar ", ".jar:"))
end

local function build_jar(name, source_name, dependency)
  local source, classes = ("%sversion_conflict/%s/%s"):format(directory, name, source_name), root .. "/" .. name
  io.write(run_command(jdk .. "/bin/javac", "-cp", get_classpath(dependency or name), "-d", classes, source))
  io.write(run_command(jdk .. "/bin/jar", "cf", get_classpath(name), "-C", classes, "."))
end

local function run_application(names)
  local classpath = get_classpath(names)
  return run_command(jdk .. "/bin/java", "-cp", classpath, "app.Main")
end

build_jar("json-1.0", "Json.java")
build_jar("json-2.0", "Json.java")
build_jar("app", "Main.java", "json-2.0")
build_jar("exporter", "Exporter.java", "json-1.0")

local vm <close> = albedo.new { jdk = jdk }

runner.print_section "The symptom: app needs json 2.0, and its exporter plugin has brought json 1.0"
local deployed = "app exporter json-1.0 json-2.0"
local output = run_application(deployed)
io.write(output)
runner.check_equal("the JVM raises", output:match "NoSuch%a+", "NoSuchMethodError")

runner.print_section "The cause: a loader takes a class from the first jar that has it"
local loader = vm:loader { classpath = get_classpath(deployed) }
local Json = loader:load "json.Json"
runner.check_equal("json.Json comes from", Json.code_source:match "[^/]+$", "json-1.0.jar")
runner.check_equal(
  "it declares",
  Json:get_declared_methods()[1].id,
  "json.Json#write(java.lang.Object):java.lang.String"
)

runner.print_section "Found without running anything, as by `albedo --check-classpath`"
local report = loader:check_linkage()
print(report)
runner.check_equal("the copy that would link is in", report[1].working_copy:match "[^/]+$", "json-2.0.jar")

runner.print_section "Half a cure: with the new version first, the application starts, and the plugin will fail"
local reordered = "app exporter json-2.0 json-1.0"
runner.check_equal("the JVM prints", run_application(reordered):match "[^\n]*", '"hello"')
report = vm:loader({ classpath = get_classpath(reordered) }):check_linkage()
print(report)
runner.check_equal("the error has moved to", report[1].class, "exporter.Exporter")

runner.print_section "The cure: the plugin gets a child-first loader with its own version"
local application = vm:loader { name = "application", classpath = get_classpath "app json-2.0" }
local plugin = vm:loader {
  name = "plugin",
  parent = application,
  order = "child-first",
  classpath = get_classpath "exporter json-1.0",
}
runner.check_equal("errors in the application", #application:check_linkage(), 0)
runner.check_equal("errors in the plugin", #plugin:check_linkage(), 0)
