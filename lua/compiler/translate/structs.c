/* Structs and inline arrays: see struct_values.h. */
#include "compiler/struct_values.h"
#include "compiler/translate/translator.h"
#include "model/bit_field.h"
#include "model/layout.h"

enum { MAX_COPIED_BYTES = 256 };

const Operand *make_struct(Translator *t, ValueType type, IrValue *anchor, IrValue *offset, IrValue *object) {
  depend_on_class(t, type.element);
  StaticType static_type = {TYPE_STRUCT, anchor == emit_integer(t, 0), type.element, type.length};
  return assemble_operand(t, static_type, (IrValue *[]){anchor, offset, object});
}

const Operand *make_temporary(Translator *t, Class *type, IrValue *object) {
  IrValue *offset = emit_integer(t, offsetof(TemporaryStruct, bytes));
  return make_struct(t, (ValueType){type, 0}, emit_integer(t, 0), offset, object);
}

const Operand *unwrap_view(Translator *t, IrValue *userdata, Class *klass) {
  size_t view_offset = get_userdata_memory_offset(VIEW_USER_VALUES);
  /* A view may overlay an array, so their accesses must be in one alias class. */
  if (!t->has_views) t->has_views = t->needs_another_attempt = true;
  /* The location changes when prepare_struct_assignment detaches the view. */
  IrValue *handle = load_word(t, userdata, view_offset + offsetof(StructView, slot), ALIAS_LUA_STACK);
  IrVariable *object = create_initialized_variable(t, ir_null(t->ir));
  IrBlock *join = begin_if(t, handle, false);
  ir_write_variable(t->ir, object, ir_load(t->ir, make_address(handle, 0, IR_MEMORY_REF, IR_ALIAS_IMMUTABLE)));
  end_if(t, join);
  IrValue *offset = load_word(t, userdata, view_offset + offsetof(StructView, offset_or_address), ALIAS_LUA_STACK);
  return make_struct(t, (ValueType){klass, 0}, userdata, offset, ir_read_variable(t->ir, object));
}

IrValue *test_struct_present(Translator *t, const Operand *value) {
  return value->type.is_exact ? emit_integer(t, true) : compare_with(t, IR_NE, value->bits, 0);
}

IrValue *compute_struct_address(Translator *t, const Operand *value) {
  return ir_binary(t->ir, IR_ADD, ir_unary(t->ir, IR_REF_TO_BITS, value->object), value->bits);
}

IrAddress get_struct_address(Translator *t, const Operand *value, size_t offset, IrMemoryType type) {
  int64_t constant;
  emit_guard(t, test_struct_present(t, value), EXIT_NIL);
  if (!value->type.is_exact) return make_address(compute_struct_address(t, value), offset, type, ALIAS_FIELD);
  if (ir_get_constant(value->bits, &constant) && constant < INT32_MAX / 2)
    return make_address(value->object, (size_t)constant + offset, type, ALIAS_FIELD);
  return (IrAddress){value->object, value->bits, 1, (int32_t)offset, type, ALIAS_FIELD};
}

const Operand *get_struct_part(Translator *t, const Operand *value, ValueType type, IrValue *offset) {
  emit_guard(t, test_struct_present(t, value), EXIT_NIL);
  IrValue *anchor = value->type.is_exact ? emit_integer(t, 0) : value->tag;
  return make_struct(t, type, anchor, ir_binary(t->ir, IR_ADD, value->bits, offset), value->object);
}

const Operand *materialize_struct(Translator *t, const Operand *value, bool is_last_use) {
  IrValue *words[] = {emit_pointer(t, value->type.klass), emit_integer(t, value->type.length), value->tag, value->bits,
                      ir_unary(t->ir, IR_REF_TO_BITS, value->object)};
  const Operand *arguments[6] = {make_constant(t, make_value(TAG_POINTER, t->compiler))};
  for (int i = 0; i < 5; i++) arguments[1 + i] = make_integer(t, words[i]);
  lua_CFunction push = is_last_use ? push_struct_result : push_struct_view;
  emit_c_function_call(t, make_value(TAG_C_FUNCTION, (void *)push), arguments, 6, 0);
  return load_slot(t, get_transfer_address(t, 0));
}

