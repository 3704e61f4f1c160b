/* C bodies and imports, called directly. Nothing is pinned and no CallFrame is linked, because nothing can collect
   meanwhile: a function that might call back is called only while the Lua state has no callback. */
#include "binding/marshal/native_symbol.h"
#include "codegen/control_flow.h"
#include "compiler/translate/calls.h"
#include "invoke/pointer_argument.h"

#include <dlfcn.h>

/* The functions of libm reach one another through its PLT, but never call the program. */
static bool may_call_back(const void *function) {
  Dl_info library;
  return !has_only_direct_calls(function) && !(dladdr(function, &library) && strstr(library.dli_fname, "/libm.so."));
}

static int64_t is_c_string(const char *text, int64_t length) { return strlen(text) == (size_t)length; }

static IrValue *pass_primitive(Translator *t, int index, Class *type, bool is_variadic) {
  const Operand *value = convert_register(t, index, type);
  if (type->scalar == SCALAR_F32 && !is_variadic) return ir_unary(t->ir, IR_F64_TO_F32, value->bits);
  return value->bits ? value->bits : emit_integer(t, 0);
}

static IrValue *pass_string(Translator *t, int index) {
  const Operand *string = specialize_type(t, index, TAG_SHORT_STRING);
  if (string->type.kind == TYPE_NIL) return emit_integer(t, 0);
  if (!is_string(string)) exit_instruction(t, EXIT_CONVERSION);
  IrValue *text = emit_with_constant(t, IR_ADD, string->bits, STRING_TEXT_OFFSET);
  emit_guard(t, CALL_PURE_HELPER(t, is_c_string, IR_I64, text, load_string_length(t, string)), EXIT_CONVERSION);
  return text;
}

/* C gets the address of an object's fields, or of an array's elements. */
static IrValue *pass_object(Translator *t, IrValue *object, const Class *type) {
  IrValue *address = ir_unary(t->ir, IR_REF_TO_BITS, object);
  IrValue *payload = emit_with_constant(t, IR_ADD, address, type->element ? offsetof(Array, elements) : sizeof(Object));
  return ir_select(t->ir, address, payload, address);
}

/* These return the address that C gets, or nullptr if the parameter rejects the value. */
static void *get_passed_address(const TypeReference *parameter, Value value) {
  RawValue word;
  Object *pin;
  return pointer_argument_load(parameter, &value, &word, &pin) ? word.pointer : nullptr;
}

static void *get_passed_array(const TypeReference *parameter, Object *array) {
  return get_passed_address(parameter, value_from_reference(array));
}

static void *get_passed_text(const TypeReference *parameter, const char *text, int64_t length) {
  return get_passed_address(parameter, (Value){.kind = ALBEDO_TEXT, .as.text = text, .length = (size_t)length});
}

static IrValue *pass_pointer(Translator *t, int index, const TypeReference *parameter) {
  const Operand *value = specialize_type(t, index, TAG_POINTER);
  IrValue *address;
  if (find_userdata_type(t->compiler, value->metatable) == USERDATA_OWNED_POINTER) {
    size_t offset = get_userdata_memory_offset(OWNED_POINTER_USER_VALUES) + offsetof(OwnedPointer, address);
    address = load_word(t, value->bits, offset, IR_ALIAS_IMMUTABLE);
  } else if (parameter->pointer_kind && value->type.kind == TYPE_OBJECT) {
    if (!is_array(specialize_class(t, index))) exit_instruction(t, EXIT_CONVERSION);
    address = CALL_HELPER(t, get_passed_array, IR_I64, 0, emit_pointer(t, parameter), value->object);
  } else if (parameter->pointer_kind && is_string(value)) {
    address =
        CALL_PURE_HELPER(t, get_passed_text, IR_I64, emit_pointer(t, parameter),
                         emit_with_constant(t, IR_ADD, value->bits, STRING_TEXT_OFFSET), load_string_length(t, value));
  } else {
    return pass_primitive(t, index, parameter->resolved, false);
  }
  emit_guard(t, address, EXIT_CONVERSION);
  return address;
}

