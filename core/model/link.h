/* A class is laid out, linked and initialized, in that order, each on demand. Linking and initialization run hooks. */
#ifndef ALBEDO_MODEL_LINK_H
#define ALBEDO_MODEL_LINK_H

#include "base/size.h"
#include "model/bit_field.h"
#include "model/layout.h"

/* Creates the statics, the instance template and the shape, and imposes the loader constraints. */
[[nodiscard]] Status class_link(Class *klass);

/* The steps of linking that redefinition shares. */

/* Allocates the static fields and the instance template, with their primitive initial values. */
[[nodiscard]] Status class_allocate_statics(Class *klass, Extent statics);

/* Clears the template that class_allocate_statics made, and removes its roots. */
void class_discard_template(Class *klass);

[[nodiscard]] Status class_add_shape(const Class *klass, Shape shape, bool has_pointer_slots, uint32_t *index);

/* The size of a laid-out field that is not a bit field. */
static inline size_t field_get_bytes(const Field *field) {
  if (field->holds_reference) return sizeof(Object *);
  if (field->flexible_alignment) return 0;
  if (field->is_bit_field) return bit_field_get_byte_count(field);
  return (size_t)field->member.type.resolved->bytes * (field->inline_length ? field->inline_length : 1);
}

/* The size of an object whose fields take `field_bytes`. */
static inline uint32_t get_instance_bytes(size_t field_bytes) {
  return (uint32_t)size_max(align_up(sizeof(Object) + field_bytes, OBJECT_ALIGNMENT), OBJECT_MIN_BYTES);
}

/* Records the first `reason` only. If allocation fails, later errors have no cause. */
void class_record_failure(Class *klass, StringView reason);

/* Fails with ALBEDO_NO_CLASS_DEF because `action` failed earlier, with the recorded reason as a cause of kind
   `cause_status`. */
[[nodiscard]] Status class_report_failure(const Class *klass, const char *action, Status cause_status);

[[nodiscard]] Status class_initialize_slow(Class *klass);
[[nodiscard]] static inline Status class_initialize(Class *klass) {
  return LIKELY(klass->state >= CLASS_INITIALIZING) ? ALBEDO_OK : class_initialize_slow(klass);
}

#endif
