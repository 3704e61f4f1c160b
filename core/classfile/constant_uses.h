/* Finds how the code of a class file uses each constant. Whether a reference links depends on the instruction, and the
   JVM never resolves a class that only an attribute names. */
#ifndef ALBEDO_CLASSFILE_CONSTANT_USES_H
#define ALBEDO_CLASSFILE_CONSTANT_USES_H

#include "classfile/class_file.h"

typedef enum UseFlag : uint8_t {
  USE_RESOLVE = 0x1, /* is set with each of the others */
  USE_STATIC = 0x2,
  USE_INSTANCE = 0x4,
  USE_WRITE = 0x8,                      /* of a field */
  USE_WRITE_OUTSIDE_INITIALIZER = 0x10, /* outside <init> for an instance field, or <clinit> for a static one */
  USE_NEW = 0x20,                       /* of a class */
  USE_HANDLE = 0x40,                    /* through a method handle, which also resolves the types of the descriptor */
} UseFlag;

typedef struct ConstantUse {
  const ClassFileMember *method; /* the first that uses the constant, or nullptr */
  uint8_t flags;
} ConstantUse;

/* Fills `uses`, which is zeroed and has an element for each constant. Fails with ALBEDO_VERIFY if an instruction is
   malformed, and with ALBEDO_CLASS_FORMAT if the bootstrap methods are. */
[[nodiscard]] Status class_file_find_uses(const ClassFile *file, ConstantUse *uses);

#endif
