#include "model/value.h"

#include "model/instance.h"
#include "model/jdk_objects.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

Value value_unbox(const Universe *universe, Object *object) {
  if (!object) return value_from_reference(object);

  const Class *klass = class_of(universe, object);

  if (klass->kind == CLASS_BOX) {
    Scalar scalar = universe->primitives[klass->primitive]->scalar;
    return value_from_raw(scalar, raw_value_load(scalar, object_get_fields(object)));
  }
  if (klass->kind != CLASS_STRING) return value_from_reference(object);
  StringView text = string_get_text(object);
  return (Value){.kind = ALBEDO_TEXT, .as.text = text.bytes, .length = text.length, .owner = object};
}

static bool convert_integer(Scalar scalar, int64_t integer, RawValue *raw) {
  *raw = (RawValue){.integer = integer};
  if (scalar == SCALAR_F64) raw->f64 = (double)integer;
  if (scalar == SCALAR_F32) *raw = (RawValue){.f32 = (float)integer};
  return scalar == SCALAR_F64 || scalar == SCALAR_F32 || scalar_can_represent(scalar, integer);
}

static bool convert_float(Scalar scalar, double real, RawValue *raw) {
  *raw = (RawValue){.f64 = real};
  if (scalar == SCALAR_F32) *raw = (RawValue){.f32 = (float)real};
  if (scalar == SCALAR_F32 || scalar == SCALAR_F64) return true;
  if (scalar == SCALAR_U64 && real >= 0x1p63 && real < 0x1p64) {
    raw->bits = (uint64_t)real;
    return true;
  }
  return real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real &&
         convert_integer(scalar, (int64_t)real, raw);
}

/* Section 5.1.2 of the Java specification. An unsigned type takes a char, or its own box, a Long, if that is in range.
 */
static bool is_widening_conversion(Primitive from, Primitive to) {
  if (from == to) return true;
  if (from == PRIMITIVE_BOOLEAN || to == PRIMITIVE_CHAR) return false;
  if (to > PRIMITIVE_SIZE) return false;
  if (to > PRIMITIVE_DOUBLE) return from == PRIMITIVE_LONG || (from == PRIMITIVE_CHAR && to >= PRIMITIVE_USHORT);
  return from < to;
}

static bool convert_object(const Class *type, Object *object, RawValue *raw) {
  const Universe *universe = type->universe;
  const Class *klass = class_of(universe, object);
  if (type->scalar == SCALAR_POINTER && heap_is_immovable(universe->heap, object)) {
    raw->pointer = ((Array *)object)->elements;
    return true;
  }
  if (klass->kind != CLASS_BOX || !is_widening_conversion(klass->primitive, type->primitive)) return false;
  Value unboxed = value_unbox(universe, object);
  return value_to_scalar(type->scalar, &unboxed, raw);
}

bool value_to_scalar(Scalar scalar, const Value *value, RawValue *raw) {
  switch (value->kind) {
  case ALBEDO_INTEGER: return convert_integer(scalar, value->as.integer, raw);
  case ALBEDO_REAL: return convert_float(scalar, value->as.real, raw);
  case ALBEDO_FALSE:
  case ALBEDO_TRUE: raw->integer = value->kind == ALBEDO_TRUE; return scalar == SCALAR_BOOL;
  case ALBEDO_NULL: raw->pointer = nullptr; return scalar == SCALAR_POINTER;
  case ALBEDO_POINTER: raw->pointer = value->as.pointer; return scalar == SCALAR_POINTER;
  default: return false;
  }
}

bool value_to_raw(const Class *type, const Value *value, RawValue *raw) {
  if (value->kind == ALBEDO_OBJECT) return convert_object(type, value->as.object, raw);
  if (value->kind != ALBEDO_STRUCT) return value_to_scalar(type->scalar, value, raw);
  raw->pointer = value->as.pointer;
  return type->scalar == SCALAR_POINTER && (!value->owner || heap_is_immovable(type->universe->heap, value->owner));
}

Class *value_get_class_as(const Class *type, const Value *value) {
  const Universe *universe = type->universe;
  RawValue raw;
  switch (value->kind) {
  case ALBEDO_NULL: return nullptr;
  case ALBEDO_OBJECT: return class_of(universe, value->as.object);
  case ALBEDO_TEXT: return universe->string;
  case ALBEDO_FALSE:
  case ALBEDO_TRUE: return universe->boxes[PRIMITIVE_BOOLEAN];
  case ALBEDO_INTEGER:
  case ALBEDO_REAL:
    if (type->kind == CLASS_BOX && value_to_raw(universe->primitives[type->primitive], value, &raw))
      return universe->boxes[type->primitive];
    return universe->boxes[value->kind == ALBEDO_INTEGER ? PRIMITIVE_LONG : PRIMITIVE_DOUBLE];
  default: return universe->object;
  }
}

bool value_is_assignable(const Class *type, const Value *value) {
  RawValue raw;
  if (type->kind == CLASS_PRIMITIVE) return value_to_raw(type, value, &raw);
  if (type->kind == CLASS_STRUCT) return value->kind == ALBEDO_STRUCT && value->type == type;
  return value->kind == ALBEDO_NULL || class_is_subtype(value_get_class_as(type, value), type);
}

