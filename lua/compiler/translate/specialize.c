/* Speculation on the profile: a chain of tests, one for each case that a register has had, which ends in a guard. */
#include "binding/api/reflected_member.h"
#include "compiler/translate/translator.h"

typedef struct Choice {
  Case chosen;
  IrBlock *next_case; /* nullptr if this is the last */
  uint32_t reason;
} Choice;

static void guard_choice(Translator *t, const Choice *choice, IrValue *condition) {
  if (!choice->next_case) {
    emit_guard(t, condition, choice->reason);
    return;
  }
  IrBlock *matched = ir_create_block(t->ir);
  ir_branch(t->ir, condition, matched, choice->next_case);
  ir_begin_block(t->ir, matched);
}

static Class *get_case_class(Case observed) {
  return ((const ClassProxy *)get_userdata_memory(observed.detail))->klass;
}

bool is_array_view(const Translator *t, const Operand *operand) {
  return operand->metatable == t->compiler->binding->metatables[USERDATA_INLINE_ARRAY];
}

static bool is_case_possible(const Translator *t, const Operand *operand, Granularity granularity, Case observed) {
  if (!is_case_alive(t->compiler, granularity, observed)) return false;
  if (granularity == BY_CLASS) {
    const Class *klass = get_case_class(observed);
    if (operand->type.klass) return klass->shape && class_is_subtype(klass, operand->type.klass);
    return is_array_view(t, operand) ? klass->element != nullptr : klass->kind == CLASS_STRUCT;
  }
  int tag = get_known_tag(operand);
  return granularity != BY_TYPE || tag < 0 || tag == observed.tag || (tag == TAG_TRUE && observed.tag == TAG_FALSE) ||
         (tag == TAG_OBJECT && observed.tag == TAG_USERDATA);
}

int count_cases(const Translator *t, int pc, int index, Granularity granularity) {
  const Observation *observation = find_observation(t->frame->function, pc, index, granularity);
  return observation ? (int)observation->cases.count : 0;
}

/* Returns how many there are. */
static int list_cases(Translator *t, int index, Granularity granularity, Case cases[static MAX_CASES]) {
  const Observation *observation = find_observation(t->frame->function, t->frame->pc, index, granularity);
  int count = 0;
  for (size_t i = 0; observation && i < observation->cases.count; i++)
    if (is_case_possible(t, get_register(t, index), granularity, observation->cases.items[i]))
      cases[count++] = observation->cases.items[i];
  return count;
}

/* The cases of a method's receiver stay apart until its call, if that is near, so that the class is tested once. */
static int find_join_pc(const Frame *frame) {
  enum { MAX_DUPLICATED_INSTRUCTIONS = 12 };
  int pc = frame->next_pc - 1;
  Instruction self = decode_instruction(frame->proto, pc);
  for (int i = 1; self.opcode == OP_SELF && i <= MAX_DUPLICATED_INSTRUCTIONS; i++) {
    Instruction call = decode_instruction(frame->proto, pc + i);
    if (call.opcode == OP_CALL || call.opcode == OP_TAILCALL) return call.a == self.a ? pc + i + 1 : pc + 1;
  }
  return pc + 1;
}

static IrBlock *defer_case(Translator *t, int index, Granularity granularity, int case_index) {
  Frame *frame = t->frame;
  PendingCase *pending = ir_allocate_memory(t->ir, sizeof *pending);
  *pending = (PendingCase){frame->pending_cases,
                           capture_edge(t, ir_create_block(t->ir)),
                           frame->next_pc - 1,
                           find_join_pc(frame),
                           index,
                           case_index,
                           granularity};
  frame->pending_cases = pending;
  return pending->edge.block;
}

/* Returns how many cases there are. `guess` is used if nothing is known, and may be nullptr. */
static int gather_cases(Translator *t, int index, Granularity granularity, const Case *guess,
                        Case cases[static MAX_CASES]) {
  LuaValue sample;
  int count = list_cases(t, index, granularity, cases);
  if (!count && get_sample(get_register(t, index), &sample)) {
    record_value(t->compiler, t->frame->function, t->frame->pc, index, granularity, sample);
    count = list_cases(t, index, granularity, cases);
  }
  if (!count && guess) cases[count++] = *guess;
  return count;
}

/* The index of the case that is being resumed for this register, else -1. */
static int get_resumed_index(const Translator *t, int index, Granularity granularity) {
  const PendingCase *resumed = t->frame->resumed_case;
  return resumed && resumed->register_index == index && resumed->granularity == granularity ? resumed->case_index : -1;
}

