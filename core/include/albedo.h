/* libalbedo: classes, loaders, reflection and a generational heap, with no Lua in it.

   Errors. A function that can fail returns a status, changes nothing on failure, and leaves the reason for
   albedo_message().

   What may collect. A function marked "Collects" may move every object and unload every loader that nothing reaches.
   So may a C body, if it calls one. After that an albedo_object pointer, or a value that points into the heap, is
   stale unless it was read again from a handle. A function keeps its own arguments alive, and the objects that a C
   body was given stay where they are until it returns. A name or a declaration is plain C text: copy one that comes
   from albedo_unbox().

   Ownership. The runtime owns everything, and albedo_close() frees it all. A loader lives while a handle reaches its
   albedo_loader_object(), an instance of one of its classes, or a loader that has it as parent or has loaded one of its
   classes. The boot and app loaders always live. Classes, methods, fields and their names live as long as their loader;
   a hidden class may unload before it.

   Threads. A runtime is used by one thread at a time. Runtimes share nothing, so each may have a thread of its own. */
#ifndef ALBEDO_H
#define ALBEDO_H

#include "albedo_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ALBEDO_VERSION "0.2.0"
#define ALBEDO_API __attribute__((visibility("default")))

/* Runtimes */

ALBEDO_API albedo_options albedo_default_options(void);

/* `options` may be NULL. On failure the reason goes to `message`, if that is not NULL. */
ALBEDO_API albedo_status albedo_open(const albedo_options *options, albedo_runtime **runtime, char *message,
                                     size_t message_bytes);

/* Not from inside a C body or a class initializer. NULL is ignored. */
ALBEDO_API void albedo_close(albedo_runtime *runtime);
ALBEDO_API albedo_options albedo_get_options(const albedo_runtime *runtime);
ALBEDO_API albedo_status albedo_set_options(albedo_runtime *runtime, const albedo_options *options);

/* The reason for the last failure, and the JDK's name for a status. */
ALBEDO_API const char *albedo_message(const albedo_runtime *runtime);
ALBEDO_API const char *albedo_status_name(albedo_status status);

/* Values */

static inline albedo_value albedo_value_of(albedo_kind kind, int64_t bits) {
  albedo_value value;
  value.as.integer = bits;
  value.kind = (uint8_t)kind;
  value.length = 0;
  value.owner = NULL;
  return value;
}

static inline albedo_value albedo_null(void) { return albedo_value_of(ALBEDO_NULL, 0); }
static inline albedo_value albedo_boolean(bool truth) { return albedo_value_of(truth ? ALBEDO_TRUE : ALBEDO_FALSE, 0); }
static inline albedo_value albedo_integer(int64_t integer) { return albedo_value_of(ALBEDO_INTEGER, integer); }

static inline albedo_value albedo_real(double real) {
  albedo_value value = albedo_value_of(ALBEDO_REAL, 0);
  value.as.real = real;
  return value;
}

static inline albedo_value albedo_pointer(void *pointer) {
  return albedo_value_of(pointer ? ALBEDO_POINTER : ALBEDO_NULL, (int64_t)(intptr_t)pointer);
}

static inline albedo_value albedo_reference(albedo_object *object) {
  return albedo_value_of(object ? ALBEDO_OBJECT : ALBEDO_NULL, (int64_t)(intptr_t)object);
}

static inline albedo_value albedo_text(const char *text) {
  albedo_value value = albedo_value_of(text ? ALBEDO_TEXT : ALBEDO_NULL, (int64_t)(intptr_t)text);
  if (text) value.length = __builtin_strlen(text);
  return value;
}

static inline albedo_value albedo_struct(albedo_class *type, void *bytes) {
  albedo_value value = albedo_value_of(ALBEDO_STRUCT, (int64_t)(intptr_t)bytes);
  value.type = type;
  return value;
}

/* Handles: roots that follow their object */

typedef struct albedo_handle albedo_handle;

