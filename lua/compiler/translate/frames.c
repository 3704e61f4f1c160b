/* Registers, snapshots and guards. */
#include "compiler/translate/translator.h"

static const Analysis *get_analysis(Translator *t, const LuaProto *proto) {
  Analysis *analysis = t->analyses;
  while (analysis && analysis->proto != proto) analysis = analysis->next;
  if (analysis) return analysis;
  analysis = analyze_function(t->ir, proto);
  analysis->next = t->analyses;
  return t->analyses = analysis;
}

Frame *create_frame(Translator *t, FunctionInfo *function, const Operand *closure, int vararg_count) {
  enum { SCRATCH_REGISTERS = 3 };
  const LuaProto *proto = function->proto;
  Frame *frame = ir_allocate_memory(t->ir, sizeof *frame);
  frame->parent = t->frame;
  frame->function = function;
  frame->proto = proto;
  frame->analysis = get_analysis(t, proto);
  frame->closure = closure;
  frame->depth = t->frame ? t->frame->depth + 1 : 0;
  frame->top = -1;
  frame->case_count = 1;
  frame->first_vararg = proto_count_registers(proto) + 1 + MAX_CALL_RESULTS;
  frame->vararg_count = vararg_count;
  frame->first_cell = frame->first_vararg + (vararg_count > 0 ? vararg_count : 0);
  frame->cell_count = proto_count_children(proto) ? proto_count_registers(proto) : 0;
  frame->register_count = frame->first_cell + frame->cell_count + SCRATCH_REGISTERS;
  frame->registers = ir_allocate_memory(t->ir, (size_t)frame->register_count * sizeof(Operand *));
  frame->edges = ir_allocate_memory(t->ir, (size_t)(proto_count_instructions(proto) + 1) * sizeof(Edge *));
  return frame;
}

static IrAddress get_shared_register_address(Translator *t, int index) {
  IrValue *frame = load_word(t, emit_pointer(t, &t->compiler->frame), 0, IR_ALIAS_IMMUTABLE);
  IrValue *function = load_word(t, frame, FRAME_FUNCTION_OFFSET, ALIAS_LUA_STACK);
  return make_address(function, (size_t)(1 + index) * sizeof(LuaValue), IR_MEMORY_I64, ALIAS_VARIABLE);
}

bool is_register_in_memory(const Frame *frame, int index) {
  return register_set_has(&frame->shared_registers, index) ||
         (find_cell(frame, frame->registers, index) && register_set_has(&frame->analysis->written_captures, index));
}

/* A register in memory is loaded once for each instruction, which may then specialize it. */
const Operand *get_register(Translator *t, int index) {
  Frame *frame = t->frame;
  if (frame->registers[index]) return frame->registers[index];
  if (!is_register_in_memory(frame, index)) return make_nil(t);
  t->snapshot = nullptr;
  const Operand *cell = find_cell(frame, frame->registers, index);
  const Operand *value = load_slot(t, cell ? get_cell_address(cell) : get_shared_register_address(t, index));
  const LuaValue *sample = !cell ? &t->sample->registers[index] : cell->has_sample ? &cell->sample : nullptr;
  return frame->registers[index] = add_sample(t, value, sample);
}

void set_register(Translator *t, int index, const Operand *operand) {
  Frame *frame = t->frame;
  const Operand *cell = find_cell(frame, frame->registers, index);
  if (cell || register_set_has(&frame->shared_registers, index)) {
    const Operand *value = to_lua_value(t, operand); /* which may move Lua's stack */
    store_slot(t, cell ? get_cell_address(cell) : get_shared_register_address(t, index), value);
  }
  frame->registers[index] = is_register_in_memory(frame, index) ? nullptr : operand;
}

bool has_instruction_flag(const Translator *t, InstructionFlag flag) {
  const InstructionProfile *profile = t->frame->function->profile;
  return profile && (profile[t->frame->pc].flags & flag);
}

typedef struct SnapshotBuilder {
  IrValue **values;
  uint32_t count;
} SnapshotBuilder;

