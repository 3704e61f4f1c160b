#include "runtime/runtime.h"

#include "classpath/class_path.h"
#include "ffi/ffi_signature.h"
#include "heap/pointers.h"
#include "invoke/library_references.h"
#include "invoke/native_call.h"
#include "loading/constraints.h"
#include "loading/roots.h"
#include "loading/unload.h"
#include "runtime/boot.h"
#include "runtime/constants.h"
#include "runtime/options.h"

#include <stdlib.h>

static void trace_loader_mirror(void *, LoaderMirror *mirror, Tracer *tracer) {
  Loader *loader = mirror->structure;
  roots_trace_loader(loader, tracer);
  for (const Class *klass = loader->classes; klass; klass = klass->next) class_trace_static_pointers(klass, tracer);
  for (const Class *klass = loader->classes; klass; klass = klass->next)
    for (const Accessor *accessor = class_get_accessors(klass); accessor; accessor = accessor->next)
      if (accessor->loader) tracer->visit(tracer, &accessor->loader->object);
}

static void trace_pins(void *context, Tracer *tracer) {
  for (CallFrame *frame = ((Runtime *)context)->call_runtime.calls.innermost; frame; frame = frame->previous) {
    Object *receiver = frame_get_receiver(frame);
    tracer->visit(tracer, &receiver);
    for (size_t i = 0; i < frame->pin_count; i++) tracer->visit(tracer, &frame_get_pins(frame)[i]);
  }
}

static size_t scan_locals(void *context, Tracer *tracer) {
  Runtime *runtime = context;
  tracer->visit(tracer, &runtime->temporary_root);
  cache_visit_jdk_objects(&runtime->reflection_cache, tracer);
  for (Object **slot = runtime->locals; slot < runtime->locals_top; slot++) tracer->visit(tracer, slot);
  return (size_t)(runtime->locals_top - runtime->locals);
}

static size_t scan_young_locals(void *context, Tracer *tracer) {
  heap_scan_young_pointer_targets(((Runtime *)context)->universe.heap, tracer);
  return scan_locals(context, tracer);
}

static void scan_all_locals(void *context, Tracer *tracer) {
  heap_scan_all_pointer_targets(((Runtime *)context)->universe.heap, tracer);
  scan_locals(context, tracer);
}

static void sweep_pointer_targets(void *context) { heap_sweep_pointer_targets(((Runtime *)context)->universe.heap); }

/* An active call and an open callback keep their classes alive. */
static void scan_strong_locals(void *context, Tracer *tracer) {
  scan_locals(context, tracer);
  callbacks_trace(&((Runtime *)context)->callbacks, tracer);
  for (const CallFrame *frame = ((Runtime *)context)->call_runtime.calls.innermost; frame; frame = frame->previous)
    tracer->visit(tracer, &frame->target->member.owner->loader_data->object);
}

static void sweep_native_code(void *context) {
  callbacks_sweep(&((Runtime *)context)->callbacks);
  libraries_sweep();
}

void runtime_add_unload_callback(Runtime *runtime, UnloadCallback *unload_callback) {
  ASSERT(!unload_callback->loader->dead);
  unload_callback->loader->needs_full_unloading = true;
  unload_callback->next = runtime->unload_callbacks;
  runtime->unload_callbacks = unload_callback;
}

static void run_unload_callbacks(Runtime *runtime) {
  for (UnloadCallback **link = &runtime->unload_callbacks, *callback; (callback = *link);) {
    if (callback->loader->dead) {
      *link = callback->next;
      callback->on_unload(callback);
    } else {
      link = &callback->next;
    }
  }
}

void runtime_release_class_data(Runtime *runtime, Class *klass) {
  for (; klass; klass = klass->array_class) {
    accessors_drop(&runtime->call_runtime, klass, true);
    cache_drop(&runtime->reflection_cache, klass);
    release_class_libraries(&runtime->call_runtime, klass);
  }
}

static void release_dead_loaders(ClassLoaderGraph *loader_graph) {
  Runtime *runtime = runtime_of(&loader_graph->universe);
  run_unload_callbacks(runtime);
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    Loader *loader = get_loader_prefetching(loader_graph, i);
    if (!loader->dead) continue;
    if (loader->holds_stub && ((StubLoader *)loader)->code.entry)
      code_cache_release(runtime->call_runtime.code, ((StubLoader *)loader)->code);
    for (Class *klass = loader->classes; klass; klass = klass->next) {
      events_post_class(&loader_graph->events, EVENT_UNLOAD, klass);
      runtime_release_class_data(runtime, klass);
    }
  }
}

