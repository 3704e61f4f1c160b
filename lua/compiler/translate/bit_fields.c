/* Bit fields are accessed byte by byte, so that no two accesses of different widths overlap. */
#include "compiler/translate/translator.h"
#include "model/bit_field.h"

static IrAddress get_first_byte_address(Translator *t, const Operand *receiver, const Field *field) {
  if (field->is_union_member || !field->bit_width || field->bit_offset + field->bit_width > 64)
    exit_instruction(t, EXIT_MEMBER);
  depend_on_class(t, field->member.owner);
  IrAddress address = get_field_address(t, receiver, field);
  address.type = IR_MEMORY_U8;
  return address;
}

/* The field's value, if its bits start at `first_bit`. */
static IrValue *extract_bits(Translator *t, const Field *field, IrValue *bits, int first_bit) {
  IrValue *highest = emit_with_constant(t, IR_SHL, bits, 64 - first_bit - field->bit_width);
  return emit_with_constant(t, bit_field_is_signed(field) ? IR_SAR : IR_SHR, highest, 64 - field->bit_width);
}

const Operand *load_bit_field(Translator *t, const Operand *receiver, const Field *field) {
  IrAddress address = get_first_byte_address(t, receiver, field);
  IrValue *bits = emit_integer(t, 0);
  for (int i = 0; i < (int)bit_field_get_byte_count(field); i++, address.offset++)
    bits = ir_binary(t->ir, IR_OR, bits, emit_with_constant(t, IR_SHL, ir_load(t->ir, address), 8L * i));
  return wrap_typed_value(t, extract_bits(t, field, bits, field->bit_offset), field->member.type.resolved, nullptr);
}

void store_bit_field(Translator *t, const Operand *receiver, const Field *field, int value_register) {
  IrValue *value = convert_for_store(t, value_register, field->member.type.resolved);
  IrAddress address = get_first_byte_address(t, receiver, field);
  emit_guard(t, ir_compare(t->ir, IR_EQ, extract_bits(t, field, value, 0), value), EXIT_CONVERSION);
  uint64_t mask = UINT64_MAX >> (64 - field->bit_width) << field->bit_offset;
  IrValue *bits = emit_with_constant(t, IR_AND, emit_with_constant(t, IR_SHL, value, field->bit_offset), (int64_t)mask);
  for (int i = 0; i < (int)bit_field_get_byte_count(field); i++, address.offset++) {
    IrValue *kept = emit_with_constant(t, IR_AND, ir_load(t->ir, address), (int64_t)(~mask >> 8 * i & UINT8_MAX));
    ir_store(t->ir, address, ir_binary(t->ir, IR_OR, kept, emit_with_constant(t, IR_SHR, bits, 8L * i)));
  }
}
