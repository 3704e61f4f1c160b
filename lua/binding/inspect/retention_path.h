/* `vm:why` and `vm:leaks`: converts the nodes of a heap search into paths from the roots, as lists of named steps. */
#ifndef ALBEDO_BINDING_INSPECT_RETENTION_PATH_H
#define ALBEDO_BINDING_INSPECT_RETENTION_PATH_H

#include "binding/inspect/scope.h"
#include "binding/support/binding_state.h"

/* Each pushes its result. The frames of the running thread are roots from `first_level` on. */
void push_retention_path(InspectionScope *scope, BindingState *binding, int target, int first_level);
void push_loader_leaks(InspectionScope *scope, BindingState *binding, int first_level);

#endif
