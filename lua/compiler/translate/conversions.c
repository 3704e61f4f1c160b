/* Between operands and declared types. Only what needs no error and no copy is compiled; the rest exits. */
#include "binding/gc/anchors.h"
#include "compiler/translate/anchored_values.h"

IrValue *load_userdata_object(Translator *t, IrValue *userdata) {
  IrValue *handle = load_word(t, userdata, get_userdata_memory_offset(PROXY_USER_VALUES), IR_ALIAS_IMMUTABLE);
  /* A collection updates the handle and the loaded reference alike. */
  return ir_load(t->ir, make_address(handle, 0, IR_MEMORY_REF, IR_ALIAS_IMMUTABLE));
}

IrValue *find_object(Translator *t, const Operand *operand) {
  if (operand->type.kind < TYPE_TAGGED) return operand->type.kind == TYPE_OBJECT ? operand->object : ir_null(t->ir);
  const void *const *metatables = t->compiler->binding->metatables;
  IrVariable *object = create_initialized_variable(t, get_object(t, operand));
  IrBlock *if_userdata = begin_if(t, compare_with(t, IR_EQ, operand->tag, TAG_USERDATA), false);
  IrValue *metatable = load_word(t, operand->bits, USERDATA_METATABLE_OFFSET, IR_ALIAS_IMMUTABLE);
  IrValue *is_object = ir_binary(t->ir, IR_OR, is_pointer_equal(t, metatable, metatables[USERDATA_OBJECT]),
                                 is_pointer_equal(t, metatable, metatables[USERDATA_ARRAY]));
  IrBlock *if_object = begin_if(t, is_object, false);
  ir_write_variable(t->ir, object, load_userdata_object(t, operand->bits));
  end_if(t, if_object);
  end_if(t, if_userdata);
  return ir_read_variable(t->ir, object);
}

void store_arguments(Translator *t, const Operand *const *arguments, int count) {
  if (count > MAX_TRANSFER_VALUES) exit_instruction(t, EXIT_ARGUMENTS);
  for (int i = 0; i < count; i++) store_slot(t, get_transfer_address(t, i), arguments[i]);
  allow_forced_exit(t);
}

IrValue *emit_c_function_call(Translator *t, LuaValue function, const Operand *const *arguments, int count,
                              uint64_t writes) {
  store_arguments(t, arguments, count);
  IrValue *result_count =
      CALL_HELPER(t, call_c_function, IR_I64, writes | WRITES_TRANSFER, emit_pointer(t, t->compiler),
                  emit_integer(t, function.tag), emit_pointer(t, function.value.pointer), emit_integer(t, count));
  guard_helper_status(t, result_count);
  return result_count;
}

/* `operand`, or where `condition` holds the Lua value that the helper `transfer` gives for `object`. */
static const Operand *push_object_if(Translator *t, const Operand *operand, IrValue *condition, IrValue *object,
                                     int64_t (*transfer)(Compiler *compiler, Object *object)) {
  IrVariable *tag = create_initialized_variable(t, get_tag(t, operand));
  IrVariable *bits = create_initialized_variable(t, get_bits(t, operand));
  IrBlock *join = begin_if(t, condition, false);
  IrValue *status = CALL_HELPER(t, transfer, IR_I64, WRITES_TRANSFER, emit_pointer(t, t->compiler), object);
  emit_guard(t, compare_with(t, IR_NE, status, HELPER_FAILED), EXIT_HELPER);
  const Operand *result = load_slot(t, get_transfer_address(t, 0));
  ir_write_variable(t->ir, tag, result->tag);
  ir_write_variable(t->ir, bits, result->bits);
  end_if(t, join);
  return make_tagged(t, ir_read_variable(t->ir, tag), ir_read_variable(t->ir, bits));
}

const Operand *to_lua_value(Translator *t, const Operand *operand) {
  if (!operand->object) return operand;
  if (!operand->origin->object) return operand->origin;
  if (operand->type.kind == TYPE_STRUCT) return materialize_struct(t, operand, false);
  return push_object_if(t, operand, is_not_null(t, operand->object), operand->object, transfer_object_userdata);
}

IrValue *to_float(Translator *t, const Operand *number) {
  return number->type.kind == TYPE_FLOAT ? number->bits : ir_unary(t->ir, IR_I64_TO_F64, number->bits);
}

