/* The loaders and classes that every runtime starts with. They live until it closes. */
#ifndef ALBEDO_RUNTIME_BOOT_H
#define ALBEDO_RUNTIME_BOOT_H

#include "runtime/runtime.h"

/* Creates the boot and app loaders, the primitives and the classes of java.lang. */
Status boot_create(Runtime *runtime);

/* Call it after every loader is unloaded. */
void boot_destroy(Runtime *runtime);

#endif
