#include "model/jdk_objects.h"

#include "base/size.h"
#include "model/instance.h"

static constexpr size_t MIN_LINKED_BYTES = sizeof(Array) + sizeof(Object *);
static constexpr size_t MAX_TEMPORARY_OBJECT_BYTES = 1024;
static constexpr int MIN_CACHED_VALUE = -128;
static constexpr int MAX_CACHED_VALUE = 127;
static constexpr size_t CACHED_VALUE_COUNT = MAX_CACHED_VALUE - MIN_CACHED_VALUE + 1;

static Object **get_elements(Object *array) { return (Object **)((Array *)array)->elements; }

static Status allocate_array(Universe *universe, size_t bytes, Object **array) {
  size_t length = subtract_saturating(size_round_up(bytes, OBJECT_ALIGNMENT), sizeof(Array)) / sizeof(Object *);
  return array_create(universe->object->array_class, length, false, array);
}

Status jdk_objects_add(Universe *universe, Object **list, size_t bytes) {
  NO_SAFEPOINT_SCOPE();
  Object *object;
  TRY(allocate_array(universe, size_max(bytes, MIN_LINKED_BYTES), &object));
  heap_store(universe->heap, get_elements(object), *list);
  *list = object;
  return ALBEDO_OK;
}

Status jdk_objects_add_all(Universe *universe, Object **list, const JdkAllocation *allocation) {
  for (size_t i = 0; i < JDK_MAX_OBJECT_COUNT && allocation->object_bytes[i]; i++)
    TRY(jdk_objects_add(universe, list, allocation->object_bytes[i]));
  jdk_objects_allocate_temporary(universe, allocation->temporary_bytes);
  return ALBEDO_OK;
}

Object *jdk_objects_get_oldest(Object *list) {
  while (list && *get_elements(list)) list = *get_elements(list);
  return list;
}

void jdk_objects_allocate_temporary(Universe *universe, size_t bytes) {
  while (bytes >= sizeof(Array)) {
    size_t object_bytes = size_round_down(size_min(bytes, MAX_TEMPORARY_OBJECT_BYTES), OBJECT_ALIGNMENT);
    Object *object;
    if (!heap_has_capacity(universe->heap, object_bytes) || allocate_array(universe, object_bytes, &object)) return;
    bytes -= object_bytes;
  }
}

static size_t get_cache_index(Primitive primitive, int64_t value) {
  return (size_t)(primitive - PRIMITIVE_BOOLEAN) * CACHED_VALUE_COUNT + (size_t)(value - MIN_CACHED_VALUE);
}

Status box_cache_create(Universe *universe, Object **cache) {
  NO_SAFEPOINT_SCOPE();
  TRY(array_create(universe->object->array_class, get_cache_index(PRIMITIVE_LONG, MAX_CACHED_VALUE) + 1, false, cache));
  for (unsigned primitive = PRIMITIVE_BOOLEAN; primitive <= PRIMITIVE_LONG; primitive++) {
    bool is_unsigned = primitive == PRIMITIVE_BOOLEAN || primitive == PRIMITIVE_CHAR;
    int max_value = primitive == PRIMITIVE_BOOLEAN ? 1 : MAX_CACHED_VALUE;
    for (int value = is_unsigned ? 0 : MIN_CACHED_VALUE; value <= max_value; value++) {
      Object *box;
      TRY(instance_create(universe->boxes[primitive], &box));
      raw_value_store(universe->primitives[primitive]->scalar, object_get_fields(box), (RawValue){.integer = value});
      heap_store(universe->heap, &get_elements(*cache)[get_cache_index((Primitive)primitive, value)], box);
    }
  }
  return ALBEDO_OK;
}

Object *box_cache_find(const Class *box_class, RawValue raw) {
  Object *cache = loader_get_mirror(box_class->loader)->jdk_objects;
  bool is_cached = cache && box_class->primitive <= PRIMITIVE_LONG && raw.integer >= MIN_CACHED_VALUE &&
                   raw.integer <= MAX_CACHED_VALUE;
  return is_cached ? get_elements(cache)[get_cache_index(box_class->primitive, raw.integer)] : nullptr;
}