static Choice choose_case(Translator *t, int index, Granularity granularity, const Case *guess) {
  uint32_t reason = add_exit_detail((ExitReason)granularity, index);
  Case cases[MAX_CASES];
  int count = gather_cases(t, index, granularity, guess, cases), chosen = get_resumed_index(t, index, granularity);
  if (chosen < 0) chosen = 0;
  if (chosen >= count) exit_instruction(t, reason);
  bool has_more = chosen + 1 < count && ir_is_reachable(t->ir);
  return (Choice){cases[chosen], has_more ? defer_case(t, index, granularity, chosen + 1) : nullptr, reason};
}

/* For cases that one word tells apart. All the tests precede the code of the cases, so that only the one that succeeds
   takes its branch. */
static Case dispatch_on_key(Translator *t, int index, Granularity granularity, const Case *guess, IrValue *key,
                            int64_t (*get_key)(Case)) {
  uint32_t reason = add_exit_detail((ExitReason)granularity, index);
  Case cases[MAX_CASES];
  int count = gather_cases(t, index, granularity, guess, cases),
      resumed_index = get_resumed_index(t, index, granularity);
  if (!count || resumed_index >= count) exit_instruction(t, reason);
  if (resumed_index >= 0) return cases[resumed_index];
  for (int i = 0; i + 1 < count && ir_is_reachable(t->ir); i++) {
    IrBlock *next_test = ir_create_block(t->ir);
    ir_branch(t->ir, compare_with(t, IR_EQ, key, get_key(cases[i])), defer_case(t, index, granularity, i), next_test);
    ir_begin_block(t->ir, next_test);
  }
  emit_guard(t, compare_with(t, IR_EQ, key, get_key(cases[count - 1])), reason);
  return cases[count - 1];
}

static int64_t get_case_shape(Case observed) { return get_case_class(observed)->shape; }
static int64_t get_case_proxy(Case observed) { return (intptr_t)get_userdata_memory(observed.detail); }
static Method *get_case_method(Case observed) {
  return ((const MethodBinding *)get_userdata_memory(observed.detail))->method;
}
static int64_t get_case_member(Case observed) { return (intptr_t)get_case_method(observed); }

/* Every register of the frame that holds the value learns of it. */
static const Operand *refine_register(Translator *t, int index, const Operand *refined) {
  const Operand **registers = t->frame->registers, *operand = get_register(t, index);
  Operand *copy = copy_operand(t, refined);
  copy->origin = operand->origin;
  if (!copy->has_sample) copy->has_sample = get_sample(operand, &copy->sample);
  for (int i = 0; i < t->frame->register_count; i++)
    if (registers[i] == operand) registers[i] = copy;
  t->snapshot = nullptr;
  return registers[index] = copy;
}

static bool is_object_metatable(const Translator *t, const void *metatable) {
  UserdataType kind = find_userdata_type(t->compiler, metatable);
  return kind == USERDATA_OBJECT || kind == USERDATA_ARRAY;
}

/* The class of a constant's object is known. */
static const Operand *unwrap_userdata(Translator *t, const Operand *userdata) {
  Universe *universe = get_universe(t->compiler);
  IrValue *object = load_userdata_object(t, userdata->bits);
  LuaValue value;
  if (!get_constant(userdata, &value)) return make_object(t, object, universe->object, false);
  Class *klass = class_of(universe, get_value_object(t->compiler, value));
  depend_on_class(t, klass);
  return make_object(t, object, klass, true);
}

static const Operand *require_userdata(Translator *t, const Choice *choice, const Operand *operand) {
  bool is_object = is_object_metatable(t, choice->chosen.detail);
  if (is_object && operand->type.kind == TYPE_MIXED) {
    IrValue *object = find_object(t, operand);
    guard_choice(t, choice, is_not_null(t, object));
    return make_object(t, object, get_universe(t->compiler)->object, false);
  }
  guard_choice(t, choice, compare_with(t, IR_EQ, operand->tag, TAG_USERDATA));
  IrValue *metatable = load_word(t, operand->bits, USERDATA_METATABLE_OFFSET, IR_ALIAS_IMMUTABLE);
  guard_choice(t, choice, is_pointer_equal(t, metatable, choice->chosen.detail));
  if (is_object) return unwrap_userdata(t, operand);
  Operand *userdata = copy_operand(t, make_tagged(t, emit_integer(t, TAG_USERDATA), operand->bits));
  userdata->metatable = choice->chosen.detail;
  userdata->has_type_case = true;
  return userdata;
}

