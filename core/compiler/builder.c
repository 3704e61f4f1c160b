/* The builder's instructions. See graph.c for blocks, variables.c for variables and folding.c for simplification. */
#include "compiler/facts.h"
#include "compiler/machine.h"

/* An exit decodes its snapshot on the C stack, 16 bytes for each value. */
static constexpr uint32_t MAX_SNAPSHOT_VALUES = 2048;

/* The designators of an instruction's operand list. */
#define OPERANDS(...)                                                                                                  \
  .operands = (IrValue *[]){__VA_ARGS__}, .operand_count = sizeof((IrValue *[]){__VA_ARGS__}) / sizeof(IrValue *)

IrValue *ir_i64(IrFunction *function, int64_t value) { return ir_create_constant(function, IR_I64, value); }

IrValue *ir_f64(IrFunction *function, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return ir_create_constant(function, IR_F64, bits);
}

IrValue *ir_pointer(IrFunction *function, const void *address) { return ir_i64(function, (intptr_t)address); }

IrValue *ir_null(IrFunction *function) { return ir_create_constant(function, IR_REF, 0); }

IrType ir_get_type(const IrValue *value) { return value->type; }

bool ir_get_constant(const IrValue *value, int64_t *bits) {
  if (ir_is_constant(value)) *bits = value->immediate;
  return ir_is_constant(value);
}

IrValue *ir_add_parameter(IrFunction *function, IrType type) {
  ASSERT(function->blocks.count == 1 && function->current_block);
  ASSERT(!function->current_block->last || function->current_block->last->opcode == IR_PARAMETER);
  return ir_append(function, &(IrValue){.opcode = IR_PARAMETER, .type = type});
}

static IrType get_result_type(IrOpcode opcode) {
  char type = IR_OPCODE_INFO[opcode].result_type;
  return type == 'i' ? IR_I64 : type == 'f' ? IR_F64 : IR_REF;
}

IrValue *ir_unary(IrFunction *function, IrOpcode opcode, IrValue *operand) {
  return ir_add_expression(function, &(IrValue){opcode, get_result_type(opcode), OPERANDS(operand)});
}

IrValue *ir_binary(IrFunction *function, IrOpcode opcode, IrValue *left, IrValue *right) {
  return ir_add_expression(function, &(IrValue){opcode, get_result_type(opcode), OPERANDS(left, right)});
}

IrValue *ir_extend(IrFunction *function, IrMemoryType type, IrValue *operand) {
  ASSERT(type <= IR_MEMORY_I64);
  return ir_add_expression(function, &(IrValue){IR_EXTEND, IR_I64, .memory_type = type, OPERANDS(operand)});
}

IrValue *ir_compare(IrFunction *function, IrCondition condition, IrValue *left, IrValue *right) {
  return ir_add_expression(function, &(IrValue){IR_COMPARE, IR_I64, condition, OPERANDS(left, right)});
}

IrValue *ir_not(IrFunction *function, IrValue *condition) {
  return ir_compare(function, IR_EQ, condition, ir_i64(function, 0));
}

IrValue *ir_select(IrFunction *function, IrValue *condition, IrValue *if_true, IrValue *if_false) {
  IrValue *zero = ir_i64(function, 0);
  return ir_add_expression(function,
                           &(IrValue){IR_SELECT, if_true->type, IR_NE, OPERANDS(condition, zero, if_true, if_false)});
}

/* Sets the address of `access`, whose operand list has room for it. */
static void set_address(IrFunction *function, IrValue *access, IrAddress address) {
  ASSERT(address.alias < IR_ALIAS_COUNT);
  if (address.index) {
    access->scale_shift = (uint8_t)__builtin_ctz(address.scale | 8);
    address.index = ir_binary(function, IR_MUL, address.index, ir_i64(function, address.scale >> access->scale_shift));
  }
  access->operands[0] = address.base;
  access->operands[1] = address.index;
  access->immediate = address.offset;
  access->memory_type = address.type;
  access->alias = address.alias;
  ir_simplify_address(access);
}

IrValue *ir_load(IrFunction *function, IrAddress address) {
  IrValue load = {IR_LOAD, ir_get_loaded_type(address.type), OPERANDS(nullptr, nullptr)};
  set_address(function, &load, address);
  return ir_append(function, &load);
}

void ir_store(IrFunction *function, IrAddress address, IrValue *value) {
  IrValue access = {IR_STORE, OPERANDS(nullptr, nullptr, value)};
  set_address(function, &access, address);
  ir_append(function, &access);
  if (value->type != IR_REF || address.base->type != IR_REF || ir_is_constant(value)) return;
  access.opcode = IR_WRITE_BARRIER;
  ir_append(function, &access);
}

IrValue *ir_reserve_stack(IrFunction *function, uint32_t bytes) {
  if (bytes > IR_MAX_FRAME_BYTES - function->reserved_stack_bytes)
    ir_abort(function, "the function reserves more than %u bytes of stack", IR_MAX_FRAME_BYTES);
  function->reserved_stack_bytes += (bytes + 15) & ~15U;
  return ir_append(function,
                   &(IrValue){IR_STACK_ADDRESS, IR_I64, .immediate = -(int64_t)function->reserved_stack_bytes});
}

