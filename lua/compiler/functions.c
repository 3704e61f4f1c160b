#include "compiler/functions.h"

enum {
  RECORD_COMPILER = 1,
  RECORD_ANCHOR,
  RECORD_CALLEES,
  RECORD_INSTRUMENTED,
  RECORD_VALUES = RECORD_INSTRUMENTED + INSTRUMENTATION_COUNT - 1
};

const char *find_rejection_reason(const LuaProto *proto) {
  if (proto_count_instructions(proto) > MAX_RESUMABLE_INSTRUCTIONS) return "the function has too many instructions";
  return proto_count_registers(proto) > MAX_RESUMABLE_REGISTERS ? "the function has too many registers" : nullptr;
}

bool proto_has_loop(const LuaProto *proto) {
  for (int pc = 0; pc < proto_count_instructions(proto); pc++)
    if (get_back_edge_target(proto, pc) != NO_PC) return true;
  return false;
}

static bool is_long_running(const LuaClosure *closure, const LuaClosure *caller, int depth) {
  if (depth && proto_has_loop(closure_get_proto(closure))) return true;
  for (int i = 0; i < proto_count_upvalues(closure_get_proto(closure)); i++) {
    const LuaValue *upvalue = closure_get_upvalue(closure, i);
    const LuaClosure *callee = upvalue->tag == TAG_LUA_CLOSURE ? upvalue->value.pointer : nullptr;
    if (callee && (callee == closure || callee == caller || (depth < 2 && is_long_running(callee, closure, depth + 1))))
      return true;
  }
  return false;
}

bool has_long_running_helper(const LuaClosure *closure) {
  const LuaProto *proto = closure_get_proto(closure);
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    Instruction instruction = decode_instruction(proto, pc);
    const LuaProto *child = instruction.opcode == OP_CLOSURE ? proto_get_child(proto, instruction.bx) : nullptr;
    if (child && proto_has_loop(child)) return true;
    for (int i = 0; child && i < proto_count_upvalues(child); i++)
      if (proto_get_capture(child, i).is_register && proto_get_capture(child, i).index == instruction.a) return true;
  }
  return is_long_running(closure, nullptr, 0);
}

/* Returns how many positions have a stub. */
static int mark_stubs(const LuaProto *proto, bool *has_stub) {
  int count = 1;
  has_stub[get_entry_pc(proto)] = true;
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    int stub_pc = get_back_edge_target(proto, pc);
    if (stub_pc == NO_PC || has_stub[stub_pc]) continue;
    has_stub[stub_pc] = true;
    count++;
  }
  return count;
}

static bool is_loop_header(const LuaProto *proto, int header) {
  for (int pc = header; pc < proto_count_instructions(proto); pc++)
    if (get_back_edge_target(proto, pc) == header) return true;
  return false;
}

static FunctionInfo *create_function(Compiler *compiler, const LuaProto *proto) {
  Memory *memory = get_metadata_memory(compiler);
  bool has_stub[proto_count_instructions(proto)] = {};
  size_t stub_count = (size_t)mark_stubs(proto, has_stub);
  FunctionInfo *function = memory_allocate(memory, sizeof *function + stub_count * sizeof(int));
  if (!function || !VECTOR_APPEND(memory, compiler->functions, function)) {
    memory_free(memory, function);
    return nullptr;
  }
  function->proto = proto;
  function->reentry_count = (int)stub_count - !is_loop_header(proto, get_entry_pc(proto));
  function->stubs.pcs = function->stub_pcs;
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    Instruction instruction = decode_instruction(proto, pc);
    if (has_stub[pc]) function->stub_pcs[function->stubs.count++] = pc;
    if (instruction.opcode == OP_SETUPVAL) register_set_add(&function->variable_upvalues, instruction.b);
  }
  return function;
}

