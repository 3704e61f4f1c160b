/* minizip reads the structure of a jar, and libdeflate expands its entries. They are loaded when first needed: linking
   them would add half to the start-up time of every program. */
#ifndef ALBEDO_CLASSPATH_ZIP_LIBRARIES_H
#define ALBEDO_CLASSPATH_ZIP_LIBRARIES_H

#include "classpath/input_file.h"

#include <libdeflate.h>
#include <minizip/unzip.h>

#define ZIP_FUNCTIONS(X)                                                                                               \
  X(minizip, unzOpen2_64)                                                                                              \
  X(minizip, unzClose)                                                                                                 \
  X(minizip, unzGoToFirstFile)                                                                                         \
  X(minizip, unzGoToNextFile)                                                                                          \
  X(minizip, unzGetCurrentFileInfo64)                                                                                  \
  X(minizip, unzGetOffset64)                                                                                           \
  X(minizip, unzSetOffset64)                                                                                           \
  X(minizip, unzOpenCurrentFile2)                                                                                      \
  X(minizip, unzGetCurrentFileZStreamPos64)                                                                            \
  X(minizip, unzCloseCurrentFile)                                                                                      \
  X(libdeflate, libdeflate_alloc_decompressor)                                                                         \
  X(libdeflate, libdeflate_free_decompressor)                                                                          \
  X(libdeflate, libdeflate_deflate_decompress)                                                                         \
  X(libdeflate, libdeflate_zlib_decompress)                                                                            \
  X(libdeflate, libdeflate_crc32)

typedef struct ZipLibraries {
#define DECLARE_FUNCTION(library, name) typeof(name) *(name);
  ZIP_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} ZipLibraries;

/* Fails with ALBEDO_UNSATISFIED_LINK if a library is not installed. */
[[nodiscard]] Status zip_libraries_load(Error *error, const ZipLibraries **libraries);

typedef enum CompressionFormat : uint8_t { COMPRESSION_DEFLATE, COMPRESSION_ZLIB } CompressionFormat;

/* Replaces `*buffer` by the expansion of its bytes from `offset` on, which must have exactly `expanded_length`. */
[[nodiscard]] Status buffer_expand(Buffer *buffer, size_t offset, CompressionFormat format, uint64_t expanded_length,
                                   Error *error);

#endif
