#include "loading/jdk_footprint.h"

#include "model/jdk_objects.h"

/* These differ by less than a tenth between JDK 8, 17 and 25. */
static constexpr size_t KLASS_BYTES = 520;         /* an InstanceKlass, with Object's virtual methods */
static constexpr size_t CONSTANT_POOL_BYTES = 408; /* with the class's arrays and its default constructor */
static constexpr size_t METHOD_BYTES = 160;        /* a Method, the ConstMethod of a short body, and their constants */
static constexpr size_t FIELD_BYTES = 48;
static constexpr size_t GENERATED_ACCESSOR_BLOCK_COUNT = 15; /* of METHOD_BYTES: its many constants, and its counters */
static constexpr size_t LAMBDA_FORM_BLOCK_COUNT = 9;
static constexpr size_t STRING_HEADER_BYTES = 40; /* a String, and the header of its array */

static Status add_loader_objects(Universe *universe, Loader *loader, const JdkAllocation *allocation) {
  NO_SAFEPOINT_SCOPE();
  Object **slot = &loader_get_mirror(loader)->jdk_objects, *list = *slot;
  TRY(jdk_objects_add_all(universe, &list, allocation));
  heap_store(universe->heap, slot, list);
  return ALBEDO_OK;
}

Status jdk_allocate_loader(Universe *universe, Loader *loader) {
  return universe->jdk_profile ? add_loader_objects(universe, loader, universe->jdk_profile->loader) : ALBEDO_OK;
}

static Status allocate_empty_class(ClassLoaderGraph *loader_graph, Loader *loader, size_t klass_bytes) {
  Universe *universe = &loader_graph->universe;
  TRY(metaspace_allocate(universe, &loader_graph->metaspace, loader, METADATA_NON_CLASS, CONSTANT_POOL_BYTES));
  TRY(metaspace_allocate(universe, &loader_graph->metaspace, loader, METADATA_CLASS, klass_bytes));
  return add_loader_objects(universe, loader, universe->jdk_profile->class_mirror);
}

static size_t count_virtual_methods(const Class *klass) {
  size_t count = 0;
  for (uint32_t i = 0; i < klass->members.count; i++) {
    const Member *member = klass->members.items[i];
    count += member->kind == MEMBER_METHOD && !(member->modifiers & (MOD_STATIC | MOD_PRIVATE | MOD_FINAL));
  }
  return count;
}

Status jdk_allocate_class(ClassLoaderGraph *loader_graph, const Class *klass) {
  Universe *universe = &loader_graph->universe;
  Loader *loader = klass->loader_data;
  if (!universe->jdk_profile || loader == loader_graph->boot) return ALBEDO_OK;
  if (!loader->classes && !klass->hidden) TRY(add_loader_objects(universe, loader, universe->jdk_profile->first_class));
  TRY(allocate_empty_class(loader_graph, loader, KLASS_BYTES + count_virtual_methods(klass) * sizeof(void *)));
  for (uint32_t i = 0; i < klass->members.count; i++) {
    MemberKind kind = klass->members.items[i]->kind;
    if (kind == MEMBER_CONSTRUCTOR && !((const Method *)klass->members.items[i])->parameter_count) continue;
    TRY(metaspace_allocate(universe, &loader_graph->metaspace, loader, METADATA_NON_CLASS,
                           kind == MEMBER_FIELD ? FIELD_BYTES : METHOD_BYTES));
  }
  return ALBEDO_OK;
}

Status jdk_allocate_generated_accessor(ClassLoaderGraph *loader_graph, Loader *loader) {
  Universe *universe = &loader_graph->universe;
  ASSERT(universe->jdk_profile && loader->holds_stub);
  size_t block_count = loader->is_hidden_class_owner ? LAMBDA_FORM_BLOCK_COUNT : GENERATED_ACCESSOR_BLOCK_COUNT;
  if (!loader->is_hidden_class_owner) TRY(jdk_allocate_loader(universe, loader));
  TRY(allocate_empty_class(loader_graph, loader, KLASS_BYTES));
  for (size_t i = 0; i < block_count; i++)
    TRY(metaspace_allocate(universe, &loader_graph->metaspace, loader, METADATA_NON_CLASS, METHOD_BYTES));
  return add_loader_objects(universe, loader, universe->jdk_profile->generated_class);
}

void jdk_allocate_class_name(Universe *universe, StringView name) {
  if (universe->jdk_profile)
    jdk_objects_allocate_temporary(universe,
                                   STRING_HEADER_BYTES + name.length * universe->jdk_profile->string_character_bytes);
}
