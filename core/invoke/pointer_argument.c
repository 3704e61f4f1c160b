#include "invoke/pointer_argument.h"

static constexpr size_t UNKNOWN_BYTES = SIZE_MAX; /* a Value does not have the length of an inline array */

static const Class *get_pointee(const TypeReference *parameter) {
  return parameter->by_reference ? parameter->resolved : parameter->resolved->universe->primitives[parameter->pointee];
}

static bool is_integer(const Class *type) { return type->scalar >= SCALAR_I8 && type->scalar <= SCALAR_U64; }

static size_t get_required_bytes(const TypeReference *parameter, const Class *element) {
  const Class *pointee = get_pointee(parameter);
  bool is_raw_struct = pointee->kind == CLASS_STRUCT && element != pointee;
  return (size_t)pointee->bytes * (parameter->minimum_length ? parameter->minimum_length : is_raw_struct);
}

/* Signedness does not matter, and enough bytes may stand for a struct. */
static bool is_compatible(const Class *pointee, const Class *element, size_t byte_count) {
  if (class_is_reference(element)) return false;
  if (pointee == element || pointee->scalar == SCALAR_VOID) return true;
  if (pointee->kind == CLASS_STRUCT) return is_integer(element) && element->bytes == 1 && byte_count != UNKNOWN_BYTES;
  return is_integer(pointee) && is_integer(element) && pointee->bytes == element->bytes;
}

typedef struct PassedMemory {
  const Class *element; /* nullptr for text */
  void *address;
  size_t byte_count;
} PassedMemory;

/* Returns false unless `value` is text, an array or a struct. */
static bool describe_memory(const Universe *universe, const Value *value, PassedMemory *memory) {
  if (value->kind == ALBEDO_TEXT) {
    *memory = (PassedMemory){nullptr, value->as.pointer, value->length};
  } else if (value->kind == ALBEDO_STRUCT) {
    const Class *type = value->type;
    *memory =
        (PassedMemory){class_get_base_element(type), value->as.pointer, type->element ? UNKNOWN_BYTES : type->bytes};
  } else {
    const Class *element = value->kind == ALBEDO_OBJECT ? class_of(universe, value->as.object)->element : nullptr;
    if (!element) return false;
    Array *array = (Array *)value->as.object;
    *memory = (PassedMemory){element, array->elements, array->length * class_get_slot_size(element)};
  }
  return true;
}

static bool has_accepted_type(const TypeReference *parameter, const PassedMemory *memory) {
  if (memory->element) return is_compatible(get_pointee(parameter), memory->element, memory->byte_count);
  return parameter->pointer_kind == POINTER_TO_CONST && !class_is_reference(parameter->resolved);
}

bool pointer_argument_load(const TypeReference *parameter, const Value *value, RawValue *word, Object **pin) {
  ASSERT(parameter->pointer_kind);
  *pin = nullptr;
  if (value_to_scalar(SCALAR_POINTER, value, word)) return true;
  PassedMemory memory;
  if (!describe_memory(parameter->resolved->universe, value, &memory) || !has_accepted_type(parameter, &memory) ||
      memory.byte_count < get_required_bytes(parameter, memory.element))
    return false;
  word->pointer = memory.address;
  *pin = value_get_object(value);
  return true;
}

static const char *get_advice(const TypeReference *parameter, const Value *value) {
  if (value->kind == ALBEDO_TEXT) return "; only a pointer to const takes a string, which C must not change";
  bool is_number = value->kind == ALBEDO_INTEGER || value->kind == ALBEDO_REAL;
  if (is_number && parameter->pointee) return "; pass an array, or declare the parameter as 'ref' to get a result";
  return value->kind == ALBEDO_STRUCT || value->kind == ALBEDO_OBJECT ? "; albedo.pointer casts a buffer or a struct"
                                                                      : "";
}

Status set_pointer_argument_error(const Method *method, size_t parameter_index, const Value *value) {
  const TypeReference *parameter = &method->parameters[parameter_index];
  const Class *pointee = get_pointee(parameter);
  Universe *universe = pointee->universe;
  DisplayName method_name = format_member_name(&method->member), actual = format_value_type(pointee, value);
  PassedMemory memory;
  if (describe_memory(universe, value, &memory) && has_accepted_type(parameter, &memory))
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT,
                     "argument %zu of %s: expected at least %zu bytes of %s, got %s of %zu bytes", parameter_index + 1,
                     method_name.text, get_required_bytes(parameter, memory.element), pointee->name->text, actual.text,
                     memory.byte_count);
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "argument %zu of %s: expected pointer to %s, got %s%s",
                   parameter_index + 1, method_name.text, pointee->name->text, actual.text,
                   get_advice(parameter, value));
}
