#include "codegen/debug_info.h"

#include "codegen/gdb_jit.h"
#include "codegen/perf_jit.h"

#include <pthread.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libgcc exports these, but has no header */
void __register_frame_info(const void *eh_frame, void *object);
void *__deregister_frame_info(const void *eh_frame);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct DebugInfo {
  LIST_ENTRY(DebugInfo) link;
  GdbJitEntry gdb_entry;
  const void *eh_frame;         /* inside `symbol_file` */
  uintptr_t unwinder_object[7]; /* libgcc's `struct object`, whose size is fixed by the ABI of crtbegin.o */
  alignas(8) uint8_t symbol_file[];
};

/* More than one registration can allocate: a 256-byte node for each level of two B-trees. */
static constexpr size_t UNWINDER_RESERVE_BYTES = 8 << 10;

static pthread_mutex_t registry_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_registries() { pthread_mutex_lock(&registry_mutex); }

static void unlock_registries() { pthread_mutex_unlock(&registry_mutex); }

/* A child process must not inherit a registry in the middle of an update by another thread. */
[[gnu::constructor]] static void install_fork_handlers() {
  pthread_atfork(lock_registries, unlock_registries, unlock_registries);
}

/* libgcc does not check its own allocations. This leaves the allocator with a free block that satisfies them. */
static bool reserve_unwinder_memory() {
  void *volatile reserve = malloc(UNWINDER_RESERVE_BYTES); /* volatile, or the compiler removes the allocation */
  bool is_available = reserve != nullptr;
  free(reserve);
  return is_available;
}

DebugInfo *debug_info_register(DebugInfoList *list, const Assembler *assembler, const char *name, const void *code,
                               bool notifies_perf) {
  size_t symbol_file_bytes = gdb_jit_get_symbol_file_size(assembler, name);
  DebugInfo *info = malloc(sizeof *info + symbol_file_bytes);
  if (!info || !reserve_unwinder_memory()) {
    free(info);
    return nullptr;
  }
  *info = (DebugInfo){.gdb_entry = {.symbol_file = info->symbol_file, .symbol_file_bytes = symbol_file_bytes}};
  info->eh_frame = gdb_jit_write_symbol_file(info->symbol_file, assembler, name, code);
  LIST_INSERT_HEAD(list, info, link);
  lock_registries();
  __register_frame_info(info->eh_frame, info->unwinder_object);
  gdb_jit_register(&info->gdb_entry);
  if (notifies_perf) perf_jit_record_code(assembler, name, code);
  unlock_registries();
  return info;
}

void debug_info_unregister(DebugInfo *info) {
  lock_registries();
  gdb_jit_unregister(&info->gdb_entry);
  __deregister_frame_info(info->eh_frame);
  unlock_registries();
  LIST_REMOVE(info, link);
  free(info);
}

void debug_info_unregister_all(DebugInfoList *list) {
  for (DebugInfo *info = LIST_FIRST(list), *next; info; info = next) {
    next = LIST_NEXT(info, link);
    debug_info_unregister(info);
  }
}
