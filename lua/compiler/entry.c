#include "compiler/entry.h"

#include "binding/call/caller.h"
#include "binding/gc/bridge.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/stack_limit.h"
#include "compiler/exits.h"
#include "compiler/startup.h"
#include "compiler/struct_values.h"
#include "compiler/sweep.h"
#include "compiler/translate/translate.h"
#include "compiler/units.h"

#include <errno.h>

/* Free slots that the compiler and its helpers may use on Lua's stack. */
enum { RESERVED_SLOTS = MAX_TRANSFER_VALUES + 2 };

typedef IrResult EntryFunction(const LuaValue *registers, const LuaClosure *closure);

static bool reserve_slots(lua_State *L) {
  return LIKELY(count_free_slots(L) >= RESERVED_SLOTS) || lua_checkstack(L, RESERVED_SLOTS);
}

static bool may_run_code(lua_State *L, const Compiler *compiler) {
  return compiler->is_enabled && binding_allows_fast_paths(compiler->binding) && !has_debug_hook(L) &&
         !is_in_finalizer_or_hook(L) && get_c_call_count(L) < MAX_COMPILED_C_CALLS;
}

/* An exit turns every compiled frame into an interpreted one, which takes far more stack. So compiled frames get a
   small budget, and recursion overflows at about the depth at which it does in the interpreter. */
static uintptr_t compute_stack_limit() {
  enum { STACK_BUDGET = 128 << 10 };
  uintptr_t limit = (uintptr_t)__builtin_frame_address(0) - STACK_BUDGET, floor = get_stack_floor();
  return limit > floor ? limit : floor;
}

/* Returns false after an exit, with the continuation on top. */
static inline bool run_unit(lua_State *L, Compiler *compiler, const Unit *unit, const LuaValue *registers,
                            const LuaClosure *closure) {
  compiler->L = L;
  compiler->run_count++;
  if (unit->needs_thread_state) {
    compiler->stack_limit = compute_stack_limit();
    compiler->errno_address = &errno;
    compiler->c_call_count = get_c_call_count(L);
  }
  return !((EntryFunction *)unit->entry)(registers, closure).status;
}

/* Lets the collector take the steps that compiled code has put off. Scripts may run. */
static void finish_exit(lua_State *L, Compiler *compiler) {
  Status failure = compiler->exit_failure;
  compiler->exit_failure = ALBEDO_OK;
  compiler->struct_holding_call_count = 0;
  forget_temporaries(compiler);
  free_retired_code(compiler);
  if (failure) error_raise(L, failure, "there is no memory left to leave compiled code");
  if (compiler->has_added_anchors) {
    compiler->has_added_anchors = false;
    anchors_ensure_capacity(L, compiler->binding, 0, 0);
  }
  events_deliver(L, compiler->binding);
  lua_pushliteral(L, ""); /* checks the collector's debt */
  lua_pop(L, 1);
}

/* Counts an entry of a unit that has no code, and returns whether it has now. */
static bool compile_if_hot(Compiler *compiler, Unit *unit, const EntrySample *sample) {
  FunctionInfo *function = unit->key.function;
  if (unit->is_disabled) return false;
  if (function->hotness < compiler->threshold)
    function->hotness++;
  else if (unit->delay)
    unit->delay--;
  else
    compile_unit(compiler, unit, sample);
  return unit->entry;
}

/* Why the body can enter compiled code only at its stubs, or nullptr. */
static const char *find_entry_rejection_reason(const Method *method, const LuaProto *proto) {
  bool has_output = method->member.type.by_reference;
  for (int i = 0; i < method->parameter_count; i++) has_output |= parameter_is_output(&method->parameters[i]);
  if (has_output) return "only the loops of a body with a `ref` result are compiled";
  return proto_is_vararg(proto) ? "only the loops of a vararg body are compiled" : nullptr;
}

static Unit *create_body_unit(Compiler *compiler, Method *method, const LuaClosure *body) {
  if (compiler->functions.count >= compiler->sweep_threshold) sweep_functions(compiler);
  FunctionInfo *function = get_closure_function(compiler, body);
  if (!function || function->proto != closure_get_proto(body)) return nullptr; /* it has a stub at its entry */
  int result_count = method->member.type.resolved->scalar != SCALAR_VOID;
  Unit *unit = get_unit(
      compiler, &(UnitKey){function, UNIT_BODY, 0, get_method_caller(method), method, .result_count = result_count});
  if (!unit) return nullptr;
  const char *rejection_reason = find_entry_rejection_reason(method, closure_get_proto(body));
  if (rejection_reason) disable_unit(compiler, unit, rejection_reason);

  return unit;
}

