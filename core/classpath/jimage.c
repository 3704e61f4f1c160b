#include "classpath/jimage.h"

#include "classfile/byte_reader.h"
#include "classpath/zip_libraries.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The file is a header, an index and the resources. Its integers are in the byte order of the JDK's processor. */
typedef struct ImageHeader {
  uint32_t magic, version, flags, resource_count, table_length, location_bytes, string_bytes;
} ImageHeader;

typedef struct [[gnu::packed]] CompressionHeader {
  uint32_t magic;
  uint64_t compressed_bytes, expanded_bytes;
  uint32_t method_name, method_options; /* offsets of strings */
  uint8_t is_terminal;
} CompressionHeader;

struct Jimage {
  InputFile file;
  Error *error;
  ImageHeader header;
  Buffer index;             /* holds the four tables */
  const int32_t *redirects; /* of a perfect hash: a seed for a second hash, or the complement of a slot */
  const uint32_t *location_offsets;
  const char *locations, *strings;
};

typedef enum LocationField : uint8_t {
  LOCATION_END,
  LOCATION_MODULE, /* this and the next three are offsets of strings */
  LOCATION_PARENT,
  LOCATION_BASE,
  LOCATION_EXTENSION,
  LOCATION_OFFSET,
  LOCATION_COMPRESSED_BYTES, /* 0 if the resource is not compressed */
  LOCATION_EXPANDED_BYTES,
  LOCATION_FIELD_COUNT,
} LocationField;

typedef struct Location {
  uint64_t fields[LOCATION_FIELD_COUNT];
} Location;

Status jimage_open(const char *path, Error *error, Jimage **opened) {
  constexpr uint32_t MAGIC = 0xcafedada;
  constexpr uint32_t MAJOR_VERSION = 1;
  Jimage *image = *opened = calloc(1, sizeof *image);
  if (!image) return SET_NO_MEMORY_ERROR(error);
  image->error = error;
  const ImageHeader *header = &image->header;
  TRY(input_file_open(path, error, &image->file));
  TRY(input_file_read(&image->file, 0, &image->header, sizeof *header, error));
  if (header->magic != MAGIC || header->version >> 16 != MAJOR_VERSION || !header->table_length ||
      !header->string_bytes)
    return SET_IO_ERROR(error, "it is not a little-endian JDK image of version %u", MAJOR_VERSION);
  uint64_t table_bytes = (uint64_t)header->table_length * sizeof(uint32_t);
  TRY(input_file_read_range(&image->file, sizeof *header,
                            2 * table_bytes + header->location_bytes + header->string_bytes, error, &image->index));
  image->redirects = (const int32_t *)image->index.bytes;
  image->location_offsets = (const uint32_t *)image->redirects + header->table_length;
  image->locations = image->index.bytes + 2 * table_bytes;
  image->strings = image->locations + header->location_bytes;
  image->index.bytes[image->index.length - 1] = '\0'; /* a damaged last string must still end */
  input_file_close_if_many(&image->file);
  return ALBEDO_OK;
}

void jimage_destroy(Jimage *image) {
  if (!image) return;
  input_file_close(&image->file);
  buffer_free(&image->index);
  free(image);
}

static const char *get_string(const Jimage *image, uint64_t offset) {
  ASSERT(image->strings);
  return offset < image->header.string_bytes ? image->strings + offset : "";
}

static constexpr uint32_t FNV_PRIME = 0x01000193;

static uint32_t hash_path(const Jimage *image, const char *path, uint32_t seed) {
  for (; *path; path++) seed = seed * FNV_PRIME ^ (uint8_t)*path;
  return (seed & INT32_MAX) % image->header.table_length;
}

/* Each field is a byte with its kind and its length less one, and then its big-endian value. */
static Location decode_location(const Jimage *image, uint32_t offset) {
  Location location = {};
  ByteReader reader = {{image->locations, image->header.location_bytes}, false};
  read_bytes(&reader, offset);
  for (uint8_t tag; (tag = read_u8(&reader)) >> 3 != LOCATION_END;) {
    uint64_t value = read_integer(&reader, (tag & 7) + 1);
    if (tag >> 3 < LOCATION_FIELD_COUNT) location.fields[tag >> 3] = value;
  }
  return location;
}

/* A path is "/module/parent/base.extension", without the parts that are empty. */
static bool location_has_path(const Jimage *image, const Location *location, const char *path) {
  for (LocationField field = LOCATION_MODULE; field <= LOCATION_EXTENSION; field++) {
    const char *part = get_string(image, location->fields[field]);
    size_t length = strlen(part);
    if (!length) continue;
    if (*path != (field == LOCATION_EXTENSION ? '.' : '/') || strncmp(path + 1, part, length) != 0) return false;
    path += length + 1;
  }
  return !*path;
}

static bool find_location(const Jimage *image, const char *path, Location *location) {
  int32_t redirect = image->redirects[hash_path(image, path, FNV_PRIME)];
  uint32_t slot = redirect < 0 ? ~(uint32_t)redirect : hash_path(image, path, (uint32_t)redirect);
  if (!redirect || slot >= image->header.table_length) return false;
  *location = decode_location(image, image->location_offsets[slot]);
  return location_has_path(image, location, path);
}

static Status expand_resource(const Jimage *image, Buffer *content) {
  constexpr uint32_t MAGIC = 0xcafefafa;
  CompressionHeader header = {};
  if (content->length >= sizeof header) memcpy(&header, content->bytes, sizeof header);
  if (header.magic != MAGIC) return SET_IO_ERROR(image->error, "the header of the compressed data is damaged");
  const char *method = get_string(image, header.method_name);
  if (strcmp(method, "zip") != 0)
    return SET_IO_ERROR(image->error, "jlink compressed the image with '%.40s', but only 'zip' is supported", method);
  return buffer_expand(content, sizeof header, COMPRESSION_ZLIB, header.expanded_bytes, image->error);
}

static Status read_resource(Jimage *image, const char *path, Buffer *content) {
  Location location;
  *content = (Buffer){};
  if (!find_location(image, path, &location)) return ALBEDO_OK;
  uint64_t compressed_bytes = location.fields[LOCATION_COMPRESSED_BYTES];
  TRY(input_file_reopen(&image->file, image->error));
  Status status = input_file_read_range(
      &image->file, sizeof image->header + image->index.length + location.fields[LOCATION_OFFSET],
      compressed_bytes ? compressed_bytes : location.fields[LOCATION_EXPANDED_BYTES], image->error, content);
  input_file_close_if_many(&image->file);
  return status || !compressed_bytes ? status : expand_resource(image, content);
}

Status jimage_find_module(Jimage *image, StringView package, const char **module) {
  struct {
    uint32_t is_empty, name;
  } entry;
  char path[PATH_MAX];
  Buffer entries;
  snprintf(path, sizeof path, "/packages/%.*s", (int)package.length, package.bytes);
  Status status = read_resource(image, path, &entries);
  *module = nullptr;
  for (size_t offset = 0; !status && !*module && offset + sizeof entry <= entries.length; offset += sizeof entry) {
    memcpy(&entry, entries.bytes + offset, sizeof entry);
    if (!entry.is_empty) *module = get_string(image, entry.name);
  }
  buffer_free(&entries);
  return status;
}

Status jimage_read_file(Jimage *image, const char *module, const char *file_name, Buffer *content) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "/%s/%s", module, file_name);
  return read_resource(image, path, content);
}
