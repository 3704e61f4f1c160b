/* Redefines a class: the steps of model/redefine.h and model/migration.h, and the checks that concern every loader. */
#ifndef ALBEDO_RUNTIME_REDEFINITION_H
#define ALBEDO_RUNTIME_REDEFINITION_H

#include "model/redefine.h"
#include "runtime/runtime.h"

/* Changes nothing on failure. `client` may be nullptr if no spec has an initial value. Runs hooks, and may collect. */
Status runtime_redefine(Runtime *runtime, Class *klass, MemberSpec *specs, size_t count,
                        const RedefinitionClient *client);

#endif
