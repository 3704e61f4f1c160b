/* The process-wide list of libraries, which decides when each is unloaded. Private to library.c, which opens them. The
   caller of each function, other than the two for the lock, holds the lock. */
#ifndef ALBEDO_FFI_LIBRARY_REGISTRY_H
#define ALBEDO_FFI_LIBRARY_REGISTRY_H

#include "ffi/library.h"
#include "ffi/library_image.h"

#include <stdatomic.h>

/* The lock protects `next`, `reference_count` and `is_resident`. */
struct albedo_library {
  Library *next;
  void *handle;
  size_t reference_count; /* 0 while its unloading is deferred */
  bool is_resident, has_soname;
  atomic_bool has_escaped;
  atomic_size_t unclaimed_bytes;
  uint64_t load_order;
  ImageIdentity identity;
  char *absolute_path; /* nullptr unless it was opened by path */
  char *link_name;     /* the name by which dependents refer to it; nullptr unless it is a private copy */
  char name[];
};

/* The lock is recursive, since a library's constructor or destructor may call Albedo. */
void library_registry_lock();
void library_registry_unlock();

Library *library_registry_get_newest();
#define FOR_EACH_LIBRARY(library)                                                                                      \
  for (Library * (library) = library_registry_get_newest(); (library); (library) = (library)->next)

void library_registry_add(Library *library);
void library_set_resident(Library *library, bool is_resident);

/* Unloads and frees a library that is not in the registry. */
void library_destroy(Library *library);

/* Unloads the unreferenced libraries, and looks for replaced files at an amortized cost of one stat for each load. */
void library_registry_sweep_amortized();

/* Prevents the unloading of the shared object `name`, if it is loaded. */
void pin_shared_object(const char *name);

#endif
