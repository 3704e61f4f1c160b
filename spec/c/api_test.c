/* The public C interface, in both tiers and under stress. */
#include "api_support.h"

#include <errno.h>

typedef struct Pair {
  int a;
  double b;
} Pair;

typedef struct Node {
  int value;
  albedo_object *next, *label;
  Pair pair;
} Node;

static void construct_node(Node *self, int value) { self->value = value; }
static int add_to_value(Node *self, int addend) { return self->value + addend; }
static int add_twice(Node *self, int addend) { return self->value + 2 * addend; }
static const char *skip_first_byte(const char *text) { return text + 1; }
static Pair double_pair(Pair pair) { return (Pair){pair.a * 2, pair.b * 2}; }
static void increment_integer(int *number) { errno = ++*number; }

static int collect_and_sum(Node *self, const int *numbers) {
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK_OK(albedo_churn(vm, 4096));
  return self->value + numbers[0] + numbers[1];
}

static albedo_method_ref get_method(const char *owner, const char *name, const char *parameter) {
  albedo_class *parameter_type = get_type(parameter);
  albedo_method_ref found;
  CHECK_OK(albedo_get_method(vm, get_type(owner), ALBEDO_DECLARED, name, &parameter_type, 1, &found));
  return found;
}

static albedo_field_ref get_field(const char *name) {
  albedo_field_ref found;
  CHECK_OK(albedo_get_field(vm, get_type("t.Node"), ALBEDO_DECLARED, name, &found));
  return found;
}

static void define_classes() {
  const albedo_member pair[] = {{.declaration = "public int a"}, {.declaration = "public double b"}};
  const albedo_member node[] = {{.declaration = "public int value"},
                                {.declaration = "public Node next"},
                                {.declaration = "private Object label"},
                                {.declaration = "public Pair pair"},
                                {.declaration = "private static long total"},
                                {"public Node(Node this, int)", (albedo_function)construct_node, nullptr},
                                {"public int add(Node this, int)", (albedo_function)add_to_value, nullptr},
                                {"private int hidden(Node this, int)", (albedo_function)add_to_value, nullptr},
                                {"public int sum(Node this, int[])", (albedo_function)collect_and_sum, nullptr},
                                {"public static String tail(String)", (albedo_function)skip_first_byte, nullptr},
                                {"public static Pair doubled(Pair)", (albedo_function)double_pair, nullptr},
                                {"public static void increment(ref int)", (albedo_function)increment_integer, nullptr}};
  const albedo_member sub[] = {{"public int add(Sub this, int)", (albedo_function)add_twice, nullptr}};
  albedo_class *klass;
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "struct t.Pair", pair, COUNT(pair), &klass));
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "public class t.Node", node, COUNT(node), &klass));
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "public class t.Sub extends Node", sub, COUNT(sub), &klass));
  CHECK_ERROR(albedo_define(vm, albedo_app_loader(vm), "class t.Node", nullptr, 0, &klass), ALBEDO_LINKAGE,
              "duplicate");
}

static albedo_object **push_node(int value) {
  albedo_method_ref constructor = get_method("t.Node", "<init>", "int");
  albedo_value argument = albedo_integer(value);
  albedo_object *node;
  CHECK_OK(albedo_new_instance(vm, &constructor, &argument, 1, &node));
  return albedo_push(vm, node);
}

static int64_t invoke_integer(albedo_method_ref callee, albedo_object *receiver, albedo_value argument) {
  albedo_value result = albedo_null();
  CHECK_OK(albedo_invoke(vm, &callee, receiver, &argument, 1, &result));
  CHECK_EQUAL(result.kind, ALBEDO_INTEGER);
  return result.as.integer;
}

