#include "runtime/options.h"

#include "heap/heap.h"

#include <inttypes.h>
#include <string.h>

static constexpr uint64_t KIB = 1 << 10;
static constexpr uint64_t MIB = KIB << 10;
static constexpr uint64_t GIB = MIB << 10;
static constexpr uint64_t TIB = GIB << 10;
static constexpr uint64_t DEFAULT_YOUNG_BYTES = 32 * MIB;

#define MEMBER(name) #name, offsetof(albedo_options, name)

/* The HotSpot counterparts of the last two are C ints. */
const NumericOption numeric_options[NUMERIC_OPTION_COUNT] = {
    {MEMBER(heap), GIB, MIB, TIB, .is_fixed = true},
    {MEMBER(young), DEFAULT_YOUNG_BYTES, 64 * KIB, TIB / 4 * 3, .is_fixed = true},
    {MEMBER(survivor_ratio), 8, 1, 1024, .is_fixed = true},
    {MEMBER(tenuring_threshold), 6, 0, .maximum = HEADER_MAX_AGE},
    {MEMBER(gc_threads), 1, 1, .maximum = HEAP_MAX_WORKERS},
    {MEMBER(metaspace), 256 * MIB, 1, TIB, .is_clamped = true},
    {MEMBER(max_metaspace), ALBEDO_NEVER, 1, TIB, .allows_never = true, .is_clamped = true},
    {MEMBER(dictionary_buckets), ALBEDO_NEVER, 1, 1 << 30, .allows_never = true},
    {MEMBER(inflation_threshold), 15, 0, INT32_MAX, .allows_never = true, .is_clamped = true},
    {MEMBER(soft_ref_ms_per_mb), 1000, 0, INT32_MAX, .is_clamped = true},
};

albedo_options options_get_defaults() {
  albedo_options options = {
      .root_scan = ALBEDO_SCAN_DIRTY, .method_cache = ALBEDO_CACHE_HASHED, .class_unloading = true};
  for (size_t i = 0; i < NUMERIC_OPTION_COUNT; i++)
    *options_locate_value(&options, &numeric_options[i]) = numeric_options[i].default_value;
  return options;
}

uint64_t options_get_default_young(uint64_t heap_bytes) {
  uint64_t third = heap_bytes / 3 / KIB * KIB;
  return third < DEFAULT_YOUNG_BYTES ? third : DEFAULT_YOUNG_BYTES;
}

static Status check_range(const char *name, uint64_t value, uint64_t minimum, uint64_t maximum, Error *error) {
  if (value >= minimum && value <= maximum) return ALBEDO_OK;
  return FORMAT_ERROR(error, ALBEDO_ILLEGAL_ARGUMENT, "%s must be from %" PRIu64 " to %" PRIu64 ", not %" PRIu64, name,
                      minimum, maximum, value);
}

static Status resolve_number(albedo_options *options, const NumericOption *option, Error *error) {
  uint64_t *value = options_locate_value(options, option);
  uint64_t maximum = value == &options->young ? options_get_max_young(options->heap) : option->maximum;
  if (option->allows_never && *value == ALBEDO_NEVER) return ALBEDO_OK;
  if (option->is_clamped && *value < option->minimum) *value = option->minimum;
  if (option->is_clamped && *value > maximum) *value = maximum;
  return check_range(option->name, *value, option->minimum, maximum, error);
}

static Status check_fixed_options(albedo_options requested, albedo_options current, Error *error) {
  for (const NumericOption *option = numeric_options; option < numeric_options + NUMERIC_OPTION_COUNT; option++)
    if (option->is_fixed && *options_locate_value(&requested, option) != *options_locate_value(&current, option))
      return FORMAT_ERROR(error, ALBEDO_ILLEGAL_ARGUMENT, "%s is fixed once a runtime is open", option->name);
  if (requested.jdk != current.jdk && (!requested.jdk || !current.jdk || strcmp(requested.jdk, current.jdk) != 0))
    return FORMAT_ERROR(error, ALBEDO_ILLEGAL_ARGUMENT, "jdk is fixed once a runtime is open");
  return ALBEDO_OK;
}

Status options_resolve(albedo_options *options, const albedo_options *current, Error *error) {
  if (options->young == 0 ||
      (options->young == DEFAULT_YOUNG_BYTES && options->young > options_get_max_young(options->heap)))
    options->young = options_get_default_young(options->heap);
  for (size_t i = 0; i < NUMERIC_OPTION_COUNT; i++) TRY(resolve_number(options, &numeric_options[i], error));
  TRY(check_range("root_scan", options->root_scan, 0, ALBEDO_SCAN_DICTIONARY, error));
  TRY(check_range("method_cache", options->method_cache, 0, ALBEDO_CACHE_NONE, error));
  return current ? check_fixed_options(*options, *current, error) : ALBEDO_OK;
}
