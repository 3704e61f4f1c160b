/* Parallel scavenges. Each of two root groups waits at a barrier, which forces two workers to run concurrently.
   #threads */
#include "heap_support.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr unsigned WIDTH = 64;
static constexpr unsigned LAYER_COUNT = 300;

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SANITIZED true /* they can neither start threads after a fork, nor run in a small address space */
#else
#define SANITIZED false
#endif

static Fixture fixture;
static pthread_barrier_t barrier;
static pthread_t main_thread;
static bool uses_barrier;

static size_t wait_and_scan(void *context, Tracer *tracer) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  CHECK(pthread_equal(pthread_self(), main_thread) || sigismember(&blocked, SIGINT));
  if (uses_barrier) pthread_barrier_wait(&barrier);
  return scan_young_roots(context, tracer);
}

/* Builds layers in which each pair has two parents, so that workers race to copy it. An old array references the top
   one. */
static void build_lattice() {
  Object *layer[WIDTH] = {}, *next[WIDTH];
  for (unsigned depth = 0; depth < LAYER_COUNT; depth++) {
    for (unsigned index = 0; index < WIDTH; index++) {
      Pair *pair = (Pair *)(next[index] = allocate_without_gc(&fixture, fixture.pair, 0));
      *pair = (Pair){pair->object, layer[index], layer[(index + 1) % WIDTH], depth * WIDTH + index};
    }
    memcpy(layer, next, sizeof layer);
  }
  for (unsigned index = 0; index < WIDTH; index++)
    heap_store(fixture.heap, &get_elements(fixture.roots[0])[index], layer[index]);
  memcpy(fixture.roots + 1, layer, sizeof fixture.roots - sizeof(Object *));
}

static void check_lattice() {
  Object *layer[WIDTH];
  memcpy(layer, get_elements(fixture.roots[0]), sizeof layer);
  for (unsigned depth = LAYER_COUNT; depth-- > 0;) {
    for (unsigned index = 0; index < WIDTH; index++) {
      const Pair *pair = (Pair *)layer[index];
      CHECK_EQUAL(pair->value, depth * WIDTH + index);
      CHECK_EQUAL(pair->right, ((Pair *)layer[(index + 1) % WIDTH])->left);
    }
    for (unsigned index = 0; index < WIDTH; index++) layer[index] = ((Pair *)layer[index])->left;
  }
  verify_heap(&fixture);
}

static void scavenge_lattice(unsigned workers, bool use_barrier) {
  fixture.plan.workers = workers;
  uses_barrier = use_barrier;
  run_full_collection(&fixture);
  build_lattice();
  GcStatistics statistics = run_scavenge(&fixture);
  CHECK_EQUAL(statistics.copied, sizeof(Pair) * WIDTH * LAYER_COUNT);
  CHECK_GREATER(statistics.promoted, 0);
  CHECK_LESS(statistics.promoted, statistics.copied);
  unsigned first = find_group_timing(&statistics, "first")->worker,
           second = find_group_timing(&statistics, "second")->worker;
  CHECK_GREATER_EQUAL(first, 1);
  CHECK_LESS_EQUAL(first, workers);
  CHECK_GREATER_EQUAL(second, 1);
  CHECK_LESS_EQUAL(second, workers);
  CHECK(!use_barrier || first != second);
  check_lattice();
  run_scavenge(&fixture);
  check_lattice();
}

static void run_in_child(void (*run)(void)) {
  pid_t child = fork();
  CHECK_GREATER_EQUAL(child, 0);
  if (child == 0) {
    run();
    heap_destroy(fixture.heap);
    _exit(0);
  }
  int status;
  CHECK_EQUAL(waitpid(child, &status, 0), child);
  CHECK(WIFEXITED(status));
  CHECK_EQUAL(WEXITSTATUS(status), 0);
}

static void scavenge_after_fork() { scavenge_lattice(SANITIZED ? 1 : 2, !SANITIZED); }

static void scavenge_without_threads() {
  CHECK_EQUAL(setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}), 0);
  scavenge_lattice(5, false);
}

int main() {
  main_thread = pthread_self();
  pthread_barrier_init(&barrier, nullptr, 2);
  fixture_open(&fixture, 64 * MIB, 2 * MIB, nullptr);
  heap_add_roots(fixture.heap, (RootGroup){"first", &fixture, .scan_young = wait_and_scan});
  heap_add_roots(fixture.heap, (RootGroup){"second", &fixture, .scan_young = wait_and_scan});
  fixture.roots[0] = allocate_without_gc(&fixture, fixture.array, WIDTH);
  scavenge_lattice(1, false);
  for (unsigned round = 0; round < 6; round++) scavenge_lattice(round % 2 ? 2 : 5, true);
  run_in_child(scavenge_after_fork);
  if (!SANITIZED) run_in_child(scavenge_without_threads);
  scavenge_lattice(2, true);
  heap_destroy(fixture.heap);
  return 0;
}
