/* The stack of active calls into C. Each has a CallFrame on the C stack, which both tiers build with the same layout.
 */
#ifndef ALBEDO_FFI_NATIVE_FRAME_H
#define ALBEDO_FFI_NATIVE_FRAME_H

#include "albedo_types.h"

/* The resolved method of a call, and the embedder's flags. */
typedef struct albedo_call_descriptor CallDescriptor;

typedef struct CallFrame {
  struct CallFrame *previous;
  void *context; /* the embedder's */
  const CallDescriptor *descriptor;
  albedo_method *target;
  void *receiver; /* its fields, or nullptr */
  /* That many `albedo_object *` follow the frame, each nullptr or an object that C points into. */
  uint64_t pin_count : 16;
  uint64_t entry_epoch : 48; /* the first epoch that began during this call, or 0 if none has */
} CallFrame;

static inline albedo_object **frame_get_pins(CallFrame *frame) { return (albedo_object **)(frame + 1); }

/* In a stub's frame only: the storage of the `ref` primitive with index `output_index` among them. */
static inline char *frame_get_output(const CallFrame *frame, unsigned output_index) {
  return (char *)(frame_get_pins((CallFrame *)frame) + frame->pin_count + output_index);
}

/* Another thread may read `innermost` and `owner_thread`, and set `has_pending_exception`, so C code writes the first
   and accesses the others with relaxed atomic operations, which are plain loads and stores. */
typedef struct CallState {
  CallFrame *innermost;
  bool has_pending_exception; /* a callback failed, and the caller must report that when the call returns */
  uint64_t epoch;
  void *owner_thread;             /* the thread pointer of the last thread that is known to have used the runtime */
  struct CallState *next, **link; /* the library registry's list of all runtimes */
} CallState;

static inline CallFrame *calls_get_innermost(const CallState *calls) {
  return __atomic_load_n(&calls->innermost, __ATOMIC_RELAXED);
}

static inline void calls_set_innermost(CallState *calls, CallFrame *frame) {
  __atomic_store_n(&calls->innermost, frame, __ATOMIC_RELAXED);
}

static inline bool calls_have_pending_exception(const CallState *calls) {
  return __atomic_load_n(&calls->has_pending_exception, __ATOMIC_RELAXED);
}

static inline void calls_set_pending_exception(CallState *calls, bool has_pending_exception) {
  __atomic_store_n(&calls->has_pending_exception, has_pending_exception, __ATOMIC_RELAXED);
}

static inline void calls_record_thread(CallState *calls) {
  __atomic_store_n(&calls->owner_thread, __builtin_thread_pointer(), __ATOMIC_RELAXED);
}

static inline bool calls_is_owner_thread(const CallState *calls) {
  return __atomic_load_n(&calls->owner_thread, __ATOMIC_RELAXED) == __builtin_thread_pointer();
}

/* Increments `calls->epoch` and returns it. To keep calls cheap they do not record the epoch on entry; instead, this
   writes the new one to `entry_epoch` of each active frame where that is still 0. */
static inline uint64_t advance_call_epoch(CallState *calls) {
  calls->epoch++;
  for (CallFrame *frame = calls->innermost; frame && !frame->entry_epoch; frame = frame->previous)
    frame->entry_epoch = calls->epoch;
  return calls->epoch;
}

/* Whether an active call began between `start_epoch` and `end_epoch`. Only such a call can have been given code that
   was created at the first and retired at the second. */
static inline bool has_call_entered_between(const CallState *calls, uint64_t start_epoch, uint64_t end_epoch) {
  const CallFrame *frame = calls->innermost;
  while (frame && !(frame->entry_epoch > start_epoch && frame->entry_epoch <= end_epoch)) frame = frame->previous;
  return frame;
}

#endif
