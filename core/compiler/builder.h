/* Builds a function in a typed SSA form over a control flow graph. The builder places phis and folds constants.

   No function here reports failure: past a limit, or without memory, it unwinds to ir_compile, which returns the
   status. A front end therefore keeps its temporary data in ir_allocate_memory, and holds no other resource.

   After a terminator, or a guard that always fails, the position is unreachable until the next ir_begin_block.
   Instructions added there are discarded, and are valid operands only of each other. */
#ifndef ALBEDO_COMPILER_BUILDER_H
#define ALBEDO_COMPILER_BUILDER_H

#include "base/error.h"
#include "compiler/opcodes.h"

typedef struct IrFunction IrFunction;
typedef struct IrBlock IrBlock;
typedef struct IrValue IrValue; /* an instruction, and its result */
typedef struct IrVariable IrVariable;
typedef struct IrSnapshot IrSnapshot;

/* An IR_REF is null or points at the header of a heap object. A collection at a safepoint updates it. */
typedef enum IrType : uint8_t { IR_VOID, IR_I64, IR_F64, IR_REF } IrType;

/* `condition ^ 1` is the negation. If an operand is NaN, EQ, LT and LE are false and their negations true.
   BELOW is unsigned and takes integers only. References take EQ and NE only. */
typedef enum IrCondition : uint8_t {
  IR_EQ,
  IR_NE,
  IR_LT,
  IR_NOT_LT,
  IR_LE,
  IR_NOT_LE,
  IR_BELOW,
  IR_NOT_BELOW,
} IrCondition;

/* A load extends an integer to IR_I64 and widens a float to IR_F64. A store truncates or rounds. */
typedef enum IrMemoryType : uint8_t {
  IR_MEMORY_I8,
  IR_MEMORY_U8,
  IR_MEMORY_I16,
  IR_MEMORY_U16,
  IR_MEMORY_I32,
  IR_MEMORY_U32,
  IR_MEMORY_I64,
  IR_MEMORY_F32,
  IR_MEMORY_F64,
  IR_MEMORY_REF,
} IrMemoryType;

/* Accesses in different alias classes never overlap. Within a class, the optimizer also separates disjoint offsets
   from one base, from any two IR_REF bases and from constant bases. */
enum {
  IR_ALIAS_IMMUTABLE, /* never changes, except for one initializing store directly after ir_allocate */
  IR_ALIAS_VOLATILE,  /* every load is executed */
  IR_ALIAS_FIRST,     /* the front end assigns the classes from this one */
  IR_ALIAS_COUNT = 64,
};
constexpr uint64_t IR_WRITES_ALL = UINT64_MAX;

/* base + index * scale + offset */
typedef struct IrAddress {
  IrValue *base;  /* IR_REF or IR_I64 */
  IrValue *index; /* IR_I64, or nullptr */
  uint32_t scale; /* any value; ignored without an index */
  int32_t offset;
  IrMemoryType type;
  uint8_t alias;
} IrAddress;

/* A call by the native ABI. The callee must return: no longjmp may cross a compiled frame. */
typedef struct IrCall {
  IrValue *target; /* the address. For ir_call_compiled, nullptr is the function that is being built */
  IrValue *const *arguments;
  uint32_t argument_count;
  IrType result_type; /* a C integer narrower than 64 bits needs ir_extend, and a C float IR_F32_TO_F64 */
  uint64_t writes;    /* bit N is set if the callee may write alias class N */
  bool is_safepoint;  /* the callee may collect, run compiled code or call ir_code_is_active */
  bool is_pure;       /* the result depends on the arguments only, and there is no effect (sin, pow) */
} IrCall;

/* Limits of one function as the front end builds it. */
enum { IR_MAX_VALUES = 60000, IR_MAX_BLOCKS = 8000, IR_MAX_ARGUMENTS = 256 };

/* Zeroed memory that is freed when ir_compile returns. */
[[gnu::returns_nonnull, gnu::malloc]] void *ir_allocate_memory(IrFunction *function, size_t bytes);
/* Makes ir_compile return ALBEDO_UNSUPPORTED with this message. */
[[noreturn]] PRINTF_LIKE(2) void ir_abort(IrFunction *function, const char *format, ...);

/* Control flow. Building starts in the entry block. Every jump to a block precedes its ir_begin_block, except for
   the back edges of a loop header. A loop that is entered other than through its header aborts the compilation. */
IrBlock *ir_create_block(IrFunction *function);
IrBlock *ir_create_loop_header(IrFunction *function);
/* A cold block, and whatever only it reaches, is placed out of line and has no priority for registers. */
void ir_mark_cold(IrBlock *block);
/* The previous block must have ended. Returns false if no reachable jump targets `block`. */
bool ir_begin_block(IrFunction *function, IrBlock *block);
bool ir_is_reachable(const IrFunction *function);
void ir_jump(IrFunction *function, IrBlock *target);
/* `condition`, here and below, is any IR_I64, and holds unless it is 0. A comparison is fused with its user. */
void ir_branch(IrFunction *function, IrValue *condition, IrBlock *if_true, IrBlock *if_false);
/* `value` has any type, or is nullptr. The caller receives its bits in IrResult. */
void ir_return(IrFunction *function, IrValue *value);

