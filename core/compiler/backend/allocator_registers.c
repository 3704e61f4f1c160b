/* The register allocator's state: spill slots, and the choice of registers and of victims. */
#include "compiler/backend/allocator.h"

static int32_t take_slot(Allocator *allocator, const IrValue *value) {
  uint32_t start = value->opcode == IR_PHI ? ir_get_start_position(value->block) : ir_get_position(value), index = 0;
  while (index < allocator->slot_ends.count && allocator->slot_ends.items[index] >= start) index++;
  if (index == allocator->slot_ends.count) IR_APPEND(allocator->function, allocator->slot_ends, 0);
  if (index > IR_MAX_FRAME_BYTES / 8) ir_abort(allocator->function, "more than %u values are live at once", index - 1);
  allocator->slot_ends.items[index] = get_lifetime(allocator, value)->end;
  return allocator->schedule.anchor_offset - 8 * (int32_t)(index + 1);
}

IrLocation ir_get_slot(Allocator *allocator, const IrValue *value) {
  ValueState *state = get_state(allocator, value);
  if (!state->slot_offset) state->slot_offset = take_slot(allocator, value);
  return (IrLocation){IR_IN_FRAME, value->type, state->slot_offset};
}

IrLocation ir_locate_value(Allocator *allocator, const IrValue *value) {
  if (!value) return (IrLocation){};
  if (ir_is_constant(value)) return ir_in_constant(value);
  if (value->opcode == IR_VIRTUAL_OBJECT) return (IrLocation){IR_IN_OBJECT, IR_REF, (int)value->id};
  uint8_t reg = get_state(allocator, value)->reg;
  return reg == NO_REGISTER ? ir_get_slot(allocator, value) : (IrLocation){IR_IN_REGISTER, value->type, reg};
}

IrStep *ir_create_step(Allocator *allocator, const IrValue *instruction, uint32_t operand_count) {
  IrStep *step = ir_allocate_memory(allocator->function, sizeof *step + operand_count * sizeof(IrLocation));
  step->instruction = instruction;
  return step;
}

void ir_append_step(Allocator *allocator, IrStep *step) {
  *allocator->step_link = step;
  allocator->step_link = &step->next;
}

void ir_append_move(Allocator *allocator, IrLocation destination, IrLocation source) {
  IrStep *step = ir_create_step(allocator, nullptr, 1);
  step->result = destination;
  step->operands[0] = source;
  ir_append_step(allocator, step);
  allocator->location_stamp = ir_create_stamp(allocator->function);
}

void ir_occupy_register(Allocator *allocator, uint64_t reg, const IrValue *value, bool is_stored) {
  ValueState *state = get_state(allocator, value);
  ASSERT(reg < sizeof allocator->registers / sizeof *allocator->registers);
  ASSERT(!(allocator->occupied & get_bit(reg)) && state->reg == NO_REGISTER);
  allocator->occupied |= get_bit(reg);
  allocator->schedule.used_registers |= get_bit(reg);
  allocator->registers[reg] = value;
  state->reg = state->last_reg = (uint8_t)reg;
  state->is_stored = is_stored;
}

void ir_vacate_register(Allocator *allocator, const IrValue *value) {
  ValueState *state = get_state(allocator, value);
  allocator->occupied &= ~get_bit(state->reg);
  state->reg = NO_REGISTER;
}

void ir_spill_value(Allocator *allocator, const IrValue *value) {
  if (!get_state(allocator, value)->is_stored)
    ir_append_move(allocator, ir_get_slot(allocator, value), ir_locate_value(allocator, value));
  ir_vacate_register(allocator, value);
  allocator->location_stamp = ir_create_stamp(allocator->function);
}

uint32_t ir_get_loop_end(const Allocator *allocator, const IrLoop *loop) {
  return ir_get_end_position(allocator->function->blocks.items[loop->last_index]);
}

uint32_t ir_get_use_distance(Allocator *allocator, const IrValue *value) {
  ValueState *state = get_state(allocator, value);
  IrUse **next = &get_lifetime(allocator, value)->uses;
  for (; *next && (*next)->position <= allocator->position; *next = (*next)->next)
    state->previous_use = (*next)->position;
  const IrLoop *loop = allocator->block->loop;
  uint32_t end = loop ? ir_get_loop_end(allocator, loop) : UINT32_MAX;
  if (*next && (*next)->position <= end) return (*next)->position - allocator->position;
  if (loop && ir_precedes_loop(value, loop) && state->previous_use >= ir_get_start_position(loop->header))
    return end - allocator->position + state->previous_use - ir_get_start_position(loop->header);
  return *next ? LOOP_EXIT_DISTANCE + (*next)->position : UINT32_MAX;
}

