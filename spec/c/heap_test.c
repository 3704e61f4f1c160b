/* The heap's policies and limits, one at a time. */
#include "albedo.h"
#include "heap/pages.h"
#include "heap_support.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static Fixture fixture;

static void open_heap(size_t heap_bytes, size_t young_bytes) {
  heap_destroy(fixture.heap);
  fixture_open(&fixture, heap_bytes, young_bytes, nullptr);
}

static HeapSpace get_root_space(unsigned root) { return heap_get_space(fixture.heap, fixture.roots[root]); }

static void test_space_sizes_match_hotspot() {
  open_heap(1024 * MIB, 32 * MIB);
  HeapUsage usage = heap_get_usage(fixture.heap);
  CHECK_EQUAL(usage.eden_capacity, 26240 * KIB);
  CHECK_EQUAL(usage.survivor_capacity, 3264 * KIB);
  CHECK_EQUAL(usage.old_capacity, 992 * MIB);
  allocate_without_gc(&fixture, fixture.pair, 0);
  usage = heap_get_usage(fixture.heap);
  CHECK_EQUAL(usage.eden, sizeof(Pair));
  CHECK_EQUAL(usage.allocated, sizeof(Pair));
}

static void test_invalid_sizes_are_rejected() {
  Error error;
  Heap *heap;
  albedo_options options = {.heap = MIB, .young = MIB, .survivor_ratio = 8};
  CHECK_STATUS(heap_create(&options, (HeapClient){}, &error, &heap), ALBEDO_ILLEGAL_ARGUMENT);
  options.heap = UINT64_MAX;
  CHECK_STATUS(heap_create(&options, (HeapClient){}, &error, &heap), ALBEDO_OUT_OF_MEMORY);
  open_heap(MIB, 64 * KIB);
  CHECK(!heap_has_capacity(fixture.heap, SIZE_MAX));
  CHECK(!heap_can_hold(fixture.heap, SIZE_MAX));
  CHECK(!allocate_without_gc(&fixture, fixture.bytes, MIB));
  CHECK(!heap_allocate_immovable(fixture.heap, fixture.bytes, UINT64_MAX));
}

static void test_aging_and_promotion() {
  open_heap(16 * MIB, MIB);
  prepend_pair(&fixture, 0, 0);
  prepend_pair(&fixture, 1, 0);
  fixture.roots[1]->header |= HEADER_MAX_AGE << HEADER_AGE_SHIFT;
  fixture.roots[2] = allocate_with_gc(&fixture, fixture.bytes, MIB / 2);
  CHECK_EQUAL(get_root_space(0), SPACE_EDEN);
  CHECK_EQUAL(get_root_space(2), SPACE_OLD);
  for (unsigned age = 1; age <= fixture.plan.tenuring_threshold; age++) {
    run_scavenge(&fixture);
    CHECK_EQUAL(get_root_space(0), SPACE_SURVIVOR);
    CHECK_EQUAL(object_get_age(fixture.roots[0]), age);
    CHECK_EQUAL(get_root_space(1), SPACE_OLD);
  }
  CHECK_EQUAL(run_scavenge(&fixture).promoted, sizeof(Pair));
  CHECK_EQUAL(get_root_space(0), SPACE_OLD);
}

static void test_adaptive_tenuring_threshold() {
  open_heap(16 * MIB, MIB);
  size_t count = heap_get_usage(fixture.heap).survivor_capacity * 3 / 4 / sizeof(Pair);
  for (size_t value = 0; value < count; value++) prepend_pair(&fixture, 0, value);
  CHECK_EQUAL(run_scavenge(&fixture).promoted, 0);
  CHECK_EQUAL(run_scavenge(&fixture).promoted, count * sizeof(Pair));
  prepend_pair(&fixture, 1, 0);
  CHECK_EQUAL(run_scavenge(&fixture).promoted, 0);
  CHECK_EQUAL(run_scavenge(&fixture).promoted, 0);
}

static void test_scavenge_reads_only_remembered_sets() {
  constexpr unsigned LENGTH = 200000;
  open_heap(64 * MIB, MIB);
  fixture.roots[0] = allocate_with_gc(&fixture, fixture.array, LENGTH);
  HandleBlock *block = handles_add_block(fixture.heap, true);
  handles_set(fixture.heap, block, 0, fixture.roots[0]);
  GcStatistics statistics = run_scavenge(&fixture);
  CHECK_EQUAL(find_group_timing(&statistics, "cards")->visited, 0);
  CHECK_EQUAL(find_group_timing(&statistics, "handles")->visited, 0);

  Object *young = allocate_without_gc(&fixture, fixture.pair, 0);
  heap_store(fixture.heap, &get_elements(fixture.roots[0])[LENGTH / 2], young);
  heap_store(fixture.heap, &get_elements(fixture.roots[0])[LENGTH - 1], young);
  handles_set(fixture.heap, block, 1, young);
  fixture.plan.tenuring_threshold = 1;
  for (unsigned round = 0; round < 3; round++) {
    statistics = run_scavenge(&fixture);
    size_t expected = round < 2 ? 2 : 0;
    CHECK_EQUAL(find_group_timing(&statistics, "cards")->visited, expected);
    CHECK_EQUAL(find_group_timing(&statistics, "handles")->visited, expected);
    CHECK_EQUAL(get_elements(fixture.roots[0])[LENGTH / 2], block->slots[1]);
  }
  CHECK(!handles_get_first_young_block(fixture.heap));
}

