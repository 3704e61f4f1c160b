/* What each instruction has seen. The interpreter records nothing: the translator records the values that it can reach
   from the arguments of the call that is being compiled, and each exit records the value that failed its guard. A
   profile only grows, so recompilation ends. It keeps no class and no closure alive. */
#ifndef ALBEDO_COMPILER_PROFILE_H
#define ALBEDO_COMPILER_PROFILE_H

#include "compiler/functions.h"
#include "compiler/types.h"

/* How finely values are told apart. Each has the ExitReason of the same name. */
typedef enum Granularity : uint8_t {
  BY_TYPE = EXIT_TYPE,             /* the tag, with one for both booleans; the detail is a userdata's metatable */
  BY_ENTRY_TYPE = EXIT_ENTRY_TYPE, /* the same, where the interpreter enters a loop */
  BY_CLASS = EXIT_CLASS,           /* the detail is the userdata of an object's or a struct's class */
  BY_IDENTITY = EXIT_IDENTITY,     /* the detail is the value, or with TAG_PROTOTYPE the FunctionInfo of a closure */
  BY_METHOD = EXIT_METHOD,         /* the detail is the MethodBinding userdata of a reflected method or constructor */
} Granularity;

/* TAG_ENTRY_PROTOTYPE is as TAG_PROTOTYPE, for a result of vm:compile_function. TAG_MATCH_ITERATOR stands for every
   result of string.gmatch. */
enum { TAG_MATCH_ITERATOR = 0x2a, TAG_PROTOTYPE = 0x0a, TAG_ENTRY_PROTOTYPE = 0x1a, MAX_CASES = 96 };

typedef struct Case {
  uint8_t tag;
  const void *detail;
} Case;

/* The cases that one register had at one instruction, in the order of their first occurrence. */
typedef struct Observation {
  struct Observation *next;
  int register_index;
  Granularity granularity;
  uint64_t version; /* Compiler.profile_version after its last case */
  VECTOR(Case) cases;
} Observation;

/* Speculations that have failed at an instruction. */
typedef enum InstructionFlag : uint8_t {
  FLAG_VARIABLE_LAYOUT = 1,     /* the key is not always at one position in the table */
  FLAG_VARIABLE_VALUE = 2,      /* the entry of a constant table changes */
  FLAG_GENERAL_NUMBER = 4,      /* an operand or a result is outside the usual range */
  FLAG_CONDITIONAL_CAPTURE = 8, /* a closure has captured a register on only some of the paths that meet here */
} InstructionFlag;

typedef struct InstructionProfile {
  Observation *observations;
  uint32_t exit_count;
  uint8_t flags, retry_count;
  ExitReason last_reason;
} InstructionProfile;

/* Returns nullptr when memory is short. */
InstructionProfile *get_instruction_profile(Compiler *compiler, FunctionInfo *function, int pc);
void free_profile(Compiler *compiler, FunctionInfo *function);

const Observation *find_observation(const FunctionInfo *function, int pc, int register_index, Granularity granularity);

/* Adds the value's case, unless it is there or has no room. Returns the observation's version. */
uint64_t record_value(Compiler *compiler, FunctionInfo *function, int pc, int register_index, Granularity granularity,
                      LuaValue value);

/* Whether the value or the class that the case names still exists. */
bool is_case_alive(const Compiler *compiler, Granularity granularity, Case observed);

/* The heap object that a Lua value or a sample stands for, else nullptr. */
Object *get_value_object(const Compiler *compiler, LuaValue value);

#endif