const IrValue *ir_find_victim(Allocator *allocator, IrRegisterSet candidates) {
  const IrValue *victim = nullptr;
  uint32_t farthest = 0;
  FOR_EACH_REGISTER(reg, candidates) {
    uint32_t distance = ir_get_use_distance(allocator, allocator->registers[reg]);
    if (victim && distance <= farthest) continue;
    victim = allocator->registers[reg];
    farthest = distance;
  }
  return victim;
}

bool ir_has_call_between(const Allocator *allocator, uint32_t start, uint32_t end) {
  return allocator->liveness.call_counts[end / 2 - 1] > allocator->liveness.call_counts[start / 2 - 1];
}

/* Saving a callee-saved register costs as much as one spill, so it pays only for a call in a loop. */
static bool prefers_callee_saved(const Allocator *allocator, const IrValue *value) {
  uint32_t start = allocator->position + 2, end = get_lifetime(allocator, value)->end;
  return allocator->block->loop && value->type != IR_REF && start < end && ir_has_call_between(allocator, start, end);
}

static IrRegisterSet narrow_to_preferred(IrRegisterSet candidates, IrRegisterSet preferred) {
  return candidates & preferred ? candidates & preferred : candidates;
}

/* The register that `phi`, which may be nullptr, has or should get. */
static IrRegisterSet get_phi_register(const Allocator *allocator, const IrValue *phi) {
  return phi ? get_bit(get_state(allocator, phi)->last_reg) : 0;
}

uint8_t ir_choose_register(Allocator *allocator, const IrValue *value, IrRegisterSet candidates, IrRegisterSet hints) {
  IrRegisterSet callee_saved = allocator->machine->callee_saved_registers;
  if (prefers_callee_saved(allocator, value)) candidates = narrow_to_preferred(candidates, callee_saved);
  candidates = narrow_to_preferred(candidates, get_bit(get_state(allocator, value)->last_reg));
  /* A value often reaches a loop's phi through the phi of a conditional. */
  const IrValue *phi = get_lifetime(allocator, value)->phi;
  if (phi) candidates = narrow_to_preferred(candidates, get_phi_register(allocator, phi));
  if (phi) candidates = narrow_to_preferred(candidates, get_phi_register(allocator, get_lifetime(allocator, phi)->phi));
  candidates = narrow_to_preferred(candidates, hints);
  candidates = narrow_to_preferred(candidates, ~callee_saved | allocator->schedule.used_registers);
  if (allocator->block->loop)
    candidates =
        narrow_to_preferred(candidates, ~allocator->blocks[allocator->block->loop->header->index].phi_registers);
  uint8_t reg = (uint8_t)__builtin_ctzll(narrow_to_preferred(candidates, ~callee_saved));
  if (phi && get_state(allocator, phi)->last_reg == NO_REGISTER) get_state(allocator, phi)->last_reg = reg;
  return reg;
}

void ir_assign_register(Allocator *allocator, const IrValue *value, IrRegisterSet excluded, IrRegisterSet hints,
                        bool is_stored) {
  IrRegisterSet candidates = get_register_class(allocator, value->type) & ~excluded;
  if (!(candidates & ~allocator->occupied)) ir_spill_value(allocator, ir_find_victim(allocator, candidates));
  ir_occupy_register(allocator, ir_choose_register(allocator, value, candidates & ~allocator->occupied, hints), value,
                     is_stored);
}

void ir_make_live(Allocator *allocator, const IrValue *value) {
  if (is_live(allocator, value)) return;
  get_state(allocator, value)->live_block = allocator->block;
  if (value->type == IR_REF) IR_APPEND(allocator->function, allocator->references, value);
}

void ir_finish_definition(Allocator *allocator, const IrValue *value) {
  if (get_lifetime(allocator, value)->end)
    ir_make_live(allocator, value);
  else
    ir_vacate_register(allocator, value);
}
