/* The members of java.lang.Object. */
#ifndef ALBEDO_RUNTIME_BUILTINS_H
#define ALBEDO_RUNTIME_BUILTINS_H

#include "model/class.h"

Status builtins_declare(Class *object);

/* Gives the bodies of Object's methods to those that `klass` declares, which is a JDK's Object, String, Number or box.
 */
void builtins_attach(Class *klass);

#endif
