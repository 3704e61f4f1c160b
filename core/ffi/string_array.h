/* Marshals a String[] as a null-terminated `const char **`. The pointers and copies of the texts are one heap object.
 */
#ifndef ALBEDO_FFI_STRING_ARRAY_H
#define ALBEDO_FFI_STRING_ARRAY_H

#include "model/value.h"

static inline bool is_string_array(const Class *type, const Value *value) {
  return value->kind == ALBEDO_OBJECT && type->element == type->universe->string &&
         class_of(type->universe, value->as.object) == type;
}

/* The heap bytes that string_array_create allocates. */
size_t get_string_array_size(const Object *strings);

/* The C array is the elements of `*list`, valid while that is pinned. `*list` is nullptr if a text contains a NUL. */
Status string_array_create(Universe *universe, const Object *strings, Object **list);

#endif
