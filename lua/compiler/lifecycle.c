#include "compiler/lifecycle.h"

#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "compiler/entry.h"
#include "compiler/reports.h"
#include "compiler/startup.h"
#include "compiler/sweep.h"
#include "compiler/units.h"

static const FunctionSpec runtime_methods[] = {
    {"compile_function", compiler_compile_function, 2}, {"get_compilation", compiler_get_compilation, 2}, {}};

static void close_compiler(BindingState *binding) {
  Compiler *compiler = binding->compiler;
  compiler->is_enabled = compiler->is_started = false;
  binding->run_compiled_body = nullptr;
  binding->runtime->loader_graph.events.is_subscribed[EVENT_DEOPTIMIZE] = false;
  free_all_functions(compiler);
  free_unit_maps(compiler);
  free_retired_code(compiler);
  VECTOR_FREE(get_metadata_memory(compiler), compiler->retired_code);
  ir_destroy_runtime(&compiler->ir);
}

void compiler_create(lua_State *L, BindingState *binding) {
  Compiler *compiler = lua_newuserdatauv(L, sizeof *compiler, COMPILER_VALUES);
  *compiler = (Compiler){.binding = binding,
                         .poll_loop = poll_loop,
                         .enter_loop = enter_loop,
                         .units = EMPTY_HASH_MAP,
                         .dependencies = EMPTY_HASH_MAP};
  registry_push(L, binding, REGISTRY_BINDING);
  lua_setiuservalue(L, -2, COMPILER_BINDING);
  registry_pop_into(L, binding, REGISTRY_COMPILER);
  binding->compiler = compiler;
  binding->close_compiler = close_compiler;
  push_type_members(L, binding, USERDATA_RUNTIME);
  registry_push(L, binding, REGISTRY_BINDING);
  register_functions(L, runtime_methods, binding->uses_lua_internals);
  lua_pop(L, 1);
}

/* Returns whether an option has changed. */
static bool configure_reflection(lua_State *L, BindingState *binding, int index) {
  ReflectionProfile *profile = &binding->reflection;
  bool is_shared =
      lua_getfield(L, index, "reflection_profile") == LUA_TSTRING && !strcmp(lua_tostring(L, -1), "shared");
  lua_pop(L, 1);
  bool boxes_values = get_boolean_option(L, index, "reflection_boxing");
  if (is_shared == profile->is_shared && boxes_values == profile->boxes_values) return false;
  if (is_shared != profile->is_shared) *profile = (ReflectionProfile){.is_shared = is_shared};
  profile->boxes_values = boxes_values;
  if (binding->runtime) binding_update_fast_paths(binding);
  return true;
}

void compiler_configure(lua_State *L, BindingState *binding, int index) {
  Compiler *compiler = binding->compiler;
  bool has_threshold = lua_getfield(L, index, "compile_threshold") == LUA_TNUMBER;
  compiler->threshold = (uint32_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  bool is_enabled = has_threshold && binding->uses_lua_internals,
       inlines_calls = get_boolean_option(L, index, "inlining");
  bool has_reflection_changed = configure_reflection(L, binding, index);
  if (compiler->is_started && binding->runtime) {
    IrHeap heap = describe_heap(get_universe(compiler));
    if (!is_enabled || has_reflection_changed || inlines_calls != compiler->inlines_calls ||
        heap.top != compiler->ir.heap.top)
      discard_all_code(compiler, "an option has changed");
    compiler->ir.heap = heap;
  }
  compiler->is_enabled = is_enabled;
  binding->run_compiled_body = is_enabled ? compiler_run_body : nullptr;
  compiler->inlines_calls = inlines_calls;
}

void compiler_invalidate_class(BindingState *binding, Class *klass) {
  invalidate_class(binding->compiler, klass, "a class was redefined");
  free_retired_code(binding->compiler);
}

void compiler_invalidate_leaf_class(Universe *universe, Class *klass) {
  invalidate_class(get_binding(universe)->compiler, klass, "a class got its first subclass");
}

void compiler_sweep(BindingState *binding) {
  if (!binding->compiler->is_started) return;
  for (int i = 0; i < LONG_STRING_CACHE_SIZE; i++) {
    binding->compiler->long_string_keys[i].object = nullptr;
    locate_user_value(binding->compiler, COMPILER_VALUES, COMPILER_LONG_STRINGS + i)->tag = TAG_NIL;
  }
  sweep_functions(binding->compiler);
  free_retired_code(binding->compiler);
}
