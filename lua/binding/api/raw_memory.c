#include "binding/api/raw_memory.h"

#include "binding/api/array.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/native_symbol.h"
#include "binding/marshal/owned_views.h"
#include "binding/marshal/pointer_slots.h"
#include "binding/marshal/struct_view.h"
#include "binding/marshal/view_location.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"
#include "binding/support/module_state.h"
#include "binding/support/userdata_type.h"
#include "model/limits.h"
#include "model/link.h"
#include "parser/c_declaration.h"

static constexpr size_t UNKNOWN_SIZE = SIZE_MAX;

static bool to_memory(lua_State *L, int index, StringView *memory) {
  *memory = (StringView){nullptr, UNKNOWN_SIZE};
  if (lua_islightuserdata(L, index)) {
    memory->bytes = lua_touserdata(L, index);
    return true;
  }
  BindingState *binding;
  UserdataType userdata_type = get_userdata_type(L, index, &binding);
  if (userdata_type == USERDATA_SYMBOL) memory->bytes = (const char *)to_method_implementation(L, index).function;
  if (!binding) return lua_isnoneornil(L, index) || userdata_type == USERDATA_SYMBOL;
  const Class *pointer = binding_check(L, binding)->runtime->universe.primitives[PRIMITIVE_POINTER];
  Value value = to_value(L, binding, index);
  RawValue raw_value;
  if (!value_to_raw(pointer, &value, &raw_value))
    binding_raise(L, binding, set_type_mismatch_error(pointer, &value, "argument %d", index));
  memory->bytes = raw_value.pointer;
  to_bytes(L, binding, index, memory);
  return true;
}

