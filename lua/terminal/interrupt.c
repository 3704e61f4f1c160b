/* Turns Ctrl-C into a Lua error. The signal handler only sets a count hook, since lua_sethook is Lua's only
   async-signal-safe function. The error is therefore raised between two Lua instructions, never inside the runtime.

   A process has one SIGINT handler, so this state is static. */
#include "terminal/terminal.h"

#include <signal.h>
#include <unistd.h>

static lua_State *volatile entry_thread; /* the caller of the active terminal.xpcall, or null */
static lua_State *volatile running_thread;
static volatile sig_atomic_t is_pending;
static volatile sig_atomic_t is_repeating;      /* a script caught an interrupt, so raise at every instruction */
static volatile sig_atomic_t raised_count;      /* interrupts raised in this terminal.xpcall */
static volatile sig_atomic_t undelivered_count; /* signals since the hook last ran */

/* The script's hook on entry_thread, restored once the interrupt has been raised. */
static volatile lua_Hook saved_hook;
static volatile sig_atomic_t saved_mask, saved_count;

static void raise_interrupt(lua_State *L, lua_Debug *event);

static void restore_hook(lua_State *L) {
  if (lua_gethook(L) == raise_interrupt)
    lua_sethook(L, L == entry_thread ? saved_hook : nullptr, saved_mask, saved_count);
}

static void raise_interrupt(lua_State *L, lua_Debug *) {
  undelivered_count = 0;
  if (!is_pending || !is_repeating) restore_hook(L);
  if (!is_pending) return;
  is_pending = is_repeating;
  raised_count++;
  lua_pushliteral(L, "interrupted!");
  lua_error(L);
}

/* lua_sethook is async-signal-safe. */
/* NOLINTBEGIN(bugprone-signal-handler) */
static void set_interrupt_hook(lua_State *L) {
  if (L == entry_thread && lua_gethook(L) != raise_interrupt) {
    saved_hook = lua_gethook(L);
    saved_mask = lua_gethookmask(L);
    saved_count = lua_gethookcount(L);
  }
  lua_sethook(L, raise_interrupt, LUA_MASKCOUNT, 1);
}
/* NOLINTEND(bugprone-signal-handler) */

/* C code that neither returns nor calls back, such as an idle event loop, can only be ended with the process. */
static void count_undelivered_signal(int signal_number) {
  constexpr int WARNING_COUNT = 2;
  static constexpr char warning[] = "\nalbedo: C code is still running; press Ctrl-C again to end the process\n";
  if (++undelivered_count == WARNING_COUNT) (void)!write(STDERR_FILENO, warning, sizeof warning - 1);
  if (undelivered_count <= WARNING_COUNT) return;
  (void)signal(signal_number, SIG_DFL);
  (void)raise(signal_number);
}

static void handle_sigint(int signal_number) {
  if (!entry_thread) return;
  count_undelivered_signal(signal_number);
  is_repeating = raised_count > 0;
  is_pending = 1;
  set_interrupt_hook(running_thread);
  set_interrupt_hook(entry_thread);
}

/* terminal.catch_interrupts() installs the SIGINT handler. It omits SA_RESTART, so Ctrl-C interrupts a blocked read. */
int terminal_catch_interrupts(lua_State *) {
  struct sigaction action = {.sa_handler = handle_sigint};
  sigaction(SIGINT, &action, nullptr);
  return 0;
}

/* terminal.xpcall(fn, handler, ...): as xpcall, and Ctrl-C is an error in fn. */
int terminal_xpcall(lua_State *L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  if (entry_thread) return luaL_error(L, "a REPL is already running");
  lua_pushvalue(L, 1);
  lua_insert(L, 3);
  raised_count = undelivered_count = 0;
  running_thread = L;
  entry_thread = L;
  int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 2);
  restore_hook(L);
  entry_thread = nullptr;
  is_pending = 0;
  luaL_checkstack(L, 1, nullptr);
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 2);
  return lua_gettop(L) - 1;
}

/* terminal.enter(coroutine, fn, ...) calls fn, which resumes the coroutine. Hooks are per thread and Lua does not
   expose the running one, so the REPL resumes coroutines through this function. */
int terminal_enter_coroutine(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTHREAD);
  luaL_checkany(L, 2);
  lua_State *previous_thread = running_thread;
  sig_atomic_t previous_raised_count = raised_count;
  running_thread = lua_tothread(L, 1);
  if (is_pending) set_interrupt_hook(running_thread);
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  running_thread = previous_thread;
  /* coroutine.resume has turned the interrupt into a result, but the resumer must stop too. */
  if (status == LUA_OK && raised_count != previous_raised_count) is_pending = 1;
  if (is_pending) set_interrupt_hook(L);
  return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}
