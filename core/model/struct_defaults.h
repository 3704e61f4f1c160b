/* Copies the initial values of a struct into the fields and the array elements that hold one. */
#ifndef ALBEDO_MODEL_STRUCT_DEFAULTS_H
#define ALBEDO_MODEL_STRUCT_DEFAULTS_H

#include "model/member.h"

/* Links the struct types of the static or the instance fields of `klass`, which are laid out. Runs hooks. */
[[nodiscard]] Status class_link_field_structs(const Class *klass, bool statics);

/* Whether `field` holds structs that have initial values. Their type is linked. */
static inline bool field_has_struct_defaults(const Field *field) {
  return !field->holds_reference && field->member.type.resolved->instance_template;
}

/* Initializes those fields of `klass` that have no initial value of their own. `fields` is its statics or template. */
void class_store_struct_defaults(const Class *klass, bool statics, char *fields);

/* `type` has an instance template. */
void struct_store_defaults(const Class *type, char *elements, size_t count);

#endif
