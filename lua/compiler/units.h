/* A unit is one way to enter a function's compiled code. It outlives each compilation of it. */
#ifndef ALBEDO_COMPILER_UNITS_H
#define ALBEDO_COMPILER_UNITS_H

#include "compiler/functions.h"
#include "compiler/types.h"

typedef enum UnitKind : uint8_t {
  UNIT_BODY,   /* from the binding, with a method's checked arguments on Lua's stack */
  UNIT_LOOP,   /* from a stub, with the registers of its frame. It always exits, at the latest before a return */
  UNIT_DIRECT, /* from compiled code, with the closure and typed arguments by the native ABI */
} UnitKind;

/* Whose access rights the code has. */
typedef struct Caller {
  Class *klass;
  bool is_constructor;
} Caller;

static inline Caller get_method_caller(const Method *method) {
  return (Caller){method->member.owner, method->member.kind == MEMBER_CONSTRUCTOR};
}

typedef struct UnitKey {
  FunctionInfo *function;
  UnitKind kind;
  int pc;
  Caller caller;
  Method *method; /* whose body it is; nullptr for a loop and for a plain function */
  int result_count, parameter_count;
  const StaticType *parameters; /* of UNIT_DIRECT */
} UnitKey;

/* An entry in the list of the units that depend on one class. */
typedef struct Dependency {
  struct Dependency *next, **previous;
  Unit *unit;
} Dependency;

typedef struct CallSiteReport {
  uintptr_t key; /* tells the instruction from others */
  char name[32];
  int line, receiver_count;
  const char *reason; /* why the call is not inlined; nullptr if it is */
} CallSiteReport;

struct Unit {
  void *entry; /* nullptr while there is no code; compiled callers read it */
  UnitKey key;
  IrCode *code;
  Unit *next, **previous; /* of the same function */
  Dependency owner;       /* on the caller's class, whose unloading frees the unit */
  VECTOR(Dependency) dependencies;
  VECTOR(CallSiteReport) call_sites;
  RegisterSet shared_registers; /* of UNIT_LOOP: those that closures share, and that stay in the frame */
  uint64_t profile_version;     /* Compiler.profile_version when it was compiled */
  uint32_t compile_count;
  uint32_t delay; /* how many entries the interpreter takes before the next compilation */
  uint64_t exit_count;
  size_t outdated_frame_count; /* that have exited since the profile outgrew the code; 0 until then */
  bool is_disabled;
  bool needs_thread_state; /* it calls another unit or C, and so reads the stack limit or the address of errno */
  char name[200];          /* of its last compilation */
  char reason[120];        /* why it has no code */

  /* See review_exit_cost. */
  bool counts_work;
  uint64_t work, exit_cost, review_threshold;
  StaticType parameters[];
};

/* Finds or creates a unit. Returns nullptr when memory is short. */
Unit *get_unit(Compiler *compiler, const UnitKey *key);
void free_unit(Compiler *compiler, Unit *unit);

/* The values of one entry, from which the translator takes its first guesses. */
typedef struct EntrySample {
  const LuaClosure *closure;
  const LuaValue *registers;
  int register_count;
} EntrySample;

typedef struct Translation {
  IrCode *code;
  VECTOR(const Class *) classes; /* that the code depends on; uncounted memory, which the caller frees */
} Translation;

/* Gives the unit its code. False when memory is short. */
[[nodiscard]] bool adopt_translation(Compiler *compiler, Unit *unit, const Translation *translation);

/* Leaves the unit to the interpreter for good. */
void disable_unit(Compiler *compiler, Unit *unit, const char *reason);

/* Drops the code, which may be running, so that a later entry recompiles the unit. */
void discard_code(Compiler *compiler, Unit *unit, const char *reason);
void free_retired_code(Compiler *compiler);

/* Accounts for an exit that new code would not take. Large code is discarded only once such exits have cost about as
   much as a compilation, so that one compilation covers many changes of the profile. */
void charge_outdated_exit(Compiler *compiler, Unit *unit, uint32_t frame_count, ExitReason reason);

/* Accounts for one exit through `frame_count` frames, and disables a unit whose exits cost more than it saves. */
void review_exit_cost(Compiler *compiler, Unit *unit, uint32_t frame_count, ExitReason reason);

/* Discards the code that depends on the class. */
void invalidate_class(Compiler *compiler, const Class *klass, const char *reason);
void free_unit_maps(Compiler *compiler);

#endif
