local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"
local assert_raises = support.assert_raises

describe("the access modes", function()
  support.describe_each_tier(describe, function(options)
    local vm, Secret, secret
    before_each(function()
      vm = support.create_runtime(options)
      Secret = vm.app:define("public class vault.Secret", {
        { "private int counter", 42 },
        { "private String token", "TopSecret" },
        ["private int plus(int)"] = function(self, n) return self.counter + n end,
        ["public int fail()"] = function() error("boom", 0) end,
        ["public static int add(int, int)"] = native.load_fixture().add,
      })
      secret = Secret()
    end)

    local function get_accessible_field(name) return Secret:get_declared_field(name):set_accessible(true) end
    local function get_accessible_plus() return Secret:get_declared_method("plus", "int"):set_accessible(true) end
    local function call_as_secret(fn) return vm:as(Secret, fn) end

    local function create_field_accesses(name, type)
      local field, unsafe = get_accessible_field(name), albedo.unsafe.field(Secret, type .. " " .. name)
      local compiled = call_as_secret(function() return Secret:compile(name) end)
      return {
        direct = function()
          return call_as_secret(function() return secret[name] end)
        end,
        unsafe = function() return unsafe(secret) end,
        compiled = function() return compiled(secret) end,
        cached = function() return field:get(secret) end,
        looked_up = function() return get_accessible_field(name):get(secret) end,
      }
    end

    local function create_method_accesses()
      local method, unsafe = get_accessible_plus(), albedo.unsafe.method(Secret, "int plus(int)")
      local open, closed = method:bind(), method:bind(secret)
      return {
        direct = function()
          return call_as_secret(function() return secret:plus(1000) end)
        end,
        unsafe = function() return unsafe(secret, 1000) end,
        open_delegate = function() return open(secret, 1000) end,
        closed_delegate = function() return closed(1000) end,
        cached = function() return method:invoke(secret, 1000) end,
        looked_up = function() return get_accessible_plus():invoke(secret, 1000) end,
      }
    end

    -- Heap bytes allocated per call, after one warm-up call.
    local function measure_bytes_per_call(fn)
      fn()
      local before = vm:stats().allocated_bytes
      for _ = 1, 20 do
        fn()
      end
      return (vm:stats().allocated_bytes - before) / 20
    end

    it("gives the same result in every access mode", function()
      for expected, accesses in pairs {
        [42] = create_field_accesses("counter", "int"),
        TopSecret = create_field_accesses("token", "String"),
        [1042] = create_method_accesses(),
      } do
        for name, access in pairs(accesses) do
          assert.equal(expected, access(), name)
        end
      end
    end)

    it("allocates nothing for primitives in the unboxed modes", function()
      for _, accesses in ipairs { create_field_accesses("counter", "int"), create_method_accesses() } do
        for name, access in pairs(accesses) do
          assert.equal(0, measure_bytes_per_call(access), name)
        end
      end
    end)

    it("allocates a real box for a boxed read of a number, and none for a string", function()
      local counter, token = get_accessible_field "counter", get_accessible_field "token"
      assert.equal("java.lang.Integer", albedo.class_of(counter:get_boxed(secret)).name)
      local box = measure_bytes_per_call(function() vm:box("int", 1000) end)
      assert.is_true(box > 0)
      assert.equal(box, measure_bytes_per_call(function() counter:get_boxed(secret) end))
      assert.equal(0, measure_bytes_per_call(function() token:get_boxed(secret) end))
    end)

    it("allocates an argument array and boxes for a boxed call", function()
      local add = Secret:get_method("add", "int", "int")
      local box, array =
        measure_bytes_per_call(function() vm:box("int", 1000) end),
        measure_bytes_per_call(function() vm:array("Object", 2) end)
      assert.equal(array + 3 * box, measure_bytes_per_call(function() add:invoke_boxed(nil, 1000, 2000) end))
      local result = get_accessible_plus():invoke_boxed(secret, 1000)
      assert.equal("java.lang.Integer", albedo.class_of(result).name)
      assert.equal(1043, add:invoke(nil, result, 1))
    end)

    it("checks a boxed call as it does any other", function()
      local plus = Secret:get_declared_method("plus", "int")
      assert_raises("IllegalAccessException", "plus", plus.invoke_boxed, plus, secret, 1)
      assert_raises("IllegalArgumentException", "int", plus.invoke_boxed, plus:set_accessible(true), secret, "1")
      local fail = Secret:get_method "fail"
      assert.equal("boom", assert_raises("InvocationTargetException", nil, fail.invoke_boxed, fail, secret).cause)
    end)

    describe("bind", function()
      it("checks access once, when it binds", function()
        local plus = Secret:get_declared_method("plus", "int")
        assert_raises("IllegalAccessException", "plus", plus.bind, plus)
        local bound = plus:set_accessible(true):bind(secret)
        plus:set_accessible(false)
        assert.equal("function", type(bound))
        assert.equal(43, bound(1))
      end)

      it(
        "does not wrap errors",
        function() assert.same({ false, "boom" }, { pcall(Secret:get_method("fail"):bind(secret)) }) end
      )

      it("still checks the receiver and the arguments", function()
        local method = get_accessible_plus()
        assert_raises("IllegalArgumentException", nil, method.bind, method, vm:array("int", 1))
        assert_raises("IllegalArgumentException", nil, method:bind(), vm:array("int", 1), 1)
        assert_raises("NullPointerException", nil, method:bind(), nil, 1)
        assert_raises("IllegalArgumentException", "int", method:bind(secret), 1.5)
        assert_raises("IllegalArgumentException", nil, method:bind(secret), 1, 2)
      end)

      it("dispatches, follows redefinition, and keeps its receiver", function()
        local Sub = vm.app:define(
          "public class Sub extends vault.Secret",
          { ["public int fail()"] = support.create_constant_function(1) }
        )
        local open, closed = Secret:get_method("fail"):bind(), Secret:get_method("fail"):bind(Sub())
        native.move_all_objects(vm)
        assert.same({ 1, 1 }, { open(Sub()), closed() })
        Sub:redefine { ["public int fail()"] = support.create_constant_function(2) }
        assert.same({ 2, 2 }, { open(Sub()), closed() })
      end)
    end)
  end)
end)