IrValue *to_exact_integer(Translator *t, const Operand *number, uint32_t reason) {
  if (number->type.kind == TYPE_INTEGER) return number->bits;
  IrValue *integer = ir_unary(t->ir, IR_F64_TO_I64, number->bits);
  emit_guard(t, ir_compare(t->ir, IR_EQ, ir_unary(t->ir, IR_I64_TO_F64, integer), number->bits), reason);
  return integer;
}

bool may_hold_lua_value(const Class *type) {
  const Universe *universe = type->universe;
  if (type->kind == CLASS_BOX || class_is_subtype(universe->string, type)) return true;
  for (int primitive = PRIMITIVE_BOOLEAN; primitive <= PRIMITIVE_DOUBLE; primitive++)
    if (class_is_subtype(universe->boxes[primitive], type)) return true;
  return false;
}

IrMemoryType get_memory_type(const Class *type) {
  static const IrMemoryType types[] = {
      [SCALAR_BOOL] = IR_MEMORY_U8, [SCALAR_I8] = IR_MEMORY_I8,   [SCALAR_U8] = IR_MEMORY_U8,
      [SCALAR_I16] = IR_MEMORY_I16, [SCALAR_U16] = IR_MEMORY_U16, [SCALAR_I32] = IR_MEMORY_I32,
      [SCALAR_U32] = IR_MEMORY_U32, [SCALAR_I64] = IR_MEMORY_I64, [SCALAR_U64] = IR_MEMORY_I64,
      [SCALAR_F32] = IR_MEMORY_F32, [SCALAR_F64] = IR_MEMORY_F64, [SCALAR_POINTER] = IR_MEMORY_I64,
      [SCALAR_NONE] = IR_MEMORY_REF};
  return types[type->scalar];
}

static const Operand *convert_to_float(Translator *t, const Operand *number, Scalar scalar) {
  if (scalar == SCALAR_F64) return number->type.kind == TYPE_FLOAT ? number : make_float(t, to_float(t, number));
  if (number->type.kind == TYPE_INTEGER) guard_exact_as_float(t, number->bits); /* so that it is rounded once */
  return make_float(t, ir_unary(t->ir, IR_F32_TO_F64, ir_unary(t->ir, IR_F64_TO_F32, to_float(t, number))));
}

void guard_exact_as_float(Translator *t, IrValue *integer) {
  constexpr int64_t LIMIT = INT64_C(1) << 53;
  emit_guard(t, compare_with(t, IR_BELOW, emit_with_constant(t, IR_ADD, integer, LIMIT), 2 * LIMIT + 1), EXIT_RANGE);
}

static const Operand *convert_to_primitive(Translator *t, int index, const Class *type) {
  Scalar scalar = type->scalar;
  bool is_float = scalar == SCALAR_F32 || scalar == SCALAR_F64;
  uint8_t likely_tag = scalar == SCALAR_BOOL      ? TAG_FALSE
                       : scalar == SCALAR_POINTER ? TAG_POINTER
                       : is_float                 ? TAG_FLOAT
                                                  : TAG_INTEGER;
  const Operand *operand = specialize_type(t, index, likely_tag);
  TypeKind kind = operand->type.kind;
  if (scalar == SCALAR_BOOL && kind == TYPE_BOOLEAN) return operand;
  if (scalar == SCALAR_POINTER && kind == TYPE_NIL) return operand;
  if (scalar == SCALAR_POINTER && get_known_tag(operand) == TAG_POINTER)
    return wrap_typed_value(t, operand->bits, (Class *)type, nullptr);
  if (scalar == SCALAR_BOOL || scalar == SCALAR_POINTER || (kind != TYPE_INTEGER && kind != TYPE_FLOAT))
    exit_instruction(t, EXIT_CONVERSION);
  if (is_float) return convert_to_float(t, operand, scalar);
  IrValue *integer = to_exact_integer(t, operand, EXIT_CONVERSION);
  if (get_memory_type(type) != IR_MEMORY_I64)
    emit_guard(t, ir_compare(t->ir, IR_EQ, ir_extend(t->ir, get_memory_type(type), integer), integer), EXIT_CONVERSION);
  return kind == TYPE_INTEGER ? operand : make_integer(t, integer);
}