static void test_calls() {
  albedo_object **node = push_node(10), **sub = albedo_push(vm, nullptr), **numbers = albedo_push(vm, nullptr), *box;
  CHECK_OK(albedo_allocate(vm, get_type("t.Sub"), sub));
  CHECK_OK(albedo_new_array(vm, get_type("int"), 2, numbers));
  memcpy(albedo_elements(*numbers), (int[]){1, 2}, 2 * sizeof(int));
  albedo_method_ref add_method = get_method("t.Node", "add", "int"),
                    hidden_method = get_method("t.Node", "hidden", "int");
  albedo_method_ref sum_method = get_method("t.Node", "sum", "int[]"),
                    tail_method = get_method("t.Node", "tail", "String");
  albedo_value argument = albedo_integer(1), result;
  for (int i = 0; i < 20; i++) {
    CHECK_EQUAL(invoke_integer(add_method, *node, albedo_integer(i)), 10 + i);
    CHECK_EQUAL(invoke_integer(add_method, *sub, albedo_real(i)), (int64_t)2 * i);
    CHECK_EQUAL(invoke_integer(sum_method, *node, albedo_reference(*numbers)), 13);
    argument = albedo_text("abc");
    CHECK_OK(albedo_invoke(vm, &tail_method, nullptr, &argument, 1, &result));
    CHECK_EQUAL(result.kind, ALBEDO_TEXT);
    CHECK_EQUAL(result.length, 2);
    CHECK_TEXT_EQUAL(result.as.text, "bc");
  }
  CHECK_EQUAL(albedo_get_accessor(vm, &add_method).generated,
              (albedo_get_options(vm).inflation_threshold != ALBEDO_NEVER));
  CHECK_ERROR(albedo_invoke(vm, &add_method, *node, &argument, 1, &result), ALBEDO_ILLEGAL_ARGUMENT,
              "expected int, got string");
  CHECK_ERROR(albedo_invoke(vm, &add_method, *node, &argument, 0, &result), ALBEDO_ILLEGAL_ARGUMENT,
              "expected 1, got 0");
  CHECK_ERROR(albedo_invoke(vm, &add_method, nullptr, &argument, 1, &result), ALBEDO_NULL_POINTER, "receiver");
  CHECK_ERROR(albedo_invoke(vm, &add_method, *numbers, &argument, 1, &result), ALBEDO_ILLEGAL_ARGUMENT, "receiver");
  CHECK_ERROR(albedo_invoke(vm, &hidden_method, *node, &argument, 1, &result), ALBEDO_REFLECTIVE_ACCESS, "private");
  hidden_method.accessible = true;
  argument = albedo_integer(5);
  CHECK_OK(albedo_invoke_boxed(vm, &hidden_method, *node, &argument, 1, &box));
  CHECK_EQUAL(albedo_unbox(vm, box).as.integer, 15);
  CHECK_EQUAL(albedo_class_of(vm, box), get_type("Integer"));

  const albedo_member replacement = {"public int add(Node this, int)", (albedo_function)add_twice, nullptr};
  CHECK_OK(albedo_redefine(vm, get_type("t.Node"), &replacement, 1));
  CHECK_EQUAL(invoke_integer(add_method, *node, albedo_integer(3)), 16);
  albedo_pop(vm, 3);
}

static void test_structs_and_refs() {
  Pair in = {2, 1.5}, out = {0};
  albedo_method_ref doubled_method = get_method("t.Node", "doubled", "t.Pair"),
                    increment_method = get_method("t.Node", "increment", "int");
  albedo_value argument = albedo_struct(get_type("t.Pair"), &in), result = albedo_null();
  CHECK_ERROR(albedo_invoke(vm, &doubled_method, nullptr, &argument, 1, &result), ALBEDO_ILLEGAL_ARGUMENT,
              "buffer for the result");
  result = albedo_struct(get_type("t.Pair"), &out);
  CHECK_OK(albedo_invoke(vm, &doubled_method, nullptr, &argument, 1, &result));
  CHECK_EQUAL(out.a, 4);
  CHECK_EQUAL(out.b, 3.0);
  argument = albedo_integer(6);
  CHECK_OK(albedo_invoke(vm, &increment_method, nullptr, &argument, 1, nullptr));
  CHECK_EQUAL(argument.as.integer, 7);
  CHECK_EQUAL(albedo_errno(vm), 7);
  albedo_object *object;
  CHECK_OK(albedo_invoke_boxed(vm, &increment_method, nullptr, &argument, 1, &object));
  CHECK_EQUAL(argument.as.integer, 8);
  CHECK_ERROR(albedo_invoke_boxed(vm, &doubled_method, nullptr, &argument, 1, &object), ALBEDO_UNSUPPORTED,
              "no box can hold a t.Pair");
  CHECK_OK(albedo_intern(vm, "moving", &object));
  CHECK_OK(albedo_intern(vm, albedo_unbox(vm, object).as.text + 1, &object));
  CHECK_TEXT_EQUAL(albedo_unbox(vm, object).as.text, "oving");
}

