#include "invoke/invoke.h"

/* Returns the error of an argument if there is one, and otherwise `selection_status`. */
[[gnu::cold, gnu::noinline]] static Status report_selection_failure(Invocation *invocation, Status selection_status) {
  NO_SAFEPOINT_SCOPE();
  Value arguments[invocation->argument_count + 1];
  invocation->read_arguments(invocation, arguments);
  Status status = call_check_arguments(invocation->method, arguments, invocation->argument_count);
  invocation->failed_stage = status ? INVOCATION_ARGUMENT_TYPES : INVOCATION_SELECTION;
  return status ? status : selection_status;
}

Status invocation_select(Invocation *invocation, const Value *receiver) {
  ASSERT_SAFEPOINT_ALLOWED();
  Method *method = invocation->method;
  const Member *member = &method->member;
  ASSERT(method->linked);
  Class *receiver_class =
      member_is_static(member) ? member->owner : get_receiver_class(member->owner->universe, receiver);
  invocation->failed_stage = INVOCATION_RECEIVER;
  if (UNLIKELY(!member_accepts_receiver(member, receiver_class))) return receiver_check(member, receiver);
  invocation->failed_stage = INVOCATION_ARGUMENT_COUNT;
  TRY(call_check_count(method, invocation->argument_count));
  Status status = invocation->target ? ALBEDO_OK : dispatch_select(receiver_class, method, &invocation->target);
  if (UNLIKELY(status)) return report_selection_failure(invocation, status);
  invocation->failed_stage = INVOCATION_PREPARATION;
  return invocation->target == method ? ALBEDO_OK : call_prepare(invocation->target, false);
}

Status invocation_begin(CallRuntime *call_runtime, Invocation *invocation, const Value *receiver) {
  Method *method = invocation->method;
  invocation->failed_stage = INVOCATION_PREPARATION;
  TRY(accessor_count_call(call_runtime, method, &invocation->use_stub));
  TRY(invocation_select(invocation, receiver));
  RECORD_STEP(method->member.owner->universe, "call", "%s: %s tier", format_member_name(&method->member).text,
              invocation->use_stub ? "generated" : "generic");
  /* A hook may have dropped the accessor. */
  if (invocation->use_stub)
    invocation->use_stub =
        method_get_accessor(method) && method_get_accessor(method)->stub && !is_object_constructor(invocation->target);
  return ALBEDO_OK;
}
