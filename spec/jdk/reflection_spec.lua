-- A differential test: the JDK and Albedo answer the same questions about every class of java.base and of some jars.
-- ALBEDO_JDK selects another JDK, and ALBEDO_JARS other jars, separated by colons.
local albedo = require "albedo"
local class_files = require "spec.class_files.support"
local support = require "spec.support"

local DEFAULT_JARS = "/usr/share/java/xstream.jar:/usr/share/java/commons-lang3.jar:/usr/share/java/guava.jar"

local function join_formatted(items, format)
  if not items then return "nil" end
  local texts = {}
  for index, item in ipairs(items) do
    texts[index] = format(item)
  end
  return "[" .. table.concat(texts, ",") .. "]", texts
end

local function join_sorted(items, format)
  local _, texts = join_formatted(items, format)
  table.sort(texts)
  return "[" .. table.concat(texts, ",") .. "]"
end

local function format_text(text)
  local parts = {}
  for _, code in utf8.codes(text, true) do
    parts[#parts + 1] = code >= 32 and code <= 126 and string.char(code) or ("\\%d;"):format(code)
  end
  return table.concat(parts)
end

local format_value

local function format_annotation(annotation)
  local elements = {}
  for _, method in ipairs(annotation.type:get_declared_methods()) do
    if method.modifiers:find "abstract" then table.insert(elements, method.name) end
  end
  return "@"
    .. annotation.type.name
    .. join_sorted(elements, function(name)
      local is_valid, value = pcall(function() return annotation.values[name] end)
      return name .. "=" .. (is_valid and format_value(value) or "error")
    end)
end

function format_value(value)
  if type(value) == "string" then return "'" .. format_text(value) .. "'" end
  if math.type(value) == "float" then
    return "bits " .. (value ~= value and 0x7ff8 << 48 or string.unpack("i8", string.pack("d", value)))
  end
  if type(value) == "table" then
    return value.type and format_annotation(value) or (join_formatted(value, format_value))
  end
  if type(value) ~= "userdata" then return tostring(value) end
  if not pcall(albedo.class_of, value) then return value.name end
  return value:name() .. "#" .. value:ordinal()
end

local function format_id(member) return member.id end

local function format_field(field)
  return ("%s %d %s"):format(field.id, field.flags, format_value(field:get_declared_annotations()))
end

local function format_method(method)
  local text, names = format_field(method), method.parameter_names
  for index, annotations in ipairs(method:get_parameter_annotations()) do
    text = ("%s %s%s"):format(text, names[index], format_value(annotations))
  end
  return text
end

local CONSTANT_TYPES = { ["java.lang.String"] = true }
for name in ("boolean byte char short int long float double"):gmatch "%a+" do
  CONSTANT_TYPES[name] = true
end

local QUESTIONS = {
  header = function(class)
    local supertypes = format_value(class.superclass) .. " " .. format_value(class.interfaces)
    return ("%d %s %s %s %s"):format(class.flags, supertypes, class.is_enum, class.is_annotation, class.is_synthetic)
  end,
  constants = function(class)
    local fields = {}
    for _, field in ipairs(class:get_declared_fields()) do
      if field.modifiers:find "static" and CONSTANT_TYPES[field.type.name] then table.insert(fields, field) end
    end
    return join_formatted(
      fields,
      function(field) return field.name .. "=" .. format_value(field:set_accessible(true):get()) end
    )
  end,
  ["declared fields"] = function(class) return join_formatted(class:get_declared_fields(), format_field) end,
  ["declared methods"] = function(class) return join_sorted(class:get_declared_methods(), format_method) end,
  constructors = function(class) return join_sorted(class:get_declared_constructors(), format_method) end,
  fields = function(class) return join_sorted(class:get_fields(), format_id) end,
  methods = function(class) return join_sorted(class:get_methods(), format_id) end,
  annotations = function(class) return join_sorted(class:get_annotations(), format_value) end,
  ["enum constants"] = function(class) return format_value(class:get_enum_constants()) end,
  ["nest host"] = function(class) return format_value(class.nest_host) end,
  ["nest members"] = function(class) return format_value(class.nest_members) end,
  ["permitted subclasses"] = function(class) return format_value(class.permitted_subclasses) end,
  ["record components"] = function(class)
    return join_formatted(
      class:get_record_components(),
      function(component)
        return ("%s %s %s"):format(component.name, component.accessor.id, format_value(component.annotations))
      end
    )
  end,
}

-- The text around the first byte at which two answers differ.
local function format_difference(expected, actual)
  local index = 1
  while expected:byte(index) == actual:byte(index) do
    index = index + 1
  end
  index = math.max(1, index - 80)
  return ("\n  JDK:    %s\n  Albedo: %s"):format(expected:sub(index, index + 200), actual:sub(index, index + 200))
end

-- Flight Recorder adds members to its event classes while the JVM loads them, so they are not those of the class files.
local function is_instrumented(class)
  while class and class.name ~= "jdk.internal.event.Event" and class.name ~= "jdk.jfr.Event" do
    class = class.superclass
  end
  return class ~= nil
end

local function get_answer(loader, name, question)
  local class = loader:load(name)
  return not is_instrumented(class) and QUESTIONS[question](class)
end

-- Returns the differences, and the number of classes of each source.
local function compare_with_jdk(sources)
  local home, directory = os.getenv "ALBEDO_JDK" or class_files.jdk, support.create_temp_directory()
  class_files.run_tool("javac", "-nowarn", "--release", "8", "-d", directory, "spec/jdk/Reflection.java")
  -- Verification would load the classes that bytecode names, which reflection alone does not need.
  local words = { home .. "/bin/java", "-Xverify:none", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC" }
  table.insert(words, "-XX:+IgnoreUnrecognizedVMOptions")
  table.insert(words, "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED")
  local command = class_files.quote_words(words)
    .. " -cp "
    .. directory
    .. " Reflection "
    .. class_files.quote_words(sources)
  local answers = assert(io.popen(("%s 2>%s/errors"):format(command, directory)))
  local vm = support.create_runtime { jdk = home }
  local differences, class_counts, source, loader = {}, {}, nil, nil
  for line in answers:lines() do
    local name, question, expected = line:match "^([^\t]*)\t([^\t]*)\t(.*)"
    if not name then
      source, class_counts[line] = line, 0
      loader = source == "java.base" and vm.boot or vm:loader { classpath = { source } }
    else
      local succeeded, actual = pcall(get_answer, loader, name, question)
      if not succeeded then actual = expected == actual.kind and expected or tostring(actual) end
      if actual and actual ~= expected then
        table.insert(differences, ("%s, %s:%s"):format(name, question, format_difference(expected, actual)))
      end
      if question == "header" then class_counts[source] = class_counts[source] + 1 end
    end
  end
  assert(answers:close(), (support.run_shell("cat " .. directory .. "/errors")))
  return differences, class_counts
end

local function assert_no_differences(sources, min_class_count)
  local differences, class_counts = compare_with_jdk(sources)
  assert(
    #differences == 0,
    ("%d differences:\n%s"):format(#differences, table.concat(differences, "\n", 1, math.min(#differences, 40)))
  )
  for _, source in ipairs(sources) do
    assert.is_true(class_counts[source] >= min_class_count, source)
  end
end

describe("reflection agrees with the JDK's #slow", function()
  it("on every class of java.base", function() assert_no_differences({ "java.base" }, 5000) end)

  it("on every class of some jars", function()
    local jars = {}
    for path in (os.getenv "ALBEDO_JARS" or DEFAULT_JARS):gmatch "[^:]+" do
      table.insert(jars, path)
    end
    assert_no_differences(jars, os.getenv "ALBEDO_JARS" and 0 or 300)
  end)

  it("on records, sealed classes, parameter names and every kind of annotation value", function()
    local directory = support.create_temp_directory()
    class_files.run_tool("javac", "-parameters", "-d", directory, "spec/jdk/Features.java")
    assert_no_differences({ directory }, 10)
  end)
end)
