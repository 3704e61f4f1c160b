/* A host calls back from its own loop, with no call under way, and moves its Lua state between threads. #threads */
#include "host.h"

#include <pthread.h>
#include <stdatomic.h>

static lua_State *L;
static int (*half)(int);
static atomic_int refused_count;
static atomic_bool must_stop;

static void *use_state(void *) {
  host_run(L, "assert(call_half(6) == 3)");
  CHECK_EQUAL(half(8), 4);
  return nullptr;
}

static void *call_repeatedly(void *) {
  while (!must_stop) {
    CHECK_EQUAL(half(8), 0);
    refused_count++;
  }
  return nullptr;
}

static void wait_for_refusals(void) {
  for (int expected = refused_count + 2; refused_count < expected;) sched_yield();
}

int main(void) {
  L = host_open();
  host_run(L, "vm, errors = albedo.new(), {}\n"
              "vm:on('callback_error', function(err) errors[#errors + 1] = tostring(err) end)\n"
              "local function half(n) return n % 2 == 0 and n // 2 or Handler.static.absent() end\n"
              "Handler = vm.app:define('public class Handler', { ['public static int half(int)'] = half })\n"
              "local address = albedo.pointer(Handler:get_method('half', 'int'):pointer())\n"
              "call_half = vm:import(address, 'int half(int)')\n"
              "for _ = 1, 100 do call_half(2) end\n"
              "return address");
  half = (int (*)(int))lua_touserdata(L, -1);
  CHECK_EQUAL(half(8), 4);
  CHECK_EQUAL(half(7), 0);
  host_run(L, "assert(#errors == 1 and errors[1]:find \"no static field or method 'absent'\")");

  pthread_t thread;
  CHECK(!pthread_create(&thread, nullptr, use_state, nullptr));
  CHECK(!pthread_join(thread, nullptr));
  use_state(nullptr);

  CHECK(!pthread_create(&thread, nullptr, call_repeatedly, nullptr));
  wait_for_refusals();
  host_run(L, "vm:collect(); assert(errors[2]:find 'another thread')\n"
              "vm:set { inflation_threshold = false }\n"
              "local abs = vm:import(albedo.library 'c', 'int abs(int)')\n"
              "for _ = 1, 2000 do pcall(abs, 1); pcall(call_half, 2) end");
  CHECK_EQUAL(half(8), 4);
  lua_close(L);
  wait_for_refusals();
  must_stop = true;
  pthread_join(thread, nullptr);
}
