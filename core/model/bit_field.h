/* A bit field starts `bit_offset` bits above the least significant bit of the byte at its offset. Only the bytes that
   hold its bits are accessed, since in a packed struct a whole word could reach past the end. */
#ifndef ALBEDO_MODEL_BIT_FIELD_H
#define ALBEDO_MODEL_BIT_FIELD_H

#include "model/value.h"

static inline bool bit_field_is_signed(const Field *field) {
  return field->member.type.resolved->primitive <= PRIMITIVE_LONG && field->member.type.resolved->scalar != SCALAR_BOOL;
}

static inline size_t bit_field_get_byte_count(const Field *field) {
  return (field->bit_offset + field->bit_width + 7U) / 8;
}

/* Fails unless the declaration of `field`, a bit field, is one that C allows. */
[[nodiscard]] Status bit_field_check_declaration(const Field *field);

Value bit_field_load(const Field *field, const char *address);

/* `value` is assignable to the field's type. Fails if it needs more bits than the field has. */
[[nodiscard]] Status bit_field_check_range(const Field *field, const Value *value);
void bit_field_store(const Field *field, char *address, const Value *value);

#endif
