#include "binding/support/error_handler.h"

#include "binding/internals/call_frames.h"
#include "binding/support/module_state.h"

/* Each is null if the Lua state lacks the C function. */
typedef struct StandardFunctions {
  lua_CFunction pcall, xpcall, traceback;
} StandardFunctions;

static const char functions_key;

static constexpr int MAX_PUBLIC_API_LEVELS = 1024; /* bounds a walk that is quadratic */

static lua_CFunction get_library_function(lua_State *L, const char *library, const char *name) {
  int top = lua_gettop(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_CFunction function = nullptr;
  if (lua_getfield(L, -1, library) == LUA_TTABLE) {
    lua_pushstring(L, name);
    lua_rawget(L, -2);
    function = lua_tocfunction(L, -1);
  }
  lua_settop(L, top);
  return function;
}

void error_handler_open(lua_State *L) {
  StandardFunctions *functions = lua_newuserdatauv(L, sizeof *functions, 0);
  *functions =
      (StandardFunctions){get_library_function(L, LUA_GNAME, "pcall"), get_library_function(L, LUA_GNAME, "xpcall"),
                          get_library_function(L, "debug", "traceback")};
  lua_rawsetp(L, LUA_REGISTRYINDEX, &functions_key);
}

static lua_CFunction pop_c_function(lua_State *L) {
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  return function;
}

/* False if no frame of `thread` catches errors. */
static bool find_thread_handler(lua_State *thread, const StandardFunctions *standard, ErrorHandler *found) {
  lua_Debug frame;
  bool uses_lua_internals = get_module_state(thread)->uses_lua_internals, has_frame = lua_getstack(thread, 0, &frame);
  for (int level = 1; has_frame; has_frame = get_calling_frame(thread, uses_lua_internals, level++, &frame)) {
    if (!uses_lua_internals && level == MAX_PUBLIC_API_LEVELS) {
      *found = HANDLER_OTHER;
      return true;
    }
    lua_getinfo(thread, "f", &frame);
    lua_CFunction function = pop_c_function(thread);
    if (function && function == standard->pcall) {
      *found = HANDLER_PCALL;
      return true;
    }
    if (!function || function != standard->xpcall) continue;
    lua_CFunction handler = lua_getlocal(thread, &frame, 2) ? pop_c_function(thread) : nullptr;
    *found = handler && handler == standard->traceback ? HANDLER_TRACEBACK : HANDLER_OTHER;
    return true;
  }
  return false;
}

/* The coroutine that the top frame of `thread` resumes, or nullptr. It is the upvalue of a function from
   coroutine.wrap, which propagates errors, or the first argument of coroutine.resume, which catches them. */
static lua_State *get_resumed_thread(lua_State *thread, bool *is_wrapped) {
  lua_Debug frame;
  if (!lua_checkstack(thread, 2) || !lua_getstack(thread, 0, &frame)) return nullptr;
  int top = lua_gettop(thread);
  lua_getinfo(thread, "f", &frame);
  lua_State *resumed = nullptr;
  if (lua_iscfunction(thread, -1)) {
    *is_wrapped = lua_getupvalue(thread, -1, 1) && lua_isthread(thread, -1);
    resumed = lua_tothread(thread, *is_wrapped ? -1 : 1);
  }
  lua_settop(thread, top);
  return resumed;
}

/* The thread to which coroutine.wrap propagates an error of `coroutine`, or nullptr. Lua records no resumer, so this
   follows the resumes from the main thread. */
static lua_State *find_wrapping_thread(lua_State *main_thread, const lua_State *coroutine) {
  constexpr int MAX_NESTED_RESUMES = 200; /* Lua's limit of nested C calls */
  lua_State *thread = main_thread;
  for (int depth = 0; thread && depth < MAX_NESTED_RESUMES; depth++) {
    bool is_wrapped = false;
    lua_State *resumed = get_resumed_thread(thread, &is_wrapped);
    if (resumed == coroutine) return is_wrapped ? thread : nullptr;
    thread = resumed;
  }
  return nullptr;
}

ErrorHandler find_error_handler(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &functions_key);
  const StandardFunctions *standard = lua_touserdata(L, -1);
  ASSERT(standard);
  lua_pop(L, 1);
  lua_State *main_thread = get_main_thread(L);
  for (lua_State *thread = L; thread; thread = find_wrapping_thread(main_thread, thread)) {
    ErrorHandler handler;
    if (find_thread_handler(thread, standard, &handler)) return handler;
    if (thread == main_thread) return standard->pcall ? HANDLER_TRACEBACK : HANDLER_OTHER;
  }
  return HANDLER_OTHER;
}
