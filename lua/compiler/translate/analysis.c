#include "compiler/translate/analysis.h"

static void add_range(RegisterSet *set, int first, int count) {
  for (int i = first; i < first + count && i < 256; i++) register_set_add(set, i);
}

/* Returns whether `set` has grown. */
static bool add_set(RegisterSet *set, const RegisterSet *other) {
  uint64_t added = 0;
  for (int i = 0; i < 4; i++) {
    added |= other->words[i] & ~set->words[i];
    set->words[i] |= other->words[i];
  }
  return added;
}

static void remove_set(RegisterSet *set, const RegisterSet *other) {
  for (int i = 0; i < 4; i++) set->words[i] &= ~other->words[i];
}

static RegisterSet find_captured_registers(const LuaProto *child) {
  RegisterSet captured = {};
  for (int i = 0; i < proto_count_upvalues(child); i++)
    if (proto_get_capture(child, i).is_register) register_set_add(&captured, proto_get_capture(child, i).index);
  return captured;
}

/* An open list counts up to the register at which the instruction before started it. */
static int count_operands(const LuaProto *proto, int pc, int first, int count) {
  return count >= 0 ? count : decode_instruction(proto, pc - 1).a - first;
}

RegisterSet find_used_registers(const LuaProto *proto, int pc) {
  Instruction instruction = decode_instruction(proto, pc);
  int a = instruction.a, b = instruction.b, c = instruction.c;
  RegisterSet used = {};
  switch (instruction.opcode) {
  case OP_SETTABLE: add_range(&used, b, 1); [[fallthrough]];
  case OP_SETI:
  case OP_SETFIELD: add_range(&used, a, 1); [[fallthrough]];
  case OP_SETTABUP: add_range(&used, c, !instruction.k); break;
  case OP_SELF: add_range(&used, c, !instruction.k); [[fallthrough]];
  case OP_MOVE:
  case OP_GETI:
  case OP_GETFIELD:
  case OP_ADDI ... OP_SHLI:
  case OP_UNM ... OP_LEN:
  case OP_TESTSET: add_range(&used, b, 1); break;
  case OP_GETTABLE:
  case OP_ADD ... OP_SHR: add_range(&used, b, 1), add_range(&used, c, 1); break;
  case OP_EQ ... OP_LE: add_range(&used, b, 1); [[fallthrough]];
  case OP_SETUPVAL:
  case OP_TBC:
  case OP_EQK ... OP_TEST:
  case OP_RETURN1: add_range(&used, a, 1); break;
  case OP_CONCAT: add_range(&used, a, b); break;
  case OP_CALL:
  case OP_TAILCALL: add_range(&used, a, count_operands(proto, pc, a, b ? b : -1)); break;
  case OP_SETLIST: add_range(&used, a, count_operands(proto, pc, a, b ? b + 1 : -1)); break;
  case OP_RETURN: add_range(&used, a, count_operands(proto, pc, a, b - 1)); break;
  case OP_FORLOOP:
  case OP_FORPREP: add_range(&used, a, 3); break;
  case OP_TFORPREP:
  case OP_TFORCALL: add_range(&used, a, 4); break;
  case OP_TFORLOOP: add_range(&used, a + 4, 1); break;
  case OP_CLOSURE: return find_captured_registers(proto_get_child(proto, instruction.bx));
  default: break;
  }
  return used;
}

/* Those that the instruction always writes before they are next read. */
static RegisterSet find_defined_registers(Instruction instruction) {
  int a = instruction.a;
  RegisterSet defined = {};
  switch (instruction.opcode) {
  case OP_LOADNIL: add_range(&defined, a, instruction.b + 1); break;
  case OP_SELF: add_range(&defined, a, 2); break;
  case OP_MOVE ... OP_LOADTRUE:
  case OP_GETUPVAL:
  case OP_GETTABUP ... OP_GETFIELD:
  case OP_NEWTABLE:
  case OP_ADDI ... OP_SHR:
  case OP_UNM ... OP_CONCAT:
  case OP_CLOSURE: add_range(&defined, a, 1); break;
  case OP_CALL:
  case OP_VARARG: add_range(&defined, a, instruction.c - 1); break;
  case OP_FORLOOP:
  case OP_FORPREP: add_range(&defined, a + 3, 1); break;
  case OP_TFORCALL: add_range(&defined, a + 4, instruction.c); break;
  default: break;
  }
  return defined;
}

