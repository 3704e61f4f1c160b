/* Every Lua allocation happens before the core is modified, so a failed definition changes nothing. */
#include "binding/api/class_define.h"

#include "binding/api/redefinition.h"
#include "binding/api/struct_members.h"
#include "binding/call/delegate.h"
#include "binding/call/method_binding.h"
#include "binding/gc/bridge.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/marshal/native_symbol.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/userdata_type.h"
#include "model/limits.h"
#include "model/types.h"

#include <stdlib.h>

/* A class with at most this many members needs no allocation for its specs. */
static constexpr int INLINE_SPEC_COUNT = 8;

typedef struct MemberDefinitions {
  MemberSpec *specs;
  size_t count;
  int values;       /* the stack index of a table: member index + 1 -> body or initial value; 0 -> the initializer */
  int declarations; /* the stack index of a table that anchors the strings, since a hook may modify the argument */
  bool has_initializer;
  MemberSpec inline_specs[INLINE_SPEC_COUNT];
} MemberDefinitions;

static bool is_initializer_key(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TSTRING && string_view_equals(check_string(L, index), string_view_of("static"));
}

static size_t count_members(lua_State *L, int table, size_t *listed_count) {
  size_t count = 0;
  lua_Integer last = 0;
  *listed_count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) && lua_tointeger(L, -2) > 0) {
      ++*listed_count;
      if (lua_tointeger(L, -2) > last) last = lua_tointeger(L, -2);
    } else if (lua_type(L, -2) != LUA_TSTRING) {
      error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "a member's key is its declaration, not a %s", luaL_typename(L, -2));
    }
    if (!is_initializer_key(L, -2) && ++count > MAX_MEMBERS)
      error_raise(L, ALBEDO_CLASS_FORMAT, "a class has more than the limit of %d members", MAX_MEMBERS);
  }
  if ((size_t)last != *listed_count) error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the list of members has a nil in it");
  return count;
}

/* Whether the value on top, which is no box or string object, has state that a script can change. */
static bool is_mutable_value(lua_State *L) {
  if (lua_type(L, -1) != LUA_TUSERDATA) return lua_istable(L, -1) || lua_isthread(L, -1);
  UserdataType userdata_type = get_userdata_type(L, -1, nullptr);
  return userdata_type != USERDATA_CLASS && userdata_type != USERDATA_SYMBOL && userdata_type != USERDATA_LIBRARY &&
         userdata_type != USERDATA_CALLBACK;
}

/* Pops a value and the declaration below it into member `member_index`. */
static void pop_member(lua_State *L, BindingState *binding, MemberDefinitions *members, size_t member_index,
                       bool keyed) {
  ASSERT(member_index < members->count);
  MemberSpec *spec = &members->specs[member_index];
  *spec = (MemberSpec){.declaration = check_string(L, -2), .body = to_method_implementation(L, -1), .keyed = keyed};
  /* to_value would mark a symbol's address as escaped to C. */
  spec->initial = spec->body.library
                      ? value_from_raw(SCALAR_POINTER, (RawValue){.pointer = (void *)spec->body.function})
                      : to_value(L, binding, -1);
  spec->is_initial_mutable = is_mutable_value(L);
  RawValue address;
  if (value_to_raw(binding->runtime->universe.primitives[PRIMITIVE_POINTER], &spec->initial, &address))
    spec->initial_address = address.pointer;
  if (spec->initial.kind == ALBEDO_OBJECT) {
    Value unboxed = value_unbox(&binding->runtime->universe, spec->initial.as.object);
    spec->is_initial_mutable = unboxed.kind == ALBEDO_OBJECT;
    if (unboxed.kind == ALBEDO_OBJECT) spec->initial_class = class_of(&binding->runtime->universe, unboxed.as.object);
    spec->initial = unboxed.kind == ALBEDO_OBJECT ? (Value){.kind = ALBEDO_FOREIGN, .as.text = "object"} : unboxed;
  }
  spec->initial.owner = nullptr;
  lua_rawseti(L, members->values, (lua_Integer)member_index + 1);
  lua_rawseti(L, members->declarations, (lua_Integer)member_index + 1);
}

