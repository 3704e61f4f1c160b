/* The bodies of model/generated.h for a runtime that C owns, and albedo.h's proxies. A body runs inside
   api_enter_generic, which pops the roots that it pushes. */
#include "api/api.h"
#include "invoke/native_call.h"
#include "model/generated.h"
#include "model/instance.h"
#include "model/link.h"
#include "model/types.h"
#include "reflect/proxy.h"

#include <stdio.h>
#include <stdlib.h>

static Runtime *get_runtime(const Method *method) { return runtime_of(method->member.owner->universe); }

static FieldLocation locate_instance_field(const Field *field, Object *instance) {
  return (FieldLocation){object_get_fields(instance) + field->offset, instance, nullptr};
}

/* As for a C body, a String comes back as its text, and a struct in the caller's buffer. */
static Status run_getter(Method *method, Object *self, Value *, Value *result) {
  Field *field = get_getter_field(method);
  Object **root = push_local_root(get_runtime(method), self);
  TRY(field_prepare(field, false));
  Class *type = field->member.type.resolved;
  Value value = value_load(type, locate_instance_field(field, *root));
  if (type->kind == CLASS_STRUCT)
    memcpy(result->as.pointer, value.as.pointer, type->bytes);
  else
    *result = type->kind == CLASS_STRING ? value_unbox(type->universe, value.as.object) : value;
  return ALBEDO_OK;
}

static Status compare_enums(Method *method, Object *self, Value *arguments, Value *result) {
  Universe *universe = method->member.owner->universe;
  const Class *klass = class_of(universe, self);
  if (arguments[0].kind == ALBEDO_NULL)
    return SET_ERROR(universe, ALBEDO_NULL_POINTER, "the argument of compareTo is null");
  const Class *other = value_get_class(universe, &arguments[0]);
  if (other != klass)
    return SET_ERROR(universe, ALBEDO_CLASS_CAST, "%s cannot be cast to %s", other->name->text, klass->name->text);
  uint32_t offset = class_find_field(method->member.owner, string_view_of("ordinal"))->offset;
  *result = albedo_integer(raw_value_load(SCALAR_I32, object_get_fields(self) + offset).integer -
                           raw_value_load(SCALAR_I32, object_get_fields(arguments[0].as.object) + offset).integer);
  return ALBEDO_OK;
}

static Status list_enum_constants(Method *method, Object *, Value *, Value *result) {
  Object *array;
  TRY(albedo_get_enum_constants(get_runtime(method), method->member.owner, &array));
  *result = value_from_reference(array);
  return ALBEDO_OK;
}

static Status find_enum_constant(Method *method, Object *, Value *arguments, Value *result) {
  Class *klass = method->member.owner;
  Value name = arguments[0].kind == ALBEDO_OBJECT ? value_unbox(klass->universe, arguments[0].as.object) : arguments[0];
  if (name.kind != ALBEDO_TEXT)
    return SET_ERROR(klass->universe, ALBEDO_NULL_POINTER, "the argument of valueOf is null");
  const Field *constant = class_find_field(klass, (StringView){name.as.text, name.length});
  if (!constant || !member_is_enum_constant(&constant->member))
    return SET_ERROR(klass->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s has no constant %s", klass->name->text,
                     name.as.text);
  *result = value_from_reference(*get_static_reference_slot(constant));
  return ALBEDO_OK;
}

static Status construct_record(Method *method, Object *self, Value *arguments, Value *) {
  Runtime *runtime = get_runtime(method);
  Object **receiver = push_local_root(runtime, self),
         **roots = push_value_roots(runtime, arguments, method->parameter_count);
  size_t index = 0;
  FOR_EACH_FIELD(field, method->member.owner, false) {
    TRY(field_prepare(field, false));
    TRY(runtime_ensure_capacity(runtime, get_boxed_size(&arguments[index]), 0));
    restore_values(&roots[index], &arguments[index], 1);
    TRY(field_check_value(field, &arguments[index]));
    TRY(field_store(field, locate_instance_field(field, *receiver), &arguments[index++]));
  }
  return ALBEDO_OK;
}

/* Calls Object's method `name` on the component `field` of `*self`, and for `equals` on that of `*other`. Sets
   `*result` to null if the first is null. */
