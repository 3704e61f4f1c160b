#include "binding/gc/safepoint.h"

#include "binding/gc/pacing.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/events.h"

void binding_ensure_capacity_slow(lua_State *L, BindingState *binding, size_t heap_bytes, size_t metadata_bytes) {
  Runtime *runtime = binding->runtime;
  if (!heap_has_capacity(runtime->universe.heap, heap_bytes)) pacing_prepare_scavenge(L, binding);
  CHECK(binding, runtime_ensure_capacity_slow(runtime, heap_bytes, metadata_bytes));
  events_deliver(L, binding);
}
