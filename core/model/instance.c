#include "model/instance.h"

#include "model/limits.h"
#include "model/link.h"
#include "model/struct_defaults.h"

#include <inttypes.h>

Status instance_prepare(Class *klass) {
  if (klass->modifiers & MOD_ENUM)
    return SET_ERROR(klass->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s is an enum, whose only instances are its constants",
                     klass->name->text);
  const char *reason = klass->kind == CLASS_INTERFACE                              ? "is an interface"
                       : klass->kind != CLASS_PLAIN && klass->kind != CLASS_STRUCT ? "cannot be instantiated directly"
                       : klass->modifiers & MOD_ABSTRACT                           ? "is abstract"
                                                                                   : nullptr;
  if (reason) return SET_ERROR(klass->universe, ALBEDO_INSTANTIATION, "%s %s", klass->name->text, reason);
  return class_initialize(klass);
}

void instance_copy_template(Class *klass, Object *object) {
  ASSERT(class_of(klass->universe, object) == klass);
  memcpy(object_get_fields(object), klass->instance_template, klass->bytes);
  if (heap_is_young(klass->universe->heap, object)) return;
  for (uint32_t i = 0; i < klass->reference_count; i++) {
    Object **slot = (Object **)((char *)object + klass->reference_offsets[i]);
    heap_store(klass->universe->heap, slot, *slot);
  }
}

Status array_prepare(Class *element, int64_t length, bool immovable, Class **array_class, size_t *bytes) {
  Universe *universe = element->universe;
  ASSERT_SAFEPOINT_ALLOWED();
  if (length < 0) return SET_ERROR(universe, ALBEDO_NEGATIVE_SIZE, "an array cannot have length %" PRId64, length);
  if (immovable && class_is_reference(element))
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "a buffer holds primitives or structs, not %s",
                     element->name->text);
  if (length > MAX_ARRAY_LENGTH)
    return SET_ERROR(universe, ALBEDO_OUT_OF_MEMORY, "array length %" PRId64 " is past the limit of %d", length,
                     MAX_ARRAY_LENGTH);
  TRY(class_array_of(element, 1, array_class));
  TRY(class_link(*array_class));
  *bytes = shape_get_bytes(&universe->heap->shapes[(*array_class)->shape], (uint64_t)length);
  return ALBEDO_OK;
}

Status array_create(Class *array_class, uint64_t length, bool immovable, Object **array) {
  ASSERT(array_class->shape && (array_class->kind == CLASS_ARRAY || array_class->kind == CLASS_STRING));
  Heap *heap = array_class->universe->heap;
  size_t bytes = shape_get_bytes(&heap->shapes[array_class->shape], length);
  *array = immovable ? heap_allocate_immovable(heap, array_class->shape, length)
                     : heap_allocate(heap, array_class->shape, bytes, length);
  const Class *element = array_class->element;
  if (*array && element && UNLIKELY(element->instance_template) && element->kind == CLASS_STRUCT)
    struct_store_defaults(element, ((Array *)*array)->elements, length);
  return *array ? ALBEDO_OK : SET_NO_HEAP_ERROR(array_class->universe, bytes);
}

Status array_check_index(Universe *universe, int64_t index, int64_t first, uint64_t length) {
  if ((uint64_t)index - (uint64_t)first < length) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_ARRAY_INDEX, "index %" PRId64 " is out of bounds for length %" PRIu64, index,
                   length);
}

Status array_check_store(const Class *element, int64_t index, const Value *value) {
  if (value_is_assignable(element, value)) return ALBEDO_OK;
  Status status = set_type_mismatch_error(element, value, "element %" PRId64 " of %s[]", index, element->name->text);
  return class_is_reference(element) ? ALBEDO_ARRAY_STORE : status;
}

Status string_create(Universe *universe, StringView text, Object **string) {
  TRY(array_create(universe->string, text.length, false, string));
  if (text.length) memcpy(((Array *)*string)->elements, text.bytes, text.length);
  return ALBEDO_OK;
}
