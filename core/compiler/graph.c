/* Creates values, blocks and edges, and maintains the dominator tree. */
#include "compiler/graph.h"

const IrOpcodeInfo IR_OPCODE_INFO[] = {
#define X(name, result, operands, flags) {#name, operands, result, flags},
    IR_OPCODES(X)
#undef X
};

/* The optimizer duplicates code, so only the front end's graph is subject to the limits. */
static void check_limit(IrFunction *function, uint32_t count, uint32_t limit, const char *unit) {
  if (count >= limit && !function->facts) ir_abort(function, "the function has more than %u %s", limit, unit);
}

IrValue *ir_create_constant(IrFunction *function, IrType type, int64_t bits) {
  HashMap *map = &function->constant_map;
  uint64_t key = bits ? (uint64_t)bits : UINT64_MAX; /* a key is never 0 */
  for (const IrMapEntry *entry = hash_map_probe(&IR_MAP_TYPE, map, key); entry->key;
       entry = hash_map_probe_next(&IR_MAP_TYPE, map, entry))
    if (entry->value->type == type && entry->value->immediate == bits) return entry->value;
  IrValue *constant = IR_NEW(function, IrValue, 1);
  *constant = (IrValue){.opcode = IR_CONSTANT, .type = type, .id = function->constants.count, .immediate = bits};
  IR_APPEND(function, function->constants, constant);
  ir_add_map_entry(function, map, key, constant);
  return constant;
}

IrValue *ir_create_value(IrFunction *function, const IrValue *instruction) {
  IrValue *value = ir_allocate_memory(function, sizeof *value + instruction->operand_count * sizeof(IrValue *));
  *value = *instruction;
  value->operands = (IrValue **)(value + 1);
  for (uint32_t i = 0; i < instruction->operand_count; i++) value->operands[i] = instruction->operands[i];
  value->is_live = false;
  value->block = nullptr;
  value->next = nullptr;
  value->ranges = nullptr;
  return value;
}

static void assign_block(IrFunction *function, IrValue *value, IrBlock *block) {
  check_limit(function, function->value_count, IR_MAX_VALUES, "IR instructions");
  value->id = function->value_count++;
  value->block = block;
}

IrValue *ir_append(IrFunction *function, const IrValue *instruction) {
  IrValue *value = ir_create_value(function, instruction);
  IrBlock *block = function->current_block;
  if (!block) return value;
  if (ALBEDO_ASSERTIONS) ir_verify_types(value);
  assign_block(function, value, block);
  *(block->last ? &block->last->next : &block->first) = value;
  block->last = value;
  return value;
}

IrValue *ir_create_phi(IrFunction *function, IrBlock *block, IrType type) {
  IrValue *phi = IR_NEW(function, IrValue, 1);
  *phi = (IrValue){.opcode = IR_PHI, .type = type, .next = block->phis};
  assign_block(function, phi, block);
  return block->phis = phi;
}

IrValue *ir_merge_values(IrFunction *function, IrBlock *block, IrValue **inputs) {
  uint32_t equal_count = 1;
  while (equal_count < block->predecessors.count && inputs[equal_count] == inputs[0]) equal_count++;
  if (equal_count == block->predecessors.count) return inputs[0];
  IrValue *phi = ir_create_phi(function, block, inputs[0]->type);
  phi->operands = inputs;
  phi->operand_count = block->predecessors.count;
  return phi;
}

IrBlock *ir_create_block(IrFunction *function) { return IR_NEW(function, IrBlock, 1); }

IrBlock *ir_create_loop_header(IrFunction *function) {
  IrBlock *block = ir_create_block(function);
  block->is_loop_header = true;
  return block;
}

void ir_mark_cold(IrBlock *block) { block->is_cold = true; }

bool ir_is_reachable(const IrFunction *function) { return function->current_block; }

static IrBlock *find_common_dominator(IrBlock *first, IrBlock *second) {
  while (first != second)
    if (first->depth > second->depth)
      first = first->dominator;
    else
      second = second->dominator;
  return first;
}

static void update_dominator_path(IrFunction *function, IrBlock *block) {
  IrBlockArray *path = &function->dominator_path;
  IrBlock *shared = block->dominator;
  while (shared && !ir_dominates_position(function, shared)) shared = shared->dominator;
  while (path->count <= block->depth) IR_APPEND(function, *path, nullptr);
  path->count = block->depth + 1;
  for (; block != shared; block = block->dominator) path->items[block->depth] = block;
}

static void enter_block(IrFunction *function, IrBlock *block) {
  check_limit(function, function->blocks.count, IR_MAX_BLOCKS, "basic blocks");
  block->index = function->blocks.count;
  IR_APPEND(function, function->blocks, block);
  update_dominator_path(function, block);
  function->current_block = block;
}

bool ir_begin_block(IrFunction *function, IrBlock *block) {
  ASSERT(!function->current_block && !block->has_begun);
  block->has_begun = true;
  block->forward_count = block->predecessors.count;
  if (!block->forward_count) return false;
  bool has_hot_predecessor = false;
  /* From the latest predecessor, so that a chain of branches to one block is traversed once. */
  for (uint32_t i = block->forward_count; i--;) {
    IrBlock *predecessor = block->predecessors.items[i];
    block->dominator = block->dominator ? find_common_dominator(block->dominator, predecessor) : predecessor;
    has_hot_predecessor |= !predecessor->is_cold;
  }
  block->depth = block->dominator->depth + 1;
  block->is_cold |= !has_hot_predecessor;
  uint32_t index = function->blocks.count;
  block->last_header_index = block->is_loop_header ? index : function->blocks.items[index - 1]->last_header_index;
  enter_block(function, block);
  return true;
}

void ir_begin_graph(IrFunction *function) {
  function->blocks = function->dominator_path = (IrBlockArray){};
  function->value_count = 0;
  function->definitions = EMPTY_HASH_MAP;
  IrBlock *entry = ir_create_block(function);
  entry->has_begun = true;
  enter_block(function, entry);
}

static void add_edge(IrFunction *function, IrBlock *source, IrBlock *target) {
  if (target->has_begun && !(target->is_loop_header && target->forward_count))
    ir_abort(function, "a backward jump targets a block that is not the header of a reachable loop");
  source->edge_indices[source->successor_count] = target->predecessors.count;
  source->successors[source->successor_count++] = target;
  IR_APPEND(function, target->predecessors, source);
}

void ir_end_block(IrFunction *function, const IrValue *terminator, IrBlock *first, IrBlock *second) {
  IrBlock *block = function->current_block;
  if (!block) return;
  block->last_before_terminator = block->last;
  ir_append(function, terminator);
  if (first) add_edge(function, block, first);
  if (second) add_edge(function, block, second);
  function->current_block = nullptr;
}

bool ir_resume_predecessor(IrFunction *function, IrBlock *block) {
  IrBlock *latest = function->blocks.items[function->blocks.count - 1];
  if (block->is_loop_header || block->predecessors.count != 1 || block->predecessors.items[0] != latest ||
      latest->successor_count != 1 || block->is_cold > latest->is_cold)
    return false;
  latest->successor_count = 0;
  latest->last = latest->last_before_terminator;
  *(latest->last ? &latest->last->next : &latest->first) = nullptr;
  function->current_block = latest;
  return true;
}
