/* The defaults, ranges and derived values of albedo_options, for every embedder. */
#ifndef ALBEDO_RUNTIME_OPTIONS_H
#define ALBEDO_RUNTIME_OPTIONS_H

#include "base/error.h"

/* Describes one uint64_t member of albedo_options. */
typedef struct NumericOption {
  const char *name;
  size_t offset;
  uint64_t default_value, minimum, maximum;
  bool allows_never; /* ALBEDO_NEVER is valid too */
  bool is_fixed;     /* it cannot change once a runtime is open */
  bool is_clamped;   /* a value out of range has the effect of the nearest bound, so options_resolve accepts it */
} NumericOption;

constexpr size_t NUMERIC_OPTION_COUNT = 10;
extern const NumericOption numeric_options[NUMERIC_OPTION_COUNT];

static inline uint64_t *options_locate_value(albedo_options *options, const NumericOption *option) {
  return (uint64_t *)((char *)options + option->offset);
}

albedo_options options_get_defaults();

/* The default and the maximum of `young` for a heap of `heap_bytes`. */
uint64_t options_get_default_young(uint64_t heap_bytes);
static inline uint64_t options_get_max_young(uint64_t heap_bytes) { return heap_bytes - heap_bytes / 4; }

/* Validates `options` and replaces its derived values. `current` is nullptr, or the options of an open runtime, whose
   fixed members must not change. */
Status options_resolve(albedo_options *options, const albedo_options *current, Error *error);

#endif