/* `object` may be NULL. Returns NULL when memory is short. */
ALBEDO_API albedo_handle *albedo_hold(albedo_runtime *runtime, albedo_object *object);
ALBEDO_API void albedo_rehold(albedo_runtime *runtime, albedo_handle *handle, albedo_object *object);
ALBEDO_API void albedo_release(albedo_runtime *runtime, albedo_handle *handle);
static inline albedo_object *albedo_held(const albedo_handle *handle) { return *(albedo_object *const *)handle; }

/* A stack of roots for locals, cheaper than handles. A slot follows its object, and may be written directly. Returns
   NULL past 1,048,576 slots. */
ALBEDO_API albedo_object **albedo_push(albedo_runtime *runtime, albedo_object *object);
ALBEDO_API void albedo_pop(albedo_runtime *runtime, size_t count);

/* Weak and soft references */

typedef struct albedo_weak albedo_weak;

/* Each collects. A collection clears a weak reference once no root reaches `object`. It clears a soft one only if that
   has also been unused for `soft_ref_ms_per_mb` per free MiB of heap, or to avoid an ALBEDO_OUT_OF_MEMORY. */
ALBEDO_API albedo_status albedo_new_weak(albedo_runtime *runtime, albedo_object *object, albedo_weak **weak);
ALBEDO_API albedo_status albedo_new_soft(albedo_runtime *runtime, albedo_object *object, albedo_weak **soft);

/* NULL once the reference is cleared. It counts as a use of a soft reference. */
ALBEDO_API albedo_object *albedo_get_referent(albedo_runtime *runtime, const albedo_weak *weak);

/* Frees a weak or a soft reference. NULL is ignored. */
ALBEDO_API void albedo_release_weak(albedo_runtime *runtime, albedo_weak *weak);

/* Loaders and classes */

typedef struct albedo_loader_options {
  const char *name;
  albedo_loader *parent; /* NULL for the app loader */
  bool child_first;
  /* Sets `*found`, or leaves it NULL. Any status but ALBEDO_OK passes through. */
  albedo_status (*find)(albedo_runtime *runtime, albedo_loader *loader, const char *name, void *data,
                        albedo_class **found);
  void *data;
  const char *classpath; /* NULL, or as `java -cp` takes it. It is searched before `find` is called */
} albedo_loader_options;

typedef struct albedo_member {
  const char *declaration;  /* "public int x", "public int bump(Counter this, int by)" */
  albedo_function function; /* a method's body, or NULL */
  albedo_library *library;  /* stays loaded while the body is in use; may be NULL */
} albedo_member;

ALBEDO_API albedo_loader *albedo_boot_loader(albedo_runtime *runtime);
ALBEDO_API albedo_loader *albedo_app_loader(albedo_runtime *runtime);
ALBEDO_API albedo_object *albedo_loader_object(const albedo_loader *loader);

/* Collects. `options` may be NULL. */
ALBEDO_API albedo_status albedo_new_loader(albedo_runtime *runtime, const albedo_loader_options *options,
                                           albedo_loader **loader);

/* Collects. */
ALBEDO_API albedo_status albedo_define(albedo_runtime *runtime, albedo_loader *loader, const char *header,
                                       const albedo_member *members, size_t count, albedo_class **klass);

typedef struct albedo_class_options {
  /* No loader finds the class by name, it never inflates, and it unloads alone, when no root reaches its
     albedo_class_object() or an instance. */
  bool hidden;
  /* NULL, or one value for each member, with ALBEDO_NULL for none. A field takes a primitive, a text, a string, a box
     or a struct; an inline array takes its bytes as a text. The values are copied. Each new instance starts with
     those of the instance fields. */
  const albedo_value *initial_values;
  /* The class initializer, or NULL. It runs once, after the superclass's, at the first allocation, static access,
     reflective access or albedo_initialize(). It may collect, and albedo_set() may write the static final fields of
     `klass` meanwhile. If it fails with an Exception, that use fails with ALBEDO_INITIALIZER; an Error passes through.
     Later uses fail with ALBEDO_NO_CLASS_DEF. */
  albedo_status (*initialize)(albedo_runtime *runtime, albedo_class *klass, void *data);
  void *data;
} albedo_class_options;

