/* Reads the Lua value that a heap object wraps, such as a proxy's handler, with loads that can leave a loop. */
#ifndef ALBEDO_COMPILER_TRANSLATE_ANCHORED_VALUES_H
#define ALBEDO_COMPILER_TRANSLATE_ANCHORED_VALUES_H

#include "compiler/translate/translator.h"

/* Speculates that `object` is a Foreign wrapper, as `sample` is. Returns nullptr if `sample` is not, or if that
   speculation has failed at this instruction before. */
const Operand *try_load_anchored_value(Translator *t, IrValue *object, const Object *sample);

#endif
