/* Allocates objects. Only instance_prepare and array_prepare run hooks; for the rest, the caller ensures heap capacity.
 */
#ifndef ALBEDO_MODEL_INSTANCE_H
#define ALBEDO_MODEL_INSTANCE_H

#include "model/value.h"

/* Fails if `klass` is not instantiable, and otherwise initializes it. */
[[nodiscard]] Status instance_prepare(Class *klass);

static inline bool instance_is_ready(const Class *klass) {
  return klass->state == CLASS_INITIALIZED && klass->kind == CLASS_PLAIN &&
         !(klass->modifiers & (MOD_ABSTRACT | MOD_ENUM));
}

void instance_copy_template(Class *klass, Object *object);

[[nodiscard]] static inline Status instance_create(Class *klass, Object **object) {
  ASSERT(klass->shape);
  *object = heap_allocate(klass->universe->heap, klass->shape, klass->instance_bytes, 0);
  if (UNLIKELY(!*object)) return SET_NO_HEAP_ERROR(klass->universe, klass->instance_bytes);
  if (UNLIKELY(klass->instance_template)) instance_copy_template(klass, *object);
  return ALBEDO_OK;
}

/* Checks the length, links the array class, and sets `*bytes` to the size of the array. */
[[nodiscard]] Status array_prepare(Class *element, int64_t length, bool immovable, Class **array_class, size_t *bytes);
[[nodiscard]] Status array_create(Class *array_class, uint64_t length, bool immovable, Object **array);

/* `index` counts from `first`. */
[[nodiscard]] Status array_check_index(Universe *universe, int64_t index, int64_t first, uint64_t length);

/* Fails with ALBEDO_ARRAY_STORE for an array of references, else with ALBEDO_ILLEGAL_ARGUMENT. */
[[nodiscard]] Status array_check_store(const Class *element, int64_t index, const Value *value);

static inline FieldLocation get_element_location(const Class *element, Object *array, uint64_t index) {
  return (FieldLocation){((Array *)array)->elements + index * class_get_slot_size(element), array, nullptr};
}

[[nodiscard]] Status string_create(Universe *universe, StringView text, Object **string);

static inline StringView string_get_text(const Object *string) {
  return (StringView){((const Array *)string)->elements, ((const Array *)string)->length};
}

#endif
