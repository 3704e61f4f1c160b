/* Fields are placed as a C compiler would place them, after the superclass as a first member. */
#include "model/layout.h"

#include "model/limits.h"
#include "model/types.h"

Status field_check_inline(const Field *field) {
  const Member *member = &field->member;
  if (!field_must_be_inline(field) || !class_is_reference(member->type.resolved)) return ALBEDO_OK;
  return SET_ERROR(member->owner->universe, ALBEDO_CLASS_FORMAT, "%s: %s holds only primitives and structs",
                   format_member_name(member).text, field->inline_length ? "an inline array" : "a struct");
}

/* Only the type itself can say whether it is a struct. One that cannot be loaded yet is treated as a reference type. */
static Status resolve_for_layout(Field *field) {
  Member *member = &field->member;
  Class *owner = member->owner;
  if (field_must_be_inline(field)) {
    TRY(member_resolve(member));
    return field_check_inline(field);
  }
  if (field->resolving || member->type.dimensions || member->type.is_exact) return ALBEDO_OK;
  field->resolving = true;
  Status status = type_try_resolve(owner, &member->type);
  field->resolving = false;
  return status == ALBEDO_CLASS_CIRCULARITY ? ALBEDO_OK : status;
}

static Status lay_out_instance_fields(Class *klass, unsigned nesting);

static Status prepare_fields(Class *klass, bool statics, unsigned nesting) {
  FOR_EACH_FIELD(field, klass, statics) TRY(resolve_for_layout(field));
  FOR_EACH_FIELD(field, klass, statics) {
    Class *type = field->member.type.resolved;
    if (!type || type->kind != CLASS_STRUCT) continue;
    bool nests = !statics && klass->kind == CLASS_STRUCT;
    if (!type->alignment && nesting < MAX_STRUCT_DEPTH) TRY(lay_out_instance_fields(type, nesting + 1));
    if (!type->alignment || (nests && type->nesting + 1 >= MAX_STRUCT_DEPTH))
      return SET_ERROR(klass->universe, ALBEDO_CLASS_CIRCULARITY,
                       "the struct %s contains itself, or nests over %d deep", type->name->text, MAX_STRUCT_DEPTH);
    if (nests && type->nesting >= klass->nesting) klass->nesting = type->nesting + 1;
  }
  return ALBEDO_OK;
}

/* AAPCS64 aligns a struct for its unnamed bit fields too, and System V does not. */
#ifdef __aarch64__
static constexpr bool PADDING_ALIGNS_STRUCT = true;
#else
static constexpr bool PADDING_ALIGNS_STRUCT = false;
#endif

/* The bits that a field occupies, and the alignment in bytes that it gives its class. */
typedef struct Placement {
  size_t first_bit, bit_count, alignment;
} Placement;

/* Unless it is packed, a bit field does not cross a boundary of its type. One of width 0 moves to the next. */
static Placement place_bit_field(const Field *field, size_t next_bit, bool is_packed) {
  ASSERT(field->member.type.resolved); /* a primitive, by bit_field_check_declaration */
  size_t type_bytes = field->member.type.resolved->bytes, type_bits = 8 * type_bytes;
  bool is_aligned = !is_packed || !field->bit_width;
  if (is_aligned && (!field->bit_width || next_bit % type_bits + field->bit_width > type_bits))
    next_bit = align_up(next_bit, type_bits);
  return (Placement){next_bit, field->bit_width,
                     is_aligned && (!field->is_padding || PADDING_ALIGNS_STRUCT) ? type_bytes : 1};
}

static Placement place_field(const Field *field, size_t next_bit, bool is_packed) {
  if (field->is_bit_field) return place_bit_field(field, next_bit, is_packed);
  const Class *type = field->member.type.resolved;
  size_t bytes = field->holds_reference ? sizeof(Object *) : field->flexible_alignment ? 0 : type->bytes;
  size_t alignment = is_packed                   ? 1
                     : field->holds_reference    ? sizeof(Object *)
                     : field->flexible_alignment ? field->flexible_alignment
                                                 : type->alignment;
  return (Placement){align_up(next_bit, 8 * alignment), 8 * bytes * (field->inline_length ? field->inline_length : 1),
                     alignment};
}

