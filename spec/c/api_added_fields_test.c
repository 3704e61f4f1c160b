/* albedo.h: albedo_redefine adds fields, in both tiers and under stress. */
#include "api_support.h"

static albedo_class *define_class(const char *header, const char *declaration, albedo_function function) {
  albedo_class *klass;
  CHECK_OK(
      albedo_define(vm, albedo_app_loader(vm), header, &(albedo_member){declaration, function, nullptr}, 1, &klass));
  return klass;
}

static albedo_status add_field(albedo_class *klass, const char *declaration) {
  return albedo_redefine(vm, klass, &(albedo_member){declaration, nullptr, nullptr}, 1);
}

static albedo_field_ref get_field(albedo_class *klass, const char *name) {
  albedo_field_ref field;
  CHECK_OK(albedo_get_field(vm, klass, ALBEDO_PUBLIC, name, &field));
  return field;
}

static int64_t read_integer(albedo_field_ref *field, albedo_object *receiver) {
  albedo_value value;
  CHECK_OK(albedo_get(vm, field, receiver, &value));
  return value.as.integer;
}

static void test_migration() {
  albedo_class *base = define_class("public class Base", "public static int total", nullptr);
  albedo_class *derived = define_class("public class Derived extends Base", "public int count", nullptr);
  albedo_field_ref count = get_field(derived, "count"), total = get_field(base, "total");
  void *total_address;
  CHECK_OK(albedo_unsafe_static(vm, base, "static int total", &total_address));
  albedo_object *object;
  CHECK_OK(albedo_allocate(vm, derived, &object));
  albedo_handle *handle = albedo_hold(vm, object);
  CHECK_OK(albedo_set(vm, &count, albedo_held(handle), albedo_integer(7)));
  CHECK_EQUAL(read_integer(&count, albedo_held(handle)), 7); /* fills the reference's cache */

  CHECK_OK(add_field(base, "public long id"));
  CHECK_OK(add_field(base, "public static long serial"));
  albedo_field_ref id = get_field(derived, "id");
  CHECK_EQUAL(read_integer(&id, albedo_held(handle)), 0);
  CHECK_EQUAL(read_integer(&count, albedo_held(handle)), 7);
  *(int *)total_address = 3;
  CHECK_EQUAL(read_integer(&total, nullptr), 3);
  CHECK_OK(albedo_allocate(vm, derived, &object));
  CHECK_EQUAL(albedo_shape(object), albedo_shape(albedo_held(handle)));

  size_t offset;
  CHECK_OK(albedo_unsafe_field(vm, derived, "int count", &offset));
  CHECK_ERROR(add_field(base, "public long other"), ALBEDO_UNSUPPORTED, "C has its offset");
  CHECK_OK(add_field(derived, "public long other"));
  CHECK_EQUAL(*(int *)((char *)albedo_fields(albedo_held(handle)) + offset), 7);
}

static int get_zero(void *) { return 0; }

static void test_c_body() {
  albedo_class *klass = define_class("public class Native", "public int get(Native this)", (albedo_function)get_zero);
  CHECK_ERROR(add_field(klass, "public int id"), ALBEDO_UNSUPPORTED, "C body of Native#get");
}

static void run_tests() {
  test_migration();
  test_c_body();
}

int main() { run_in_each_mode(run_tests); }
