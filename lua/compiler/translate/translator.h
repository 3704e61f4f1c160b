/* The translator interprets bytecode abstractly, in order, with an Operand in each register.

   Each instruction is written as if its operands had one type. Where the profile has several, `specialize` branches,
   and the instruction is translated again for each other case. So an instruction must specialize its operands, and pass
   all its guards, before it has any effect: every guard exits to the start of the instruction. */
#ifndef ALBEDO_COMPILER_TRANSLATE_TRANSLATOR_H
#define ALBEDO_COMPILER_TRANSLATE_TRANSLATOR_H

#include "compiler/helpers.h"
#include "compiler/profile.h"
#include "compiler/translate/analysis.h"
#include "compiler/units.h"

#include <setjmp.h>

typedef enum Alias : uint8_t {
  ALIAS_FIELD = IR_ALIAS_FIRST, /* of an object, or a static one */
  ALIAS_VARIABLE,               /* the value of an upvalue, or of a register in the frame */
  ALIAS_LUA_STACK,              /* an address on Lua's stack or in a view, which a helper may change */
  ALIAS_TABLE_LAYOUT,           /* a table's sizes, parts and keys */
  ALIAS_TABLE_ITEM,             /* a value in its array part */
  ALIAS_TABLE_VALUE,            /* a value in its hash part */
  ALIAS_COMPILER,               /* Compiler.transfer and Unit.work */
  ALIAS_ELEMENT,                /* plus the element's Scalar */
} Alias;

/* A value. It is immutable, and its components are as TypeKind describes. */
typedef struct Operand {
  StaticType type;
  IrValue *tag, *bits, *object;
  const struct Operand *origin;          /* the same value before `specialize` learned more of it, or itself */
  bool has_type_case;                    /* it is specialized BY_TYPE */
  const void *metatable;                 /* of a userdata, once it is specialized or constant */
  FunctionInfo *function;                /* of a closure that is specialized BY_IDENTITY */
  const struct Operand *const *captures; /* of a new closure: what each upvalue held, or nullptr; only a sample */
  Method *method;                        /* of a reflected method that is specialized BY_METHOD */
  Class *view_class;                     /* of the userdata of an inline array that is specialized BY_CLASS */
  bool is_match_iterator;                /* a result of string.gmatch that is specialized BY_IDENTITY */
  IrValue *dividend, *divisor;           /* of a float that is an integer divided by a positive 32-bit constant */
  bool has_sample;
  LuaValue sample; /* a value that it is likely to have */
} Operand;

/* StaticType.length of an inline array whose anchor is its own view, which has the length. */
constexpr uint32_t VARIABLE_LENGTH = UINT32_MAX;

enum { MAX_COMPONENTS = 3, ALL_RESULTS = -1 };

/* The state on one way into an instruction. */
typedef struct Edge {
  struct Edge *next;
  IrBlock *block; /* not begun yet */
  int top;
  const Operand **registers;
} Edge;

/* A case that `specialize` has yet to translate. */
typedef struct PendingCase {
  struct PendingCase *next;
  Edge edge;
  int pc, join_pc; /* the cases stay apart from the first to before the second */
  int register_index, case_index;
  Granularity granularity;
} PendingCase;

/* One function: the unit's own, or an inlined one. */
typedef struct Frame {
  struct Frame *parent;
  IrSnapshot *parent_snapshot;
  FunctionInfo *function;
  const LuaProto *proto;
  const Analysis *analysis;
  const Operand *closure;
  Caller caller;
  const Method *method; /* whose result type the results must have, or nullptr */
  int result_count;     /* that the caller takes, or ALL_RESULTS */
  int depth;
  int case_count;     /* the product of the receiver counts of the calls that it is inlined through */
  uint64_t path_hash; /* tells the frame from others, and is the same in each attempt */

  int pc, next_pc;
  int top; /* the end of an open list of results, else -1 */
  int register_count;
  const Operand **registers;      /* nullptr where a register is dead */
  int first_vararg, vararg_count; /* the count is -1 unless it is an inlined vararg function */
  int first_cell, cell_count;     /* the cell of each register, if the function creates closures */
  RegisterSet shared_registers;
  int protecting_register_count; /* pcall or xpcall and its own arguments, while the instruction is such a call */
  int replaced_register; /* the operand that an exit replaces while the instruction calls an operator; else -1 */
  bool indexes_upvalue;  /* the instruction has put an upvalue in the register after the function's last */

  Edge **edges; /* by target; the returns of an inlined frame are after the last instruction */
  struct Loop *loop;
  PendingCase *pending_cases;
  const PendingCase *resumed_case;
  jmp_buf abandon_instruction;
} Frame;

