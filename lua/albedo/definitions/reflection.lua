---@meta _
-- Lookup, invocation and accessors

---@class albedo.Class
local Class = {}

---A public method, declared or inherited, or else a `NoSuchMethodException`. Of several that differ only in return
---type, it selects the most specific. As in every lookup, the results, the errors and the order of checks are the
---JDK's.
---
---```lua
---local equals = vm.boot:load("String"):get_method("equals", "Object")
---print(equals.name, equals.return_type.name) --> equals boolean
---```
---@param name string
---@param ... string|albedo.Class the parameter types; this class's loader resolves names
---@return albedo.Method method
function Class:get_method(name, ...) end

---A method that this class itself declares, of any access, or else a `NoSuchMethodException`.
---
---```lua
---local Safe = vm:loader():define("public class Safe", { "private native int open(long)" })
---print(Safe:get_declared_method("open", "long").modifiers) --> private native
---```
---@param name string
---@param ... string|albedo.Class the parameter types
---@return albedo.Method method
function Class:get_declared_method(name, ...) end

---As `Class:get_method`, but returns nil if there is no such method.
---
---```lua
---print(vm.boot:load("Object"):find_method "clone") --> nil
---```
---@param name string
---@param ... string|albedo.Class the parameter types
---@return albedo.Method? method
function Class:find_method(name, ...) end

---The public methods, declared or inherited.
---
---```lua
---print(#vm:loader():define("class Task", { "public native void run()" }):get_methods()) --> 4
---```
---@return albedo.Method[] methods
function Class:get_methods() end

---The methods that this class itself declares.
---
---```lua
---print(#vm:loader():define("class Task", { "private native void run()" }):get_declared_methods()) --> 1
---```
---@return albedo.Method[] methods
function Class:get_declared_methods() end

---A public field, declared or inherited, or else a `NoSuchFieldException`.
---
---```lua
---print(vm:loader():define("class Point", { "public int x" }):get_field("x").id) --> Point#x:int
---```
---@param name string
---@return albedo.Field field
function Class:get_field(name) end

---A field that this class itself declares, of any access, or else a `NoSuchFieldException`.
---
---```lua
---print(vm:loader():define("class Point", { "private int x" }):get_declared_field("x").modifiers) --> private
---```
---@param name string
---@return albedo.Field field
function Class:get_declared_field(name) end

---As `Class:get_field`, but returns nil if there is no such field.
---
---```lua
---print(vm.boot:load("Object"):find_field "x") --> nil
---```
---@param name string
---@return albedo.Field? field
function Class:find_field(name) end

---The public fields, declared or inherited.
---
---```lua
---print(#vm:loader():define("class Point", { "public int x", "private int y" }):get_fields()) --> 1
---```
---@return albedo.Field[] fields
function Class:get_fields() end

---The fields that this class itself declares.
---
---```lua
---print(#vm:loader():define("class Point", { "public int x", "private int y" }):get_declared_fields()) --> 2
---```
---@return albedo.Field[] fields
function Class:get_declared_fields() end

---A public constructor, or else a `NoSuchMethodException`.
---
---```lua
---print(vm.boot:load("Object"):get_constructor().id) --> java.lang.Object#<init>():void
---```
---@param ... string|albedo.Class the parameter types
---@return albedo.Constructor constructor
function Class:get_constructor(...) end

---A constructor of any access, or else a `NoSuchMethodException`.
---
---```lua
---local Single = vm:loader():define("class Single", { ["private Single(int)"] = function() end })
---print(Single:get_declared_constructor("int").modifiers) --> private
---```
---@param ... string|albedo.Class the parameter types
---@return albedo.Constructor constructor
function Class:get_declared_constructor(...) end

---The public constructors.
---
---```lua
---print(#vm.boot:load("Object"):get_constructors()) --> 1
---```
---@return albedo.Constructor[] constructors
function Class:get_constructors() end

---The constructors of any access.
---
---```lua
---local Single = vm:loader():define("class Single", { ["private Single()"] = function() end })
---print(#Single:get_declared_constructors()) --> 1
---```
---@return albedo.Constructor[] constructors
function Class:get_declared_constructors() end

---Generates a getter and a setter from a path of fields, as .NET compiles an expression tree. Access is checked once,
---now. A null intermediate field is a `NullPointerException` that names it.
---
---```lua
---local Node = vm:loader():define("public class Node", { "public Node next", "public int value" })
---local get, set = Node:compile "next.value"
---local head = Node()
---head.next = Node()
---set(head, 5)
---print(get(head)) --> 5
---```
---@param path string field names, joined by dots
---@return fun(object: any): any getter
---@return fun(object: any, value: any) setter
function Class:compile(path) end

