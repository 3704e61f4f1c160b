#include "binding/marshal/view_location.h"

#include "binding/gc/object_proxy.h"
#include "binding/marshal/view_table.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

bool to_elements(lua_State *L, const BindingState *binding, int index, Elements *elements) {
  const ObjectProxy *proxy = test_userdata(L, binding, index, USERDATA_ARRAY);
  const StructView *view = proxy ? nullptr : test_userdata(L, binding, index, USERDATA_INLINE_ARRAY);
  if (proxy) {
    Array *array = (Array *)*proxy->slot;
    *elements = (Elements){proxy->class_proxy,
                           proxy->class_proxy->klass->element,
                           array->length,
                           {array->elements, &array->object, nullptr}};
  } else if (view) {
    *elements = (Elements){view->class_proxy, view->class_proxy->klass->element, view->length, get_view_location(view)};
  }
  return proxy || view;
}

bool to_bytes(lua_State *L, const BindingState *binding, int index, StringView *bytes) {
  Elements elements;
  const StructView *view = test_userdata(L, binding, index, USERDATA_STRUCT);
  if (view) *bytes = (StringView){get_view_location(view).address, view->class_proxy->klass->bytes};
  if (view || !to_elements(L, binding, index, &elements)) return view;
  *bytes = (StringView){elements.first.address, elements.length * class_get_slot_size(elements.type)};
  return true;
}
