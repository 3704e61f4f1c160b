#include "model/define.h"

#include "model/annotations.h"
#include "model/bit_field.h"
#include "model/bridges.h"
#include "model/c_members.h"
#include "model/generated.h"
#include "model/layout.h"
#include "model/limits.h"
#include "model/link.h"
#include "model/nest.h"
#include "model/rules.h"
#include "model/types.h"
#include "model/value.h"

/* A class file's flag for invokespecial, which reflection hides. */
static constexpr unsigned ACC_SUPER = 0x20;

/* Not inlined: the syntax is large, and must be off the stack before a hook recurses. */
[[gnu::noinline]] static Status parse_member(Class *owner, MemberSpec *spec, AttributeWriter *writer) {
  Universe *universe = owner->universe;
  MemberSyntax syntax;
  ExpansionBuffer buffer;
  StringView enum_name = owner->modifiers & MOD_ENUM ? symbol_get_text(owner->name) : (StringView){};
  Status status =
      declaration_read_member(spec->declaration, owner->attributes, enum_name, writer, &universe->error, &syntax);
  CUsage usage = owner->kind == CLASS_STRUCT ? C_USAGE_FIELD : spec->c_usage;
  if (c_member_reparse(universe, spec->declaration, usage, status, &buffer, &syntax))
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "in %s: %s", owner->name->text, universe->error.message);
  syntax.modifiers |= spec->implied_modifiers;
  const char *violation = rules_check_member(owner, &syntax, spec);
  if (violation)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "in %s: '%.*s': %s", owner->name->text,
                     STRING_VIEW_ARGS(spec->declaration), violation);
  TRY(member_create(owner, &syntax, &spec->member));
  spec->member->is_declared = true;
  if (syntax.kind != MEMBER_FIELD) ((Method *)spec->member)->body = spec->body;
  return ALBEDO_OK;
}

Status class_find_same_signature(const Class *holder, Member *member, unsigned overload_count, Member **duplicate) {
  *duplicate = nullptr;
  FOR_EACH_SIMILAR_MEMBER(other, holder, member) {
    if (other == member) continue;
    bool same;
    TRY(members_compare_descriptors(member, other, &same));
    if (same) *duplicate = other;
    overload_count++;
  }
  if (*duplicate || overload_count < MAX_OVERLOADS) return ALBEDO_OK;
  return SET_ERROR(holder->universe, ALBEDO_CLASS_FORMAT,
                   "%s has more than the limit of %d members named %s with the same simple parameter type names",
                   holder->name->text, MAX_OVERLOADS, member->name->text);
}

static Status check_not_duplicate(const Class *holder, Member *member) {
  Member *duplicate;
  TRY(class_find_same_signature(holder, member, 0, &duplicate));
  if (!duplicate) return ALBEDO_OK;
  return SET_ERROR(holder->universe, ALBEDO_CLASS_FORMAT, "%s is declared twice", format_member_name(duplicate).text);
}

Status class_parse_member(Class *owner, Class *holder, MemberSpec *spec) {
  AttributeWriter writer = {};
  Status status = parse_member(owner, spec, &writer);
  attributes_free(&writer);
  TRY(status);
  class_add_member(holder, spec->member);
  TRY(member_check_annotations(spec->member));
  if (spec->member->kind != MEMBER_FIELD && spec->body.kind == IMPLEMENTATION_NATIVE)
    TRY(method_check_c_signature((Method *)spec->member));
  return check_not_duplicate(holder, spec->member);
}

Status method_check_not_final(Member *method, Member *inherited) {
  if (!(inherited->modifiers & MOD_FINAL) || inherited->kind != MEMBER_METHOD) return ALBEDO_OK;
  bool same = method_is_virtual((Method *)inherited) && ((inherited->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) ||
                                                         classes_share_package(method->owner, inherited->owner));
  if (same) TRY(members_compare_descriptors(method, inherited, &same));
  if (!same) return ALBEDO_OK;
  return SET_ERROR(method->owner->universe, ALBEDO_INCOMPATIBLE_CHANGE, "%s overrides the final method %s",
                   method->owner->name->text, format_member_name(inherited).text);
}

