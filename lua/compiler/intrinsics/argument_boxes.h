/* A reflective call whose accessor is not inlined, with the JDK's calling convention: the arguments are in a new array
   of boxes, which the accessor checks and unboxes, and the result is in a new box. */
#ifndef ALBEDO_COMPILER_INTRINSICS_ARGUMENT_BOXES_H
#define ALBEDO_COMPILER_INTRINSICS_ARGUMENT_BOXES_H

#include "compiler/intrinsics/reflection.h"

/* As call_method. With RESULT_PLAIN the caller unboxes the result. */
void call_method_with_boxes(Translator *t, const Call *call, Method *method, const Operand *receiver, ResultForm form);

#endif
