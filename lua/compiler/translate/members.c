/* Indexing: fields, methods, array elements, and the members of the runtime's own userdata. */
#include "binding/api/reflected_member.h"
#include "binding/marshal/field_access.h"
#include "compiler/intrinsics/field_references.h"
#include "compiler/translate/linkage.h"
#include "compiler/translate/translator.h"

IrAddress get_field_address(Translator *t, const Operand *receiver, const Field *field) {
  const Member *member = &field->member;
  IrMemoryType type = get_memory_type(member->type.resolved);
  if (member_is_static(member))
    return make_address(emit_pointer(t, field_get_static_address(field)), 0, type, ALIAS_FIELD);
  ASSERT(receiver);
  if (receiver->type.kind == TYPE_STRUCT) return get_struct_address(t, receiver, field->offset, type);
  return make_address(receiver->object, sizeof(Object) + field->offset, type, ALIAS_FIELD);
}

/* The part of an object, an array or a struct at `offset` from its first field or element. */
static const Operand *get_viewed_part(Translator *t, const Operand *owner, ValueType type, IrValue *offset) {

  if (owner->type.kind == TYPE_STRUCT) return get_struct_part(t, owner, type, offset);
  size_t start = is_array(owner) ? offsetof(Array, elements) : sizeof(Object);
  return make_struct(t, type, emit_integer(t, 0), emit_with_constant(t, IR_ADD, offset, (int64_t)start), owner->object);
}

static const Operand *get_viewed_field(Translator *t, const Operand *receiver, const Field *field) {
  const Class *owner = field->member.owner;
  ValueType type = {field->member.type.resolved, field->inline_length};
  if (!member_is_static(&field->member)) return get_viewed_part(t, receiver, type, emit_integer(t, field->offset));
  return make_struct(t, type, emit_pointer(t, userdata_from_memory(owner->embedder_data, CLASS_USER_VALUES)),
                     emit_pointer(t, field_get_static_address(field)), ir_null(t->ir));
}

/* The operand's sample, if that is an instance of `klass`. */
static Object *get_sample_object(const Translator *t, const Operand *operand, const Class *klass) {
  LuaValue sample;
  Object *object = get_sample(operand, &sample) ? get_value_object(t->compiler, sample) : nullptr;
  return object && class_is_subtype(class_of(klass->universe, object), klass) ? object : nullptr;
}

/* The optimizer assumes that fields are aligned whole values, which do not overlap. */
static void require_regular_field(Translator *t, const Field *field) {
  const Class *owner = field->member.owner;
  if (field_has_custom_access(field) || field->is_promoted || owner->is_union || owner->is_packed)
    exit_instruction(t, EXIT_MEMBER);
}

const Operand *load_field(Translator *t, const Operand *receiver, const Field *field) {
  if (field->is_bit_field) return load_bit_field(t, receiver, field);
  const Member *member = &field->member;
  depend_on_class(t, member->owner);
  require_regular_field(t, field);
  if (field_is_read_as_view(field)) return get_viewed_field(t, receiver, field);
  IrValue *value = ir_load(t->ir, get_field_address(t, receiver, field));
  Object *sample = member_is_static(member) ? nullptr : get_sample_object(t, receiver, member->owner);
  const char *address = member_is_static(member) ? field_get_static_address(field)
                        : sample                 ? object_get_fields(sample) + field->offset
                                                 : nullptr;
  return wrap_typed_value(t, value, member->type.resolved, address);
}

void store_field_register(Translator *t, const Operand *receiver, const Field *field, int value_register) {
  if (field->is_bit_field) {
    store_bit_field(t, receiver, field, value_register);
    return;
  }
  const Member *member = &field->member;
  depend_on_class(t, member->owner);
  require_regular_field(t, field);
  if (field_is_read_as_view(field)) {
    assign_struct(t, get_viewed_field(t, receiver, field), value_register);
    return;
  }
  IrValue *value = convert_for_store(t, value_register, member->type.resolved);
  IrAddress address = get_field_address(t, receiver, field);
  if (member_is_static(member) && address.type == IR_MEMORY_REF)
    CALL_HELPER(t, store_static_reference, IR_VOID, 1U << ALIAS_FIELD, emit_pointer(t, member->owner),
                emit_pointer(t, field_get_static_address(field)), value);
  else
    ir_store(t->ir, address, value);
}

