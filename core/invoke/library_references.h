/* A C body keeps its library loaded: until it is replaced or unloaded, and no call can still be inside it. */
#ifndef ALBEDO_INVOKE_LIBRARY_REFERENCES_H
#define ALBEDO_INVOKE_LIBRARY_REFERENCES_H

#include "invoke/accessor.h"
#include "model/redefine.h"

/* Returns the mapped bytes of the libraries that no class held before. */
size_t retain_class_libraries(Class *klass);
void release_class_libraries(CallRuntime *call_runtime, Class *klass);
void release_retired_libraries(CallRuntime *call_runtime);

/* Lists the libraries that the `ref` result of a call to `method` that has just returned may point into: that of its
   body, and those of bodies replaced during the call. `libraries` has `retired_libraries.count + 1` elements. */
size_t list_result_libraries(const CallRuntime *call_runtime, const Method *method, Library **libraries);

/* Installs the bodies of a planned redefinition, after the reservation. The result is as for retain_class_libraries. */
[[nodiscard]] Status reserve_retired_libraries(CallRuntime *call_runtime, const Redefinition *redefinition);
size_t replace_method_bodies(CallRuntime *call_runtime, const Redefinition *redefinition);

#endif
