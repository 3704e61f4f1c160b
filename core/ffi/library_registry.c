#include "ffi/library_registry.h"

#include "ffi/library_symbols.h"

#include <pthread.h>
#include <stdlib.h>

static struct {
  pthread_mutex_t mutex;
  Library *newest;
  CallState *call_states;
  uint64_t load_count, sweep_threshold;
} registry = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

void library_registry_lock() { pthread_mutex_lock(&registry.mutex); }
void library_registry_unlock() { pthread_mutex_unlock(&registry.mutex); }

Library *library_registry_get_newest() { return registry.newest; }

void library_destroy(Library *library) {
  ASSERT(!library->is_resident);
  if (library->handle) {
    library_symbols_release(library->handle);
    dlclose(library->handle);
  }
  free(library->absolute_path);
  free(library->link_name);
  free(library);
}

static bool has_active_call() {
  const CallState *calls = registry.call_states;
  while (calls && !calls_get_innermost(calls)) calls = calls->next;
  return calls;
}

/* Unlinks every such library before the first dlclose, whose destructors may change the registry. */
static void unload_unreferenced() {
  bool must_defer = has_active_call();
  size_t deferred_count = 0;
  Library *unlinked = nullptr;
  for (Library **link = &registry.newest, *library; (library = *link);) {
    if (library->reference_count ||
        (must_defer && (library->has_escaped || deferred_count++ < MAX_DEFERRED_LIBRARIES))) {
      link = &library->next;
      continue;
    }
    *link = library->next;
    library->next = unlinked;
    unlinked = library;
  }
  for (Library *next; unlinked; unlinked = next) {
    next = unlinked->next;
    library_destroy(unlinked);
  }
}

void library_set_resident(Library *library, bool is_resident) {
  library->reference_count += (size_t)is_resident - (size_t)library->is_resident;
  library->is_resident = is_resident;
}

static void sweep_registry() {
  size_t resident_count = 0;
  FOR_EACH_LIBRARY(library) {
    if (library->is_resident && library->absolute_path && image_is_stale(library->absolute_path, &library->identity))
      library_set_resident(library, false);
    resident_count += library->is_resident;
  }
  registry.sweep_threshold = registry.load_count + resident_count;
  unload_unreferenced();
}

/* A collection does not wait for another thread's dlopen. */
void libraries_sweep() {
  if (pthread_mutex_trylock(&registry.mutex)) return;
  sweep_registry();
  library_registry_unlock();
}

void libraries_register_calls(CallState *calls) {
  library_registry_lock();
  calls->next = registry.call_states;
  calls->link = &registry.call_states;
  if (calls->next) calls->next->link = &calls->next;
  registry.call_states = calls;
  library_registry_unlock();
}

void libraries_unregister_calls(CallState *calls) {
  library_registry_lock();
  *calls->link = calls->next;
  if (calls->next) calls->next->link = calls->link;
  library_registry_unlock();
}

bool libraries_is_innermost_call(const CallFrame *frame, const void *stack_top) {
  library_registry_lock();
  const CallState *calls = registry.call_states;
  uintptr_t span = (uintptr_t)frame - (uintptr_t)stack_top;
  while (calls && (uintptr_t)calls_get_innermost(calls) - (uintptr_t)stack_top >= span) calls = calls->next;
  library_registry_unlock();
  return !calls;
}

void pin_shared_object(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (handle) dlclose(handle);
}

void libraries_pin_self() {
  Dl_info own_object;
  if (dladdr(&registry, &own_object)) pin_shared_object(own_object.dli_fname);
}

void library_registry_add(Library *library) {
  ASSERT(library->handle && !library->reference_count);
  if (!registry.load_count) libraries_pin_self(); /* the registry must outlive the embedder's dlclose of Albedo */
  library->load_order = ++registry.load_count;
  library->next = registry.newest;
  registry.newest = library;
}

void library_registry_sweep_amortized() {
  if (registry.load_count > registry.sweep_threshold)
    sweep_registry();
  else
    unload_unreferenced();
}

/* One loaded object has an entry for each name by which it was opened. */
void library_close(Library *library) {
  library_registry_lock();
  FOR_EACH_LIBRARY(alias) {
    if (alias->handle == library->handle) library_set_resident(alias, false);
  }
  unload_unreferenced();
  library_registry_unlock();
}

size_t library_claim_mapped_bytes(Library *library) { return atomic_exchange(&library->unclaimed_bytes, 0); }

void library_mark_escaped(Library *library) { library->has_escaped = true; }

void library_retain(Library *library) {
  library_registry_lock();
  ASSERT(library->reference_count > 0);
  library->reference_count++;
  library_registry_unlock();
}

void library_release(Library *library) {
  if (!library) return;
  library_registry_lock();
  ASSERT(library->reference_count > (size_t)library->is_resident);
  if (--library->reference_count == 0) unload_unreferenced();
  library_registry_unlock();
}
