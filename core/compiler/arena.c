/* The memory of one compilation, its containers, and failure. */
#include "compiler/graph.h"

#include <stdarg.h>
#include <stdlib.h>

/* With assertions each allocation is separate, so that AddressSanitizer checks its bounds. */
static constexpr size_t CHUNK_BYTES = ALBEDO_ASSERTIONS ? 0 : 32 << 10;
/* Bounds whatever grows faster than the graph, such as live sets, and thereby the compilation time. */
static constexpr size_t MAX_ARENA_BYTES = 256 << 20;

typedef struct IrArenaChunk {
  struct IrArenaChunk *next;
  char bytes[];
} IrArenaChunk;

[[noreturn]] static void abort_compilation(IrFunction *function, Status status) {
  function->status = status;
  longjmp(function->failure_target, 1);
}

void ir_abort(IrFunction *function, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(function->error->message, sizeof function->error->message, format, arguments);
  va_end(arguments);
  abort_compilation(function, ALBEDO_UNSUPPORTED);
}

void ir_abort_out_of_memory(IrFunction *function) { abort_compilation(function, SET_NO_MEMORY_ERROR(function->error)); }

[[gnu::noinline]] static void add_chunk(IrFunction *function, size_t minimum_bytes) {
  size_t bytes = minimum_bytes > CHUNK_BYTES ? minimum_bytes : CHUNK_BYTES;
  if (bytes > MAX_ARENA_BYTES - function->arena_total_bytes)
    ir_abort(function, "compiling the function needs more than %zu MiB", MAX_ARENA_BYTES >> 20);
  IrArenaChunk *chunk = calloc(1, sizeof *chunk + bytes);
  if (!chunk) ir_abort_out_of_memory(function);
  chunk->next = function->chunks;
  function->chunks = chunk;
  function->arena_top = chunk->bytes;
  function->arena_free_bytes = bytes;
  function->arena_total_bytes += bytes;
}

void *ir_allocate_memory(IrFunction *function, size_t bytes) {
  bytes = bytes ? ((bytes - 1) | 7) + (bytes <= MAX_ARENA_BYTES) : 8;
  if (UNLIKELY(bytes > function->arena_free_bytes)) add_chunk(function, bytes);
  void *memory = function->arena_top;
  function->arena_top += bytes;
  function->arena_free_bytes -= bytes;
  return memory;
}

void ir_free_arena(IrFunction *function) {
  for (IrArenaChunk *chunk = function->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk);
  }
}

void *ir_grow_array(IrFunction *function, const void *items, uint32_t *capacity, size_t item_bytes) {
  uint32_t new_capacity = *capacity ? 4 * *capacity : 2;
  void *new_items = ir_allocate_memory(function, new_capacity * item_bytes);
  if (*capacity) memcpy(new_items, items, *capacity * item_bytes);
  *capacity = new_capacity;
  return new_items;
}

void ir_add_map_entry(IrFunction *function, HashMap *map, uint64_t key, IrValue *value) {
  if (!hash_map_can_hold(map, map->count + 1)) {
    size_t capacity = hash_map_choose_capacity(map->count ? 3 * map->count : 64);
    hash_map_move(&IR_MAP_TYPE, map, IR_NEW(function, IrMapEntry, capacity), capacity);
  }
  ((IrMapEntry *)hash_map_add(&IR_MAP_TYPE, map, key))->value = value;
}