/* What one attempt has learned of a loop, for the next. */
typedef struct LoopHint {
  uint64_t loop_hash;
  int register_index; /* -1 to peel the first iteration */
  StaticType type;
} LoopHint;

typedef struct Translator {
  Compiler *compiler;
  Unit *unit;
  const EntrySample *sample;
  Translation *translation;
  VECTOR(LoopHint) hints;
  LuaTable *constants;
  int constant_capacity;
  bool has_views;

  /* Of one attempt. */
  IrFunction *ir;
  Frame *frame;
  IrSnapshot *snapshot; /* of the start of the instruction, once a guard has needed it */
  Analysis *analyses;
  int constant_count, instruction_count;
  bool needs_another_attempt;
} Translator;

/* Shorthands for the IR. */

static inline IrValue *emit_integer(Translator *t, int64_t value) { return ir_i64(t->ir, value); }
static inline IrValue *emit_pointer(Translator *t, const void *address) { return ir_pointer(t->ir, address); }

static inline IrValue *emit_with_constant(Translator *t, IrOpcode opcode, IrValue *left, int64_t right) {
  return ir_binary(t->ir, opcode, left, emit_integer(t, right));
}

static inline IrValue *compare_with(Translator *t, IrCondition condition, IrValue *left, int64_t right) {
  return ir_compare(t->ir, condition, left, emit_integer(t, right));
}

static inline IrValue *is_pointer_equal(Translator *t, IrValue *value, const void *address) {
  return ir_compare(t->ir, IR_EQ, value, emit_pointer(t, address));
}

static inline IrValue *is_not_null(Translator *t, IrValue *object) {
  return ir_compare(t->ir, IR_NE, object, ir_null(t->ir));
}

static inline IrAddress make_address(IrValue *base, size_t offset, IrMemoryType type, uint8_t alias) {
  return (IrAddress){.base = base, .offset = (int32_t)offset, .type = type, .alias = alias};
}

static inline IrValue *load_word(Translator *t, IrValue *base, size_t offset, uint8_t alias) {
  return ir_load(t->ir, make_address(base, offset, IR_MEMORY_I64, alias));
}

static inline IrValue *load_byte(Translator *t, IrValue *base, size_t offset, uint8_t alias) {
  return ir_load(t->ir, make_address(base, offset, IR_MEMORY_U8, alias));
}

#define IR_ARGUMENTS(...)                                                                                              \
  .arguments = (IrValue *[]){__VA_ARGS__}, .argument_count = sizeof((IrValue *[]){__VA_ARGS__}) / sizeof(IrValue *)

/* `writes` has a bit for each Alias that the helper may write. */
#define CALL_HELPER(t, helper, type, written, ...)                                                                     \
  ir_call((t)->ir, &(IrCall){emit_pointer(t, (void *)(helper)), IR_ARGUMENTS(__VA_ARGS__), .result_type = (type),      \
                             .writes = (written)})
#define CALL_PURE_HELPER(t, helper, type, ...)                                                                         \
  ir_call((t)->ir, &(IrCall){emit_pointer(t, (void *)(helper)), IR_ARGUMENTS(__VA_ARGS__), .result_type = (type),      \
                             .is_pure = true})

constexpr uint64_t WRITES_TRANSFER = 1U << ALIAS_COMPILER | 1U << ALIAS_LUA_STACK;
constexpr uint64_t WRITES_TABLES = 1U << ALIAS_TABLE_LAYOUT | 1U << ALIAS_TABLE_ITEM | 1U << ALIAS_TABLE_VALUE;

/* What follows begin_if is conditional until end_if, which takes its result. It must not specialize. */
IrBlock *begin_if(Translator *t, IrValue *condition, bool is_cold);
void end_if(Translator *t, IrBlock *join);
IrVariable *create_initialized_variable(Translator *t, IrValue *value);

/* operands.c */

