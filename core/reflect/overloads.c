/* Chooses among the overloads of an OverloadSet. */
#include "reflect/overloads.h"

#include "model/types.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"
#include "reflect/overload_index.h"

#include <stdio.h>

static constexpr unsigned BOXING_COST = 10;
static constexpr unsigned NARROWING_COST = 20;

/* Lower is better. An integer ranks like a Java literal; boxing and unboxing come last. */
static unsigned get_conversion_cost(const Class *type, const Value *value) {
  if (type->kind != CLASS_PRIMITIVE) return BOXING_COST;
  if (value->kind == ALBEDO_OBJECT) return BOXING_COST + type->primitive;
  switch (type->primitive) {
  case PRIMITIVE_DOUBLE: return 3;
  case PRIMITIVE_FLOAT: return 4;
  case PRIMITIVE_BOOLEAN: return 0;
  case PRIMITIVE_POINTER: return value->kind == ALBEDO_POINTER ? 0 : BOXING_COST + 1;
  default: {
    unsigned cost = type->primitive == PRIMITIVE_INT ? 0 : type->primitive == PRIMITIVE_LONG ? 1 : 2;
    return value->kind == ALBEDO_REAL ? NARROWING_COST + cost : cost;
  }
  }
}

static bool is_as_specific(const Method *a, const Method *b, const Value *arguments) {
  for (unsigned i = 0; i < a->parameter_count; i++) {
    const Class *type = a->parameters[i].resolved, *other = b->parameters[i].resolved;
    bool both_references = class_is_reference(type) && class_is_reference(other);
    if (both_references ? !class_is_subtype(type, other)
                        : type->kind != CLASS_STRUCT &&
                              (other->kind == CLASS_STRUCT ||
                               get_conversion_cost(type, &arguments[i]) > get_conversion_cost(other, &arguments[i])))
      return false;
  }
  return true;
}

static bool has_equal_parameters(const Method *a, const Method *b) {
  for (unsigned i = 0; i < a->parameter_count; i++)
    if (a->parameters[i].resolved != b->parameters[i].resolved) return false;
  return true;
}

/* With equal parameters: a virtual caller's own method, then the narrower result, then the subtype's method. A class's
   method precedes an interface's if the receiver inherits it. */
static bool is_more_specific(const OverloadSet *set, const OverloadQuery *query, const Method *a, const Method *b) {
  const Class *a_owner = a->member.owner, *b_owner = b->member.owner;
  if (!has_equal_parameters(a, b))
    return is_as_specific(a, b, query->arguments) && !is_as_specific(b, a, query->arguments);
  if (a_owner == b_owner) return method_has_narrower_result(a, b);
  if (set->call_kind == CALL_VIRTUAL && (a_owner == query->caller || b_owner == query->caller))
    return a_owner == query->caller;
  if (a_owner->kind == b_owner->kind) return class_is_subtype(a_owner, b_owner);
  return b_owner->kind == CLASS_INTERFACE ? access_is_member_of(set->klass, &a->member)
                                          : !access_is_member_of(set->klass, &b->member);
}

/* The receiver's static type, or nullptr if that is unknown. */
static const Class *get_static_type(const OverloadSet *set, const Class *caller, const Class *receiver_class) {
  if (set->call_kind != CALL_VIRTUAL) return set->klass;
  return class_is_subtype(receiver_class, caller) ? caller : nullptr;
}

/* An overload of a higher level takes precedence over a more specific one. */
typedef enum AccessLevel : uint8_t { ACCESS_DENIED, ACCESS_BY_CAST, ACCESS_BY_STATIC_TYPE } AccessLevel;