/* The address of element `element_index`, counted from 0, of the memory at `index`. Each element has size `bytes`. */
static char *check_address(lua_State *L, int index, lua_Integer element_index, size_t bytes) {
  StringView memory;
  if (!to_memory(L, index, &memory)) raise_argument_error(L, nullptr, index, "pointer");
  if (!memory.bytes) error_raise(L, ALBEDO_NULL_POINTER, "the pointer is nil");
  if (memory.length != UNKNOWN_SIZE && bytes && (element_index < 0 || (uint64_t)element_index >= memory.length / bytes))
    error_raise(L, ALBEDO_ARRAY_INDEX, "item %lld of %zu bytes is out of bounds for %zu bytes", element_index, bytes,
                memory.length);
  return (char *)((uintptr_t)memory.bytes + (uintptr_t)element_index * bytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* The primitive that a C type such as "uint32_t" or "void *" stands for, or PRIMITIVE_COUNT. */
[[gnu::noinline]] static Primitive find_c_primitive(StringView name) {
  const char *standard_name = find_standard_typedef(name);
  if (standard_name) return find_primitive(string_view_of(standard_name));
  ExpansionBuffer buffer;
  Error error;
  TypeSyntax type;
  Status status =
      declaration_parse_c_type(name, &(CDialect){&(AliasTable){}, C_USAGE_FIELD, .buffer = &buffer}, &error, &type);
  return status || type.dimensions ? PRIMITIVE_COUNT : find_primitive(type.name);
}

static const PrimitiveInfo *check_primitive(lua_State *L, int index) {
  BindingState *binding;
  StringView name = get_userdata_type(L, index, &binding) == USERDATA_CLASS
                        ? symbol_get_text(check_class(L, binding_check(L, binding), index)->name)
                        : check_string(L, index);
  Primitive primitive = find_primitive(name);
  if (primitive == PRIMITIVE_COUNT) primitive = find_c_primitive(name);
  if (primitive == PRIMITIVE_COUNT || primitive == PRIMITIVE_VOID)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "'%.*s' is not a primitive type; for a struct use Struct:at(pointer)",
                STRING_VIEW_ARGS(name));
  return &primitive_table[primitive];
}

static lua_Integer get_optional_index(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? 0 : check_integer(L, index);
}

static int peek_value(lua_State *L) {
  const PrimitiveInfo *type = check_primitive(L, 2);
  const char *address = check_address(L, 1, get_optional_index(L, 3), type->bytes);
  Value value = value_from_raw(type->scalar, raw_value_load(type->scalar, address));
  push_plain_value(L, &value);
  return 1;
}

/* A pointer that is stored in a buffer or a struct keeps its target alive, whatever the type of those bytes. */
static void prepare_pointer_store(lua_State *L, int memory_index, int value_index) {
  BindingState *binding, *value_binding;
  get_userdata_type(L, memory_index, &binding);
  if (!binding || lua_isnoneornil(L, value_index)) return;
  get_userdata_type(L, value_index, &value_binding);
  if (value_binding && value_binding != binding)
    raise_argument_error(L, binding_check(L, binding), value_index, "pointer");
  declare_pointer_slots(L, binding_check(L, binding), memory_index);
  register_pointer_target(L, binding, value_index);
}

static int poke_value(lua_State *L) {
  const PrimitiveInfo *type = check_primitive(L, 2);
  if (type->scalar == SCALAR_POINTER) prepare_pointer_store(L, 1, 3);
  StringView memory;
  Value value = {.kind = ALBEDO_FOREIGN};
  if (type->scalar == SCALAR_POINTER && to_memory(L, 3, &memory))
    value = value_from_raw(SCALAR_POINTER, (RawValue){.pointer = (void *)memory.bytes});
  else if (!lua_isuserdata(L, 3))
    value = to_value_slow(L, nullptr, 3);
  RawValue raw_value;
  if (!value_to_scalar(type->scalar, &value, &raw_value))
    raise_argument_error(L, nullptr, 3, lua_pushfstring(L, "a value that fits %s", type->name));
  raw_value_store(type->scalar, check_address(L, 1, get_optional_index(L, 4), type->bytes), raw_value);
  return 0;
}

/* The address for peek or poke, if it is given a light userdata and a primitive's name, and the element's index is
   absent or is the integer argument `index_position`. Otherwise nullptr. */
[[gnu::always_inline]] static inline char *get_address_fast(lua_State *L, const StackSlot *function, int index_position,
                                                            Scalar *scalar) {
  ptrdiff_t count = stack_get_top(L) - function - 1;
  bool has_index = count == index_position;
  if ((has_index ? !slot_has_tag(function + index_position, TAG_INTEGER) : count != index_position - 1) ||
      !slot_has_tag(function + 1, TAG_POINTER) || !slot_has_tag(function + 2, TAG_SHORT_STRING))
    return nullptr;
  Primitive primitive = find_primitive(slot_get_string(function + 2));
  RawValue address = slot_get_value(function + 1);
  if (primitive == PRIMITIVE_COUNT || primitive == PRIMITIVE_VOID || !address.pointer) return nullptr;
  *scalar = primitive_table[primitive].scalar;
  if (has_index) address.bits += slot_get_value(function + index_position).bits * primitive_table[primitive].bytes;
  return address.pointer;
}

static int peek_value_fast(lua_State *L) {
  Scalar scalar;
  const char *address = get_address_fast(L, get_stack_slot(L, 0), 3, &scalar);
  if (UNLIKELY(!address)) {
    check_argument_count(L, "peek", 3);
    return peek_value(L);
  }
  slot_load(stack_get_top(L) - 1, scalar, address);
  return 1;
}

static int poke_value_fast(lua_State *L) {
  Scalar scalar;
  char *address = get_address_fast(L, get_stack_slot(L, 0), 4, &scalar);
  if (LIKELY(address && slot_store(get_stack_slot(L, 3), scalar, address))) return 0;
  check_argument_count(L, "poke", 4);
  return poke_value(L);
}

static int read_string(lua_State *L) {
  StringView memory;
  if (lua_type(L, 1) == LUA_TSTRING && lua_isnoneornil(L, 2)) { /* a `const char *` that is converted already */
    lua_pushstring(L, lua_tostring(L, 1));
    return 1;
  }
  if (!to_memory(L, 1, &memory)) raise_argument_error(L, nullptr, 1, "pointer");
  lua_Integer length = lua_isnoneornil(L, 2) ? -1 : check_integer(L, 2);
  if (length < 0 && !lua_isnoneornil(L, 2)) raise_argument_error(L, nullptr, 2, "a length of 0 or more");
  const char *bytes = length ? check_address(L, 1, 0, length < 0 ? 0 : (size_t)length) : "";
  if (length < 0) length = (lua_Integer)(memory.length == UNKNOWN_SIZE ? strlen(bytes) : strnlen(bytes, memory.length));
  lua_pushlstring(L, bytes, (size_t)length);
  return 1;
}

static int create_pointer(lua_State *L) {
  StringView memory = {.length = UNKNOWN_SIZE};
  RawValue address;
  lua_Integer offset = lua_gettop(L) < 2 ? 0 : get_optional_index(L, 2);
  if (lua_isinteger(L, 1))
    address.integer = lua_tointeger(L, 1);
  else if (lua_type(L, 1) == LUA_TNUMBER)
    address.integer = check_integer(L, 1);
  else if (!lua_isnone(L, 1) && to_memory(L, 1, &memory))
    address.pointer = (void *)memory.bytes;
  else
    raise_argument_error(L, nullptr, 1, "an integer, or a value that fits pointer");
  if (offset && lua_isnil(L, 1)) error_raise(L, ALBEDO_NULL_POINTER, "the pointer is nil, and cannot have an offset");
  if (memory.length != UNKNOWN_SIZE && (uint64_t)offset > memory.length)
    error_raise(L, ALBEDO_ARRAY_INDEX, "byte offset %lld is out of bounds for %zu bytes", offset, memory.length);
  address.bits += (uint64_t)offset;
  Value value = value_from_raw(SCALAR_POINTER, address);
  push_plain_value(L, &value);
  return 1;
}

/* As to_memory, but also for memory that may move, so the result is valid only until the next allocation. */
static StringView check_transient_memory(lua_State *L, int index) {
  BindingState *binding;
  StringView memory;
  Elements elements;
  get_userdata_type(L, index, &binding);
  if (binding && to_elements(L, binding_check(L, binding), index, &elements) && class_is_reference(elements.type))
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "argument %d: an array of %s holds references, not raw memory", index,
                elements.type->name->text);
  if (!(binding && to_bytes(L, binding, index, &memory)) && !to_memory(L, index, &memory))
    raise_argument_error(L, nullptr, index, "a pointer, an array or a struct");
  return memory;
}

