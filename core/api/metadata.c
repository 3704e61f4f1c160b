/* albedo.h: annotations, flags, enums, records and nests. */
#include "api/api.h"
#include "model/annotations.h"
#include "model/generated.h"
#include "model/instance.h"
#include "model/link.h"
#include "model/nest.h"

Status albedo_get_class_annotations(Runtime *runtime, Class *klass, albedo_scope scope, albedo_element *list) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, class_get_annotations(klass, scope == ALBEDO_PUBLIC, nullptr, list));
}

static Status get_member_annotations(Runtime *runtime, const Member *member, albedo_element *list) {
  RETURN_WITH_CLASS_ROOTED(runtime, member->owner, member_get_annotations(member, nullptr, list));
}

Status albedo_get_field_annotations(Runtime *runtime, const Field *field, albedo_element *list) {
  return get_member_annotations(runtime, &field->member, list);
}

Status albedo_get_method_annotations(Runtime *runtime, const Method *method, albedo_element *list) {
  return get_member_annotations(runtime, &method->member, list);
}

Status albedo_get_parameter_annotations(Runtime *runtime, const Method *method, size_t index, albedo_element *list) {
  if (index >= method->parameter_count)
    return SET_ERROR(&runtime->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s has no parameter with index %zu",
                     format_member_name(&method->member).text, index);
  RETURN_WITH_CLASS_ROOTED(runtime, method->member.owner, parameter_get_annotations(method, index, list));
}

void albedo_free_annotations(albedo_element *list) { annotations_free(list); }

const albedo_element *albedo_find_element(const albedo_element *parent, const char *name) {
  for (size_t i = 0; parent && i < parent->count; i++) {
    const albedo_element *element = &parent->elements[i];
    const char *key = element->name ? element->name : element->type ? element->type->name->text : "";
    if (strcmp(key, name) == 0) return element;
  }
  return nullptr;
}

unsigned albedo_get_class_flags(const Class *klass) { return klass->source_modifiers; }
unsigned albedo_get_field_flags(const Field *field) { return field->member.modifiers; }
unsigned albedo_get_method_flags(const Method *method) { return method->member.modifiers; }
const char *albedo_get_parameter_name(const Method *method, size_t index) {
  return method_get_parameter_name(method, index);
}
const char *albedo_get_record_component_name(const Class *klass, size_t index) {
  return record_get_component_name(klass, index);
}
Class *albedo_get_component_type(const Class *klass) { return klass->element; }

const char *albedo_get_permitted_subclass_name(const Class *klass, size_t index) {
  FOR_EACH_ELEMENT(name, attributes_find(klass->attributes, ATTRIBUTE_PERMITTED_SUBCLASSES)) {
    if (index-- == 0) return name.text.bytes;
  }
  return nullptr;
}

Status albedo_get_nest_host(Runtime *runtime, Class *klass, Class **host) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, class_get_nest_host(klass, host));
}

static Status create_constant_array(Runtime *runtime, Class *klass, Object **array) {
  *array = nullptr;
  if (!class_is_enum(klass)) return ALBEDO_OK;
  TRY(class_initialize(klass));
  int64_t count = 0;
  FOR_EACH_ENUM_CONSTANT(constant, klass) count++;
  TRY(albedo_new_array(runtime, klass, count, array));
  Object **slot = albedo_elements(*array);
  FOR_EACH_ENUM_CONSTANT(constant, klass)
  heap_store(klass->universe->heap, slot++, *get_static_reference_slot(constant));
  return ALBEDO_OK;
}

Status albedo_get_enum_constants(Runtime *runtime, Class *klass, Object **array) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, create_constant_array(runtime, klass, array));
}
