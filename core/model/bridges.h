/* The bridge methods that javac generates where a method overrides a generic one with another erasure. */
#ifndef ALBEDO_MODEL_BRIDGES_H
#define ALBEDO_MODEL_BRIDGES_H

#include "model/class.h"

/* `klass` is declared, has its other members, and is not registered yet. Runs hooks. */
[[nodiscard]] Status class_add_bridges(Class *klass);

#endif