static void test_fields() {
  albedo_object **first = push_node(1), **second = push_node(2), *box;
  albedo_field_ref value = get_field("value"), next = get_field("next"), label = get_field("label");
  albedo_value actual;
  CHECK_OK(albedo_collect(vm, nullptr));
  albedo_object **young = push_node(3);
  albedo_store(vm, &((Node *)albedo_fields(*second))->next, *young);
  albedo_pop(vm, 1);
  CHECK_OK(albedo_set(vm, &next, *first, albedo_reference(*second)));
  CHECK_ERROR(albedo_set(vm, &label, *first, albedo_text("x")), ALBEDO_REFLECTIVE_ACCESS, "private");
  CHECK_ERROR(albedo_set(vm, &value, *first, albedo_real(0.5)), ALBEDO_ILLEGAL_ARGUMENT, "expected int");
  label.accessible = true;
  albedo_object *loader = albedo_loader_object(albedo_app_loader(vm));
  CHECK_OK(albedo_set(vm, &label, *first, albedo_reference(loader)));
  loader = albedo_loader_object(albedo_app_loader(vm));
  CHECK_ERROR(albedo_set(vm, &next, *first, albedo_reference(loader)), ALBEDO_ILLEGAL_ARGUMENT, "got java.lang.Object");
  CHECK_OK(albedo_set(vm, &label, *first, albedo_text("head")));
  CHECK_OK(albedo_scavenge(vm, nullptr));
  CHECK_OK(albedo_get(vm, &label, *first, &actual));
  CHECK_TEXT_EQUAL(albedo_unbox(vm, actual.as.object).as.text, "head");
  for (int i = 0; i < 2; i++) {
    CHECK_OK(albedo_get(vm, &value, *second, &actual));
    CHECK_EQUAL(actual.kind, ALBEDO_INTEGER);
    CHECK_EQUAL(actual.as.integer, 2);
  }
  CHECK_ERROR(albedo_get(vm, &value, nullptr, &actual), ALBEDO_NULL_POINTER, "receiver");
  CHECK_OK(albedo_get_boxed(vm, &value, *second, &box));
  CHECK_EQUAL(albedo_unbox(vm, box).as.integer, 2);
  CHECK_ERROR(albedo_get(vm, &value, box, &actual), ALBEDO_ILLEGAL_ARGUMENT, "receiver");

  albedo_path path;
  CHECK_OK(albedo_compile(vm, get_type("t.Node"), "next.next.value", &path));
  const int *third = albedo_follow(&path, *first);
  CHECK(third);
  CHECK_EQUAL(*third, 3);
  CHECK(!albedo_follow(&path, *second));
  CHECK_OK(albedo_compile(vm, get_type("t.Node"), "next.pair.b", &path));
  CHECK(*second);
  CHECK_EQUAL(albedo_follow(&path, *first), &((Node *)albedo_fields(*second))->pair.b);
  albedo_pop(vm, 2);
}

/* Reads twice: the first read fills the cache in `reference` that the inline fast path of the second uses. */
static void check_field_round_trip(albedo_field_ref *reference, albedo_object **object, albedo_value value) {
  CHECK_OK(albedo_set(vm, reference, *object, value));
  for (int i = 0; i < 2; i++) {
    albedo_value actual;
    CHECK_OK(albedo_get(vm, reference, *object, &actual));
    CHECK_EQUAL(actual.kind, value.kind);
    if (actual.kind >= ALBEDO_INTEGER) CHECK_EQUAL(actual.as.integer, value.as.integer);
  }
}

