/* Statistics of a runtime's current contents, including garbage. Each function pushes a list of at most `limit`
   rows. */
#ifndef ALBEDO_BINDING_INSPECT_STATISTICS_H
#define ALBEDO_BINDING_INSPECT_STATISTICS_H

#include "binding/inspect/scope.h"
#include "runtime/runtime.h"

void statistics_loaders(InspectionScope *scope, Runtime *runtime, size_t limit);
void statistics_dictionary(InspectionScope *scope, Runtime *runtime, size_t limit);
void statistics_histogram(InspectionScope *scope, Runtime *runtime, size_t limit);
void statistics_accessors(InspectionScope *scope, Runtime *runtime, size_t limit);

#endif
