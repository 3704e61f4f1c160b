#include "runtime/strings.h"

#include "base/hash_multimap.h"
#include "base/size.h"
#include "model/instance.h"
#include "model/jdk_objects.h"

static const HashMapType STRING_MAP = {sizeof(InternedString), truncate_hash};

#define FOR_EACH_STRING_WITH_KEY(entry, strings, key)                                                                  \
  HASH_MAP_FOR_EACH_WITH_KEY(InternedString, entry, &STRING_MAP, &(strings)->entries, key)

static void scan_all(void *context, Tracer *tracer) {
  StringTable *strings = context;
  HASH_MAP_FOR_EACH(InternedString, entry, &strings->entries) tracer->visit(tracer, &entry->string);
  tracer->visit(tracer, &strings->jdk_objects);
}

static bool has_weak_entries(const StringTable *strings) {
  return strings->universe->jdk_profile && strings->universe->jdk_profile->has_weak_string_table;
}

static size_t scan_young(void *context, Tracer *tracer) {
  StringTable *strings = context;
  tracer->visit(tracer, &strings->jdk_objects);
  if (has_weak_entries(strings)) return strings->entries.count; /* sweep_young examines each */
  if (strings->universe->options.root_scan != ALBEDO_SCAN_DIRTY) {
    scan_all(strings, tracer);
    return strings->entries.count;
  }
  for (size_t i = 0; i < strings->young_keys.count; i++)
    FOR_EACH_STRING_WITH_KEY(entry, strings, strings->young_keys.items[i]) tracer->visit(tracer, &entry->string);
  return strings->young_keys.count;
}

static bool has_young_string(const StringTable *strings, uint64_t key) {
  FOR_EACH_STRING_WITH_KEY(entry, strings, key) {
    if (heap_is_young(strings->universe->heap, entry->string)) return true;
  }
  return false;
}

static void filter_young_keys(void *context) {
  StringTable *strings = context;
  size_t kept_count = 0;
  for (size_t i = 0; i < strings->young_keys.count; i++) {
    uint64_t key = strings->young_keys.items[i];
    if (has_young_string(strings, key)) strings->young_keys.items[kept_count++] = key;
  }
  strings->young_keys.count = kept_count;
  if (!kept_count) VECTOR_FREE(&strings->universe->memory, strings->young_keys);
}

static bool update_or_remove_string(void *heap, void *entry) {
  Object **string = &((InternedString *)entry)->string;
  return !(*string = heap_get_survivor(heap, *string));
}

static void sweep_young(void *context) {
  StringTable *strings = context;
  if (has_weak_entries(strings))
    hash_map_remove_if(&STRING_MAP, &strings->entries, &strings->universe->memory, update_or_remove_string,
                       strings->universe->heap);
  filter_young_keys(strings);
}

static void remove_dead_strings(void *context) {
  StringTable *strings = context;
  strings->jdk_objects = nullptr;
  hash_map_remove_if(&STRING_MAP, &strings->entries, &strings->universe->memory, update_or_remove_string,
                     strings->universe->heap);
}

Status strings_open(StringTable *strings, Universe *universe) {
  *strings = (StringTable){.universe = universe, .entries = EMPTY_HASH_MAP};
  heap_add_roots(universe->heap, (RootGroup){"strings", strings, scan_young, nullptr, scan_all, sweep_young,
                                             remove_dead_strings, filter_young_keys});
  return ALBEDO_OK;
}

void strings_close(StringTable *strings) {
  if (!strings->universe) return;
  hash_map_free(&strings->entries, &strings->universe->memory);
  VECTOR_FREE(&strings->universe->memory, strings->young_keys);
}

/* A JDK's string is two objects, and up to JDK 8 it has two bytes for each character. */
static Status allocate_jdk_string(StringTable *strings, const Object *string) {
  constexpr size_t JDK_STRING_BYTES = 24;
  Universe *universe = strings->universe;
  size_t array_bytes = sizeof(Array) + string_get_text(string).length * universe->jdk_profile->string_character_bytes;
  size_t bytes =
      JDK_STRING_BYTES + size_round_up(array_bytes, OBJECT_ALIGNMENT) - heap_get_object_bytes(universe->heap, string);
  if (!has_weak_entries(strings)) return jdk_objects_add(universe, &strings->jdk_objects, bytes);
  jdk_objects_allocate_temporary(universe, bytes);
  return ALBEDO_OK;
}

Status strings_intern(StringTable *strings, StringView text, Object **string) {
  NO_SAFEPOINT_SCOPE();
  Universe *universe = strings->universe;
  uint64_t key = make_hash_key(string_view_hash(text));
  FOR_EACH_STRING_WITH_KEY(entry, strings, key) {
    *string = entry->string;
    if (string_view_equals(string_get_text(*string), text)) return ALBEDO_OK;
  }
  TRY(string_create(universe, text, string));
  if (universe->jdk_profile) TRY(allocate_jdk_string(strings, *string));
  bool is_new_young_key = heap_is_young(universe->heap, *string) && !has_young_string(strings, key);
  if (is_new_young_key && !VECTOR_APPEND(&universe->memory, strings->young_keys, key))
    return SET_NO_METADATA_ERROR(universe);
  InternedString *entry = hash_map_insert(&STRING_MAP, &strings->entries, &universe->memory, key);
  if (!entry) {
    strings->young_keys.count -= is_new_young_key;
    return SET_NO_METADATA_ERROR(universe);
  }
  entry->string = *string;
  return ALBEDO_OK;
}