static void inherit_layout_flags(Class *klass, const Class *part) {
  klass->has_pointer_fields |= part->scalar == SCALAR_POINTER || part->has_pointer_fields;
  klass->has_unaligned_pointers |= part->has_unaligned_pointers || (klass->is_packed && klass->has_pointer_fields);
  klass->has_irregular_layout |= part->has_irregular_layout || klass->is_union || klass->is_packed;
}

static void place_promoted_field(Field *field, const Field *anonymous) {
  ASSERT(anonymous);
  field->offset = anonymous->offset + field->promoted_offset;
  field->member.owner->has_irregular_layout = true;
}

static Status assign_offsets(Class *klass, bool statics, Extent *extent) {
  size_t end_bit = 8 * extent->bytes;
  const Field *anonymous = nullptr;
  FOR_EACH_FIELD(field, klass, statics) {
    if (field_is_anonymous(field)) anonymous = field;
    if (field->is_promoted) {
      place_promoted_field(field, anonymous);
      continue;
    }
    const Class *type = field->member.type.resolved;
    field->holds_reference = !type || class_is_reference(type) || !type->alignment;
    Placement placement = place_field(field, klass->is_union && !statics ? 0 : end_bit, klass->is_packed && !statics);
    if (placement.first_bit + placement.bit_count > end_bit) end_bit = placement.first_bit + placement.bit_count;
    if (end_bit > (size_t)8 * MAX_INSTANCE_BYTES)
      return SET_ERROR(klass->universe, ALBEDO_CLASS_FORMAT, "the fields of %s take more than the limit of %d bytes",
                       klass->name->text, MAX_INSTANCE_BYTES);
    field->offset = (uint32_t)(placement.first_bit / 8);
    field->bit_offset = placement.first_bit % 8;
    extent->references += field->holds_reference;
    if (!statics && !field->holds_reference && !field->flexible_alignment) inherit_layout_flags(klass, type);
    klass->has_unaligned_static_pointers |= statics && !field->holds_reference && type->has_unaligned_pointers;
    klass->has_irregular_layout |= field->is_bit_field || field->flexible_alignment;
    if (placement.alignment > extent->alignment) extent->alignment = placement.alignment;
  }
  extent->bytes = align_up(align_up(end_bit, 8) / 8, extent->alignment);
  return ALBEDO_OK;
}

static Status lay_out_instance_fields(Class *klass, unsigned nesting) {
  const Class *super = klass->super;
  TRY(prepare_fields(klass, false, nesting));
  if (klass->alignment) return ALBEDO_OK; /* a hook laid it out meanwhile */
  ASSERT(!super || super->alignment);
  Extent extent = super ? (Extent){super->bytes, super->alignment, super->reference_count} : (Extent){0, 1, 0};
  TRY(assign_offsets(klass, false, &extent));
  klass->bytes = (uint32_t)extent.bytes;
  klass->alignment = (uint32_t)extent.alignment;
  klass->reference_count = extent.references;
  if (super) inherit_layout_flags(klass, super);
  size_t bytes = align_up(sizeof(Object) + extent.bytes, OBJECT_ALIGNMENT);
  klass->instance_bytes = (uint32_t)(bytes < OBJECT_MIN_BYTES ? OBJECT_MIN_BYTES : bytes);
  return ALBEDO_OK;
}

Status class_lay_out(Class *klass) {
  for (uint32_t depth = 0; !klass->alignment && depth <= klass->depth; depth++)
    if (!klass->display[depth]->alignment) TRY(lay_out_instance_fields(klass->display[depth], 0));
  return ALBEDO_OK;
}

Status class_lay_out_statics(Class *klass, Extent *extent) {
  *extent = (Extent){0, OBJECT_ALIGNMENT, 0};
  TRY(prepare_fields(klass, true, 0));
  return klass->statics ? ALBEDO_OK : assign_offsets(klass, true, extent);
}
