/* The interface between the processor-independent back end and one processor's lowering.

   Registers are never constrained: any operand may be a register, a frame slot or a constant, and the lowering has
   scratch registers for those that an instruction cannot take. A result is always an allocatable register.

   The frame, from the frame pointer: above it, the caller's frame pointer, the return address and the stack arguments;
   below it, the bytes of ir_reserve_stack, an IrAnchor, the spill slots, the callee-saved registers and, at the stack
   pointer, the outgoing stack arguments. */
#ifndef ALBEDO_COMPILER_MACHINE_H
#define ALBEDO_COMPILER_MACHINE_H

#include "codegen/assembler.h"
#include "compiler/graph.h"

/* A general register has its hardware number, and a floating-point register that plus IR_FIRST_FLOAT_REGISTER. */
enum { IR_FIRST_FLOAT_REGISTER = 32, IR_REGISTER_COUNT = 64 };
typedef uint64_t IrRegisterSet;

/* A prologue does not probe the stack, so the embedder's stack check needs this margin. */
constexpr uint32_t IR_MAX_FRAME_BYTES = 32 << 10;
/* The caller's frame pointer and the return address. The stack arguments follow them. */
constexpr int32_t IR_FRAME_RECORD_BYTES = 16;

typedef enum IrLocationKind : uint8_t {
  IR_NOWHERE,
  IR_IN_REGISTER,
  IR_IN_FRAME,    /* `index` is the offset from the frame pointer of eight bytes */
  IR_IN_CONSTANT, /* `index` is the constant's id */
  IR_IN_OBJECT,   /* only at exits: `index` is the virtual object's id */
} IrLocationKind;

typedef struct IrLocation {
  unsigned kind : 3; /* IrLocationKind */
  unsigned type : 2; /* IrType */
  signed index : 27;
} IrLocation;

static inline IrLocation ir_in_register(unsigned number) {
  return (IrLocation){IR_IN_REGISTER, number < IR_FIRST_FLOAT_REGISTER ? IR_I64 : IR_F64, (int)number};
}
static inline IrLocation ir_in_constant(const IrValue *constant) {
  return (IrLocation){IR_IN_CONSTANT, constant->type, (int)constant->id};
}
static inline bool ir_is_same_location(IrLocation a, IrLocation b) { return a.kind == b.kind && a.index == b.index; }
static inline bool ir_is_float_register(IrLocation location) {
  return location.kind == IR_IN_REGISTER && location.index >= IR_FIRST_FLOAT_REGISTER;
}
/* The hardware number, within the register's class. */
static inline unsigned ir_get_register_number(IrLocation location) {
  return (unsigned)location.index % IR_FIRST_FLOAT_REGISTER;
}

/* A transition from a compiled frame to C at a safepoint. */
typedef struct IrAnchor {
  struct IrAnchor *previous;
  char *frame_pointer;
  const char *return_address;
  struct IrTrap *trap; /* nullptr in the anchor of a CALL, which lies in the compiled frame */
} IrAnchor;

/* The first member of an IrCode. `registers` has IR_REGISTER_COUNT words. */
typedef void IrTrapHandler(IrCode *code, uint64_t *registers, const char *return_address, char *frame_pointer);

typedef struct IrEmitter {
  Assembler *assembler;
  IrFunction *function;
  const struct IrMachine *machine;
  uint32_t frame_bytes;          /* from the frame pointer down to the stack pointer; a multiple of 16 */
  IrRegisterSet saved_registers; /* the callee-saved registers that the function uses */
  int32_t saved_offset;          /* from the frame pointer, of the lowest of them; the others ascend from there */
  int32_t anchor_offset;
  IR_ARRAY(AssemblerLabel) constant_labels;
} IrEmitter;

static inline int64_t ir_get_constant_bits(const IrEmitter *emitter, IrLocation constant) {
  return emitter->function->constants.items[constant.index]->immediate;
}
static inline IrLocation ir_locate_integer(IrEmitter *emitter, int64_t value) {
  return ir_in_constant(ir_i64(emitter->function, value));
}
/* The label of an aligned copy of `constant` after the code. The pointer is valid until the next call. */
AssemblerLabel *ir_get_constant_label(IrEmitter *emitter, IrLocation constant);

typedef struct IrMachine {
  IrRegisterSet allocatable_registers; /* includes the argument registers */
  IrRegisterSet callee_saved_registers;
  /* Indexed by whether the type is IR_F64. The native ABI fills the two sequences independently, then the stack. */
  uint8_t argument_registers[2][8], argument_register_counts[2];
  uint8_t result_registers[2];
  uint8_t status_register;      /* of IrResult.status */
  uint8_t call_target_register; /* caller-saved, and not an argument register */
  uint8_t cycle_register;       /* a general scratch register that emit_move preserves; it breaks cycles of moves */

  void (*bind_label)(Assembler *assembler, AssemblerLabel *label);
  void (*emit_jump)(Assembler *assembler, AssemblerLabel *label);
  void (*emit_local_call)(Assembler *assembler, AssemblerLabel *label);
  void (*align_code)(Assembler *assembler, uint32_t alignment);

  void (*emit_prologue)(IrEmitter *emitter);
  /* Includes the return. It preserves the result and status registers. */
  void (*emit_epilogue)(IrEmitter *emitter);
  /* Copies 64 bits. Registers may be of different classes. */
  void (*emit_move)(IrEmitter *emitter, IrLocation destination, IrLocation source);
  /* Any opcode from ADD to STORE. `result` may be the register of an operand. */
  void (*emit_operation)(IrEmitter *emitter, const IrValue *instruction, IrLocation result, const IrLocation *operands);
  /* Jumps if `condition` holds. Integers are never compared by LE or NOT_LE. */
  void (*emit_branch)(IrEmitter *emitter, IrCondition condition, IrLocation left, IrLocation right,
                      AssemblerLabel *label);
  /* Advances IrHeap.top and stores `header`, or jumps to `slow_path`. `result` is not the register of `bytes`. */
  void (*emit_allocation)(IrEmitter *emitter, IrLocation result, IrLocation bytes, IrLocation header,
                          AssemblerLabel *slow_path);
  /* `target` is a constant or call_target_register, and the arguments are in place. */
  void (*emit_call)(IrEmitter *emitter, IrLocation target, uint32_t float_register_count);
  /* Fills the frame's anchor and makes it IrRuntime.anchor. It changes only scratch registers. */
  void (*emit_anchor_push)(IrEmitter *emitter, AssemblerLabel *return_address);
  /* Restores IrRuntime.anchor. It preserves the result registers and the callee-saved ones. */
  void (*emit_anchor_pop)(IrEmitter *emitter);
  /* The target of emit_local_call at a trap. Saves the allocatable registers, passes them to the IrTrapHandler of
     `code` with the call's return address and the frame pointer, reloads them and returns. */
  void (*emit_trap_entry)(IrEmitter *emitter, IrCode *code);
} IrMachine;

/* Returns nullptr if this processor has no lowering, or lacks an instruction that it needs. */
const IrMachine *ir_get_machine();
#define IR_HAS_MACHINE (CODEGEN_X86_64 || CODEGEN_AARCH64)

#endif
