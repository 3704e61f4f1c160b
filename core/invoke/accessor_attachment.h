/* Attaches each Accessor to its method, and the list of them to the class that declares the method. */
#ifndef ALBEDO_INVOKE_ACCESSOR_ATTACHMENT_H
#define ALBEDO_INVOKE_ACCESSOR_ATTACHMENT_H

#include "ffi/ffi_type_attachment.h"
#include "reflect/cache.h"

typedef struct Accessor Accessor;

constexpr unsigned ACCESSORS_ATTACHMENT = 2;

/* This is the lowest layer that sees every owner. */
static_assert((1U << REFLECTION_DATA_ATTACHMENT | 1U << FFI_TYPE_ATTACHMENT | 1U << ACCESSORS_ATTACHMENT) ==
                  (1U << CLASS_ATTACHMENT_COUNT) - 1,
              "each attachment slot must have one owner");

/* The head of the list, or nullptr. */
static inline Accessor *class_get_accessors(const Class *klass) {
  return klass->attachments.slots[ACCESSORS_ATTACHMENT];
}

static inline void class_set_accessors(Class *klass, Accessor *head) {
  klass->attachments.slots[ACCESSORS_ATTACHMENT] = head;
}

static inline Accessor *method_get_accessor(const Method *method) { return method->attachment; }

/* Returns `accessor`, which may be nullptr. */
static inline Accessor *method_set_accessor(Method *method, Accessor *accessor) {
  return method->attachment = accessor;
}

#endif
