/* `vm:explain`: runs a function with the fast paths disabled, and lists the steps that the core recorded. */
#ifndef ALBEDO_BINDING_INSPECT_EXPLAIN_H
#define ALBEDO_BINDING_INSPECT_EXPLAIN_H

#include "base/vector.h"

#include <lauxlib.h>

/* Each step is a name and a detail, both NUL-terminated. The buffer is freed when the outermost explain_call
   returns. */
typedef struct ExplainState {
  VECTOR(char) steps;
} ExplainState;

int explain_call(lua_State *L);

#endif
