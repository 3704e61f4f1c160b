/* The translation of each opcode, and of those that need no file of their own. */
#include "compiler/intrinsics/blackhole.h"
#include "compiler/intrinsics/intrinsics.h"
#include "compiler/intrinsics/reflection.h"

int load_scratch_register(Translator *t, int scratch, const Operand *constant) {
  int index = t->frame->register_count - 1 - scratch;
  t->frame->registers[index] = constant;
  return index;
}

static const Operand *get_proto_constant(Translator *t, int index) {
  return make_constant(t, proto_get_constant(t->frame->proto, index));
}

/* The register of an operand that Lua's manual writes as RK(C). */
static int get_value_register(Translator *t, Instruction instruction) {
  return instruction.k ? load_scratch_register(t, 1, get_proto_constant(t, instruction.c)) : instruction.c;
}

static int get_name_register(Translator *t, int constant) {
  return load_scratch_register(t, 0, get_proto_constant(t, constant));
}

static int get_integer_register(Translator *t, int value) {
  return load_scratch_register(t, 0, make_integer(t, emit_integer(t, value)));
}

/* Puts an upvalue that is indexed in place in a register that snapshots include, so that it can be specialized. */
static int get_upvalue_register(Translator *t, int upvalue) {
  Frame *frame = t->frame;
  int index = proto_count_registers(frame->proto);
  if (!frame->resumed_case) frame->registers[index] = load_upvalue(t, upvalue);
  frame->indexes_upvalue = true;
  t->snapshot = nullptr;
  return index;
}

static void translate_new_table(Translator *t, Instruction instruction) {
  int64_t array_size = instruction.c;
  int64_t node_count = instruction.b ? INT64_C(1) << (instruction.b - 1) : 0;
  if (instruction.k) array_size += 256 * (int64_t)decode_instruction(t->frame->proto, t->frame->pc + 1).ax;
  IrValue *table = CALL_HELPER(t, create_table, IR_I64, 0, emit_pointer(t, t->compiler), emit_integer(t, array_size),
                               emit_integer(t, node_count));
  emit_guard(t, table, EXIT_HELPER);
  set_register(t, instruction.a, make_tagged(t, emit_integer(t, TAG_TABLE), table));
}

/* The table is new, so the interpreter can store the items again after an exit. */
static void translate_set_list(Translator *t, Instruction instruction) {
  Frame *frame = t->frame;
  int count = instruction.b ? instruction.b : frame->top - instruction.a - 1;
  int64_t offset =
      instruction.c + (instruction.k ? 256 * (int64_t)decode_instruction(frame->proto, frame->pc + 1).ax : 0);
  if (!instruction.b) {
    IrValue *status = CALL_HELPER(t, reserve_table_items, IR_I64, WRITES_TABLES, emit_pointer(t, t->compiler),
                                  get_register(t, instruction.a)->bits, emit_integer(t, offset + count));
    guard_helper_status(t, status);
  }
  for (int i = 1; i <= count; i++)
    store_table_item(t, get_register(t, instruction.a), offset + i, get_register(t, instruction.a + i));
  frame->top = -1;
}

static void translate_concatenation(Translator *t, Instruction instruction) {
  const Operand *parts[instruction.b];
  for (int i = 0; i < instruction.b; i++) parts[i] = to_lua_value(t, get_register(t, instruction.a + i));
  store_arguments(t, parts, instruction.b);
  guard_helper_status(t, CALL_HELPER(t, concatenate_values, IR_I64, WRITES_TRANSFER, emit_pointer(t, t->compiler),
                                     emit_integer(t, instruction.b)));
  set_register(t, instruction.a, load_slot(t, get_transfer_address(t, 0)));
}

static void translate_self(Translator *t, Instruction instruction) {
  int key = instruction.k ? get_name_register(t, instruction.c) : instruction.c;
  const Operand *method = translate_index(t, instruction.b, key);
  set_register(t, instruction.a + 1, get_register(t, instruction.b));
  set_register(t, instruction.a, method);
}

/* A test is followed by the jump that it takes if its condition equals `k`. */
static void translate_test(Translator *t, Instruction instruction, IrValue *condition) {
  Frame *frame = t->frame;
  jump_if(t, instruction.k ? ir_not(t->ir, condition) : condition, frame->pc + 2);
  if (instruction.opcode == OP_TESTSET) set_register(t, instruction.a, get_register(t, instruction.b));
}

/* A cell is closed already. Only a loop unit's own frame can have anything else to close. */
static void translate_close(Translator *t, Instruction instruction) {
  for (int i = instruction.a; i < proto_count_registers(t->frame->proto); i++)
    if (register_set_has(&t->frame->shared_registers, i)) exit_instruction(t, EXIT_CLOSURE);
  drop_cells(t->frame, instruction.a);
}

static void translate_vararg(Translator *t, Instruction instruction) {
  const Frame *frame = t->frame;
  if (frame->vararg_count < 0) exit_instruction(t, EXIT_VARARG);
  set_results(t, &(Call){.first_result = instruction.a, .result_count = instruction.c - 1},
              &frame->registers[frame->first_vararg], frame->vararg_count);
}

void translate_call(Translator *t, const Call *call) {
  TypeKind kind = get_register(t, call->function)->type.kind;
  const Operand *callee = kind == TYPE_OBJECT || kind == TYPE_STRUCT ? nullptr : specialize_identity(t, call->function);
  UserdataType type = callee ? find_userdata_type(t->compiler, callee->metatable) : USERDATA_OBJECT;
  if (type == USERDATA_OBJECT || type == USERDATA_STRUCT) {
    apply_call_operator(t, call);
    return;
  }
  LuaValue constant;
  if (get_known_tag(callee) == TAG_LUA_CLOSURE) {
    call_plain_function(t, call, callee);
    return;
  }
  if (callee->is_match_iterator) {
    translate_match_iteration(t, call, nullptr);
    return;
  }
  get_constant(callee, &constant);
  const Intrinsic *intrinsic = find_intrinsic(t->compiler, constant, call->argument_count);
  if (intrinsic)
    intrinsic->translate(t, call, intrinsic);
  else if (call->end_pc != NO_PC ||
           !(translate_method_call(t, call, constant) || translate_reflective_call(t, call, constant) ||
             translate_consume_call(t, call, constant)))
    exit_instruction(t, EXIT_FUNCTION);
}

