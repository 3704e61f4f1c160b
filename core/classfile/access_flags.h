/* The legal combinations of access flags. Each function follows HotSpot, which is more lenient than the specification
   towards old class files. */
#ifndef ALBEDO_CLASSFILE_ACCESS_FLAGS_H
#define ALBEDO_CLASSFILE_ACCESS_FLAGS_H

#include "parser/declaration.h"

/* The major version of the class files of JDK `release`. */
#define CLASS_FILE_VERSION(release) (44 + (release))

constexpr unsigned ACC_SUPER = 0x20;
constexpr unsigned ACC_MODULE = 0x8000;

/* The flags that have a meaning. The JVM ignores the others. */
constexpr unsigned CLASS_FLAGS =
    MOD_PUBLIC | MOD_FINAL | MOD_INTERFACE | MOD_ABSTRACT | MOD_SYNTHETIC | MOD_ANNOTATION | MOD_ENUM;
constexpr unsigned NESTED_CLASS_FLAGS = CLASS_FLAGS | MOD_VISIBILITY | MOD_STATIC;
constexpr unsigned FIELD_FLAGS =
    MOD_VISIBILITY | MOD_STATIC | MOD_FINAL | MOD_VOLATILE | MOD_TRANSIENT | MOD_SYNTHETIC | MOD_ENUM;
constexpr unsigned METHOD_FLAGS = MOD_VISIBILITY | MOD_STATIC | MOD_FINAL | MOD_SYNCHRONIZED | MOD_BRIDGE |
                                  MOD_VARARGS | MOD_NATIVE | MOD_ABSTRACT | MOD_STRICT | MOD_SYNTHETIC;

/* Before JDK 6, an interface was abstract without the flag. */
unsigned add_implied_class_flags(unsigned flags, unsigned version);

bool are_valid_class_flags(unsigned flags, unsigned version);
bool are_valid_member_flags(unsigned flags, MemberKind kind, bool is_in_interface, unsigned version);

#endif
