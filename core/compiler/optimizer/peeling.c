/* Copies loops. Peeling the first iteration of an innermost loop puts its guards and loads where they dominate the
   loop, and so makes the invariant ones there redundant: they are hoisted without speculation. A short loop with
   constant bounds has all its iterations peeled. */
#include "compiler/optimizer/optimizer.h"

/* Peeling a larger loop costs more compilation time and instruction cache than its invariants cost to execute. */
static constexpr uint32_t MAX_PEELED_VALUES = 1500;
/* Complete unrolling: the iterations and the resulting instructions of one loop, and the instructions of all. */
static constexpr uint64_t MAX_UNROLLED_ITERATIONS = 8;
static constexpr uint32_t MAX_UNROLLED_LOOP_VALUES = 300;
static constexpr uint32_t MAX_UNROLLED_VALUES = 1200;

/* If the only back edge adds 1 to `phi` after testing `phi < limit` for an invariant limit, returns that. */
static IrValue *find_induction_limit(const IrValue *phi) {
  const IrBlock *header = phi->block;
  const IrValue *next = phi->operands[header->forward_count];
  if (header->predecessors.count != header->forward_count + 1 || next->opcode != IR_ADD || next->operands[0] != phi ||
      !ir_is_constant(next->operands[1]) || next->operands[1]->immediate != 1)
    return nullptr;
  const IrBlock *target = header, *source = header->predecessors.items[header->forward_count];
  for (; source->successor_count == 1; target = source, source = source->predecessors.items[0])
    if (source->predecessors.count != 1) return nullptr;
  const IrValue *test = source->last;
  IrValue *limit = test->operands[1];
  bool is_less = (test->condition ^ (source->successors[0] != target)) == IR_LT && test->operands[0] == phi;
  return is_less && (ir_is_constant(limit) || ir_precedes_loop(limit, header->loop)) ? limit : nullptr;
}

/* Records the bounds of a loop counter, which remove the checks of array indices. */
static void bound_induction_variable(IrOptimizer *optimizer, const IrValue *old, bool is_peeled) {
  IrFunction *function = optimizer->function;
  IrValue *limit = ir_map_value(optimizer, find_induction_limit(old));
  if (!limit) return;
  IrValue *phi = optimizer->definitions[old->id].value;
  ir_narrow_range(function, phi, (IrRange){ir_infer_range(function, phi).minimum, INT64_MAX});
  IrValue *operands[] = {limit, phi->operands[0]};
  IrValue test = {.opcode = IR_GUARD, .condition = IR_NOT_LT, .operand_count = 2, .operands = operands};
  if (!is_peeled && (phi->operand_count > 1 || ir_find_condition(function, &test) != IR_TRUE)) return;
  operands[1] = phi;
  ir_record_condition(function, &test, true);
}

static bool is_invariant(const IrValue *value, const IrLoop *loop) {
  if (!value->operand_count || (value->opcode == IR_LOAD && value->alias == IR_ALIAS_VOLATILE)) return false;
  if (!ir_has_flag(value, IR_PURE | IR_CONDITIONAL) && value->opcode != IR_LOAD && !value->is_pure) return false;
  for (uint32_t i = 0; i < value->operand_count; i++)
    if (ir_is_instruction(value->operands[i]) && !ir_precedes_loop(value->operands[i], loop)) return false;
  return true;
}

static uint32_t count_loop_values(const IrOptimizer *optimizer, const IrLoop *loop) {
  return optimizer->old_blocks.items[loop->last_index]->last->id - loop->header->first->id + 1;
}

/* The number of iterations of a loop that should be unrolled completely, or else 0. */
static uint64_t choose_unrolling(const IrOptimizer *optimizer, const IrLoop *loop) {
  const IrBlockCopy *copy = &optimizer->block_copies[loop->header->index];
  if (optimizer->virtual_objects || loop->header->is_cold || copy->phi_inputs.count != 1) return 0;
  for (const IrValue *phi = loop->header->phis; phi; phi = phi->next) {
    const IrValue *first = copy->phi_inputs.items[0][phi->id - loop->header->phis->id];
    const IrValue *limit = find_induction_limit(phi);
    if (!limit || !ir_is_constant(limit) || !ir_is_constant(first) || first->immediate > limit->immediate) continue;
    uint64_t count = (uint64_t)limit->immediate - (uint64_t)first->immediate + 1;
    uint64_t value_count = count * count_loop_values(optimizer, loop);
    if (count - 1 < MAX_UNROLLED_ITERATIONS && value_count <= MAX_UNROLLED_LOOP_VALUES &&
        optimizer->unrolled_value_count + value_count <= MAX_UNROLLED_VALUES)
      return count;
  }
  return 0;
}

static bool should_peel(const IrOptimizer *optimizer, const IrLoop *loop) {
  IrBlock *const *blocks = optimizer->old_blocks.items;
  if (optimizer->virtual_objects || loop->has_inner_loop || loop->header->is_cold ||
      count_loop_values(optimizer, loop) > MAX_PEELED_VALUES)
    return false;
  for (uint32_t i = loop->header->index; i <= loop->last_index; i++)
    for (const IrValue *value = blocks[i]->first; value && !blocks[i]->is_cold; value = value->next)
      if (is_invariant(value, loop)) return true;
  return false;
}

/* From the edges that the new header has so far. */
static void set_loop_phi_operands(IrOptimizer *optimizer, const IrBlock *old_header) {
  const IrBlockCopy *copy = &optimizer->block_copies[old_header->index];
  for (const IrValue *old = old_header->phis; old; old = old->next) {
    IrValue *phi = optimizer->definitions[old->id].value;
    if (phi->opcode != IR_PHI) continue;
    phi->operands = ir_gather_phi_inputs(optimizer, copy, old->id - old_header->phis->id);
    phi->operand_count = copy->phi_inputs.count;
  }
}

void ir_copy_loop(IrOptimizer *optimizer, const IrLoop *loop) {
  const IrBlock *old = loop->header;
  uint64_t peeled_count = choose_unrolling(optimizer, loop);
  optimizer->unrolled_value_count += (uint32_t)peeled_count * count_loop_values(optimizer, loop);
  if (!peeled_count) peeled_count = should_peel(optimizer, loop);
  for (uint64_t i = 0; i < peeled_count; i++) {
    ir_copy_block(optimizer, old);
    ir_copy_blocks(optimizer, old->index + 1, loop->last_index);
  }
  IrBlockCopy *copy = &optimizer->block_copies[old->index];
  if (!copy->block) return;
  copy->block->is_loop_header = true;
  ir_begin_block_copy(optimizer, copy->block);
  ir_forget_loop_writes(optimizer->memory, loop, optimizer->old_blocks.items);
  for (const IrValue *old_phi = old->phis; old_phi; old_phi = old_phi->next) {
    IrValue *object = ir_begin_virtual_object(optimizer->virtual_objects, old_phi);
    ir_define_value(optimizer, old_phi,
                    object ? object : ir_create_phi(optimizer->function, copy->block, old_phi->type));
  }
  set_loop_phi_operands(optimizer, old);
  for (const IrValue *old_phi = old->phis; old_phi; old_phi = old_phi->next)
    bound_induction_variable(optimizer, old_phi, peeled_count > 0);
  ir_copy_instructions(optimizer, old);
  ir_copy_blocks(optimizer, old->index + 1, loop->last_index);
  set_loop_phi_operands(optimizer, old);
  *copy = (IrBlockCopy){};
}
