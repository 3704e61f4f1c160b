#include "reflect/search.h"

#include "loading/loader_graph.h"
#include "model/types.h"

/* The state of one search. If `query` is nullptr, it collects every member. */
typedef struct Search {
  ReflectionCache *reflection_cache;
  const Query *query;
  MemberKind kind;
  bool public_only, missed;
  uint64_t traversal_id;
  MemberList *found, rebuilt;
  bool skipped_static;
} Search;

static bool matches_filter(const Search *search, const Member *member) {
  return member->kind == search->kind && (!search->public_only || (member->modifiers & MOD_PUBLIC));
}

/* The JDK's Method object also holds the classes of `throws`, which a call does not need. */
static Status resolve_reflected_member(Member *member) {
  TRY(member_resolve(member));
  FOR_EACH_ELEMENT(name, member_find_attribute(member, ATTRIBUTE_EXCEPTIONS)) {
    if (is_platform_name(name.text)) continue; /* every JDK has it, even if this runtime has no JDK */
    Class *owner = member->owner, *exception;
    TRY(owner->universe->linker.load(owner->universe, owner->loader, name.text, &exception));
    if (!exception)
      return SET_ERROR(owner->universe, ALBEDO_NO_CLASS_DEF, "%.*s, which %s throws, is not known to loader '%s'",
                       STRING_VIEW_ARGS(name.text), format_member_name(member).text,
                       format_loader_name(owner->loader).text);
  }
  return ALBEDO_OK;
}

/* The JDK's privateGetDeclaredMethods, for any kind of member. `*members` is valid until the next hook runs. */
static Status get_declared_members(Search *search, Class *klass, const MemberList **members) {
  Universe *universe = klass->universe;
  bool cached = universe->options.method_cache != ALBEDO_CACHE_NONE;
  ReflectionData *data = cache_open(search->reflection_cache, klass);
  if (data && cached && data->listed[search->kind][search->public_only]) {
    *members = &data->declared[search->kind][search->public_only];
    return ALBEDO_OK;
  }
  search->missed = true;
  RECORD_STEP(universe, "lookup", "lists the members of %s", klass->name->text);
  for (uint32_t i = data ? data->scanned_counts[search->kind][search->public_only] : 0; i < klass->members.count; i++)
    if (matches_filter(search, klass->members.items[i])) TRY(resolve_reflected_member(klass->members.items[i]));
  if (!(data = cache_open(search->reflection_cache, klass))) return SET_NO_METADATA_ERROR(universe);
  MemberList *list = cached ? &data->declared[search->kind][search->public_only] : &search->rebuilt;
  uint32_t *scanned_count = cached ? &data->scanned_counts[search->kind][search->public_only] : &(uint32_t){};
  if (!*scanned_count) list->count = 0;
  for (; *scanned_count < klass->members.count; ++*scanned_count) {
    Member *member = klass->members.items[*scanned_count];
    COUNT_MEMBER_VISIT(universe);
    if (matches_filter(search, member) && !member_list_add(universe, list, member))
      return SET_NO_METADATA_ERROR(universe);
  }
  if (cached) data->listed[search->kind][search->public_only] = true;
  *members = list;
  return ALBEDO_OK;
}

static bool has_same_signature(const Method *a, const Method *b) {
  if (a->member.name != b->member.name || a->member.type.resolved != b->member.type.resolved ||
      a->parameter_count != b->parameter_count)
    return false;
  for (unsigned i = 0; i < a->parameter_count; i++)
    if (a->parameters[i].resolved != b->parameters[i].resolved ||
        a->parameters[i].by_reference != b->parameters[i].by_reference)
      return false;
  return true;
}

/* A class's method precedes an interface's; otherwise a subtype's method precedes its supertype's. */
static bool has_precedence(const Class *a, const Class *b) {
  return (a->kind == CLASS_INTERFACE) == (b->kind == CLASS_INTERFACE) ? class_is_subtype(a, b)
                                                                      : b->kind == CLASS_INTERFACE;
}

typedef struct MergeEntry {
  uint64_t key;
  Member **slot; /* in the list; set to nullptr when the method is removed */
} MergeEntry;

static const HashMapType MERGE_MAP = {sizeof(MergeEntry), truncate_hash};

/* Clears `*slot` if a method in `merged` precedes it. Otherwise adds it, and clears the methods that it precedes. */
static void merge_method(HashMap *merged, Member **slot) {
  const Method *method = (const Method *)*slot;
  uint64_t key = make_hash_key(hash_mix(method->member.name->hash, method->signature_hash));
  HASH_MAP_FOR_EACH_WITH_KEY(MergeEntry, entry, &MERGE_MAP, merged, key) {
    const Member *earlier = *entry->slot;
    if (!earlier || !has_same_signature((const Method *)earlier, method)) continue;
    if (has_precedence(earlier->owner, method->member.owner)) {
      *slot = nullptr;
      return;
    }
    if (has_precedence(method->member.owner, earlier->owner)) *entry->slot = nullptr;
  }
  MergeEntry *added = hash_map_add(&MERGE_MAP, merged, key);
  added->slot = slot;
}

