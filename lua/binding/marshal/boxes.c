#include "binding/marshal/boxes.h"

#include "binding/gc/safepoint.h"
#include "binding/marshal/convert.h"
#include "binding/support/core_calls.h"

void pass_through_box(lua_State *L, BindingState *binding, int index, Class *type) {
  if (!is_boxed_primitive(type)) return;
  binding_ensure_capacity(L, binding, BOX_BYTES, 0);
  Value value = to_value(L, binding, index);
  Object *box;
  CHECK(binding, value_to_object(type, &value, &box));
  push_unboxed(L, binding, box);
  lua_replace(L, index);
}
