#include "heap/worker_pool.h"

#include "heap/pages.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr size_t WORKLIST_CAPACITY = 1024;     /* amortizes the mutex even if every task is a leaf */
static constexpr size_t SPINS_BEFORE_SLEEP = 1 << 15; /* microseconds, less than a wakeup from sleep takes */
static constexpr size_t REGION_LOCK_COUNT = 1024;     /* lock stripes; different regions rarely share one */
static constexpr size_t SPINS_BEFORE_YIELD = 1 << 12; /* a lock is held for about 1 us unless its holder is preempted */
static constexpr size_t CACHE_LINE_BYTES = 64;
static constexpr size_t THREAD_STACK_BYTES = 1 << 20; /* the jobs do not recurse */

typedef struct WorkerThread {
  WorkerPool *pool;
  pthread_t thread;
  void **stack;
} WorkerThread;

struct WorkerPool {
  pthread_mutex_t lock;
  pthread_cond_t job_posted, progress;
  pid_t process_id; /* a forked child inherits the pool, but not its threads */
  size_t stack_bytes;
  unsigned thread_count;
  bool is_stopping;

  WorkerJob *job;
  void *context;
  unsigned requested_worker_count, joined_worker_count; /* of the current job, without the calling thread */
  atomic_uint active_thread_count;                      /* threads that are still running the job */
  atomic_uint busy_count, idle_count;                   /* written under the lock, and polled without it */
  atomic_size_t worklist_count;
  void *worklist[WORKLIST_CAPACITY];
  WorkerThread threads[HEAP_MAX_WORKERS - 1];
  bool region_locks[REGION_LOCK_COUNT][CACHE_LINE_BYTES];
};

void worker_pool_lock(WorkerPool *pool) { pthread_mutex_lock(&pool->lock); }
void worker_pool_unlock(WorkerPool *pool) { pthread_mutex_unlock(&pool->lock); }

bool *region_lock_acquire(WorkerPool *pool, uintptr_t region) {
  bool *lock = pool->region_locks[region % REGION_LOCK_COUNT];
  while (__atomic_exchange_n(lock, true, __ATOMIC_ACQUIRE))
    for (size_t spins = 0; __atomic_load_n(lock, __ATOMIC_RELAXED); spins++)
      if (spins > SPINS_BEFORE_YIELD) sched_yield();
  return lock;
}

/* Spins, then sleeps, until `predicate` is true. The caller holds the mutex. */
static void wait_until(WorkerPool *pool, bool (*predicate)(WorkerPool *pool)) {
  if (predicate(pool)) return;
  worker_pool_unlock(pool);
  for (unsigned spins = 0; spins < SPINS_BEFORE_SLEEP && !predicate(pool);) spins++;
  worker_pool_lock(pool);
  while (!predicate(pool)) pthread_cond_wait(&pool->progress, &pool->lock);
}

static bool has_tasks_or_job_ended(WorkerPool *pool) { return pool->worklist_count > 0 || pool->busy_count == 0; }
static bool has_no_active_threads(WorkerPool *pool) { return pool->active_thread_count == 0; }

size_t worklist_publish(WorkerPool *pool, void **tasks, size_t count) {
  if (pool->idle_count == 0 || pool->worklist_count > 0) return 0;
  worker_pool_lock(pool);
  count = size_min(count, WORKLIST_CAPACITY - pool->worklist_count);
  memcpy(pool->worklist + pool->worklist_count, tasks, count * sizeof(void *));
  pool->worklist_count += count;
  worker_pool_unlock(pool);
  pthread_cond_broadcast(&pool->progress);
  return count;
}

size_t worklist_take(WorkerPool *pool, void **stack) {
  worker_pool_lock(pool);
  ASSERT(pool->busy_count > 0);
  pool->busy_count--;
  pool->idle_count++;
  wait_until(pool, has_tasks_or_job_ended);
  size_t count = (pool->worklist_count + pool->idle_count - 1) / pool->idle_count;
  pool->idle_count--;
  if (count) {
    pool->busy_count++;
    pool->worklist_count -= count;
    memcpy(stack, pool->worklist + pool->worklist_count, count * sizeof(void *));
  } else {
    pool->requested_worker_count = 0;
    pthread_cond_broadcast(&pool->progress);
  }
  worker_pool_unlock(pool);
  return count;
}

