/* Nests, whose classes may access each other's private members, and sealed classes. A class file names its nest in
   attributes. A declared a.Outer$Inner is in the nest of the declared a.Outer of its loader, as javac would put it. */
#ifndef ALBEDO_MODEL_NEST_H
#define ALBEDO_MODEL_NEST_H

#include "model/class.h"

/* The top-level class of the nested class `name`, or `name` itself. */
StringView get_top_level_name(StringView name);

/* JVMS 5.4.4: `klass` itself unless it names a host that loads and accepts it. Runs hooks. */
[[nodiscard]] Status class_get_nest_host(Class *klass, Class **host);

/* Resolves what class_has_nestmate needs of a caller. Runs hooks. */
[[nodiscard]] Status class_link_nest(Class *klass);

/* `caller` has been passed to class_link_nest, as every class whose code runs has. */
bool class_has_nestmate(const Class *caller, const Class *other);

/* Runs hooks. */
[[nodiscard]] Status classes_are_nestmates(Class *a, Class *b, bool *are_nestmates);

typedef VECTOR(Class *) ClassList;

/* Each appends the classes that can be loaded to `list`, whose memory is not counted. A nest starts with its host. Both
   run hooks. */
[[nodiscard]] Status class_list_nest_members(Class *klass, ClassList *list);
[[nodiscard]] Status class_list_permitted_subclasses(Class *klass, ClassList *list);

static inline bool class_is_sealed(const Class *klass) {
  return attributes_find(klass->attributes, ATTRIBUTE_PERMITTED_SUBCLASSES).cursor;
}

/* JVMS 5.3.5: why the sealed class `super` rejects the class that `loader` is defining, or nullptr if it does not. */
const char *class_check_permitted(const Class *super, const Loader *loader, const HeaderSyntax *header);

#endif
