/* The plain data of libalbedo: error kinds, values and options. Include albedo.h, not this file. */
#ifndef ALBEDO_TYPES_H
#define ALBEDO_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct albedo_runtime albedo_runtime;
typedef struct albedo_loader albedo_loader;
typedef struct albedo_class albedo_class;
typedef struct albedo_method albedo_method;
typedef struct albedo_field albedo_field;
typedef struct albedo_object albedo_object;
typedef struct albedo_library albedo_library;
typedef void (*albedo_function)(void);

/* Each kind of failure, with the simple name that the JDK or .NET gives it. */
#define ALBEDO_ERRORS(X)                                                                                               \
  X(ABSTRACT_METHOD, "AbstractMethodError")                                                                            \
  X(ARRAY_INDEX, "ArrayIndexOutOfBoundsException")                                                                     \
  X(ARRAY_STORE, "ArrayStoreException")                                                                                \
  X(CLASS_CAST, "ClassCastException")                                                                                  \
  X(CLASS_CIRCULARITY, "ClassCircularityError")                                                                        \
  X(CLASS_FORMAT, "ClassFormatError")                                                                                  \
  X(CLASS_NOT_FOUND, "ClassNotFoundException")                                                                         \
  X(ILLEGAL_ACCESS, "IllegalAccessError")                                                                              \
  X(ILLEGAL_ARGUMENT, "IllegalArgumentException")                                                                      \
  X(ILLEGAL_STATE, "IllegalStateException")                                                                            \
  X(INCOMPATIBLE_CHANGE, "IncompatibleClassChangeError")                                                               \
  X(INITIALIZER, "ExceptionInInitializerError")                                                                        \
  X(INSTANTIATION, "InstantiationException")                                                                           \
  X(INTERNAL, "InternalError")                                                                                         \
  X(INVOCATION_TARGET, "InvocationTargetException")                                                                    \
  X(IO, "IOException")                                                                                                 \
  X(LINKAGE, "LinkageError")                                                                                           \
  X(MISSING_FIELD, "MissingFieldException")                                                                            \
  X(MISSING_METHOD, "MissingMethodException")                                                                          \
  X(NEGATIVE_SIZE, "NegativeArraySizeException")                                                                       \
  X(NO_CLASS_DEF, "NoClassDefFoundError")                                                                              \
  X(NO_SUCH_FIELD, "NoSuchFieldException")                                                                             \
  X(NO_SUCH_FIELD_DIRECT, "NoSuchFieldError")                                                                          \
  X(NO_SUCH_METHOD, "NoSuchMethodException")                                                                           \
  X(NO_SUCH_METHOD_DIRECT, "NoSuchMethodError")                                                                        \
  X(NULL_POINTER, "NullPointerException")                                                                              \
  X(OUT_OF_MEMORY, "OutOfMemoryError")                                                                                 \
  X(REFLECTIVE_ACCESS, "IllegalAccessException")                                                                       \
  X(SECURITY, "SecurityException")                                                                                     \
  X(STACK_OVERFLOW, "StackOverflowError")                                                                              \
  X(UNSATISFIED_LINK, "UnsatisfiedLinkError")                                                                          \
  X(UNSUPPORTED, "UnsupportedOperationException")                                                                      \
  X(VERIFY, "VerifyError")                                                                                             \
  X(CALLBACK, "CallbackError") /* a function of the embedder failed, and the embedder holds the reason */              \
  X(INSTANTIATION_DIRECT, "InstantiationError")                                                                        \
  X(UNSUPPORTED_VERSION, "UnsupportedClassVersionError")

/* Where the language can say so, discarding a status is a warning. */
#if (defined(__cplusplus) && __cplusplus >= 201703L) || (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L)
#define ALBEDO_NODISCARD [[nodiscard]]
#else
#define ALBEDO_NODISCARD
#endif

typedef enum ALBEDO_NODISCARD albedo_status {
  ALBEDO_OK,
#define ALBEDO_ENUMERATE(id, name) ALBEDO_##id,
  ALBEDO_ERRORS(ALBEDO_ENUMERATE)
#undef ALBEDO_ENUMERATE
} albedo_status;

typedef enum albedo_kind {
  ALBEDO_NULL,
  ALBEDO_FALSE,
  ALBEDO_TRUE,
  ALBEDO_INTEGER,
  ALBEDO_REAL,
  ALBEDO_POINTER,
  ALBEDO_TEXT,   /* `length` bytes, and a NUL after them */
  ALBEDO_OBJECT, /* an instance, an array or a box */
  ALBEDO_STRUCT, /* the bytes at `as.pointer` are a `type` */
  ALBEDO_FOREIGN /* a value of an embedded language, which the core only holds; `as.text` names its type */
} albedo_kind;

/* An argument or a result. One that points into the heap is valid until the next collection. */
typedef struct albedo_value {
  union {
    int64_t integer;
    double real;
    void *pointer;
    const char *text;
    albedo_object *object;
  } as;
  uint8_t kind; /* an albedo_kind */
  union {
    size_t length;
    albedo_class *type;
  };
  albedo_object *owner; /* the heap object that holds the text or the struct, if one does */
} albedo_value;

