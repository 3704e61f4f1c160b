#include "binding/call/invoke.h"

#include "binding/call/caller.h"
#include "binding/call/lua_method.h"
#include "binding/call/method_binding.h"
#include "binding/gc/safepoint.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/convert.h"
#include "binding/support/binding_state.h"
#include "binding/support/callback_errors.h"
#include "binding/support/core_calls.h"
#include "binding/support/errno_state.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "invoke/invoke.h"
#include "invoke/value_array_convention.h"
#include "reflect/direct_access.h"

#include <errno.h>

typedef struct Call {
  BindingState *binding;
  const CallDescriptor *descriptor;
  Method *target;
  int first, count; /* the stack index of the first argument, and the argument count */
  bool use_stub;
} Call;

static constexpr int READY_FOR_LUA_BODY = -1;

static bool has_receiver(const Method *method) { return !member_is_static(&method->member); }

[[noreturn, gnu::noinline]] static void raise_from_body(lua_State *L, const CallDescriptor *descriptor) {
  if (descriptor->call_flags & CALL_WRAP_EXCEPTIONS)
    error_wrap(L, ALBEDO_INVOCATION_TARGET, format_member_name(&descriptor->root->member).text);
  lua_error(L);
  __builtin_unreachable();
}

void raise_pending_exception(lua_State *L, BindingState *binding, const CallDescriptor *descriptor) {
  if (calls_have_pending_exception(&binding->runtime->call_runtime.calls) && callback_take_error(L, binding))
    raise_from_body(L, descriptor);
}

static void read_arguments(lua_State *L, const Call *call, Value *values) {
  to_values(L, call->binding, call->first, call->count, values);
}

[[gnu::noinline]] static void check_arguments(lua_State *L, const Call *call) {
  ASSERT(call->count == call->descriptor->root->parameter_count);
  Value values[call->count + 1];
  read_arguments(L, call, values);
  Status status = call_check_arguments(call->descriptor->root, values, (size_t)call->count);
  if (!status) return;
  const MethodBinding *caller =
      call->descriptor->call_flags & CALL_WRAP_EXCEPTIONS ? nullptr : find_caller(L, call->binding);
  const Method *root = call->descriptor->root;
  for (int i = 0; caller && i < call->count; i++)
    CHECK(call->binding,
          direct_check_constraint(caller->class_proxy->klass, &root->member, root->parameters[i].resolved, &values[i]));
  binding_raise(L, call->binding, status);
}

/* Confusing '.' with ':' leaves a call with one argument too few or too many. Returns nullptr for any other error. */
static const char *get_receiver_hint(lua_State *L, const Call *call) {
  const Method *root = call->descriptor->root;
  int extra_count = call->count - root->parameter_count;
  bool is_static = member_is_static(&root->member),
       is_short = extra_count == -1 || (!extra_count && !call->count && !is_static);
  lua_Debug frame;
  if (call->descriptor->call_flags & CALL_CONSTRUCTOR || !lua_getstack(L, 0, &frame) || !lua_getinfo(L, "n", &frame))
    return nullptr;
  if (call->descriptor->call_flags)
    return is_static && is_short && !lua_isnil(L, call->first - 1)
               ? "invoke takes a receiver first, nil for a static method"
               : nullptr;
  if (is_static)
    return extra_count == 1 && strcmp(frame.namewhat, "method") == 0 ? "a static method is called with '.'" : nullptr;
  Value receiver = to_value(L, call->binding, call->first - 1);
  bool has_own_receiver = value_is_instance(root->member.owner, &receiver);
  return is_short && !has_own_receiver && strcmp(frame.namewhat, "field") == 0 ? "a method is called with ':'"
                                                                               : nullptr;
}

/* A Call in the core's pipeline. It is separate so that it is off the C stack while a Lua body runs. */
typedef struct StackInvocation {
  Invocation invocation;
  lua_State *L;
  const Call *call;
} StackInvocation;

static void read_stack_arguments(const Invocation *invocation, Value *values) {
  const StackInvocation *pending = (const StackInvocation *)invocation;
  read_arguments(pending->L, pending->call, values);
}

