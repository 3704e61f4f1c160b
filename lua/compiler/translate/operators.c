/* Operators on objects and structs, which call the methods that binding/api/operators.c would choose.

   If such a method exits, the interpreter runs the instruction again, with a stand-in for one operand whose metamethod
   resumes the method: see exits.c. */
#include "binding/api/member_access.h"
#include "binding/marshal/callable.h"
#include "compiler/translate/calls.h"

static bool is_instance(const Operand *operand) {
  return (operand->type.kind == TYPE_OBJECT || operand->type.kind == TYPE_STRUCT) && !is_array(operand);
}

bool holds_instance(Translator *t, int index, uint8_t likely_tag) {
  specialize_type(t, index, likely_tag);
  return is_instance(specialize_struct(t, index));
}

/* A scratch register has no profile, so an operand is specialized completely before it moves to one. */
static const Operand *specialize_operand(Translator *t, int index) {
  const Operand *operand = specialize_struct(t, index);
  return operand->type.kind == TYPE_OBJECT ? specialize_class(t, index) : operand;
}

/* Returns nil if the operand has no such method. */
static LuaValue link_operator(Translator *t, const Operand *operand, AccessMode mode, Metamethod metamethod) {
  if (!is_instance(operand)) return (LuaValue){};
  Class *klass = operand->type.klass;
  const LuaString *name = get_metamethod_name(t->compiler->L, metamethod);
  depend_on_class(t, klass);
  if (!class_has_method_named(klass, get_string_text(name), mode == ACCESS_STATIC)) return (LuaValue){};
  const void *closure = klass->embedder_data ? find_method_closure(klass->embedder_data, mode, name) : nullptr;
  if (!closure) exit_instruction(t, EXIT_UNLINKED);
  return make_value(TAG_C_CLOSURE, closure);
}

/* No closure may see the stand-in, and storing the result must not exit. */
static void require_private_register(Translator *t, int index) {
  const Frame *frame = t->frame;
  if (find_cell(frame, frame->registers, index) || is_register_in_memory(frame, index))
    exit_instruction(t, EXIT_METAMETHOD);
}

static const Operand *call_operator(Translator *t, LuaValue function, int replaced_register,
                                    const Operand *const *arguments, int count) {
  if (is_nil_value(&function)) exit_instruction(t, EXIT_METAMETHOD);
  require_private_register(t, replaced_register);
  int first = 0;
  for (int i = count; i-- > 0;) first = load_scratch_register(t, count - 1 - i, arguments[i]);
  t->frame->replaced_register = replaced_register;
  if (!translate_method_call(t, &(Call){first, first, count, first, 1, NO_PC}, function))
    exit_instruction(t, EXIT_FUNCTION);
  return get_register(t, first);
}

const Operand *apply_unary_operator(Translator *t, Metamethod metamethod, Instruction instruction) {
  require_private_register(t, instruction.a);
  const Operand *operand = specialize_operand(t, instruction.b);
  LuaValue function = link_operator(t, operand, ACCESS_INSTANCE, metamethod);
  if (is_nil_value(&function)) function = link_operator(t, operand, ACCESS_STATIC, metamethod);
  return call_operator(t, function, instruction.b, &operand, 1);
}

static bool is_commutative(Metamethod metamethod) {
  return metamethod == METAMETHOD_ADD || metamethod == METAMETHOD_MUL ||
         (metamethod >= METAMETHOD_BAND && metamethod <= METAMETHOD_BXOR);
}

const Operand *apply_binary_operator(Translator *t, Metamethod metamethod, int first_register, int second_register,
                                     bool is_flipped) {
  const Operand *operands[2];
  operands[is_flipped] = specialize_operand(t, first_register);
  operands[!is_flipped] = specialize_operand(t, second_register);
  const Operand *left = operands[0], *right = operands[1];
  if (!is_instance(left)) {
    if (left->type.kind != TYPE_INTEGER && left->type.kind != TYPE_FLOAT) exit_instruction(t, EXIT_METAMETHOD);
    IrValue *address = emit_pointer(t, locate_type_metatable(t->compiler->L, LUA_TNUMBER));
    emit_guard(t, is_pointer_equal(t, load_word(t, address, 0, IR_ALIAS_IMMUTABLE), nullptr), EXIT_METAMETHOD);
  }
  LuaValue function = link_operator(t, left, ACCESS_INSTANCE, metamethod);
  for (int i = 0; i < 2 && is_nil_value(&function); i++)
    function = link_operator(t, operands[i], ACCESS_STATIC, metamethod);
  if (is_nil_value(&function) && !is_instance(left) && is_commutative(metamethod)) {
    function = link_operator(t, right, ACCESS_INSTANCE, metamethod);
    operands[0] = right, operands[1] = left;
  }
  return call_operator(t, function, first_register, operands, 2);
}

/* The instruction after it has the operands as the source does. */
const Operand *apply_arithmetic_operator(Translator *t, Instruction instruction) {
  Instruction fallback = decode_instruction(t->frame->proto, t->frame->pc + 1);
  require_private_register(t, instruction.a);
  int second = fallback.opcode == OP_MMBIN
                   ? fallback.b
                   : load_scratch_register(t, 0,
                                           fallback.opcode == OP_MMBINI
                                               ? make_integer(t, emit_integer(t, fallback.signed_b))
                                               : make_constant(t, proto_get_constant(t->frame->proto, fallback.b)));
  return apply_binary_operator(t, (Metamethod)fallback.c, fallback.a, second, fallback.k);
}

const Operand *apply_index_operator(Translator *t, int receiver_register, int key_register, int value_register) {
  Instruction instruction = decode_instruction(t->frame->proto, t->frame->pc);
  bool is_store = instruction.opcode == OP_SETTABLE || instruction.opcode == OP_SETI;
  if (!is_store && instruction.opcode != OP_GETTABLE && instruction.opcode != OP_GETI) exit_instruction(t, EXIT_MEMBER);
  if (!is_store) require_private_register(t, instruction.a);
  const Operand *arguments[] = {get_register(t, receiver_register), get_register(t, key_register),
                                is_store ? specialize_operand(t, value_register) : nullptr};
  LuaValue function =
      link_operator(t, arguments[0], ACCESS_INSTANCE, is_store ? METAMETHOD_NEWINDEX : METAMETHOD_INDEX);
  return call_operator(t, function, receiver_register, arguments, 2 + is_store);
}

void apply_call_operator(Translator *t, const Call *call) {
  if (call->end_pc != NO_PC || call->first_argument != call->function + 1) exit_instruction(t, EXIT_METAMETHOD);
  LuaValue function = link_operator(t, specialize_operand(t, call->function), ACCESS_INSTANCE, METAMETHOD_CALL);
  Call with_receiver = skip_arguments(t, call, -1);
  if (!translate_method_call(t, &with_receiver, function)) exit_instruction(t, EXIT_METAMETHOD);
}
