/* Class:is_instance and Class:cast, of an object or nil. */
#include "binding/api/class.h"
#include "compiler/intrinsics/intrinsics.h"
#include "compiler/translate/linkage.h"

static Class *get_receiver_class(Translator *t, const Call *call) {
  int index = get_argument_register(t, call, 0);
  if (find_userdata_type(t->compiler, specialize_type(t, index, TAG_USERDATA)->metatable) != USERDATA_CLASS)
    exit_instruction(t, EXIT_CONVERSION);
  return link_type(t, index, nullptr);
}

static const Operand *get_tested_value(Translator *t, const Call *call) {
  const Operand *value = specialize_type(t, get_argument_register(t, call, 1), TAG_USERDATA);
  if (value->type.kind != TYPE_OBJECT && value->type.kind != TYPE_NIL) exit_instruction(t, EXIT_CONVERSION);
  return value;
}

static IrValue *test_instance(Translator *t, const Operand *value, const Class *type) {
  if (value->type.kind == TYPE_NIL) return emit_integer(t, false);
  if (class_is_subtype(value->type.klass, type)) return is_not_null(t, value->object);
  if (value->type.is_exact) return emit_integer(t, false);
  depend_on_class(t, type);
  IrVariable *result = create_initialized_variable(t, emit_integer(t, false));
  IrBlock *join = begin_if(t, is_not_null(t, value->object), false);
  IrValue *shape = ir_unary(t->ir, IR_SHAPE, value->object);
  ir_write_variable(t->ir, result, CALL_PURE_HELPER(t, is_shape_of_subtype, IR_I64, shape, emit_pointer(t, type)));
  end_if(t, join);
  return ir_read_variable(t->ir, result);
}

static void translate_is_instance(Translator *t, const Call *call, const Intrinsic *) {
  const Class *type = get_receiver_class(t, call);
  set_result(t, call, make_boolean(t, test_instance(t, get_tested_value(t, call), type)));
}

static void translate_cast(Translator *t, const Call *call, const Intrinsic *) {
  Class *type = get_receiver_class(t, call);
  const Operand *value = get_tested_value(t, call);
  if (value->type.kind == TYPE_OBJECT) guard_instance(t, value, type, EXIT_CONVERSION);
  set_result(t, call, value);
}

const Intrinsic type_test_intrinsics[] = {
    {.function = class_test_instance, .translate = translate_is_instance},
    {.function = class_cast, .translate = translate_cast},
    {},
};
