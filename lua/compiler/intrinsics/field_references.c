#include "compiler/intrinsics/field_references.h"

#include "binding/api/field_reference.h"
#include "compiler/intrinsics/reflection.h"

/* Takes the Field, as a light userdata, and the receiver. */
static int push_field_reference(lua_State *L) {
  const Field *field = lua_touserdata(L, 1);
  replace_with_field_reference(L, get_binding(field->member.owner->universe), field);
  return 1;
}

static bool is_value_access(const LuaProto *proto, Instruction instruction, int index) {
  if (instruction.opcode == OP_GETFIELD) return is_constant_named(proto, instruction.c, "value");
  return instruction.opcode == OP_SETFIELD && (instruction.k || instruction.c != index) &&
         is_constant_named(proto, instruction.b, "value");
}

/* The results of an instruction with several cases would meet in one register. */
static bool has_one_case(const Frame *frame) {
  return !frame->resumed_case && !(frame->pending_cases && frame->pending_cases->pc == frame->pc);
}

bool translate_reference_accessor(Translator *t, const Call *call, LuaValue callee) {
  const Field *const *resolved = get_closure_state(t, callee, is_reference_accessor_function);
  if (!resolved) return false;
  const Field *field = *resolved;
  if (!field) exit_instruction(t, EXIT_UNLINKED);
  const Operand *receiver = check_accessor_receiver(t, call, field, field->member.owner, 0);
  IrValue *object = receiver ? receiver->object : ir_null(t->ir);
  bool is_replaced = t->compiler->inlines_calls && field->member.owner->kind != CLASS_STRUCT &&
                     has_one_case(t->frame) && has_only_uses(t, call, is_value_access);
  report_reflective_call(t, "ref accessor", 1,
                         is_replaced                  ? nullptr
                         : t->compiler->inlines_calls ? "the reference escapes"
                                                      : "inlining is off");
  if (is_replaced) {
    IrValue *components[] = {emit_integer(t, TAG_FIELD_REFERENCE), emit_pointer(t, field), object};
    Operand *reference = assemble_operand(t, (StaticType){.kind = TYPE_MIXED}, components);
    reference->has_type_case = true;
    set_result(t, call, reference);
    return true;
  }
  const Operand *arguments[] = {make_constant(t, make_value(TAG_POINTER, field)),
                                receiver ? to_lua_value(t, receiver) : make_nil(t)};
  emit_c_function_call(t, make_value(TAG_C_FUNCTION, (void *)push_field_reference), arguments, 2, 0);
  set_result(t, call, load_slot(t, get_transfer_address(t, 0)));
  return true;
}

bool is_field_reference(const Translator *t, const Operand *receiver) {
  return (receiver->type.kind == TYPE_MIXED && get_known_tag(receiver) == TAG_FIELD_REFERENCE) ||
         receiver->metatable == t->compiler->binding->metatables[USERDATA_FIELD_REFERENCE];
}

typedef struct ReferenceTarget {
  const Field *field; /* nullptr unless it is guarded */
  IrValue *field_address, *object;
} ReferenceTarget;

static ReferenceTarget find_userdata_target(Translator *t, const Operand *reference) {
  size_t receiver_offset = get_user_value_offset(FIELD_REFERENCE_RECEIVER);
  size_t field_offset = get_userdata_memory_offset(FIELD_REFERENCE_USER_VALUES);
  const Operand *receiver =
      load_slot(t, make_address(reference->bits, receiver_offset, IR_MEMORY_I64, IR_ALIAS_IMMUTABLE));
  IrAddress address = make_address(reference->bits, field_offset, IR_MEMORY_I64, IR_ALIAS_IMMUTABLE);
  LuaValue sample;
  bool has_sample = get_sample(reference, &sample) && value_has_metatable(&sample, reference->metatable);
  const Field *field = has_sample ? *(const Field **)get_userdata_memory(sample.value.pointer) : nullptr;
  if (!field || !t->compiler->inlines_calls || !speculate_field(t, address, field))
    return (ReferenceTarget){nullptr, ir_load(t->ir, address), find_object(t, receiver)};
  if (member_is_static(&field->member)) return (ReferenceTarget){field, nullptr, nullptr};
  if (field->member.owner->kind != CLASS_PLAIN) exit_instruction(t, EXIT_MEMBER);
  return (ReferenceTarget){field, nullptr, load_userdata_object(t, receiver->bits)};
}

static ReferenceTarget find_target(Translator *t, const Operand *reference, int key_register) {
  LuaValue key;
  if (!get_constant(specialize_identity(t, key_register), &key) || key.tag != TAG_SHORT_STRING ||
      !string_view_equals(get_value_text(&key), string_view_of("value")))
    exit_instruction(t, EXIT_MEMBER);
  if (reference->metatable) return find_userdata_target(t, reference);
  RawValue field;
  ir_get_constant(reference->bits, &field.integer);
  return (ReferenceTarget){field.pointer, nullptr, reference->object};
}

static const Operand *get_target_receiver(Translator *t, ReferenceTarget target) {
  return make_object(t, target.object, target.field->member.owner, false);
}

const Operand *load_reference_value(Translator *t, const Operand *reference, int key_register) {
  ReferenceTarget target = find_target(t, reference, key_register);
  return target.field ? load_field(t, get_target_receiver(t, target), target.field)
                      : emit_field_load_call(t, target.field_address, target.object);
}

void store_reference_value(Translator *t, const Operand *reference, int key_register, int value_register) {
  ReferenceTarget target = find_target(t, reference, key_register);
  if (target.field)
    store_field_register(t, get_target_receiver(t, target), target.field, value_register);
  else
    emit_field_store_call(t, target.field_address, target.object, get_register(t, value_register));
}
