---@meta _
-- Hot reload and weak maps

---@class albedo.Method
local method = {}

---The method's current body, as a function of the receiver and the arguments, or nil if it has none. A later
---`Class:redefine` does not change it, so a new body can call the one that it replaces. Access is checked as by `bind`.
---
---```lua
---local Greeter = vm:loader():define("public class Greeter", {
---  ["public String greet()"] = function() return "hi" end,
---})
---local previous = Greeter:get_method("greet"):get_body()
---Greeter:redefine { ["public String greet()"] = function(self) return previous(self) .. "!" end }
---print(Greeter():greet()) --> hi!
---```
---@return function? body
function method:get_body() end

---@class albedo.Constructor
local constructor = {}

---As `method:get_body`. The function initializes the instance that it is given. An implicit constructor has no body.
---
---```lua
---local Item = vm:loader():define("public class Item", {
---  "public int id",
---  ["public Item()"] = function(self) self.id = 7 end,
---})
---local previous = Item:get_constructor():get_body()
---Item:redefine { "public int copy", ["public Item()"] = function(self) previous(self) self.copy = self.id end }
---print(Item().copy) --> 7
---```
---@return function? body
function constructor:get_body() end

---@class albedo.Runtime
local vm = {}

---A table whose keys are objects, arrays, classes or loaders. An entry lasts while its key is reachable, in either
---heap, from outside the entry; a value that refers to its own key does not keep it. `vm:collect` removes the others.
---In a plain weak table an entry lasts only while Lua holds the key's userdata.
---
---```lua
---local Node = vm:loader():define("public class Node", { "public Node next" })
---local notes, head = vm:create_weak_map(), Node()
---head.next = Node()
---notes[head.next] = "kept"
---notes[Node()] = "dropped"
---vm:collect()
---for _, note in pairs(notes) do print(note) end --> kept
---```
---@return table<albedo.Object|albedo.Array|albedo.Class|albedo.Loader, any> map
function vm:create_weak_map() end
