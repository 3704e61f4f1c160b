/* Fails each allocation in turn, Lua's and the core's. The steps and the checks are in host_allocation.lua. */
#include "allocator_replacement.h"
#include "host.h"
#include <errno.h>
#include <lua.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum Allocator { LUA, CORE } Allocator;

/* Requests `first` to `last` of one allocator fail. No request fails while `last` is 0. */
static struct {
  Allocator allocator;
  lua_Integer request_count, first, last;
} failure_plan;

REPLACEMENT bool should_fail(Allocator allocator) {
  if (!failure_plan.last || allocator != failure_plan.allocator) return false;
  failure_plan.request_count++;
  if (failure_plan.request_count < failure_plan.first || failure_plan.request_count > failure_plan.last) return false;
  errno = ENOMEM;
  return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
REPLACEMENT void *malloc(size_t bytes) { return should_fail(CORE) ? NULL : REAL(malloc)(bytes); }
REPLACEMENT void *calloc(size_t count, size_t bytes) { return should_fail(CORE) ? NULL : REAL(calloc)(count, bytes); }
REPLACEMENT void *realloc(void *block, size_t bytes) { return should_fail(CORE) ? NULL : REAL(realloc)(block, bytes); }

REPLACEMENT void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
  return should_fail(CORE) ? MAP_FAILED : (void *)syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void *allocate_for_lua(void *context, void *block, size_t old_bytes, size_t bytes) {
  (void)context, (void)old_bytes;
  if (bytes) return should_fail(LUA) ? NULL : REAL(realloc)(block, bytes);
  free(block);
  return NULL;
}

/* call_with_failing_allocator(allocator, first, last, fn, x): returns whether any request failed, then the results of
 * pcall(fn, x). */
static int call_with_failing_allocator(lua_State *L) {
  failure_plan.allocator = luaL_checkoption(L, 1, NULL, (const char *[]){"lua", "core", NULL});
  failure_plan.request_count = 0;
  failure_plan.first = luaL_checkinteger(L, 2);
  failure_plan.last = luaL_checkinteger(L, 3);
  int status = lua_pcall(L, 1, 1, 0);
  failure_plan.last = 0;
  lua_pushboolean(L, failure_plan.request_count >= failure_plan.first);
  lua_pushboolean(L, status == LUA_OK);
  lua_pushvalue(L, -3);
  return 3;
}

int main(void) {
  lua_State *L = host_open();
  lua_setallocf(L, allocate_for_lua, NULL);
  host_check_status(L, luaL_loadfile(L, "spec/c/host_allocation.lua"));
  lua_pushcfunction(L, call_with_failing_allocator);
  host_check_status(L, lua_pcall(L, 1, 0, 0));
  lua_close(L);
  return 0;
}
