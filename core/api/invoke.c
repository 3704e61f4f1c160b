/* albedo.h: calls. */
#include "invoke/invoke.h"
#include "api/api.h"
#include "invoke/value_array_convention.h"
#include "model/instance.h"

static Status call_generic(Runtime *runtime, NativeCall *call) {
  const Value *result = call->result;
  const Method *target = call->target;
  size_t count = target->parameter_count;
  TRY(call_check_arguments(call->descriptor->root, call->arguments, count));
  if (is_struct_by_value(&target->member.type)) {
    if (result->kind != ALBEDO_STRUCT || result->type != target->member.type.resolved)
      return set_type_mismatch_error(target->member.type.resolved, result, "the buffer for the result of %s",
                                     format_member_name(&target->member).text);
    call->struct_result = result->as.pointer;
  }
  size_t boxing_bytes = target->has_class_parameters ? get_call_boxing_size(target, call->arguments, count) : 0;
  if (boxing_bytes) {
    Object **receiver = push_local_root(runtime, call->receiver.object),
           **roots = push_value_roots(runtime, call->arguments, count);
    TRY(runtime_ensure_capacity(runtime, boxing_bytes, 0));
    restore_values(roots, call->arguments, count);
    if (*receiver) call->receiver = (FieldLocation){object_get_fields(*receiver), *receiver, nullptr};
  }
  return call_native(&runtime->call_runtime, call);
}

int api_enter_generic(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                      void *receiver) {
  ValueCall *values = context;
  Runtime *runtime = runtime_of(&values->call_runtime->loader_graph->universe);
  CallDescriptor saved_descriptor = *descriptor; /* a collection may drop its accessor */
  NativeCall call = {context,
                     &saved_descriptor,
                     target,
                     {receiver, receiver ? (Object *)receiver - 1 : nullptr, nullptr},
                     .arguments = arguments,
                     .result = values->result};
  RETURN_WITH_CLASS_ROOTED(runtime, target->member.owner, call_generic(runtime, &call));
}

typedef struct RootedInvocation {
  Invocation invocation;
  Value *arguments;
  Object **argument_roots;
} RootedInvocation;

static void read_rooted_arguments(const Invocation *invocation, Value *values) {
  const RootedInvocation *rooted = (const RootedInvocation *)invocation;
  for (size_t i = 0; i < invocation->argument_count; i++) values[i] = rooted->arguments[i];
  restore_values(rooted->argument_roots, values, invocation->argument_count);
}

/* A larger `count` fails the argument count check, before any argument is read. */
static size_t get_rooted_count(size_t count) { return count < MAX_PARAMETERS ? count : MAX_PARAMETERS; }

static Status invoke_with_checks(Runtime *runtime, const albedo_method_ref *reference, Object *object, Value *arguments,
                                 size_t count, Value *result) {
  CallRuntime *call_runtime = &runtime->call_runtime;
  Method *method = reference->method;
  Object **receiver = push_local_root(runtime, object);
  RootedInvocation rooted = {{method, .argument_count = count, .read_arguments = read_rooted_arguments},
                             arguments,
                             push_value_roots(runtime, arguments, get_rooted_count(count))};
  Invocation *invocation = &rooted.invocation;
  TRY(invocation_prepare(invocation, get_checked_caller(runtime, reference->accessible),
                         albedo_class_of(runtime, object), true));
  if (accessor_should_inflate(call_runtime, method))
    TRY(runtime_ensure_capacity(runtime, INFLATION_BYTES, sizeof(StubLoader)));
  Value receiver_value = value_from_reference(*receiver);
  TRY(invocation_begin(call_runtime, invocation, &receiver_value));
  restore_values(rooted.argument_roots, arguments, count);
  StubEntry entry = invocation->use_stub ? (StubEntry)method_get_accessor(method)->stub->code.entry : api_enter_generic;
  return (Status)entry(&(ValueCall){result, call_runtime}, arguments, &(CallDescriptor){method, 0}, invocation->target,
                       *receiver ? object_get_fields(*receiver) : nullptr);
}

static int skip_object_constructor(void *, void *, const CallDescriptor *, Method *, void *) { return ALBEDO_OK; }

/* The cached entry of a method that has no stub. It invalidates the call caches when the next call must inflate. */
static int enter_counting(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                          void *receiver) {
  CallRuntime *call_runtime = ((ValueCall *)context)->call_runtime;
  Method *root = descriptor->root;
  method_get_accessor(root)->calls++;
  if (accessor_should_inflate(call_runtime, root)) call_runtime->loader_graph->universe.head.epoch++;
  return api_enter_generic(context, arguments, descriptor, target, receiver);
}

static StubEntry get_cached_entry(const Method *method, const Method *target) {
  if (!method->entry) return enter_counting;
  return is_object_constructor(target) ? skip_object_constructor : (StubEntry)method->entry;
}

/* Fills the cache that albedo_invoke's fast path uses for receivers of the same class, if such a call would pass the
   whole pipeline and would not inflate. */