static Status invoke_on_component(Field *field, Object *const *self, Object *const *other, const char *name,
                                  Value *result) {
  Universe *universe = field->member.owner->universe;
  Runtime *runtime = runtime_of(universe);
  albedo_field_ref component = {field, .accessible = true};
  albedo_method_ref method;
  Object **boxes = push_local_root(runtime, nullptr);
  push_local_root(runtime, nullptr);
  TRY(albedo_get_method(runtime, universe->object, ALBEDO_PUBLIC, name, &universe->object, other != nullptr, &method));
  TRY(albedo_get_boxed(runtime, &component, *self, &boxes[0]));
  if (other) TRY(albedo_get_boxed(runtime, &component, *other, &boxes[1]));
  Value argument = value_from_reference(boxes[1]);
  *result = other ? albedo_boolean(!boxes[1]) : albedo_null();
  return boxes[0] ? albedo_invoke(runtime, &method, boxes[0], &argument, other != nullptr, result) : ALBEDO_OK;
}

static Status compare_records(Method *method, Object *self, Value *arguments, Value *result) {
  Class *klass = method->member.owner;
  Object **receiver = push_local_root(get_runtime(method), self);
  Object **other = push_value_roots(get_runtime(method), arguments, 1);
  *result = albedo_boolean(value_is_instance(klass, &arguments[0]));
  FOR_EACH_FIELD(field, klass, false) {
    if (result->kind == ALBEDO_TRUE) TRY(invoke_on_component(field, receiver, other, "equals", result));
  }
  return ALBEDO_OK;
}

static Status hash_record(Method *method, Object *self, Value *, Value *result) {
  Object **receiver = push_local_root(get_runtime(method), self);
  uint32_t hash = 0;
  FOR_EACH_FIELD(field, method->member.owner, false) {
    TRY(invoke_on_component(field, receiver, nullptr, "hashCode", result));
    hash = 31 * hash + (uint32_t)result->as.integer;
  }
  *result = albedo_integer((int32_t)hash);
  return ALBEDO_OK;
}

static Status write_record(const Class *klass, Object *const *receiver, FILE *out) {
  const char *name = symbol_get_simple_name(klass->name).bytes, *dollar = strrchr(name, '$'), *separator = "";
  fprintf(out, "%s[", dollar && dollar[1] ? dollar + 1 : name);
  FOR_EACH_FIELD(field, klass, false) {
    Value text;
    TRY(invoke_on_component(field, receiver, nullptr, "toString", &text));
    if (text.kind == ALBEDO_OBJECT) text = value_unbox(klass->universe, text.as.object);
    if (text.kind != ALBEDO_TEXT) text = albedo_text("null");
    fprintf(out, "%s%s=", separator, field->member.name->text);
    fwrite(text.as.text, 1, text.length, out);
    separator = ", ";
  }
  fputc(']', out);
  return ALBEDO_OK;
}

static Status format_record(Method *method, Object *self, Value *, Value *result) {
  Runtime *runtime = get_runtime(method);
  char *text = nullptr;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (!out) return SET_NO_MEMORY_ERROR(&runtime->universe.error);
  Status status = write_record(method->member.owner, push_local_root(runtime, self), out);
  if ((ferror(out) | fclose(out)) && !status) status = SET_NO_MEMORY_ERROR(&runtime->universe.error);
  Object *string;
  if (!status)
    status = runtime_ensure_capacity(runtime, get_boxed_size(&(Value){.kind = ALBEDO_TEXT, .length = length}), 0);
  if (!status) status = string_create(&runtime->universe, (StringView){text, length}, &string);
  if (!status) *result = value_unbox(&runtime->universe, string);
  free(text);
  return status;
}

/* The fields of a proxy. */
typedef struct ProxyFields {
  albedo_proxy_handler handler;
  void *data;
} ProxyFields;

static ProxyFields *get_proxy_fields(const Class *klass, Object *proxy) {
  return (ProxyFields *)(object_get_fields(proxy) + ((const Field *)klass->members.items[0])->offset);
}

