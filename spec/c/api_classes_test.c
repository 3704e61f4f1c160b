/* albedo.h: class initializers, initial values and hidden classes, in both tiers and under stress. */
#include "api_support.h"

#include <errno.h>

typedef struct Pair {
  int first, second;
} Pair;

static int get_seven() { return 7; }
static void set_errno() { errno = 42; }

static const albedo_member seven_member = {"public static int seven()", (albedo_function)get_seven, nullptr};

static albedo_class *define_class(const char *header, const albedo_member *members, size_t count,
                                  albedo_class_options options) {
  albedo_class *klass;
  CHECK_OK(albedo_define_with(vm, albedo_app_loader(vm), header, members, count, &options, &klass));
  return klass;
}

static albedo_method_ref get_method(albedo_class *klass, const char *name) {
  albedo_method_ref method;
  CHECK_OK(albedo_get_method(vm, klass, ALBEDO_DECLARED, name, nullptr, 0, &method));
  return method;
}

/* `receiver` is nullptr, or a root. */
static albedo_value read_field(albedo_class *klass, const char *name, albedo_object **receiver) {
  albedo_field_ref field;
  albedo_value value;
  CHECK_OK(albedo_get_field(vm, klass, ALBEDO_PUBLIC, name, &field));
  CHECK_OK(albedo_get(vm, &field, receiver ? *receiver : nullptr, &value));
  return value.kind == ALBEDO_OBJECT ? albedo_unbox(vm, value.as.object) : value;
}

static albedo_status write_static_name(albedo_class *klass, const char *text) {
  albedo_field_ref field;
  CHECK_OK(albedo_get_field(vm, klass, ALBEDO_DECLARED, "name", &field));
  return albedo_set(vm, &field, nullptr, albedo_text(text));
}

static albedo_status log_initialization(albedo_runtime *runtime, albedo_class *klass, void *log) {
  CHECK_LESS(strlen(log), 8);
  ((char *)log)[strlen(log)] = albedo_class_name(klass)[0];
  CHECK_OK(albedo_collect(runtime, nullptr));
  return write_static_name(klass, albedo_class_name(klass));
}

static void test_initializer_order() {
  char log[9] = "";
  const albedo_member members[] = {{.declaration = "public static final String name"}, seven_member};
  albedo_class_options options = {.initialize = log_initialization, .data = log};
  albedo_class *base = define_class("public class Base", members, COUNT(members), options);
  albedo_class *derived = define_class("public class Derived extends Base", members, COUNT(members), options);
  albedo_class *other = define_class("public class Other", members, COUNT(members), options);
  albedo_method_ref seven = get_method(derived, "seven");
  CHECK_TEXT_EQUAL(log, "");
  for (int i = 0; i < 20; i++) {
    albedo_value result = albedo_null();
    CHECK_OK(albedo_invoke(vm, &seven, nullptr, nullptr, 0, &result));
    CHECK_EQUAL(result.as.integer, 7);
    CHECK_TEXT_EQUAL(log, "BD");
  }
  CHECK_OK(albedo_initialize(vm, other));
  CHECK_OK(albedo_initialize(vm, other));
  CHECK_OK(albedo_initialize(vm, get_type("int")));
  CHECK_TEXT_EQUAL(log, "BDO");
  CHECK_TEXT_EQUAL(read_field(base, "name", nullptr).as.text, "Base");
  CHECK_ERROR(write_static_name(base, "late"), ALBEDO_REFLECTIVE_ACCESS, "static final");
}

typedef struct Failure {
  albedo_status status;
  albedo_method_ref seven;
} Failure;

/* Uses its class first, so that an inline fast path would be enabled if it ignored the class's state. */
static albedo_status use_class_and_fail(albedo_runtime *runtime, albedo_class *klass, void *data) {
  Failure *failure = data;
  albedo_object *object;
  albedo_value result = albedo_null();
  CHECK_OK(albedo_allocate(runtime, klass, &object));
  for (int i = 0; i < 20; i++) CHECK_OK(albedo_invoke(runtime, &failure->seven, nullptr, nullptr, 0, &result));
  return failure->status;
}

