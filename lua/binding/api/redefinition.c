#include "binding/api/redefinition.h"

#include "binding/call/method_binding.h"
#include "binding/marshal/field_access.h"
#include "binding/marshal/view_table.h"
#include "binding/support/core_calls.h"
#include "binding/support/lua_collector.h"
#include "binding/support/protected_call.h"
#include "model/migration.h"
#include "model/types.h"
#include "runtime/redefinition.h"

typedef struct LuaClient {
  RedefinitionClient client;
  lua_State *L;
  BindingState *binding;
  int values_index;
} LuaClient;

typedef struct InitialStore {
  Field *field;
  FieldLocation location;
} InitialStore;

/* The arguments are an InitialStore and the value. */
static int store_value(lua_State *L) {
  const InitialStore *store = lua_touserdata(L, 1);
  BindingState *binding = get_binding(store->field->member.owner->universe);
  CHECK(binding, member_resolve(&store->field->member));
  CHECK(binding, field_check_layout(store->field));
  Value value = prepare_field_value(L, binding, store->field, 2);
  store_field_value(L, binding, store->field, store->location, &value);
  return 0;
}

static Status store_initial_value(const RedefinitionClient *client, size_t spec_index, Field *field,
                                  FieldLocation location) {
  const LuaClient *lua_client = (const LuaClient *)client;
  lua_State *L = lua_client->L;
  InitialStore store = {field, location};
  lua_pushcfunction(L, store_value);
  lua_pushlightuserdata(L, &store);
  lua_rawgeti(L, lua_client->values_index, (lua_Integer)spec_index + 1);
  return binding_pcall(L, lua_client->binding, 2, 0) == LUA_OK ? ALBEDO_OK : ALBEDO_CALLBACK;
}

static void update_view_offset(const void *context, StructView *view) {
  const Migration *migration = context;
  if (!view->slot) return;
  const Class *klass = class_of(migration->redefinition->klass->universe, *view->slot);
  if (klass->element) return; /* an offset in an array may exceed 32 bits */
  view->offset_or_address =
      sizeof(Object) + migration_map_offset(migration, klass, (uint32_t)(view->offset_or_address - sizeof(Object)));
}

static void update_offsets(const RedefinitionClient *client, const Migration *migration) {
  const LuaClient *lua_client = (const LuaClient *)client;
  view_table_update_keys(lua_client->L, lua_client->binding, update_view_offset, migration);
}

void redefine_with_values(lua_State *L, BindingState *binding, Class *klass, MemberSpec *specs, size_t count,
                          int values_index) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  /* A finalizer may have interrupted the creation of a view, after its offset was read. */
  LuaClient client = {{store_initial_value, update_offsets, is_in_finalizer(L)}, L, binding, values_index};
  CHECK(binding, runtime_redefine(binding->runtime, klass, specs, count, &client.client));
  for (const MemberSpec *spec = specs; spec < specs + count; spec++) {
    MethodBinding *method_binding =
        spec->member->kind == MEMBER_FIELD ? nullptr : ((Method *)spec->member)->embedder_data;
    if (!method_binding) continue;
    method_binding->unit = nullptr; /* both were the replaced body's */
    method_binding->call_count = 0;
  }
}
