/* The threads of a parallel scavenge, and their shared worklist. A job ends when no worker is busy and the worklist is
   empty; it never waits for a thread that has not joined it. */
#ifndef ALBEDO_HEAP_WORKER_POOL_H
#define ALBEDO_HEAP_WORKER_POOL_H

#include "heap/heap.h"

typedef struct WorkerPool WorkerPool;

/* `worker_index` is 0 on the thread that calls worker_pool_run. Each worker has its own `stack`. A job must return only
   after worklist_take has returned 0. */
typedef void WorkerJob(void *context, unsigned worker_index, void **stack);

/* Creates the pool and its threads on demand. Returns the number of available workers, including the caller: from 1 to
   `worker_count`. */
unsigned worker_pool_start(WorkerPool **pool, unsigned worker_count, size_t stack_capacity);
void worker_pool_run(WorkerPool *pool, unsigned worker_count, WorkerJob *job, void *context, void **stack);
void worker_pool_stop(WorkerPool *pool);

/* If a worker is idle, moves a prefix of `tasks` to the worklist. Returns the length of the prefix. */
size_t worklist_publish(WorkerPool *pool, void **tasks, size_t count);

/* Waits for tasks, copies them to `stack` and returns their number, or 0 when the job has ended. */
size_t worklist_take(WorkerPool *pool, void **stack);

/* Acquires the spin lock of `region`. To release it, store false in the result with release ordering. */
bool *region_lock_acquire(WorkerPool *pool, uintptr_t region);

/* The mutex for all other state that the workers share. */
void worker_pool_lock(WorkerPool *pool);
void worker_pool_unlock(WorkerPool *pool);

#endif
