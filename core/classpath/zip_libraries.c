#include "classpath/zip_libraries.h"

#include <dlfcn.h>
#include <pthread.h>

static ZipLibraries functions;
static Error load_error; /* empty unless loading failed */

static void *record_failure(void *result) {
  if (!result && !*load_error.message) error_format(&load_error, "%s", dlerror());
  return result;
}

static void load_functions() {
  void *minizip = record_failure(dlopen("libminizip.so.1", RTLD_NOW | RTLD_LOCAL));
  void *libdeflate = record_failure(dlopen("libdeflate.so.0", RTLD_NOW | RTLD_LOCAL));
  if (!minizip || !libdeflate) return;
#define LOAD_FUNCTION(library, name) functions.name = (typeof(functions.name))record_failure(dlsym(library, #name));
  ZIP_FUNCTIONS(LOAD_FUNCTION)
#undef LOAD_FUNCTION
}

Status zip_libraries_load(Error *error, const ZipLibraries **libraries) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_functions);
  *libraries = &functions;
  if (!*load_error.message) return ALBEDO_OK;
  return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "reading a jar needs minizip and libdeflate: %s",
                      load_error.message);
}

static Status decompress_bytes(StringView input, CompressionFormat format, Buffer output, Error *error) {
  const ZipLibraries *zip;
  TRY(zip_libraries_load(error, &zip));
  struct libdeflate_decompressor *decompressor = zip->libdeflate_alloc_decompressor();
  if (!decompressor) return SET_NO_MEMORY_ERROR(error);
  auto decompress = format == COMPRESSION_ZLIB ? zip->libdeflate_zlib_decompress : zip->libdeflate_deflate_decompress;
  enum libdeflate_result result =
      decompress(decompressor, input.bytes, input.length, output.bytes, output.length, nullptr);
  zip->libdeflate_free_decompressor(decompressor);
  if (result == LIBDEFLATE_SUCCESS) return ALBEDO_OK;
  if (result == LIBDEFLATE_BAD_DATA) return SET_IO_ERROR(error, "the compressed data is damaged");
  return SET_IO_ERROR(error, "the compressed data does not expand to its stated size of %zu bytes", output.length);
}

Status buffer_expand(Buffer *buffer, size_t offset, CompressionFormat format, uint64_t expanded_length, Error *error) {
  ASSERT(offset <= buffer->length);
  Buffer expanded;
  TRY(buffer_allocate(expanded_length, error, &expanded));
  Status status =
      decompress_bytes((StringView){buffer->bytes + offset, buffer->length - offset}, format, expanded, error);
  buffer_free(buffer);
  *buffer = expanded;
  return status;
}
