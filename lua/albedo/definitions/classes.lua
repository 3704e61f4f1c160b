---@meta _
-- Classes, objects and values

---A class, an interface, a struct, an array type or a primitive type. `Class(...)` constructs an instance.
---
---Types are Java's eight primitives, `ubyte ushort uint ulong size_t pointer`, classes, structs and arrays. A Lua
---number converts to any floating-point type, and to an integer type if its value is an integer in range. Strings never
---convert to numbers, only true and false are booleans, a `char` is a UTF-16 code unit, and nil is null. Argument
---counts are exact. A mismatch is an `IllegalArgumentException` that names the member, the argument's index and both
---types. Results of Lua bodies are checked too.
---
---Where an object is expected, a Lua value is boxed: as the declared box type, or else as `Long`, `Double`, `Boolean`
---or `String`. Any other Lua value is wrapped, and stays alive while the heap references it. All are unboxed or
---unwrapped when they are read.
---
---```lua
---local Cell = vm:loader():define("public class Cell", { "public byte small", "public Object any" })
---local cell = Cell()
---cell.any = { "a Lua table" }
---print(cell.any[1]) --> a Lua table
---local _, problem = pcall(function() cell.small = 128 end)
---print(problem.kind) --> IllegalArgumentException
---```
---@class albedo.Class
---@overload fun(...: any): albedo.Object
---The binary name.
---
---```lua
---print(vm.boot:load("String").name) --> java.lang.String
---```
---@field name string
---The kind of type. An enum or a record is a `"class"`, and a union is a `"struct"`.
---
---```lua
---print(vm:loader():define("interface Shape", {}).kind) --> interface
---```
---@field kind "class"|"interface"|"struct"|"array"|"primitive"
---The defining loader.
---
---```lua
---print(vm.app:load("Object").loader == vm.boot) --> true
---```
---@field loader albedo.Loader
---The class that it extends. `Object` and interfaces have none.
---
---```lua
---print(vm.boot:load("Long").superclass.name) --> java.lang.Number
---```
---@field superclass? albedo.Class
---Its direct interfaces, in order.
---
---```lua
---local loader = vm:loader()
---loader:define("interface Shape", {})
---print(loader:define("class Square implements Shape", {}).interfaces[1].name) --> Shape
---```
---@field interfaces albedo.Class[]
---Its modifiers, in Java's order.
---
---```lua
---print(vm:loader():define("final public class Leaf", {}).modifiers) --> public final
---```
---@field modifiers string
---How many times `Class:redefine` has changed it.
---
---```lua
---print(vm.boot:load("Object").redefinitions) --> 0
---```
---@field redefinitions integer
---The static fields and methods. Using one initializes the class.
---
---```lua
---local Ids = vm:loader():define("public class Ids", {
---  { "public static int next", 1 },
---  ["public static int twice(int)"] = function(n) return 2 * n end,
---})
---Ids.static.next = Ids.static.twice(21)
---print(Ids.static.next) --> 42
---```
---@field static any
---Non-virtual calls of the superclass's members. `Class.super(self, ...)` runs its constructor, and
---`Class.super.m(self, ...)` its method.
---
---```lua
---local loader, Dog = vm:loader(), nil
---loader:define("public class Animal", { ["public String says()"] = function() return "..." end })
---Dog = loader:define("public class Dog extends Animal", {
---  ["public Dog()"] = function(self) Dog.super(self) end,
---  ["public String says()"] = function(self) return Dog.super.says(self) .. " woof" end,
---})
---print(Dog():says()) --> ... woof
---```
---@field super any
local Class = {}

---An instance on which no constructor has run. There is no access check. Fields have their initial values.
---
---```lua
---local Single = vm:loader():define("public class Single", { "public int id", ["private Single()"] = error })
---print(Single:allocate().id) --> 0
---```
---@return albedo.Object instance
function Class:allocate() end

---Whether the value is an instance of this class. It takes constant time.
---
---```lua
---print(vm.boot:load("Number"):is_instance(vm:box("int", 7))) --> true
---```
---@param value any
---@return boolean
function Class:is_instance(value) end

---Whether the other class is this one or a subtype of it.
---
---```lua
---print(vm.boot:load("Number"):is_assignable_from(vm.boot:load "Long")) --> true
---```
---@param other albedo.Class
---@return boolean
function Class:is_assignable_from(other) end

---Returns the value if it is nil or an instance, and else raises a `ClassCastException`.
---
---```lua
---local Old, New = vm:loader():define("public class X", {}), vm:loader():define("public class X", {})
---local _, problem = pcall(New.cast, New, Old())
---print(problem.kind) --> ClassCastException
---```
---@param value any
---@return any value
function Class:cast(value) end

---Atomically replaces or adds methods, and adds fields. Every method, delegate and stub obtained earlier runs the new
---bodies. Live instances, also of subclasses, get each added field with its initial value, and keep their identity.
---Changing a field's type or a method's result type is an `UnsupportedOperationException`, and so is adding an instance
---field to a struct or a record, or while a C body or an active C call depends on the layout.
---
---```lua
---local Greeter = vm:loader():define("public class Greeter", { ["public int version()"] = function() return 1 end })
---local version = Greeter:get_method("version"):bind(Greeter())
---Greeter:redefine { ["public int version()"] = function() return 2 end }
---print(version(), Greeter.redefinitions) --> 2 1
---```
---@param members table as `loader:define` takes them
function Class:redefine(members) end

