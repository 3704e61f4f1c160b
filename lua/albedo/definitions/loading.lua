---@meta _
-- Loaders and declarations

---A class loader. A class or a package is identified by its name and its defining loader. A loader is alive while it,
---one of its classes or one of their instances is reachable; after that a full collection unloads it.
---
---```lua
---local one, two = vm:loader():define("class Same", {}), vm:loader():define("class Same", {})
---print(one == two) --> false
---```
---@class albedo.Loader
---The loader's name, for reports and messages.
---
---```lua
---print(vm:loader({ name = "plugin" }).name) --> plugin
---```
---@field name string
---The loader that it delegates to. `vm.boot` has none.
---
---```lua
---print(vm:loader().parent == vm.app) --> true
---```
---@field parent? albedo.Loader
---Whether `loader:close` has been called.
---
---```lua
---print(vm.app.closed) --> false
---```
---@field closed boolean
local loader = {}

---Defines a class. The header has Java's syntax: `"public final class a.B extends a.A implements a.I"`, or an
---`interface`, `enum`, `record` or `@interface`. Generics are erased. `"struct a.Vec"`, `"packed struct a.Header"` and
---`"union a.Word"` have C's layout. Names are binary names, such as `a.Map$Entry`. A simple name is resolved in the
---class's own package, then in the unnamed package, then in `java.lang`. Supertypes are loaded now, and the types in
---members at first use.
---
---A member is a Java declaration; parameter names and `throws` are optional. Write it in the list part, as a string or
---as `{ declaration, body }`, or else as `[declaration] = body`. Keyed members are taken in sorted order, so instance
---fields go in the list part, in layout order. A body is a C function, or a Lua function that takes `self` first unless
---it is static. For a field it is the initial value. `static = function(class) end` is the class initializer, run once
---at the first active use. If it fails, each later use is a `NoClassDefFoundError` whose `cause` describes the failure.
---
---Each instance gets a copy of its initial values, so a table, an array, an object or another mutable value is an error
---there: assign it in the constructor. Structs and inline arrays are copied. Static fields take any value.
---
---The checks are the JVM's, not javac's: members may differ in type alone, a concrete class may keep abstract methods,
---an override may narrow access, and a constructor need not call `super`. An interface's members are public by default,
---and its methods abstract unless they have a body. Calling a concrete method with no body is an
---`UnsatisfiedLinkError`. A class that declares no constructor gets a public one.
---
---```lua
---local Point = vm:loader():define("public class geo.Point", {
---  "public int x",
---  "private int y",
---  ["public Point(int, int)"] = function(self, x, y) self.x, self.y = x, y end,
---  ["public int sum()"] = function(self) return self.x + self.y end,
---  ["public static double cos(double)"] = albedo.library("m").cos,
---})
---print(Point(3, 4):sum(), Point.static.cos(0)) --> 7 1.0
---```
---@param header string
---@param members? table
---@param options? albedo.DefineOptions
---@return albedo.Class class
function loader:define(header, members, options) end

---Loads a class by name, as `Class.forName` does. It delegates, and records this loader in the dictionary as an
---initiating loader. A name that no loader finds is a `ClassNotFoundException`. If a `path` file or `find` defines the
---class and then fails, each later attempt is a `NoClassDefFoundError`; retry with a new loader.
---
---```lua
---print(vm:loader():load("String").loader == vm.boot) --> true
---```
---@param name string
---@param options? albedo.LoadOptions
---@return albedo.Class class
function loader:load(name, options) end

---The class that the dictionary has for this loader and binary name, as `findLoadedClass` gives it. It loads nothing.
---
---```lua
---local child = vm:loader()
---print(child:find_loaded "java.lang.String") --> nil
---child:load "java.lang.String"
---print(child:find_loaded("java.lang.String").name) --> java.lang.String
---```
---@param name string
---@return albedo.Class? class
function loader:find_loaded(name) end

---Closes the loader and its jars. It defines no more classes, and `vm:leaks()` lists it while it stays alive.
---
---```lua
---local plugin = vm:loader { name = "plugin" }
---plugin:close()
---print(vm:leaks()[1].loader) --> plugin
---```
function loader:close() end

---@class albedo.Runtime
local vm = {}

---Creates a loader.
---
---```lua
---local lazy = vm:loader {
---  name = "lazy",
---  find = function(loader, name) return loader:define("public class " .. name, {}) end,
---}
---print(lazy:load("any.Name").loader.name) --> lazy
---```
---@param options? albedo.LoaderOptions
---@return albedo.Loader loader
function vm:loader(options) end

---The options of `vm:loader`.
---
---```lua
---local parent = vm:loader()
---parent:define("public class Shared", {})
---local child = vm:loader {
---  parent = parent,
---  order = "child-first",
---  find = function(loader, name) return name == "Shared" and loader:define("public class Shared", {}) or nil end,
---}
---print(child:load("Shared").loader == child) --> true
---```
---@class albedo.LoaderOptions
---@field name? string for reports and messages
---@field parent? albedo.Loader by default `vm.app`
---@field order? "parent-first"|"child-first" the delegation order; by default parent first
---@field classpath? string|string[] directories, jars and `lib/*`, as `java -cp` takes them; searched before `path`
---@field path? string Lua files, as in `package.path`; each gets the loader as `...`, and that loader's own globals
---@field find? fun(loader: albedo.Loader, name: string): albedo.Class? any loader's class, or nil; errors propagate
local loader_options = {}

---The options of `loader:define`.
---
---```lua
---local loader = vm:loader()
---loader:define("class Lambda", {}, { hidden = true })
---print(loader:find_loaded "Lambda") --> nil
---```
---@class albedo.DefineOptions
---@field hidden? boolean a hidden class has no dictionary entry, never inflates, and can unload before its loader
local define_options = {}

---The options of `loader:load`.
---
---```lua
---local loader = vm:loader()
---loader:define("class Driver", { static = function() print "registered" end })
---loader:load("Driver", { initialize = true }) --> registered
---```
---@class albedo.LoadOptions
---@field initialize? boolean whether to run the class initializer now
local load_options = {}
