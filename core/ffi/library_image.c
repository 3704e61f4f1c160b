#include "ffi/library_image.h"

#include "base/string_view.h"
#include "codegen/perf_jit.h"
#include "ffi/library_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef ElfW(Ehdr) FileHeader;
typedef ElfW(Phdr) SegmentHeader;

static constexpr unsigned char NATIVE_CLASS = sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32;
static constexpr size_t NAME_BYTES = PATH_MAX + NAME_MAX; /* a directory, an encoded inode number, and a file name */
static constexpr size_t MEMORY_NAME_BYTES = 200;          /* memfd_create accepts at most 249 */

static Status set_link_error(const char *path, const char *reason, Error *error) {
  return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "%s: %s", path, reason);
}

/* The dynamic loader maps segments without checking the file's size, and reading past its end raises SIGBUS. */
static bool is_complete_image(const Image *image) {
  FileHeader header;
  if (!image_contains(image, 0, sizeof header)) return false;
  memcpy(&header, image->bytes, sizeof header);
  if (!image_contains(image, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize)) return false;
  if (!image_contains(image, header.e_phoff, header.e_phnum * sizeof(SegmentHeader))) return false;
  for (size_t i = 0; i < header.e_phnum; i++) {
    SegmentHeader segment;
    memcpy(&segment, image->bytes + header.e_phoff + i * sizeof segment, sizeof segment);
    if (!image_contains(image, segment.p_offset, segment.p_filesz)) return false;
  }
  return true;
}

static uint64_t get_modification_time(const struct stat *status) {
  return (uint64_t)status->st_mtim.tv_sec * 1000000000U + (uint64_t)status->st_mtim.tv_nsec;
}

bool image_is_stale(const char *path, const ImageIdentity *identity) {
  struct stat status;
  if (stat(path, &status)) return errno == ENOENT || errno == ENOTDIR;
  return status.st_dev != identity->device || status.st_ino != identity->inode ||
         get_modification_time(&status) != identity->modified || (uint64_t)status.st_size != identity->length;
}

static Status read_file(int file, Error *error, Image *image) {
  struct stat status;
  struct statvfs mount;
  unsigned char magic[EI_CLASS + 1];
  if (fstat(file, &status)) return set_link_error(image->path, strerror(errno), error);
  if (!S_ISREG(status.st_mode)) return set_link_error(image->path, "not a regular file", error);
  if (fstatvfs(file, &mount) == 0 && mount.f_flag & ST_NOEXEC) /* a copy would bypass that restriction */
    return set_link_error(image->path, "its file system is mounted noexec", error);
  if (pread(file, magic, sizeof magic, 0) != sizeof magic || memcmp(magic, ELFMAG, SELFMAG) != 0)
    return set_link_error(image->path, "not a shared library: it has no ELF header", error);
  if (magic[EI_CLASS] != NATIVE_CLASS) return set_link_error(image->path, "wrong ELF class for this process", error);

  size_t size = (size_t)status.st_size;
  image->bytes = malloc(size);
  if (!image->bytes) return SET_NO_MEMORY_ERROR(error);
  for (ssize_t read_bytes = 1; read_bytes && image->length < size; image->length += (size_t)read_bytes)
    if ((read_bytes = TEMP_FAILURE_RETRY(read(file, image->bytes + image->length, size - image->length))) < 0)
      return set_link_error(image->path, strerror(errno), error);
  if (!is_complete_image(image)) return set_link_error(image->path, "the file is truncated", error);

  image->identity = (ImageIdentity){status.st_dev, status.st_ino, get_modification_time(&status), image->length, 0};
  image->identity.hash = string_view_hash((StringView){image->bytes, image->length});
  return ALBEDO_OK;
}

Status image_read(const char *path, Error *error, Image *image) {
  *image = (Image){.path = path};
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a FIFO must not block */
  if (file < 0) return set_link_error(path, strerror(errno), error);
  Status status = read_file(file, error, image);
  close(file);
  return status;
}