---A method, a constructor or a field. A public member of a public class is the same value in every lookup, so it works
---as a table key. For any other member, and for a final instance field, each lookup returns a fresh copy with its own
---accessible flag. Copies are `==`, share one accessor, and keep it alive.
---
---```lua
---local Shape = vm:loader():define("public class a.Shape", { "protected native void scale(double, int[])" })
---local scale = Shape:get_declared_method("scale", "double", "int[]")
---print(scale.name, scale.class.name, scale.modifiers) --> scale a.Shape protected native
---print(scale.id) --> a.Shape#scale(double,int[]):void
---```
---@class albedo.Member
---@field name string its name
---@field class albedo.Class the class that declares it
---@field modifiers string such as `"public static"`
---@field flags integer the JDK's `getModifiers()`, with the bits for bridge, varargs, synthetic and enum
---@field is_synthetic boolean whether a compiler generated it
---@field accessible boolean this copy's flag
---@field id string `a.B#m(int,byte[]):void`, `a.B#<init>(int):void` or `a.B#f:int`, in full names
local member = {}

---Disables the access check for this copy only, or with `false` enables it again.
---
---```lua
---local Box = vm:loader():define("public class Box", { { "private int secret", 42 } })
---print(Box:get_declared_field("secret"):set_accessible(true):get(Box())) --> 42
---```
---@generic Self
---@param self Self
---@param flag boolean
---@return Self member
function member:set_accessible(flag) end

---How the member is being called: by the generic tier, on libffi, or by a generated stub.
---
---```lua
---local Math = vm:loader():define("public class Math", { ["public static int abs(int)"] = albedo.library().abs })
---local abs = Math:get_method("abs", "int")
---for _ = 1, 16 do abs:invoke(nil, -1) end
---print(abs:accessor().tier) --> generated
---```
---@return albedo.Accessor accessor
function member:accessor() end

---What `member:accessor()` returns.
---
---```lua
---local accessor = vm.boot:load("Object"):get_method("hashCode"):accessor()
---print(accessor.tier, accessor.calls) --> generic 0
---```
---@class albedo.Accessor
---@field tier "generic"|"generated" by default, call 16 generates
---@field calls integer generic calls so far, direct ones too
---@field code_bytes integer the size of the stub
---@field loader? albedo.Loader the stub's own loader
---@field reason? string why it stays generic
local accessor = {}

---A method.
---
---```lua
---local equals = vm.boot:load("Object"):get_method("equals", "Object")
---print(equals.parameter_types[1].name, equals.return_type.name) --> java.lang.Object boolean
---```
---@class albedo.Method: albedo.Member
---@field parameter_types albedo.Class[] reading it loads them
---@field parameter_names string[] as in the JDK, `arg0` and so on for those that have none
---@field has_parameter_names boolean whether every parameter has a name
---@field is_bridge boolean whether it is a compiler's bridge method
---@field is_varargs boolean whether it has Java's varargs, which take an array
---@field return_type albedo.Class reading it loads it
local method = {}

---Calls the method, with dispatch. Access and arguments are checked each time, and primitives allocate nothing. Errors
---of the body, and of method selection, come wrapped in an `InvocationTargetException`.
---
---```lua
---local Adder = vm:loader():define("public class Adder", {
---  ["public int add(int, int)"] = function(self, a, b) return a + b end,
---})
---print(Adder:get_method("add", "int", "int"):invoke(Adder(), 2, 3)) --> 5
---```
---@param receiver any ignored by a static method
---@param ... any the arguments
---@return any result
function method:invoke(receiver, ...) end

---Calls the method as the JDK and .NET do: through a real argument array and real boxes.
---
---```lua
---local Math = vm:loader():define("public class Math", { ["public static int abs(int)"] = albedo.library().abs })
---local result = Math:get_method("abs", "int"):invoke_boxed(nil, -7)
---print(albedo.class_of(result).name, result.value) --> java.lang.Integer 7
---```
---@param receiver any ignored by a static method
---@param ... any the arguments
---@return any box
function method:invoke_boxed(receiver, ...) end

---A plain Lua function that calls the method: a delegate. Access is checked once, now, and errors are not wrapped.
---
---```lua
---local Math = vm:loader():define("public class Math", { ["public static int abs(int)"] = albedo.library().abs })
---local abs = Math:get_method("abs", "int"):bind()
---print(abs(-7)) --> 7
---```
---@param receiver? any without it, an instance method's delegate takes the receiver first
---@return function delegate
function method:bind(receiver) end

---A constructor. Constructors inflate as methods do.
---
---```lua
---local Named = vm:loader():define("public class Named", { ["public Named(String)"] = function() end })
---print(Named:get_constructors()[1].parameter_types[1].name) --> java.lang.String
---```
---@class albedo.Constructor: albedo.Member
---@field parameter_types albedo.Class[] reading it loads them
---@field parameter_names string[] as in the JDK, `arg0` and so on for those that have none
---@field has_parameter_names boolean whether every parameter has a name
---@field is_bridge boolean whether it is a compiler's bridge method
---@field is_varargs boolean whether it has Java's varargs, which take an array
---@field return_type albedo.Class `void`
local constructor = {}

