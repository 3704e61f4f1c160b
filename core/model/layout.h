/* Assigns field offsets. An offset never changes once an instance or the statics exist. */
#ifndef ALBEDO_MODEL_LAYOUT_H
#define ALBEDO_MODEL_LAYOUT_H

#include "model/member.h"

typedef struct Extent {
  size_t bytes, alignment;
  uint32_t references;
} Extent;

static inline size_t align_up(size_t bytes, size_t alignment) { return (bytes + alignment - 1) & ~(alignment - 1); }

static inline Field *class_find_next_field(const Class *klass, uint32_t index, bool statics) {
  for (; index < klass->members.count; index++) {
    Member *member = klass->members.items[index];
    if (member->kind == MEMBER_FIELD && member_is_static(member) == statics) return (Field *)member;
  }
  return nullptr;
}

/* The static or the instance fields that a class itself declares, in order. */
#define FOR_EACH_FIELD(field, klass, statics)                                                                          \
  for (Field * (field) = class_find_next_field(klass, 0, statics); (field);                                            \
       (field) = class_find_next_field(klass, (field)->member.position + 1, statics))

static inline Field *class_find_next_positional_field(const Class *klass, const Field *previous) {
  Field *field = class_find_next_field(klass, previous ? previous->member.position + 1 : 0, false);
  while (field && (field->is_padding || field->is_alternative))
    field = class_find_next_field(klass, field->member.position + 1, false);
  return field;
}

/* The fields that a C initializer lists: those with a name, and of a union only the first. */
#define FOR_EACH_POSITIONAL_FIELD(field, klass)                                                                        \
  for (Field * (field) = nullptr; ((field) = class_find_next_positional_field(klass, field));)

static inline bool field_is_anonymous(const Field *field) { return field->is_padding && !field->is_bit_field; }

/* The distance between the possible pointers in `statics`, which include the instance template. */
static inline unsigned class_get_static_pointer_stride(const Class *klass) {
  return klass->has_unaligned_pointers || klass->has_unaligned_static_pointers ? 1 : sizeof(void *);
}

static inline bool field_must_be_inline(const Field *field) {
  return field->inline_length || (field->member.owner->kind == CLASS_STRUCT && !member_is_static(&field->member));
}

/* Fails if a resolved field must hold its value inline, and its type cannot be held so. */
[[nodiscard]] Status field_check_inline(const Field *field);

/* Gives each instance field its offset. Runs hooks. */
[[nodiscard]] Status class_lay_out(Class *klass);

/* Gives each static field its offset, unless a hook has allocated the statics meanwhile. Runs hooks. */
[[nodiscard]] Status class_lay_out_statics(Class *klass, Extent *extent);

#endif
