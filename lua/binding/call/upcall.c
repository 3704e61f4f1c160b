#include "binding/call/upcall.h"

#include "base/no_safepoint.h"
#include "binding/call/delegate.h"
#include "binding/call/invoke.h"
#include "binding/call/lua_method.h"
#include "binding/call/method_binding.h"
#include "binding/internals/call_frames.h"
#include "binding/internals/lua_internals.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/convert.h"
#include "binding/marshal/native_symbol.h"
#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/callback_errors.h"
#include "binding/support/core_calls.h"
#include "binding/support/errors.h"
#include "binding/support/functions.h"
#include "binding/support/lazy_table.h"
#include "binding/support/metatables.h"
#include "binding/support/protected_call.h"
#include "binding/support/stack_limit.h"
#include "binding/support/userdata_type.h"
#include "ffi/ffi_signature.h"
#include "invoke/upcall.h"

static constexpr int MAX_FAST_PARAMETERS = 8;

/* Allocated by the core, because native code may call it after Lua has collected the userdata. */
typedef struct LuaUpcall {
  Upcall callback;
  MethodBinding *method_binding;
  BindingState *binding;
  lua_State *main_thread;
  bool has_fast_path;      /* it is open and static, and has at most MAX_FAST_PARAMETERS parameters, all primitive */
  uint8_t parameter_count; /* this and `parameters` are set only for the fast path */
  Scalar parameters[MAX_FAST_PARAMETERS];
  bool takes_receiver;
} LuaUpcall;

static constexpr int CALLBACK_USER_VALUES = 1; /* unused; check_userdata needs a userdata that has user values */

/* Indices in a LuaUpcall's table of Lua values, which is `registry[upcall]`. VALUE_CACHE is the table of the method's
   open LuaUpcalls, in which VALUE_RECEIVER is its key. */
enum { VALUE_DELEGATE = 1, VALUE_CACHE, VALUE_RECEIVER, VALUE_RESULT, VALUE_COUNT = VALUE_RESULT };

void push_callback_receiver(lua_State *L, const Upcall *callback) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, callback);
  lua_rawgeti(L, -1, VALUE_RECEIVER);
  lua_remove(L, -2);
}

typedef struct UpcallInvocation {
  LuaUpcall *upcall;
  const RawValue *arguments;
  RawValue result;
} UpcallInvocation;

static void push_arguments(lua_State *L, const LuaUpcall *upcall, const RawValue *arguments) {
  BindingState *binding = upcall->binding;
  CallRuntime *call_runtime = &binding->runtime->call_runtime;
  const Method *method = upcall->method_binding->method;
  Value value;
  if (upcall->takes_receiver) {
    TypeReference receiver = {.resolved = method->member.owner, .by_reference = true};
    CHECK(binding,
          call_read_raw_value(call_runtime, call_runtime->calls.innermost, method, &receiver, *arguments++, &value));
    push_value(L, binding, &value, 0);
  }
  for (unsigned i = 0; i < method->parameter_count; i++) {
    CHECK(binding, call_read_raw_value(call_runtime, call_runtime->calls.innermost, method, &method->parameters[i],
                                       arguments[i], &value));
    push_value(L, binding, &value, 0);
  }
}

static RawValue read_result(lua_State *L, BindingState *binding, const Class *type, int index) {
  Value value = to_value(L, binding, index);
  RawValue raw_value = {};
  Object *unused;
  if (!call_load_pointer(type, &value, &raw_value, &unused))
    error_raise(L, ALBEDO_ILLEGAL_ARGUMENT, "the result of a callback: a C string cannot have a NUL inside");
  return raw_value;
}

/* A string or struct result stays anchored until the next call of the same upcall. */
static int invoke_delegate(lua_State *L) {
  ASSERT_SAFEPOINT_ALLOWED();
  UpcallInvocation *invocation = lua_touserdata(L, 1);
  const LuaUpcall *upcall = invocation->upcall;
  BindingState *binding = upcall->binding;
  const Method *method = upcall->method_binding->method;
  luaL_checkstack(L, method->parameter_count + LUA_MINSTACK, nullptr);
  if (!upcall->callback.open_count) return 0; /* a debug hook or a finalizer has just closed it */
  push_class(L, binding, method->member.owner);
  lua_rawgetp(L, LUA_REGISTRYINDEX, upcall);
  lua_rawgeti(L, 3, VALUE_DELEGATE);
  push_arguments(L, upcall, invocation->arguments);
  lua_call(L, lua_gettop(L) - 4, LUA_MULTRET);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  int index = 4;
  if (method->member.type.resolved->scalar != SCALAR_VOID) {
    invocation->result = read_result(L, binding, method->member.type.resolved, index);
    lua_pushvalue(L, index++);
    lua_rawseti(L, 3, VALUE_RESULT);
  }
  for (unsigned i = 0; i < method->parameter_count; i++) {
    const Class *type = method->parameters[i].resolved;
    void *address = invocation->arguments[i + upcall->takes_receiver].pointer;
    if (!parameter_is_output(&method->parameters[i])) continue;
    if (address && (!lua_isnil(L, index) || type->scalar == SCALAR_POINTER))
      raw_value_store(type->scalar, address, read_result(L, binding, type, index));
    index++;
  }
  return 0;
}