typedef enum albedo_element_kind {
  ALBEDO_ELEMENT_VALUE,      /* `value` is a number, a boolean or a text */
  ALBEDO_ELEMENT_CLASS,      /* `type` */
  ALBEDO_ELEMENT_ENUM,       /* the `constant` of `type` whose name is `value` */
  ALBEDO_ELEMENT_ANNOTATION, /* of `type`, with one of `elements` for each that the type declares */
  ALBEDO_ELEMENT_ARRAY,      /* `elements` */
  ALBEDO_ELEMENT_ERROR       /* `status` and `message` say why a class file's value no longer fits its type */
} albedo_element_kind;

/* A list of annotations, an annotation, or a value in one. Its names, texts and classes live as long as the annotated
   class. */
typedef struct albedo_element {
  albedo_element_kind kind;
  albedo_status status;
  const char *name; /* within an annotation */
  albedo_value value;
  albedo_class *type;
  albedo_field *constant;
  char *message;
  size_t count;
  struct albedo_element *elements;
} albedo_element;

/* The leading members of the heap, a runtime and a class, and the inline cache of a call. Only the inline functions of
   albedo.h may use these. */
typedef struct __attribute__((may_alias)) albedo_heap_head {
  char *top, *limit, *young_start;
  size_t young_bytes;
} albedo_heap_head;

enum { ALBEDO_EDEN_STEP = 128 << 10 };          /* the bytes of eden that are zeroed at once, which fit the L2 cache */
enum { ALBEDO_GENERATION_ALIGNMENT = 2 << 20 }; /* no aligned block of this size is both young and old */

typedef struct albedo_runtime_head {
  albedo_heap_head *heap; /* under stress, one that is always full */
  uint64_t epoch; /* from 1; incremented whenever a stub, a selected method or a shape may have become invalid */
} albedo_runtime_head;

struct albedo_call_descriptor;

typedef struct albedo_call_cache {
  uint64_t epoch;
  uint32_t shape;
  uint8_t count;
  bool accessible;
  int (*entry)(void *context, void *arguments, const struct albedo_call_descriptor *descriptor, albedo_method *target,
               void *receiver);
  const struct albedo_call_descriptor *descriptor;
  albedo_method *target;
  void *call_runtime;
} albedo_call_cache;

typedef struct albedo_class_head {
  uint64_t header;
  size_t bytes; /* SIZE_MAX unless the class is initialized and has no initial values */
} albedo_class_head;

typedef enum albedo_root_scan { ALBEDO_SCAN_DIRTY, ALBEDO_SCAN_LOADERS, ALBEDO_SCAN_DICTIONARY } albedo_root_scan;
typedef enum albedo_cache { ALBEDO_CACHE_HASHED, ALBEDO_CACHE_LINEAR, ALBEDO_CACHE_NONE } albedo_cache;

#define ALBEDO_NEVER UINT64_MAX

/* Start from albedo_default_options(). Sizes are bytes. The first three are fixed once a runtime is open. */
typedef struct albedo_options {
  uint64_t heap;
  uint64_t young; /* 0, or the default in a heap too small for it, means a third of `heap`, up to the default */
  uint64_t survivor_ratio;
  uint64_t tenuring_threshold;
  uint64_t gc_threads;
  uint64_t metaspace;
  uint64_t max_metaspace;       /* or ALBEDO_NEVER */
  uint64_t dictionary_buckets;  /* ALBEDO_NEVER lets the table grow */
  uint64_t inflation_threshold; /* or ALBEDO_NEVER */
  uint64_t soft_ref_ms_per_mb;
  albedo_root_scan root_scan;
  albedo_cache method_cache;
  bool class_unloading;
  bool record_chain; /* record every loader that a request passed through, not only the first and the definer */
  bool stress;
  bool young_unloading; /* with class_unloading: scavenges also unload the loaders that have defined no class */
  const char
      *jdk; /* NULL, or the home directory of a JDK, whose classes the boot loader then defines. Fixed, and copied */
} albedo_options;

/* A reference that a JVM would fail to link. A source is a jar, a directory or a JDK's module, or NULL for none. */
typedef struct albedo_linkage_error {
  albedo_status kind;
  const char *message;
  const char *referrer_class, *referrer_source;
  const char *referrer_method;              /* the first that makes the reference, or NULL */
  const char *target_class, *target_source; /* the class at fault, which may be a supertype of the one referred to */
  const char *target_member;                /* "a.B#m(int):void", or NULL */
  const char *working_copy;                 /* the source of a shadowed copy with which the reference would link */
} albedo_linkage_error;

typedef struct albedo_shadowed_class {
  const char *name, *code_source, *shadowed_source;
  bool is_identical;
} albedo_shadowed_class;

typedef struct albedo_linkage_report {
  const albedo_linkage_error *errors;
  const albedo_shadowed_class *shadowed_classes;
  const char *const *missing_paths; /* entries of the classpath that do not exist */
  size_t error_count, shadowed_class_count, missing_path_count;
  size_t class_count, reference_count;
  size_t unchecked_count; /* references to the JDK's classes, in a runtime without the option `jdk` */
} albedo_linkage_report;

/* Any status but ALBEDO_OK ends the work, and passes through. */
typedef albedo_status (*albedo_progress_callback)(void *data, size_t done_count, size_t total_count);

#endif
