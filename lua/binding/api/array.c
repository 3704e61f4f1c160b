#include "binding/api/array.h"

#include "binding/api/member_access.h"
#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/array_elements.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/struct_view.h"
#include "binding/marshal/view_location.h"
#include "binding/marshal/view_table.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/userdata_type.h"
#include "model/instance.h"

static Elements check_array(lua_State *L, const BindingState *binding) {
  Elements elements;
  if (!to_elements(L, binding, 1, &elements)) raise_argument_error(L, binding, 1, "array");
  return elements;
}

static FieldLocation locate_element(Elements elements, uint64_t element_index) {
  ASSERT(element_index < elements.length);
  elements.first.address += element_index * class_get_slot_size(elements.type);
  return elements.first;
}

static int create_array(lua_State *L, bool immovable) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  Class *element = check_type(L, binding, 2, nullptr), *array_class;
  int source_type = lua_type(L, 3);
  if (source_type == LUA_TSTRING ? !is_byte_type(element) : source_type != LUA_TNUMBER && source_type != LUA_TTABLE)
    raise_argument_error(L, binding, 3, is_byte_type(element) ? "a length, a list or a string" : "a length or a list");
  lua_Integer length = source_type == LUA_TNUMBER  ? check_integer(L, 3)
                       : source_type == LUA_TTABLE ? get_list_length(L, 3)
                                                   : (lua_Integer)lua_rawlen(L, 3);
  size_t bytes;
  lua_settop(L, 3);
  if (!element->array_class) binding_reserve_metadata(L, binding);
  CHECK(binding, array_prepare(element, length, immovable, &array_class, &bytes));
  add_lua_gc_debt(L, binding, bytes <= binding->runtime->universe.options.heap ? bytes : 0);
  if (immovable) CHECK(binding, runtime_ensure_immovable_capacity(binding->runtime, bytes));
  binding_ensure_capacity_slow(L, binding, immovable ? 0 : bytes, 0);
  ObjectProxy *proxy = proxy_reserve(L, binding, USERDATA_ARRAY);
  Object *array;
  CHECK(binding, array_create(array_class, (uint64_t)length, immovable, &array));
  proxy->class_proxy = array_class->embedder_data;
  proxy_attach(L, binding, proxy, USERDATA_ARRAY, array);
  if (source_type == LUA_TSTRING) memcpy(((Array *)array)->elements, lua_tostring(L, 3), (size_t)length);
  for (lua_Integer i = 0; source_type == LUA_TTABLE && i < length; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 3, i + 1);
    Value value = prepare_element_value(L, binding, element, i + 1, 5);
    CHECK(binding, value_store(element, get_element_location(element, *proxy->slot, (uint64_t)i), &value));
  }
  return 1;
}

int array_new(lua_State *L) { return create_array(L, false); }
int buffer_new(lua_State *L) { return create_array(L, true); }

static uint64_t check_element_index(lua_State *L, BindingState *binding, const Elements *elements) {
  lua_Integer element_index = check_integer(L, 2);
  CHECK(binding, array_check_index(&binding->runtime->universe, element_index, 1, elements->length));
  return (uint64_t)element_index - 1;
}

static int index_general(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Elements elements = check_array(L, binding);
  if (lua_type(L, 2) == LUA_TSTRING) {
    push_type_members(L, binding, USERDATA_ARRAY);
    lua_pushvalue(L, 2);
    return lua_rawget(L, -2) != LUA_TNIL ? 1 : index_instance_member(L, binding, elements.class_proxy);
  }
  if (lua_isinteger(L, 2) && (uint64_t)lua_tointeger(L, 2) == elements.length + 1) return 0; /* ends ipairs */
  Value value = value_load(elements.type, locate_element(elements, check_element_index(L, binding, &elements)));
  push_value(L, binding, &value, 1);
  return 1;
}

static int assign_general(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Elements elements = check_array(L, binding);
  uint64_t element_index = check_element_index(L, binding, &elements);
  lua_settop(L, 3);
  int storage_index = 0;
  Value value;
  FieldLocation location;
  do {
    value = prepare_element_value(L, binding, elements.type, (lua_Integer)element_index + 1, 3);
    location = locate_element(check_array(L, binding), element_index);
  } while (elements.type->kind == CLASS_STRUCT &&
           !views_try_detach(L, binding, (ValueType){elements.type, 0}, location, value.as.pointer, &storage_index));
  CHECK(binding, value_store(elements.type, location, &value));
  return 0;
}

static inline bool is_element_access(lua_State *L, const StackSlot *function, int argument_count, UserdataType type) {
  const BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  return stack_get_top(L) == function + 1 + argument_count &&
         slot_has_metatable(function + 1, binding->fast_metatables[type]) && slot_has_tag(function + 2, TAG_INTEGER);
}

/* The address of a primitive element, or nullptr if the general path must perform the access. */
static inline char *get_element_address_fast(lua_State *L, const StackSlot *function, int argument_count,
                                             Scalar *scalar) {
  if (!is_element_access(L, function, argument_count, USERDATA_ARRAY)) return nullptr;
  const ObjectProxy *proxy = slot_get_userdata(function + 1, PROXY_USER_VALUES);
  const Class *type = proxy->class_proxy->klass->element;
  Array *array = (Array *)*proxy->slot;
  uint64_t element_index = slot_get_value(function + 2).bits - 1;
  *scalar = type->scalar;
  return element_index < array->length && type->scalar != SCALAR_NONE ? array->elements + element_index * type->bytes
                                                                      : nullptr;
}

