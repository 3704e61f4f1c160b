/* The register allocator at the boundaries of blocks: phis, loop headers and the moves on edges. */
#include "compiler/backend/allocator.h"

/* The registers of each class that a loop's header leaves free for the values of the body. */
static constexpr int LOOP_TEMPORARY_COUNT = 3;

static RegisterState save_registers(Allocator *allocator) {
  RegisterState saved = {allocator->occupied, 0,
                         IR_NEW(allocator->function, const IrValue *, __builtin_popcountll(allocator->occupied))};
  const IrValue **next = saved.values;
  FOR_EACH_REGISTER(reg, allocator->occupied) {
    *next++ = allocator->registers[reg];
    if (get_state(allocator, allocator->registers[reg])->is_stored) saved.stored |= get_bit(reg);
  }
  return saved;
}

static void restore_registers(Allocator *allocator, const RegisterState *saved) {
  FOR_EACH_REGISTER(reg, allocator->occupied) ir_vacate_register(allocator, allocator->registers[reg]);
  const IrValue **next = saved->values;
  FOR_EACH_REGISTER(reg, saved->occupied) ir_occupy_register(allocator, reg, *next++, saved->stored & get_bit(reg));
}

static void add_edge_move(Allocator *allocator, IrMoveArray *moves, IrLocation destination, const IrValue *value) {
  IrLocation source = ir_locate_value(allocator, value);
  if (!ir_is_same_location(destination, source)) IR_APPEND(allocator->function, *moves, (IrMove){destination, source});
}

/* Computes the moves from the current registers, those at the end of a predecessor, to the entry state of `target`. */
static void resolve_edge(Allocator *allocator, const IrBlock *target, uint32_t edge_index) {
  const IrBlock *source = target->predecessors.items[edge_index];
  IrMoveArray *moves = &allocator->schedule.blocks[source->index].edge_moves[source->successors[0] != target];
  const RegisterState *entry = &allocator->blocks[target->index].entry;
  IrRegisterSet needs_no_store = 0;
  const IrValue **next = entry->values;
  FOR_EACH_REGISTER(reg, entry->occupied) {
    const IrValue *value = *next++;
    bool is_phi = value->block == target;
    add_edge_move(allocator, moves, ir_in_register((unsigned)reg), is_phi ? value->operands[edge_index] : value);
    if (!is_phi && !(entry->stored & get_bit(reg))) needs_no_store |= get_bit(get_state(allocator, value)->reg);
  }
  for (const IrValue *phi = target->phis; phi; phi = phi->next) {
    bool has_register = false;
    for (const IrValue **value = entry->values; value != next; value++) has_register |= *value == phi;
    if (!has_register) add_edge_move(allocator, moves, ir_get_slot(allocator, phi), phi->operands[edge_index]);
  }
  if (edge_index >= target->forward_count) return;
  FOR_EACH_REGISTER(reg, allocator->occupied & ~needs_no_store) {
    const IrValue *value = allocator->registers[reg];
    if (is_live(allocator, value) && !get_state(allocator, value)->is_stored)
      add_edge_move(allocator, moves, ir_get_slot(allocator, value), value);
  }
}

/* The forward edge that needs no moves: that of the hot predecessor with the most values in registers. */
static uint32_t choose_primary_edge(const Allocator *allocator, const IrBlock *block) {
  uint32_t primary_index = 0;
  int best_score = -1;
  for (uint32_t i = 0; i < block->forward_count; i++) {
    const IrBlock *predecessor = block->predecessors.items[i];
    int score = __builtin_popcountll(allocator->blocks[predecessor->index].exit.occupied) +
                (predecessor->is_cold ? 0 : IR_REGISTER_COUNT);
    if (score <= best_score) continue;
    best_score = score;
    primary_index = i;
  }
  return primary_index;
}

static int count_free_registers(const Allocator *allocator, IrType type) {
  return __builtin_popcountll(get_register_class(allocator, type) & ~allocator->occupied);
}

static bool has_call_in_loop(const Allocator *allocator) {
  return ir_has_call_between(allocator, allocator->position, ir_get_loop_end(allocator, allocator->block->loop));
}

/* The registers of the class of `type` that the current loop needs in addition to the occupied ones. */
static int count_missing_registers(Allocator *allocator, IrType type) {
  const IrBlock *header = allocator->block;
  int count = 0;
  for (uint32_t i = header->index; i <= header->loop->last_index; i++) {
    int pressure = allocator->liveness.blocks[i].loop_pressures[type == IR_F64];
    if (pressure > count && !allocator->function->blocks.items[i]->is_cold) count = pressure;
  }
  const IrValueArray *live_in = &allocator->liveness.blocks[header->index].live_in;
  for (uint32_t i = 0; i < live_in->count; i++) {
    const IrValue *value = live_in->items[i];
    count += (value->type == IR_F64) == (type == IR_F64) && get_state(allocator, value)->reg == NO_REGISTER &&
             ir_get_use_distance(allocator, value) < LOOP_EXIT_DISTANCE;
  }
  return count + 1 - count_free_registers(allocator, type); /* 1 for the temporary of a write barrier or a swap */
}

/* Frees the registers whose values the loop would only evict, and reload on each back edge. If it evicts others too,
   they are stored now and not in each iteration. */
