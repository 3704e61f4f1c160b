/* Paces Lua's collector. An object is a root until Lua has collected its userdata, and Lua collects less often as its
   heap grows. With a large Lua heap, eden would therefore fill with garbage that a scavenge must promote. A minor Lua
   collection before each scavenge prevents that, at a cost that depends only on Lua's young objects. */
#ifndef ALBEDO_BINDING_GC_PACING_H
#define ALBEDO_BINDING_GC_PACING_H

#include "binding/support/binding_state.h"

/* These may run finalizers, and do nothing while Lua's collector is stopped. */
void pacing_prepare_scavenge(lua_State *L, BindingState *binding);
void pacing_review_full_collection(lua_State *L, BindingState *binding, const GcEvent *collection);

/* The core's hook before a scavenge that may unload. Has Lua collect the userdata of the loaders that died since the
   last one, which would otherwise age until they are promoted. */
void pacing_release_young_loaders(Universe *universe);

#endif