static inline StackInvocation create_invocation(lua_State *L, const Call *call) {
  return (StackInvocation){
      {call->descriptor->root, call->target, (size_t)call->count, .read_arguments = read_stack_arguments}, L, call};
}

static inline Value read_receiver(lua_State *L, const Call *call) {
  return has_receiver(call->descriptor->root) ? to_value(L, call->binding, call->first - 1)
                                              : value_from_reference(nullptr);
}

[[noreturn, gnu::cold, gnu::noinline]] static void raise_invocation_error(lua_State *L, const Call *call,
                                                                          InvocationStage stage, Status status) {
  if (stage == INVOCATION_SELECTION) { /* the JDK wraps it as an error of the body */
    binding_push_error(L, call->binding, status);
    raise_from_body(L, call->descriptor);
  }
  if (stage == INVOCATION_ARGUMENT_TYPES) check_arguments(L, call); /* it may report a loader constraint instead */
  Error *error = &call->binding->runtime->universe.error;
  const char *hint =
      stage == INVOCATION_RECEIVER || stage == INVOCATION_ARGUMENT_COUNT ? get_receiver_hint(L, call) : nullptr;
  if (hint) error_format(error, "%s; %s", error->message, hint);
  binding_raise(L, call->binding, status);
}

[[gnu::noinline]] static void select_target(lua_State *L, Call *call) {
  StackInvocation pending = create_invocation(L, call);
  Value receiver = read_receiver(L, call);
  Status status = CALL_CORE(call->binding, invocation_select(&pending.invocation, &receiver));
  if (UNLIKELY(status)) raise_invocation_error(L, call, pending.invocation.failed_stage, status);
  call->target = pending.invocation.target;
}

int call_values_generic(void *context, void *, const CallDescriptor *, Method *, void *) {
  ValueCall *call = context;
  return (int)call_native(call->call_runtime, ((PublicApiCall *)call)->native);
}

/* A receiver that is a Lua value is boxed for the call. */
static FieldLocation locate_receiver(lua_State *L, const Call *call) {
  Class *owner = call->target->member.owner;
  Value receiver = to_value(L, call->binding, call->first - 1);
  if (receiver.kind != ALBEDO_OBJECT && owner->kind != CLASS_STRUCT) {
    Object *box;
    wrap_if_foreign(L, call->binding, call->first - 1, owner, &receiver);
    CHECK(call->binding, value_to_object(owner, &receiver, &box));
    receiver = value_from_reference(box);
  }
  return get_receiver_location(&receiver);
}

[[gnu::noinline]] static int run_native(lua_State *L, const Call *call) {
  BindingState *binding = call->binding;
  CallRuntime *call_runtime = &binding->runtime->call_runtime;
  Method *target = call->target;
  Value values[call->count + 1], result;
  NativeCall native = {L, call->descriptor, target, .arguments = values, .result = &result};
  PublicApiCall context = {{&result, call_runtime}, &native, L};
  if (!binding->uses_lua_internals) native.context = &context;
  reserve_output_slots(L, call->count);
  bool returns_struct = is_struct_by_value(&target->member.type);
  if (returns_struct) {
    native.struct_result = push_struct(L, binding, target->member.type.resolved);
    result = value_load(target->member.type.resolved, (FieldLocation){native.struct_result, nullptr, nullptr});
  }
  read_arguments(L, call, values);
  if (has_receiver(target)) values[call->count] = to_value(L, binding, call->first - 1);
  size_t boxing_bytes = get_call_boxing_size(target, values, (size_t)call->count);
  if (has_receiver(target) && values[call->count].kind != ALBEDO_OBJECT && target->member.owner->kind != CLASS_STRUCT)
    boxing_bytes += get_boxed_size(&values[call->count]);
  if (boxing_bytes) {
    binding_ensure_capacity(L, binding, boxing_bytes, 0);
    read_arguments(L, call, values);
  }
  if (target->body.kind == IMPLEMENTATION_EMBEDDER)
    return READY_FOR_LUA_BODY; /* a handler or a finalizer redefined it at that safepoint */

  for (int i = 0; i < call->count; i++)
    wrap_if_foreign(L, binding, call->first + i, target->parameters[i].resolved, &values[i]);
  if (has_receiver(target)) native.receiver = locate_receiver(L, call);
  ErrnoState *errno_state = &binding->module->errno_state;
  int *context_errno = errno_state_select(L, errno_state, binding->uses_lua_internals);
  int script_errno = errno_state->script, thread_errno = errno;
  errno_state->script = *context_errno;
  Status status;
  const Accessor *accessor = method_get_accessor(call->descriptor->root);
  if (call->use_stub && accessor && accessor->stub && !binding->uses_lua_internals &&
      target->member.owner->kind != CLASS_STRUCT)
    status = (Status)((StubEntry)accessor->stub->code.entry)(&context, values, call->descriptor, target,
                                                             native.receiver.address);
  else
    status = call_native(call_runtime, &native);
  if (UNLIKELY(context_errno != &errno_state->script)) {
    *context_errno = errno_state->script;
    errno_state->script = script_errno;
    errno = thread_errno; /* the interrupted code may be a callback */
  }
  raise_pending_exception(L, binding, call->descriptor);
  if (status) binding_raise(L, binding, status);

  int result_count = target->member.type.resolved->scalar != SCALAR_VOID;
  if (result_count && !returns_struct) push_native_result(L, binding, target, &result);
  for (int i = 0; i < call->count; i++) {
    if (!parameter_is_output(&target->parameters[i])) continue;
    push_plain_value(L, &values[i]);
    result_count++;
  }
  events_deliver(L, binding);
  return result_count;
}

