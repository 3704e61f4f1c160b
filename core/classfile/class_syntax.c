#include "classfile/class_syntax.h"

#include "classfile/annotations.h"

typedef struct AttributeConverter {
  ClassFile *file;
  const MemberSyntax *member; /* nullptr for the attributes of the class */
  AttributeWriter *writer;
  ByteReader reader; /* of the content of the current attribute */
} AttributeConverter;

typedef struct AttributeConversion {
  FileAttribute source;
  AttributeTag target;
  Status (*convert)(AttributeConverter *converter);
  const char *subject; /* for messages */
} AttributeConversion;

static Status write_string(AttributeConverter *converter, StringView text) {
  attributes_write_string(converter->writer, text);
  return constant_pool_count_copy(&converter->file->pool, text);
}

static Status convert_text(AttributeConverter *converter, unsigned index, TextKind kind) {
  StringView text;
  TRY(constant_pool_get_text(&converter->file->pool, index, kind, &text));
  return write_string(converter, text);
}

static Status convert_annotation_list(AttributeConverter *converter) {
  return convert_annotations(&converter->file->pool, &converter->reader, converter->writer);
}

static Status convert_annotation_array(AttributeConverter *converter, ByteReader *reader) {
  attributes_begin_array(converter->writer);
  if (reader) TRY(convert_annotations(&converter->file->pool, reader, converter->writer));
  attributes_end(converter->writer);
  return ALBEDO_OK;
}

static Status convert_class_name(AttributeConverter *converter) {
  StringView name;
  TRY(constant_pool_get_class_name(&converter->file->pool, read_u16(&converter->reader), &name));
  return write_string(converter, name);
}

static Status convert_class_names(AttributeConverter *converter) {
  for (unsigned count = read_u16(&converter->reader); count > 0; count--) TRY(convert_class_name(converter));
  return ALBEDO_OK;
}

static Status convert_record_components(AttributeConverter *converter) {
  for (unsigned count = read_u16(&converter->reader); count > 0; count--) {
    StringView descriptor;
    AttributeTable table;
    TRY(convert_text(converter, read_u16(&converter->reader), TEXT_FIELD_NAME));
    TRY(constant_pool_get_text(&converter->file->pool, read_u16(&converter->reader), TEXT_FIELD_DESCRIPTOR,
                               &descriptor));
    TRY(class_file_read_attributes(converter->file, &converter->reader, &table));
    ByteReader annotations = {table.contents[FILE_ATTRIBUTE_ANNOTATIONS], false};
    TRY(convert_annotation_array(converter, annotations.remaining.bytes ? &annotations : nullptr));
    TRY(check_fully_read(&annotations, "the annotation list of a record component", converter->file->pool.error));
  }
  return ALBEDO_OK;
}

static Status convert_constant_value(AttributeConverter *converter) {
  ConstantPool *pool = &converter->file->pool;
  const TypeSyntax *type = &converter->member->type;
  unsigned index = read_u16(&converter->reader);
  if (!type->dimensions && !type->is_class)
    return convert_number(pool, index, (ElementTag)descriptor_get_primitive_tag(type->name), converter->writer);
  if (type->dimensions || !string_view_equals(type->name, string_view_of("java.lang.String")))
    return SET_FORMAT_ERROR(pool->error, "the field %.*s has a constant value, but is not a primitive or a String",
                            STRING_VIEW_ARGS(converter->member->name));
  TRY(constant_pool_check_tag(pool, index, CONSTANT_STRING));
  return convert_text(converter, pool->constants[index].first, TEXT_ANY);
}

/* javac omits the implicit leading parameters of the constructor of an enum or of an inner member class. */
static Status convert_parameter_annotations(AttributeConverter *converter) {
  const MemberSyntax *method = converter->member;
  const ClassFile *file = converter->file;
  unsigned count = read_u8(&converter->reader);
  if (method->kind == MEMBER_CONSTRUCTOR && ((file->flags & MOD_ENUM) || file->is_member_class))
    for (unsigned i = count; i < method->parameter_count; i++) TRY(convert_annotation_array(converter, nullptr));
  for (unsigned i = 0; i < count && i < method->parameter_count; i++)
    TRY(convert_annotation_array(converter, &converter->reader));
  if (count > method->parameter_count) converter->reader.remaining.length = 0;
  return ALBEDO_OK;
}

/* The JVM defines a class whose names do not match its parameters, and only reflection refuses them. */
static Status convert_parameter_names(AttributeConverter *converter) {
  unsigned count = read_u8(&converter->reader);
  for (unsigned i = 0; i < count; i++) {
    unsigned name_index = read_u16(&converter->reader);
    read_u16(&converter->reader); /* the flags */
    if (count != converter->member->parameter_count) continue;
    TRY(name_index ? convert_text(converter, name_index, TEXT_ANY) : write_string(converter, string_view_of("")));
  }
  return ALBEDO_OK;
}

static Status convert_default_value(AttributeConverter *converter) {
  return convert_element(&converter->file->pool, &converter->reader, converter->writer);
}

