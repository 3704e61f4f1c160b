#include "classpath/input_file.h"

#include "classfile/class_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static constexpr int MAX_OPEN_FILES = 256; /* a quarter of the usual RLIMIT_NOFILE */
static _Atomic int open_file_count;

Status buffer_allocate(uint64_t length, Error *error, Buffer *buffer) {
  if (length > MAX_CLASS_FILE_BYTES)
    return SET_IO_ERROR(error, "its size is %" PRIu64 " bytes, more than the limit of %zu", length,
                        MAX_CLASS_FILE_BYTES);
  *buffer = (Buffer){malloc(length ? length : 1), length};
  return buffer->bytes ? ALBEDO_OK : SET_NO_MEMORY_ERROR(error);
}

void buffer_free(Buffer *buffer) {
  free(buffer->bytes);
  *buffer = (Buffer){};
}

Status input_file_open(const char *path, Error *error, InputFile *file) {
  /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
  *file = (InputFile){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (file->descriptor < 0) return SET_IO_ERROR(error, "%m");
  open_file_count++;
  if (fstat(file->descriptor, &file->status) != 0) return SET_IO_ERROR(error, "%m");
  return S_ISREG(file->status.st_mode) ? ALBEDO_OK : SET_IO_ERROR(error, "it is not a regular file");
}

void input_file_close(InputFile *file) {
  if (file->descriptor < 0) return;
  close(file->descriptor);
  open_file_count--;
  file->descriptor = -1;
}

void input_file_close_if_many(InputFile *file) {
  if (open_file_count > MAX_OPEN_FILES) input_file_close(file);
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
         a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

Status input_file_reopen(InputFile *file, Error *error) {
  if (file->descriptor >= 0) return ALBEDO_OK;
  InputFile reopened;
  Status status = input_file_open(file->path, error, &reopened);
  if (!status && !is_same_version(&reopened.status, &file->status))
    status = SET_IO_ERROR(error, "the file has changed since its loader was created");
  if (status) input_file_close(&reopened);
  file->descriptor = reopened.descriptor;
  return status;
}

Status input_file_read(const InputFile *file, uint64_t offset, void *bytes, size_t length, Error *error) {
  ASSERT(file->descriptor >= 0);
  uint64_t file_bytes = (uint64_t)file->status.st_size;
  bool is_in_range = offset <= file_bytes && length <= file_bytes - offset;
  for (size_t total = 0; total < length;) {
    ssize_t count =
        is_in_range ? pread(file->descriptor, (char *)bytes + total, length - total, (off_t)(offset + total)) : 0;
    if (count == 0) return SET_IO_ERROR(error, "the file is truncated");
    if (count < 0 && errno != EINTR) return SET_IO_ERROR(error, "%m");
    if (count > 0) total += (size_t)count;
  }
  return ALBEDO_OK;
}

Status input_file_read_range(const InputFile *file, uint64_t offset, uint64_t length, Error *error, Buffer *buffer) {
  TRY(buffer_allocate(length, error, buffer));
  return input_file_read(file, offset, buffer->bytes, buffer->length, error);
}

Status read_file_if_present(const char *path, Error *error, Buffer *buffer) {
  struct stat file_status;
  *buffer = (Buffer){};
  if (stat(path, &file_status) != 0 || !S_ISREG(file_status.st_mode)) return ALBEDO_OK;
  InputFile file;
  Status status = input_file_open(path, error, &file);
  if (!status) status = input_file_read_range(&file, 0, (uint64_t)file.status.st_size, error, buffer);
  input_file_close(&file);
  return status;
}
