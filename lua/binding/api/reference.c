#include "binding/api/reference.h"

#include "binding/gc/object_proxy.h"
#include "binding/gc/safepoint.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"
#include "binding/support/functions.h"
#include "binding/support/metatables.h"
#include "binding/support/userdata_type.h"

Object *to_heap_object(lua_State *L, const BindingState *binding, int index) {
  static const UserdataType types[] = {USERDATA_OBJECT, USERDATA_ARRAY, USERDATA_LOADER};
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    const ObjectProxy *proxy = test_userdata(L, binding, index, types[i]);
    if (proxy) return *proxy->slot;
  }
  const ClassProxy *class_proxy = test_userdata(L, binding, index, USERDATA_CLASS);
  return class_proxy ? class_proxy->klass->loader_data->object : nullptr;
}

static int create_reference(lua_State *L, bool is_soft) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  if (!to_heap_object(L, binding, 2)) raise_argument_error(L, binding, 2, "an object, a class or a loader");
  binding_ensure_capacity(L, binding, sizeof(Reference), 0);
  ObjectProxy *proxy = proxy_reserve(L, binding, USERDATA_REFERENCE);
  Object *reference;
  CHECK(binding, reference_create(binding->runtime, to_heap_object(L, binding, 2), is_soft, &reference));
  proxy->class_proxy = test_userdata(L, binding, 2, USERDATA_CLASS); /* read only while the loader lives */
  proxy_attach(L, binding, proxy, USERDATA_REFERENCE, reference);
  return 1;
}

int create_weak_reference(lua_State *L) { return create_reference(L, false); }
int create_soft_reference(lua_State *L) { return create_reference(L, true); }

static const ObjectProxy *check_reference(lua_State *L) {
  return check_userdata(L, binding_enter(L), 1, USERDATA_REFERENCE);
}

static int get_referent(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  const ObjectProxy *proxy = check_reference(L);
  Object *referent = reference_get_referent(binding->runtime, *proxy->slot);
  if (!referent)
    lua_pushnil(L);
  else if (proxy->class_proxy)
    push_class(L, binding, proxy->class_proxy->klass);
  else
    push_object(L, binding, referent);
  return 1;
}

static int format_reference(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L), USERDATA_REFERENCE)) return 1;
  const Object *reference = *check_reference(L)->slot;
  lua_pushfstring(L, "%s reference%s", reference_is_soft(reference) ? "soft" : "weak",
                  reference_is_cleared(reference) ? ", cleared" : "");
  return 1;
}

static const luaL_Reg metamethods[] = {{"__tostring", format_reference}, {}};
static const FunctionSpec methods[] = {{"get", get_referent, 1}, {}};

const MetatableSpec reference_spec = {.metamethods = metamethods, .methods = {methods}};