---Creates an instance. An error of the body comes wrapped in an `InvocationTargetException`.
---
---```lua
---local Object = vm.boot:load "Object"
---print(Object:is_instance(Object:get_constructor():new_instance())) --> true
---```
---@param ... any the arguments
---@return albedo.Object instance
function constructor:new_instance(...) end

---A field.
---
---```lua
---print(vm:loader():define("class Point", { "public int x" }):get_field("x").type.name) --> int
---```
---@class albedo.Field: albedo.Member
---@field type albedo.Class reading it loads it
---@field is_enum_constant boolean whether it holds a constant of its enum
local field = {}

---Reads the field. Access is checked each time, and a primitive allocates nothing.
---
---```lua
---local Point = vm:loader():define("public class Point", { { "public int x", 3 } })
---print(Point:get_field("x"):get(Point())) --> 3
---```
---@param object any ignored by a static field
---@return any value
function field:get(object) end

---Writes the field. A final one must be made accessible first, and a static final one cannot be written.
---
---```lua
---local Point = vm:loader():define("public class Point", { "public int x" })
---local point = Point()
---Point:get_field("x"):set(point, 9)
---print(point.x) --> 9
---```
---@param object any ignored by a static field
---@param value any
function field:set(object, value) end

---Reads the field as the JDK and .NET do: a primitive is returned in a box.
---
---```lua
---local Point = vm:loader():define("public class Point", { "public int x" })
---print(albedo.class_of(Point:get_field("x"):get_boxed(Point())).name) --> java.lang.Integer
---```
---@param object any ignored by a static field
---@return any box
function field:get_boxed(object) end

---Unsafe accessors: .NET's `UnsafeAccessor`. They skip access checks and nothing else. Each resolves once, at its first
---call, in the owner class only, by exact type or signature. A failed lookup is a `MissingFieldException` or
---`MissingMethodException` that says whether the member is absent, inherited or of another type. `static` in the
---declaration selects a static member. A struct receiver is always by reference.
---
---```lua
---local Box = vm:loader():define("public class Box", { "private int secret" })
---local misspelt = albedo.unsafe.field(Box, "int secrte")
---local _, problem = pcall(misspelt, Box())
---print(problem.kind) --> MissingFieldException
---```
---@class albedo.Unsafe
local albedo_unsafe = {}

---A getter and a setter for a field of any access. With `ref` before the type it is one function instead, from an
---object to a reference, whose `value` reads and writes the field wherever the object moves.
---
---```lua
---local Box = vm:loader():define("public class Box", { "private int secret" })
---local get, set = albedo.unsafe.field(Box, "int secret")
---local box = Box()
---set(box, 42)
---print(get(box)) --> 42
---local secret = albedo.unsafe.field(Box, "ref int secret")
---secret(box).value = secret(box).value + 1
---print(get(box)) --> 43
---```
---@param owner albedo.Class|string
---@param declaration string such as `"int counter"` or `"ref int counter"`
---@param loader? albedo.Loader resolves an owner given by name
---@return function getter or the function that returns a reference
---@return function setter nil with `ref`
function albedo_unsafe.field(owner, declaration, loader) end

---A function that calls a method of any access. It takes the receiver first, unless the method is static.
---
---```lua
---local Box = vm:loader():define("public class Box", {
---  ["private String reveal(int)"] = function(self, times) return ("*"):rep(times) end,
---})
---print(albedo.unsafe.method(Box, "String reveal(int)")(Box(), 3)) --> ***
---```
---@param owner albedo.Class|string
---@param declaration string such as `"String reveal(int)"`
---@param loader? albedo.Loader resolves an owner given by name
---@return function call
function albedo_unsafe.method(owner, declaration, loader) end

---A function that constructs with a constructor of any access.
---
---```lua
---local loader = vm:loader()
---loader:define("class Hidden", { ["private Hidden(int)"] = function() end })
---print(albedo.class_of(albedo.unsafe.constructor("Hidden", "(int)", loader)(1)).name) --> Hidden
---```
---@param owner albedo.Class|string
---@param declaration string such as `"(int)"`
---@param loader? albedo.Loader resolves an owner given by name
---@return function construct
function albedo_unsafe.constructor(owner, declaration, loader) end

---A reference to a field, from an unsafe accessor that is declared with `ref`. It stays valid when the object moves.
---
---```lua
---local Box = vm:loader():define("public class Box", { "private int secret" })
---local secret = albedo.unsafe.field(Box, "ref int secret")(Box())
---secret.value = secret.value + 1
---print(secret.value) --> 1
---```
---@class albedo.FieldReference
---@field value any reads and writes the field
local field_reference = {}
