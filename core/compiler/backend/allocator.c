/* Allocates the operands and the result of each instruction, and records the locations at exits and safepoints. */
#include "compiler/backend/allocator.h"

static IrRegisterSet get_operand_registers(const Allocator *allocator, const IrValue *instruction) {
  IrRegisterSet registers = 0;
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    if (ir_is_instruction(instruction->operands[i]))
      registers |= get_bit(get_state(allocator, instruction->operands[i])->reg);
  return registers;
}

/* An operand stays in memory unless it is used again before the value that it would evict. */
static void reload_operands(Allocator *allocator, const IrValue *instruction) {
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    const IrValue *operand = instruction->operands[i];
    if (!ir_is_instruction(operand) || get_state(allocator, operand)->reg != NO_REGISTER) continue;
    uint32_t distance = ir_get_use_distance(allocator, operand);
    if (distance >= LOOP_EXIT_DISTANCE || allocator->block->is_cold) continue;
    IrRegisterSet excluded = get_operand_registers(allocator, instruction);
    IrRegisterSet candidates = get_register_class(allocator, operand->type) & ~excluded;
    if (!(candidates & ~allocator->occupied) &&
        ir_get_use_distance(allocator, ir_find_victim(allocator, candidates)) <= distance)
      continue;
    ir_assign_register(allocator, operand, excluded, 0, true);
    ir_append_move(allocator, ir_locate_value(allocator, operand), ir_get_slot(allocator, operand));
  }
}

static void release_values_until(Allocator *allocator, uint32_t position) {
  for (IrUse *use; (use = allocator->last_uses) && use->position <= position; allocator->last_uses = use->next) {
    get_state(allocator, use->value)->live_block = nullptr;
    ir_vacate_register(allocator, use->value);
  }
}

static void append_location(Allocator *allocator, IrLocation location) {
  IR_APPEND(allocator->function, allocator->schedule.locations, location);
}

static uint32_t record_snapshot(Allocator *allocator, IrSnapshot *snapshot) {
  if (!snapshot) return IR_NO_INDEX;
  if (snapshot->visit_stamp == allocator->location_stamp) return snapshot->frame_index;
  IrSchedule *schedule = &allocator->schedule;
  uint32_t parent_index = record_snapshot(allocator, snapshot->parent);
  IR_APPEND(allocator->function, schedule->frames,
            (IrFrameRecord){snapshot->tag, parent_index,
                            snapshot->virtual_object ? snapshot->virtual_object->id : IR_NO_INDEX,
                            schedule->locations.count, snapshot->value_count});
  for (uint32_t i = 0; i < snapshot->value_count; i++)
    append_location(allocator, ir_locate_value(allocator, snapshot->values[i]));
  snapshot->visit_stamp = allocator->location_stamp;
  return snapshot->frame_index = schedule->frames.count - 1;
}

static void record_roots(Allocator *allocator, IrStep *step) {
  step->first_root = allocator->schedule.locations.count;
  uint32_t live_count = 0;
  for (uint32_t i = 0; i < allocator->references.count; i++) {
    const IrValue *value = allocator->references.items[i];
    if (!is_live(allocator, value)) continue;
    allocator->references.items[live_count++] = value;
    const ValueState *state = get_state(allocator, value);
    append_location(allocator, ir_locate_value(allocator, value));
    if (state->reg != NO_REGISTER && state->is_stored) append_location(allocator, ir_get_slot(allocator, value));
  }
  allocator->references.count = live_count;
  step->root_count = allocator->schedule.locations.count - step->first_root;
}

static void locate_operands(Allocator *allocator, IrStep *step) {
  for (uint32_t i = 0; i < step->instruction->operand_count; i++)
    step->operands[i] = ir_locate_value(allocator, step->instruction->operands[i]);
}

static void allocate_parameter(Allocator *allocator, const IrValue *parameter) {
  IrLocation location =
      ir_take_argument_location(allocator->machine, &allocator->parameters, parameter->type, IR_FRAME_RECORD_BYTES);
  if (location.kind == IR_IN_REGISTER)
    ir_occupy_register(allocator, (uint64_t)location.index, parameter, false);
  else
    get_state(allocator, parameter)->slot_offset = location.index;
}

static void allocate_call(Allocator *allocator, IrStep *step) {
  const IrValue *call = step->instruction;
  const IrMachine *machine = allocator->machine;
  IrArgumentCursor cursor = {};
  for (uint32_t i = 1; i < call->operand_count; i++)
    ir_take_argument_location(machine, &cursor, call->operands[i]->type, 0);
  if (cursor.stack_bytes > allocator->schedule.outgoing_bytes) allocator->schedule.outgoing_bytes = cursor.stack_bytes;

  locate_operands(allocator, step);
  release_values_until(allocator, allocator->position);
  FOR_EACH_REGISTER(reg, allocator->occupied) {
    const IrValue *value = allocator->registers[reg];
    if (!(machine->callee_saved_registers & get_bit(reg)) || (call->is_safepoint && value->type == IR_REF))
      ir_spill_value(allocator, value);
  }
  if (call->is_safepoint) record_roots(allocator, step);
  step->frame_index = record_snapshot(allocator, call->snapshot);
  release_values_until(allocator, allocator->position + 1);
  if (!get_lifetime(allocator, call)->end) return;
  ir_assign_register(allocator, call, 0, get_bit(machine->result_registers[call->type == IR_F64]), false);
  step->result = ir_locate_value(allocator, call);
}

