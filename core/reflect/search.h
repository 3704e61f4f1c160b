/* Finds members as java.lang.Class does. Both searches run hooks, since they resolve the types of the members that they
 * visit. */
#ifndef ALBEDO_REFLECT_SEARCH_H
#define ALBEDO_REFLECT_SEARCH_H

#include "reflect/cache.h"

typedef struct Query {
  MemberKind kind;
  bool declared;   /* in the class alone, whatever its access; else public, and inherited too */
  StringView name; /* "<init>" for a constructor */
  Class *const *parameters;
  size_t parameter_count;
} Query;

static inline bool query_matches(const Query *query, const Member *member) {
  if (!string_view_equals(symbol_get_text(member->name), query->name)) return false;
  if (query->kind == MEMBER_FIELD) return true;
  const Method *method = (const Method *)member;
  if (method->parameter_count != query->parameter_count) return false;
  for (size_t i = 0; i < query->parameter_count; i++)
    if (method->parameters[i].resolved != query->parameters[i]) return false;
  return true;
}

/* Leaves `*member` nullptr if there is none. */
[[nodiscard]] Status search_one(ReflectionCache *reflection_cache, Class *klass, const Query *query, Member **member);

/* The caller frees the list, even after a failure. */
[[nodiscard]] Status search_list(ReflectionCache *reflection_cache, Class *klass, MemberKind kind, bool declared,
                                 MemberList *list);

#endif
