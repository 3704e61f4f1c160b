/* An embedder for the compiler's tests: a small generational copying heap that finds old-to-young references only
   through dirty cards, and poisons the space that it evacuates. */
#ifndef ALBEDO_SPEC_COMPILER_SUPPORT_H
#define ALBEDO_SPEC_COMPILER_SUPPORT_H

#include "codegen/code_cache.h"
#include "compiler/compiler.h"
#include "native_check.h"

typedef struct TestObject {
  uint64_t header;
  struct TestObject *references[2];
  int32_t i32;
  float f32;
  double f64;
  int64_t i64;
} TestObject;

enum { SPACE_OBJECT_COUNT = 4096, CARD_SHIFT = 4, ALLOCATION_BUFFER_BYTES = 3 * sizeof(TestObject) };

static struct {
  alignas(1 << CARD_SHIFT) TestObject young[2][SPACE_OBJECT_COUNT], old[SPACE_OBJECT_COUNT];
  uint8_t cards[SPACE_OBJECT_COUNT * sizeof(TestObject) >> CARD_SHIFT];
  char *top, *limit;
  unsigned space_index, old_count, slow_allocation_count, collection_count;
  bool is_exhausted;
} heap;

static IrRuntime runtime;

static bool is_young(const void *address) { return (uintptr_t)address - (uintptr_t)heap.young < sizeof heap.young; }

static uint8_t *get_card(uintptr_t card) { return &heap.cards[card - ((uintptr_t)heap.old >> CARD_SHIFT)]; }

static void evacuate_slot(void *, Object **slot) {
  if (!is_young(*slot)) return;
  TestObject *object = (TestObject *)*slot;
  CHECK((size_t)(object - heap.young[!heap.space_index]) < SPACE_OBJECT_COUNT); /* not stale, nor visited twice */
  if (!(object->header & HEADER_FORWARDED)) {
    memcpy(heap.top, object, sizeof *object);
    object->header = (uintptr_t)heap.top | HEADER_FORWARDED;
    heap.top += sizeof *object;
  }
  *slot = (Object *)(object->header - HEADER_FORWARDED);
}

static void collect_garbage() {
  char *start = (char *)heap.young[heap.space_index], *end = heap.top;
  heap.space_index ^= 1;
  heap.top = (char *)heap.young[heap.space_index];
  ir_visit_roots(&runtime, evacuate_slot, nullptr);
  for (unsigned i = 0; i < 2 * heap.old_count; i++) {
    TestObject **slot = &heap.old[i / 2].references[i % 2];
    CHECK(!is_young(*slot) || *get_card((uintptr_t)slot >> CARD_SHIFT));
    evacuate_slot(nullptr, (Object **)slot);
  }
  for (TestObject *object = heap.young[heap.space_index]; (char *)object < heap.top; object++)
    for (unsigned i = 0; i < 2; i++) evacuate_slot(nullptr, (Object **)&object->references[i]);
  for (unsigned i = 0; i < 2 * heap.old_count; i++) { /* leaves only the necessary cards dirty */
    TestObject **slot = &heap.old[i / 2].references[i % 2];
    *get_card((uintptr_t)slot >> CARD_SHIFT) = is_young(*slot);
  }
  memset(start, 0xab, (size_t)(end - start));
  heap.limit = heap.top;
  heap.collection_count++;
}

static Object *allocate_object(void *, uint64_t header, size_t bytes, bool may_collect) {
  CHECK(bytes == sizeof(TestObject));
  if (heap.is_exhausted) return nullptr;
  if (may_collect) collect_garbage();
  TestObject *object = (TestObject *)heap.top;
  if (++heap.slow_allocation_count % 3 == 0) {
    object = &heap.old[heap.old_count++];
  } else {
    heap.limit = heap.top + ALLOCATION_BUFFER_BYTES;
    memset(heap.top, 0, ALLOCATION_BUFFER_BYTES);
    heap.top += bytes;
  }
  CHECK(heap.old_count < SPACE_OBJECT_COUNT &&
        heap.limit < (char *)(heap.young[heap.space_index] + SPACE_OBJECT_COUNT));
  *object = (TestObject){.header = header};
  return (Object *)object;
}

static void mark_card(void *, uintptr_t card) { *get_card(card) = 1; }

static void reset_heap() {
  memset(heap.cards, 0, heap.old_count * sizeof(TestObject) >> CARD_SHIFT);
  heap.top = heap.limit = (char *)heap.young[heap.space_index];
  heap.old_count = heap.slow_allocation_count = 0;
}

static void create_runtime(uint64_t (*handle_exit)(void *context, const IrExit *exit)) {
  runtime = (IrRuntime){
      .code_cache = code_cache_create(),
      .heap = {&heap.top, (char *)heap.young, sizeof heap.young,
               (const uint8_t *)((uintptr_t)heap.cards - ((uintptr_t)heap.old >> CARD_SHIFT)), CARD_SHIFT},
      .allocate = allocate_object,
      .mark_card = mark_card,
      .handle_exit = handle_exit,
  };
  CHECK(runtime.code_cache);
  reset_heap();
}

static void destroy_runtime() {
  ir_destroy_runtime(&runtime);
  CHECK(code_cache_get_used_bytes(runtime.code_cache) == 0);
  code_cache_destroy(runtime.code_cache);
}

static IrCode *compile_or_abort(IrOptions options, IrBuildFunction *build, void *context) {
  Error error;
  IrCode *code;
  options.name = "test";
  if (ir_compile(&runtime, &options, build, context, &error, &code) == ALBEDO_OK) return code;
  fprintf(stderr, "compilation failed: %s\n", error.message);
  abort();
}

#endif
