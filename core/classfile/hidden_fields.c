#include "classfile/hidden_fields.h"

#include <limits.h>

/* From the JDK's Reflection.fieldFilterMap and registerFieldsToFilter. HotSpot 8 itself hides the backtrace. */
static const struct {
  const char *class_name;
  const char *field_name; /* nullptr for all */
  unsigned first_release, last_release;
} hidden_fields[] = {
    {"java.lang.Class", "classLoader", 8, UINT_MAX},
    {"java.lang.Class", "classData", 15, UINT_MAX},
    {"java.lang.Class", "modifiers", 25, UINT_MAX},
    {"java.lang.Class", "primitive", 25, UINT_MAX},
    {"java.lang.Class", "protectionDomain", 25, UINT_MAX},
    {"java.lang.ClassLoader", nullptr, 12, UINT_MAX},
    {"java.lang.Module", nullptr, 12, UINT_MAX},
    {"java.lang.System", "security", 8, UINT_MAX},
    {"java.lang.Throwable", "backtrace", 8, 8},
    {"java.lang.invoke.MethodHandles$Lookup", "allowedModes", 12, UINT_MAX},
    {"java.lang.invoke.MethodHandles$Lookup", "lookupClass", 12, UINT_MAX},
    {"java.lang.reflect.AccessibleObject", nullptr, 12, UINT_MAX},
    {"java.lang.reflect.Constructor", nullptr, 12, UINT_MAX},
    {"java.lang.reflect.Field", nullptr, 12, UINT_MAX},
    {"java.lang.reflect.Method", nullptr, 12, UINT_MAX},
    {"jdk.internal.reflect.ConstantPool", "constantPoolOop", 9, UINT_MAX},
    {"jdk.internal.reflect.Reflection", nullptr, 9, UINT_MAX},
    {"jdk.internal.reflect.UnsafeStaticFieldAccessorImpl", "base", 9, UINT_MAX},
    {"sun.reflect.ConstantPool", "constantPoolOop", 8, 8},
    {"sun.reflect.Reflection", nullptr, 8, 8},
    {"sun.reflect.UnsafeStaticFieldAccessorImpl", "base", 8, 8},
};

static void remove_fields(ClassFile *file, const char *name) {
  size_t kept_count = 0;
  for (size_t i = 0; i < file->members.count; i++) {
    const ClassFileMember *member = &file->members.items[i];
    if (member->descriptor.bytes[0] == '(' || (name && !string_view_equals(member->name, string_view_of(name))))
      file->members.items[kept_count++] = *member;
  }
  file->members.count = kept_count;
}

void class_file_remove_hidden_fields(ClassFile *file, unsigned release) {
  for (size_t i = 0; i < sizeof hidden_fields / sizeof *hidden_fields; i++)
    if (release >= hidden_fields[i].first_release && release <= hidden_fields[i].last_release &&
        string_view_equals(file->name, string_view_of(hidden_fields[i].class_name)))
      remove_fields(file, hidden_fields[i].field_name);
}
