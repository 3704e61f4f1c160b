#include "binding/api/owned_pointer.h"

#include "binding/api/import.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/native_symbol.h"
#include "binding/marshal/owned_views.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/lazy_table.h"
#include "binding/support/protected_call.h"

#include <stdlib.h>

/* Keys in REGISTRY_STATE, of weak-keyed tables: from each owner to its serial number, with the last number at index 0,
   and from a symbol to its import. */
static const char owners_key, imports_key;

static void push_state_table(lua_State *L, BindingState *binding, const void *key) {
  registry_push(L, binding, REGISTRY_STATE);
  if (lua_rawgetp(L, -1, key) == LUA_TNIL) {
    push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, 0);
    install_lazy_table(L, key);
  }
  lua_remove(L, -2);
}

/* Replaces a symbol at `index` with a function that calls it. */
static void check_destructor(lua_State *L, BindingState *binding, int index) {
  ImplementationKind kind = to_method_implementation(L, index).kind;
  if (kind == IMPLEMENTATION_NONE) raise_argument_error(L, binding, index, "a function or a library's symbol");
  if (kind != IMPLEMENTATION_NATIVE) return;
  int top = lua_gettop(L);
  push_state_table(L, binding, &imports_key);
  lua_pushvalue(L, index);
  if (lua_rawget(L, -2) == LUA_TNIL) {
    push_import(L, binding, index, string_view_of("void destructor(void *)"), binding->runtime->loader_graph.app);
    lua_pushvalue(L, index);
    lua_pushvalue(L, -2);
    lua_rawset(L, top + 1);
  }
  lua_replace(L, index);
  lua_settop(L, top);
}

static void register_owner(lua_State *L, BindingState *binding, int index) {
  push_state_table(L, binding, &owners_key);
  lua_rawgeti(L, -1, 0);
  lua_Integer serial = lua_tointeger(L, -1) + 1;
  lua_pushinteger(L, serial);
  lua_rawseti(L, -3, 0);
  lua_pushvalue(L, index);
  lua_pushinteger(L, serial);
  lua_rawset(L, -4);
  lua_pop(L, 2);
}

static void *check_owned_address(lua_State *L, BindingState *binding, int index) {
  const Class *pointer = binding->runtime->universe.primitives[PRIMITIVE_POINTER];
  Value value = to_value(L, binding, index);
  RawValue address;
  if (!value_to_raw(pointer, &value, &address))
    binding_raise(L, binding, set_type_mismatch_error(pointer, &value, "argument 1 of create_owned_pointer"));
  if (!address.pointer) error_raise(L, ALBEDO_NULL_POINTER, "the pointer is nil, so there is nothing to own");
  const OwnedPointer *other = test_userdata(L, binding, index, USERDATA_OWNED_POINTER);
  if (other && other->is_owner)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the pointer has an owner already; pass the result of its release()");
  return address.pointer;
}

int create_owned_pointer(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  lua_settop(L, 3);
  void *address = check_owned_address(L, binding, 2);
  check_destructor(L, binding, 3);
  OwnedPointer *owned = create_userdata(L, binding, USERDATA_OWNED_POINTER, sizeof *owned, OWNED_POINTER_USER_VALUES);
  lua_insert(L, 2);
  lua_setiuservalue(L, 2, OWNED_POINTER_DESTRUCTOR);
  lua_setiuservalue(L, 2, OWNED_POINTER_VALUE);
  register_owner(L, binding, 2);
  *owned = (OwnedPointer){address, true};
  return 1;
}

static OwnedPointer *check_owned_pointer(lua_State *L) {
  return check_userdata(L, get_upvalue_binding(L), 1, USERDATA_OWNED_POINTER);
}

/* Pushes the destructor of the owned pointer at `index`, and ends its ownership. */
static void take_destructor(lua_State *L, OwnedPointer *owned, int index) {
  owned->is_owner = false;
  lua_getiuservalue(L, index, OWNED_POINTER_DESTRUCTOR);
  lua_pushnil(L);
  lua_setiuservalue(L, index, OWNED_POINTER_DESTRUCTOR);
}

