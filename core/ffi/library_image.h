/* A library given by path is read whole, checked, and loaded from a private copy. So rebuilding or overwriting the file
   never touches code in use, and opening it again gives the new code. */
#ifndef ALBEDO_FFI_LIBRARY_IMAGE_H
#define ALBEDO_FFI_LIBRARY_IMAGE_H

#include "base/error.h"

#include <dlfcn.h>

/* A missing dependency fails at once, not in some later call, and libraries never see each other's symbols. */
constexpr int LIBRARY_MODE = RTLD_NOW | RTLD_LOCAL;

/* Equal only for the same, unchanged file. File times have a granularity of milliseconds, hence the hash. */
typedef struct ImageIdentity {
  uint64_t device, inode, modified, length, hash;
} ImageIdentity;

typedef struct Image {
  const char *path; /* borrowed; it has a slash */
  char *bytes;
  size_t length;
  ImageIdentity identity;
} Image;

static inline bool image_contains(const Image *image, uint64_t offset, uint64_t byte_count) {
  return offset <= image->length && byte_count <= image->length - offset;
}

/* Whether the file at `path` was removed, or no longer has `identity`. It does not read the contents. */
bool image_is_stale(const char *path, const ImageIdentity *identity);

/* The caller frees `bytes`, even after a failure. */
Status image_read(const char *path, Error *error, Image *image);
/* Both give a handle for dlsym and dlclose. The first gives nullptr unless the process has loaded the file itself. */
void *image_find_loaded(const Image *image);
Status image_load(const Image *image, Error *error, void **handle);

#endif
