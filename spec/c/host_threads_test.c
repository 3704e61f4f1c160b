/* Eight Lua states on eight threads at once, one with a small stack. #threads */
#include "host.h"
#include <lua.h>
#include <pthread.h>

enum { THREAD_COUNT = 8 };

#ifdef __SANITIZE_THREAD__
enum { SMALL_STACK_BYTES = 2 << 20 }; /* ThreadSanitizer uses almost 1 MiB of each stack */
#else
enum { SMALL_STACK_BYTES = 256 << 10 };
#endif

static char workload_script[] =
    "for workers = 1, 2 do workload(albedo.new { heap = '16m', gc_threads = workers })() end";
static char stack_overflow_script[] = "local Node = workload(albedo.new { heap = '16m' })()\n"
                                      "local ok, err = pcall(Node.static.depth, -1)\n"
                                      "assert(not ok and tostring(err):lower():find 'stack ?overflow', tostring(err))\n"
                                      "assert(Node.static.depth(10) == 10)\n";

static void *run_script(void *script) {
  lua_State *L = host_open();
  host_run(L, script);
  lua_close(L);
  return NULL;
}

int main(void) {
  pthread_t threads[THREAD_COUNT];
  pthread_attr_t small_stack;
  CHECK_EQUAL(pthread_attr_init(&small_stack), 0);
  CHECK_EQUAL(pthread_attr_setstacksize(&small_stack, SMALL_STACK_BYTES), 0);
  for (int i = 0; i < THREAD_COUNT; i++)
    CHECK_EQUAL(pthread_create(&threads[i], i == 0 ? &small_stack : NULL, run_script,
                               i == 0 ? stack_overflow_script : workload_script),
                0);
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  pthread_attr_destroy(&small_stack);
  return 0;
}
