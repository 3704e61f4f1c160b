/* The inline functions of albedo.h, which includes this file. Each has a fast path, and calls the library otherwise. */
#ifndef ALBEDO_INLINE_H
#define ALBEDO_INLINE_H

ALBEDO_API albedo_status albedo_invoke_slow(albedo_runtime *runtime, albedo_method_ref *method, albedo_object *receiver,
                                            albedo_value *arguments, size_t count, albedo_value *result);
ALBEDO_API albedo_status albedo_allocate_slow(albedo_runtime *runtime, albedo_class *klass, albedo_object **object);
ALBEDO_API void albedo_store_slow(albedo_runtime *runtime, albedo_object **slot, albedo_object *value);
ALBEDO_API albedo_status albedo_get_slow(albedo_runtime *runtime, albedo_field_ref *field, albedo_object *receiver,
                                         albedo_value *value);

static inline uint32_t albedo_shape(const albedo_object *object) {
  uint64_t header = object ? *(const uint64_t *)object : 0;
  return (uint32_t)header >> 8;
}

static inline albedo_status albedo_allocate(albedo_runtime *runtime, albedo_class *klass, albedo_object **object) {
  albedo_heap_head *heap = ((const albedo_runtime_head *)runtime)->heap;
  const albedo_class_head *head = (const albedo_class_head *)klass;
  char *top = heap->top;
  uint64_t header = head->header; /* loaded before the stores, which may alias it */
  if (__builtin_expect((size_t)(heap->limit - top) < head->bytes, 0))
    return albedo_allocate_slow(runtime, klass, object);
  heap->top = top + head->bytes;
  __builtin_prefetch(top + ALBEDO_EDEN_STEP, 1, 2); /* so that zeroing the next step causes no cache miss */
  *(uint64_t *)top = header;
  *object = (albedo_object *)top;
  return ALBEDO_OK;
}

static inline void albedo_store(albedo_runtime *runtime, albedo_object **slot, albedo_object *value) {
  const albedo_runtime_head *head = (const albedo_runtime_head *)runtime;
  /* The first test needs no load, and passes for objects that were allocated together. */
  if (__builtin_expect(((uintptr_t)slot ^ (uintptr_t)value) < ALBEDO_GENERATION_ALIGNMENT, 1) ||
      (uintptr_t)slot - (uintptr_t)head->heap->young_start < head->heap->young_bytes)
    *slot = value;
  else
    albedo_store_slow(runtime, slot, value);
}

static inline albedo_status albedo_get(albedo_runtime *runtime, albedo_field_ref *field, albedo_object *receiver,
                                       albedo_value *value) {
  if (__builtin_expect(!receiver || albedo_shape(receiver) != field->shape || field->accessible != field->checked_as,
                       0)) {
    albedo_value loaded = albedo_null(); /* a temporary, so that `*value` can stay in registers */
    albedo_status status = albedo_get_slow(runtime, field, receiver, &loaded);
    *value = albedo_value_of((albedo_kind)loaded.kind,
                             loaded.as.integer); /* a whole-struct copy would stall store forwarding */
    value->type = loaded.type;
    value->owner = loaded.owner;
    return status;
  }
  const char *address = (const char *)receiver + field->offset;
  albedo_kind kind = (albedo_kind)field->word_kind;
  if (__builtin_expect(kind == ALBEDO_NULL, 1)) {
    *value = albedo_integer(*(const int32_t *)address);
  } else {
    int64_t word;
    __builtin_memcpy(&word, address, sizeof word);
    *value = albedo_value_of(word || kind < ALBEDO_POINTER ? kind : ALBEDO_NULL, word);
  }
  return ALBEDO_OK;
}

static inline albedo_status albedo_enter(const albedo_call_cache *cache, albedo_object *receiver,
                                         albedo_value *arguments, albedo_value *result) {
  struct {
    albedo_value *result;
    void *call_runtime;
  } context = {result, cache->call_runtime};
  return (albedo_status)cache->entry(&context, arguments, cache->descriptor, cache->target,
                                     receiver ? albedo_fields(receiver) : NULL);
}

static inline albedo_status albedo_invoke(albedo_runtime *runtime, albedo_method_ref *method, albedo_object *receiver,
                                          albedo_value *arguments, size_t count, albedo_value *result) {
  const albedo_call_cache *cache = &method->cache;
  if (__builtin_expect(cache->epoch != ((const albedo_runtime_head *)runtime)->epoch, 0) ||
      __builtin_expect(cache->shape != albedo_shape(receiver), 0) || __builtin_expect(cache->count != count, 0) ||
      __builtin_expect(cache->accessible != method->accessible, 0) || __builtin_expect(!result, 0))
    return albedo_invoke_slow(runtime, method, receiver, arguments, count, result);
  return albedo_enter(cache, receiver, arguments, result);
}

#endif
