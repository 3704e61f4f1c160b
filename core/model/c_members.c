#include "model/c_members.h"

#include "model/bit_field.h"
#include "model/layout.h"
#include "model/types.h"

#include <stdio.h>

const char UNNAMED_FUNCTION[] = "function";

static bool is_java_struct_member(const MemberSyntax *syntax) {
  return syntax->kind != MEMBER_FIELD || syntax->modifiers & MOD_STATIC;
}

/* Whether C's grammar would give what Java's has, so that the text need not be parsed again. */
static bool is_plain_java(const Universe *universe, StringView text, CUsage usage, const MemberSyntax *syntax) {
  if (syntax->kind != (usage == C_USAGE_FIELD ? MEMBER_FIELD : MEMBER_METHOD) || universe->aliases.entries.count ||
      memchr(text.bytes, ';', text.length) || is_standard_c_type(syntax->type.name))
    return false;
  for (unsigned i = 0; i < syntax->parameter_count; i++)
    if (is_standard_c_type(syntax->parameters[i].name)) return false;
  return usage != C_USAGE_FIELD || !syntax->type.dimensions;
}

Status c_member_reparse(Universe *universe, StringView text, CUsage usage, Status java_status, ExpansionBuffer *buffer,
                        MemberSyntax *syntax) {
  bool is_field = usage == C_USAGE_FIELD;
  if (!usage || (is_field && !java_status && is_java_struct_member(syntax))) return java_status;
  if (!java_status && is_plain_java(universe, text, usage, syntax)) return ALBEDO_OK;
  MemberSyntax c_syntax;
  Error error;
  Status status =
      declaration_parse_c_member(text, &(CDialect){&universe->aliases, usage, buffer, !java_status}, &error, &c_syntax);
  if (status && !java_status && (is_field ? !syntax->type.dimensions : syntax->kind == MEMBER_METHOD)) return ALBEDO_OK;
  if (status) return SET_ERROR(universe, status, "%s", error.message);
  if (is_field && c_syntax.kind != MEMBER_FIELD)
    return java_status ? java_status
                       : SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "'%.*s' is a function, not a pointer to one",
                                   STRING_VIEW_ARGS(text));
  if (c_syntax.kind == MEMBER_FIELD && c_syntax.modifiers & MOD_STATIC && c_syntax.type.pointer_kind)
    c_syntax.type = (TypeSyntax){.name = string_view_of("pointer")};
  if (!is_field && !c_syntax.name.length) c_syntax.name = string_view_of(UNNAMED_FUNCTION);
  memcpy(syntax, &c_syntax, offsetof(MemberSyntax, parameters) + c_syntax.parameter_count * sizeof(TypeSyntax));
  return ALBEDO_OK;
}

/* No declaration can have this name. */
static Status name_padding(Field *field) {
  Member *member = &field->member;
  Universe *universe = member->owner->universe;
  char text[sizeof "(anonymous 65535)"];
  snprintf(text, sizeof text, "(%s %u)", field->is_bit_field ? "padding" : "anonymous",
           (uint16_t)(member->owner->members.count + 1));
  Symbol *name = symbol_intern(universe, string_view_of(text));
  if (!name) return SET_NO_METADATA_ERROR(universe);
  symbol_release(universe, member->name);
  member->name = name;
  member->modifiers = (member->modifiers & (uint16_t)~MOD_VISIBILITY) | MOD_PRIVATE | MOD_SYNTHETIC;
  field->is_padding = true;
  return ALBEDO_OK;
}

static Status initialize_flexible_array(Field *field, const MemberSyntax *syntax) {
  Member *member = &field->member;
  Universe *universe = member->owner->universe;
  if (!field_is_primitive(field) || member_is_static(member) || syntax->is_bit_field || !member->type.resolved->bytes)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT,
                     "%s: a flexible array member holds primitives or pointers; give this one the greatest length that "
                     "it can have",
                     format_member_name(member).text);
  field->flexible_alignment = (uint8_t)member->type.resolved->bytes;
  member->type.resolved = universe->primitives[PRIMITIVE_POINTER];
  return ALBEDO_OK;
}

