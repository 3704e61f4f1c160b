/* Code is allocated in cache lines. 64 lines form a segment, and segments form a chunk, which starts with its own
   header. Every segment except a pool's current one is in the bin for its longest run of free lines, so allocation
   takes constant time. */
#include "codegen/code_cache.h"

#include "codegen/debug_info.h"
#include "codegen/executable_memory.h"
#include "codegen/perf_jit.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

static constexpr size_t LINE_BYTES = CODE_ALIGNMENT;
static constexpr unsigned SEGMENT_LINES = 64;                       /* the bits of `used_lines` */
static constexpr size_t SEGMENT_BYTES = LINE_BYTES * SEGMENT_LINES; /* the minimum page size */
static constexpr size_t CHUNK_BYTES = 4 << 20;   /* two mappings per chunk: about 130 for a million small stubs */
static constexpr size_t HEADER_BYTES = 64 << 10; /* the maximum page size */
static constexpr size_t CHUNK_SEGMENTS = (CHUNK_BYTES - HEADER_BYTES) / SEGMENT_BYTES;

typedef struct Segment {
  LIST_ENTRY(Segment) bin;
  uint64_t used_lines; /* a bit for each line */
} Segment;

typedef struct Pool {
  LIST_HEAD(, Segment) bins[SEGMENT_LINES + 1];
  Segment *current;           /* the most recently written, and tried first_line; its page is never discarded */
  struct Chunk *newest_chunk; /* the only chunk that may have segments that were never used */
} Pool;

typedef struct Chunk {
  LIST_ENTRY(Chunk) link;
  Pool *pool;
  size_t block_count;   /* currently installed */
  size_t segment_count; /* ever used */
  Segment segments[CHUNK_SEGMENTS];
} Chunk;

static_assert(sizeof(Chunk) <= HEADER_BYTES, "the chunk header must end before the code");

/* A block larger than a segment has its own mapping: one page with this header, then the code. */
typedef struct LargeBlock {
  LIST_ENTRY(LargeBlock) link;
  PageRange pages;
} LargeBlock;

struct CodeCache {
  Pool private_pool, shared_pool; /* separate, because a private page is not executable while it is being written */
  LIST_HEAD(, Chunk) chunks;
  LIST_HEAD(, LargeBlock) large_blocks;
  DebugInfoList debug_infos;
  size_t page_bytes, used_bytes;
  bool notifies_perf;
};

static Chunk *get_chunk(const void *address) {
  return (Chunk *)((const uint8_t *)address - (uintptr_t)address % CHUNK_BYTES);
}

static uint8_t *get_chunk_code(Chunk *chunk) { return (uint8_t *)chunk + HEADER_BYTES; }

static uint8_t *get_segment_code(const Segment *segment) {
  Chunk *chunk = get_chunk(segment);
  return get_chunk_code(chunk) + (segment - chunk->segments) * SEGMENT_BYTES;
}

static PageRange get_segment_page(const CodeCache *cache, const Segment *segment) {
  uint8_t *code = get_segment_code(segment);
  return (PageRange){code - ((uintptr_t)code & (cache->page_bytes - 1)), cache->page_bytes};
}

static unsigned count_lines(size_t bytes) { return (unsigned)((bytes + LINE_BYTES - 1) / LINE_BYTES); }

static uint64_t make_line_mask(unsigned first_line, unsigned line_count) {
  ASSERT(line_count > 0 && first_line + line_count <= SEGMENT_LINES);
  return UINT64_MAX >> (SEGMENT_LINES - line_count) << first_line;
}

/* Returns a bit for each line destination which a run of `line_count` free lines starts. */
static uint64_t find_free_runs(const Segment *segment, unsigned line_count) {
  uint64_t starts = ~segment->used_lines;
  while (--line_count) starts &= starts >> 1;
  return starts;
}

static void insert_into_bin(Pool *pool, Segment *segment) {
  unsigned longest_run = 0;
  for (uint64_t starts = ~segment->used_lines; starts; starts &= starts >> 1) longest_run++;
  LIST_INSERT_HEAD(&pool->bins[longest_run], segment, bin);
}

