/* Lookup, inflation, and the life of loaders. Each workload mirrors the one of its name in peers/Peer.java. */
#include "native.h"

enum { GENERIC_CALLS = 15, MAX_AGE = 15 };

static albedo_class *existing_class, *leaf_class;
static char **names;
static long size;

static void prepare_fixtures(void) {
  size = get_setting("size", 0);
  existing_class = define_class(NULL, "public class Small", small_members, SMALL_MEMBER_COUNT);
}

static void prepare_shape(void) {
  size = get_setting("size", 0);
  albedo_member *members = calloc(size, sizeof *members);
  names = (char **)calloc(size, sizeof *names);
  for (long level = 0; level <= get_setting("depth", 0); level++) {
    for (long i = 0; i < size; i++)
      members[i] =
          (albedo_member){.declaration = format_text("public int m%ld_%ld(C%ld this, int from)", level, i, level),
                          .function = (albedo_function)point_step};
    leaf_class = define_class(
        NULL, format_text("public class C%ld extends %s", level, leaf_class ? albedo_class_name(leaf_class) : "Object"),
        members, size);
  }
  for (long i = 0; i < size; i++) names[i] = format_text("m0_%ld", i);
  free(members);
}

WORKLOAD(get_method, prepare_shape) {
  long found = 0;
  for (long i = 0, next = 0; i < count; i++, next = next + 1 == size ? 0 : next + 1) {
    albedo_method_ref method;
    check_status(albedo_get_method(vm, leaf_class, ALBEDO_PUBLIC, names[next], &int_type, 1, &method));
    found += method.method != NULL;
  }
  return found;
}

static double measure_live_bytes(void) {
  check_status(albedo_collect(vm, NULL));
  albedo_stats stats = albedo_get_stats(vm);
  return (double)(stats.heap_bytes + stats.metadata_bytes + stats.code_bytes);
}

/* Leaves the new loader on the stack of roots. */
static albedo_class *define_small_class(void) {
  albedo_loader *loader = create_loader(NULL);
  albedo_push(vm, albedo_loader_object(loader));
  return define_class(loader, "public class Small", small_members, SMALL_MEMBER_COUNT);
}

static long load_in_new_loaders(long count) {
  long found = 0;
  for (long i = 0; i < count; i++) {
    albedo_class *klass;
    check_status(albedo_load(vm, create_loader(NULL), "Small", &klass));
    found += klass == existing_class;
  }
  return found;
}

/* Call 16 generates the stub, and call 17 runs it. */
WORKLOAD(inflate, prepare_fixtures) {
  struct {
    albedo_method_ref method;
    albedo_object **object;
  } *calls = calloc(count, sizeof *calls);
  for (long i = 0; i < count; i++) {
    albedo_class *klass = define_small_class();
    calls[i].object = albedo_push(vm, allocate_object(klass));
    ((Point *)albedo_fields(*calls[i].object))->x = 1;
    check_status(albedo_get_method(vm, klass, ALBEDO_PUBLIC, "step", &int_type, 1, &calls[i].method));
    for (int call = 0; call < GENERIC_CALLS; call++) invoke_with_integer(&calls[i].method, *calls[i].object, 0);
  }
  double before = measure_live_bytes();
  uint64_t inflations = albedo_get_stats(vm).inflations;
  double start = get_seconds();
  long sum = 0;
  for (long i = 0; i < count; i++) {
    long first = invoke_with_integer(&calls[i].method, *calls[i].object, -1);
    sum += invoke_with_integer(&calls[i].method, *calls[i].object, first);
  }
  sample->seconds = get_seconds() - start;
  sample->retained = measure_live_bytes() - before;
  albedo_pop(vm, 2 * count);
  free(calls);
  return albedo_get_stats(vm).inflations - inflations == (uint64_t)count ? sum : -1;
}

WORKLOAD(load, prepare_fixtures) {
  check_status(albedo_collect(vm, NULL));
  double start = get_seconds();
  long found = load_in_new_loaders(count);
  sample->seconds = get_seconds() - start;
  return found;
}

WORKLOAD(define, prepare_fixtures) {
  double before = measure_live_bytes(), start = get_seconds();
  long defined = 0;
  for (long i = 0; i < count; i++) defined += define_small_class() != existing_class;
  sample->seconds = get_seconds() - start;
  sample->retained = measure_live_bytes() - before;
  albedo_pop(vm, count);
  return defined;
}

WORKLOAD(unload, prepare_fixtures) {
  check_status(albedo_collect(vm, NULL));
  for (long i = 0; i < count; i++) define_small_class();
  albedo_pop(vm, count);
  albedo_collection collection;
  double start = get_seconds();
  check_status(albedo_collect(vm, &collection));
  sample->seconds = get_seconds() - start;
  return (long)collection.unloaded_classes;
}

static void prepare_pause(void) {
  prepare_fixtures();
  if (load_in_new_loaders(size) != size) exit_with_status(ALBEDO_INTERNAL);
  for (long i = get_setting("handles", 0); i > 0; i--)
    if (!albedo_hold(vm, allocate_object(existing_class))) exit_with_status(ALBEDO_OUT_OF_MEMORY);
  for (int age = 0; age <= MAX_AGE; age++) measure_young_pause();
}

WORKLOAD(pause, prepare_pause) {
  for (long i = 0; i < count; i++) sample->seconds += measure_young_pause();
  albedo_stats stats = albedo_get_stats(vm);
  return stats.loaders > (uint64_t)size && stats.full_collections == 0 ? count : -1;
}