IrSnapshot *ir_create_snapshot(IrFunction *function, IrSnapshot *parent, uint64_t tag, IrValue *const *values,
                               uint32_t value_count) {
  uint64_t total_count = (uint64_t)value_count + 1 + (parent ? parent->total_count : 0);
  if (total_count > MAX_SNAPSHOT_VALUES) ir_abort(function, "an exit has more than %u values", MAX_SNAPSHOT_VALUES);
  IrSnapshot *snapshot = ir_allocate_memory(function, sizeof *snapshot + value_count * sizeof(IrValue *));
  *snapshot = (IrSnapshot){parent, .tag = tag, .value_count = value_count, .total_count = (uint32_t)total_count};
  if (values) memcpy(snapshot->values, values, value_count * sizeof(IrValue *));
  return snapshot;
}

void ir_exit(IrFunction *function, IrSnapshot *snapshot, uint32_t reason) {
  if (function->current_block && function->current_block->dominator) ir_mark_cold(function->current_block);
  ir_end_block(function, &(IrValue){IR_EXIT, .reason = reason, .snapshot = snapshot}, nullptr, nullptr);
}

void ir_add_guard(IrFunction *function, const IrValue *guard, IrTruth truth) {
  if (truth == IR_FALSE) ir_exit(function, guard->snapshot, guard->reason);
  if (truth != IR_UNKNOWN) return;
  ir_append(function, guard);
  ir_record_condition(function, guard, true);
}

static void guard_nonzero(IrFunction *function, IrValue *value, IrSnapshot *snapshot, uint32_t reason) {
  IrValue guard = {
      IR_GUARD, IR_VOID, IR_NE, OPERANDS(value, ir_i64(function, 0)), .reason = reason, .snapshot = snapshot};
  ir_add_guard(function, &guard, ir_simplify_condition(function, &guard));
}

static IrValue *decrement_guard_countdown(IrFunction *function) {
  IrAddress countdown = {ir_pointer(function, &function->runtime->guard_countdown), .type = IR_MEMORY_I64,
                         .alias = IR_ALIAS_VOLATILE};
  IrValue *remaining = ir_binary(function, IR_SUB, ir_load(function, countdown), ir_i64(function, 1));
  ir_store(function, countdown, remaining);
  return remaining;
}

void ir_guard(IrFunction *function, IrValue *condition, IrSnapshot *snapshot, uint32_t reason) {
  if (function->options->counts_guards)
    guard_nonzero(function, decrement_guard_countdown(function), snapshot, IR_FORCED_EXIT_REASON);
  ir_guard_uncounted(function, condition, snapshot, reason);
}

void ir_guard_uncounted(IrFunction *function, IrValue *condition, IrSnapshot *snapshot, uint32_t reason) {
  if (condition->opcode == IR_AND && condition->operands[0]->opcode == IR_COMPARE &&
      condition->operands[1]->opcode == IR_COMPARE) {
    guard_nonzero(function, condition->operands[0], snapshot, reason);
    condition = condition->operands[1];
  }
  guard_nonzero(function, condition, snapshot, reason);
}

void ir_jump(IrFunction *function, IrBlock *target) {
  ir_end_block(function, &(IrValue){.opcode = IR_JUMP}, target, nullptr);
}

void ir_branch(IrFunction *function, IrValue *condition, IrBlock *if_true, IrBlock *if_false) {
  IrValue branch = {IR_BRANCH, IR_VOID, IR_NE, OPERANDS(condition, ir_i64(function, 0))};
  IrTruth truth = if_true == if_false ? IR_TRUE : ir_simplify_condition(function, &branch);
  if (truth == IR_UNKNOWN)
    ir_end_block(function, &branch, if_true, if_false);
  else
    ir_jump(function, truth == IR_TRUE ? if_true : if_false);
}

void ir_return(IrFunction *function, IrValue *value) {
  ir_end_block(function, &(IrValue){IR_RETURN, OPERANDS(value)}, nullptr, nullptr);
}

IrValue *ir_allocate(IrFunction *function, uint64_t header, IrValue *bytes, IrSnapshot *snapshot, uint32_t reason) {
  return ir_append(function, &(IrValue){IR_ALLOCATE, IR_REF, OPERANDS(bytes), .is_safepoint = true, .reason = reason,
                                        .immediate = (int64_t)header, .snapshot = snapshot});
}

static IrValue *add_call(IrFunction *function, IrValue instruction, const IrCall *call) {
  if (call->argument_count > IR_MAX_ARGUMENTS)
    ir_abort(function, "a call has more than %d arguments", IR_MAX_ARGUMENTS);
  IrValue *operands[IR_MAX_ARGUMENTS + 1];
  operands[0] = call->target;
  for (uint32_t i = 0; i < call->argument_count; i++) operands[i + 1] = call->arguments[i];
  instruction.type = call->result_type;
  instruction.immediate = (int64_t)call->writes;
  instruction.operands = operands;
  instruction.operand_count = call->argument_count + 1;
  IrValue *result = ir_append(function, &instruction);
  return call->result_type == IR_VOID ? nullptr : result;
}

IrValue *ir_call(IrFunction *function, const IrCall *call) {
  ASSERT(call->target && !(call->is_pure && (call->is_safepoint || call->writes)));
  return add_call(function, (IrValue){IR_CALL, .is_safepoint = call->is_safepoint, .is_pure = call->is_pure}, call);
}

IrValue *ir_call_compiled(IrFunction *function, const IrCall *call, IrSnapshot *snapshot, uint32_t reason) {
  return add_call(function, (IrValue){IR_CALL_COMPILED, .is_safepoint = true, .reason = reason, .snapshot = snapshot},
                  call);
}

void ir_consume(IrFunction *function, IrValue *value, uint64_t writes) {
  ir_append(function, &(IrValue){IR_CONSUME, OPERANDS(value), .immediate = (int64_t)writes});
}
