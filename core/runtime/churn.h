/* Allocates as an application would, to bring on collections. */
#ifndef ALBEDO_RUNTIME_CHURN_H
#define ALBEDO_RUNTIME_CHURN_H

#include "runtime/runtime.h"

/* Allocates `bytes` of arrays. The share `survival_rate` of them, from 0 to 1 and evenly spread, survives the next
   scavenge and is garbage after it. Collects, and runs hooks. */
[[nodiscard]] Status runtime_churn(Runtime *runtime, uint64_t bytes, double survival_rate);

#endif