/* Collects. As albedo_define(). `options` may be NULL. */
ALBEDO_API albedo_status albedo_define_with(albedo_runtime *runtime, albedo_loader *loader, const char *header,
                                            const albedo_member *members, size_t count,
                                            const albedo_class_options *options, albedo_class **klass);

/* Collects. The methods have no bodies until albedo_redefine() gives them some. */
ALBEDO_API albedo_status albedo_define_class_file(albedo_runtime *runtime, albedo_loader *loader, const void *bytes,
                                                  size_t length, albedo_class **klass);

/* The jar, the directory or the JDK's module that `klass` was read from, or NULL. */
ALBEDO_API const char *albedo_code_source(const albedo_class *klass);

/* Collects. Loads the class files of `loader` and resolves their references. `on_progress` may be NULL. The caller
   frees the report, which may outlive the runtime. */
ALBEDO_API albedo_status albedo_check_linkage(albedo_runtime *runtime, albedo_loader *loader,
                                              albedo_progress_callback on_progress, void *data,
                                              albedo_linkage_report **report);
ALBEDO_API void albedo_free_linkage_report(albedo_linkage_report *report);

/* Collects. Initializes `klass`, unless that is done or in progress. */
ALBEDO_API albedo_status albedo_initialize(albedo_runtime *runtime, albedo_class *klass);

/* Collects. Swaps or adds methods, and adds fields, which are zero in every existing instance. An instance field is
   ALBEDO_UNSUPPORTED while C depends on the layout: through a body that `members` does not replace, an instance that a
   call under way was given, or the offset of a subclass's field from albedo_compile() or albedo_unsafe_field(). */
ALBEDO_API albedo_status albedo_redefine(albedo_runtime *runtime, albedo_class *klass, const albedo_member *members,
                                         size_t count);

/* Collects. As Class.forName. */
ALBEDO_API albedo_status albedo_load(albedo_runtime *runtime, albedo_loader *loader, const char *name,
                                     albedo_class **klass);

/* Collects. Any type, such as "int" or "a.B[]". */
ALBEDO_API albedo_status albedo_type(albedo_runtime *runtime, albedo_loader *loader, const char *name,
                                     albedo_class **type);

/* The object that keeps `klass` loaded: its loader's, or for a hidden class one of its own. */
ALBEDO_API albedo_object *albedo_class_object(const albedo_class *klass);
ALBEDO_API const char *albedo_class_name(const albedo_class *klass);
ALBEDO_API albedo_class *albedo_class_of(const albedo_runtime *runtime, const albedo_object *object);
ALBEDO_API bool albedo_is_instance(const albedo_class *klass, const albedo_object *object);

/* The caller owns one reference. `name` is a short name, a soname, a path, or NULL for the process. */
ALBEDO_API albedo_status albedo_open_library(albedo_runtime *runtime, const char *name, albedo_library **library);
ALBEDO_API albedo_status albedo_symbol(albedo_runtime *runtime, albedo_library *library, const char *name,
                                       albedo_function *function);
/* A library stays loaded until its file is replaced or removed, or until this call; then until its last reference is
   released. This call releases none. */
ALBEDO_API void albedo_close_library(albedo_library *library);
ALBEDO_API void albedo_release_library(albedo_library *library);

/* Objects */

/* Each collects. No constructor runs. A buffer is an array that never moves. */
static inline albedo_status albedo_allocate(albedo_runtime *runtime, albedo_class *klass, albedo_object **object);
ALBEDO_API albedo_status albedo_new_array(albedo_runtime *runtime, albedo_class *element, int64_t length,
                                          albedo_object **array);
ALBEDO_API albedo_status albedo_new_buffer(albedo_runtime *runtime, albedo_class *element, int64_t length,
                                           albedo_object **array);