static const char *add_chunk(CodeCache *cache, Pool *pool) {
  PageRange pages = {};
  const char *reason = executable_memory_map(CHUNK_BYTES, CHUNK_BYTES, &pages);
  if (reason) return reason;
  Chunk *chunk = (Chunk *)pages.start;
  chunk->pool = pool; /* touch the mapping before splitting it, so the kernel can merge it again */
  reason = executable_memory_protect((PageRange){get_chunk_code(chunk), CHUNK_BYTES - HEADER_BYTES});
  if (reason) {
    executable_memory_unmap(pages);
    return reason;
  }
  LIST_INSERT_HEAD(&cache->chunks, chunk, link);
  pool->newest_chunk = chunk;
  return nullptr;
}

static void remove_chunk(Chunk *chunk) {
  ASSERT(chunk->block_count == 0);
  for (size_t i = 0; i < chunk->segment_count; i++) LIST_REMOVE(&chunk->segments[i], bin);
  if (chunk->pool->newest_chunk == chunk) chunk->pool->newest_chunk = nullptr;
  LIST_REMOVE(chunk, link);
  executable_memory_unmap((PageRange){(uint8_t *)chunk, CHUNK_BYTES});
}

/* Unmaps the segment's chunk, or else discards its page, if that contains no code. */
static void release_unused_memory(const CodeCache *cache, const Segment *segment) {
  Chunk *chunk = get_chunk(segment);
  const Segment *current = chunk->pool->current;
  if (chunk->block_count == 0 && get_chunk(current) != chunk) {
    remove_chunk(chunk);
    return;
  }
  PageRange page = get_segment_page(cache, segment);
  const Segment *start = &chunk->segments[(page.start - get_chunk_code(chunk)) / SEGMENT_BYTES];
  for (const Segment *other = start; other < start + page.bytes / SEGMENT_BYTES; other++)
    if (other->used_lines || other == current) return;
  executable_memory_discard(page);
}

/* Sets `pool->current` to a segment with `line_count` consecutive free lines. */
static const char *select_segment(CodeCache *cache, Pool *pool, unsigned line_count) {
  Segment *previous = pool->current, *segment = nullptr;
  if (previous && find_free_runs(previous, line_count)) return nullptr;
  for (unsigned run = line_count; !segment && run <= SEGMENT_LINES; run++) segment = LIST_FIRST(&pool->bins[run]);
  if (segment) {
    LIST_REMOVE(segment, bin);
  } else {
    if (!pool->newest_chunk || pool->newest_chunk->segment_count == CHUNK_SEGMENTS) {
      const char *reason = add_chunk(cache, pool);
      if (reason) return reason;
    }
    segment = &pool->newest_chunk->segments[pool->newest_chunk->segment_count++];
  }
  if (previous) insert_into_bin(pool, previous); /* not empty, or it would have been selected */
  pool->current = segment;
  if (pool == &cache->private_pool) {
    if (previous) executable_memory_advise_writes(get_segment_page(cache, previous), false);
    executable_memory_advise_writes(get_segment_page(cache, segment), true);
  }
  return nullptr;
}

static const char *install_small(CodeCache *cache, Pool *pool, const CodeBuffer *code, CodeBlock *block) {
  unsigned line_count = count_lines(block->bytes);
  const char *reason = select_segment(cache, pool, line_count);
  if (reason) return reason;
  Segment *segment = pool->current;
  unsigned first_line = (unsigned)__builtin_ctzll(find_free_runs(segment, line_count));
  uint8_t *destination = get_segment_code(segment) + (size_t)first_line * LINE_BYTES;
  reason = (pool == &cache->private_pool ? executable_memory_write : executable_memory_replace)(
      get_segment_page(cache, segment), destination, code->bytes, code->length);
  if (reason) return reason;
  segment->used_lines |= make_line_mask(first_line, line_count);
  get_chunk(segment)->block_count++;
  block->entry = destination;
  return nullptr;
}

static void release_small(const CodeCache *cache, CodeBlock block) {
  Chunk *chunk = get_chunk(block.entry);
  size_t line = (size_t)((uint8_t *)block.entry - get_chunk_code(chunk)) / LINE_BYTES;
  Segment *segment = &chunk->segments[line / SEGMENT_LINES];
  uint64_t line_mask = make_line_mask(line % SEGMENT_LINES, count_lines(block.bytes));
  ASSERT((segment->used_lines & line_mask) == line_mask && chunk->block_count > 0);
  segment->used_lines &= ~line_mask;
  chunk->block_count--;
  if (segment == chunk->pool->current) return;
  LIST_REMOVE(segment, bin);
  insert_into_bin(chunk->pool, segment);
  if (!segment->used_lines) release_unused_memory(cache, segment);
}

