/* The inline fast path for a reflected field that is known only at run time. It handles the commonest primitive types,
   in a receiver whose own class declares the field, where no access check is needed. */
#ifndef ALBEDO_COMPILER_INTRINSICS_VARIABLE_FIELDS_H
#define ALBEDO_COMPILER_INTRINSICS_VARIABLE_FIELDS_H

#include "compiler/translate/translator.h"

/* Both take the address of a ReflectedMember and an object or null. Each jumps to `done` after the access, and in any
   other case continues at the current position. The load writes the components of a TYPE_TAGGED value. */
void try_load_primitive(Translator *t, IrValue *reflected, IrValue *object, IrVariable *tag, IrVariable *bits,
                        IrBlock *done);
void try_store_primitive(Translator *t, IrValue *reflected, IrValue *object, const Operand *value, IrBlock *done);

#endif
