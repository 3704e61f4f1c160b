/* The saved errno that albedo.errno() returns. A finalizer or a debug hook can run between a native call and that read,
   so each has a separate value. Stubs write only `script`, and are not entered from finalizers or hooks. */
#ifndef ALBEDO_BINDING_SUPPORT_ERRNO_STATE_H
#define ALBEDO_BINDING_SUPPORT_ERRNO_STATE_H

#include <lauxlib.h>

typedef struct ErrnoState {
  int script, finalizer, debug_hook;
} ErrnoState;

/* The member of `state` that belongs to the running code. */
int *errno_state_select(lua_State *L, ErrnoState *state, bool uses_lua_internals);

#endif
