#include "binding/api/import.h"

#include "binding/api/class_define.h"
#include "binding/call/delegate.h"
#include "binding/call/upcall.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/marshal/native_symbol.h"
#include "binding/support/arguments.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/events.h"
#include "binding/support/functions.h"
#include "model/c_members.h"
#include "model/types.h"

/* Pushes the declared name, or nil if there is none, and returns whether it is a function's. */
[[gnu::noinline]] static bool push_declared_name(lua_State *L, BindingState *binding, StringView declaration) {
  Universe *universe = &binding->runtime->universe;
  ExpansionBuffer buffer;
  MemberSyntax syntax;
  Status java_status = declaration_parse_member(declaration, &universe->error, &syntax);
  CHECK(binding, c_member_reparse(universe, declaration, C_USAGE_IMPORT, java_status, &buffer, &syntax));
  if (syntax.name.bytes == UNNAMED_FUNCTION)
    lua_pushnil(L);
  else
    lua_pushlstring(L, syntax.name.bytes, syntax.name.length);
  return syntax.kind == MEMBER_METHOD;
}

static void push_function_name(lua_State *L, BindingState *binding, StringView declaration, bool needs_name) {
  if (!push_declared_name(L, binding, declaration) || (needs_name && lua_isnil(L, -1)))
    error_raise(L, ALBEDO_CLASS_FORMAT, "'%.*s' must declare a function, as in 'double cos(double)'",
                STRING_VIEW_ARGS(declaration));
}

static void resolve_signature(lua_State *L, BindingState *binding, Method *method, StringView declaration) {
  Class *owner = method->member.owner;
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    TypeReference *type_reference = get_signature_type(method, i ? i - 1 : method->parameter_count);
    CHECK(binding, type_try_resolve(owner, type_reference));
    if (type_reference->resolved) continue;
    StringView name = symbol_get_text(type_reference->name);
    error_raise(L, ALBEDO_NO_CLASS_DEF,
                "unknown type '%s' in '%.*s': it is not a primitive type, and loader '%s' has no struct or class of "
                "that name; check its spelling, define it first, or pass its loader after the declaration; "
                "or " UNKNOWN_C_NAME_ADVICE,
                name.bytes, STRING_VIEW_ARGS(declaration), format_loader_name(owner->loader->parent).text,
                STRING_VIEW_ARGS(name), STRING_VIEW_ARGS(name));
  }
}

/* Pushes the class of the function, whose body is at `body_index`. */
static Method *define_function(lua_State *L, BindingState *binding, StringView declaration, CUsage usage,
                               int body_index, Loader *parent) {
  bool is_import = usage == C_USAGE_IMPORT;
  push_new_loader(L, binding, parent, string_view_of(is_import ? "import" : "callback"));
  MemberSpec spec = {declaration, .implied_modifiers = MOD_PUBLIC | MOD_STATIC, .c_usage = usage};
  StringView header = string_view_of(is_import ? "public final class C" : "public final class Callback");
  Method *method = (Method *)define_method_class(L, binding, header, &spec, body_index)->members.items[0];
  resolve_signature(L, binding, method, declaration);
  CHECK(binding, call_prepare(method, false));
  CHECK(binding, method_check_structs_by_value(method));
  return method;
}

void push_import(lua_State *L, BindingState *binding, int index, StringView declaration, Loader *parent) {
  push_delegate(L, binding, define_function(L, binding, declaration, C_USAGE_IMPORT, index, parent), 0);
}

static Loader *get_optional_loader(lua_State *L, BindingState *binding, int index) {
  return lua_isnil(L, index) ? binding->runtime->loader_graph.app : check_loader(L, binding, index);
}

