/* Checks the IR's invariants in the builds that have assertions. */
#include "compiler/graph.h"

static bool matches_type(char expected, IrType type) { return expected == '?' || expected == "-ifr"[type]; }

static bool is_operand_optional(const IrValue *instruction, uint32_t index) {
  if (ir_has_flag(instruction, IR_MEMORY)) return index == 1;
  return index == 0 && (instruction->opcode == IR_RETURN || instruction->opcode == IR_CALL_COMPILED ||
                        instruction->opcode == IR_CONSUME);
}

void ir_verify_types(const IrValue *instruction) {
  const IrOpcodeInfo *info = &IR_OPCODE_INFO[instruction->opcode];
  IrValue *const *operands = instruction->operands;
  bool is_variadic = info->operand_types[0] == '*';
  ASSERT(matches_type(info->result_type, instruction->type));
  ASSERT(is_variadic || strlen(info->operand_types) == instruction->operand_count);
  ASSERT(!instruction->snapshot == !(info->flags & IR_EXITS));
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    ASSERT(operands[i] ? operands[i]->type != IR_VOID : is_operand_optional(instruction, i));
    if (!operands[i]) continue;
    if (instruction->opcode == IR_PHI) ASSERT(operands[i]->type == instruction->type);
    if (is_variadic) continue;
    char expected = info->operand_types[i];
    ASSERT(expected != '=' || (i && operands[i - 1]));
    ASSERT(expected == '=' ? operands[i]->type == operands[i - 1]->type : matches_type(expected, operands[i]->type));
  }
  if (info->flags & IR_MEMORY) ASSERT(operands[0] && operands[0]->type != IR_F64);
  if (instruction->opcode == IR_STORE) ASSERT(operands[2]->type == ir_get_loaded_type(instruction->memory_type));
  if (info->flags & IR_CONDITIONAL) {
    ASSERT(operands[0]->type != IR_REF || instruction->condition <= IR_NE);
    ASSERT(operands[0]->type != IR_F64 || instruction->condition < IR_BELOW);
  }
}

/* `value` must be defined on every path to `user`. */
static void verify_availability(const IrFunction *function, const IrValue *value, const IrValue *user) {
  if (!value || value->opcode == IR_CONSTANT || value->opcode == IR_VIRTUAL_OBJECT) return;
  ASSERT(value->block && value->is_live && value->id < user->id);
  ASSERT(value->block->index < function->blocks.count && function->blocks.items[value->block->index] == value->block);
  const IrBlock *dominator = user->block;
  while (dominator->depth > value->block->depth) dominator = dominator->dominator;
  ASSERT(dominator == value->block);
}

static void verify_block(const IrFunction *function, const IrBlock *block) {
  for (uint32_t i = 0; i < block->predecessors.count; i++)
    ASSERT((block->predecessors.items[i]->index < block->index) == (i < block->forward_count));
  for (uint32_t i = 0; i < block->successor_count; i++)
    ASSERT(block->successors[i]->has_begun &&
           block->successors[i]->predecessors.items[block->edge_indices[i]] == block);
  for (const IrValue *phi = block->phis; phi; phi = phi->next) {
    ir_verify_types(phi);
    ASSERT(phi->operand_count == block->predecessors.count);
    for (uint32_t i = 0; i < phi->operand_count; i++)
      verify_availability(function, phi->operands[i], block->predecessors.items[i]->last);
  }
  for (const IrValue *value = block->first; value; value = value->next) {
    ir_verify_types(value);
    ASSERT(value->block == block && ir_has_flag(value, IR_TERMINATOR) == (value == block->last));
    for (uint32_t i = 0; i < value->operand_count; i++) {
      ASSERT(!value->operands[i] || value->operands[i]->opcode != IR_VIRTUAL_OBJECT);
      verify_availability(function, value->operands[i], value);
    }
    for (const IrSnapshot *snapshot = value->snapshot; snapshot; snapshot = snapshot->parent)
      for (uint32_t i = 0; i < snapshot->value_count; i++) verify_availability(function, snapshot->values[i], value);
  }
}

void ir_verify_graph(const IrFunction *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) verify_block(function, function->blocks.items[i]);
}
