/* The methods and properties of a runtime that are written in C. */
#ifndef ALBEDO_BINDING_API_RUNTIME_H
#define ALBEDO_BINDING_API_RUNTIME_H

#include "binding/support/metatables.h"

extern const MetatableSpec runtime_spec;

#endif
