/* Reserved address space. A page uses physical memory only after it is written. */
#ifndef ALBEDO_HEAP_PAGES_H
#define ALBEDO_HEAP_PAGES_H

#include "base/size.h"

constexpr size_t PAGE_BYTES = 64 << 10; /* a multiple of the page size on every supported processor */
constexpr size_t HUGE_PAGE_BYTES = 2 << 20;

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define PAGES_POISONED 1
#else
#define PAGES_POISONED 0
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#endif

/* Returns zeroed memory, or nullptr if mmap fails. */
void *pages_reserve(size_t bytes);
void pages_free(void *start, size_t bytes);
void pages_prefer_huge(void *start, size_t bytes);

/* Maps the pages of a range for writing, without changing its contents. A kernel before Linux 5.14 does nothing. */
void pages_populate(void *start, size_t bytes);

/* Returns the whole pages of a range to the system. If the result is true they now read as zero; a short range is not
   released. */
bool pages_release(void *start, size_t bytes);

/* Zeroes a range, by releasing its pages if it is long. */
void pages_clear(void *start, size_t bytes);

#endif
