#include "model/redefine_fields.h"

#include "model/annotations.h"
#include "model/limits.h"
#include "model/link.h"
#include "model/struct_defaults.h"
#include "model/types.h"

static const char NEW_LOADER_ADVICE[] = "define a new version of the class in a new loader";

static Status check_field_can_be_added(const Class *klass, const Member *field) {
  if (member_is_static(field)) return ALBEDO_OK;
  const char *reason = klass->kind == CLASS_STRUCT ? "C and every copy of a struct depend on its layout"
                       : attributes_find(klass->attributes, ATTRIBUTE_RECORD).cursor
                           ? "a record's instance fields are its components"
                           : nullptr;
  if (!reason) return ALBEDO_OK;
  return SET_ERROR(klass->universe, ALBEDO_UNSUPPORTED, "redefinition cannot add the field %s: %s; %s",
                   format_member_name(field).text, reason, NEW_LOADER_ADVICE);
}

Status redefinition_check_annotations(const Member *drafted, const Member *existing) {
  if (!member_changes_annotations(drafted, existing)) return ALBEDO_OK;
  return SET_ERROR(existing->owner->universe, ALBEDO_UNSUPPORTED,
                   "redefinition cannot change the annotations of %s; omit them", format_member_name(existing).text);
}

/* A reloaded declaration may repeat a field that the class has, as it is. */
static Status match_field(Redefinition *redefinition, MemberSpec *spec) {
  Class *klass = redefinition->klass;
  Member *field = spec->member, *changed = nullptr;
  TRY(field_check_initial_value(spec));
  FOR_EACH_SIMILAR_MEMBER(existing, klass, field) {
    if (existing->kind != MEMBER_FIELD) continue;
    bool is_same = !((existing->modifiers ^ field->modifiers) & ~(unsigned)MOD_SYNTHETIC) &&
                   ((Field *)existing)->inline_length == ((Field *)field)->inline_length &&
                   ((Field *)existing)->bit_width == ((Field *)field)->bit_width;
    if (is_same) TRY(members_compare_descriptors(field, existing, &is_same));
    if (is_same) {
      spec->member = existing;
      return redefinition_check_annotations(field, existing);
    }
    changed = existing;
  }
  if (changed)
    return SET_ERROR(klass->universe, ALBEDO_UNSUPPORTED,
                     "redefinition cannot change the type or the modifiers of %s; %s", format_member_name(changed).text,
                     NEW_LOADER_ADVICE);
  *(member_is_static(field) ? &redefinition->adds_static_fields : &redefinition->adds_instance_fields) = true;
  TRY(check_field_can_be_added(klass, field));
  /* No redefinition removes a field, and one of an absent type would make every listing of the fields fail. */
  return member_resolve(field);
}

/* The block is attached at once, so that its references are roots while hooks store the initial values. */
static Status create_draft_block(Redefinition *redefinition) {
  Class *klass = redefinition->klass, *draft = &redefinition->draft;
  Extent statics;
  TRY(class_link(klass));
  TRY(class_lay_out(draft));
  TRY(class_lay_out_statics(draft, &statics));
  TRY(class_link_field_structs(draft, false));
  TRY(class_link_field_structs(draft, true));
  klass->has_unaligned_static_pointers |= class_get_static_pointer_stride(draft) == 1;
  TRY(class_prepare_added_statics(klass));
  if (klass->added_statics->end_offset + statics.bytes > MAX_INSTANCE_BYTES)
    return SET_ERROR(klass->universe, ALBEDO_CLASS_FORMAT,
                     "the static fields of %s take more than the limit of %d bytes", klass->name->text,
                     MAX_INSTANCE_BYTES);
  StaticBlock *block = redefinition->draft_block = memory_allocate(&klass->universe->memory, sizeof *block);
  if (!block) return SET_NO_METADATA_ERROR(klass->universe);
  TRY(class_allocate_statics(draft, statics));
  class_store_struct_defaults(draft, true, draft->statics);
  *block = (StaticBlock){draft->statics, draft->root_offsets, draft->root_count,
                         .first_offset = klass->added_statics->end_offset};
  class_attach_static_block(klass, block);
  return ALBEDO_OK;
}

static Status store_initial_value(const Redefinition *redefinition, Field *field) {
  const Member *member = &field->member;
  const Class *draft = &redefinition->draft;
  if (!field->has_initial || (field_is_primitive(field) && member->type.resolved->scalar != SCALAR_POINTER))
    return ALBEDO_OK;
  char *fields = member_is_static(member) ? draft->statics : draft->instance_template;
  return redefinition->client->store_initial_value(redefinition->client, member->position, field,
                                                   (FieldLocation){fields + field->offset, nullptr, member->owner});
}

