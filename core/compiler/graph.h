/* The representation of the IR, private to the compiler. Everything lives in the function's arena.

   Invariant: IrFunction.blocks is in topological order of the forward edges, so a block's dominator is known as soon as
   the block begins. No pass moves an instruction; the optimizer builds a new graph instead. */
#ifndef ALBEDO_COMPILER_GRAPH_H
#define ALBEDO_COMPILER_GRAPH_H

#include "base/hash_map.h"
#include "compiler/compiler.h"

#include <setjmp.h>
#include <string.h>

/* A growable array in the arena. It starts zeroed. */
#define IR_ARRAY(Item)                                                                                                 \
  struct {                                                                                                             \
    Item *items;                                                                                                       \
    uint32_t count, capacity;                                                                                          \
  }
#define IR_APPEND(function, array, ...)                                                                                \
  do {                                                                                                                 \
    if ((array).count == (array).capacity)                                                                             \
      (array).items = ir_grow_array(function, (array).items, &(array).capacity, sizeof(typeof(*(array).items)));       \
    (array).items[(array).count++] = (__VA_ARGS__);                                                                    \
  } while (0)
#define IR_NEW(function, Type, count) ((Type *)ir_allocate_memory(function, sizeof(Type) * (count)))

typedef IR_ARRAY(IrValue *) IrValueArray;
typedef IR_ARRAY(IrBlock *) IrBlockArray;

/* Inclusive bounds of a signed integer. */
typedef struct IrRange {
  int64_t minimum, maximum;
} IrRange;

struct IrValue {
  IrOpcode opcode;
  IrType type;
  IrCondition condition;    /* of IR_CONDITIONAL opcodes. That of integers is never LE or NOT_LE */
  IrMemoryType memory_type; /* of LOAD, STORE and EXTEND */
  uint8_t alias;            /* of IR_MEMORY opcodes */
  uint8_t scale_shift;      /* of IR_MEMORY opcodes: 0 to 3 */
  bool is_safepoint : 1;
  bool is_pure : 1;         /* of CALL */
  bool elides_barriers : 1; /* of ALLOCATE: stores into it may have no WRITE_BARRIER */
  bool is_live : 1;
  uint32_t id; /* indexes side tables. Constants and virtual objects have their own sequences */
  uint32_t operand_count;
  uint32_t reason;
  /* CONSTANT: the bits. IR_MEMORY opcodes: the offset. ALLOCATE and VIRTUAL_OBJECT: the header. STACK_ADDRESS: the
     offset from the frame pointer. Calls and CONSUME: the written alias classes. */
  int64_t immediate;
  IrValue **operands; /* those of a call are the target, then the arguments. An absent operand is nullptr */
  IrSnapshot *snapshot;
  IrBlock *block; /* nullptr for a constant, a virtual object and an unreachable instruction */
  IrValue *next;
  IrValue *replacement;       /* of a redundant phi */
  struct IrRangeFact *ranges; /* see facts.c */
};

/* A frame of the embedder, or the state of an eliminated object. */
struct IrSnapshot {
  IrSnapshot *parent;
  /* If set, `tag` is the object's header, and `values` its size followed by a pair for each field: the constant
     `offset << 8 | IrMemoryType`, and the value. */
  IrValue *virtual_object;
  uint64_t tag;
  uint32_t value_count;
  uint32_t total_count; /* of values and frames, the ancestors' included */
  uint64_t visit_stamp; /* from ir_create_stamp: lets a pass visit a shared snapshot once */
  union {               /* that pass's result */
    IrSnapshot *copy;
    uint32_t frame_index;
  };
  IrValue *values[];
};

/* After ir_finish_graph, the blocks of a loop are those from header->index to last_index. */
typedef struct IrLoop {
  struct IrLoop *parent;
  IrBlock *header;
  uint32_t last_index;
  bool has_inner_loop;
} IrLoop;

