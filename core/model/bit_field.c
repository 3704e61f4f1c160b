#include "model/bit_field.h"

#include <inttypes.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "big-endian ABIs allocate bit fields from the other end");

Status bit_field_check_declaration(const Field *field) {
  const Member *member = &field->member;
  const Class *type = member->type.resolved;
  Universe *universe = member->owner->universe;
  if (member->type.name)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT,
                     "%s: a bit field has an integer type; if '%s' is a typedef, declare it first with vm:declare_c",
                     format_member_name(member).text, member->type.name->text);
  if (member_is_static(member) || field->inline_length || type->scalar < SCALAR_BOOL || type->scalar > SCALAR_U64)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%s: a bit field is one integer or boolean, and is not static",
                     format_member_name(member).text);
  unsigned maximum_width = type->scalar == SCALAR_BOOL ? 1 : 8 * type->bytes;
  if (field->bit_width <= maximum_width) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%s: the width %u exceeds that of its type, %u",
                   format_member_name(member).text, field->bit_width, maximum_width);
}

/* Extends the low bits of `bits` that the field has. */
static uint64_t extend_bits(const Field *field, uint64_t bits) {
  if (!field->bit_width) return 0;
  unsigned unused_count = 64U - field->bit_width;
  bits <<= unused_count;
  return bit_field_is_signed(field) ? (uint64_t)((int64_t)bits >> unused_count) : bits >> unused_count;
}

static __uint128_t load_bytes(const Field *field, const char *address) {
  __uint128_t bytes = 0;
  for (size_t i = bit_field_get_byte_count(field); i-- > 0;) bytes = bytes << 8 | (uint8_t)address[i];
  return bytes;
}

static RawValue convert_value(const Field *field, const Value *value) {
  RawValue raw = {};
  value_to_raw(field->member.type.resolved, value, &raw);
  return raw;
}

Value bit_field_load(const Field *field, const char *address) {
  RawValue raw = {.bits = extend_bits(field, (uint64_t)(load_bytes(field, address) >> field->bit_offset))};
  return value_from_raw(field->member.type.resolved->scalar, raw);
}

Status bit_field_check_range(const Field *field, const Value *value) {
  RawValue raw = convert_value(field, value);
  if (extend_bits(field, raw.bits) == raw.bits) return ALBEDO_OK;
  int64_t maximum = (int64_t)((UINT64_C(1) << field->bit_width) - 1) >> bit_field_is_signed(field);
  return SET_ERROR(field->member.owner->universe, ALBEDO_ILLEGAL_ARGUMENT,
                   "the value of %s: expected %" PRId64 " to %" PRId64 " for a bit field of width %u, got %" PRId64,
                   format_member_name(&field->member).text,
                   bit_field_is_signed(field) && field->bit_width ? -maximum - 1 : 0, maximum, field->bit_width,
                   raw.integer);
}

void bit_field_store(const Field *field, char *address, const Value *value) {
  __uint128_t mask = (((__uint128_t)1 << field->bit_width) - 1) << field->bit_offset;
  __uint128_t bytes = (load_bytes(field, address) & ~mask) |
                      ((__uint128_t)convert_value(field, value).bits << field->bit_offset & mask);
  for (size_t i = 0; i < bit_field_get_byte_count(field); i++, bytes >>= 8) address[i] = (char)bytes;
}
