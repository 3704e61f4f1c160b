/* The C types that a primitive can have. A RawValue holds one in 64 bits: an integer sign- or zero-extended, a
   boolean as 0 or 1, a double's bits, or a float's bits in the low half. */
#ifndef ALBEDO_MODEL_SCALAR_H
#define ALBEDO_MODEL_SCALAR_H

#include "albedo_types.h"

typedef enum Scalar : uint8_t {
  SCALAR_VOID,
  SCALAR_BOOL,
  SCALAR_I8,
  SCALAR_U8,
  SCALAR_I16,
  SCALAR_U16,
  SCALAR_I32,
  SCALAR_U32,
  SCALAR_I64,
  SCALAR_U64,
  SCALAR_F32,
  SCALAR_F64,
  SCALAR_POINTER,
  SCALAR_NONE, /* not a primitive: an object, an array, a string or a struct */
} Scalar;

typedef union RawValue {
  int64_t integer;
  uint64_t bits;
  double f64;
  float f32;
  void *pointer;
  albedo_object *object;
} RawValue;

#endif
