#include "compiler/translate/calls.h"

/* In bytecode instructions. */
enum { TRIVIAL_SIZE = 24, INLINED_SIZE = 120, INLINED_SIZE_IN_LOOP = 400, RECURSIVE_SIZE = 40, UNIT_SIZE = 1200 };
enum { MAX_INLINING_DEPTH = 8, MAX_NESTED_CASES = 12, MAX_DIRECT_PARAMETERS = 32 };

void set_results(Translator *t, const Call *call, const Operand *const *results, int count) {
  bool is_open = call->result_count == ALL_RESULTS;
  ASSERT(count <= MAX_CALL_RESULTS);
  for (int i = 0; i < (is_open ? count : call->result_count); i++)
    set_register(t, call->first_result + i, i < count ? results[i] : make_nil(t));
  t->frame->top = is_open ? call->first_result + count : -1;
}

Call skip_arguments(Translator *t, const Call *call, int count) {
  if (call->argument_count < count) exit_instruction(t, EXIT_ARGUMENTS);
  Call rest = *call;
  rest.first_argument += count;
  rest.argument_count -= count;
  return rest;
}

void add_call_site(Translator *t, uintptr_t key, const char *name, int receiver_count, const char *reason) {
  Unit *unit = t->unit;
  for (size_t i = 0; i < unit->call_sites.count; i++) {
    CallSiteReport *other = &unit->call_sites.items[i];
    if (other->key != key) continue;
    if (reason) other->reason = reason;
    return;
  }
  CallSiteReport site = {key, "", proto_get_line(t->frame->proto, t->frame->pc), receiver_count, reason};
  snprintf(site.name, sizeof site.name, "%s", name);
  if (!VECTOR_APPEND(get_metadata_memory(t->compiler), unit->call_sites, site))
    ir_abort(t->ir, "there was no memory to compile it");
}

/* How many classes or functions the call at the current instruction has seen. At least 1. */
static int count_receivers(const Translator *t) {
  const Frame *frame = t->frame;
  int call_register = decode_instruction(frame->proto, frame->pc).a, count = 0;
  for (int pc = frame->pc; pc-- > 0;) {
    Instruction instruction = decode_instruction(frame->proto, pc);
    if (instruction.a != call_register || instruction.opcode == OP_JMP) continue;
    count = instruction.opcode == OP_SELF ? count_cases(t, pc, instruction.b, BY_CLASS)
                                          : count_cases(t, frame->pc, call_register, BY_IDENTITY);
    break;
  }
  return count ? count : 1;
}

void report_call_site(Translator *t, const char *name, const char *reason) {
  add_call_site(t, proto_get_instruction_key(t->frame->proto, t->frame->pc), name, count_receivers(t), reason);
}

static bool has_call(const LuaProto *proto) {
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    Opcode opcode = decode_instruction(proto, pc).opcode;
    if (opcode == OP_CALL || opcode == OP_TAILCALL) return true;
  }
  return false;
}

static const char *find_inlining_rejection_reason(const Translator *t, const FunctionInfo *function) {
  int size = proto_count_instructions(function->proto), recursion_depth = 0;
  bool is_in_loop = false;
  for (const Frame *frame = t->frame; frame; frame = frame->parent) {
    recursion_depth += frame->function == function;
    is_in_loop |= frame->loop != nullptr;
  }
  if (!t->compiler->inlines_calls) return "inlining is off";
  if (recursion_depth > 1 || (recursion_depth && size > RECURSIVE_SIZE)) return "the call is recursive";
  if (t->frame->depth == MAX_INLINING_DEPTH) return "inlining is nested too deeply";
  if (t->frame->case_count > 1 && t->frame->case_count * count_receivers(t) > MAX_NESTED_CASES &&
      has_call(function->proto))
    return "it is one of too many nested cases";
  if (size > (is_in_loop ? INLINED_SIZE_IN_LOOP : INLINED_SIZE)) return "the callee is too large";
  int budget = size <= TRIVIAL_SIZE ? 2 * UNIT_SIZE : UNIT_SIZE;
  return t->instruction_count + size > budget ? "the caller is too large" : nullptr;
}

/* Returns -1 for a function that takes none. */
static int count_varargs(const LuaCallee *callee, const LuaProto *proto) {
  int count = callee->argument_count - proto_count_parameters(proto);
  return !proto_is_vararg(proto) ? -1 : count > 0 ? count : 0;
}