static int check_fast_result(lua_State *L) {
  UpcallInvocation *invocation = lua_touserdata(L, 1);
  const Method *method = invocation->upcall->method_binding->method;
  check_lua_results(L, invocation->upcall->binding, method, 1, 0);
  invocation->result = read_result(L, invocation->upcall->binding, method->member.type.resolved, 2);
  return 0;
}

/* The thread of an active call is identified by the address of `frame`. With no active call, or on a fiber's stack, the
   runtime's thread is the last that used it. `frame` may belong to another thread, so it is not dereferenced. */
static bool is_runtime_thread(const CallState *calls, const CallFrame *frame) {
  if (frame && is_on_thread_stack(frame)) return true;
  return !(frame && is_on_thread_stack(__builtin_frame_address(0))) && calls_is_owner_thread(calls);
}

static uint64_t invoke_protected(lua_State *L, LuaUpcall *upcall, const RawValue *arguments) {
  UpcallInvocation invocation = {upcall, arguments, {}};
  lua_pushcfunction(L, invoke_delegate);
  lua_pushlightuserdata(L, &invocation);
  if (binding_pcall(L, upcall->binding, 1, 0) == LUA_OK) return invocation.result.bits;
  callback_handle_error(L, upcall->binding, &upcall->callback);
  return 0;
}

[[gnu::noinline]] static uint64_t enter_general(LuaUpcall *upcall, const RawValue *arguments) {
  Upcall *callback = &upcall->callback;
  const CallFrame *frame = calls_get_innermost(callback->calls);
  if (!is_runtime_thread(callback->calls, frame)) {
    callback_reject_thread(callback);
    return 0;
  }
  calls_record_thread(callback->calls);
  BindingState *binding = upcall->binding;
  if (!binding || binding->close_state == RUNTIME_CLOSED) return 0;
  lua_State *L =
      frame ? get_frame_thread(binding, frame) : lua_tothread(binding->registry_thread, REGISTRY_CALLBACK_THREAD);
  if (!lua_checkstack(L, 4)) return 0;
  if (frame && callback->set->interrupted_at) {
    callback_unwind_after_timeout(L, binding, frame);
    return 0;
  }
  if (!callback->open_count) return 0;
  callback->running_count++;
  PendingError pending = callback_suspend_error(L, binding);
  callback_report_wrong_thread(L, binding);
  uint64_t result = 0;
  if (frame && callback_poll_interrupt(L, binding, upcall->main_thread))
    callback_handle_error(L, binding, callback);
  else
    result = invoke_protected(L, upcall, arguments);
  callback_resume_error(L, binding, pending);
  callback->running_count--;
  return result;
}

/* The body's result, or its error if `status` is not LUA_OK, is on top. */
[[gnu::noinline]] static uint64_t finish_fast_upcall(lua_State *L, LuaUpcall *upcall, int status) {
  UpcallInvocation invocation = {upcall, nullptr, {}};
  upcall->callback.running_count++;
  if (status == LUA_OK) {
    lua_pushcfunction(L, check_fast_result);
    lua_pushlightuserdata(L, &invocation);
    lua_rotate(L, -3, 2);
    status = lua_pcall(L, 2, 0, 0);
  }
  if (status != LUA_OK) callback_handle_error(L, upcall->binding, &upcall->callback);
  upcall->callback.running_count--;
  return status == LUA_OK ? invocation.result.bits : 0;
}

/* The fast path calls the body from the Lua frame of the active native call, with the MethodBinding temporarily at its
   index 1. */