/* The destructor may still use the views. It does not change albedo.errno(), which may be about to be read for a
   failed call. */
static int run_destructor(lua_State *L, BindingState *binding, int index) {
  OwnedPointer *owned = lua_touserdata(L, index);
  owned->address = nullptr;
  if (!owned->is_owner || binding->close_state == RUNTIME_CLOSED) return LUA_OK;
  take_destructor(L, owned, index);
  lua_getiuservalue(L, index, OWNED_POINTER_VALUE);
  lua_pushnil(L);
  lua_setiuservalue(L, index, OWNED_POINTER_VALUE);
  int status = binding_pcall(L, binding, 1, 0);
  if (binding->close_state != RUNTIME_CLOSED) owned_views_close(L, binding, index);
  return status;
}

static int close_pointer(lua_State *L) {
  check_owned_pointer(L);
  return run_destructor(L, get_upvalue_binding(L), 1) == LUA_OK ? 0 : lua_error(L);
}

static int get_pointer(lua_State *L) {
  if (!check_owned_pointer(L)->address) error_raise(L, ALBEDO_ILLEGAL_STATE, "the pointer is closed");
  lua_getiuservalue(L, 1, OWNED_POINTER_VALUE);
  return 1;
}

static int release_pointer(lua_State *L) {
  take_destructor(L, check_owned_pointer(L), 1);
  return get_pointer(L);
}

static int format_pointer(lua_State *L) {
  const OwnedPointer *owned = check_owned_pointer(L);
  if (owned->address)
    lua_pushfstring(L, "%s pointer: %p", owned->is_owner ? "owned" : "released", owned->address);
  else
    lua_pushliteral(L, "closed pointer");
  return 1;
}

static int compare_descending(const void *left, const void *right) {
  lua_Integer a = *(const lua_Integer *)left, b = *(const lua_Integer *)right;
  return (a < b) - (a > b);
}

/* Index 1 is the table of owners. Pushes a table from serial numbers to owners, and returns their count. */
static size_t push_owners_by_serial(lua_State *L) {
  size_t count = 0;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    const OwnedPointer *owned = lua_touserdata(L, -2);
    if (!owned || !owned->is_owner) continue;
    lua_pushvalue(L, -2);
    lua_rawseti(L, 2, lua_tointeger(L, -2));
    count++;
  }
  return count;
}

static int close_owners(lua_State *L) {
  size_t count = push_owners_by_serial(L), index = 0;
  lua_Integer *serials = lua_newuserdatauv(L, count * sizeof *serials, 0);
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) serials[index++] = lua_tointeger(L, -2);
  qsort(serials, count, sizeof *serials, compare_descending);
  bool has_error = false;
  for (index = 0; index < count; index++) {
    lua_rawgeti(L, 2, serials[index]);
    bool is_first_error = run_destructor(L, get_upvalue_binding(L), lua_gettop(L)) != LUA_OK && !has_error;
    if (is_first_error) lua_replace(L, 1);
    has_error |= is_first_error;
    lua_settop(L, 3);
  }
  lua_settop(L, 1);
  return has_error ? lua_error(L) : 0;
}

bool owned_pointers_close(lua_State *L, BindingState *binding) {
  registry_push(L, binding, REGISTRY_STATE);
  bool has_owners = lua_rawgetp(L, -1, &owners_key) != LUA_TNIL;
  lua_remove(L, -2);
  if (!has_owners) {
    lua_pop(L, 1);
    return true;
  }
  binding_push_closure(L, binding, close_owners, 0);
  lua_insert(L, -2);
  return binding_pcall(L, binding, 1, 0) == LUA_OK;
}

static const luaL_Reg metamethods[] = {
    {"__gc", close_pointer}, {"__close", close_pointer}, {"__tostring", format_pointer}, {}};
static const FunctionSpec methods[] = {{"close", close_pointer, 1}, {"release", release_pointer, 1}, {}};
static const luaL_Reg properties[] = {{"pointer", get_pointer}, {}};

const MetatableSpec owned_pointer_spec = {.metamethods = metamethods, .methods = {methods}, .properties = {properties}};
