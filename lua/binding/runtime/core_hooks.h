/* The binding's implementation of the core's Hooks. Each hook that runs a script catches its error, so that none
   unwinds through the core. */
#ifndef ALBEDO_BINDING_RUNTIME_CORE_HOOKS_H
#define ALBEDO_BINDING_RUNTIME_CORE_HOOKS_H

#include "binding/support/binding_state.h"

void hooks_install(BindingState *binding);
Status run_security_hook(Universe *universe, const char *permission, Class *caller);

#endif
