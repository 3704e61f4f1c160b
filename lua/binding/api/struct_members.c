#include "binding/api/struct_members.h"

#include "binding/support/arguments.h"
#include "binding/support/protected_call.h"

static bool may_be_compound(StringView text) {
  const char *semicolon = memchr(text.bytes, ';', text.length);
  return memchr(text.bytes, ',', text.length) || (semicolon && semicolon != text.bytes + text.length - 1) ||
         memmem(text.bytes, text.length, "sizeof", strlen("sizeof"));
}

static bool may_list_compound_members(lua_State *L, int members_index) {
  bool is_found = false;
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, members_index); i > 0 && !is_found; i--, lua_pop(L, 1))
    is_found = lua_rawgeti(L, members_index, i) == LUA_TSTRING && may_be_compound(check_string(L, -1));
  return is_found;
}

[[gnu::noinline]] static bool push_struct_name(lua_State *L, StringView text) {
  HeaderSyntax header;
  Error error;
  if (declaration_parse_header(text, &error, &header) || header.kind != HEADER_STRUCT) return false;
  lua_pushlstring(L, header.name.bytes, header.name.length);
  return true;
}

void separate_struct_members(lua_State *L, BindingState *binding, int loader_index, StringView header,
                             int members_index) {
  bool may_be_struct = strstr(header.bytes, "struct") || strstr(header.bytes, "union"); /* a Lua string ends in NUL */
  if (!may_be_struct || !lua_istable(L, members_index) || !may_list_compound_members(L, members_index) ||
      !push_struct_name(L, header))
    return;
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "separate_members");
  lua_replace(L, -2);
  lua_insert(L, -2);
  lua_pushvalue(L, members_index);
  registry_push(L, binding, REGISTRY_BINDING);
  lua_pushvalue(L, loader_index);
  if (binding_pcall(L, binding, 4, 1) != LUA_OK) lua_error(L);
  lua_replace(L, members_index);
}
