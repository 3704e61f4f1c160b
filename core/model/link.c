#include "model/link.h"

#include "heap/pointers.h"
#include "model/nest.h"
#include "model/overrides.h"
#include "model/struct_defaults.h"
#include "model/value.h"

static uint32_t *list_references(const Class *klass, bool statics, uint32_t base, uint32_t *offsets) {
  FOR_EACH_FIELD(field, klass, statics) if (field->holds_reference) *offsets++ = base + field->offset;
  return offsets;
}

static void store_primitives(Class *klass, bool statics, char *fields) {
  FOR_EACH_FIELD(field, klass, statics) {
    if (field->has_initial && field_is_primitive(field))
      raw_value_store(field->member.type.resolved->scalar, fields + field->offset, field->initial);
  }
}

static void create_instance_template(Class *klass, uint32_t template_offset, uint32_t *roots) {
  const Class *super = klass->super;
  klass->instance_template = klass->statics + template_offset;
  if (super && super->instance_template) memcpy(klass->instance_template, super->instance_template, super->bytes);
  class_store_struct_defaults(klass, false, klass->instance_template);
  store_primitives(klass, false, klass->instance_template);
  for (uint32_t i = 0; i < klass->reference_count; i++) {
    roots[i] = template_offset + klass->reference_offsets[i] - (uint32_t)sizeof(Object);
    Object **slot = (Object **)(klass->statics + roots[i]);
    class_store_root(klass, slot, *slot);
  }
}

/* One block holds the static fields, the instance template, and the offsets of the references in both and in an
 * instance. */
Status class_allocate_statics(Class *klass, Extent statics) {
  const Class *super = klass->super;
  ASSERT(klass->alignment && !klass->statics);
  bool has_template = super && super->instance_template;
  FOR_EACH_FIELD(field, klass, false) has_template |= field->has_initial || field_has_struct_defaults(field);
  size_t data = statics.bytes + (has_template ? align_up(klass->bytes, OBJECT_ALIGNMENT) : 0);
  uint32_t roots = statics.references + (has_template ? klass->reference_count : 0);
  klass->statics =
      memory_allocate(&klass->universe->memory, data + (roots + klass->reference_count) * sizeof(uint32_t));
  if (!klass->statics) return SET_NO_METADATA_ERROR(klass->universe);
  klass->root_offsets = (uint32_t *)(klass->statics + data);
  klass->root_count = roots;
  klass->reference_offsets = klass->root_offsets + roots;
  uint32_t inherited = super ? super->reference_count : 0;
  if (inherited) memcpy(klass->reference_offsets, super->reference_offsets, inherited * sizeof(uint32_t));
  list_references(klass, false, sizeof(Object), klass->reference_offsets + inherited);
  uint32_t *template_roots = list_references(klass, true, 0, klass->root_offsets);
  store_primitives(klass, true, klass->statics);
  if (has_template) create_instance_template(klass, (uint32_t)statics.bytes, template_roots);
  return ALBEDO_OK;
}

void class_discard_template(Class *klass) {
  if (!klass->instance_template) return;
  memset(klass->instance_template, 0, klass->bytes);
  klass->instance_template = nullptr;
  klass->root_count -= klass->reference_count;
}

Status class_add_shape(const Class *klass, Shape shape, bool has_pointer_slots, uint32_t *index) {
  *index = heap_add_shape(klass->universe->heap, shape);
  if (!*index) return SET_ERROR(klass->universe, ALBEDO_OUT_OF_MEMORY, "the heap's shape table is full");
  if (has_pointer_slots)
    heap_set_pointer_slots(klass->universe->heap, *index,
                           class_get_base_element(klass)->has_unaligned_pointers ? POINTER_SLOTS_UNALIGNED
                                                                                 : POINTER_SLOTS_INLINE);
  return ALBEDO_OK;
}

static Status make_shape(Class *klass) {
  Shape shape = {
      klass->instance_bytes, 0, klass->reference_count, SHAPE_INSTANCE, klass->reference_offsets, nullptr, klass};
  if (klass->kind == CLASS_ARRAY) {
    shape.kind = class_is_reference(klass->element) ? SHAPE_REFERENCE_ARRAY : SHAPE_DATA_ARRAY;
    shape.bytes = sizeof(Array);
    shape.element_bytes = (uint32_t)class_get_slot_size(klass->element);
  } else if (klass->kind == CLASS_STRING) {
    shape = (Shape){.bytes = sizeof(Array) + 1, .element_bytes = 1, .kind = SHAPE_DATA_ARRAY, .owner = klass};
  } else if (klass->kind != CLASS_PLAIN && klass->kind != CLASS_BOX) {
    return ALBEDO_OK;
  }
  if (klass->loader_data->parent) shape.holder = &klass->loader_data->object;
  return class_add_shape(klass, shape, klass->element ? class_has_pointers(klass->element) : klass->has_pointer_fields,
                         &klass->shape);
}

