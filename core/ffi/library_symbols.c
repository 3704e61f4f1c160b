#include "ffi/library_symbols.h"

#include "codegen/perf_jit.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static constexpr size_t MAX_RETAINED_FILES = 64;
static constexpr rlim_t DESCRIPTOR_LIMIT_DIVISOR = 16; /* retained files use at most 1/16 of RLIMIT_NOFILE */

typedef struct RetainedFile {
  const void *handle;
  int descriptor;
  dev_t device;
  ino_t inode;
} RetainedFile;

static struct {
  pthread_mutex_t mutex;
  size_t count;
  RetainedFile files[MAX_RETAINED_FILES]; /* oldest first */
} retained = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void lock_retained_files() { pthread_mutex_lock(&retained.mutex); }

static void unlock_retained_files() { pthread_mutex_unlock(&retained.mutex); }

[[gnu::constructor]] static void install_fork_handlers() {
  pthread_atfork(lock_retained_files, unlock_retained_files, unlock_retained_files);
}

/* The program may have closed the descriptor and reused its number, as a daemon does at startup. */
static void close_retained_file(size_t index) {
  ASSERT(index < retained.count);
  RetainedFile *file = &retained.files[index];
  struct stat status;
  if (fstat(file->descriptor, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode)
    close(file->descriptor);
  memmove(file, file + 1, (--retained.count - index) * sizeof *file);
}

static size_t get_retained_file_limit() {
  struct rlimit limit;
  rlim_t share = getrlimit(RLIMIT_NOFILE, &limit) ? 0 : limit.rlim_cur / DESCRIPTOR_LIMIT_DIVISOR;
  return share < MAX_RETAINED_FILES ? share : MAX_RETAINED_FILES;
}

void library_symbols_retain(const void *handle, int file) {
  struct stat status;
  size_t limit = get_retained_file_limit();
  if (limit == 0 || fstat(file, &status)) {
    close(file);
    return;
  }
  lock_retained_files();
  while (retained.count >= limit) close_retained_file(0);
  retained.files[retained.count++] = (RetainedFile){handle, file, status.st_dev, status.st_ino};
  unlock_retained_files();
}

void library_symbols_release(const void *handle) {
  lock_retained_files();
  for (size_t i = retained.count; i-- > 0;)
    if (retained.files[i].handle == handle) close_retained_file(i);
  unlock_retained_files();
}

int library_symbols_create_perf_copy(const char *file_name, char path[static PATH_MAX]) {
  struct statvfs mount;
  if (!perf_jit_is_enabled() || statvfs("/tmp", &mount) || mount.f_flag & ST_NOEXEC) return -1;
  int length = snprintf(path, PATH_MAX, "/tmp/albedo-%d-XXXXXX-%s", getpid(), file_name);
  return length < PATH_MAX ? mkostemps(path, (int)strlen(file_name) + 1, O_CLOEXEC) : -1;
}