/* The primitives of a struct, each with its own type so that the optimizer can follow it. */
typedef struct Scalars {
  int count;
  struct {
    uint32_t offset;
    IrMemoryType type;
    IrValue *value;
  } items[MAX_COPIED_BYTES];
} Scalars;

static void add_scalar(Scalars *scalars, uint32_t offset, IrMemoryType type) {
  if (scalars->count && scalars->items[scalars->count - 1].offset == offset) return; /* bit fields share bytes */
  ASSERT(scalars->count < MAX_COPIED_BYTES);
  scalars->items[scalars->count].offset = offset;
  scalars->items[scalars->count++].type = type;
}

/* Returns false if a member overlaps another or may be misaligned. A bit field is listed byte by byte. */
static bool list_scalars(const Class *type, uint32_t offset, Scalars *scalars) {
  if (type->kind != CLASS_STRUCT) {
    add_scalar(scalars, offset, get_memory_type(type));
    return true;
  }
  if (type->is_union || type->is_packed) return false;
  FOR_EACH_FIELD(field, type, false) {
    const Class *element = field->member.type.resolved;
    if (field->flexible_alignment) return false;
    if (field->is_promoted) continue;
    for (uint32_t i = 0; field->is_bit_field && field->bit_width && i < bit_field_get_byte_count(field); i++)
      add_scalar(scalars, offset + field->offset + i, IR_MEMORY_U8);
    for (uint32_t i = 0; !field->is_bit_field && element->bytes && (i == 0 || i < field->inline_length); i++)
      if (!list_scalars(element, offset + field->offset + i * element->bytes, scalars)) return false;
  }
  return true;
}

static Scalars *load_scalars(Translator *t, const Operand *source) {
  const Class *type = source->type.klass;
  Scalars *scalars = ir_allocate_memory(t->ir, sizeof *scalars);
  if (type->bytes > MAX_COPIED_BYTES || class_has_pointers(type) || !list_scalars(type, 0, scalars))
    exit_instruction(t, EXIT_CONVERSION);
  for (int i = 0; i < scalars->count; i++)
    scalars->items[i].value =
        ir_load(t->ir, get_struct_address(t, source, scalars->items[i].offset, scalars->items[i].type));
  return scalars;
}

static void store_scalars(Translator *t, const Operand *target, const Scalars *scalars) {
  for (int i = 0; i < scalars->count; i++)
    ir_store(t->ir, get_struct_address(t, target, scalars->items[i].offset, scalars->items[i].type),
             scalars->items[i].value);
}

static const Operand *allocate_temporary(Translator *t, Class *type) {
  Compiler *compiler = t->compiler;
  Universe *universe = get_universe(compiler);
  Shape shape = {.bytes = sizeof(Array), .element_bytes = 1, .kind = SHAPE_DATA_ARRAY, .owner = universe->object};
  if (!compiler->temporary_shape) compiler->temporary_shape = heap_add_shape(universe->heap, shape);
  if (!compiler->temporary_shape || class_has_pointers(type)) exit_instruction(t, EXIT_CONVERSION);
  size_t length = sizeof(TemporaryStruct) - sizeof(Array) + type->bytes;
  IrValue *object =
      ir_allocate(t->ir, (uint64_t)compiler->temporary_shape << HEADER_SHAPE_SHIFT,
                  emit_integer(t, (int64_t)shape_get_bytes(&shape, length)), get_snapshot(t), EXIT_COLLECTION);
  ir_store(t->ir, make_address(object, offsetof(TemporaryStruct, length), IR_MEMORY_I64, IR_ALIAS_IMMUTABLE),
           emit_integer(t, (int64_t)length));
  ir_store(t->ir, make_address(object, offsetof(TemporaryStruct, type), IR_MEMORY_I64, ALIAS_FIELD),
           emit_pointer(t, type));
  return make_temporary(t, type, object);
}

const Operand *copy_struct_value(Translator *t, const Operand *source) {
  const Scalars *scalars = load_scalars(t, source);
  const Operand *copy = allocate_temporary(t, source->type.klass);
  store_scalars(t, copy, scalars);
  return copy;
}