/* Access is checked against each declaration that a call could resolve to, not only against the override. */
static AccessLevel get_access_level(const OverloadSet *set, const Overload *overload, const Class *caller,
                                    const Class *receiver_class) {
  if (!caller) return ACCESS_BY_STATIC_TYPE;
  const Class *static_type = get_static_type(set, caller, receiver_class);
  bool is_public = overload->method->member.modifiers & MOD_PUBLIC;
  AccessLevel level = ACCESS_DENIED;
  for (const Overload *item = overload;; item = &set->items[item->next_overridden]) {
    const Member *member = &item->method->member;
    /* An overridden declaration grants access only to a virtual call, and invokeinterface requires a public method. */
    bool is_selectable = item == overload || level != ACCESS_DENIED ||
                         (set->call_kind == CALL_VIRTUAL && (is_public || item->owner->kind != CLASS_INTERFACE));
    if (is_selectable && (member_is_public(member) || access_allows_direct(caller, member, receiver_class))) {
      if (!static_type || access_is_member_of(static_type, member)) return ACCESS_BY_STATIC_TYPE;
      level = ACCESS_BY_CAST;
    }
    if (!item->next_overridden) return level;
  }
}

bool overloads_confirm_match_slow(const OverloadSet *set, const Overload *match, const Class *caller,
                                  const Class *receiver_class) {
  AccessLevel level = get_access_level(set, match, caller, receiver_class);
  return level == ACCESS_BY_STATIC_TYPE || (level == ACCESS_BY_CAST && match->is_only_of_arity);
}

static Status load_parameter_types(Method *method) {
  for (unsigned i = 0; i < method->parameter_count; i++)
    TRY(type_try_resolve(method->member.owner, &method->parameters[i]));
  return ALBEDO_OK;
}

/* The most likely cause: an argument's class has the name of a parameter's, but another loader. */
static Status check_same_named_classes(const Method *method, const OverloadQuery *query) {
  for (size_t i = 0; method->parameter_count == query->argument_count && i < query->argument_count; i++) {
    const Class *type = method->parameters[i].resolved;
    if (type && direct_find_same_named_class(type, &query->arguments[i]))
      return set_type_mismatch_error(type, &query->arguments[i], "argument %zu of %s", i + 1,
                                     format_member_name(&method->member).text);
  }
  return ALBEDO_OK;
}

[[gnu::cold]] static Status report_no_overload(const OverloadSet *set, const OverloadQuery *query) {
  Universe *universe = set->klass->universe;
  char types[sizeof(DisplayName)] = "", methods[sizeof(DisplayName) * 3] = "";
  for (size_t i = 0; i < set->count; i++) TRY(check_same_named_classes(set->items[i].method, query));
  for (size_t i = 0, length = 0; i < query->argument_count && length < sizeof types; i++)
    length += (size_t)snprintf(types + length, sizeof types - length, "%s%s", i ? ", " : "",
                               format_value_type(universe->object, &query->arguments[i]).text);
  for (size_t i = 0, length = 0; i < set->count && length < sizeof methods; i++)
    length += (size_t)snprintf(methods + length, sizeof methods - length, "%s%s", i ? ", " : "",
                               format_member_name(&set->items[i].method->member).text);
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "no overload takes (%s); there are %s", types, methods);
}

/* No accessible overload is applicable. If only one can be intended, it is chosen, and calling it reports the cause. */
static Status choose_inapplicable(const OverloadSet *set, const OverloadQuery *query, Method **chosen) {
  const Overload *intended = set->count == 1 ? set->items : nullptr;
  for (const Overload *item = set->items; item < set->items + set->count; item++) {
    Applicability applicability = get_applicability(item, query);
    if (applicability || (item->is_only_of_arity && item->parameter_count == query->argument_count)) intended = item;
    if (applicability == APPLICABLE) break;
  }
  if (!intended) return report_no_overload(set, query);
  if (!get_access_level(set, intended, query->caller, query->receiver_class))
    return set_access_error(ALBEDO_ILLEGAL_ACCESS, query->caller, &intended->method->member, query->receiver_class);
  *chosen = intended->method;
  return ALBEDO_OK;
}

/* The overloads to consider: those in `matches`, or all if that is nullptr. */
static const Overload *get_candidate(const OverloadSet *set, const MatchSet *matches, uint32_t index) {
  return &set->items[matches ? matches->values[index] : index];
}

static Status load_overload(const OverloadSet *set, OverloadQuery *query, const Overload *item) {
  query->loaded_count = (uint32_t)(item - set->items) + 1;
  return load_parameter_types(item->method);
}

