#include "base/memory.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

size_t memory_get_block_size(const void *block) { return block ? malloc_usable_size((void *)block) : 0; }

void *memory_allocate(Memory *memory, size_t bytes) {
  if (UNLIKELY(!memory)) return calloc(1, bytes ? bytes : 1);
  void *block = malloc(bytes ? bytes : 1);
  size_t size = block ? malloc_usable_size(block) : 0;
  if (UNLIKELY(!block || memory->bytes + size > memory->limit)) {
    memory->at_limit = block != nullptr;
    free(block);
    return nullptr;
  }
  memory->bytes += size;
  return memset(block, 0, bytes);
}

void *memory_reallocate(Memory *memory, void *block, size_t bytes) {
  ASSERT(bytes > 0);
  if (!memory) return realloc(block, bytes);
  void *resized = memory_allocate(memory, bytes); /* realloc could not be undone if it passed the limit */
  if (!resized || !block) return resized;
  memcpy(resized, block, memory_get_block_size(block) < bytes ? memory_get_block_size(block) : bytes);
  memory_free(memory, block);
  return resized;
}

void memory_free(Memory *memory, void *block) {
  ASSERT(!memory || memory->bytes >= memory_get_block_size(block));
  if (memory) memory->bytes -= memory_get_block_size(block);
  free(block);
}

/* glibc coalesces its fast bins only on the next large allocation. */
void memory_consolidate() {
  constexpr size_t LARGE_BYTES = 2048;
  void *volatile block = malloc(LARGE_BYTES);
  free(block);
}

void memory_format_failure(const Memory *memory, Error *error) {
  if (memory->at_limit)
    error_format(error, "Metaspace: %zu bytes of metadata are in use, and max_metaspace is %zu", memory->bytes,
                 memory->limit);
  else
    error_format(error, "the system has no memory left for metadata");
}
