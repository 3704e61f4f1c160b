/* Shared by the tests of albedo.h: one runtime, in each tier and with and without stress. */
#ifndef ALBEDO_SPEC_API_SUPPORT_H
#define ALBEDO_SPEC_API_SUPPORT_H

#include "albedo.h"
#include "check.h"

static albedo_runtime *vm;

#define CHECK_OK(call) CHECK_STATUS(call, ALBEDO_OK)
#define CHECK_ERROR(call, status, substring) (CHECK_STATUS(call, status), CHECK_CONTAINS(albedo_message(vm), substring))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void print_last_error() {
  if (vm) fprintf(stderr, "  last error: %s\n", albedo_message(vm));
}

static inline albedo_class *get_type(const char *name) {
  albedo_class *type;
  CHECK_OK(albedo_type(vm, albedo_app_loader(vm), name, &type));
  return type;
}

/* Calls `run_tests` with a new `vm` for each inflation threshold, without and with stress. */
static inline void run_in_each_mode(void (*run_tests)()) {
  static const uint64_t thresholds[] = {15, 0, ALBEDO_NEVER};
  check_failure_hook = print_last_error;
  for (unsigned mode = 0; mode < 2 * COUNT(thresholds); mode++) {
    CHECK_OK(albedo_open(nullptr, &vm, nullptr, 0));
    albedo_options options = albedo_get_options(vm);
    options.inflation_threshold = thresholds[mode / 2];
    options.stress = mode % 2;
    CHECK_OK(albedo_set_options(vm, &options));
    run_tests();
    CHECK_OK(albedo_verify(vm));
    albedo_close(vm);
    vm = nullptr;
  }
}

#endif
