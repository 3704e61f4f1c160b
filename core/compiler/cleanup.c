/* Removes redundant phis and dead instructions. */
#include "compiler/graph.h"

/* Keeps the search for equal phis linear. */
static constexpr uint32_t MAX_DUPLICATE_DISTANCE = 32;

static IrValue *resolve_replacement(IrValue *value) {
  IrValue *root = value;
  while (root->replacement) root = root->replacement;
  for (IrValue *next; value != root; value = next) { /* path compression */
    next = value->replacement;
    value->replacement = root;
  }
  return root;
}

/* Returns the one value other than `phi` that it merges, or nullptr if there are several. */
static IrValue *find_only_input(IrValue *phi) {
  IrValue *only_input = nullptr;
  for (uint32_t i = 0; i < phi->operand_count; i++) {
    IrValue *input = resolve_replacement(phi->operands[i]);
    if (input == phi || input == only_input) continue;
    if (only_input) return nullptr;
    only_input = input;
  }
  return only_input;
}

static bool have_same_inputs(IrValue *a, IrValue *b) {
  for (uint32_t i = 0; i < a->operand_count; i++)
    if (resolve_replacement(a->operands[i]) != resolve_replacement(b->operands[i])) return false;
  return true;
}

/* Returns a later phi of the block that has the same inputs, or nullptr. */
static IrValue *find_duplicate(IrValue *phi) {
  IrValue *other = phi->next;
  for (uint32_t i = 0; other && i < MAX_DUPLICATE_DISTANCE; i++, other = other->next)
    if (have_same_inputs(phi, other)) return other;
  return nullptr;
}

/* Returns whether it replaced any. A phi of an outer loop may become redundant through that of an inner loop. */
static bool replace_redundant_phis(IrFunction *function) {
  bool has_changed = false;
  for (uint32_t i = 0; i < function->blocks.count; i++)
    for (IrValue **link = &function->blocks.items[i]->phis, *phi; (phi = *link);) {
      phi->replacement = find_only_input(phi);
      if (!phi->replacement) phi->replacement = find_duplicate(phi);
      if (phi->replacement) {
        *link = phi->next;
        has_changed = true;
      } else {
        link = &phi->next;
      }
    }
  return has_changed;
}

/* Replaces redundant phis in `operands`, and pushes those that were not live yet. */
static void mark_operands(IrFunction *function, IrValueArray *worklist, IrValue **operands, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    if (!operands[i]) continue;
    IrValue *value = operands[i] = resolve_replacement(operands[i]);
    if (value->is_live || ir_is_constant(value) || value->opcode == IR_VIRTUAL_OBJECT) continue;
    if (!value->block) ir_abort(function, "a reachable instruction uses the result of an unreachable one");
    value->is_live = true;
    worklist->items[worklist->count++] = value;
  }
}

static void mark_live_values(IrFunction *function) {
  IrValueArray worklist = {.items = IR_NEW(function, IrValue *, function->value_count)};
  uint64_t stamp = ir_create_stamp(function);
  for (uint32_t i = 0; i < function->blocks.count; i++)
    for (IrValue *value = function->blocks.items[i]->first; value; value = value->next)
      if (ir_has_flag(value, IR_EFFECT) && !value->is_pure) mark_operands(function, &worklist, &value, 1);
  while (worklist.count) {
    IrValue *value = worklist.items[--worklist.count];
    mark_operands(function, &worklist, value->operands, value->operand_count);
    for (IrSnapshot *snapshot = value->snapshot; snapshot && snapshot->visit_stamp != stamp;
         snapshot = snapshot->parent) {
      snapshot->visit_stamp = stamp;
      mark_operands(function, &worklist, snapshot->values, snapshot->value_count);
    }
  }
}

/* Unlinks the dead values of a list, and gives the others consecutive ids. */
static void sweep_list(IrFunction *function, IrValue **link) {
  for (IrValue *value = *link; value; value = value->next)
    if (value->is_live) {
      value->id = function->value_count++;
      *link = value;
      link = &value->next;
    }
  *link = nullptr;
}

void ir_finish_graph(IrFunction *function) {
  ASSERT(!function->current_block);
  ir_complete_phis(function);
  ir_find_loops(function);
  while (replace_redundant_phis(function)) continue;
  mark_live_values(function);
  function->value_count = 0;
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    sweep_list(function, &function->blocks.items[i]->phis);
    sweep_list(function, &function->blocks.items[i]->first);
  }
  if (ALBEDO_ASSERTIONS) ir_verify_graph(function);
}
