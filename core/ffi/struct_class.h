/* Classifies a struct or a union that is passed by value. Stubs and libffi both work from this. */
#ifndef ALBEDO_FFI_STRUCT_CLASS_H
#define ALBEDO_FFI_STRUCT_CLASS_H

#include "ffi/abi.h"
#include "model/member.h"

/* `type` is laid out. Returns nullptr, or else why it cannot be passed by value, which is the same on each processor.
 */
const char *struct_classify(const Class *type, ArgumentClass *argument_class);

#endif
