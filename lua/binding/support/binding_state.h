/* A BindingState is the userdata of one runtime, and the first upvalue of each of its functions.

   Any Lua allocation may run a finalizer, and so a collection, which invalidates each Object pointer and Value.
   `runtime` stays valid: vm:close() frees it only when no function of the binding is active. */
#ifndef ALBEDO_BINDING_SUPPORT_BINDING_STATE_H
#define ALBEDO_BINDING_SUPPORT_BINDING_STATE_H

#include "binding/support/checked_lua_api.h"
#include "binding/support/module_state.h"
#include "binding/support/reflection_profile.h"
#include "heap/handles.h"
#include "runtime/runtime.h"

#include <lauxlib.h>

typedef enum UserdataType {
  USERDATA_RUNTIME,
  USERDATA_LOADER,
  USERDATA_CLASS,
  USERDATA_METHOD,
  USERDATA_CONSTRUCTOR,
  USERDATA_FIELD,
  USERDATA_OBJECT,
  USERDATA_ARRAY,
  USERDATA_STRUCT,
  USERDATA_INLINE_ARRAY,
  USERDATA_REFERENCE,
  USERDATA_CALLBACK,
  USERDATA_OWNED_POINTER,
  USERDATA_STATICS,
  USERDATA_SUPER,
  USERDATA_METHOD_BINDING,
  USERDATA_FIELD_REFERENCE,
  RUNTIME_TYPE_COUNT, /* the following types belong to no runtime */
  USERDATA_LIBRARY = RUNTIME_TYPE_COUNT,
  USERDATA_SYMBOL,
  USERDATA_ERROR,
  USERDATA_NONE,
} UserdataType;

/* Indices on the stack of `registry_thread`, a thread that never runs and serves as the runtime's private registry. */
typedef enum RegistryIndex {
  REGISTRY_BINDING = 1,
  REGISTRY_LUA_FUNCTIONS,   /* the runtime's functions that are written in Lua */
  REGISTRY_STATE,           /* their state for this runtime */
  REGISTRY_SECURITY_HOOK,   /* the security hook, or false */
  REGISTRY_ANCHORS,         /* Foreign.id -> the wrapped Lua value, or false */
  REGISTRY_HANDLE_VALUES,   /* block number + 1 -> its weak-valued table (gc/handle_table.h) */
  REGISTRY_HANDLE_KEYS,     /* block number + 1 -> its weak-keyed table */
  REGISTRY_OPEN_VALUES,     /* the weak-valued table of the open handle block */
  REGISTRY_OPEN_KEYS,       /* its weak-keyed table */
  REGISTRY_WEAK_VALUES,     /* the metatable of weak-valued tables */
  REGISTRY_WEAK_KEYS,       /* the metatable of weak-keyed tables */
  REGISTRY_SURVIVORS,       /* while the bridge runs: liveness cell (weak) -> anchor id */
  REGISTRY_PENDING_ERROR,   /* the error of a callback, until its C caller returns */
  REGISTRY_CALLBACK_THREAD, /* the thread for callbacks that run outside any native call */
  REGISTRY_VIEW_KEYS,       /* this and the next two: marshal/view_table.c */
  REGISTRY_VIEW_VALUES,
  REGISTRY_VIEW_ENTRIES,
  REGISTRY_POINTER_TARGETS, /* marshal/pointer_slots.c */
  REGISTRY_ISOLATED_THREAD, /* the thread of binding_run_isolated */
  REGISTRY_CALLERS,         /* on the public API: coroutine -> its innermost MethodBinding */
  REGISTRY_COMPILER,
  REGISTRY_METATABLES,
  REGISTRY_END = REGISTRY_METATABLES + RUNTIME_TYPE_COUNT,
} RegistryIndex;

typedef enum CloseState { RUNTIME_OPEN, RUNTIME_CLOSE_REQUESTED, RUNTIME_CLOSED } CloseState;

struct MethodBinding;
enum { BODY_HAS_RETURNED = -1 };

