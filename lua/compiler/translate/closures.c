/* Closures and upvalues.

   A compiled frame has no slot on Lua's stack for an open upvalue to point at. So a register that a closure captures
   gets a cell: an upvalue that is closed from the start, and that an exit opens. Each assignment writes the cell. The
   register keeps its operand too, unless some closure assigns it. Lua does not collect meanwhile, so a cell is white
   and needs no write barrier. */
#include "compiler/translate/translator.h"

/* debug.upvaluejoin can replace an upvalue, so even that of a constant closure is loaded. */
static IrValue *load_upvalue_object(Translator *t, int index) {
  size_t offset = get_closure_upvalue_offset(index);
  return load_word(t, t->frame->closure->bits, offset, IR_ALIAS_IMMUTABLE);
}

static IrAddress get_upvalue_address(Translator *t, int index) {
  IrValue *value = load_word(t, load_upvalue_object(t, index), UPVALUE_VALUE_OFFSET, ALIAS_LUA_STACK);
  return make_address(value, 0, IR_MEMORY_I64, ALIAS_VARIABLE);
}

const Operand *load_upvalue(Translator *t, int index) {
  const Frame *frame = t->frame;
  const Operand *value = load_slot(t, get_upvalue_address(t, index));
  const Operand *capture = frame->closure->captures ? frame->closure->captures[index] : nullptr;
  LuaValue sample;
  if (capture && get_sample(capture, &sample)) return add_sample(t, value, &sample);
  if (!get_sample(frame->closure, &sample) || sample.tag != TAG_LUA_CLOSURE) return value;
  const LuaClosure *closure = sample.value.pointer;
  if (!is_proto_of(frame->function, closure_get_proto(closure))) return value;
  const LuaValue *current = closure_get_upvalue(closure, index);
  if (register_set_has(&frame->function->variable_upvalues, index)) return add_sample(t, value, current);
  return guard_constant(t, value, *current, add_exit_detail(EXIT_UPVALUE, index));
}

void store_upvalue(Translator *t, int index, const Operand *operand) {
  const Operand *value = to_lua_value(t, operand);
  store_slot(t, get_upvalue_address(t, index), value);
  IrBlock *join = begin_if(t, test_needs_barrier(t, load_upvalue_object(t, index), value), true);
  CALL_HELPER(t, record_upvalue_store, IR_VOID, 0, emit_pointer(t, t->compiler), t->frame->closure->bits,
              emit_integer(t, index));
  end_if(t, join);
}

const Operand *find_cell(const Frame *frame, const Operand *const *registers, int index) {
  const Operand *cell = index < frame->cell_count ? registers[frame->first_cell + index] : nullptr;
  return cell && cell->type.kind == TYPE_CELL ? cell : nullptr;
}

IrAddress get_cell_address(const Operand *cell) {
  return make_address(cell->bits, UPVALUE_CLOSED_VALUE_OFFSET, IR_MEMORY_I64, ALIAS_VARIABLE);
}

const Operand *capture_register(Translator *t, int index) {
  Frame *frame = t->frame;
  const Operand *existing = find_cell(frame, frame->registers, index), *operand = get_register(t, index);
  if (existing) return existing;
  const Operand *value = to_lua_value(t, operand);
  IrValue *upvalue =
      CALL_HELPER(t, create_cell, IR_I64, 0, emit_pointer(t, t->compiler), get_tag(t, value), get_bits(t, value));
  emit_guard(t, upvalue, EXIT_HELPER);
  Operand *cell = assemble_operand(t, (StaticType){.kind = TYPE_CELL}, &upvalue);
  cell->has_sample = operand->type.kind != TYPE_NIL && get_sample(operand, &cell->sample);
  return frame->registers[frame->first_cell + index] = cell;
}

void drop_cells(Frame *frame, int first_register) {
  for (int index = first_register; index < frame->cell_count; index++)
    frame->registers[frame->first_cell + index] = nullptr;
}

static IrValue *capture_upvalue(Translator *t, Capture capture) {
  if (!capture.is_register) return load_upvalue_object(t, capture.index);
  if (!register_set_has(&t->frame->shared_registers, capture.index)) return capture_register(t, capture.index)->bits;
  IrValue *upvalue =
      CALL_HELPER(t, get_open_upvalue, IR_I64, 0, emit_pointer(t, t->compiler), emit_integer(t, capture.index));
  emit_guard(t, upvalue, EXIT_HELPER);
  return upvalue;
}

/* An operand whose sample is what the captured variable holds, or nullptr. */
static const Operand *sample_capture(Translator *t, Capture capture) {
  const Operand *closure = t->frame->closure;
  LuaValue sample;
  if (capture.is_register) {
    const Operand *operand = get_register(t, capture.index);
    return operand->type.kind == TYPE_NIL ? nullptr : operand;
  }
  if (closure->captures) return closure->captures[capture.index];
  if (!get_sample(closure, &sample) || sample.tag != TAG_LUA_CLOSURE ||
      !is_proto_of(t->frame->function, closure_get_proto(sample.value.pointer)))
    return nullptr;
  return make_constant(t, *closure_get_upvalue(sample.value.pointer, capture.index));
}

void translate_closure(Translator *t, Instruction instruction) {
  enum { MAX_UPVALUES = MAX_TRANSFER_VALUES * sizeof(LuaValue) / sizeof(void *) };
  const LuaProto *proto = proto_get_child(t->frame->proto, instruction.bx);
  int count = proto_count_upvalues(proto);
  if (count > MAX_UPVALUES) exit_instruction(t, EXIT_ARGUMENTS);
  IrValue *upvalues[MAX_UPVALUES];
  const Operand **captures = ir_allocate_memory(t->ir, (size_t)count * sizeof(Operand *));
  for (int i = 0; i < count; i++) {
    captures[i] = sample_capture(t, proto_get_capture(proto, i));
    upvalues[i] = capture_upvalue(t, proto_get_capture(proto, i));
  }
  IrAddress address = get_transfer_address(t, 0);
  for (int i = 0; i < count; i++, address.offset += sizeof(void *)) ir_store(t->ir, address, upvalues[i]);
  IrValue *bits = CALL_HELPER(t, create_closure, IR_I64, 0, emit_pointer(t, t->compiler), emit_pointer(t, proto));
  emit_guard(t, bits, EXIT_HELPER);
  Operand *closure =
      assemble_operand(t, (StaticType){.kind = TYPE_TAGGED}, (IrValue *[]){emit_integer(t, TAG_LUA_CLOSURE), bits});
  closure->captures = captures;
  closure->function = get_function_info(t->compiler, proto);
  if (closure->function && !retain_function(t->compiler, t->unit->key.function, closure->function))
    ir_abort(t->ir, "there was no memory to compile it");
  set_register(t, instruction.a, closure);
}