/* nullptr unless it is an object or a struct. */
static const Class *get_explicit_class(const Universe *universe, const Value *value) {
  return value->kind == ALBEDO_OBJECT || value->kind == ALBEDO_STRUCT ? value_get_class(universe, value) : nullptr;
}

DisplayName format_value_type(const Class *type, const Value *value) {
  const Class *klass = get_explicit_class(type->universe, value);
  static const char *const names[] = {[ALBEDO_FALSE] = "boolean",   [ALBEDO_TRUE] = "boolean",
                                      [ALBEDO_POINTER] = "pointer", [ALBEDO_TEXT] = "string",
                                      [ALBEDO_OBJECT] = "object",   [ALBEDO_STRUCT] = "struct"};
  DisplayName name;
  if (klass && !(klass->element && value->kind == ALBEDO_STRUCT)) return format_class_name(klass, type);
  if (klass)
    snprintf(name.text, sizeof name.text, "an inline %s", klass->name->text);
  else if (value->kind == ALBEDO_NULL)
    snprintf(name.text, sizeof name.text, "%s", get_message_terms(type->universe)->null_value);
  else if (value->kind == ALBEDO_INTEGER)
    snprintf(name.text, sizeof name.text, "number %" PRId64, value->as.integer);
  else if (value->kind == ALBEDO_REAL)
    snprintf(name.text, sizeof name.text, "number %.17g", value->as.real);
  else
    snprintf(name.text, sizeof name.text, "%s", value->kind == ALBEDO_FOREIGN ? value->as.text : names[value->kind]);
  return name;
}

Status set_type_mismatch_error(const Class *type, const Value *value, const char *subject_format, ...) {
  Universe *universe = type->universe;
  char subject[sizeof(DisplayName) * 2];
  va_list arguments;
  va_start(arguments, subject_format);
  vsnprintf(subject, sizeof subject, subject_format, arguments);
  va_end(arguments);
  const Class *klass = get_explicit_class(universe, value);
  bool may_move = type->scalar == SCALAR_POINTER && klass && (klass->element || klass->kind == CLASS_STRUCT);
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "%s: expected %s, got %s%s", subject,
                   format_class_name(type, klass).text, format_value_type(type, value).text,
                   may_move ? ", which may move; a buffer or a free-standing struct does not" : "");
}

Status value_box(Class *primitive, RawValue raw, Object **box) {
  Universe *universe = primitive->universe;
  Class *klass = universe->boxes[primitive->primitive <= PRIMITIVE_DOUBLE ? primitive->primitive : PRIMITIVE_LONG];
  if (UNLIKELY(universe->jdk_profile) && primitive->primitive <= PRIMITIVE_LONG && (*box = box_cache_find(klass, raw)))
    return ALBEDO_OK;
  RECORD_STEP(universe, "box", "%s in a new %s", primitive->name->text, klass->name->text);
  TRY(instance_create(klass, box));
  raw_value_store(universe->primitives[klass->primitive]->scalar, object_get_fields(*box), raw);
  return ALBEDO_OK;
}

Status value_check_boxable(const Class *type) {
  if (type->kind != CLASS_STRUCT && type->scalar != SCALAR_POINTER) return ALBEDO_OK;
  return SET_ERROR(type->universe, ALBEDO_UNSUPPORTED, "no box can hold a %s", type->name->text);
}

Status value_to_object(Class *type, const Value *value, Object **object) {
  Universe *universe = type->universe;
  NO_SAFEPOINT_SCOPE();
  *object = value->kind == ALBEDO_OBJECT ? value->as.object : nullptr;
  if (value->kind == ALBEDO_OBJECT || value->kind == ALBEDO_NULL) return ALBEDO_OK;
  if (value->kind == ALBEDO_TEXT) return string_create(universe, (StringView){value->as.text, value->length}, object);
  Class *klass = type->kind == CLASS_PRIMITIVE ? type : value_get_class_as(type, value);
  Class *primitive = universe->primitives[klass->primitive];
  RawValue raw;
  if (!value_to_raw(primitive, value, &raw)) return set_type_mismatch_error(type, value, "cannot box");
  return value_box(primitive, raw, object);
}

Status value_store(Class *type, FieldLocation location, const Value *value) {
  NO_SAFEPOINT_SCOPE();
  ASSERT(!location.object || !location.statics_of);
  RawValue raw = {};
  if (type->kind == CLASS_STRUCT) {
    ASSERT(value->kind == ALBEDO_STRUCT);
    memmove(location.address, value->as.pointer, type->bytes);
  } else if (type->kind == CLASS_PRIMITIVE) {
    value_to_raw(type, value, &raw);
    raw_value_store(type->scalar, location.address, raw);
  } else {
    TRY(value_to_object(type, value, &raw.object));
    if (location.statics_of)
      class_store_root(location.statics_of, (Object **)location.address, raw.object);
    else
      heap_store(type->universe->heap, (Object **)location.address, raw.object);
  }
  return ALBEDO_OK;
}

Value value_load(Class *type, FieldLocation location) {
  if (type->kind == CLASS_PRIMITIVE)
    return value_from_raw(type->scalar, raw_value_load(type->scalar, location.address));
  if (type->kind != CLASS_STRUCT) return value_from_reference(*(Object **)location.address);
  return (Value){.kind = ALBEDO_STRUCT, .as.pointer = location.address, .type = type, .owner = location.object};
}