/* Sets `table[key] = value` for the two values on top, and pops them. */
static void store_in_compiler_table(lua_State *L, const Compiler *compiler, CompilerValue table) {
  push_compiler_value(L, compiler, table);
  lua_insert(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static int create_record(lua_State *L) {
  const FunctionRecord *fields = lua_touserdata(L, 1);
  Compiler *compiler = fields->compiler;
  FunctionRecord *record = lua_newuserdatauv(L, sizeof *record, RECORD_VALUES);
  *record = *fields;
  push_lua_value(L, make_value(TAG_USERDATA, userdata_from_memory(compiler, COMPILER_VALUES)));
  lua_setiuservalue(L, 2, RECORD_COMPILER);
  proto_push_anchor(L, record->proto);
  lua_setiuservalue(L, 2, RECORD_ANCHOR);
  record->function = create_function(compiler, record->proto);
  if (!record->function) lua_error(L);
  record->function->record = userdata_from_memory(record, RECORD_VALUES);
  lua_pushvalue(L, 2);
  lua_pushboolean(L, true);
  store_in_compiler_table(L, compiler, COMPILER_RECORDS);
  lua_pushlightuserdata(L, (void *)record->proto);
  lua_pushvalue(L, 2);
  store_in_compiler_table(L, compiler, COMPILER_FUNCTIONS);
  return 0;
}

static FunctionInfo *look_up_function(Compiler *compiler, CompilerValue table, LuaValue key) {
  lua_State *L = compiler->L;
  push_compiler_value(L, compiler, table);
  push_lua_value(L, key);
  lua_rawget(L, -2);
  const FunctionRecord *record = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return record ? record->function : nullptr;
}

static const FunctionRecord *find_stub_record(const LuaProto *proto) {
  const LuaValue *context = resume_get_context(proto);
  return context ? userdata_get_memory(context->value.pointer, RECORD_VALUES) : nullptr;
}

FunctionInfo *find_function_info(Compiler *compiler, const LuaProto *proto) {
  const FunctionRecord *record = find_stub_record(proto);
  if (record) return record->compiler == compiler ? record->function : nullptr;
  return look_up_function(compiler, COMPILER_FUNCTIONS, make_value(TAG_POINTER, proto));
}

FunctionInfo *get_function_info(Compiler *compiler, const LuaProto *proto) {
  FunctionInfo *function = find_function_info(compiler, proto);
  if (function || find_stub_record(proto) || find_rejection_reason(proto)) return function;
  FunctionRecord fields = {compiler, .proto = proto};
  return call_isolated(compiler, create_record, &fields, 0, 0) ? find_function_info(compiler, proto) : nullptr;
}

static int register_closure(lua_State *L) {
  store_in_compiler_table(L, lua_touserdata(L, 1), COMPILER_CLOSURES);
  return 0;
}

/* A closure that a finalizer has resurrected still has its record, which COMPILER_FUNCTIONS has lost. */
FunctionInfo *get_closure_function(Compiler *compiler, const LuaClosure *closure) {
  LuaValue key = make_value(TAG_LUA_CLOSURE, closure);
  FunctionInfo *function = look_up_function(compiler, COMPILER_CLOSURES, key);
  if (function) return function;
  function = get_function_info(compiler, closure_get_proto(closure));
  if (!function) return nullptr;
  push_lua_value(compiler->L, key);
  push_lua_value(compiler->L, make_value(TAG_USERDATA, function->record));
  return call_isolated(compiler, register_closure, compiler, 2, 0) ? function : nullptr;
}

/* Takes the FunctionInfo and the Instrumentation. */
static int create_instrumented_proto(lua_State *L) {
  FunctionInfo *function = lua_touserdata(L, 1);
  int instrumentation = (int)lua_tointeger(L, 2), entry_pc = get_entry_pc(function->proto);
  LuaValue record = make_value(TAG_USERDATA, function->record);
  push_lua_value(L, record);
  const Compiler *compiler = ((const FunctionRecord *)lua_touserdata(L, -1))->compiler;
  resume_push_instrumented(L, function->proto, function->stubs, compiler->poll_loop, record);
  const LuaProto *instrumented = function->instrumented[instrumentation] = closure_get_proto(lua_topointer(L, -1));
  lua_setiuservalue(L, -2, RECORD_INSTRUMENTED + instrumentation);
  if (instrumentation == STUBS_IN_LOOPS && !is_loop_header(function->proto, entry_pc))
    resume_disable_stub(instrumented, function->stubs, entry_pc);
  return 0;
}

const LuaClosure *instrument_closure(Compiler *compiler, FunctionInfo *function, const LuaClosure *closure,
                                     Instrumentation instrumentation) {
  if (!function->instrumented[instrumentation]) {
    lua_pushinteger(compiler->L, instrumentation);
    if (!call_isolated(compiler, create_instrumented_proto, function, 1, 0)) return nullptr;
  }
  return closure_copy(compiler->L, closure, function->instrumented[instrumentation]);
}

const LuaClosure *remove_instrumentation(lua_State *L, const LuaClosure *closure) {
  const FunctionRecord *record = find_stub_record(closure_get_proto(closure));
  const LuaClosure *copy = record ? closure_copy(L, closure, record->proto) : nullptr;
  return copy ? copy : closure;
}

static int add_callee(lua_State *L) {
  push_user_table(L, 2, RECORD_CALLEES);
  lua_pushvalue(L, 3);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  return 0;
}

bool retain_function(Compiler *compiler, FunctionInfo *function, const FunctionInfo *callee) {
  push_lua_value(compiler->L, make_value(TAG_USERDATA, function->record));
  push_lua_value(compiler->L, make_value(TAG_USERDATA, callee->record));
  return call_isolated(compiler, add_callee, nullptr, 2, 0);
}
