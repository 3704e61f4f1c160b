#include "invoke/native_call.h"

#include "model/dispatch.h"
#include "model/instance.h"
#include "model/link.h"
#include "model/types.h"

#include <errno.h>

static Status link_struct(const TypeReference *reference) {
  return reference->resolved->kind == CLASS_STRUCT ? class_link(reference->resolved) : ALBEDO_OK;
}

Status call_prepare_slow(Method *method, bool initialize) {
  ASSERT_SAFEPOINT_ALLOWED();
  const Member *member = &method->member;
  TRY(method_resolve(method));
  for (unsigned i = 0; i < method->parameter_count; i++) TRY(link_struct(&method->parameters[i]));
  TRY(link_struct(&member->type));
  method->linked = true;
  initialize |= member->kind == MEMBER_CONSTRUCTOR || member_is_static(member);
  return initialize ? class_initialize(member->owner) : ALBEDO_OK;
}

Status set_argument_count_error(const Method *method, size_t count) {
  return SET_ERROR(method->member.owner->universe, ALBEDO_ILLEGAL_ARGUMENT,
                   "wrong number of arguments for %s: expected %u, got %zu", format_member_name(&method->member).text,
                   method->parameter_count, count);
}

bool is_applicable_argument(const Class *type, const Value *value) {
  if (value->kind == ALBEDO_INTEGER && scalar_can_represent(type->scalar, value->as.integer)) return true;
  bool is_inline_array = value->kind == ALBEDO_STRUCT && value->type == type;
  return is_inline_array || value_is_assignable(type, value);
}

Status set_argument_type_error(const Method *method, size_t i, const Value *value) {
  if (method->parameters[i].pointer_kind && !class_is_reference(method->parameters[i].resolved))
    return set_pointer_argument_error(method, i, value);
  return set_type_mismatch_error(method->parameters[i].resolved, value, "argument %zu of %s", i + 1,
                                 format_member_name(&method->member).text);
}

[[gnu::noinline]] bool call_load_c_pointer(const TypeReference *parameter, const Value *value, RawValue *word,
                                           Object **pin) {
  return pointer_argument_load(parameter, value, word, pin) ||
         (class_is_reference(parameter->resolved) && call_load_pointer(parameter->resolved, value, word, pin));
}

static Object *find_pinned_object(const CallRuntime *call_runtime, const CallFrame *frame, const void *address) {
  const Universe *universe = &call_runtime->loader_graph->universe;
  for (; frame; frame = frame->previous) {
    if (frame->receiver == address && frame_get_receiver(frame)) return frame_get_receiver(frame);
    for (size_t i = 0; i < frame->pin_count; i++) {
      Object *pin = frame_get_pins((CallFrame *)frame)[i];
      if (pin && get_c_address(universe, pin) == address) return pin;
    }
  }
  return nullptr;
}

static Status read_pinned_object(CallRuntime *call_runtime, const CallFrame *frame, const Method *method, Class *type,
                                 void *address, Value *value) {
  Universe *universe = type->universe;
  Object *object = address ? find_pinned_object(call_runtime, frame, address) : nullptr;
  *value = value_from_reference(object);
  if (!address || (object && class_is_subtype(class_of(universe, object), type))) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT,
                   "%s: C gave a pointer that is not a %s passed to an active call; declare it as a pointer",
                   format_member_name(&method->member).text, type->name->text);
}

/* A struct or a string that C points at may lie inside an object that it was given. */
static Object *find_enclosing_pinned_object(const CallRuntime *call_runtime, const CallFrame *frame,
                                            const char *address) {
  for (; frame; frame = frame->previous)
    for (size_t i = 0; i <= frame->pin_count; i++) {
      Object *pin = i < frame->pin_count ? frame_get_pins((CallFrame *)frame)[i] : frame_get_receiver(frame);
      if (pin &&
          (uintptr_t)address - (uintptr_t)pin < heap_get_object_bytes(call_runtime->loader_graph->universe.heap, pin))
        return pin;
    }
  return nullptr;
}