const Operand *make_nil(Translator *t);
const Operand *make_boolean(Translator *t, IrValue *bits);
const Operand *make_integer(Translator *t, IrValue *bits);
const Operand *make_float(Translator *t, IrValue *bits);
const Operand *make_object(Translator *t, IrValue *object, Class *klass, bool is_exact);
const Operand *make_tagged(Translator *t, IrValue *tag, IrValue *bits);
/* Something that the code depends on must keep the value alive. */
const Operand *make_constant(Translator *t, LuaValue value);
const Operand *make_string_constant(Translator *t, const char *text);
Operand *copy_operand(Translator *t, const Operand *operand);
/* `sample` may be nullptr. */
const Operand *add_sample(Translator *t, const Operand *operand, const LuaValue *sample);

/* Whether the operand is constant, or has a sample; if so they write it. */
bool get_constant(const Operand *operand, LuaValue *value);
bool get_sample(const Operand *operand, LuaValue *value);
/* The tag if it is certain, else -1. */
int get_known_tag(const Operand *operand);
bool is_string(const Operand *operand);

/* The components of the operand as TYPE_MIXED would have them. */
IrValue *get_tag(Translator *t, const Operand *operand);
IrValue *get_bits(Translator *t, const Operand *operand);
IrValue *get_object(Translator *t, const Operand *operand);

IrValue *test_truth(Translator *t, const Operand *operand);
IrValue *test_nil(Translator *t, const Operand *operand);

/* The narrowest type that holds both. A struct shares one only with nil. */
bool can_join_types(StaticType first, StaticType second);
StaticType join_types(StaticType first, StaticType second);

/* Each returns how many components there are. `type` holds the operand. */
int get_component_types(TypeKind kind, IrType types[static MAX_COMPONENTS]);
int get_components(Translator *t, const Operand *operand, StaticType type, IrValue *values[static MAX_COMPONENTS]);
Operand *assemble_operand(Translator *t, StaticType type, IrValue *const *values);

/* A slot at `address`, whose own type is ignored. The operand to store is a Lua value: see to_lua_value. */
const Operand *load_slot(Translator *t, IrAddress address);
void store_slot(Translator *t, IrAddress address, const Operand *operand);
IrAddress get_transfer_address(Translator *t, int index);

/* frames.c */

Frame *create_frame(Translator *t, FunctionInfo *function, const Operand *closure, int vararg_count);
const Operand *get_register(Translator *t, int index);
void set_register(Translator *t, int index, const Operand *operand);
/* Whether the register is loaded for each instruction, since a closure may assign it. */
bool is_register_in_memory(const Frame *frame, int index);
bool is_register_live(const Frame *frame, int pc, int index);
bool has_instruction_flag(const Translator *t, InstructionFlag flag);

/* The frame as it is while the call at its pc runs. */
typedef struct CalleeDescription {
  const MethodBinding *method_binding; /* nullptr for a plain function */
  unsigned call_flags;
  const Operand *receiver; /* of a constructor */
} CalleeDescription;
IrSnapshot *create_call_snapshot(Translator *t, CalleeDescription callee);
/* The start of the instruction, and what compiling `callee` needs: its closure, and then its arguments. */
IrSnapshot *create_compilation_snapshot(Translator *t, const Unit *callee, const Operand *const *operands);
IrSnapshot *get_snapshot(Translator *t);

/* `reason` is an ExitReason, perhaps with a detail. */
void emit_guard(Translator *t, IrValue *condition, uint32_t reason);
/* These precede and follow a helper that has an effect unless it fails. A forced exit must not repeat that effect. */
void allow_forced_exit(Translator *t);
void guard_helper_status(Translator *t, IrValue *status);
void guard_no_hook(Translator *t);
/* Exits always, and abandons the instruction's translation. */
[[noreturn]] void exit_instruction(Translator *t, uint32_t reason);

void depend_on_class(Translator *t, const Class *klass);
/* Guards that `operand` is `value`, which the code does not keep alive, and returns the constant. */
const Operand *guard_constant(Translator *t, const Operand *operand, LuaValue value, uint32_t reason);
/* Guards that a collectable value is alive. Only then does its address identify it. */
void guard_alive(Translator *t, LuaValue value);

/* closures.c */

/* The register's cell in `registers`, which are those of `frame` or of one of its edges; else nullptr. */
const Operand *find_cell(const Frame *frame, const Operand *const *registers, int index);
IrAddress get_cell_address(const Operand *cell);
/* Gives the register a cell, unless it has one. */
const Operand *capture_register(Translator *t, int index);
void drop_cells(Frame *frame, int first_register);
void translate_closure(Translator *t, Instruction instruction);
const Operand *load_upvalue(Translator *t, int index);
void store_upvalue(Translator *t, int index, const Operand *operand);