describe("a compiled path", function()
  local vm, Car, car
  before_each(function()
    vm = support.create_runtime()
    native.define_vec(vm)
    local Address = vm.app:define("public class Address", { "public int zip", "public Vec at", "public String street" })
    local Person = vm.app:define("public class Person", { "public Address address", { "private int age", 30 } })
    Car = vm.app:define("public class Car", { "public Person owner", { "public final int wheels", 4 } })
    car = native.create_instance(Car, { owner = native.create_instance(Person, { address = Address() }) })
  end)

  it("reads and writes through objects and structs, wherever they move", function()
    for path, value in pairs {
      ["owner.address.zip"] = 12345,
      ["owner.address.at.y"] = 0.5,
      ["owner.address.street"] = "Elm",
    } do
      local get, set = Car:compile(path)
      set(car, value)
      native.move_all_objects(vm)
      assert.equal(value, get(car))
    end
    assert.same({ 12345, 0.5, "Elm" }, { car.owner.address.zip, car.owner.address.at.y, car.owner.address.street })
    assert.is_true(vm:verify())
  end)

  it("names the link that is null", function()
    local get, set = Car:compile "owner.address.zip"
    car.owner.address = nil
    assert_raises("NullPointerException", "address", get, car)
    assert_raises("NullPointerException", "address", set, car, 1)
    car.owner = nil
    assert_raises("NullPointerException", "owner", get, car)
    assert_raises("NullPointerException", nil, get, nil)
  end)

  it("checks access when it is compiled, and not again", function()
    assert.matches("^IllegalAccess", select(2, pcall(Car.compile, Car, "owner.age")).kind)
    assert.equal(30, vm:as(vm.app:load "Person", Car.compile, Car, "owner.age")(car))
  end)

  it("refuses an unknown field, a wrong receiver, a wrong value and a write to a final field", function()
    assert.matches("NoSuchField.*adress", tostring(select(2, pcall(Car.compile, Car, "owner.adress.zip"))))
    assert.has_error(function() Car:compile "wheels.count" end)
    local get, set = Car:compile "owner.address.zip"
    assert_raises("IllegalArgumentException", "Car", get, car.owner)
    assert_raises("IllegalArgumentException", "int", set, car, "1")
    local get_wheels, set_wheels = Car:compile "wheels"
    assert.has_error(function() set_wheels(car, 3) end)
    assert.equal(4, get_wheels(car))
  end)
end)