/* Returns whether the body needs a unit: it is hot, or has a loop that may make it so. */
static bool count_body_call(const Compiler *compiler, MethodBinding *method_binding, const LuaClosure *body) {
  if (method_binding->call_count > compiler->threshold) return true;
  uint32_t count = ++method_binding->call_count;
  if (count == 2 && compiler_check_layout() && has_long_running_helper(body))
    method_binding->call_count = compiler->threshold + 1;
  return method_binding->call_count > compiler->threshold ||
         (count == 1 && compiler_check_layout() && proto_has_loop(closure_get_proto(body)));
}

/* Returns whether the body has code. If not, it may put its instrumented closure in its place. */
[[gnu::noinline]] static bool prepare_body(lua_State *L, Compiler *compiler, MethodBinding *method_binding, int count) {
  const LuaClosure *body = locate_stack_value(L, -count - 1)->value.pointer;
  compiler->L = L;
  if (count_body_call(compiler, method_binding, body) && !method_binding->unit && compiler_start(compiler))
    method_binding->unit = create_body_unit(compiler, method_binding->method, body);
  Unit *unit = method_binding->unit;
  if (!unit) return false;
  if (method_binding->call_count > compiler->threshold) unit->key.function->hotness = compiler->threshold;
  EntrySample sample = {body, locate_stack_value(L, -count - 1) + 1, count};
  if (unit->entry || compile_if_hot(compiler, unit, &sample)) return true;
  FunctionInfo *function = unit->key.function;
  const LuaClosure *instrumented =
      function->reentry_count ? instrument_closure(compiler, function, body, STUBS_IN_LOOPS) : nullptr;
  if (instrumented) locate_stack_value(L, -count - 1)->value.pointer = (void *)instrumented;
  return false;
}

static inline void push_result(lua_State *L, const Compiler *compiler) {
  if (compiler->transfer[0].tag == TAG_OBJECT)
    push_object(L, compiler->binding, compiler->transfer[0].value.object);
  else
    push_lua_value(L, compiler->transfer[0]);
}

int compiler_run_body(lua_State *L, MethodBinding *method_binding, int count) {
  Compiler *compiler = method_binding->binding->compiler;
  const Unit *unit = method_binding->unit;
  if (unit && unit->is_disabled && !unit->key.function->reentry_count) return count;
  bool is_lua_function = locate_stack_value(L, -count - 1)->tag == TAG_LUA_CLOSURE; /* a continuation is none */
  if (!is_lua_function || !may_run_code(L, compiler) || !reserve_slots(L)) return count;
  if (UNLIKELY(!unit || !unit->entry) && !prepare_body(L, compiler, method_binding, count)) return count;
  unit = method_binding->unit;
  if (LIKELY(run_unit(L, compiler, unit, locate_stack_value(L, -count - 1) + 1, nullptr))) {
    drop_lua_values(L, count + 1);
    if (unit->key.result_count) push_result(L, compiler);
    if (UNLIKELY(get_collector_debt(L) > 0 || compiler->has_added_anchors ||
                 compiler->binding->runtime->loader_graph.events.first))
      finish_exit(L, compiler);
    return BODY_HAS_RETURNED;
  }
  if (!compiler->exit_failure) {
    lua_replace(L, -2 - count);
    lua_pop(L, count);
  }
  finish_exit(L, compiler);
  return 0;
}

static Caller get_loop_caller(lua_State *L, const BindingState *binding) {
  const MethodBinding *method_binding = find_caller(L, binding);
  if (!method_binding) return (Caller){binding->runtime->top_level_class, false};
  return method_binding->method ? get_method_caller(method_binding->method)
                                : (Caller){method_binding->class_proxy->klass, false};
}

static Unit *find_loop_unit(lua_State *L, const FunctionRecord *record, int pc) {
  Compiler *compiler = record->compiler;
  return get_unit(compiler,
                  &(UnitKey){record->function, UNIT_LOOP, pc, .caller = get_loop_caller(L, compiler->binding)});
}

