/* Lua closures and C closures. An upvalue's index counts from 0. */
#ifndef ALBEDO_BINDING_INTERNALS_CLOSURES_H
#define ALBEDO_BINDING_INTERNALS_CLOSURES_H

#include "binding/internals/lua_value.h"

static inline const LuaProto *closure_get_proto(const LuaClosure *closure) { return closure->proto_; }
static inline LuaValue *closure_get_upvalue(const LuaClosure *closure, int index) {
  return closure->upvalues_[index]->value_;
}

static inline lua_CFunction c_closure_get_function(const LuaCClosure *closure) { return closure->function_; }
static inline int c_closure_count_upvalues(const LuaCClosure *closure) { return closure->upvalue_count_; }
static inline const LuaValue *c_closure_get_upvalue(const LuaCClosure *closure, int index) {
  return &closure->upvalues_[index];
}

/* The functions below return nullptr when memory is short. What they create is on no stack. */

/* `upvalues` has an entry for each upvalue of `proto`. */
LuaClosure *closure_create(lua_State *L, const LuaProto *proto, LuaUpvalue *const *upvalues);

/* A closure of `proto` that shares the upvalues of `closure`, whose prototype has as many. */
LuaClosure *closure_copy(lua_State *L, const LuaClosure *closure, const LuaProto *proto);

LuaUpvalue *upvalue_create_closed(lua_State *L, LuaValue value);

/* Finds or creates the open upvalue of a slot on the stack of `L`. */
LuaUpvalue *upvalue_get_open(lua_State *L, LuaValue *slot);

/* Moves the value of a closed upvalue to a slot that has no open one, and opens the upvalue there. */
void upvalue_reopen(lua_State *L, LuaUpvalue *upvalue, LuaValue *slot);

static inline const LuaValue *upvalue_get_value(const LuaUpvalue *upvalue) { return upvalue->value_; }

/* Part of internals_check: whether Lua makes closures and upvalues as the functions above do. */
bool closure_check_creation(lua_State *L);

#endif