static const char *install_large(CodeCache *cache, const CodeBuffer *code, CodeBlock *block) {
  size_t page_bytes = cache->page_bytes, rounded_bytes = (block->bytes + page_bytes - 1) / page_bytes * page_bytes;
  PageRange pages = {};
  const char *reason = executable_memory_map(page_bytes + rounded_bytes, 0, &pages);
  if (reason) return reason;
  PageRange code_pages = {pages.start + page_bytes, rounded_bytes};
  reason = executable_memory_protect(code_pages);
  if (!reason) reason = executable_memory_write(code_pages, code_pages.start, code->bytes, code->length);
  if (reason) {
    executable_memory_unmap(pages);
    return reason;
  }
  LargeBlock *large = (LargeBlock *)pages.start;
  large->pages = pages;
  LIST_INSERT_HEAD(&cache->large_blocks, large, link);
  block->entry = code_pages.start;
  return nullptr;
}

static void release_large(LargeBlock *large) {
  LIST_REMOVE(large, link);
  executable_memory_unmap(large->pages);
}

static void release_memory(CodeCache *cache, CodeBlock block) {
  if (block.bytes > SEGMENT_BYTES)
    release_large((LargeBlock *)((uint8_t *)block.entry - cache->page_bytes));
  else
    release_small(cache, block);
}

static const char *install_block(CodeCache *cache, Pool *pool, const Assembler *assembler, const char *name,
                                 CodeBlock *result) {
  *result = (CodeBlock){};
  if (assembler->failure_reason) return assembler->failure_reason;
  ASSERT(assembler->unresolved_jump_count == 0);
  if (assembler->code.length == 0) return "there is no code to install";
  if (cache->page_bytes > HEADER_BYTES) return "this system's pages are too large for code memory";
  CodeBlock block = {.bytes = cache->notifies_perf ? perf_jit_get_mapped_size(assembler) : assembler->code.length};
  const char *reason = block.bytes > SEGMENT_BYTES ? install_large(cache, &assembler->code, &block)
                                                   : install_small(cache, pool, &assembler->code, &block);
  if (reason) return reason;
  block.debug_info = debug_info_register(&cache->debug_infos, assembler, name, block.entry, cache->notifies_perf);
  if (!block.debug_info) {
    release_memory(cache, block);
    return "the system has no memory left for code";
  }
  cache->used_bytes += block.bytes;
  *result = block;
  return nullptr;
}

const char *code_cache_install(CodeCache *cache, const Assembler *assembler, const char *name, CodeBlock *block) {
  return install_block(cache, &cache->private_pool, assembler, name, block);
}

const char *code_cache_install_shared(CodeCache *cache, const Assembler *assembler, const char *name,
                                      CodeBlock *block) {
  return install_block(cache, &cache->shared_pool, assembler, name, block);
}

void code_cache_release(CodeCache *cache, CodeBlock block) {
  if (!block.entry) return;
  ASSERT(block.bytes <= cache->used_bytes);
  cache->used_bytes -= block.bytes;
  debug_info_unregister(block.debug_info);
  release_memory(cache, block);
}

size_t code_cache_get_used_bytes(const CodeCache *cache) { return cache->used_bytes; }

CodeCache *code_cache_create() {
  CodeCache *cache = calloc(1, sizeof *cache);
  if (!cache) return nullptr;
  cache->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  cache->notifies_perf = perf_jit_is_enabled();
  return cache;
}

void code_cache_destroy(CodeCache *cache) {
  if (!cache) return;
  debug_info_unregister_all(&cache->debug_infos);
  while (!LIST_EMPTY(&cache->large_blocks)) release_large(LIST_FIRST(&cache->large_blocks));
  for (Chunk *chunk = LIST_FIRST(&cache->chunks), *next; chunk; chunk = next) {
    next = LIST_NEXT(chunk, link);
    executable_memory_unmap((PageRange){(uint8_t *)chunk, CHUNK_BYTES});
  }
  free(cache);
}
