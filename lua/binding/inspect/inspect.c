#include "binding/inspect/inspect.h"

#include "binding/inspect/class_info.h"
#include "binding/inspect/retention_path.h"
#include "binding/inspect/scope.h"
#include "binding/inspect/statistics.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

#include <unistd.h>

/* The frames above the user's: the Lua wrapper, the C function that it calls, and run_inspection's protected call. */
static constexpr int INTERNAL_FRAME_COUNT = 3;

#define INSPECTION(name, statement)                                                                                    \
  static void inspect_##name(InspectionScope *scope) { statement; }                                                    \
  static int report_##name(lua_State *L) { return run_inspection(L, inspect_##name); }

#define STATISTICS_INSPECTION(name)                                                                                    \
  INSPECTION(name, statistics_##name(scope, check_open_runtime(scope->L)->runtime, (size_t)check_integer(scope->L, 2)))

STATISTICS_INSPECTION(loaders)
STATISTICS_INSPECTION(dictionary)
STATISTICS_INSPECTION(histogram)
STATISTICS_INSPECTION(accessors)
INSPECTION(retention_path, push_retention_path(scope, check_open_runtime(scope->L), 2, INTERNAL_FRAME_COUNT))
INSPECTION(leaks, push_loader_leaks(scope, check_open_runtime(scope->L), INTERNAL_FRAME_COUNT))

static int is_stderr_terminal(lua_State *L) {
  lua_pushboolean(L, isatty(STDERR_FILENO));
  return 1;
}

void inspect_open(lua_State *L) {
  static const luaL_Reg class_functions[] = {{"members", list_class_members}, {"fields", list_object_fields}, {}};
  static const luaL_Reg reports[] = {
      {"loaders", report_loaders},     {"dictionary", report_dictionary},          {"histogram", report_histogram},
      {"accessors", report_accessors}, {"layout", describe_class_layout},          {"why", report_retention_path},
      {"leaks", report_leaks},         {"stderr_is_terminal", is_stderr_terminal}, {}};
  luaL_setfuncs(L, class_functions, 0);
  luaL_newlib(L, reports);
  lua_setfield(L, -2, "inspect");
}
