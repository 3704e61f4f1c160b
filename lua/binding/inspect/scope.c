#include "binding/inspect/scope.h"

#include "binding/support/errors.h"

#include <stdlib.h>

typedef struct InspectionCall {
  InspectionScope scope;
  Inspection inspection;
  bool stopped_collector;
} InspectionCall;

static int run_with_collector_stopped(lua_State *L) {
  InspectionCall *call = lua_touserdata(L, -1);
  lua_pop(L, 1);
  /* Inside a finalizer the result is not 1, and the collector is already stopped. */
  call->stopped_collector = lua_gc(L, LUA_GCISRUNNING) == 1;
  if (call->stopped_collector) lua_gc(L, LUA_GCSTOP);
  call->inspection(&call->scope);
  ASSERT(lua_gc(L, LUA_GCISRUNNING) != 1);
  return 1;
}

int run_inspection(lua_State *L, Inspection inspection) {
  InspectionCall call = {.scope.L = L, .inspection = inspection};
  lua_pushcfunction(L, run_with_collector_stopped);
  lua_insert(L, 1);
  lua_pushlightuserdata(L, &call);
  int status = lua_pcall(L, lua_gettop(L) - 1, 1, 0);
  for (size_t i = 0; i < SCOPE_MAX_BLOCKS; i++) memory_free(nullptr, call.scope.blocks[i]);
  if (call.stopped_collector) lua_gc(L, LUA_GCRESTART);
  return status == LUA_OK ? 1 : lua_error(L);
}

/* Returns the element of `scope->blocks` that holds `block`, or an unused one if `block` is nullptr. */
static void **find_block_slot(InspectionScope *scope, const void *block) {
  size_t index = 0;
  while (index < SCOPE_MAX_BLOCKS - 1 && scope->blocks[index] != block) index++;
  ASSERT(scope->blocks[index] == block);
  return &scope->blocks[index];
}

[[noreturn]] static void raise_out_of_memory(const InspectionScope *scope) {
  error_raise(scope->L, ALBEDO_OUT_OF_MEMORY, "the system has no memory left for a report");
}

void scope_grow_vector(InspectionScope *scope, void *items_address, size_t *capacity, size_t minimum_capacity,
                       size_t item_bytes) {
  void *items;
  memcpy(&items, items_address, sizeof items);
  void **slot = find_block_slot(scope, items);
  if (minimum_capacity >= NO_INDEX / 2 || !vector_grow(nullptr, slot, capacity, minimum_capacity, item_bytes))
    raise_out_of_memory(scope);
  ASSERT(*capacity < NO_INDEX);
  memcpy(items_address, slot, sizeof *slot);
}

typedef struct WordEntry {
  uint64_t key, value;
} WordEntry;

static const HashMapType word_map_type = {sizeof(WordEntry), hash_word};

/* Adds an entry whose value is 0 if `key` is absent. */
static WordEntry *find_or_add_entry(InspectionScope *scope, HashMap *map, uint64_t key) {
  WordEntry *entry = hash_map_find(&word_map_type, map, key);
  if (entry) return entry;
  void **slot = find_block_slot(scope, hash_map_get_capacity(map) ? map->entries : nullptr);
  entry = hash_map_insert(&word_map_type, map, nullptr, key);
  if (!entry) raise_out_of_memory(scope);
  *slot = map->entries;
  return entry;
}

uint32_t index_map_find(const HashMap *map, uint64_t key) {
  const WordEntry *entry = hash_map_find(&word_map_type, map, key);
  return entry ? (uint32_t)entry->value : NO_INDEX;
}

void index_map_set(InspectionScope *scope, HashMap *map, uint64_t key, size_t index) {
  ASSERT(index < NO_INDEX);
  find_or_add_entry(scope, map, key)->value = index;
}

/* An entry is a bitmap of 64 consecutive words. Values that are allocated together tend to be reached together, so
   this avoids most cache misses and page faults in a large set. */
static uint64_t get_address_key(const void *address) { return (uintptr_t)address / (64 * sizeof(void *)) + 1; }

static uint64_t get_address_bit(const void *address) {
  ASSERT((uintptr_t)address % sizeof(void *) == 0);
  return UINT64_C(1) << (uintptr_t)address / sizeof(void *) % 64;
}

bool address_set_contains(const HashMap *set, const void *address) {
  const WordEntry *entry = hash_map_probe(&word_map_type, set, get_address_key(address));
  return entry->value & get_address_bit(address);
}

void address_set_add(InspectionScope *scope, HashMap *set, const void *address) {
  find_or_add_entry(scope, set, get_address_key(address))->value |= get_address_bit(address);
}

void set_text_field(lua_State *L, const char *field, StringView value) {
  lua_pushlstring(L, value.bytes, value.length);
  lua_setfield(L, -2, field);
}

StringView get_loader_name(const Loader *loader, DisplayName *buffer) {
  if (loader->name) return symbol_get_text(loader->name);
  *buffer = format_loader_name(loader);
  return string_view_of(buffer->text);
}
