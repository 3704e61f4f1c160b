/* The verifier reports each kind of corruption, and accepts the heap again once it is reverted. */
#include "albedo.h"
#include "check.h"
#include "heap/state.h"
#include "heap_support.h"

static Fixture fixture;

static void check_corruption_is_reported(const char *expected_message) {
  Error error;
  CHECK_STATUS(heap_verify(fixture.heap, &error), ALBEDO_INTERNAL);
  if (!strstr(error.message, expected_message)) check_fail(CHECK_LOCATION(error.message));
}

#define CHECK_DETECTED(location, corrupt_value, expected_message)                                                      \
  do {                                                                                                                 \
    typeof(location) original_value = (location);                                                                      \
    (location) = (corrupt_value);                                                                                      \
    check_corruption_is_reported(expected_message);                                                                    \
    (location) = original_value;                                                                                       \
    verify_heap(&fixture);                                                                                             \
  } while (0)

static void test_corrupt_headers(Object *object, Array *array, Object *buffer) {
  uint32_t released = heap_add_shape(fixture.heap, fixture.heap->shapes[fixture.pair]);
  heap_release_shape(fixture.heap, released);
  CHECK_DETECTED(object->header, object->header | HEADER_FORWARDED, "collector's bit");
  CHECK_DETECTED(object->header, object->header | HEADER_PINNED, "collector's bit");
  CHECK_DETECTED(object->header, 0, "no header");
  CHECK_DETECTED(object->header, (uint64_t)999 << HEADER_SHAPE_SHIFT, "shape 999");
  CHECK_DETECTED(object->header, (uint64_t)released << HEADER_SHAPE_SHIFT, "not in use");
  CHECK_DETECTED(object->header, object->header | HEADER_HAS_HANDLE, "names handle");
  CHECK_DETECTED(array->length, UINT64_MAX / 8 + 2, "past the end");
  CHECK_DETECTED(((Array *)buffer)->length, 1000, "past the end");
  CHECK_DETECTED(get_heap_state(fixture.heap)->spaces[OLD_SPACE].bytes, 0, "counts 0");
}

static void test_corrupt_references(Pair *young, Pair *old, Object *array, Object *stale) {
  Object outside = {}, *inside = (Object *)&old->right;
  CHECK_DETECTED(young->left, inside, "of an object");
  CHECK_DETECTED(young->left, stale, "of an object");
  CHECK_DETECTED(old->right, &outside, "of an object");
  CHECK_DETECTED(get_elements(array)[2], (Object *)((char *)old + 1), "of an object");
  CHECK_DETECTED(fixture.roots[5], stale, "of roots");
  CHECK_DETECTED(fixture.pins[1], inside, "of the pins");
  CHECK_DETECTED(fixture.heap->shapes[fixture.pair].holder, &inside, "of a shape");
}

static void test_corrupt_remembered_sets(Object *young, Pair *old) {
  Heap *heap = fixture.heap;
  HandleBlock *block = handles_add_block(heap, false);
  CHECK_DETECTED(block->slots[9], young + 1, "of handles");
  CHECK_DETECTED(block->slots[9], young, "not listed as young");
  CHECK_DETECTED(block->young, true, "list of young handle blocks");
  CHECK_DETECTED(old->left, young, "card is clean");
  uintptr_t card = (uintptr_t)&old->left >> HEAP_CARD_SHIFT;
  CHECK_DETECTED(heap->biased_cards[card], 1, "1 cards are dirty, and 0 are listed");
  heap_store(heap, &old->left, young);
  old->left = nullptr;
  CHECK_DETECTED(heap->biased_cards[card], 0, "listed as dirty");
  CHECK_DETECTED(get_heap_state(heap)->spaces[OLD_SPACE].block_offsets[card - 1], 2, "leads to no object");
}

int main() {
  fixture_open(&fixture, 16 * MIB, MIB, nullptr);
  allocate_without_gc(&fixture, fixture.bytes, 4 * KIB);
  Object *stale = allocate_without_gc(&fixture, fixture.pair, 0);
  for (unsigned value = 0; value < 100; value++) CHECK(prepend_pair(&fixture, 0, value));
  run_full_collection(&fixture);
  Pair *old = (Pair *)fixture.roots[0];
  Object *young = allocate_without_gc(&fixture, fixture.pair, 0),
         *array = allocate_without_gc(&fixture, fixture.array, 3);
  verify_heap(&fixture);
  test_corrupt_headers(young, (Array *)array, heap_allocate_immovable(fixture.heap, fixture.bytes, 10));
  test_corrupt_references((Pair *)young, old, array, stale);
  test_corrupt_remembered_sets(young, old);
  heap_destroy(fixture.heap);
  return 0;
}
