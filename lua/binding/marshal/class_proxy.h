/* The userdata of a class. Its loader's userdata, which is anchored, refers to it, so it lives exactly as long as the
   class. */
#ifndef ALBEDO_BINDING_MARSHAL_CLASS_PROXY_H
#define ALBEDO_BINDING_MARSHAL_CLASS_PROXY_H

#include "base/hash_map.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/core_calls.h"

typedef struct ClassProxyState {
  uint64_t last_version;
} ClassProxyState;

/* The syntax of a member access: `obj.name`, `Class.static.name` or `Class.super.name`. */
typedef enum AccessMode { ACCESS_INSTANCE, ACCESS_STATIC, ACCESS_SUPER, ACCESS_MODE_COUNT } AccessMode;

typedef struct ClassProxy ClassProxy;

struct ClassProxy {
  uint64_t version; /* unique in the runtime; changes whenever the members do */
  Class *klass;
  HashMap member_cache[ACCESS_MODE_COUNT]; /* api/member_access.c; its storage is in CLASS_RESOLVED_MEMBERS */
  struct MethodBinding *constructor;       /* the last one selected, if the argument count alone selects it */
  const struct MemberSet *constructors, *super_constructors; /* null until needed, as are the next two */
  ClassProxy **statics, **super;
  uint32_t deferred_access_count; /* since the last added member; see call/deferred_overloads.h */
  bool resolved_members_stale;    /* its members have changed since CLASS_RESOLVED_MEMBERS was filled */
};

/* The user value indices of a ClassProxy. */
typedef enum ClassUserValue {
  CLASS_LOADER = 1,
  CLASS_MEMBERS,           /* member index + 1 -> Lua body, MethodBinding or initial value; 0 -> initializer */
  CLASS_RESOLVED_MEMBERS,  /* the MemberSets of direct access, and the storage of `member_cache` */
  CLASS_REFLECTED_MEMBERS, /* api/reflected_member.c */
  CLASS_EXTRAS,            /* `static`, `super` and the open callbacks */
  CLASS_USER_VALUES = CLASS_EXTRAS,
} ClassUserValue;

/* Pushes the userdata of `klass`, creating it if necessary. The caller keeps `klass` alive. */
ClassProxy *push_class(lua_State *L, BindingState *binding, Class *klass);

static inline ClassProxy *get_class_proxy(lua_State *L, BindingState *binding, Class *klass) {
  if (LIKELY(klass->embedder_data)) return klass->embedder_data;
  ClassProxy *class_proxy = push_class(L, binding, klass);
  lua_pop(L, 1);
  return class_proxy;
}

/* Pushes the userdata for a class that is not defined yet, and stores it in the loader at `loader_index`. If the
   definition fails, class_proxy_discard removes it again. */
ClassProxy *class_proxy_create(lua_State *L, BindingState *binding, int loader_index);
void class_proxy_discard(lua_State *L, int loader_index, ClassProxy *class_proxy);

/* Pushes the table in a user value of the userdata at `index`, creating the table if necessary. */
void push_user_table(lua_State *L, int index, int user_value_index);

static inline Class *check_class(lua_State *L, BindingState *binding, int index) {
  return ((ClassProxy *)check_userdata(L, binding, index, USERDATA_CLASS))->klass;
}

/* The receiver of a method or property of a class. */
static inline Class *check_self_class(lua_State *L) { return check_class(L, binding_enter(L), 1); }

/* Returns the class at `index`, or resolves the type name there in `context`, or in the app loader if `context` is
   null. */
Class *check_type(lua_State *L, BindingState *binding, int index, Class *context);

void push_modifiers(lua_State *L, unsigned modifiers);

/* Invalidates the cached targets of calls, after a redefinition that only replaced bodies. */
void class_proxy_advance_version(BindingState *binding, ClassProxy *class_proxy);

/* Invalidates everything that is cached about the class's members. */
void class_proxy_reset(BindingState *binding, ClassProxy *class_proxy);

#endif
