#include "model/migration.h"

#include "heap/replacement.h"
#include "model/limits.h"
#include "model/link.h"

struct NewLayout {
  Class *klass;
  /* Ascending. The first has all the fields that the redefined class had; one follows for each field of a subclass. */
  FieldMoves moves;
  size_t first_own_move;
  Extent extent;
  bool has_pointer_fields, has_template;
  StaticBlock *block; /* the template and the offsets of references; nullptr if the class has no statics yet */
  uint32_t shape;
};

static NewLayout *find_layout(const Migration *migration, const Class *klass) {
  uint64_t index = klass ? klass->traversal_id - migration->first_traversal_id : UINT64_MAX;
  return index < migration->layouts.count ? &migration->layouts.items[index] : nullptr;
}

static uint32_t map_offset(const FieldMoves *moves, uint32_t offset) {
  size_t low = 0, high = moves->count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    *(moves->items[middle].old_offset <= offset ? &low : &high) = middle;
  }
  return offset - moves->items[low].old_offset + moves->items[low].new_offset;
}

uint32_t migration_map_offset(const Migration *migration, const Class *klass, uint32_t offset) {
  const NewLayout *layout = find_layout(migration, klass);
  return layout ? map_offset(&layout->moves, offset) : offset;
}

static Status append_field(NewLayout *layout, const Field *field, FieldMoves *moves) {
  Universe *universe = layout->klass->universe;
  size_t alignment = field->holds_reference ? sizeof(Object *) : field->member.type.resolved->alignment;
  size_t offset = align_up(layout->extent.bytes, alignment), bytes = field_get_bytes(field);
  if (offset + bytes > MAX_INSTANCE_BYTES)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "the fields of %s would take more than the limit of %d bytes",
                     layout->klass->name->text, MAX_INSTANCE_BYTES);
  layout->extent = (Extent){offset + bytes, size_max(layout->extent.alignment, alignment),
                            layout->extent.references + field->holds_reference};
  layout->has_pointer_fields |= !field->holds_reference && class_has_pointers(field->member.type.resolved);
  return VECTOR_APPEND(nullptr, *moves, (FieldMove){field->offset, (uint32_t)offset, (uint32_t)bytes})
             ? ALBEDO_OK
             : SET_NO_MEMORY_ERROR(&universe->error);
}

/* The added fields may start in the padding after the last one. */
static Status lay_out_redefined_class(Migration *migration, NewLayout *layout) {
  const Class *klass = layout->klass, *draft = &migration->redefinition->draft;
  size_t end = klass->super->bytes;
  FOR_EACH_FIELD(field, klass, false) end = field->offset + field_get_bytes(field);
  if (!VECTOR_APPEND(nullptr, layout->moves, (FieldMove){0, 0, (uint32_t)end}))
    return SET_NO_MEMORY_ERROR(&klass->universe->error);
  layout->extent = (Extent){end, klass->alignment, klass->reference_count};
  FOR_EACH_FIELD(field, draft, false) {
    if (redefinition_adds_member(migration->redefinition, &field->member))
      TRY(append_field(layout, field, &migration->added_fields));
  }
  return ALBEDO_OK;
}

static Status check_field_can_move(const Migration *migration, const Field *field) {
  const Member *member = &field->member;
  bool is_inline = field->inline_length || (!field->holds_reference && member->type.resolved->kind == CLASS_STRUCT);
  const char *reason = field->is_offset_exported ? "C has its offset, from a path or an unsafe accessor"
                       : is_inline && migration->redefinition->client->holds_inline_offsets
                           ? "a finalizer cannot move a struct or an inline array"
                           : nullptr;
  if (!reason) return ALBEDO_OK;
  return SET_ERROR(member->owner->universe, ALBEDO_UNSUPPORTED, "adding a field to %s would move %s, but %s",
                   migration->redefinition->klass->name->text, format_member_name(member).text, reason);
}

static Status lay_out_subclass(const Migration *migration, NewLayout *layout) {
  const Class *klass = layout->klass;
  const NewLayout *super = find_layout(migration, klass->super);
  if (!VECTOR_RESERVE(nullptr, layout->moves, super->moves.count)) return SET_NO_MEMORY_ERROR(&klass->universe->error);
  memcpy(layout->moves.items, super->moves.items, super->moves.count * sizeof(FieldMove));
  layout->first_own_move = layout->moves.count = super->moves.count;
  layout->extent = super->extent;
  layout->has_pointer_fields |= super->has_pointer_fields;
  FOR_EACH_FIELD(field, klass, false) {
    TRY(append_field(layout, field, &layout->moves));
    if (layout->moves.items[layout->moves.count - 1].new_offset != field->offset)
      TRY(check_field_can_move(migration, field));
  }
  return ALBEDO_OK;
}

static uint32_t *get_reference_offsets(const NewLayout *layout) {
  return layout->block->root_offsets + layout->block->root_count;
}

