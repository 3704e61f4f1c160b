/* The worker's end of the protocol that harness/process.lua describes. */
#ifndef BENCH_SERVE_H
#define BENCH_SERVE_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Totals for one request. A workload that leaves `seconds` at 0 is timed from start to end. */
typedef struct Sample {
  double seconds, collecting, bytes, retained;
} Sample;

static inline double get_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline void serve_requests(long (*workload)(long count, Sample *sample)) {
  char line[32];
  puts("ready");
  while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
    long count = strtol(line, NULL, 10);
    Sample sample = {0};
    double start = get_seconds();
    long result = workload(count, &sample);
    if (sample.seconds == 0) sample.seconds = get_seconds() - start;
    printf("result=%ld seconds=%.9f collecting=%.9f bytes=%.0f retained=%.0f\n", result, sample.seconds,
           sample.collecting, sample.bytes, sample.retained);
  }
}

#endif