static void read_listed_member(lua_State *L, BindingState *binding, int table, MemberDefinitions *members,
                               size_t member_index) {
  if (lua_rawgeti(L, table, (lua_Integer)member_index + 1) == LUA_TTABLE && lua_rawlen(L, -1) <= 2) {
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    lua_remove(L, -3);
  } else {
    lua_pushnil(L);
  }
  if (lua_type(L, -2) != LUA_TSTRING)
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "member %zu: expected a declaration or { declaration, body }, got %s",
                member_index + 1, luaL_typename(L, -2));
  pop_member(L, binding, members, member_index, false);
}

static int compare_declarations(const void *a, const void *b) {
  StringView first = ((const MemberSpec *)a)->declaration, second = ((const MemberSpec *)b)->declaration;
  int order = memcmp(first.bytes, second.bytes, first.length < second.length ? first.length : second.length);
  return order ? order : (first.length > second.length) - (first.length < second.length);
}

static void read_keyed_members(lua_State *L, BindingState *binding, int table, MemberDefinitions *members,
                               size_t listed_count) {
  MemberSpec *keyed = members->specs + listed_count;
  size_t count = 0, expected = members->count - listed_count;
  luaL_checkstack(L, (int)(2 * expected) + LUA_MINSTACK, "too many members");
  int base = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, table);) {
    if (is_initializer_key(L, -2)) {
      if (to_method_implementation(L, -1).kind != IMPLEMENTATION_EMBEDDER)
        error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "'static' is the class initialiser, a function");
      lua_rawseti(L, members->values, 0);
      members->has_initializer = true;
    } else if (lua_type(L, -2) == LUA_TSTRING && count < expected) {
      keyed[count++] = (MemberSpec){check_string(L, -2), .initial.as.integer = lua_gettop(L)};
      lua_pushvalue(L, -2);
    } else {
      lua_pop(L, 1);
    }
  }
  members->count = listed_count + count;
  qsort(keyed, count, sizeof *keyed, compare_declarations);
  for (size_t i = 0; i < count; i++) {
    int value = (int)keyed[i].initial.as.integer;
    lua_pushvalue(L, value - 1);
    lua_pushvalue(L, value);
    pop_member(L, binding, members, listed_count + i, true);
  }
  lua_settop(L, base);
}

/* Pushes the tables of `members`, and the storage of its specs unless they are inline. */
static void read_members(lua_State *L, BindingState *binding, int table, MemberDefinitions *members) {
  size_t listed_count = 0;
  bool has_table = !lua_isnoneornil(L, table);
  if (has_table && !lua_istable(L, table)) raise_argument_error(L, binding, table, "a table of members");
  members->count = has_table ? count_members(L, table, &listed_count) : 0;
  members->has_initializer = false;
  anchors_ensure_capacity(L, binding, sizeof(Foreign), estimate_class_metadata(members->count));
  members->specs = members->count > INLINE_SPEC_COUNT ? lua_newuserdatauv(L, members->count * sizeof(MemberSpec), 0)
                                                      : members->inline_specs;
  lua_createtable(L, (int)members->count, 0);
  lua_createtable(L, (int)members->count, 0);
  members->values = lua_gettop(L);
  members->declarations = members->values - 1;
  for (size_t i = 0; i < listed_count; i++) read_listed_member(L, binding, table, members, i);
  if (has_table) read_keyed_members(L, binding, table, members, listed_count);
}

