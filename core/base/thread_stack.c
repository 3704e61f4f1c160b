#include "base/thread_stack.h"

#include <pthread.h>

const StackBounds *get_stack_bounds() {
  static thread_local StackBounds bounds;
  pthread_attr_t attributes;
  void *low;
  size_t size;
  if (bounds.high || pthread_getattr_np(pthread_self(), &attributes)) return &bounds;
  if (pthread_attr_getstack(&attributes, &low, &size) == 0)
    bounds = (StackBounds){(uintptr_t)low, (uintptr_t)low + size};
  pthread_attr_destroy(&attributes);
  return &bounds;
}
