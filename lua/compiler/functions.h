/* What the compiler keeps for each Lua prototype. A FunctionInfo lives as long as its record, a userdata
   that anchors the prototype. A body, a constant callee and an instrumented prototype keep the record, and nothing
   keeps a closure. */
#ifndef ALBEDO_COMPILER_FUNCTIONS_H
#define ALBEDO_COMPILER_FUNCTIONS_H

#include "compiler/state.h"

typedef struct RegisterSet {
  uint64_t words[4];
} RegisterSet;

static inline bool register_set_has(const RegisterSet *set, int index) {
  return index < 256 && set->words[index / 64] >> index % 64 & 1;
}

static inline void register_set_add(RegisterSet *set, int index) {
  set->words[index / 64] |= UINT64_C(1) << index % 64;
}

/* Where the stubs of an instrumented prototype are enabled. The second is for vm:compile_function. */
typedef enum Instrumentation : uint8_t {
  STUBS_IN_LOOPS,
  STUBS_IN_LOOPS_AND_ENTRY,
  INSTRUMENTATION_COUNT
} Instrumentation;

struct FunctionInfo {
  const LuaProto *proto;
  const LuaProto *instrumented[INSTRUMENTATION_COUNT]; /* each is nullptr until needed */
  LuaUdata *record;
  struct InstructionProfile *profile; /* by pc; nullptr until something is recorded */
  int profile_count;
  Unit *units;
  RegisterSet variable_upvalues; /* that are not guarded by value */
  uint32_t hotness;              /* calls and loop iterations in the interpreter */
  uint32_t caller_count;         /* how often it was compiled for another class than the last time */
  const Class *last_caller;      /* only compared, since it may have been unloaded */
  int reentry_count;             /* of the enabled stubs of STUBS_IN_LOOPS */
  bool is_marked;
  StubPositions stubs; /* the entry and the loop headers */
  int stub_pcs[];
};

/* The memory of a record. It outlives the runtime. */
typedef struct FunctionRecord {
  Compiler *compiler;
  FunctionInfo *function; /* freed when the runtime closes */
  const LuaProto *proto;
  uint32_t skipped_poll_count; /* how many calls from its stubs will return at once */
} FunctionRecord;

static inline bool is_proto_of(const FunctionInfo *function, const LuaProto *proto) {
  return proto == function->proto || proto == function->instrumented[STUBS_IN_LOOPS] ||
         proto == function->instrumented[STUBS_IN_LOOPS_AND_ENTRY];
}

/* Why no part of the function can be compiled, or nullptr. */
const char *find_rejection_reason(const LuaProto *proto);
bool proto_has_loop(const LuaProto *proto);
/* Whether it defines, or has as an upvalue, a function that loops or recurses. Nothing counts the work of those. */
bool has_long_running_helper(const LuaClosure *closure);
static inline int get_entry_pc(const LuaProto *proto) { return proto_is_vararg(proto); /* after OP_VARARGPREP */ }

/* These return nullptr if the prototype has a rejection reason, another runtime has instrumented it, or memory is
   short. An instrumented prototype has the information of its original. */
FunctionInfo *find_function_info(Compiler *compiler, const LuaProto *proto);
/* The result is valid only until Lua collects, unless retain_function keeps it. */
FunctionInfo *get_function_info(Compiler *compiler, const LuaProto *proto);
/* Makes `closure` keep the result. */
FunctionInfo *get_closure_function(Compiler *compiler, const LuaClosure *closure);

/* A new closure with the upvalues of `closure`, in which the interpreter can enter compiled code. It is on no stack.
   Returns nullptr when memory is short. */
const LuaClosure *instrument_closure(Compiler *compiler, FunctionInfo *function, const LuaClosure *closure,
                                     Instrumentation instrumentation);

/* `closure`, or if it is instrumented and memory suffices, a new one without stubs. */
const LuaClosure *remove_instrumentation(lua_State *L, const LuaClosure *closure);

/* Makes `function` keep `callee`, whose address its profile or its code holds. */
[[nodiscard]] bool retain_function(Compiler *compiler, FunctionInfo *function, const FunctionInfo *callee);

#endif