static void check_failed_initializer(const char *header, albedo_status status, albedo_status expected_status) {
  Failure failure = {.status = status};
  albedo_class *klass = define_class(header, &seven_member, 1,
                                     (albedo_class_options){.initialize = use_class_and_fail, .data = &failure});
  albedo_object *object;
  albedo_value result = albedo_null();
  failure.seven = get_method(klass, "seven");
  CHECK_ERROR(albedo_allocate(vm, klass, &object), expected_status, albedo_status_name(status));
  CHECK_ERROR(albedo_invoke(vm, &failure.seven, nullptr, nullptr, 0, &result), ALBEDO_NO_CLASS_DEF, "earlier attempt");
  CHECK_ERROR(albedo_allocate(vm, klass, &object), ALBEDO_NO_CLASS_DEF, "earlier attempt");
}

static void test_initial_values() {
  const albedo_member pair_members[] = {{.declaration = "public int first"}, {.declaration = "public int second"}};
  const albedo_member members[] = {
      {.declaration = "public int count"},         {.declaration = "public String label"},
      {.declaration = "public Object boxed"},      {.declaration = "public Pair pair"},
      {.declaration = "public byte[4] code"},      {.declaration = "public pointer address"},
      {.declaration = "public static String tag"}, {.declaration = "public long unset"}};
  albedo_class *pair_type = define_class("struct Pair", pair_members, COUNT(pair_members), (albedo_class_options){});
  char label[] = "copied";
  Pair pair = {1, 2};
  albedo_object *tag;
  CHECK_OK(albedo_intern(vm, "moving", &tag));
  const albedo_value values[COUNT(members)] = {
      albedo_integer(5), albedo_text(label),  albedo_real(1.5),     albedo_struct(pair_type, &pair),
      albedo_text("ab"), albedo_pointer(&vm), albedo_reference(tag)};
  albedo_class *klass =
      define_class("public class Filled", members, COUNT(members), (albedo_class_options){.initial_values = values});
  albedo_class *subclass = define_class("public class Heir extends Filled", nullptr, 0, (albedo_class_options){});
  label[0] = 'X';
  pair.second = 0;
  CHECK_OK(albedo_collect(vm, nullptr));
  albedo_object **object = albedo_push(vm, nullptr);
  for (int i = 0; i < 4; i++) {
    CHECK_OK(albedo_allocate(vm, i % 2 ? subclass : klass, object));
    CHECK_OK(albedo_scavenge(vm, nullptr));
    CHECK_EQUAL(read_field(klass, "count", object).as.integer, 5);
    CHECK_TEXT_EQUAL(read_field(klass, "label", object).as.text, "copied");
    CHECK_EQUAL(read_field(klass, "boxed", object).as.real, 1.5);
    CHECK_EQUAL(((Pair *)read_field(klass, "pair", object).as.pointer)->second, 2);
    CHECK_TEXT_EQUAL(read_field(klass, "code", object).as.pointer, "ab");
    CHECK_EQUAL(read_field(klass, "address", object).as.pointer, &vm);
    CHECK_EQUAL(read_field(klass, "unset", object).as.integer, 0);
  }
  CHECK_TEXT_EQUAL(read_field(klass, "tag", nullptr).as.text, "moving");
  albedo_pop(vm, 1);
}

static albedo_status define_with_value(const char *declaration, albedo_value value, albedo_class **klass) {
  return albedo_define_with(vm, albedo_app_loader(vm), "class Invalid", &(albedo_member){.declaration = declaration}, 1,
                            &(albedo_class_options){.initial_values = &value}, klass);
}