static SnapshotBuilder begin_snapshot(Translator *t, int top, int extra_count) {
  const Frame *frame = t->frame;
  size_t capacity = SNAPSHOT_HEADER_SIZE + (size_t)(frame->register_count + extra_count) * (3 + MAX_COMPONENTS);
  IrValue **values = ir_allocate_memory(t->ir, capacity * sizeof(IrValue *));
  for (int i = 0; i < SNAPSHOT_HEADER_SIZE; i++) values[i] = emit_integer(t, 0);
  values[SNAPSHOT_CLOSURE] = frame->closure->bits;
  values[SNAPSHOT_PC] = emit_integer(t, frame->pc);
  values[SNAPSHOT_TOP] = emit_integer(t, top);
  int count = top > proto_count_registers(frame->proto) ? top : proto_count_registers(frame->proto) + 1;
  values[SNAPSHOT_REGISTER_COUNT] = emit_integer(t, frame->vararg_count < 0 ? count : frame->first_cell);
  values[SNAPSHOT_VARARG_COUNT] = emit_integer(t, frame->vararg_count);
  return (SnapshotBuilder){values, SNAPSHOT_HEADER_SIZE};
}

/* It adds no instruction, so a snapshot that a conditional block has created is valid after that block too. */
static void add_to_snapshot(Translator *t, SnapshotBuilder *builder, int index, const Operand *operand) {
  if (!operand || operand->type.kind == TYPE_NIL) return;
  builder->values[builder->count++] = emit_integer(t, index << 8 | operand->type.kind);
  IrValue *components[MAX_COMPONENTS];
  for (int i = 0, count = get_components(t, operand, operand->type, components); i < count; i++)
    builder->values[builder->count++] = components[i];
  if (operand->type.kind != TYPE_STRUCT) return;
  builder->values[builder->count++] = emit_pointer(t, operand->type.klass);
  builder->values[builder->count++] = emit_integer(t, operand->type.length);
}

static IrSnapshot *end_snapshot(Translator *t, const SnapshotBuilder *builder) {
  const Frame *frame = t->frame;
  return ir_create_snapshot(t->ir, frame->parent_snapshot, (uintptr_t)frame->function, builder->values, builder->count);
}

/* A cell follows its register, and so takes its place. */
static void add_varargs_and_cells(Translator *t, SnapshotBuilder *builder) {
  const Frame *frame = t->frame;
  for (int i = frame->first_vararg; i < frame->first_cell; i++) add_to_snapshot(t, builder, i, frame->registers[i]);
  for (int i = 0; i < frame->cell_count; i++) add_to_snapshot(t, builder, i, find_cell(frame, frame->registers, i));
}

static SnapshotBuilder describe_instruction_start(Translator *t, int extra_count) {
  const Frame *frame = t->frame;
  SnapshotBuilder builder = begin_snapshot(t, frame->top, extra_count);
  for (int i = 0; i < frame->first_vararg; i++)
    if (is_register_live(frame, frame->pc, i) || (i == proto_count_registers(frame->proto) && frame->indexes_upvalue))
      add_to_snapshot(t, &builder, i, frame->registers[i]);
  add_varargs_and_cells(t, &builder);
  return builder;
}

bool is_register_live(const Frame *frame, int pc, int index) {
  if (pc == proto_count_instructions(frame->proto)) return index < frame->top;
  if (index >= frame->first_vararg) {
    Instruction instruction = decode_instruction(frame->proto, pc);
    return index - frame->first_cell < (instruction.opcode == OP_CLOSE ? instruction.a : frame->cell_count);
  }
  return register_set_has(&frame->analysis->live[pc], index) ||
         (index < frame->top && index >= decode_instruction(frame->proto, pc - 1).a);
}

IrSnapshot *get_snapshot(Translator *t) {
  if (t->snapshot) return t->snapshot;
  SnapshotBuilder builder = describe_instruction_start(t, 0);
  return t->snapshot = end_snapshot(t, &builder);
}

IrSnapshot *create_compilation_snapshot(Translator *t, const Unit *callee, const Operand *const *operands) {
  SnapshotBuilder builder = describe_instruction_start(t, 1 + callee->key.parameter_count);
  int64_t first;
  ir_get_constant(builder.values[SNAPSHOT_REGISTER_COUNT], &first);
  builder.values[SNAPSHOT_CALLEE_UNIT] = emit_pointer(t, callee);
  for (int i = 0; i <= callee->key.parameter_count; i++) add_to_snapshot(t, &builder, (int)first + i, operands[i]);
  return end_snapshot(t, &builder);
}

