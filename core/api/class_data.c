#include "api/class_data.h"

#include "model/layout.h"
#include "model/types.h"

#include <stdckdint.h>
#include <stdlib.h>

typedef struct InitialValue {
  Value value;       /* a struct's `type` is only compared after the definition, since it may unload */
  size_t byte_count; /* of a text or a struct */
} InitialValue;

struct ClassData {
  UnloadCallback unload_callback;
  Universe *universe;
  typeof((albedo_class_options){}.initialize) initialize;
  void *initializer_data;
  size_t value_count;
  InitialValue values[]; /* by member index; the bytes of the texts and structs follow */
};

/* The caller's initial values, with a root for each. */
typedef struct RootedValues {
  const Value *values;
  Object **roots;
  size_t count;
} RootedValues;

/* Also roots and lays out the type of each struct, which runs hooks. */
static Status root_initial_values(Runtime *runtime, RootedValues *rooted) {
  rooted->roots = runtime->locals_top;
  for (size_t i = 0; i < rooted->count; i++) {
    TRY(check_local_root_capacity(runtime));
    push_value_roots(runtime, &rooted->values[i], 1);
  }
  for (size_t i = 0; i < rooted->count; i++) {
    TRY(check_local_root_capacity(runtime));
    if (rooted->values[i].kind == ALBEDO_STRUCT) push_local_root(runtime, rooted->values[i].type->loader_data->object);
  }
  for (size_t i = 0; i < rooted->count; i++)
    if (rooted->values[i].kind == ALBEDO_STRUCT) TRY(class_lay_out(rooted->values[i].type));
  return ALBEDO_OK;
}

static InitialValue read_initial_value(const Universe *universe, const RootedValues *rooted, size_t index) {
  Value value = rooted->values[index];
  restore_values(&rooted->roots[index], &value, 1);
  if (value.kind == ALBEDO_OBJECT) value = value_unbox(universe, value.as.object);
  value.owner = nullptr;
  if (value.kind == ALBEDO_STRUCT) return (InitialValue){value, value.type->bytes};
  return (InitialValue){value, value.kind == ALBEDO_TEXT ? value.length : 0};
}

/* Checks the values, and adds the size of their copies to `*total_bytes`. */
static Status measure_initial_values(Universe *universe, const RootedValues *rooted, size_t *total_bytes) {
  for (size_t i = 0; i < rooted->count; i++) {
    InitialValue initial = read_initial_value(universe, rooted, i);
    if (initial.value.kind == ALBEDO_OBJECT || initial.value.kind >= ALBEDO_FOREIGN)
      return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT,
                       "initial_values[%zu] is an object that is neither a string nor a box; "
                       "store it in a constructor or in the class initializer",
                       i);
    if (ckd_add(total_bytes, *total_bytes, initial.byte_count) || ckd_add(total_bytes, *total_bytes, 1))
      return SET_NO_MEMORY_ERROR(&universe->error);
  }
  return ALBEDO_OK;
}

static void copy_initial_values(ClassData *data, const RootedValues *rooted) {
  char *next = (char *)(data->values + data->value_count);
  for (size_t i = 0; i < data->value_count; i++) {
    InitialValue *initial = &data->values[i];
    *initial = read_initial_value(data->universe, rooted, i);
    if (initial->value.kind != ALBEDO_TEXT && initial->value.kind != ALBEDO_STRUCT) continue;
    initial->value.as.pointer = memcpy(next, initial->value.as.pointer, initial->byte_count);
    next += initial->byte_count;
    *next++ = '\0';
  }
}

Status class_data_create(Runtime *runtime, const albedo_class_options *options, size_t member_count, ClassData **data) {
  Universe *universe = &runtime->universe;
  RootedValues rooted = {options->initial_values, .count = options->initial_values ? member_count : 0};
  *data = nullptr;
  if (!rooted.count && !options->initialize) return ALBEDO_OK;
  TRY(root_initial_values(runtime, &rooted));
  NO_SAFEPOINT_SCOPE();
  size_t total_bytes = sizeof(ClassData) + rooted.count * sizeof(InitialValue);
  TRY(measure_initial_values(universe, &rooted, &total_bytes));
  if (!(*data = malloc(total_bytes))) return SET_NO_MEMORY_ERROR(&universe->error);
  **data = (ClassData){{}, universe, options->initialize, options->data, rooted.count};
  copy_initial_values(*data, &rooted);
  return ALBEDO_OK;
}

