/* Builds an OverloadSet: groups each declaration with the one that overrides it, in linear time. */
#include "reflect/overloads.h"

#include "model/types.h"
#include "reflect/access.h"
#include "reflect/cache.h"
#include "reflect/overload_index.h"

/* A linear scan of this many overloads is as fast as the hash index. */
static constexpr uint32_t MAX_UNINDEXED_OVERLOADS = 16;

/* Links are an index + 1, or 0. */
typedef struct Declaration {
  Method *method;
  uint32_t next_with_hash, next_overridden;
  bool is_overridden, has_same_parameters;
} Declaration;

/* The overloads that have one signature hash, nearest first. */
typedef struct SignatureEntry {
  uint64_t key;
  uint32_t first;
} SignatureEntry;

static const HashMapType SIGNATURE_MAP = {sizeof(SignatureEntry), truncate_hash};

typedef struct SetBuilder {
  Class *klass;
  CallKind call_kind;
  Declaration *declarations;
  uint32_t declaration_count;
  HashMap signatures; /* of SignatureEntry; its storage follows `declarations` */
} SetBuilder;

static Status list_declared(const Class *klass, Symbol *name, bool is_static, MemberList *list) {
  FOR_EACH_MEMBER_WITH_NAME(member, klass, name) {
    if (member->kind == MEMBER_FIELD || member_is_static(member) != is_static) continue;
    if (!member_list_add(klass->universe, list, member)) return SET_NO_METADATA_ERROR(klass->universe);
  }
  return ALBEDO_OK;
}

/* Constructors and the static methods of interfaces are not inherited. */
static Status list_declarations(Class *klass, Symbol *name, bool is_static, MemberList *list) {
  TRY(list_declared(klass, name, is_static, list));
  if (name == klass->universe->constructor_name) return ALBEDO_OK;
  for (const Class *super = klass->super; super; super = super->super) TRY(list_declared(super, name, is_static, list));
  if (is_static) return ALBEDO_OK;
  FOR_EACH_INTERFACE_DECLARING(interface, klass, name) TRY(list_declared(interface, name, false, list));
  return ALBEDO_OK;
}

static Declaration *follow_link(const SetBuilder *builder, uint32_t link) {
  return link ? &builder->declarations[link - 1] : nullptr;
}

/* JVMS 5.4.5: a package-private method is overridden from its own package, directly or transitively. An override with
   another result type needs a bridge, which javac generates only where the method is also inherited. */
static bool can_override(const SetBuilder *builder, const Declaration *overload, const Member *inherited,
                         bool needs_bridge) {
  if ((overload->method->member.modifiers | inherited->modifiers) & MOD_PRIVATE) return false;
  if (inherited->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) return true;
  for (; overload; overload = follow_link(builder, overload->next_overridden)) {
    const Class *owner = overload->method->member.owner;
    if (classes_share_package(owner, inherited->owner) && (!needs_bridge || access_is_member_of(owner, inherited)))
      return true;
  }
  return false;
}

static unsigned get_visibility_rank(const Member *member) {
  return member->modifiers & MOD_PUBLIC ? 2 : member->modifiers & MOD_PROTECTED ? 1 : 0;
}

static bool is_covariant_with(const Method *method, const Method *wider) {
  return method_has_narrower_result(method, wider) &&
         get_visibility_rank(&method->member) >= get_visibility_rank(&wider->member);
}

/* Whether `nearer` has the form of a bridge to `method`. */
static bool is_bridge_to(const Method *nearer, const Method *method) {
  const Class *owner = nearer->member.owner;
  return is_covariant_with(method, nearer) && !(method->member.modifiers & ~nearer->member.modifiers & MOD_ABSTRACT) &&
         (owner->kind == CLASS_INTERFACE || access_is_member_of(owner, &method->member));
}

/* Sets `*overrider` to the one of `overload->method` and `method` that stands for both, or to nullptr. A covariant
   result overrides, as in Java source, whether or not a bridge is declared and whichever class declares it. */
static Status find_overrider(const SetBuilder *builder, const Declaration *overload, Method *method,
                             Method **overrider) {
  Method *nearer = overload->method;
  bool is_same;
  *overrider = nullptr;
  TRY(methods_compare_parameters(nearer, method, &is_same));
  if (!is_same) return ALBEDO_OK;
  TRY(members_compare_descriptors(&nearer->member, &method->member, &is_same));
  if (is_same) { /* resolution from a stated static type stops at the first match, whatever its access */
    if (builder->call_kind != CALL_VIRTUAL || can_override(builder, overload, &method->member, false))
      *overrider = nearer;
    return ALBEDO_OK;
  }
  TRY(type_try_resolve(nearer->member.owner, &nearer->member.type));
  TRY(type_try_resolve(method->member.owner, &method->member.type));
  if (builder->call_kind == CALL_STATIC || !can_override(builder, overload, &method->member, true)) return ALBEDO_OK;
  *overrider = is_covariant_with(nearer, method) ? nearer : is_bridge_to(nearer, method) ? method : nullptr;
  return ALBEDO_OK;
}

static bool may_have_same_parameters(const Method *a, const Method *b) {
  bool is_same = a->signature_hash == b->signature_hash && a->parameter_count == b->parameter_count;
  for (unsigned i = 0; is_same && i < a->parameter_count; i++)
    is_same = a->parameters[i].dimensions == b->parameters[i].dimensions;
  return is_same;
}

