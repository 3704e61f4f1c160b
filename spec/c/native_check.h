/* Helpers shared by the tests of stubs, the code cache and libraries. */
#ifndef ALBEDO_SPEC_NATIVE_CHECK_H
#define ALBEDO_SPEC_NATIVE_CHECK_H

#include "base/string_view.h"
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

static inline uint64_t random_word() {
  static uint64_t count;
  return hash_mix(++count, 0);
}

static inline unsigned random_below(size_t limit) { return (unsigned)(random_word() % limit); }

/* Counts the lines of /proc/self/maps that contain `text`. */
static inline size_t count_mappings(const char *text) {
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps);
  size_t count = 0;
  for (char line[4096]; fgets(line, sizeof line, maps);) count += strstr(line, text) != nullptr;
  fclose(maps);
  return count;
}

static inline _Unwind_Reason_Code match_return_address(struct _Unwind_Context *frame, void *address) {
  if (_Unwind_GetIP(frame) != *(uintptr_t *)address) return _URC_NO_REASON;
  *(uintptr_t *)address = 0;
  return _URC_NORMAL_STOP;
}

static inline bool can_unwind_to(void *return_address) {
  uintptr_t remaining = (uintptr_t)return_address;
  _Unwind_Backtrace(match_return_address, &remaining);
  return remaining == 0;
}

#endif