/* Returns the result count of a C body, or READY_FOR_LUA_BODY. */
[[gnu::noinline]] static int run_unless_lua_body(lua_State *L, const Call *call) {
  BindingState *binding = call->binding;
  check_arguments(L, call);
  int result_count = call->target->body.kind == IMPLEMENTATION_EMBEDDER ? READY_FOR_LUA_BODY : run_native(L, call);
  if (result_count != READY_FOR_LUA_BODY) return result_count;
  lua_settop(L, call->first + call->count - 1);
  for (int i = 0; i < call->count; i++) {
    const TypeReference *parameter = &call->target->parameters[i];
    /* A buffer or a struct is not converted, since its address alone would not keep it alive. */
    if (parameter->resolved->scalar != SCALAR_POINTER || lua_type(L, call->first + i) != LUA_TUSERDATA)
      normalize_argument(L, binding, call->first + i, parameter);
  }
  events_deliver(L, binding);
  get_method_binding(L, binding, call->target);
  return call->target->body.kind == IMPLEMENTATION_EMBEDDER ? READY_FOR_LUA_BODY : run_unless_lua_body(L, call);
}

[[gnu::noinline]] static bool has_null_output(lua_State *L, const Call *call) {
  for (int i = 0; i < call->count; i++)
    if (lua_isnil(L, call->first + i) && is_null_output(&call->target->parameters[i], &(Value){})) return true;
  return false;
}

[[gnu::noinline]] static int run_with_null_output(lua_State *L, const Call *call) {
  CallDescriptor descriptor = {call->descriptor->root, call->descriptor->call_flags | CALL_HAS_NULL_OUTPUT};
  return run_lua_method(L, call->target->embedder_data, &descriptor, call->first - has_receiver(call->target));
}

/* Lua bodies recurse through this function, so every large C frame has returned before a body starts. */
static inline int run_body(lua_State *L, const Call *call) {
  int result_count = run_unless_lua_body(L, call);
  if (result_count != READY_FOR_LUA_BODY) return result_count;
  if (UNLIKELY(has_null_output(L, call))) return run_with_null_output(L, call);
  return run_lua_method(L, call->target->embedder_data, call->descriptor, call->first - has_receiver(call->target));
}

/* A stub pins its receiver as an object, so a struct inside one cannot go through it. */
[[gnu::noinline]] static bool try_get_stub_receiver(lua_State *L, const Call *call, char **fields) {
  if (!has_receiver(call->target)) return true;
  Value receiver = to_value(L, call->binding, call->first - 1);
  bool is_struct = call->target->member.owner->kind == CLASS_STRUCT;
  if (is_struct ? receiver.owner != nullptr : receiver.kind != ALBEDO_OBJECT) return false;
  *fields = get_receiver_location(&receiver).address;
  return true;
}