static void list_reference_offsets(const Migration *migration, const NewLayout *layout) {
  const Class *klass = layout->klass, *draft = &migration->redefinition->draft;
  uint32_t *offsets = get_reference_offsets(layout), kept_count = migration->redefinition->klass->reference_count;
  for (uint32_t i = 0; i < kept_count; i++) *offsets++ = klass->reference_offsets[i];
  FOR_EACH_FIELD(field, draft, false) {
    if (field->holds_reference && redefinition_adds_member(migration->redefinition, &field->member))
      *offsets++ = sizeof(Object) + map_offset(&migration->added_fields, field->offset);
  }
  for (uint32_t i = kept_count; i < klass->reference_count; i++)
    *offsets++ = sizeof(Object) + map_offset(&layout->moves, klass->reference_offsets[i] - (uint32_t)sizeof(Object));
  ASSERT(offsets == get_reference_offsets(layout) + layout->extent.references);
  for (uint32_t i = 0; i < layout->block->root_count; i++)
    layout->block->root_offsets[i] = get_reference_offsets(layout)[i] - (uint32_t)sizeof(Object);
}

static Status allocate_block_and_shape(const Migration *migration, NewLayout *layout) {
  Class *klass = layout->klass;
  Memory *memory = &klass->universe->memory;
  layout->has_template = klass->instance_template || migration->redefinition->draft.instance_template;
  size_t template_bytes = layout->has_template ? align_up(layout->extent.bytes, OBJECT_ALIGNMENT) : 0;
  uint32_t root_count = layout->has_template ? layout->extent.references : 0;
  TRY(class_prepare_added_statics(klass));
  AddedStatics *added = klass->added_statics;
  StaticBlock *block = layout->block = memory_allocate(memory, sizeof *block);
  if (block)
    block->data = memory_allocate(memory, template_bytes + (root_count + layout->extent.references) * sizeof(uint32_t));
  if (!block || !block->data || !VECTOR_RESERVE(memory, added->retired_shapes, added->retired_shapes.count + 1))
    return SET_NO_METADATA_ERROR(klass->universe);
  block->root_offsets = (uint32_t *)(block->data + template_bytes);
  block->root_count = root_count;
  list_reference_offsets(migration, layout);
  if (!klass->shape) return ALBEDO_OK;
  Shape shape = klass->universe->heap->shapes[klass->shape];
  shape.bytes = get_instance_bytes(layout->extent.bytes);
  shape.reference_count = layout->extent.references;
  shape.reference_offsets = get_reference_offsets(layout);
  return class_add_shape(klass, shape, layout->has_pointer_fields, &layout->shape);
}

static Status add_layout(Migration *migration, Class *klass) {
  if (!VECTOR_APPEND(nullptr, migration->layouts,
                     (NewLayout){.klass = klass, .has_pointer_fields = klass->has_pointer_fields}))
    return SET_NO_MEMORY_ERROR(&klass->universe->error);
  klass->has_unaligned_pointers |= migration->redefinition->draft.has_unaligned_pointers; /* harmless if abandoned */
  klass->traversal_id = ++klass->universe->last_traversal_id;
  NewLayout *layout = find_layout(migration, klass);
  TRY(klass == migration->redefinition->klass ? lay_out_redefined_class(migration, layout)
                                              : lay_out_subclass(migration, layout));
  layout->extent.bytes = align_up(layout->extent.bytes, layout->extent.alignment);
  return klass->statics ? allocate_block_and_shape(migration, layout) : ALBEDO_OK;
}

typedef struct PinSearch {
  Tracer tracer;
  const Migration *migration;
  const Class *pinned_class;
} PinSearch;

static void visit_pin(Tracer *tracer, Object **slot) {
  PinSearch *search = (PinSearch *)tracer;
  const Class *klass = *slot ? class_of(search->migration->redefinition->klass->universe, *slot) : nullptr;
  if (find_layout(search->migration, klass)) search->pinned_class = klass;
}

static void add_instance(void *context, Object *object) {
  Migration *migration = context;
  const NewLayout *layout = find_layout(migration, class_of(migration->redefinition->klass->universe, object));
  if (!layout) return;
  migration->has_failed_allocation |= !VECTOR_APPEND(nullptr, migration->instances, object);
  migration->copy_bytes += get_instance_bytes(layout->extent.bytes);
}

static Status list_instances(Migration *migration) {
  const Class *klass = migration->redefinition->klass;
  Universe *universe = klass->universe;
  PinSearch search = {{visit_pin}, migration, nullptr};
  heap_trace_pins(universe->heap, &search.tracer);
  if (search.pinned_class)
    return SET_ERROR(universe, ALBEDO_UNSUPPORTED,
                     "cannot add a field to %s now: an instance of %s is pinned, because an active C call points at it",
                     klass->name->text, search.pinned_class->name->text);
  heap_for_each_object(universe->heap, add_instance, migration);
  if (migration->has_failed_allocation) return SET_NO_MEMORY_ERROR(&universe->error);
  return heap_can_hold(universe->heap, migration->copy_bytes) ? ALBEDO_OK
                                                              : SET_NO_HEAP_ERROR(universe, migration->copy_bytes);
}

