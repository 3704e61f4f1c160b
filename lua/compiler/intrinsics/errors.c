/* `error`, `pcall` and `xpcall`. Compiled code raises no error, so a protected call is an ordinary one until it exits.
   The interpreter then calls the real function, with the callee's continuation as its first argument. */
#include "compiler/intrinsics/intrinsics.h"

static void translate_error(Translator *t, const Call *, const Intrinsic *) { exit_instruction(t, EXIT_ERROR); }

/* `data` counts the arguments that are not the callee's. */
static void translate_protected_call(Translator *t, const Call *call, const Intrinsic *intrinsic) {
  Frame *frame = t->frame;
  int own_count = (int)intrinsic->data;
  if (frame->protecting_register_count || call->end_pc != NO_PC) exit_instruction(t, EXIT_FUNCTION);
  Call inner = skip_arguments(t, call, own_count);
  if (own_count == 2) {
    IrValue *handler_tag = get_tag(t, get_register(t, call->first_argument + 1));
    emit_guard(t, compare_with(t, IR_EQ, emit_with_constant(t, IR_AND, handler_tag, TAG_TYPE_MASK), LUA_TFUNCTION),
               EXIT_CONVERSION);
  }
  inner.function = call->first_argument;
  inner.first_result++;
  inner.result_count -= call->result_count > 0;
  frame->protecting_register_count = 1 + own_count;
  translate_call(t, &inner);
  set_register(t, call->first_result, make_boolean(t, emit_integer(t, true)));
  if (frame->top - call->first_result > MAX_CALL_RESULTS) ir_abort(t->ir, "a protected call has too many results");
}

const Intrinsic error_intrinsics[] = {
    {"_G", "error", .translate = translate_error},
    {"_G", "pcall", translate_protected_call, .data = 1},
    {"_G", "xpcall", translate_protected_call, .data = 2},
    {},
};
