#include "model/primitive.h"

#define PRIMITIVE(name, box, scalar, bytes) {name, box, scalar, bytes, sizeof(name) - 1}

const PrimitiveInfo primitive_table[PRIMITIVE_COUNT] = {
    PRIMITIVE("void", nullptr, SCALAR_VOID, 0),
    PRIMITIVE("boolean", "java.lang.Boolean", SCALAR_BOOL, 1),
    PRIMITIVE("byte", "java.lang.Byte", SCALAR_I8, 1),
    PRIMITIVE("short", "java.lang.Short", SCALAR_I16, 2),
    PRIMITIVE("char", "java.lang.Character", SCALAR_U16, 2),
    PRIMITIVE("int", "java.lang.Integer", SCALAR_I32, 4),
    PRIMITIVE("long", "java.lang.Long", SCALAR_I64, 8),
    PRIMITIVE("float", "java.lang.Float", SCALAR_F32, 4),
    PRIMITIVE("double", "java.lang.Double", SCALAR_F64, 8),
    PRIMITIVE("ubyte", nullptr, SCALAR_U8, 1),
    PRIMITIVE("ushort", nullptr, SCALAR_U16, 2),
    PRIMITIVE("uint", nullptr, SCALAR_U32, 4),
    PRIMITIVE("ulong", nullptr, SCALAR_U64, 8),
    PRIMITIVE("size_t", nullptr, SCALAR_U64, 8),
    PRIMITIVE("pointer", nullptr, SCALAR_POINTER, 8),
};

/* The only primitive that can have a name with these first letters and this length, or PRIMITIVE_COUNT. */
static Primitive select_candidate(StringView name) {
  switch (name.bytes[0]) {
  case 'b': return name.length == strlen("byte") ? PRIMITIVE_BYTE : PRIMITIVE_BOOLEAN;
  case 'c': return PRIMITIVE_CHAR;
  case 'd': return PRIMITIVE_DOUBLE;
  case 'f': return PRIMITIVE_FLOAT;
  case 'i': return PRIMITIVE_INT;
  case 'l': return PRIMITIVE_LONG;
  case 'p': return PRIMITIVE_POINTER;
  case 's': return name.bytes[1] == 'h' ? PRIMITIVE_SHORT : PRIMITIVE_SIZE;
  case 'u':
    if (name.length == strlen("ulong")) return name.bytes[1] == 'l' ? PRIMITIVE_ULONG : PRIMITIVE_UBYTE;
    return name.length == strlen("uint") ? PRIMITIVE_UINT : PRIMITIVE_USHORT;
  case 'v': return PRIMITIVE_VOID;
  default: return PRIMITIVE_COUNT;
  }
}

Primitive find_primitive(StringView name) {
  Primitive candidate = name.length >= strlen("int") ? select_candidate(name) : PRIMITIVE_COUNT;
  if (candidate == PRIMITIVE_COUNT) return candidate;
  const PrimitiveInfo *info = &primitive_table[candidate];
  return string_view_equals((StringView){info->name, info->name_length}, name) ? candidate : PRIMITIVE_COUNT;
}