Status call_read_raw_value(CallRuntime *call_runtime, const CallFrame *frame, const Method *method,
                           const TypeReference *reference, RawValue word, Value *value) {
  Class *type = reference->resolved;
  if (type->kind == CLASS_PRIMITIVE && !reference->by_reference)
    value_set_raw(value, type->scalar, raw_value_load(type->scalar, &word));
  else if (!word.pointer)
    *value = value_from_reference(nullptr);
  else if (!class_is_reference(type))
    *value = value_load(
        type, (FieldLocation){word.pointer, find_enclosing_pinned_object(call_runtime, frame, word.pointer), nullptr});
  else if (type == type->universe->string)
    *value = (Value){.kind = ALBEDO_TEXT,
                     .as.text = word.pointer,
                     .length = strlen(word.pointer),
                     .owner = find_enclosing_pinned_object(call_runtime, frame, word.pointer)};
  else
    return read_pinned_object(call_runtime, frame, method, type, word.pointer, value);
  return ALBEDO_OK;
}

/* Stores the C argument in `words[0]`. For a `ref` primitive that is the address of `words[1]`. */
static Status marshal_argument(const Method *method, unsigned i, Value *value, RawValue words[2], Object **pin) {
  const TypeReference *parameter = &method->parameters[i];
  Class *type = parameter->resolved;
  NO_SAFEPOINT_SCOPE();
  *pin = nullptr;
  words[0].pointer = nullptr;
  if (UNLIKELY(parameter->pointer_kind) && pointer_argument_load(parameter, value, &words[0], pin)) return ALBEDO_OK;
  if (value->kind == ALBEDO_NULL && (type->kind == CLASS_STRUCT || is_null_output(parameter, value))) return ALBEDO_OK;
  if (type->kind == CLASS_PRIMITIVE) {
    words[0].integer = value->as.integer;
    if (value->kind != ALBEDO_INTEGER || type->scalar >= SCALAR_F32) call_load_pointer(type, value, &words[0], pin);
    if (parameter->by_reference) {
      words[1] = words[0];
      words[0].pointer = &words[1];
    } else if (i >= method->fixed_count && type->scalar == SCALAR_F32) {
      words[0].f64 = words[0].f32;
    }
    return ALBEDO_OK;
  }
  if (call_load_pointer(type, value, &words[0], pin)) return ALBEDO_OK;
  *pin = nullptr;
  if (is_string_array(type, value))
    TRY(string_array_create(type->universe, value->as.object, pin));
  else if (type != type->universe->string)
    TRY(value_to_object(type, value, pin));
  if (!*pin)
    return SET_ERROR(type->universe, ALBEDO_ILLEGAL_ARGUMENT, "argument %u of %s: a C string cannot have a NUL inside",
                     i + 1, format_member_name(&method->member).text);
  words[0].pointer = get_c_address(type->universe, *pin);
  return ALBEDO_OK;
}

