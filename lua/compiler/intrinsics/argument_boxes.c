#include "compiler/intrinsics/argument_boxes.h"

#include "binding/marshal/boxes.h"

/* The accessor's prologue. It leaves each primitive in the transfer slot of its parameter, or returns false. */
static int64_t unbox_arguments(Compiler *compiler, const Method *method, const Array *array) {
  for (int i = 0; i < method->parameter_count; i++) {
    const Class *type = method->parameters[i].resolved;
    if (!is_boxed_primitive(type)) continue;
    Value box = value_from_reference(((Object *const *)array->elements)[i]);
    RawValue word;
    if (!value_to_raw(type, &box, &word)) return false;
    slot_set_raw((StackSlot *)&compiler->transfer[i], type->scalar, word);
  }
  return true;
}

/* The accessor's epilogue. The result is in the first transfer slot. */
static int64_t box_result(const Compiler *compiler, const Class *type, Object *box) {
  return slot_store((StackSlot *)compiler->transfer, get_box_scalar(type), object_get_fields(box));
}

/* Under a profile, the box of such a type may be a shared one. */
static bool may_share_box(const Class *type) {
  return type->universe->jdk_profile && is_boxed_primitive(type) && type->primitive <= PRIMITIVE_LONG;
}

/* Integer.valueOf and its counterparts. Returns nullptr if the heap is at its limit. */
static Object *find_or_create_box(Class *type, int64_t bits) {
  Object *box;
  return value_box(type, (RawValue){.integer = bits}, &box) ? nullptr : box;
}

/* The accessor's epilogue, if the caller only unboxes the result. So a failure changes nothing. */
static int64_t box_discarded_result(const Compiler *compiler, Class *type) {
  RawValue raw = {};
  slot_store((StackSlot *)compiler->transfer, type->scalar == SCALAR_BOOL ? SCALAR_BOOL : SCALAR_I64, (char *)&raw);
  return find_or_create_box(type, raw.integer) != nullptr;
}

static IrValue *allocate_object_of(Translator *t, const Class *klass, size_t bytes) {
  if (!klass->shape) exit_instruction(t, EXIT_UNLINKED);
  return ir_allocate(t->ir, (uint64_t)klass->shape << HEADER_SHAPE_SHIFT, emit_integer(t, (int64_t)bytes),
                     get_snapshot(t), EXIT_COLLECTION);
}

static IrValue *allocate_box(Translator *t, const Class *type) {
  const Class *klass = get_box_class(type);
  return allocate_object_of(t, klass, klass->instance_bytes);
}

static IrAddress get_box_address(IrValue *box, const Class *type) {
  const Class *primitive = type->universe->primitives[get_box_class(type)->primitive];
  return make_address(box, sizeof(Object), get_memory_type(primitive), ALIAS_FIELD);
}

/* A value that no box can hold has a null element, and is passed as it is. */
static IrValue *box_argument(Translator *t, int index, Class *type) {
  const Operand *argument = convert_register(t, index, type);
  if (may_share_box(type)) {
    IrValue *box = CALL_HELPER(t, find_or_create_box, IR_REF, 1U << ALIAS_FIELD, emit_pointer(t, type), argument->bits);
    emit_guard(t, is_not_null(t, box), EXIT_CONVERSION);
    return box;
  }
  if (is_boxed_primitive(type)) {
    IrValue *box = allocate_box(t, type);
    ir_store(t->ir, get_box_address(box, type), argument->bits);
    return box;
  }
  bool has_box = class_is_reference(type) && argument->type.kind != TYPE_STRUCT &&
                 describe_operand(argument).kind != ALBEDO_FOREIGN;
  return has_box ? convert_for_store(t, index, type) : ir_null(t->ir);
}