/* Variables. One that is read before any write is zero. Inside a loop, a read yields a phi until the graph is
   complete, so only the optimizer sees constants through it. */
IrVariable *ir_create_variable(IrFunction *function, IrType type);
void ir_write_variable(IrFunction *function, IrVariable *variable, IrValue *value);
IrValue *ir_read_variable(IrFunction *function, IrVariable *variable);

/* Declares the next parameter, by the native ABI. Parameters precede every other instruction except constants. */
IrValue *ir_add_parameter(IrFunction *function, IrType type);

/* Constants belong to no block, and equal constants are one IrValue. */
IrValue *ir_i64(IrFunction *function, int64_t value);
IrValue *ir_f64(IrFunction *function, double value);
IrValue *ir_pointer(IrFunction *function, const void *address); /* an IR_I64 */
IrValue *ir_null(IrFunction *function);                         /* the only constant IR_REF */
IrType ir_get_type(const IrValue *value);
/* Returns whether `value` is a constant, and if so writes its bits. */
bool ir_get_constant(const IrValue *value, int64_t *bits);

/* The opcodes from IR_ADD to IR_SHAPE, except IR_EXTEND. */
IrValue *ir_unary(IrFunction *function, IrOpcode opcode, IrValue *operand);
IrValue *ir_binary(IrFunction *function, IrOpcode opcode, IrValue *left, IrValue *right);
IrValue *ir_extend(IrFunction *function, IrMemoryType type, IrValue *operand);
/* Integer division that rounds towards minus infinity, and its remainder. `divisor` must not be 0. */
IrValue *ir_floor_divide(IrFunction *function, IrValue *dividend, IrValue *divisor);
IrValue *ir_floor_modulo(IrFunction *function, IrValue *dividend, IrValue *divisor);
/* These two yield 0 or 1. */
IrValue *ir_compare(IrFunction *function, IrCondition condition, IrValue *left, IrValue *right);
IrValue *ir_not(IrFunction *function, IrValue *condition);
/* Also expresses minimum, maximum and the absolute value of an integer. */
IrValue *ir_select(IrFunction *function, IrValue *condition, IrValue *if_true, IrValue *if_false);

/* Memory. No load moves above a guard or a branch. Storing IR_MEMORY_REF at an IR_REF base includes the barrier. */
IrValue *ir_load(IrFunction *function, IrAddress address);
void ir_store(IrFunction *function, IrAddress address, IrValue *value);
/* The address of `bytes` uninitialized bytes in the native frame, aligned to 16. It also serves stack checks. */
IrValue *ir_reserve_stack(IrFunction *function, uint32_t bytes);

/* The state that an exit passes to IrRuntime.handle_exit: one frame, inlined in `parent` unless that is nullptr.
   `values` is copied; a nullptr in it yields IR_VOID. `tag` is opaque. Any number of exits can share a snapshot. */
IrSnapshot *ir_create_snapshot(IrFunction *function, IrSnapshot *parent, uint64_t tag, IrValue *const *values,
                               uint32_t value_count);
/* Exits unless `condition` holds. `reason` is opaque. */
void ir_guard(IrFunction *function, IrValue *condition, IrSnapshot *snapshot, uint32_t reason);
/* The same, but IrRuntime.guard_countdown cannot fail it: `snapshot` is valid only if `condition` does not hold. */
void ir_guard_uncounted(IrFunction *function, IrValue *condition, IrSnapshot *snapshot, uint32_t reason);
void ir_exit(IrFunction *function, IrSnapshot *snapshot, uint32_t reason);

/* A zeroed object with this header. `bytes` is as shape_get_bytes() gives it, and below 2^47. The front end stores an
   array's length directly afterwards. It is a safepoint, and exits if IrRuntime.allocate returns nullptr.
   An object of constant size that does not escape is allocated only if an exit needs it. */
IrValue *ir_allocate(IrFunction *function, uint64_t header, IrValue *bytes, IrSnapshot *snapshot, uint32_t reason);

/* Both return nullptr for IR_VOID. A variadic C function needs no special treatment. */
IrValue *ir_call(IrFunction *function, const IrCall *call);
/* Calls the entry of an IrCode of the same runtime; always a safepoint. If the callee's status is not 0, this function
   exits too, so handle_exit runs once for each native frame, innermost first. */
IrValue *ir_call_compiled(IrFunction *function, const IrCall *call, IrSnapshot *snapshot, uint32_t reason);

/* Emits no code, but counts as a use of `value`, which may be nullptr, and as a write of the alias classes `writes`.
   It keeps a benchmark's work from being removed or hoisted. */
void ir_consume(IrFunction *function, IrValue *value, uint64_t writes);

#endif
