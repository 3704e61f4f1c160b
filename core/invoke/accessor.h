/* A resolved method has at most one accessor. It starts in the generic tier, and past the inflation threshold gets a
   stub, which a loader of its own owns. After the accessor is dropped, the next full collection unloads that loader.

   Under a profile, only reflective calls may make a loader, though a direct call still needs a stub to be fast. The
   accessor then owns its stub, as a JVM owns compiled code, and keeps it until the class unloads; an inflation adds the
   loader, and dropping the accessor removes only that. */
#ifndef ALBEDO_INVOKE_ACCESSOR_H
#define ALBEDO_INVOKE_ACCESSOR_H

#include "base/no_safepoint.h"
#include "base/vector.h"
#include "ffi/library.h"
#include "invoke/accessor_attachment.h"
#include "loading/loader_graph.h"
#include "stubs/stub_generator.h"

struct albedo_call_descriptor {
  Method *root;
  unsigned call_flags; /* the embedder's */
};

typedef struct StubLoader {
  Loader loader;
  CodeBlock code;
} StubLoader;

typedef struct Accessor {
  CallDescriptor descriptor;
  struct Accessor *next; /* of the same class */
  uint64_t calls;
  uint64_t retry_call_count;  /* after an inflation that ran out of memory: `calls` at the next attempt */
  uint64_t reflective_calls;  /* under a profile: those of invoke and new_instance, up to the inflation */
  StubLoader *stub;           /* if the accessor owns it, only its `code` is set */
  Loader *loader;             /* of the inflation, or the owner of a hidden LambdaForm class, or nullptr */
  const char *failure_reason; /* why no stub could be made */
  void *ffi_signature;        /* libffi's, made at the first generic call of a C body */
} Accessor;

/* The library of a replaced body. A call that began between the two epochs may still be running in it. */
typedef struct RetiredLibrary {
  Library *library;
  uint64_t start_epoch, end_epoch;
  const Class *retaining_class; /* the class of the replaced method if that has a `ref` result, else nullptr */
} RetiredLibrary;

typedef struct CallRuntime {
  CallState calls;
  ClassLoaderGraph *loader_graph;
  Convention convention;
  CodeCache *code;
  uint64_t inflations;
  Symbol *stub_loader_name, *method_stub_name, *constructor_stub_name;
  VECTOR(RetiredLibrary) retired_libraries;
} CallRuntime;

/* The heap bytes that an inflation allocates. */
constexpr size_t INFLATION_BYTES = sizeof(LoaderMirror);

/* Creates the accessor of `method` if it has none. */
Status accessor_ensure(Method *method);

/* Whether the next counted call of `method` attempts inflation, and so needs INFLATION_BYTES of capacity. */
static inline bool accessor_should_inflate(const CallRuntime *call_runtime, const Method *method) {
  const Accessor *accessor = method_get_accessor(method);
  if ((accessor ? accessor->calls : 0) < call_runtime->loader_graph->universe.options.inflation_threshold) return false;
  return !method->member.owner->hidden &&
         !(accessor && (accessor->stub || accessor->failure_reason || accessor->calls < accessor->retry_call_count));
}

/* Counts a call of the linked `method`, and inflates it past the threshold. `*use_stub` says whether this call should
   enter the stub: the one that crosses the threshold does not. */
Status accessor_count_call(CallRuntime *call_runtime, Method *method, bool *use_stub);

static inline bool accessor_owns_stub(const Accessor *accessor) {
  return accessor && accessor->stub && !accessor->stub->loader.object;
}

/* Whether a reflective call of `method` must be passed to accessor_count_reflective_call. */
static inline bool accessor_counts_reflective_calls(const Method *method) {
  if (LIKELY(!method->member.owner->universe->jdk_profile)) return false;
  const Accessor *accessor = method_get_accessor(method);
  return !accessor || !accessor->loader;
}

/* Counts a reflective call of the linked `method`, and past the threshold inflates it as the profile's JDK does. */
Status accessor_count_reflective_call(CallRuntime *call_runtime, Method *method);

/* What scripts see of an accessor. Under a profile, direct calls leave it all zero. */
typedef struct AccessorStatus {
  uint64_t calls;
  size_t code_bytes; /* 0 on the generic tier */
  Loader *loader;
} AccessorStatus;

AccessorStatus accessor_get_status(const Method *method);

/* Why the method has no stub, or nullptr if it has one. */
const char *accessor_get_reason(const CallRuntime *call_runtime, const Method *method);

/* Whether a method of `klass` has an accessor that accessors_drop could change. */
bool accessors_can_drop(const Class *klass);

/* Drops the accessors of `klass` that are unused, or all of them if `is_unloading`. Returns their count. */
size_t accessors_drop(CallRuntime *call_runtime, Class *klass, bool is_unloading);

#endif
