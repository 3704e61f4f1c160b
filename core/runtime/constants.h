/* The constants that are objects: the strings of a class file's ConstantValue attributes, and enum constants. */
#ifndef ALBEDO_RUNTIME_CONSTANTS_H
#define ALBEDO_RUNTIME_CONSTANTS_H

#include "model/class.h"

/* The first step of the initialization of `klass`. Runs hooks. */
[[nodiscard]] Status constants_create(Class *klass);

#endif
