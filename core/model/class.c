#include "model/class.h"

#include "model/limits.h"

#include <inttypes.h>
#include <stdio.h>

static void link_supertype(Class *klass, SubtypeEdge *edge, Class *supertype) {
  *edge = (SubtypeEdge){.subtype = klass, .supertype = supertype};
  if (supertype->height >= klass->height) klass->height = supertype->height + 1;
  if (supertype == klass->universe->object) return; /* Object cannot be redefined, so it needs no subtype list */
  if (!supertype->subtypes && klass->universe->hooks.first_subtype_added)
    klass->universe->hooks.first_subtype_added(klass->universe, supertype);
  edge->next = supertype->subtypes;
  edge->previous = &supertype->subtypes;
  if (edge->next) edge->next->previous = &edge->next;
  supertype->subtypes = edge;
}

static unsigned count_supertypes(const Class *klass) {
  return klass->direct_interface_count + (klass->super != nullptr);
}

Status class_create(Universe *universe, const ClassDescriptor *descriptor, Class **created) {
  Class *super = descriptor->super;
  ASSERT(!super || super->kind != CLASS_INTERFACE);
  ASSERT(descriptor->interface_count <= UINT16_MAX);
  uint32_t depth = super ? super->depth + 1 : 0;
  size_t edge_count = descriptor->interface_count + (super != nullptr);
  Class *klass = memory_allocate(&universe->memory,
                                 sizeof *klass + edge_count * sizeof(SubtypeEdge) + (depth + 1) * sizeof(Class *));
  if (!klass) return SET_NO_METADATA_ERROR(universe);
  klass->head.bytes = SIZE_MAX;
  klass->universe = universe;
  klass->loader = descriptor->loader;
  klass->loader_data = descriptor->loader_data ? descriptor->loader_data : descriptor->loader;
  klass->loader->needs_full_unloading = klass->loader_data->needs_full_unloading = true;
  klass->hidden = klass->loader_data != klass->loader;
  klass->kind = descriptor->kind;
  klass->modifiers = klass->source_modifiers = (uint16_t)descriptor->modifiers;
  klass->scalar = SCALAR_NONE;
  klass->super = super;
  klass->depth = depth;
  klass->direct_interface_count = (uint16_t)descriptor->interface_count;
  klass->supertypes = (SubtypeEdge *)(klass + 1);
  klass->display = (Class **)(klass->supertypes + edge_count);
  if (super) memcpy(klass->display, super->display, depth * sizeof(Class *));
  klass->display[depth] = klass;
  for (size_t i = 0; i < edge_count; i++)
    link_supertype(klass, &klass->supertypes[i], i < descriptor->interface_count ? descriptor->interfaces[i] : super);
  klass->dispatch_cache.entries = EMPTY_HASH_MAP;

  klass->name = symbol_intern(universe, descriptor->name);
  Status status = klass->name ? interface_set_build(klass) : SET_NO_METADATA_ERROR(universe);
  if (!status && klass->height > MAX_HIERARCHY_DEPTH)
    status = SET_ERROR(universe, ALBEDO_LINKAGE, "the hierarchy above %s is deeper than the limit of %d",
                       klass->name->text, MAX_HIERARCHY_DEPTH);
  if (status)
    class_destroy(klass);
  else
    *created = klass;
  return status;
}

