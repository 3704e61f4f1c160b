#include "classfile/class_file.h"

#define NAME(text) {text, sizeof(text) - 1}

static const struct {
  StringView name;
  unsigned first_release;
} known_attributes[FILE_ATTRIBUTE_COUNT] = {
    [FILE_ATTRIBUTE_CODE] = {NAME("Code"), 1},
    [FILE_ATTRIBUTE_CONSTANT_VALUE] = {NAME("ConstantValue"), 1},
    [FILE_ATTRIBUTE_ANNOTATIONS] = {NAME("RuntimeVisibleAnnotations"), 5},
    [FILE_ATTRIBUTE_PARAMETER_ANNOTATIONS] = {NAME("RuntimeVisibleParameterAnnotations"), 5},
    [FILE_ATTRIBUTE_ANNOTATION_DEFAULT] = {NAME("AnnotationDefault"), 5},
    [FILE_ATTRIBUTE_EXCEPTIONS] = {NAME("Exceptions"), 1},
    [FILE_ATTRIBUTE_METHOD_PARAMETERS] = {NAME("MethodParameters"), 1},
    [FILE_ATTRIBUTE_SYNTHETIC] = {NAME("Synthetic"), 1},
    [FILE_ATTRIBUTE_INNER_CLASSES] = {NAME("InnerClasses"), 1},
    [FILE_ATTRIBUTE_BOOTSTRAP_METHODS] = {NAME("BootstrapMethods"), 7},
    [FILE_ATTRIBUTE_NEST_HOST] = {NAME("NestHost"), 11},
    [FILE_ATTRIBUTE_NEST_MEMBERS] = {NAME("NestMembers"), 11},
    [FILE_ATTRIBUTE_RECORD] = {NAME("Record"), 16},
    [FILE_ATTRIBUTE_PERMITTED_SUBCLASSES] = {NAME("PermittedSubclasses"), 17},
    [FILE_ATTRIBUTE_MODULE] = {NAME("Module"), 9},
};

static Status check_not_truncated(const ClassFile *file, const ByteReader *reader) {
  return reader->is_truncated ? SET_FORMAT_ERROR(file->pool.error, "the class file is truncated") : ALBEDO_OK;
}

Status class_file_read_attributes(ClassFile *file, ByteReader *reader, AttributeTable *table) {
  *table = (AttributeTable){};
  for (unsigned count = read_u16(reader); count > 0; count--) {
    unsigned name_index = read_u16(reader);
    StringView content = read_bytes(reader, read_u32(reader)), name;
    TRY(check_not_truncated(file, reader));
    TRY(constant_pool_get_text(&file->pool, name_index, TEXT_ANY, &name));
    for (unsigned i = 0; i < FILE_ATTRIBUTE_COUNT; i++) {
      if (!string_view_equals(name, known_attributes[i].name)) continue;
      if (table->contents[i].bytes && i != FILE_ATTRIBUTE_SYNTHETIC)
        return SET_FORMAT_ERROR(file->pool.error, "the attribute %.*s occurs twice", STRING_VIEW_ARGS(name));
      if (file->version >= CLASS_FILE_VERSION(known_attributes[i].first_release)) table->contents[i] = content;
      break;
    }
  }
  return check_not_truncated(file, reader);
}

static Status read_version(ByteReader *reader, Error *error, ClassFile *file) {
  constexpr uint32_t MAGIC = 0xcafebabe;
  constexpr unsigned PREVIEW_MINOR_VERSION = 0xffff;
  uint32_t magic = read_u32(reader);
  if (!reader->is_truncated && magic != MAGIC)
    return SET_FORMAT_ERROR(error, "the magic number is 0x%08x, but that of a class file is 0x%08x", magic, MAGIC);
  unsigned minor = read_u16(reader), major = file->version = read_u16(reader);
  if (reader->is_truncated) return SET_FORMAT_ERROR(error, "the class file is truncated in its header");
  if (major >= CLASS_FILE_VERSION(1) && major <= CLASS_FILE_VERSION(NEWEST_JDK_RELEASE) &&
      (major < CLASS_FILE_VERSION(12) || !minor || minor == PREVIEW_MINOR_VERSION))
    return ALBEDO_OK;
  return FORMAT_ERROR(error, ALBEDO_UNSUPPORTED_VERSION,
                      "the class file version is %u.%u, and the supported ones are %u.0 to %u.0 (JDK %u)", major, minor,
                      CLASS_FILE_VERSION(1), CLASS_FILE_VERSION(NEWEST_JDK_RELEASE), NEWEST_JDK_RELEASE);
}

