/* A regular file that is read at arbitrary offsets. It is never mapped, since truncating a mapped file would crash the
   process. Each failure is an ALBEDO_IO whose message gives the cause; the caller adds the path. */
#ifndef ALBEDO_CLASSPATH_INPUT_FILE_H
#define ALBEDO_CLASSPATH_INPUT_FILE_H

#include "base/error.h"
#include "base/string_view.h"

#include <sys/stat.h>

#define SET_IO_ERROR(error, ...) FORMAT_ERROR(error, ALBEDO_IO, __VA_ARGS__)

typedef struct InputFile {
  const char *path; /* borrowed */
  struct stat status;
  int descriptor; /* -1 while the file is closed */
} InputFile;

/* Owned bytes. `bytes` is nullptr for a file that does not exist. */
typedef struct Buffer {
  char *bytes;
  size_t length;
} Buffer;

static inline StringView buffer_get_view(Buffer buffer) { return (StringView){buffer.bytes, buffer.length}; }

/* Fails if `length` exceeds MAX_CLASS_FILE_BYTES, so that a small archive cannot exhaust the memory. */
[[nodiscard]] Status buffer_allocate(uint64_t length, Error *error, Buffer *buffer);
void buffer_free(Buffer *buffer);

/* Call input_file_close even after a failure. */
[[nodiscard]] Status input_file_open(const char *path, Error *error, InputFile *file);
void input_file_close(InputFile *file);

/* Opens a closed file again, and fails if it has changed. */
[[nodiscard]] Status input_file_reopen(InputFile *file, Error *error);

/* Closes `file` if the process holds many input files open, so that no number of jars exhausts its descriptors. */
void input_file_close_if_many(InputFile *file);

[[nodiscard]] Status input_file_read(const InputFile *file, uint64_t offset, void *bytes, size_t length, Error *error);

/* Each allocates `*buffer`, which the caller frees even after a failure. The second leaves it empty if there is no
   regular file at `path`. */
[[nodiscard]] Status input_file_read_range(const InputFile *file, uint64_t offset, uint64_t length, Error *error,
                                           Buffer *buffer);
[[nodiscard]] Status read_file_if_present(const char *path, Error *error, Buffer *buffer);

#endif
