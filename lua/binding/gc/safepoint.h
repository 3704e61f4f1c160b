/* The safepoints that precede heap and metadata allocations. Allocation itself never collects. */
#ifndef ALBEDO_BINDING_GC_SAFEPOINT_H
#define ALBEDO_BINDING_GC_SAFEPOINT_H

#include "binding/support/binding_state.h"

/* A safepoint: it may collect and deliver events. */
void binding_ensure_capacity_slow(lua_State *L, BindingState *binding, size_t heap_bytes, size_t metadata_bytes);

static inline void binding_ensure_capacity(lua_State *L, BindingState *binding, size_t heap_bytes,
                                           size_t metadata_bytes) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (UNLIKELY(!runtime_has_capacity(binding->runtime, heap_bytes, metadata_bytes)))
    binding_ensure_capacity_slow(L, binding, heap_bytes, metadata_bytes);
}

/* The safepoint before the first use of a class or member, which may allocate a small amount of metadata. */
static inline void binding_reserve_metadata(lua_State *L, BindingState *binding) {
  constexpr size_t FIRST_USE_METADATA_BYTES = 512;
  binding_ensure_capacity(L, binding, 0, FIRST_USE_METADATA_BYTES);
}

#endif