/* Returns whether the unit has code. */
static bool prepare_loop(lua_State *L, FunctionRecord *record, int pc) {
  enum { POLL_INTERVAL = 32 };
  Unit *unit = find_loop_unit(L, record, pc);
  if (!unit || unit->entry) return unit;
  if (unit->delay >= POLL_INTERVAL) unit->delay -= record->skipped_poll_count = POLL_INTERVAL;
  record->compiler->L = L;
  FunctionInfo *function = record->function;
  const LuaValue *slots = frame_get_slot(frame_get_previous(get_running_frame(L)), 0);
  const LuaClosure *closure = slots[0].value.pointer;
  if (compile_if_hot(record->compiler, unit,
                     &(EntrySample){closure, slots + 1, proto_count_registers(function->proto)}))
    return true;
  if (unit->is_disabled) {
    resume_disable_stub(closure_get_proto(closure), function->stubs, pc);
    function->reentry_count -= closure_get_proto(closure) == function->instrumented[STUBS_IN_LOOPS];
  }
  return false;
}

/* The stub's arguments are its results too, after the trampoline. */
static int continue_in_trampoline(lua_State *L, const Compiler *compiler) {
  push_compiler_value(L, compiler, COMPILER_LOOP_TRAMPOLINE);
  lua_insert(L, 1);
  return 3;
}

int poll_loop(lua_State *L) {
  FunctionRecord *record = slot_get_any_userdata(get_stack_slot(L, 1));
  Compiler *compiler = record->compiler;
  /* This call is the only trace of a stub, and only for a hook on calls. Then the frame leaves its stubs. */
  if (has_debug_hook(L) && (lua_gethookmask(L) & (LUA_MASKCALL | LUA_MASKRET)))
    return continue_in_trampoline(L, compiler);
  if (record->skipped_poll_count) {
    record->skipped_poll_count--;
    return 0;
  }
  if (!may_run_code(L, compiler) || !reserve_slots(L)) return 0;
  return prepare_loop(L, record, (int)lua_tointeger(L, 2)) ? continue_in_trampoline(L, compiler) : 0;
}

int enter_loop(lua_State *L) {
  const FunctionRecord *record = lua_touserdata(L, 1);
  Compiler *compiler = record->compiler;
  int pc = (int)lua_tointeger(L, 2);
  LuaCallInfo *frame = resume_get_frame(L);
  const LuaClosure *closure = frame_get_slot(frame, 0)->value.pointer;
  const LuaClosure *original = has_debug_hook(L) ? remove_instrumentation(L, closure) : closure;
  if (original != closure) resume_set_position(frame, original, pc);
  if (original != closure || !may_run_code(L, compiler) || !reserve_slots(L)) return 0;
  const Unit *unit = find_loop_unit(L, record, pc); /* a finalizer may have run since poll_loop */
  if (!unit || !unit->entry) return 0;
  compiler->frame = frame;
  run_unit(L, compiler, unit, frame_get_slot(frame, 1), closure);
  if (!compiler->exit_failure) install_continuation(L, lua_gettop(L), frame);
  finish_exit(L, compiler);
  return 0;
}

int compiler_compile_function(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Compiler *compiler = binding->compiler;
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  if (!lua_isfunction(L, 2)) raise_argument_error(L, binding, 2, "function");
  lua_settop(L, 2);
  if (!compiler->is_enabled || lua_iscfunction(L, 2) || !reserve_slots(L)) return 1;
  compiler->L = L;
  if (!compiler_start(compiler)) return 1;
  if (compiler->functions.count >= compiler->sweep_threshold) sweep_functions(compiler);
  const LuaClosure *closure = lua_topointer(L, 2);
  FunctionInfo *function = get_function_info(compiler, closure_get_proto(closure));
  if (function && function->instrumented[STUBS_IN_LOOPS_AND_ENTRY])
    set_compiler_value(compiler, COMPILER_REUSED_RECORD, make_value(TAG_USERDATA, function->record));
  const LuaClosure *copy =
      function ? instrument_closure(compiler, function, closure, STUBS_IN_LOOPS_AND_ENTRY) : nullptr;
  if (copy) push_lua_value(L, make_value(TAG_LUA_CLOSURE, copy));
  return 1;
}
