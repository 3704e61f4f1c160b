/* Arithmetic on sizes and addresses. */
#ifndef ALBEDO_BASE_SIZE_H
#define ALBEDO_BASE_SIZE_H

#include <stddef.h>
#include <stdint.h>

static inline size_t size_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t size_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t subtract_saturating(size_t minuend, size_t subtrahend) {
  return minuend > subtrahend ? minuend - subtrahend : 0;
}

/* The three-way comparison for qsort. */
static inline int compare_words(uintptr_t left, uintptr_t right) { return (left > right) - (left < right); }

/* `unit` is a power of two. */
static inline size_t size_round_down(size_t size, size_t unit) { return size & ~(unit - 1); }
static inline size_t size_round_up(size_t size, size_t unit) { return size_round_down(size + unit - 1, unit); }
static inline char *address_round_up(char *address, size_t unit) {
  return address + (-(uintptr_t)address & (unit - 1));
}

#endif
