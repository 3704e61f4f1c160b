/* Data flow facts about a function's bytecode. They are in the memory of one compilation. */
#ifndef ALBEDO_COMPILER_TRANSLATE_ANALYSIS_H
#define ALBEDO_COMPILER_TRANSLATE_ANALYSIS_H

#include "compiler/functions.h"

typedef struct Analysis {
  struct Analysis *next;
  const LuaProto *proto;
  RegisterSet *live; /* before each instruction. A named local is live in all of its scope, as a debugger sees it */
  RegisterSet written_captures; /* the registers that some closure may assign */
  int *loop_ends;               /* for a loop header, the last instruction of its loop; else NO_PC. Loops nest */
} Analysis;

Analysis *analyze_function(IrFunction *ir, const LuaProto *proto);

RegisterSet find_used_registers(const LuaProto *proto, int pc);
/* Returns how many there are. */
int find_successors(const LuaProto *proto, int pc, int successors[static 2]);

/* The registers that any instruction from `first_pc` to `last_pc` may write. */
RegisterSet find_assigned_registers(const LuaProto *proto, int first_pc, int last_pc);

/* The registers that a closure may share at `pc`, or that may have to be closed. */
RegisterSet find_open_registers(IrFunction *ir, const LuaProto *proto, int pc);
/* Whether the register has the closing value of a generic `for` at `pc`. */
bool is_closing_value(const LuaProto *proto, int pc, int index);

/* How many results the function usually returns. */
int guess_result_count(const LuaProto *proto);

#endif
