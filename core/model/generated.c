#include "model/generated.h"

#include "model/types.h"

Field *class_find_field(const Class *klass, StringView name) {
  const Symbol *symbol = symbol_find(klass->universe, name);
  FOR_EACH_MEMBER_WITH_NAME(member, klass, symbol) if (member->kind == MEMBER_FIELD) return (Field *)member;
  return nullptr;
}

Method *class_find_getter(const Class *klass, StringView name) {
  const Symbol *symbol = symbol_find(klass->universe, name);
  FOR_EACH_MEMBER_WITH_NAME(member, klass, symbol) {
    if (member->kind == MEMBER_METHOD && !((Method *)member)->parameter_count) return (Method *)member;
  }
  return nullptr;
}

Field *get_getter_field(const Method *getter) {
  const Class *owner = getter->member.owner;
  ASSERT(getter->generated_body == GENERATED_GETTER);
  Field *field = class_find_field(owner, symbol_get_text(getter->member.name));
  return field ? field : class_find_field(owner, string_view_of("name")); /* Enum.toString */
}

Method *get_target_method(const Method *method) {
  ASSERT(method->generated_body == GENERATED_PROXY || method->generated_body == GENERATED_BRIDGE);
  ElementReader reader = member_find_attribute(&method->member, ATTRIBUTE_TARGET_METHOD);
  Element address = {};
  element_read_next(&reader, &address);
  return (Method *)address.integer; /* NOLINT(performance-no-int-to-ptr): it belongs to the class or to a supertype */
}

static TypeSyntax describe_type(const TypeReference *type) {
  const Class *element = type->resolved ? class_get_base_element(type->resolved) : nullptr;
  return (TypeSyntax){.name = symbol_get_text(element ? element->name : type->name),
                      .dimensions = type->dimensions,
                      .by_reference = type->by_reference,
                      .is_class = element ? element->kind != CLASS_PRIMITIVE : type->is_exact};
}

Status describe_forwarding_method(const Method *source, const Method *target, unsigned modifiers,
                                  AttributeWriter *writer, MemberSyntax *syntax) {
  *syntax = (MemberSyntax){.kind = MEMBER_METHOD,
                           .modifiers = modifiers,
                           .name = symbol_get_text(source->member.name),
                           .type = describe_type(&source->member.type),
                           .variadic = source->variadic,
                           .fixed_count = source->fixed_count,
                           .parameter_count = source->parameter_count};
  for (unsigned i = 0; i < source->parameter_count; i++) syntax->parameters[i] = describe_type(&source->parameters[i]);
  attributes_begin(writer, ATTRIBUTE_TARGET_METHOD);
  attributes_write_integer(writer, ELEMENT_LONG, (intptr_t)target);
  attributes_end(writer);
  return attributes_finish(writer, &source->member.owner->universe->error, &syntax->attributes);
}

/* An explicit method with the same parameters replaces the generated one, and must be usable in its place. */
static Status find_explicit_method(Method *generated, bool *is_found) {
  Member *member = &generated->member;
  *is_found = false;
  FOR_EACH_SIMILAR_MEMBER(other, member->owner, member) {
    if (other->kind == member->kind) TRY(methods_compare_parameters((Method *)other, generated, is_found));
    if (!*is_found) continue;
    bool is_same;
    TRY(members_compare_descriptors(other, member, &is_same));
    if (is_same &&
        (member->kind == MEMBER_CONSTRUCTOR || !((other->modifiers ^ member->modifiers) & (MOD_PUBLIC | MOD_STATIC))))
      return ALBEDO_OK;
    return SET_ERROR(member->owner->universe, ALBEDO_CLASS_FORMAT,
                     "%s replaces the implicit public%s method %s, and must match it", format_member_name(other).text,
                     member_is_static(member) ? " static" : "", format_member_name(member).text);
  }
  return ALBEDO_OK;
}

static Status add_method(Class *klass, const MemberSyntax *syntax, GeneratedBody body) {
  Member *member;
  bool is_explicit;
  TRY(class_reserve_members(klass, 1));
  TRY(member_create(klass, syntax, &member));
  Status status = find_explicit_method((Method *)member, &is_explicit);
  if (status || is_explicit) {
    member_destroy(member);
    return status;
  }
  class_add_member(klass, member);
  method_set_generated_body((Method *)member, body);
  return ALBEDO_OK;
}

/* `result` has no bytes if `declaration` has the right result type. */
[[gnu::noinline]] static Status add_declared_method(Class *klass, const char *declaration, StringView result,
                                                    GeneratedBody body) {
  MemberSyntax syntax;
  TRY(declaration_parse_member(string_view_of(declaration), &klass->universe->error, &syntax));
  if (result.bytes) syntax.type.name = result;
  return add_method(klass, &syntax, body);
}

