/* A heap with a few shapes, roots and pins, for the heap's tests. */
#ifndef ALBEDO_SPEC_HEAP_SUPPORT_H
#define ALBEDO_SPEC_HEAP_SUPPORT_H

#include "albedo.h"
#include "check.h"
#include "heap/handles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;
#define COUNT(array) (sizeof(array) / sizeof(typeof(*(array))))

typedef struct Pair {
  Object object;
  Object *left, *right;
  uint64_t value;
} Pair;

typedef struct Fixture {
  Heap *heap;
  CollectionPlan plan;
  uint32_t pair, bytes, array, reference, foreign; /* shapes */
  Object *roots[16], *pins[8];
} Fixture;

static inline size_t visit_slots(Tracer *tracer, Object **slots, size_t count) {
  for (size_t index = 0; index < count; index++) tracer->visit(tracer, &slots[index]);
  return count;
}

static inline size_t scan_young_roots(void *context, Tracer *tracer) {
  Fixture *fixture = context;
  return visit_slots(tracer, fixture->roots, COUNT(fixture->roots));
}

static inline void scan_roots(void *context, Tracer *tracer) { scan_young_roots(context, tracer); }

static inline void trace_pins(void *context, Tracer *tracer) {
  Fixture *fixture = context;
  visit_slots(tracer, fixture->pins, COUNT(fixture->pins));
}

static inline void fixture_open(Fixture *fixture, size_t heap_bytes, size_t young_bytes,
                                void (*trace_loader_mirror)(void *context, LoaderMirror *mirror, Tracer *tracer)) {
  static const uint32_t pair_offsets[] = {offsetof(Pair, left), offsetof(Pair, right)};
  albedo_options options = {.heap = heap_bytes, .young = young_bytes, .survivor_ratio = 8};
  Error error;
  *fixture = (Fixture){.plan = {.workers = 1, .tenuring_threshold = 6, .soft_cutoff = 1}};
  CHECK_STATUS(heap_create(&options, (HeapClient){fixture, trace_loader_mirror, trace_pins}, &error, &fixture->heap),
               ALBEDO_OK);
  Heap *heap = fixture->heap;
  heap_add_roots(heap, (RootGroup){"roots", fixture, .scan_young = scan_young_roots, scan_roots, scan_roots});
  fixture->pair =
      heap_add_shape(heap, (Shape){.bytes = sizeof(Pair), .reference_count = 2, .reference_offsets = pair_offsets});
  fixture->bytes = heap_add_shape(heap, (Shape){sizeof(Array), 1, .kind = SHAPE_DATA_ARRAY});
  fixture->array = heap_add_shape(heap, (Shape){sizeof(Array), sizeof(Object *), .kind = SHAPE_REFERENCE_ARRAY});
  fixture->reference = heap_add_shape(heap, (Shape){sizeof(Reference), .kind = SHAPE_REFERENCE});
  fixture->foreign = heap_add_shape(heap, (Shape){sizeof(Foreign), .kind = SHAPE_FOREIGN});
}

static inline void verify_heap(Fixture *fixture) {
  Error error;
  if (heap_verify(fixture->heap, &error) != ALBEDO_OK) check_fail(CHECK_LOCATION(error.message));
}

static inline GcStatistics run_scavenge(Fixture *fixture) {
  GcStatistics statistics;
  CHECK(heap_can_scavenge(fixture->heap));
  CHECK(heap_reserve_pins(fixture->heap));
  heap_scavenge(fixture->heap, &fixture->plan, &statistics);
  return statistics;
}

static inline GcStatistics run_full_collection(Fixture *fixture) {
  GcStatistics statistics;
  CHECK(heap_reserve_pins(fixture->heap));
  heap_collect(fixture->heap, &fixture->plan, &statistics);
  return statistics;
}

static inline Object *allocate_without_gc(Fixture *fixture, uint32_t shape, uint64_t length) {
  return heap_allocate(fixture->heap, shape, shape_get_bytes(&fixture->heap->shapes[shape], length), length);
}

/* Collects as a runtime would. nullptr when the heap is exhausted. */
static inline Object *allocate_with_gc(Fixture *fixture, uint32_t shape, uint64_t length) {
  size_t bytes = shape_get_bytes(&fixture->heap->shapes[shape], length);
  if (!heap_has_capacity(fixture->heap, bytes) &&
      (!heap_scavenge_can_free(fixture->heap, bytes) || run_scavenge(fixture).promotion_failed))
    run_full_collection(fixture);
  return allocate_without_gc(fixture, shape, length);
}

static inline Object **get_elements(Object *array) { return (Object **)((Array *)array)->elements; }

/* Adds a pair to the front of the list in a root. False when the heap is exhausted. */
static inline bool prepend_pair(Fixture *fixture, unsigned root, uint64_t value) {
  Pair *pair = (Pair *)allocate_with_gc(fixture, fixture->pair, 0);
  if (!pair) return false;
  pair->value = value;
  heap_store(fixture->heap, &pair->left, fixture->roots[root]);
  fixture->roots[root] = &pair->object;
  return true;
}

/* The list must hold length - 1 down to 0. */
static inline void check_list(const Object *list, uint64_t length) {
  for (; list; list = ((const Pair *)list)->left) CHECK_EQUAL(((const Pair *)list)->value, --length);
  CHECK_EQUAL(length, 0);
}

static inline const GroupTiming *find_group_timing(const GcStatistics *statistics, const char *name) {
  for (unsigned index = 0; index < statistics->group_count; index++)
    if (strcmp(statistics->groups[index].name, name) == 0) return &statistics->groups[index];
  check_fail(CHECK_LOCATION(name));
}

#endif
