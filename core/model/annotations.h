/* Decodes annotations as the JDK's reflection does: one whose type is absent, or lacks runtime retention, is left out,
   and defaults are filled in. In a class file, a value that no longer fits its type fails only that element. In a
   declaration it is an error. Each function that can fail runs hooks. */
#ifndef ALBEDO_MODEL_ANNOTATIONS_H
#define ALBEDO_MODEL_ANNOTATIONS_H

#include "model/member.h"

typedef albedo_element AnnotationElement;

/* Each sets `*list` to an array of annotations, which annotations_free frees, or on failure to an empty one. Unless
   `type` is nullptr, the array has only an annotation of that type. */
[[nodiscard]] Status class_get_annotations(Class *klass, bool with_inherited, const Class *type,
                                           AnnotationElement *list);
[[nodiscard]] Status member_get_annotations(const Member *member, const Class *type, AnnotationElement *list);
[[nodiscard]] Status parameter_get_annotations(const Method *method, size_t index, AnnotationElement *list);
[[nodiscard]] Status record_component_get_annotations(Class *klass, size_t index, AnnotationElement *list);

/* A declaration may name the types of java.lang.annotation by their simple names. Leaves `*type` nullptr if there is
   none. */
[[nodiscard]] Status annotation_type_find(Class *context, StringView name, bool is_exact, Class **type);

void annotations_free(AnnotationElement *element);

/* Each checks the annotations of a new declaration, as far as their types can be loaded yet. */
[[nodiscard]] Status class_check_annotations(Class *klass);
[[nodiscard]] Status member_check_annotations(Member *member);

/* Whether `replacement` has annotations, and they are not those of the declared member `existing`. */
bool member_changes_annotations(const Member *replacement, const Member *existing);

/* For a number, a boolean or a string. */
Value element_to_value(const Element *element);

/* Each is nullptr past the last, and the first also for a parameter without a name. */
const char *method_get_parameter_name(const Method *method, size_t index);
const char *record_get_component_name(const Class *klass, size_t index);

#endif
