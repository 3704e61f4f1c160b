#include "compiler/translate/translator.h"

Operand *copy_operand(Translator *t, const Operand *operand) {
  Operand *copy = ir_allocate_memory(t->ir, sizeof *copy);
  *copy = *operand;
  if (!copy->origin) copy->origin = copy;
  return copy;
}

const Operand *make_nil(Translator *t) { return copy_operand(t, &(Operand){}); }

static const Operand *make_scalar(Translator *t, TypeKind kind, IrValue *bits) {
  return copy_operand(t, &(Operand){.type.kind = kind, .bits = bits});
}

const Operand *make_boolean(Translator *t, IrValue *bits) { return make_scalar(t, TYPE_BOOLEAN, bits); }
const Operand *make_integer(Translator *t, IrValue *bits) { return make_scalar(t, TYPE_INTEGER, bits); }
const Operand *make_float(Translator *t, IrValue *bits) { return make_scalar(t, TYPE_FLOAT, bits); }

const Operand *make_object(Translator *t, IrValue *object, Class *klass, bool is_exact) {
  return copy_operand(t, &(Operand){.type = {TYPE_OBJECT, is_exact, .klass = klass}, .object = object});
}

const Operand *make_tagged(Translator *t, IrValue *tag, IrValue *bits) {
  return copy_operand(t, &(Operand){.type.kind = TYPE_TAGGED, .tag = tag, .bits = bits});
}

const Operand *make_constant(Translator *t, LuaValue value) {
  if (is_nil_value(&value)) return make_nil(t);
  if (value.tag == TAG_FALSE || value.tag == TAG_TRUE) return make_boolean(t, emit_integer(t, value.tag == TAG_TRUE));
  if (value.tag == TAG_INTEGER) return make_integer(t, emit_integer(t, value.value.integer));
  if (value.tag == TAG_FLOAT) return make_float(t, ir_f64(t->ir, value.value.f64));
  return copy_operand(t, &(Operand){.type.kind = TYPE_TAGGED,
                                    .tag = emit_integer(t, value.tag),
                                    .bits = emit_integer(t, value.value.integer),
                                    .metatable = value.tag == TAG_USERDATA ? get_value_metatable(&value) : nullptr});
}

static int push_string(lua_State *L) {
  lua_pushstring(L, lua_touserdata(L, 1));
  return 1;
}

const Operand *make_string_constant(Translator *t, const char *text) {
  if (!call_isolated(t->compiler, push_string, (void *)text, 0, 1))
    ir_abort(t->ir, "there was no memory to compile it");
  LuaValue string = pop_lua_value(t->compiler->L);
  guard_alive(t, string);
  return make_constant(t, string);
}

const Operand *add_sample(Translator *t, const Operand *operand, const LuaValue *sample) {
  if (!sample) return operand;
  Operand *copy = copy_operand(t, operand);
  copy->has_sample = true;
  copy_value(&copy->sample, sample);
  if (operand->origin == operand) copy->origin = copy;
  return copy;
}

int get_known_tag(const Operand *operand) {
  int64_t bits;
  switch (operand->type.kind) {
  case TYPE_NIL: return TAG_NIL;
  case TYPE_BOOLEAN: return !ir_get_constant(operand->bits, &bits) ? -1 : bits ? TAG_TRUE : TAG_FALSE;
  case TYPE_INTEGER: return TAG_INTEGER;
  case TYPE_FLOAT: return TAG_FLOAT;
  case TYPE_LIMIT:
  case TYPE_CELL:
  case TYPE_STRUCT: return -1;
  case TYPE_OBJECT: return operand->type.is_exact ? TAG_OBJECT : -1;
  default: return ir_get_constant(operand->tag, &bits) ? (int)bits : -1;
  }
}

bool is_string(const Operand *operand) {
  return get_known_tag(operand) == TAG_SHORT_STRING || get_known_tag(operand) == TAG_LONG_STRING;
}

bool get_constant(const Operand *operand, LuaValue *value) {
  int tag = get_known_tag(operand);
  *value = (LuaValue){.tag = (uint8_t)tag};
  return tag == TAG_NIL || (tag > 0 && tag != TAG_OBJECT && ir_get_constant(operand->bits, &value->value.integer));
}

bool get_sample(const Operand *operand, LuaValue *value) {
  if (get_constant(operand, value)) return true;
  int tag = get_known_tag(operand);
  *value = operand->has_sample ? operand->sample : (LuaValue){.tag = (uint8_t)tag};
  return operand->has_sample || tag == TAG_INTEGER || tag == TAG_FLOAT;
}

IrValue *get_tag(Translator *t, const Operand *operand) {
  int tag = get_known_tag(operand);
  if (tag >= 0) return emit_integer(t, tag);
  if (operand->type.kind == TYPE_BOOLEAN)
    return ir_select(t->ir, operand->bits, emit_integer(t, TAG_TRUE), emit_integer(t, TAG_FALSE));
  if (operand->type.kind == TYPE_STRUCT)
    return ir_select(t->ir, test_struct_present(t, operand), emit_integer(t, TAG_USERDATA), emit_integer(t, TAG_NIL));
  if (operand->type.kind == TYPE_OBJECT)
    return ir_select(t->ir, is_not_null(t, operand->object), emit_integer(t, TAG_OBJECT), emit_integer(t, TAG_NIL));
  return operand->tag;
}

IrValue *get_bits(Translator *t, const Operand *operand) {
  if (operand->type.kind == TYPE_FLOAT) return ir_unary(t->ir, IR_F64_TO_BITS, operand->bits);
  return operand->bits ? operand->bits : emit_integer(t, 0);
}

IrValue *get_object(Translator *t, const Operand *operand) {
  return operand->object ? operand->object : ir_null(t->ir);
}