static int inline_call(Translator *t, const LuaCallee *callee, FunctionInfo *function, int result_count,
                       const Operand **results) {
  Frame *caller = t->frame, *frame = create_frame(t, function, callee->closure, count_varargs(callee, function->proto));
  frame->parent_snapshot = create_call_snapshot(t, callee->description);
  frame->caller = callee->method ? get_method_caller(callee->method) : caller->caller;
  frame->method = callee->method;
  frame->case_count = caller->case_count * count_receivers(t);
  frame->result_count = result_count;
  frame->path_hash = hash_position(t, caller->pc) + (uintptr_t)function;
  for (int i = 0; i < proto_count_parameters(function->proto); i++)
    frame->registers[i] = i < callee->argument_count ? callee->arguments[i] : make_nil(t);
  for (int first = proto_count_parameters(function->proto), i = first;
       frame->vararg_count > 0 && i < callee->argument_count; i++)
    frame->registers[frame->first_vararg + i - first] = callee->arguments[i];
  t->frame = frame;
  translate_frame(t, get_entry_pc(function->proto));
  merge_edges(t, proto_count_instructions(function->proto));
  int count = ir_is_reachable(t->ir) ? frame->top : 0;
  for (int i = 0; i < count; i++) results[i] = get_register(t, i);
  t->frame = caller;
  t->snapshot = nullptr;
  return count;
}

/* The type in which a direct call returns the method's result, else TYPE_MIXED for the transfer slots. */
static StaticType get_result_type(const Method *method) {
  Class *type = method ? method->member.type.resolved : nullptr;
  if (type && type->kind == CLASS_STRUCT) return (StaticType){TYPE_STRUCT, true, .klass = type}; /* a temporary */
  if (!type || type->scalar == SCALAR_POINTER || (type->scalar == SCALAR_NONE && may_hold_lua_value(type)))
    return (StaticType){.kind = TYPE_MIXED};
  if (type->scalar == SCALAR_NONE) return (StaticType){TYPE_OBJECT, false, .klass = type};
  return (StaticType){.kind = type->scalar == SCALAR_VOID   ? TYPE_NIL
                              : type->scalar == SCALAR_BOOL ? TYPE_BOOLEAN
                              : type->scalar >= SCALAR_F32  ? TYPE_FLOAT
                                                            : TYPE_INTEGER};
}

/* Only a receiver keeps its exact class, so that a callee has few units. */
static StaticType choose_parameter_type(const LuaCallee *callee, int index) {
  StaticType type = index < callee->argument_count ? callee->arguments[index]->type : (StaticType){};
  int first = callee->method && !member_is_static(&callee->method->member);
  if (type.kind != TYPE_OBJECT || index < first) return type;
  Class *declared = callee->method ? callee->method->parameters[index - first].resolved : type.klass;
  return (StaticType){TYPE_OBJECT, false, .klass = may_hold_lua_value(declared) ? type.klass : declared};
}

