#include "model/redefine.h"

#include "model/redefine_fields.h"
#include "model/types.h"

/* A declaration that gives a body need not repeat these. */
static constexpr unsigned UNCOMPARED_MODIFIERS = MOD_NATIVE | MOD_BRIDGE | MOD_VARARGS | MOD_SYNTHETIC;

/* A new final method must not be overridden already. */
static Status check_subclasses(const Class *klass, Member *added) {
  for (const SubtypeEdge *edge = klass->subtypes; edge; edge = edge->next) {
    FOR_EACH_SIMILAR_MEMBER(member, edge->subtype, added) {
      if (member->kind == MEMBER_METHOD && method_is_virtual((Method *)member))
        TRY(method_check_not_final(member, added));
    }
    TRY(check_subclasses(edge->subtype, added));
  }
  return ALBEDO_OK;
}

/* An added method with the parameters of an existing one would not replace it, and no call could select one of them. */
static Status check_result_unchanged(const Class *klass, Method *added) {
  FOR_EACH_SIMILAR_MEMBER(existing, klass, &added->member) {
    bool is_same = existing->kind == added->member.kind;
    if (is_same) TRY(methods_compare_parameters((Method *)existing, added, &is_same));
    if (is_same)
      return SET_ERROR(
          klass->universe, ALBEDO_UNSUPPORTED,
          "redefinition cannot change the result type of %s; define a new version of the class in a new loader",
          format_member_name(existing).text);
  }
  return ALBEDO_OK;
}

static Status match_redefined_methods(Class *klass, Class *draft, MemberSpec *specs, size_t count) {
  Universe *universe = klass->universe;
  for (size_t i = 0; i < count; i++) {
    Member *member = draft->members.items[i], *duplicate;
    if (member->kind == MEMBER_FIELD) continue;
    unsigned added = 0;
    FOR_EACH_SIMILAR_MEMBER(other, draft, member)
    added += other->position < i && specs[other->position].member == other;
    TRY(class_find_same_signature(klass, member, added, &duplicate));
    if (!duplicate) TRY(check_result_unchanged(klass, (Method *)member));
    if (!duplicate && (member->modifiers & MOD_FINAL)) TRY(check_subclasses(klass, member));
    if (!duplicate) continue;
    const Method *new = (Method *)member, *old = (Method *)duplicate;
    TRY(redefinition_check_annotations(member, duplicate));
    unsigned uncompared = UNCOMPARED_MODIFIERS | (klass->from_class_file ? MOD_SYNCHRONIZED | MOD_STRICT : 0) |
                          (old->generated_body ? MOD_FINAL : 0);
    if (((duplicate->modifiers ^ member->modifiers) & ~uncompared) || old->variadic != new->variadic ||
        old->fixed_count != new->fixed_count)
      return SET_ERROR(universe, ALBEDO_UNSUPPORTED, "redefinition cannot change the modifiers of %s",
                       format_member_name(duplicate).text);
    specs[i].member = duplicate;
  }
  return members_check_overriding(draft->members.items, count);
}

static Status match_members(Redefinition *redefinition) {
  Class *klass = redefinition->klass, *draft = &redefinition->draft;
  TRY(class_reserve_members(draft, redefinition->count));
  for (size_t i = 0; i < redefinition->count; i++) TRY(class_parse_member(klass, draft, &redefinition->specs[i]));
  TRY(redefinition_plan_fields(redefinition));
  return match_redefined_methods(klass, draft, redefinition->specs, redefinition->count);
}

Status redefinition_plan(Redefinition *redefinition) {
  Class *klass = redefinition->klass, *draft = &redefinition->draft, *display[] = {draft};
  Universe *universe = klass->universe;
  if ((klass->kind != CLASS_INTERFACE && klass->kind != CLASS_STRUCT && klass->kind != CLASS_PLAIN) ||
      klass == universe->object || klass == universe->number || klass == universe->cloneable ||
      klass == universe->serializable)
    return SET_ERROR(universe, ALBEDO_UNSUPPORTED, "%s is built in, and cannot be redefined", klass->name->text);
  ASSERT_SAFEPOINT_ALLOWED();
  *draft = (Class){.display = display, .universe = universe, .name = klass->name};
  uint32_t redefinitions = klass->redefinitions;
  universe->unloading_lock_count++; /* keeps the subclasses alive while they are checked */
  Status status = match_members(redefinition);
  universe->unloading_lock_count--;
  draft->display = nullptr;
  if (status) return status;
  if (klass->redefinitions != redefinitions)
    return SET_ERROR(universe, ALBEDO_ILLEGAL_STATE, "%s was redefined during its redefinition", klass->name->text);
  size_t added_count = 0;
  for (size_t i = 0; i < redefinition->count; i++)
    added_count += redefinition_adds_member(redefinition, draft->members.items[i]);
  return class_reserve_members(klass, added_count);
}

static void invalidate_subtypes(Class *klass, const Class *redefined, bool has_added_members) {
  Universe *universe = klass->universe;
  klass->traversal_id = universe->last_traversal_id;
  klass->generation++;
  dispatch_cache_clear(&klass->dispatch_cache, &universe->memory);
  if (has_added_members && redefined->kind == CLASS_INTERFACE)
    interface_index_clear(&klass->interface_index, &universe->memory);
  if (universe->hooks.members_changed) universe->hooks.members_changed(universe, klass, has_added_members);
  for (SubtypeEdge *edge = klass->subtypes; edge; edge = edge->next)
    if (edge->subtype->traversal_id != klass->traversal_id)
      invalidate_subtypes(edge->subtype, redefined, has_added_members);
}

void redefinition_commit(Redefinition *redefinition) {
  NO_SAFEPOINT_SCOPE();
  Class *klass = redefinition->klass;
  uint32_t old_count = klass->members.count;
  redefinition_commit_statics(redefinition);
  for (size_t i = 0; i < redefinition->count; i++)
    if (!class_has_member(klass, redefinition->specs[i].member)) class_add_member(klass, redefinition->specs[i].member);
  klass->redefinitions++;
  klass->universe->head.epoch++;
  klass->universe->last_traversal_id++;
  invalidate_subtypes(klass, klass, klass->members.count > old_count);
}

void redefinition_free(Redefinition *redefinition) {
  Class *klass = redefinition->klass;
  const MemberTable *drafted = &redefinition->draft.members;
  class_free_static_block(klass, redefinition->draft_block);
  for (uint32_t i = 0; i < drafted->count; i++)
    if (!class_has_member(klass, drafted->items[i])) member_destroy(drafted->items[i]);
  memory_free(&klass->universe->memory, drafted->items);
}
