/* The optimizer's knowledge of mutable memory: the value at each of a bounded number of addresses. It eliminates loads,
   forwards stores, and omits the write barriers of an object that was just allocated. */
#ifndef ALBEDO_COMPILER_OPTIMIZER_LOAD_ELIMINATION_H
#define ALBEDO_COMPILER_OPTIMIZER_LOAD_ELIMINATION_H

#include "compiler/graph.h"

typedef struct IrKnownMemory IrKnownMemory;

IrKnownMemory *ir_create_known_memory(IrFunction *function);
/* Call it when a block has begun. It keeps what holds on every forward edge, through phis where values differ. */
void ir_merge_known_memory(IrKnownMemory *memory);
/* Forgets what `loop`, of the previous graph whose blocks are `blocks`, may write. */
void ir_forget_loop_writes(IrKnownMemory *memory, const IrLoop *loop, IrBlock *const *blocks);
/* Appends an instruction that accesses memory or is a safepoint, unless it is redundant. Returns its value. */
IrValue *ir_add_memory_instruction(IrKnownMemory *memory, IrValue *instruction);

#endif
