/* Counted allocation from the C library, so that the total size of metadata can trigger a collection or be limited.
   `bytes` is the sum of the usable sizes of the live blocks. */
#ifndef ALBEDO_BASE_MEMORY_H
#define ALBEDO_BASE_MEMORY_H

#include "base/error.h"

typedef struct Memory {
  size_t bytes;
  size_t limit;
  bool at_limit; /* the last failure was caused by `limit`, not by the system */
} Memory;

/* With a null `memory`, the block is neither counted nor limited. memory_allocate zeroes the block; memory_reallocate
   leaves the added bytes uninitialized. Both return nullptr and change nothing if `limit` would be exceeded or malloc
   fails. */
[[nodiscard]] void *memory_allocate(Memory *memory, size_t bytes);
[[nodiscard]] void *memory_reallocate(Memory *memory, void *block, size_t bytes);
void memory_free(Memory *memory, void *block);
size_t memory_get_block_size(const void *block);

/* Makes the C library coalesce freed blocks. Call it periodically during many frees, while they are still in the CPU
   cache. */
void memory_consolidate(void);

void memory_format_failure(const Memory *memory, Error *error);

#endif
