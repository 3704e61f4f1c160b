/* The references that a `ref` accessor returns. One that is used only for its `value` gets no userdata: it is an
   operand of TYPE_MIXED whose tag is TAG_FIELD_REFERENCE, whose bits are the Field, and whose object is the receiver.
 */
#ifndef ALBEDO_COMPILER_INTRINSICS_FIELD_REFERENCES_H
#define ALBEDO_COMPILER_INTRINSICS_FIELD_REFERENCES_H

#include "compiler/translate/translator.h"

/* `receiver` is specialized by type. */
bool is_field_reference(const Translator *t, const Operand *receiver);
const Operand *load_reference_value(Translator *t, const Operand *reference, int key_register);
void store_reference_value(Translator *t, const Operand *reference, int key_register, int value_register);

#endif