/* Pushes the class. `loader` and `loader_data` are stack indices. */
static Class *define_class(lua_State *L, BindingState *binding, int loader, StringView header,
                           MemberDefinitions *members, int loader_data) {
  ClassProxy *class_proxy = class_proxy_create(L, binding, loader_data);
  lua_pushvalue(L, members->values);
  lua_setiuservalue(L, -2, CLASS_MEMBERS);
  Class *klass;
  Status status =
      CALL_CORE(binding, runtime_define(binding->runtime, check_loader(L, binding, loader), header, members->specs,
                                        members->count, check_loader(L, binding, loader_data), &klass));
  if (status) {
    class_proxy_discard(L, loader_data, class_proxy);
    binding_raise(L, binding, status);
  }
  class_proxy->klass = klass;
  klass->embedder_data = class_proxy;
  klass->has_initializer = members->has_initializer;
  for (size_t i = 0; i < members->count; i++) {
    if (members->specs[i].member->kind == MEMBER_FIELD || members->specs[i].body.kind != IMPLEMENTATION_NATIVE)
      continue;
    lua_pushboolean(L, false); /* the Method holds its own reference to the library */
    lua_rawseti(L, members->values, (lua_Integer)i + 1);
  }
  return klass;
}

int loader_define_class(lua_State *L) {
  static const char *const option_names[] = {"hidden", nullptr};
  BindingState *binding = binding_enter(L);
  Loader *loader = check_loader(L, binding, 1);
  StringView header = check_string(L, 2);
  lua_settop(L, 4);
  bool hidden = check_options(L, 4, option_names) && get_boolean_option(L, 4, "hidden");
  separate_struct_members(L, binding, 1, header, 3);
  MemberDefinitions members;
  read_members(L, binding, 3, &members);
  if (hidden)
    loader_mark_hidden_class_owner(&binding->runtime->loader_graph,
                                   push_new_loader(L, binding, loader, string_view_of("(hidden classes)")));
  define_class(L, binding, 1, header, &members, hidden ? lua_gettop(L) : 1);
  events_deliver(L, binding);
  return 1;
}

void set_body(lua_State *L, int bodies, const MemberSpec *spec) {
  lua_Integer key = (lua_Integer)spec->member->position + 1;
  if (spec->body.kind != IMPLEMENTATION_EMBEDDER) {
    lua_pop(L, 1);
    lua_pushboolean(L, false);
  }
  if (((Method *)spec->member)->embedder_data) {
    lua_rawgeti(L, bodies, key);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, METHOD_BINDING_BODY);
    lua_pop(L, 1);
  } else {
    lua_rawseti(L, bodies, key);
  }
}

/* Creates the keys `first` to `last` of the table at `bodies`, so that set_body allocates nothing. */
static void reserve_bodies(lua_State *L, int bodies, lua_Integer first, lua_Integer last) {
  for (lua_Integer key = first; key <= last; key++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, bodies, key) != LUA_TNIL) continue;
    lua_pushboolean(L, false);
    lua_rawseti(L, bodies, key);
  }
}

int class_redefine(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Class *klass = check_class(L, binding, 1);
  if (!lua_istable(L, 2)) raise_argument_error(L, binding, 2, "a table of members");
  lua_settop(L, 2);
  MemberDefinitions members;
  read_members(L, binding, 2, &members);
  if (members.has_initializer) error_raise(L, ALBEDO_UNSUPPORTED, "redefinition cannot replace the class initializer");
  push_user_table(L, 1, CLASS_MEMBERS);
  int bodies = lua_gettop(L);
  reserve_bodies(L, bodies, klass->redefinitions ? klass->members.count : 1,
                 klass->members.count + (lua_Integer)members.count);
  redefine_with_values(L, binding, klass, members.specs, members.count, members.values);
  for (size_t i = 0; i < members.count; i++) {
    if (members.specs[i].member->kind == MEMBER_FIELD) continue;
    lua_rawgeti(L, members.values, (lua_Integer)i + 1);
    set_body(L, bodies, &members.specs[i]);
  }
  events_deliver(L, binding);
  lua_settop(L, 1);
  return 1;
}

Class *define_method_class(lua_State *L, BindingState *binding, StringView header, MemberSpec *spec, int body_index) {
  int loader = lua_gettop(L);
  binding_ensure_capacity(L, binding, 0, estimate_class_metadata(1));
  lua_createtable(L, 1, 0);
  lua_pushvalue(L, body_index);
  lua_rawseti(L, -2, 1);
  spec->body = to_method_implementation(L, body_index);
  MemberDefinitions members = {spec, 1, .values = lua_gettop(L)};
  return define_class(L, binding, loader, header, &members, loader);
}