---An instance. `obj.x`, `obj.x = v` and `obj:m(...)` are direct access, checked against the caller
---(`IllegalAccessError`). Overloads are chosen by the arguments; an ambiguous call or an unknown member is an error.
---Where a field and a method share a name, `obj.name` is the field if the caller may access it. A final field is
---written directly only in its class's constructor or initializer.
---
---As in Java, access is checked against the method that the call resolves to, and then its override runs. On an
---instance of the caller's class, the members of that class take precedence over those that a subclass adds. Among
---methods that differ only in result type, the most specific is chosen. An overload with a type that cannot be loaded
---is skipped.
---
---`pairs(obj)` gives the fields that the caller may read. Methods named `__add`, `__len`, `__call`, `__lt`,
---`__close` and so on are Lua's operators; `==` stays identity.
---
---One object has one userdata at a time, so objects work as table keys wherever the collector moves them. Lua bodies
---may yield, and recurse at least 5,000 deep; past the limit is a `StackOverflowError`.
---
---```lua
---local Account = vm:loader():define("public class Account", {
---  "private long cents",
---  ["public long add(long)"] = function(self, cents) self.cents = self.cents + cents return self.cents end,
---})
---local account = Account()
---print(account:add(250)) --> 250
---local _, problem = pcall(function() return account.cents end)
---print(problem.kind) --> IllegalAccessError
---```
---@class albedo.Object
---@field [string] any
local obj = {}

---A value of a struct type. A struct holds primitives, structs and inline arrays (`byte[32] name`), laid out as in C.
---It is copied on assignment and when passed, unless the parameter is `ref a.Vec`. Reading a struct field gives a view,
---so `obj.pos.x = 1` writes into `obj`. Assigning the whole field leaves earlier views with their old contents. A
---struct that declares no constructor takes its fields, as in `Vec(1, 2)` or `Vec { x = 1 }`.
---
---```lua
---local loader = vm:loader()
---local Vec = loader:define("public struct Vec", { "public double x", "public double y" })
---local ship, start = loader:define("public class Ship", { "public Vec pos" })(), Vec()
---ship.pos = start
---ship.pos.x = 1
---print(ship.pos.x, start.x) --> 1.0 0.0
---```
---@class albedo.Struct
---@field [string] any
local struct = {}

---An array. It is indexed from 1, and has `#` and `ipairs`. Arrays are covariant, with the JVM's store check.
---An index out of bounds is an error, but reading index `#array + 1` gives nil, which ends `ipairs`. A null element
---ends it too; `pairs` visits every element.
---
---An element that is a struct is read as a view, not a copy. Assigning the element leaves earlier views with their old
---contents, so swapping and `table.sort` work as on a list of tables.
---
---```lua
---local primes = vm:array("int", { 2, 3, 5 })
---primes[3] = 7
---print(#primes, primes[3]) --> 3 7
---```
---@class albedo.Array
---@field [integer] any
local array = {}

---The bytes of a `byte[]` or a `ubyte[]`, as a Lua string.
---
---```lua
---print(vm:array("byte", "albedo"):string(3)) --> alb
---```
---@param length? integer by default, all
---@return string
function array:string(length) end

---@class albedo.Runtime
local vm = {}

---Creates an array in the heap.
---
---```lua
---print(vm:array("double", 4)[1], vm:array("String", { "a", "b" })[2]) --> 0.0 b
---```
---@param type string|albedo.Class of the elements
---@param contents integer|any[]|string a length, the elements, or for bytes a string
---@return albedo.Array array
function vm:array(type, contents) end

---Allocates a box, such as an `Integer`. As an argument it follows the JDK's rule: unboxing, then widening only. In a
---field it keeps its class, and `field:get_boxed` returns it. Its `value` is the number or the boolean inside.
---
---```lua
---print(albedo.class_of(vm:box("int", 7)).name) --> java.lang.Integer
---```
---@param type string a primitive type
---@param value number|boolean
---@return albedo.Object box
function vm:box(type, value) end

---Runs a function with a class as the caller, for access checks.
---
---Otherwise the caller is the class of the innermost active method in the running coroutine. Tail calls,
---helpers and `pcall` keep it; closures called later and new coroutines do not. Outside any method it is an unrelated
---class of `vm.app`, in a package of its own.
---
---```lua
---local Box = vm:loader():define("public class Box", { { "private int secret", 42 } })
---print(vm:as(Box, function(box) return box.secret end, Box())) --> 42
---```
---@param class albedo.Class
---@param fn function
---@param ... any its arguments
---@return any ... its results
function vm:as(class, fn, ...) end

---@class albedo
local albedo = {}

---The class of an object, an array or a struct.
---
---```lua
---print(albedo.class_of(vm:array("int", 1)).name) --> int[]
---```
---@param value albedo.Object|albedo.Array|albedo.Struct
---@return albedo.Class class
function albedo.class_of(value) end