/* flow.c */

/* Translates the frame from `pc`, until no instruction of it is reachable. */
void translate_frame(Translator *t, int pc);
Edge capture_edge(Translator *t, IrBlock *block);
void jump_to(Translator *t, int target);
void jump_if(Translator *t, IrValue *condition, int target);
/* Identifies a position in the frame across attempts. */
uint64_t hash_position(const Translator *t, int pc);
/* Begins the block at which the edges to `pc` meet. */
void merge_edges(Translator *t, int pc);

/* specialize.c. Each returns the register's operand in the case that is being translated. */

/* Without any profile or sample it expects `likely_tag`. A TYPE_OBJECT may still be null. */
const Operand *specialize_type(Translator *t, int index, uint8_t likely_tag);
/* The register is TYPE_OBJECT. The result is exact. */
const Operand *specialize_class(Translator *t, int index);
/* `object` is not null. The result is exact if `klass` has no subclass. */
const Operand *make_receiver(Translator *t, IrValue *object, Class *klass);
/* As specialize_type, but the userdata of a struct becomes a TYPE_STRUCT. */
const Operand *specialize_struct(Translator *t, int index);
/* Whether the operand is specialized to the userdata of an inline array, or of a view of raw memory. */
bool is_array_view(const Translator *t, const Operand *operand);
/* The register has such a userdata, and keeps it. The result has VARIABLE_LENGTH, and is for this instruction only. */
const Operand *specialize_array_view(Translator *t, int index);
/* The result is a constant, has a `function`, or is a match iterator. */
const Operand *specialize_identity(Translator *t, int index);
/* The register has a reflected method or constructor. Returns its member. */
Method *specialize_method(Translator *t, int index);
/* The result is TYPE_INTEGER or TYPE_FLOAT. */
const Operand *specialize_number(Translator *t, int index, uint8_t likely_tag);
/* Specializes a register at the entry of a loop unit, without a branch, if it has always had one type there. */
void specialize_entry_register(Translator *t, int index);
int count_cases(const Translator *t, int pc, int index, Granularity granularity);

/* conversions.c */

/* The object of a userdata whose metatable is that of objects or of arrays. */
IrValue *load_userdata_object(Translator *t, IrValue *userdata);
/* The operand's object, whether or not it is behind a userdata; null for any other value. */
IrValue *find_object(Translator *t, const Operand *operand);
/* The operand as Lua's memory holds it: an object becomes its userdata. */
const Operand *to_lua_value(Translator *t, const Operand *operand);
IrValue *to_float(Translator *t, const Operand *number);
/* Guards that a float has an integer's value. */
IrValue *to_exact_integer(Translator *t, const Operand *number, uint32_t reason);
void guard_exact_as_float(Translator *t, IrValue *integer);
/* Guards that a TYPE_OBJECT is null or of `type`. */
void guard_instance(Translator *t, const Operand *operand, Class *type, uint32_t reason);
/* A zero of the type that the operand is specialized to, for the core's conversion rules. */
Value describe_operand(const Operand *operand);
/* Whether a reference of this type may be a box, a string or a wrapper, which Lua sees as another value. */
bool may_hold_lua_value(const Class *type);
/* The register as a body sees an argument or a result of `type`. */
const Operand *convert_register(Translator *t, int index, Class *type);
/* The register as a field or an element of `type` holds it. */
IrValue *convert_for_store(Translator *t, int index, Class *type);
IrMemoryType get_memory_type(const Class *type);
/* A value of `type` that was loaded, or that C returned. `sample` is the address of a likely one, or nullptr. */
const Operand *wrap_typed_value(Translator *t, IrValue *value, Class *type, const void *sample);
/* Puts Lua values in the transfer slots, for a helper that guard_helper_status follows. */
void store_arguments(Translator *t, const Operand *const *arguments, int count);
/* Calls a C function that runs no script, in isolation. Returns the count of results, which are in the transfer slots.
   The arguments are Lua values. */
IrValue *emit_c_function_call(Translator *t, LuaValue function, const Operand *const *arguments, int count,
                              uint64_t writes);

/* instructions.c */

void translate_instruction(Translator *t, Instruction instruction);
/* Puts a constant of an instruction in scratch register 0, 1 or 2, and returns that register's index. */
int load_scratch_register(Translator *t, int scratch, const Operand *constant);

/* arithmetic.c */

