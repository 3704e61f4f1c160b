/* Calls of methods and constructors. */
#include "binding/call/struct_constructor.h"
#include "compiler/translate/calls.h"
#include "compiler/translate/linkage.h"
#include "invoke/native_call.h"
#include "model/instance.h"
#include "model/layout.h"
#include "model/struct_defaults.h"
#include "reflect/access.h"

const Operand *specialize_receiver(Translator *t, int index) {
  specialize_type(t, index, TAG_USERDATA);
  StaticType type = specialize_struct(t, index)->type;
  if (type.kind == TYPE_STRUCT) return require_struct(t, index, type.klass);
  if (type.kind != TYPE_OBJECT) exit_instruction(t, EXIT_CONVERSION);
  const Operand *receiver = specialize_class(t, index);
  if (receiver->type.klass->kind != CLASS_PLAIN) exit_instruction(t, EXIT_CONVERSION);
  return receiver;
}

/* A struct's implicit constructor, or Object's, in which that of a class ends. */
static bool is_empty_constructor(const Method *method) {
  const Class *owner = method->member.owner;
  return method->body.kind == IMPLEMENTATION_IMPLICIT ||
         (method->member.kind == MEMBER_CONSTRUCTOR && owner == owner->universe->object && !owner->redefinitions);
}

static void convert_arguments(Translator *t, const Call *call, const Method *method, const Operand **arguments) {
  if (call->argument_count != method->parameter_count) exit_instruction(t, EXIT_ARGUMENTS);
  for (int i = 0; i < call->argument_count; i++) {
    const TypeReference *parameter = &method->parameters[i];
    if (parameter_is_output(parameter)) exit_instruction(t, EXIT_CONVERSION);
    arguments[i] = parameter->by_reference ? require_struct(t, call->first_argument + i, parameter->resolved)
                                           : convert_register(t, call->first_argument + i, parameter->resolved);
  }
}

/* `values` has the receiver, or else nullptr, and then the converted arguments. Returns the result, if there is one. */
static const Operand *call_lua_body(Translator *t, Method *target, const Operand **values, unsigned call_flags) {
  Class *result_type = target->member.type.resolved;
  if (target->member.type.by_reference) exit_instruction(t, EXIT_CONVERSION);
  const Operand *closure = make_constant(t, link_body(t, target)), *results[MAX_CALL_RESULTS];
  int first = !values[0];
  LuaCallee callee = {closure,
                      values + first,
                      1 + target->parameter_count - first,
                      target,
                      {target->embedder_data, call_flags, call_flags & CALL_CONSTRUCTOR ? values[0] : nullptr}};
  return call_lua_function(t, &callee, result_type->scalar != SCALAR_VOID, results) ? results[0] : nullptr;
}

static void call_target(Translator *t, const Call *call, Method *target, const Operand *receiver, unsigned call_flags) {
  if (target->body.kind == IMPLEMENTATION_NATIVE && !is_empty_constructor(target)) {
    call_native_method(t, call, target, receiver);
    return;
  }
  const Operand *values[1 + call->argument_count], *result = nullptr;
  values[0] = receiver;
  convert_arguments(t, call, target, values + 1);
  if (target->body.kind == IMPLEMENTATION_EMBEDDER)
    result = call_lua_body(t, target, values, call_flags);
  else if (!is_empty_constructor(target))
    exit_instruction(t, EXIT_FUNCTION);
  set_results(t, call, &result, result != nullptr);
}

void call_method(Translator *t, const Call *call, Method *method, const Operand *receiver, unsigned call_flags) {
  const Class *klass = receiver ? receiver->type.klass : method->member.owner;
  if (!class_is_subtype(klass, method->member.owner)) exit_instruction(t, EXIT_CONVERSION);
  call_target(t, call, link_target(t, klass, method), receiver, call_flags);
}

/* Initial values never change once the class is linked, but those that are references move. */
static void copy_initial_values(Translator *t, const Class *klass, IrValue *object) {
  for (const Class *owner = klass; klass->instance_template && owner; owner = owner->super) {
    FOR_EACH_FIELD(field, owner, false) {
      if (!field->has_initial && !field_has_struct_defaults(field)) continue;
      const Class *type = field->member.type.resolved;
      if (field->inline_length || (!field->holds_reference && type->kind != CLASS_PRIMITIVE))
        exit_instruction(t, EXIT_MEMBER);
      IrMemoryType memory_type = field->holds_reference ? IR_MEMORY_REF : get_memory_type(type);
      IrValue *value = ir_load(t->ir, make_address(emit_pointer(t, klass->instance_template), field->offset,
                                                   memory_type, IR_ALIAS_IMMUTABLE));
      ir_store(t->ir, make_address(object, sizeof(Object) + field->offset, memory_type, ALIAS_FIELD), value);
    }
  }
}