static Status add_declaration(SetBuilder *builder, uint32_t index) {
  Declaration *added = &builder->declarations[index], *similar = nullptr;
  uint64_t key = make_hash_key(added->method->signature_hash);
  SignatureEntry *entry = hash_map_find(&SIGNATURE_MAP, &builder->signatures, key);
  if (!entry) entry = hash_map_add(&SIGNATURE_MAP, &builder->signatures, key);
  uint32_t *link = &entry->first;
  for (Declaration *overload; (overload = follow_link(builder, *link)); link = &overload->next_with_hash) {
    COUNT_MEMBER_VISIT(builder->klass->universe);
    if (!may_have_same_parameters(overload->method, added->method)) continue;
    Method *overrider;
    TRY(find_overrider(builder, overload, added->method, &overrider));
    similar = overload;
    if (!overrider) continue;
    if (overrider == added->method) added->method = overload->method;
    overload->method = overrider;
    added->is_overridden = true;
    added->next_overridden = overload->next_overridden;
    overload->next_overridden = index + 1;
    return ALBEDO_OK;
  }
  if (similar) similar->has_same_parameters = added->has_same_parameters = true;
  *link = index + 1;
  return ALBEDO_OK;
}

static Overload make_item(const Declaration *declaration) {
  Method *method = declaration->method;
  return (Overload){method, method->member.owner, method->parameter_count,
                    .has_same_parameters = declaration->has_same_parameters};
}

static void copy_items(const SetBuilder *builder, OverloadSet *set) {
  Overload *next_overload = set->items;
  uint32_t next_index = set->count;
  for (uint32_t i = 0; i < builder->declaration_count; i++) {
    const Declaration *declaration = &builder->declarations[i];
    if (declaration->is_overridden) continue;
    Overload *item = next_overload++;
    *item = make_item(declaration);
    while ((declaration = follow_link(builder, declaration->next_overridden))) {
      item->next_overridden = next_index;
      item = &set->items[next_index++];
      *item = make_item(declaration);
    }
  }
  ASSERT(next_index == set->declaration_count);
}

/* The declaring class that is a supertype of all the others, or nullptr. */
static const Class *find_root_owner(const OverloadSet *set) {
  const Class *root = set->items[0].owner;
  for (uint32_t i = 0; i < set->declaration_count; i++)
    if (class_is_subtype(root, set->items[i].owner)) root = set->items[i].owner;
  for (uint32_t i = 0; i < set->declaration_count; i++)
    if (!class_is_subtype(set->items[i].owner, root)) return nullptr;
  return root;
}

/* If `root` declares the overload publicly, every static type that has any of the overloads has this one. */
static bool is_public_in(const OverloadSet *set, const Overload *item, const Class *root) {
  while (item->owner != root && item->next_overridden) item = &set->items[item->next_overridden];
  return item->owner == root && member_is_public(&item->method->member);
}

static void set_flags(OverloadSet *set) {
  uint32_t arity_counts[MAX_PARAMETERS + 1] = {};
  const Class *root = find_root_owner(set);
  for (uint32_t i = 0; i < set->count; i++) arity_counts[set->items[i].parameter_count]++;
  set->ignores_caller = true;
  for (Overload *item = set->items; item < set->items + set->count; item++) {
    item->is_only_of_arity = arity_counts[item->parameter_count] == 1;
    item->ignores_caller = member_is_public(&item->method->member) &&
                           (item->is_only_of_arity || set->call_kind != CALL_VIRTUAL || is_public_in(set, item, root));
    set->ignores_caller &= item->ignores_caller && !item->has_same_parameters;
  }
}

static Status build_set(SetBuilder *builder, OverloadSet **created) {
  Universe *universe = builder->klass->universe;
  OverloadSet header = {.klass = builder->klass, .call_kind = builder->call_kind};
  for (uint32_t i = 0; i < builder->declaration_count; i++) {
    TRY(add_declaration(builder, i));
    header.count += !builder->declarations[i].is_overridden;
  }
  header.declaration_count = builder->declaration_count;
  OverloadSet *set = *created = memory_allocate(&universe->memory, overloads_get_size(&header));
  if (!set) return SET_NO_METADATA_ERROR(universe);
  *set = header;
  copy_items(builder, set);
  if (set->count) set_flags(set);
  return set->count > MAX_UNINDEXED_OVERLOADS ? overload_index_build(created) : ALBEDO_OK;
}

static Status open_builder(SetBuilder *builder, const MemberList *methods) {
  Universe *universe = builder->klass->universe;
  size_t capacity = hash_map_choose_capacity(methods->count);
  builder->declarations =
      memory_allocate(&universe->memory, methods->count * sizeof(Declaration) + capacity * sizeof(SignatureEntry));
  if (!builder->declarations) return SET_NO_METADATA_ERROR(universe);
  builder->declaration_count = (uint32_t)methods->count;
  builder->signatures = (HashMap){builder->declarations + methods->count, (uint32_t)capacity - 1, 0};
  for (size_t i = 0; i < methods->count; i++) builder->declarations[i].method = (Method *)methods->items[i];
  return ALBEDO_OK;
}

Status overloads_create(Class *klass, Symbol *name, CallKind call_kind, OverloadSet **set) {
  Universe *universe = klass->universe;
  ASSERT_SAFEPOINT_ALLOWED();
  MemberList methods = {};
  *set = nullptr;
  Status status = list_declarations(klass, name, call_kind == CALL_STATIC, &methods);
  SetBuilder builder = {.klass = klass, .call_kind = call_kind};
  if (!status) status = open_builder(&builder, &methods);
  member_list_free(universe, &methods);
  if (!status) status = build_set(&builder, set);
  memory_free(&universe->memory, builder.declarations);
  return status;
}