static void *run_thread(void *argument) {
  WorkerThread *worker = argument;
  WorkerPool *pool = worker->pool;
  worker_pool_lock(pool);
  while (!pool->is_stopping) {
    if (pool->joined_worker_count >= pool->requested_worker_count) {
      pthread_cond_wait(&pool->job_posted, &pool->lock);
      continue;
    }
    unsigned worker_index = ++pool->joined_worker_count;
    pool->active_thread_count++;
    pool->busy_count++;
    worker_pool_unlock(pool);
    pool->job(pool->context, worker_index, worker->stack);
    worker_pool_lock(pool);
    if (--pool->active_thread_count == 0) pthread_cond_broadcast(&pool->progress);
  }
  worker_pool_unlock(pool);
  return nullptr;
}

void worker_pool_run(WorkerPool *pool, unsigned worker_count, WorkerJob *job, void *context, void **stack) {
  worker_pool_lock(pool);
  ASSERT(worker_count > 1 && worker_count - 1 <= pool->thread_count);
  ASSERT(pool->active_thread_count == 0 && pool->worklist_count == 0);
  pool->job = job;
  pool->context = context;
  pool->requested_worker_count = worker_count - 1;
  pool->joined_worker_count = 0;
  pool->busy_count = 1;
  worker_pool_unlock(pool);
  pthread_cond_broadcast(&pool->job_posted);
  job(context, 0, stack);
  worker_pool_lock(pool);
  wait_until(pool, has_no_active_threads);
  worker_pool_unlock(pool);
}

/* The thread inherits a mask that blocks every signal, so the application's handlers never run on it. */
static bool start_thread(WorkerThread *worker) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
  sigset_t all_signals, previous_mask;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
  bool started = pthread_create(&worker->thread, &attributes, run_thread, worker) == 0;
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

static bool add_thread(WorkerPool *pool) {
  WorkerThread *worker = &pool->threads[pool->thread_count];
  *worker = (WorkerThread){.pool = pool, .stack = pages_reserve(pool->stack_bytes)};
  if (!worker->stack) return false;
  if (!start_thread(worker)) {
    pages_free(worker->stack, pool->stack_bytes);
    return false;
  }
  pool->thread_count++;
  return true;
}

static WorkerPool *create_pool(size_t stack_capacity) {
  WorkerPool *pool = calloc(1, sizeof *pool);
  if (!pool) return nullptr;
  /* The critical sections are short, so spinning is faster than sleeping. */
  pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  pthread_cond_init(&pool->job_posted, nullptr);
  pthread_cond_init(&pool->progress, nullptr);
  pool->process_id = getpid();
  pool->stack_bytes = stack_capacity * sizeof(void *);
  return pool;
}

unsigned worker_pool_start(WorkerPool **pool, unsigned worker_count, size_t stack_capacity) {
  if (worker_count <= 1) return 1;
  if (*pool && (*pool)->process_id != getpid()) {
    worker_pool_stop(*pool);
    *pool = nullptr;
  }
  if (!*pool) *pool = create_pool(stack_capacity);
  if (!*pool) return 1;
  size_t requested_thread_count = size_min(worker_count, HEAP_MAX_WORKERS) - 1;
  while ((*pool)->thread_count < requested_thread_count && add_thread(*pool)) continue;
  return (unsigned)size_min(requested_thread_count, (*pool)->thread_count) + 1;
}

void worker_pool_stop(WorkerPool *pool) {
  if (!pool) return;
  if (pool->process_id == getpid()) {
    worker_pool_lock(pool);
    pool->is_stopping = true;
    worker_pool_unlock(pool);
    pthread_cond_broadcast(&pool->job_posted);
    for (unsigned index = 0; index < pool->thread_count; index++) pthread_join(pool->threads[index].thread, nullptr);
    pthread_cond_destroy(&pool->job_posted);
    pthread_cond_destroy(&pool->progress);
    pthread_mutex_destroy(&pool->lock);
  }
  for (unsigned index = 0; index < pool->thread_count; index++)
    pages_free(pool->threads[index].stack, pool->stack_bytes);
  free(pool);
}
