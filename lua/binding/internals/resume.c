#include "binding/internals/resume.h"

#include <stdlib.h>

enum { STUB_INSTRUCTIONS = 9, STUB_REGISTERS = 3, STUB_CONSTANTS = 2 };

static void push_forwarder(lua_State *L, int first_register) {
  uint32_t code[] = {encode_abc(OP_GETUPVAL, first_register, 0, 0), encode_abc(OP_MOVE, first_register + 1, 0, 0),
                     encode_abc(OP_MOVE, first_register + 2, 1, 0), encode_abc(OP_CALL, first_register, 3, 1),
                     encode_abc(OP_RETURN0, 0, 1, 0)};
  proto_push_clone(
      L, &(LuaProto){.parameter_count_ = 2,
                     .register_count_ = (uint8_t)(first_register + 3),
                     .upvalue_count_ = 1,
                     .instruction_count_ = sizeof code / sizeof *code,
                     .line_delta_count_ = sizeof code / sizeof *code,
                     .code_ = code,
                     .line_deltas_ = (int8_t[5]){}, /* a line hook expects a line, and an error omits line 0 */
                     .upvalues_ = &(LuaUpvalueInfo){}});
  lua_insert(L, -2);
  lua_setupvalue(L, -2, 1);
}

void resume_push_trampoline(lua_State *L) { push_forwarder(L, 2); }
void resume_push_placeholder(lua_State *L) { push_forwarder(L, MAX_RESUMABLE_REGISTERS + STUB_REGISTERS); }

void resume_set_varargs(LuaCallInfo *frame, const LuaProto *proto, const LuaValue *varargs, int count) {
  ASSERT(proto->parameter_count_ + count + proto->register_count_ < MAX_RESUMABLE_REGISTERS);
  for (int i = 0; i < proto->parameter_count_; i++) (++frame->function_)->tag = TAG_NIL;
  for (int i = 0; i < count; i++) copy_value(++frame->function_, &varargs[i]);
  frame->function_++;
  frame->vararg_count_ = count;
}

int resume_map_pc(StubPositions stubs, int pc) {
  int low = 0, high = stubs.count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (stubs.pcs[middle] <= pc)
      low = middle + 1;
    else
      high = middle;
  }
  return pc + low * STUB_INSTRUCTIONS;
}

/* A jump, and the scope of a local, start at the stub. */
static int map_label(StubPositions stubs, int pc) { return resume_map_pc(stubs, pc - 1) + 1; }

static uint32_t relocate_instruction(const LuaProto *proto, StubPositions stubs, int pc) {
  int target = get_jump_target(proto, pc);
  if (target == NO_PC) return proto->code_[pc];
  Instruction instruction = decode_instruction(proto, pc);
  int new_pc = resume_map_pc(stubs, pc), new_target = map_label(stubs, target);
  /* The interpreter executes this target as an OP_TFORCALL, which is also the header of a loop with an empty body. */
  if (instruction.opcode == OP_TFORPREP) new_target = resume_map_pc(stubs, target);
  if (instruction.opcode == OP_JMP) return encode_jump(new_pc, new_target);
  return encode_abx(instruction.opcode, instruction.a, instruction.bx + abs(new_target - new_pc) - abs(target - pc));
}

static void write_code(const LuaProto *proto, StubPositions stubs, uint32_t *code) {
  int base = proto->register_count_;
  for (int pc = 0; pc < proto->instruction_count_; pc++)
    code[resume_map_pc(stubs, pc)] = relocate_instruction(proto, stubs, pc);
  for (int i = 0; i < stubs.count; i++) {
    uint32_t *stub = code + map_label(stubs, stubs.pcs[i]);
    stub[0] = encode_abx(OP_LOADK, base, proto->constant_count_);
    stub[1] = stub[6] = encode_abc(OP_TEST, base, 0, 0);
    stub[2] = encode_jump(2, STUB_INSTRUCTIONS);
    stub[3] = encode_abx(OP_LOADK, base + 1, proto->constant_count_ + 1);
    stub[4] = encode_abx(OP_LOADI, base + 2, stubs.pcs[i] + BX_BIAS);
    stub[5] = encode_abc(OP_CALL, base, 3, 4);
    stub[7] = encode_jump(7, STUB_INSTRUCTIONS);
    stub[8] = encode_abc(OP_CALL, base, 3, 1);
  }
}

