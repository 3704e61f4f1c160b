/* Bounds the work of overload resolution, default-method selection and redefinition, by counting member visits. */
#include "check.h"
#include "model/dispatch.h"
#include "model/instance.h"
#include "reflect/overloads.h"
#include "reflect/search.h"
#include "runtime/redefinition.h"
#include "runtime/runtime.h"

#include <albedo.h>

static constexpr unsigned SMALL_SIZE = 200;
static constexpr unsigned LARGE_SIZE = 4 * SMALL_SIZE;

static Runtime *runtime;
static char declarations[LARGE_SIZE][64];
static MemberSpec specs[LARGE_SIZE];

/* Formats the declaration of `specs[index]`. Its body is never called. */
#define SET_SPEC(index, ...)                                                                                           \
  (snprintf(declarations[index], sizeof *declarations, __VA_ARGS__),                                                   \
   specs[index] =                                                                                                      \
       (MemberSpec){.declaration = string_view_of(declarations[index]), .body.kind = IMPLEMENTATION_EMBEDDER})

static Class *define_class(const char *header, size_t member_count) {
  Class *klass;
  Loader *loader = runtime->loader_graph.app;
  CHECK_EQUAL(
      loader_define(&runtime->loader_graph, loader, string_view_of(header), specs, member_count, loader, &klass),
      ALBEDO_OK);
  return klass;
}

static Class *define_numbered_class(const char *prefix, unsigned number, size_t member_count) {
  char header[64];
  snprintf(header, sizeof header, "%s%u", prefix, number);
  return define_class(header, member_count);
}

static OverloadSet *create_overloads(Class *klass) {
  OverloadSet *set;
  CHECK_EQUAL(overloads_create(klass, symbol_find(&runtime->universe, string_view_of("m")), CALL_VIRTUAL, &set),
              ALBEDO_OK);
  return set;
}

static Status choose_overload(const OverloadSet *set, const Value *arguments, size_t argument_count, Method **chosen) {
  OverloadQuery query = {set->klass, set->klass, arguments, argument_count, 0};
  for (*chosen = nullptr; !*chosen;) TRY(overloads_choose(set, &query, chosen));
  return ALBEDO_OK;
}

/* Calls each of `size` overloads once, with an instance at `instance_index` and `other` as the other argument. */
static void call_each_overload(unsigned size, unsigned instance_index, Value other) {
  Value arguments[2] = {other, other};
  Class *types[size];
  for (unsigned i = 0; i < size; i++) types[i] = define_numbered_class("public class T", i, 0);
  for (unsigned i = 0; i < size; i++)
    SET_SPEC(i, instance_index ? "public void m(Object, T%u)" : "public void m(T%u, Object)", i);
  Class *klass = define_class("public class C", size);
  OverloadSet *set = create_overloads(klass);
  for (unsigned i = 0; i < size; i++) {
    Object *instance;
    Method *chosen;
    CHECK_EQUAL(instance_prepare(types[i]), ALBEDO_OK);
    CHECK_EQUAL(instance_create(types[i], &instance), ALBEDO_OK);
    arguments[instance_index] = value_from_reference(instance);
    CHECK_EQUAL(choose_overload(set, arguments, 2, &chosen), ALBEDO_OK);
    CHECK_EQUAL(&chosen->member, klass->members.items[i]);
  }
  memory_free(&runtime->universe.memory, set);
}

static void call_with_inexact_argument(unsigned size) { call_each_overload(size, 0, (Value){.kind = ALBEDO_TRUE}); }
static void call_with_null_first(unsigned size) { call_each_overload(size, 1, (Value){.kind = ALBEDO_NULL}); }
static void call_with_null_last(unsigned size) { call_each_overload(size, 0, (Value){.kind = ALBEDO_NULL}); }

/* Null is applicable to every overload, so one call loads all their parameter types. */
static void call_with_only_null(unsigned size) {
  for (unsigned i = 0; i < size; i++) define_numbered_class("public class T", i, 0);
  for (unsigned i = 0; i < size; i++) SET_SPEC(i, "public void m(T%u)", i);
  OverloadSet *set = create_overloads(define_class("public class C", size));
  Method *chosen;
  CHECK_EQUAL(choose_overload(set, &(Value){.kind = ALBEDO_NULL}, 1, &chosen), ALBEDO_ILLEGAL_ARGUMENT);
  CHECK_CONTAINS(runtime->universe.error.message, "ambiguous");
  memory_free(&runtime->universe.memory, set);
}

/* Selects the default method of each interface in a chain of `size`. */
static void select_each_default(unsigned size) {
  Method *methods[size];
  char header[64];
  for (unsigned i = 0; i < size; i++) {
    SET_SPEC(0, "default void m%u()", i);
    snprintf(header, sizeof header, i ? "public interface I%u extends I%u" : "public interface I%u", i, i - 1);
    methods[i] = (Method *)define_class(header, 1)->members.items[0];
  }
  Class *klass = define_numbered_class("public class C implements I", size - 1, 0);
  for (unsigned i = 0; i < size; i++) {
    Method *target;
    CHECK_EQUAL(dispatch_select(klass, methods[i], &target), ALBEDO_OK);
    CHECK_EQUAL(target, methods[i]);
  }
}

/* Adds `size` methods by one redefinition each, and looks each one up. */
static void add_each_method(unsigned size) {
  Class *klass = define_class("public class C", 0);
  for (unsigned i = 0; i < size; i++) {
    SET_SPEC(0, "public void m%u()", i);
    CHECK_EQUAL(runtime_redefine(runtime_of(klass->universe), klass, specs, 1, nullptr), ALBEDO_OK);
    Query query = {.kind = MEMBER_METHOD, .name = symbol_get_text(specs[0].member->name)};
    Member *found;
    CHECK_EQUAL(search_one(&runtime->reflection_cache, klass, &query, &found), ALBEDO_OK);
    CHECK_EQUAL(found, specs[0].member);
  }
}

static uint64_t count_member_visits(void (*workload)(unsigned size), unsigned size) {
  albedo_options options = albedo_default_options();
  Error error;
  CHECK_EQUAL(runtime_open(&options, sizeof *runtime, &error, &runtime), ALBEDO_OK);
  uint64_t initial_count = runtime->universe.member_visit_count;
  workload(size);
  uint64_t count = runtime->universe.member_visit_count - initial_count;
  runtime_close(runtime);
  return count;
}

/* Linear work grows 4 times from SMALL_SIZE to LARGE_SIZE, and quadratic work 16 times. */
#define CHECK_LINEAR_WORK(workload)                                                                                    \
  CHECK_LESS(count_member_visits(workload, LARGE_SIZE), 6 * count_member_visits(workload, SMALL_SIZE))

int main() {
  CHECK_LINEAR_WORK(call_with_inexact_argument);
  CHECK_LINEAR_WORK(call_with_null_first);
  CHECK_LINEAR_WORK(call_with_null_last);
  CHECK_LINEAR_WORK(call_with_only_null);
  CHECK_LINEAR_WORK(select_each_default);
  CHECK_LINEAR_WORK(add_each_method);
}
