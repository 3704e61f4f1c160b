/* albedo.h: loaders, classes and objects. */
#include "api/class_data.h"
#include "classpath/entries.h"
#include "model/instance.h"
#include "model/limits.h"
#include "model/link.h"
#include "model/types.h"
#include "runtime/class_files.h"
#include "runtime/redefinition.h"

#include <stdlib.h>

typedef struct FindingLoader {
  Loader loader;
  albedo_loader_options options;
} FindingLoader;

Status api_find_class(Universe *universe, Loader *loader, StringView name, Class **klass) {
  const albedo_loader_options *options = &((FindingLoader *)loader)->options;
  char terminated_name[name.length + 1];
  *(char *)mempcpy(terminated_name, name.bytes, name.length) = '\0';
  return options->find(runtime_of(universe), loader, terminated_name, options->data, klass);
}

Loader *albedo_boot_loader(Runtime *runtime) { return runtime->loader_graph.boot; }
Loader *albedo_app_loader(Runtime *runtime) { return runtime->loader_graph.app; }
Object *albedo_loader_object(const Loader *loader) { return loader->object; }

static Status create_loader(Runtime *runtime, const albedo_loader_options *options, Loader *parent, Loader **loader) {
  size_t bytes = options->find ? sizeof(FindingLoader) : sizeof(Loader);
  TRY(loader_check_parent(&runtime->universe, parent));
  TRY(runtime_ensure_capacity(runtime, sizeof(LoaderMirror), bytes));
  TRY(loader_create(&runtime->loader_graph, parent,
                    options->name ? string_view_of(options->name) : (StringView){nullptr, 0}, bytes, loader));
  (*loader)->child_first = options->child_first;
  (*loader)->has_finder = options->find != nullptr;
  if (options->find) ((FindingLoader *)*loader)->options = *options;
  return ALBEDO_OK;
}

static Status create_class_path_loader(Runtime *runtime, const albedo_loader_options *options, Loader *parent,
                                       Loader **loader) {
  if (!options->classpath) return create_loader(runtime, options, parent, loader);
  ClassPath *class_path;
  TRY(runtime_create_class_path(runtime, &class_path));
  Status status = class_path_add_text(class_path, string_view_of(options->classpath));
  if (!status) status = create_loader(runtime, options, parent, loader);
  if (status)
    class_path_destroy(class_path);
  else
    (*loader)->class_path = class_path;
  return status;
}

Status albedo_new_loader(Runtime *runtime, const albedo_loader_options *options, Loader **loader) {
  static const albedo_loader_options defaults;
  Loader *parent = options && options->parent ? options->parent : runtime->loader_graph.app;
  RETURN_WITH_LOADER_ROOTED(runtime, parent,
                            create_class_path_loader(runtime, options ? options : &defaults, parent, loader));
}

/* The arguments of albedo_define_with, or of albedo_redefine if `header` is nullptr. */
typedef struct Definition {
  Loader *loader;
  const char *header;
  const albedo_member *members;
  size_t member_count;
  bool is_hidden;
  ClassData *data; /* may be nullptr */
} Definition;

/* A hidden class has a loader of its own, so that it unloads alone. */
static Status create_hidden_class_owner(Runtime *runtime, Loader *parent, Loader **owner) {
  TRY(create_loader(runtime, &(albedo_loader_options){.name = "(hidden classes)"}, parent, owner));
  loader_mark_hidden_class_owner(&runtime->loader_graph, *owner);
  push_local_root(runtime, (*owner)->object);
  return ALBEDO_OK;
}

static void fill_member_specs(const Definition *definition, MemberSpec *specs) {
  for (size_t i = 0; i < definition->member_count; i++) {
    const albedo_member *member = &definition->members[i];
    MethodImplementation body = {
        member->function, {member->library}, member->function ? IMPLEMENTATION_NATIVE : IMPLEMENTATION_NONE};
    specs[i] = (MemberSpec){.declaration = string_view_of(member->declaration), .body = body};
  }
  if (definition->data) class_data_fill_specs(definition->data, specs);
}

