#include "native.h"

#include <stdarg.h>
#include <string.h>

Workload *workloads;
albedo_runtime *vm;
albedo_class *int_type;
const albedo_member small_members[SMALL_MEMBER_COUNT] = {
    {.declaration = "public int x"},
    {.declaration = "public int y"},
    {.declaration = "public int step(Small this, int from)", .function = (albedo_function)point_step}};

static char **arguments;
static const Workload *selected_workload;

static const char *get_text_setting(const char *key) {
  size_t length = strlen(key);
  for (int i = 0; arguments[i]; i++) {
    if (strncmp(arguments[i], key, length) == 0 && arguments[i][length] == '=') return arguments[i] + length + 1;
    if (i < 2 && !strchr(arguments[i], '=') && strcmp(key, i == 0 ? "size" : "depth") == 0) return arguments[i];
  }
  return NULL;
}

long get_setting(const char *key, long default_value) {
  const char *text = get_text_setting(key);
  return text ? strtol(text, NULL, 10) : default_value;
}

void exit_with_status(albedo_status status) {
  printf("%s: %s\n", albedo_status_name(status), vm ? albedo_message(vm) : "no runtime");
  exit(1);
}

char *format_text(const char *pattern, ...) {
  char *text;
  va_list values;
  va_start(values, pattern);
  if (vasprintf(&text, pattern, values) < 0) exit_with_status(ALBEDO_OUT_OF_MEMORY);
  va_end(values);
  return text;
}

albedo_loader *create_loader(albedo_loader *parent) {
  albedo_loader *loader;
  check_status(albedo_new_loader(vm, &(albedo_loader_options){.parent = parent}, &loader));
  return loader;
}

albedo_class *define_class(albedo_loader *loader, const char *header, const albedo_member *members, size_t count) {
  albedo_class *klass;
  check_status(albedo_define(vm, loader ? loader : albedo_app_loader(vm), header, members, count, &klass));
  return klass;
}

albedo_object *allocate_object(albedo_class *klass) {
  albedo_object *object;
  check_status(albedo_allocate(vm, klass, &object));
  return object;
}

double measure_young_pause(void) {
  for (uint64_t before = albedo_get_stats(vm).young_collections;;) {
    double start = get_seconds();
    check_status(albedo_churn(vm, 4096));
    double pause = get_seconds() - start;
    if (albedo_get_stats(vm).young_collections != before) return pause;
  }
}

/* Sizes are in MiB. */
static albedo_options parse_options(void) {
  albedo_options options = albedo_default_options();
  options.heap = (uint64_t)get_setting("heap", (long)(options.heap >> 20)) << 20;
  options.young = (uint64_t)get_setting("young", (long)(options.young >> 20)) << 20;
  options.metaspace = (uint64_t)get_setting("metaspace", (long)(options.metaspace >> 20)) << 20;
  options.gc_threads = get_setting("gc_threads", 1);
  if (get_setting("generic", 0)) options.inflation_threshold = ALBEDO_NEVER;
  const char *scan = get_text_setting("root_scan");
  if (scan && strcmp(scan, "loaders") == 0) options.root_scan = ALBEDO_SCAN_LOADERS;
  if (scan && strcmp(scan, "dictionary") == 0) options.root_scan = ALBEDO_SCAN_DICTIONARY;
  return options;
}

static long run_selected_workload(long count, Sample *sample) {
  albedo_stats before = albedo_get_stats(vm);
  double start = get_seconds();
  long result = selected_workload->run(count, sample);
  if (sample->seconds == 0) sample->seconds = get_seconds() - start;
  albedo_stats after = albedo_get_stats(vm);
  sample->bytes = (double)(after.allocated_bytes - before.allocated_bytes);
  sample->collecting = after.collection_seconds - before.collection_seconds;
  return result;
}

int main(int argc, char **argv) {
  for (const Workload *workload = workloads; workload && argc > 1; workload = workload->next)
    if (strcmp(workload->name, argv[1]) == 0) selected_workload = workload;
  if (!selected_workload) {
    puts("usage: native workload [size [depth]] [key=value]...");
    return 2;
  }
  arguments = argv + 2;
  albedo_options options = parse_options();
  check_status(albedo_open(&options, &vm, NULL, 0));
  check_status(albedo_type(vm, albedo_app_loader(vm), "int", &int_type));
  selected_workload->prepare();
  serve_requests(run_selected_workload);
  albedo_close(vm);
}