static Unit *get_direct_unit(Translator *t, const LuaCallee *callee, FunctionInfo *function, int result_count) {
  int count = proto_count_parameters(function->proto);
  if (count > MAX_DIRECT_PARAMETERS || result_count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  StaticType parameters[MAX_DIRECT_PARAMETERS];
  for (int i = 0; i < count; i++) parameters[i] = choose_parameter_type(callee, i);
  Caller caller = callee->method ? get_method_caller(callee->method) : t->frame->caller;
  Unit *unit = get_unit(t->compiler,
                        &(UnitKey){function, UNIT_DIRECT, 0, caller, callee->method, result_count, count, parameters});
  if (!unit) ir_abort(t->ir, "there was no memory to compile it");
  if (unit->is_disabled) exit_instruction(t, EXIT_FUNCTION);
  t->unit->needs_thread_state = true;
  return unit;
}

const Operand *load_transferred_result(Translator *t, int index) {
  const Operand *value = load_slot(t, get_transfer_address(t, index));
  IrValue *address = ir_select(t->ir, compare_with(t, IR_EQ, value->tag, TAG_OBJECT), value->bits, emit_integer(t, 0));
  IrValue *components[] = {value->tag, value->bits, ir_unary(t->ir, IR_BITS_TO_REF, address)};
  return assemble_operand(t, (StaticType){.kind = TYPE_MIXED}, components);
}

/* See assign_struct. */
static void count_struct_holding_call(Translator *t, int change) {
  if (!has_live_struct(t)) return;
  IrAddress count =
      make_address(emit_pointer(t, &t->compiler->struct_holding_call_count), 0, IR_MEMORY_I64, ALIAS_COMPILER);
  ir_store(t->ir, count, emit_with_constant(t, IR_ADD, ir_load(t->ir, count), change));
}

/* Adds or subtracts the protected calls that are under way in this unit. */
static void count_protected_calls(Translator *t, int sign) {
  int change = 0;
  for (const Frame *frame = t->frame; frame; frame = frame->parent)
    change += frame->protecting_register_count ? sign : 0;
  if (!change) return;
  IrAddress address = make_address(emit_pointer(t, &t->compiler->c_call_count), 0, IR_MEMORY_I64, ALIAS_COMPILER);
  IrValue *count = emit_with_constant(t, IR_ADD, ir_load(t->ir, address), change);
  if (sign > 0) emit_guard(t, compare_with(t, IR_LT, count, MAX_COMPILED_C_CALLS), EXIT_STACK);
  ir_store(t->ir, address, count);
}

static int call_directly(Translator *t, const LuaCallee *callee, FunctionInfo *function, int result_count,
                         const Operand **results) {
  StaticType result_type = get_result_type(callee->method);
  int count = callee->method ? result_type.kind != TYPE_NIL : guess_result_count(function->proto);
  /* A plain function's unit pads and truncates its results only if all that its callers take is its usual count. */
  bool is_adjusted = !callee->method && result_count != ALL_RESULTS;
  Unit *unit = get_direct_unit(t, callee, function, is_adjusted ? result_count : callee->method ? count : ALL_RESULTS);
  if (is_adjusted) count = result_count;
  if (count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  const Operand *operands[1 + MAX_DIRECT_PARAMETERS] = {callee->closure};
  IrValue *arguments[1 + MAX_COMPONENTS * (MAX_DIRECT_PARAMETERS + 1)] = {callee->closure->bits};
  int argument_count = !callee->method;
  for (int i = 0; i < unit->key.parameter_count; i++) {
    operands[1 + i] = i < callee->argument_count ? callee->arguments[i] : make_nil(t);
    argument_count += get_components(t, operands[1 + i], unit->parameters[i], &arguments[argument_count]);
  }
  IrValue *entry = unit == t->unit ? nullptr : load_word(t, emit_pointer(t, &unit->entry), 0, IR_ALIAS_IMMUTABLE);
  if (entry) ir_guard(t->ir, entry, create_compilation_snapshot(t, unit, operands), EXIT_CALLEE_MISSING);
  IrType type = result_type.kind == TYPE_FLOAT                                   ? IR_F64
                : result_type.klass                                              ? IR_REF
                : result_type.kind == TYPE_NIL || result_type.kind == TYPE_MIXED ? IR_VOID
                                                                                 : IR_I64;
  IrCall call = {entry, arguments, (uint32_t)argument_count, type, IR_WRITES_ALL, true, false};
  count_protected_calls(t, 1);
  count_struct_holding_call(t, 1);
  IrValue *result = ir_call_compiled(t->ir, &call, create_call_snapshot(t, callee->description), EXIT_CALLEE);
  count_struct_holding_call(t, -1);
  count_protected_calls(t, -1);
  if (result_type.klass) depend_on_class(t, result_type.klass);
  for (int i = 0; i < count; i++)
    results[i] = type == IR_VOID                   ? load_transferred_result(t, i)
                 : result_type.kind == TYPE_STRUCT ? make_temporary(t, result_type.klass, result)
                                                   : assemble_operand(t, result_type, &result);
  return count;
}

static void format_callee_name(const LuaCallee *callee, const LuaProto *proto, char name[static 32]) {
  if (callee->method)
    snprintf(name, 32, "%s", callee->method->member.name->text);
  else
    snprintf(name, 32, "function at line %d", proto_get_first_line(proto));
}

int call_lua_function(Translator *t, const LuaCallee *callee, int result_count, const Operand **results) {
  FunctionInfo *function = callee->closure->function;
  LuaValue constant;
  if (!function && get_constant(callee->closure, &constant) && constant.tag == TAG_LUA_CLOSURE)
    function = get_closure_function(t->compiler, constant.value.pointer);
  if (!function) exit_instruction(t, EXIT_FUNCTION);
  if (result_count > MAX_CALL_RESULTS) exit_instruction(t, EXIT_ARGUMENTS);
  const char *rejection_reason = callee->description.call_flags & CALL_THROUGH_ACCESSOR
                                     ? "its accessor is not inlined"
                                     : find_inlining_rejection_reason(t, function);
  if (proto_is_vararg(function->proto) &&
      (rejection_reason || count_varargs(callee, function->proto) > MAX_CALL_RESULTS ||
       2 * proto_count_registers(function->proto) + MAX_CALL_RESULTS >= MAX_RESUMABLE_REGISTERS))
    exit_instruction(t, EXIT_VARARG);
  char name[32];
  format_callee_name(callee, function->proto, name);
  report_call_site(t, name, rejection_reason);
  return (rejection_reason ? call_directly : inline_call)(t, callee, function, result_count, results);
}

void call_plain_function(Translator *t, const Call *call, const Operand *closure) {
  const Operand *arguments[call->argument_count + 1], *results[MAX_CALL_RESULTS];
  for (int i = 0; i < call->argument_count; i++) arguments[i] = get_register(t, call->first_argument + i);
  /* What a tail call returns is adjusted as the frame's own results are. */
  const Frame *frame = t->frame;
  bool is_tail_call = decode_instruction(frame->proto, frame->pc).opcode == OP_TAILCALL;
  int result_count = is_tail_call && !frame->protecting_register_count ? frame->result_count : call->result_count;
  LuaCallee callee = {closure, arguments, call->argument_count, nullptr, {}};
  set_results(t, call, results, call_lua_function(t, &callee, result_count, results));
}

void transfer_result(Translator *t, int index, const Operand *result) {
  IrValue *bits = get_bits(t, result);
  if (result->object)
    bits = ir_select(t->ir, is_not_null(t, result->object), ir_unary(t->ir, IR_REF_TO_BITS, result->object), bits);
  store_slot(t, get_transfer_address(t, index), make_tagged(t, get_tag(t, result), bits));
}

static void return_from_unit(Translator *t, const Operand **results, int count) {
  StaticType type = get_result_type(t->frame->method);
  bool is_body = t->unit->key.kind == UNIT_BODY;
  if (count && !is_body && type.kind != TYPE_MIXED) {
    /* NOLINTNEXTLINE(clang-analyzer-core.*): the first `count` results are set */
    ir_return(t->ir, type.klass ? get_object(t, results[0]) : results[0]->bits);
    return;
  }
  for (int i = 0; i < count; i++)
    if (results[i]->type.kind == TYPE_STRUCT) results[i] = materialize_struct(t, results[i], is_body);
  for (int i = 0; i < count; i++) transfer_result(t, i, results[i]);
  ir_return(t->ir, nullptr);
}

/* Every return of a frame has as many results as its first. */
static int choose_result_count(Translator *t, int count) {
  const Frame *frame = t->frame;
  const Edge *returns = frame->edges[proto_count_instructions(frame->proto)];
  int expected = frame->result_count != ALL_RESULTS ? frame->result_count
                 : !frame->parent                   ? guess_result_count(frame->proto)
                 : returns                          ? returns->top
                                                    : count;
  if (expected > MAX_CALL_RESULTS || (frame->result_count == ALL_RESULTS && expected != count))
    exit_instruction(t, EXIT_ARGUMENTS);
  return expected;
}

void translate_return(Translator *t, int first, int count) {
  Frame *frame = t->frame;
  if (!frame->parent && t->unit->key.kind == UNIT_LOOP) exit_instruction(t, EXIT_RETURN);
  const Operand *results[MAX_CALL_RESULTS];
  int result_count = choose_result_count(t, count);
  for (int i = 0; i < result_count; i++) {
    int index = i < count ? first + i : load_scratch_register(t, 0, make_nil(t));
    results[i] =
        frame->method ? convert_register(t, index, frame->method->member.type.resolved) : get_register(t, index);
  }
  if (!frame->parent) {
    return_from_unit(t, results, result_count);
    return;
  }
  for (const Edge *edge = frame->edges[proto_count_instructions(frame->proto)]; edge; edge = edge->next)
    for (int i = 0; i < result_count; i++)
      if (!can_join_types(edge->registers[i]->type, results[i]->type)) exit_instruction(t, EXIT_MERGE);
  drop_cells(frame, 0);
  for (int i = 0; i < result_count; i++) frame->registers[i] = results[i];
  frame->top = result_count;
  jump_to(t, proto_count_instructions(frame->proto));
}
