/* Java's primitives, in the order of widening, then C's. */
#ifndef ALBEDO_MODEL_PRIMITIVE_H
#define ALBEDO_MODEL_PRIMITIVE_H

#include "base/string_view.h"
#include "model/scalar.h"

typedef enum Primitive : uint8_t {
  PRIMITIVE_VOID,
  PRIMITIVE_BOOLEAN,
  PRIMITIVE_BYTE,
  PRIMITIVE_SHORT,
  PRIMITIVE_CHAR,
  PRIMITIVE_INT,
  PRIMITIVE_LONG,
  PRIMITIVE_FLOAT,
  PRIMITIVE_DOUBLE, /* the last that has a box */
  PRIMITIVE_UBYTE,
  PRIMITIVE_USHORT,
  PRIMITIVE_UINT,
  PRIMITIVE_ULONG,
  PRIMITIVE_SIZE,
  PRIMITIVE_POINTER,
  PRIMITIVE_COUNT,
} Primitive;

/* Ends each error about a `char` whose storage C would see. */
#define CHAR_SIZE_ADVICE "char has 2 bytes, as in Java; write byte for C's char, or ushort for a 16-bit code unit"

typedef struct PrimitiveInfo {
  const char *name, *box;
  Scalar scalar;
  uint8_t bytes, name_length;
} PrimitiveInfo;

extern const PrimitiveInfo primitive_table[PRIMITIVE_COUNT];

/* Returns PRIMITIVE_COUNT if no primitive has `name`. */
Primitive find_primitive(StringView name);

#endif
