#include "runtime/builtins.h"

#include "base/no_safepoint.h"
#include "heap/handles.h"
#include "model/define.h"
#include "model/instance.h"
#include "runtime/java_text.h"

#include <math.h>

static void object_construct(void *) {}

/* Each use of a foreign value creates a new wrapper, so its identity is the value's. nullptr for any other object. */
static const void *get_wrapped_address(Universe *universe, const Object *object) {
  bool is_wrapper = object_get_shape_index(object) == universe->foreign_shape;
  return is_wrapper ? universe->hooks.foreign_address(universe, (uint32_t)((const Foreign *)object)->id) : nullptr;
}

/* Java's boxes treat all NaNs as equal. */
static bool is_nan(const Value *value) { return value->kind == ALBEDO_REAL && isnan(value->as.real); }

/* Strings and boxes are compared, hashed and shown by what they hold, so Object's methods serve them too. */
static Status object_equals(Universe *universe, Object *receiver, const Value *arguments, Value *result) {
  NO_SAFEPOINT_SCOPE();
  Class *klass = class_of(universe, receiver);
  Value value = value_unbox(universe, receiver), other = arguments[0];
  bool is_equal = value_get_class_as(universe->object, &other) == klass;
  if (other.kind == ALBEDO_OBJECT) other = value_unbox(universe, other.as.object);
  is_equal = is_equal && value.kind == other.kind;
  if (is_equal && value.kind == ALBEDO_TEXT)
    is_equal = string_view_equals(string_get_text(receiver), (StringView){other.as.text, other.length});
  else if (is_equal && value.kind == ALBEDO_OBJECT && get_wrapped_address(universe, receiver))
    is_equal = get_wrapped_address(universe, receiver) == get_wrapped_address(universe, other.as.object);
  else if (is_equal && is_nan(&value))
    is_equal = is_nan(&other);
  else if (is_equal && value.kind != ALBEDO_TRUE && value.kind != ALBEDO_FALSE)
    is_equal = value.as.integer == other.as.integer;
  result->kind = is_equal ? ALBEDO_TRUE : ALBEDO_FALSE;
  return ALBEDO_OK;
}

static Status object_hash_code(Universe *universe, Object *receiver, const Value *, Value *result) {
  NO_SAFEPOINT_SCOPE();
  const Class *klass = class_of(universe, receiver);
  Value value = value_unbox(universe, receiver);
  uint32_t hash = 0;
  if (get_wrapped_address(universe, receiver)) {
    hash = hash_address(get_wrapped_address(universe, receiver));
  } else if (value.kind == ALBEDO_OBJECT) {
    if (!(hash = handles_get_identity_hash(universe->heap, receiver))) return SET_NO_MEMORY_ERROR(&universe->error);
  } else if (value.kind == ALBEDO_TEXT) {
    hash = java_text_hash((StringView){value.as.text, value.length});
  } else if (is_nan(&value)) {
    hash = klass->primitive == PRIMITIVE_FLOAT ? 0x7fc00000 : 0x7ff80000;
  } else if (klass->primitive == PRIMITIVE_BOOLEAN) {
    hash = value.kind == ALBEDO_TRUE ? 1231 : 1237;
  } else {
    const Class *primitive = universe->primitives[klass->primitive];
    uint64_t bits = raw_value_load(primitive->scalar, object_get_fields(receiver)).bits;
    hash = (uint32_t)(primitive->bytes == sizeof bits ? bits ^ bits >> 32 : bits);
  }
  *result = (Value){.kind = ALBEDO_INTEGER, .as.integer = (int32_t)hash};
  return ALBEDO_OK;
}

/* The text is stored in `universe->error`, which nothing else uses before the caller copies it. */
static Status object_to_string(Universe *universe, Object *receiver, const Value *arguments, Value *result) {
  Error *text = &universe->error;
  *result = value_unbox(universe, receiver);
  if (result->kind == ALBEDO_TEXT) return ALBEDO_OK;
  const Class *klass = class_of(universe, receiver);
  if (klass == universe->boxes[PRIMITIVE_CHAR]) {
    size_t length = java_format_char((uint16_t)result->as.integer, text->message);
    text->message[length] = '\0';
    *result = (Value){.kind = ALBEDO_TEXT, .as.text = text->message, .length = length};
    return ALBEDO_OK;
  }
  if (result->kind == ALBEDO_OBJECT) {
    TRY(object_hash_code(universe, receiver, arguments, result));
    error_format(text, "%s@%x", klass->name->text, (unsigned)result->as.integer);
  } else if (result->kind == ALBEDO_INTEGER) {
    error_format(text, "%lld", (long long)result->as.integer);
  } else if (result->kind == ALBEDO_REAL) {
    java_format_float(result->as.real, klass->primitive == PRIMITIVE_FLOAT, text);
  } else {
    error_format(text, "%s", result->kind == ALBEDO_TRUE ? "true" : "false");
  }
  *result = (Value){.kind = ALBEDO_TEXT, .as.text = text->message, .length = strlen(text->message)};
  return ALBEDO_OK;
}

Status builtins_declare(Class *object) {
  MemberSpec members[] = {
      {string_view_of("public Object(Object this)"),
       .body = {(albedo_function)object_construct, {nullptr}, IMPLEMENTATION_NATIVE}},
      {string_view_of("public boolean equals(Object)"),
       .body = {nullptr, {.builtin = object_equals}, IMPLEMENTATION_BUILTIN}},
      {string_view_of("public int hashCode()"),
       .body = {nullptr, {.builtin = object_hash_code}, IMPLEMENTATION_BUILTIN}},
      {string_view_of("public java.lang.String toString()"),
       .body = {nullptr, {.builtin = object_to_string}, IMPLEMENTATION_BUILTIN}},
  };
  return class_declare_members(object, members, sizeof members / sizeof *members);
}

static bool has_id_suffix(const Member *member, const char *suffix) {
  return strcmp(format_member_name(member).text + member->owner->name->length, suffix) == 0;
}

void builtins_attach(Class *klass) {
  static const struct {
    const char *name, *id_suffix;
    Builtin body;
  } methods[] = {{"equals", "#equals(java.lang.Object):boolean", object_equals},
                 {"hashCode", "#hashCode():int", object_hash_code},
                 {"toString", "#toString():java.lang.String", object_to_string}};
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
    FOR_EACH_MEMBER_WITH_NAME(member, klass, symbol_find(klass->universe, string_view_of(methods[i].name))) {
      if (!member_is_static(member) && has_id_suffix(member, methods[i].id_suffix))
        ((Method *)member)->body = (MethodImplementation){.builtin = methods[i].body, .kind = IMPLEMENTATION_BUILTIN};
    }
  FOR_EACH_MEMBER_WITH_NAME(member, klass, klass->universe->constructor_name) {
    if (klass->kind != CLASS_PLAIN || !has_id_suffix(member, "#<init>():void")) continue;
    ((Method *)member)->body = klass->super ? (MethodImplementation){.kind = IMPLEMENTATION_IMPLICIT}
                                            : (MethodImplementation){.function = (albedo_function)object_construct,
                                                                     .kind = IMPLEMENTATION_NATIVE};
  }
}
