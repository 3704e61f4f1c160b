/* The compiler of Lua bodies.

   Compiled code holds only guards and fast paths. It never raises an error, yields or runs a script: it exits before
   the instruction, and Lua's interpreter resumes there. Lua's collector does not run while compiled code is on the
   stack, so Lua values in machine registers need no roots, and nothing is redefined under a compiled frame. */
#ifndef ALBEDO_COMPILER_STATE_H
#define ALBEDO_COMPILER_STATE_H

#include "base/hash_map.h"
#include "base/vector.h"
#include "binding/call/method_binding.h"
#include "binding/internals/call_frames.h"
#include "binding/internals/closures.h"
#include "binding/internals/isolation.h"
#include "binding/internals/offsets.h"
#include "binding/internals/resume.h"
#include "binding/internals/strings.h"
#include "binding/internals/tables.h"
#include "binding/marshal/struct_view.h"
#include "binding/support/binding_state.h"
#include "compiler/compiler.h"

typedef struct FunctionInfo FunctionInfo;
typedef struct Unit Unit;

/* The tag of a heap object that has no userdata. It occurs in compiled code and in samples, never in Lua's memory. */
enum { TAG_OBJECT = 0x0f };
/* The same for a field reference without a userdata: see intrinsics/field_references.h. */
enum { TAG_FIELD_REFERENCE = 0x1f };

/* The most values that pass through Compiler.transfer, and the most results of a call in compiled code. */
enum { MAX_TRANSFER_VALUES = 14, MAX_CALL_RESULTS = 8 };

/* A compiled pcall makes no C call. Past this count of them the interpreter takes over, and applies Lua's limit. */
enum { MAX_COMPILED_C_CALLS = C_CALL_LIMIT - 50 };

enum { LONG_STRING_CACHE_SIZE = 7, SHORT_STRING_CACHE_SIZE = 16 };

/* Identifies a String. Objects move only when the epoch changes. */
typedef struct LongStringKey {
  const Object *object;
  uint64_t epoch;
} LongStringKey;

/* The Lua string of a String. It is no root, since Lua does not collect during one run of compiled code. */
typedef struct ShortStringEntry {
  const Object *object;
  uint64_t version; /* the sum of Compiler.run_count and the epoch, so it changes with either */
  const void *string;
} ShortStringEntry;

/* User values of the Compiler. They exist once `is_started` is set. */
typedef enum CompilerValue : uint8_t {
  COMPILER_BINDING = 1,
  COMPILER_FUNCTIONS, /* weak values: the address of a prototype -> its function record */
  COMPILER_RECORDS,   /* weak keys: each function record that Lua has not freed */
  COMPILER_CLOSURES,  /* weak keys: a closure -> its function record */
  COMPILER_OBSERVED,  /* weak values: the address of a value that a profile names -> that value */
  COMPILER_CONSTANTS, /* the address of a unit -> a weak list of the values that its code compares with */
  COMPILER_LOOP_TRAMPOLINE,

  COMPILER_TEMPORARIES,   /* during an exit: the address of a temporary struct -> its userdata */
  COMPILER_REUSED_RECORD, /* the last that vm:compile_function met twice, whose next closure will need its code */
  COMPILER_CONTINUATION_METATABLE,
  COMPILER_OPERAND_METATABLE,
  COMPILER_LONG_STRINGS, /* the Lua string for each of Compiler.long_string_keys */
  COMPILER_VALUES = COMPILER_LONG_STRINGS + LONG_STRING_CACHE_SIZE - 1,
} CompilerValue;

/* A userdata, so a stub or a continuation can tell from it that the runtime is closed. */
typedef struct Compiler {
  bool is_enabled, is_started, inlines_calls, counts_guards;
  uint32_t threshold;
  BindingState *binding;
  lua_CFunction poll_loop, enter_loop; /* see entry.h */
  lua_CFunction match_iterator;        /* of the closures that string.gmatch returns */

  /* Of the current run of compiled code. */
  lua_State *L;
  uint64_t run_count;
  LuaCallInfo *frame; /* that a loop unit was entered from */
  uintptr_t stack_limit;
  int *errno_address;
  int64_t c_call_count;                   /* at least what the interpreter would have counted at the last direct call */
  int64_t struct_holding_call_count;      /* direct calls under way whose callers have a struct in a register */
  LuaValue transfer[MAX_TRANSFER_VALUES]; /* arguments and results of helpers, and results of units */
  bool needs_collection;                  /* a helper failed only so that a collector can run */
  Unit *outdated_unit;                    /* whose exit is under way, if new code would not take it; else nullptr */

  bool has_added_anchors;
  bool is_error_likely; /* at the instruction that has exited */
  Status exit_failure;

  IrRuntime ir;
  HashMap units, dependencies;
  VECTOR(FunctionInfo *) functions;
  size_t sweep_threshold;        /* the function count at which those that Lua has freed are dropped */
  VECTOR(IrCode *) retired_code; /* discarded while it may have been on the stack */
  size_t code_count;
  size_t freed_unit_count;  /* of those that had been compiled */
  uint32_t temporary_shape; /* 0 until needed */
  uint64_t profile_version; /* counts the cases that were recorded */
  LongStringKey long_string_keys[LONG_STRING_CACHE_SIZE];
  ShortStringEntry short_strings[SHORT_STRING_CACHE_SIZE];
  FILE *dump;
} Compiler;

static inline Universe *get_universe(const Compiler *compiler) { return &compiler->binding->runtime->universe; }
static inline Memory *get_metadata_memory(const Compiler *compiler) { return &get_universe(compiler)->memory; }

static inline void push_compiler_value(lua_State *L, const Compiler *compiler, CompilerValue index) {
  push_lua_value(L, *locate_user_value(compiler, COMPILER_VALUES, index));
}

/* With the write barrier. */
void set_compiler_value(Compiler *compiler, CompilerValue index, LuaValue value);

/* The runtime's userdata type of the value, else USERDATA_NONE. */
static inline UserdataType find_userdata_type(const Compiler *compiler, const void *metatable) {
  for (int kind = 0; kind < RUNTIME_TYPE_COUNT; kind++)
    if (compiler->binding->metatables[kind] == metatable) return (UserdataType)kind;
  return USERDATA_NONE;
}

/* Calls `function` on compiler->L as lua_pcall does, in isolation. Its arguments are `context`, as a light userdata,
   and then the `argument_count` values on top. If it fails, nothing is left on the stack. */
[[nodiscard]] bool call_isolated(Compiler *compiler, lua_CFunction function, void *context, int argument_count,
                                 int result_count);

#endif
