/* Translates a unit's bytecode to the IR, and has it compiled. */
#ifndef ALBEDO_COMPILER_TRANSLATE_TRANSLATE_H
#define ALBEDO_COMPILER_TRANSLATE_TRANSLATE_H

#include "compiler/units.h"

/* Compiles the unit, or disables it. It runs no script and loads no class. */
void compile_unit(Compiler *compiler, Unit *unit, const EntrySample *sample);

#endif