/* The upvalues are the runtime, the import and its callback, whose code is freed once it is closed. */
static int call_open_callback(lua_State *L) {
  binding_enter(L);
  if (!get_callback_address(lua_touserdata(L, lua_upvalueindex(3))))
    error_raise(L, ALBEDO_ILLEGAL_STATE, "the callback that this function calls is closed");
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

int import_function(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  StringView declaration = check_string(L, 3);
  lua_settop(L, 4);
  Loader *parent = get_optional_loader(L, binding, 4);
  bool is_library = get_userdata_type(L, 2, nullptr) == USERDATA_LIBRARY;
  push_function_name(L, binding, declaration, is_library);
  const CallbackUserdata *callback = test_userdata(L, binding, 2, USERDATA_CALLBACK);
  if (is_library) {
    lua_gettable(L, 2);
    binding_check(L, binding); /* a debug hook may have closed the runtime during that call */
  } else if (callback) {
    lua_pushlightuserdata(L, (void *)get_callback_address(callback));
  } else {
    lua_pushvalue(L, 2);
  }
  if (to_method_implementation(L, -1).kind != IMPLEMENTATION_NATIVE)
    raise_argument_error(L, binding, 2, callback ? "an open callback" : "a library or a C function");
  push_import(L, binding, lua_gettop(L), declaration, parent);
  if (callback) {
    lua_pushvalue(L, 2);
    binding_push_closure(L, binding, call_open_callback, 2);
  }
  events_deliver(L, binding);
  return 1;
}

int create_callback(lua_State *L) {
  BindingState *binding = binding_enter(L);
  check_userdata(L, binding, 1, USERDATA_RUNTIME);
  StringView declaration = check_string(L, 2);
  lua_settop(L, 4);
  if (to_method_implementation(L, 3).kind != IMPLEMENTATION_EMBEDDER) raise_argument_error(L, binding, 3, "function");
  Loader *parent = get_optional_loader(L, binding, 4);
  push_function_name(L, binding, declaration, false);
  Method *method = define_function(L, binding, declaration, C_USAGE_CALLBACK, 3, parent);
  lua_replace(L, 1); /* the class stays on the stack until the callback is its root */
  MethodBinding *method_binding = get_method_binding(L, binding, method);
  events_deliver(L, binding);
  return push_callback(L, binding_check(L, binding), method_binding, 0);
}

/* Each of these takes a runtime and a text. */

static int declare_alias(lua_State *L) {
  BindingState *binding = check_open_runtime(L);
  Universe *universe = &binding->runtime->universe;
  StringView text = check_string(L, 2);
  CHECK(binding, lua_isnoneornil(L, 3) ? aliases_declare(&universe->aliases, &universe->memory, text, &universe->error)
                                       : aliases_declare_constant(&universe->aliases, &universe->memory, text,
                                                                  check_integer(L, 3), &universe->error));
  return 0;
}

static int evaluate_constant(lua_State *L) {
  BindingState *binding = check_open_runtime(L);
  Universe *universe = &binding->runtime->universe;
  int64_t value;
  CHECK(binding, aliases_evaluate(&universe->aliases, check_string(L, 2), &universe->error, &value));
  lua_pushinteger(L, value);
  return 1;
}

static int expand_macros(lua_State *L) {
  BindingState *binding = check_open_runtime(L);
  Universe *universe = &binding->runtime->universe;
  StringView text = check_string(L, 2);
  ExpansionBuffer buffer;
  CHECK(binding, aliases_expand_macros(&universe->aliases, &text, &buffer, &universe->error));
  lua_pushlstring(L, text.bytes, text.length);
  return 1;
}

static int get_declared_name(lua_State *L) {
  lua_pushboolean(L, push_declared_name(L, check_open_runtime(L), check_string(L, 2)));
  return 2;
}

void c_declarations_open(lua_State *L) {
  static const FunctionSpec functions[] = {{"declare_alias", declare_alias, 3},
                                           {"evaluate_constant", evaluate_constant, 2},
                                           {"expand_macros", expand_macros, 2},
                                           {"get_declared_name", get_declared_name, 2},
                                           {}};
  push_module_state(L);
  register_functions(L, functions, get_module_state(L)->uses_lua_internals);
}
