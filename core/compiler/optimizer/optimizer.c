#include "compiler/optimizer/optimizer.h"

void ir_define_value(IrOptimizer *optimizer, const IrValue *old, IrValue *value) {
  IrDefinition *latest = &optimizer->definitions[old->id];
  /* The iterations of an unrolled loop may share a block, at whose end only the last copy is visible. */
  if (latest->value && latest->block != optimizer->function->current_block) {
    IrDefinition *previous = IR_NEW(optimizer->function, IrDefinition, 1);
    *previous = *latest;
    latest->previous = previous;
  }
  latest->value = value;
  latest->block = optimizer->function->current_block;
}

static IrValue *merge_copies(IrFunction *function, IrDefinition *latest) {
  if (!latest->variable) {
    latest->variable = ir_create_variable(function, latest->value->type);
    latest->variable->is_loop_invariant = true;
  }
  for (const IrDefinition *copy = latest; copy; copy = copy->previous)
    ir_write_variable_in_block(function, copy->block, latest->variable, copy->value);
  latest->previous = nullptr;
  return ir_read_variable(function, latest->variable);
}

IrValue *ir_map_value(IrOptimizer *optimizer, IrValue *old) {
  if (!ir_is_instruction(old)) return old;
  IrDefinition *latest = &optimizer->definitions[old->id];
  if ((!latest->previous && !latest->variable) || ir_dominates_position(optimizer->function, latest->block))
    return latest->value;
  return merge_copies(optimizer->function, latest);
}

static IrSnapshot *map_frames(IrOptimizer *optimizer, IrSnapshot *old) {
  if (!old) return nullptr;
  if (old->visit_stamp == optimizer->snapshot_stamp) return old->copy;
  IrSnapshot *copy =
      ir_create_snapshot(optimizer->function, map_frames(optimizer, old->parent), old->tag, nullptr, old->value_count);
  for (uint32_t i = 0; i < old->value_count; i++) copy->values[i] = ir_map_value(optimizer, old->values[i]);
  old->visit_stamp = optimizer->snapshot_stamp;
  return old->copy = copy;
}

static IrSnapshot *map_snapshot(IrOptimizer *optimizer, IrSnapshot *old) {
  IrSnapshot *copy = map_frames(optimizer, old);
  return copy && optimizer->virtual_objects ? ir_capture_virtual_objects(optimizer->virtual_objects, copy) : copy;
}

static void copy_control(IrOptimizer *optimizer, const IrBlock *source, IrValue *copy) {
  IrFunction *function = optimizer->function;
  IrTruth truth = ir_has_flag(copy, IR_CONDITIONAL) ? ir_simplify_condition(function, copy) : IR_TRUE;
  if (copy->opcode == IR_GUARD && truth == IR_TRUE) return;
  copy->snapshot = map_snapshot(optimizer, copy->snapshot);
  if (copy->opcode == IR_GUARD)
    ir_add_guard(function, copy, truth);
  else if (!source->successor_count)
    ir_end_block(function, copy, nullptr, nullptr);
  else
    ir_copy_edges(optimizer, source, copy, truth);
}

/* `copy` is `old` with its operands mapped. Returns its value. */
static IrValue *copy_operation(IrOptimizer *optimizer, const IrValue *old, IrValue *copy) {
  bool accesses_memory = ir_has_flag(old, IR_MEMORY);
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a memory access has a base operand */
  if (accesses_memory && copy->operands[0]->opcode == IR_VIRTUAL_OBJECT)
    return ir_access_virtual_object(optimizer->virtual_objects, copy);
  IrValue *object = ir_begin_virtual_object(optimizer->virtual_objects, old);
  if (object) return object;
  copy->snapshot = map_snapshot(optimizer, old->snapshot);
  if (accesses_memory || ir_get_written_classes(old) || old->is_safepoint)
    return ir_add_memory_instruction(optimizer->memory, copy);
  return ir_add_expression(optimizer->function, copy);
}

