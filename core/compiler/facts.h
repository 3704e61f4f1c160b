/* What the optimizer knows at the position where it is building: the available expressions (global value numbering),
   the outcomes of conditions, and the ranges of integers. A fact holds wherever the block that established it
   dominates. Without IrFunction.facts, nothing is recorded and only constants have a range. */
#ifndef ALBEDO_COMPILER_FACTS_H
#define ALBEDO_COMPILER_FACTS_H

#include "compiler/graph.h"

/* Starts recording for a graph of about `value_count` instructions. */
void ir_create_facts(IrFunction *function, uint32_t value_count);

/* The available value of `expression`, or nullptr. */
IrValue *ir_find_expression(const IrFunction *function, const IrValue *expression);
/* Makes `value` the result of `expression`, which must stay allocated. */
void ir_record_expression(IrFunction *function, const IrValue *expression, IrValue *value);

/* `test` is a canonical IR_CONDITIONAL instruction. */
IrTruth ir_find_condition(const IrFunction *function, const IrValue *test);
void ir_record_condition(IrFunction *function, const IrValue *test, bool holds);

IrRange ir_get_range(const IrFunction *function, const IrValue *value);
IrRange ir_get_memory_range(IrMemoryType type);
/* The range of the integer `expression`, from those of its operands. */
IrRange ir_infer_range(const IrFunction *function, const IrValue *expression);
void ir_narrow_range(IrFunction *function, IrValue *value, IrRange range);

#endif