Status members_check_overriding(Member *const *members, size_t count) {
  for (const Class *super = count ? members[0]->owner->super : nullptr; super; super = super->super)
    for (size_t i = 0; super->has_finals && i < count; i++) {
      if (members[i]->kind != MEMBER_METHOD || !method_is_virtual((Method *)members[i])) continue;
      FOR_EACH_SIMILAR_MEMBER(inherited, super, members[i]) TRY(method_check_not_final(members[i], inherited));
    }
  return ALBEDO_OK;
}

/* An initial value, an inline array and a struct's field each need their type now, if a loader has it yet. */
static Status check_field(Field *field, const MemberSpec *spec) {
  Class *owner = field->member.owner;
  field->has_initial = spec->initial.kind != ALBEDO_NULL;
  if (field->has_initial || field_must_be_inline(field)) TRY(type_try_resolve(owner, &field->member.type));
  const Class *type = field->member.type.resolved;
  if (type) TRY(field_check_inline(field));
  if (!type || !field->has_initial || field->inline_length) return ALBEDO_OK;
  field->initial.pointer = spec->initial_address;
  bool is_assignable = type->scalar == SCALAR_POINTER  ? spec->initial_address != nullptr
                       : type->kind == CLASS_PRIMITIVE ? value_to_raw(type, &spec->initial, &field->initial)
                       : spec->initial_class           ? class_is_subtype(spec->initial_class, type)
                                                       : value_is_assignable(type, &spec->initial);
  if (is_assignable) return field->is_bit_field ? bit_field_check_range(field, &spec->initial) : ALBEDO_OK;
  Value reported_value =
      spec->initial_class ? (Value){.kind = ALBEDO_STRUCT, .type = spec->initial_class} : spec->initial;
  return set_type_mismatch_error(type, &reported_value, "the initial value of %s",
                                 format_member_name(&field->member).text);
}

/* Instances copy their initial values, so a reference to a mutable value would be shared by all of them. */
static Status check_initial_value_sharing(const Field *field, const MemberSpec *spec) {
  const Member *member = &field->member;
  const Class *type = member->type.resolved;
  bool is_copied = field->inline_length || (spec->initial.kind == ALBEDO_STRUCT && !spec->initial.type->element &&
                                            (!type || type->kind == CLASS_STRUCT));
  if (!spec->is_initial_mutable || is_copied || member_is_static(member)) return ALBEDO_OK;
  return SET_ERROR(
      member->owner->universe, ALBEDO_ILLEGAL_ARGUMENT,
      "the initial value of %s is mutable, and all instances would share it; assign it in the constructor, "
      "or make the field static",
      format_member_name(member).text);
}

Status field_check_initial_value(const MemberSpec *spec) {
  TRY(check_field((Field *)spec->member, spec));
  return check_initial_value_sharing((Field *)spec->member, spec);
}

[[gnu::noinline]] static Status add_implicit_constructor(Class *klass) {
  static const MemberSyntax syntax = {.kind = MEMBER_CONSTRUCTOR, .modifiers = MOD_PUBLIC, .type.name = {"void", 4}};
  Member *member;
  TRY(class_reserve_members(klass, 1));
  TRY(member_create(klass, &syntax, &member));
  ((Method *)member)->body.kind = IMPLEMENTATION_IMPLICIT;
  if (klass->modifiers & MOD_ENUM) member->modifiers = MOD_PRIVATE;
  class_add_member(klass, member);
  return ALBEDO_OK;
}

static Status declare_members(Class *klass, MemberSpec *specs, size_t count, StringView record_components) {
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(class_reserve_members(klass, count + (count < MAX_MEMBERS)));
  for (size_t i = 0; i < count; i++) {
    TRY(class_parse_member(klass, klass, &specs[i]));
    if (specs[i].member->kind != MEMBER_FIELD || !field_is_anonymous((Field *)specs[i].member)) continue;
    TRY(c_field_promote_members((Field *)specs[i].member));
    TRY(class_reserve_members(klass, count - i - 1));
  }
  for (size_t i = 0; i < count; i++)
    if (specs[i].member->kind == MEMBER_FIELD) TRY(field_check_initial_value(&specs[i]));
  TRY(members_check_overriding(klass->members.items, count));
  if (klass->modifiers & MOD_ENUM) TRY(enum_add_members(klass));
  if (record_components.length) TRY(record_add_members(klass, record_components));
  if (klass->kind == CLASS_INTERFACE || class_find_first_named(klass, klass->universe->constructor_name))
    return ALBEDO_OK;
  return add_implicit_constructor(klass);
}

