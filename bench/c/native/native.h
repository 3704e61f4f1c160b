/* Albedo's C variant, written as an embedder would: `native workload [size [depth]] [key=value]...`. A workload returns
   `count` if every result was correct. One process runs one workload, so its fixtures are globals. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#include "bodies.h"
#include "serve.h"

#include <albedo.h>

enum { ROTATION = 8, SMALL_MEMBER_COUNT = 3 };

typedef struct Workload {
  const char *name;
  void (*prepare)(void);
  long (*run)(long count, Sample *sample);
  struct Workload *next;
} Workload;

extern Workload *workloads;
extern albedo_runtime *vm;
extern albedo_class *int_type;
/* The class that every variant defines: two fields and `int step(int)`. */
extern const albedo_member small_members[SMALL_MEMBER_COUNT];

/* The first two numbers on the command line are the settings "size" and "depth". */
long get_setting(const char *key, long default_value);
_Noreturn void exit_with_status(albedo_status status);

/* Ends the process on failure. Returns 1, so that a loop can count its successes. */
static inline int check_status(albedo_status status) {
  if (__builtin_expect(status != ALBEDO_OK, 0)) exit_with_status(status);
  return 1;
}

/* Returns a string that is never freed. */
char *format_text(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
albedo_loader *create_loader(albedo_loader *parent);
albedo_class *define_class(albedo_loader *loader, const char *header, const albedo_member *members, size_t count);
albedo_object *allocate_object(albedo_class *klass);

/* Allocates until eden is full, and times the allocation that collected, as the JDK's variant does. */
double measure_young_pause(void);

static inline long invoke_with_integer(albedo_method_ref *method, albedo_object *receiver, long from) {
  albedo_value argument = albedo_integer(from), result;
  check_status(albedo_invoke(vm, method, receiver, &argument, 1, &result));
  return result.as.integer;
}

/* Defines a workload; its body follows. `prepare` runs once, before the first sample. Aligning the code keeps loops
   of a few instructions comparable. */
#define WORKLOAD(name, prepare)                                                                                        \
  __attribute__((aligned(64))) static long run_##name(long count, Sample *sample);                                     \
  __attribute__((constructor)) static void register_##name(void) {                                                     \
    static Workload workload = {#name, prepare, run_##name, NULL};                                                     \
    workload.next = workloads;                                                                                         \
    workloads = &workload;                                                                                             \
  }                                                                                                                    \
  static long run_##name(long count, __attribute__((unused)) Sample *sample)

/* A workload that runs its statements for each `i`. The last is an expression that is 1 if the result is correct. */
#define LOOP(name, prepare, ...)                                                                                       \
  WORKLOAD(name, prepare) {                                                                                            \
    long correct_count = 0;                                                                                            \
    for (long i = 0; i < count; i++) correct_count += ({ __VA_ARGS__; });                                              \
    return correct_count;                                                                                              \
  }

#endif
