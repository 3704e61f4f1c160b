/* Liveness in one backward pass that ignores back edges. In a reducible graph, those add only that a value which is
   live at a loop's header is live in the whole loop (Boissinot et al., "A Non-iterative Data-Flow Algorithm for
   Computing Liveness Sets in Strict SSA Programs", 2011). */
#include "compiler/liveness.h"

typedef struct Analysis {
  IrFunction *function;
  IrLiveness liveness;
  const IrBlock *block;
  const IrBlock **live_in_block; /* by id: equals `block` if the value is in `live` */
  IrValueArray live;             /* the values that are live anywhere in `block` */
  IrValueArray instructions;     /* of `block` */
  int32_t loop_pressures[2];     /* at the current position */
} Analysis;

static void change_pressure(Analysis *analysis, const IrValue *value, int32_t change) {
  const IrBlock *block = analysis->block;
  if (!block->loop || ir_precedes_loop(value, block->loop)) return;
  bool is_float = value->type == IR_F64;
  int32_t *maximum = &analysis->liveness.blocks[block->index].loop_pressures[is_float];
  analysis->loop_pressures[is_float] += change;
  if (analysis->loop_pressures[is_float] > *maximum) *maximum = analysis->loop_pressures[is_float];
}

/* Returns whether `value` was not live yet. */
static bool make_live(Analysis *analysis, IrValue *value, uint32_t position) {
  if (analysis->live_in_block[value->id] == analysis->block) return false;
  analysis->live_in_block[value->id] = analysis->block;
  analysis->live.items[analysis->live.count++] = value;
  change_pressure(analysis, value, 1);
  IrLifetime *lifetime = &analysis->liveness.lifetimes[value->id];
  if (position > lifetime->end) lifetime->end = position;
  return true;
}

static void prepend_use(Analysis *analysis, IrUse **list, const IrValue *value, uint32_t position) {
  IrUse *use = IR_NEW(analysis->function, IrUse, 1);
  *use = (IrUse){*list, value, position};
  *list = use;
}

static void add_register_use(Analysis *analysis, const IrValue *value, uint32_t position) {
  if (!analysis->block->is_cold) prepend_use(analysis, &analysis->liveness.lifetimes[value->id].uses, value, position);
}

static void add_use(Analysis *analysis, IrValue *value, uint32_t position) {
  const IrBlock *block = analysis->block;
  if (make_live(analysis, value, position) && !(block->loop && ir_precedes_loop(value, block->loop)))
    prepend_use(analysis, &analysis->liveness.blocks[block->index].last_uses, value, position);
}

static void add_edge_uses(Analysis *analysis, const IrBlock *successor, uint32_t edge_index) {
  uint32_t position = ir_get_end_position(analysis->block);
  const IrValueArray *live_in = &analysis->liveness.blocks[successor->index].live_in;
  for (uint32_t i = 0; i < live_in->count; i++) make_live(analysis, live_in->items[i], position);
  for (const IrValue *phi = successor->phis; phi; phi = phi->next) {
    IrValue *input = phi->operands[edge_index];
    if (!ir_is_instruction(input)) continue;
    make_live(analysis, input, position);
    add_register_use(analysis, input, position);
    IrLifetime *lifetime = &analysis->liveness.lifetimes[input->id];
    if (!lifetime->phi || edge_index >= successor->forward_count) lifetime->phi = phi;
  }
}

static void add_instruction_uses(Analysis *analysis, const IrValue *instruction, uint64_t stamp) {
  uint32_t position = ir_get_position(instruction);
  if (analysis->live_in_block[instruction->id] == analysis->block) change_pressure(analysis, instruction, -1);
  for (IrSnapshot *snapshot = instruction->snapshot; snapshot && snapshot->visit_stamp != stamp;
       snapshot = snapshot->parent) {
    snapshot->visit_stamp = stamp;
    for (uint32_t i = 0; i < snapshot->value_count; i++)
      if (ir_is_instruction(snapshot->values[i])) add_use(analysis, snapshot->values[i], position + 1);
  }
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    if (!ir_is_instruction(instruction->operands[i])) continue;
    add_use(analysis, instruction->operands[i], position);
    add_register_use(analysis, instruction->operands[i], position);
  }
}

static void save_live_in(Analysis *analysis) {
  const IrBlock *block = analysis->block;
  uint32_t count = 0;
  for (uint32_t i = 0; i < analysis->live.count; i++)
    if (analysis->live.items[i]->block != block) analysis->live.items[count++] = analysis->live.items[i];
  IrValue **live_in = IR_NEW(analysis->function, IrValue *, count);
  memcpy(live_in, analysis->live.items, count * sizeof(IrValue *));
  analysis->liveness.blocks[block->index].live_in = (IrValueArray){live_in, count, count};
  if (!block->is_loop_header) return;
  uint32_t loop_end = ir_get_end_position(analysis->function->blocks.items[block->loop->last_index]);
  for (uint32_t i = 0; i < count; i++) {
    IrLifetime *lifetime = &analysis->liveness.lifetimes[live_in[i]->id];
    if (lifetime->end < loop_end) lifetime->end = loop_end;
  }
}

static void analyze_block(Analysis *analysis, const IrBlock *block) {
  analysis->block = block;
  analysis->live.count = 0;
  analysis->loop_pressures[false] = analysis->loop_pressures[true] = 0;
  for (uint32_t i = 0; i < block->successor_count; i++)
    add_edge_uses(analysis, block->successors[i], block->edge_indices[i]);
  IrValueArray *instructions = &analysis->instructions;
  for (IrValue *value = block->first; value; value = value->next) instructions->items[instructions->count++] = value;
  uint64_t stamp = ir_create_stamp(analysis->function);
  while (instructions->count) add_instruction_uses(analysis, instructions->items[--instructions->count], stamp);
  save_live_in(analysis);
}

static uint32_t *count_calls(IrFunction *function) {
  uint32_t *call_counts = IR_NEW(function, uint32_t, function->value_count), call_count = 0;
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    const IrBlock *block = function->blocks.items[i];
    for (const IrValue *phi = block->phis; phi; phi = phi->next) call_counts[phi->id] = call_count;
    for (const IrValue *value = block->first; value; value = value->next) {
      call_counts[value->id] = call_count;
      call_count += ir_is_call(value) && !block->is_cold;
    }
  }
  return call_counts;
}

IrLiveness ir_analyze_liveness(IrFunction *function) {
  uint32_t value_count = function->value_count;
  Analysis analysis = {
      function,
      {IR_NEW(function, IrLifetime, value_count), IR_NEW(function, IrBlockLiveness, function->blocks.count),
       count_calls(function)},
      .live_in_block = IR_NEW(function, const IrBlock *, value_count),
      .live = {.items = IR_NEW(function, IrValue *, value_count)},
      .instructions = {.items = IR_NEW(function, IrValue *, value_count)},
  };
  for (uint32_t i = function->blocks.count; i--;) analyze_block(&analysis, function->blocks.items[i]);
  if (analysis.liveness.blocks[0].live_in.count) ir_abort(function, "a definition does not dominate one of its uses");
  return analysis.liveness;
}
