/* Reads big-endian integers and byte ranges. A read past the end yields zero or an empty range and sets `is_truncated`,
   so a caller may test that once after several reads. */
#ifndef ALBEDO_CLASSFILE_BYTE_READER_H
#define ALBEDO_CLASSFILE_BYTE_READER_H

#include "base/error.h"
#include "base/string_view.h"

typedef struct ByteReader {
  StringView remaining;
  bool is_truncated;
} ByteReader;

#define SET_FORMAT_ERROR(error, ...) FORMAT_ERROR(error, ALBEDO_CLASS_FORMAT, __VA_ARGS__)

static inline StringView read_bytes(ByteReader *reader, size_t length) {
  StringView bytes = {reader->remaining.bytes, length};
  if (UNLIKELY(length > reader->remaining.length)) {
    reader->is_truncated = true;
    reader->remaining.length = 0;
    return reader->remaining;
  }
  if (length) reader->remaining = (StringView){bytes.bytes + length, reader->remaining.length - length};
  return bytes;
}

static inline uint64_t read_integer(ByteReader *reader, size_t byte_count) {
  StringView bytes = read_bytes(reader, byte_count);
  uint64_t value = 0;
  for (size_t i = 0; bytes.length && i < byte_count; i++) value = value << 8 | (uint8_t)bytes.bytes[i];
  return value;
}

static inline uint8_t read_u8(ByteReader *reader) { return (uint8_t)read_integer(reader, 1); }
static inline uint16_t read_u16(ByteReader *reader) { return (uint16_t)read_integer(reader, 2); }
static inline uint32_t read_u32(ByteReader *reader) { return (uint32_t)read_integer(reader, 4); }

/* Fails unless `reader` has read exactly its input, which `subject` names. */
[[nodiscard]] static inline Status check_fully_read(const ByteReader *reader, const char *subject, Error *error) {
  if (reader->is_truncated) return SET_FORMAT_ERROR(error, "%s is truncated", subject);
  if (reader->remaining.length)
    return SET_FORMAT_ERROR(error, "%s has %zu extra bytes at its end", subject, reader->remaining.length);
  return ALBEDO_OK;
}

#endif
