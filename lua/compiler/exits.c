#include "compiler/exits.h"

#include "binding/api/field_reference.h"
#include "binding/call/lua_method.h"
#include "compiler/profile.h"
#include "compiler/struct_values.h"
#include "compiler/translate/translate.h"
#include "compiler/units.h"

static_assert(EXIT_FORCED == IR_FORCED_EXIT_REASON);

/* The userdata of one frame. It refers to nothing that closing the runtime frees. */
typedef struct Continuation {
  int pc, register_count;
  int first_vararg, vararg_count; /* among the registers; the count is -1 unless the frame must get varargs */
  int iterator_register;          /* of the caller, which held a `for` iterator before this replaced it; else -1 */
} Continuation;

/* User values. The registers follow. */
enum { CONTINUATION_CLOSURE, CONTINUATION_ITERATOR, CONTINUATION_REGISTERS };

/* A variant of nil for a register that compiled code left in the frame, where a closure shares it. */
enum { TAG_UNCHANGED = 0x30 };

void install_continuation(lua_State *L, int index, LuaCallInfo *frame) {
  const Continuation *continuation = lua_touserdata(L, index);
  const LuaValue *values = get_user_values(locate_stack_value(L, index)->value.pointer);
  const LuaClosure *closure = values[CONTINUATION_CLOSURE].value.pointer;
  const LuaValue *registers = &values[CONTINUATION_REGISTERS];
  if (continuation->vararg_count >= 0)
    resume_set_varargs(frame, closure_get_proto(closure), &registers[continuation->first_vararg],
                       continuation->vararg_count);
  for (int i = 0; i < continuation->register_count; i++) {
    if (registers[i].tag == TAG_UPVALUE)
      upvalue_reopen(L, registers[i].value.pointer, frame_get_slot(frame, 1 + i));
    else if (registers[i].tag != TAG_UNCHANGED)
      copy_value(frame_get_slot(frame, 1 + i), &registers[i]);
  }
  if (continuation->iterator_register >= 0)
    copy_value(frame_get_slot(frame_get_previous(frame), 1 + continuation->iterator_register),
               &values[CONTINUATION_ITERATOR]);
  resume_set_position(frame, closure, continuation->pc);
}

static int resume_frame(lua_State *L) {
  install_continuation(L, 1, resume_get_frame(L));
  return 0;
}

void push_continuation_metatable(lua_State *L) {
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, resume_frame);
  resume_push_trampoline(L);
  resume_push_placeholder(L);
  lua_setfield(L, -2, "__call");
}

/* The C frame of a method's call. Its upvalues are the MethodBinding, the call flags, the body's continuation and the
   receiver. */
static int resume_method(lua_State *L) {
  MethodBinding *method_binding = lua_touserdata(L, lua_upvalueindex(1));
  unsigned call_flags = (unsigned)lua_tointeger(L, lua_upvalueindex(2));
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  if (call_flags & CALL_CONSTRUCTOR) lua_pushvalue(L, lua_upvalueindex(4));
  lua_pushvalue(L, lua_upvalueindex(3));
  BindingState *binding = binding_check(L, method_binding->binding);
  return finish_call_results(L, binding, method_binding->method, call_flags,
                             resume_lua_method(L, method_binding, call_flags));
}

/* A stand-in for an operand is a userdata whose memory is the operand's register. These are its user values. */
enum { OPERAND_METHOD = 1, OPERAND_ORIGINAL, OPERAND_VALUES = OPERAND_ORIGINAL };

/* Every metamethod of a stand-in. Its frame becomes that of the method, as an operator's does. */
static int resume_operator(lua_State *L) {
  const int *index = lua_touserdata(L, lua_isuserdata(L, 1) ? 1 : 2);
  copy_value(frame_get_slot(frame_get_previous(get_running_frame(L)), 1 + *index),
             get_user_value(index, OPERAND_VALUES, OPERAND_ORIGINAL));
  copy_value(get_stack_slot(L, 0), get_user_value(index, OPERAND_VALUES, OPERAND_METHOD));
  return resume_method(L);
}

