/* `invoke`, `invoke_boxed`, `new_instance` and the unsafe accessors of methods and constructors. Each call site has a
   profile of its methods, and each of them becomes a direct call. */
#include "binding/api/unsafe_accessor.h"
#include "compiler/intrinsics/argument_boxes.h"
#include "compiler/intrinsics/reflection.h"

/* Only the generic tier counts calls, so leaving it to the interpreter keeps the counts and the inflation exact. As in
   HotSpot, a call through it cannot be optimized. */
static void guard_generated_accessor(Translator *t, const Method *method) {
  emit_guard(t, load_word(t, emit_pointer(t, &method->entry), 0, IR_ALIAS_IMMUTABLE), EXIT_GENERIC_ACCESSOR);
  const JdkProfile *profile = get_universe(t->compiler)->jdk_profile;
  if (!profile || !profile->inflates_accessors) return;
  /* Direct calls may have made the stub. */
  IrValue *accessor = load_word(t, emit_pointer(t, &method->attachment), 0, IR_ALIAS_IMMUTABLE);
  emit_guard(t, load_word(t, accessor, offsetof(Accessor, loader), IR_ALIAS_IMMUTABLE), EXIT_GENERIC_ACCESSOR);
}

/* Why the accessor of `method` is not inlined, or nullptr. Only the interpreter adds to the shared profile. */
static const char *check_accessor_inlining(Translator *t, const Method *method, ResultForm form) {
  const ReflectionProfile *profile = &t->compiler->binding->reflection;
  if (profile->is_shared && is_megamorphic(profile)) return "the shared profile of invoke has seen three accessors";
  if (profile->is_shared && !has_seen_accessor(profile, method)) exit_instruction(t, EXIT_UNLINKED);
  if (form == RESULT_BOXED) return "it models reflection that is never inlined";
  if (!t->compiler->inlines_calls) return "inlining is off";
  if (profile->is_shared) {
    IrValue *count = load_byte(t, emit_pointer(t, &profile->accessor_count), 0, IR_ALIAS_IMMUTABLE);
    emit_guard(t, compare_with(t, IR_LE, count, TYPE_PROFILE_WIDTH), EXIT_SHARED_PROFILE);
  }
  return nullptr;
}

static const char *explain_generic_accessor(const Translator *t, const Method *method) {
  const Accessor *accessor = method_get_accessor(method);
  bool never_inflates = get_universe(t->compiler)->options.inflation_threshold == ALBEDO_NEVER ||
                        method->member.owner->hidden || (accessor && accessor->failure_reason);
  return !method->entry && never_inflates ? "the accessor stays on the generic tier" : nullptr;
}

static int count_methods(const Translator *t, const Call *call) {
  int count = count_cases(t, t->frame->pc, call->first_argument, BY_METHOD);
  return count ? count : 1;
}

void translate_invoke(Translator *t, const Call *call, int form) {
  const ReflectionProfile *profile = &t->compiler->binding->reflection;
  if (call->argument_count > 1) specialize_type(t, call->first_argument + 1, TAG_USERDATA); /* once for all methods */
  Method *method = specialize_method(t, call->first_argument);
  bool is_static = member_is_static(&method->member);
  Call rest = skip_arguments(t, call, is_static && call->argument_count == 1 ? 1 : 2);
  const char *reason = check_accessor_inlining(t, method, form), *generic_reason = explain_generic_accessor(t, method);
  report_reflective_call(t, form == RESULT_BOXED ? "invoke_boxed" : "invoke",
                         profile->is_shared ? profile->accessor_count : count_methods(t, call),
                         generic_reason ? generic_reason : reason);
  const Operand *receiver = is_static ? nullptr : specialize_receiver(t, call->first_argument + 1);
  guard_reflective_access(t, get_register(t, call->first_argument), &method->member, receiver);
  guard_generated_accessor(t, method);
  if (form == RESULT_BOXED || (reason && profile->boxes_values))
    call_method_with_boxes(t, &rest, method, receiver, form);
  else
    call_method(t, &rest, method, receiver, CALL_WRAP_EXCEPTIONS | (reason ? CALL_THROUGH_ACCESSOR : 0));
}

void translate_new_instance(Translator *t, const Call *call, int) {
  Method *constructor = specialize_method(t, call->first_argument);
  const char *reason = t->compiler->inlines_calls ? explain_generic_accessor(t, constructor) : "inlining is off";
  report_reflective_call(t, "new_instance", count_methods(t, call), reason);
  guard_reflective_access(t, get_register(t, call->first_argument), &constructor->member, nullptr);
  guard_generated_accessor(t, constructor);
  Call rest = skip_arguments(t, call, 1);
  call_constructor_method(t, &rest, constructor, CALL_WRAP_EXCEPTIONS);
}

static void call_static_accessor(Translator *t, const Call *call, Method *method) {
  bool has_nil_receiver = call->argument_count == method->parameter_count + 1;
  if (has_nil_receiver) emit_guard(t, test_nil(t, get_register(t, call->first_argument)), EXIT_ARGUMENTS);
  Call rest = skip_arguments(t, call, has_nil_receiver);
  call_method(t, &rest, method, nullptr, 0);
}

bool translate_unsafe_call(Translator *t, const Call *call, LuaValue callee) {
  MethodBinding *const *target = get_closure_state(t, callee, is_unsafe_call_function);
  if (!target) return false;
  if (!*target) exit_instruction(t, EXIT_UNLINKED);
  Method *method = (*target)->method;
  if (method->member.kind == MEMBER_CONSTRUCTOR) {
    call_constructor_method(t, call, method, 0);
  } else if (member_is_static(&method->member)) {
    call_static_accessor(t, call, method);
  } else {
    Call rest = skip_arguments(t, call, 1);
    call_method(t, &rest, method, specialize_receiver(t, call->first_argument), 0);
  }
  return true;
}
