/* vm:array with a length. */
#include "binding/api/array.h"
#include "compiler/intrinsics/intrinsics.h"
#include "compiler/translate/linkage.h"
#include "model/limits.h"

static void translate_array(Translator *t, const Call *call, const Intrinsic *) {
  const Operand *runtime = specialize_type(t, get_argument_register(t, call, 0), TAG_USERDATA);
  if (find_userdata_type(t->compiler, runtime->metatable) != USERDATA_RUNTIME) exit_instruction(t, EXIT_CONVERSION);
  Class *klass = link_type(t, get_argument_register(t, call, 1), nullptr)->array_class;
  if (!klass || !klass->shape || !klass->embedder_data) exit_instruction(t, EXIT_UNLINKED);
  const Operand *length = specialize_type(t, get_argument_register(t, call, 2), TAG_INTEGER);
  if (length->type.kind != TYPE_INTEGER || class_has_pointers(klass->element) ||
      (klass->element->kind == CLASS_STRUCT && klass->element->instance_template))
    exit_instruction(t, EXIT_CONVERSION);
  const Shape *shape = &klass->universe->heap->shapes[klass->shape];
  size_t max_length = klass->universe->options.young / (shape->element_bytes + 1);
  emit_guard(
      t,
      compare_with(t, IR_BELOW, length->bits, max_length < MAX_ARRAY_LENGTH ? (int64_t)max_length : MAX_ARRAY_LENGTH),
      EXIT_RANGE);
  IrValue *bytes = emit_with_constant(t, IR_MUL, length->bits, shape->element_bytes);
  bytes = emit_with_constant(t, IR_ADD, bytes, shape->bytes + OBJECT_ALIGNMENT - 1);
  IrValue *array =
      ir_allocate(t->ir, (uint64_t)klass->shape << HEADER_SHAPE_SHIFT,
                  emit_with_constant(t, IR_AND, bytes, -OBJECT_ALIGNMENT), get_snapshot(t), EXIT_COLLECTION);
  ir_store(t->ir, make_address(array, offsetof(Array, length), IR_MEMORY_U32, IR_ALIAS_IMMUTABLE), length->bits);
  depend_on_class(t, klass);
  set_result(t, call, make_object(t, array, klass, true));
}

const Intrinsic array_intrinsics[] = {{.function = array_new, .translate = translate_array}, {}};
