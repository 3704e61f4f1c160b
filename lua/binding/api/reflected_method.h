/* The methods of a reflected method or constructor. */
#ifndef ALBEDO_BINDING_API_REFLECTED_METHOD_H
#define ALBEDO_BINDING_API_REFLECTED_METHOD_H

#include "binding/support/metatables.h"

extern const MetatableSpec method_spec, constructor_spec;

#endif