static void evict_before_loop(Allocator *allocator, IrType type) {
  bool has_call = has_call_in_loop(allocator), is_simple = !has_call && !allocator->block->loop->has_inner_loop;
  int missing_count = is_simple ? count_missing_registers(allocator, type) : IR_REGISTER_COUNT;
  IrRegisterSet registers = get_register_class(allocator, type);
  FOR_EACH_REGISTER(reg, allocator->occupied & registers) {
    const IrValue *value = allocator->registers[reg];
    bool survives_calls = allocator->machine->callee_saved_registers & get_bit(reg) && value->type != IR_REF;
    if (missing_count <= 0 ||
        ((!has_call || survives_calls) && ir_get_use_distance(allocator, value) < LOOP_EXIT_DISTANCE))
      continue;
    ir_vacate_register(allocator, value);
    missing_count--;
  }
  FOR_EACH_REGISTER(reg, missing_count > 0 ? allocator->occupied & registers : 0) {
    get_state(allocator, allocator->registers[reg])->is_stored = true;
  }
}

static void reload_before_loop(Allocator *allocator) {
  bool has_call = has_call_in_loop(allocator);
  const IrValueArray *live_in = &allocator->liveness.blocks[allocator->block->index].live_in;
  for (uint32_t i = 0; i < live_in->count; i++) {
    const IrValue *value = live_in->items[i];
    IrRegisterSet candidates = get_register_class(allocator, value->type) & ~allocator->occupied;
    if (has_call) candidates &= value->type == IR_REF ? 0 : allocator->machine->callee_saved_registers;
    if (candidates && get_state(allocator, value)->reg == NO_REGISTER &&
        count_free_registers(allocator, value->type) > LOOP_TEMPORARY_COUNT &&
        ir_get_use_distance(allocator, value) < LOOP_EXIT_DISTANCE)
      ir_occupy_register(allocator, ir_choose_register(allocator, value, candidates, 0), value, true);
  }
}

/* Gives `phi` a register if one is free, or if its value is needed later. The edges store what this evicts. */
static void place_phi(Allocator *allocator, const IrValue *phi, IrRegisterSet input_register) {
  IrRegisterSet *phi_registers = &allocator->blocks[allocator->block->index].phi_registers;
  IrRegisterSet candidates = get_register_class(allocator, phi->type) & ~*phi_registers;
  if (!candidates) return;
  if (!(candidates & ~allocator->occupied)) {
    const IrValue *victim = ir_find_victim(allocator, candidates);
    if (!allocator->block->is_loop_header &&
        ir_get_use_distance(allocator, victim) <= ir_get_use_distance(allocator, phi))
      return;
    ir_vacate_register(allocator, victim);
  }
  get_state(allocator, phi)->last_reg = NO_REGISTER;
  ir_occupy_register(allocator, ir_choose_register(allocator, phi, candidates & ~allocator->occupied, input_register),
                     phi, false);
  *phi_registers |= get_bit(get_state(allocator, phi)->reg);
}

static void place_phis(Allocator *allocator, uint32_t edge_index) {
  /* First those whose input has left its register free, so that no other phi takes it. */
  for (int pass = 0; pass < 2; pass++)
    for (const IrValue *phi = allocator->block->phis; phi; phi = phi->next) {
      const IrValue *input = phi->operands[edge_index];
      IrRegisterSet input_register = ir_is_instruction(input) ? get_bit(get_state(allocator, input)->last_reg) : 0;
      if (get_state(allocator, phi)->reg == NO_REGISTER && (pass || input_register & ~allocator->occupied))
        place_phi(allocator, phi, input_register);
    }
}

static void merge_predecessors(Allocator *allocator, const IrBlock *block, uint32_t primary_index) {
  if (block->is_loop_header) {
    evict_before_loop(allocator, IR_I64);
    evict_before_loop(allocator, IR_F64);
  }
  place_phis(allocator, primary_index);
  if (block->is_loop_header) reload_before_loop(allocator);
  RegisterState *entry = &allocator->blocks[block->index].entry;
  *entry = save_registers(allocator);
  for (uint32_t i = 0; i < block->forward_count; i++) {
    restore_registers(allocator, &allocator->blocks[block->predecessors.items[i]->index].exit);
    resolve_edge(allocator, block, i);
  }
  restore_registers(allocator, entry);
  for (const IrValue *phi = block->phis; phi; phi = phi->next) ir_finish_definition(allocator, phi);
}

static void make_live_in(Allocator *allocator, const IrBlock *block) {
  const IrValueArray *live_in = &allocator->liveness.blocks[block->index].live_in;
  for (uint32_t i = 0; i < live_in->count; i++) ir_make_live(allocator, live_in->items[i]);
}

void ir_enter_block(Allocator *allocator, const IrBlock *block) {
  allocator->block = block;
  allocator->position = ir_get_start_position(block);
  allocator->last_uses = allocator->liveness.blocks[block->index].last_uses;
  allocator->step_link = &allocator->schedule.blocks[block->index].steps;
  allocator->location_stamp = ir_create_stamp(allocator->function);
  allocator->references.count = 0;
  make_live_in(allocator, block);
  for (const IrLoop *loop = block->loop; loop; loop = loop->parent) make_live_in(allocator, loop->header);
  if (!block->forward_count) return;
  uint32_t primary_index = choose_primary_edge(allocator, block);
  restore_registers(allocator, &allocator->blocks[block->predecessors.items[primary_index]->index].exit);
  FOR_EACH_REGISTER(reg, allocator->occupied) {
    if (!is_live(allocator, allocator->registers[reg])) ir_vacate_register(allocator, allocator->registers[reg]);
  }
  if (block->predecessors.count > 1) merge_predecessors(allocator, block, primary_index);
}

void ir_leave_block(Allocator *allocator) {
  const IrBlock *block = allocator->block;
  allocator->blocks[block->index].exit = save_registers(allocator);
  for (uint32_t i = 0; i < block->successor_count; i++)
    if (block->successors[i]->index <= block->index)
      resolve_edge(allocator, block->successors[i], block->edge_indices[i]);
}