[[gnu::noinline]] static void prepare_call(lua_State *L, Call *call) {
  BindingState *binding = call->binding;
  Method *root = call->descriptor->root;
  CallRuntime *call_runtime = &binding->runtime->call_runtime;
  StackInvocation pending = create_invocation(L, call);
  Invocation *invocation = &pending.invocation;
  if (!method_get_accessor(root)) binding_reserve_metadata(L, binding);
  /* Access was checked before the choice between the fast path and this one. */
  CHECK(binding, invocation_prepare(invocation, nullptr, nullptr, call->descriptor->call_flags & CALL_WRAP_EXCEPTIONS));
  if (accessor_should_inflate(call_runtime, root))
    binding_ensure_capacity(L, binding, INFLATION_BYTES, sizeof(StubLoader));
  Value receiver = read_receiver(L, call);
  Status status = CALL_CORE(binding, invocation_begin(call_runtime, invocation, &receiver));
  if (UNLIKELY(status)) raise_invocation_error(L, call, invocation->failed_stage, status);
  call->target = invocation->target;
  call->use_stub = invocation->use_stub;
  if (call->target->body.kind == IMPLEMENTATION_EMBEDDER) get_method_binding(L, binding, call->target);
}

int call_general(lua_State *L, BindingState *binding, const CallDescriptor *descriptor, int first, Method *target) {
  if (lua_gettop(L) < first - 1) lua_settop(L, first - 1);
  Call call = {binding, descriptor, target, first, lua_gettop(L) - first + 1, false};
  prepare_call(L, &call);
  char *fields = nullptr;
  events_deliver(L, binding);
  const Accessor *accessor = method_get_accessor(descriptor->root);
  if (call.use_stub && accessor && accessor->stub && binding->uses_lua_internals && !is_in_finalizer_or_hook(L) &&
      try_get_stub_receiver(L, &call, &fields))
    return ((StubEntry)accessor->stub->code.entry)(L, get_stack_slot(L, first), descriptor, call.target, fields);
  return run_body(L, &call);
}

/* The fast path has entered a stub, which overwrites albedo.errno() even if is_object_constructor. */
[[gnu::noinline]] static void restore_errno(BindingState *binding, Method *constructor, int script_errno) {
  Method *target;
  if (binding->close_state == RUNTIME_CLOSED || dispatch_select(constructor->member.owner, constructor, &target))
    return;
  if (is_object_constructor(target)) binding->module->errno_state.script = script_errno;
}

int call_constructor(lua_State *L, BindingState *binding, MethodBinding *method_binding, unsigned call_flags) {
  Method *method = method_binding->method;
  CallDescriptor descriptor = {method, call_flags | CALL_CONSTRUCTOR};
  push_instance(L, binding, method->member.owner);
  if (LIKELY(binding->uses_lua_internals))
    slot_copy(get_stack_slot(L, 1), stack_pop(L));
  else
    lua_replace(L, 1);
  int script_errno = binding->module->errno_state.script;
  int result_count = call_method_binding(L, binding, method_binding, &descriptor, 2);
  if (UNLIKELY(binding->module->errno_state.script != script_errno)) restore_errno(binding, method, script_errno);
  if (UNLIKELY(result_count || !binding->uses_lua_internals))
    return finish_call_results(L, binding, method, descriptor.call_flags, result_count);
  stack_set_top(L, get_stack_slot(L, 2));
  return 1;
}

int call_after_failed_guard(void *context, void *arguments, const CallDescriptor *descriptor, Method *target, void *) {
  lua_State *L = context;
  int first = (int)((StackSlot *)arguments - get_stack_slot(L, 0));
  Call call = {get_descriptor_binding(descriptor),
               descriptor,
               target->body.kind == IMPLEMENTATION_NONE ? nullptr : target,
               first,
               target->parameter_count,
               false};
  select_target(L, &call);
  return run_body(L, &call);
}