typedef struct BindingState {
  /* The metatables that fast paths accept. While fast paths are disabled, each is an address that no metatable has. */
  const void *fast_metatables[RUNTIME_TYPE_COUNT];
  const void *metatables[RUNTIME_TYPE_COUNT];
  Runtime *runtime; /* null once the runtime is freed */
  lua_State *L;     /* the thread on which the core's hooks run */
  lua_State *registry_thread;
  ModuleState *module;
  CloseState close_state;
  bool uses_lua_internals;
  ReflectionProfile reflection;
  unsigned active_lua_call_count; /* active calls into Lua from the core or the binding, which defer a close */
  unsigned explain_depth;         /* active calls of vm:explain, which disable the fast paths */
  /* Performs a requested close if no call is active. A function pointer, since closing involves the higher layers. */
  void (*try_close)(lua_State *L, struct BindingState *binding);
  /* nullptr while the compiler is off. A Lua body and its `count` values are on top. Either replaces them with its
     checked result and returns BODY_HAS_RETURNED, or returns how many arguments to call the function with, which it may
     have replaced. */
  int (*run_compiled_body)(lua_State *L, struct MethodBinding *method_binding, int count);
  void (*close_compiler)(struct BindingState *binding);
  struct BindingState *next_binding, **previous_link; /* in the module's list */

  /* Per-module state. Each module declares its struct, and runtime/create.c allocates them together. */
  struct CallbackErrorState *callback_errors;
  struct HandleAllocator *handles;
  struct AnchorAccounting *anchors;
  struct BridgeState *bridge;
  struct ClassProxyState *class_proxies;
  struct ViewTable *views;
  struct PointerSlotState *pointer_slots;
  struct ExplainState *explain;
  struct Compiler *compiler; /* a userdata of its own */
} BindingState;

constexpr int BINDING_USER_VALUES = 1;

static inline BindingState *get_binding(Universe *universe) { return universe->embedder; }

static inline BindingState *get_upvalue_binding(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static inline void registry_push(lua_State *L, BindingState *binding, int registry_index) {
  ASSERT(registry_index >= REGISTRY_BINDING && registry_index < REGISTRY_END);
  lua_pushvalue(binding->registry_thread, registry_index);
  lua_xmove(binding->registry_thread, L, 1);
}

static inline void registry_pop_into(lua_State *L, BindingState *binding, int registry_index) {
  ASSERT(registry_index >= REGISTRY_BINDING && registry_index < REGISTRY_END);
  lua_xmove(L, binding->registry_thread, 1);
  lua_replace(binding->registry_thread, registry_index);
}

/* Pushes element `index` of the table at `registry_index`, and returns its type. */
static inline int registry_push_item(lua_State *L, BindingState *binding, int registry_index, lua_Integer index) {
  ASSERT(lua_istable(binding->registry_thread, registry_index));
  int type = lua_rawgeti(binding->registry_thread, registry_index, index);
  lua_xmove(binding->registry_thread, L, 1);
  return type;
}

/* Pushes a new weak table. `array_size` and `hash_size` are as for lua_createtable. */
static inline void push_weak_table(lua_State *L, BindingState *binding, int mode_index, int array_size, int hash_size) {
  ASSERT(mode_index == REGISTRY_WEAK_KEYS || mode_index == REGISTRY_WEAK_VALUES);
  lua_createtable(L, array_size, hash_size);
  registry_push(L, binding, mode_index);
  lua_setmetatable(L, -2);
}

/* Pops `upvalue_count` values, and pushes a closure whose upvalues are `binding` and then those values. */
void binding_push_closure(lua_State *L, BindingState *binding, lua_CFunction function, int upvalue_count);

static inline bool binding_allows_fast_paths(const BindingState *binding) {
  return binding->uses_lua_internals && binding->close_state == RUNTIME_OPEN && !binding->explain_depth;
}

/* Link and unlink `binding` in the module's list of runtimes that are not freed yet. */
void register_binding(BindingState *binding);
void unregister_binding(BindingState *binding);

#endif
