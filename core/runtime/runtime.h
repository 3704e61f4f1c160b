/* One runtime: the state of every layer, and its lifecycle. Objects move and classes unload only in the functions that
   say they collect or run hooks. */
#ifndef ALBEDO_RUNTIME_RUNTIME_H
#define ALBEDO_RUNTIME_RUNTIME_H

#include "albedo.h"
#include "invoke/upcall.h"
#include "reflect/cache.h"
#include "runtime/collect.h"
#include "runtime/foreign.h"
#include "runtime/gc_policy.h"
#include "runtime/references.h"
#include "runtime/strings.h"

/* Runs when `loader` unloads, or when the runtime closes. The embedder allocates and extends it. */
typedef struct UnloadCallback {
  struct UnloadCallback *next;
  Loader *loader;
  void (*on_unload)(struct UnloadCallback *unload_callback);
} UnloadCallback;

typedef struct albedo_runtime {
  union {
    Universe universe;
    ClassLoaderGraph loader_graph;
  };
  ReflectionCache reflection_cache;
  CallRuntime call_runtime;
  StringTable strings;
  ForeignTable foreign;
  Class *top_level_class; /* the caller outside any method */
  UnloadCallback *unload_callbacks;
  Object *temporary_root;        /* one temporary root for the embedder */
  Object **locals, **locals_top; /* a stack of roots, whose memory the embedder provides */
  GcPolicy gc_policy;
  SoftPolicy soft_policy;
  double pending_survivor_bytes; /* the remainder of runtime_churn's surviving share, carried to the next array */
  GcHistory gc_history;
  CallbackSet callbacks;
  struct albedo_runtime *next_retained; /* in the list of closed runtimes that another thread may still call */
} Runtime;

static inline Runtime *runtime_of(Universe *universe) { return (Runtime *)universe; }

/* `bytes` is at least the size of a Runtime, for an owner that extends it. */
Status runtime_open(const albedo_options *options, size_t bytes, Error *error, Runtime **opened);
void runtime_close(Runtime *runtime);
Status runtime_configure(Runtime *runtime, const albedo_options *requested);
Status runtime_verify(Runtime *runtime);
albedo_stats runtime_get_stats(const Runtime *runtime);

/* Frees the reflection data, the accessors and the library references of `klass` and its array classes. */
void runtime_release_class_data(Runtime *runtime, Class *klass);

static inline size_t get_used_heap_bytes(const HeapUsage *usage) { return usage->eden + usage->survivor + usage->old; }

/* An estimate of the metadata of a class with `count` members, for runtime_ensure_capacity. */
static inline size_t estimate_class_metadata(size_t count) { return 512 + 256 * count; }

/* Runs hooks. */
Status runtime_define(Runtime *runtime, Loader *loader, StringView header, MemberSpec *specs, size_t count,
                      Loader *loader_data, Class **klass);

void runtime_add_unload_callback(Runtime *runtime, UnloadCallback *unload_callback);

/* Makes the next safepoint run a full collection. */
static inline void runtime_request_full_gc(Runtime *runtime) {
  runtime->gc_policy.metaspace_gc_threshold = runtime->gc_policy.metadata_trigger = 0;
}

static inline bool runtime_has_capacity(Runtime *runtime, size_t heap_bytes, size_t metadata_bytes) {
  return runtime->universe.memory.bytes + metadata_bytes < runtime->gc_policy.metadata_trigger &&
         !(metadata_bytes && runtime->universe.jdk_profile) && heap_has_capacity(runtime->universe.heap, heap_bytes);
}

/* A safepoint: collects if that is necessary to allocate `heap_bytes` and about `metadata_bytes`. Runs hooks. */
static inline Status runtime_ensure_capacity(Runtime *runtime, size_t heap_bytes, size_t metadata_bytes) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (LIKELY(runtime_has_capacity(runtime, heap_bytes, metadata_bytes))) return ALBEDO_OK;
  return runtime_ensure_capacity_slow(runtime, heap_bytes, metadata_bytes);
}

#endif
