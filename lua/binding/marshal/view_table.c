#include "binding/marshal/view_table.h"

#include "base/assert.h"
#include "binding/internals/lua_internals.h"
#include "binding/support/binding_state.h"
#include "binding/support/errors.h"

static constexpr uint32_t MIN_CAPACITY = 32;
static constexpr uint32_t MAX_CAPACITY = UINT32_C(1) << 29;
static constexpr uint32_t MAX_IDLE_CAPACITY = 1024; /* a smaller table is not worth shrinking */

/* The weak-keyed and the weak-valued table, on the stack of `L`. */
typedef struct WeakTables {
  lua_State *L;
  int keys_index, values_index;
  LuaTable *keys; /* null on the public API */
} WeakTables;

static WeakTables get_weak_tables(lua_State *L, const BindingState *binding, int keys_index, int values_index) {
  return (WeakTables){L, keys_index, values_index,
                      binding->uses_lua_internals ? (LuaTable *)lua_topointer(L, keys_index) : nullptr};
}

/* Pushes and returns the view with `id`. If Lua has collected it, pushes nothing and returns null. */
static StructView *push_view_by_id(lua_State *L, BindingState *binding, uint32_t id) {
  ASSERT(id < binding->views->count);
  if (binding->uses_lua_internals) {
    const LuaNode *node = &binding->views->nodes[id];
    if (node_is_empty(node)) return nullptr;
    stack_push_key(L, node);
    return node_get_userdata(node, VIEW_USER_VALUES);
  }
  if (registry_push_item(L, binding, REGISTRY_VIEW_VALUES, id + 1) != LUA_TNIL) return lua_touserdata(L, -1);
  lua_pop(L, 1);
  return nullptr;
}

/* Pops the view on top of L, and stores it under its id. Allocates nothing. */
static void store_view(lua_State *L, const WeakTables *tables, const StructView *view) {
  if (tables->keys) {
    LuaUdata *userdata = userdata_from_memory(view, VIEW_USER_VALUES);
    node_set_key(table_get_node(tables->keys, view->id), userdata);
    if (may_link_without_barrier(tables->keys, userdata)) {
      stack_pop(L);
      return;
    }
  }
  lua_xmove(L, tables->L, 1);
  if (!tables->keys) {
    lua_rawseti(tables->L, tables->values_index, view->id + 1);
    return;
  }
  lua_rawseti(tables->L, tables->keys_index, 1); /* the store only triggers Lua's write barrier */
  lua_pushnil(tables->L);
  lua_rawseti(tables->L, tables->keys_index, 1);
}

static ViewEntry encode_entry(const StructView *view) { return (ViewEntry)view->id << 32 | hash_view_key(view); }

static void add_entry(ViewTable *table, const StructView *view) {
  hash_map_add(&VIEW_INDEX_TYPE, &table->index, encode_entry(view));
}

static void remove_entry(ViewTable *table, const StructView *view) {
  hash_map_remove(&VIEW_INDEX_TYPE, &table->index, hash_map_probe(&VIEW_INDEX_TYPE, &table->index, encode_entry(view)));
}

/* Lua clears a weak value, unlike a weak key, as soon as only a finalizer can reach it. */
static void restore_weak_values(BindingState *binding) {
  lua_State *registry_thread = binding->registry_thread;
  if (binding->uses_lua_internals || !binding->views->count) return;
  for (lua_pushnil(registry_thread); lua_next(registry_thread, REGISTRY_VIEW_KEYS);) {
    lua_copy(registry_thread, -2, -1);
    lua_rawseti(registry_thread, REGISTRY_VIEW_VALUES,
                ((const StructView *)lua_touserdata(registry_thread, -1))->id + 1);
  }
}

/* Renumbers the live views from 0 into `tables`, and indexes them in `target`. Allocates nothing. */
static void move_live_views(lua_State *L, BindingState *binding, const WeakTables *tables, ViewTable target) {
  NO_SAFEPOINT_SCOPE();
  restore_weak_values(binding);
  memset(target.index.entries, 0, hash_map_get_capacity(&target.index) * sizeof(ViewEntry));
  target.count = target.index.count = 0;
  for (uint32_t id = 0; id < binding->views->count; id++) {
    StructView *view = push_view_by_id(L, binding, id);
    if (!view) continue;
    view->id = target.count++;
    store_view(L, tables, view);
    if (!view->is_closed) add_entry(&target, view);
  }
  ASSERT(target.count <= target.capacity);
  *binding->views = target;
}

static void remove_dead_views(lua_State *L, BindingState *binding) {
  WeakTables tables = get_weak_tables(binding->registry_thread, binding, REGISTRY_VIEW_KEYS, REGISTRY_VIEW_VALUES);
  if (binding->views->count) move_live_views(L, binding, &tables, *binding->views);
}

static void copy_weak_keys(lua_State *L, BindingState *binding, int keys_index) {
  if (binding->uses_lua_internals || !binding->views->count) return;
  registry_push(L, binding, REGISTRY_VIEW_KEYS);
  for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, keys_index)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  lua_pop(L, 1);
}

