/* Checks of arguments and option tables. A failed check raises an IllegalArgumentException. */
#ifndef ALBEDO_BINDING_SUPPORT_ARGUMENTS_H
#define ALBEDO_BINDING_SUPPORT_ARGUMENTS_H

#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

/* Unlike lauxlib's checks, these do not coerce between numbers and strings. */
StringView check_string(lua_State *L, int index);
const char *check_c_string(lua_State *L, int index);
lua_Integer check_integer(lua_State *L, int index);

/* Raises if the option table at `index` has a key that is not in `names`, which ends in nullptr. Returns false if the
   argument is nil or absent. */
bool check_options(lua_State *L, int index, const char *const *names);

/* Pushes the raw field `name` of the table at `table_index`, which must be nil or of `type`. Returns false if it is
   nil. */
bool push_option(lua_State *L, int table_index, const char *name, int type);
bool get_boolean_option(lua_State *L, int table_index, const char *name);

/* Raises "expected <expected>, got …" for an argument of the running function. */
[[noreturn]] void raise_argument_error(lua_State *L, const BindingState *binding, int index, const char *expected);

static inline void *check_userdata(lua_State *L, const BindingState *binding, int index, UserdataType kind) {
  void *memory = test_userdata(L, binding, index, kind);
  if (UNLIKELY(!memory)) raise_argument_error(L, binding, index, get_userdata_type_name(kind));
  return memory;
}

/* Sets `*text` and returns true if the value at `index` is a string. */
static inline bool test_string(lua_State *L, const BindingState *binding, int index, StringView *text) {
  if (LIKELY(binding->uses_lua_internals && index > 0)) {
    const StackSlot *slot = get_stack_slot(L, index);
    if (LIKELY(slot < stack_get_top(L) && slot_has_tag(slot, TAG_SHORT_STRING))) {
      *text = slot_get_string(slot);
      return true;
    }
  }
  if (lua_type(L, index) != LUA_TSTRING) return false;
  text->bytes = lua_tolstring(L, index, &text->length);
  return true;
}

/* Returns the state of the runtime at `index`, which may be closed. */
BindingState *check_runtime(lua_State *L, int index);

#endif
