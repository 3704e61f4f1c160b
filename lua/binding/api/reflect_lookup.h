/* A class's get_method and the other lookups. */
#ifndef ALBEDO_BINDING_API_REFLECT_LOOKUP_H
#define ALBEDO_BINDING_API_REFLECT_LOOKUP_H

#include "binding/support/functions.h"

extern const FunctionSpec lookup_methods[];

#endif
