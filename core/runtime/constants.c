#include "runtime/constants.h"

#include "model/annotations.h"
#include "model/generated.h"
#include "model/instance.h"
#include "model/types.h"
#include "runtime/runtime.h"

static Status intern_string(Runtime *runtime, StringView text, Object **string) {
  TRY(runtime_ensure_capacity(runtime, get_boxed_size(&(Value){.kind = ALBEDO_TEXT, .length = text.length}), 0));
  return strings_intern(&runtime->strings, text, string);
}

static Status create_string_constant(Field *field) {
  Class *klass = field->member.owner;
  FOR_EACH_ELEMENT(constant, member_find_attribute(&field->member, ATTRIBUTE_CONSTANT_VALUE)) {
    if (constant.tag != ELEMENT_STRING || field->member.type.name != klass->universe->string->name) continue;
    Object *string;
    TRY(intern_string(runtime_of(klass->universe), constant.text, &string));
    class_store_root(klass, get_static_reference_slot(field), string);
  }
  return ALBEDO_OK;
}

/* A script may have defined a java.lang.Enum of its own, so the field is checked. */
static Status store_inherited_field(const Field *constant, const char *name, const Value *value) {
  Field *field = class_find_field(constant->member.owner->super, string_view_of(name));
  if (!field || member_is_static(&field->member) || field->inline_length) return ALBEDO_OK;
  TRY(member_resolve(&field->member));
  Class *type = field->member.type.resolved;
  if (!value_is_assignable(type, value)) return ALBEDO_OK;
  TRY(runtime_ensure_capacity(runtime_of(type->universe), get_boxed_size(value), 0));
  Object *instance = *get_static_reference_slot(constant);
  if (!instance) return ALBEDO_OK; /* a hook has cleared it through an unsafe accessor */
  return value_store(type, (FieldLocation){object_get_fields(instance) + field->offset, instance, nullptr}, value);
}

static bool is_as_specific(const Method *a, const Method *b) {
  for (unsigned i = 0; i < a->parameter_count; i++) {
    const Class *first = a->parameters[i].resolved, *second = b->parameters[i].resolved;
    bool is_narrower = first->kind == CLASS_PRIMITIVE
                           ? second->kind != CLASS_PRIMITIVE || first->primitive <= second->primitive
                           : class_is_subtype(first, second);
    if (!is_narrower) return false;
  }
  return true;
}

static Status select_constructor(const Field *constant, const Value *arguments, size_t count, Method **selected) {
  Class *klass = constant->member.owner;
  *selected = nullptr;
  FOR_EACH_MEMBER_WITH_NAME(member, klass, klass->universe->constructor_name) {
    Method *constructor = (Method *)member;
    bool is_applicable = constructor->parameter_count == count;
    if (is_applicable) TRY(method_resolve(constructor));
    for (size_t i = 0; is_applicable && i < count; i++) {
      const Class *type = constructor->parameters[i].resolved;
      is_applicable =
          value_is_assignable(type, &arguments[i]) && (arguments[i].kind != ALBEDO_REAL || type->scalar >= SCALAR_F32);
    }
    if (is_applicable && (!*selected || is_as_specific(constructor, *selected))) *selected = constructor;
  }
  if (*selected) return ALBEDO_OK;
  return SET_ERROR(klass->universe, ALBEDO_NO_SUCH_METHOD_DIRECT, "no constructor of %s takes the %zu arguments of %s",
                   klass->name->text, count, constant->member.name->text);
}

[[gnu::noinline]] static Status run_constructor(Field *constant) {
  Universe *universe = constant->member.owner->universe;
  ElementReader literals = member_find_attribute(&constant->member, ATTRIBUTE_CONSTRUCTOR_ARGUMENTS);
  Value arguments[MAX_PARAMETERS];
  size_t count = 0;
  for (Element literal; count < MAX_PARAMETERS && element_read_next(&literals, &literal);)
    arguments[count++] = element_to_value(&literal);
  Method *constructor;
  TRY(select_constructor(constant, arguments, count, &constructor));
  if (constructor->body.kind == IMPLEMENTATION_IMPLICIT) return ALBEDO_OK;
  return universe->hooks.construct_constant(universe, constant, constructor, arguments);
}

static Status create_enum_constant(Field *constant, int64_t ordinal) {
  Class *klass = constant->member.owner;
  const Symbol *name = constant->member.name;
  Object *instance;
  TRY(runtime_ensure_capacity(runtime_of(klass->universe), klass->instance_bytes, 0));
  TRY(instance_create(klass, &instance));
  class_store_root(klass, get_static_reference_slot(constant), instance);
  TRY(store_inherited_field(constant, "name",
                            &(Value){.kind = ALBEDO_TEXT, .as.text = name->text, .length = name->length}));
  TRY(store_inherited_field(constant, "ordinal", &(Value){.kind = ALBEDO_INTEGER, .as.integer = ordinal}));
  return klass->from_class_file ? ALBEDO_OK : run_constructor(constant);
}

Status constants_create(Class *klass) {
  ASSERT_SAFEPOINT_ALLOWED();
  FOR_EACH_FIELD(field, klass, true)
  if (field->holds_reference && !field->member.type.dimensions) TRY(create_string_constant(field));
  if (!class_is_enum(klass)) return ALBEDO_OK;
  int64_t ordinal = 0;
  FOR_EACH_ENUM_CONSTANT(constant, klass) TRY(create_enum_constant(constant, ordinal++));
  return ALBEDO_OK;
}