/* ALLOCATE and WRITE_BARRIER write their register while they still need their operands. */
static void allocate_with_early_result(Allocator *allocator, IrStep *step) {
  const IrValue *instruction = step->instruction;
  ir_assign_register(allocator, instruction, get_operand_registers(allocator, instruction), 0, false);
  step->result = ir_locate_value(allocator, instruction);
  step->result.type = IR_I64;
  locate_operands(allocator, step);
  step->frame_index = record_snapshot(allocator, instruction->snapshot);
  if (instruction->opcode == IR_ALLOCATE) {
    record_roots(allocator, step);
    append_location(allocator, step->result);
    append_location(allocator, step->operands[0]);
    append_location(allocator, ir_in_constant(ir_i64(allocator->function, instruction->immediate)));
  }
  release_values_until(allocator, allocator->position + 1);
}

/* The registers that let a two-address instruction compute in place. */
static IrRegisterSet get_result_hints(const IrStep *step) {
  const IrValue *instruction = step->instruction;
  uint32_t first = instruction->opcode == IR_SELECT ? 2 : 0;
  uint32_t count = first || (ir_has_flag(instruction, IR_COMMUTATIVE) && instruction->type == IR_I64) ? 2 : 1;
  IrRegisterSet hints = 0;
  for (uint32_t i = first; i < first + count && i < instruction->operand_count; i++)
    if (step->operands[i].kind == IR_IN_REGISTER) hints |= get_bit((uint64_t)step->operands[i].index);
  return hints;
}

static void allocate_operation(Allocator *allocator, IrStep *step) {
  const IrValue *instruction = step->instruction;
  locate_operands(allocator, step);
  step->frame_index = record_snapshot(allocator, instruction->snapshot);
  release_values_until(allocator, allocator->position + 1);
  if (instruction->type == IR_VOID) return;
  ir_assign_register(allocator, instruction, 0, get_result_hints(step), false);
  step->result = ir_locate_value(allocator, instruction);
}

static void allocate_instruction(Allocator *allocator, const IrValue *instruction) {
  allocator->position = ir_get_position(instruction);
  if (instruction->opcode == IR_PARAMETER) {
    allocate_parameter(allocator, instruction);
  } else {
    IrStep *step = ir_create_step(allocator, instruction, instruction->operand_count);
    if (ir_is_call(instruction)) {
      allocate_call(allocator, step);
    } else {
      reload_operands(allocator, instruction);
      bool has_early_result = instruction->opcode == IR_ALLOCATE || instruction->opcode == IR_WRITE_BARRIER;
      (has_early_result ? allocate_with_early_result : allocate_operation)(allocator, step);
    }
    ir_append_step(allocator, step);
  }
  ir_finish_definition(allocator, instruction);
}

static void allocate_block(Allocator *allocator, const IrBlock *block) {
  ir_enter_block(allocator, block);
  for (const IrValue *value = block->first; value; value = value->next) allocate_instruction(allocator, value);
  ir_leave_block(allocator);
}

static bool needs_anchor(const IrFunction *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++)
    for (const IrValue *value = function->blocks.items[i]->first; value; value = value->next)
      if (value->opcode == IR_CALL && value->is_safepoint) return true;
  return false;
}

IrSchedule ir_allocate_registers(IrFunction *function, const IrMachine *machine) {
  uint32_t fixed_bytes = function->reserved_stack_bytes + (needs_anchor(function) ? sizeof(IrAnchor) : 0);
  Allocator allocator = {
      function,
      machine,
      ir_analyze_liveness(function),
      {IR_NEW(function, IrScheduledBlock, function->blocks.count), .anchor_offset = -(int32_t)fixed_bytes},
      .values = IR_NEW(function, ValueState, function->value_count),
      .blocks = IR_NEW(function, BlockState, function->blocks.count),
  };
  for (uint32_t i = 0; i < function->value_count; i++)
    allocator.values[i].reg = allocator.values[i].last_reg = NO_REGISTER;
  for (uint32_t i = 0; i < function->blocks.count; i++) allocate_block(&allocator, function->blocks.items[i]);
  allocator.schedule.local_bytes = fixed_bytes + 8 * allocator.slot_ends.count;
  return allocator.schedule;
}