void class_data_fill_specs(const ClassData *data, MemberSpec *specs) {
  for (size_t i = 0; i < data->value_count; i++) {
    const Value *value = &data->values[i].value;
    specs[i].initial = *value;
    /* No box holds a pointer or a struct, so `initial_class` keeps them out of a reference field. */
    if (value->kind == ALBEDO_STRUCT) specs[i].initial_class = value->type;
    if (value->kind != ALBEDO_POINTER) continue;
    specs[i].initial_class = data->universe->primitives[PRIMITIVE_POINTER];
    specs[i].initial_address = value->as.pointer;
  }
}

static void free_class_data(UnloadCallback *unload_callback) { free(unload_callback); }

void class_data_attach(ClassData *data, Class *klass) {
  ASSERT(klass->state == CLASS_LOADED && !klass->embedder_data);
  klass->embedder_data = data;
  klass->has_initializer = data->initialize != nullptr;
  data->unload_callback = (UnloadCallback){.loader = klass->loader_data, .on_unload = free_class_data};
  runtime_add_unload_callback(runtime_of(klass->universe), &data->unload_callback);
}

/* The definition has checked `initial`, unless `field` is an inline array or its type was not loaded yet. */
static Status check_initial_value(const Field *field, const InitialValue *initial) {
  const Class *type = field->member.type.resolved;
  const Value *value = &initial->value;
  if (field->inline_length && value->kind == ALBEDO_TEXT) return field_check_inline_bytes(field, value->length);
  if (!field->inline_length && value->kind != ALBEDO_STRUCT) return field_check_value(field, value);
  if (!field->inline_length && value->type == type && initial->byte_count == type->bytes) return ALBEDO_OK;
  return SET_ERROR(type->universe, ALBEDO_ILLEGAL_ARGUMENT, "the initial value of %s must be a %s",
                   format_member_name(&field->member).text,
                   field->inline_length ? "text with the bytes of its elements" : type->name->text);
}

static Status store_initial_value(Field *field, const InitialValue *initial) {
  Class *klass = field->member.owner;
  TRY(member_resolve(&field->member));
  TRY(field_check_layout(field));
  TRY(check_initial_value(field, initial));
  if (klass->state != CLASS_LOADED) return ALBEDO_OK; /* a loader's `find` has linked it */
  if (field->holds_reference)
    TRY(runtime_ensure_capacity(runtime_of(klass->universe), get_boxed_size(&initial->value), 0));
  char *fields = member_is_static(&field->member) ? klass->statics : klass->instance_template;
  return field_store(field, (FieldLocation){fields + field->offset, nullptr, klass}, &initial->value);
}

Status class_data_store_initial_values(Universe *, Class *klass) {
  const ClassData *data = klass->embedder_data;
  for (size_t i = 0; data && i < data->value_count; i++) {
    Field *field = (Field *)klass->members.items[i];
    if (field->member.kind == MEMBER_FIELD && field->has_initial && !field_is_primitive(field))
      TRY(store_initial_value(field, &data->values[i]));
  }
  return ALBEDO_OK;
}

Status class_data_run_initializer(Universe *universe, Class *klass) {
  ASSERT_SAFEPOINT_ALLOWED();
  const ClassData *data = klass->embedder_data;
  CRuntime *owner = get_c_runtime(runtime_of(universe));
  const Class *enclosing_class = owner->initializing_class;
  owner->initializing_class = klass;
  universe->error.message[0] = '\0';
  Status status = data->initialize(&owner->runtime, klass, data->initializer_data);
  owner->initializing_class = enclosing_class;
  if (!status) return ALBEDO_OK;
  /* As on the JVM, an Error propagates, and an Exception is wrapped. */
  const char *status_name = get_status_name(status), *reason = universe->error.message;
  return SET_ERROR(universe, strstr(status_name, "Exception") ? ALBEDO_INITIALIZER : status,
                   "the initializer of %s failed: %s%s%s", klass->name->text, status_name, *reason ? ": " : "", reason);
}