[[gnu::noinline]] static int index_struct(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  BindingState *binding = get_upvalue_memory(function, 1, BINDING_USER_VALUES);
  if (!is_element_access(L, function, 2, USERDATA_ARRAY)) return index_general(L);
  const ObjectProxy *proxy = slot_get_userdata(function + 1, PROXY_USER_VALUES);
  Class *type = proxy->class_proxy->klass->element;
  uint64_t element_index = slot_get_value(function + 2).bits - 1;
  if (type->kind != CLASS_STRUCT || element_index >= ((Array *)*proxy->slot)->length) return index_general(L);
  size_t offset = offsetof(Array, elements) + element_index * type->bytes;
  StructView key = locate_in_object(binding, proxy->slot, offset);
  key.class_proxy = type->embedder_data;
  if (!view_table_load(binding->views, &key, function + 2)) push_element_view(L, binding, type, 1, offset);
  return 1;
}

static int index_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  Scalar scalar;
  const char *address = get_element_address_fast(L, function, 2, &scalar);
  if (UNLIKELY(!address)) return index_struct(L);
  slot_load(function + 2, scalar, address);
  return 1;
}

static int assign_fast(lua_State *L) {
  const StackSlot *function = get_stack_slot(L, 0);
  Scalar scalar;
  char *address = get_element_address_fast(L, function, 3, &scalar);
  return LIKELY(address && slot_store(function + 3, scalar, address)) ? 0 : assign_general(L);
}

/* As get_element_address_fast, for an inline array or a view of raw memory. */
static inline char *get_viewed_element_address(lua_State *L, const StackSlot *function, int argument_count,
                                               Scalar *scalar) {
  if (!is_element_access(L, function, argument_count, USERDATA_INLINE_ARRAY)) return nullptr;
  const StructView *view = slot_get_userdata(function + 1, VIEW_USER_VALUES);
  const Class *type = view->class_proxy->klass->element;
  uint64_t element_index = slot_get_value(function + 2).bits - 1;
  *scalar = type->scalar;
  return element_index < view->length && type->scalar != SCALAR_NONE
             ? get_view_address(view) + element_index * type->bytes
             : nullptr;
}

static int index_view_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0);
  Scalar scalar;
  const char *address = get_viewed_element_address(L, function, 2, &scalar);
  if (UNLIKELY(!address)) return index_general(L);
  slot_load(function + 2, scalar, address);
  return 1;
}

static int assign_view_fast(lua_State *L) {
  const StackSlot *function = get_stack_slot(L, 0);
  Scalar scalar;
  char *address = get_viewed_element_address(L, function, 3, &scalar);
  return LIKELY(address && slot_store(function + 3, scalar, address)) ? 0 : assign_general(L);
}

static int get_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_array(L, binding_enter(L)).length);
  return 1;
}

static int bytes_to_string(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Elements elements = check_array(L, binding);
  if (!is_byte_type(elements.type))
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "only an array of bytes is a string, not one of %s",
                elements.type->name->text);
  lua_Integer count = lua_isnoneornil(L, 2) ? (lua_Integer)elements.length : check_integer(L, 2);
  if (count) CHECK(binding, array_check_index(&binding->runtime->universe, count, 1, elements.length));
  lua_pushlstring(L, elements.first.address, (size_t)count);
  return 1;
}

static int array_to_string(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L), USERDATA_ARRAY)) return 1;
  Elements elements = check_array(L, binding_enter(L));
  lua_pushfstring(L, "%s[] of length %I", elements.type->name->text, (lua_Integer)elements.length);
  return 1;
}

static int next_element(lua_State *L) {
  lua_Integer element_index = check_integer(L, 2);
  if ((uint64_t)element_index >= check_array(L, binding_enter(L)).length) return 0;
  lua_pushinteger(L, element_index + 1);
  lua_geti(L, 1, element_index + 1);
  return 2;
}

/* Unlike ipairs, continues past a null element. */
static int iterate_elements(lua_State *L) {
  binding_push_closure(L, get_upvalue_binding(L), next_element, 0);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, 0);
  return 3;
}

static const luaL_Reg metamethods[] = {{"__index", index_general},    {"__newindex", assign_general},
                                       {"__len", get_length},         {"__tostring", array_to_string},
                                       {"__pairs", iterate_elements}, {}};
static const luaL_Reg fast_metamethods[] = {{"__index", index_fast}, {"__newindex", assign_fast}, {}};
static const luaL_Reg fast_view_metamethods[] = {{"__index", index_view_fast}, {"__newindex", assign_view_fast}, {}};
static const FunctionSpec methods[] = {{"string", bytes_to_string, 2}, {}};

const MetatableSpec array_spec = {
    .metamethods = metamethods, .fast_metamethods = fast_metamethods, .methods = {methods}};
const MetatableSpec inline_array_spec = {.metamethods = metamethods, .fast_metamethods = fast_view_metamethods};