struct IrBlock {
  uint32_t index;             /* in IrFunction.blocks */
  uint32_t depth;             /* in the dominator tree */
  uint32_t last_header_index; /* of the latest loop header up to this block; see variables.c */
  uint32_t forward_count;     /* the first predecessors; the others are back edges */
  bool is_loop_header, is_cold, has_begun;
  uint8_t successor_count;
  IrBlock *successors[2];   /* of a BRANCH: if the condition holds, and otherwise */
  uint32_t edge_indices[2]; /* of this block among each successor's predecessors */
  IrBlockArray predecessors;
  IrBlock *dominator;
  IrLoop *loop; /* the innermost */
  IrValue *phis;
  IrValue *first, *last;
  IrValue *last_before_terminator;
};

struct IrVariable {
  uint32_t id; /* from 1 */
  IrType type;
  bool is_loop_invariant;    /* no write in a loop reaches that loop's header, so headers need no phi */
  uint32_t last_write_index; /* the highest index of a block that writes it */
};

/* The entry of a HashMap whose storage is in the arena. */
typedef struct IrMapEntry {
  uint64_t key;
  IrValue *value;
} IrMapEntry;
static const HashMapType IR_MAP_TYPE = {sizeof(IrMapEntry), hash_word};

typedef struct IrIncompletePhi {
  IrValue *phi;
  IrVariable *variable;
} IrIncompletePhi;

struct IrFunction {
  IrRuntime *runtime;
  const IrOptions *options;

  jmp_buf failure_target;
  Error *error;
  Status status;

  struct IrArenaChunk *chunks;
  char *arena_top;
  size_t arena_free_bytes, arena_total_bytes;

  HashMap constant_map;
  IrValueArray constants; /* by id */
  uint32_t reserved_stack_bytes;
  uint32_t variable_count;
  uint64_t last_stamp;

  /* The graph. ir_begin_graph resets these. */
  IrBlockArray blocks;
  uint32_t value_count;
  IrBlock *current_block;      /* nullptr at an unreachable position */
  IrBlockArray dominator_path; /* the dominators of the latest block, by depth */
  HashMap definitions;         /* from a variable and a block to its value at the block's end */
  IR_ARRAY(IrIncompletePhi) incomplete_phis;
  struct IrFacts *facts; /* nullptr unless the optimizer is building */
};

typedef struct IrOpcodeInfo {
  const char *name, *operand_types;
  char result_type;
  uint8_t flags;
} IrOpcodeInfo;
extern const IrOpcodeInfo IR_OPCODE_INFO[];

static inline bool ir_has_flag(const IrValue *value, unsigned flag) {
  return IR_OPCODE_INFO[value->opcode].flags & flag;
}
static inline bool ir_is_constant(const IrValue *value) { return value->opcode == IR_CONSTANT; }
static inline bool ir_is_call(const IrValue *value) {
  return value->opcode == IR_CALL || value->opcode == IR_CALL_COMPILED;
}
/* The alias classes that `value` may write at any address. */
static inline uint64_t ir_get_written_classes(const IrValue *value) {
  return ir_is_call(value) || value->opcode == IR_CONSUME ? (uint64_t)value->immediate : 0;
}
/* Whether `value`, which may be nullptr, is computed at run time. */
static inline bool ir_is_instruction(const IrValue *value) { return value && value->block; }
static inline uint64_t ir_create_stamp(IrFunction *function) { return ++function->last_stamp; }

static inline uint32_t ir_get_memory_bytes(IrMemoryType type) {
  return type <= IR_MEMORY_U32 ? 1U << type / 2 : type == IR_MEMORY_F32 ? 4 : 8;
}
static inline IrType ir_get_loaded_type(IrMemoryType type) {
  return type == IR_MEMORY_REF ? IR_REF : type >= IR_MEMORY_F32 ? IR_F64 : IR_I64;
}