static Status apply_definition(Runtime *runtime, const Definition *definition, Class **klass) {
  constexpr size_t LOCAL_SPEC_COUNT = 8;
  size_t count = definition->member_count;
  Loader *loader = definition->loader, *owner = loader;
  if (definition->is_hidden) TRY(create_hidden_class_owner(runtime, loader, &owner));
  TRY(runtime_ensure_capacity(runtime, 0, estimate_class_metadata(count)));
  MemberSpec local_specs[LOCAL_SPEC_COUNT];
  MemberSpec *specs = count > LOCAL_SPEC_COUNT ? malloc(count * sizeof *specs) : local_specs;
  if (!specs) return SET_NO_MEMORY_ERROR(&runtime->universe.error);
  fill_member_specs(definition, specs);
  Status status = definition->header
                      ? runtime_define(runtime, loader, string_view_of(definition->header), specs, count, owner, klass)
                      : runtime_redefine(runtime, *klass, specs, count, nullptr);
  if (specs != local_specs) free(specs);
  return status;
}

static Status check_member_count(Runtime *runtime, size_t count) {
  if (count <= MAX_MEMBERS) return ALBEDO_OK;
  return SET_ERROR(&runtime->universe, ALBEDO_CLASS_FORMAT, "a class has more than the limit of %d members",
                   MAX_MEMBERS);
}

static Status define_class(Runtime *runtime, Definition *definition, const albedo_class_options *options,
                           Class **klass) {
  TRY(check_member_count(runtime, definition->member_count));
  TRY(class_data_create(runtime, options, definition->member_count, &definition->data));
  Status status = apply_definition(runtime, definition, klass);
  if (status)
    free(definition->data);
  else if (definition->data)
    class_data_attach(definition->data, *klass);
  return status;
}

Status albedo_define_with(Runtime *runtime, Loader *loader, const char *header, const albedo_member *members,
                          size_t count, const albedo_class_options *options, Class **klass) {
  static const albedo_class_options defaults;
  if (!options) options = &defaults;
  Definition definition = {loader, header ? header : "", members, count, .is_hidden = options->hidden};
  RETURN_WITH_LOADER_ROOTED(runtime, loader, define_class(runtime, &definition, options, klass));
}

Status albedo_define(Runtime *runtime, Loader *loader, const char *header, const albedo_member *members, size_t count,
                     Class **klass) {
  return albedo_define_with(runtime, loader, header, members, count, nullptr, klass);
}

Status albedo_redefine(Runtime *runtime, Class *klass, const albedo_member *members, size_t count) {
  Definition definition = {.members = members, .member_count = count};
  TRY(check_member_count(runtime, count));
  RETURN_WITH_CLASS_ROOTED(runtime, klass, apply_definition(runtime, &definition, &klass));
}

Status albedo_initialize(Runtime *runtime, Class *klass) {
  bool has_initialization = klass->kind != CLASS_PRIMITIVE && klass->kind != CLASS_ARRAY;
  RETURN_WITH_CLASS_ROOTED(runtime, klass, has_initialization ? class_initialize(klass) : ALBEDO_OK);
}

static Status load_class(Runtime *runtime, Loader *loader, StringView name, Class **klass) {
  TRY(runtime_ensure_capacity(runtime, 0, sizeof(DictionaryEntry)));
  return loader_load(&runtime->loader_graph, loader, name, klass);
}

Status albedo_load(Runtime *runtime, Loader *loader, const char *name, Class **klass) {
  RETURN_WITH_LOADER_ROOTED(runtime, loader, load_class(runtime, loader, string_view_of(name), klass));
}

Status albedo_type(Runtime *runtime, Loader *loader, const char *name, Class **type) {
  RETURN_WITH_LOADER_ROOTED(runtime, loader,
                            type_parse(&runtime->universe, loader, nullptr, string_view_of(name), type));
}

