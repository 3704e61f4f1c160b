/* albedo.h: options, and then weak and soft references and events, in both tiers and under stress. */
#include "api_support.h"

static constexpr uint64_t MIB = 1 << 20;

static int get_seven() { return 7; }

static uint64_t get_resolved_young(uint64_t heap, uint64_t young) {
  albedo_options options = albedo_default_options();
  options.heap = heap;
  options.young = young;
  CHECK_OK(albedo_open(&options, &vm, nullptr, 0));
  CHECK_OK(albedo_set_options(vm, &options));
  young = albedo_get_options(vm).young;
  albedo_close(vm);
  return young;
}

static void test_options() {
  albedo_options options = albedo_default_options();
  char message[100];
  CHECK_EQUAL(options.young, 32 * MIB);
  CHECK_EQUAL(get_resolved_young(12 * MIB, options.young), 4 * MIB);
  CHECK_EQUAL(get_resolved_young(48 * MIB, options.young), 32 * MIB);
  CHECK_EQUAL(get_resolved_young(48 * MIB, 0), 16 * MIB);
  CHECK_EQUAL(get_resolved_young(options.heap, 0), 32 * MIB);
  options.heap = 16 * MIB;
  options.young = 13 * MIB;
  CHECK_STATUS(albedo_open(&options, &vm, message, sizeof message), ALBEDO_ILLEGAL_ARGUMENT);
  CHECK_CONTAINS(message, "young must be");
  options = albedo_default_options();
  options.gc_threads = 0;
  CHECK_STATUS(albedo_open(&options, &vm, message, sizeof message), ALBEDO_ILLEGAL_ARGUMENT);
  CHECK_CONTAINS(message, "gc_threads");
  options.gc_threads = 1;
  options.metaspace = 0;
  options.soft_ref_ms_per_mb = ALBEDO_NEVER;
  CHECK_OK(albedo_open(&options, &vm, nullptr, 0));
  options.survivor_ratio++;
  CHECK_ERROR(albedo_set_options(vm, &options), ALBEDO_ILLEGAL_ARGUMENT, "survivor_ratio is fixed");
  albedo_close(vm);
}

static void test_references() {
  albedo_object **object = albedo_push(vm, nullptr);
  albedo_weak *weak, *soft;
  CHECK_OK(albedo_allocate(vm, get_type("Object"), object));
  CHECK_OK(albedo_new_weak(vm, *object, &weak));
  CHECK_OK(albedo_scavenge(vm, nullptr));
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK_EQUAL(albedo_get_referent(vm, weak), *object);
  CHECK_OK(albedo_new_array(vm, get_type("int"), 3, object));
  albedo_object *array = *object;
  albedo_pop(vm, 1);
  CHECK_OK(albedo_new_soft(vm, array, &soft));
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK(!albedo_get_referent(vm, weak));
  CHECK_EQUAL(albedo_length(albedo_get_referent(vm, soft)), 3);

  albedo_options options = albedo_get_options(vm);
  options.soft_ref_ms_per_mb = 0;
  CHECK_OK(albedo_set_options(vm, &options));
  for (int i = 0; i < 3; i++) {
    CHECK_OK(albedo_collect(vm, nullptr));
    CHECK(albedo_get_referent(vm, soft));
  }
  for (int i = 0; i < 2; i++) CHECK_OK(albedo_collect(vm, nullptr));
  CHECK(!albedo_get_referent(vm, soft));
  albedo_release_weak(vm, weak);
  albedo_release_weak(vm, soft);
  albedo_release_weak(vm, nullptr);
  options.soft_ref_ms_per_mb = albedo_default_options().soft_ref_ms_per_mb;
  CHECK_OK(albedo_set_options(vm, &options));
}

static albedo_event take_event(albedo_event_kind expected_kind) {
  albedo_event event;
  CHECK(albedo_next_event(vm, &event));
  CHECK_EQUAL(event.kind, expected_kind);
  return event;
}

static void test_events() {
  const albedo_member member = {"public static int seven()", (albedo_function)get_seven, nullptr};
  albedo_loader *loader;
  albedo_class *klass;
  albedo_method_ref seven;
  albedo_weak *weak_class;
  albedo_event event;
  CHECK(!albedo_next_event(vm, &event));
  /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the invalid kind is the test */
  CHECK_ERROR(albedo_subscribe(vm, ALBEDO_EVENT_INFLATE + 1, true), ALBEDO_ILLEGAL_ARGUMENT, "albedo_event_kind");
  CHECK_OK(albedo_subscribe(vm, ALBEDO_EVENT_LOAD, true));
  CHECK_OK(albedo_subscribe(vm, ALBEDO_EVENT_UNLOAD, true));
  CHECK_OK(albedo_subscribe(vm, ALBEDO_EVENT_INFLATE, true));
  CHECK_OK(albedo_new_loader(vm, &(albedo_loader_options){.name = "plugin"}, &loader));
  CHECK_OK(albedo_define(vm, loader, "public class p.Seven", &member, 1, &klass));
  CHECK_OK(albedo_new_weak(vm, albedo_class_object(klass), &weak_class));
  CHECK_OK(albedo_get_method(vm, klass, ALBEDO_PUBLIC, "seven", nullptr, 0, &seven));
  for (int i = 0; i < 20; i++) CHECK_OK(albedo_invoke(vm, &seven, nullptr, nullptr, 0, nullptr));
  size_t code_bytes = albedo_get_accessor(vm, &seven).code_bytes;
  CHECK_OK(albedo_subscribe(vm, ALBEDO_EVENT_GC, true));
  albedo_event load = take_event(ALBEDO_EVENT_LOAD);
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK(!albedo_get_referent(vm, weak_class));
  CHECK_TEXT_EQUAL(load.class_name, "p.Seven");
  CHECK_TEXT_EQUAL(load.loader_name, "plugin");
  if (albedo_get_options(vm).inflation_threshold != ALBEDO_NEVER) {
    event = take_event(ALBEDO_EVENT_INFLATE);
    CHECK_TEXT_EQUAL(event.method_id, "p.Seven#seven():int");
    CHECK_EQUAL(event.code_bytes, code_bytes);
  }
  CHECK_TEXT_EQUAL(take_event(ALBEDO_EVENT_UNLOAD).class_name, "p.Seven");
  event = take_event(ALBEDO_EVENT_GC);
  CHECK(event.is_full);
  CHECK_TEXT_EQUAL(event.cause, "System.gc()");
  CHECK_EQUAL(event.collection.unloaded_classes, 1);
  CHECK_OK(albedo_scavenge(vm, nullptr));
  CHECK_OK(albedo_subscribe(vm, ALBEDO_EVENT_GC, false));
  CHECK_OK(albedo_scavenge(vm, nullptr));
  CHECK(!take_event(ALBEDO_EVENT_GC).is_full);
  CHECK(!albedo_next_event(vm, &event));
}

static void run_tests() {
  test_references();
  test_events();
}

int main() {
  test_options();
  run_in_each_mode(run_tests);
}
