/* SSA construction on the fly, after Braun et al., "Simple and Efficient Construction of Static Single Assignment
   Form" (2013). A read searches the predecessors; cleanup.c removes the phis that turn out to be redundant. */
#include "compiler/graph.h"

/* Bounds the use of the C stack. A deeper search leaves an incomplete phi, as at a loop header. */
static constexpr uint32_t MAX_SEARCH_DEPTH = 48;

IrVariable *ir_create_variable(IrFunction *function, IrType type) {
  IrVariable *variable = IR_NEW(function, IrVariable, 1);
  *variable = (IrVariable){.id = ++function->variable_count, .type = type};
  return variable;
}

static uint64_t get_key(const IrBlock *block, const IrVariable *variable) {
  return (uint64_t)variable->id << 32 | block->index;
}

static IrValue *get_definition(const IrFunction *function, const IrBlock *block, const IrVariable *variable) {
  return ((const IrMapEntry *)hash_map_probe(&IR_MAP_TYPE, &function->definitions, get_key(block, variable)))->value;
}

static void set_definition(IrFunction *function, const IrBlock *block, const IrVariable *variable, IrValue *value) {
  IrMapEntry *entry = hash_map_find(&IR_MAP_TYPE, &function->definitions, get_key(block, variable));
  if (entry)
    entry->value = value;
  else
    ir_add_map_entry(function, &function->definitions, get_key(block, variable), value);
}

void ir_write_variable_in_block(IrFunction *function, IrBlock *block, IrVariable *variable, IrValue *value) {
  ASSERT(value->type == variable->type);
  if (block->index > variable->last_write_index) variable->last_write_index = block->index;
  set_definition(function, block, variable, value);
}

void ir_write_variable(IrFunction *function, IrVariable *variable, IrValue *value) {
  if (function->current_block) ir_write_variable_in_block(function, function->current_block, variable, value);
}

static bool needs_loop_phi(const IrBlock *block, const IrVariable *variable) {
  return block->is_loop_header && !variable->is_loop_invariant;
}

/* Whether `variable` has the same value at the start of `block` as at the end of its dominator. A loop between the two
   may still get a write. */
static bool inherits_from_dominator(const IrBlock *block, const IrVariable *variable) {
  if (needs_loop_phi(block, variable)) return false;
  if (block->forward_count == 1) return true;
  return variable->last_write_index <= block->dominator->index &&
         (variable->is_loop_invariant || block->last_header_index <= block->dominator->index);
}

static IrValue *find_definition(IrFunction *function, IrBlock *start, IrVariable *variable, uint32_t depth);

static IrValue **find_inputs(IrFunction *function, IrBlock *block, IrVariable *variable, uint32_t depth) {
  IrValue **inputs = IR_NEW(function, IrValue *, block->predecessors.count);
  for (uint32_t i = 0; i < block->predecessors.count; i++)
    inputs[i] = find_definition(function, block->predecessors.items[i], variable, depth + 1);
  return inputs;
}

static IrValue *merge_definitions(IrFunction *function, IrBlock *block, IrVariable *variable, uint32_t depth) {
  if (!block->dominator) return ir_create_constant(function, variable->type, 0);
  if (!block->is_loop_header && depth < MAX_SEARCH_DEPTH)
    return ir_merge_values(function, block, find_inputs(function, block, variable, depth));
  IrValue *phi = ir_create_phi(function, block, variable->type);
  IR_APPEND(function, function->incomplete_phis, (IrIncompletePhi){phi, variable});
  return phi;
}

/* The value of `variable` at the end of `start`. */
static IrValue *find_definition(IrFunction *function, IrBlock *start, IrVariable *variable, uint32_t depth) {
  IrBlock *block = start;
  IrValue *value;
  while (!(value = get_definition(function, block, variable))) {
    if (!block->dominator || !inherits_from_dominator(block, variable)) {
      value = merge_definitions(function, block, variable, depth);
      set_definition(function, block, variable, value);
      break;
    }
    block = block->dominator;
  }
  if (block != start) set_definition(function, start, variable, value);
  return value;
}

IrValue *ir_read_variable(IrFunction *function, IrVariable *variable) {
  if (!function->current_block) return ir_create_constant(function, variable->type, 0);
  return find_definition(function, function->current_block, variable, 0);
}

void ir_complete_phis(IrFunction *function) {
  while (function->incomplete_phis.count) {
    IrIncompletePhi incomplete = function->incomplete_phis.items[--function->incomplete_phis.count];
    incomplete.phi->operands = find_inputs(function, incomplete.phi->block, incomplete.variable, 0);
    incomplete.phi->operand_count = incomplete.phi->block->predecessors.count;
  }
}