void push_operand_metatable(lua_State *L) {
  lua_newtable(L);
  for (int metamethod = METAMETHOD_INDEX; metamethod <= METAMETHOD_LE; metamethod++) {
    if (metamethod > METAMETHOD_NEWINDEX && metamethod < METAMETHOD_ADD && metamethod != METAMETHOD_LEN) continue;
    lua_pushcfunction(L, resume_operator);
    lua_setfield(L, -2, get_string_text(get_metamethod_name(L, (Metamethod)metamethod)));
  }
}

/* Replaces the method's continuation at index 2 with a stand-in for the register. */
static void wrap_in_operand(lua_State *L, const Compiler *compiler, const LuaValue *registers, int index) {
  *(int *)lua_newuserdatauv(L, sizeof index, OPERAND_VALUES) = index;
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, OPERAND_METHOD);
  push_lua_value(L, registers[index]);
  lua_setiuservalue(L, -2, OPERAND_ORIGINAL);
  push_compiler_value(L, compiler, COMPILER_OPERAND_METATABLE);
  lua_setmetatable(L, -2);
  lua_replace(L, 2);
}

static int return_upvalues(lua_State *L) {
  int count = 0;
  while (!lua_isnone(L, lua_upvalueindex(count + 1))) lua_pushvalue(L, lua_upvalueindex(++count));
  return count;
}

static LuaValue materialize_object(lua_State *L, const Compiler *compiler, Object *object) {
  if (!object) return (LuaValue){};
  push_object(L, compiler->binding, object);
  return pop_lua_value(L);
}

static LuaValue materialize_struct_value(lua_State *L, Compiler *compiler, const IrExitValue *values) {
  RawValue anchor = {.integer = values[0].i64}, klass = {.integer = values[3].i64};
  ValueType type = {klass.pointer, (uint32_t)values[4].i64};
  push_struct_value(L, compiler, &(StructValue){type, anchor.pointer, (uintptr_t)values[1].i64, values[2].reference});
  return pop_lua_value(L);
}

static LuaValue materialize_field_reference(lua_State *L, Compiler *compiler, const IrExitValue *values) {
  push_lua_value(L, materialize_object(L, compiler, values[2].reference));
  replace_with_field_reference(L, compiler->binding, (RawValue){.integer = values[1].i64}.pointer);
  return pop_lua_value(L);
}

/* Reads one value, and advances `*cursor` past its components. */
static LuaValue materialize_value(lua_State *L, Compiler *compiler, TypeKind kind, const IrExitValue **cursor) {
  const IrExitValue *values = *cursor;
  *cursor += count_components(kind);
  switch (kind) {
  case TYPE_NIL: return (LuaValue){};
  case TYPE_BOOLEAN: return (LuaValue){.tag = values[0].i64 ? TAG_TRUE : TAG_FALSE};
  case TYPE_LIMIT:
  case TYPE_INTEGER: return (LuaValue){{.integer = values[0].i64}, TAG_INTEGER};
  case TYPE_FLOAT: return (LuaValue){{.f64 = values[0].f64}, TAG_FLOAT};
  case TYPE_CELL: return (LuaValue){{.integer = values[0].i64}, TAG_UPVALUE};
  case TYPE_STRUCT: *cursor += 2; return materialize_struct_value(L, compiler, values);
  case TYPE_OBJECT: return materialize_object(L, compiler, values[0].reference);
  default:
    if (values[0].i64 == TAG_FIELD_REFERENCE) return materialize_field_reference(L, compiler, values);
    if (values[0].i64 == TAG_OBJECT) return materialize_object(L, compiler, values[2].reference);
    return (LuaValue){{.integer = values[1].i64}, (uint8_t)values[0].i64};
  }
}

