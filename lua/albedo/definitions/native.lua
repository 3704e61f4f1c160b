---@meta _
-- C functions and raw memory

---A shared library. `lib.name` is its C function of that name, to use as a body; that keeps the library loaded. A
---host may give a light userdata as a body instead. C functions and raw pointers are trusted as declared: a wrong
---declaration can corrupt memory.
---
---A declaration lists every C parameter. So an instance method or a constructor names its receiver, as Java allows:
---`"public int bump(Counter this, int by)"`. C gets a pointer to the fields, laid out as a C struct whose first member
---is the superclass's. It must not touch reference fields.
---
---A `String` is a `const char *`; a result is copied and never freed. An array is a pointer to its first element. Both
---stay valid until the call returns, even if it calls back into Lua. `ref` on a primitive takes a value, and returns
---the new one as an extra result. Variadic types follow the ellipsis: `"int snprintf(ubyte[], size_t, String, ... int,
---double)"`.
---
---```lua
---local Math = vm:loader():define("public class Math", {
---  ["public static double frexp(double, ref int)"] = albedo.library("m").frexp,
---})
---print(Math.static.frexp(48, 0)) --> 0.75 6
---```
---@class albedo.Library
---@field [string] userdata
local lib = {}

---@class albedo
local albedo = {}

---Opens a shared library. A path whose file was rebuilt gives the new code. A missing library or symbol is an
---`UnsatisfiedLinkError` with the system's reason.
---
---```lua
---local crc32 = vm:import(albedo.library "z", "ulong crc32(ulong, String, uint)")
---print(("%x"):format(crc32(0, "123456789", 9))) --> cbf43926
---```
---@param name? string a short name (`"m"`, `"z"`), a soname or a path; with none, the process itself
---@return albedo.Library library
function albedo.library(name) end

---Closes a library, which unloads once no symbol, method or `ref` result uses it. Looking up a symbol in it is then an
---error. A library that is not closed stays loaded until its file is replaced or removed.
---
---```lua
---local zlib = albedo.library "z"
---albedo.close_library(zlib)
---print(zlib) --> library (closed)
---```
---@param library albedo.Library
function albedo.close_library(library) end

---The address of a library's variable or function. It is valid while the library is loaded.
---
---```lua
---print(albedo.peek(albedo.get_symbol_address(albedo.library "c", "optind"), "int")) --> 1
---```
---@param library albedo.Library
---@param name string
---@return lightuserdata pointer
function albedo.get_symbol_address(library, name) end

---The `errno` of the last C call. It is saved and restored around finalizers, hooks and event handlers.
---
---```lua
---local chdir = vm:import(albedo.library(), "int chdir(String)")
---print(chdir "/no/such/directory", albedo.errno()) --> -1 2
---```
---@return integer errno
function albedo.errno() end

---A pointer with this address, plus `byte_offset`. A `pointer` parameter or field accepts it, a buffer, a free-standing
---struct, a light userdata and nil. NULL from C becomes nil. An offset into a buffer or a struct is checked against its
---size; the result has no type and no bounds, and does not keep `base` alive.
---
---```lua
---local snprintf = vm:import(albedo.library(), "int snprintf(ubyte[], size_t, String, ... pointer)")
---local text = vm:array("ubyte", 32)
---print(text:string(snprintf(text, #text, "%p", albedo.pointer(255)))) --> 0xff
---```
---@param base any an integer, or a value that converts to `pointer`
---@param byte_offset? integer
---@return lightuserdata pointer
function albedo.pointer(base, byte_offset) end

---Copies bytes, as `memmove` does. The count is checked against each side whose size is known.
---
---```lua
---local bytes = vm:buffer("byte", "hello")
---albedo.copy_memory(albedo.pointer(bytes, 1), "ipp", 3)
---print(bytes:string()) --> hippo
---```
---@param target any a pointer, a struct, or an array of primitives or structs
---@param source any the same, or a string
---@param byte_count? integer by default, all of a source whose size is known
function albedo.copy_memory(target, source, byte_count) end

