#include "binding/api/library.h"

#include "binding/marshal/native_symbol.h"
#include "binding/marshal/result_anchor.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/errno_state.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/module_state.h"
#include "binding/support/userdata_type.h"
#include "invoke/library_references.h"

static const char metatable_keys[2];

/* Its user value is a library's table of symbols, or a symbol's name. */
static LibraryUserdata *push_library_userdata(lua_State *L, UserdataType userdata_type) {
  LibraryUserdata *userdata = memset(lua_newuserdatauv(L, sizeof *userdata, 1), 0, sizeof *userdata);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_keys[userdata_type - USERDATA_LIBRARY]);
  lua_setmetatable(L, -2);
  return userdata;
}

static LibraryUserdata *check_library_or_symbol(lua_State *L) {
  UserdataType userdata_type = get_userdata_type(L, 1, nullptr);
  if (userdata_type != USERDATA_LIBRARY && userdata_type != USERDATA_SYMBOL)
    raise_argument_error(L, nullptr, 1, "a library or a symbol");
  return lua_touserdata(L, 1);
}

static int release_library(lua_State *L) {
  LibraryUserdata *userdata = check_library_or_symbol(L);
  library_release(userdata->library);
  userdata->library = nullptr;
  return 0;
}

static int library_to_string(lua_State *L) {
  const LibraryUserdata *userdata = check_library_or_symbol(L);
  const char *name = userdata->library ? library_get_name(userdata->library) : "(closed)";
  if (userdata->function && lua_getiuservalue(L, 1, 1) == LUA_TSTRING)
    lua_pushfstring(L, "symbol %s of %s", lua_tostring(L, -1), name);
  else
    lua_pushfstring(L, "library %s", name);
  return 1;
}

static Library *check_open_library(lua_State *L) {
  if (get_userdata_type(L, 1, nullptr) != USERDATA_LIBRARY) raise_argument_error(L, nullptr, 1, "library");
  Library *library = check_library_or_symbol(L)->library;
  if (!library) error_raise(L, ALBEDO_UNSATISFIED_LINK, "the library is closed");
  return library;
}

static int get_symbol_address(lua_State *L) {
  Library *library = check_open_library(L);
  Error error;
  void *address;
  if (library_find_address(library, check_c_string(L, 2), &error, &address))
    error_raise(L, ALBEDO_UNSATISFIED_LINK, "%s", error.message);
  lua_pushlightuserdata(L, address);
  return 1;
}

static int find_symbol(lua_State *L) {
  if (get_userdata_type(L, 1, nullptr) != USERDATA_LIBRARY) raise_argument_error(L, nullptr, 1, "library");
  const char *name = check_c_string(L, 2);
  lua_settop(L, 2);
  lua_getiuservalue(L, 1, 1);
  if (lua_getfield(L, 3, name) != LUA_TNIL) return 1;
  LibraryUserdata *symbol = push_library_userdata(L, USERDATA_SYMBOL);
  Library *library = check_open_library(L);
  Error error;
  if (library_find(library, name, &error, &symbol->function))
    error_raise(L, ALBEDO_UNSATISFIED_LINK, "%s", error.message);
  library_retain(symbol->library = library);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, 3, name);
  return 1;
}

static int open_library(lua_State *L) {
  const char *name = lua_isnoneornil(L, 1) ? nullptr : check_c_string(L, 1);
  LibraryUserdata *userdata = push_library_userdata(L, USERDATA_LIBRARY);
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  Error error;
  Library *library;
  Status status = library_open(name, &error, &library);
  if (status) error_raise(L, status, "%s", error.message);
  userdata->library = library;
  /* Lua's collector does not count a library's mapped pages and file descriptor. */
  constexpr int GC_DEBT_KILOBYTES = 64;
  if (lua_gc(L, LUA_GCISRUNNING) > 0) lua_gc(L, LUA_GCSTEP, GC_DEBT_KILOBYTES);
  return 1;
}

/* Each symbol that a script or a method still holds has its own reference to the library. */
static int close_library(lua_State *L) {
  if (get_userdata_type(L, 1, nullptr) != USERDATA_LIBRARY) raise_argument_error(L, nullptr, 1, "library");
  lua_newtable(L);
  lua_setiuservalue(L, 1, 1);
  Library *library = check_library_or_symbol(L)->library;
  if (library) library_close(library);
  return release_library(L);
}

static int get_errno(lua_State *L) {
  ModuleState *module = get_module_state(L);
  lua_pushinteger(L, *errno_state_select(L, &module->errno_state, module->uses_lua_internals));
  return 1;
}

void libraries_open(lua_State *L) {
  static const FunctionSpec functions[] = {{"library", open_library, 1},
                                           {"close_library", close_library, 1},
                                           {"get_symbol_address", get_symbol_address, 2},
                                           {"errno", get_errno, 0},
                                           {}};
  static const luaL_Reg metamethods[] = {
      {"__index", find_symbol}, {"__gc", release_library}, {"__tostring", library_to_string}, {}};
  push_module_state(L);
  register_functions(L, functions, get_module_state(L)->uses_lua_internals);
  result_anchors_open(L);
  push_module_state(L);
  for (UserdataType userdata_type = USERDATA_LIBRARY; userdata_type <= USERDATA_SYMBOL; userdata_type++) {
    create_metatable(L, nullptr, userdata_type,
                     &(MetatableSpec){.metamethods = metamethods + (userdata_type == USERDATA_SYMBOL)});
    lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_keys[userdata_type - USERDATA_LIBRARY]);
  }
  lua_pop(L, 1);
}