static void test_invalid_initial_values() {
  albedo_class *klass, *pair_type = get_type("Pair");
  albedo_object *object;
  CHECK_ERROR(define_with_value("byte x", albedo_integer(300), &klass), ALBEDO_ILLEGAL_ARGUMENT, "initial value");
  CHECK_ERROR(define_with_value("Object x", albedo_pointer(&vm), &klass), ALBEDO_ILLEGAL_ARGUMENT, "got pointer");
  CHECK_ERROR(define_with_value("Object x", albedo_struct(pair_type, &(Pair){}), &klass), ALBEDO_ILLEGAL_ARGUMENT,
              "got Pair");
  CHECK_STATUS(define_with_value("native int f()", albedo_integer(1), &klass), ALBEDO_CLASS_FORMAT);
  CHECK_OK(albedo_allocate(vm, get_type("Object"), &object));
  CHECK_ERROR(define_with_value("Object x", albedo_reference(object), &klass), ALBEDO_ILLEGAL_ARGUMENT,
              "initial_values[0]");
  CHECK_STATUS(albedo_load(vm, albedo_app_loader(vm), "Invalid", &klass), ALBEDO_CLASS_NOT_FOUND);
  CHECK_OK(define_with_value("byte[2] x", albedo_text("abc"), &klass));
  CHECK_ERROR(albedo_allocate(vm, klass, &object), ALBEDO_ILLEGAL_ARGUMENT, "holds 2 elements, not 3");
}

static size_t count_unloaded_classes() {
  albedo_collection collection;
  CHECK_OK(albedo_collect(vm, &collection));
  return collection.unloaded_classes;
}

static albedo_status check_class_stays_loaded(albedo_runtime *, albedo_class *, void *) {
  CHECK_EQUAL(count_unloaded_classes(), 0);
  return ALBEDO_OK;
}

static void test_hidden_classes() {
  albedo_class_options options = {.hidden = true, .initialize = check_class_stays_loaded};
  albedo_class *first = define_class("public class Lambda", &seven_member, 1, options), *found;
  albedo_object **first_root = albedo_push(vm, albedo_class_object(first));
  albedo_class *second = define_class("public class Lambda", &seven_member, 1, options);
  albedo_object **instance = albedo_push(vm, nullptr);
  CHECK_NOT_EQUAL(first, second);
  CHECK_OK(albedo_allocate(vm, second, instance));
  CHECK_STATUS(albedo_load(vm, albedo_app_loader(vm), "Lambda", &found), ALBEDO_CLASS_NOT_FOUND);
  albedo_method_ref seven = get_method(first, "seven");
  for (int i = 0; i < 20; i++) CHECK_OK(albedo_invoke(vm, &seven, nullptr, nullptr, 0, nullptr));
  CHECK(!albedo_get_accessor(vm, &seven).generated);
  CHECK_EQUAL(count_unloaded_classes(), 0);
  *first_root = nullptr;
  CHECK_EQUAL(count_unloaded_classes(), 1);
  albedo_pop(vm, 2);
  CHECK_EQUAL(count_unloaded_classes(), 1);
}

static void test_implicit_constructor_preserves_errno() {
  const albedo_member member = {"public static void fail()", (albedo_function)set_errno, nullptr};
  albedo_class *klass = define_class("public class Plain", &member, 1, (albedo_class_options){});
  albedo_method_ref fail = get_method(klass, "fail"), constructor = get_method(klass, "<init>");
  albedo_object *object;
  CHECK_OK(albedo_invoke(vm, &fail, nullptr, nullptr, 0, nullptr));
  for (int i = 0; i < 20; i++) CHECK_OK(albedo_new_instance(vm, &constructor, nullptr, 0, &object));
  CHECK_EQUAL(albedo_errno(vm), 42);
}

static void run_tests() {
  test_initializer_order();
  check_failed_initializer("public class WithException", ALBEDO_IO, ALBEDO_INITIALIZER);
  check_failed_initializer("public class WithError", ALBEDO_INTERNAL, ALBEDO_INTERNAL);
  test_initial_values();
  test_invalid_initial_values();
  test_hidden_classes();
  test_implicit_constructor_preserves_errno();
}

int main() { run_in_each_mode(run_tests); }
