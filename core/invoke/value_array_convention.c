#include "invoke/value_array_convention.h"

static bool load_argument(const CallFrame *frame, void *slot, unsigned parameter_index, RawValue *word, Object **pin) {
  const Method *root = frame->descriptor->root;
  if (parameter_index < root->parameter_count) return call_load(&root->parameters[parameter_index], slot, word, pin);
  const Value *result_buffer = ((ValueCall *)frame->context)->result;
  return result_buffer->kind == ALBEDO_STRUCT &&
         call_load_pointer(root->member.type.resolved, result_buffer, word, pin);
}

static int store_results(const CallFrame *frame, uint64_t result, void *arguments) {
  const ValueCall *call = frame->context;
  const Method *target = frame->target;
  const TypeReference *type = &target->member.type;
  RawValue word = {.bits = result};
  for (unsigned i = 0, output_index = 0; i < target->parameter_count; i++)
    if (parameter_is_output(&target->parameters[i]))
      ((Value *)arguments)[i] = call_read_output(frame, &target->parameters[i], output_index++);
  if (is_struct_by_value(type))
    memcpy(call->result->as.pointer, word.pointer, type->resolved->bytes);
  else if (type->resolved->scalar != SCALAR_VOID)
    return (int)call_read_raw_value(call->call_runtime, frame, target, type, word, call->result);
  return ALBEDO_OK;
}

Convention create_value_array_convention(CallRuntime *call_runtime, int *error_number, StubEntry generic) {
  SlotLayout slots = {.bytes = sizeof(Value),
                      .tag_offset = offsetof(Value, kind),
                      .null_tag = ALBEDO_NULL,
                      .false_tag = ALBEDO_FALSE,
                      .true_tag = ALBEDO_TRUE,
                      .integer_tag = ALBEDO_INTEGER,
                      .float_tag = ALBEDO_REAL,
                      .pointer_tag = ALBEDO_POINTER,
                      .cursor_offset = offsetof(ValueCall, result),
                      .with_result = ALBEDO_OK,
                      .without_result = ALBEDO_OK};
  return (Convention){
      slots,   &call_runtime->calls, error_number,  offsetof(Method, body.function), generic,
      generic, load_argument,        store_results, .script_struct_entry = generic,  .loads_result = true};
}