IrSnapshot *create_call_snapshot(Translator *t, CalleeDescription callee) {
  const Frame *frame = t->frame;
  Instruction call = decode_instruction(frame->proto, frame->pc);
  SnapshotBuilder builder = begin_snapshot(t, -1, 0);
  builder.values[SNAPSHOT_CALLEE_METHOD] = emit_pointer(t, callee.method_binding);
  builder.values[SNAPSHOT_CALLEE_FLAGS] = emit_integer(t, callee.call_flags);
  bool is_operator = frame->replaced_register >= 0;
  int offset = is_operator ? frame->replaced_register - call.a : frame->protecting_register_count > 0;
  builder.values[SNAPSHOT_CALLEE_OFFSET] = emit_integer(t, offset);
  int end = is_operator ? proto_count_registers(frame->proto)
                        : call.a + (call.opcode == OP_TFORCALL ? 4 : frame->protecting_register_count);
  for (int i = 0; i < end; i++)
    if (is_register_live(frame, frame->pc, i) && !register_set_has(&frame->shared_registers, i))
      add_to_snapshot(t, &builder, i, frame->registers[i]);
  add_to_snapshot(t, &builder, call.a + offset, callee.receiver);
  add_varargs_and_cells(t, &builder);
  return end_snapshot(t, &builder);
}

void emit_guard(Translator *t, IrValue *condition, uint32_t reason) {
  int64_t holds;
  if (!ir_get_constant(condition, &holds) || !holds) ir_guard(t->ir, condition, get_snapshot(t), reason);
}

void allow_forced_exit(Translator *t) {
  if (t->compiler->counts_guards) ir_guard(t->ir, emit_integer(t, true), get_snapshot(t), EXIT_FORCED);
}

void guard_helper_status(Translator *t, IrValue *status) {
  ir_guard_uncounted(t->ir, compare_with(t, IR_NE, status, HELPER_FAILED), get_snapshot(t), EXIT_HELPER);
}

void guard_no_hook(Translator *t) {
  IrValue *thread = load_word(t, emit_pointer(t, &t->compiler->L), 0, IR_ALIAS_IMMUTABLE);
  IrValue *mask = ir_load(t->ir, make_address(thread, STATE_HOOK_MASK_OFFSET, IR_MEMORY_I32, IR_ALIAS_VOLATILE));
  emit_guard(t, compare_with(t, IR_EQ, mask, 0), EXIT_HOOK);
}

void exit_instruction(Translator *t, uint32_t reason) {
  ir_exit(t->ir, get_snapshot(t), reason);
  longjmp(t->frame->abandon_instruction, 1);
}

void depend_on_class(Translator *t, const Class *klass) {
  for (size_t i = 0; i < t->translation->classes.count; i++)
    if (t->translation->classes.items[i] == klass) return;
  if (!VECTOR_APPEND(nullptr, t->translation->classes, klass)) ir_abort(t->ir, "there was no memory to compile it");
}

/* The value is in the unit's weak list, which Lua clears before it can reuse the address. */
void guard_alive(Translator *t, LuaValue value) {
  if (!(value.tag & TAG_COLLECTABLE)) return;
  LuaValue *constants = table_get_array(t->constants);
  int index = 0;
  while (index < t->constant_count && constants[index].value.pointer != value.value.pointer) index++;
  if (index == t->constant_capacity) {
    t->constant_capacity *= 4;
    t->needs_another_attempt = true;
    ir_abort(t->ir, "it has too many constants");
  }
  if (index == t->constant_count) copy_value(&constants[t->constant_count++], &value); /* the list is new, so white */
  if ((value.tag & TAG_TYPE_MASK) == LUA_TSTRING) return;                              /* never cleared */
  IrValue *tag = load_byte(t, emit_pointer(t, &constants[index]), SLOT_TAG_OFFSET, IR_ALIAS_IMMUTABLE);
  emit_guard(t, compare_with(t, IR_EQ, tag, value.tag), EXIT_COLLECTED);
}

const Operand *guard_constant(Translator *t, const Operand *operand, LuaValue value, uint32_t reason) {
  emit_guard(t, compare_with(t, IR_EQ, get_tag(t, operand), value.tag), reason);
  if ((value.tag & TAG_TYPE_MASK) > LUA_TBOOLEAN)
    emit_guard(t, compare_with(t, IR_EQ, get_bits(t, operand), value.value.integer), reason);
  guard_alive(t, value);
  return make_constant(t, value);
}