---Reads raw memory.
---
---```lua
---print(albedo.peek(vm:buffer("int", { 10, 20 }), "int", 1)) --> 20
---```
---@param pointer any
---@param type string a primitive type
---@param index? integer counts elements from 0
---@return any value
function albedo.peek(pointer, type, index) end

---Writes raw memory.
---
---```lua
---local cells = vm:buffer("int", 2)
---albedo.poke(cells, "int", 7, 1)
---print(cells[2]) --> 7
---```
---@param pointer any
---@param type string a primitive type
---@param value any
---@param index? integer counts elements from 0
function albedo.poke(pointer, type, value, index) end

---Copies raw memory into a Lua string.
---
---```lua
---print(albedo.string(vm:buffer("byte", "one\0two"))) --> one
---```
---@param pointer any
---@param length? integer by default, up to the first NUL
---@return string
function albedo.string(pointer, length) end

---@class albedo.Runtime
local vm = {}

---A plain Lua function that calls a C function, with no class. The declaration may be pasted from a header.
---
---```lua
---local hypot = vm:import(albedo.library "m", "double hypot(double, double)")
---print(hypot(3, 4)) --> 5.0
---```
---@param library albedo.Library|any or else the function itself: a symbol, a light userdata or a callback
---@param declaration string for a function pointer, it needs no name
---@param loader? albedo.Loader the one that knows the types in the declaration; `vm.app` by default
---@return function
function vm:import(library, declaration, loader) end

---Declares the typedefs, macros, enums, structs, unions, functions and variables in a piece of a C header. Typedefs,
---macros and enum constants then apply to every import, callback and struct of the runtime.
---
---```lua
---local zlib = vm:declare_c([[
---  #define ZEXPORT
---  typedef unsigned long uLong;
---  uLong ZEXPORT crc32(uLong crc, const unsigned char *buf, unsigned len);
---]], albedo.library "z")
---print(zlib.crc32(0, "a\0b", 3)) --> 367556721
---```
---@param text string
---@param library? albedo.Library has the functions and variables, if the text declares any
---@param loader? albedo.Loader defines the structs; `vm.app` by default
---@return table<string, any> names each function, struct class, numeric constant and variable's address, by its name
function vm:declare_c(text, library, loader) end

---A C function pointer to a Lua function, with no class. It works until it is closed.
---
---```lua
---local compare <close> = vm:create_callback("int (*)(const void *, const void *)", function(a, b)
---  return albedo.peek(a, "int") - albedo.peek(b, "int")
---end)
---local numbers = vm:array("int", { 3, 1, 2 })
---vm:import(albedo.library(), "void qsort(void *, size_t, size_t, pointer)")(numbers, 3, 4, compare)
---print(numbers[1], numbers[2], numbers[3]) --> 1 2 3
---```
---@param declaration string a prototype, a function pointer type, or a typedef of one
---@param fn function or any callable value
---@param loader? albedo.Loader the one that knows the types in the declaration; `vm.app` by default
---@return albedo.Callback callback
function vm:create_callback(declaration, fn, loader) end

---Gives a pointer a destructor, which runs once: when the result is closed or collected, or when the runtime closes.
---
---```lua
---local libc = albedo.library()
---local copy <close> = vm:create_owned_pointer(vm:import(libc, "char *strdup(const char *s);") "text", libc.free)
---print(albedo.string(copy)) --> text
---```
---@param pointer any a value that converts to `pointer`; nil is a `NullPointerException`
---@param destructor function|userdata gets `pointer`. A library's symbol is called as `void (void *)`
---@return albedo.OwnedPointer owned
function vm:create_owned_pointer(pointer, destructor) end

