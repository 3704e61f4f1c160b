#include "binding/internals/prototypes.h"

#include "binding/internals/isolation.h"

#include <lauxlib.h>

int proto_get_line(const LuaProto *proto, int pc) {
  if (!proto->line_deltas_) return -1;
  int low = 0, high = proto->absolute_line_count_;
  while (low < high) {
    int middle = (low + high) / 2;
    if (proto->absolute_lines_[middle].pc_ <= pc)
      low = middle + 1;
    else
      high = middle;
  }
  LuaAbsoluteLine base = low ? proto->absolute_lines_[low - 1] : (LuaAbsoluteLine){-1, proto->first_line_};
  while (base.pc_ < pc) base.line_ += proto->line_deltas_[++base.pc_];
  return base.line_;
}

const char *proto_get_source_name(const LuaProto *proto) {
  const char *source = proto->source_ ? proto->source_->text_ : "=?";
  return *source == '@' || *source == '=' ? source + 1 : "[string]";
}

typedef struct Chunk {
  char *bytes; /* nullptr while the chunk is only measured */
  size_t length;
} Chunk;

static int append_to_chunk(lua_State *, const void *bytes, size_t length, void *context) {
  Chunk *chunk = context;
  if (chunk->bytes) memcpy(chunk->bytes + chunk->length, bytes, length);
  chunk->length += length;
  return 0;
}

/* lua_dump allocates nothing, so the collector never sees the closure that stands on the C stack. */
static void dump_proto(lua_State *L, const LuaProto *proto, Chunk *chunk) {
  LuaClosure closure = {.proto_ = proto};
  push_lua_value(L, make_value(TAG_LUA_CLOSURE, &closure));
  lua_dump(L, append_to_chunk, chunk, false);
  locate_stack_value(L, -1)->tag = TAG_NIL;
  lua_pop(L, 1);
}

void proto_push_clone(lua_State *L, const LuaProto *proto) {
  Chunk chunk = {};
  dump_proto(L, proto, &chunk);
  chunk = (Chunk){lua_newuserdatauv(L, chunk.length, 0), 0};
  dump_proto(L, proto, &chunk);
  if (luaL_loadbufferx(L, chunk.bytes, chunk.length, "=?", "b") != LUA_OK) lua_error(L);
  lua_remove(L, -2);
}

void proto_push_anchor(lua_State *L, const LuaProto *proto) {
  ASSERT(collector_is_suspended(L)); /* so the new closure is white, and needs no barrier */
  proto_push_clone(L, &(LuaProto){.upvalue_count_ = proto->upvalue_count_, .upvalues_ = proto->upvalues_});
  ((LuaClosure *)locate_stack_value(L, -1)->value.pointer)->proto_ = proto;
  lua_pushnil(L);
  if (!lua_setupvalue(L, -2, 1)) lua_pop(L, 1); /* lua_load stored the globals there */
}
