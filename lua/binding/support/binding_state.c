#include "binding/support/binding_state.h"

#include "binding/support/module_state.h"

void binding_push_closure(lua_State *L, BindingState *binding, lua_CFunction function, int upvalue_count) {
  ASSERT(upvalue_count >= 0 && lua_gettop(L) >= upvalue_count);
  registry_push(L, binding, REGISTRY_BINDING);
  lua_insert(L, -1 - upvalue_count);
  lua_pushcclosure(L, function, upvalue_count + 1);
}

void register_binding(BindingState *binding) {
  ASSERT(binding->runtime && !binding->previous_link);
  ModuleState *module = binding->module;
  binding->next_binding = module->first_binding;
  binding->previous_link = &module->first_binding;
  if (binding->next_binding) binding->next_binding->previous_link = &binding->next_binding;
  module->first_binding = binding;
  module->runtime_count++;
}

void unregister_binding(BindingState *binding) {
  ASSERT(*binding->previous_link == binding && binding->module->runtime_count > 0);
  *binding->previous_link = binding->next_binding;
  if (binding->next_binding) binding->next_binding->previous_link = binding->previous_link;
  binding->module->runtime_count--;
}