static void test_scavenge_clears_references_to_young_garbage() {
  open_heap(16 * MIB, MIB);
  fixture.plan.soft_cutoff = 2;
  for (unsigned last_use_time = 0; last_use_time < 3; last_use_time++) {
    Reference *reference =
        (Reference *)(fixture.roots[last_use_time] = allocate_without_gc(&fixture, fixture.reference, 0));
    reference->last_use_time = last_use_time;
    reference->referent = allocate_without_gc(&fixture, fixture.pair, 0);
  }
  CHECK_EQUAL(run_scavenge(&fixture).soft_cleared, 1);
  for (unsigned index = 0; index < 3; index++) CHECK_EQUAL(!((Reference *)fixture.roots[index])->referent, (index < 2));
}

static void test_heap_exhaustion_and_recovery(unsigned workers) {
  open_heap(2 * MIB, MIB);
  fixture.plan.workers = workers;
  for (unsigned round = 0; round < 2; round++) {
    size_t count = 0;
    while (prepend_pair(&fixture, 0, count)) count++;
    CHECK_EQUAL(count * sizeof(Pair), 2 * MIB);
    CHECK(!heap_can_hold(fixture.heap, sizeof(Pair)));
    CHECK(run_scavenge(&fixture).promotion_failed);
    verify_heap(&fixture);
    check_list(fixture.roots[0], count);
    fixture.roots[0] = nullptr;
    CHECK_EQUAL(run_full_collection(&fixture).after.old, 0);
    CHECK(!run_scavenge(&fixture).promotion_failed);
  }
}

/* Pins an object in each space. The old one lies above garbage that fills most of the heap. */
static void test_pins_do_not_reduce_capacity() {
  open_heap(2 * MIB, 256 * KIB);
  for (size_t value = 0; value < 50000; value++) CHECK(prepend_pair(&fixture, 0, value));
  for (unsigned pin = 0; pin < 3; pin++) {
    CHECK(prepend_pair(&fixture, 1 + pin, 0));
    if (pin == 0) run_full_collection(&fixture);
    if (pin == 1) run_scavenge(&fixture);
    fixture.pins[pin] = fixture.roots[1 + pin];
  }
  CHECK_EQUAL(get_root_space(1), SPACE_OLD);
  CHECK_EQUAL(get_root_space(2), SPACE_SURVIVOR);
  CHECK_EQUAL(get_root_space(3), SPACE_EDEN);
  for (unsigned round = 0; round < 4; round++) {
    fixture.roots[0] = nullptr;
    if (round % 2) CHECK(allocate_with_gc(&fixture, fixture.bytes, 2 * MIB - KIB));
    for (size_t value = 0; value < 65000; value++) CHECK(prepend_pair(&fixture, 0, value));
    check_list(fixture.roots[0], 65000);
    for (unsigned pin = 0; pin < 3; pin++) CHECK_EQUAL(fixture.roots[1 + pin], fixture.pins[pin]);
    verify_heap(&fixture);
  }
}

static void test_mark_stack_overflow() {
  constexpr unsigned LENGTH = 12000; /* this heap's mark stack has 8192 entries */
  open_heap(MIB, 64 * KIB);
  fixture.roots[0] = allocate_with_gc(&fixture, fixture.array, LENGTH);
  for (size_t index = 0; index < LENGTH; index++) {
    fixture.roots[1] = nullptr;
    CHECK(prepend_pair(&fixture, 1, 0));
    CHECK(prepend_pair(&fixture, 1, 1));
    heap_store(fixture.heap, &get_elements(fixture.roots[0])[index], fixture.roots[1]);
  }
  CHECK_EQUAL(run_full_collection(&fixture).after.old, sizeof(Array) + LENGTH * (sizeof(Object *) + 2 * sizeof(Pair)));
  for (size_t index = 0; index < LENGTH; index++) check_list(get_elements(fixture.roots[0])[index], 2);
  verify_heap(&fixture);
}

static bool is_resident(char *address) {
  unsigned char state;
  CHECK_EQUAL(mincore(address - (uintptr_t)address % (uintptr_t)sysconf(_SC_PAGESIZE), 1, &state), 0);
  return state & 1;
}

