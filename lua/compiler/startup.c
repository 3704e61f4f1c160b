#include "compiler/startup.h"

#include "binding/internals/layout_check.h"
#include "compiler/exits.h"
#include "compiler/helpers.h"
#include "compiler/intrinsics/intrinsics.h"

#include <pthread.h>
#include <stdlib.h>

static bool has_known_layout;

static void check_process() {
  lua_State *L = luaL_newstate();
  has_known_layout = L && internals_check(L) && find_library_functions(L);
  if (L) lua_close(L);
}

bool compiler_check_layout() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, check_process);
  return has_known_layout;
}

static int create_user_values(lua_State *L) {
  Compiler *compiler = lua_touserdata(L, 1);
  BindingState *binding = compiler->binding;
  push_lua_value(L, make_value(TAG_USERDATA, userdata_from_memory(compiler, COMPILER_VALUES)));
  for (int index = COMPILER_FUNCTIONS; index <= COMPILER_OBSERVED; index++) {
    bool has_weak_keys = index == COMPILER_RECORDS || index == COMPILER_CLOSURES;
    push_weak_table(L, binding, has_weak_keys ? REGISTRY_WEAK_KEYS : REGISTRY_WEAK_VALUES, 0, 0);
    lua_setiuservalue(L, 2, index);
  }
  lua_newtable(L);
  lua_setiuservalue(L, 2, COMPILER_CONSTANTS);
  lua_pushcfunction(L, compiler->enter_loop);
  resume_push_trampoline(L);
  lua_setiuservalue(L, 2, COMPILER_LOOP_TRAMPOLINE);
  push_continuation_metatable(L);
  lua_setiuservalue(L, 2, COMPILER_CONTINUATION_METATABLE);
  push_operand_metatable(L);
  lua_setiuservalue(L, 2, COMPILER_OPERAND_METATABLE);
  return 0;
}

IrHeap describe_heap(const Universe *universe) {
  const Heap *heap = universe->heap;
  return (IrHeap){&universe->head.heap->top, heap->young_start, heap->young_bytes, heap->biased_cards, HEAP_CARD_SHIFT};
}

bool compiler_start(Compiler *compiler) {
  if (compiler->is_started) return true;
  if (!compiler_check_layout()) return compiler->is_enabled = false;
  compiler->ir = (IrRuntime){.code_cache = compiler->binding->runtime->call_runtime.code,
                             .heap = describe_heap(get_universe(compiler)),
                             .context = compiler,
                             .allocate = allocate_object,
                             .mark_card = mark_card,
                             .handle_exit = handle_exit,
                             .guard_countdown = compiler->ir.guard_countdown};
  compiler->match_iterator = (lua_CFunction)get_library_function(translate_match_iteration).value.pointer;
  if (getenv("ALBEDO_DUMP_IR")) compiler->dump = stderr;
  return compiler->is_started = call_isolated(compiler, create_user_values, compiler, 0, 0);
}