static void test_field_types() {
  const albedo_member members[] = {{.declaration = "public long f0"},    {.declaration = "public double f1"},
                                   {.declaration = "public pointer f2"}, {.declaration = "public byte f3"},
                                   {.declaration = "public boolean f4"}, {.declaration = "public float f5"},
                                   {.declaration = "public Mixed next"}, {.declaration = "public final int fixed"}};
  const albedo_value values[][2] = {
      {albedo_integer(INT64_MIN), albedo_integer(0)}, {albedo_real(-2.5), albedo_real(0)},
      {albedo_pointer(&vm), albedo_null()},           {albedo_integer(-128), albedo_integer(0)},
      {albedo_boolean(true), albedo_boolean(false)},  {albedo_real(0.5), albedo_real(0)}};
  albedo_class *classes[2];
  albedo_field_ref found;
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "public class t.Mixed", members, COUNT(members), &classes[0]));
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "public class t.Derived extends Mixed", nullptr, 0, &classes[1]));
  for (size_t k = 0; k < COUNT(classes); k++) {
    albedo_object **object = albedo_push(vm, nullptr), **unrelated_object = push_node(1);
    CHECK_OK(albedo_allocate(vm, classes[k], object));
    for (size_t i = 0; i < COUNT(values); i++) {
      CHECK_OK(albedo_get_field(vm, classes[k], ALBEDO_PUBLIC, strrchr(members[i].declaration, ' ') + 1, &found));
      check_field_round_trip(&found, object, values[i][0]);
      check_field_round_trip(&found, object, values[i][1]);
      CHECK_ERROR(albedo_set(vm, &found, *object, albedo_reference(*unrelated_object)), ALBEDO_ILLEGAL_ARGUMENT,
                  "got t.Node");
    }
    CHECK_OK(albedo_get_field(vm, classes[k], ALBEDO_PUBLIC, "next", &found));
    check_field_round_trip(&found, object, albedo_reference(*object));
    check_field_round_trip(&found, object, albedo_null());
    CHECK_ERROR(albedo_set(vm, &found, *object, albedo_reference(*unrelated_object)), ALBEDO_ILLEGAL_ARGUMENT,
                "got t.Node");
    CHECK_OK(albedo_get_field(vm, classes[k], ALBEDO_PUBLIC, "fixed", &found));
    CHECK_ERROR(albedo_set(vm, &found, *object, albedo_integer(1)), ALBEDO_REFLECTIVE_ACCESS, "final");
    albedo_pop(vm, 2);
  }
}

static void test_unsafe() {
  size_t offset;
  void *address;
  albedo_function function;
  albedo_method_ref add_method = get_method("t.Node", "add", "int");
  CHECK_OK(albedo_unsafe_field(vm, get_type("t.Node"), "Object label", &offset));
  CHECK_EQUAL(offset, offsetof(Node, label));
  CHECK_ERROR(albedo_unsafe_field(vm, get_type("t.Sub"), "Object label", &offset), ALBEDO_MISSING_FIELD, "inherited");
  CHECK_OK(albedo_unsafe_static(vm, get_type("t.Node"), "static long total", &address));
  *(int64_t *)address = 99;
  albedo_field_ref total = get_field("total");
  albedo_value actual;
  total.accessible = true;
  CHECK_OK(albedo_get(vm, &total, nullptr, &actual));
  CHECK_EQUAL(actual.as.integer, 99);
  CHECK_OK(albedo_unsafe_method(vm, get_type("t.Node"), "int hidden(int)", &function));
  CHECK_EQUAL(function, (albedo_function)add_to_value);
  CHECK_OK(albedo_unsafe_method(vm, get_type("t.Node"), "(int)", &function));
  CHECK_EQUAL(function, (albedo_function)construct_node);
  CHECK_OK(albedo_bind(vm, &add_method, get_type("t.Sub"), &function));
  CHECK_EQUAL(function, (albedo_function)add_twice);
}