Status class_declare_members(Class *klass, MemberSpec *specs, size_t count) {
  return declare_members(klass, specs, count, (StringView){});
}

/* A string constant is created when the class is initialized. */
static void set_primitive_constant(Field *field) {
  FOR_EACH_ELEMENT(constant, member_find_attribute(&field->member, ATTRIBUTE_CONSTANT_VALUE)) {
    if (!field_is_primitive(field)) continue;
    field->has_initial = true;
    if (constant.tag == ELEMENT_FLOAT)
      field->initial.f32 = (float)constant.real;
    else if (constant.tag == ELEMENT_DOUBLE)
      field->initial.f64 = constant.real;
    else
      field->initial.integer =
          field->member.type.resolved->scalar == SCALAR_BOOL ? constant.integer & 1 : constant.integer;
  }
}

[[gnu::noinline]] static Status read_members(Class *klass, const ClassDefinition *definition) {
  MemberSyntax syntax = {};
  TRY(class_reserve_members(klass, definition->member_count));
  for (size_t i = 0; i < definition->member_count; i++) {
    Member *member;
    TRY(definition->read_member(definition->reader_context, i, &syntax));
    TRY(member_create(klass, &syntax, &member));
    class_add_member(klass, member);
    if (member->kind == MEMBER_FIELD) set_primitive_constant((Field *)member);
    TRY(check_not_duplicate(klass, member));
  }
  return members_check_overriding(klass->members.items, klass->members.count);
}

static const char *check_supertype(const Class *super, const Loader *loader, const HeaderSyntax *header,
                                   bool is_interface) {
  if (is_interface != (super->kind == CLASS_INTERFACE)) return is_interface ? "is not an interface" : "is an interface";
  if (super->modifiers & MOD_FINAL) return "is final";
  return class_is_sealed(super) ? class_check_permitted(super, loader, header) : nullptr;
}

static Status load_supertype(Universe *universe, Loader *loader, const ClassDefinition *definition, StringView name,
                             bool is_interface, Class **found) {
  StringView subtype = definition->header.name, package = get_package_of(subtype);
  *found = nullptr;
  TRY(definition->read_member ? universe->linker.load(universe, loader, name, found)
                              : type_find(universe, loader, package, name, found));
  const Class *super = *found;
  if (!super)
    return SET_ERROR(universe, ALBEDO_NO_CLASS_DEF, "%.*s, a supertype of %.*s, is not known to loader '%s'",
                     STRING_VIEW_ARGS(name), STRING_VIEW_ARGS(subtype), format_loader_name(loader).text);
  const char *violation = check_supertype(super, loader, &definition->header, is_interface);
  if (violation)
    return SET_ERROR(universe, ALBEDO_INCOMPATIBLE_CHANGE, "%.*s cannot %s %s, which %s", STRING_VIEW_ARGS(subtype),
                     is_interface ? "implement" : "extend", super->name->text, violation);
  if ((super->modifiers & MOD_PUBLIC) ||
      (super->loader == loader && string_view_equals(symbol_get_package(super->name), package)))
    return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ACCESS,
                   "%.*s (loader '%s') cannot access its supertype %s (loader '%s'), which is not public",
                   STRING_VIEW_ARGS(subtype), format_loader_name(loader).text, super->name->text,
                   format_loader_name(super->loader).text);
}

static Status load_supertypes(Universe *universe, const ClassDefinition *definition, ClassDescriptor *descriptor) {
  const HeaderSyntax *header = &definition->header;
  for (unsigned i = 0; i < header->interface_count; i++) {
    TRY(load_supertype(universe, descriptor->loader, definition, header->interfaces[i], true,
                       &descriptor->interfaces[i]));
    for (unsigned earlier = 0; earlier < i; earlier++)
      if (descriptor->interfaces[earlier] == descriptor->interfaces[i])
        return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%.*s names the interface %s twice",
                         STRING_VIEW_ARGS(header->name), descriptor->interfaces[i]->name->text);
  }
  if (header->kind != HEADER_CLASS) return ALBEDO_OK;
  descriptor->super = universe->object;
  if (!header->superclass.length) return ALBEDO_OK;
  return load_supertype(universe, descriptor->loader, definition, header->superclass, false, &descriptor->super);
}

