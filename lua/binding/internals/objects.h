/* Allocates as Lua does, but neither collects nor raises an error. */
#ifndef ALBEDO_BINDING_INTERNALS_OBJECTS_H
#define ALBEDO_BINDING_INTERNALS_OBJECTS_H

#include "binding/internals/lua_value.h"

/* Returns nullptr, and changes nothing, when memory is short. A size of 0 stands for no block. */
static inline void *resize_lua_block(lua_State *L, void *block, size_t old_bytes, size_t bytes) {
  LuaGlobalState *global = get_private_state(L)->global_;
  block = block || bytes ? global->allocate_(global->allocator_context_, block, old_bytes, bytes) : nullptr;
  if (block || !bytes) global->debt_ += (ptrdiff_t)bytes - (ptrdiff_t)old_bytes;
  return block;
}

/* Only the header is initialized. Returns nullptr when memory is short. */
static inline void *create_lua_object(lua_State *L, uint8_t tag, size_t bytes) {
  LuaGlobalState *global = get_private_state(L)->global_;
  LuaObject *object = global->allocate_(global->allocator_context_, nullptr, tag & TAG_TYPE_MASK, bytes);
  if (!object) return nullptr;
  object->next_object_ = global->newest_object_;
  object->type_ = tag & ~TAG_COLLECTABLE;
  object->color_ = global->current_white_ & COLOR_WHITE;
  global->newest_object_ = object;
  global->debt_ += (ptrdiff_t)bytes;
  return object;
}

#endif
