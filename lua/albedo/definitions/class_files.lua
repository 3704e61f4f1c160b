---@meta _
-- Class files and linkage

---@class albedo.Loader
local loader = {}

---Defines a class from the bytes of a class file, of JDK 25 or earlier. No bytecode runs: its `<clinit>` is skipped,
---and a method has no body until `Class:redefine` gives it one. A damaged file is a `ClassFormatError`, and a newer one
---an `UnsupportedClassVersionError`.
---
---```lua
---local constants = string.pack(">I2 Bs2 BI2 Bs2 BI2", 5, 1, "a/Empty", 7, 1, 1, "java/lang/Object", 7, 3)
---local body = string.pack(">" .. ("I2"):rep(7), 0x21, 2, 4, 0, 0, 0, 0)
---print(vm:loader():define_class_file("\xCA\xFE\xBA\xBE\0\0\0\52" .. constants .. body)) --> class a.Empty
---```
---@param bytes string
---@return albedo.Class class
function loader:define_class_file(bytes) end

---Loads every class file of this loader, and reports each reference that a JVM would fail to link. It prints grouped by
---jar and cause, and shows its progress on a terminal. References to the JDK's classes need the option `jdk`.
---
---A row is one failure of one class. It has `kind`, such as `"NoSuchMethodError"`, and `message`; `class`, `method` and
---`code_source`, which make the reference; `target_class`, `target_member` and `target_source`; and `working_copy`, the
---jar whose shadowed copy would have linked. The report also has `class_count`, `reference_count`, `unchecked_count`,
---`missing_paths`, and `shadowed`, whose rows have `class`, `code_source`, `shadowed_source` and `is_identical`.
---
---```lua
---local java = albedo.new { jdk = "/usr/lib/jvm/default-java" }
---print(#java:loader({ classpath = "/usr/share/java/commons-lang3.jar" }):check_linkage()) --> 0
---```
---@return albedo.Report report
function loader:check_linkage() end

---@class albedo.Class
---The jar or the directory that its class file was read from, or the JDK's module, as in `"jrt:/java.base"`. It is nil
---for any other class.
---
---```lua
---local library = vm:loader { classpath = "/usr/share/java/commons-lang3.jar" }
---print(library:load("org.apache.commons.lang3.BitField").code_source) --> /usr/share/java/commons-lang3.jar
---```
---@field code_source? string
local Class = {}