static const Operand *require_type(Translator *t, const Choice *choice, const Operand *operand) {
  uint8_t tag = choice->chosen.tag;
  if (tag == TAG_USERDATA) return require_userdata(t, choice, operand);
  IrValue *tested =
      tag == TAG_FALSE ? emit_with_constant(t, IR_AND, operand->tag, ~(TAG_TRUE ^ TAG_FALSE)) : operand->tag;
  guard_choice(t, choice, compare_with(t, IR_EQ, tested, tag));
  switch (tag) {
  case TAG_NIL: return make_nil(t);
  case TAG_FALSE: return make_boolean(t, compare_with(t, IR_EQ, operand->tag, TAG_TRUE));
  case TAG_INTEGER: return make_integer(t, operand->bits);
  case TAG_FLOAT: return make_float(t, ir_unary(t->ir, IR_BITS_TO_F64, operand->bits));
  default: return make_tagged(t, emit_integer(t, tag), operand->bits);
  }
}

const Operand *specialize_type(Translator *t, int index, uint8_t likely_tag) {
  const Operand *operand = get_register(t, index);
  if (operand->type.kind < TYPE_TAGGED || operand->has_type_case) return operand;
  if (operand->metatable) /* a constant */
    return is_object_metatable(t, operand->metatable) ? refine_register(t, index, unwrap_userdata(t, operand))
                                                      : operand;
  int tag = get_known_tag(operand);
  if (operand->type.kind == TYPE_TAGGED && tag != TAG_USERDATA && tag >= 0 && (tag & TAG_TYPE_MASK) > LUA_TNUMBER)
    return operand;
  if (tag == TAG_POINTER) return operand;
  Case guess = {likely_tag, likely_tag == TAG_USERDATA ? t->compiler->binding->metatables[USERDATA_OBJECT] : nullptr};
  Choice choice = choose_case(t, index, BY_TYPE, &guess);
  Operand *refined = copy_operand(t, require_type(t, &choice, operand));
  refined->has_type_case = true;
  return refine_register(t, index, refined);
}

const Operand *specialize_number(Translator *t, int index, uint8_t likely_tag) {
  const Operand *operand = specialize_type(t, index, likely_tag);
  if (operand->type.kind != TYPE_INTEGER && operand->type.kind != TYPE_FLOAT) exit_instruction(t, EXIT_METAMETHOD);
  return operand;
}

/* The entry has observations of its own, apart from those of the instruction at the same pc. */
void specialize_entry_register(Translator *t, int index) {
  Frame *frame = t->frame;
  const Operand *operand = get_register(t, index);
  record_value(t->compiler, frame->function, frame->pc, index, BY_ENTRY_TYPE, operand->sample);
  const Observation *observation = find_observation(frame->function, frame->pc, index, BY_ENTRY_TYPE);
  if (!observation || observation->cases.count != 1) return;
  Choice choice = {observation->cases.items[0], nullptr, add_exit_detail(EXIT_ENTRY_TYPE, index)};
  Operand *refined = copy_operand(t, require_type(t, &choice, operand));
  refined->has_type_case = true;
  refine_register(t, index, refined);
}

/* Class hierarchy analysis: code that depends on a class is discarded when that gets its first subclass. */
static bool has_only_exact_instances(Translator *t, const Class *klass) {
  if (klass->element) return !class_is_reference(klass->element) || has_only_exact_instances(t, klass->element);
  depend_on_class(t, klass);
  return klass->kind == CLASS_PLAIN && !klass->subtypes && klass != klass->universe->object;
}

const Operand *make_receiver(Translator *t, IrValue *object, Class *klass) {
  return make_object(t, object, klass, has_only_exact_instances(t, klass));
}

const Operand *specialize_class(Translator *t, int index) {
  const Operand *operand = get_register(t, index);
  if (operand->type.is_exact) return operand;
  emit_guard(t, is_not_null(t, operand->object), EXIT_NIL);
  Class *klass = operand->type.klass;
  if (!klass->shape || !klass->embedder_data || !has_only_exact_instances(t, klass)) {
    bool can_guess =
        klass->shape && klass->embedder_data && klass != klass->universe->object && !(klass->modifiers & MOD_ABSTRACT);
    Case guess = {TAG_USERDATA, can_guess ? userdata_from_memory(klass->embedder_data, CLASS_USER_VALUES) : nullptr};
    IrValue *shape = ir_unary(t->ir, IR_SHAPE, operand->object);
    klass = get_case_class(dispatch_on_key(t, index, BY_CLASS, can_guess ? &guess : nullptr, shape, get_case_shape));
  }
  depend_on_class(t, klass);
  return refine_register(t, index, make_object(t, operand->object, klass, true));
}

static Class *specialize_view_class(Translator *t, int index) {
  size_t offset = get_userdata_memory_offset(VIEW_USER_VALUES) + offsetof(StructView, class_proxy);
  IrValue *class_proxy = load_word(t, get_register(t, index)->bits, offset, IR_ALIAS_IMMUTABLE);
  return get_case_class(dispatch_on_key(t, index, BY_CLASS, nullptr, class_proxy, get_case_proxy));
}

