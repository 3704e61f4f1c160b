/* The optimizer copies the graph, block by block, through the builder, which folds each instruction against the facts
   of its position (facts.h, load_elimination.h). branches.c and peeling.c copy some blocks more than once; a variable
   then merges the copies of each value. A second copy follows if there are objects to replace by scalars. */
#ifndef ALBEDO_COMPILER_OPTIMIZER_OPTIMIZER_H
#define ALBEDO_COMPILER_OPTIMIZER_OPTIMIZER_H

#include "compiler/facts.h"
#include "compiler/optimizer/load_elimination.h"
#include "compiler/optimizer/scalar_replacement.h"

/* One copy of an old value. */
typedef struct IrDefinition {
  struct IrDefinition *previous; /* those that `variable` lacks */
  IrValue *value;
  IrBlock *block;
  IrVariable *variable; /* merges the copies, where none dominates */
} IrDefinition;

/* The next copy of an old block. */
typedef struct IrBlockCopy {
  IrBlock *block;
  IR_ARRAY(IrValue **) phi_inputs; /* for each edge to `block`, in the order of the old phis */
} IrBlockCopy;

typedef struct IrOptimizer {
  IrFunction *function;
  IrBlockArray old_blocks;
  IrDefinition *definitions; /* by old id: the latest */
  IrBlockCopy *block_copies; /* by old index */
  IrKnownMemory *memory;
  IrVirtualObjects *virtual_objects; /* nullptr in the first copy, which alone duplicates blocks */
  uint64_t snapshot_stamp;
  uint32_t threading_depth;
  uint32_t unrolled_value_count;
} IrOptimizer;

/* optimizer.c. A parameter called `old` is of the previous graph. */
void ir_define_value(IrOptimizer *optimizer, const IrValue *old, IrValue *value);
/* The value of `old`, which may be a constant or nullptr, at the current position. */
IrValue *ir_map_value(IrOptimizer *optimizer, IrValue *old);
void ir_copy_instruction(IrOptimizer *optimizer, const IrValue *old);
/* All of a block except its phis. */
void ir_copy_instructions(IrOptimizer *optimizer, const IrBlock *old);
/* Begins a new block, with the facts of its incoming edges. */
void ir_begin_block_copy(IrOptimizer *optimizer, IrBlock *block);
/* A new operand list for a phi. */
IrValue **ir_gather_phi_inputs(IrOptimizer *optimizer, const IrBlockCopy *copy, uint32_t phi_index);
/* Copies `old` for the edges that target it so far, if any. A loop header becomes an ordinary block. */
void ir_copy_block(IrOptimizer *optimizer, const IrBlock *old);
void ir_copy_blocks(IrOptimizer *optimizer, uint32_t first_index, uint32_t last_index);

/* branches.c: copies the JUMP or BRANCH of the old block `source`. `terminator` has mapped operands. */
void ir_copy_edges(IrOptimizer *optimizer, const IrBlock *source, const IrValue *terminator, IrTruth truth);
/* peeling.c */
void ir_copy_loop(IrOptimizer *optimizer, const IrLoop *loop);

#endif