void guard_instance(Translator *t, const Operand *operand, Class *type, uint32_t reason) {
  if (class_is_subtype(operand->type.klass, type)) return;
  if (operand->type.is_exact) exit_instruction(t, reason);
  depend_on_class(t, type);
  IrBlock *if_object = begin_if(t, is_not_null(t, operand->object), false);
  IrValue *shape = ir_unary(t->ir, IR_SHAPE, operand->object);
  IrBlock *if_other = begin_if(t, compare_with(t, IR_NE, shape, type->shape), false);
  emit_guard(t, CALL_PURE_HELPER(t, is_shape_of_subtype, IR_I64, shape, emit_pointer(t, type)), reason);
  end_if(t, if_other);
  end_if(t, if_object);
}

/* `type` has only objects that Lua sees as userdata. It does not specialize, since nil and an object are both usual. */
static const Operand *convert_to_object(Translator *t, const Operand *operand, Class *type) {
  if (operand->type.kind != TYPE_OBJECT) {
    IrValue *object = find_object(t, operand);
    emit_guard(t, ir_binary(t->ir, IR_OR, is_not_null(t, object), test_nil(t, operand)), EXIT_CONVERSION);
    Class *klass = operand->type.kind == TYPE_NIL ? type : type->universe->object;
    operand = add_sample(t, make_object(t, object, klass, false), operand->has_sample ? &operand->sample : nullptr);
  }
  if (class_is_subtype(operand->type.klass, type)) return operand;
  guard_instance(t, operand, type, EXIT_CONVERSION);
  Operand *narrowed = copy_operand(t, operand);
  narrowed->type.klass = type;
  return narrowed;
}

static IrValue *test_plain_object(Translator *t, IrValue *object) {
  return CALL_PURE_HELPER(t, is_plain_shape, IR_I64, emit_pointer(t, get_universe(t->compiler)),
                          ir_unary(t->ir, IR_SHAPE, object));
}

static albedo_kind get_value_kind(const Operand *operand) {
  static const albedo_kind kinds[] = {[TYPE_NIL] = ALBEDO_NULL,        [TYPE_BOOLEAN] = ALBEDO_TRUE,
                                      [TYPE_INTEGER] = ALBEDO_INTEGER, [TYPE_FLOAT] = ALBEDO_REAL,
                                      [TYPE_STRUCT] = ALBEDO_FOREIGN,  [TYPE_OBJECT] = ALBEDO_OBJECT};
  return operand->type.kind < TYPE_TAGGED ? kinds[operand->type.kind]
         : is_string(operand)             ? ALBEDO_TEXT
                                          : ALBEDO_FOREIGN;
}

Value describe_operand(const Operand *operand) { return (Value){.kind = get_value_kind(operand), .as.text = nullptr}; }

/* A box arrives as its number, and a struct as a copy, so neither is compiled. */
static const Operand *convert_to_any_reference(Translator *t, int index, Class *type) {
  const Operand *operand = specialize_type(t, index, type->kind == CLASS_STRING ? TAG_SHORT_STRING : TAG_USERDATA);
  if (operand->type.kind == TYPE_OBJECT) {
    guard_instance(t, operand, type, EXIT_CONVERSION);
    if (!may_hold_lua_value(operand->type.klass)) return operand;
    IrBlock *join = begin_if(t, is_not_null(t, operand->object), false);
    emit_guard(t, test_plain_object(t, operand->object), EXIT_CONVERSION);
    end_if(t, join);
    return operand;
  }
  if (type->kind == CLASS_BOX && operand->type.kind != TYPE_NIL)
    return convert_to_primitive(t, index, type->universe->primitives[type->primitive]);
  UserdataType kind = find_userdata_type(t->compiler, operand->metatable);
  Value value = describe_operand(operand);
  if (operand->type.kind == TYPE_STRUCT || kind == USERDATA_STRUCT || kind == USERDATA_INLINE_ARRAY ||
      !value_is_assignable(type, &value))
    exit_instruction(t, EXIT_CONVERSION);
  return operand;
}

const Operand *convert_register(Translator *t, int index, Class *type) {
  if (type->kind == CLASS_PRIMITIVE) return convert_to_primitive(t, index, type);
  if (type->kind == CLASS_STRUCT) return copy_struct_value(t, require_struct(t, index, type));
  depend_on_class(t, type);
  return may_hold_lua_value(type) ? convert_to_any_reference(t, index, type)
                                  : convert_to_object(t, get_register(t, index), type);
}

