/* The schedule: what the register allocator gives the emitter. */
#ifndef ALBEDO_COMPILER_BACKEND_SCHEDULE_H
#define ALBEDO_COMPILER_BACKEND_SCHEDULE_H

#include "compiler/code.h"

typedef struct IrMove {
  IrLocation destination, source;
} IrMove;
typedef IR_ARRAY(IrMove) IrMoveArray;

/* An instruction with its locations, or a move from operands[0] to `result`. */
typedef struct IrStep {
  struct IrStep *next;
  const IrValue *instruction;      /* nullptr for a move */
  IrLocation result;               /* of a WRITE_BARRIER: a temporary register */
  uint32_t frame_index;            /* of the snapshot's IrFrameRecord */
  uint32_t first_root, root_count; /* of a safepoint */
  IrLocation operands[];
} IrStep;

typedef struct IrScheduledBlock {
  IrStep *steps;
  IrMoveArray edge_moves[2]; /* for each successor, a parallel move */
} IrScheduledBlock;

typedef struct IrSchedule {
  IrScheduledBlock *blocks; /* by index */
  IrRegisterSet used_registers;
  int32_t anchor_offset;
  uint32_t local_bytes;    /* of the frame, down to the last spill slot */
  uint32_t outgoing_bytes; /* of stack arguments */
  IR_ARRAY(IrLocation) locations;
  IR_ARRAY(IrFrameRecord) frames;
  IR_ARRAY(IrSite) sites; /* the emitter fills these */
} IrSchedule;

/* How many argument locations are taken. It starts zeroed. */
typedef struct IrArgumentCursor {
  uint32_t register_counts[2];
  uint32_t stack_bytes;
} IrArgumentCursor;

/* The location of the next argument, where the stack arguments start at `stack_offset` from the frame pointer. */
static inline IrLocation ir_take_argument_location(const IrMachine *machine, IrArgumentCursor *cursor, IrType type,
                                                   int32_t stack_offset) {
  bool is_float = type == IR_F64;
  if (cursor->register_counts[is_float] < machine->argument_register_counts[is_float])
    return ir_in_register(machine->argument_registers[is_float][cursor->register_counts[is_float]++]);
  cursor->stack_bytes += 8;
  return (IrLocation){IR_IN_FRAME, type, stack_offset + (int32_t)cursor->stack_bytes - 8};
}

IrSchedule ir_allocate_registers(IrFunction *function, const IrMachine *machine);
void ir_emit_code(IrFunction *function, IrSchedule *schedule, IrCode *code, Assembler *assembler);

#endif
