#include "binding/call/stub_convention.h"

#include "base/no_safepoint.h"
#include "binding/call/invoke.h"
#include "binding/call/lua_method.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/convert.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

static int enter_lua_body(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                          void *receiver) {
  if (UNLIKELY(target->body.kind != IMPLEMENTATION_EMBEDDER || !target->embedder_data))
    return call_after_failed_guard(context, arguments, descriptor, target, receiver);
  return run_lua_method_fast(context, target->embedder_data, descriptor,
                             (StackSlot *)arguments - (receiver != nullptr));
}

/* Copies by-value struct arguments. That allocates, which may move Lua's stack and the receiver; enter_lua_body only
   compares `receiver` with nullptr. */
static int enter_lua_body_with_structs(void *context, void *arguments, const CallDescriptor *descriptor, Method *target,
                                       void *receiver) {
  ASSERT_SAFEPOINT_ALLOWED();
  lua_State *L = context;
  int first = (int)((StackSlot *)arguments - get_stack_slot(L, 0));
  for (int i = 0; i < target->parameter_count; i++)
    if (is_struct_by_value(&descriptor->root->parameters[i]))
      normalize_argument(L, get_descriptor_binding(descriptor), first + i, &descriptor->root->parameters[i]);
  return enter_lua_body(L, get_stack_slot(L, first), descriptor, target, receiver);
}

/* A Lua body receives `slot` itself. Unboxes it if necessary; returns false if it needs any other conversion. */
static bool normalize_for_lua_body(const Class *type, StackSlot *slot, const Value *value) {
  NO_SAFEPOINT_SCOPE();
  const Universe *universe = type->universe;
  if (type->scalar == SCALAR_POINTER)
    return slot_has_tag(slot, TAG_NIL) || (slot_has_tag(slot, TAG_POINTER) && slot_get_value(slot).pointer);
  if (type->kind == CLASS_PRIMITIVE)
    return slot_has_exact_type(slot, type->scalar) || (type->scalar == SCALAR_F32 && slot_has_tag(slot, TAG_FLOAT) &&
                                                       (float)slot_get_value(slot).f64 == slot_get_value(slot).f64);
  if (value->kind == ALBEDO_OBJECT) {
    const Class *klass = class_of(universe, value->as.object);
    if (!class_is_subtype(klass, type)) return false;
    if (klass->kind == CLASS_BOX)
      slot_load(slot, universe->primitives[klass->primitive]->scalar, object_get_fields(value->as.object));
    return true;
  }
  if (type->kind == CLASS_BOX)
    return slot_has_tag(slot, TAG_NIL) || slot_has_exact_type(slot, universe->primitives[type->primitive]->scalar);
  bool needs_copy = value->kind == ALBEDO_STRUCT && type->kind != CLASS_STRUCT;
  return !needs_copy && value_is_assignable(type, value);
}

/* Flattened, so that the tests of the slot's tag also select the case of call_load. */
[[gnu::flatten]] static bool load_argument(const CallFrame *frame, void *slot, unsigned parameter, RawValue *raw_value,
                                           Object **pin) {
  NO_SAFEPOINT_SCOPE();
  ASSERT(parameter < frame->descriptor->root->parameter_count);
  const TypeReference *type_reference = &frame->descriptor->root->parameters[parameter];
  Value value = slot_to_value(frame->context, get_binding(type_reference->resolved->universe), slot);
  *pin = nullptr;
  if (frame->target->body.function) return call_load(type_reference, &value, raw_value, pin);
  return frame->target->body.kind == IMPLEMENTATION_EMBEDDER &&
         normalize_for_lua_body(type_reference->resolved, slot, &value);
}

static int push_results(const CallFrame *frame, uint64_t result, void *) {
  lua_State *L = frame->context;
  BindingState *binding = get_descriptor_binding(frame->descriptor);
  const Method *target = frame->target;
  const TypeReference *type = &target->member.type;
  RawValue raw_value = {.bits = result};
  raise_pending_exception(L, binding, frame->descriptor);
  int result_count = type->resolved->scalar != SCALAR_VOID, output_count = 0;
  if (is_struct_by_value(type)) {
    memcpy(push_struct(L, binding, type->resolved), raw_value.pointer, type->resolved->bytes);
  } else if (result_count) {
    Value value;
    CHECK(binding, call_read_raw_value(&binding->runtime->call_runtime, frame, target, type, raw_value, &value));
    push_native_result(L, binding, target, &value);
  }
  reserve_output_slots(L, target->parameter_count);
  for (unsigned i = 0; i < target->parameter_count; i++) {
    if (!parameter_is_output(&target->parameters[i])) continue;
    Value value = call_read_output(frame, &target->parameters[i], output_count++);
    push_plain_value(L, &value);
  }
  return result_count + output_count;
}

Convention create_stub_convention(BindingState *binding) {
  CallRuntime *call_runtime = &binding->runtime->call_runtime;
  if (!binding->uses_lua_internals)
    return create_value_array_convention(call_runtime, &binding->module->errno_state.script, call_values_generic);
  SlotLayout slots = {sizeof(StackSlot),  SLOT_TAG_OFFSET, TAG_NIL,     TAG_FALSE,        TAG_TRUE,
                      TAG_INTEGER,        TAG_FLOAT,       TAG_POINTER, STATE_TOP_OFFSET, .with_result = 1,
                      .without_result = 0};
  return (Convention){slots,
                      &call_runtime->calls,
                      &binding->module->errno_state.script,
                      offsetof(Method, body.function),
                      call_after_failed_guard,
                      enter_lua_body,
                      load_argument,
                      push_results,
                      .script_struct_entry = enter_lua_body_with_structs};
}
