/* Loader constraints, as in section 5.3.4 of the JVM specification: loaders that must give one class for a name. */
#ifndef ALBEDO_LOADING_CONSTRAINTS_H
#define ALBEDO_LOADING_CONSTRAINTS_H

#include "model/member.h"

typedef struct ClassLoaderGraph ClassLoaderGraph;

typedef struct ConstraintTable {
  HashMap entries; /* one for each constrained (loader, name) */
} ConstraintTable;

[[nodiscard]] Status constraints_impose(Universe *universe, Symbol *name, const Method *method,
                                        const Method *overridden);

/* Checks that no constraint forbids `loader` to load `klass`, and then binds the loaders in its constraint to `klass`.
 */
[[nodiscard]] Status constraints_admit(ClassLoaderGraph *loader_graph, Loader *loader, Class *klass);

/* Removes dead loaders and their classes from the constraints. */
void constraints_sweep(ClassLoaderGraph *loader_graph);

#endif