static Status initialize_runtime(Runtime *runtime, const albedo_options *options) {
  Universe *universe = &runtime->universe;
  ClassLoaderGraph *loader_graph = &runtime->loader_graph;
  universe->options = *options;
  TRY(options_resolve(&universe->options, nullptr, &universe->error));
  universe->options.dictionary_buckets = ALBEDO_NEVER;
  universe->head.epoch = 1;
  universe->memory.limit = SIZE_MAX;
  universe->linker = (Linker){loader_try_load, constraints_impose, constants_create};
  loader_graph->destroy_class_path = class_path_destroy;
  loader_graph->before_unloading = release_dead_loaders;
  runtime->reflection_cache.universe = universe;
  runtime->call_runtime.loader_graph = loader_graph;
  if (!gc_history_open(&runtime->gc_history)) return SET_NO_MEMORY_ERROR(&universe->error);
  runtime->reflection_cache.clock = runtime_get_soft_clock(runtime);
  runtime->soft_policy.free_heap_bytes = options->heap;
  TRY(heap_create(&universe->options, (HeapClient){runtime, trace_loader_mirror, trace_pins}, &universe->error,
                  &universe->heap));
  TRY(loader_graph_open(loader_graph));
  if (!(runtime->call_runtime.code = code_cache_create())) return SET_NO_MEMORY_ERROR(&universe->error);
  /* Unloading frees shapes, so the groups that read dead objects sweep first. */
  foreign_open(&runtime->foreign, universe);
  TRY(strings_open(&runtime->strings, universe));
  roots_register(loader_graph);
  heap_add_roots(universe->heap, (RootGroup){"stack", runtime, scan_young_locals, scan_strong_locals, scan_all_locals,
                                             .sweep_full = sweep_pointer_targets, .finish_full = sweep_native_code});
  TRY(boot_create(runtime));
  return runtime_configure(runtime, options);
}

Status runtime_open(const albedo_options *options, size_t bytes, Error *error, Runtime **opened) {
  ASSERT(bytes >= sizeof(Runtime));
  TRY(check_libffi_version(error));
  Runtime *runtime = calloc(1, bytes);
  if (!runtime) return SET_NO_MEMORY_ERROR(error);
  runtime->callbacks.call_runtime = &runtime->call_runtime;
  libraries_register_calls(&runtime->call_runtime.calls);
  Status status = initialize_runtime(runtime, options);
  if (status) {
    *error = runtime->universe.error;
    runtime_close(runtime);
  } else {
    *opened = runtime;
  }
  return status;
}

/* Keeps it reachable, so that a leak checker does not report it. */
static void retain_closed_runtime(Runtime *runtime) {
  static _Atomic(Runtime *) retained;
  runtime->next_retained = atomic_exchange(&retained, runtime);
}

void runtime_close(Runtime *runtime) {
  Universe *universe = &runtime->universe;
  ClassLoaderGraph *loader_graph = &runtime->loader_graph;
  universe->hooks = (Hooks){};
  loader_graph->events.is_subscribed[EVENT_UNLOAD] = false;
  while (loader_graph->events.first) events_drop(&loader_graph->events);
  libraries_unregister_calls(&runtime->call_runtime.calls);
  bool is_unused = callbacks_destroy(&runtime->callbacks);
  if (universe->heap) unload_all(loader_graph);
  ASSERT(!runtime->unload_callbacks);
  boot_destroy(runtime);
  release_retired_libraries(&runtime->call_runtime);
  strings_close(&runtime->strings);
  foreign_close(&runtime->foreign);
  memory_free(&universe->memory, runtime->call_runtime.retired_libraries.items);
  aliases_free(&universe->aliases, &universe->memory);
  loader_graph_close(loader_graph);
  if (is_unused && runtime->call_runtime.code) code_cache_destroy(runtime->call_runtime.code);
  if (universe->heap) heap_destroy(universe->heap);
  gc_history_close(&runtime->gc_history);
  if (is_unused)
    free(runtime);
  else
    retain_closed_runtime(runtime);
}

Status runtime_configure(Runtime *runtime, const albedo_options *requested) {
  Universe *universe = &runtime->universe;
  albedo_options options = *requested;
  TRY(options_resolve(&options, &universe->options, &universe->error));
  if (options.dictionary_buckets != universe->options.dictionary_buckets)
    TRY(dictionary_set_bucket_count(&runtime->loader_graph, options.dictionary_buckets));
  options.jdk = universe->options.jdk; /* the runtime's copy */
  universe->options = options;
  universe->head.epoch++;
  runtime_update_gc_trigger(runtime);
  return ALBEDO_OK;
}

Status runtime_verify(Runtime *runtime) {
  TRY(heap_verify(runtime->universe.heap, &runtime->universe.error));
  TRY(roots_verify(&runtime->loader_graph));
  return dictionary_verify(&runtime->loader_graph);
}

albedo_stats runtime_get_stats(const Runtime *runtime) {
  HeapUsage usage = heap_get_usage(runtime->universe.heap);
  return (albedo_stats){.loaders = count_visible_loaders(&runtime->loader_graph),
                        .classes = runtime->loader_graph.class_count,
                        .dictionary_entries = runtime->loader_graph.dictionary.count,
                        .allocated_bytes = usage.allocated,
                        .heap_bytes = get_used_heap_bytes(&usage),
                        .metadata_bytes = runtime_get_metadata_bytes(runtime),
                        .code_bytes = code_cache_get_used_bytes(runtime->call_runtime.code),
                        .inflations = runtime->call_runtime.inflations,
                        .cache_hits = runtime->reflection_cache.hits,
                        .cache_misses = runtime->reflection_cache.misses,
                        .young_collections = runtime->gc_history.young_count,
                        .full_collections = runtime->gc_history.full_count,
                        .collection_seconds = runtime->gc_history.total_seconds};
}

Status runtime_define(Runtime *runtime, Loader *loader, StringView header, MemberSpec *specs, size_t count,
                      Loader *loader_data, Class **klass) {
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(loader_define(&runtime->loader_graph, loader, header, specs, count, loader_data, klass));
  runtime_add_external_bytes(runtime, retain_class_libraries(*klass));
  return ALBEDO_OK;
}
