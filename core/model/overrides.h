/* The loader constraints that a class's overriding methods impose. */
#ifndef ALBEDO_MODEL_OVERRIDES_H
#define ALBEDO_MODEL_OVERRIDES_H

#include "model/class.h"

/* Requires the loaders of each method and of the one it overrides to agree on their types. Runs hooks. */
[[nodiscard]] Status overrides_constrain(Class *klass);

#endif
