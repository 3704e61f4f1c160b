/* Resolves a direct call as javac and the JVM would. Callers have no static types, so the receiver's static type is
   taken to be the caller's class where that has an applicable method, and otherwise any supertype that grants access.
 */
#ifndef ALBEDO_REFLECT_OVERLOADS_H
#define ALBEDO_REFLECT_OVERLOADS_H

#include "model/value.h"

/* How a call names its method. All but the first state the static type. */
typedef enum CallKind : uint8_t { CALL_VIRTUAL, CALL_STATIC, CALL_SUPER } CallKind;

typedef struct Overload {
  Method *method;
  const Class *owner; /* of `method`, cached with the next field for the scan in each call */
  uint8_t parameter_count;
  bool is_only_of_arity;
  bool has_same_parameters; /* another overload may have the same parameter classes */
  bool ignores_caller;      /* a match by overloads_find_by_arity or overloads_find_exact holds for every caller */
  uint32_t next_overridden; /* index of the next declaration that the overload overrides, or 0 */
} Overload;

/* The methods of one name in one class and its supertypes. It has no interior pointers, so it can be copied. */
typedef struct OverloadSet {
  const Class *klass;
  CallKind call_kind;
  bool ignores_caller;        /* every caller gets the same choice */
  uint32_t count;             /* of the overloads, which are first in `items`, nearest first */
  uint32_t declaration_count; /* with the overridden declarations, which follow them */
  uint32_t index_capacity;    /* of the hash map that follows `items`; 0 in a small set. See overload_index.h */
  size_t index_bytes;
  Overload items[];
} OverloadSet;

static inline size_t overloads_get_size(const OverloadSet *set) {
  return sizeof *set + set->declaration_count * sizeof(Overload) + set->index_bytes;
}

/* `name` may be nullptr. The caller frees `*set` with memory_free. Runs hooks. */
[[nodiscard]] Status overloads_create(Class *klass, Symbol *name, CallKind call_kind, OverloadSet **set);

/* Whether the result type of `a` is a proper subtype of that of `b`. False if either is unresolved. */
static inline bool method_has_narrower_result(const Method *a, const Method *b) {
  const Class *narrow = a->member.type.resolved, *wide = b->member.type.resolved;
  return narrow && wide && narrow != wide && class_is_subtype(narrow, wide);
}

/* The only overload with `argument_count` parameters, or nullptr. Always nullptr for an indexed set. */
static inline const Overload *overloads_find_by_arity(const OverloadSet *set, size_t argument_count) {
  for (const Overload *item = set->items; !set->index_capacity && item < set->items + set->count; item++)
    if (item->parameter_count == argument_count) return item->is_only_of_arity ? item : nullptr;
  return nullptr;
}

/* The parameter type that ranks strictly first for `value`, or nullptr if a full ranking must decide. */
static inline const Class *overloads_get_exact_type(const Universe *universe, const Value *value) {
  if (value->kind == ALBEDO_INTEGER)
    return scalar_can_represent(SCALAR_I32, value->as.integer) ? universe->primitives[PRIMITIVE_INT] : nullptr;
  if (value->kind == ALBEDO_REAL) return universe->primitives[PRIMITIVE_DOUBLE];
  if (value->kind == ALBEDO_TEXT) return universe->string;
  if (value->kind == ALBEDO_TRUE || value->kind == ALBEDO_FALSE) return universe->primitives[PRIMITIVE_BOOLEAN];
  const Class *klass = value->kind == ALBEDO_OBJECT ? class_of(universe, value->as.object) : nullptr;
  return klass && klass->kind != CLASS_BOX ? klass : nullptr;
}

static inline bool overload_matches_exactly(const Overload *item, const Class *const *types, size_t count) {
  if (item->parameter_count != count) return false;
  for (size_t i = 0; i < count; i++)
    if (item->method->parameters[i].resolved != types[i]) return false;
  return !item->has_same_parameters;
}

const Overload *overloads_find_exact_in_index(const OverloadSet *set, const Class *const *types, size_t count);

/* The overload whose parameters are `types`, the non-null exact types of the arguments, or nullptr. */
static inline const Overload *overloads_find_exact(const OverloadSet *set, const Class *const *types, size_t count) {
  if (UNLIKELY(set->index_capacity)) return overloads_find_exact_in_index(set, types, count);
  for (const Overload *item = set->items; item < set->items + set->count; item++)
    if (overload_matches_exactly(item, types, count)) return item;
  return nullptr;
}

bool overloads_confirm_match_slow(const OverloadSet *set, const Overload *match, const Class *caller,
                                  const Class *receiver_class);

/* Whether a match by arity or by exact types is what overloads_choose would give `caller`. */
static inline bool overloads_confirm_match(const OverloadSet *set, const Overload *match, const Class *caller,
                                           const Class *receiver_class) {
  return (match->owner == caller && (match->is_only_of_arity || set->call_kind == CALL_VIRTUAL)) ||
         overloads_confirm_match_slow(set, match, caller, receiver_class);
}

typedef struct OverloadQuery {
  const Class *caller;         /* may be nullptr if the set ignores the caller */
  const Class *receiver_class; /* for the protected check */
  const Value *arguments;
  size_t argument_count;
  uint32_t loaded_count; /* starts at 0; the overloads below this index need no further loading */
} OverloadQuery;

/* Sets `*chosen` to the most specific accessible overload, which may be unresolved. A parameter type is loaded only if
   an argument may be an instance of it. That runs hooks, and so invalidates `query->arguments`: `*chosen` is then
   nullptr, and the caller reads the arguments again and repeats the call. */
[[nodiscard]] Status overloads_choose(const OverloadSet *set, OverloadQuery *query, Method **chosen);

#endif