---A view of raw memory as an array, indexed from 1. It keeps a buffer, a struct or an owned pointer alive.
---
---```lua
---local bytes = vm:buffer("ubyte", 8)
---vm:view_array("uint32_t", bytes, 2)[2] = 0x01020304
---print(bytes[5]) --> 4
---```
---@param type string|albedo.Class a primitive or a struct
---@param pointer any
---@param length integer in elements
---@return albedo.Array view
function vm:view_array(type, pointer, length) end

---An array that never moves, for a pointer that C keeps after the call.
---
---```lua
---local strtok = vm:import(albedo.library(), "String strtok(pointer, String)")
---local text = vm:buffer("byte", "a,b\0")
---strtok(text, ",")
---vm:collect()
---print(strtok(nil, ",")) --> b
---```
---@param type string of the elements
---@param contents integer|any[]|string a length, the elements, or for bytes a string
---@return albedo.Array buffer
function vm:buffer(type, contents) end

---@class albedo.Class
---A struct's size in bytes, as C's `sizeof` gives it.
---
---```lua
---print(vm:loader():define("struct Pair", { "byte tag", "double value" }).size) --> 16
---```
---@field size integer
local Class = {}

---A view of raw memory as this struct.
---
---```lua
---local Pair = vm:loader():define("public struct Pair", { "public int first", "public int second" })
---local cells = vm:buffer("int", { 1, 2 })
---print(Pair:at(cells).second) --> 2
---```
---@param pointer any
---@param index? integer in an array of them, counted from 0
---@return albedo.Struct view
function Class:at(pointer, index) end

---@class albedo.Method
local method = {}

---A C function pointer to the method. An error in the method is reported at once, as a `"callback_error"` event or else
---on standard error, and is raised when the C function that called it returns.
---
---```lua
---local Order = vm:loader():define("public class Order", {
---  ["public static int compare(pointer, pointer)"] = function(a, b)
---    return albedo.peek(a, "int") - albedo.peek(b, "int")
---  end,
---})
---local compare = Order:get_method("compare", "pointer", "pointer"):pointer()
---local numbers = vm:array("int", { 3, 1, 2 })
---vm:import(albedo.library(), "void qsort(int[], size_t, size_t, pointer)")(numbers, 3, 4, compare)
---print(numbers[1], numbers[2], numbers[3]) --> 1 2 3
---```
---@param receiver? any for an instance method
---@return albedo.Callback callback
function method:pointer(receiver) end

---A C function pointer. It converts to `pointer`, and is valid until it or its runtime is closed. Until then it keeps
---its class and its receiver alive.
---
---```lua
---local Hooks = vm:loader():define("public class Hooks", { ["public static void once()"] = function() print "hi" end })
---local once = Hooks:get_method("once"):pointer()
---vm:import(albedo.library(), "int pthread_once(ref int, pointer)")(0, once) --> hi
---```
---@class albedo.Callback
local callback = {}

---Frees the function pointer, unless another open callback has the same method and receiver. C must not call it again.
---
---```lua
---local Hooks = vm:loader():define("public class Hooks", { ["public static void tick()"] = function() end })
---Hooks:get_method("tick"):pointer():close()
---```
function callback:close() end

---A pointer with a destructor, from `vm:create_owned_pointer`. It converts to `pointer` until it is closed, and a
---`<close>` variable closes it.
---
---```lua
---do
---  local handle <close> = vm:create_owned_pointer(albedo.pointer(1), function() print "freed" end)
---end --> freed
---```
---@class albedo.OwnedPointer
---The value that it was created from, such as a view of a struct.
---
---```lua
---print(vm:create_owned_pointer(albedo.pointer(1), type).pointer == albedo.pointer(1)) --> true
---```
---@field pointer any
local owned = {}

---Runs the destructor, unless it has run or `release` was called.
---
---```lua
---vm:create_owned_pointer(albedo.pointer(1), function() print "freed" end):close() --> freed
---```
function owned:close() end

---Gives up ownership, so that the destructor never runs.
---
---```lua
---print(vm:create_owned_pointer(albedo.pointer(1), error):release() == albedo.pointer(1)) --> true
---```
---@return any pointer
function owned:release() end
