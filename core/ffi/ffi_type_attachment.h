/* The libffi type of a struct, attached to its class. It is one block of metadata, which the class frees. */
#ifndef ALBEDO_FFI_FFI_TYPE_ATTACHMENT_H
#define ALBEDO_FFI_FFI_TYPE_ATTACHMENT_H

#include "model/class.h"

#include <ffi.h>

constexpr unsigned FFI_TYPE_ATTACHMENT = 1;

/* nullptr until it is first needed. */
static inline ffi_type *class_get_ffi_type(const Class *klass) { return klass->attachments.slots[FFI_TYPE_ATTACHMENT]; }

/* Returns `type`. */
static inline ffi_type *class_set_ffi_type(Class *klass, ffi_type *type) {
  ASSERT(klass->kind == CLASS_STRUCT && !class_get_ffi_type(klass));
  return klass->attachments.slots[FFI_TYPE_ATTACHMENT] = type;
}

#endif
