/* A Class represents any type, including primitives, arrays and structs. Its supertypes never change, and outlive it.
   Each struct that it embeds belongs to the module that declares it. */
#ifndef ALBEDO_MODEL_CLASS_H
#define ALBEDO_MODEL_CLASS_H

#include "model/attachments.h"
#include "model/dispatch_cache.h"
#include "model/interface_index.h"
#include "model/interface_set.h"
#include "model/loader.h"
#include "model/member_table.h"
#include "model/static_blocks.h"
#include "parser/declaration.h"

typedef enum ClassKind : uint8_t {
  CLASS_PLAIN,
  CLASS_INTERFACE,
  CLASS_ARRAY,
  CLASS_STRING,
  CLASS_BOX, /* the last kind that is held by reference */
  CLASS_STRUCT,
  CLASS_PRIMITIVE,
} ClassKind;

typedef enum ClassState : uint8_t {
  CLASS_LOADED,
  CLASS_LINKED,
  CLASS_FAILED,
  CLASS_INITIALIZING,
  CLASS_INITIALIZED
} ClassState;

/* One edge from a class to a direct supertype, on that supertype's list of subtypes. */
typedef struct SubtypeEdge {
  Class *subtype, *supertype;
  struct SubtypeEdge *next, **previous;
} SubtypeEdge;

struct albedo_class {
  albedo_class_head head;
  DispatchCache dispatch_cache;
  Class **display; /* display[d] is the superclass at depth d; display[depth] is the class itself */
  uint32_t depth;
  uint32_t shape;          /* 0 until linked, and if it has no instances in the heap */
  uint32_t instance_bytes; /* of an object, with the header */
  ClassKind kind;
  ClassState state;
  Scalar scalar;           /* SCALAR_NONE unless the class is a primitive */
  Primitive primitive;     /* of a primitive or a box */
  char *instance_template; /* the fields of a new instance, inside `statics`; nullptr if all are zero */
  Universe *universe;
  Loader *loader;
  Loader *loader_data; /* the owner: `loader`, or a private child of it, so that a hidden class can unload alone */
  Symbol *name;
  Class *super; /* nullptr for Object, an interface, a struct and a primitive */
  Class *element, *array_class;
  Class *next; /* in `loader_data->classes` */
  DirtyClassNode dirty;
  InterfaceSet interfaces;
  InterfaceIndex interface_index;
  SubtypeEdge *supertypes; /* the direct interfaces as written, then the superclass if it has one */
  SubtypeEdge *subtypes;
  MemberTable members;

  uint32_t bytes, alignment;   /* of the fields as a C struct, or of a primitive; the alignment is 0 until laid out */
  uint32_t *reference_offsets; /* in an object; stored in the block of `statics`, like `root_offsets` */
  uint32_t *root_offsets;      /* in `statics` */
  uint32_t reference_count, root_count;
  AddedStatics *added_statics; /* nullptr until a redefinition has fields */
  char *statics;

  Symbol *failure_reason; /* why its initialization or its finder failed; text, so that it retains no loader */
  uint32_t redefinitions;
  uint32_t generation;       /* counts the redefinitions of its supertypes too; caches compare it */
  uint64_t traversal_id;     /* of the last hierarchy traversal that visited the class */
  uint16_t source_modifiers; /* as Class.getModifiers gives them; a nested class's differ from its access flags */
  uint16_t modifiers, direct_interface_count, height; /* height: the longest chain of supertypes above it */
  uint8_t nesting;                                    /* of structs inside it */
  bool hidden, has_finals, has_defaults, has_initializer;
  bool has_pointer_fields; /* in an instance, inherited and nested ones included */
  bool has_unaligned_pointers, has_unaligned_static_pointers;
  bool is_union, is_packed;
  bool has_irregular_layout; /* it is a union, is packed or has bit fields, or contains such a struct */
  bool load_failed;          /* its finder defined it and then failed, so no loader returns it */
  bool from_class_file;      /* or a proxy class: its names are exact, and Java's source rules do not apply */
  bool is_proxy, has_generated_bodies;
  bool has_type_arguments; /* its header, or that of a declared supertype, has them */