const Operand *allocate_instance(Translator *t, Class *klass) {
  if (klass->kind == CLASS_STRUCT && klass->state == CLASS_INITIALIZED) return create_struct_value(t, klass);
  if (klass->kind != CLASS_PLAIN || (klass->modifiers & MOD_ABSTRACT)) exit_instruction(t, EXIT_MEMBER);
  if (!instance_is_ready(klass)) exit_instruction(t, EXIT_UNLINKED);
  depend_on_class(t, klass);
  IrValue *object = ir_allocate(t->ir, (uint64_t)klass->shape << HEADER_SHAPE_SHIFT,
                                emit_integer(t, klass->instance_bytes), get_snapshot(t), EXIT_COLLECTION);
  copy_initial_values(t, klass, object);
  return make_object(t, object, klass, true);
}

void call_constructor_method(Translator *t, const Call *call, Method *constructor, unsigned call_flags) {
  Class *klass = constructor->member.owner;
  Method *target = link_target(t, klass, constructor);
  if (target->body.kind != IMPLEMENTATION_EMBEDDER && !is_empty_constructor(target)) exit_instruction(t, EXIT_FUNCTION);
  const Operand *values[1 + call->argument_count];
  convert_arguments(t, call, target, values + 1);
  const Operand *instance = values[0] = allocate_instance(t, klass);
  if (target->body.kind == IMPLEMENTATION_EMBEDDER) call_lua_body(t, target, values, call_flags | CALL_CONSTRUCTOR);
  set_result(t, call, instance);
}

static void call_delegate(Translator *t, const Call *call, const MethodFunction *function) {
  Method *method = function->method_binding->method;
  if (member_is_static(&method->member)) {
    call_method(t, call, method, nullptr, 0);
  } else if (function->receiver) {
    int receiver = load_scratch_register(t, 1, make_constant(t, *function->receiver));
    call_method(t, call, method, specialize_receiver(t, receiver), 0);
  } else {
    Call rest = skip_arguments(t, call, 1);
    call_method(t, &rest, method, specialize_receiver(t, call->first_argument), 0);
  }
}

static void call_overloads(Translator *t, const Call *call, const MemberSet *member_set) {
  bool is_static = member_set->mode == ACCESS_STATIC, is_super = member_set->mode == ACCESS_SUPER;
  Call rest = skip_arguments(t, call, !is_static);
  const Operand *receiver = is_static ? nullptr : specialize_receiver(t, call->first_argument);
  const Class *through = is_static ? member_set->klass : is_super ? member_set->subclass : receiver->type.klass;
  depend_on_class(t, member_set->subclass);
  Method *method = link_overload(t, member_set, through, rest.first_argument, rest.argument_count);
  if (!is_super) {
    call_method(t, &rest, method, receiver, 0);
    return;
  }
  if (!class_is_subtype(receiver->type.klass, member_set->subclass)) exit_instruction(t, EXIT_CONVERSION);
  call_target(t, &rest, link_target(t, member_set->klass, method), receiver, 0);
}

/* `Vec(1, 2)` and `Vec(other)`. Nothing else sees the new struct, so the instruction may exit between its stores. */
static const Operand *initialize_struct(Translator *t, const Call *call, Class *klass) {
  int index = call->first_argument, end = index + call->argument_count;
  const Operand *first = specialize_struct(t, index);
  if (call->argument_count == 1 && first->type.kind == TYPE_STRUCT && first->type.klass == klass)
    return copy_struct_value(t, require_struct(t, index, klass));
  if (klass->state != CLASS_INITIALIZED) exit_instruction(t, EXIT_UNLINKED);
  if (get_known_tag(first) == TAG_TABLE) exit_instruction(t, EXIT_CONVERSION);
  for (int i = index; i < end; i++) specialize_struct(t, i);
  const Operand *value = create_struct_value(t, klass);
  FOR_EACH_POSITIONAL_FIELD(field, klass) {
    if (index == end) break;
    if (!member_is_public(&field->member) || !field->member.type.resolved) exit_instruction(t, EXIT_MEMBER);
    if (get_register(t, index)->type.kind != TYPE_NIL) {
      emit_guard(t, ir_not(t->ir, test_nil(t, get_register(t, index))), EXIT_CONVERSION);
      store_field_register(t, value, field, index);
    }
    index++;
  }
  if (index < end) exit_instruction(t, EXIT_ARGUMENTS);
  return value;
}

bool translate_method_call(Translator *t, const Call *call, LuaValue callee) {
  UserdataType kind =
      callee.tag == TAG_USERDATA ? find_userdata_type(t->compiler, get_value_metatable(&callee)) : USERDATA_NONE;
  MethodFunction function;
  if (kind == USERDATA_CLASS) {
    Class *klass = ((const ClassProxy *)get_userdata_memory(callee.value.pointer))->klass;
    if (call->argument_count && struct_takes_initializers(klass)) {
      depend_on_class(t, klass);
      set_result(t, call, initialize_struct(t, call, klass));
      return true;
    }
    const MemberSet *member_set = link_constructors(t, klass, ACCESS_INSTANCE);
    call_constructor_method(t, call, link_overload(t, member_set, klass, call->first_argument, call->argument_count),
                            0);
  } else if (kind == USERDATA_SUPER) {
    call_overloads(t, call, link_constructors(t, get_proxy_class(callee), ACCESS_SUPER));
  } else if (!identify_method_function(t, callee, &function)) {
    return false;
  } else if (function.member_set) {
    call_overloads(t, call, function.member_set);
  } else {
    call_delegate(t, call, &function);
  }
  return true;
}
