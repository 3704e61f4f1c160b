/* lua_close with everything alive, and with finalizers that use a runtime before and after the runtime's own finalizer.
 */
#include "host.h"
#include <lua.h>

static int finalized_count;

static int count_finalizer(lua_State *L) {
  finalized_count += lua_toboolean(L, 1);
  return 0;
}

static const char script[] = "local function finalizer()\n"
                             "  local ok, err = pcall(use)\n"
                             "  count(ok or err.kind == 'IllegalStateException')\n"
                             "end\n"
                             "older = setmetatable({}, { __gc = finalizer })\n"
                             "vm = albedo.new { gc_threads = 2 }\n"
                             "use = workload(vm)\n"
                             "vm:on('gc', function() end)\n"
                             "newer = setmetatable({}, { __gc = finalizer })\n"
                             "held = vm:array('Object', { setmetatable({}, { __gc = finalizer }) })\n";

int main(void) {
  const char *modes[] = {"collectgarbage 'incremental'", "collectgarbage 'generational'", "collectgarbage 'stop'"};
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    lua_State *L = host_open();
    lua_register(L, "count", count_finalizer);
    host_run(L, modes[i]);
    host_run(L, script);
    finalized_count = 0;
    lua_close(L);
    CHECK_EQUAL(finalized_count, 3);
  }
  return 0;
}
