/* The static data that redefinitions add to a class. A static field never moves, since C and struct views may hold its
   address, so each addition has a block of its own beside `Class.statics`. */
#ifndef ALBEDO_MODEL_STATIC_BLOCKS_H
#define ALBEDO_MODEL_STATIC_BLOCKS_H

#include "base/string_view.h"
#include "base/vector.h"
#include "model/universe.h"

/* `data` is one allocation, laid out as `Class.statics` is. */
typedef struct StaticBlock {
  char *data;
  uint32_t *root_offsets; /* they follow the fields in `data` */
  uint32_t root_count;
  uint32_t first_offset; /* `Field.offset` of the first byte; the offsets of a class's static fields are distinct */
  struct StaticBlock *next;
} StaticBlock;

typedef struct AddedStatics {
  StaticBlock *blocks;
  StaticBlock *template_block; /* one of `blocks`, once instances have been migrated */
  uint32_t end_offset;         /* the `first_offset` of the next block of static fields */
  /* The class's former shapes. They are not reused while it lives, since an albedo_field_ref may have cached one. */
  VECTOR(uint32_t) retired_shapes;
} AddedStatics;

#define FOR_EACH_STATIC_BLOCK(block, klass)                                                                            \
  for (const StaticBlock *(block) = UNLIKELY((klass)->added_statics) ? (klass)->added_statics->blocks : nullptr;       \
       (block); (block) = (block)->next)

static inline Object **static_block_get_root(const StaticBlock *block, uint32_t index) {
  return (Object **)(block->data + block->root_offsets[index]);
}

/* Creates `klass->added_statics` if necessary. `klass` is linked. */
[[nodiscard]] Status class_prepare_added_statics(Class *klass);

/* Makes the roots of `block` those of `klass`, which then owns it. */
void class_attach_static_block(Class *klass, StaticBlock *block);

/* Frees `block`, and detaches it first if `klass` has it. It may be nullptr. */
void class_free_static_block(Class *klass, StaticBlock *block);

void class_free_added_statics(Class *klass);
size_t class_get_added_statics_size(const Class *klass);

/* The fields of `klass->statics` or of the block that contains `address`, which may be their end. Null if none does. */
StringView class_find_static_data(const Class *klass, const void *address);

/* Traces the words of all the class's static data that may be raw pointers. */
void class_trace_static_pointers(const Class *klass, Tracer *tracer);

#endif
