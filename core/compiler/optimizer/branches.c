/* Copies the edges of the graph. It skips empty blocks, converts short conditionals to selects (if-conversion), and
   copies a small block into each predecessor that may determine its branch (jump threading). */
#include "compiler/optimizer/optimizer.h"

/* These bound the growth of the code. */
static constexpr uint32_t MAX_THREADED_VALUES = 8;
static constexpr uint32_t MAX_THREADING_DEPTH = 3;
/* For each side of a conditional, and for the whole. More would cost more than its mispredictions do. */
static constexpr uint32_t MAX_SPECULATED_VALUES = 2;
static constexpr uint32_t MAX_SELECT_COUNT = 3;

/* An edge of the old graph. */
typedef struct Edge {
  const IrBlock *target;
  uint32_t index; /* among the target's predecessors */
} Edge;

static Edge get_edge(const IrBlock *source, uint32_t side) {
  return (Edge){source->successors[side], source->edge_indices[side]};
}

/* Whether `instruction` is cheap, and safe to execute on a path that does not need it. */
static bool can_speculate(const IrValue *instruction) {
  IrOpcode opcode = instruction->opcode;
  return (opcode >= IR_ADD && opcode <= IR_EXTEND && opcode != IR_DIV && opcode != IR_UDIV) || opcode == IR_COMPARE;
}

/* Follows `edge` through blocks that jump on after at most `budget` instructions in all, which can be speculated. */
static Edge skip_blocks(Edge edge, uint32_t budget) {
  for (;; edge = get_edge(edge.target, 0)) {
    const IrBlock *block = edge.target;
    if (block->predecessors.count > 1 || block->last->opcode != IR_JUMP || block->is_cold) return edge;
    for (const IrValue *value = block->first; value != block->last; value = value->next)
      if (!budget-- || !can_speculate(value)) return edge;
  }
}

static IrValue **map_phi_inputs(IrOptimizer *optimizer, Edge edge) {
  const IrValue *phis = edge.target->phis;
  if (!phis) return nullptr;
  IrValue **inputs = IR_NEW(optimizer->function, IrValue *, edge.target->first->id - phis->id);
  for (const IrValue *phi = phis; phi; phi = phi->next) {
    IrValue *input = inputs[phi->id - phis->id] = ir_map_value(optimizer, phi->operands[edge.index]);
    if (input->opcode == IR_VIRTUAL_OBJECT) ir_pass_virtual_object(optimizer->virtual_objects, phi, input);
  }
  return inputs;
}

/* Returns the new block that an edge to `old` must target next. */
static IrBlock *prepare_edge(IrOptimizer *optimizer, const IrBlock *old, IrValue **phi_inputs) {
  IrBlockCopy *copy = &optimizer->block_copies[old->index];
  if (!copy->block) copy->block = ir_create_block(optimizer->function);
  copy->block->is_cold |= old->is_cold;
  if (old->phis) IR_APPEND(optimizer->function, copy->phi_inputs, phi_inputs);
  return copy->block;
}

/* Whether `target` should be copied into the edge that has `phi_inputs`. */
static bool should_thread(const IrOptimizer *optimizer, const IrBlock *target, IrValue *const *phi_inputs) {
  const IrValue *branch = target->last;
  if (optimizer->virtual_objects || optimizer->threading_depth == MAX_THREADING_DEPTH || !target->phis ||
      target->is_loop_header || branch->opcode != IR_BRANCH || branch->id - target->first->id > MAX_THREADED_VALUES)
    return false;
  const IrValue *tested = branch->operands[0];
  if (tested->opcode != IR_PHI || tested->block != target || !ir_is_constant(branch->operands[1])) return false;
  ASSERT(phi_inputs);
  const IrValue *input = phi_inputs[tested->id - target->phis->id];
  /* A branch alone is no larger than the jump to it, and the facts of the edge often determine it. */
  return branch == target->first || ir_is_constant(input) || input->opcode == IR_ALLOCATE ||
         input->opcode == IR_COMPARE;
}

static void thread_block(IrOptimizer *optimizer, const IrBlock *old, IrValue *const *phi_inputs) {
  for (const IrValue *phi = old->phis; phi; phi = phi->next) ir_define_value(optimizer, phi, *phi_inputs++);
  optimizer->threading_depth++;
  ir_copy_instructions(optimizer, old);
  optimizer->threading_depth--;
}

