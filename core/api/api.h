/* The state and the helpers that the functions of albedo.h share. Each function that collects roots its arguments on
   the stack of local roots, and pops them when it returns. */
#ifndef ALBEDO_API_API_H
#define ALBEDO_API_API_H

#include "heap/handles.h"
#include "reflect/field.h"
#include "runtime/runtime.h"

constexpr ptrdiff_t MAX_LOCALS = 1 << 20;
constexpr ptrdiff_t LOCALS_RESERVE = 1 << 16; /* for the arguments of the API's own functions */

typedef struct HandlePool {
  VECTOR(Object **) free_slots; /* has capacity for every slot, so that a release cannot fail */
  VECTOR(HandleBlock *) blocks; /* sorted by address, to find the block of a handle */
} HandlePool;

/* A runtime that C code owns. */
typedef struct CRuntime {
  Runtime runtime;
  int error_number;
  HandlePool handles;
  const Class *initializing_class; /* of the innermost running initializer, or nullptr */
  bool has_returned_event;         /* the caller of albedo_next_event may still read the first event of the queue */
} CRuntime;

static inline CRuntime *get_c_runtime(Runtime *runtime) { return (CRuntime *)runtime; }

/* The class whose access a reflected member is checked for, or nullptr if it `is_accessible`. */
static inline const Class *get_checked_caller(const Runtime *runtime, bool is_accessible) {
  return is_accessible ? nullptr : runtime->top_level_class;
}

/* Roots `object`, which may be nullptr, until the enclosing RETURN_WITH_ROOT returns. */
static inline Object **push_local_root(Runtime *runtime, Object *object) {
  ASSERT(runtime->locals_top - runtime->locals < MAX_LOCALS + LOCALS_RESERVE);
  Object **slot = runtime->locals_top++;
  *slot = object;
  return slot;
}

static inline Object **push_value_roots(Runtime *runtime, const Value *values, size_t count) {
  Object **roots = runtime->locals_top;
  for (size_t i = 0; i < count; i++) push_local_root(runtime, value_get_object(&values[i]));
  return roots;
}

/* Updates `values` after a safepoint, from the `roots` that push_value_roots returned for them. */
static inline void restore_values(Object *const *roots, Value *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!roots[i]) continue;
    values[i].as.integer += (char *)roots[i] - (char *)value_get_object(&values[i]);
    values[i].owner = roots[i];
  }
}

static inline Status check_local_root_capacity(Runtime *runtime) {
  if (LIKELY(runtime->locals_top - runtime->locals <= MAX_LOCALS + LOCALS_RESERVE / 2)) return ALBEDO_OK;
  return SET_ERROR(&runtime->universe, ALBEDO_STACK_OVERFLOW, "calls nest too deeply");
}

/* The body of a function that collects: returns the status of `call`, during which `object` is in the slot `root`. */
#define RETURN_WITH_ROOT(runtime, object, call)                                                                        \
  do {                                                                                                                 \
    ASSERT_SAFEPOINT_ALLOWED();                                                                                        \
    TRY(check_local_root_capacity(runtime));                                                                           \
    Object **root = push_local_root(runtime, object);                                                                  \
    Status call_status = (call);                                                                                       \
    (runtime)->locals_top = root;                                                                                      \
    return call_status;                                                                                                \
  } while (0)

#define RETURN_WITH_LOADER_ROOTED(runtime, loader, call) RETURN_WITH_ROOT(runtime, (loader)->object, call)
#define RETURN_WITH_CLASS_ROOTED(runtime, klass, call) RETURN_WITH_ROOT(runtime, (klass)->loader_data->object, call)

/* The `find` hook. */
Status api_find_class(Universe *universe, Loader *loader, StringView name, Class **klass);

/* The hooks of those names. */
Status api_generate_bodies(Universe *universe, Class *klass);
Status api_construct_constant(Universe *universe, Field *constant, Method *constructor, Value *arguments);

/* The StubEntry of the generic tier. */
int api_enter_generic(void *context, void *arguments, const CallDescriptor *descriptor, Method *target, void *receiver);

#endif
