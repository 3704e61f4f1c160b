#include "base/assert.h"

#include <stdio.h>
#include <stdlib.h>

void report_failed_assertion(const char *condition, const char *file, int line) {
  fprintf(stderr, "albedo: %s:%d: assertion failed: %s\n", file, line, condition);
  abort();
}
