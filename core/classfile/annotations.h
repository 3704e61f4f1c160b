/* Validates the constants and annotations of a class file, and writes them in the encoding of parser/attributes.h. */
#ifndef ALBEDO_CLASSFILE_ANNOTATIONS_H
#define ALBEDO_CLASSFILE_ANNOTATIONS_H

#include "classfile/constant_pool.h"

/* Writes the number at `index`, narrowed to the primitive type that `tag` stands for. */
[[nodiscard]] Status convert_number(ConstantPool *pool, unsigned index, ElementTag tag, AttributeWriter *writer);

/* Reads one element_value. */
[[nodiscard]] Status convert_element(ConstantPool *pool, ByteReader *reader, AttributeWriter *writer);

/* Reads a count and that many annotations. */
[[nodiscard]] Status convert_annotations(ConstantPool *pool, ByteReader *reader, AttributeWriter *writer);

#endif
