#include "reflect/field.h"

#include "base/no_safepoint.h"
#include "model/bit_field.h"
#include "model/generated.h"
#include "model/link.h"
#include "model/types.h"
#include "reflect/access.h"

Status field_prepare(Field *field, bool initialize) {
  ASSERT_SAFEPOINT_ALLOWED();
  Member *member = &field->member;
  TRY(member_resolve(member));
  TRY(initialize || member_is_static(member) ? class_initialize(member->owner) : class_lay_out(member->owner));
  return field_check_layout(field);
}

Status field_check_layout(const Field *field) {
  const Member *member = &field->member;
  if (UNLIKELY(member->owner->kind == CLASS_STRING) && !member_is_static(member))
    return SET_ERROR(member->owner->universe, ALBEDO_UNSUPPORTED,
                     "%s cannot be accessed: Albedo stores a string as UTF-8, without the JDK's fields",
                     format_member_name(member).text);
  if (!field->holds_reference || class_is_reference(member->type.resolved)) return ALBEDO_OK;
  return SET_ERROR(member->owner->universe, ALBEDO_INCOMPATIBLE_CHANGE,
                   "%s is a struct, but was not defined yet when %s was laid out", member->type.resolved->name->text,
                   member->owner->name->text);
}

/* A number or a text is an instance of a JDK's box or String, but has no storage for that class's fields. */
static bool lacks_field_storage(const Member *member, const Value *receiver) {
  return receiver->kind != ALBEDO_OBJECT && receiver->kind != ALBEDO_STRUCT && member->kind == MEMBER_FIELD &&
         !member_is_static(member);
}

Status receiver_check(const Member *member, const Value *receiver) {
  Universe *universe = member->owner->universe;
  const Class *klass = value_get_class(universe, receiver);
  if (!klass)
    return SET_ERROR(universe, ALBEDO_NULL_POINTER, "the receiver of %s is %s", format_member_name(member).text,
                     get_message_terms(universe)->null_value);
  if (!class_is_subtype(klass, member->owner))
    return set_type_mismatch_error(member->owner, receiver, "the receiver of %s", format_member_name(member).text);
  if (!lacks_field_storage(member, receiver)) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "the receiver of %s must be an object, not an unboxed value",
                   format_member_name(member).text);
}

Status field_check_final(const Field *field, bool accessible) {
  const Member *member = &field->member;
  if (!(member->modifiers & MOD_FINAL) ||
      (accessible && !member_is_static(member) && !member->owner->hidden && !class_is_record(member->owner)))
    return ALBEDO_OK;
  return SET_ERROR(member->owner->universe, ALBEDO_REFLECTIVE_ACCESS, "cannot set the %sfinal field %s",
                   member_is_static(member) ? "static " : "", format_member_name(member).text);
}

/* Initialization comes first but may move the receiver, so the receiver's error is formatted before it and restored. */
[[gnu::cold, gnu::noinline]] static Status report_receiver_failure(Field *field, const Value *receiver) {
  Status receiver_status = receiver_check(&field->member, receiver);
  Universe *universe = field->member.owner->universe;
  Error receiver_error = universe->error;
  TRY(field_prepare(field, true));
  universe->error = receiver_error;
  return receiver_status;
}

Status field_check_use(Field *field, const Class *caller, const Value *receiver, FieldUse use) {
  const Member *member = &field->member;
  const Class *receiver_class = get_receiver_class(member->owner->universe, receiver);
  if (caller) TRY(access_check(caller, member, receiver_class));
  if (UNLIKELY(!member_accepts_receiver(member, receiver_class) || lacks_field_storage(member, receiver)))
    return report_receiver_failure(field, receiver);
  TRY(field_prepare(field, true));
  if (use == FIELD_READ || use == FIELD_WRITE_UNCHECKED) return ALBEDO_OK;
  return field_check_final(field, use == FIELD_WRITE_ACCESSIBLE);
}

Status field_check_direct_write(const Field *field, FieldWriter writer) {
  const Member *member = &field->member;
  if (field_is_writable_by(field, writer)) return ALBEDO_OK;
  return SET_ERROR(member->owner->universe, ALBEDO_ILLEGAL_ACCESS, "%s is final, so only its class's %s may write it",
                   format_member_name(member).text, member_is_static(member) ? "initialiser" : "constructor");
}

Status field_check_inline_bytes(const Field *field, size_t byte_count) {
  size_t element_bytes = field->member.type.resolved->bytes;
  ASSERT(field->inline_length > 0);
  if (byte_count <= field->inline_length * element_bytes) return ALBEDO_OK;
  return SET_ERROR(field->member.owner->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s holds %u elements, not %zu",
                   format_member_name(&field->member).text, field->inline_length,
                   element_bytes ? (byte_count + element_bytes - 1) / element_bytes : byte_count);
}

Value field_load(const Field *field, FieldLocation location) {
  if (UNLIKELY(field->flexible_alignment)) { /* an object that may move has no elements there */
    bool may_move = location.object && !heap_is_immovable(field->member.owner->universe->heap, location.object);
    return value_from_raw(SCALAR_POINTER, (RawValue){.pointer = may_move ? nullptr : location.address});
  }
  return field->is_bit_field ? bit_field_load(field, location.address)
                             : value_load(field->member.type.resolved, location);
}

Status field_store(const Field *field, FieldLocation location, const Value *value) {
  Class *type = field->member.type.resolved;
  if (UNLIKELY(field->is_bit_field)) {
    bit_field_store(field, location.address, value);
    return ALBEDO_OK;
  }
  if (!field->inline_length) return value_store(type, location, value);
  size_t field_bytes = (size_t)field->inline_length * type->bytes;
  ASSERT(value->kind == ALBEDO_TEXT && value->length <= field_bytes);
  memmove(location.address, value->as.text, value->length);
  memset(location.address + value->length, 0, field_bytes - value->length);
  return ALBEDO_OK;
}

Status field_check_value(const Field *field, const Value *value) {
  const Class *type = field->member.type.resolved;
  if (UNLIKELY(field->flexible_alignment))
    return SET_ERROR(type->universe, ALBEDO_ILLEGAL_ARGUMENT,
                     "%s is a flexible array member; write its elements through the pointer that it gives",
                     format_member_name(&field->member).text);
  if (value_is_assignable(type, value))
    return UNLIKELY(field->is_bit_field) ? bit_field_check_range(field, value) : ALBEDO_OK;
  return set_type_mismatch_error(type, value, "the value of %s", format_member_name(&field->member).text);
}
