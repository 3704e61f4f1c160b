/* vm:get_compilation and vm:list_compilations. Each describes the units in isolation, so that no finalizer can change
 * them meanwhile. */
#include "compiler/reports.h"

#include "binding/api/reflected_member.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "compiler/intrinsics/blackhole.h"
#include "compiler/profile.h"
#include "compiler/startup.h"
#include "compiler/sweep.h"
#include "compiler/units.h"

typedef struct Subject {
  Compiler *compiler;
  const FunctionInfo *function; /* nullptr if the compiler has not seen it */
  const Class *caller;          /* of the units to include; nullptr for all */
  const char *reason;           /* why it is interpreted, unless a unit says */
} Subject;

static bool is_included(const Subject *subject, const Unit *unit) {
  return !subject->caller || unit->key.caller.klass == subject->caller;
}

/* The list is on top, above a set of the sites that it has. */
static void add_call_sites(lua_State *L, const Unit *unit) {
  for (size_t i = 0; unit->code && i < unit->call_sites.count; i++, lua_pop(L, 1)) {
    const CallSiteReport *site = &unit->call_sites.items[i];
    if (lua_rawgeti(L, -2, (lua_Integer)site->key) != LUA_TNIL) continue;
    lua_pushboolean(L, true);
    lua_rawseti(L, -4, (lua_Integer)site->key);
    lua_createtable(L, 0, 5);
    set_count_field(L, "line", site->line < 0 ? 0 : (uint64_t)site->line);
    set_string_field(L, "name", site->name);
    set_count_field(L, "receiver_count", (uint64_t)site->receiver_count);
    set_string_field(L, "reason", site->reason);
    lua_pushboolean(L, !site->reason);
    lua_setfield(L, -2, "inlined");
    lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
  }
}