static void check_copied_range(lua_State *L, const char *role, StringView memory, lua_Integer byte_count) {
  if (!memory.bytes && byte_count) error_raise(L, ALBEDO_NULL_POINTER, "the %s is nil", role);
  if ((uint64_t)byte_count > memory.length)
    error_raise(L, ALBEDO_ARRAY_INDEX, "byte count %lld is out of bounds for a %s of %zu bytes", byte_count, role,
                memory.length);
}

static int copy_memory(lua_State *L) {
  StringView target = check_transient_memory(L, 1);
  StringView source = lua_type(L, 2) == LUA_TSTRING ? check_string(L, 2) : check_transient_memory(L, 2);
  lua_Integer byte_count =
      lua_isnoneornil(L, 3) && source.length != UNKNOWN_SIZE ? (lua_Integer)source.length : check_integer(L, 3);
  if (byte_count < 0) error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "byte count %lld is negative", byte_count);
  check_copied_range(L, "target", target, byte_count);
  check_copied_range(L, "source", source, byte_count);
  if (byte_count) memmove((char *)target.bytes, source.bytes, (size_t)byte_count);
  return 0;
}

/* Pushes a view of `address`, which lies in the memory at `index`. */
static void push_memory_view(lua_State *L, BindingState *binding, ValueType type, int index, char *address) {
  int owner_index = test_userdata(L, binding, index, USERDATA_OWNED_POINTER) ? index : 0;
  if (owner_index) owned_views_prepare(L, binding, owner_index);
  push_overlay(L, binding, type, (FieldLocation){address, nullptr, nullptr}, owner_index);
}

static void check_same_runtime(lua_State *L, const BindingState *binding, int index) {
  BindingState *owner;
  if (get_userdata_type(L, index, &owner) != USERDATA_NONE && owner != binding)
    raise_argument_error(L, binding, index, "pointer");
}

int create_struct_overlay(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Class *type = check_class(L, binding, 1);
  if (type->kind != CLASS_STRUCT) error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "%s is not a struct", type->name->text);
  CHECK(binding, class_link(type));
  lua_Integer element_index = get_optional_index(L, 3);
  lua_settop(L, 2);
  check_same_runtime(L, binding, 2);
  push_memory_view(L, binding, (ValueType){type, 0}, 2, check_address(L, 2, element_index, type->bytes));
  return 1;
}

int create_array_overlay(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  lua_settop(L, 4);
  binding_reserve_metadata(L, binding);
  Class *element = check_type(L, binding, 2, nullptr);
  if (class_is_reference(element) || element->scalar == SCALAR_VOID)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "raw memory holds primitives or structs, not %s", element->name->text);
  if (element->kind == CLASS_STRUCT) CHECK(binding, class_link(element));
  lua_Integer length = check_integer(L, 4);
  if (length < 0 || length > MAX_ARRAY_LENGTH)
    error_raise(L, length < 0 ? ALBEDO_NEGATIVE_SIZE : ALBEDO_ILLEGAL_ARGUMENT,
                "the length of a view is from 0 to %d, not %lld", MAX_ARRAY_LENGTH, length);
  check_same_runtime(L, binding, 3);
  StringView memory;
  if (!to_memory(L, 3, &memory)) raise_argument_error(L, binding, 3, "pointer");
  if (!length) { /* a view of length 0 is a struct */
    lua_remove(L, 3);
    return buffer_new(L);
  }
  if ((uint64_t)length * element->bytes > memory.length)
    error_raise(L, ALBEDO_ARRAY_INDEX, "length %lld of %s, with %u bytes each, is out of bounds for %zu bytes", length,
                element->name->text, element->bytes, memory.length);
  push_memory_view(L, binding, (ValueType){element, (uint32_t)length}, 3, check_address(L, 3, 0, 0));
  return 1;
}

void raw_memory_open(lua_State *L) {
  static const FunctionSpec functions[] = {{"peek", peek_value, 3},         {"poke", poke_value, 4},
                                           {"string", read_string, 2},      {"pointer", create_pointer, 2},
                                           {"copy_memory", copy_memory, 3}, {}};
  push_module_state(L);
  register_functions(L, functions, get_module_state(L)->uses_lua_internals);
  static const FunctionSpec fast_functions[] = {
      {"peek", peek_value_fast, UNLIMITED_ARGUMENTS}, {"poke", poke_value_fast, UNLIMITED_ARGUMENTS}, {}};
  push_module_state(L);
  register_functions(L, get_module_state(L)->uses_lua_internals ? fast_functions : nullptr, true);
}