void class_destroy(Class *klass) {
  for (Class *next; klass; klass = next) {
    Universe *universe = klass->universe;
    next = klass->array_class;
    for (SubtypeEdge *edge = klass->subtypes; edge; edge = edge->next) edge->previous = nullptr;
    for (SubtypeEdge *edge = klass->supertypes; edge < klass->supertypes + count_supertypes(klass); edge++) {
      if (!edge->previous) continue;
      *edge->previous = edge->next;
      if (edge->next) edge->next->previous = edge->previous;
    }
    member_table_free(&klass->members, &universe->memory);
    if (klass->shape) heap_release_shape(universe->heap, klass->shape);
    dispatch_cache_clear(&klass->dispatch_cache, &universe->memory);
    interface_index_clear(&klass->interface_index, &universe->memory);
    interface_set_free(&klass->interfaces, &universe->memory);
    symbol_release(universe, klass->failure_reason);
    symbol_release(universe, klass->code_source);
    symbol_release(universe, klass->name);
    for (unsigned i = 0; i < CLASS_ATTACHMENT_COUNT; i++)
      if (klass->attachments.slots[i]) memory_free(&universe->memory, klass->attachments.slots[i]);
    memory_free(&universe->memory, klass->attributes);
    class_free_added_statics(klass);
    memory_free(&universe->memory, klass->statics);
    memory_free(&universe->memory, klass);
  }
}

size_t class_get_metadata_size(const Class *klass) {
  size_t bytes = 0;
  for (; klass; klass = klass->array_class) {
    bytes +=
        memory_get_block_size(klass) + memory_get_block_size(klass->statics) + memory_get_block_size(klass->attributes);
    bytes += class_get_added_statics_size(klass);
    bytes += member_table_get_size(&klass->members) + dispatch_cache_get_size(&klass->dispatch_cache);
    bytes += interface_set_get_size(&klass->interfaces) + memory_get_block_size(klass->interface_index.map);
  }
  return bytes;
}

static Status make_array_class(Class *element) {
  Universe *universe = element->universe;
  unsigned dimensions = 1;
  for (const Class *inner = element; inner->element; inner = inner->element) dimensions++;
  if (element->scalar == SCALAR_VOID)
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "there are no arrays of void");
  if (dimensions > MAX_DIMENSIONS)
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "an array has at most %d dimensions", MAX_DIMENSIONS);
  char name[MAX_NAME_BYTES + 2 * MAX_DIMENSIONS + 1];
  snprintf(name, sizeof name, "%s[]", element->name->text);
  unsigned modifiers = (element->modifiers & MOD_PUBLIC) | MOD_ABSTRACT | MOD_FINAL;
  Class *interfaces[] = {universe->cloneable, universe->serializable};
  ASSERT(universe->cloneable && universe->serializable);
  ClassDescriptor descriptor = {element->loader,  string_view_of(name), CLASS_ARRAY, modifiers,
                                universe->object, interfaces,           2,           element->loader_data};
  TRY(class_create(universe, &descriptor, &element->array_class));
  element->array_class->element = element;
  element->array_class->source_modifiers = (element->source_modifiers & MOD_VISIBILITY) | MOD_ABSTRACT | MOD_FINAL;
  return ALBEDO_OK;
}

Status class_array_of(Class *element, unsigned dimensions, Class **array) {
  for (; dimensions; dimensions--, element = element->array_class)
    if (!element->array_class) TRY(make_array_class(element));
  *array = element;
  return ALBEDO_OK;
}

bool class_is_subtype_slow(const Class *klass, const Class *type) {
  while (klass->element && type->element) {
    klass = klass->element;
    type = type->element;
  }
  if (type->kind == CLASS_INTERFACE && interface_set_contains(&klass->interfaces, type)) return true;
  return class_extends(klass, type) || (type == type->universe->object && class_is_reference(klass));
}

DisplayName format_class_name(const Class *klass, const Class *other) {
  DisplayName name;
  if (other && other != klass && other->name == klass->name) {
    DisplayName loader = format_loader_name(klass->loader);
    int length = snprintf(name.text, sizeof name.text, "%.200s (loader '%.120s'", klass->name->text, loader.text);
    bool is_ambiguous =
        klass->loader == other->loader || (klass->loader->name && klass->loader->name == other->loader->name);
    if (is_ambiguous) length += snprintf(name.text + length, 30, " #%" PRIu64, klass->loader_data->serial);
    snprintf(name.text + length, 16, "%s)", klass->hidden ? ", hidden" : "");
  } else {
    snprintf(name.text, sizeof name.text, "%s", klass->name->text);
  }
  return name;
}