static uint64_t enter_upcall(void *data, const RawValue *arguments) {
  constexpr size_t MIN_THREAD_STACK_BYTES = 16 << 10; /* so a nearer frame belongs to this thread */
  LuaUpcall *upcall = data;
  CallState *calls = upcall->callback.calls;
  const CallFrame *frame = calls_get_innermost(calls);
  if (UNLIKELY((uintptr_t)frame - (uintptr_t)__builtin_frame_address(0) >= MIN_THREAD_STACK_BYTES))
    return enter_general(upcall, arguments);
  /* A closed callback has no fast path, and its MethodBinding may have been freed. */
  if (UNLIKELY(!upcall->has_fast_path)) return enter_general(upcall, arguments);
  const MethodBinding *method_binding = upcall->method_binding;
  const StackSlot *body = get_user_value(method_binding, METHOD_BINDING_USER_VALUES, METHOD_BINDING_BODY);
  if (UNLIKELY(method_binding->argument_bytes == PTRDIFF_MAX) || UNLIKELY(calls_have_pending_exception(calls)) ||
      UNLIKELY(!slot_is_function(body)))
    return enter_general(upcall, arguments);
  lua_State *L = frame->context;
  if (UNLIKELY(L != upcall->main_thread) && has_interrupt_hook(upcall->main_thread))
    return enter_general(upcall, arguments);
  const LuaCallInfo *caller = get_running_frame(L);
  StackSlot *top = stack_get_top(L);
  if (UNLIKELY(!frame_is_c(caller)) || UNLIKELY(frame_get_limit(caller) - top < MAX_FAST_PARAMETERS + 4) ||
      UNLIKELY(get_c_call_count(L) > 4 * SHALLOW_C_CALLS))
    return enter_general(upcall, arguments);

  ASSERT_SAFEPOINT_ALLOWED();
  ASSERT(upcall->callback.open_count > 0);
  calls_record_thread(calls);
  slot_copy(top, frame_get_slot(caller, 1));
  slot_set_userdata(frame_get_slot(caller, 1), method_binding, METHOD_BINDING_USER_VALUES);
  slot_copy(top + 1, body);
  int count = upcall->parameter_count;
  for (int i = 0; i < count; i++) {
    Scalar scalar = upcall->parameters[i];
    if (LIKELY(scalar > SCALAR_BOOL && scalar < SCALAR_F32))
      slot_set(top + 2 + i, TAG_INTEGER, arguments[i]);
    else
      slot_set_raw(top + 2 + i, scalar, arguments[i]);
  }
  stack_set_top(L, top + 2 + count);
  upcall->callback.running_count++;
  int status = lua_pcall(L, count, 1, 0);
  upcall->callback.running_count--;
  top = stack_get_top(L) - 2;
  slot_copy(frame_get_slot(caller, 1), top);
  if (LIKELY(status == LUA_OK) &&
      (LIKELY(slot_has_exact_type(top + 1, method_binding->result)) || method_binding->result == SCALAR_VOID)) {
    stack_set_top(L, top);
    return slot_get_raw(top + 1, method_binding->result).bits;
  }
  slot_copy(top, top + 1);
  stack_set_top(L, top + 1);
  return finish_fast_upcall(L, upcall, status);
}

/* Assigning nil allocates nothing, so this is safe during a collection. */
static void release_lua_values(Upcall *callback) {
  LuaUpcall *upcall = (LuaUpcall *)callback;
  lua_pushnil(upcall->binding->registry_thread);
  lua_rawsetp(upcall->binding->registry_thread, LUA_REGISTRYINDEX, upcall);
  upcall->binding->module->callback_count--;
  upcall->binding = nullptr;
}

static void plan_fast_path(LuaUpcall *upcall, const Method *method) {
  if (!member_is_static(&method->member) || upcall->method_binding->result == SCALAR_NONE ||
      method->parameter_count > MAX_FAST_PARAMETERS)
    return;
  for (unsigned i = 0; i < method->parameter_count; i++)
    if ((upcall->parameters[i] = method->parameters[i].resolved->scalar) == SCALAR_NONE) return;
  upcall->parameter_count = method->parameter_count;
  upcall->has_fast_path = true;
}

/* Pushes the table from receivers to the method's open LuaUpcalls. The class keeps it alive. */
static void push_upcall_cache(lua_State *L, BindingState *binding, const MethodBinding *method_binding) {
  push_class(L, binding, method_binding->method->member.owner);
  push_user_table(L, lua_gettop(L), CLASS_EXTRAS);
  if (lua_rawgetp(L, -1, method_binding) == LUA_TNIL) {
    lua_newtable(L);
    install_lazy_table(L, method_binding);
  }
  lua_replace(L, -3);
  lua_pop(L, 1);
}

/* Stack indices in push_callback. */
enum { INDEX_RECEIVER = 2, INDEX_USERDATA, INDEX_CACHE, INDEX_VALUES };

static LuaUpcall *find_open_upcall(lua_State *L) {
  lua_pushvalue(L, INDEX_RECEIVER);
  lua_rawget(L, INDEX_CACHE);
  LuaUpcall *upcall = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return upcall;
}