static void copy_jump(IrOptimizer *optimizer, const IrBlock *target, IrValue **phi_inputs) {
  if (should_thread(optimizer, target, phi_inputs))
    thread_block(optimizer, target, phi_inputs);
  else
    ir_jump(optimizer->function, prepare_edge(optimizer, target, phi_inputs));
}

/* Only integers: a select of references would make them escape, and one of floats is a branch on x86-64. */
static bool should_convert_to_selects(const Edge *edges) {
  if (edges[0].target != edges[1].target) return false;
  uint32_t select_count = 0;
  for (const IrValue *phi = edges[0].target->phis; phi; phi = phi->next) {
    if (phi->type != IR_I64 && phi->operands[edges[0].index] != phi->operands[edges[1].index]) return false;
    select_count += phi->operands[edges[0].index] != phi->operands[edges[1].index];
  }
  return select_count <= MAX_SELECT_COUNT;
}

/* If-conversion: executes both sides of a short conditional, so that it cannot be mispredicted. */
static bool convert_to_selects(IrOptimizer *optimizer, const IrBlock *source, const IrValue *branch) {
  Edge edges[] = {skip_blocks(get_edge(source, 0), MAX_SPECULATED_VALUES),
                  skip_blocks(get_edge(source, 1), MAX_SPECULATED_VALUES)};
  if (!should_convert_to_selects(edges)) return false;
  const IrBlock *target = edges[0].target;
  for (uint32_t side = 0; side < 2; side++)
    for (const IrBlock *block = source->successors[side]; block != target; block = block->successors[0])
      for (const IrValue *old = block->first; old != block->last; old = old->next) ir_copy_instruction(optimizer, old);
  IrValue **inputs = map_phi_inputs(optimizer, edges[0]), **other_inputs = map_phi_inputs(optimizer, edges[1]);
  for (uint32_t i = 0; inputs && i < target->first->id - target->phis->id; i++) {
    IrValue *operands[] = {branch->operands[0], branch->operands[1], inputs[i], other_inputs[i]};
    inputs[i] = ir_add_expression(optimizer->function, &(IrValue){IR_SELECT, inputs[i]->type, branch->condition,
                                                                  .operand_count = 4, .operands = operands});
  }
  copy_jump(optimizer, target, inputs);
  return true;
}

static void copy_branch(IrOptimizer *optimizer, const IrBlock *source, const IrValue *branch) {
  Edge edges[] = {skip_blocks(get_edge(source, 0), 0), skip_blocks(get_edge(source, 1), 0)};
  IrValue **phi_inputs[2];
  IrBlock *targets[2];
  bool is_threaded[2], has_one_target = edges[0].target == edges[1].target;
  for (uint32_t side = 0; side < 2; side++) {
    if (has_one_target) edges[side] = get_edge(source, side);
    const IrBlock *old = edges[side].target;
    phi_inputs[side] = map_phi_inputs(optimizer, edges[side]);
    is_threaded[side] = should_thread(optimizer, old, phi_inputs[side]);
    targets[side] =
        is_threaded[side] ? ir_create_block(optimizer->function) : prepare_edge(optimizer, old, phi_inputs[side]);
    targets[side]->is_cold |= old->is_cold;
  }
  ir_end_block(optimizer->function, branch, targets[0], targets[1]);
  for (uint32_t side = 0; side < 2; side++) {
    if (!is_threaded[side]) continue;
    ir_begin_block_copy(optimizer, targets[side]);
    thread_block(optimizer, edges[side].target, phi_inputs[side]);
  }
}

void ir_copy_edges(IrOptimizer *optimizer, const IrBlock *source, const IrValue *terminator, IrTruth truth) {
  if (truth != IR_UNKNOWN) {
    Edge edge = skip_blocks(get_edge(source, truth == IR_FALSE), 0);
    copy_jump(optimizer, edge.target, map_phi_inputs(optimizer, edge));
  } else if (!convert_to_selects(optimizer, source, terminator)) {
    copy_branch(optimizer, source, terminator);
  }
}
