#include "reflect/lookup.h"

#include <stdio.h>

static StringView get_parameter_bytes(const Query *query) {
  return (StringView){(const char *)query->parameters, query->parameter_count * sizeof(Class *)};
}

static bool is_known_absent(const ReflectionData *data, const Query *query, uint64_t hash) {
  const NegativeCacheEntry *negative_entry = data->negative_entries[hash % NEGATIVE_ENTRY_COUNT];
  return negative_entry && negative_entry->hash == hash &&
         string_view_equals((StringView){negative_entry->key, negative_entry->name_bytes}, query->name) &&
         string_view_equals((StringView){negative_entry->key + negative_entry->name_bytes, negative_entry->type_bytes},
                            get_parameter_bytes(query));
}

static void insert_negative_entry(Universe *universe, ReflectionData *data, const Query *query, uint64_t hash) {
  StringView name = query->name, types = get_parameter_bytes(query);
  if (name.length > MAX_NAME_BYTES) return;
  NegativeCacheEntry **slot = &data->negative_entries[hash % NEGATIVE_ENTRY_COUNT];
  memory_free(&universe->memory, *slot);
  if (!(*slot = memory_allocate(&universe->memory, sizeof(NegativeCacheEntry) + name.length + types.length))) return;
  **slot = (NegativeCacheEntry){hash, name.length, types.length};
  memcpy((*slot)->key, name.bytes, name.length);
  if (types.length) memcpy((*slot)->key + name.length, types.bytes, types.length);
}

[[gnu::noinline]] static Status find_uncached(ReflectionCache *reflection_cache, Class *klass, const Query *query,
                                              uint64_t hash, Member **member) {
  Universe *universe = klass->universe;
  uint32_t generation = klass->generation;
  TRY(search_one(reflection_cache, klass, query, member));
  ReflectionData *data = generation == klass->generation ? cache_open(reflection_cache, klass) : nullptr;
  if (data && *member) cache_insert(reflection_cache, data, (CacheEntry){hash, *member});
  if (data && !*member) insert_negative_entry(universe, data, query, hash);
  return ALBEDO_OK;
}

Status lookup_uncached(ReflectionCache *reflection_cache, Class *klass, const Query *query, Member **member) {
  if (klass->universe->options.method_cache != ALBEDO_CACHE_HASHED)
    return search_one(reflection_cache, klass, query, member);
  uint64_t hash = query_hash(query);
  const ReflectionData *data = cache_open(reflection_cache, klass);
  if (!data || !is_known_absent(data, query, hash)) return find_uncached(reflection_cache, klass, query, hash, member);
  *member = nullptr;
  lookup_count_hit(reflection_cache, klass, query);
  return ALBEDO_OK;
}

static const char *get_miss_hint(const Class *klass, const Query *query) {
  const Symbol *name = symbol_find(klass->universe, query->name);
  const char *hint = "";
  for (const Class *holder = klass; holder; holder = query->kind == MEMBER_CONSTRUCTOR ? nullptr : holder->super) {
    FOR_EACH_MEMBER_WITH_NAME(member, holder, name) {
      if (member->kind != query->kind) continue;
      if (query_matches(query, member))
        return query->declared ? ": it is inherited, not declared" : ": it is not public";
      hint = ": none of that name has those parameter types";
    }
  }
  return hint;
}

/* A parameter type of a method of that name which is another class with the name of the query's type. */
static const Class *find_same_named_parameter(const Class *klass, const Query *query, size_t index) {
  const Symbol *name = symbol_find(klass->universe, query->name);
  const Class *expected = query->parameters[index];
  for (; klass; klass = klass->super) {
    FOR_EACH_MEMBER_WITH_NAME(member, klass, name) {
      const Method *method = (const Method *)member;
      const Class *type = member->kind != MEMBER_FIELD && index < method->parameter_count
                              ? method->parameters[index].resolved
                              : nullptr;
      if (type && type != expected && type->name == expected->name) return type;
    }
  }
  return nullptr;
}

Status set_lookup_error(Class *klass, const Query *query) {
  const char *hint = get_miss_hint(klass, query);
  if (query->kind == MEMBER_FIELD)
    return SET_ERROR(klass->universe, ALBEDO_NO_SUCH_FIELD, "%s.%.*s%s", klass->name->text,
                     STRING_VIEW_ARGS(query->name), hint);
  for (size_t i = 0; i < query->parameter_count; i++) {
    const Class *expected = query->parameters[i], *actual = find_same_named_parameter(klass, query, i);
    if (actual)
      return SET_ERROR(klass->universe, ALBEDO_NO_SUCH_METHOD, "%s.%.*s takes %s, not %s", klass->name->text,
                       STRING_VIEW_ARGS(query->name), format_class_name(actual, expected).text,
                       format_class_name(expected, actual).text);
  }
  char types[sizeof(DisplayName)] = "";
  for (size_t i = 0, length = 0; i < query->parameter_count && length < sizeof types; i++)
    length +=
        (size_t)snprintf(types + length, sizeof types - length, "%s%s", i ? "," : "", query->parameters[i]->name->text);
  return SET_ERROR(klass->universe, ALBEDO_NO_SUCH_METHOD, "%s.%.*s(%s)%s", klass->name->text,
                   STRING_VIEW_ARGS(query->name), types, hint);
}