RegisterSet find_assigned_registers(const LuaProto *proto, int first_pc, int last_pc) {
  RegisterSet assigned = {};
  for (int pc = first_pc; pc <= last_pc; pc++) {
    Instruction instruction = decode_instruction(proto, pc);
    RegisterSet defined = find_defined_registers(instruction);
    add_set(&assigned, &defined);
    if (instruction.opcode == OP_TESTSET) add_range(&assigned, instruction.a, 1);
    if (instruction.opcode == OP_FORLOOP) add_range(&assigned, instruction.a, 2);
    if (instruction.opcode == OP_FORPREP) add_range(&assigned, instruction.a, 3);
    if (instruction.opcode == OP_TFORLOOP) add_range(&assigned, instruction.a + 2, 1);
  }
  return assigned;
}

int find_successors(const LuaProto *proto, int pc, int successors[static 2]) {
  successors[0] = pc + 1;
  switch (decode_instruction(proto, pc).opcode) {
  case OP_RETURN ... OP_RETURN1: return 0;
  case OP_JMP:
  case OP_TFORPREP: successors[0] = get_jump_target(proto, pc); return 1;
  case OP_LFALSESKIP: successors[0] = pc + 2; return 1;
  case OP_EQ ... OP_TESTSET: successors[1] = pc + 2; return 2;
  case OP_FORLOOP:
  case OP_FORPREP:
  case OP_TFORLOOP: successors[1] = get_jump_target(proto, pc); return 2;
  default: return 1;
  }
}

/* The locals in scope are the lowest registers. */
static void add_named_locals(IrFunction *ir, const LuaProto *proto, RegisterSet *live) {
  int *changes = ir_allocate_memory(ir, (size_t)(proto_count_instructions(proto) + 1) * sizeof *changes);
  for (int i = 0; i < proto_count_locals(proto); i++) {
    changes[proto_get_local_scope(proto, i).start_pc]++;
    changes[proto_get_local_scope(proto, i).end_pc]--;
  }
  for (int pc = 0, count = 0; pc < proto_count_instructions(proto); pc++) add_range(&live[pc], 0, count += changes[pc]);
}

static bool propagate_liveness(const LuaProto *proto, RegisterSet *live, int pc) {
  Instruction instruction = decode_instruction(proto, pc);
  RegisterSet defined = find_defined_registers(instruction);
  int successors[2];
  bool has_changed = false;
  for (int i = find_successors(proto, pc, successors); i-- > 0;) {
    RegisterSet live_after = live[successors[i]];
    if (instruction.opcode == OP_TESTSET) defined = (RegisterSet){}, add_range(&defined, instruction.a, i == 0);
    remove_set(&live_after, &defined);
    has_changed |= add_set(&live[pc], &live_after);
  }
  return has_changed;
}

static RegisterSet *compute_liveness(IrFunction *ir, const LuaProto *proto) {
  RegisterSet *live = ir_allocate_memory(ir, (size_t)proto_count_instructions(proto) * sizeof *live);
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) live[pc] = find_used_registers(proto, pc);
  add_named_locals(ir, proto, live);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int pc = proto_count_instructions(proto); pc-- > 0;) has_changed |= propagate_liveness(proto, live, pc);
  }
  return live;
}

static int *find_loop_ends(IrFunction *ir, const LuaProto *proto) {
  int *ends = ir_allocate_memory(ir, (size_t)proto_count_instructions(proto) * sizeof *ends);
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    ends[pc] = NO_PC;
    int header = get_back_edge_target(proto, pc);
    if (header != NO_PC) ends[header] = pc;
  }
  for (int header = proto_count_instructions(proto); header-- > 0;) /* `goto` can make two loops overlap */
    for (int pc = header + 1; pc <= ends[header]; pc++)
      if (ends[pc] > ends[header]) ends[header] = ends[pc];
  return ends;
}

