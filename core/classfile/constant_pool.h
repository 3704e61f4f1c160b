/* The constant pool of a class file. Once it is read, each index that a constant holds is known to be valid and of the
   right kind, and so are the names and descriptors that it leads to. */
#ifndef ALBEDO_CLASSFILE_CONSTANT_POOL_H
#define ALBEDO_CLASSFILE_CONSTANT_POOL_H

#include "classfile/byte_reader.h"
#include "classfile/descriptor.h"

typedef enum ConstantTag : uint8_t {
  CONSTANT_UNUSED = 0, /* index 0, and the index after a long or a double */
  CONSTANT_UTF8 = 1,
  CONSTANT_INTEGER = 3,
  CONSTANT_FLOAT,
  CONSTANT_LONG,
  CONSTANT_DOUBLE,
  CONSTANT_CLASS,
  CONSTANT_STRING,
  CONSTANT_FIELD,
  CONSTANT_METHOD,
  CONSTANT_INTERFACE_METHOD,
  CONSTANT_NAME_AND_TYPE,
  CONSTANT_METHOD_HANDLE = 15,
  CONSTANT_METHOD_TYPE,
  CONSTANT_DYNAMIC,
  CONSTANT_INVOKE_DYNAMIC,
  CONSTANT_MODULE,
  CONSTANT_PACKAGE,
} ConstantTag;

/* What a CONSTANT_UTF8 is required to be. */
typedef enum TextKind : uint8_t {
  TEXT_ANY,
  TEXT_FIELD_NAME,
  TEXT_METHOD_NAME,
  TEXT_CLASS_NAME, /* or an array's descriptor. This kind and the later ones are returned with dots for slashes */
  TEXT_FIELD_DESCRIPTOR,
  TEXT_METHOD_DESCRIPTOR,
} TextKind;

typedef struct Constant {
  union {
    const char *text; /* of a CONSTANT_UTF8, converted from modified UTF-8 */
    uint64_t bits;    /* of a number */
    struct {
      uint16_t first, second; /* the operands of any other constant, in the order of the file */
    };
  };
  uint32_t dotted_offset; /* in ConstantPool.buffer, of the text with dots for slashes; 0 until that is needed */
  uint16_t length;
  uint8_t valid_kinds; /* a bit for each TextKind that the text has passed */
  ConstantTag tag;
} Constant;

typedef struct ConstantPool {
  Constant *constants;
  char *buffer; /* for converted texts, in the block of `constants` */
  uint32_t buffer_length;
  size_t copied_bytes; /* see constant_pool_count_copy */
  uint16_t count;
  Error *error;
} ConstantPool;

/* The pool borrows the input of `reader`. Call constant_pool_free even after a failure. */
[[nodiscard]] Status constant_pool_read(ByteReader *reader, Error *error, ConstantPool *pool);
void constant_pool_free(ConstantPool *pool);

/* CONSTANT_UNUSED if `index` is out of range. */
static inline ConstantTag constant_pool_get_tag(const ConstantPool *pool, unsigned index) {
  return index < pool->count ? pool->constants[index].tag : CONSTANT_UNUSED;
}

static inline bool is_member_constant(ConstantTag tag) {
  return tag >= CONSTANT_FIELD && tag <= CONSTANT_INTERFACE_METHOD;
}

/* Each fails with ALBEDO_CLASS_FORMAT if the constant at `index` is of another kind. */
[[nodiscard]] Status constant_pool_check_tag(const ConstantPool *pool, unsigned index, ConstantTag expected);
[[nodiscard]] Status constant_pool_get_text(ConstantPool *pool, unsigned index, TextKind kind, StringView *text);

/* Accounts for a copy of `text` into the metadata of the class. A reference to a text takes two bytes, so a small file
   could otherwise expand to gigabytes. */
constexpr size_t MAX_COPIED_TEXT_BYTES = 64 << 20;
[[nodiscard]] Status constant_pool_count_copy(ConstantPool *pool, StringView text);

/* The binary name of a CONSTANT_CLASS that is not an array. */
[[nodiscard]] Status constant_pool_get_class_name(ConstantPool *pool, unsigned index, StringView *name);

/* These require a constant of the right kind: a CONSTANT_CLASS; a CONSTANT_METHOD_TYPE; and one whose second operand is
   a CONSTANT_NAME_AND_TYPE. */
TypeSyntax constant_pool_get_type(const ConstantPool *pool, unsigned index);
void constant_pool_get_method_type(const ConstantPool *pool, unsigned index, MemberSyntax *signature);
void constant_pool_get_member(const ConstantPool *pool, unsigned index, MemberSyntax *member);

#endif
