#include "classfile/constant_pool.h"

#include <stdlib.h>

static const char *const tag_names[] = {[CONSTANT_UTF8] = "Utf8",
                                        [CONSTANT_INTEGER] = "Integer",
                                        [CONSTANT_FLOAT] = "Float",
                                        [CONSTANT_LONG] = "Long",
                                        [CONSTANT_DOUBLE] = "Double",
                                        [CONSTANT_CLASS] = "Class",
                                        [CONSTANT_NAME_AND_TYPE] = "NameAndType",
                                        [CONSTANT_STRING] = "String",
                                        [CONSTANT_METHOD_HANDLE] = "MethodHandle",
                                        [CONSTANT_PACKAGE] = "Package"};

/* Whether every byte is from 1 to 127. */
static bool is_plain_ascii(StringView text) {
  constexpr uint64_t LOW_BITS = 0x0101010101010101;
  uint64_t high_bits = 0, word;
  for (size_t i = 0; text.length < sizeof word && i < text.length; i++)
    high_bits |= (uint8_t)text.bytes[i] | (uint8_t)(text.bytes[i] - 1);
  for (size_t end = sizeof word; text.length >= sizeof word && end < text.length + sizeof word; end += sizeof word) {
    memcpy(&word, text.bytes + (end < text.length ? end : text.length) - sizeof word, sizeof word);
    high_bits |= word | (word - LOW_BITS);
  }
  return !(high_bits & LOW_BITS << 7);
}

static char *write_supplementary_character(char *output, uint32_t high_surrogate, uint32_t low_surrogate) {
  uint32_t code_point = 0x10000 + ((high_surrogate & 0x3ff) << 10 | (low_surrogate & 0x3ff));
  *output++ = (char)(0xf0 | code_point >> 18);
  for (int shift = 12; shift >= 0; shift -= 6) *output++ = (char)(0x80 | (code_point >> shift & 0x3f));
  return output;
}

/* Converts modified UTF-8, which encodes NUL in two bytes and each surrogate separately. The result is no longer than
   `text`. Returns its end, or nullptr if `text` is malformed. */
static char *convert_modified_utf8(StringView text, char *output) {
  for (const char *cursor = text.bytes, *end = cursor + text.length; cursor < end;) {
    uint32_t unit, next_unit;
    size_t length = utf8_decode(cursor, end, &unit);
    if (!length || length > 3 || !*cursor) return nullptr;
    if (unit >> 10 == 0xd800 >> 10 && cursor + length < end && utf8_decode(cursor + length, end, &next_unit) == 3 &&
        next_unit >> 10 == 0xdc00 >> 10) {
      output = write_supplementary_character(output, unit, next_unit);
      length += 3;
    } else {
      output = mempcpy(output, unit ? cursor : "", unit ? length : 1);
    }
    cursor += length;
  }
  return output;
}

static Status read_utf8(ConstantPool *pool, ByteReader *reader, unsigned index) {
  StringView text = read_bytes(reader, read_u16(reader));
  if (!is_plain_ascii(text)) {
    char *start = pool->buffer + pool->buffer_length, *end = convert_modified_utf8(text, start);
    if (!end) return SET_FORMAT_ERROR(pool->error, "constant %u is not valid modified UTF-8", index);
    text = (StringView){start, (size_t)(end - start)};
    pool->buffer_length += (uint32_t)text.length;
  }
  pool->constants[index].text = text.bytes;
  pool->constants[index].length = (uint16_t)text.length;
  return ALBEDO_OK;
}

static Status read_constant(ConstantPool *pool, ByteReader *reader, unsigned index) {
  Constant *constant = &pool->constants[index];
  switch (constant->tag = (ConstantTag)read_u8(reader)) {
  case CONSTANT_UTF8: return read_utf8(pool, reader, index);
  case CONSTANT_INTEGER:
  case CONSTANT_FLOAT: constant->bits = read_u32(reader); break;
  case CONSTANT_LONG:
  case CONSTANT_DOUBLE: constant->bits = read_integer(reader, sizeof(uint64_t)); break;
  case CONSTANT_CLASS:
  case CONSTANT_STRING:
  case CONSTANT_METHOD_TYPE:
  case CONSTANT_MODULE:
  case CONSTANT_PACKAGE: constant->first = read_u16(reader); break;
  case CONSTANT_FIELD:
  case CONSTANT_METHOD:
  case CONSTANT_INTERFACE_METHOD:
  case CONSTANT_NAME_AND_TYPE:
  case CONSTANT_METHOD_HANDLE:
  case CONSTANT_DYNAMIC:
  case CONSTANT_INVOKE_DYNAMIC:
    constant->first = constant->tag == CONSTANT_METHOD_HANDLE ? read_u8(reader) : read_u16(reader);
    constant->second = read_u16(reader);
    break;
  default:
    if (!reader->is_truncated)
      return SET_FORMAT_ERROR(pool->error, "constant %u has the unknown tag %u", index, constant->tag);
  }
  return ALBEDO_OK;
}