#define ANNOTATIONS_CONVERSION                                                                                         \
  {FILE_ATTRIBUTE_ANNOTATIONS, ATTRIBUTE_ANNOTATIONS, convert_annotation_list, "a RuntimeVisibleAnnotations attribute"}

static const AttributeConversion class_conversions[] = {
    ANNOTATIONS_CONVERSION,
    {FILE_ATTRIBUTE_NEST_HOST, ATTRIBUTE_NEST_HOST, convert_class_name, "the NestHost attribute"},
    {FILE_ATTRIBUTE_NEST_MEMBERS, ATTRIBUTE_NEST_MEMBERS, convert_class_names, "the NestMembers attribute"},
    {FILE_ATTRIBUTE_RECORD, ATTRIBUTE_RECORD, convert_record_components, "the Record attribute"},
    {FILE_ATTRIBUTE_PERMITTED_SUBCLASSES, ATTRIBUTE_PERMITTED_SUBCLASSES, convert_class_names,
     "the PermittedSubclasses attribute"}};

static const AttributeConversion instance_field_conversions[] = {ANNOTATIONS_CONVERSION};

static const AttributeConversion static_field_conversions[] = {
    ANNOTATIONS_CONVERSION,
    {FILE_ATTRIBUTE_CONSTANT_VALUE, ATTRIBUTE_CONSTANT_VALUE, convert_constant_value, "a ConstantValue attribute"}};

static const AttributeConversion method_conversions[] = {
    ANNOTATIONS_CONVERSION,
    {FILE_ATTRIBUTE_PARAMETER_ANNOTATIONS, ATTRIBUTE_PARAMETER_ANNOTATIONS, convert_parameter_annotations,
     "a RuntimeVisibleParameterAnnotations attribute"},
    {FILE_ATTRIBUTE_EXCEPTIONS, ATTRIBUTE_EXCEPTIONS, convert_class_names, "an Exceptions attribute"},
    {FILE_ATTRIBUTE_METHOD_PARAMETERS, ATTRIBUTE_PARAMETER_NAMES, convert_parameter_names,
     "a MethodParameters attribute"},
    {FILE_ATTRIBUTE_ANNOTATION_DEFAULT, ATTRIBUTE_DEFAULT_VALUE, convert_default_value,
     "an AnnotationDefault attribute"}};

typedef struct ConversionList {
  const AttributeConversion *items;
  size_t count;
} ConversionList;

#define LIST_OF(array) ((ConversionList){array, sizeof(array) / sizeof *(array)})

static Status convert_attributes(AttributeConverter *converter, const AttributeTable *table, ConversionList list,
                                 StringView *attributes) {
  Error *error = converter->file->pool.error;
  for (const AttributeConversion *conversion = list.items; conversion < list.items + list.count; conversion++) {
    converter->reader = (ByteReader){table->contents[conversion->source], false};
    if (!converter->reader.remaining.bytes) continue;
    attributes_begin(converter->writer, conversion->target);
    Status status = conversion->convert(converter);
    if (!status || converter->reader.is_truncated)
      status = check_fully_read(&converter->reader, conversion->subject, error);
    TRY(status);
    attributes_end(converter->writer);
  }
  return attributes_finish(converter->writer, error, attributes);
}

Status class_file_get_header(ClassFile *file, AttributeWriter *writer, HeaderSyntax *header) {
  if (file->interfaces.count > MAX_INTERFACES)
    return SET_FORMAT_ERROR(file->pool.error, "%.*s has more than the limit of %d direct interfaces",
                            STRING_VIEW_ARGS(file->name), MAX_INTERFACES);
  memset(header, 0, offsetof(HeaderSyntax, interfaces));
  header->kind = file->flags & MOD_INTERFACE ? HEADER_INTERFACE : HEADER_CLASS;
  header->modifiers = file->flags;
  header->name = file->name;
  if (header->kind == HEADER_CLASS) header->superclass = file->superclass;
  header->interface_count = (unsigned)file->interfaces.count;
  for (size_t i = 0; i < file->interfaces.count; i++) header->interfaces[i] = file->interfaces.items[i];
  return convert_attributes(&(AttributeConverter){.file = file, .writer = writer}, &file->attributes,
                            LIST_OF(class_conversions), &header->attributes);
}

Status class_file_get_member(ClassFile *file, size_t index, AttributeWriter *writer, MemberSyntax *member) {
  ASSERT(index < file->members.count);
  const ClassFileMember *source = &file->members.items[index];
  descriptor_parse_member(source->name, source->descriptor, member);
  member->modifiers = source->flags;
  if (!source->has_metadata) return ALBEDO_OK;
  AttributeTable table;
  TRY(class_file_read_attributes(file, &(ByteReader){source->attribute_bytes, false}, &table));
  return convert_attributes(&(AttributeConverter){.file = file, .member = member, .writer = writer}, &table,
                            member->kind != MEMBER_FIELD ? LIST_OF(method_conversions)
                            : source->flags & MOD_STATIC ? LIST_OF(static_field_conversions)
                                                         : LIST_OF(instance_field_conversions),
                            &member->attributes);
}
