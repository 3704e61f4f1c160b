local harness = require "spec.compiler.harness"
local support = require "spec.support"

-- stylua: ignore
local VALUES = {
  0, 1, -1, 2, 3, -7, 63, 64, -64, 1 << 31, (1 << 53) + 1, math.maxinteger, math.mininteger,
  0.0, -0.0, 2.0, -2.5, 2 ^ 53, 2 ^ 63, -2 ^ 63, math.huge, -math.huge, 0 / 0,
  true, false, "10", "text", ("long"):rep(20),
}

-- Compiles `block` anew for each pair of types, so that each pair gets code of its own, and once for all pairs.
local function check_block(block)
  local vm = support.create_runtime { compile_threshold = 0 }
  local source = "return function(a, b) " .. block .. " end"
  local interpreted, compiled = load(source)(), {}
  for _, a in ipairs(VALUES) do
    for _, b in ipairs(block:find "%f[%w]b%f[%W]" and VALUES or { 0 }) do
      for _, key in ipairs { (math.type(a) or type(a)) .. (math.type(b) or type(b)), "all" } do
        compiled[key] = compiled[key] or vm:compile_function(load(source)())
        local expected, actual = harness.describe_call(interpreted, a, b), harness.describe_call(compiled[key], a, b)
        if expected ~= actual then assert.equal(expected, actual, ("%s for %s, %s"):format(block, a, b)) end
      end
    end
  end
end

local function check_expression(expression) check_block("return " .. expression) end

describe("compiled operators give the interpreter's results on boundary values:", function()
  for operator in ("+ - * / // % ^ & | ~ << >> == < <= .. and or"):gmatch "%S+" do
    it(operator, function()
      for _, operands in ipairs { "a ? b", "a ? 2", "a ? -1", "3 ? a", "a ? 2.0", "a ? 1000003", "a ? 0" } do
        check_expression((operands:gsub("?", { ["?"] = operator })))
      end
    end)
  end

  local expressions = { "-a", "~a", "not a", "#a", "a > 1", "a >= 1.0", "a == nil", "a == 'text'", "type(a)" }
  for _, expression in ipairs(expressions) do
    it(expression, function() check_expression(expression) end)
  end

  for name in ("abs floor ceil sqrt sin exp log atan tointeger type modf"):gmatch "%S+" do
    it("math." .. name, function() check_expression("math." .. name .. "(a)") end)
  end

  for name in ("min max fmod ult atan log"):gmatch "%S+" do
    it("math." .. name .. " of two", function() check_expression("math." .. name .. "(a, b)") end)
  end

  for _, expression in ipairs { "string.byte(a, b)", "string.len(a)", "string.sub(a, b)", "tostring(a)" } do
    it(expression, function() check_expression(expression) end)
  end

  for _, step in ipairs { "1", "-1", "3", "0", "0.5", "math.mininteger" } do
    it("for with step " .. step, function()
      local loop = "local n, last = 0; for i = a, b, %s do n, last = n + 1, i; if n == 4 then break end end"
      check_block(loop:format(step) .. " return n, last")
    end)
  end
end)

describe("a compiled store converts or refuses as the interpreter does:", function()
  for type_name in
    ("boolean byte char short int uint long ulong float double String Object Integer Number"):gmatch "%S+"
  do
    it(type_name, function()
      local outcomes = {}
      for _, threshold in ipairs { false, 0 } do
        local vm = support.create_runtime { compile_threshold = threshold }
        local holder = vm.app:define("public class Holder", {
          ("public %s field"):format(type_name),
          ("public %s[] items"):format(type_name),
          [("public %s echo(%s)"):format(type_name, type_name)] = function(_, value) return value end,
          [("public %s convert(Object)"):format(type_name)] = function(_, value) return value end,
        })()
        holder.items = vm:array(type_name, 1)
        outcomes[threshold] = {}
        for _, statement in ipairs {
          "h.field = v; return h.field",
          "h.items[1] = v; return h.items[1]",
          "return h:echo(v)",
          "return h:convert(v)",
        } do
          local fn = vm:compile_function(load("return function(h, v) " .. statement .. " end")())
          for _, value in ipairs(VALUES) do
            for _ = 1, 2 do
              table.insert(outcomes[threshold], harness.describe_call(fn, holder, value))
            end
          end
        end
      end
      assert.same(outcomes[false], outcomes[0])
    end)
  end
end)