bool is_array(const Operand *operand) {
  return operand->type.kind == TYPE_STRUCT ? operand->type.length : operand->type.klass && operand->type.klass->element;
}

static Class *get_element_type(const Operand *array) {
  return array->type.kind == TYPE_STRUCT ? array->type.klass : array->type.klass->element;
}

IrValue *load_array_length(Translator *t, const Operand *array) {
  if (array->type.kind == TYPE_OBJECT) /* the upper half is 0, which gives the optimizer a range */
    return ir_load(t->ir, make_address(array->object, offsetof(Array, length), IR_MEMORY_U32, IR_ALIAS_IMMUTABLE));
  emit_guard(t, test_struct_present(t, array), EXIT_NIL);
  if (array->type.length != VARIABLE_LENGTH) return emit_integer(t, array->type.length);
  size_t offset = get_userdata_memory_offset(VIEW_USER_VALUES) + offsetof(StructView, length);
  return ir_load(t->ir, make_address(array->tag, offset, IR_MEMORY_U32, IR_ALIAS_IMMUTABLE));
}

static const Operand *get_viewed_element(Translator *t, const Operand *array, IrValue *index) {
  Class *type = get_element_type(array);
  return get_viewed_part(t, array, (ValueType){type, 0}, emit_with_constant(t, IR_MUL, index, type->bytes));
}

static IrAddress get_element_address(Translator *t, const Operand *array, IrValue *index) {
  const Class *type = get_element_type(array);
  if (array->type.kind == TYPE_STRUCT)
    return get_struct_address(t, get_viewed_element(t, array, index), 0, get_memory_type(type));
  uint8_t alias = t->has_views && type->kind == CLASS_PRIMITIVE ? ALIAS_FIELD : ALIAS_ELEMENT + type->scalar;
  return (IrAddress){array->object,         index, (uint32_t)class_get_slot_size(type), offsetof(Array, elements),
                     get_memory_type(type), alias};
}

const Operand *load_element(Translator *t, const Operand *array, IrValue *index) {
  Class *type = get_element_type(array);
  if (type->kind == CLASS_STRUCT) return get_viewed_element(t, array, index);
  const Array *sample = (const Array *)get_sample_object(t, array, array->type.klass);
  return wrap_typed_value(t, ir_load(t->ir, get_element_address(t, array, index)), type,
                          sample && sample->length ? sample->elements : nullptr);
}

static void store_element(Translator *t, const Operand *array, IrValue *index, int value_register) {
  Class *type = get_element_type(array);
  if (type->kind == CLASS_STRUCT) {
    assign_struct(t, get_viewed_element(t, array, index), value_register);
    return;
  }
  IrValue *value = convert_for_store(t, value_register, type);
  ir_store(t->ir, get_element_address(t, array, index), value);
}

/* An exact object, or a struct. */
static const Operand *specialize_owner(Translator *t, int index) {
  const Operand *owner = get_register(t, index);
  if (owner->type.kind == TYPE_OBJECT) return specialize_class(t, index);
  if (is_array_view(t, owner)) return specialize_array_view(t, index);
  if (owner->type.kind != TYPE_STRUCT) exit_instruction(t, owner->type.kind == TYPE_NIL ? EXIT_NIL : EXIT_METAMETHOD);
  emit_guard(t, test_struct_present(t, owner), EXIT_NIL);
  return owner;
}

/* Returns the index from 0. */
static IrValue *guard_element_index(Translator *t, const Operand *array, int key_register) {
  IrValue *key = to_exact_integer(t, specialize_number(t, key_register, TAG_INTEGER), EXIT_RANGE);
  IrValue *index = emit_with_constant(t, IR_SUB, key, 1);
  emit_guard(t, ir_compare(t->ir, IR_BELOW, index, load_array_length(t, array)), EXIT_RANGE);
  return index;
}