const Operand *specialize_struct(Translator *t, int index) {
  const Operand *operand = specialize_type(t, index, TAG_TABLE);
  if (find_userdata_type(t->compiler, operand->metatable) != USERDATA_STRUCT) return operand;
  return refine_register(t, index, unwrap_view(t, operand->bits, specialize_view_class(t, index)));
}

const Operand *specialize_array_view(Translator *t, int index) {
  const Operand *userdata = get_register(t, index);
  if (!userdata->view_class) {
    Operand *refined = copy_operand(t, userdata);
    refined->view_class = specialize_view_class(t, index);
    userdata = refine_register(t, index, refined);
  }
  depend_on_class(t, userdata->view_class);
  Operand *array = copy_operand(t, unwrap_view(t, userdata->bits, userdata->view_class->element));
  array->type.length = VARIABLE_LENGTH;
  return array;
}

static const Operand *require_prototype(Translator *t, const Choice *choice, const Operand *operand) {
  FunctionInfo *function = (FunctionInfo *)choice->chosen.detail;
  if (!retain_function(t->compiler, t->unit->key.function, function))
    ir_abort(t->ir, "there was no memory to compile it");
  guard_choice(t, choice, compare_with(t, IR_EQ, operand->tag, TAG_LUA_CLOSURE));
  IrValue *proto = load_word(t, operand->bits, CLOSURE_PROTO_OFFSET, IR_ALIAS_IMMUTABLE);
  bool is_original = choice->chosen.tag == TAG_PROTOTYPE;
  guard_choice(
      t, choice,
      is_pointer_equal(t, proto, is_original ? function->proto : function->instrumented[STUBS_IN_LOOPS_AND_ENTRY]));
  Operand *closure = copy_operand(t, make_tagged(t, emit_integer(t, TAG_LUA_CLOSURE), operand->bits));
  closure->function = function;
  return closure;
}

static const Operand *require_match_iterator(Translator *t, const Choice *choice, const Operand *operand) {
  guard_choice(t, choice, compare_with(t, IR_EQ, operand->tag, TAG_C_CLOSURE));
  IrValue *function = load_word(t, operand->bits, C_CLOSURE_FUNCTION_OFFSET, IR_ALIAS_IMMUTABLE);
  guard_choice(t, choice, is_pointer_equal(t, function, (void *)t->compiler->match_iterator));
  Operand *iterator = copy_operand(t, make_tagged(t, emit_integer(t, TAG_C_CLOSURE), operand->bits));
  iterator->is_match_iterator = true;
  return iterator;
}

const Operand *specialize_identity(Translator *t, int index) {
  const Operand *operand = get_register(t, index);
  LuaValue value;
  if (operand->function || operand->is_match_iterator || get_constant(operand, &value)) return operand;
  if (operand->type.kind < TYPE_TAGGED) exit_instruction(t, EXIT_METAMETHOD);
  Choice choice = choose_case(t, index, BY_IDENTITY, nullptr);
  if (choice.chosen.tag == TAG_PROTOTYPE || choice.chosen.tag == TAG_ENTRY_PROTOTYPE)
    return refine_register(t, index, require_prototype(t, &choice, operand));
  if (choice.chosen.tag == TAG_MATCH_ITERATOR)
    return refine_register(t, index, require_match_iterator(t, &choice, operand));
  value = make_value(choice.chosen.tag, choice.chosen.detail);
  guard_choice(t, &choice, compare_with(t, IR_EQ, operand->tag, value.tag));
  guard_choice(t, &choice, is_pointer_equal(t, operand->bits, value.value.pointer));
  guard_alive(t, value);
  return refine_register(t, index, copy_operand(t, make_constant(t, value)));
}

Method *specialize_method(Translator *t, int index) {
  const Operand *operand = get_register(t, index);
  LuaValue value;
  if (operand->method) return operand->method;
  if (get_constant(operand, &value))
    return ((const ReflectedMember *)get_userdata_memory(value.value.pointer))->method_binding->method;
  size_t offset = get_userdata_memory_offset(REFLECTED_MEMBER_USER_VALUES) + offsetof(ReflectedMember, member);
  IrValue *member = load_word(t, operand->bits, offset, IR_ALIAS_IMMUTABLE);
  Operand *refined = copy_operand(t, operand);
  refined->method = get_case_method(dispatch_on_key(t, index, BY_METHOD, nullptr, member, get_case_member));
  depend_on_class(t, refined->method->member.owner); /* so that no other member can get this address */
  return refine_register(t, index, refined)->method;
}
