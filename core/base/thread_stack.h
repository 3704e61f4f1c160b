/* The extent of the running thread's C stack. */
#ifndef ALBEDO_BASE_THREAD_STACK_H
#define ALBEDO_BASE_THREAD_STACK_H

#include <stdint.h>

/* The stack is [low, high). Both are 0 if the system does not tell. */
typedef struct StackBounds {
  uintptr_t low, high;
} StackBounds;

/* The first call on each thread is slow. */
const StackBounds *get_stack_bounds();

/* False for an address on a fiber's stack. */
static inline bool is_on_thread_stack(const void *address) {
  const StackBounds *bounds = get_stack_bounds();
  return (uintptr_t)address >= bounds->low && (uintptr_t)address < bounds->high;
}

#endif
