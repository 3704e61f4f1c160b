/* The clock for measuring durations. */
#ifndef ALBEDO_BASE_CLOCK_H
#define ALBEDO_BASE_CLOCK_H

#include <time.h>

static inline double get_monotonic_seconds() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
