/* Method selection, as in section 5.4.6 of the JVM specification. A hit in a class's dispatch cache both proves
   that the receiver is an instance of the method's owner and gives the selected method. */
#ifndef ALBEDO_MODEL_DISPATCH_H
#define ALBEDO_MODEL_DISPATCH_H

#include "model/member.h"

static inline uint32_t get_method_hash(uint64_t key) {
  return ((const Method *)key)->hash; /* NOLINT(performance-no-int-to-ptr): the key is the method's address */
}

static const HashMapType DISPATCH_MAP = {sizeof(DispatchEntry), get_method_hash};

/* Returns nullptr on a miss. */
[[gnu::always_inline]] static inline Method *dispatch_find_cached(const Class *klass, const Method *method) {
  const DispatchEntry *entry =
      hash_map_probe_from(&DISPATCH_MAP, &klass->dispatch_cache.entries, (uintptr_t)method, method->hash);
  return entry->target;
}

/* The method with a body that runs for an instance of `klass`, a subtype of the method's owner. Runs hooks. */
[[nodiscard]] Status dispatch_select(Class *klass, Method *method, Method **target);

[[nodiscard]] Status set_missing_body_error(const Method *method);

/* The virtual method with the name and descriptor of `method` that `klass` itself declares, or nullptr. Runs hooks. */
[[nodiscard]] Status dispatch_find_declared(const Class *klass, Method *method, Method **found);

/* Selects without validating. `*selected` may be nullptr. `*conflicting` is set if two default methods conflict. Runs
 * hooks. */
[[nodiscard]] Status dispatch_find_override(Class *klass, Method *method, Method **selected, Method **conflicting);

#endif
