#include "classfile/descriptor.h"

static const char *const primitive_names[UINT8_MAX + 1] = {['Z'] = "boolean", ['B'] = "byte",   ['C'] = "char",
                                                           ['S'] = "short",   ['I'] = "int",    ['J'] = "long",
                                                           ['F'] = "float",   ['D'] = "double", ['V'] = "void"};

static const bool is_reserved_in_names[UINT8_MAX + 1] = {['.'] = true, [';'] = true, ['['] = true, ['/'] = true};

bool is_valid_class_name(StringView name, char separator) {
  size_t segment_start = 0;
  for (size_t i = 0; i < name.length; i++) {
    if (LIKELY(!is_reserved_in_names[(uint8_t)name.bytes[i]])) continue;
    if (name.bytes[i] != separator || i == segment_start) return false;
    segment_start = i + 1;
  }
  return segment_start < name.length;
}

bool is_valid_field_name(StringView name) { return is_valid_class_name(name, '\0'); }

bool is_valid_method_name(StringView name) {
  if (!is_valid_field_name(name)) return false;
  if (name.bytes[0] == '<')
    return string_view_equals(name, string_view_of("<init>")) || string_view_equals(name, string_view_of("<clinit>"));
  return !memchr(name.bytes, '<', name.length) && !memchr(name.bytes, '>', name.length);
}

/* Returns the end of the field type at `cursor`, or nullptr if there is none. */
static const char *skip_field_type(const char *cursor, const char *end) {
  const char *start = cursor;
  while (cursor < end && *cursor == '[') cursor++;
  if (cursor == end || cursor - start > MAX_DIMENSIONS || *cursor == 'V') return nullptr;
  if (*cursor++ != 'L') return primitive_names[(uint8_t)cursor[-1]] ? cursor : nullptr;
  const char *semicolon = memchr(cursor, ';', (size_t)(end - cursor));
  return semicolon && is_valid_class_name((StringView){cursor, (size_t)(semicolon - cursor)}, '/') ? semicolon + 1
                                                                                                   : nullptr;
}

bool is_valid_field_descriptor(StringView descriptor) {
  const char *end = descriptor.bytes + descriptor.length;
  return skip_field_type(descriptor.bytes, end) == end;
}

bool is_valid_method_descriptor(StringView descriptor) {
  const char *cursor = descriptor.bytes, *end = cursor + descriptor.length;
  if (cursor == end || *cursor++ != '(') return false;
  for (unsigned count = 1; cursor < end && *cursor != ')'; count++)
    if (count > MAX_PARAMETERS || !(cursor = skip_field_type(cursor, end))) return false;
  if (end - cursor < 2) return false;
  return (cursor[1] == 'V' ? cursor + 2 : skip_field_type(cursor + 1, end)) == end;
}

char descriptor_get_primitive_tag(StringView name) {
  const char *tag = "IJBCSZFDV";
  while (tag[1] && !string_view_equals(name, string_view_of(primitive_names[(uint8_t)*tag]))) tag++;
  return *tag;
}

/* Advances `*cursor` past the type. */
static TypeSyntax parse_type(const char **cursor) {
  TypeSyntax type = {};
  for (; **cursor == '['; ++*cursor) type.dimensions++;
  uint8_t tag = (uint8_t)*(*cursor)++;
  type.is_class = tag == 'L';
  if (type.is_class) {
    type.name = (StringView){*cursor, (size_t)((const char *)rawmemchr(*cursor, ';') - *cursor)};
    *cursor += type.name.length + 1;
  } else {
    ASSERT(primitive_names[tag]);
    type.name = string_view_of(primitive_names[tag]);
  }
  return type;
}

TypeSyntax descriptor_parse_type(StringView descriptor) { return parse_type(&descriptor.bytes); }

void descriptor_parse_member(StringView name, StringView descriptor, MemberSyntax *member) {
  const char *cursor = descriptor.bytes;
  memset(member, 0, offsetof(MemberSyntax, parameters));
  member->name = name;
  member->kind = MEMBER_FIELD;
  if (*cursor == '(') {
    member->kind = string_view_equals(name, string_view_of("<init>")) ? MEMBER_CONSTRUCTOR : MEMBER_METHOD;
    for (cursor++; *cursor != ')';) member->parameters[member->parameter_count++] = parse_type(&cursor);
    member->fixed_count = member->parameter_count;
    cursor++;
  }
  member->type = parse_type(&cursor);
}
