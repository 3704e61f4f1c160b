/* The JDK hides from reflection some non-public fields of its own classes, so that no program can overwrite them. */
#ifndef ALBEDO_CLASSFILE_HIDDEN_FIELDS_H
#define ALBEDO_CLASSFILE_HIDDEN_FIELDS_H

#include "classfile/class_file.h"

/* Removes those fields from `file`, a class of the JDK of `release`. Only that JDK's bytecode would use them. */
void class_file_remove_hidden_fields(ClassFile *file, unsigned release);

#endif
