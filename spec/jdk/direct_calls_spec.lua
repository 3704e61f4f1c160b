-- A differential test against javac and the JVM. ALBEDO_SEED selects other hierarchies.
--
-- A Lua call has no static type, so Java makes each call once for every static type. Albedo must agree with the
-- caller's own class as the static type where that works, else with one of the others, and fail if all of them do.
local hierarchies = require "spec.jdk.hierarchies"
local support = require "spec.support"

local HIERARCHY_COUNT = tonumber(os.getenv "ALBEDO_HIERARCHY_COUNT") or 40

-- Returns the output of DirectCalls.java, keyed by each line's leading words.
local function run_jdk(generated)
  local sources = {}
  for index, hierarchy in ipairs(generated) do
    sources[index] = hierarchies.format_source(hierarchy)
  end
  local source_path = support.create_temp_directory { sources = table.concat(sources, "\n") } .. "/sources"
  local output, status = support.run_shell(
    "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC spec/jdk/DirectCalls.java "
      .. support.quote_shell_argument(source_path)
  )
  assert(status == 0, output)
  local reference = {}
  for line in output:gmatch "[^\n]+" do
    local key, value = line:match "^(result .*) (%S+)$"
    reference[key or line] = value or true
  end
  return reference
end

local function build_members(hierarchy, class, reference)
  local members = {}
  for _, member in ipairs(class.members) do
    if not reference["removed " .. member.id] then
      table.insert(members, {
        hierarchies.format_member(member),
        member.parameter and support.create_constant_function(member.id) or member.id,
      })
      local is_covariant = member.name == "m" and member.type == "String"
      if
        is_covariant
        and hierarchy.has_bridges
        and reference[("bridge %s %s"):format(class.name, member.parameter)]
      then
        table.insert(
          members,
          { hierarchies.format_member(member, "Object"), support.create_constant_function(member.id) }
        )
      end
    end
  end
  return members
end

local function define_classes(vm, hierarchy, reference)
  local defined, loaders = {}, {}
  for index = 1, hierarchy.loader_count do
    loaders[index] = vm:loader { find = function(_, name) return defined[name] end }
  end
  for _, class in ipairs(hierarchy.classes) do
    local header = hierarchies.format_header(class, class.name)
    defined[class.name] = loaders[class.loader]:define(header, build_members(hierarchy, class, reference))
  end
  return defined
end

local function is_member_id(result) return result ~= nil and result:find("#", 1, true) ~= nil end

-- Returns the set of results that Albedo may give, which is empty if it must fail, or nil if Java does not decide.
local function get_allowed_results(hierarchy, reference, caller, operation_index, target)
  local kind = hierarchies.operations[operation_index].kind
  local function get_result(static_type, receiver)
    local id = hierarchies.get_probe_id(caller, operation_index, static_type)
    return reference[("result %s %s"):format(id, receiver.name)]
  end
  local results = {}
  if kind == "static" then
    results[1] = get_result(target, caller)
    -- Albedo also allows what the caller could name through the declaring class.
    if not results[1] or not target.is_public and target.loader ~= caller.loader then return nil end
  elseif target.is_interface or reference["unverifiable " .. target.name] then
    return nil
  elseif kind == "super" then
    if not caller.superclass or not hierarchies.is_subtype(target, caller) then return nil end
    results[1] = get_result(caller, target)
    if not results[1] then return nil end
  elseif hierarchies.is_subtype(target, caller) and is_member_id(get_result(caller, target)) then
    results[1] = get_result(caller, target)
  elseif not hierarchy.has_overloads and is_member_id(get_result(target, target)) then
    results[1] = get_result(target, target)
  else
    for _, static_type in ipairs(hierarchy.classes) do
      if hierarchies.is_subtype(target, static_type) then results[#results + 1] = get_result(static_type, target) end
    end
  end
  local allowed = {}
  for _, result in ipairs(results) do
    -- javac knows no loaders, so it may pick a descriptor that the JVM then denies. Albedo picks an accessible one.
    -- HotSpot departs from JVMS 5.4.6 for some default methods that have the descriptor of a private method.
    if result == "VerifyError" or result == "AbstractMethodError" then return nil end
    assert(is_member_id(result) or result == "IllegalAccessError", result)
    if not is_member_id(result) and (hierarchy.has_overloads or kind == "static" and hierarchy.has_covariance) then
      return nil
    end
    allowed[result] = is_member_id(result) or nil
  end
  return allowed
end

local function compare_caller(vm, hierarchy, reference, defined, caller, totals)
  for index, operation in ipairs(hierarchies.operations) do
    for _, target in ipairs(hierarchy.classes) do
      local allowed = get_allowed_results(hierarchy, reference, caller, index, target)
      local receiver = allowed and operation.kind ~= "static" and defined[target.name]:allocate()
      local class = defined[operation.kind == "super" and caller.name or target.name]
      for _ = 1, allowed and 2 or 0 do -- the second call takes the cached paths
        local succeeded, result = pcall(vm.as, vm, defined[caller.name], operation.run, receiver, class)
        if not (succeeded and allowed[result] or not succeeded and not next(allowed)) then
          local call = ("%s in %s on %s"):format(operation.java, caller.name, target.name)
          table.insert(totals.mismatches, ("%s: expected %s, got %s"):format(call, next(allowed) or "an error", result))
          break
        end
        local outcome = succeeded and "success_count" or "error_count"
        totals[outcome] = totals[outcome] + 1
      end
    end
  end
end

describe("direct access in random hierarchies #slow", function()
  it("gives what code compiled by javac gives on the JVM", function()
    local generated = {}
    for index = 1, HIERARCHY_COUNT do
      generated[index] = hierarchies.generate_hierarchy(support.seed * HIERARCHY_COUNT + index)
    end
    local reference = run_jdk(generated)
    local vm, totals = support.create_runtime(), { success_count = 0, error_count = 0, mismatches = {} }
    for _, hierarchy in ipairs(generated) do
      local defined = not reference["invalid " .. hierarchy.name] and define_classes(vm, hierarchy, reference)
      for _, caller in ipairs(defined and hierarchy.classes or {}) do
        if not caller.is_interface and not reference["unverifiable " .. caller.name] then
          compare_caller(vm, hierarchy, reference, defined, caller, totals)
        end
      end
    end
    assert(#totals.mismatches == 0, table.concat(totals.mismatches, "\n"))
    assert.is_true(totals.success_count > 20 * HIERARCHY_COUNT and totals.error_count > 20 * HIERARCHY_COUNT)
  end)
end)
