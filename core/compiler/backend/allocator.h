/* Linear scan by second-chance binpacking (Traub et al., 1998): one pass over the blocks, which evicts the value whose
   next use is farthest and reloads it when it is needed. Moves on the edges reconcile the states where control merges.

   Invariants: a live value is in a register, or stored in its spill slot, or both. At a call that is a safepoint, no
   reference is in a register. A stored value stays stored until control merges. */
#ifndef ALBEDO_COMPILER_BACKEND_ALLOCATOR_H
#define ALBEDO_COMPILER_BACKEND_ALLOCATOR_H

#include "compiler/backend/schedule.h"
#include "compiler/liveness.h"

static constexpr uint8_t NO_REGISTER = UINT8_MAX;
static constexpr IrRegisterSet GENERAL_REGISTERS = (1ULL << IR_FIRST_FLOAT_REGISTER) - 1;
/* Added to the distance of a use that is outside the current loop. */
static constexpr uint32_t LOOP_EXIT_DISTANCE = 1 << 28;
typedef struct ValueState {
  const IrBlock *live_block; /* equals the current block while the value is live */
  int32_t slot_offset;       /* 0 until it has a slot */
  uint32_t previous_use;
  uint8_t reg;
  uint8_t last_reg; /* the register that it prefers */
  bool is_stored;   /* meaningful while it has a register */
} ValueState;

/* The contents of the registers at a block's boundary. */
typedef struct RegisterState {
  IrRegisterSet occupied, stored;
  const IrValue **values; /* in ascending order of the occupied registers */
} RegisterState;

typedef struct BlockState {
  RegisterState entry; /* only of a block with several predecessors; it includes the phis */
  RegisterState exit;
  IrRegisterSet phi_registers;
} BlockState;

typedef struct Allocator {
  IrFunction *function;
  const IrMachine *machine;
  IrLiveness liveness;
  IrSchedule schedule;
  ValueState *values;
  BlockState *blocks;
  IR_ARRAY(uint32_t) slot_ends; /* for each spill slot, the position after which it is free */

  const IrBlock *block;
  uint32_t position;
  IrUse *last_uses; /* of the block, from `position` */
  IrStep **step_link;
  IrRegisterSet occupied;
  const IrValue *registers[IR_REGISTER_COUNT];
  IR_ARRAY(const IrValue *) references; /* includes the live ones */
  uint64_t location_stamp;              /* changes whenever a live value moves */
  IrArgumentCursor parameters;
} Allocator;

#define FOR_EACH_REGISTER(reg, set)                                                                                    \
  for (IrRegisterSet remaining = (set), (reg); remaining && ((reg) = (unsigned)__builtin_ctzll(remaining), true);      \
       remaining &= remaining - 1)

static inline IrRegisterSet get_bit(uint64_t reg) { return reg < IR_REGISTER_COUNT ? 1ULL << reg : 0; }
static inline ValueState *get_state(const Allocator *allocator, const IrValue *value) {
  return &allocator->values[value->id];
}
static inline IrLifetime *get_lifetime(const Allocator *allocator, const IrValue *value) {
  return &allocator->liveness.lifetimes[value->id];
}
static inline bool is_live(const Allocator *allocator, const IrValue *value) {
  return get_state(allocator, value)->live_block == allocator->block;
}
static inline IrRegisterSet get_register_class(const Allocator *allocator, IrType type) {
  return allocator->machine->allocatable_registers & (type == IR_F64 ? ~GENERAL_REGISTERS : GENERAL_REGISTERS);
}

/* allocator_registers.c */
IrLocation ir_get_slot(Allocator *allocator, const IrValue *value);
IrLocation ir_locate_value(Allocator *allocator, const IrValue *value);
IrStep *ir_create_step(Allocator *allocator, const IrValue *instruction, uint32_t operand_count);
void ir_append_step(Allocator *allocator, IrStep *step);
void ir_append_move(Allocator *allocator, IrLocation destination, IrLocation source);
void ir_occupy_register(Allocator *allocator, uint64_t reg, const IrValue *value, bool is_stored);
void ir_vacate_register(Allocator *allocator, const IrValue *value);
void ir_spill_value(Allocator *allocator, const IrValue *value);
uint32_t ir_get_loop_end(const Allocator *allocator, const IrLoop *loop);
/* From the current position to the next use that benefits from a register, which may be in the next iteration. */
uint32_t ir_get_use_distance(Allocator *allocator, const IrValue *value);
/* The value in `candidates` whose next use is farthest. */
const IrValue *ir_find_victim(Allocator *allocator, IrRegisterSet candidates);
bool ir_has_call_between(const Allocator *allocator, uint32_t start, uint32_t end);
/* Picks one of the free registers `candidates`. `hints` are those that would save a move at this position. */
uint8_t ir_choose_register(Allocator *allocator, const IrValue *value, IrRegisterSet candidates, IrRegisterSet hints);
void ir_assign_register(Allocator *allocator, const IrValue *value, IrRegisterSet excluded, IrRegisterSet hints,
                        bool is_stored);
void ir_make_live(Allocator *allocator, const IrValue *value);
void ir_finish_definition(Allocator *allocator, const IrValue *value);

/* allocator_edges.c */
/* Chooses the registers at the start of `block`, and computes the moves of its forward edges. */
void ir_enter_block(Allocator *allocator, const IrBlock *block);
/* Saves the registers at the end of the current block, and computes the moves of its back edges. */
void ir_leave_block(Allocator *allocator);

#endif