Status migration_prepare(Migration *migration, const Redefinition *redefinition) {
  NO_SAFEPOINT_SCOPE();
  Class *klass = redefinition->klass;
  ASSERT(redefinition->adds_instance_fields && klass->kind == CLASS_PLAIN && klass->statics);
  *migration = (Migration){redefinition, .first_traversal_id = klass->universe->last_traversal_id + 1};
  TRY(add_layout(migration, klass));
  for (size_t i = 0; i < migration->layouts.count; i++)
    for (const SubtypeEdge *edge = migration->layouts.items[i].klass->subtypes; edge; edge = edge->next)
      if (edge->subtype->alignment) TRY(add_layout(migration, edge->subtype));
  return list_instances(migration);
}

/* `source` is nullptr for zeros. */
static void move_fields(const FieldMoves *moves, const char *source, char *target) {
  for (size_t i = 0; source && i < moves->count; i++)
    memcpy(target + moves->items[i].new_offset, source + moves->items[i].old_offset, moves->items[i].bytes);
}

static void convert_fields(const Migration *migration, const NewLayout *layout, const char *source, char *target) {
  move_fields(&layout->moves, source, target);
  move_fields(&migration->added_fields, migration->redefinition->draft.instance_template, target);
}

static const NewLayout *get_instance_layout(const Migration *migration, const Object *instance) {
  return find_layout(migration, class_of(migration->redefinition->klass->universe, instance));
}

static uint32_t get_new_shape(void *migration, const Object *original) {
  return get_instance_layout(migration, original)->shape;
}

static void copy_fields(void *migration, Object *original, Object *copy) {
  convert_fields(migration, get_instance_layout(migration, original), object_get_fields(original),
                 object_get_fields(copy));
}

/* The references in a template are never instances, so heap_replace_objects has not changed them. */
static void install_block(const Migration *migration, NewLayout *layout) {
  Class *klass = layout->klass;
  AddedStatics *added = klass->added_statics;
  if (layout->has_template) convert_fields(migration, layout, klass->instance_template, layout->block->data);
  if (!added->template_block) class_discard_template(klass);
  class_free_static_block(klass, added->template_block);
  class_attach_static_block(klass, added->template_block = layout->block);
  klass->instance_template = layout->has_template ? layout->block->data : nullptr;
  klass->reference_offsets = get_reference_offsets(layout);
  layout->block = nullptr;
  if (!klass->shape) return;
  heap_retire_shape(klass->universe->heap, klass->shape);
  added->retired_shapes.items[added->retired_shapes.count++] = klass->shape;
  klass->shape = layout->shape;
  layout->shape = 0;
}

static void install_layout(const Migration *migration, NewLayout *layout) {
  Class *klass = layout->klass;
  if (layout->block) install_block(migration, layout);
  klass->head = (albedo_class_head){.bytes = SIZE_MAX}; /* the next albedo_allocate sets it again */
  klass->bytes = (uint32_t)layout->extent.bytes;
  klass->alignment = (uint32_t)layout->extent.alignment;
  klass->reference_count = layout->extent.references;
  klass->instance_bytes = get_instance_bytes(layout->extent.bytes);
  klass->has_pointer_fields = layout->has_pointer_fields;
  if (klass == migration->redefinition->klass) return;
  const FieldMove *move = layout->moves.items + layout->first_own_move;
  FOR_EACH_FIELD(field, klass, false) field->offset = move++->new_offset;
}

void migration_commit(Migration *migration) {
  NO_SAFEPOINT_SCOPE();
  const Redefinition *redefinition = migration->redefinition;
  heap_replace_objects(
      redefinition->klass->universe->heap,
      &(Replacement){migration->instances.items, migration->instances.count, migration, get_new_shape, copy_fields});
  for (size_t i = 0; i < migration->layouts.count; i++) install_layout(migration, &migration->layouts.items[i]);
  const FieldMove *move = migration->added_fields.items;
  FOR_EACH_FIELD(field, &redefinition->draft, false) {
    if (redefinition_adds_member(redefinition, &field->member)) field->offset = move++->new_offset;
  }
  if (redefinition->client->update_offsets) redefinition->client->update_offsets(redefinition->client, migration);
}

void migration_free(Migration *migration) {
  for (size_t i = 0; i < migration->layouts.count; i++) {
    NewLayout *layout = &migration->layouts.items[i];
    heap_release_shape(layout->klass->universe->heap, layout->shape);
    class_free_static_block(layout->klass, layout->block);
    VECTOR_FREE(nullptr, layout->moves);
  }
  VECTOR_FREE(nullptr, migration->layouts);
  VECTOR_FREE(nullptr, migration->added_fields);
  VECTOR_FREE(nullptr, migration->instances);
}