void ir_copy_instruction(IrOptimizer *optimizer, const IrValue *old) {
  IrValue *operands[old->operand_count + 1], copy = *old;
  copy.operands = operands;
  for (uint32_t i = 0; i < old->operand_count; i++) operands[i] = ir_map_value(optimizer, old->operands[i]);
  if (old->opcode == IR_GUARD || ir_has_flag(old, IR_TERMINATOR)) {
    copy_control(optimizer, old->block, &copy);
  } else {
    IrValue *value = copy_operation(optimizer, old, &copy);
    if (old->type != IR_VOID) ir_define_value(optimizer, old, value);
  }
}

void ir_copy_instructions(IrOptimizer *optimizer, const IrBlock *old) {
  optimizer->snapshot_stamp = ir_create_stamp(optimizer->function);
  for (const IrValue *value = old->first; value && optimizer->function->current_block; value = value->next)
    ir_copy_instruction(optimizer, value);
}

void ir_begin_block_copy(IrOptimizer *optimizer, IrBlock *block) {
  ir_begin_block(optimizer->function, block);
  ir_merge_known_memory(optimizer->memory);
  const IrBlock *source = block->predecessors.items[0];
  if (block->forward_count == 1 && source->successor_count == 2)
    ir_record_condition(optimizer->function, source->last, source->successors[0] == block);
}

IrValue **ir_gather_phi_inputs(IrOptimizer *optimizer, const IrBlockCopy *copy, uint32_t phi_index) {
  IrValue **inputs = IR_NEW(optimizer->function, IrValue *, copy->phi_inputs.count);
  for (uint32_t i = 0; i < copy->phi_inputs.count; i++) inputs[i] = copy->phi_inputs.items[i][phi_index];
  return inputs;
}

static IrValue *merge_phi_inputs(IrOptimizer *optimizer, const IrBlockCopy *copy, uint32_t phi_index) {
  IrFunction *function = optimizer->function;
  if (copy->phi_inputs.count == 1) return copy->phi_inputs.items[0][phi_index];
  IrValue *value = ir_merge_values(function, copy->block, ir_gather_phi_inputs(optimizer, copy, phi_index));
  if (value->block == copy->block && value->type == IR_I64)
    ir_narrow_range(function, value, ir_infer_range(function, value));
  return value;
}

void ir_copy_block(IrOptimizer *optimizer, const IrBlock *old) {
  IrBlockCopy copy = optimizer->block_copies[old->index];
  if (!copy.block) return;
  optimizer->block_copies[old->index] = (IrBlockCopy){};
  if (!ir_resume_predecessor(optimizer->function, copy.block)) ir_begin_block_copy(optimizer, copy.block);
  for (const IrValue *phi = old->phis; phi; phi = phi->next) {
    IrValue *object = ir_begin_virtual_object(optimizer->virtual_objects, phi);
    ir_define_value(optimizer, phi, object ? object : merge_phi_inputs(optimizer, &copy, phi->id - old->phis->id));
  }
  ir_copy_instructions(optimizer, old);
}

void ir_copy_blocks(IrOptimizer *optimizer, uint32_t first_index, uint32_t last_index) {
  for (uint32_t i = first_index; i <= last_index; i++) {
    const IrBlock *old = optimizer->old_blocks.items[i];
    if (old->is_loop_header) {
      ir_copy_loop(optimizer, old->loop);
      i = old->loop->last_index;
    } else {
      ir_copy_block(optimizer, old);
    }
  }
}

static void copy_graph(IrFunction *function, IrVirtualObjects *virtual_objects) {
  IrOptimizer optimizer = {
      .function = function,
      .old_blocks = function->blocks,
      .definitions = IR_NEW(function, IrDefinition, function->value_count),
      .block_copies = IR_NEW(function, IrBlockCopy, function->blocks.count),
      .memory = ir_create_known_memory(function),
      .virtual_objects = virtual_objects,
  };
  ir_create_facts(function, function->value_count);
  ir_begin_graph(function);
  ir_copy_instructions(&optimizer, optimizer.old_blocks.items[0]);
  ir_copy_blocks(&optimizer, 1, optimizer.old_blocks.count - 1);
  ir_finish_graph(function);
}

void ir_optimize(IrFunction *function) {
  copy_graph(function, nullptr);
  IrVirtualObjects *virtual_objects = ir_find_virtual_objects(function);
  if (virtual_objects) copy_graph(function, virtual_objects);
}
