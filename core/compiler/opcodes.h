/* The instructions of the IR. The dump, the verifier and the passes derive from this one table. */
#ifndef ALBEDO_COMPILER_OPCODES_H
#define ALBEDO_COMPILER_OPCODES_H

#include <stdint.h>

enum {
  IR_PURE = 1 << 0,        /* the result depends on the operands only, so equal instructions are merged */
  IR_COMMUTATIVE = 1 << 1, /* the two operands can be swapped */
  IR_EFFECT = 1 << 2,      /* kept even if the result is unused */
  IR_CONDITIONAL = 1 << 3, /* applies `condition` to the first two operands */
  IR_MEMORY = 1 << 4,      /* the first two operands are the base and the optional index of an address */
  IR_EXITS = 1 << 5,       /* has a snapshot */
  IR_TERMINATOR = 1 << 6,  /* ends a block */
};

/* X(name, result, operands, flags). A type is one character: i (IR_I64), f (IR_F64), r (IR_REF), - (none),
   ? (any), = (that of the previous operand) or * (any number of any type). Integer arithmetic wraps. */
#define IR_OPCODES(X)                                                                                                  \
  X(CONSTANT, '?', "", IR_PURE)                                                                                        \
  X(PARAMETER, '?', "", IR_EFFECT)                                                                                     \
  X(PHI, '?', "*", 0)                                                                                                  \
  X(ADD, 'i', "ii", IR_PURE | IR_COMMUTATIVE)                                                                          \
  X(SUB, 'i', "ii", IR_PURE)                                                                                           \
  X(MUL, 'i', "ii", IR_PURE | IR_COMMUTATIVE)                                                                          \
  X(MUL_HIGH, 'i', "ii", IR_PURE | IR_COMMUTATIVE) /* the upper half of the unsigned 128-bit product */                \
  X(DIV, 'i', "ii", IR_PURE)                       /* truncates; the divisor must not be 0; INT64_MIN / -1 wraps */    \
  X(UDIV, 'i', "ii", IR_PURE)                      /* unsigned; the divisor must not be 0 */                           \
  X(AND, 'i', "ii", IR_PURE | IR_COMMUTATIVE)                                                                          \
  X(OR, 'i', "ii", IR_PURE | IR_COMMUTATIVE)                                                                           \
  X(XOR, 'i', "ii", IR_PURE | IR_COMMUTATIVE)                                                                          \
  X(SHL, 'i', "ii", IR_PURE) /* each shift takes its count modulo 64 */                                                \
  X(SHR, 'i', "ii", IR_PURE)                                                                                           \
  X(SAR, 'i', "ii", IR_PURE)                                                                                           \
  X(EXTEND, 'i', "i", IR_PURE) /* truncates to `memory_type`, and extends by its signedness */                         \
  X(FADD, 'f', "ff", IR_PURE | IR_COMMUTATIVE)                                                                         \
  X(FSUB, 'f', "ff", IR_PURE)                                                                                          \
  X(FMUL, 'f', "ff", IR_PURE | IR_COMMUTATIVE)                                                                         \
  X(FDIV, 'f', "ff", IR_PURE)                                                                                          \
  X(FNEG, 'f', "f", IR_PURE)                                                                                           \
  X(FABS, 'f', "f", IR_PURE)                                                                                           \
  X(FSQRT, 'f', "f", IR_PURE)                                                                                          \
  X(FFLOOR, 'f', "f", IR_PURE)                                                                                         \
  X(FCEIL, 'f', "f", IR_PURE)                                                                                          \
  X(I64_TO_F64, 'f', "i", IR_PURE)                                                                                     \
  X(F64_TO_I64, 'i', "f", IR_PURE) /* truncates; NaN and values out of range give INT64_MIN */                         \
  X(F64_TO_F32, 'f', "f", IR_PURE) /* a C float, valid only as a call's argument or the operand of F32_TO_F64 */       \
  X(F32_TO_F64, 'f', "f", IR_PURE)                                                                                     \
  X(F64_TO_BITS, 'i', "f", IR_PURE)                                                                                    \
  X(BITS_TO_F64, 'f', "i", IR_PURE)                                                                                    \
  X(REF_TO_BITS, 'i', "r", 0) /* the object's address, valid until the next safepoint */                               \
  X(BITS_TO_REF, 'r', "i", 0)                                                                                          \
  X(SHAPE, 'i', "r", IR_PURE) /* object_get_shape_index() of a reference that is not null */                           \
  X(COMPARE, 'i', "?=", IR_PURE | IR_CONDITIONAL)                                                                      \
  X(SELECT, '?', "?=?=", IR_PURE | IR_CONDITIONAL)                                                                     \
  X(STACK_ADDRESS, 'i', "", IR_PURE)                                                                                   \
  X(LOAD, '?', "?i", IR_MEMORY)                                                                                        \
  X(STORE, '-', "?i?", IR_MEMORY | IR_EFFECT)                                                                          \
  X(WRITE_BARRIER, '-', "?ir", IR_MEMORY | IR_EFFECT)                                                                  \
  X(ALLOCATE, 'r', "i", IR_EXITS)                                                                                      \
  X(VIRTUAL_OBJECT, 'r', "", 0) /* only in snapshots: an eliminated allocation */                                      \
  X(CALL, '?', "*", IR_EFFECT)                                                                                         \
  X(CALL_COMPILED, '?', "*", IR_EFFECT | IR_EXITS)                                                                     \
  X(CONSUME, '-', "?", IR_EFFECT)                                                                                      \
  X(GUARD, '-', "?=", IR_EFFECT | IR_CONDITIONAL | IR_EXITS)                                                           \
  X(JUMP, '-', "", IR_EFFECT | IR_TERMINATOR)                                                                          \
  X(BRANCH, '-', "?=", IR_EFFECT | IR_CONDITIONAL | IR_TERMINATOR)                                                     \
  X(RETURN, '-', "?", IR_EFFECT | IR_TERMINATOR)                                                                       \
  X(EXIT, '-', "", IR_EFFECT | IR_EXITS | IR_TERMINATOR)

typedef enum IrOpcode : uint8_t {
#define X(name, result, operands, flags) IR_##name,
  IR_OPCODES(X)
#undef X
} IrOpcode;

#endif
