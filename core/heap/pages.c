#include "heap/pages.h"

#include <string.h>
#include <sys/mman.h>

/* For a shorter range, the system call and the later page faults cost more than the memory saves. */
static constexpr size_t RELEASE_MIN_BYTES = 1 << 20;

void *pages_reserve(size_t bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void pages_free(void *start, size_t bytes) { munmap(start, bytes); }

void pages_prefer_huge(void *start, size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

void pages_populate(void *start, size_t bytes) {
  size_t head = (uintptr_t)start % PAGE_BYTES;
  madvise((char *)start - head, size_round_up(head + bytes, PAGE_BYTES), MADV_POPULATE_WRITE);
}

static size_t get_bytes_to_page_boundary(void *start) {
  return (size_t)(address_round_up(start, PAGE_BYTES) - (char *)start);
}

bool pages_release(void *start, size_t bytes) {
  if (bytes < RELEASE_MIN_BYTES) return false;
  size_t head = get_bytes_to_page_boundary(start);
  return madvise((char *)start + head, size_round_down(bytes - head, PAGE_BYTES), MADV_DONTNEED) == 0;
}

void pages_clear(void *start, size_t bytes) {
  if (pages_release(start, bytes)) {
    size_t head = get_bytes_to_page_boundary(start), tail = (bytes - head) % PAGE_BYTES;
    memset((char *)start + bytes - tail, 0, tail);
    bytes = head;
  }
  memset(start, 0, bytes);
}
