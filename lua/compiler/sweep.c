#include "compiler/sweep.h"

#include "compiler/profile.h"
#include "compiler/units.h"

static void free_unmarked_functions(Compiler *compiler) {
  size_t kept_count = 0;
  for (size_t i = 0; i < compiler->functions.count; i++) {
    FunctionInfo *function = compiler->functions.items[i];
    if (function->is_marked) {
      function->is_marked = false;
      compiler->functions.items[kept_count++] = function;
      continue;
    }
    while (function->units) free_unit(compiler, function->units);
    free_profile(compiler, function);
    memory_free(get_metadata_memory(compiler), function);
  }
  compiler->functions.count = kept_count;
}

void sweep_functions(Compiler *compiler) {
  enum { MINIMUM_SWEEP_THRESHOLD = 64 };
  lua_State *L = compiler->binding->registry_thread;
  push_compiler_value(L, compiler, COMPILER_RECORDS);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    ((FunctionRecord *)lua_touserdata(L, -2))->function->is_marked = true;
  lua_pop(L, 1);
  free_unmarked_functions(compiler);
  compiler->sweep_threshold = 2 * compiler->functions.count + MINIMUM_SWEEP_THRESHOLD;
}

void free_all_functions(Compiler *compiler) {
  free_unmarked_functions(compiler);
  VECTOR_FREE(get_metadata_memory(compiler), compiler->functions);
}

void discard_all_code(Compiler *compiler, const char *reason) {
  for (size_t i = 0; i < compiler->functions.count; i++)
    for (Unit *unit = compiler->functions.items[i]->units; unit; unit = unit->next)
      discard_code(compiler, unit, reason);
  free_retired_code(compiler);
}
