/* The structure of a class file, with the format checks of section 4.8 of the JVM specification. It knows nothing of
   loaders. A ClassFile borrows its bytes, and reports every later error to the Error that it was parsed with. */
#ifndef ALBEDO_CLASSFILE_CLASS_FILE_H
#define ALBEDO_CLASSFILE_CLASS_FILE_H

#include "classfile/access_flags.h"
#include "classfile/constant_pool.h"

constexpr unsigned NEWEST_JDK_RELEASE = 25;
constexpr size_t MAX_CLASS_FILE_BYTES = 64 << 20; /* the largest of JDK 25 has under 1 MiB */

/* The attributes that Albedo reads. */
typedef enum FileAttribute : uint8_t {
  FILE_ATTRIBUTE_CODE,
  FILE_ATTRIBUTE_CONSTANT_VALUE,
  FILE_ATTRIBUTE_ANNOTATIONS,
  FILE_ATTRIBUTE_PARAMETER_ANNOTATIONS,
  FILE_ATTRIBUTE_ANNOTATION_DEFAULT,
  FILE_ATTRIBUTE_EXCEPTIONS,
  FILE_ATTRIBUTE_METHOD_PARAMETERS,
  FILE_ATTRIBUTE_SYNTHETIC,
  FILE_ATTRIBUTE_INNER_CLASSES,
  FILE_ATTRIBUTE_BOOTSTRAP_METHODS,
  FILE_ATTRIBUTE_NEST_HOST,
  FILE_ATTRIBUTE_NEST_MEMBERS,
  FILE_ATTRIBUTE_RECORD,
  FILE_ATTRIBUTE_PERMITTED_SUBCLASSES,
  FILE_ATTRIBUTE_MODULE,
  FILE_ATTRIBUTE_COUNT,
} FileAttribute;

/* The content of each attribute. That of an absent one has null `bytes`. */
typedef struct AttributeTable {
  StringView contents[FILE_ATTRIBUTE_COUNT];
} AttributeTable;

typedef struct ClassFileMember {
  StringView name, descriptor; /* the descriptor has dots for slashes */
  StringView attribute_bytes;  /* for class_file_read_attributes */
  StringView bytecode;         /* empty for a field, and for an abstract or a native method */
  StringView exception_table;
  uint16_t flags;
  bool has_metadata; /* it has an attribute that reflection shows */
} ClassFileMember;

typedef struct ClassFile {
  ConstantPool pool;
  uint16_t version; /* the major one */
  uint16_t flags;
  StringView name, superclass; /* binary names. Only java.lang.Object and a module have no superclass */
  VECTOR(StringView) interfaces;
  VECTOR(ClassFileMember) members; /* the fields, then the methods, without <clinit> */
  ClassFileMember initializer;     /* <clinit>, or zeroed */
  AttributeTable attributes;
  bool is_module;
  bool is_nested, is_member_class; /* by its own entry in InnerClasses, which has `nested_flags` */
  uint16_t nested_flags;
} ClassFile;

[[nodiscard]] Status class_file_check_size(size_t length, Error *error);

/* Fails with ALBEDO_CLASS_FORMAT or ALBEDO_UNSUPPORTED_VERSION. Call class_file_free even after a failure. */
[[nodiscard]] Status class_file_parse(StringView bytes, Error *error, ClassFile *file);
void class_file_free(ClassFile *file);

/* Reads a count and that many attributes. As the JVM does, it ignores those that are newer than the file's version. */
[[nodiscard]] Status class_file_read_attributes(ClassFile *file, ByteReader *reader, AttributeTable *table);

#endif