/* Pushes the memory. Lua's line search expects an absolute line at least every 128 instructions. */
static void push_lines(lua_State *L, const LuaProto *proto, StubPositions stubs, LuaProto *copy) {
  enum { ABSOLUTE_LINE_INTERVAL = 64 };
  size_t count = (size_t)copy->instruction_count_;
  LuaAbsoluteLine *absolute_lines = lua_newuserdatauv(L, count * (sizeof *absolute_lines + 1), 0);
  if (!proto->line_deltas_) return;
  int8_t *deltas = (int8_t *)(absolute_lines + count);
  int absolute_count = 0, previous_line = proto->first_line_;
  for (int pc = 0, new_pc = 0; pc < proto->instruction_count_; pc++) {
    int line = proto_get_line(proto, pc);
    for (int last_pc = resume_map_pc(stubs, pc); new_pc <= last_pc; new_pc++, previous_line = line) {
      bool is_absolute = new_pc % ABSOLUTE_LINE_INTERVAL == 0 || abs(line - previous_line) > INT8_MAX;
      deltas[new_pc] = (int8_t)(is_absolute ? ABSOLUTE_LINE : line - previous_line);
      if (is_absolute) absolute_lines[absolute_count++] = (LuaAbsoluteLine){new_pc, line};
    }
  }
  copy->line_delta_count_ = copy->instruction_count_;
  copy->line_deltas_ = deltas;
  copy->absolute_line_count_ = absolute_count;
  copy->absolute_lines_ = absolute_lines;
}

static const LuaLocalInfo *push_locals(lua_State *L, const LuaProto *proto, StubPositions stubs) {
  LuaLocalInfo *locals = lua_newuserdatauv(L, (size_t)proto->local_count_ * sizeof *locals, 0);
  for (int i = 0; i < proto->local_count_; i++) {
    LuaLocalInfo local = proto->locals_[i];
    locals[i] = (LuaLocalInfo){local.name_, map_label(stubs, local.start_pc_), map_label(stubs, local.end_pc_)};
  }
  return locals;
}

/* The constants and the children of `copy` become dummies, which take no time to clone. */
static void push_dummies(lua_State *L, LuaProto *copy) {
  static const LuaProto empty_proto;
  size_t bytes = (size_t)copy->constant_count_ * sizeof(LuaValue);
  copy->constants_ = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
  const LuaProto **children = lua_newuserdatauv(L, (size_t)copy->child_count_ * sizeof(LuaProto *), 0);
  for (int i = 0; i < copy->child_count_; i++) children[i] = &empty_proto;
  copy->children_ = children;
}

/* The copy shares the children, so that the closures that it creates are those of the original. It is new, and so
   needs no write barrier. */
void resume_push_instrumented(lua_State *L, const LuaProto *proto, StubPositions stubs, lua_CFunction poll,
                              LuaValue context) {
  int result_index = lua_gettop(L) + 1;
  LuaProto copy = *proto;
  copy.register_count_ += STUB_REGISTERS;
  copy.constant_count_ += STUB_CONSTANTS;
  copy.instruction_count_ += stubs.count * STUB_INSTRUCTIONS;
  copy.code_ = lua_newuserdatauv(L, (size_t)copy.instruction_count_ * sizeof *copy.code_, 0);
  write_code(proto, stubs, copy.code_);
  push_lines(L, proto, stubs, &copy);
  copy.locals_ = push_locals(L, proto, stubs);
  push_dummies(L, &copy);
  proto_push_clone(L, &copy);
  const LuaProto *clone = ((const LuaClosure *)lua_topointer(L, -1))->proto_;
  LuaValue *constants = (LuaValue *)clone->constants_;
  for (int i = 0; i < proto->constant_count_; i++) constants[i] = proto->constants_[i];
  constants[proto->constant_count_] = make_value(TAG_C_FUNCTION, (void *)poll);
  constants[proto->constant_count_ + 1] = context;
  for (int i = 0; i < proto->child_count_; i++) ((const LuaProto **)clone->children_)[i] = proto->children_[i];
  proto_push_anchor(L, clone);
  lua_replace(L, result_index);
  lua_settop(L, result_index);
}

void resume_disable_stub(const LuaProto *instrumented, StubPositions stubs, int pc) {
  int stub_pc = map_label(stubs, pc);
  instrumented->code_[stub_pc] = encode_jump(stub_pc, stub_pc + STUB_INSTRUCTIONS);
}
