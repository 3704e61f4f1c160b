/* The entry of each kind of unit, and the attempts that it takes to translate one. */
#include "compiler/translate/translate.h"

#include "compiler/translate/calls.h"

static const LuaValue *get_entry_sample(const Translator *t, int index) {
  return index < t->sample->register_count ? &t->sample->registers[index] : nullptr;
}

static const Operand *load_entry_register(Translator *t, IrValue *registers, int index) {
  IrAddress address = make_address(registers, (size_t)index * sizeof(LuaValue), IR_MEMORY_I64, ALIAS_VARIABLE);
  return add_sample(t, load_slot(t, address), get_entry_sample(t, index));
}

/* The binding has checked the argument against `type`, and normalized it. */
static const Operand *assume_type(Translator *t, const Operand *argument, Class *type, bool may_be_nil) {
  switch (type->scalar) {
  case SCALAR_BOOL: return make_boolean(t, compare_with(t, IR_EQ, argument->tag, TAG_TRUE));
  case SCALAR_I8 ... SCALAR_U64: return make_integer(t, argument->bits);
  case SCALAR_F32:
  case SCALAR_F64: return make_float(t, ir_unary(t->ir, IR_BITS_TO_F64, argument->bits));
  default: break;
  }
  /* A parameter of an array type also takes an inline array. */
  if (!class_is_reference(type) || type->element || may_hold_lua_value(type)) return argument;
  if (!may_be_nil)
    return add_sample(t, make_receiver(t, load_userdata_object(t, argument->bits), type), &argument->sample);
  IrVariable *object = create_initialized_variable(t, ir_null(t->ir));
  IrBlock *join = begin_if(t, test_truth(t, argument), false);
  ir_write_variable(t->ir, object, load_userdata_object(t, argument->bits));
  end_if(t, join);
  depend_on_class(t, type);
  return add_sample(t, make_object(t, ir_read_variable(t->ir, object), type, false), &argument->sample);
}

static void enter_body(Translator *t, IrValue *registers) {
  Frame *frame = t->frame;
  const Method *method = t->unit->key.method;
  int first = !member_is_static(&method->member);
  for (int i = 0; i < proto_count_parameters(frame->proto); i++) {
    if (i >= first + method->parameter_count) break;
    Class *type = i < first ? method->member.owner : method->parameters[i - first].resolved;
    frame->registers[i] = assume_type(t, load_entry_register(t, registers, i), type, i >= first);
  }
}

/* A register that has had one type at the entry is specialized before the loop, and so has that type in it. */
static void enter_loop_unit(Translator *t, IrValue *registers) {
  Frame *frame = t->frame;
  frame->pc = t->unit->key.pc;
  frame->next_pc = frame->pc + 1;
  RegisterSet open = find_open_registers(t->ir, frame->proto, frame->pc);
  for (int i = 0; i < proto_count_registers(frame->proto); i++)
    if (register_set_has(&open, i) &&
        !(is_nil_value(get_entry_sample(t, i)) && is_closing_value(frame->proto, frame->pc, i)))
      register_set_add(&frame->shared_registers, i);
  t->unit->shared_registers = frame->shared_registers;
  for (int i = 0; i < proto_count_registers(frame->proto); i++)
    if (is_register_live(frame, frame->pc, i) && !register_set_has(&frame->shared_registers, i))
      frame->registers[i] = load_entry_register(t, registers, i);
  for (int i = 0; i < proto_count_registers(frame->proto); i++) {
    if (!frame->registers[i]) continue;
    if (register_set_has(&open, i))
      emit_guard(t, test_nil(t, frame->registers[i]), EXIT_CLOSURE); /* nothing to close */
    specialize_entry_register(t, i);
  }
}

static void enter_direct_unit(Translator *t, IrValue *const *parameters) {
  for (int i = 0; i < t->unit->key.parameter_count; i++) {
    StaticType type = t->unit->parameters[i];
    if (type.klass) depend_on_class(t, type.klass);
    t->frame->registers[i] = add_sample(t, assemble_operand(t, type, parameters), get_entry_sample(t, i));
    parameters += count_components(type.kind);
  }
  IrValue *limit = load_word(t, emit_pointer(t, &t->compiler->stack_limit), 0, IR_ALIAS_IMMUTABLE);
  emit_guard(t, ir_compare(t->ir, IR_BELOW, limit, ir_reserve_stack(t->ir, 0)), EXIT_STACK);
  guard_no_hook(t);
}

/* Returns the closure's parameter, or nullptr if the unit has none. */
static IrValue *declare_parameters(Translator *t, IrValue **parameters) {
  const UnitKey *key = &t->unit->key;
  if (key->kind != UNIT_DIRECT) *parameters++ = ir_add_parameter(t->ir, IR_I64);
  IrValue *closure = key->method ? nullptr : ir_add_parameter(t->ir, IR_I64);
  for (int i = 0; i < key->parameter_count; i++) {
    IrType types[MAX_COMPONENTS];
    for (int j = 0, count = get_component_types(key->parameters[i].kind, types); j < count; j++)
      *parameters++ = ir_add_parameter(t->ir, types[j]);
  }
  return closure;
}

