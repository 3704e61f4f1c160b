#include "ffi/struct_class.h"

#include "model/bit_field.h"
#include "model/layout.h"

/* The most that System V passes in registers. AAPCS64 passes more only if all members are floating-point. */
static constexpr uint32_t MAX_EIGHTBYTE_STRUCT_BYTES = 16;

typedef struct Classification {
  ArgumentClass argument;
  unsigned named_words; /* a bit for each 8-byte word that a named member occupies */
  bool has_padding, has_flexible_array, is_misaligned;
} Classification;

static void add_scalar(Classification *result, Scalar scalar, size_t offset, size_t byte_count) {
  unsigned words = 1U << offset / 8 | 1U << (offset + byte_count - 1) / 8;
  result->argument.scalars |= 1U << scalar;
  result->named_words |= words;
  if (!scalar_is_floating(scalar)) result->argument.integer_words |= words;
}

static void add_bit_field(Classification *result, const Field *field, size_t struct_offset) {
  const Class *type = field->member.type.resolved;
  result->is_misaligned |= field->member.owner->is_packed || struct_offset % type->alignment;
  result->has_padding |= field->is_padding;
  if (!field->is_padding)
    add_scalar(result, type->scalar, struct_offset + field->offset, bit_field_get_byte_count(field));
}

static void add_value(Classification *result, const Class *type, size_t offset) {
  if (type->kind != CLASS_STRUCT) {
    result->is_misaligned |= offset % type->alignment != 0;
    add_scalar(result, type->scalar, offset, type->bytes);
    return;
  }
  FOR_EACH_FIELD(field, type, false) {
    const Class *element = field->member.type.resolved;
    result->has_flexible_array |= field->flexible_alignment;
    if (field->flexible_alignment || field->is_promoted) continue;
    if (field->is_bit_field) add_bit_field(result, field, offset);
    for (size_t i = 0; !field->is_bit_field && element->bytes && (i == 0 || i < field->inline_length); i++)
      add_value(result, element, offset + field->offset + i * element->bytes);
  }
}

const char *struct_classify(const Class *type, ArgumentClass *argument_class) {
  Classification result = {.argument.bytes = type->bytes};
  if (type->bytes && type->bytes <= MAX_REGISTER_STRUCT_BYTES) add_value(&result, type, 0);
  *argument_class = result.argument;
  if (!type->bytes) return "C has no empty struct";
  if (result.has_flexible_array) return "it has a flexible array member";
  bool is_small = type->bytes <= MAX_EIGHTBYTE_STRUCT_BYTES;
  if (is_small && result.is_misaligned) return "it is small, and packing has misaligned a member or a bit field";
  bool has_floats = result.argument.scalars & (1U << SCALAR_F32 | 1U << SCALAR_F64);
  bool has_unnamed_word = is_small && result.named_words != (1U << abi_count_words(type->bytes)) - 1;
  return has_unnamed_word || (result.has_padding && has_floats)
             ? "C compilers disagree on the registers for its unnamed bit fields"
             : nullptr;
}
