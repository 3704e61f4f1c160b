/* C function pointers to methods: a generated entry where the signature allows one, else a libffi closure.

   An open callback is a root of its method's class. A closed one is freed when C can no longer be expected to call it.
   One that another thread has called is never freed, since that thread may call it again at any time. */
#ifndef ALBEDO_INVOKE_UPCALL_H
#define ALBEDO_INVOKE_UPCALL_H

#include "invoke/native_call.h"

#include <stdatomic.h>

/* The embedder extends it, and its handler gets it as `data`. */
typedef struct Upcall {
  CallState *calls;
  unsigned running_count; /* maintained by the handler */
  size_t open_count;      /* callback_retain minus callback_release */
  struct CallbackSet *set;
  Method *method;   /* valid while it is open or running */
  const char *name; /* of the method, valid until the callback is freed */
  albedo_function entry;
  CodeBlock code;
  void *closure, *ffi_signature;
  CallbackHandler handler;
  struct Upcall *next, **link;
  uint64_t created_at, closed_at; /* call epochs */
  atomic_bool was_called_from_other_thread;
} Upcall;

/* The callbacks of one runtime. */
typedef struct CallbackSet {
  CallRuntime *call_runtime;
  void (*on_free)(Upcall *callback); /* releases the embedder's part; may be nullptr */
  Upcall *open, *closed;
  size_t closed_count, sweep_threshold;
  uint64_t swept_at;

  /* Error reporting */
  _Atomic(Upcall *) unreported_rejection; /* the last that another thread called, until the embedder reports it */
  atomic_bool was_refused_during_call, has_error_handler;
  bool is_reporting;
  double interrupted_at; /* get_monotonic_seconds when Ctrl-C ended a callback of the innermost call, or 0 */
} CallbackSet;

/* Creates a closed callback of `byte_count` bytes, zeroed past the Upcall. The method is resolved. A struct passed by
   value reaches the handler, and leaves it, as its address. With `takes_receiver`, the first word is the receiver's
   fields. */
[[nodiscard]] Status callback_create(CallbackSet *set, Method *method, bool takes_receiver, CallbackHandler handler,
                                     size_t byte_count, Upcall **created);

/* It is open from the first retain until the matching release, which may free it. */
void callback_retain(Upcall *callback);
void callback_release(Upcall *callback);

/* Records a call from a thread that is not using the runtime. It is the only function here that such a thread calls. */
void callback_reject_thread(Upcall *callback);
#define CALLBACK_REFUSAL_FORMAT "C called %s from another thread, where it cannot run; that call returned zero"

/* Writes the error `text` of `callback` to standard error. */
void callback_print_error(const Upcall *callback, const char *text);

/* Visits the loaders that callbacks keep alive. */
void callbacks_trace(const CallbackSet *set, Tracer *tracer);

/* Frees the closed callbacks that C can no longer call; during a call into C, only in batches. */
void callbacks_sweep(CallbackSet *set);

/* Closes and frees every callback. Returns false if another thread may still call one: then `set`, its CallRuntime and
   the code cache must stay allocated. */
[[nodiscard]] bool callbacks_destroy(CallbackSet *set);

#endif