static Status link_class_only(Class *klass) {
  Universe *universe = klass->universe;
  if (klass->state != CLASS_LOADED) return ALBEDO_OK;
  Extent statics;
  if (klass->element && klass->element->kind == CLASS_STRUCT) TRY(class_link(klass->element));
  TRY(class_lay_out(klass));
  TRY(class_link_field_structs(klass, false));
  TRY(class_link_nest(klass));
  TRY(overrides_constrain(klass));
  TRY(class_lay_out_statics(klass, &statics));
  if (!klass->statics) TRY(class_allocate_statics(klass, statics));
  if (!klass->shape) TRY(make_shape(klass));
  if (klass->has_generated_bodies) TRY(universe->hooks.generate_bodies(universe, klass));
  if (klass->state == CLASS_LOADED && universe->hooks.fill) TRY(universe->hooks.fill(universe, klass));
  if (klass->state == CLASS_LOADED) klass->state = CLASS_LINKED;
  return ALBEDO_OK;
}

Status class_link(Class *klass) {
  if (klass->state != CLASS_LOADED) return ALBEDO_OK;
  ASSERT_SAFEPOINT_ALLOWED();
  for (uint32_t i = 0; i < klass->interfaces.count; i++) TRY(link_class_only(klass->interfaces.list[i]));
  for (uint32_t depth = 0; depth <= klass->depth; depth++) TRY(link_class_only(klass->display[depth]));
  return ALBEDO_OK;
}

void class_record_failure(Class *klass, StringView reason) {
  if (!klass->failure_reason) klass->failure_reason = symbol_intern(klass->universe, reason);
}

Status class_report_failure(const Class *klass, const char *action, Status cause_status) {
  Universe *universe = klass->universe;
  Status status = SET_ERROR(universe, ALBEDO_NO_CLASS_DEF, "Could not %s class %s: an earlier attempt failed", action,
                            klass->name->text);
  if (!klass->failure_reason || !universe->hooks.attach_cause) return status;
  return universe->hooks.attach_cause(universe, status, cause_status, symbol_get_text(klass->failure_reason));
}

static Status initialize_supertype(Class *klass, Class *supertype) {
  Status status = class_initialize(supertype);
  if (status && supertype->failure_reason) class_record_failure(klass, symbol_get_text(supertype->failure_reason));
  return status;
}

/* Section 5.5 of the JVM specification: the superclass, then the interfaces that have default methods. */
static Status run_initializers(Class *klass) {
  Universe *universe = klass->universe;
  const Class *super = klass->super;
  TRY(class_link_field_structs(klass, true));
  class_store_struct_defaults(klass, true, klass->statics);
  if (super) TRY(initialize_supertype(klass, klass->super));
  for (uint32_t i = super ? super->interfaces.count : 0; super && i < klass->interfaces.count; i++)
    if (klass->interfaces.list[i]->has_defaults) TRY(initialize_supertype(klass, klass->interfaces.list[i]));
  if (klass->from_class_file || (klass->modifiers & MOD_ENUM)) TRY(universe->linker.create_constants(klass));
  return klass->has_initializer ? universe->hooks.initialize(universe, klass) : ALBEDO_OK;
}

Status class_initialize_slow(Class *klass) {
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(class_link(klass));
  if (klass->state == CLASS_FAILED) return class_report_failure(klass, "initialize", ALBEDO_INITIALIZER);
  if (klass->state != CLASS_LINKED) return ALBEDO_OK;
  RECORD_STEP(klass->universe, "initialize", "%s", klass->name->text);
  klass->state = CLASS_INITIALIZING;
  Status status = run_initializers(klass);
  if (status && status != ALBEDO_CALLBACK) class_record_failure(klass, string_view_of(klass->universe->error.message));
  ASSERT(klass->state == CLASS_INITIALIZING);
  klass->state = status ? CLASS_FAILED : CLASS_INITIALIZED;
  return status;
}