typedef struct Exit {
  Compiler *compiler;
  Unit *unit;
  const IrExit *ir;
  ExitReason reason;
  int detail;
} Exit;

static int get_header_integer(const IrExitFrame *frame, SnapshotHeader index) { return (int)frame->values[index].i64; }

static void *get_header_pointer(const IrExitFrame *frame, SnapshotHeader index) {
  return (RawValue){.integer = frame->values[index].i64}.pointer;
}

static FunctionInfo *get_frame_function(const IrExitFrame *frame) { return (RawValue){.bits = frame->tag}.pointer; }

/* Returns the registers. The userdata is new and the collector suspended, so no store needs a barrier. */
static LuaValue *push_frame_userdata(lua_State *L, const Exit *exit, const IrExitFrame *frame) {
  const IrExitValue *cursor = frame->values + SNAPSHOT_HEADER_SIZE, *end = frame->values + frame->value_count;
  const Unit *callee = get_header_pointer(frame, SNAPSHOT_CALLEE_UNIT);
  int count = get_header_integer(frame, SNAPSHOT_REGISTER_COUNT) + (callee ? 1 + callee->key.parameter_count : 0);
  Continuation *continuation = lua_newuserdatauv(L, sizeof *continuation, CONTINUATION_REGISTERS + count);
  int vararg_count = get_header_integer(frame, SNAPSHOT_VARARG_COUNT);
  *continuation = (Continuation){0, proto_count_registers(get_frame_function(frame)->proto),
                                 get_header_integer(frame, SNAPSHOT_REGISTER_COUNT) - vararg_count, vararg_count, -1};
  LuaValue *registers = get_user_values(locate_stack_value(L, -1)->value.pointer) + CONTINUATION_REGISTERS;
  push_compiler_value(L, exit->compiler, COMPILER_CONTINUATION_METATABLE);
  lua_setmetatable(L, -2);
  if (exit->unit->key.kind == UNIT_LOOP && frame == exit->ir->frames)
    for (int i = 0; i < count; i++)
      if (register_set_has(&exit->unit->shared_registers, i)) registers[i].tag = TAG_UNCHANGED;
  while (cursor < end) {
    int64_t descriptor = cursor++->i64;
    LuaValue value = materialize_value(L, exit->compiler, (TypeKind)(descriptor & 0xff), &cursor);
    if ((descriptor & 0xff) == TYPE_LIMIT) value.value.bits -= registers[(descriptor >> 8) - 1].value.bits;
    copy_value(&registers[descriptor >> 8], &value);
  }
  return registers;
}

static LuaValue read_register(const LuaValue *registers, int index) {
  return registers[index].tag == TAG_UPVALUE ? *upvalue_get_value(registers[index].value.pointer) : registers[index];
}

/* Returns whether the profile has changed, so that new code would not take this exit. */
static bool update_profile(const Exit *exit, const IrExitFrame *frame, const LuaValue *registers) {
  enum { MAX_RETRIES = 4 };
  FunctionInfo *function = get_frame_function(frame);
  int pc = get_header_integer(frame, SNAPSHOT_PC);
  InstructionProfile *profile = get_instruction_profile(exit->compiler, function, pc);
  if (!profile) return false;
  profile->exit_count++;
  profile->last_reason = exit->reason;
  switch (get_exit_action(exit->reason)) {
  case ACTION_OBSERVE:
    return record_value(exit->compiler, function, pc, exit->detail, (Granularity)exit->reason,
                        read_register(registers, exit->detail)) > exit->unit->profile_version;
  case ACTION_GENERALIZE: profile->flags |= (uint8_t)exit->detail; return true;
  case ACTION_MARK_UPVALUE: register_set_add(&function->variable_upvalues, exit->detail); return true;
  case ACTION_RETRY:
    return exit->unit->outdated_frame_count || (profile->retry_count < MAX_RETRIES && ++profile->retry_count);
  case ACTION_DISCARD: return true;
  default: return false;
  }
}

