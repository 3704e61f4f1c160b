#include "model/struct_defaults.h"

#include "model/layout.h"
#include "model/link.h"

Status class_link_field_structs(const Class *klass, bool statics) {
  FOR_EACH_FIELD(field, klass, statics) {
    Class *type = field->member.type.resolved;
    if (!field->holds_reference && type->kind == CLASS_STRUCT) TRY(class_link(type));
  }
  return ALBEDO_OK;
}

/* As in C, a union starts as its first member. */
void class_store_struct_defaults(const Class *klass, bool statics, char *fields) {
  FOR_EACH_FIELD(field, klass, statics) {
    if (!field->has_initial && !field->is_added_static && !field->is_promoted && field_has_struct_defaults(field))
      struct_store_defaults(field->member.type.resolved, fields + field->offset,
                            field->inline_length ? field->inline_length : 1);
    if (klass->is_union && !statics) return;
  }
}

void struct_store_defaults(const Class *type, char *elements, size_t count) {
  ASSERT(type->kind == CLASS_STRUCT && type->instance_template);
  for (size_t i = 0; i < count; i++) memcpy(elements + i * type->bytes, type->instance_template, type->bytes);
}
