/* State that higher layers keep for a class, which is opaque to the model. Each slot has one owning module, which
   declares the slot's index as a constant and is the only code to access it, through typed functions.
   docs/architecture.md lists the owners. A slot starts as nullptr. Before the class is destroyed, the owner either
   resets it, or leaves one block of metadata there, which class_destroy frees. Method.attachment is the same for a
   method, except that its owner must reset it. */
#ifndef ALBEDO_MODEL_ATTACHMENTS_H
#define ALBEDO_MODEL_ATTACHMENTS_H

constexpr unsigned CLASS_ATTACHMENT_COUNT = 3;

typedef struct ClassAttachments {
  void *slots[CLASS_ATTACHMENT_COUNT];
} ClassAttachments;

#endif