static void translate_call_instruction(Translator *t, Instruction instruction) {
  int base = instruction.a;
  int argument_count = instruction.b ? instruction.b - 1 : t->frame->top - base - 1;
  int result_count = instruction.opcode == OP_TAILCALL ? ALL_RESULTS : instruction.c - 1;
  translate_call(t, &(Call){base, base + 1, argument_count, base, result_count, NO_PC});
}

void translate_instruction(Translator *t, Instruction instruction) {
  Frame *frame = t->frame;
  int a = instruction.a, b = instruction.b, c = instruction.c;
  switch (instruction.opcode) {
  case OP_MOVE: set_register(t, a, get_register(t, b)); break;
  case OP_LOADI: set_register(t, a, make_integer(t, emit_integer(t, instruction.signed_bx))); break;
  case OP_LOADF: set_register(t, a, make_float(t, ir_f64(t->ir, instruction.signed_bx))); break;
  case OP_LOADK: set_register(t, a, get_proto_constant(t, instruction.bx)); break;
  case OP_LOADKX: set_register(t, a, get_proto_constant(t, decode_instruction(frame->proto, frame->pc + 1).ax)); break;
  case OP_LOADFALSE:
  case OP_LFALSESKIP:
  case OP_LOADTRUE:
    set_register(t, a, make_boolean(t, emit_integer(t, instruction.opcode == OP_LOADTRUE)));
    if (instruction.opcode == OP_LFALSESKIP) jump_to(t, frame->pc + 2);
    break;
  case OP_LOADNIL:
    for (int i = 0; i <= b; i++) set_register(t, a + i, make_nil(t));
    break;
  case OP_GETUPVAL: set_register(t, a, load_upvalue(t, b)); break;
  case OP_SETUPVAL: store_upvalue(t, b, get_register(t, a)); break;
  case OP_GETTABUP: set_register(t, a, translate_index(t, get_upvalue_register(t, b), get_name_register(t, c))); break;
  case OP_GETTABLE: set_register(t, a, translate_index(t, b, c)); break;
  case OP_GETI: set_register(t, a, translate_index(t, b, get_integer_register(t, c))); break;
  case OP_GETFIELD: set_register(t, a, translate_index(t, b, get_name_register(t, c))); break;
  case OP_SETTABUP:
    translate_assignment(t, get_upvalue_register(t, a), get_name_register(t, b), get_value_register(t, instruction));
    break;
  case OP_SETTABLE: translate_assignment(t, a, b, get_value_register(t, instruction)); break;
  case OP_SETI: translate_assignment(t, a, get_integer_register(t, b), get_value_register(t, instruction)); break;
  case OP_SETFIELD: translate_assignment(t, a, get_name_register(t, b), get_value_register(t, instruction)); break;
  case OP_NEWTABLE: translate_new_table(t, instruction); break;
  case OP_SELF: translate_self(t, instruction); break;
  case OP_ADDI ... OP_SHR: translate_arithmetic(t, instruction); break;
  case OP_UNM:
  case OP_BNOT: translate_unary(t, instruction); break;
  case OP_NOT: set_register(t, a, make_boolean(t, ir_not(t->ir, test_truth(t, get_register(t, b))))); break;
  case OP_LEN: set_register(t, a, translate_length(t, instruction)); break;
  case OP_CONCAT: translate_concatenation(t, instruction); break;
  case OP_CLOSE: translate_close(t, instruction); break;
  case OP_JMP: jump_to(t, get_jump_target(frame->proto, frame->pc)); break;
  case OP_EQ ... OP_GEI: translate_test(t, instruction, translate_comparison(t, instruction)); break;
  case OP_TEST: translate_test(t, instruction, test_truth(t, get_register(t, a))); break;
  case OP_TESTSET: translate_test(t, instruction, test_truth(t, get_register(t, b))); break;
  case OP_CALL:
  case OP_TAILCALL: translate_call_instruction(t, instruction); break;
  case OP_RETURN: translate_return(t, a, b ? b - 1 : frame->top - a); break;
  case OP_RETURN0: translate_return(t, a, 0); break;
  case OP_RETURN1: translate_return(t, a, 1); break;
  case OP_FORLOOP: translate_for_loop(t, instruction); break;
  case OP_FORPREP: translate_for_prepare(t, instruction); break;
  case OP_TFORPREP:
    emit_guard(t, ir_not(t->ir, test_truth(t, get_register(t, a + 3))), EXIT_CLOSURE);
    translate_iteration(t, get_jump_target(frame->proto, frame->pc));
    break;
  case OP_TFORCALL: translate_iteration(t, frame->pc); break;
  case OP_SETLIST: translate_set_list(t, instruction); break;
  case OP_CLOSURE: translate_closure(t, instruction); break;
  case OP_VARARG: translate_vararg(t, instruction); break;
  case OP_TBC: exit_instruction(t, EXIT_CLOSURE);
  case OP_VARARGPREP: exit_instruction(t, EXIT_VARARG);
  case OP_TFORLOOP: ASSERT(false); break; /* translate_iteration never falls through to it */
  case OP_MMBIN ... OP_MMBINK:
  case OP_EXTRAARG: break;
  }
}
