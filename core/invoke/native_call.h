/* The generic tier: checks and converts by the descriptor, and calls C through libffi. */
#ifndef ALBEDO_INVOKE_NATIVE_CALL_H
#define ALBEDO_INVOKE_NATIVE_CALL_H

#include "ffi/ffi_signature.h"
#include "ffi/string_array.h"
#include "invoke/accessor.h"
#include "invoke/pointer_argument.h"
#include "model/instance.h"

/* Resolves the signature. Initializes the class if `method` is static or a constructor, or if `initialize` is set.
   Runs hooks. */
Status call_prepare_slow(Method *method, bool initialize);
static inline Status call_prepare(Method *method, bool initialize) {
  bool is_ready = method->linked && method->member.owner->state == CLASS_INITIALIZED;
  return LIKELY(is_ready) ? ALBEDO_OK : call_prepare_slow(method, initialize);
}

/* As value_is_assignable, but an inline array is accepted for an array parameter. */
bool is_applicable_argument(const Class *type, const Value *value);

/* The same for a parameter, which may also be a `ref`, and so take null, or a C pointer. */
static inline bool parameter_accepts(const TypeReference *parameter, const Value *value) {
  if (UNLIKELY(parameter->pointer_kind)) {
    if (pointer_argument_load(parameter, value, &(RawValue){}, &(Object *){})) return true;
    if (!class_is_reference(parameter->resolved)) return false;
  }
  return is_applicable_argument(parameter->resolved, value) || (parameter->by_reference && value->kind == ALBEDO_NULL);
}

[[gnu::cold]] Status set_argument_count_error(const Method *method, size_t count);
static inline Status call_check_count(const Method *method, size_t count) {
  return LIKELY(count == method->parameter_count) ? ALBEDO_OK : set_argument_count_error(method, count);
}

[[gnu::cold]] Status set_argument_type_error(const Method *method, size_t i, const Value *value);
[[gnu::always_inline]] static inline Status call_check_arguments(const Method *method, const Value *arguments,
                                                                 size_t count) {
  TRY(call_check_count(method, count));
  for (size_t i = 0; i < count; i++)
    if (!parameter_accepts(&method->parameters[i], &arguments[i]))
      return set_argument_type_error(method, i, &arguments[i]);
  RECORD_STEP(method->member.owner->universe, "check", "%zu argument%s of %s", count, count == 1 ? "" : "s",
              format_member_name(&method->member).text);
  return ALBEDO_OK;
}

/* Its C body is empty and is not the program's, so a call of it must preserve the recorded errno. A stub would
   overwrite that, so callers skip the stub. */
static inline bool is_object_constructor(const Method *target) {
  return target->member.kind == MEMBER_CONSTRUCTOR && target->member.owner == target->member.owner->universe->object;
}

static inline bool parameter_is_output(const TypeReference *parameter) {
  return parameter->by_reference && parameter->resolved->kind == CLASS_PRIMITIVE;
}

/* Whether C gets NULL for an output. For a `ref pointer`, null is the initial value instead. */
static inline bool is_null_output(const TypeReference *parameter, const Value *value) {
  return parameter_is_output(parameter) && value->kind == ALBEDO_NULL && parameter->resolved->scalar != SCALAR_POINTER;
}

static inline void *get_c_address(const Universe *universe, Object *object) {
  return heap_get_shape(universe->heap, object)->element_bytes ? ((Array *)object)->elements
                                                               : object_get_fields(object);
}

/* Converts a `value` that needs no allocation to its C argument, and sets `*pin` to the object that C points into.
   Returns false for any other value. */
static inline bool call_load_pointer(const Class *type, const Value *value, RawValue *word, Object **pin) {
  const Universe *universe = type->universe;
  *pin = value_get_object(value);
  word->pointer = value->kind == ALBEDO_NULL ? nullptr : value->as.pointer;
  if (value->kind == ALBEDO_POINTER && type->scalar == SCALAR_POINTER) return true;
  if (value->kind == ALBEDO_INTEGER && scalar_can_represent(type->scalar, value->as.integer)) return true;
  if (type->kind == CLASS_PRIMITIVE) return value_to_raw(type, value, word);
  if (value->kind == ALBEDO_STRUCT) return value->type == type;
  if (value->kind == ALBEDO_NULL) return type->kind != CLASS_STRUCT;
  if (value->kind == ALBEDO_OBJECT) {
    if (!class_is_subtype(class_of(universe, value->as.object), type) || is_string_array(type, value)) return false;
    word->pointer = get_c_address(universe, value->as.object);
    return type != universe->string || strlen(word->pointer) == string_get_text(value->as.object).length;
  }
  return value->kind == ALBEDO_TEXT && type == universe->string && strlen(value->as.text) == value->length;
}

/* The same for a parameter that is a C pointer. */
bool call_load_c_pointer(const TypeReference *parameter, const Value *value, RawValue *word, Object **pin);

/* A convention's `load` for a C body. */
static inline bool call_load(const TypeReference *parameter, const Value *value, RawValue *word, Object **pin) {
  if (UNLIKELY(parameter->pointer_kind)) return call_load_c_pointer(parameter, value, word, pin);
  if (UNLIKELY(!call_load_pointer(parameter->resolved, value, word, pin)))
    return value->kind == ALBEDO_NULL && parameter->by_reference && !parameter_is_output(parameter);
  if (is_struct_by_value(parameter)) memcpy(word, value->as.pointer, parameter->resolved->bytes);
  return true;
}

/* The value that C stored in the `ref` primitive with index `output_index` among them, in a stub's frame. */
static inline Value call_read_output(const CallFrame *frame, const TypeReference *parameter, unsigned output_index) {
  return value_load(parameter->resolved, (FieldLocation){frame_get_output(frame, output_index), nullptr, nullptr});
}

/* Converts the C `word` of type `reference`. An object must be one that `frame` or an outer frame pins. */
Status call_read_raw_value(CallRuntime *call_runtime, const CallFrame *frame, const Method *method,
                           const TypeReference *reference, RawValue word, Value *value);

/* The object whose fields a call got as its receiver, or nullptr. */
static inline Object *frame_get_receiver(const CallFrame *frame) {
  return frame->receiver && frame->target->member.owner->kind != CLASS_STRUCT ? (Object *)frame->receiver - 1 : nullptr;
}

/* The heap bytes that a generic call may allocate to box its arguments. */
size_t get_call_boxing_size(const Method *method, const Value *arguments, size_t count);

/* Creates the Object[] of boxes that the JDK's caller passes. The element for an argument that has no box, or is not
   assignable, is null. The first function gives the heap bytes that the second may allocate. */
size_t get_argument_array_size(const Value *arguments, size_t count);
Status call_box_arguments(const Method *method, const Value *arguments, size_t count, Object **array);

typedef struct NativeCall {
  void *context;
  const CallDescriptor *descriptor;
  Method *target;
  FieldLocation receiver;
  Value *arguments;    /* checked. Each `ref` primitive gets its new value here */
  void *struct_result; /* where a struct that is returned by value goes */
  Value *result;       /* not written by a void method */
} NativeCall;

/* Runs a C or a built-in body. */
Status call_native(CallRuntime *call_runtime, NativeCall *call);

#endif