/* dlopen returns any loaded library of the same name without reading the file. So `name` is a form of `path` that is
   unique to `inode`: each bit of that adds a "/" or a "./" before the file name. The inode number cannot be reused
   while a library maps the file. */
static void *open_inode(const char *path, uint64_t inode, int mode, char name[static NAME_BYTES]) {
  const char *file_name = strrchr(path, '/') + 1;
  char *end = mempcpy(name, path, (size_t)(file_name - path));
  for (; inode; inode >>= 1) end = stpcpy(end, inode & 1 ? "./" : "/");
  stpcpy(end, file_name);
  return dlopen(name, mode);
}

/* Loads the file at `path`, and reports a failure under `image->path`. */
static Status load_file(const Image *image, const char *path, uint64_t inode, Error *error, void **handle) {
  char name[NAME_BYTES];
  *handle = open_inode(path, inode, LIBRARY_MODE, name);
  if (*handle) return ALBEDO_OK;
  const char *reason = dlerror();
  size_t length = strlen(name);
  if (!reason) reason = "it cannot be loaded";
  if (strncmp(reason, name, length) == 0 && strncmp(reason + length, ": ", 2) == 0) reason += length + 2;
  return set_link_error(image->path, reason, error);
}

/* Takes ownership of `file`. */
static Status load_copy(const Image *image, int file, const char *path, Error *error, void **handle) {
  struct stat status;
  ssize_t written_bytes = 0;
  for (size_t offset = 0; written_bytes >= 0 && offset < image->length; offset += (size_t)written_bytes)
    written_bytes = TEMP_FAILURE_RETRY(write(file, image->bytes + offset, image->length - offset));
  Status result = written_bytes < 0 || fstat(file, &status) ? set_link_error(image->path, strerror(errno), error)
                                                            : load_file(image, path, status.st_ino, error, handle);
  if (result == ALBEDO_OK)
    library_symbols_retain(*handle, file);
  else
    close(file);
  return result;
}

/* The path names the process by number, since a debugger would take /proc/self to mean itself. */
static int create_memory_copy(const Image *image, char path[static PATH_MAX]) {
  char process[24] = {}, label[MEMORY_NAME_BYTES];
  if (readlink("/proc/self", process, sizeof process - 1) < 0) return -1;
  (void)snprintf(label, sizeof label, "%s", strrchr(image->path, '/') + 1);
  int file = library_symbols_create_perf_copy(label, path);
  if (file >= 0) return file;
  file = memfd_create(label, MFD_CLOEXEC);
  (void)snprintf(path, PATH_MAX, "/proc/%s/fd/%d", process, file);
  return file;
}

static int create_sibling_copy(const Image *image, char path[static PATH_MAX]) {
  const char *file_name = strrchr(image->path, '/') + 1;
  int length = snprintf(path, PATH_MAX, "%.*s.%s.XXXXXX", (int)(file_name - image->path), image->path, file_name);
  return length < PATH_MAX ? mkostemp(path, O_CLOEXEC) : -1;
}

static bool image_has_text(const Image *image, const char *text) {
  return memmem(image->bytes, image->length, text, strlen(text)) != nullptr;
}

void *image_find_loaded(const Image *image) {
  char name[NAME_BYTES];
  return open_inode(image->path, image->identity.inode, LIBRARY_MODE | RTLD_NOLOAD, name);
}

Status image_load(const Image *image, Error *error, void **handle) {
  char path[NAME_BYTES];
  /* A library that finds its dependencies through $ORIGIN must be loaded from its own directory. */
  int file =
      image_has_text(image, "$ORIGIN") || image_has_text(image, "${ORIGIN}") ? -1 : create_memory_copy(image, path);
  if (file >= 0) return load_copy(image, file, path, error, handle);
  file = create_sibling_copy(image, path);
  if (file < 0)
    return load_file(image, image->path, image->identity.inode, error, handle); /* the directory is read-only */
  Status status = load_copy(image, file, path, error, handle);
  if (!perf_jit_is_enabled()) unlink(path);
  return status;
}
