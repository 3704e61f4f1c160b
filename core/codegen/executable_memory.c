#include "codegen/executable_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#ifndef PR_GET_MDWE
#define PR_GET_MDWE 66 /* memory-deny-write-execute, since Linux 6.3 */
#endif

static constexpr char PERMISSION_DENIED[] = "the system refuses executable memory";

static const char *describe_errno() {
  return errno == ENOMEM ? "the system has no memory left for code" : PERMISSION_DENIED;
}

static void flush_instruction_cache(uint8_t *destination, size_t bytes) {
  __builtin___clear_cache((char *)destination, (char *)destination + bytes);
}

const char *executable_memory_map(size_t bytes, size_t alignment, PageRange *pages) {
  uint8_t *start = mmap(nullptr, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return describe_errno();
  if (alignment) {
    size_t leading_bytes = -(uintptr_t)start & (alignment - 1);
    if (leading_bytes) munmap(start, leading_bytes);
    start += leading_bytes;
    munmap(start + bytes, alignment - leading_bytes);
    madvise(start, bytes, MADV_NOHUGEPAGE); /* otherwise the first write could commit a 2 MiB huge page */
  }
  *pages = (PageRange){start, bytes};
  return nullptr;
}

void executable_memory_unmap(PageRange pages) { munmap(pages.start, pages.bytes); }

const char *executable_memory_protect(PageRange pages) {
  return mprotect(pages.start, pages.bytes, PROT_READ | PROT_EXEC) ? describe_errno() : nullptr;
}

void executable_memory_discard(PageRange pages) { madvise(pages.start, pages.bytes, MADV_DONTNEED); }

/* MADV_RANDOM has no effect of its own here. It keeps `pages` in a separate kernel mapping (VMA), so that mprotect
   does not split and merge mappings on every write. */
void executable_memory_advise_writes(PageRange pages, bool is_written_often) {
  madvise(pages.start, pages.bytes, is_written_often ? MADV_RANDOM : MADV_NORMAL);
}

/* A process can forbid new executable memory destination any time. `pages` could then become writable, but never
   executable again. A redundant mprotect detects a seccomp filter; MDWE permits that call, so it is queried separately.
 */
static bool can_restore_execute_permission(PageRange pages) {
  return !executable_memory_protect(pages) && prctl(PR_GET_MDWE, 0L, 0L, 0L, 0L) <= 0;
}

const char *executable_memory_write(PageRange pages, uint8_t *destination, const void *code, size_t bytes) {
  if (!can_restore_execute_permission(pages)) return PERMISSION_DENIED;
  if (mprotect(pages.start, pages.bytes, PROT_READ | PROT_WRITE)) return describe_errno();
  memcpy(destination, code, bytes);
  flush_instruction_cache(destination, bytes);
  return executable_memory_protect(pages);
}

const char *executable_memory_replace(PageRange pages, uint8_t *destination, const void *code, size_t bytes) {
  PageRange copy = {};
  const char *reason = executable_memory_map(pages.bytes, 0, &copy);
  if (!copy.start) return reason;
  memcpy(copy.start, pages.start, pages.bytes);
  memcpy(copy.start + (destination - pages.start), code, bytes);
  flush_instruction_cache(copy.start, copy.bytes);
  reason = executable_memory_protect(copy);
  if (!reason && mremap(copy.start, copy.bytes, copy.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages.start) == MAP_FAILED)
    reason = describe_errno();
  if (reason)
    executable_memory_unmap(copy);
  else
    flush_instruction_cache(destination, bytes);
  return reason;
}