static Status call_c_function(CallRuntime *call_runtime, NativeCall *call) {
  Method *target = call->target;
  ASSERT(target->linked && target->body.function);
  bool has_receiver = !member_is_static(&target->member);
  unsigned count = target->parameter_count;
  if (UNLIKELY(!method_get_accessor(target))) TRY(accessor_ensure(target));
  ffi_cif *cif = method_get_accessor(target)->ffi_signature;
  if (!cif) {
    TRY(ffi_signature_create(target, has_receiver, &cif));
    ffi_signature_split_struct(target, cif);
    method_get_accessor(target)->ffi_signature = cif;
  }

  CallFrame *frame = __builtin_alloca(sizeof *frame + (count + 1) * sizeof(Object *));
  *frame = (CallFrame){call_runtime->calls.innermost, call->context,         call->descriptor, target,
                       call->receiver.address,        .pin_count = count + 1};
  RawValue words[count + 1][2], result[2] = {};
  void *addresses[count + 2];
  frame_get_pins(frame)[count] = call->receiver.object;
  addresses[0] = &frame->receiver;
  bool has_outputs = false;
  for (unsigned i = 0, c_index = has_receiver; i < count; i++, c_index++) {
    TRY(marshal_argument(target, i, &call->arguments[i], words[i], &frame_get_pins(frame)[i]));
    addresses[c_index] = words[i];
    has_outputs |= target->parameters[i].by_reference;
    if (!is_struct_by_value(&target->parameters[i])) continue;
    if (cif->arg_types[c_index]->type == FFI_TYPE_STRUCT) {
      addresses[c_index] = words[i][0].pointer;
    } else { /* see ffi_signature_split_struct */
      memcpy(words[i], words[i][0].pointer, target->parameters[i].resolved->bytes);
      addresses[++c_index] = &words[i][1];
    }
  }

  /* libffi may write a whole register past the end of a small result. */
  const Class *result_type = target->member.type.resolved;
  bool returns_struct = is_struct_by_value(&target->member.type);
  void *result_address = returns_struct && result_type->bytes > sizeof result ? call->struct_result : result;
  calls_set_innermost(&call_runtime->calls, frame);
  errno = 0;
  ffi_call(cif, target->body.function, result_address, addresses);
  if (LIKELY(!is_object_constructor(target))) *call_runtime->convention.error_number = errno;
  ASSERT(call_runtime->calls.innermost == frame);
  calls_set_innermost(&call_runtime->calls, frame->previous);

  for (unsigned i = 0; UNLIKELY(has_outputs) && i < count; i++)
    if (parameter_is_output(&target->parameters[i]) && words[i][0].pointer)
      call->arguments[i] =
          value_load(target->parameters[i].resolved, (FieldLocation){(char *)&words[i][1], nullptr, nullptr});
  if (returns_struct) {
    if (result_address == result) memcpy(call->struct_result, result, result_type->bytes);
    *call->result = value_load(target->member.type.resolved, (FieldLocation){call->struct_result, nullptr, nullptr});
    return ALBEDO_OK;
  }
  if (result_type->scalar == SCALAR_VOID) return ALBEDO_OK;
  return call_read_raw_value(call_runtime, frame, target, &target->member.type, result[0], call->result);
}

Status call_native(CallRuntime *call_runtime, NativeCall *call) {
  const MethodImplementation *body = &call->target->body;
  if (body->kind == IMPLEMENTATION_NATIVE) return call_c_function(call_runtime, call);
  if (body->kind == IMPLEMENTATION_NONE)
    return set_missing_body_error(call->target);              /* redefined since it was selected */
  if (body->kind != IMPLEMENTATION_BUILTIN) return ALBEDO_OK; /* a struct's implicit constructor */
  if (call->target->generated_body)
    return body->generated_builtin(call->target, call->receiver.object, call->arguments, call->result);
  return body->builtin(&call_runtime->loader_graph->universe, call->receiver.object, call->arguments, call->result);
}

size_t get_call_boxing_size(const Method *method, const Value *arguments, size_t count) {
  const Universe *universe = method->member.owner->universe;
  size_t bytes = 0;
  for (size_t i = 0; i < count && i < method->parameter_count; i++) {
    const Class *type = method->parameters[i].resolved;
    bool needs_box = arguments[i].kind != ALBEDO_NULL && arguments[i].kind != ALBEDO_OBJECT && type != universe->string;
    if (needs_box && class_is_reference(type) && !type->element) bytes += get_boxed_size(&arguments[i]);
    if (is_string_array(type, &arguments[i])) bytes += get_string_array_size(arguments[i].as.object);
  }
  return bytes;
}

size_t get_argument_array_size(const Value *arguments, size_t count) {
  size_t bytes = sizeof(Array) + count * sizeof(Object *);
  for (size_t i = 0; i < count; i++) bytes += get_boxed_size(&arguments[i]);
  return bytes;
}

Status call_box_arguments(const Method *method, const Value *arguments, size_t count, Object **array) {
  Universe *universe = method->member.owner->universe;
  NO_SAFEPOINT_SCOPE();
  TRY(array_create(universe->object->array_class, count, false, array));
  RECORD_STEP(universe, "box", "a new argument array of %zu", count);
  for (size_t i = 0; i < count; i++) {
    Class *type = i < method->parameter_count ? method->parameters[i].resolved : universe->object;
    const Value *value = &arguments[i];
    if (value_needs_wrapper(value) || !value_is_assignable(type, value)) continue;
    Object *box;
    TRY(value_to_object(type->scalar == SCALAR_POINTER ? universe->object : type, value, &box));
    heap_store(universe->heap, (Object **)get_element_location(universe->object, *array, i).address, box);
  }
  return ALBEDO_OK;
}
