/* Assignability, conversion and storage of values, for every tier and API. No function here is a safepoint: those that
   allocate do so without collecting, so the caller ensures heap capacity first. */
#ifndef ALBEDO_MODEL_VALUE_H
#define ALBEDO_MODEL_VALUE_H

#include "model/member.h"

/* The maximum size of a box or a wrapper. */
constexpr size_t BOX_BYTES = 16;

/* Where a value is stored: in an object, in a class's statics, or, with neither, in memory that holds no references. */
typedef struct FieldLocation {
  char *address;
  Object *object;
  Class *statics_of;
} FieldLocation;

static inline bool scalar_can_represent(Scalar scalar, int64_t integer) {
  static const struct {
    int64_t minimum, maximum;
  } ranges[] = {[SCALAR_I8] = {INT8_MIN, INT8_MAX},    [SCALAR_U8] = {0, UINT8_MAX},
                [SCALAR_I16] = {INT16_MIN, INT16_MAX}, [SCALAR_U16] = {0, UINT16_MAX},
                [SCALAR_I32] = {INT32_MIN, INT32_MAX}, [SCALAR_U32] = {0, UINT32_MAX},
                [SCALAR_I64] = {INT64_MIN, INT64_MAX}, [SCALAR_U64] = {INT64_MIN, INT64_MAX}};
  return scalar >= SCALAR_I8 && scalar <= SCALAR_U64 && integer >= ranges[scalar].minimum &&
         integer <= ranges[scalar].maximum;
}

#define SCALAR_TYPES(X)                                                                                                \
  X(BOOL, uint8_t, integer)                                                                                            \
  X(I8, int8_t, integer)                                                                                               \
  X(U8, uint8_t, integer)                                                                                              \
  X(I16, int16_t, integer)                                                                                             \
  X(U16, uint16_t, integer)                                                                                            \
  X(I32, int32_t, integer)                                                                                             \
  X(U32, uint32_t, integer)                                                                                            \
  X(F32, float, f32)

/* The address need not be aligned. */
static inline RawValue raw_value_load(Scalar scalar, const void *address) {
  RawValue raw = {};
  switch (scalar) {
#define LOAD(id, type, part)                                                                                           \
  case SCALAR_##id: {                                                                                                  \
    type narrow;                                                                                                       \
    memcpy(&narrow, address, sizeof narrow);                                                                           \
    raw.part = narrow; /* NOLINT(bugprone-signed-char-misuse,cert-str34-c): a byte is a number */                      \
    return raw;                                                                                                        \
  }
    SCALAR_TYPES(LOAD)
#undef LOAD
  default: memcpy(&raw, address, sizeof raw); return raw;
  }
}

static inline void raw_value_store(Scalar scalar, void *address, RawValue raw) {
  switch (scalar) {
#define STORE(id, type, part)                                                                                          \
  case SCALAR_##id: memcpy(address, &(type){(type)raw.part}, sizeof(type)); return;
    SCALAR_TYPES(STORE)
#undef STORE
  default: memcpy(address, &raw, sizeof raw);
  }
}

/* Writes only `kind` and `as`: copying a whole Value right after narrow stores would stall store forwarding. */
static inline void value_set_raw(Value *value, Scalar scalar, RawValue raw) {
  value->as.integer = raw.integer;
  switch (scalar) {
  case SCALAR_VOID: value->kind = ALBEDO_NULL; break;
  case SCALAR_BOOL: value->kind = raw.integer ? ALBEDO_TRUE : ALBEDO_FALSE; break;
  case SCALAR_F32: value->as.real = raw.f32; [[fallthrough]];
  case SCALAR_F64: value->kind = ALBEDO_REAL; break;
  case SCALAR_POINTER: value->kind = raw.pointer ? ALBEDO_POINTER : ALBEDO_NULL; break;
  default: value->kind = ALBEDO_INTEGER;
  }
}

static inline Value value_from_raw(Scalar scalar, RawValue raw) {
  Value value = {.kind = ALBEDO_NULL};
  value_set_raw(&value, scalar, raw);
  return value;
}

/* The object itself, even if it is a box. */
static inline Value value_from_reference(Object *object) {
  return (Value){.kind = object ? ALBEDO_OBJECT : ALBEDO_NULL, .as.object = object};
}

/* The heap object that the value is, or lies in; else nullptr. */
static inline Object *value_get_object(const Value *value) {
  return value->kind == ALBEDO_OBJECT ? value->as.object : value->kind >= ALBEDO_TEXT ? value->owner : nullptr;
}

/* A box's number, a string's text, or else the object. */
Value value_unbox(const Universe *universe, Object *object);

/* Return false if `value` is not assignable to the primitive. value_to_scalar rejects boxes, buffers and structs. */
bool value_to_scalar(Scalar scalar, const Value *value, RawValue *raw);
bool value_to_raw(const Class *type, const Value *value, RawValue *raw);

/* The class that the value has, or would be boxed as, where a `type` is expected; nullptr for null. */
Class *value_get_class_as(const Class *type, const Value *value);
bool value_is_assignable(const Class *type, const Value *value);

/* The class of `value`, which may be a struct; nullptr for null. */
static inline Class *value_get_class(const Universe *universe, const Value *value) {
  return value->kind == ALBEDO_STRUCT ? value->type : value_get_class_as(universe->object, value);
}

static inline bool value_is_instance(const Class *klass, const Value *value) {
  const Class *actual = value_get_class(klass->universe, value);
  return actual && class_is_subtype(actual, klass);
}

/* Whether no box can hold `value`, so that as an Object it needs the embedder's wrapper. */
static inline bool value_needs_wrapper(const Value *value) {
  return value->kind == ALBEDO_POINTER || value->kind == ALBEDO_STRUCT || value->kind == ALBEDO_FOREIGN;
}

/* Describes `value` for an error message that says `type` was expected. */
DisplayName format_value_type(const Class *type, const Value *value);

/* Fails with ALBEDO_ILLEGAL_ARGUMENT and "<what>: expected int, got string". */
PRINTF_LIKE(3) Status set_type_mismatch_error(const Class *type, const Value *value, const char *what, ...);

/* The maximum heap bytes that boxing `value` allocates. */
static inline size_t get_boxed_size(const Value *value) {
  return value->kind == ALBEDO_TEXT ? sizeof(Array) + OBJECT_ALIGNMENT + value->length : BOX_BYTES;
}

/* Fails for a type whose values need the embedder's wrapper. */
[[nodiscard]] Status value_check_boxable(const Class *type);

/* Both require that `value` is assignable to `type`, and that the embedder has wrapped what the core cannot box. */
[[nodiscard]] Status value_to_object(Class *type, const Value *value, Object **object);

/* A box of the primitive's own class, or a Long for an unsigned one. Under a profile it may be a shared one. */
[[nodiscard]] Status value_box(Class *primitive, RawValue raw, Object **box);
[[nodiscard]] Status value_store(Class *type, FieldLocation location, const Value *value);

/* Returns a struct as a view of `location`, and a reference without unboxing. */
Value value_load(Class *type, FieldLocation location);

#endif