static Status copy_attributes(Class *klass, StringView attributes) {
  if (!attributes.length) return ALBEDO_OK;
  if (!(klass->attributes = memory_allocate(&klass->universe->memory, attributes.length)))
    return SET_NO_METADATA_ERROR(klass->universe);
  memcpy(klass->attributes, attributes.bytes, attributes.length);
  return ALBEDO_OK;
}

static Status fill_class(Class *klass, const ClassDefinition *definition) {
  klass->from_class_file = definition->read_member != nullptr;
  if (definition->code_source) klass->code_source = symbol_retain(definition->code_source);
  if (definition->is_nested) klass->source_modifiers = definition->nested_modifiers & ~ACC_SUPER;
  TRY(copy_attributes(klass, definition->header.attributes));
  if (klass->from_class_file) {
    TRY(read_members(klass, definition));
  } else {
    TRY(class_check_annotations(klass));
    TRY(declare_members(klass, definition->specs, definition->member_count, definition->header.record_components));
    TRY(class_add_bridges(klass));
  }
  if (!klass->loader->parent) platform_class_add_bodies(klass);
  return ALBEDO_OK;
}

Status class_define(Universe *universe, Loader *loader, Loader *loader_data, const ClassDefinition *definition,
                    Class **klass) {
  static const ClassKind kinds[] = {
      [HEADER_CLASS] = CLASS_PLAIN, [HEADER_INTERFACE] = CLASS_INTERFACE, [HEADER_STRUCT] = CLASS_STRUCT};
  const HeaderSyntax *header = &definition->header;
  Class *interfaces[header->interface_count + 1];
  ClassDescriptor descriptor = {loader,  header->name, kinds[header->kind],     header->modifiers & ~ACC_SUPER,
                                nullptr, interfaces,   header->interface_count, loader_data};
  TRY(load_supertypes(universe, definition, &descriptor));
  TRY(class_create(universe, &descriptor, klass));
  (*klass)->is_union = header->kind == HEADER_STRUCT && header->is_union;
  (*klass)->is_packed = header->kind == HEADER_STRUCT && header->is_packed;
  Status status = fill_class(*klass, definition);
  if (status) class_destroy(*klass);
  return status;
}

/* As javac does, gives a nested class the access flags that the JVM has for a top-level one. */
static void derive_access_flags(ClassDefinition *definition) {
  /* A struct stands for a C type, which any code may name. */
  static const unsigned implied_modifiers[] = {[HEADER_INTERFACE] = MOD_INTERFACE | MOD_ABSTRACT,
                                               [HEADER_STRUCT] = MOD_PUBLIC | MOD_FINAL};
  HeaderSyntax *header = &definition->header;
  unsigned modifiers = (header->modifiers & MOD_ACCESS_FLAGS & ~(unsigned)MOD_STRICT) | implied_modifiers[header->kind];
  if ((modifiers & MOD_ENUM) || header->record_components.length)
    modifiers |= MOD_FINAL | (get_top_level_name(header->name).length < header->name.length ? MOD_STATIC : 0);
  definition->is_nested = modifiers & (MOD_PRIVATE | MOD_PROTECTED);
  definition->nested_modifiers = (uint16_t)modifiers;
  header->modifiers =
      (modifiers & ~(unsigned)(MOD_PRIVATE | MOD_PROTECTED)) | (modifiers & MOD_PROTECTED ? MOD_PUBLIC : 0);
}

Status class_definition_parse(Universe *universe, StringView text, MemberSpec *specs, size_t count,
                              ClassDefinition *definition) {
  HeaderSyntax *header = &definition->header;
  /* The header is large, and the parser fills what it uses. */
  memset(&definition->member_count, 0, sizeof *definition - offsetof(ClassDefinition, member_count));
  definition->specs = specs;
  definition->member_count = count;
  TRY(declaration_read_header(text, &definition->writer, &universe->error, header));
  const char *violation = rules_check_header(universe, header);
  if (violation) return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%.*s: %s", STRING_VIEW_ARGS(header->name), violation);
  derive_access_flags(definition);
  return ALBEDO_OK;
}

void class_definition_free(ClassDefinition *definition) { attributes_free(&definition->writer); }
