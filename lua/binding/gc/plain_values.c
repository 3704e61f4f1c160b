#include "binding/gc/plain_values.h"

#include "binding/support/arguments.h"
#include "binding/support/lua_collector.h"

static constexpr int MAX_DEPTH = 16;
static constexpr size_t MIN_BYTES_PER_ENTRY = 16; /* of a table's array part */

static bool is_plain_table(lua_State *L, int index, int depth, size_t *remaining_entry_count);

static bool is_plain_value(lua_State *L, int index, int depth, size_t *remaining_entry_count) {
  int type = lua_type(L, index);
  if (type == LUA_TTABLE) return is_plain_table(L, index, depth, remaining_entry_count);
  return type != LUA_TFUNCTION && type != LUA_TUSERDATA && type != LUA_TTHREAD;
}

/* `index` is absolute. A result of false leaves values on the stack. */
static bool is_plain_table(lua_State *L, int index, int depth, size_t *remaining_entry_count) {
  if (depth == MAX_DEPTH || lua_getmetatable(L, index)) return false;
  int key_index = lua_gettop(L) + 1;
  for (lua_pushnil(L); lua_next(L, index); lua_settop(L, key_index)) {
    if (!(*remaining_entry_count)-- || !is_plain_value(L, key_index, depth + 1, remaining_entry_count) ||
        !is_plain_value(L, key_index + 1, depth + 1, remaining_entry_count))
      return false;
  }
  return true;
}

bool anchors_are_plain(lua_State *L, BindingState *binding) {
  if (!lua_checkstack(L, 2 * MAX_DEPTH + LUA_MINSTACK)) return false;
  size_t remaining_entry_count = get_lua_heap_bytes(L) / MIN_BYTES_PER_ENTRY;
  registry_push(L, binding, REGISTRY_ANCHORS);
  int anchors_index = lua_gettop(L), value_index = anchors_index + 1;
  bool are_plain = true;
  for (uint32_t id = binding->runtime->foreign.last_id; are_plain && id; id--, lua_settop(L, anchors_index)) {
    are_plain = lua_rawgeti(L, anchors_index, id) == LUA_TUSERDATA
                    ? test_userdata(L, binding, value_index, USERDATA_LOADER) != nullptr
                    : is_plain_value(L, value_index, 0, &remaining_entry_count);
  }
  lua_pop(L, 1);
  return are_plain;
}
