/* Objects move at safepoints, so a raw object pointer is valid only between two of them. Code that holds one opens
   NO_SAFEPOINT_SCOPE. Whatever may collect, including any allocation by an embedded language that may run a finalizer,
   starts with ASSERT_SAFEPOINT_ALLOWED. A violation then fails on every run, whether or not it collects. Allocation in
   the heap itself never collects, and is allowed. Without ALBEDO_ASSERTIONS none of this generates code. */
#ifndef ALBEDO_BASE_NO_SAFEPOINT_H
#define ALBEDO_BASE_NO_SAFEPOINT_H

#include "base/assert.h"

extern thread_local unsigned no_safepoint_depth;

static inline void set_no_safepoint_depth(const unsigned *depth) {
  if (ALBEDO_ASSERTIONS) no_safepoint_depth = *depth;
}

/* Lasts until the end of the enclosing block. */
#define NO_SAFEPOINT_SCOPE()                                                                                           \
  [[gnu::cleanup(set_no_safepoint_depth), maybe_unused]] const unsigned enclosing_no_safepoint_depth =                 \
      ALBEDO_ASSERTIONS ? no_safepoint_depth++ : 0

#define ASSERT_SAFEPOINT_ALLOWED() ASSERT(no_safepoint_depth == 0)

/* Ends every open scope, for code that is about to leave them all by longjmp and reads no object pointer again. */
static inline void abandon_no_safepoint_scopes() { set_no_safepoint_depth(&(unsigned){}); }

#endif