static Status call_proxy_handler(Method *method, Object *self, Value *arguments, Value *result) {
  ProxyFields fields = *get_proxy_fields(method->member.owner, self);
  Class *type = method->member.type.resolved;
  if (!fields.handler)
    return SET_ERROR(type->universe, ALBEDO_NULL_POINTER, "the receiver of %s has no handler",
                     format_member_name(&method->member).text);
  Value returned = is_struct_by_value(&method->member.type) ? *result : albedo_null();
  TRY(fields.handler(get_runtime(method), self, get_target_method(method), method->member.name->text, arguments,
                     method->parameter_count, &returned, fields.data));
  RawValue raw;
  if (type->scalar == SCALAR_VOID) return ALBEDO_OK;
  if (!value_is_assignable(type, &returned))
    return set_type_mismatch_error(type, &returned, "the result of %s", format_member_name(&method->member).text);
  if (is_struct_by_value(&method->member.type))
    memmove(result->as.pointer, returned.as.pointer, type->bytes);
  else
    *result = type->kind == CLASS_PRIMITIVE && value_to_raw(type, &returned, &raw) ? value_from_raw(type->scalar, raw)
                                                                                   : returned;
  return ALBEDO_OK;
}

static Status call_bridge_target(Method *bridge, Object *self, Value *arguments, Value *result) {
  albedo_method_ref target = {get_target_method(bridge), .accessible = true};
  return albedo_invoke(get_runtime(bridge), &target, self, arguments, bridge->parameter_count, result);
}

Status api_generate_bodies(Universe *, Class *klass) {
  static const GeneratedBuiltin builtins[] = {
      [GENERATED_GETTER] = run_getter,
      [GENERATED_ENUM_COMPARE] = compare_enums,
      [GENERATED_ENUM_VALUES] = list_enum_constants,
      [GENERATED_ENUM_VALUE_OF] = find_enum_constant,
      [GENERATED_RECORD_CONSTRUCTOR] = construct_record,
      [GENERATED_RECORD_EQUALS] = compare_records,
      [GENERATED_RECORD_HASH_CODE] = hash_record,
      [GENERATED_RECORD_TO_STRING] = format_record,
      [GENERATED_PROXY] = call_proxy_handler,
      [GENERATED_BRIDGE] = call_bridge_target,
  };
  for (uint32_t i = 0; i < klass->members.count; i++) {
    if (!member_awaits_generated_body(klass->members.items[i])) continue;
    Method *method = (Method *)klass->members.items[i];
    method->body =
        (MethodImplementation){.generated_builtin = builtins[method->generated_body], .kind = IMPLEMENTATION_BUILTIN};
  }
  return ALBEDO_OK;
}

Status api_construct_constant(Universe *universe, Field *constant, Method *constructor, Value *arguments) {
  albedo_method_ref reference = {constructor, .accessible = true};
  return albedo_invoke(runtime_of(universe), &reference, *get_static_reference_slot(constant), arguments,
                       constructor->parameter_count, nullptr);
}

static Status create_proxy(Runtime *runtime, const ProxyRequest *request, ProxyFields fields, Object **proxy) {
  if (!fields.handler) return SET_ERROR(&runtime->universe, ALBEDO_NULL_POINTER, "the handler of a proxy is null");
  for (size_t i = 0; i < request->interface_count && i < MAX_INTERFACES; i++)
    push_local_root(runtime, request->interfaces[i]->loader_data->object);
  Class *klass;
  TRY(runtime_ensure_capacity(runtime, 0, estimate_class_metadata(0)));
  TRY(proxy_get_class(&runtime->reflection_cache, request, &klass));
  TRY(albedo_allocate(runtime, klass, proxy));
  *get_proxy_fields(klass, *proxy) = fields;
  return ALBEDO_OK;
}

Status albedo_create_proxy(Runtime *runtime, Loader *loader, Class *const *interfaces, size_t count,
                           albedo_proxy_handler handler, void *data, Object **proxy) {
  static const char *const fields[] = {"private final long $handler", "private final long $data"};
  ProxyRequest request = {loader, interfaces, count, fields, sizeof fields / sizeof *fields};
  RETURN_WITH_LOADER_ROOTED(runtime, loader, create_proxy(runtime, &request, (ProxyFields){handler, data}, proxy));
}
