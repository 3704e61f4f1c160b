#include "invoke/accessor.h"

#include "ffi/struct_class.h"
#include "invoke/native_call.h"
#include "loading/jdk_footprint.h"

static const char *generate_stub(CallRuntime *call_runtime, const Method *method, CodeBlock *code) {
  unsigned count = method->parameter_count;
  uint8_t scalars[count + 1];
  ArgumentClass argument_classes[count + 1];
  for (unsigned i = 0; i <= count; i++) {
    const TypeReference *reference = i < count ? &method->parameters[i] : &method->member.type;
    scalars[i] = reference->by_reference ? SCALAR_NONE : reference->resolved->scalar;
    argument_classes[i] = (ArgumentClass){.is_output = i < count && parameter_is_output(reference)};
    const char *reason =
        is_struct_by_value(reference) ? struct_classify(reference->resolved, &argument_classes[i]) : nullptr;
    if (reason) return reason;
  }
  StubSignature signature = {
      !member_is_static(&method->member), method->variadic, method->fixed_count, count, scalars, scalars[count]};
  return stub_generate(call_runtime->code, format_member_name(&method->member).text, &call_runtime->convention,
                       &signature, argument_classes, code);
}

static Status create_stub_loader(CallRuntime *call_runtime, const Method *method, Loader **loader) {
  TRY(loader_create(call_runtime->loader_graph, method->member.owner->loader,
                    symbol_get_text(call_runtime->stub_loader_name), sizeof(StubLoader), loader));
  (*loader)->holds_stub = true;
  Symbol *name =
      method->member.kind == MEMBER_METHOD ? call_runtime->method_stub_name : call_runtime->constructor_stub_name;
  return dictionary_record(call_runtime->loader_graph, *loader, name, nullptr);
}

static void record_inflation(CallRuntime *call_runtime, Method *method, Loader *loader) {
  Accessor *accessor = method_get_accessor(method);
  accessor->loader = loader;
  call_runtime->inflations++;
  events_post_inflation(&call_runtime->loader_graph->events, method, loader, accessor->stub->code.bytes);
  RECORD_STEP(&call_runtime->loader_graph->universe, "inflate", "%s gets a stub of %zu bytes",
              format_member_name(&method->member).text, accessor->stub->code.bytes);
}

static Status adopt_stub(CallRuntime *call_runtime, Method *method, CodeBlock code) {
  Universe *universe = &call_runtime->loader_graph->universe;
  Loader *loader = nullptr;
  if (!universe->jdk_profile) TRY(create_stub_loader(call_runtime, method, &loader));
  StubLoader *stub = loader ? (StubLoader *)loader : memory_allocate(&universe->memory, sizeof *stub);
  if (!stub) return SET_NO_METADATA_ERROR(universe);
  stub->code = code;
  method_get_accessor(method)->stub = stub;
  if (loader) record_inflation(call_runtime, method, loader);
  return ALBEDO_OK;
}

/* A failure of the generator is permanent. If memory for the stub's loader is short, retries back off exponentially,
   since each may cost a full collection. */
[[gnu::noinline]] static void inflate_accessor(CallRuntime *call_runtime, Method *method) {
  Accessor *accessor = method_get_accessor(method);
  ASSERT(!accessor->stub && !method->member.owner->hidden);
  CodeBlock code;
  accessor->failure_reason = generate_stub(call_runtime, method, &code);
  if (accessor->failure_reason) return;
  if (adopt_stub(call_runtime, method, code)) {
    code_cache_release(call_runtime->code, code);
    accessor->retry_call_count = 2 * accessor->calls + 1;
  }
}

static void set_entry(Method *method, void *entry) {
  Universe *universe = method->member.owner->universe;
  method->entry = (albedo_function)entry;
  universe->head.epoch++;
  if (universe->hooks.entry_changed) universe->hooks.entry_changed(universe, method);
}

static Status create_accessor(Universe *universe, Method *method) {
  Class *owner = method->member.owner;
  Accessor *accessor = method_set_accessor(method, memory_allocate(&universe->memory, sizeof *accessor));
  if (!accessor) return SET_NO_METADATA_ERROR(universe);
  accessor->descriptor.root = method;
  accessor->next = class_get_accessors(owner);
  class_set_accessors(owner, accessor);
  return ALBEDO_OK;
}

Status accessor_ensure(Method *method) {
  return method_get_accessor(method) ? ALBEDO_OK : create_accessor(method->member.owner->universe, method);
}

Status accessor_count_call(CallRuntime *call_runtime, Method *method, bool *use_stub) {
  Universe *universe = &call_runtime->loader_graph->universe;
  const Member *member = &method->member;
  ASSERT(method->linked);
  NO_SAFEPOINT_SCOPE();
  TRY(accessor_ensure(method));
  Accessor *accessor = method_get_accessor(method);
  *use_stub = accessor->stub || universe->options.inflation_threshold == 0;
  if (accessor_should_inflate(call_runtime, method)) inflate_accessor(call_runtime, method);
  *use_stub &= accessor->stub != nullptr;
  accessor->calls += !*use_stub;
  /* A stub does not initialize its class, so until that is done calls must take the general path. */
  bool is_initialized =
      member->owner->state == CLASS_INITIALIZED || (member->kind == MEMBER_METHOD && !member_is_static(member));
  if (accessor->stub && !method->entry && is_initialized) set_entry(method, accessor->stub->code.entry);
  return ALBEDO_OK;
}

/* A SoftReference, a ReflectionData, and an array of one Constructor. */
static const JdkAllocation generated_class_reflection_data = {.object_bytes = {40, 64, 24}};

/* The calls after which a JDK gives a method handle a hidden class of its own, which is no inflation. */
static constexpr uint64_t CUSTOMIZE_THRESHOLD = 127;

