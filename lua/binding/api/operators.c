#include "binding/api/operators.h"

#include "binding/api/member_cache.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/callable.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"

typedef struct Operator {
  const char *name;
  lua_CFunction metamethod;
  const char *action; /* completes "attempt to", as in Lua's own messages */
  bool is_commutative;
} Operator;

/* The upvalues of a metamethod, after the BindingState. */
enum { NAME_UPVALUE = 2, OPERATOR_UPVALUE };

static const Operator *get_operator(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(OPERATOR_UPVALUE)); }

/* Pushes the function for the methods that the string at `name_index` names. Returns false if the class has none. */
static bool push_named_method(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode,
                              int name_index) {
  const void *closure = binding_allows_fast_paths(binding)
                            ? find_method_closure(class_proxy, mode, lua_topointer(L, name_index))
                            : nullptr;
  if (LIKELY(closure)) {
    slot_set(stack_push(L), TAG_C_CLOSURE, (RawValue){.pointer = (void *)closure});
    return true;
  }
  if (!class_has_method_named(class_proxy->klass, lua_tostring(L, name_index), mode == ACCESS_STATIC)) return false;
  Access access = {.binding = binding, .class_proxy = class_proxy, .mode = mode, .name_index = name_index};
  push_accessed_members(L, &access);
  bool has_method = access.member_set->method_count;
  if (has_method) push_accessed_method(L, &access);
  lua_remove(L, -1 - has_method);
  return has_method;
}

/* The same for the running metamethod's name. `class_proxy` may be nullptr. */
static bool push_operator_method(lua_State *L, BindingState *binding, ClassProxy *class_proxy, AccessMode mode) {
  return class_proxy && push_named_method(L, binding, class_proxy, mode, lua_upvalueindex(NAME_UPVALUE));
}

/* Calls the function on top with the rest of the frame. */
static int call_with_frame(lua_State *L, lua_KFunction finish) {
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, finish);
  return finish(L, LUA_OK, 0);
}

/* The same for a method's C closure, which takes over the running frame where Lua's internals allow it. */
static int tail_call_method(lua_State *L, const BindingState *binding) {
  if (!binding->uses_lua_internals) return call_with_frame(L, return_all_values);
  lua_CFunction function = lua_tocfunction(L, -1);
  ASSERT(function);
  slot_copy(get_stack_slot(L, 0), stack_pop(L));
  return function(L);
}

[[noreturn]] static void raise_missing_method(lua_State *L, const char *action, const Class *klass, const char *name) {
  error_raise(L, ALBEDO_NO_SUCH_METHOD_DIRECT, "attempt to %s a %s value: its class has no method %s", action,
              klass->name->text, name);
}

/* Pushes the instance method `name`. */
static void push_special_method(lua_State *L, BindingState *binding, ClassProxy *class_proxy, const char *name) {
  lua_pushstring(L, name);
  if (!push_named_method(L, binding, class_proxy, ACCESS_INSTANCE, lua_gettop(L)))
    raise_missing_method(L, "use", class_proxy->klass, name);
  lua_remove(L, -2);
}

int call_special_method(lua_State *L, BindingState *binding, ClassProxy *class_proxy, const char *name) {
  push_special_method(L, binding, class_proxy, name);
  return tail_call_method(L, binding);
}

static ClassProxy *check_operand(lua_State *L, const BindingState *binding) {
  ClassProxy *class_proxy = to_instance_class_proxy(L, binding, 1);
  if (!class_proxy) raise_argument_error(L, binding, 1, "an object or a struct");
  return class_proxy;
}

static int apply_to_receiver(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = check_operand(L, binding);
  if (!push_operator_method(L, binding, class_proxy, ACCESS_INSTANCE))
    raise_missing_method(L, get_operator(L)->action, class_proxy->klass, get_operator(L)->name);
  return tail_call_method(L, binding);
}

/* Lua passes the operand twice. */
static int apply_unary(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = check_operand(L, binding);
  lua_settop(L, 1);
  if (push_operator_method(L, binding, class_proxy, ACCESS_INSTANCE) ||
      push_operator_method(L, binding, class_proxy, ACCESS_STATIC))
    return tail_call_method(L, binding);
  return apply_to_receiver(L);
}