void translate_arithmetic(Translator *t, Instruction instruction);
void translate_unary(Translator *t, Instruction instruction);
IrValue *translate_comparison(Translator *t, Instruction instruction);
IrValue *compare_numbers(Translator *t, IrCondition condition, const Operand *left, const Operand *right);

/* operators.c */

/* Specializes the register, and returns whether it has an object or a struct. */
bool holds_instance(Translator *t, int index, uint8_t likely_tag);
const Operand *apply_unary_operator(Translator *t, Metamethod metamethod, Instruction instruction);
/* Only the second register may be a scratch register. It has the left operand if `is_flipped`. */
const Operand *apply_binary_operator(Translator *t, Metamethod metamethod, int first_register, int second_register,
                                     bool is_flipped);
const Operand *apply_arithmetic_operator(Translator *t, Instruction instruction);
/* `__index`, or `__newindex` if the instruction is a store. The receiver is exact, and the key is a number. */
const Operand *apply_index_operator(Translator *t, int receiver_register, int key_register, int value_register);

/* loops.c */

void translate_for_prepare(Translator *t, Instruction instruction);
void translate_for_loop(Translator *t, Instruction instruction);
/* OP_TFORCALL at `call_pc`, and the OP_TFORLOOP after it. */
void translate_iteration(Translator *t, int call_pc);

/* tables.c. `table` has TAG_TABLE. */

const Operand *load_table_value(Translator *t, const Operand *table, const Operand *key, bool may_be_absent);
void store_table_value(Translator *t, const Operand *table, const Operand *key, const Operand *value);
/* `index` is within the array part of a table that nothing else refers to yet. */
void store_table_item(Translator *t, const Operand *table, int64_t index, const Operand *value);
/* Whether storing the Lua value in a table or an upvalue needs Lua's write barrier. */
IrValue *test_needs_barrier(Translator *t, IrValue *container, const Operand *value);
IrValue *load_table_length(Translator *t, const Operand *table);
IrValue *load_metatable(Translator *t, const Operand *table);

/* structs.c */

const Operand *make_struct(Translator *t, ValueType type, IrValue *anchor, IrValue *offset, IrValue *object);
const Operand *make_temporary(Translator *t, Class *type, IrValue *object);
const Operand *unwrap_view(Translator *t, IrValue *userdata, Class *klass);
/* The register must hold a struct of `type`. */
const Operand *require_struct(Translator *t, int index, const Class *type);
IrValue *test_struct_present(Translator *t, const Operand *value);
/* Valid until the next safepoint. */
IrValue *compute_struct_address(Translator *t, const Operand *value);
IrAddress get_struct_address(Translator *t, const Operand *value, size_t offset, IrMemoryType type);
const Operand *get_struct_part(Translator *t, const Operand *value, ValueType type, IrValue *offset);
/* Its view. It exits for a temporary, unless compiled code does not use that again. */
const Operand *materialize_struct(Translator *t, const Operand *value, bool is_last_use);
/* Both return a temporary. */
const Operand *create_struct_value(Translator *t, Class *type);
const Operand *copy_struct_value(Translator *t, const Operand *source);
void assign_struct(Translator *t, const Operand *target, int value_register);
bool has_live_struct(const Translator *t);

/* bit_fields.c */

const Operand *load_bit_field(Translator *t, const Operand *receiver, const Field *field);
void store_bit_field(Translator *t, const Operand *receiver, const Field *field, int value_register);

/* members.c: indexing, of any value. The key is in a register. */

const Operand *translate_index(Translator *t, int receiver_register, int key_register);
void translate_assignment(Translator *t, int receiver_register, int key_register, int value_register);
const Operand *translate_length(Translator *t, Instruction instruction);
/* `receiver` is not null, and is ignored for a static field. Whether the caller may has been checked. */
const Operand *load_field(Translator *t, const Operand *receiver, const Field *field);
void store_field_register(Translator *t, const Operand *receiver, const Field *field, int value_register);
IrAddress get_field_address(Translator *t, const Operand *receiver, const Field *field);
/* Whether an exact object is an array, or a struct an inline array. */
bool is_array(const Operand *operand);
IrValue *load_array_length(Translator *t, const Operand *array);
IrValue *load_string_length(Translator *t, const Operand *string);
/* `array` is exact, and `index` counts from 0 and is in bounds. */
const Operand *load_element(Translator *t, const Operand *array, IrValue *index);

#endif