ALBEDO_API albedo_status albedo_intern(albedo_runtime *runtime, const char *text, albedo_object **string);

/* An instance's fields, laid out as a C struct whose first member is the superclass's. A reference is an
   albedo_object pointer, which may be read directly but is written only through albedo_store(). */
static inline void *albedo_fields(albedo_object *object) { return (char *)object + 8; }
static inline size_t albedo_length(const albedo_object *array) { return ((const size_t *)array)[1]; }
static inline void *albedo_elements(albedo_object *array) { return (char *)array + 16; }

/* Writes a reference field or element, with the write barrier and no check of its type. */
static inline void albedo_store(albedo_runtime *runtime, albedo_object **slot, albedo_object *value);

/* A box's number or a string's text; any other object as it is. */
ALBEDO_API albedo_value albedo_unbox(const albedo_runtime *runtime, albedo_object *object);

/* Reflection. C code is a class of the app loader, in a package of its own. */

/* A copy of a member, with its own flag: set `accessible` to skip the access check. */
typedef struct albedo_method_ref {
  albedo_method *method;
  bool accessible;
  albedo_call_cache cache; /* private to albedo_invoke */
} albedo_method_ref;

typedef struct albedo_field_ref {
  albedo_field *field;
  bool accessible;
  /* albedo_get's cache: while `accessible` equals `checked_as`, a receiver of `shape` has the field at `offset`. */
  bool checked_as;
  uint8_t word_kind; /* the albedo_kind of a 64-bit field; ALBEDO_NULL for an int */
  uint32_t shape, offset;
} albedo_field_ref;

typedef enum albedo_scope { ALBEDO_PUBLIC, ALBEDO_DECLARED } albedo_scope;

/* Each collects, if a loader's `find` does or the class has initial values. A constructor's name is "<init>". */
ALBEDO_API albedo_status albedo_get_method(albedo_runtime *runtime, albedo_class *klass, albedo_scope scope,
                                           const char *name, albedo_class *const *types, size_t count,
                                           albedo_method_ref *method);
ALBEDO_API albedo_status albedo_get_field(albedo_runtime *runtime, albedo_class *klass, albedo_scope scope,
                                          const char *name, albedo_field_ref *field);

/* Collects. Checks, dispatches and calls; a constructor runs on `receiver`. The arguments may be rewritten, and a `ref`
   primitive gets its new value. For a struct returned by value, set `*result` to albedo_struct() of a buffer for it.
   `*result` is left alone by a void method. Errors of method selection are not wrapped. As in the JDK, a call that
   passes the access check counts towards inflation, even if its receiver or its arguments are wrong. */
static inline albedo_status albedo_invoke(albedo_runtime *runtime, albedo_method_ref *method, albedo_object *receiver,
                                          albedo_value *arguments, size_t count, albedo_value *result);

/* Collects. As the JDK does it: through a real argument array and real boxes. No box holds a struct
   or a pointer, so such a result is refused, here and in albedo_get_boxed. */
ALBEDO_API albedo_status albedo_invoke_boxed(albedo_runtime *runtime, albedo_method_ref *method,
                                             albedo_object *receiver, albedo_value *arguments, size_t count,
                                             albedo_object **result);

/* Collects. */
ALBEDO_API albedo_status albedo_new_instance(albedo_runtime *runtime, albedo_method_ref *constructor,
                                             albedo_value *arguments, size_t count, albedo_object **object);

/* Each collects. A reference comes back as its object, a box or a string too. */
static inline albedo_status albedo_get(albedo_runtime *runtime, albedo_field_ref *field, albedo_object *receiver,
                                       albedo_value *value);
ALBEDO_API albedo_status albedo_get_boxed(albedo_runtime *runtime, const albedo_field_ref *field,
                                          albedo_object *receiver, albedo_object **box);
ALBEDO_API albedo_status albedo_set(albedo_runtime *runtime, const albedo_field_ref *field, albedo_object *receiver,
                                    albedo_value value);