static void compile_callee(const Exit *exit, const IrExitFrame *frame, const LuaValue *registers) {
  Unit *callee = get_header_pointer(frame, SNAPSHOT_CALLEE_UNIT);
  const LuaValue *closure = registers + get_header_integer(frame, SNAPSHOT_REGISTER_COUNT);
  if (callee->code || callee->is_disabled) return;
  compile_unit(exit->compiler, callee,
               &(EntrySample){closure->value.pointer, closure + 1, callee->key.parameter_count});
}

/* The callee's continuation is at index 2. */
static void link_callee(lua_State *L, const Compiler *compiler, const IrExitFrame *frame, LuaValue *registers) {
  Instruction call = decode_instruction(get_frame_function(frame)->proto, get_header_integer(frame, SNAPSHOT_PC));
  call.a += get_header_integer(frame, SNAPSHOT_CALLEE_OFFSET);
  const MethodBinding *method_binding = get_header_pointer(frame, SNAPSHOT_CALLEE_METHOD);
  if (method_binding) {
    push_lua_value(L, make_value(TAG_USERDATA, userdata_from_memory(method_binding, METHOD_BINDING_USER_VALUES)));
    lua_pushinteger(L, get_header_integer(frame, SNAPSHOT_CALLEE_FLAGS));
    lua_pushvalue(L, 2);
    push_lua_value(L, registers[call.a]);
    lua_pushcclosure(L, resume_method, 4);
    lua_replace(L, 2);
    if (call.opcode != OP_CALL && call.opcode != OP_TAILCALL) wrap_in_operand(L, compiler, registers, call.a);
  } else if (call.opcode == OP_TFORCALL) {
    ((Continuation *)lua_touserdata(L, 2))->iterator_register = call.a;
    push_lua_value(L, registers[call.a]);
    lua_setiuservalue(L, 2, 1 + CONTINUATION_ITERATOR);
  }
  copy_value(&registers[call.a], locate_stack_value(L, 2));
}

/* An open list of results cannot be restored, so the call before it runs again, on a function that returns them. */
static void rewind_to_call(lua_State *L, const LuaProto *proto, int call_pc, int top, LuaValue *registers) {
  if (decode_instruction(proto, call_pc).opcode == OP_VARARG) return; /* which has no effect */
  int first = decode_instruction(proto, call_pc).a;
  for (int i = first; i < top; i++) push_lua_value(L, registers[i]);
  lua_pushcclosure(L, return_upvalues, top - first);
  LuaValue function = pop_lua_value(L);
  copy_value(&registers[first], &function);
}

/* Whether the interpreter will probably raise an error at the instruction. */
static bool is_error_likely(const Exit *exit, const IrExitFrame *frame, const LuaValue *registers) {
  const InstructionProfile *profile = get_frame_function(frame)->profile;
  int pc = get_header_integer(frame, SNAPSHOT_PC);
  Opcode opcode = decode_instruction(get_frame_function(frame)->proto, pc).opcode;
  bool takes_nil = opcode == OP_CALL || opcode == OP_TAILCALL || (opcode >= OP_SETTABUP && opcode <= OP_SETFIELD);
  if (exit->reason == EXIT_ERROR || exit->reason == EXIT_NIL) return true;
  if (exit->reason == EXIT_TYPE) return !takes_nil && read_register(registers, exit->detail).tag == TAG_NIL;
  bool is_first_exit = !profile || profile[pc].exit_count <= 1;
  return is_first_exit && (exit->reason == EXIT_RANGE || exit->reason == EXIT_MEMBER || exit->reason == EXIT_HELPER);
}

/* A function resumes in its instrumented closure, so that it can enter compiled code again. But a traceback names a
   global or a module's function by its identity, so before an error only a body does. */
