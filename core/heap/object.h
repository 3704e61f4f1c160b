/* Object layout. An object is one header word and a payload; its Shape gives its size and the offsets of its
   references. */
#ifndef ALBEDO_HEAP_OBJECT_H
#define ALBEDO_HEAP_OBJECT_H

#include "albedo_types.h"

/* Header bits, from bit 0: forwarded (1), age (4), has a handle (1), collector flags (2), shape index (24), tag (32).
   The tag is the handle's number if the object has a handle; otherwise the identity hash, or 0. */
typedef struct albedo_object {
  uint64_t header;
} Object;

constexpr int HEADER_FORWARDED = 1;
constexpr int HEADER_AGE_SHIFT = 1;
constexpr int HEADER_MAX_AGE = 15;
constexpr int HEADER_HAS_HANDLE = 1 << 5;
constexpr int HEADER_SHAPE_SHIFT = 8;
constexpr int HEADER_TAG_SHIFT = 32;
constexpr int OBJECT_ALIGNMENT = 8;
constexpr int OBJECT_MIN_BYTES = 16; /* side tables have one entry per OBJECT_MIN_BYTES */

typedef struct Array {
  Object object;
  uint64_t length;
  char elements[];
} Array;

/* A soft or weak reference. A weak one has `last_use_time` 0, which is before every cutoff. */
typedef struct Reference {
  Object object;
  Object *referent;
  double last_use_time;
} Reference;

/* Wraps a value of the embedded language, which `id` identifies. */
typedef struct Foreign {
  Object object;
  uint64_t id;
} Foreign;

/* Represents a native `structure`, whose references a full collection traces only if this object is live. Those that a
   scavenge must trace in the same way are slots. */
typedef struct LoaderMirror {
  Object object;
  void *structure;
  Object *parent;          /* the mirror of the loader's parent */
  Object *embedder_mirror; /* a Foreign that holds the embedder's side of the loader, or nullptr */
  Object *jdk_objects;     /* under a profile: see model/jdk_objects.h */
} LoaderMirror;

typedef enum ShapeKind : uint32_t {
  SHAPE_INSTANCE,
  SHAPE_DATA_ARRAY,
  SHAPE_REFERENCE_ARRAY,
  SHAPE_REFERENCE,
  SHAPE_FOREIGN,
  SHAPE_LOADER_MIRROR,
} ShapeKind;

typedef struct Shape {
  uint32_t bytes;         /* with the header; at least OBJECT_MIN_BYTES. Aligned, or for an array the size when empty */
  uint32_t element_bytes; /* 0 unless an array */
  uint32_t reference_count;
  ShapeKind kind;
  const uint32_t *reference_offsets; /* of an instance: ascending, from the header; `owner` owns the array */
  Object **holder; /* the slot of the LoaderMirror that instances keep alive; nullptr if the shape is immortal */
  void *owner;
} Shape;

static inline uint32_t object_get_shape_index(const Object *object) {
  return (uint32_t)object->header >> HEADER_SHAPE_SHIFT;
}

static inline unsigned object_get_age(const Object *object) {
  return (unsigned)(object->header >> HEADER_AGE_SHIFT) & HEADER_MAX_AGE;
}

static inline char *object_get_fields(Object *object) { return (char *)(object + 1); }

/* Writes the header, and an array's `length`, to zeroed `memory`. */
static inline Object *object_write_header(void *memory, uint32_t shape, uint64_t length) {
  Object *object = memory;
  object->header = (uint64_t)shape << HEADER_SHAPE_SHIFT;
  if (length) ((Array *)object)->length = length;
  return object;
}

static inline size_t shape_get_bytes(const Shape *shape, uint64_t length) {
  return (shape->bytes + shape->element_bytes * length + OBJECT_ALIGNMENT - 1) & ~(size_t)(OBJECT_ALIGNMENT - 1);
}

#endif