  char *attributes;    /* see parser/attributes.h; nullptr if it has none */
  Class *nest_host;    /* see nest.h */
  Symbol *code_source; /* where its class file is, or nullptr */

  ClassAttachments attachments;
  void *embedder_data;
};

typedef struct ClassDescriptor {
  Loader *loader;
  StringView name;
  ClassKind kind;
  unsigned modifiers;
  Class *super;
  Class **interfaces;
  unsigned interface_count;
  Loader *loader_data; /* nullptr for the loader itself */
} ClassDescriptor;

/* Creates a class that has no members and is not yet registered with a loader. */
[[nodiscard]] Status class_create(Universe *universe, const ClassDescriptor *descriptor, Class **created);

/* Frees `klass` and its array classes. Its subtypes are freed already, or are freed by the same collection. */
void class_destroy(Class *klass);

[[nodiscard]] Status class_array_of(Class *element, unsigned dimensions, Class **array);

/* The bytes of metadata that `klass` and its array classes own, without attachments. */
size_t class_get_metadata_size(const Class *klass);

static inline bool class_is_reference(const Class *klass) { return klass->kind <= CLASS_BOX; }

/* `klass` itself unless it is an array class. */
static inline const Class *class_get_base_element(const Class *klass) {
  while (klass->element) klass = klass->element;
  return klass;
}

/* The size of a field or an element of `type`. A struct must be laid out. */
static inline size_t class_get_slot_size(const Class *type) {
  return class_is_reference(type) ? sizeof(Object *) : type->bytes;
}

/* Whether a field or an element of this type is, or contains, a `pointer`. A struct must be laid out. */
static inline bool class_has_pointers(const Class *type) {
  return type->scalar == SCALAR_POINTER || (type->kind == CLASS_STRUCT && type->has_pointer_fields);
}

/* The size of the static fields and the instance template, which start at `statics`. */
static inline size_t class_get_static_data_size(const Class *klass) {
  return (uintptr_t)klass->root_offsets - (uintptr_t)klass->statics;
}

/* A wrapped foreign value's class is Object. */
static inline Class *class_of(const Universe *universe, const Object *object) {
  return heap_get_shape(universe->heap, object)->owner;
}

static inline uint32_t hash_address(const void *address) { return hash_word((uintptr_t)address) >> 8; }

static inline bool class_extends(const Class *klass, const Class *super) {
  return klass->depth >= super->depth && klass->display[super->depth] == super;
}

bool class_is_subtype_slow(const Class *klass, const Class *type);

/* Takes constant time, plus one step for each dimension that two array classes share. */
static inline bool class_is_subtype(const Class *klass, const Class *type) {
  return class_extends(klass, type) || class_is_subtype_slow(klass, type);
}

static inline bool classes_share_package(const Class *a, const Class *b) {
  return a->loader == b->loader && string_view_equals(symbol_get_package(a->name), symbol_get_package(b->name));
}

static inline bool class_is_visible(const Class *klass, const Class *from) {
  return (klass->modifiers & MOD_PUBLIC) || classes_share_package(klass, from);
}

/* The write barrier for a reference in `statics`. */
static inline void class_store_root(Class *klass, Object **slot, Object *value) {
  ASSERT(class_find_static_data(klass, slot).bytes);
  *slot = value;
  if (klass->dirty.is_listed || !heap_is_young(klass->universe->heap, value)) return;
  klass->dirty = (DirtyClassNode){klass->loader_data->dirty.classes, true};
  klass->loader_data->dirty.classes = klass;
  loader_mark_dirty(klass->universe, klass->loader_data);
}

/* The name of `klass`, followed by its loader if `other` is another class of the same name. */
DisplayName format_class_name(const Class *klass, const Class *other);

#endif
