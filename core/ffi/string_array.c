#include "ffi/string_array.h"

#include "base/no_safepoint.h"
#include "model/instance.h"

static const Object *get_string_element(const Array *strings, size_t i) {
  return ((Object *const *)strings->elements)[i];
}

static size_t get_list_size(const Array *strings) {
  size_t bytes = (strings->length + 1) * sizeof(char *);
  for (size_t i = 0; i < strings->length; i++)
    if (get_string_element(strings, i)) bytes += string_get_text(get_string_element(strings, i)).length + 1;
  return bytes;
}

size_t get_string_array_size(const Object *strings) {
  return get_boxed_size(&(Value){.kind = ALBEDO_TEXT, .length = get_list_size((const Array *)strings)});
}

Status string_array_create(Universe *universe, const Object *strings, Object **list) {
  NO_SAFEPOINT_SCOPE();
  const Array *array = (const Array *)strings;
  TRY(array_create(universe->string, get_list_size(array), false, list));
  char **pointers = (char **)((Array *)*list)->elements, *next = (char *)(pointers + array->length + 1);
  for (size_t i = 0; *list && i < array->length; i++) {
    if (!get_string_element(array, i)) continue;
    StringView text = string_get_text(get_string_element(array, i));
    if (strlen(text.bytes) != text.length) *list = nullptr;
    pointers[i] = memcpy(next, text.bytes, text.length);
    next += text.length + 1;
  }
  return ALBEDO_OK;
}
