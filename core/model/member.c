#include "model/c_members.h"
#include "model/types.h"

static Status init_type_reference(Universe *universe, const TypeSyntax *syntax, TypeReference *use) {
  use->dimensions = syntax->dimensions;
  use->by_reference = syntax->by_reference;
  use->is_exact = syntax->is_class;
  use->type_variable = syntax->type_variable;
  Class *primitive = syntax->is_class ? nullptr : find_primitive_class(universe, syntax->name);
  if (syntax->pointer_kind) c_pointer_initialize(primitive, syntax, use);
  if (use->resolved) return ALBEDO_OK;
  if (primitive) return class_array_of(primitive, syntax->dimensions, &use->resolved);
  use->name = symbol_intern(universe, syntax->name);
  return use->name ? ALBEDO_OK : SET_NO_METADATA_ERROR(universe);
}

static Status init_method(Universe *universe, const MemberSyntax *syntax, Method *method) {
  ASSERT(syntax->parameter_count <= MAX_PARAMETERS && syntax->fixed_count <= syntax->parameter_count);
  uint64_t signature_hash = syntax->parameter_count;
  method->parameter_count = (uint8_t)syntax->parameter_count;
  method->fixed_count = (uint8_t)syntax->fixed_count;
  method->hash = hash_address(method);
  method->variadic = syntax->variadic;
  for (unsigned i = 0; i < syntax->parameter_count; i++) {
    TypeReference *use = &method->parameters[i];
    TRY(init_type_reference(universe, &syntax->parameters[i], use));
    method->has_class_parameters |= use->name != nullptr;
    signature_hash = hash_mix(signature_hash, type_reference_get_key(use));
  }
  method->signature_hash = (uint32_t)signature_hash;
  return ALBEDO_OK;
}

Status member_create(Class *owner, const MemberSyntax *syntax, Member **created) {
  Universe *universe = owner->universe;
  bool is_field = syntax->kind == MEMBER_FIELD;
  size_t bytes = get_member_size(syntax->kind, syntax->parameter_count);
  Member *member = memory_allocate(&universe->memory, bytes + syntax->attributes.length);
  if (!member) return SET_NO_METADATA_ERROR(universe);
  member->owner = owner;
  member->kind = syntax->kind;
  member->modifiers = (uint16_t)(syntax->modifiers & MOD_ACCESS_FLAGS);
  member->has_attributes = syntax->attributes.length > 0;
  if (member->has_attributes) memcpy((char *)member + bytes, syntax->attributes.bytes, syntax->attributes.length);
  member->name = syntax->kind == MEMBER_CONSTRUCTOR ? symbol_retain(universe->constructor_name)
                                                    : symbol_intern(universe, syntax->name);
  Status status =
      member->name ? init_type_reference(universe, &syntax->type, &member->type) : SET_NO_METADATA_ERROR(universe);
  if (is_field) ((Field *)member)->inline_length = syntax->type.inline_length;
  if (!status)
    status = is_field ? c_field_initialize((Field *)member, syntax) : init_method(universe, syntax, (Method *)member);
  if (status)
    member_destroy(member);
  else
    *created = member;
  return status;
}

void member_destroy(Member *member) {
  Universe *universe = member->owner->universe;
  if (member->kind != MEMBER_FIELD) {
    Method *method = (Method *)member;
    ASSERT(!method->attachment);
    for (unsigned i = 0; i < method->parameter_count; i++) symbol_release(universe, method->parameters[i].name);
  }
  symbol_release(universe, member->type.name);
  symbol_release(universe, member->name);
  memory_free(&universe->memory, member);
}

Status method_check_c_signature(Method *method) {
  Universe *universe = method->member.owner->universe;
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    const TypeReference *use = get_signature_type(method, i);
    if (use->name || (!use->dimensions && !use->by_reference)) continue;
    if (class_get_base_element(use->resolved) == universe->primitives[PRIMITIVE_CHAR])
      return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%s: a C function cannot have an array of char or a ref char: %s",
                       format_member_name(&method->member).text, CHAR_SIZE_ADVICE);
  }
  return ALBEDO_OK;
}

typedef struct Writer {
  char *text;
  size_t capacity, length;
} Writer;

static void write_text(Writer *writer, const char *text) {
  for (; *text; text++, writer->length++)
    if (writer->length + 1 < writer->capacity) writer->text[writer->length] = *text;
}

static void write_type(Writer *writer, const TypeReference *use) {
  if (use->by_reference) write_text(writer, "ref ");
  write_text(writer, use->resolved ? use->resolved->name->text : use->name->text);
  for (unsigned i = 0; !use->resolved && i < use->dimensions; i++) write_text(writer, "[]");
}

static size_t terminate_text(const Writer *writer) {
  if (writer->capacity) writer->text[writer->length < writer->capacity ? writer->length : writer->capacity - 1] = '\0';
  return writer->length;
}

size_t type_reference_format(const TypeReference *use, char *text, size_t capacity) {
  Writer writer = {text, capacity, 0};
  write_type(&writer, use);
  return terminate_text(&writer);
}

size_t member_format_id(const Member *member, char *text, size_t capacity) {
  Writer writer = {text, capacity, 0};
  write_text(&writer, member->owner->name->text);
  write_text(&writer, "#");
  write_text(&writer, member->name->text);
  if (member->kind != MEMBER_FIELD) {
    const Method *method = (const Method *)member;
    write_text(&writer, "(");
    for (unsigned i = 0; i < method->parameter_count; i++) {
      if (i) write_text(&writer, ",");
      write_type(&writer, &method->parameters[i]);
    }
    write_text(&writer, ")");
  }
  write_text(&writer, ":");
  write_type(&writer, &member->type);
  if (member->kind == MEMBER_FIELD && ((const Field *)member)->inline_length) write_text(&writer, "[]");
  return terminate_text(&writer);
}

DisplayName format_member_name(const Member *member) {
  DisplayName name;
  member_format_id(member, name.text, sizeof name.text);
  return name;
}