Status enum_add_members(Class *klass) {
  StringView name = symbol_get_text(klass->name);
  TRY(add_declared_method(klass, "public static E[] values()", name, GENERATED_ENUM_VALUES));
  return add_declared_method(klass, "public static E valueOf(java.lang.String)", name, GENERATED_ENUM_VALUE_OF);
}

/* `syntax` is a field, and becomes its accessor. */
static Status add_component(Class *klass, MemberSyntax *syntax) {
  Member *field;
  if (class_find_field(klass, syntax->name))
    return SET_ERROR(klass->universe, ALBEDO_CLASS_FORMAT, "%s#%.*s is declared twice", klass->name->text,
                     STRING_VIEW_ARGS(syntax->name));
  TRY(class_reserve_members(klass, 1));
  TRY(member_create(klass, syntax, &field));
  class_add_member(klass, field);
  syntax->kind = MEMBER_METHOD;
  syntax->modifiers = MOD_PUBLIC;
  return add_method(klass, syntax, GENERATED_GETTER);
}

/* A component's annotations go to its field and its accessor. */
static Status add_components(Class *klass, const MemberSyntax *constructor, AttributeWriter *writer) {
  ElementReader components = attributes_find(klass->attributes, ATTRIBUTE_RECORD);
  Element name, annotations;
  for (unsigned i = 0; element_read_next(&components, &name) && element_read_next(&components, &annotations); i++) {
    MemberSyntax syntax = {.kind = MEMBER_FIELD,
                           .modifiers = MOD_PRIVATE | MOD_FINAL,
                           .name = name.text,
                           .type = constructor->parameters[i]};
    attributes_begin(writer, ATTRIBUTE_ANNOTATIONS);
    attributes_copy_elements(writer, annotations.children);
    attributes_end_or_drop(writer, 0);
    TRY(attributes_finish(writer, &klass->universe->error, &syntax.attributes));
    TRY(add_component(klass, &syntax));
  }
  return ALBEDO_OK;
}

[[gnu::noinline]] static Status add_constructor_and_components(Class *klass, StringView components,
                                                               AttributeWriter *writer) {
  MemberSyntax constructor;
  TRY(declaration_read_member(components, klass->attributes, (StringView){}, writer, &klass->universe->error,
                              &constructor));
  constructor.modifiers |= (klass->source_modifiers & MOD_VISIBILITY) | (constructor.is_varargs ? MOD_VARARGS : 0);
  TRY(add_method(klass, &constructor, GENERATED_RECORD_CONSTRUCTOR));
  return add_components(klass, &constructor, writer);
}

Status record_add_members(Class *klass, StringView components) {
  AttributeWriter writer = {};
  Status status = add_constructor_and_components(klass, components, &writer);
  attributes_free(&writer);
  TRY(status);
  StringView none = {};
  TRY(add_declared_method(klass, "public final java.lang.String toString()", none, GENERATED_RECORD_TO_STRING));
  TRY(add_declared_method(klass, "public final int hashCode()", none, GENERATED_RECORD_HASH_CODE));
  return add_declared_method(klass, "public final boolean equals(java.lang.Object)", none, GENERATED_RECORD_EQUALS);
}

static bool is_named(const Member *member, const char *name) { return strcmp(member->name->text, name) == 0; }

static void add_enum_method_body(Method *method) {
  const Member *member = &method->member;
  if (!method->parameter_count &&
      (is_named(member, "name") || is_named(member, "ordinal") || is_named(member, "toString")))
    method_set_generated_body(method, GENERATED_GETTER);
  if (method->parameter_count == 1 && is_named(member, "compareTo"))
    method_set_generated_body(method, GENERATED_ENUM_COMPARE);
  if (!is_named(member, "equals") && !is_named(member, "hashCode")) return;
  FOR_EACH_SIMILAR_MEMBER(inherited, member->owner->universe->object, member) {
    if (inherited->kind == MEMBER_METHOD) method->body = ((Method *)inherited)->body;
  }
}

void platform_class_add_bodies(Class *klass) {
  bool is_record = strcmp(klass->name->text, "java.lang.Record") == 0;
  bool is_enum = strcmp(klass->name->text, "java.lang.Enum") == 0 && class_find_field(klass, string_view_of("name")) &&
                 class_find_field(klass, string_view_of("ordinal"));
  for (uint32_t i = 0; (is_record || is_enum) && i < klass->members.count; i++) {
    Method *method = (Method *)klass->members.items[i];
    if (method->member.kind == MEMBER_FIELD || method->body.kind != IMPLEMENTATION_NONE) continue;
    if (is_enum && method_is_virtual(method)) add_enum_method_body(method);
    if (is_record && method->member.kind == MEMBER_CONSTRUCTOR) method->body.kind = IMPLEMENTATION_IMPLICIT;
  }
}
