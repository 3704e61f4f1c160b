/* The invocation pipeline: the checks that precede a call, in one order for every embedder.

     invocation_prepare   access, resolution, class initialization
     the caller's safepoint, for INFLATION_BYTES and a StubLoader, if accessor_should_inflate
     invocation_begin     counting and inflation, receiver, argument count, argument types, selection

   As in the JDK's NativeMethodAccessorImpl, a call is counted before its receiver and its arguments are checked. The
   checks are in the order of a generated accessor, so both tiers report the same error. A fast path may skip the
   pipeline only for a call that would pass all of it. */
#ifndef ALBEDO_INVOKE_INVOKE_H
#define ALBEDO_INVOKE_INVOKE_H

#include "invoke/native_call.h"
#include "model/dispatch.h"
#include "reflect/access.h"
#include "reflect/field.h"

typedef enum InvocationStage : uint8_t {
  INVOCATION_PREPARATION,
  INVOCATION_RECEIVER,
  INVOCATION_ARGUMENT_COUNT,
  INVOCATION_ARGUMENT_TYPES,
  INVOCATION_SELECTION,
} InvocationStage;

/* The embedder extends it with the location of the arguments. */
typedef struct Invocation {
  Method *method;
  Method *target; /* the selected method; set it beforehand to bypass dispatch */
  size_t argument_count;
  /* Stores the current `argument_count` arguments in `values`. It must not collect. */
  void (*read_arguments)(const struct Invocation *invocation, Value *values);
  InvocationStage failed_stage; /* valid after a failure */
  bool use_stub;                /* whether the call enters the accessor's stub, unless a later safepoint drops it */
} Invocation;

/* `caller` is nullptr if access needs no check. A reflective call initializes the class of an instance method too.
   Runs hooks. */
static inline Status invocation_prepare(const Invocation *invocation, const Class *caller, const Class *receiver_class,
                                        bool is_reflective) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (caller) TRY(access_check(caller, &invocation->method->member, receiver_class));
  return call_prepare(invocation->method, is_reflective);
}

/* Sets `target` and `use_stub`. A static method ignores `receiver`. If selection succeeds, the tier that runs the call
   checks the argument types. Runs hooks. */
Status invocation_begin(CallRuntime *call_runtime, Invocation *invocation, const Value *receiver);

/* The part of invocation_begin after counting, for a call whose stub failed a guard. Runs hooks. */
Status invocation_select(Invocation *invocation, const Value *receiver);

#endif
