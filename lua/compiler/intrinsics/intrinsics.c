#include "compiler/intrinsics/intrinsics.h"

#include "binding/support/functions.h"

#include "compiler/random_numbers.h"

#include <lualib.h>

static const Intrinsic *const tables[] = {array_intrinsics,  base_intrinsics,  error_intrinsics,    math_intrinsics,
                                          string_intrinsics, table_intrinsics, type_test_intrinsics};

enum { MAX_INTRINSICS = 128 };

/* Written once, before any use. */
static struct {
  lua_CFunction function;
  const Intrinsic *intrinsic;
} entries[MAX_INTRINSICS];
static int entry_count;

static lua_CFunction find_standard_function(lua_State *L, const Intrinsic *intrinsic) {
  lua_getglobal(L, intrinsic->library);
  lua_getfield(L, -1, intrinsic->name);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 2);
  return function;
}

static int fill_entries(lua_State *L) {
  static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},
                                       {LUA_MATHLIBNAME, luaopen_math},
                                       {LUA_STRLIBNAME, luaopen_string},
                                       {LUA_TABLIBNAME, luaopen_table}};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
    luaL_requiref(L, libraries[i].name, libraries[i].func, true);
  check_random_numbers(L);
  if (luaL_dostring(L, "ipairs_iterator, gmatch_iterator = ipairs {}, string.gmatch('', '')")) lua_error(L);
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
    for (const Intrinsic *intrinsic = tables[i]; intrinsic->translate; intrinsic++) {
      ASSERT(entry_count < MAX_INTRINSICS);
      entries[entry_count].function = intrinsic->library ? find_standard_function(L, intrinsic) : intrinsic->function;
      entries[entry_count++].intrinsic = intrinsic;
    }
  return 0;
}

bool find_library_functions(lua_State *L) {
  lua_pushcfunction(L, fill_entries);
  return lua_pcall(L, 0, 0, 0) == LUA_OK;
}

const Intrinsic *find_intrinsic(const Compiler *compiler, LuaValue function, int argument_count) {
  if (function.tag != TAG_C_FUNCTION && function.tag != TAG_C_CLOSURE) return nullptr;
  const LuaCClosure *closure = function.tag == TAG_C_CLOSURE ? function.value.pointer : nullptr;
  lua_CFunction address = closure ? c_closure_get_function(closure) : (lua_CFunction)function.value.pointer;
  if (closure && is_checked_function(address)) {
    const FunctionSpec *spec = c_closure_get_upvalue(closure, 1)->value.pointer;
    if (argument_count > spec->max_argument_count) return nullptr;
    address = spec->function;
  }
  bool is_of_runtime = closure && c_closure_get_upvalue(closure, 0)->value.pointer ==
                                      userdata_from_memory(compiler->binding, BINDING_USER_VALUES);
  for (int i = 0; i < entry_count; i++)
    if (entries[i].function == address && (entries[i].intrinsic->library || is_of_runtime)) return entries[i].intrinsic;
  return nullptr;
}

LuaValue get_library_function(IntrinsicFunction *translate) {
  int index = 0;
  while (entries[index].intrinsic->translate != translate) index++;
  return make_value(TAG_C_FUNCTION, (void *)entries[index].function);
}

int get_argument_register(Translator *t, const Call *call, int index) {
  if (index >= call->argument_count) exit_instruction(t, EXIT_ARGUMENTS);
  return call->first_argument + index;
}

void call_library_function(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  intptr_t flags = intrinsic ? intrinsic->data : 0;
  int count = call->result_count == ALL_RESULTS ? !(flags & LIBRARY_NO_RESULT) : call->result_count;
  if (count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  if (flags & LIBRARY_WRITES_TABLE) {
    const Operand *table = specialize_type(t, get_argument_register(t, call, 0), TAG_TABLE);
    if (get_known_tag(table) != TAG_TABLE) exit_instruction(t, EXIT_METAMETHOD);
    emit_guard(t, is_pointer_equal(t, load_metatable(t, table), nullptr), EXIT_METAMETHOD);
  }
  const Operand *arguments[call->argument_count + 1], *results[MAX_CALL_RESULTS];
  for (int i = 0; i < call->argument_count; i++)
    arguments[i] = to_lua_value(t, get_register(t, call->first_argument + i));
  LuaValue function;
  get_constant(get_register(t, call->function), &function);
  IrValue *actual_count = emit_c_function_call(t, function, arguments, call->argument_count,
                                               flags & LIBRARY_WRITES_TABLE ? WRITES_TABLES : 0);
  if (call->result_count == ALL_RESULTS && (flags & LIBRARY_VARIABLE_RESULTS))
    emit_guard(t, compare_with(t, IR_EQ, actual_count, count), EXIT_ARGUMENTS);
  for (int i = 0; i < count; i++) results[i] = load_slot(t, get_transfer_address(t, i));
  set_results(t, call, results, count);
}
