/* Through the public C interface, a pointer element keeps the buffer that it points into. */
#include "albedo.h"
#include "check.h"

#include <stdlib.h>

#define CHECK_OK(call) CHECK_STATUS(call, ALBEDO_OK)

static size_t collect_live_bytes(albedo_runtime *vm) {
  albedo_collection collection;
  CHECK_OK(albedo_collect(vm, &collection));
  return collection.after;
}

int main() {
  constexpr size_t buffer_bytes = 1 << 20;
  albedo_runtime *vm;
  albedo_class *pointer_type, *byte_type;
  albedo_object *buffer;
  CHECK_OK(albedo_open(nullptr, &vm, nullptr, 0));
  CHECK_OK(albedo_type(vm, albedo_app_loader(vm), "pointer", &pointer_type));
  CHECK_OK(albedo_type(vm, albedo_app_loader(vm), "byte", &byte_type));
  albedo_object **slots = albedo_push(vm, nullptr);
  CHECK_OK(albedo_new_array(vm, pointer_type, 1, slots));
  CHECK_OK(albedo_new_buffer(vm, byte_type, buffer_bytes, &buffer));

  *(char **)albedo_elements(*slots) = (char *)albedo_elements(buffer) + buffer_bytes;
  CHECK_GREATER(collect_live_bytes(vm), buffer_bytes);
  *(char **)albedo_elements(*slots) = nullptr;
  CHECK_LESS(collect_live_bytes(vm), buffer_bytes);
  albedo_close(vm);
  return EXIT_SUCCESS;
}
