#include "runtime/churn.h"

#include "base/size.h"
#include "model/instance.h"

/* Each array fits any eden. Stress collects at each allocation, so it uses fewer and larger arrays. */
static constexpr size_t MAX_ARRAY_BYTES = 256;
static constexpr size_t MAX_STRESS_ARRAY_BYTES = 8192;

static Status get_array_class(Class *element, Class **array_class) {
  size_t empty_array_bytes;
  return array_prepare(element, 0, false, array_class, &empty_array_bytes);
}

/* The survivors form a list through their first elements, whose head is the heap's transient root. */
static Status allocate_survivor(Class *array_class, size_t bytes) {
  Heap *heap = array_class->universe->heap;
  Object *survivor, **head = heap_get_transient_root(heap);
  size_t length = size_round_up(bytes - sizeof(Array), sizeof(Object *)) / sizeof(Object *);
  ASSERT(length > 0);
  TRY(array_create(array_class, length, false, &survivor));
  heap_store(heap, (Object **)((Array *)survivor)->elements, *head);
  *head = survivor;
  return ALBEDO_OK;
}

Status runtime_churn(Runtime *runtime, uint64_t bytes, double survival_rate) {
  ASSERT(survival_rate >= 0 && survival_rate <= 1);
  Universe *universe = &runtime->universe;
  size_t max_array_bytes = universe->options.stress ? MAX_STRESS_ARRAY_BYTES : MAX_ARRAY_BYTES;
  Class *garbage_class, *survivor_class = nullptr;
  TRY(get_array_class(universe->primitives[PRIMITIVE_BYTE], &garbage_class));
  if (survival_rate > 0) TRY(get_array_class(universe->object, &survivor_class));
  while (bytes) {
    size_t array_bytes = size_max(size_min(bytes, max_array_bytes), sizeof(Array));
    TRY(runtime_ensure_capacity(runtime, array_bytes + OBJECT_ALIGNMENT, 0));
    runtime->pending_survivor_bytes += (double)array_bytes * survival_rate;
    if (survivor_class && array_bytes > sizeof(Array) && runtime->pending_survivor_bytes >= (double)array_bytes) {
      runtime->pending_survivor_bytes -= (double)array_bytes;
      TRY(allocate_survivor(survivor_class, array_bytes));
    } else {
      Object *garbage;
      TRY(array_create(garbage_class, array_bytes - sizeof(Array), false, &garbage));
    }
    bytes -= size_min(array_bytes, bytes);
  }
  return ALBEDO_OK;
}
