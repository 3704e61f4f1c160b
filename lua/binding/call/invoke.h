/* Calls from Lua. The arguments are at the top of the frame, with the receiver just below them. A call enters the
   method's stub if that is ready, and otherwise takes the general path through the core's pipeline, invoke/invoke.h. */
#ifndef ALBEDO_BINDING_CALL_INVOKE_H
#define ALBEDO_BINDING_CALL_INVOKE_H

#include "binding/call/method_binding.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

static inline BindingState *get_descriptor_binding(const CallDescriptor *descriptor) {
  return get_binding(descriptor->root->member.owner->universe);
}

static inline void reserve_output_slots(lua_State *L, int parameter_count) {
  if (parameter_count > LUA_MINSTACK / 2) luaL_checkstack(L, parameter_count + LUA_MINSTACK, nullptr);
}

/* Raises the pending error, if any, of a callback of the C body that has just returned. */
void raise_pending_exception(lua_State *L, BindingState *binding, const CallDescriptor *descriptor);

/* The entries for a failed guard: of a stub that reads Lua's stack, and of one that reads an array of values. */
int call_after_failed_guard(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                            void *receiver);
int call_values_generic(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                        void *receiver);

/* The context of a CallFrame when stubs read an array of values instead of Lua's stack. */
typedef struct PublicApiCall {
  ValueCall values;
  NativeCall *native;
  lua_State *L;
} PublicApiCall;

static inline lua_State *get_frame_thread(const BindingState *binding, const CallFrame *frame) {
  return LIKELY(binding->uses_lua_internals) ? frame->context : ((PublicApiCall *)frame->context)->L;
}

/* `first` is the index of the first argument. `target` is nullptr, or the body to run without dispatch. */
int call_general(lua_State *L, BindingState *binding, const CallDescriptor *descriptor, int first, Method *target);

/* Takes the fast path if it can. `descriptor` must outlive the call. */
static inline int call_method_binding(lua_State *L, BindingState *binding, MethodBinding *method_binding,
                                      const CallDescriptor *descriptor, int first) {
  if (LIKELY(binding->uses_lua_internals && is_stub_ready(L, method_binding, get_stack_slot(L, first)))) {
    StackSlot *arguments = get_stack_slot(L, first);
    char *fields = nullptr;
    Method *target = member_is_static(&method_binding->method->member)
                         ? method_binding->method
                         : select_cached_target(method_binding, arguments, &fields);
    if (LIKELY(target)) return method_binding->entry(L, arguments, descriptor, target, fields);
  }
  return call_general(L, binding_check(L, binding), descriptor, first, nullptr);
}

/* Replaces index 1, below the arguments, with a new instance, and runs the constructor on it. */
int call_constructor(lua_State *L, BindingState *binding, MethodBinding *method_binding, unsigned call_flags);

#endif
