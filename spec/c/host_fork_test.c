/* After a fork, each process has its own stubs, and the child scavenges though it inherited no worker threads. */
#include "host.h"
#include <lua.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 60 };

int main(void) {
  lua_State *L = host_open();
  host_run(L, "vm = albedo.new { gc_threads = 3 }; use = workload(vm)\n"
              "assert(select(2, use()):accessor().tier == 'generated')");
  pid_t child = fork();
  CHECK_GREATER_EQUAL(child, 0);
  alarm(TIMEOUT_SECONDS);
  if (child == 0) {
    /* Frees the inherited stubs and writes others over them, which the parent must not see. */
    host_run(L, "use(); use = nil; vm:collect(); workload(vm)()");
    lua_close(L);
    _exit(0);
  }
  int status;
  CHECK_EQUAL(waitpid(child, &status, 0), child);
  CHECK_EQUAL(status, 0);
  host_run(L, "use(); workload(vm)()");
  lua_close(L);
  return 0;
}