typedef struct albedo_accessor {
  bool generated;
  uint64_t calls;
  size_t code_bytes;
  const char *reason; /* why it is not generated */
} albedo_accessor;

ALBEDO_API albedo_accessor albedo_get_accessor(const albedo_runtime *runtime, const albedo_method_ref *method);

/* Access modes that check once. Each collects if a loader's `find` does, or if it initializes a class that has an
   initializer or initial values. */

/* A delegate: the body that runs for an instance of `receiver`, or NULL for a static method. Call it with
   albedo_fields() first. It is valid until the method is redefined, pins nothing, and so must not collect. */
ALBEDO_API albedo_status albedo_bind(albedo_runtime *runtime, const albedo_method_ref *method, albedo_class *receiver,
                                     albedo_function *function);

typedef struct albedo_path {
  albedo_class *type; /* of the last field */
  unsigned links;     /* references to follow before it */
  uint32_t offsets[64];
} albedo_path;

/* From "owner.address.zip". */
ALBEDO_API albedo_status albedo_compile(albedo_runtime *runtime, albedo_class *klass, const char *fields,
                                        albedo_path *path);

/* The address of the last field, or NULL if a link is null. */
static inline void *albedo_follow(const albedo_path *path, albedo_object *object) {
  for (unsigned i = 0; object && i < path->links; i++)
    object = *(albedo_object **)((char *)albedo_fields(object) + path->offsets[i]);
  return object ? (char *)albedo_fields(object) + path->offsets[path->links] : NULL;
}

/* Unsafe accessors look in that class alone, by exact type or signature, and skip the access check. */
ALBEDO_API albedo_status albedo_unsafe_field(albedo_runtime *runtime, albedo_class *owner, const char *declaration,
                                             size_t *offset); /* from albedo_fields() */
ALBEDO_API albedo_status albedo_unsafe_static(albedo_runtime *runtime, albedo_class *owner, const char *declaration,
                                              void **address); /* write a reference through albedo_set() */
/* A method or a constructor, such as "(int)". The function is as albedo_bind() gives for `owner`. */
ALBEDO_API albedo_status albedo_unsafe_method(albedo_runtime *runtime, albedo_class *owner, const char *declaration,
                                              albedo_function *function);

/* Annotations, enums, records, nests and proxies */

/* Each collects if a loader's `find` does. `*list` becomes an array of annotations, with defaults filled in; free it
   with albedo_free_annotations(). ALBEDO_PUBLIC adds the @Inherited annotations of superclasses. */
ALBEDO_API albedo_status albedo_get_class_annotations(albedo_runtime *runtime, albedo_class *klass, albedo_scope scope,
                                                      albedo_element *list);
ALBEDO_API albedo_status albedo_get_field_annotations(albedo_runtime *runtime, const albedo_field *field,
                                                      albedo_element *list);
ALBEDO_API albedo_status albedo_get_method_annotations(albedo_runtime *runtime, const albedo_method *method,
                                                       albedo_element *list);
ALBEDO_API albedo_status albedo_get_parameter_annotations(albedo_runtime *runtime, const albedo_method *method,
                                                          size_t index, albedo_element *list);
ALBEDO_API void albedo_free_annotations(albedo_element *list);

/* In a list, the annotation whose type has the binary name `name`; in an annotation, that element. Else NULL. */
ALBEDO_API const albedo_element *albedo_find_element(const albedo_element *parent, const char *name);

/* The JDK's getModifiers(), with the bits for bridge, varargs, synthetic, annotation and enum. */
ALBEDO_API unsigned albedo_get_class_flags(const albedo_class *klass);
ALBEDO_API unsigned albedo_get_field_flags(const albedo_field *field);
ALBEDO_API unsigned albedo_get_method_flags(const albedo_method *method);

