/* Random signatures and values for the stub tests, and their oracle: the conversions of the C compiler and libffi. */
#ifndef ALBEDO_SPEC_STUB_VALUES_H
#define ALBEDO_SPEC_STUB_VALUES_H

#include "native_check.h"
#include "stubs/stub_generator.h"

#include <ffi.h>

enum { MAX_PARAMETER_COUNT = 255 };

static inline ffi_type *get_ffi_type(Scalar type) {
  ffi_type *types[] = {&ffi_type_void,   &ffi_type_uint8,  &ffi_type_sint8,   &ffi_type_uint8,  &ffi_type_sint16,
                       &ffi_type_uint16, &ffi_type_sint32, &ffi_type_uint32,  &ffi_type_sint64, &ffi_type_uint64,
                       &ffi_type_float,  &ffi_type_double, &ffi_type_pointer, &ffi_type_pointer};
  return types[type];
}

/* Returns the RawValue for a `type` in a register whose upper bits are undefined. */
static inline uint64_t narrow_to_type(Scalar type, uint64_t bits) {
  switch (type) {
  case SCALAR_VOID: return 0;
  case SCALAR_BOOL: return (uint8_t)bits != 0;
  case SCALAR_I8: return (uint64_t)(int8_t)bits;
  case SCALAR_U8: return (uint8_t)bits;
  case SCALAR_I16: return (uint64_t)(int16_t)bits;
  case SCALAR_U16: return (uint16_t)bits;
  case SCALAR_I32: return (uint64_t)(int32_t)bits;
  case SCALAR_U32:
  case SCALAR_F32: return (uint32_t)bits;
  default: return bits;
  }
}

/* Usually returns a value adjacent to a power of two, where the range of a type ends. */
static inline uint64_t generate_boundary_bits() {
  static const int powers[] = {0, 7, 8, 15, 16, 24, 31, 32, 53, 63};
  uint64_t boundary = ((uint64_t)1 << powers[random_below(10)]) + random_below(3) - 1;
  return random_below(4) == 0 ? random_word() : random_below(2) ? boundary : -boundary;
}

static inline RawValue generate_value(Scalar type) {
  if (type == SCALAR_F32)
    return (RawValue){.bits =
                          narrow_to_type(type, (RawValue){.f32 = (float)(int64_t)generate_boundary_bits() / 3}.bits)};
  if (type == SCALAR_F64) return (RawValue){.f64 = (double)(int64_t)generate_boundary_bits() / 3};
  return (RawValue){.bits = narrow_to_type(type, generate_boundary_bits())};
}

/* Usually short, sometimes of maximum length, and sometimes of one type, which exhausts one kind of register. */
static inline StubSignature generate_signature(uint8_t parameters[static MAX_PARAMETER_COUNT]) {
  unsigned count = random_below(8) ? random_below(25) : MAX_PARAMETER_COUNT - random_below(2) * random_below(200);
  bool has_one_type = random_below(4) == 0;
  for (unsigned i = 0; i < count; i++)
    parameters[i] = has_one_type && i ? parameters[0] : 1 + random_below(SCALAR_NONE);
  return (StubSignature){.parameter_count = count, .parameters = parameters, .result = random_below(SCALAR_NONE + 1)};
}

#endif