static void build_unit(IrFunction *ir, void *context) {
  Translator *t = context;
  const UnitKey *key = &t->unit->key;
  t->ir = ir;
  IrValue *parameters[1 + MAX_COMPONENTS * key->parameter_count];
  IrValue *closure = declare_parameters(t, parameters);
  LuaValue sample = make_value(TAG_LUA_CLOSURE, t->sample->closure);
  Frame *frame = t->frame =
      create_frame(t, key->function,
                   closure ? add_sample(t, make_tagged(t, emit_integer(t, TAG_LUA_CLOSURE), closure), &sample)
                           : make_constant(t, sample),
                   -1);
  frame->caller = key->caller;
  frame->method = key->method;
  frame->result_count = key->kind == UNIT_LOOP ? ALL_RESULTS : key->result_count;
  depend_on_class(t, key->caller.klass);
  if (key->kind == UNIT_BODY) enter_body(t, parameters[0]);
  if (key->kind == UNIT_LOOP) enter_loop_unit(t, parameters[0]);
  if (key->kind == UNIT_DIRECT) enter_direct_unit(t, parameters);
  translate_frame(t, key->pc);
  if (t->needs_another_attempt) ir_abort(ir, "the types in its loops do not converge");
}

static int create_constant_list(lua_State *L) {
  Translator *t = lua_touserdata(L, 1);
  push_compiler_value(L, t->compiler, COMPILER_CONSTANTS);
  push_weak_table(L, t->compiler->binding, REGISTRY_WEAK_VALUES, t->constant_capacity, 0);
  t->constants = (LuaTable *)lua_topointer(L, -1);
  lua_rawsetp(L, -2, t->unit);
  return 0;
}

static Status attempt_translation(Translator *t, const IrOptions *options, Error *error) {
  t->frame = nullptr;
  t->snapshot = nullptr;
  t->analyses = nullptr;
  t->constant_count = t->instruction_count = 0;
  t->needs_another_attempt = t->unit->needs_thread_state = false;
  t->translation->classes.count = t->unit->call_sites.count = 0;
  if (!call_isolated(t->compiler, create_constant_list, t, 0, 0)) return SET_NO_MEMORY_ERROR(error);
  return ir_compile(&t->compiler->ir, options, build_unit, t, error, &t->translation->code);
}

static Status translate_unit(Compiler *compiler, Unit *unit, const EntrySample *sample, Translation *translation,
                             Error *error) {
  enum { MAX_ATTEMPTS = 40, FIRST_CONSTANT_CAPACITY = 8 };
  /* A helper may move Lua's stack. */
  LuaValue registers[sample->register_count + 1];
  for (int i = 0; i < sample->register_count; i++) registers[i] = sample->registers[i];
  Translator t = {compiler, unit, &(EntrySample){sample->closure, registers, sample->register_count}, translation,
                  .constant_capacity = FIRST_CONSTANT_CAPACITY};
  IrOptions options = {unit->name, unit, compiler->dump, compiler->counts_guards, false};
  Status status;
  int attempt_count = 0;
  do status = attempt_translation(&t, &options, error);
  while (status && t.needs_another_attempt && ++attempt_count < MAX_ATTEMPTS);
  VECTOR_FREE(nullptr, t.hints);
  return status;
}

/* A method's id, or a function's position and for a loop its line. */
/* The method whose body the unit's function is, or nullptr. */
static const Method *find_unit_method(const UnitKey *key) {
  for (const Unit *unit = key->kind == UNIT_LOOP ? key->function->units : nullptr; unit; unit = unit->next)
    if (unit->key.method && unit->key.caller.klass == key->caller.klass) return unit->key.method;
  return key->method;
}

static void format_unit_name(Unit *unit) {
  const UnitKey *key = &unit->key;
  const LuaProto *proto = key->function->proto;
  const Method *method = find_unit_method(key);
  const char *source = proto_get_source_name(proto);
  if (method)
    member_format_id(&method->member, unit->name, sizeof unit->name);
  else
    snprintf(unit->name, sizeof unit->name, "function <%.150s:%d>", source, proto_get_first_line(proto));
  size_t length = strlen(unit->name);
  if (key->pc > get_entry_pc(proto))
    snprintf(unit->name + length, sizeof unit->name - length, " at line %d", proto_get_line(proto, key->pc));
}

void compile_unit(Compiler *compiler, Unit *unit, const EntrySample *sample) {
  ASSERT(!unit->code && !unit->is_disabled);
  Translation translation = {};
  Error error;
  unit->compile_count++;
  format_unit_name(unit);
  unit->profile_version = compiler->profile_version;
  if (translate_unit(compiler, unit, sample, &translation, &error)) {
    disable_unit(compiler, unit, error.message);
  } else if (!adopt_translation(compiler, unit, &translation)) {
    ir_free_code(translation.code);
    disable_unit(compiler, unit, "there was no metadata space for its code");
  }
  VECTOR_FREE(nullptr, translation.classes);
}