Status constant_pool_check_tag(const ConstantPool *pool, unsigned index, ConstantTag expected) {
  ASSERT(tag_names[expected]);
  if (LIKELY(constant_pool_get_tag(pool, index) == expected)) return ALBEDO_OK;
  return SET_FORMAT_ERROR(pool->error, "constant pool index %u does not refer to a constant of type %s", index,
                          tag_names[expected]);
}

static bool is_valid_text(StringView text, TextKind kind) {
  switch (kind) {
  case TEXT_FIELD_NAME: return is_valid_field_name(text);
  case TEXT_METHOD_NAME: return is_valid_method_name(text);
  case TEXT_CLASS_NAME:
    return text.length && text.bytes[0] == '[' ? is_valid_field_descriptor(text) : is_valid_class_name(text, '/');
  case TEXT_FIELD_DESCRIPTOR: return is_valid_field_descriptor(text);
  case TEXT_METHOD_DESCRIPTOR: return is_valid_method_descriptor(text);
  default: return true;
  }
}

/* ConstantPool.buffer has room for one after its last text. */
typedef signed char TextBlock [[gnu::vector_size(16)]];

static void create_dotted_text(ConstantPool *pool, Constant *constant) {
  char *dotted = memcpy(pool->buffer + pool->buffer_length, constant->text, constant->length);
  static_assert('/' - 1 == '.');
  for (size_t offset = 0; offset < constant->length; offset += sizeof(TextBlock)) {
    TextBlock block;
    memcpy(&block, dotted + offset, sizeof block);
    block += block == '/'; /* a true lane is -1 */
    memcpy(dotted + offset, &block, sizeof block);
  }
  constant->dotted_offset = pool->buffer_length;
  pool->buffer_length += constant->length;
}

static StringView get_text(const ConstantPool *pool, unsigned index) {
  return (StringView){pool->constants[index].text, pool->constants[index].length};
}

static StringView get_dotted_text(const ConstantPool *pool, unsigned index) {
  ASSERT(pool->constants[index].dotted_offset);
  return (StringView){pool->buffer + pool->constants[index].dotted_offset, pool->constants[index].length};
}

Status constant_pool_get_text(ConstantPool *pool, unsigned index, TextKind kind, StringView *text) {
  static const char *const kind_names[] = {"text",       "field name",       "method name",
                                           "class name", "field descriptor", "method descriptor"};
  TRY(constant_pool_check_tag(pool, index, CONSTANT_UTF8));
  Constant *constant = &pool->constants[index];
  *text = get_text(pool, index);
  if (!(constant->valid_kinds & 1U << kind) && !is_valid_text(*text, kind))
    return SET_FORMAT_ERROR(pool->error, "constant %u, '%.*s', is not a valid %s", index, STRING_VIEW_ARGS(*text),
                            kind_names[kind]);
  constant->valid_kinds |= 1U << kind;
  if (kind < TEXT_CLASS_NAME) return ALBEDO_OK;
  if (!constant->dotted_offset) create_dotted_text(pool, constant);
  *text = get_dotted_text(pool, index);
  return ALBEDO_OK;
}

Status constant_pool_count_copy(ConstantPool *pool, StringView text) {
  if ((pool->copied_bytes += text.length) <= MAX_COPIED_TEXT_BYTES) return ALBEDO_OK;
  return SET_FORMAT_ERROR(pool->error, "the texts of the attributes expand to more than the limit of %zu bytes",
                          MAX_COPIED_TEXT_BYTES);
}

Status constant_pool_get_class_name(ConstantPool *pool, unsigned index, StringView *name) {
  TRY(constant_pool_check_tag(pool, index, CONSTANT_CLASS));
  *name = get_dotted_text(pool, pool->constants[index].first);
  if (name->bytes[0] != '[') return ALBEDO_OK;
  return SET_FORMAT_ERROR(pool->error, "constant %u is the array type %.*s, where a class is required", index,
                          STRING_VIEW_ARGS(*name));
}

static Status check_name_and_type(ConstantPool *pool, unsigned index, bool is_method) {
  StringView text;
  TRY(constant_pool_check_tag(pool, index, CONSTANT_NAME_AND_TYPE));
  const Constant *constant = &pool->constants[index];
  TRY(constant_pool_get_text(pool, constant->first, is_method ? TEXT_METHOD_NAME : TEXT_FIELD_NAME, &text));
  return constant_pool_get_text(pool, constant->second, is_method ? TEXT_METHOD_DESCRIPTOR : TEXT_FIELD_DESCRIPTOR,
                                &text);
}