/* The result of one pass over the candidates. */
typedef struct Ranking {
  const Overload *best;                /* the most specific candidate, if any is */
  const Overload *defeated;            /* a candidate that `best` is known to be more specific than */
  const Overload *unloaded;            /* the first candidate that needs loading */
  AccessLevel level;                   /* of `best` */
  uint32_t count;                      /* of the applicable candidates with that level */
  uint32_t indices[MAX_INDEX_MATCHES]; /* of the first of those in the set */
} Ranking;

static void rank_candidate(const OverloadSet *set, const OverloadQuery *query, const Overload *item, Ranking *ranking) {
  AccessLevel level = get_access_level(set, item, query->caller, query->receiver_class);
  if (!level || level < ranking->level) return;
  if (level > ranking->level) ranking->count = 0;
  if (!ranking->count || is_more_specific(set, query, item->method, ranking->best->method)) {
    ranking->defeated = ranking->count ? ranking->best : nullptr;
    ranking->best = item;
  }
  if (ranking->count < MAX_INDEX_MATCHES) ranking->indices[ranking->count] = (uint32_t)(item - set->items);
  ranking->count++;
  ranking->level = level;
}

/* Returns an applicable overload that the best one is not more specific than, or nullptr. */
static const Overload *find_ambiguity(const OverloadSet *set, const OverloadQuery *query, const Ranking *ranking) {
  bool is_recorded = ranking->count <= MAX_INDEX_MATCHES;
  for (uint32_t i = 0; i < (is_recorded ? ranking->count : set->count); i++) {
    const Overload *item = &set->items[is_recorded ? ranking->indices[i] : i];
    if (item == ranking->best || item == ranking->defeated) continue;
    if (!is_recorded && (get_applicability(item, query) != APPLICABLE ||
                         get_access_level(set, item, query->caller, query->receiver_class) != ranking->level))
      continue;
    if (!is_more_specific(set, query, ranking->best->method, item->method)) return item;
  }
  return nullptr;
}

Status overloads_choose(const OverloadSet *set, OverloadQuery *query, Method **chosen) {
  ASSERT_SAFEPOINT_ALLOWED();
  ASSERT(query->caller || set->ignores_caller);
  MatchSet storage;
  const MatchSet *matches = set->index_capacity && overload_index_search(set, query, &storage) ? &storage : nullptr;
  *chosen = nullptr;
  /* A repeated call resumes at `loaded_count`, so that loading for all the overloads takes linear time. */
  for (uint32_t i = query->loaded_count; i && !matches && i < set->count; i++)
    if (get_applicability(&set->items[i], query) == NEEDS_LOADING) return load_overload(set, query, &set->items[i]);
  Ranking ranking; /* `indices` stays uninitialized, since this runs for each call */
  ranking.best = ranking.defeated = ranking.unloaded = nullptr;
  ranking.level = ACCESS_DENIED;
  ranking.count = 0;
  for (uint32_t i = 0, count = matches ? matches->count : set->count; i < count; i++) {
    const Overload *item = get_candidate(set, matches, i);
    Applicability applicability = get_applicability(item, query);
    if (applicability == APPLICABLE) rank_candidate(set, query, item, &ranking);
    if (applicability == NEEDS_LOADING && item >= set->items + query->loaded_count &&
        (!ranking.unloaded || item < ranking.unloaded))
      ranking.unloaded = item;
  }
  if (ranking.unloaded) return load_overload(set, query, ranking.unloaded);
  if (!ranking.best) return choose_inapplicable(set, query, chosen);
  const Overload *ambiguous = ranking.count > 1 ? find_ambiguity(set, query, &ranking) : nullptr;
  if (ambiguous)
    return SET_ERROR(set->klass->universe, ALBEDO_ILLEGAL_ARGUMENT, "the call is ambiguous: both %s and %s fit",
                     format_member_name(&ranking.best->method->member).text,
                     format_member_name(&ambiguous->method->member).text);
  *chosen = ranking.best->method;
  return ALBEDO_OK;
}
