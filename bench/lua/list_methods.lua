-- Usage: list_methods.lua JAR MIN_METHOD_COUNT
-- Loads every class of a jar and lists its methods, as peers/ListMethods.java does.
local vm = require("albedo").new { jdk = require("albedo.check_classpath").find_default_jdk() }
local loader, method_count = vm:loader { classpath = arg[1] }, 0
for line in assert(io.popen("unzip -Z1 " .. arg[1])):lines() do
  local path = line:match "^([^-]*)%.class$"
  if path then method_count = method_count + #loader:load((path:gsub("/", "."))):get_methods() end
end
assert(method_count >= tonumber(arg[2]), method_count)
