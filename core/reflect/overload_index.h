/* The index of a large OverloadSet, which finds the overloads that may be applicable without visiting the others. It is
   stored after the set's items, and has no pointers. */
#ifndef ALBEDO_REFLECT_OVERLOAD_INDEX_H
#define ALBEDO_REFLECT_OVERLOAD_INDEX_H

#include "reflect/overloads.h"

/* Beyond this many distinct prefixes or candidates, the caller scans the whole set. */
constexpr uint32_t MAX_INDEX_MATCHES = 64;

typedef struct MatchSet {
  uint32_t count; /* MAX_INDEX_MATCHES + 1 after an overflow */
  uint64_t values[MAX_INDEX_MATCHES];
} MatchSet;

typedef enum Applicability : uint8_t { NOT_APPLICABLE, APPLICABLE, NEEDS_LOADING } Applicability;

/* Reallocates `*set`, which has no index, to append one. Leaves it unchanged on failure. */
[[nodiscard]] Status overload_index_build(OverloadSet **set);

/* Sets `*candidates` to the indices of a superset of the applicable overloads. False if there are too many. */
bool overload_index_search(const OverloadSet *set, const OverloadQuery *query, MatchSet *candidates);

/* Whether `argument` may be assignable to the class that `parameter` will resolve to. */
bool may_be_assignable(const Universe *universe, const TypeReference *parameter, const Value *argument);

static inline Applicability get_applicability(const Overload *item, const OverloadQuery *query) {
  COUNT_MEMBER_VISIT(item->owner->universe);
  if (item->parameter_count != query->argument_count) return NOT_APPLICABLE;
  Applicability result = APPLICABLE;
  for (size_t i = 0; i < query->argument_count; i++) {
    const TypeReference *parameter = &item->method->parameters[i];
    if (parameter->resolved ? !value_is_assignable(parameter->resolved, &query->arguments[i])
                            : !may_be_assignable(item->owner->universe, parameter, &query->arguments[i]))
      return NOT_APPLICABLE;
    if (!parameter->resolved) result = NEEDS_LOADING;
  }
  return result;
}

#endif