/* Each returns NULL if there is none. An index counts from 0. */
ALBEDO_API const char *albedo_get_parameter_name(const albedo_method *method, size_t index);
ALBEDO_API const char *albedo_get_record_component_name(const albedo_class *klass, size_t index);
ALBEDO_API const char *albedo_get_permitted_subclass_name(const albedo_class *klass, size_t index);
ALBEDO_API albedo_class *albedo_get_component_type(const albedo_class *klass);

/* Collects if a loader's `find` does. */
ALBEDO_API albedo_status albedo_get_nest_host(albedo_runtime *runtime, albedo_class *klass, albedo_class **host);

/* Collects. A new array of the constants, or NULL if `klass` is no enum. */
ALBEDO_API albedo_status albedo_get_enum_constants(albedo_runtime *runtime, albedo_class *klass, albedo_object **array);

/* Runs for each call of a proxy, and may collect, which moves `proxy` and the arguments. `method` is the interface's or
   Object's, and `arguments` has one value for each of its parameters. Unless the method is void, it sets `*result`,
   which is then checked. */
typedef albedo_status (*albedo_proxy_handler)(albedo_runtime *runtime, albedo_object *proxy, albedo_method *method,
                                              const char *method_name, albedo_value *arguments, size_t count,
                                              albedo_value *result, void *data);

/* Collects. An instance of the one class that `loader` has for this list of interfaces. */
ALBEDO_API albedo_status albedo_create_proxy(albedo_runtime *runtime, albedo_loader *loader,
                                             albedo_class *const *interfaces, size_t count,
                                             albedo_proxy_handler handler, void *data, albedo_object **proxy);

/* The heap */

typedef struct albedo_collection {
  double seconds;
  size_t before, after, copied, promoted, unloaded_loaders, unloaded_classes;
} albedo_collection;

typedef struct albedo_stats {
  uint64_t loaders, classes, dictionary_entries, allocated_bytes, heap_bytes, metadata_bytes, code_bytes;
  uint64_t inflations, cache_hits, cache_misses, young_collections, full_collections;
  double collection_seconds;
} albedo_stats;

/* Each collects. `collection` may be NULL. */
ALBEDO_API albedo_status albedo_scavenge(albedo_runtime *runtime, albedo_collection *collection);
ALBEDO_API albedo_status albedo_collect(albedo_runtime *runtime, albedo_collection *collection);
ALBEDO_API albedo_status albedo_churn(albedo_runtime *runtime, uint64_t bytes);

ALBEDO_API albedo_stats albedo_get_stats(const albedo_runtime *runtime);
ALBEDO_API albedo_status albedo_verify(albedo_runtime *runtime);

/* The errno that the last C body left. */
ALBEDO_API int albedo_errno(const albedo_runtime *runtime);

/* Events */

typedef enum albedo_event_kind {
  ALBEDO_EVENT_GC,
  ALBEDO_EVENT_LOAD,
  ALBEDO_EVENT_UNLOAD,
  ALBEDO_EVENT_INFLATE
} albedo_event_kind;

/* The members that do not apply to `kind` are zero. An event holds only names, so it keeps nothing alive. */
typedef struct albedo_event {
  albedo_event_kind kind;
  /* ALBEDO_EVENT_GC */
  bool is_full;
  const char *cause;
  albedo_collection collection;
  /* The other kinds. The loader of an inflation is its stub's. */
  const char *class_name, *loader_name;
  /* ALBEDO_EVENT_INFLATE */
  const char *method_id; /* "a.B#m(int):void" */
  size_t code_bytes;
} albedo_event;

/* Starts or stops queueing the events of `kind`. The queue grows until albedo_next_event() empties it. */
ALBEDO_API albedo_status albedo_subscribe(albedo_runtime *runtime, albedo_event_kind kind, bool is_subscribed);

/* Removes the oldest event from the queue, or returns false if it is empty. The texts of `*event` are valid until the
   next call of this function. */
ALBEDO_API bool albedo_next_event(albedo_runtime *runtime, albedo_event *event);

#include "albedo_inline.h"

#ifdef __cplusplus
}
#endif

#endif