IrValue *test_truth(Translator *t, const Operand *operand) {
  if (operand->type.kind == TYPE_BOOLEAN) return operand->bits;
  if (operand->type.kind == TYPE_OBJECT && !operand->type.is_exact) return is_not_null(t, operand->object);
  return compare_with(t, IR_NOT_LE, get_tag(t, operand), TAG_FALSE);
}

IrValue *test_nil(Translator *t, const Operand *operand) {
  if (operand->type.kind == TYPE_BOOLEAN) return emit_integer(t, false);
  if (operand->type.kind == TYPE_OBJECT) return ir_not(t->ir, test_truth(t, operand));
  return compare_with(t, IR_EQ, get_tag(t, operand), TAG_NIL);
}

static Class *find_common_supertype(Class *first, Class *second) {
  if (class_is_subtype(first, second)) return second;
  Class *supertype = first;
  while (supertype && !class_is_subtype(second, supertype)) supertype = supertype->super;
  return supertype ? supertype : first->universe->object;
}

bool can_join_types(StaticType first, StaticType second) {
  if (first.kind > second.kind) return can_join_types(second, first);
  if (first.kind != TYPE_STRUCT) return second.kind != TYPE_STRUCT || first.kind == TYPE_NIL;
  return second.kind == TYPE_STRUCT && first.klass == second.klass && first.length == second.length;
}

StaticType join_types(StaticType first, StaticType second) {
  if (types_are_equal(first, second)) return first;
  ASSERT(first.kind != TYPE_LIMIT && second.kind != TYPE_LIMIT);
  if (first.kind > second.kind) return join_types(second, first);
  ASSERT(can_join_types(first, second));
  if (second.kind == TYPE_STRUCT) return (StaticType){TYPE_STRUCT, false, second.klass, second.length};
  if (second.kind == TYPE_OBJECT && first.kind == TYPE_NIL)
    return (StaticType){TYPE_OBJECT, false, .klass = second.klass};
  if (second.kind == TYPE_OBJECT && first.kind == TYPE_OBJECT)
    return (StaticType){TYPE_OBJECT, false, .klass = find_common_supertype(first.klass, second.klass)};
  bool has_object = first.kind == TYPE_OBJECT || second.kind == TYPE_OBJECT || second.kind == TYPE_MIXED;
  return (StaticType){.kind = has_object ? TYPE_MIXED : TYPE_TAGGED};
}

int get_component_types(TypeKind kind, IrType types[static MAX_COMPONENTS]) {
  types[0] = kind == TYPE_FLOAT ? IR_F64 : kind == TYPE_OBJECT ? IR_REF : IR_I64;
  types[1] = IR_I64;
  types[2] = IR_REF;
  return count_components(kind);
}

int get_components(Translator *t, const Operand *operand, StaticType type, IrValue *values[static MAX_COMPONENTS]) {
  if (type.kind == TYPE_STRUCT) {
    values[0] = operand->tag ? operand->tag : emit_integer(t, 0);
    values[1] = get_bits(t, operand);
    values[2] = get_object(t, operand);
  } else if (type.kind < TYPE_TAGGED) {
    values[0] = type.kind == TYPE_OBJECT ? get_object(t, operand) : operand->bits;
  } else {
    values[0] = get_tag(t, operand);
    values[1] = get_bits(t, operand);
    values[2] = get_object(t, operand);
  }
  return count_components(type.kind);
}

Operand *assemble_operand(Translator *t, StaticType type, IrValue *const *values) {
  Operand operand = {.type = type};
  int count = count_components(type.kind);
  if (count == 1) *(type.kind == TYPE_OBJECT ? &operand.object : &operand.bits) = values[0];
  if (count > 1) operand.tag = values[0], operand.bits = values[1];
  if (count > 2) operand.object = values[2];
  return copy_operand(t, &operand);
}

static IrAddress get_slot_part(IrAddress address, size_t offset, IrMemoryType type) {
  address.offset += (int32_t)offset;
  address.type = type;
  return address;
}

const Operand *load_slot(Translator *t, IrAddress address) {
  IrValue *tag = ir_load(t->ir, get_slot_part(address, SLOT_TAG_OFFSET, IR_MEMORY_U8));
  return make_tagged(t, tag, ir_load(t->ir, get_slot_part(address, VALUE_BITS_OFFSET, IR_MEMORY_I64)));
}

void store_slot(Translator *t, IrAddress address, const Operand *operand) {
  ASSERT(!operand->object);
  ir_store(t->ir, get_slot_part(address, SLOT_TAG_OFFSET, IR_MEMORY_U8), get_tag(t, operand));
  ir_store(t->ir, get_slot_part(address, VALUE_BITS_OFFSET, IR_MEMORY_I64), get_bits(t, operand));
}

IrAddress get_transfer_address(Translator *t, int index) {
  ASSERT(index < MAX_TRANSFER_VALUES);
  return make_address(emit_pointer(t, t->compiler->transfer), (size_t)index * sizeof(LuaValue), IR_MEMORY_I64,
                      ALIAS_COMPILER);
}

IrBlock *begin_if(Translator *t, IrValue *condition, bool is_cold) {
  IrBlock *body = ir_create_block(t->ir), *join = ir_create_block(t->ir);
  if (is_cold) ir_mark_cold(body);
  ir_branch(t->ir, condition, body, join);
  ir_begin_block(t->ir, body);
  return join;
}

void end_if(Translator *t, IrBlock *join) {
  ir_jump(t->ir, join);
  ir_begin_block(t->ir, join);
}

IrVariable *create_initialized_variable(Translator *t, IrValue *value) {
  IrVariable *variable = ir_create_variable(t->ir, ir_get_type(value));
  ir_write_variable(t->ir, variable, value);
  return variable;
}