static Status read_supertypes(ClassFile *file, ByteReader *reader) {
  Error *error = file->pool.error;
  unsigned superclass_index = read_u16(reader), interface_count = read_u16(reader);
  ByteReader interfaces = {read_bytes(reader, interface_count * sizeof(uint16_t)), false};
  TRY(check_not_truncated(file, reader));
  if (superclass_index) TRY(constant_pool_get_class_name(&file->pool, superclass_index, &file->superclass));
  StringView object = string_view_of("java.lang.Object");
  if (!superclass_index && !file->is_module && !string_view_equals(file->name, object))
    return SET_FORMAT_ERROR(error, "%.*s has no superclass", STRING_VIEW_ARGS(file->name));
  if ((file->flags & MOD_INTERFACE) && !string_view_equals(file->superclass, object))
    return SET_FORMAT_ERROR(error, "the superclass of an interface must be java.lang.Object");
  if (!VECTOR_RESERVE(nullptr, file->interfaces, interface_count)) return SET_NO_MEMORY_ERROR(error);
  while (file->interfaces.count < interface_count)
    TRY(constant_pool_get_class_name(&file->pool, read_u16(&interfaces),
                                     &file->interfaces.items[file->interfaces.count++]));
  return ALBEDO_OK;
}

static Status read_header(ClassFile *file, ByteReader *reader) {
  Error *error = file->pool.error;
  unsigned flags = add_implied_class_flags(read_u16(reader), file->version), name_index = read_u16(reader);
  TRY(check_not_truncated(file, reader));
  if (!are_valid_class_flags(flags, file->version))
    return SET_FORMAT_ERROR(error, "the class has the illegal access flags 0x%04x", flags);
  file->flags = (uint16_t)(flags & CLASS_FLAGS);
  file->is_module = (flags & ACC_MODULE) && file->version >= CLASS_FILE_VERSION(9);
  TRY(constant_pool_get_class_name(&file->pool, name_index, &file->name));
  if (file->name.length > MAX_NAME_BYTES || memchr(file->name.bytes, '\0', file->name.length))
    return SET_FORMAT_ERROR(error, "the name of a class has at most %d bytes, and no NUL", MAX_NAME_BYTES);
  return read_supertypes(file, reader);
}

static Status read_code(ClassFile *file, StringView content, ClassFileMember *method) {
  constexpr size_t FRAME_SIZE_BYTES = 4;
  constexpr size_t HANDLER_BYTES = 8;
  Error *error = file->pool.error;
  bool needs_code = !(method->flags & (MOD_ABSTRACT | MOD_NATIVE));
  if (needs_code != (content.bytes != nullptr))
    return SET_FORMAT_ERROR(error, "the method %.*s %s", STRING_VIEW_ARGS(method->name),
                            needs_code ? "has no Code attribute" : "is abstract or native, but has a Code attribute");
  if (!needs_code) return ALBEDO_OK;
  ByteReader reader = {content, false};
  read_bytes(&reader, FRAME_SIZE_BYTES);
  method->bytecode = read_bytes(&reader, read_u32(&reader));
  method->exception_table = read_bytes(&reader, read_u16(&reader) * HANDLER_BYTES);
  for (unsigned count = read_u16(&reader); count > 0 && !reader.is_truncated; count--) {
    TRY(constant_pool_check_tag(&file->pool, read_u16(&reader), CONSTANT_UTF8));
    read_bytes(&reader, read_u32(&reader));
  }
  TRY(check_fully_read(&reader, "a Code attribute", error));
  if (method->bytecode.length && method->bytecode.length <= UINT16_MAX) return ALBEDO_OK;
  return SET_FORMAT_ERROR(error, "the method %.*s has the illegal code length %zu", STRING_VIEW_ARGS(method->name),
                          method->bytecode.length);
}

static bool is_initializer(const ClassFileMember *method) {
  return string_view_equals(method->name, string_view_of("<clinit>"));
}

static Status check_member(const ClassFile *file, bool is_method, const ClassFileMember *member) {
  MemberKind kind = !is_method ? MEMBER_FIELD : member->name.bytes[0] == '<' ? MEMBER_CONSTRUCTOR : MEMBER_METHOD;
  if (kind == MEMBER_CONSTRUCTOR && member->descriptor.bytes[member->descriptor.length - 1] != 'V')
    return SET_FORMAT_ERROR(file->pool.error, "the method %.*s must return void", STRING_VIEW_ARGS(member->name));
  if ((is_method && is_initializer(member)) ||
      are_valid_member_flags(member->flags, kind, file->flags & MOD_INTERFACE, file->version))
    return ALBEDO_OK;
  return SET_FORMAT_ERROR(file->pool.error, "the %s %.*s has the illegal access flags 0x%04x",
                          is_method ? "method" : "field", STRING_VIEW_ARGS(member->name), member->flags);
}

