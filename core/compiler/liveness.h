/* Where each value of a finished graph is live and used. */
#ifndef ALBEDO_COMPILER_LIVENESS_H
#define ALBEDO_COMPILER_LIVENESS_H

#include "compiler/graph.h"

/* Positions ascend in block order. An instruction reads its operands at its position, and its snapshot one later. */
static inline uint32_t ir_get_position(const IrValue *value) { return 2 * value->id + 2; }
static inline uint32_t ir_get_end_position(const IrBlock *block) { return ir_get_position(block->last) + 1; }
static inline uint32_t ir_get_start_position(const IrBlock *block) {
  return ir_get_position(block->phis ? block->phis : block->first);
}

typedef struct IrUse {
  struct IrUse *next;
  const IrValue *value;
  uint32_t position;
} IrUse;

typedef struct IrLifetime {
  uint32_t end;       /* the last position at which the value is live; 0 if it is unused */
  IrUse *uses;        /* ascending: those that benefit from a register, which excludes snapshots and cold blocks */
  const IrValue *phi; /* one that the value flows into, and should share a register with */
} IrLifetime;

typedef struct IrBlockLiveness {
  /* Excludes the block's phis. What is live at the header of an enclosing loop is live too, and may not be listed. */
  IrValueArray live_in;
  IrUse *last_uses; /* ascending: where the values that are not live at the block's end die */
  /* The most values that are live at once and defined in the block's loop, by whether they are IR_F64. */
  int32_t loop_pressures[2];
} IrBlockLiveness;

typedef struct IrLiveness {
  IrLifetime *lifetimes;   /* by id */
  IrBlockLiveness *blocks; /* by index */
  uint32_t *call_counts;   /* by id: the calls outside cold blocks that precede the instruction */
} IrLiveness;

IrLiveness ir_analyze_liveness(IrFunction *function);

#endif
