/* Escape analysis, and the replacement of each object that does not escape by a variable for each field. In the new
   graph a VIRTUAL_OBJECT stands for it, and the snapshots that refer to it carry its fields.

   A phi of such objects is another one, provided that it becomes the only reference to its input. So two virtual
   objects that are live at once are never the same object. */
#ifndef ALBEDO_COMPILER_OPTIMIZER_SCALAR_REPLACEMENT_H
#define ALBEDO_COMPILER_OPTIMIZER_SCALAR_REPLACEMENT_H

#include "compiler/graph.h"

typedef struct IrVirtualObjects IrVirtualObjects;

/* Analyzes a finished graph. Returns nullptr if every allocation escapes. */
IrVirtualObjects *ir_find_virtual_objects(IrFunction *function);
/* If `old`, of the analyzed graph, is an allocation or a phi that does not escape, initializes its fields and returns
   its VIRTUAL_OBJECT. Otherwise, and if `objects` is nullptr, returns nullptr. */
IrValue *ir_begin_virtual_object(IrVirtualObjects *objects, const IrValue *old);
/* At an edge, passes the fields of the VIRTUAL_OBJECT `input` to `old_phi`. */
void ir_pass_virtual_object(IrVirtualObjects *objects, const IrValue *old_phi, const IrValue *input);
/* Performs an IR_MEMORY instruction whose base is a VIRTUAL_OBJECT. Returns a load's value. */
IrValue *ir_access_virtual_object(IrVirtualObjects *objects, const IrValue *access);
/* Returns `snapshot` extended by the current state of each virtual object that it reaches. */
IrSnapshot *ir_capture_virtual_objects(IrVirtualObjects *objects, IrSnapshot *snapshot);

#endif
