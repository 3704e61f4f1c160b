/* `field:get`, `field:get_boxed` and `field:set`. A call site that has seen one field accesses it directly. Any other
   makes the interpreter's checks at each call, inline or in a helper. */
#include "binding/marshal/boxes.h"
#include "binding/marshal/field_access.h"
#include "compiler/intrinsics/reflection.h"
#include "compiler/intrinsics/variable_fields.h"
#include "reflect/access.h"

/* Returns a null address unless the field is one primitive or one reference of an initialized class. */
static inline FieldLocation locate_field(const Field *field, Object *object) {
  Class *owner = field->member.owner;
  if (LIKELY(!member_is_static(&field->member)))
    return object && field_is_plain_in(field, class_of(owner->universe, object))
               ? (FieldLocation){object_get_fields(object) + field->offset, object, nullptr}
               : (FieldLocation){};
  bool is_plain = owner->state == CLASS_INITIALIZED && !field_is_read_as_view(field);
  return is_plain ? (FieldLocation){field_get_static_address(field), nullptr, owner} : (FieldLocation){};
}

[[gnu::noinline]] static int64_t transfer_reference(Compiler *compiler, Object *object) {
  LuaValue *result = compiler->transfer;
  if (!object || is_plain_shape(get_universe(compiler), object_get_shape_index(object))) {
    *result = make_value(object ? TAG_OBJECT : TAG_NIL, object);
    return 0;
  }
  return transfer_object_value(compiler, object);
}

/* The helpers that load leave the value in the first transfer slot. Each may return HELPER_FAILED. */
static inline int64_t load_any_field(Compiler *compiler, const Field *field, Object *object) {
  const char *address = locate_field(field, object).address;
  if (UNLIKELY(!address)) return HELPER_FAILED;
  if (field->holds_reference) return transfer_reference(compiler, *(Object *const *)address);
  slot_load((StackSlot *)compiler->transfer, field->member.type.resolved->scalar, address);
  return 0;
}

[[gnu::noinline]] static int64_t store_reference(Compiler *compiler, Class *type, FieldLocation location,
                                                 LuaValue slot) {
  Object *object = get_value_object(compiler, slot);
  if (!object && !is_nil_value(&slot) && !(object = box_lua_value(compiler, type, slot.tag, slot.value.integer)))
    return HELPER_FAILED;
  Value value = value_from_reference(object);
  return value_is_assignable(type, &value) && value_store(type, location, &value) == ALBEDO_OK ? 0 : HELPER_FAILED;
}

/* The helpers that store take the value from the first transfer slot. */
static inline int64_t store_any_field(Compiler *compiler, const Field *field, Object *object) {
  FieldLocation location = locate_field(field, object);
  Class *type = field->member.type.resolved;
  if (UNLIKELY(!location.address)) return HELPER_FAILED;
  if (field->holds_reference) return store_reference(compiler, type, location, compiler->transfer[0]);
  return LIKELY(slot_store((StackSlot *)compiler->transfer, type->scalar, location.address)) ? 0 : HELPER_FAILED;
}

static inline bool may_access(const ReflectedMember *reflected, const Object *object, const Class *caller) {
  return LIKELY(reflected->skips_access_check) ||
         access_check(caller, reflected->member, object ? class_of(caller->universe, object) : nullptr) == ALBEDO_OK;
}

static int64_t load_reflected_field(Compiler *compiler, const ReflectedMember *reflected, Object *object,
                                    const Class *caller) {
  return may_access(reflected, object, caller) ? load_any_field(compiler, (Field *)reflected->member, object)
                                               : HELPER_FAILED;
}

static int64_t load_boxed_field(Compiler *compiler, const ReflectedMember *reflected, Object *object,
                                const Class *caller, int64_t form) {
  const Field *field = (Field *)reflected->member;
  Class *type = field->member.type.resolved;
  LuaValue *result = compiler->transfer;
  const char *address = locate_field(field, object).address;
  if (!address || load_reflected_field(compiler, reflected, object, caller) == HELPER_FAILED) return HELPER_FAILED;
  Object *box = field->holds_reference ? *(Object *const *)address : nullptr;
  if (is_boxed_primitive(type) && !(box = box_lua_value(compiler, type, result->tag, result->value.integer)))
    return HELPER_FAILED;
  if (form == RESULT_BOXED && box && class_of(type->universe, box)->kind == CLASS_BOX)
    *result = make_value(TAG_OBJECT, box);
  else if (is_boxed_primitive(type))
    slot_load((StackSlot *)result, get_box_scalar(type), object_get_fields(box));
  return 0;
}