static IrValue *create_argument_array(Translator *t, const Call *call, const Method *method) {
  int count = method->parameter_count;
  IrValue *elements[count + 1];
  for (int i = 0; i < count; i++) convert_register(t, call->first_argument + i, method->parameters[i].resolved);
  for (int i = 0; i < count; i++)
    elements[i] = box_argument(t, call->first_argument + i, method->parameters[i].resolved);
  IrValue *array = allocate_object_of(t, get_universe(t->compiler)->object->array_class,
                                      sizeof(Array) + (size_t)count * sizeof(Object *));
  ir_store(t->ir, make_address(array, offsetof(Array, length), IR_MEMORY_I64, IR_ALIAS_IMMUTABLE),
           emit_integer(t, count));
  for (int i = 0; i < count; i++) {
    size_t offset = offsetof(Array, elements) + (size_t)i * sizeof(Object *);
    ir_store(t->ir, make_address(array, offset, IR_MEMORY_REF, ALIAS_ELEMENT + SCALAR_NONE), elements[i]);
  }
  return array;
}

static const Operand *load_unboxed_argument(Translator *t, int index, const Class *type) {
  const Operand *slot = load_slot(t, get_transfer_address(t, index));
  if (type->scalar == SCALAR_BOOL) return make_boolean(t, compare_with(t, IR_EQ, slot->tag, TAG_TRUE));
  return get_memory_type(type) >= IR_MEMORY_F32 ? make_float(t, ir_unary(t->ir, IR_BITS_TO_F64, slot->bits))
                                                : make_integer(t, slot->bits);
}

static void check_signature(Translator *t, const Call *call, Method *method, ResultForm form) {
  if (call->argument_count != method->parameter_count || call->argument_count > MAX_TRANSFER_VALUES)
    exit_instruction(t, EXIT_ARGUMENTS);
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    const TypeReference *type = get_signature_type(method, i);
    if (type->by_reference || type->resolved->kind == CLASS_STRUCT) exit_instruction(t, EXIT_CONVERSION);
  }
  /* The interpreter boxes such a result only if it turns out to be a number or a boolean. */
  const Class *result_type = method->member.type.resolved;
  if (form == RESULT_BOXED && result_type->scalar == SCALAR_NONE && result_type->kind != CLASS_STRING &&
      may_hold_lua_value(result_type))
    exit_instruction(t, EXIT_CONVERSION);
}

void call_method_with_boxes(Translator *t, const Call *call, Method *method, const Operand *receiver, ResultForm form) {
  Class *type = method->member.type.resolved;
  check_signature(t, call, method, form);
  IrValue *compiler = emit_pointer(t, t->compiler), *array = create_argument_array(t, call, method);
  /* An allocation can exit, which is possible only before the call. */
  bool discards_box = form != RESULT_BOXED && may_share_box(type);
  IrValue *box = is_boxed_primitive(type) && !discards_box ? allocate_box(t, type) : nullptr;
  emit_guard(t, CALL_HELPER(t, unbox_arguments, IR_I64, WRITES_TRANSFER, compiler, emit_pointer(t, method), array),
             EXIT_CONVERSION);
  for (int i = 0; i < method->parameter_count; i++)
    if (is_boxed_primitive(method->parameters[i].resolved))
      t->frame->registers[call->first_argument + i] = load_unboxed_argument(t, i, method->parameters[i].resolved);
  unsigned call_flags = CALL_WRAP_EXCEPTIONS | CALL_THROUGH_ACCESSOR | (form == RESULT_BOXED ? CALL_BOX_RESULT : 0);
  if (!box && !discards_box) {
    call_method(t, call, method, receiver, call_flags);
    return;
  }
  Call inner = *call;
  inner.first_result = load_scratch_register(t, 0, nullptr);
  inner.result_count = 1;
  call_method(t, &inner, method, receiver, call_flags);
  transfer_result(t, 0, get_register(t, inner.first_result));
  if (discards_box) {
    CALL_HELPER(t, box_discarded_result, IR_I64, 1U << ALIAS_FIELD, compiler, emit_pointer(t, type));
    set_result(t, call, get_register(t, inner.first_result));
    return;
  }
  CALL_HELPER(t, box_result, IR_I64, 1U << ALIAS_FIELD, compiler, emit_pointer(t, type), box);
  set_result(t, call,
             form == RESULT_BOXED ? make_object(t, box, get_box_class(type), true)
                                  : wrap_typed_value(t, ir_load(t->ir, get_box_address(box, type)), type, nullptr));
}