/* Appends to the list on top. */
static void add_exits(lua_State *L, const FunctionInfo *function) {
  for (int pc = 0; function && pc < function->profile_count && function->profile; pc++) {
    const InstructionProfile *profile = &function->profile[pc];
    if (!profile->exit_count || profile->last_reason == EXIT_RETURN) continue;
    int line = proto_get_line(function->proto, pc);
    lua_createtable(L, 0, 4);
    set_string_field(L, "source", proto_get_source_name(function->proto));
    set_count_field(L, "line", line < 0 ? 0 : (uint64_t)line);
    set_count_field(L, "count", profile->exit_count);
    set_string_field(L, "reason", describe_exit_reason(profile->last_reason));
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
}

/* Pushes a record of the subject's units from `first` to before `end`. */
static void push_unit_summary(lua_State *L, const Subject *subject, const Unit *first, const Unit *end) {
  const char *reason = subject->reason, *disabled_reason = nullptr;
  uint64_t compile_count = 0, exit_count = 0, code_bytes = 0;
  lua_createtable(L, 0, 8);
  lua_newtable(L);
  lua_newtable(L);
  for (const Unit *unit = first; unit != end; unit = unit->next) {
    if (!is_included(subject, unit)) continue;
    compile_count += unit->compile_count;
    exit_count += unit->exit_count;
    code_bytes += unit->code ? ir_get_code_bytes(unit->code) : 0;
    if (unit->reason[0]) reason = unit->reason;
    if (unit->is_disabled) disabled_reason = unit->reason;
    add_call_sites(L, unit);
  }
  lua_setfield(L, -3, "call_sites");
  lua_pop(L, 1);
  set_string_field(L, "state", code_bytes ? "compiled" : "interpreted");
  set_string_field(L, "reason", code_bytes || disabled_reason ? disabled_reason : reason);
  set_count_field(L, "compile_count", compile_count);
  set_count_field(L, "exit_count", exit_count);
  set_count_field(L, "code_bytes", code_bytes);
}

static int push_compilation(lua_State *L) {
  const Subject *subject = lua_touserdata(L, 1);
  push_unit_summary(L, subject, subject->function ? subject->function->units : nullptr, nullptr);
  lua_newtable(L);
  add_exits(L, subject->function);
  lua_setfield(L, -2, "exits");
  return 1;
}

static int push_compilation_list(lua_State *L) {
  static const char *const entry_names[] = {[UNIT_BODY] = "body", [UNIT_LOOP] = "loop", [UNIT_DIRECT] = "direct"};
  const Subject *subject = lua_touserdata(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  for (size_t i = 0; i < subject->compiler->functions.count; i++) {
    const FunctionInfo *function = subject->compiler->functions.items[i];
    add_exits(L, function);
    for (const Unit *unit = function->units; unit; unit = unit->next) {
      if (!unit->compile_count) continue;
      push_unit_summary(L, subject, unit, unit->next);
      set_string_field(L, "name", unit->name);
      set_string_field(L, "entry", entry_names[unit->key.kind]);
      lua_rawseti(L, 2, (lua_Integer)lua_rawlen(L, 2) + 1);
    }
  }
  lua_setfield(L, 2, "exits");
  return 1;
}

/* Calls `push_report`, in isolation once the compiler has anything to report. */
static int run_report(lua_State *L, lua_CFunction push_report, Subject *subject) {
  if (!subject->compiler->is_started) {
    lua_settop(L, 0);
    lua_pushlightuserdata(L, subject);
    return push_report(L);
  }
  if (!call_isolated(subject->compiler, push_report, subject, 0, 1))
    error_raise(L, ALBEDO_OUT_OF_MEMORY, "Lua has no memory left");
  return 1;
}

static const char *explain_interpretation(const Compiler *compiler, const LuaClosure *closure) {
  if (!compiler->binding->uses_lua_internals || !compiler_check_layout())
    return "compiled code needs in-place access to Lua's stack";
  if (!compiler->is_enabled) return "compile_threshold is false";
  if (!closure) return "it is not a Lua function";
  if (find_rejection_reason(closure_get_proto(closure))) return find_rejection_reason(closure_get_proto(closure));
  return "it has not reached compile_threshold";
}

int compiler_get_compilation(lua_State *L) {
  BindingState *binding = binding_enter(L);
  Subject subject = {.compiler = binding->compiler};
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  lua_settop(L, 2);
  const ReflectedMember *copy = test_userdata(L, binding, 2, USERDATA_METHOD);
  if (!copy) copy = test_userdata(L, binding, 2, USERDATA_CONSTRUCTOR);
  if (!copy && !lua_isfunction(L, 2)) raise_argument_error(L, binding, 2, "a method, a constructor or a function");
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  if (copy) {
    subject.caller = push_method_binding(L, binding, copy->method_binding->method)->method->member.owner;
    lua_getiuservalue(L, -1, METHOD_BINDING_BODY);
  }
  const LuaClosure *closure = lua_isfunction(L, -1) && !lua_iscfunction(L, -1) ? lua_topointer(L, -1) : nullptr;
  subject.reason = explain_interpretation(subject.compiler, closure);
  subject.compiler->L = L;
  if (closure && subject.compiler->is_started)
    subject.function = find_function_info(subject.compiler, closure_get_proto(closure));
  if (closure && !subject.function && compiler_check_layout() && resume_get_context(closure_get_proto(closure)))
    subject.reason = "it belongs to another runtime";
  return run_report(L, push_compilation, &subject);
}

/* core.list_compilations(vm), which lua/albedo/compilations.lua formats. */
static int list_compilations(lua_State *L) {
  Compiler *compiler = check_open_runtime(L)->compiler;
  compiler->L = L;
  if (compiler->is_started) sweep_functions(compiler); /* Lua may have freed their prototypes */
  return run_report(L, push_compilation_list, &(Subject){.compiler = compiler});
}

/* core.force_exit(vm, count), for tests: the guard that is executed after `count` - 1 others fails. Returns what was
   left of the previous count, which is positive if no guard was forced to fail. */
static int force_exit(lua_State *L) {
  Compiler *compiler = check_open_runtime(L)->compiler;
  lua_Integer count = check_integer(L, 2);
  if (!compiler->counts_guards && compiler->is_started) discard_all_code(compiler, "an option has changed");
  compiler->counts_guards = true;
  lua_pushinteger(L, compiler->ir.guard_countdown);
  compiler->ir.guard_countdown = count;
  return 1;
}

void compiler_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"list_compilations", list_compilations}, {"consume", consume_value}, {"force_exit", force_exit}, {}};
  luaL_setfuncs(L, functions, 0);
}
