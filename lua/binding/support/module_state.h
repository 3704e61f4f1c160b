/* The state that all runtimes of one Lua state share. It is a userdata in Lua's registry. */
#ifndef ALBEDO_BINDING_SUPPORT_MODULE_STATE_H
#define ALBEDO_BINDING_SUPPORT_MODULE_STATE_H

#include "binding/support/errno_state.h"

typedef struct ModuleState {
  struct BindingState *first_binding; /* the list of runtimes that are not freed yet */
  size_t runtime_count;               /* its length */
  size_t runtime_gc_threshold;        /* the count at which albedo.new runs Lua's collector */
  struct CrossHeapState *cross_heap;  /* gc/cross_heap_state.h */
  ErrnoState errno_state;
  size_t callback_count;   /* that C could call, in any runtime */
  bool uses_lua_internals; /* internals/ matches this Lua */
  char source_prefix[];    /* of Albedo's own Lua files, which an error's position skips */
} ModuleState;

/* Null before the module is first opened. */
ModuleState *get_module_state(lua_State *L);
void push_module_state(lua_State *L);

/* Pops the userdata of a ModuleState, and makes it this Lua state's. */
void register_module_state(lua_State *L);

lua_State *get_main_thread(lua_State *L);

#endif