static LuaValue specialize_name(Translator *t, int key_register) {
  LuaValue name;
  if (!get_constant(specialize_identity(t, key_register), &name) || name.tag != TAG_SHORT_STRING)
    exit_instruction(t, EXIT_MEMBER);
  return name;
}

static const Operand *index_member(Translator *t, const Operand *receiver, Class *klass, AccessMode mode,
                                   LuaValue name) {
  const Field *field = link_field(t, klass, mode, name, false);
  return field ? load_field(t, receiver, field) : make_constant(t, link_method_function(t, klass, mode, name));
}

/* The class that a constant `Class.static` or `Class.super` stands for. */
static Class *specialize_class_proxy(Translator *t, int index) {
  LuaValue proxy;
  get_constant(specialize_identity(t, index), &proxy);
  return get_proxy_class(proxy);
}

static const Operand *load_member_name(Translator *t, int index, UserdataType kind) {
  if (kind == USERDATA_METHOD && count_cases(t, t->frame->pc, index, BY_METHOD) < MAX_CASES)
    return make_string_constant(t, specialize_method(t, index)->member.name->text);
  size_t offset = get_userdata_memory_offset(REFLECTED_MEMBER_USER_VALUES) + offsetof(ReflectedMember, member);
  IrValue *name = CALL_HELPER(t, create_member_name, IR_I64, 0, emit_pointer(t, t->compiler),
                              load_word(t, get_register(t, index)->bits, offset, IR_ALIAS_IMMUTABLE));
  emit_guard(t, name, EXIT_HELPER);
  return make_tagged(t, emit_integer(t, TAG_SHORT_STRING), name);
}

static const Operand *index_userdata(Translator *t, int receiver_register, LuaValue name) {
  UserdataType kind = find_userdata_type(t->compiler, get_register(t, receiver_register)->metatable);
  if (kind == USERDATA_STATICS || kind == USERDATA_SUPER)
    return index_member(t, nullptr, specialize_class_proxy(t, receiver_register),
                        kind == USERDATA_STATICS ? ACCESS_STATIC : ACCESS_SUPER, name);
  LuaValue member = find_userdata_member(t, kind, name), klass;
  if (is_function_value(&member)) return make_constant(t, member);
  if ((kind == USERDATA_METHOD || kind == USERDATA_FIELD) &&
      string_view_equals(get_value_text(&name), string_view_of("name")))
    return load_member_name(t, receiver_register, kind);
  if (kind != USERDATA_CLASS) exit_instruction(t, EXIT_METAMETHOD);
  get_constant(specialize_identity(t, receiver_register), &klass);
  return make_constant(t, link_class_property(t, klass, name));
}

/* The methods of strings are in the `__index` table of one metatable. */
static const Operand *index_string(Translator *t, const Operand *key) {
  lua_State *L = t->compiler->L;
  const LuaTable *const *address = locate_type_metatable(L, LUA_TSTRING);
  const LuaValue *methods = find_metamethod(L, *address, METAMETHOD_INDEX);
  if (!methods || methods->tag != TAG_TABLE) exit_instruction(t, EXIT_METAMETHOD);
  IrValue *bits = load_word(t, emit_pointer(t, address), 0, IR_ALIAS_IMMUTABLE);
  const Operand *metatable = guard_constant(t, make_tagged(t, emit_integer(t, TAG_TABLE), bits),
                                            make_value(TAG_TABLE, *address), EXIT_COLLECTED);
  emit_guard(t, is_pointer_equal(t, load_metatable(t, metatable), nullptr), EXIT_METAMETHOD);
  const void *name = get_metamethod_name(L, METAMETHOD_INDEX);
  const Operand *index = load_table_value(t, metatable, make_constant(t, make_value(TAG_SHORT_STRING, name)), false);
  return load_table_value(t, guard_constant(t, index, *methods, EXIT_COLLECTED), key, false);
}