/* The JDK's PublicMethods.merge: of the methods with one signature, keeps those that no other precedes. */
static Status merge_methods(Universe *universe, MemberList *list) {
  if (list->count < 2) return ALBEDO_OK;
  HashMap merged = EMPTY_HASH_MAP;
  if (!hash_map_resize(&MERGE_MAP, &merged, &universe->memory, list->count)) return SET_NO_METADATA_ERROR(universe);
  for (size_t i = 0; i < list->count; i++) merge_method(&merged, &list->items[i]);
  hash_map_free(&merged, &universe->memory);
  size_t kept_count = 0;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i]) list->items[kept_count++] = list->items[i];
  list->count = kept_count;
  return ALBEDO_OK;
}

static Status add_if_matching(Search *search, Member *member, bool with_statics, bool *has_match) {
  COUNT_MEMBER_VISIT(member->owner->universe);
  if (search->query && !query_matches(search->query, member)) return ALBEDO_OK;
  if (!with_statics && member->kind == MEMBER_METHOD && member_is_static(member)) {
    search->skipped_static = true;
    return ALBEDO_OK;
  }
  *has_match = search->query != nullptr;
  Universe *universe = member->owner->universe;
  return member_list_add(universe, search->found, member) ? ALBEDO_OK : SET_NO_METADATA_ERROR(universe);
}

static uint32_t get_query_signature_hash(const Query *query) {
  if (query->kind == MEMBER_FIELD) return FIELD_SIGNATURE_HASH;
  return hash_parameter_types((const Class *const *)query->parameters, query->parameter_count);
}

static void reverse_tail(MemberList *list, size_t first) {
  for (size_t end = list->count; first + 1 < end; first++, end--) {
    Member *member = list->items[first];
    list->items[first] = list->items[end - 1];
    list->items[end - 1] = member;
  }
}

/* Adds the matching members that `klass` declares. Sets `*is_complete` if its supertypes need no search. */
static Status search_class(Search *search, Class *klass, bool with_statics, bool *is_complete) {
  const MemberList *members;
  TRY(get_declared_members(search, klass, &members));
  *is_complete = false;
  if (search->query && klass->universe->options.method_cache == ALBEDO_CACHE_HASHED) {
    const Symbol *name = symbol_find(klass->universe, search->query->name);
    size_t first = search->found->count;
    FOR_EACH_MEMBER_WITH_SIGNATURE(member, klass, name, get_query_signature_hash(search->query)) {
      if (matches_filter(search, member)) TRY(add_if_matching(search, member, with_statics, is_complete));
    }
    reverse_tail(search->found, first); /* into declaration order, which breaks ties between result types */
  } else {
    for (size_t i = 0; i < members->count; i++)
      TRY(add_if_matching(search, members->items[i], with_statics, is_complete));
  }
  return ALBEDO_OK;
}

static bool has_field(const Search *search) {
  return search->kind == MEMBER_FIELD && search->query && search->found->count;
}

/* An interface that is reached again would add nothing, so a lattice of them costs no more than its size. */
static Status search_interfaces(Search *search, const Class *klass) {
  for (unsigned i = 0; i < klass->direct_interface_count && !has_field(search); i++) {
    Class *interface = klass->supertypes[i].supertype;
    if (interface->traversal_id == search->traversal_id) continue;
    interface->traversal_id = search->traversal_id;
    bool is_complete;
    TRY(search_class(search, interface, false, &is_complete));
    if (!is_complete) TRY(search_interfaces(search, interface));
  }
  return ALBEDO_OK;
}

static bool declares_static_like(const Class *interface, const Member *member) {
  FOR_EACH_MEMBER_WITH_NAME(other, interface, member->name) {
    if (other->kind == MEMBER_METHOD && member_is_static(other) && (other->modifiers & MOD_PUBLIC) &&
        has_same_signature((const Method *)other, (const Method *)member))
      return true;
  }
  return false;
}

static bool inherits_unhidden(const Class *klass, const Member *member, uint64_t traversal_id) {
  for (; klass; klass = klass->super)
    for (unsigned i = 0; i < klass->direct_interface_count; i++) {
      Class *interface = klass->supertypes[i].supertype;
      if (interface == member->owner) return true;
      if (interface->traversal_id == traversal_id || !class_is_subtype(interface, member->owner)) continue;
      interface->traversal_id = traversal_id;
      if (!declares_static_like(interface, member) && inherits_unhidden(interface, member, traversal_id)) return true;
    }
  return false;
}

/* In the JDK's list of all methods, an interface's static method hides the one that it would inherit, and is then left
   out itself. */
