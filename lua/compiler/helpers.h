/* The C functions that compiled code calls. None raises an error or runs a script. One that fails has changed nothing,
   so that the interpreter can run the instruction again. Each takes and returns whole words. */
#ifndef ALBEDO_COMPILER_HELPERS_H
#define ALBEDO_COMPILER_HELPERS_H

#include "compiler/state.h"

enum { HELPER_FAILED = -1 };

/* IrRuntime.allocate and IrRuntime.mark_card. */
Object *allocate_object(void *context, uint64_t header, size_t bytes, bool may_collect);
void mark_card(void *context, uintptr_t card);

int64_t is_shape_of_subtype(int64_t shape, const Class *type);

/* Whether Lua sees an object of this shape as its userdata, even when it is read from a field. */
int64_t is_plain_shape(const Universe *universe, int64_t shape);

/* A new string, box or wrapper for a reference of `type`; else nullptr. */
Object *box_lua_value(Compiler *compiler, Class *type, int64_t tag, int64_t bits);

void store_static_reference(Class *klass, Object **slot, Object *value);

/* Calls a C function in isolation on the first values of Compiler.transfer, and leaves its results there, padded with
   nil. Returns how
   many it has, or HELPER_FAILED. */
int64_t call_c_function(Compiler *compiler, int64_t tag, void *function, int64_t argument_count);

/* The same for an iterator of string.gmatch, which keeps its position if it fails. */
int64_t find_next_match(Compiler *compiler, const LuaCClosure *iterator);

/* These leave an object's userdata, or the Lua value that a reference stands for, in the first value of
   Compiler.transfer. They return HELPER_FAILED if that cannot be allocated. */
int64_t transfer_object_userdata(Compiler *compiler, Object *object);
int64_t transfer_object_value(Compiler *compiler, Object *object);

/* Returns nullptr if it fails, or the name is no short string. */
const void *create_member_name(Compiler *compiler, const Member *member);

/* As string.upper or string.lower. Returns nullptr if it fails. */
const void *convert_case(Compiler *compiler, const void *short_string, int64_t is_upper);

/* As string.sub. Returns nullptr if it fails, or the result is no short string. */
const void *create_substring(Compiler *compiler, int64_t tag, const void *string, int64_t first, int64_t last);

/* Replaces the first `count` values of Compiler.transfer with their concatenation, or returns HELPER_FAILED. */
int64_t concatenate_values(Compiler *compiler, int64_t count);

/* These return 0, or HELPER_FAILED: see table_grow_array and table_set_metatable. */
int64_t reserve_table_items(Compiler *compiler, LuaTable *table, int64_t count);
int64_t set_first_metatable(Compiler *compiler, LuaTable *table, const LuaTable *metatable);

/* Returns nullptr if it fails. */
LuaTable *create_table(Compiler *compiler, int64_t array_size, int64_t node_count);

/* `table[key]`, following each `__index` that is a table. Returns nullptr if a function must run. The slot is valid
   until the next helper. */
const LuaValue *get_table_value(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits);
const LuaValue *get_raw_table_value(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits);

/* Assigns the first value of Compiler.transfer to `table[key]`. Returns 0, or HELPER_FAILED. */
int64_t set_table_value(Compiler *compiler, LuaTable *table, int64_t key_tag, int64_t key_bits);

/* Returns HELPER_FAILED if the table has `__len`. */
int64_t get_table_length(Compiler *compiler, const LuaTable *table);

/* Leaves the next key and its value in Compiler.transfer, or nil. Returns 0, or HELPER_FAILED. */
int64_t get_next_entry(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits);

/* These three return nullptr if they fail. The addresses of a new closure's upvalues are in Compiler.transfer. */
LuaClosure *create_closure(Compiler *compiler, const LuaProto *proto);
LuaUpvalue *create_cell(Compiler *compiler, int64_t tag, int64_t bits);
/* Of a register in Compiler.frame. */
LuaUpvalue *get_open_upvalue(Compiler *compiler, int64_t index);

/* Runs Lua's write barrier for an upvalue that compiled code has set. */
void record_upvalue_store(Compiler *compiler, const LuaClosure *closure, int64_t index);

/* Returns 0 or 1, or HELPER_FAILED unless both values are strings. */
int64_t is_string_less(Compiler *compiler, int64_t left_tag, int64_t left_bits, int64_t right_tag, int64_t right_bits);

/* Returns 0 or 1, or HELPER_FAILED if `__eq` must run. */
int64_t are_values_equal(Compiler *compiler, int64_t left_tag, int64_t left_bits, int64_t right_tag,
                         int64_t right_bits);

double compute_float_modulo(double dividend, double divisor);
double compute_power(double base, double exponent);

#endif
