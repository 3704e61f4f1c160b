/* Reads the Module attribute of a module-info.class. */
#ifndef ALBEDO_CLASSFILE_MODULE_INFO_H
#define ALBEDO_CLASSFILE_MODULE_INFO_H

#include "classfile/class_file.h"

/* Sets `*is_exported` if `module` exports `package`, a name with dots, to all modules. */
[[nodiscard]] Status module_info_find_export(ClassFile *module, StringView package, bool *is_exported);

#endif