/* A key of unknown type is specialized only if it is likely to be an integer, which has a path of its own. */
static const Operand *get_table_key(Translator *t, int key_register) {
  const Operand *key = get_register(t, key_register);
  LuaValue sample;
  bool is_integer = get_sample(key, &sample) && sample.tag == TAG_INTEGER;
  return is_integer || key->has_type_case ? specialize_type(t, key_register, TAG_INTEGER) : key;
}

static bool has_numeric_key(Translator *t, int key_register) {
  TypeKind kind = specialize_type(t, key_register, TAG_SHORT_STRING)->type.kind;
  return kind == TYPE_INTEGER || kind == TYPE_FLOAT;
}

const Operand *translate_index(Translator *t, int receiver_register, int key_register) {
  const Operand *receiver = specialize_struct(t, receiver_register);
  if (get_known_tag(receiver) == TAG_TABLE) return load_table_value(t, receiver, get_table_key(t, key_register), false);
  if (is_field_reference(t, receiver)) return load_reference_value(t, receiver, key_register);
  if (is_string(receiver)) return index_string(t, get_register(t, key_register));
  if (get_known_tag(receiver) == TAG_USERDATA && !is_array_view(t, receiver))
    return index_userdata(t, receiver_register, specialize_name(t, key_register));
  receiver = specialize_owner(t, receiver_register);
  if (is_array(receiver)) return load_element(t, receiver, guard_element_index(t, receiver, key_register));
  if (has_numeric_key(t, key_register)) return apply_index_operator(t, receiver_register, key_register, -1);
  return index_member(t, receiver, receiver->type.klass, ACCESS_INSTANCE, specialize_name(t, key_register));
}

void translate_assignment(Translator *t, int receiver_register, int key_register, int value_register) {
  const Operand *receiver = specialize_struct(t, receiver_register);
  if (get_known_tag(receiver) == TAG_TABLE) {
    const Operand *key = get_table_key(t, key_register);
    store_table_value(t, receiver, key, get_register(t, value_register));
    return;
  }
  if (is_field_reference(t, receiver)) {
    store_reference_value(t, receiver, key_register, value_register);
    return;
  }
  bool is_static = find_userdata_type(t->compiler, receiver->metatable) == USERDATA_STATICS;
  if (!is_static) receiver = specialize_owner(t, receiver_register);
  if (is_array(receiver)) {
    store_element(t, receiver, guard_element_index(t, receiver, key_register), value_register);
    return;
  }
  if (!is_static && has_numeric_key(t, key_register)) {
    apply_index_operator(t, receiver_register, key_register, value_register);
    return;
  }
  Class *klass = is_static ? specialize_class_proxy(t, receiver_register) : receiver->type.klass;
  const Field *field =
      link_field(t, klass, is_static ? ACCESS_STATIC : ACCESS_INSTANCE, specialize_name(t, key_register), true);
  if (!field) exit_instruction(t, EXIT_MEMBER);
  store_field_register(t, receiver, field, value_register);
}

IrValue *load_string_length(Translator *t, const Operand *string) {
  return get_known_tag(string) == TAG_SHORT_STRING
             ? load_byte(t, string->bits, STRING_SHORT_LENGTH_OFFSET, IR_ALIAS_IMMUTABLE)
             : load_word(t, string->bits, STRING_LONG_LENGTH_OFFSET, IR_ALIAS_IMMUTABLE);
}

const Operand *translate_length(Translator *t, Instruction instruction) {
  const Operand *operand = specialize_struct(t, instruction.b);
  if (get_known_tag(operand) == TAG_TABLE) return make_integer(t, load_table_length(t, operand));
  if (is_string(operand)) return make_integer(t, load_string_length(t, operand));
  operand = specialize_owner(t, instruction.b);
  if (!is_array(operand)) return apply_unary_operator(t, METAMETHOD_LEN, instruction);
  return make_integer(t, load_array_length(t, operand));
}