static Status customize_method_handle(CallRuntime *call_runtime, Method *method) {
  ClassLoaderGraph *loader_graph = call_runtime->loader_graph;
  Loader *owner;
  TRY(loader_create(loader_graph, loader_graph->boot, string_view_of("LambdaForm"), sizeof(StubLoader), &owner));
  owner->holds_stub = true;
  loader_mark_hidden_class_owner(loader_graph, owner);
  TRY(jdk_allocate_generated_accessor(loader_graph, owner));
  method_get_accessor(method)->loader = owner;
  return ALBEDO_OK;
}

Status accessor_count_reflective_call(CallRuntime *call_runtime, Method *method) {
  const Universe *universe = &call_runtime->loader_graph->universe;
  NO_SAFEPOINT_SCOPE();
  if (!accessor_counts_reflective_calls(method)) return ALBEDO_OK; /* the preceding safepoint may have run a script */
  ASSERT(method->linked);
  TRY(accessor_ensure(method));
  Accessor *accessor = method_get_accessor(method);
  if (!accessor->reflective_calls) cache_add_jdk_objects(method->member.owner, universe->jdk_profile->method_accessor);
  uint64_t previous_calls = accessor->reflective_calls++;
  if (!universe->jdk_profile->inflates_accessors)
    return previous_calls < CUSTOMIZE_THRESHOLD ? ALBEDO_OK : customize_method_handle(call_runtime, method);
  if (previous_calls < universe->options.inflation_threshold || method->member.owner->hidden) return ALBEDO_OK;
  if (!accessor->stub && !accessor->failure_reason) inflate_accessor(call_runtime, method);
  if (!accessor->stub) return ALBEDO_OK;
  Loader *loader;
  TRY(create_stub_loader(call_runtime, method, &loader));
  TRY(jdk_allocate_generated_accessor(call_runtime->loader_graph, loader));
  cache_add_jdk_objects(method->member.owner, &generated_class_reflection_data);
  record_inflation(call_runtime, method, loader);
  return ALBEDO_OK;
}

AccessorStatus accessor_get_status(const Method *method) {
  const Accessor *accessor = method_get_accessor(method);
  const JdkProfile *profile = method->member.owner->universe->jdk_profile;
  if (!accessor) return (AccessorStatus){};
  bool is_inflated = accessor->loader && !accessor->loader->is_hidden_class_owner;
  bool is_generated = !profile || is_inflated || (!profile->inflates_accessors && accessor->reflective_calls);
  return (AccessorStatus){profile ? accessor->reflective_calls : accessor->calls,
                          is_generated && accessor->stub ? accessor->stub->code.bytes : 0,
                          is_inflated ? accessor->loader : nullptr};
}

const char *accessor_get_reason(const CallRuntime *call_runtime, const Method *method) {
  const Accessor *accessor = method_get_accessor(method);
  if (accessor_get_status(method).code_bytes) return nullptr;
  if (accessor && accessor->failure_reason) return accessor->failure_reason;
  if (accessor && accessor->retry_call_count) return "there was no memory for its stub's loader";
  if (method->member.owner->hidden) return "a hidden class never inflates";
  if (call_runtime->loader_graph->universe.options.inflation_threshold == ALBEDO_NEVER) return "inflation is off";
  return "its calls have not passed the inflation threshold";
}

static bool is_accessor_in_use(CallRuntime *call_runtime, Method *method) {
  Universe *universe = &call_runtime->loader_graph->universe;
  for (const CallFrame *frame = call_runtime->calls.innermost; frame; frame = frame->previous)
    if (frame->descriptor->root == method || frame->target == method) return true;
  return universe->hooks.holds_accessor && universe->hooks.holds_accessor(universe, method);
}

static bool has_reflective_state(const Accessor *accessor) { return accessor->loader || accessor->reflective_calls; }

bool accessors_can_drop(const Class *klass) {
  for (const Accessor *accessor = class_get_accessors(klass); accessor; accessor = accessor->next)
    if (!accessor_owns_stub(accessor) || has_reflective_state(accessor)) return true;
  return false;
}

/* Returns whether there was any. The epoch invalidates the call caches, which skip counting. */
static bool reset_reflective_state(Universe *universe, Accessor *accessor) {
  bool had_state = has_reflective_state(accessor);
  accessor->loader = nullptr;
  accessor->reflective_calls = 0;
  universe->head.epoch++;
  return had_state;
}

static void free_accessor(CallRuntime *call_runtime, Accessor *accessor) {
  Memory *memory = &call_runtime->loader_graph->universe.memory;
  if (accessor_owns_stub(accessor)) {
    code_cache_release(call_runtime->code, accessor->stub->code);
    memory_free(memory, accessor->stub);
  }
  memory_free(memory, accessor->ffi_signature);
  memory_free(memory, accessor);
}

size_t accessors_drop(CallRuntime *call_runtime, Class *klass, bool is_unloading) {
  size_t dropped_count = 0;
  Accessor *head = class_get_accessors(klass);
  for (Accessor **link = &head, *accessor; (accessor = *link);) {
    Method *method = accessor->descriptor.root;
    bool is_in_use = !is_unloading && is_accessor_in_use(call_runtime, method);
    if (is_in_use || (!is_unloading && accessor_owns_stub(accessor))) {
      dropped_count += !is_in_use && reset_reflective_state(klass->universe, accessor);
      link = &accessor->next;
      continue;
    }
    *link = accessor->next;
    class_set_accessors(klass, head);
    method_set_accessor(method, nullptr);
    if (!is_unloading) set_entry(method, nullptr);
    free_accessor(call_runtime, accessor);
    dropped_count++;
  }
  return dropped_count;
}
