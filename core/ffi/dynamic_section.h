/* Reads and edits the dynamic linking tables of an image before it is loaded. Every offset is checked against the
   image's length. An image without section headers appears to have no tables, and is left unchanged. */
#ifndef ALBEDO_FFI_DYNAMIC_SECTION_H
#define ALBEDO_FFI_DYNAMIC_SECTION_H

#include "ffi/library_image.h"

#include <sys/stat.h>

/* The string of the next entry with `tag`, such as DT_NEEDED, or nullptr. `*index` starts at 0. */
const char *dynamic_next_string(const Image *image, int64_t tag, size_t *index);

static inline const char *dynamic_find_string(const Image *image, int64_t tag) {
  return dynamic_next_string(image, tag, &(size_t){0});
}

/* Whether the DT_NEEDED entry `name` is the path of a file, or names one in the image's run path. */
bool dynamic_locate_dependency(const Image *image, const char *name, struct stat *file);

/* glibc binds an STB_GNU_UNIQUE symbol, such as a C++ inline variable, to its first definition in the process, and
   never unloads the library that has it. This makes each one weak, or undefined if one of the `dependency_count` dlopen
   handles in `dependencies` defines it, so that the image still shares that variable with its dependency. */
void dynamic_localize_unique_symbols(Image *image, void *const *dependencies, size_t dependency_count);

/* `name` is the result of dynamic_next_string for a DT_NEEDED entry. It reallocates `image->bytes`. */
[[nodiscard]] Status dynamic_replace_dependency(Image *image, const char *name, const char *replacement, Error *error);

#endif
