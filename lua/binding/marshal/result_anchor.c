#include "binding/marshal/result_anchor.h"

#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "invoke/library_references.h"

/* The library references of an anchor, which is a table of a class and its guard. Views refer to the anchor. The
   guard's user value is a table whose one weak key is the anchor. */
typedef struct LibraryGuard {
  size_t count;
  Library *libraries[];
} LibraryGuard;

/* Indices in an anchor table. */
static constexpr int ANCHOR_CLASS = 1;
static constexpr int ANCHOR_GUARD = 2;

static const char anchor_cache_key, guard_metatable_key;

/* Lua clears a weak key only when no finalizer can reach it, so a view is usable in any finalizer. */
static int finalize_guard(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &guard_metatable_key);
  if (lua_type(L, 1) != LUA_TUSERDATA || !lua_getmetatable(L, 1) || !lua_rawequal(L, -1, -2)) return 0;
  LibraryGuard *guard = lua_touserdata(L, 1);
  lua_getiuservalue(L, 1, 1);
  lua_pushnil(L);
  if (lua_next(L, -2)) {
    lua_pop(L, 3);
    lua_setmetatable(L, 1); /* marks it for finalization again */
    return 0;
  }
  while (guard->count) library_release(guard->libraries[--guard->count]);
  return 0;
}

/* Retains the libraries first, because an allocation may run a finalizer that releases them. */
static void create_anchor(lua_State *L, BindingState *binding, Class *klass, Library *const *libraries, size_t count) {
  for (size_t i = 0; i < count; i++) library_retain(libraries[i]);
  lua_createtable(L, ANCHOR_GUARD, 0);
  push_class(L, binding, klass);
  lua_rawseti(L, -2, ANCHOR_CLASS);
  LibraryGuard *guard = lua_newuserdatauv(L, sizeof *guard + count * sizeof(Library *), 1);
  *guard = (LibraryGuard){count};
  memcpy(guard->libraries, libraries, count * sizeof(Library *));
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 0, 1);
  lua_pushvalue(L, -3);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_setiuservalue(L, -2, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &guard_metatable_key);
  lua_setmetatable(L, -2);
  lua_rawseti(L, -2, ANCHOR_GUARD);
}

static bool anchor_has_libraries(lua_State *L, Library *const *libraries, size_t count) {
  lua_rawgeti(L, -1, ANCHOR_GUARD);
  const LibraryGuard *guard = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return guard->count == count && memcmp(guard->libraries, libraries, count * sizeof(Library *)) == 0;
}

void push_result_anchor(lua_State *L, BindingState *binding, const Method *method) {
  const CallRuntime *call_runtime = &binding->runtime->call_runtime;
  Library *libraries[call_runtime->retired_libraries.count + 1];
  size_t count = list_result_libraries(call_runtime, method, libraries);
  ASSERT(count <= call_runtime->retired_libraries.count + 1);
  luaL_checkstack(L, 8, nullptr);
  /* The key is the ClassProxy, whose address is not reused while the anchor keeps it alive. */
  Class *klass = method->member.owner;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &anchor_cache_key);
  if (lua_rawgetp(L, -1, klass->embedder_data) == LUA_TNIL || !anchor_has_libraries(L, libraries, count)) {
    lua_pop(L, 1);
    create_anchor(L, binding, klass, libraries, count);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, klass->embedder_data);
  }
  lua_remove(L, -2);
}

static void create_anchor_tables(lua_State *L) {
  lua_newtable(L);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &anchor_cache_key);
  lua_newtable(L);
  lua_pushcfunction(L, finalize_guard);
  lua_setfield(L, -2, "__gc");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &guard_metatable_key);
}

void result_anchors_open(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &guard_metatable_key) == LUA_TNIL) create_anchor_tables(L);
  lua_pop(L, 1);
}
