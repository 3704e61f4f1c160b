#include "classfile/annotations.h"

typedef struct AnnotationConverter {
  ConstantPool *pool;
  ByteReader *reader;
  AttributeWriter *writer;
} AnnotationConverter;

static int64_t narrow_integer(uint64_t bits, ElementTag tag) {
  switch (tag) {
  case ELEMENT_BOOLEAN: return (int64_t)(bits & 1);
  case ELEMENT_BYTE: return (int8_t)bits;
  case ELEMENT_CHAR: return (uint16_t)bits;
  case ELEMENT_SHORT: return (int16_t)bits;
  case ELEMENT_INT: return (int32_t)bits;
  default: return (int64_t)bits;
  }
}

Status convert_number(ConstantPool *pool, unsigned index, ElementTag tag, AttributeWriter *writer) {
  TRY(constant_pool_check_tag(pool, index,
                              tag == ELEMENT_LONG     ? CONSTANT_LONG
                              : tag == ELEMENT_FLOAT  ? CONSTANT_FLOAT
                              : tag == ELEMENT_DOUBLE ? CONSTANT_DOUBLE
                                                      : CONSTANT_INTEGER));
  union {
    uint64_t bits;
    float single_precision;
    double double_precision;
  } number = {pool->constants[index].bits};
  if (tag == ELEMENT_FLOAT || tag == ELEMENT_DOUBLE)
    attributes_write_float(writer, tag, tag == ELEMENT_FLOAT ? number.single_precision : number.double_precision);
  else
    attributes_write_integer(writer, tag, narrow_integer(number.bits, tag));
  return ALBEDO_OK;
}

static Status read_text(const AnnotationConverter *converter, TextKind kind, StringView *text) {
  unsigned index = read_u16(converter->reader);
  if (converter->reader->is_truncated) return SET_FORMAT_ERROR(converter->pool->error, "an annotation is truncated");
  TRY(constant_pool_get_text(converter->pool, index, kind, text));
  return constant_pool_count_copy(converter->pool, *text);
}

static Status read_class_name(const AnnotationConverter *converter, StringView *name) {
  StringView descriptor;
  TRY(read_text(converter, TEXT_FIELD_DESCRIPTOR, &descriptor));
  if (descriptor.bytes[0] != 'L')
    return SET_FORMAT_ERROR(converter->pool->error, "the type of an annotation or an enum is %.*s, which is no class",
                            STRING_VIEW_ARGS(descriptor));
  *name = descriptor_parse_type(descriptor).name;
  return ALBEDO_OK;
}

/* Not inlined: the buffer must be off the stack while nested elements recurse. */
[[gnu::noinline]] static Status convert_class_literal(const AnnotationConverter *converter) {
  ByteReader start = *converter->reader;
  StringView descriptor;
  TRY(read_text(converter, TEXT_ANY, &descriptor));
  if (!string_view_equals(descriptor, string_view_of("V")))
    TRY(constant_pool_get_text(converter->pool, read_u16(&start), TEXT_FIELD_DESCRIPTOR, &descriptor));
  TypeSyntax type = descriptor_parse_type(descriptor);
  if (type.name.length > MAX_NAME_BYTES)
    return SET_FORMAT_ERROR(converter->pool->error, "the name of a class has at most %d bytes", MAX_NAME_BYTES);
  char name[MAX_NAME_BYTES + 2 * MAX_DIMENSIONS], *end = mempcpy(name, type.name.bytes, type.name.length);
  for (unsigned i = 0; i < type.dimensions; i++) end = mempcpy(end, "[]", 2);
  attributes_write_class(converter->writer, (StringView){name, (size_t)(end - name)});
  return ALBEDO_OK;
}

static Status convert_value(const AnnotationConverter *converter, int depth);

static Status convert_annotation(const AnnotationConverter *converter, int depth) {
  StringView name;
  TRY(read_class_name(converter, &name));
  attributes_begin_annotation(converter->writer, name);
  for (unsigned count = read_u16(converter->reader); count > 0; count--) {
    TRY(read_text(converter, TEXT_ANY, &name));
    attributes_write_string(converter->writer, name);
    TRY(convert_value(converter, depth + 1));
  }
  attributes_end(converter->writer);
  return ALBEDO_OK;
}

static Status convert_array(const AnnotationConverter *converter, int depth) {
  attributes_begin_array(converter->writer);
  for (unsigned count = read_u16(converter->reader); count > 0; count--) TRY(convert_value(converter, depth + 1));
  attributes_end(converter->writer);
  return ALBEDO_OK;
}

/* `depth` counts the enclosing annotations and arrays. */
static Status convert_value(const AnnotationConverter *converter, int depth) {
  Error *error = converter->pool->error;
  ElementTag tag = (ElementTag)read_u8(converter->reader);
  StringView text, type_name;
  if ((tag == ELEMENT_ANNOTATION || tag == ELEMENT_ARRAY) && depth >= MAX_ANNOTATION_DEPTH)
    return SET_FORMAT_ERROR(error, "annotations nest deeper than the limit of %d", MAX_ANNOTATION_DEPTH);
  switch (tag) {
  case ELEMENT_ANNOTATION: return convert_annotation(converter, depth);
  case ELEMENT_ARRAY: return convert_array(converter, depth);
  case ELEMENT_CLASS: return convert_class_literal(converter);
  case ELEMENT_STRING:
    TRY(read_text(converter, TEXT_ANY, &text));
    attributes_write_string(converter->writer, text);
    return ALBEDO_OK;
  case ELEMENT_ENUM:
    TRY(read_class_name(converter, &type_name));
    TRY(read_text(converter, TEXT_ANY, &text));
    attributes_write_enum(converter->writer, type_name, text);
    return ALBEDO_OK;
  case ELEMENT_BOOLEAN:
  case ELEMENT_BYTE:
  case ELEMENT_CHAR:
  case ELEMENT_SHORT:
  case ELEMENT_INT:
  case ELEMENT_LONG:
  case ELEMENT_FLOAT:
  case ELEMENT_DOUBLE: return convert_number(converter->pool, read_u16(converter->reader), tag, converter->writer);
  default: return SET_FORMAT_ERROR(error, "an annotation has an element with the unknown tag 0x%02x", tag);
  }
}

Status convert_element(ConstantPool *pool, ByteReader *reader, AttributeWriter *writer) {
  return convert_value(&(AnnotationConverter){pool, reader, writer}, 0);
}

Status convert_annotations(ConstantPool *pool, ByteReader *reader, AttributeWriter *writer) {
  for (unsigned count = read_u16(reader); count > 0; count--)
    TRY(convert_annotation(&(AnnotationConverter){pool, reader, writer}, 0));
  return ALBEDO_OK;
}