IrValue *convert_for_store(Translator *t, int index, Class *type) {
  if (type->scalar == SCALAR_POINTER) exit_instruction(t, EXIT_CONVERSION); /* the binding tracks what it points to */
  if (type->kind == CLASS_PRIMITIVE) return convert_to_primitive(t, index, type)->bits;
  if (!may_hold_lua_value(type)) return convert_register(t, index, type)->object;
  const Operand *operand = specialize_type(t, index, type->kind == CLASS_STRING ? TAG_SHORT_STRING : TAG_USERDATA);
  if (operand->type.kind == TYPE_OBJECT) guard_instance(t, operand, type, EXIT_CONVERSION);
  if (operand->type.kind == TYPE_OBJECT || operand->type.kind == TYPE_NIL) return get_object(t, operand);
  if (operand->type.kind == TYPE_STRUCT) exit_instruction(t, EXIT_CONVERSION);
  depend_on_class(t, type);
  IrValue *box = CALL_HELPER(t, box_lua_value, IR_REF, 1U << ALIAS_LUA_STACK, emit_pointer(t, t->compiler),
                             emit_pointer(t, type), get_tag(t, operand), get_bits(t, operand));
  emit_guard(t, is_not_null(t, box), EXIT_CONVERSION);
  return box;
}

/* A reference that may be a box, a string or a wrapper. */
static const Operand *wrap_any_reference(Translator *t, IrValue *object, const Class *type) {
  IrVariable *plain = create_initialized_variable(t, ir_null(t->ir));
  if (type->kind != CLASS_STRING && type->kind != CLASS_BOX) {
    IrBlock *join = begin_if(t, is_not_null(t, object), false);
    ir_write_variable(t->ir, plain, ir_select(t->ir, test_plain_object(t, object), object, ir_null(t->ir)));
    end_if(t, join);
  }
  IrValue *plain_object = ir_read_variable(t->ir, plain);
  const Operand *value = push_object_if(t, make_object(t, plain_object, type->universe->object, false),
                                        ir_compare(t->ir, IR_NE, object, plain_object), object, transfer_object_value);
  if (type->kind == CLASS_STRING || type->kind == CLASS_BOX) return value;
  return assemble_operand(t, (StaticType){.kind = TYPE_MIXED}, (IrValue *[]){value->tag, value->bits, plain_object});
}

/* Returns nil if there is no sample. A string has none, since creating it would allocate. */
static LuaValue sample_reference(const Translator *t, Object *object) {
  const Universe *universe = get_universe(t->compiler);
  if (!object || object_get_shape_index(object) == universe->loader_mirror_shape) return (LuaValue){};
  if (object_get_shape_index(object) == universe->foreign_shape) {
    push_anchored(t->compiler->L, t->compiler->binding, object);
    return pop_lua_value(t->compiler->L);
  }
  Value value = value_unbox(universe, object);
  uint8_t tag = value.kind == ALBEDO_OBJECT    ? TAG_OBJECT
                : value.kind == ALBEDO_INTEGER ? TAG_INTEGER
                : value.kind == ALBEDO_REAL    ? TAG_FLOAT
                                               : TAG_NIL;
  return (LuaValue){{.integer = value.as.integer}, tag};
}

const Operand *wrap_typed_value(Translator *t, IrValue *value, Class *type, const void *sample) {
  switch (type->scalar) {
  case SCALAR_BOOL: return make_boolean(t, compare_with(t, IR_NE, value, 0));
  case SCALAR_F32:
  case SCALAR_F64: return make_float(t, value);
  case SCALAR_POINTER:
    return make_tagged(t, ir_select(t->ir, value, emit_integer(t, TAG_POINTER), emit_integer(t, TAG_NIL)), value);
  case SCALAR_NONE: break;
  default: return make_integer(t, value);
  }
  depend_on_class(t, type);
  Object *sample_object = sample ? *(Object *const *)sample : nullptr;
  const Operand *operand = try_load_anchored_value(t, value, sample_object);
  if (!operand)
    operand = may_hold_lua_value(type) ? wrap_any_reference(t, value, type) : make_object(t, value, type, false);
  LuaValue sample_value = sample_reference(t, sample_object);
  return add_sample(t, operand, is_nil_value(&sample_value) ? nullptr : &sample_value);
}