Object *albedo_class_object(const Class *klass) { return klass->loader_data->object; }
const char *albedo_class_name(const Class *klass) { return klass->name->text; }
Class *albedo_class_of(const Runtime *runtime, const Object *object) {
  return object ? class_of(&runtime->universe, object) : nullptr;
}

bool albedo_is_instance(const Class *klass, const Object *object) {
  const Class *actual = object ? class_of(klass->universe, object) : nullptr;
  return actual && class_is_subtype(actual, klass);
}

Status albedo_open_library(Runtime *runtime, const char *name, Library **library) {
  return library_open(name, &runtime->universe.error, library);
}

Status albedo_symbol(Runtime *runtime, Library *library, const char *name, albedo_function *function) {
  return library_find(library, name, &runtime->universe.error, function);
}

void albedo_close_library(Library *library) {
  if (library) library_close(library);
}

void albedo_release_library(Library *library) { library_release(library); }

static Status allocate_instance(Runtime *runtime, Class *klass, Object **object) {
  if (klass->kind == CLASS_STRUCT)
    return SET_ERROR(&runtime->universe, ALBEDO_INSTANTIATION,
                     "%s is a struct, which lives in C's memory or inside an object", klass->name->text);
  TRY(instance_prepare(klass));
  /* albedo_allocate's fast path neither checks the class's state nor copies initial values. */
  if (klass->state == CLASS_INITIALIZED && !klass->instance_template)
    klass->head = (albedo_class_head){(uint64_t)klass->shape << HEADER_SHAPE_SHIFT, klass->instance_bytes};
  TRY(runtime_ensure_capacity(runtime, klass->instance_bytes, 0));
  return instance_create(klass, object);
}

static_assert(offsetof(Heap, top) == offsetof(albedo_heap_head, top) &&
                  offsetof(Heap, limit) == offsetof(albedo_heap_head, limit) &&
                  offsetof(Heap, young_start) == offsetof(albedo_heap_head, young_start) &&
                  offsetof(Heap, young_bytes) == offsetof(albedo_heap_head, young_bytes) && HEADER_SHAPE_SHIFT == 8,
              "albedo.h's inline functions must follow the heap");

Status albedo_allocate_slow(Runtime *runtime, Class *klass, Object **object) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, allocate_instance(runtime, klass, object));
}

static Status create_array(Runtime *runtime, Class *element, int64_t length, bool immovable, Object **array) {
  Class *array_class;
  size_t bytes;
  TRY(array_prepare(element, length, immovable, &array_class, &bytes));
  TRY(immovable ? runtime_ensure_immovable_capacity(runtime, bytes) : runtime_ensure_capacity(runtime, bytes, 0));
  return array_create(array_class, (uint64_t)length, immovable, array);
}

Status albedo_new_array(Runtime *runtime, Class *element, int64_t length, Object **array) {
  RETURN_WITH_CLASS_ROOTED(runtime, element, create_array(runtime, element, length, false, array));
}

Status albedo_new_buffer(Runtime *runtime, Class *element, int64_t length, Object **array) {
  RETURN_WITH_CLASS_ROOTED(runtime, element, create_array(runtime, element, length, true, array));
}

Status albedo_intern(Runtime *runtime, const char *text, Object **string) {
  ASSERT_SAFEPOINT_ALLOWED();
  Value value = albedo_text(text);
  if (runtime_has_capacity(runtime, get_boxed_size(&value), sizeof(InternedString)))
    return strings_intern(&runtime->strings, string_view_of(text), string);
  char *copy = strdup(text); /* `text` may point into a String, which may move */
  if (!copy) return SET_NO_MEMORY_ERROR(&runtime->universe.error);
  Status status = runtime_ensure_capacity(runtime, get_boxed_size(&value), sizeof(InternedString));
  if (!status) status = strings_intern(&runtime->strings, string_view_of(copy), string);
  free(copy);
  return status;
}

void albedo_store_slow(Runtime *runtime, Object **slot, Object *value) {
  heap_store(runtime->universe.heap, slot, value);
}

Value albedo_unbox(const Runtime *runtime, Object *object) { return value_unbox(&runtime->universe, object); }