const Operand *create_struct_value(Translator *t, Class *type) {
  if (!type->instance_template) return allocate_temporary(t, type);
  IrValue *initial = emit_pointer(t, type->instance_template); /* any anchor makes it an address */
  return copy_struct_value(t, make_struct(t, (ValueType){type, 0}, initial, initial, ir_null(t->ir)));
}

const Operand *require_struct(Translator *t, int index, const Class *type) {
  const Operand *value = specialize_struct(t, index);
  if (value->type.kind != TYPE_STRUCT || value->type.klass != type || value->type.length)
    exit_instruction(t, EXIT_CONVERSION);
  emit_guard(t, test_struct_present(t, value), EXIT_CONVERSION);
  return value;
}

static bool contains_type(const Class *type, const Class *part) {
  if (type == part) return true;
  if (type->kind != CLASS_STRUCT) return false;
  FOR_EACH_FIELD(field, type, false) {
    if (contains_type(field->member.type.resolved, part)) return true;
  }
  return false;
}

static void guard_disjoint(Translator *t, const Operand *target, const Operand *other) {
  IrValue *is_apart;
  if (target->type.is_exact && other->type.is_exact) {
    IrValue *distance = ir_binary(t->ir, IR_SUB, other->bits, target->bits);
    is_apart = compare_with(t, IR_NOT_BELOW, distance, target->type.klass->bytes);
    if (is_apart != emit_integer(t, true))
      is_apart = ir_binary(t->ir, IR_OR, is_apart, ir_compare(t->ir, IR_NE, target->object, other->object));
  } else {
    IrValue *distance = ir_binary(t->ir, IR_SUB, compute_struct_address(t, other), compute_struct_address(t, target));
    is_apart = compare_with(t, IR_NOT_BELOW, distance, target->type.klass->bytes);
  }
  emit_guard(t, is_apart, EXIT_CONVERSION);
}

/* Iterates over the structs in the live registers of every frame. */
#define EACH_LIVE_STRUCT(t, value)                                                                                     \
  for (const Frame *frame = (t)->frame; frame; frame = frame->parent)                                                  \
    for (int index = 0; index < frame->register_count; index++)                                                        \
      for (const Operand *(value) = frame->registers[index];                                                           \
           (value) && (value)->type.kind == TYPE_STRUCT && is_register_live(frame, frame->pc, index);                  \
           (value) = nullptr)

bool has_live_struct(const Translator *t) {
  EACH_LIVE_STRUCT(t, value) return true;
  return false;
}

/* Gives 0 for a temporary, which has no views, and which taking its address would force into the heap. */
static IrValue *compute_viewable_address(Translator *t, const Operand *value) {
  if (!value->type.is_exact) return compute_struct_address(t, value);
  IrVariable *address = create_initialized_variable(t, emit_integer(t, 0));
  IrValue *shape = ir_unary(t->ir, IR_SHAPE, value->object);
  IrBlock *join = begin_if(t, compare_with(t, IR_NE, shape, t->compiler->temporary_shape), false);
  ir_write_variable(t->ir, address, compute_struct_address(t, value));
  end_if(t, join);
  return ir_read_variable(t->ir, address);
}

/* A value that was read from the target keeps the old contents. A helper detaches the views, but only the
   interpreter can detach a struct in a register, here or in a compiled caller. */
void assign_struct(Translator *t, const Operand *target, int value_register) {
  Class *type = target->type.klass;
  if (target->type.length) exit_instruction(t, EXIT_CONVERSION);
  const Operand *source = require_struct(t, value_register, type);
  const Scalars *scalars = load_scalars(t, source);
  EACH_LIVE_STRUCT(t, value) {
    if (value != source && contains_type(type, value->type.klass)) guard_disjoint(t, target, value);
  }
  IrValue *source_address = compute_viewable_address(t, source);
  emit_guard(t,
             CALL_HELPER(t, prepare_struct_assignment, IR_I64, 1U << ALIAS_LUA_STACK, emit_pointer(t, t->compiler),
                         emit_pointer(t, type), target->object, target->bits, source_address),
             EXIT_CONVERSION);
  store_scalars(t, target, scalars);
}