static void drop_hidden(Class *klass, MemberList *list) {
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++) {
    Member *member = list->items[i];
    if (member->owner->kind != CLASS_INTERFACE || member->owner == klass ||
        inherits_unhidden(klass, member, ++klass->universe->last_traversal_id))
      list->items[kept++] = member;
  }
  list->count = kept;
}

static bool has_unresolved_public_method(const Class *klass) {
  for (uint32_t i = 0; i < klass->members.count; i++) {
    const Member *member = klass->members.items[i];
    if (member->kind == MEMBER_METHOD && (member->modifiers & MOD_PUBLIC) && !((const Method *)member)->resolved)
      return true;
  }
  return false;
}

/* The interface that alone declares the queried name, if a search of all the interfaces of `klass` would have no other
   result and would load nothing; else nullptr. */
static Class *find_only_declaring_interface(const Search *search, Class *klass) {
  ReflectionData *data = class_get_reflection_data(klass);
  if (!search->query || klass->universe->options.method_cache != ALBEDO_CACHE_HASHED || !data) return nullptr;
  for (; data->resolved_interface_count < klass->interfaces.count; data->resolved_interface_count++)
    if (has_unresolved_public_method(klass->interfaces.list[data->resolved_interface_count])) return nullptr;
  const Symbol *name = symbol_find(klass->universe, search->query->name);
  uint32_t index = klass->interfaces.count;
  Class *interface = interface_index_find_next(klass, name, &index);
  return interface && !interface_index_find_next(klass, name, &index) ? interface : nullptr;
}

/* A field is looked for in a class's interfaces before its superclass, and a method after. */
static Status search_hierarchy(Search *search, Class *klass) {
  uint32_t depth = klass->depth + 1;
  for (bool is_complete = false; depth > 0 && !has_field(search); depth--) {
    TRY(search_class(search, klass->display[depth - 1], true, &is_complete));
    if (is_complete) break;
    if (search->kind == MEMBER_FIELD) TRY(search_interfaces(search, klass->display[depth - 1]));
  }
  if (search->kind == MEMBER_FIELD) return ALBEDO_OK;
  Class *only_interface = depth ? nullptr : find_only_declaring_interface(search, klass);
  if (only_interface) return search_class(search, only_interface, false, &(bool){false});
  for (; depth <= klass->depth; depth++) TRY(search_interfaces(search, klass->display[depth]));
  if (search->skipped_static && !search->query) drop_hidden(klass, search->found);
  return merge_methods(klass->universe, search->found);
}

static Status run_search(Search *search, Class *klass) {
  ASSERT_SAFEPOINT_ALLOWED();
  ReflectionCache *reflection_cache = search->reflection_cache;
  bool is_complete;
  Universe *universe = klass->universe;
  search->traversal_id = ++universe->last_traversal_id;
  bool inherited = search->public_only && search->kind != MEMBER_CONSTRUCTOR;
  Status status = inherited ? search_hierarchy(search, klass) : search_class(search, klass, true, &is_complete);
  /* A search inside a hook overwrote the traversal marks. Methods are merged, but a field could be listed twice. */
  while (!status && inherited && search->kind == MEMBER_FIELD && search->traversal_id != universe->last_traversal_id) {
    search->traversal_id = ++universe->last_traversal_id;
    search->found->count = 0;
    status = search_hierarchy(search, klass);
  }
  member_list_free(universe, &search->rebuilt);
  ++*(search->missed ? &reflection_cache->misses : &reflection_cache->hits);
  return status;
}

Status search_list(ReflectionCache *reflection_cache, Class *klass, MemberKind kind, bool declared, MemberList *list) {
  Search search = {.reflection_cache = reflection_cache, .kind = kind, .public_only = !declared, .found = list};
  Status status = run_search(&search, klass);
  RECORD_STEP(klass->universe, "lookup", "member list of %s: cache %s", klass->name->text,
              search.missed ? "miss" : "hit");
  return status;
}

static Member *get_most_specific(const MemberList *found) {
  Member *best = found->count ? found->items[0] : nullptr;
  for (size_t i = 1; i < found->count && best->kind == MEMBER_METHOD; i++) {
    const Class *type = found->items[i]->type.resolved;
    if (type != best->type.resolved && class_is_subtype(type, best->type.resolved)) best = found->items[i];
  }
  return best;
}

Status search_one(ReflectionCache *reflection_cache, Class *klass, const Query *query, Member **member) {
  Universe *universe = klass->universe;
  MemberList found = {};
  Search search = {
      reflection_cache, query, query->kind, !query->declared, universe->options.method_cache == ALBEDO_CACHE_HASHED,
      .found = &found};
  Status status = run_search(&search, klass);
  *member = status ? nullptr : get_most_specific(&found);
  member_list_free(universe, &found);
  RECORD_STEP(universe, "lookup", "%.*s in %s: cache %s", STRING_VIEW_ARGS(query->name), klass->name->text,
              search.missed ? "miss" : "hit");
  return status;
}