static void resize_table(lua_State *L, BindingState *binding, uint32_t capacity) {
  if (capacity > MAX_CAPACITY) error_raise(L, ALBEDO_OUT_OF_MEMORY, "more than %u struct views are live", MAX_CAPACITY);
  luaL_checkstack(L, 8, nullptr);
  int top = lua_gettop(L);
  push_weak_table(L, binding, REGISTRY_WEAK_KEYS, 1, (int)capacity);
  push_weak_table(L, binding, REGISTRY_WEAK_VALUES, binding->uses_lua_internals ? 0 : (int)capacity, 0);
  size_t entry_count = hash_map_choose_capacity(capacity);
  ViewEntry *entries = lua_newuserdatauv(L, entry_count * sizeof(ViewEntry), 0);
  if (binding->views->count <= capacity) { /* a finalizer may have added views */
    WeakTables tables = get_weak_tables(L, binding, top + 1, top + 2);
    ViewTable resized = *binding->views;
    resized.index = (HashMap){.entries = entries, .mask = (uint32_t)(entry_count - 1)};
    resized.nodes = tables.keys ? table_get_node(tables.keys, 0) : nullptr;
    resized.capacity = capacity;
    copy_weak_keys(L, binding, top + 1);
    move_live_views(L, binding, &tables, resized);
    registry_pop_into(L, binding, REGISTRY_VIEW_ENTRIES);
    registry_pop_into(L, binding, REGISTRY_VIEW_VALUES);
    registry_pop_into(L, binding, REGISTRY_VIEW_KEYS);
  }
  lua_settop(L, top);
}

/* The sentinel's finalizer, which runs once in each of Lua's cycles while the table is large. */
static int shrink_if_idle(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  ViewTable *table = binding->views;
  table->has_sentinel = false;
  if (binding->close_state == RUNTIME_CLOSED) return 0;
  if (table->recent_count < table->capacity / 16) {
    remove_dead_views(L, binding);
    uint32_t capacity = table->capacity;
    while (capacity > MIN_CAPACITY && capacity / 4 > table->count) capacity /= 2;
    if (capacity < table->capacity) resize_table(L, binding, capacity);
  }
  table->recent_count = 0;
  table->has_sentinel = table->capacity > MAX_IDLE_CAPACITY;
  if (table->has_sentinel && lua_getmetatable(L, 1)) lua_setmetatable(L, 1);
  return 0;
}

static void create_sentinel(lua_State *L, BindingState *binding) {
  lua_newuserdatauv(L, 0, 0);
  lua_createtable(L, 0, 1);
  binding_push_closure(L, binding, shrink_if_idle, 0);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  binding->views->has_sentinel = true;
}

void view_table_reserve(lua_State *L, BindingState *binding) {
  ASSERT_SAFEPOINT_ALLOWED();
  const ViewTable *table = binding->views;
  while (UNLIKELY(table->count == table->capacity)) {
    remove_dead_views(L, binding);
    if (table->count < table->capacity - table->capacity / 4) return;
    resize_table(L, binding, table->capacity ? 2 * table->capacity : MIN_CAPACITY);
    if (table->capacity > MAX_IDLE_CAPACITY && !table->has_sentinel) create_sentinel(L, binding);
  }
}

StructView *view_table_find(lua_State *L, BindingState *binding, const StructView *key) {
  const ViewTable *table = binding->views;
  if (!table->count) return nullptr;
  uint32_t hash = hash_view_key(key), cursor = hash, id;
  while (view_table_probe(table, hash, &cursor, &id)) {
    StructView *view = push_view_by_id(L, binding, id);
    if (!view) { /* at most once for each of Lua's cycles */
      remove_dead_views(L, binding);
      return view_table_find(L, binding, key);
    }
    if (view_matches_key(view, key)) return view;
    lua_pop(L, 1);
  }
  return nullptr;
}

void view_table_insert(lua_State *L, BindingState *binding, StructView *view) {
  ViewTable *table = binding->views;
  ASSERT(table->count < table->capacity && table->index.count <= table->count && lua_touserdata(L, -1) == view);
  if (!binding->uses_lua_internals) {
    registry_push(L, binding, REGISTRY_VIEW_KEYS);
    lua_pushvalue(L, -2);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
    lua_pop(L, 1);
  }
  view->id = table->count++;
  table->recent_count++;
  WeakTables tables = get_weak_tables(binding->registry_thread, binding, REGISTRY_VIEW_KEYS, REGISTRY_VIEW_VALUES);
  lua_pushvalue(L, -1);
  store_view(L, &tables, view);
  add_entry(table, view);
}

void view_table_relocate(BindingState *binding, StructView *view, const char *address) {
  ASSERT(view->ownership != VIEW_FREE_STANDING);
  remove_entry(binding->views, view);
  view->slot = nullptr;
  view->buffer = nullptr;
  view->offset_or_address = (uintptr_t)address;
  add_entry(binding->views, view);
}

void view_table_close(BindingState *binding, StructView *view) {
  ASSERT(view->ownership == VIEW_IN_LIBRARY && !view->is_closed);
  remove_entry(binding->views, view);
  view->is_closed = true;
}

void view_table_update_keys(lua_State *L, BindingState *binding, void (*update)(const void *context, StructView *view),
                            const void *context) {
  remove_dead_views(L, binding);
  for (uint32_t id = 0; id < binding->views->count; id++, lua_pop(L, 1))
    update(context, push_view_by_id(L, binding, id));
  remove_dead_views(L, binding); /* rebuilds the index */
}
