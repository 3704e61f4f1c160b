#include "runtime/redefinition.h"

#include "invoke/library_references.h"
#include "model/migration.h"

static bool has_subclass_with_key(const Class *klass, uint64_t key, const Loader *loader) {
  for (const Loader *ancestor = loader; ancestor && class_get_key(klass) == key; ancestor = ancestor->parent)
    if (ancestor == klass->loader) return true;
  for (const SubtypeEdge *edge = klass->subtypes; edge; edge = edge->next)
    if (has_subclass_with_key(edge->subtype, key, loader)) return true;
  return false;
}

/* Whether C sees the fields of `klass` through this type of `method`. A name that is not resolved yet counts if the
   method's loader can give `klass` or a subclass for it. */
static bool exposes_fields(const Method *method, const TypeReference *type, const Class *klass) {
  if (type->resolved) return class_extends(type->resolved, klass);
  return !type->dimensions && has_subclass_with_key(klass, type_reference_get_key(type), method->member.owner->loader);
}

static bool depends_on_layout(Method *method, const Redefinition *redefinition) {
  const Class *klass = redefinition->klass;
  if (method->body.kind != IMPLEMENTATION_NATIVE) return false;
  bool is_dependent = !member_is_static(&method->member) && class_extends(method->member.owner, klass);
  for (unsigned i = 0; !is_dependent && i <= method->parameter_count; i++)
    is_dependent = exposes_fields(method, get_signature_type(method, i), klass);
  /* A body that comes with the new fields is written for them. */
  for (size_t i = 0; is_dependent && method->member.owner == klass && i < redefinition->count; i++)
    is_dependent = redefinition->specs[i].member != &method->member;
  return is_dependent;
}

static const Member *find_dependent_c_body(const Runtime *runtime, const Redefinition *redefinition) {
  for (size_t i = 0; i < runtime->loader_graph.loaders.count; i++)
    for (const Class *klass = runtime->loader_graph.loaders.items[i]->classes; klass; klass = klass->next)
      for (uint32_t index = 0; index < klass->members.count; index++) {
        Member *member = klass->members.items[index];
        if (member->kind != MEMBER_FIELD && depends_on_layout((Method *)member, redefinition)) return member;
      }
  return nullptr;
}

/* Sets `*may_be_garbage` if the cause of a failure may be unreachable: a class, or objects. */
static Status migrate_instances(Runtime *runtime, const Redefinition *redefinition, bool *may_be_garbage) {
  const Class *klass = redefinition->klass;
  const Member *dependent = find_dependent_c_body(runtime, redefinition);
  if (dependent) {
    *may_be_garbage = dependent->owner->loader_data != klass->loader_data;
    return SET_ERROR(klass->universe, ALBEDO_UNSUPPORTED,
                     "cannot add a field to %s, because the C body of %s depends on its layout; replace that body "
                     "first or in the same redefinition, or define a new version of the class in a new loader",
                     klass->name->text, format_member_name(dependent).text);
  }
  Migration migration;
  Status status = migration_prepare(&migration, redefinition);
  if (!status) migration_commit(&migration);
  migration_free(&migration);
  *may_be_garbage = status == ALBEDO_OUT_OF_MEMORY;
  return status;
}

static Status apply_redefinition(Runtime *runtime, Redefinition *redefinition, bool *may_be_garbage) {
  CallRuntime *call_runtime = &runtime->call_runtime;
  TRY(redefinition_plan(redefinition));
  TRY(reserve_retired_libraries(call_runtime, redefinition));
  if (redefinition->adds_instance_fields) TRY(migrate_instances(runtime, redefinition, may_be_garbage));
  size_t mapped_bytes = replace_method_bodies(call_runtime, redefinition);
  redefinition_commit(redefinition);
  release_retired_libraries(call_runtime);
  runtime_add_external_bytes(runtime, mapped_bytes);
  return ALBEDO_OK;
}

static Status try_redefinition(Runtime *runtime, Redefinition redefinition, bool *may_be_garbage) {
  Status status = apply_redefinition(runtime, &redefinition, may_be_garbage);
  redefinition_free(&redefinition);
  return status;
}

Status runtime_redefine(Runtime *runtime, Class *klass, MemberSpec *specs, size_t count,
                        const RedefinitionClient *client) {
  static const RedefinitionClient no_client;
  ASSERT_SAFEPOINT_ALLOWED();
  Redefinition request = {klass, specs, count, .client = client ? client : &no_client};
  bool may_be_garbage = false;
  /* Each migration leaves the previous copies in the old generation, and no allocation need follow it. */
  if (klass->added_statics && heap_exceeds_old_threshold(runtime->universe.heap))
    TRY(runtime_collect(runtime, OLD_GROWTH_CAUSE, false, nullptr));
  Status status = try_redefinition(runtime, request, &may_be_garbage);
  if (!may_be_garbage) return status;
  TRY(runtime_collect(runtime, "Class Redefinition", false, nullptr));
  return try_redefinition(runtime, request, &may_be_garbage);
}