static int64_t store_reflected_field(Compiler *compiler, const ReflectedMember *reflected, Object *object,
                                     const Class *caller) {
  const Field *field = (Field *)reflected->member;
  if (UNLIKELY(field->member.modifiers & MOD_FINAL) && field_check_final(field, reflected->accessible))
    return HELPER_FAILED;
  return may_access(reflected, object, caller) ? store_any_field(compiler, field, object) : HELPER_FAILED;
}

static void guard_success(Translator *t, IrValue *status) {
  emit_guard(t, compare_with(t, IR_NE, status, HELPER_FAILED), EXIT_MEMBER);
}

static constexpr uint64_t WRITES_FIELDS = 1U << ALIAS_FIELD;

const Operand *emit_field_load_call(Translator *t, IrValue *field, IrValue *object) {
  guard_success(t,
                CALL_HELPER(t, load_any_field, IR_I64, WRITES_TRANSFER, emit_pointer(t, t->compiler), field, object));
  return load_transferred_result(t, 0);
}

void emit_field_store_call(Translator *t, IrValue *field, IrValue *object, const Operand *value) {
  if (value->type.kind == TYPE_STRUCT) exit_instruction(t, EXIT_CONVERSION);
  transfer_result(t, 0, value);
  guard_success(t, CALL_HELPER(t, store_any_field, IR_I64, WRITES_FIELDS, emit_pointer(t, t->compiler), field, object));
}

bool speculate_field(Translator *t, IrAddress address, const Field *field) {
  if (has_instruction_flag(t, FLAG_VARIABLE_VALUE)) return false;
  depend_on_class(t, field->member.owner); /* so that no other field can get this address */
  emit_guard(t, is_pointer_equal(t, ir_load(t->ir, address), field),
             add_exit_detail(EXIT_SPECULATION, FLAG_VARIABLE_VALUE));
  return true;
}

/* The one field of this call site, which it guards; nullptr if the call is not inlined. */
static const Field *select_field(Translator *t, const Operand *reflected, const char *name) {
  LuaValue sample;
  bool has_sample = get_sample(reflected, &sample) && value_has_metatable(&sample, reflected->metatable);
  const Field *field =
      has_sample ? (Field *)((ReflectedMember *)get_userdata_memory(sample.value.pointer))->member : nullptr;
  IrAddress address = make_address(get_reflected_address(t, reflected), offsetof(ReflectedMember, member),
                                   IR_MEMORY_I64, IR_ALIAS_IMMUTABLE);
  const char *reason = !t->compiler->inlines_calls ? "inlining is off"
                       : field && (get_constant(reflected, &sample) || speculate_field(t, address, field))
                           ? nullptr
                           : "the field is not a constant";
  report_reflective_call(t, name, 1, reason);
  return reason ? nullptr : field;
}

/* Returns the receiver, or nullptr for a static field. */
static const Operand *check_field_use(Translator *t, const Call *call, const Field *field) {
  const Member *member = &field->member;
  depend_on_class(t, member->owner);
  if (member->owner->state != CLASS_INITIALIZED) exit_instruction(t, EXIT_UNLINKED);
  if (field->holds_reference != class_is_reference(member->type.resolved)) exit_instruction(t, EXIT_MEMBER);
  const Operand *receiver = member_is_static(member) ? nullptr : specialize_receiver(t, call->first_argument + 1);
  if (receiver && !class_is_subtype(receiver->type.klass, member->owner)) exit_instruction(t, EXIT_CONVERSION);
  guard_reflective_access(t, get_register(t, call->first_argument), member, receiver);
  return receiver;
}

