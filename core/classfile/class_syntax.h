/* Presents a class file as the syntax that a declaration parses to. The attributes of a result are valid until the
   next use of its `writer`. */
#ifndef ALBEDO_CLASSFILE_CLASS_SYNTAX_H
#define ALBEDO_CLASSFILE_CLASS_SYNTAX_H

#include "classfile/class_file.h"

[[nodiscard]] Status class_file_get_header(ClassFile *file, AttributeWriter *writer, HeaderSyntax *header);
[[nodiscard]] Status class_file_get_member(ClassFile *file, size_t index, AttributeWriter *writer,
                                           MemberSyntax *member);

#endif