/* Each address is that of a value of the field, or is nullptr for zeros. */
static bool are_initial_values_equal(const Field *field, const char *first, const char *second) {
  size_t bytes = field_get_bytes(field);
  if (!first || !second) {
    const char *present = first ? first : second;
    return !present || !bytes || (!present[0] && memcmp(present, present + 1, bytes - 1) == 0);
  }
  if (memcmp(first, second, bytes) == 0) return true;
  if (!field->holds_reference) return false;
  Universe *universe = field->member.owner->universe;
  Value left = value_unbox(universe, *(Object *const *)first), right = value_unbox(universe, *(Object *const *)second);
  if (left.kind != right.kind) return false;
  if (left.kind == ALBEDO_TEXT)
    return string_view_equals((StringView){left.as.text, left.length}, (StringView){right.as.text, right.length});
  if (left.kind != ALBEDO_OBJECT) return left.as.integer == right.as.integer;
  return universe->hooks.foreign_address(universe, (uint32_t)((Foreign *)left.as.object)->id) ==
         universe->hooks.foreign_address(universe, (uint32_t)((Foreign *)right.as.object)->id);
}

static const char *locate_initial_value(const Class *klass, const Field *field) {
  return klass->instance_template ? klass->instance_template + field->offset : nullptr;
}

/* Otherwise the new value would be ignored. */
static Status check_initial_value_unchanged(const Redefinition *redefinition, const Field *drafted) {
  const Field *existing = (const Field *)redefinition->specs[drafted->member.position].member;
  if (!drafted->has_initial || (existing->holds_reference == drafted->holds_reference &&
                                are_initial_values_equal(existing, locate_initial_value(redefinition->klass, existing),
                                                         locate_initial_value(&redefinition->draft, drafted))))
    return ALBEDO_OK;
  return SET_ERROR(redefinition->klass->universe, ALBEDO_UNSUPPORTED,
                   "redefinition cannot change the initial value of %s; assign it in the constructor",
                   format_member_name(&existing->member).text);
}

/* A repeated static field keeps its current value, which for a constant must be the declared one. */
static Status check_constant_unchanged(const Redefinition *redefinition, Field *drafted) {
  const Member *member = &drafted->member;
  const Field *existing = (const Field *)redefinition->specs[member->position].member;
  Universe *universe = redefinition->klass->universe;
  bool is_immutable = field_is_primitive(drafted) ? member->type.resolved->scalar != SCALAR_POINTER
                                                  : member->type.resolved == universe->string;
  if (!drafted->has_initial || !(member->modifiers & MOD_FINAL) || !is_immutable) return ALBEDO_OK;
  TRY(store_initial_value(redefinition, drafted));
  if (are_initial_values_equal(existing, field_get_static_address(existing),
                               redefinition->draft.statics + drafted->offset))
    return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_UNSUPPORTED, "redefinition cannot change the value of the constant %s; %s",
                   format_member_name(member).text, NEW_LOADER_ADVICE);
}

Status redefinition_plan_fields(Redefinition *redefinition) {
  Class *draft = &redefinition->draft;
  bool has_fields = false;
  for (size_t i = 0; i < redefinition->count; i++) {
    if (redefinition->specs[i].member->kind != MEMBER_FIELD) continue;
    TRY(match_field(redefinition, &redefinition->specs[i]));
    has_fields = true;
  }
  if (!has_fields) return ALBEDO_OK;
  TRY(create_draft_block(redefinition));
  FOR_EACH_FIELD(field, draft, true) {
    TRY(redefinition_adds_member(redefinition, &field->member) ? store_initial_value(redefinition, field)
                                                               : check_constant_unchanged(redefinition, field));
  }
  FOR_EACH_FIELD(field, draft, false) {
    TRY(store_initial_value(redefinition, field));
    if (!redefinition_adds_member(redefinition, &field->member))
      TRY(check_initial_value_unchanged(redefinition, field));
  }
  return ALBEDO_OK;
}

void redefinition_commit_statics(Redefinition *redefinition) {
  Class *draft = &redefinition->draft;
  StaticBlock *block = redefinition->draft_block;
  if (!redefinition->adds_static_fields) return;
  size_t static_bytes = draft->instance_template ? (size_t)(draft->instance_template - draft->statics)
                                                 : class_get_static_data_size(draft);
  class_discard_template(draft);
  block->root_count = draft->root_count;
  redefinition->klass->added_statics->end_offset += (uint32_t)static_bytes;
  FOR_EACH_FIELD(field, draft, true) {
    field->is_added_static = true;
    field->added_address = block->data + field->offset;
    field->offset += block->first_offset;
  }
  redefinition->draft_block = nullptr;
}