static bool try_fill_call_cache(Runtime *runtime, albedo_method_ref *reference, const Object *receiver, size_t count) {
  Method *method = reference->method;
  const Member *member = &method->member;
  bool is_tier_stable = method->entry || (method_get_accessor(method) && !method_get_accessor(method)->stub &&
                                          !accessor_should_inflate(&runtime->call_runtime, method));
  if (!is_tier_stable || !method->linked || member->owner->state != CLASS_INITIALIZED ||
      count != method->parameter_count || !(reference->accessible || member_is_public(member)))
    return false;
  const Class *klass = member_is_static(member) ? member->owner : albedo_class_of(runtime, receiver);
  Method *target = klass ? dispatch_find_cached(klass, method) : nullptr;
  if (!target || !target->linked) return false;
  reference->cache = (albedo_call_cache){.epoch = runtime->universe.head.epoch,
                                         .shape = albedo_shape(receiver),
                                         .count = method->parameter_count,
                                         .accessible = reference->accessible,
                                         .entry = get_cached_entry(method, target),
                                         .descriptor = &method_get_accessor(method)->descriptor,
                                         .target = target,
                                         .call_runtime = &runtime->call_runtime};
  return true;
}

Status albedo_invoke_slow(Runtime *runtime, albedo_method_ref *reference, Object *receiver, Value *arguments,
                          size_t count, Value *result) {
  ASSERT_SAFEPOINT_ALLOWED();
  const Member *member = &reference->method->member;
  Value ignored_result = {.kind = ALBEDO_NULL};
  if (!result) result = &ignored_result;
  if (member_is_static(member)) receiver = nullptr;
  if (try_fill_call_cache(runtime, reference, receiver, count))
    return albedo_enter(&reference->cache, receiver, arguments, result);
  RETURN_WITH_CLASS_ROOTED(runtime, member->owner,
                           invoke_with_checks(runtime, reference, receiver, arguments, count, result));
}

static Status invoke_boxed(Runtime *runtime, albedo_method_ref *reference, Object *object, Value *arguments,
                           size_t count, Object **box) {
  Method *method = reference->method;
  if (count != method->parameter_count) /* the pipeline counts the call and reports its first error */
    return albedo_invoke(runtime, reference, object, arguments, count, nullptr);
  TRY(value_check_boxable(method->member.type.resolved));
  Object **receiver = push_local_root(runtime, object), **roots = push_value_roots(runtime, arguments, count), *array;
  TRY(runtime_ensure_capacity(runtime, get_argument_array_size(arguments, count), 0));
  restore_values(roots, arguments, count);
  TRY(call_box_arguments(method, arguments, count, &array));
  Value unpacked[count + 1], result = {.kind = ALBEDO_NULL};
  for (size_t i = 0; i < count; i++) {
    Object *element = ((Object **)((Array *)array)->elements)[i];
    unpacked[i] = element ? value_from_reference(element) : arguments[i];
  }
  TRY(albedo_invoke(runtime, reference, *receiver, unpacked, count, &result));
  for (size_t i = 0; i < count; i++)
    if (parameter_is_output(&method->parameters[i])) arguments[i] = unpacked[i];
  roots = push_value_roots(runtime, &result, 1);
  TRY(runtime_ensure_capacity(runtime, get_boxed_size(&result), 0));
  restore_values(roots, &result, 1);
  return value_to_object(method->member.type.resolved, &result, box);
}

Status albedo_invoke_boxed(Runtime *runtime, albedo_method_ref *method, Object *receiver, Value *arguments,
                           size_t count, Object **result) {
  RETURN_WITH_CLASS_ROOTED(runtime, method->method->member.owner,
                           invoke_boxed(runtime, method, receiver, arguments, count, result));
}

static Status construct_instance(Runtime *runtime, albedo_method_ref *constructor, Value *arguments, size_t count,
                                 Object **object) {
  const Member *member = &constructor->method->member;
  if (member->kind != MEMBER_CONSTRUCTOR)
    return SET_ERROR(&runtime->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s is not a constructor",
                     format_member_name(member).text);
  if (!constructor->accessible) TRY(access_check(runtime->top_level_class, member, member->owner));
  Object **roots = push_value_roots(runtime, arguments, get_rooted_count(count));
  Object **instance = push_local_root(runtime, nullptr);
  TRY(albedo_allocate(runtime, member->owner, instance));
  restore_values(roots, arguments, get_rooted_count(count));
  Value ignored_result;
  TRY(albedo_invoke(runtime, constructor, *instance, arguments, count, &ignored_result));
  *object = *instance;
  return ALBEDO_OK;
}

Status albedo_new_instance(Runtime *runtime, albedo_method_ref *constructor, Value *arguments, size_t count,
                           Object **object) {
  RETURN_WITH_CLASS_ROOTED(runtime, constructor->method->member.owner,
                           construct_instance(runtime, constructor, arguments, count, object));
}
