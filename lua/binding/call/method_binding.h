/* The Lua-side state of a method. Each method that Lua has called or looked up has exactly one, which its class keeps
   alive. */
#ifndef ALBEDO_BINDING_CALL_METHOD_BINDING_H
#define ALBEDO_BINDING_CALL_METHOD_BINDING_H

#include "binding/gc/object_proxy.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/support/binding_state.h"
#include "invoke/value_array_convention.h"
#include "model/dispatch.h"

enum {
  CALL_WRAP_EXCEPTIONS = 1, /* in InvocationTargetException */
  CALL_CONSTRUCTOR = 2,     /* the receiver is at index 1, and is the first result */
  CALL_BOX_RESULT = 4,
  CALL_UNBOX_RESULT = 8,      /* with CALL_BOX_RESULT: the caller gets the value of the box */
  CALL_THROUGH_ACCESSOR = 16, /* for the compiler: the call must not be inlined */
  CALL_HAS_NULL_OUTPUT = 64,  /* a Lua body got nil for a `ref` primitive, so it may return nil for one */
};

/* It is a userdata, so it outlives a closed runtime, and a delegate can detect the close from it. */
typedef struct MethodBinding {
  ptrdiff_t argument_bytes; /* of the stub's stack slots, or PTRDIFF_MAX while the stub must not be entered */
  StubEntry entry;
  Method *method; /* nullptr in a caller marker */
  const void *object_metatable;
  uint64_t cached_class_version; /* of the last receiver's class */
  Method *cached_target;
  ClassProxy *class_proxy;
  BindingState *binding;
  CallDescriptor descriptors[2]; /* by CALL_WRAP_EXCEPTIONS */
  Scalar result;                 /* SCALAR_NONE if a tag check cannot validate the results */
  bool keeps_accessor;           /* called directly or bound, so its accessor is never dropped */
  bool is_initializer;
  uint32_t call_count; /* of its Lua body, up to just past compile_threshold */
  struct Unit *unit;
} MethodBinding;

/* User value indices. METHOD_BINDING_KEEPALIVE is a table with one weak key: a token that every ReflectedMember of the
   method references. While the key exists, the accessor is kept. It is not a weak value, because Lua clears those
   before finalizers run, and a finalizer can resurrect a ReflectedMember. */
enum {
  METHOD_BINDING_BODY = 1,
  METHOD_BINDING_CLASS,
  METHOD_BINDING_KEEPALIVE,
  METHOD_BINDING_USER_VALUES = METHOD_BINDING_KEEPALIVE
};

/* `method` must be resolved. */
MethodBinding *push_method_binding(lua_State *L, BindingState *binding, Method *method);

static inline MethodBinding *get_method_binding(lua_State *L, BindingState *binding, Method *method) {
  if (LIKELY(method->embedder_data)) return method->embedder_data;
  MethodBinding *method_binding = push_method_binding(L, binding, method);
  lua_pop(L, 1);
  return method_binding;
}

/* Pushes the keepalive token of `method`, and creates it if necessary. */
void push_accessor_keepalive(lua_State *L, BindingState *binding, Method *method);

bool method_binding_holds_accessor(Universe *universe, Method *method);
void update_method_binding_entry(Universe *universe, Method *method);

static inline bool is_stub_ready(lua_State *L, MethodBinding *method_binding, const StackSlot *arguments) {
  return LIKELY((char *)stack_get_top(L) - (const char *)arguments == method_binding->argument_bytes) &&
         LIKELY(!is_in_finalizer_or_hook(L)); /* see errno_state.h */
}

/* The implementation for the receiver just below `arguments`, or nullptr if the general path must dispatch. Stores the
   address of the receiver's fields in `fields`, which is valid until the next safepoint. */
static inline Method *select_cached_target(MethodBinding *method_binding, const StackSlot *arguments, char **fields) {
  if (UNLIKELY(!slot_has_metatable(arguments - 1, method_binding->object_metatable))) return nullptr;
  const ObjectProxy *proxy = slot_get_userdata(arguments - 1, PROXY_USER_VALUES);
  *fields = object_get_fields(*proxy->slot);
  if (LIKELY(proxy->class_proxy->version == method_binding->cached_class_version)) return method_binding->cached_target;
  Method *target = dispatch_find_cached(proxy->class_proxy->klass, method_binding->method);
  method_binding->cached_class_version = target ? proxy->class_proxy->version : 0;
  return method_binding->cached_target = target;
}

/* Enables or disables the fast paths, as the state of `binding` requires. */
void binding_update_fast_paths(BindingState *binding);

#endif
