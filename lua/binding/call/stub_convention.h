/* The stub generator's Convention for Lua: the layout of Lua's stack, and the functions that stubs call. */
#ifndef ALBEDO_BINDING_CALL_STUB_CONVENTION_H
#define ALBEDO_BINDING_CALL_STUB_CONVENTION_H

#include "binding/support/binding_state.h"

Convention create_stub_convention(BindingState *binding);

#endif