static Status check_method_handle(const ConstantPool *pool, unsigned index) {
  constexpr unsigned LAST_FIELD_KIND = 4;
  constexpr unsigned LAST_KIND = 9;
  unsigned kind = pool->constants[index].first;
  ConstantTag target = constant_pool_get_tag(pool, pool->constants[index].second);
  if (kind >= 1 && kind <= LAST_KIND && is_member_constant(target) &&
      (kind <= LAST_FIELD_KIND) == (target == CONSTANT_FIELD))
    return ALBEDO_OK;
  return SET_FORMAT_ERROR(pool->error, "constant %u is a method handle whose kind %u does not match its member", index,
                          kind);
}

static Status check_operands(ConstantPool *pool, unsigned index) {
  const Constant *constant = &pool->constants[index];
  StringView text;
  switch (constant->tag) {
  case CONSTANT_CLASS:
  case CONSTANT_PACKAGE: return constant_pool_get_text(pool, constant->first, TEXT_CLASS_NAME, &text);
  case CONSTANT_STRING:
  case CONSTANT_MODULE: return constant_pool_check_tag(pool, constant->first, CONSTANT_UTF8);
  case CONSTANT_METHOD_TYPE: return constant_pool_get_text(pool, constant->first, TEXT_METHOD_DESCRIPTOR, &text);
  case CONSTANT_FIELD:
  case CONSTANT_METHOD:
  case CONSTANT_INTERFACE_METHOD:
    TRY(constant_pool_check_tag(pool, constant->first, CONSTANT_CLASS));
    return check_name_and_type(pool, constant->second, constant->tag != CONSTANT_FIELD);
  case CONSTANT_DYNAMIC:
  case CONSTANT_INVOKE_DYNAMIC: return check_name_and_type(pool, constant->second, constant->tag != CONSTANT_DYNAMIC);
  case CONSTANT_NAME_AND_TYPE:
    TRY(constant_pool_check_tag(pool, constant->first, CONSTANT_UTF8));
    return constant_pool_check_tag(pool, constant->second, CONSTANT_UTF8);
  case CONSTANT_METHOD_HANDLE: return check_method_handle(pool, index);
  default: return ALBEDO_OK;
  }
}

Status constant_pool_read(ByteReader *reader, Error *error, ConstantPool *pool) {
  *pool = (ConstantPool){.buffer_length = 1, .count = read_u16(reader), .error = error};
  ASSERT(reader->remaining.length < UINT32_MAX / 2);
  /* Each text is copied at most twice: once to convert it, and once to replace its slashes. */
  size_t constant_bytes = (pool->count + 1) * sizeof(Constant);
  if (!(pool->constants = malloc(constant_bytes + 2 * reader->remaining.length + 1 + sizeof(TextBlock))))
    return SET_NO_MEMORY_ERROR(error);
  pool->buffer = (char *)memset(pool->constants, 0, constant_bytes) + constant_bytes;
  for (unsigned i = 1; i < pool->count && !reader->is_truncated; i++) {
    TRY(read_constant(pool, reader, i));
    i += pool->constants[i].tag == CONSTANT_LONG || pool->constants[i].tag == CONSTANT_DOUBLE;
  }
  if (reader->is_truncated) return SET_FORMAT_ERROR(error, "the class file is truncated in its constant pool");
  for (unsigned i = 1; i < pool->count; i++) TRY(check_operands(pool, i));
  return ALBEDO_OK;
}

void constant_pool_free(ConstantPool *pool) {
  free(pool->constants);
  *pool = (ConstantPool){};
}

TypeSyntax constant_pool_get_type(const ConstantPool *pool, unsigned index) {
  ASSERT(constant_pool_get_tag(pool, index) == CONSTANT_CLASS);
  StringView name = get_dotted_text(pool, pool->constants[index].first);
  return name.bytes[0] == '[' ? descriptor_parse_type(name) : (TypeSyntax){.name = name, .is_class = true};
}

void constant_pool_get_method_type(const ConstantPool *pool, unsigned index, MemberSyntax *signature) {
  ASSERT(constant_pool_get_tag(pool, index) == CONSTANT_METHOD_TYPE);
  descriptor_parse_member(string_view_of(""), get_dotted_text(pool, pool->constants[index].first), signature);
}

void constant_pool_get_member(const ConstantPool *pool, unsigned index, MemberSyntax *member) {
  const Constant *name_and_type = &pool->constants[pool->constants[index].second];
  ASSERT(name_and_type->tag == CONSTANT_NAME_AND_TYPE);
  descriptor_parse_member(get_text(pool, name_and_type->first), get_dotted_text(pool, name_and_type->second), member);
}