static const LuaClosure *choose_closure(lua_State *L, const Exit *exit, const IrExitFrame *frame) {
  Compiler *compiler = exit->compiler;
  const LuaClosure *closure = get_header_pointer(frame, SNAPSHOT_CLOSURE), *instrumented = nullptr;
  bool is_outermost = frame == exit->ir->frames;
  FunctionInfo *function = get_frame_function(frame);
  if (has_debug_hook(L)) return remove_instrumentation(L, closure);
  if (compiler->is_error_likely && !(is_outermost && exit->unit->key.method)) return closure;
  if (function->reentry_count && closure_get_proto(closure) == function->proto)
    instrumented = instrument_closure(compiler, function, closure, STUBS_IN_LOOPS);
  return instrumented ? instrumented : closure;
}

/* Replaces the value at index 2 with the frame's continuation. */
static void materialize_frame(lua_State *L, const Exit *exit, const IrExitFrame *frame, bool is_calling) {
  const FunctionInfo *function = get_frame_function(frame);
  int pc = get_header_integer(frame, SNAPSHOT_PC), top = get_header_integer(frame, SNAPSHOT_TOP);
  LuaValue *registers = push_frame_userdata(L, exit, frame);
  if (is_calling) {
    link_callee(L, exit->compiler, frame, registers);
  } else {
    exit->compiler->outdated_unit = update_profile(exit, frame, registers) ? exit->unit : nullptr;
    exit->compiler->is_error_likely = is_error_likely(exit, frame, registers);
    if (exit->reason == EXIT_CALLEE_MISSING) compile_callee(exit, frame, registers);
    if (top >= 0) rewind_to_call(L, function->proto, --pc, top, registers);
  }
  const LuaClosure *closure = choose_closure(L, exit, frame);
  Continuation *continuation = lua_touserdata(L, -1);
  continuation->pc = closure_get_proto(closure) == function->proto ? pc : resume_map_pc(function->stubs, pc);
  push_lua_value(L, make_value(TAG_LUA_CLOSURE, closure));
  lua_setiuservalue(L, -2, 1 + CONTINUATION_CLOSURE);
  lua_replace(L, 2);
}

static int materialize_frames(lua_State *L) {
  const Exit *exit = lua_touserdata(L, 1);
  lua_settop(L, 2);
  luaL_checkstack(L, 2 * LUA_MINSTACK + MAX_TRANSFER_VALUES, nullptr);
  for (uint32_t i = exit->ir->frame_count; i-- > 0;)
    materialize_frame(L, exit, &exit->ir->frames[i], i + 1 < exit->ir->frame_count || exit->ir->callee_status);
  return 1;
}

uint64_t handle_exit(void *context, const IrExit *ir_exit) {
  Compiler *compiler = context;
  Exit exit = {compiler, ir_get_owner(ir_exit->code), ir_exit, ir_exit->reason & 0xff, (int)(ir_exit->reason >> 8)};
  if (compiler->needs_collection) exit.reason = EXIT_COLLECTION;
  compiler->needs_collection = false;
  ExitReason cause = ir_exit->callee_status ? (ExitReason)(ir_exit->callee_status - 1) : exit.reason;
  if (compiler->exit_failure) return 1;
  if (ir_exit->is_out_of_memory || !call_isolated(compiler, materialize_frames, &exit, ir_exit->callee_status != 0, 1))
    compiler->exit_failure = ALBEDO_OUT_OF_MEMORY;
  exit.unit->exit_count += cause != EXIT_RETURN;
  if (compiler->exit_failure) return 1;
  if (compiler->outdated_unit)
    charge_outdated_exit(compiler, compiler->outdated_unit, ir_exit->frame_count, cause);
  else if (get_exit_action(cause) != ACTION_NONE)
    review_exit_cost(compiler, exit.unit, ir_exit->frame_count, cause);
  return 1 + (uint64_t)cause;
}
