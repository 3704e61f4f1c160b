/* The methods of a reflected field. */
#ifndef ALBEDO_BINDING_API_REFLECTED_FIELD_H
#define ALBEDO_BINDING_API_REFLECTED_FIELD_H

#include "binding/support/metatables.h"

extern const MetatableSpec field_spec;

#endif