Status c_field_initialize(Field *field, const MemberSyntax *syntax) {
  const Class *owner = field->member.owner;
  field->is_union_member = owner->is_union && !member_is_static(&field->member);
  field->is_alternative = field->is_union_member && class_find_next_positional_field(owner, nullptr);
  if (syntax->is_flexible_array) return initialize_flexible_array(field, syntax);
  field->is_bit_field = syntax->is_bit_field;
  if (!syntax->name.length && owner->kind == CLASS_STRUCT) TRY(name_padding(field));
  if (!syntax->is_bit_field) return ALBEDO_OK;
  field->bit_width = syntax->bit_width;
  return bit_field_check_declaration(field);
}

static Status add_promoted_field(const Field *anonymous, const Field *original) {
  Class *owner = anonymous->member.owner;
  FOR_EACH_MEMBER_WITH_NAME(other, owner, original->member.name) {
    if (other->kind == MEMBER_FIELD)
      return SET_ERROR(owner->universe, ALBEDO_CLASS_FORMAT, "%s is declared twice", format_member_name(other).text);
  }
  TRY(class_reserve_members(owner, 1));
  Field *field = memory_allocate(&owner->universe->memory, sizeof *field);
  if (!field) return SET_NO_METADATA_ERROR(owner->universe);
  *field = *original;
  field->member.owner = owner;
  field->member.has_attributes = field->has_initial = false;
  symbol_retain(field->member.name);
  if (field->member.type.name) symbol_retain(field->member.type.name);
  field->promoted_offset = original->offset;
  field->is_promoted = true;
  field->is_union_member |= anonymous->is_union_member;
  field->is_alternative |= anonymous->is_alternative;
  class_add_member(owner, &field->member);
  return ALBEDO_OK;
}

Status c_field_promote_members(Field *field) {
  ASSERT(field_is_anonymous(field));
  TRY(member_resolve(&field->member));
  TRY(field_check_inline(field));
  Class *type = field->member.type.resolved;
  TRY(class_lay_out(type));
  FOR_EACH_FIELD(original, type, false) {
    if (original->member.modifiers & MOD_PUBLIC) TRY(add_promoted_field(field, original));
  }
  return ALBEDO_OK;
}

static size_t get_first_bit(const Field *field) { return (size_t)8 * field->offset + field->bit_offset; }

static size_t get_end_bit(const Field *field) {
  size_t byte_count = (size_t)field->member.type.resolved->bytes * (field->inline_length ? field->inline_length : 1);
  return get_first_bit(field) + (field->is_bit_field ? field->bit_width : 8 * byte_count);
}

bool fields_overlap(const Field *left, const Field *right) {
  return get_first_bit(left) < get_end_bit(right) && get_first_bit(right) < get_end_bit(left);
}

Status field_check_has_offset(const Field *field) {
  if (!field->is_bit_field && !field->flexible_alignment) return ALBEDO_OK;
  return SET_ERROR(field->member.owner->universe, ALBEDO_UNSUPPORTED, "%s is a %s, so no offset locates its value",
                   format_member_name(&field->member).text,
                   field->is_bit_field ? "bit field" : "flexible array member");
}

void c_pointer_initialize(const Class *primitive, const TypeSyntax *syntax, TypeReference *use) {
  use->pointer_kind = syntax->pointer_kind;
  use->minimum_length = syntax->inline_length < UINT16_MAX ? (uint16_t)syntax->inline_length : UINT16_MAX;
  if (!primitive) return;
  use->pointee = primitive->primitive;
  use->resolved = primitive->universe->primitives[PRIMITIVE_POINTER];
}

/* C keeps a pointer to an opaque type, so a mutable one is a plain `pointer`, which takes no memory that may move. */
void c_pointer_resolve(const Universe *universe, TypeReference *use, Class *pointee) {
  if (!pointee || (pointee->kind == CLASS_STRUCT && !class_find_next_field(pointee, 0, false))) {
    use->resolved = universe->primitives[PRIMITIVE_POINTER];
    if (use->pointer_kind == POINTER_TO_MUTABLE) use->pointer_kind = NOT_POINTER;
  } else if (pointee == universe->string) {
    use->pointee = use->dimensions ? PRIMITIVE_POINTER : PRIMITIVE_BYTE;
  } else if (pointee->kind == CLASS_STRUCT) {
    use->by_reference = true;
  } else {
    use->pointer_kind = NOT_POINTER; /* C gets a pointer to the fields of an object anyway */
  }
}