/* No conversion here is a safepoint, so the addresses stay valid until the call. */
static IrValue *pass_argument(Translator *t, int index, const TypeReference *parameter, bool is_variadic) {
  Class *type = parameter->resolved;
  if (type->kind == CLASS_STRUCT && parameter->by_reference)
    return compute_struct_address(t, require_struct(t, index, type));
  if (parameter->by_reference || type->kind == CLASS_STRUCT) exit_instruction(t, EXIT_CONVERSION);
  if (type->scalar == SCALAR_POINTER) return pass_pointer(t, index, parameter);
  if (type->kind == CLASS_PRIMITIVE) return pass_primitive(t, index, type, is_variadic);
  if (type->kind == CLASS_STRING) return pass_string(t, index);
  if (may_hold_lua_value(type) || type->kind == CLASS_INTERFACE || (type->element && class_is_reference(type->element)))
    exit_instruction(t, EXIT_CONVERSION);
  return pass_object(t, convert_register(t, index, type)->object, type);
}

static IrAddress get_errno_address(Translator *t) {
  t->unit->needs_thread_state = true;
  IrValue *address = load_word(t, emit_pointer(t, &t->compiler->errno_address), 0, IR_ALIAS_IMMUTABLE);
  return make_address(address, 0, IR_MEMORY_I32, IR_ALIAS_VOLATILE);
}

static IrValue *emit_native_call(Translator *t, const Method *target, IrValue *const *arguments, int count) {
  ModuleState *module = t->compiler->binding->module;
  Scalar scalar = target->member.type.resolved->scalar;
  IrType type = scalar == SCALAR_VOID ? IR_VOID : scalar == SCALAR_F32 || scalar == SCALAR_F64 ? IR_F64 : IR_I64;
  constexpr uint64_t WRITES_HEAP = 1U << ALIAS_FIELD | UINT64_MAX << ALIAS_ELEMENT;
  if (may_call_back((void *)target->body.function))
    emit_guard(t, ir_not(t->ir, load_word(t, emit_pointer(t, &module->callback_count), 0, IR_ALIAS_IMMUTABLE)),
               EXIT_CALLBACK);
  ir_store(t->ir, get_errno_address(t), emit_integer(t, 0));
  IrValue *result = ir_call(t->ir, &(IrCall){emit_pointer(t, (void *)target->body.function), arguments, (uint32_t)count,
                                             type, .writes = WRITES_HEAP});
  ir_store(t->ir, make_address(emit_pointer(t, &module->errno_state.script), 0, IR_MEMORY_I32, IR_ALIAS_VOLATILE),
           ir_load(t->ir, get_errno_address(t)));
  return result;
}

void call_native_method(Translator *t, const Call *call, const Method *target, const Operand *receiver) {
  Class *type = target->member.type.resolved;
  if (call->argument_count != target->parameter_count) exit_instruction(t, EXIT_ARGUMENTS);
  if (type->kind != CLASS_PRIMITIVE || target->member.type.by_reference) exit_instruction(t, EXIT_CONVERSION);
  IrValue *arguments[1 + call->argument_count];
  int count = 0;
  if (receiver && receiver->type.kind == TYPE_STRUCT) arguments[count++] = compute_struct_address(t, receiver);
  if (receiver && receiver->type.kind == TYPE_OBJECT)
    arguments[count++] =
        emit_with_constant(t, IR_ADD, ir_unary(t->ir, IR_REF_TO_BITS, receiver->object), sizeof(Object));
  for (int i = 0; i < call->argument_count; i++)
    arguments[count++] = pass_argument(t, call->first_argument + i, &target->parameters[i], i >= target->fixed_count);
  report_call_site(t, target->member.name->text, "it has a C body, which is called directly");
  IrValue *result = emit_native_call(t, target, arguments, count);
  if (type->scalar == SCALAR_VOID) {
    set_results(t, call, nullptr, 0);
    return;
  }
  if (type->scalar == SCALAR_F32) result = ir_unary(t->ir, IR_F32_TO_F64, result);
  if (get_memory_type(type) < IR_MEMORY_I64) result = ir_extend(t->ir, get_memory_type(type), result);
  set_result(t, call, wrap_typed_value(t, result, type, nullptr));
}