static void push_lua_values(lua_State *L, BindingState *binding, Method *method, int receiver) {
  lua_createtable(L, VALUE_COUNT, 0);
  push_delegate(L, binding, method, receiver);
  lua_rawseti(L, -2, VALUE_DELEGATE);
  lua_pushvalue(L, INDEX_CACHE);
  lua_rawseti(L, -2, VALUE_CACHE);
  lua_pushvalue(L, INDEX_RECEIVER);
  lua_rawseti(L, -2, VALUE_RECEIVER);
}

/* The result is not yet open, so a sweep frees it if Lua runs out of memory here. No finalizer runs. */
static LuaUpcall *create_upcall(lua_State *L, BindingState *binding, MethodBinding *method_binding,
                                bool takes_receiver) {
  Upcall *callback;
  binding->runtime->callbacks.on_free = release_lua_values;
  CHECK(binding, callback_create(&binding->runtime->callbacks, method_binding->method, takes_receiver, enter_upcall,
                                 sizeof(LuaUpcall), &callback));
  LuaUpcall *upcall = (LuaUpcall *)callback;
  upcall->method_binding = method_binding;
  upcall->binding = binding;
  upcall->main_thread = get_main_thread(L);
  upcall->takes_receiver = takes_receiver;
  binding->module->callback_count++;
  lua_pushvalue(L, INDEX_VALUES);
  lua_rawsetp(L, LUA_REGISTRYINDEX, upcall);
  lua_pushvalue(L, INDEX_RECEIVER);
  lua_pushlightuserdata(L, upcall);
  lua_rawset(L, INDEX_CACHE);
  plan_fast_path(upcall, method_binding->method);
  return upcall;
}

int push_callback(lua_State *L, BindingState *binding, MethodBinding *method_binding, int receiver) {
  ASSERT(!receiver || receiver == INDEX_RECEIVER);
  Method *method = method_binding->method;
  CHECK(binding, method_check_c_signature(method));
  CHECK(binding, call_prepare(method, false));
  lua_settop(L, receiver ? INDEX_RECEIVER : 1);
  if (!receiver) lua_pushlightuserdata(L, method_binding); /* a key that no receiver equals */
  CallbackUserdata *userdata = create_userdata(L, binding, USERDATA_CALLBACK, sizeof *userdata, CALLBACK_USER_VALUES);
  push_upcall_cache(L, binding, method_binding);
  if (!find_open_upcall(L)) push_lua_values(L, binding, method, receiver);
  LuaUpcall *upcall = find_open_upcall(L); /* again, since a finalizer may have opened one */
  if (!upcall) upcall = create_upcall(L, binding, method_binding, !member_is_static(&method->member) && !receiver);
  callback_retain(&upcall->callback);
  userdata->upcall = &upcall->callback;
  lua_settop(L, INDEX_USERDATA);
  return 1;
}

/* Clears all but VALUE_RESULT, which native code may still be reading. */
static void clear_lua_values(lua_State *L, const LuaUpcall *upcall) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, upcall);
  int values = lua_gettop(L);
  lua_rawgeti(L, values, VALUE_CACHE);
  lua_rawgeti(L, values, VALUE_RECEIVER);
  lua_pushnil(L);
  lua_rawset(L, -3);
  for (int index = VALUE_DELEGATE; index < VALUE_RESULT; index++) {
    lua_pushnil(L);
    lua_rawseti(L, values, index);
  }
}

static int close_callback(lua_State *L) {
  BindingState *binding = get_upvalue_binding(L);
  CallbackUserdata *userdata = check_userdata(L, binding, 1, USERDATA_CALLBACK);
  LuaUpcall *upcall = (LuaUpcall *)userdata->upcall;
  userdata->upcall = nullptr;
  if (!upcall || binding->close_state == RUNTIME_CLOSED) return 0;
  ASSERT(upcall->callback.open_count > 0);
  if (upcall->callback.open_count == 1) {
    upcall->has_fast_path = false;
    clear_lua_values(L, upcall);
  }
  callback_release(&upcall->callback);
  return 0;
}

static int callback_to_string(lua_State *L) {
  if (push_if_closed(L, get_upvalue_binding(L), USERDATA_CALLBACK)) return 1;
  const LuaUpcall *upcall =
      (LuaUpcall *)((CallbackUserdata *)check_userdata(L, get_upvalue_binding(L), 1, USERDATA_CALLBACK))->upcall;
  lua_pushfstring(L, "%scallback%s%s", upcall ? "" : "closed ", upcall ? " " : "", upcall ? upcall->callback.name : "");
  return 1;
}

static const luaL_Reg metamethods[] = {{"__tostring", callback_to_string}, {"__close", close_callback}, {}};
static const FunctionSpec methods[] = {{"close", close_callback, 1}, {}};

const MetatableSpec callback_spec = {.metamethods = metamethods, .methods = {methods}};
