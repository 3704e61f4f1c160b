/* Lua 5.4's instruction format and function prototypes, which are the same in every release of 5.4. */
#ifndef ALBEDO_BINDING_INTERNALS_BYTECODE_H
#define ALBEDO_BINDING_INTERNALS_BYTECODE_H

#include "binding/internals/lua_value.h"

/* clang-format off */
typedef enum Opcode : uint8_t {
  OP_MOVE, OP_LOADI, OP_LOADF, OP_LOADK, OP_LOADKX, OP_LOADFALSE, OP_LFALSESKIP, OP_LOADTRUE, OP_LOADNIL,
  OP_GETUPVAL, OP_SETUPVAL, OP_GETTABUP, OP_GETTABLE, OP_GETI, OP_GETFIELD,
  OP_SETTABUP, OP_SETTABLE, OP_SETI, OP_SETFIELD, OP_NEWTABLE, OP_SELF,
  OP_ADDI, OP_ADDK, OP_SUBK, OP_MULK, OP_MODK, OP_POWK, OP_DIVK, OP_IDIVK, OP_BANDK, OP_BORK, OP_BXORK,
  OP_SHRI, OP_SHLI,
  OP_ADD, OP_SUB, OP_MUL, OP_MOD, OP_POW, OP_DIV, OP_IDIV, OP_BAND, OP_BOR, OP_BXOR, OP_SHL, OP_SHR,
  OP_MMBIN, OP_MMBINI, OP_MMBINK, OP_UNM, OP_BNOT, OP_NOT, OP_LEN, OP_CONCAT, OP_CLOSE, OP_TBC,
  OP_JMP, OP_EQ, OP_LT, OP_LE, OP_EQK, OP_EQI, OP_LTI, OP_LEI, OP_GTI, OP_GEI, OP_TEST, OP_TESTSET,
  OP_CALL, OP_TAILCALL, OP_RETURN, OP_RETURN0, OP_RETURN1,
  OP_FORLOOP, OP_FORPREP, OP_TFORPREP, OP_TFORCALL, OP_TFORLOOP,
  OP_SETLIST, OP_CLOSURE, OP_VARARG, OP_VARARGPREP, OP_EXTRAARG,
} Opcode;
/* clang-format on */

/* One instruction with each of its possible operands decoded, named as in Lua's lopcodes.h. */
typedef struct Instruction {
  Opcode opcode;
  bool k;
  int a, b, c, signed_b, signed_c, bx, signed_bx, ax;
} Instruction;

enum { BYTE_BIAS = 0x7f, BX_BIAS = 0xffff, JUMP_BIAS = 0xffffff, NO_PC = -1 };

static inline int proto_count_instructions(const LuaProto *proto) { return proto->instruction_count_; }
static inline int proto_count_registers(const LuaProto *proto) { return proto->register_count_; }
static inline int proto_count_parameters(const LuaProto *proto) { return proto->parameter_count_; }
static inline int proto_count_upvalues(const LuaProto *proto) { return proto->upvalue_count_; }
static inline int proto_count_children(const LuaProto *proto) { return proto->child_count_; }
static inline int proto_count_locals(const LuaProto *proto) { return proto->local_count_; }
static inline bool proto_is_vararg(const LuaProto *proto) { return proto->is_vararg_; }
static inline int proto_get_first_line(const LuaProto *proto) { return proto->first_line_; }
static inline LuaValue proto_get_constant(const LuaProto *proto, int index) { return proto->constants_[index]; }
static inline const LuaProto *proto_get_child(const LuaProto *proto, int index) { return proto->children_[index]; }

/* A number that tells the instruction from all others. It is even. */
static inline uintptr_t proto_get_instruction_key(const LuaProto *proto, int pc) {
  return (uintptr_t)&proto->code_[pc];
}

/* The instructions in which a named local is in scope. */
typedef struct LocalScope {
  int start_pc, end_pc;
} LocalScope;

static inline LocalScope proto_get_local_scope(const LuaProto *proto, int index) {
  return (LocalScope){proto->locals_[index].start_pc_, proto->locals_[index].end_pc_};
}

/* Where the enclosing function has what a new closure captures: in a register, or in an upvalue of its own. */
typedef struct Capture {
  bool is_register;
  int index;
} Capture;

static inline Capture proto_get_capture(const LuaProto *proto, int upvalue) {
  return (Capture){proto->upvalues_[upvalue].is_register_, proto->upvalues_[upvalue].index_};
}

static inline Instruction decode_instruction(const LuaProto *proto, int pc) {
  uint32_t word = proto->code_[pc];
  int b = (int)(word >> 16 & 0xff), c = (int)(word >> 24), bx = (int)(word >> 15);
  return (Instruction){
      (Opcode)(word & 0x7f), word >> 15 & 1,  (int)(word >> 7 & 0xff), b, c, b - BYTE_BIAS, c - BYTE_BIAS, bx,
      bx - BX_BIAS,          (int)(word >> 7)};
}

static inline uint32_t encode_abc(Opcode opcode, int a, int b, int c) {
  return opcode | (uint32_t)a << 7 | (uint32_t)b << 16 | (uint32_t)c << 24;
}

static inline uint32_t encode_abx(Opcode opcode, int a, int bx) {
  return opcode | (uint32_t)a << 7 | (uint32_t)bx << 15;
}

static inline uint32_t encode_jump(int pc, int target) { return OP_JMP | (uint32_t)(target - pc - 1 + JUMP_BIAS) << 7; }

/* The target of a jump or of a loop instruction, else NO_PC. */
static inline int get_jump_target(const LuaProto *proto, int pc) {
  Instruction instruction = decode_instruction(proto, pc);
  switch (instruction.opcode) {
  case OP_JMP: return pc + 1 + instruction.ax - JUMP_BIAS;
  case OP_FORLOOP:
  case OP_TFORLOOP: return pc + 1 - instruction.bx;
  case OP_FORPREP: return pc + 2 + instruction.bx;
  case OP_TFORPREP: return pc + 1 + instruction.bx;
  default: return NO_PC;
  }
}

/* The loop header that the instruction jumps back to, else NO_PC. */
static inline int get_back_edge_target(const LuaProto *proto, int pc) {
  int target = get_jump_target(proto, pc);
  return target <= pc ? target : NO_PC;
}

#endif