static albedo_status find_class(albedo_runtime *runtime, albedo_loader *loader, const char *name, void *find_count,
                                albedo_class **found) {
  ++*(int *)find_count;
  if (strcmp(name, "p.Math") != 0) return ALBEDO_OK;
  albedo_member cosine = {.declaration = "public static double cos(double)"};
  CHECK_OK(albedo_open_library(runtime, "m", &cosine.library));
  CHECK_OK(albedo_symbol(runtime, cosine.library, "cos", &cosine.function));
  CHECK_OK(albedo_collect(runtime, nullptr));
  albedo_status status = albedo_define(runtime, loader, "public class p.Math", &cosine, 1, found);
  albedo_release_library(cosine.library);
  return status;
}

static void test_loaders_and_handles() {
  int find_count = 0;
  albedo_loader *loader;
  albedo_class *klass;
  albedo_collection collection;
  albedo_handle *handles[600];
  CHECK_OK(albedo_new_loader(vm, &(albedo_loader_options){.find = find_class, .data = &find_count}, &loader));
  CHECK_OK(albedo_load(vm, loader, "p.Math", &klass));
  CHECK_OK(albedo_load(vm, loader, "p.Math", &klass));
  CHECK_EQUAL(find_count, 1);
  CHECK_TEXT_EQUAL(albedo_class_name(klass), "p.Math");
  CHECK_ERROR(albedo_load(vm, loader, "p.Other", &klass), ALBEDO_CLASS_NOT_FOUND, "p.Other");
  CHECK_OK(albedo_load(vm, loader, "p.Math", &klass));
  for (size_t i = 0; i < COUNT(handles); i++) {
    albedo_object *object;
    CHECK_OK(albedo_allocate(vm, klass, &object));
    handles[i] = albedo_hold(vm, object);
  }
  CHECK_OK(albedo_scavenge(vm, nullptr));
  CHECK_OK(albedo_collect(vm, &collection));
  CHECK_EQUAL(collection.unloaded_classes, 0);
  for (size_t i = 0; i < COUNT(handles); i++) {
    CHECK(albedo_is_instance(klass, albedo_held(handles[i])));
    CHECK(!albedo_is_instance(get_type("t.Node"), albedo_held(handles[i])));
    albedo_release(vm, handles[i]);
  }
  CHECK_OK(albedo_collect(vm, &collection));
  CHECK_EQUAL(collection.unloaded_classes, 1);
}

static void test_strings_and_buffers() {
  albedo_object **string = albedo_push(vm, nullptr), **buffer = albedo_push(vm, nullptr), *result;
  CHECK_OK(albedo_intern(vm, "kept", string));
  CHECK_OK(albedo_new_buffer(vm, get_type("ubyte"), 5, buffer));
  const albedo_object *before = *buffer;
  CHECK_OK(albedo_collect(vm, nullptr));
  CHECK_OK(albedo_intern(vm, "kept", &result));
  CHECK_EQUAL(result, *string);
  CHECK_EQUAL(*buffer, before);
  CHECK_EQUAL(albedo_length(*buffer), 5);
  CHECK_ERROR(albedo_new_array(vm, get_type("long"), 1 << 30, &result), ALBEDO_OUT_OF_MEMORY, "heap space");
  albedo_pop(vm, 2);
}

static void test_result_inside_an_argument() {
  albedo_member member = {"public static String rest(String)", (albedo_function)skip_first_byte, nullptr};
  albedo_class *klass, *string = get_type("String");
  albedo_method_ref rest;
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "public class Texts", &member, 1, &klass));
  CHECK_OK(albedo_get_method(vm, klass, ALBEDO_PUBLIC, "rest", &string, 1, &rest));
  for (int i = 0; i < 4; i++) {
    albedo_value text = albedo_text("abcdef");
    albedo_object *box;
    CHECK_OK(albedo_invoke_boxed(vm, &rest, nullptr, &text, 1, &box));
    CHECK_TEXT_EQUAL(albedo_unbox(vm, box).as.text, "bcdef");
  }
}

static void run_tests() {
  define_classes();
  test_calls();
  test_structs_and_refs();
  test_fields();
  test_field_types();
  test_unsafe();
  test_loaders_and_handles();
  test_strings_and_buffers();
  test_result_inside_an_argument();
  if (albedo_get_options(vm).stress) CHECK_GREATER(albedo_get_stats(vm).young_collections, 600);
}

int main() { run_in_each_mode(run_tests); }