static Status read_member(ClassFile *file, ByteReader *reader, bool is_method, ClassFileMember *member) {
  *member = (ClassFileMember){.flags = (uint16_t)(read_u16(reader) & (is_method ? METHOD_FLAGS : FIELD_FLAGS))};
  unsigned name_index = read_u16(reader), descriptor_index = read_u16(reader);
  AttributeTable table;
  member->attribute_bytes = reader->remaining;
  TRY(class_file_read_attributes(file, reader, &table));
  TRY(constant_pool_get_text(&file->pool, name_index, is_method ? TEXT_METHOD_NAME : TEXT_FIELD_NAME, &member->name));
  TRY(constant_pool_get_text(&file->pool, descriptor_index, is_method ? TEXT_METHOD_DESCRIPTOR : TEXT_FIELD_DESCRIPTOR,
                             &member->descriptor));
  TRY(check_member(file, is_method, member));
  if (is_method && is_initializer(member)) member->flags = MOD_STATIC;
  if (table.contents[FILE_ATTRIBUTE_SYNTHETIC].bytes) member->flags |= MOD_SYNTHETIC;
  for (unsigned i = FILE_ATTRIBUTE_CONSTANT_VALUE; i <= FILE_ATTRIBUTE_METHOD_PARAMETERS; i++)
    member->has_metadata |= table.contents[i].bytes != nullptr;
  return is_method ? read_code(file, table.contents[FILE_ATTRIBUTE_CODE], member) : ALBEDO_OK;
}

static Status read_members(ClassFile *file, ByteReader *reader, bool are_methods) {
  for (unsigned count = read_u16(reader); count > 0; count--) {
    ClassFileMember member;
    TRY(read_member(file, reader, are_methods, &member));
    if (are_methods && is_initializer(&member))
      file->initializer = member;
    else if (!VECTOR_APPEND(nullptr, file->members, member))
      return SET_NO_MEMORY_ERROR(file->pool.error);
  }
  return ALBEDO_OK;
}

static Status read_inner_classes(ClassFile *file) {
  constexpr size_t ENTRY_BYTES = 8;
  ByteReader reader = {file->attributes.contents[FILE_ATTRIBUTE_INNER_CLASSES], false};
  if (!reader.remaining.bytes) return ALBEDO_OK;
  ByteReader entries = {read_bytes(&reader, read_u16(&reader) * ENTRY_BYTES), false};
  if (reader.is_truncated) return check_fully_read(&reader, "the InnerClasses attribute", file->pool.error);
  while (entries.remaining.length) {
    unsigned inner_index = read_u16(&entries), outer_index = read_u16(&entries);
    read_u16(&entries); /* the simple name */
    unsigned flags = add_implied_class_flags(read_u16(&entries), file->version);
    TRY(constant_pool_check_tag(&file->pool, inner_index, CONSTANT_CLASS));
    if (file->is_nested || !string_view_equals(constant_pool_get_type(&file->pool, inner_index).name, file->name))
      continue;
    if (!are_valid_class_flags(flags, file->version))
      return SET_FORMAT_ERROR(file->pool.error, "the nested class has the illegal access flags 0x%04x", flags);
    file->is_nested = true;
    file->is_member_class = outer_index != 0;
    file->nested_flags = (uint16_t)(flags & NESTED_CLASS_FLAGS);
  }
  return ALBEDO_OK;
}

Status class_file_check_size(size_t length, Error *error) {
  if (length <= MAX_CLASS_FILE_BYTES) return ALBEDO_OK;
  return SET_FORMAT_ERROR(error, "the class file has %zu bytes, more than the limit of %zu", length,
                          MAX_CLASS_FILE_BYTES);
}

Status class_file_parse(StringView bytes, Error *error, ClassFile *file) {
  *file = (ClassFile){};
  TRY(class_file_check_size(bytes.length, error));
  ByteReader reader = {bytes, false};
  TRY(read_version(&reader, error, file));
  TRY(constant_pool_read(&reader, error, &file->pool));
  TRY(read_header(file, &reader));
  TRY(read_members(file, &reader, false));
  TRY(read_members(file, &reader, true));
  TRY(class_file_read_attributes(file, &reader, &file->attributes));
  TRY(check_fully_read(&reader, "the class file", error));
  if (file->attributes.contents[FILE_ATTRIBUTE_SYNTHETIC].bytes) file->flags |= MOD_SYNTHETIC;
  return read_inner_classes(file);
}

void class_file_free(ClassFile *file) {
  constant_pool_free(&file->pool);
  VECTOR_FREE(nullptr, file->interfaces);
  VECTOR_FREE(nullptr, file->members);
}