/* The receiver's object, or null. It is specialized, so that the test of a userdata can leave a loop. */
static IrValue *find_receiver_object(Translator *t, const Call *call) {
  if (call->argument_count < 2) return ir_null(t->ir);
  const Operand *receiver = specialize_type(t, call->first_argument + 1, TAG_USERDATA);
  return receiver->type.kind == TYPE_OBJECT ? receiver->object : ir_null(t->ir);
}

static const Operand *load_variable_field(Translator *t, IrValue *reflected, IrValue *object, ResultForm form) {
  IrValue *compiler = emit_pointer(t, t->compiler), *caller = emit_pointer(t, t->frame->caller.klass);
  if (form == RESULT_BOXED || t->compiler->binding->reflection.boxes_values) {
    guard_success(t, CALL_HELPER(t, load_boxed_field, IR_I64, WRITES_TRANSFER, compiler, reflected, object, caller,
                                 emit_integer(t, form)));
    return load_transferred_result(t, 0);
  }
  IrVariable *tag = ir_create_variable(t->ir, IR_I64), *bits = ir_create_variable(t->ir, IR_I64);
  IrVariable *reference = create_initialized_variable(t, ir_null(t->ir));
  IrBlock *done = ir_create_block(t->ir);
  if (t->compiler->inlines_calls) try_load_primitive(t, reflected, object, tag, bits, done);
  guard_success(t, CALL_HELPER(t, load_reflected_field, IR_I64, WRITES_TRANSFER, compiler, reflected, object, caller));
  const Operand *value = load_transferred_result(t, 0);
  ir_write_variable(t->ir, tag, value->tag);
  ir_write_variable(t->ir, bits, value->bits);
  ir_write_variable(t->ir, reference, value->object);
  end_if(t, done);
  IrValue *components[] = {ir_read_variable(t->ir, tag), ir_read_variable(t->ir, bits),
                           ir_read_variable(t->ir, reference)};
  return assemble_operand(t, value->type, components);
}

static void store_variable_field(Translator *t, IrValue *reflected, IrValue *object, const Operand *value) {
  if (value->type.kind == TYPE_STRUCT) exit_instruction(t, EXIT_CONVERSION);
  IrBlock *done = ir_create_block(t->ir);
  if (t->compiler->inlines_calls) try_store_primitive(t, reflected, object, value, done);
  transfer_result(t, 0, value);
  guard_success(t, CALL_HELPER(t, store_reflected_field, IR_I64, WRITES_FIELDS, emit_pointer(t, t->compiler), reflected,
                               object, emit_pointer(t, t->frame->caller.klass)));
  end_if(t, done);
}

void translate_field_get(Translator *t, const Call *call, int form) {
  const Operand *reflected = get_register(t, call->first_argument);
  if (call->argument_count > 2) exit_instruction(t, EXIT_ARGUMENTS);
  if (form == RESULT_BOXED) report_reflective_call(t, "get_boxed", 1, "it models reflection that is never inlined");
  const Field *field = form == RESULT_BOXED ? nullptr : select_field(t, reflected, "get");
  if (field) {
    if (call->argument_count < 2 && !member_is_static(&field->member)) exit_instruction(t, EXIT_ARGUMENTS);
    set_result(t, call, load_field(t, check_field_use(t, call, field), field));
    return;
  }
  set_result(t, call, load_variable_field(t, get_reflected_address(t, reflected), find_receiver_object(t, call), form));
}

void translate_field_set(Translator *t, const Call *call, int) {
  const Operand *reflected = get_register(t, call->first_argument);
  int value_register = call->first_argument + 2;
  if (call->argument_count != 3) exit_instruction(t, EXIT_ARGUMENTS);
  const Field *field = select_field(t, reflected, "set");
  IrValue *address = get_reflected_address(t, reflected);
  if (field) {
    const Operand *receiver = check_field_use(t, call, field);
    if (field_check_final(field, true)) exit_instruction(t, EXIT_MEMBER);
    if (field->member.modifiers & MOD_FINAL)
      emit_guard(t, load_byte(t, address, offsetof(ReflectedMember, accessible), ALIAS_VARIABLE), EXIT_MEMBER);
    store_field_register(t, receiver, field, value_register);
  } else {
    IrValue *object = find_receiver_object(t, call);
    store_variable_field(t, address, object, get_register(t, value_register));
  }
  set_results(t, call, nullptr, 0);
}
