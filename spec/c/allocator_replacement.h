/* For a test that defines malloc, calloc and realloc, to make them fail. */
#ifndef ALBEDO_SPEC_ALLOCATOR_REPLACEMENT_H
#define ALBEDO_SPEC_ALLOCATOR_REPLACEMENT_H

#include <stddef.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

/* These replace the C library's, and run before a sanitizer is ready. */
#define REPLACEMENT __attribute__((visibility("default"), used, no_sanitize("address", "undefined")))

void *REAL(malloc)(size_t bytes);
void *REAL(calloc)(size_t count, size_t bytes);
void *REAL(realloc)(void *block, size_t bytes);

/* LeakSanitizer ignores the dynamic linker's own blocks only when it calls malloc directly. */
REPLACEMENT const char *__lsan_default_suppressions(void) { return "leak:ld-linux"; }

#endif
