#include "parser/attributes.h"

static void write_bytes(AttributeWriter *writer, const void *bytes, size_t length) {
  if (!length) return;
  constexpr size_t SPARE_BYTES = 64; /* so that the parameter names of most methods need one allocation */
  size_t byte_count = writer->bytes.count + length;
  if (byte_count > writer->bytes.capacity && !VECTOR_RESERVE(nullptr, writer->bytes, byte_count + SPARE_BYTES)) {
    writer->has_failed = true;
    return;
  }
  memcpy(writer->bytes.items + writer->bytes.count, bytes, length);
  writer->bytes.count += length;
}

static void write_tag(AttributeWriter *writer, uint8_t tag) { write_bytes(writer, &tag, 1); }

/* LEB128. */
static void write_number(AttributeWriter *writer, uint64_t number) {
  uint8_t bytes[10];
  size_t length = 0;
  for (; number >= 0x80; number >>= 7) bytes[length++] = (uint8_t)(number | 0x80);
  bytes[length++] = (uint8_t)number;
  write_bytes(writer, bytes, length);
}

static void write_text(AttributeWriter *writer, StringView text) {
  write_number(writer, text.length);
  write_bytes(writer, text.bytes, text.length);
  write_tag(writer, 0);
}

static void write_tagged_text(AttributeWriter *writer, ElementTag tag, StringView text) {
  write_tag(writer, tag);
  write_text(writer, text);
}

void attributes_begin(AttributeWriter *writer, AttributeTag tag) { write_tag(writer, tag); }
void attributes_begin_array(AttributeWriter *writer) { write_tag(writer, ELEMENT_ARRAY); }
void attributes_end(AttributeWriter *writer) { write_tag(writer, ELEMENT_END); }

void attributes_begin_annotation(AttributeWriter *writer, StringView type_name) {
  write_tagged_text(writer, ELEMENT_ANNOTATION, type_name);
}

void attributes_write_integer(AttributeWriter *writer, ElementTag tag, int64_t value) {
  write_tag(writer, tag);
  write_number(writer, (uint64_t)value);
}

void attributes_write_float(AttributeWriter *writer, ElementTag tag, double value) {
  ASSERT(tag == ELEMENT_FLOAT || tag == ELEMENT_DOUBLE);
  write_tag(writer, tag);
  write_bytes(writer, &value, sizeof value);
}

void attributes_write_string(AttributeWriter *writer, StringView text) {
  write_tagged_text(writer, ELEMENT_STRING, text);
}

void attributes_write_class(AttributeWriter *writer, StringView type_name) {
  write_tagged_text(writer, ELEMENT_CLASS, type_name);
}

void attributes_write_enum(AttributeWriter *writer, StringView type_name, StringView constant_name) {
  write_tagged_text(writer, ELEMENT_ENUM, type_name);
  write_text(writer, constant_name);
}

void attributes_end_or_drop(AttributeWriter *writer, size_t start) {
  if (writer->bytes.count > start + 1)
    attributes_end(writer);
  else
    writer->bytes.count = start;
}

Status attributes_finish(AttributeWriter *writer, Error *error, StringView *attributes) {
  if (writer->bytes.count) attributes_end(writer);
  bool has_failed = writer->has_failed;
  *attributes = (StringView){writer->bytes.items, has_failed ? 0 : writer->bytes.count};
  writer->bytes.count = 0;
  writer->has_failed = false;
  return has_failed ? SET_NO_MEMORY_ERROR(error) : ALBEDO_OK;
}

void attributes_free(AttributeWriter *writer) {
  if (writer->bytes.items) VECTOR_FREE(nullptr, writer->bytes);
}

static uint64_t read_number(ElementReader *reader) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    uint8_t byte = (uint8_t)*reader->cursor++;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
}

static StringView read_text(ElementReader *reader) {
  size_t length = read_number(reader);
  StringView text = {reader->cursor, length};
  reader->cursor += length + 1;
  return text;
}

/* Advances past the next END of this level. */
static void skip_elements(ElementReader *reader) {
  for (Element ignored; element_read_next(reader, &ignored);) {
  }
  reader->cursor++;
}

bool element_read_next(ElementReader *reader, Element *element) {
  if (!reader->cursor || *reader->cursor == ELEMENT_END) return false;
  *element = (Element){.tag = (ElementTag)*reader->cursor++};
  switch (element->tag) {
  case ELEMENT_FLOAT:
  case ELEMENT_DOUBLE:
    memcpy(&element->real, reader->cursor, sizeof element->real);
    reader->cursor += sizeof element->real;
    break;
  case ELEMENT_STRING:
  case ELEMENT_CLASS: element->text = read_text(reader); break;
  case ELEMENT_ENUM:
    element->text = read_text(reader);
    element->constant_name = read_text(reader);
    break;
  case ELEMENT_ANNOTATION: element->text = read_text(reader); [[fallthrough]];
  case ELEMENT_ARRAY:
    element->children = *reader;
    skip_elements(reader);
    break;
  default: element->integer = (int64_t)read_number(reader);
  }
  return true;
}

ElementReader attributes_find(const char *attributes, AttributeTag tag) {
  for (ElementReader reader = {attributes}; attributes && *reader.cursor != ELEMENT_END; skip_elements(&reader))
    if (*reader.cursor++ == (char)tag) return reader;
  return (ElementReader){};
}

StringView attributes_get_encoding(ElementReader reader) {
  const char *start = reader.cursor;
  if (!start) return (StringView){};
  for (Element ignored; element_read_next(&reader, &ignored);) {
  }
  return (StringView){start, (uintptr_t)reader.cursor - (uintptr_t)start};
}

void attributes_copy_elements(AttributeWriter *writer, ElementReader reader) {
  StringView encoding = attributes_get_encoding(reader);
  write_bytes(writer, encoding.bytes, encoding.length);
}
