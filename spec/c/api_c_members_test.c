/* Struct members in C's syntax, through the C API. */
#include "api_support.h"

static void run_tests() {
  const albedo_member members[] = {{"unsigned char tag;", nullptr, nullptr},
                                   {"uint32_t mode : 3;", nullptr, nullptr},
                                   {"const char *name;", nullptr, nullptr}};
  albedo_class *record;
  CHECK_OK(albedo_define(vm, albedo_app_loader(vm), "packed struct Record", members, COUNT(members), &record));
  size_t offset;
  CHECK_OK(albedo_unsafe_field(vm, record, "pointer name", &offset));
  CHECK_EQUAL(offset, 2);
  albedo_path path;
  CHECK_ERROR(albedo_unsafe_field(vm, record, "uint mode", &offset), ALBEDO_UNSUPPORTED, "is a bit field");
  CHECK_ERROR(albedo_compile(vm, record, "mode", &path), ALBEDO_UNSUPPORTED, "is a bit field");
  CHECK(get_type("uint32_t") == get_type("uint"));
}

int main() { run_in_each_mode(run_tests); }
