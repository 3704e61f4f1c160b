/* The system calls behind the code cache. A page is executable or writable, never both, and a failure leaves existing
   code executable. A function that can fail returns nullptr, or a string constant with the failure reason. */
#ifndef ALBEDO_CODEGEN_EXECUTABLE_MEMORY_H
#define ALBEDO_CODEGEN_EXECUTABLE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* Both fields are multiples of the page size. */
typedef struct PageRange {
  uint8_t *start;
  size_t bytes;
} PageRange;

/* Maps writable, zeroed pages at a multiple of `alignment`, which is 0 or a power of two. */
[[nodiscard]] const char *executable_memory_map(size_t bytes, size_t alignment, PageRange *pages);
void executable_memory_unmap(PageRange pages);
/* Makes `pages` executable and read-only. */
[[nodiscard]] const char *executable_memory_protect(PageRange pages);

/* Returns the physical memory to the system, and keeps the mapping. */
void executable_memory_discard(PageRange pages);

/* A performance hint: whether `pages` will be written often. */
void executable_memory_advise_writes(PageRange pages, bool is_written_often);

/* Copies `code` to `destination`, which is inside the executable `pages`. They are not executable meanwhile. */
[[nodiscard]] const char *executable_memory_write(PageRange pages, uint8_t *destination, const void *code,
                                                  size_t bytes);
/* Likewise, but atomically remaps a modified copy over `pages`, so that other threads can keep executing them. */
[[nodiscard]] const char *executable_memory_replace(PageRange pages, uint8_t *destination, const void *code,
                                                    size_t bytes);

#endif
