#include "compiler/intrinsics/variable_fields.h"

#include "binding/api/reflected_member.h"

static const Primitive inlined_types[] = {PRIMITIVE_INT, PRIMITIVE_DOUBLE, PRIMITIVE_LONG, PRIMITIVE_BOOLEAN};

typedef struct VariableField {
  IrValue *type, *offset;
  IrBlock *general_path;
} VariableField;

static void continue_if(Translator *t, IrValue *condition, IrBlock *otherwise) {
  IrBlock *next = ir_create_block(t->ir);
  ir_branch(t->ir, condition, next, otherwise);
  ir_begin_block(t->ir, next);
}

static IrValue *load_metadata(Translator *t, IrValue *base, size_t offset, IrMemoryType type) {
  return ir_load(t->ir, make_address(base, offset, type, IR_ALIAS_IMMUTABLE));
}

static VariableField check_field(Translator *t, IrValue *reflected, IrValue *object, unsigned excluded_modifiers) {
  static_assert(sizeof(Class){}.state == 1 && sizeof(Member){}.modifiers == 2);
  IrBlock *general_path = ir_create_block(t->ir);
  IrValue *field = load_metadata(t, reflected, offsetof(ReflectedMember, member), IR_MEMORY_I64);
  IrValue *owner = load_metadata(t, field, offsetof(Member, owner), IR_MEMORY_I64);
  continue_if(t, is_not_null(t, object), general_path);
  IrValue *shape = load_metadata(t, owner, offsetof(Class, shape), IR_MEMORY_U32);
  continue_if(t, ir_compare(t->ir, IR_EQ, ir_unary(t->ir, IR_SHAPE, object), shape), general_path);
  IrValue *state = load_metadata(t, owner, offsetof(Class, state), IR_MEMORY_U8);
  continue_if(t, compare_with(t, IR_EQ, state, CLASS_INITIALIZED), general_path);
  continue_if(t, load_byte(t, reflected, offsetof(ReflectedMember, skips_access_check), ALIAS_VARIABLE), general_path);
  IrValue *modifiers = load_metadata(t, field, offsetof(Member, modifiers), IR_MEMORY_U16);
  IrValue *irregularity = ir_binary(t->ir, IR_OR, emit_with_constant(t, IR_AND, modifiers, excluded_modifiers),
                                    load_metadata(t, field, offsetof(Field, inline_length), IR_MEMORY_U32));
  continue_if(t, compare_with(t, IR_EQ, irregularity, 0), general_path);
  return (VariableField){load_metadata(t, field, offsetof(Member, type.resolved), IR_MEMORY_I64),
                         load_metadata(t, field, offsetof(Field, offset), IR_MEMORY_U32), general_path};
}

static IrAddress get_variable_address(VariableField field, IrValue *object, const Class *type) {
  IrMemoryType memory_type = type->scalar == SCALAR_F64 ? IR_MEMORY_I64 : get_memory_type(type);
  return (IrAddress){object, field.offset, 1, sizeof(Object), memory_type, ALIAS_FIELD};
}

void try_load_primitive(Translator *t, IrValue *reflected, IrValue *object, IrVariable *tag, IrVariable *bits,
                        IrBlock *done) {
  VariableField field = check_field(t, reflected, object, MOD_STATIC);
  for (size_t i = 0; i < sizeof inlined_types / sizeof *inlined_types; i++) {
    const Class *type = get_universe(t->compiler)->primitives[inlined_types[i]];
    IrBlock *next_type = ir_create_block(t->ir);
    continue_if(t, is_pointer_equal(t, field.type, type), next_type);
    IrValue *value = ir_load(t->ir, get_variable_address(field, object, type));
    IrValue *number_tag = emit_integer(t, type->scalar == SCALAR_F64 ? TAG_FLOAT : TAG_INTEGER);
    ir_write_variable(t->ir, tag, type->scalar == SCALAR_BOOL ? get_tag(t, make_boolean(t, value)) : number_tag);
    ir_write_variable(t->ir, bits, value);
    ir_jump(t->ir, done);
    ir_begin_block(t->ir, next_type);
  }
  end_if(t, field.general_path);
}

/* Branches to `otherwise` unless the value is already what `type` stores. Returns what to store. */
static IrValue *match_value(Translator *t, const Operand *value, const Class *type, IrBlock *otherwise) {
  IrValue *tag = get_tag(t, value), *bits = get_bits(t, value);
  if (type->scalar == SCALAR_BOOL) {
    continue_if(t, compare_with(t, IR_EQ, emit_with_constant(t, IR_OR, tag, TAG_TRUE ^ TAG_FALSE), TAG_TRUE),
                otherwise);
    return compare_with(t, IR_EQ, tag, TAG_TRUE);
  }
  continue_if(t, compare_with(t, IR_EQ, tag, type->scalar == SCALAR_F64 ? TAG_FLOAT : TAG_INTEGER), otherwise);
  if (type->scalar == SCALAR_I32)
    continue_if(t, ir_compare(t->ir, IR_EQ, ir_extend(t->ir, IR_MEMORY_I32, bits), bits), otherwise);
  return bits;
}

void try_store_primitive(Translator *t, IrValue *reflected, IrValue *object, const Operand *value, IrBlock *done) {
  VariableField field = check_field(t, reflected, object, MOD_STATIC | MOD_FINAL);
  for (size_t i = 0; i < sizeof inlined_types / sizeof *inlined_types; i++) {
    const Class *type = get_universe(t->compiler)->primitives[inlined_types[i]];
    IrBlock *next_type = ir_create_block(t->ir);
    continue_if(t, is_pointer_equal(t, field.type, type), next_type);
    ir_store(t->ir, get_variable_address(field, object, type), match_value(t, value, type, field.general_path));
    ir_jump(t->ir, done);
    ir_begin_block(t->ir, next_type);
  }
  end_if(t, field.general_path);
}