static void test_full_collection_releases_pages() {
  open_heap(64 * MIB, MIB);
  char *middle = ((Array *)allocate_with_gc(&fixture, fixture.bytes, 16 * MIB))->elements + 8 * MIB;
  CHECK(!is_resident(middle));
  *middle = 1;
  CHECK(is_resident(middle));
  run_full_collection(&fixture);
  CHECK(!is_resident(middle));
  CHECK_EQUAL(((Array *)allocate_with_gc(&fixture, fixture.bytes, 16 * MIB))->elements + 8 * MIB, middle);
  CHECK_EQUAL(*middle, 0);
}

static void test_stale_pointers_are_poisoned() {
#if PAGES_POISONED
  open_heap(16 * MIB, MIB);
  for (unsigned round = 0; round < 4; round++) {
    prepend_pair(&fixture, 0, round);
    Object *stale = fixture.roots[0];
    round % 2 ? run_full_collection(&fixture) : run_scavenge(&fixture);
    allocate_without_gc(&fixture, fixture.pair, 0);
    CHECK(__asan_address_is_poisoned(&((Pair *)stale)->value));
  }
#endif
}

static Object **many_pins;
static constexpr size_t MANY_PIN_COUNT = (1 << 21) + 1000;

static void trace_many_pins(void *, Tracer *tracer) { visit_slots(tracer, many_pins, MANY_PIN_COUNT); }

static void test_millions_of_pinned_objects() {
  albedo_options options = {.heap = 256 * MIB, .young = 64 * MIB, .survivor_ratio = 8};
  Error error;
  Heap *heap;
  CHECK_STATUS(heap_create(&options, (HeapClient){.trace_pins = trace_many_pins}, &error, &heap), ALBEDO_OK);
  uint32_t shape = heap_add_shape(heap, (Shape){.bytes = OBJECT_MIN_BYTES});
  many_pins = calloc(MANY_PIN_COUNT, sizeof(Object *));
  CHECK(many_pins);
  for (size_t index = 0; index < MANY_PIN_COUNT; index++)
    many_pins[index] = heap_allocate(heap, shape, OBJECT_MIN_BYTES, 0);
  GcStatistics statistics;
  CHECK(heap_reserve_pins(heap));
  heap_scavenge(heap, &(CollectionPlan){.workers = 1}, &statistics);
  CHECK_EQUAL(statistics.copied, 0);
  CHECK_EQUAL(statistics.after.eden, MANY_PIN_COUNT * OBJECT_MIN_BYTES);
  free(many_pins);
  heap_destroy(heap);
}

static long count_page_faults() {
  struct rusage usage;
  CHECK_EQUAL(getrusage(RUSAGE_THREAD, &usage), 0);
  return usage.ru_minflt;
}

/* The heap is too small for huge pages, so each page that is not mapped is one fault. */
static long count_faults_of_first_scavenge(bool is_prepared) {
  constexpr size_t PAIR_COUNT = 380 * KIB / sizeof(Pair);
  open_heap(64 * MIB, 4 * MIB);
  for (size_t value = 0; value < PAIR_COUNT; value++) prepend_pair(&fixture, 0, value);
  if (is_prepared) heap_prepare_scavenge(fixture.heap, 1);
  long fault_count = count_page_faults();
  run_scavenge(&fixture);
  fault_count = count_page_faults() - fault_count;
  check_list(fixture.roots[0], PAIR_COUNT);
  return fault_count;
}

static void test_prepared_scavenge_has_few_page_faults() {
  long unprepared_count = count_faults_of_first_scavenge(false), prepared_count = count_faults_of_first_scavenge(true);
  /* A system may have larger pages, or lack the advice. */
  bool is_measurable = unprepared_count >= 90 && madvise(nullptr, 0, MADV_POPULATE_WRITE) == 0;
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  is_measurable = false; /* shadow memory has faults of its own */
#endif
  CHECK(!is_measurable || prepared_count < unprepared_count / 4);
}

int main() {
  test_prepared_scavenge_has_few_page_faults();
  test_millions_of_pinned_objects();
  test_space_sizes_match_hotspot();
  test_invalid_sizes_are_rejected();
  test_aging_and_promotion();
  test_adaptive_tenuring_threshold();
  test_scavenge_reads_only_remembered_sets();
  test_scavenge_clears_references_to_young_garbage();
  test_heap_exhaustion_and_recovery(1);
  test_heap_exhaustion_and_recovery(2);
  test_pins_do_not_reduce_capacity();
  test_mark_stack_overflow();
  test_full_collection_releases_pages();
  test_stale_pointers_are_poisoned();
  heap_destroy(fixture.heap);
  return 0;
}