/* Lua passes the error or nil, which the method receives only if it has a parameter for it. */
static int apply_close(lua_State *L) {
  BindingState *binding = binding_enter(L);
  ClassProxy *class_proxy = check_operand(L, binding);
  lua_settop(L, 2);
  const OverloadSet *overloads =
      push_member_set(L, binding, class_proxy, ACCESS_INSTANCE, lua_upvalueindex(NAME_UPVALUE))->overloads;
  bool takes_error = false;
  for (uint32_t i = 0; i < overloads->count; i++) takes_error |= overloads->items[i].parameter_count == 1;
  lua_settop(L, 1 + takes_error);
  return apply_to_receiver(L);
}

static int negate_result(lua_State *L, int, lua_KContext) {
  lua_pushboolean(L, !lua_toboolean(L, 1));
  return 1;
}

/* Neither operand has a method that takes the operands in their order. */
[[gnu::noinline]] static int apply_binary_fallback(lua_State *L, BindingState *binding, const ClassProxy *left,
                                                   ClassProxy *right) {
  const Operator *definition = get_operator(L);
  if (!left && !right) check_operand(L, binding);
  if (definition->is_commutative && lua_type(L, 1) == LUA_TNUMBER &&
      push_operator_method(L, binding, right, ACCESS_INSTANCE)) {
    lua_pushvalue(L, 1);
    lua_copy(L, 2, 1);
    lua_replace(L, 2);
    return tail_call_method(L, binding);
  }
  /* Lua would have tried the right operand if the left had no metamethod. A string's only converts to a number. */
  if (!right && lua_type(L, 2) != LUA_TSTRING && luaL_getmetafield(L, 2, definition->name) != LUA_TNIL)
    return call_with_frame(L, return_all_values);
  if (strcmp(definition->name, "__le") == 0 && right && class_has_method_named(right->klass, "__lt", false)) {
    lua_rotate(L, 1, 1);
    push_special_method(L, binding, right, "__lt");
    return call_with_frame(L, negate_result);
  }
  if (!left && class_has_method_named(right->klass, definition->name, false))
    error_raise(L, ALBEDO_NO_SUCH_METHOD_DIRECT,
                "attempt to %s a %s value on the right of a %s: declare a static %s that takes both operands",
                definition->action, right->klass->name->text, luaL_typename(L, 1), definition->name);
  raise_missing_method(L, definition->action, (left ? left : right)->klass, definition->name);
}

static int apply_binary(lua_State *L) {
  BindingState *binding = binding_enter(L);
  lua_settop(L, 2);
  ClassProxy *left = to_instance_class_proxy(L, binding, 1);
  if (LIKELY(push_operator_method(L, binding, left, ACCESS_INSTANCE))) return tail_call_method(L, binding);
  ClassProxy *right = to_instance_class_proxy(L, binding, 2);
  if (push_operator_method(L, binding, left, ACCESS_STATIC) || push_operator_method(L, binding, right, ACCESS_STATIC))
    return tail_call_method(L, binding);
  return apply_binary_fallback(L, binding, left, right);
}

static const char ARITHMETIC[] = "perform arithmetic on", BITWISE[] = "perform a bitwise operation on";

static const Operator operators[] = {
    {"__add", apply_binary, ARITHMETIC, true},        {"__sub", apply_binary, ARITHMETIC, false},
    {"__mul", apply_binary, ARITHMETIC, true},        {"__div", apply_binary, ARITHMETIC, false},
    {"__mod", apply_binary, ARITHMETIC, false},       {"__pow", apply_binary, ARITHMETIC, false},
    {"__idiv", apply_binary, ARITHMETIC, false},      {"__unm", apply_unary, ARITHMETIC, false},
    {"__band", apply_binary, BITWISE, true},          {"__bor", apply_binary, BITWISE, true},
    {"__bxor", apply_binary, BITWISE, true},          {"__shl", apply_binary, BITWISE, false},
    {"__shr", apply_binary, BITWISE, false},          {"__bnot", apply_unary, BITWISE, false},
    {"__lt", apply_binary, "compare", false},         {"__le", apply_binary, "compare", false},
    {"__concat", apply_binary, "concatenate", false}, {"__len", apply_unary, "get the length of", false},
    {"__call", apply_to_receiver, "call", false},     {"__close", apply_close, "close", false},
};

void add_operator_metamethods(lua_State *L, BindingState *binding) {
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
    lua_pushstring(L, operators[i].name);
    lua_pushlightuserdata(L, (void *)&operators[i]);
    binding_push_closure(L, binding, operators[i].metamethod, 2);
    lua_setfield(L, -2, operators[i].name);
  }
}