/* Whether the function, or one that it defines, assigns its upvalue. */
static bool assigns_upvalue(const LuaProto *proto, int upvalue) {
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    Instruction instruction = decode_instruction(proto, pc);
    if (instruction.opcode == OP_SETUPVAL && instruction.b == upvalue) return true;
    const LuaProto *child = instruction.opcode == OP_CLOSURE ? proto_get_child(proto, instruction.bx) : nullptr;
    for (int i = 0; child && i < proto_count_upvalues(child); i++) {
      Capture capture = proto_get_capture(child, i);
      if (!capture.is_register && capture.index == upvalue && assigns_upvalue(child, i)) return true;
    }
  }
  return false;
}

static RegisterSet find_written_captures(const LuaProto *proto) {
  RegisterSet written = {};
  for (int child_index = 0; child_index < proto_count_children(proto); child_index++) {
    const LuaProto *child = proto_get_child(proto, child_index);
    for (int i = 0; i < proto_count_upvalues(child); i++) {
      Capture capture = proto_get_capture(child, i);
      if (capture.is_register && assigns_upvalue(child, i)) register_set_add(&written, capture.index);
    }
  }
  return written;
}

Analysis *analyze_function(IrFunction *ir, const LuaProto *proto) {
  Analysis *analysis = ir_allocate_memory(ir, sizeof *analysis);
  *analysis =
      (Analysis){nullptr, proto, compute_liveness(ir, proto), find_written_captures(proto), find_loop_ends(ir, proto)};
  return analysis;
}

/* After a generic `for` with a `break` and a captured variable, Lua 5.4.4's OP_CLOSE starts above the closing value.
   That register is reused all the same. */
static int get_first_closed_register(const LuaProto *proto, int pc) {
  int first = decode_instruction(proto, pc).a;
  if (pc == 0) return first;
  Instruction previous = decode_instruction(proto, pc - 1);
  return previous.opcode == OP_TFORLOOP && previous.a < first ? previous.a : first;
}

static RegisterSet update_open_registers(const LuaProto *proto, int pc, RegisterSet open) {
  Instruction instruction = decode_instruction(proto, pc);
  RegisterSet changed = {};
  switch (instruction.opcode) {
  case OP_CLOSURE: changed = find_captured_registers(proto_get_child(proto, instruction.bx)); break;
  case OP_TBC: add_range(&changed, instruction.a, 1); break;
  case OP_TFORPREP: add_range(&changed, instruction.a + 3, 1); break;
  case OP_CLOSE:
    add_range(&changed, get_first_closed_register(proto, pc), 256);
    remove_set(&open, &changed);
    return open;
  default: break;
  }
  add_set(&open, &changed);
  return open;
}

RegisterSet find_open_registers(IrFunction *ir, const LuaProto *proto, int pc) {
  RegisterSet *open = ir_allocate_memory(ir, (size_t)proto_count_instructions(proto) * sizeof *open);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int from = 0; from < proto_count_instructions(proto); from++) {
      RegisterSet open_after = update_open_registers(proto, from, open[from]);
      int successors[2];
      for (int i = find_successors(proto, from, successors); i-- > 0;)
        has_changed |= add_set(&open[successors[i]], &open_after);
    }
  }
  return open[pc];
}

bool is_closing_value(const LuaProto *proto, int pc, int index) {
  for (int start = 0; start < pc; start++) {
    Instruction instruction = decode_instruction(proto, start);
    if (instruction.opcode == OP_TFORPREP && instruction.a + 3 == index && pc <= get_jump_target(proto, start))
      return true;
  }
  return false;
}

int guess_result_count(const LuaProto *proto) {
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    Instruction instruction = decode_instruction(proto, pc);
    if (instruction.opcode == OP_RETURN1) return 1;
    if (instruction.opcode == OP_RETURN && instruction.b != 1) return instruction.b ? instruction.b - 1 : 1;
  }
  return 0;
}
