#include "binding/support/metatables.h"

#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"
#include "binding/support/userdata_type.h"

/* Its address is a metatable key that no script can create. */
static const char members_key;

/* `__index`. The member table, upvalue 2, maps a name to a method, or to a property's luaL_Reg as a light userdata. */
static int index_members(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  int type = lua_rawget(L, lua_upvalueindex(2));
  const MetatableSpec *spec = lua_touserdata(L, lua_upvalueindex(3));
  if (type == LUA_TNIL && spec && spec->index_fallback) return spec->index_fallback(L);
  if (type != LUA_TLIGHTUSERDATA) return 1;
  const luaL_Reg *property = lua_touserdata(L, 3);
  lua_settop(L, 1);
  return property->func(L);
}

/* An entry of a direct-mapped cache from the address of an interned name to its member. The member table keeps both
   alive. */
typedef struct MemberNameEntry {
  const void *name;
  StackSlot member;
} MemberNameEntry;

static constexpr size_t NAME_CACHE_SIZE = 32;

static MemberNameEntry *get_name_cache_entry(const StackSlot *function, const void *name) {
  return (MemberNameEntry *)get_upvalue_memory(function, 4, 1) + hash_address(name) % NAME_CACHE_SIZE;
}

[[gnu::noinline]] static int index_and_cache_member(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL && slot_has_tag(get_stack_slot(L, 2), TAG_SHORT_STRING)) {
    MemberNameEntry *entry = get_name_cache_entry(get_stack_slot(L, 0), slot_get_value(get_stack_slot(L, 2)).pointer);
    entry->name = slot_get_value(get_stack_slot(L, 2)).pointer;
    slot_copy(&entry->member, get_stack_slot(L, 3));
  }
  return index_members(L);
}

static int index_members_fast(lua_State *L) {
  StackSlot *function = get_stack_slot(L, 0), *name = function + 2;
  if (UNLIKELY(stack_get_top(L) != name + 1) || UNLIKELY(!slot_has_tag(name, TAG_SHORT_STRING)))
    return index_members(L);
  const MemberNameEntry *entry = get_name_cache_entry(function, slot_get_value(name).pointer);
  if (UNLIKELY(entry->name != slot_get_value(name).pointer)) return index_and_cache_member(L);
  if (UNLIKELY(slot_has_tag(&entry->member, TAG_POINTER))) {
    stack_set_top(L, name);
    return ((const luaL_Reg *)slot_get_value(&entry->member).pointer)->func(L);
  }
  slot_copy(name, &entry->member);
  return 1;
}

static int raise_assignment_error(lua_State *L) {
  error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "cannot assign to '%s' of an Albedo value%s", luaL_tolstring(L, 2, nullptr),
              get_userdata_type(L, 1, nullptr) == USERDATA_CLASS ? "; a static field is Class.static.name" : "");
}

static void add_functions(lua_State *L, const luaL_Reg *functions, int upvalue_index) {
  if (!functions) return;
  lua_pushvalue(L, upvalue_index);
  luaL_setfuncs(L, functions, 1);
}

static void add_members(lua_State *L, const MetatableSpec *spec, int upvalue_index, bool uses_lua_internals) {
  lua_newtable(L);
  for (int list_index = 0; list_index < 2; list_index++) {
    lua_pushvalue(L, upvalue_index);
    register_functions(L, spec->methods[list_index], uses_lua_internals);
    for (const luaL_Reg *property = spec->properties[list_index]; property && property->name; property++) {
      lua_pushlightuserdata(L, (void *)property);
      lua_setfield(L, -2, property->name);
    }
  }
  lua_pushvalue(L, upvalue_index);
  register_functions(L, uses_lua_internals ? spec->fast_methods : nullptr, uses_lua_internals);
  lua_pushvalue(L, upvalue_index);
  lua_pushvalue(L, -2);
  lua_pushlightuserdata(L, spec->index_fallback ? (void *)spec : nullptr);
  bool has_cache = uses_lua_internals && spec->methods[0];
  if (has_cache)
    memset(lua_newuserdatauv(L, NAME_CACHE_SIZE * sizeof(MemberNameEntry), 1), 0,
           NAME_CACHE_SIZE * sizeof(MemberNameEntry));
  lua_pushcclosure(L, has_cache ? index_members_fast : index_members, has_cache ? 4 : 3);
  lua_setfield(L, -3, "__index");
  lua_rawsetp(L, -2, &members_key);
}

void create_metatable(lua_State *L, BindingState *binding, UserdataType kind, const MetatableSpec *spec) {
  ASSERT((binding != nullptr) == (kind < RUNTIME_TYPE_COUNT));
  int upvalue_index = lua_gettop(L);
  bool uses_lua_internals = binding && binding->uses_lua_internals;
  /* Oversized, with the hot metamethods inserted first, so that Lua finds them at its first probe. */
  lua_createtable(L, 0, kind == USERDATA_OBJECT || kind == USERDATA_STRUCT ? 64 : 16);
  lua_pushboolean(L, false);
  lua_setfield(L, -2, "__index");
  lua_pushcfunction(L, raise_assignment_error);
  lua_setfield(L, -2, "__newindex");
  add_members(L, spec, upvalue_index, uses_lua_internals);
  add_functions(L, spec->metamethods, upvalue_index);
  if (uses_lua_internals) add_functions(L, spec->fast_metamethods, upvalue_index);
  mark_metatable(L, binding, kind);
}

void push_type_members(lua_State *L, BindingState *binding, UserdataType kind) {
  ASSERT(kind < RUNTIME_TYPE_COUNT);
  registry_push(L, binding, REGISTRY_METATABLES + (int)kind);
  lua_rawgetp(L, -1, &members_key);
  lua_remove(L, -2);
}