/* Whether `block` dominates the latest block. */
static inline bool ir_dominates_position(const IrFunction *function, const IrBlock *block) {
  return block->depth < function->dominator_path.count && function->dominator_path.items[block->depth] == block;
}

/* Whether `value`, an instruction that is available in `loop`, is defined outside it. */
static inline bool ir_precedes_loop(const IrValue *value, const IrLoop *loop) {
  return value->block->index < loop->header->index;
}

/* arena.c */
[[noreturn]] void ir_abort_out_of_memory(IrFunction *function);
void ir_free_arena(IrFunction *function);
void *ir_grow_array(IrFunction *function, const void *items, uint32_t *capacity, size_t item_bytes);
/* Adds an entry, even if another has `key`. */
void ir_add_map_entry(IrFunction *function, HashMap *map, uint64_t key, IrValue *value);

/* graph.c */
/* Starts an empty graph at its entry block. The previous graph stays readable. */
void ir_begin_graph(IrFunction *function);
IrValue *ir_create_constant(IrFunction *function, IrType type, int64_t bits);
/* Copies `instruction` and its operand list. The copy is in no block. */
IrValue *ir_create_value(IrFunction *function, const IrValue *instruction);
/* Appends a copy of `instruction` to the current block, without simplification. */
IrValue *ir_append(IrFunction *function, const IrValue *instruction);
/* The caller sets its operands. */
IrValue *ir_create_phi(IrFunction *function, IrBlock *block, IrType type);
/* Returns the value that all of `inputs` are, or else a new phi of `block` that has `inputs` as its operand list. */
IrValue *ir_merge_values(IrFunction *function, IrBlock *block, IrValue **inputs);
/* Appends a terminator. A successor that it lacks is nullptr. */
void ir_end_block(IrFunction *function, const IrValue *terminator, IrBlock *first, IrBlock *second);
/* If the only predecessor of `block` is the latest block and ends in a jump, continues that one in its place. */
bool ir_resume_predecessor(IrFunction *function, IrBlock *block);

/* variables.c */
void ir_write_variable_in_block(IrFunction *function, IrBlock *block, IrVariable *variable, IrValue *value);
void ir_complete_phis(IrFunction *function);

/* folding.c */
/* Simplifies `instruction`, which has no effect, and appends it unless an existing value is equal. It may change
   `instruction` and its operand list. */
IrValue *ir_add_expression(IrFunction *function, IrValue *instruction);
typedef enum IrTruth : uint8_t { IR_FALSE, IR_TRUE, IR_UNKNOWN } IrTruth;
/* Canonicalizes the condition and the first two operands of `test`, and evaluates it if possible. */
IrTruth ir_simplify_condition(IrFunction *function, IrValue *test);
/* Whether two references that are available at one position cannot be equal. */
bool ir_are_distinct_objects(const IrValue *a, const IrValue *b);
/* Moves a constant index, or a constant term of the index or the base, into the offset. */
void ir_simplify_address(IrValue *access);
/* The value that a load of `type` yields after a store of `value`. */
IrValue *ir_convert_stored_value(IrFunction *function, IrMemoryType type, IrValue *value);

/* builder.c */
/* Appends a GUARD, an EXIT or nothing, according to `truth`, which is from ir_simplify_condition. */
void ir_add_guard(IrFunction *function, const IrValue *guard, IrTruth truth);

/* cleanup.c: completes the phis, removes redundant phis and dead instructions, and calls ir_find_loops. */
void ir_finish_graph(IrFunction *function);
/* loops.c: finds the loops, and reorders the blocks so that each loop is contiguous. */
void ir_find_loops(IrFunction *function);
/* optimizer.c: replaces a finished graph by another. */
void ir_optimize(IrFunction *function);

/* verifier.c. Both report a violation as a failed assertion. */
void ir_verify_types(const IrValue *instruction);
void ir_verify_graph(const IrFunction *function);
/* dump.c */
void ir_dump_graph(const IrFunction *function, const char *title, FILE *output);

#endif
