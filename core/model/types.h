/* Resolves type names to classes on demand. Each function that can fail runs hooks. */
#ifndef ALBEDO_MODEL_TYPES_H
#define ALBEDO_MODEL_TYPES_H

#include "model/member.h"

Class *find_primitive_class(const Universe *universe, StringView name);

/* Includes the final dot. */
static inline StringView get_package_of(StringView class_name) {
  const char *dot = memrchr(class_name.bytes, '.', class_name.length);
  return (StringView){class_name.bytes, dot ? (size_t)(dot + 1 - class_name.bytes) : 0};
}

/* A simple name is looked for in `package`, which ends in its dot, then in no package, then in java.lang. Leaves
   `*klass` nullptr if there is none. */
[[nodiscard]] Status type_find(Universe *universe, Loader *loader, StringView package, StringView name, Class **klass);

/* Resolves a class name that the definition of `context` contains. Leaves `*klass` nullptr if there is none, or if it
   fails to load, as the JDK has it for nests, permitted subclasses and annotations. */
[[nodiscard]] Status type_find_if_loadable(Class *context, StringView name, bool is_exact, Class **klass);

[[nodiscard]] static inline Status type_find_ignoring_linkage(Class *context, StringView name, Class **klass) {
  return type_find_if_loadable(context, name, context->from_class_file, klass);
}

/* Parses and resolves "int" or "a.B[]" as `context` sees it, or as `loader` does if that is nullptr. */
[[nodiscard]] Status type_parse(Universe *universe, Loader *loader, Class *context, StringView text, Class **type);

/* Leaves `use` unresolved if no loader has the class. Resolving a member then fails with ALBEDO_NO_CLASS_DEF. */
[[nodiscard]] Status type_try_resolve(Class *owner, TypeReference *use);

[[nodiscard]] Status member_resolve_slow(Member *member);
[[nodiscard]] static inline Status method_resolve(Method *method) {
  return LIKELY(method->resolved) ? ALBEDO_OK : member_resolve_slow(&method->member);
}
[[nodiscard]] static inline Status member_resolve(Member *member) {
  if (member->kind != MEMBER_FIELD) return method_resolve((Method *)member);
  return member->type.resolved ? ALBEDO_OK : member_resolve_slow(member);
}

/* The full name of the element. It loads only a simple name, and gives nullptr if no loader has that. */
[[nodiscard]] Status type_get_full_name(Class *owner, TypeReference *use, Symbol **name);

/* These compare full names, as the JVM compares descriptors. They load a class only if its written name is ambiguous.
 */
[[nodiscard]] Status types_compare(Class *a_owner, TypeReference *a, Class *b_owner, TypeReference *b, bool *same);
[[nodiscard]] Status methods_compare_parameters(Method *a, Method *b, bool *same);
[[nodiscard]] Status members_compare_descriptors(Member *a, Member *b, bool *same);

#endif
