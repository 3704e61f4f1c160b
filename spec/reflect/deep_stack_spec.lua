local support = require "spec.support"

describe("the caller below many Lua frames", function()
  local function call_at_depth(depth, fn, ...)
    if depth == 0 then return fn(...) end
    return (call_at_depth(depth - 1, fn, ...))
  end

  local function define_class(vm, name)
    local class = vm.app:define("public class " .. name, {
      "private int secret",
      ["public static Object run(Object)"] = function(fn) return fn() end,
    })
    local instance = class()
    local function read_secret() return instance.secret end
    return { vm = vm, class = class, is_caller = function() return (pcall(read_secret)) end }
  end

  it("matches a model through calls, tail calls, errors and yields, in two runtimes", function()
    local first_vm = support.create_runtime()
    local subjects =
      { define_class(first_vm, "A"), define_class(first_vm, "B"), define_class(support.create_runtime(), "A") }
    local mismatch_count, check_count = 0, 0
    local function check_callers(callers)
      for _, subject in ipairs(subjects) do
        check_count = check_count + 1
        if subject.is_caller() ~= (callers[subject.vm] == subject) then mismatch_count = mismatch_count + 1 end
      end
    end
    local function run_random_calls(level, callers)
      check_callers(callers)
      for _ = 1, level > 0 and 3 or 0 do
        local subject, action = subjects[math.random(#subjects)], math.random(6)
        local inner_callers = setmetatable({ [subject.vm] = subject }, { __index = callers })
        local function call_deeper()
          call_at_depth(math.random(0, 40), run_random_calls, level - 1, action <= 3 and inner_callers or callers)
          if math.random(3) == 1 then error "expected" end
        end
        if action == 1 then
          pcall(call_at_depth, math.random(0, 40), subject.class.static.run, call_deeper)
        elseif action == 2 then
          local method = subject.class:get_method("run", "Object")
          pcall(method.invoke, method, nil, call_deeper)
        elseif action == 3 then
          pcall(subject.vm.as, subject.vm, subject.class, call_deeper)
        elseif action == 4 then
          coroutine.yield()
        else
          pcall(call_deeper)
        end
        check_callers(callers)
      end
    end
    math.randomseed(support.seed + 1)
    local threads = {}
    for index = 1, 8 do
      threads[index] = coroutine.create(function() run_random_calls(5, {}) end)
    end
    while #threads > 0 do
      local index = math.random(#threads)
      assert(coroutine.resume(threads[index]))
      call_at_depth(30, check_callers, {})
      if coroutine.status(threads[index]) == "dead" then table.remove(threads, index) end
    end
    assert.equal(0, mismatch_count)
    assert.is_true(check_count > 1000)
  end)

  it("is restored after a stack overflow, and when a suspended coroutine is closed", function()
    local subject = define_class(support.create_runtime(), "A")
    local function call_recursively() return (subject.class.static.run(call_recursively)) end
    assert.is_false(pcall(call_recursively))
    assert.is_false(subject.is_caller())
    local was_caller
    local thread = coroutine.create(function()
      local _ <close> = setmetatable({}, { __close = function() was_caller = subject.is_caller() end })
      subject.class.static.run(coroutine.yield)
    end)
    coroutine.resume(thread)
    coroutine.close(thread)
    assert.is_false(was_caller)
  end)
end)
