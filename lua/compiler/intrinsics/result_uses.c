/* An escape analysis of one call's result, on the bytecode. It lets an intrinsic omit the userdata that it returns. */
#include "compiler/intrinsics/reflection.h"

bool is_constant_named(const LuaProto *proto, int constant_index, const char *name) {
  LuaValue constant = proto_get_constant(proto, constant_index);
  return constant.tag == TAG_SHORT_STRING && string_view_equals(get_value_text(&constant), string_view_of(name));
}

static bool may_write_register(const LuaProto *proto, int pc, int index) {
  RegisterSet assigned = find_assigned_registers(proto, pc, pc);
  return register_set_has(&assigned, index);
}

/* Marks each instruction before which the register is live and may hold the result of the frame's instruction. */
static bool *mark_reached_instructions(Translator *t, int index) {
  const Frame *frame = t->frame;
  size_t instruction_count = (size_t)proto_count_instructions(frame->proto);
  bool *is_reached = ir_allocate_memory(t->ir, instruction_count * sizeof *is_reached);
  int *worklist = ir_allocate_memory(t->ir, (instruction_count + 1) * sizeof *worklist), pending_count = 0;
  for (worklist[pending_count++] = frame->pc; pending_count;) {
    int successors[2];
    for (int i = find_successors(frame->proto, worklist[--pending_count], successors); i-- > 0;) {
      int pc = successors[i];
      if (is_reached[pc] || !register_set_has(&frame->analysis->live[pc], index)) continue;
      is_reached[pc] = true;
      if (!may_write_register(frame->proto, pc, index)) worklist[pending_count++] = pc;
    }
  }
  return is_reached;
}

static bool has_reached_successor(const LuaProto *proto, int pc, const bool *is_reached) {
  int successors[2];
  for (int i = find_successors(proto, pc, successors); i-- > 0;)
    if (successors[i] < proto_count_instructions(proto) && is_reached[successors[i]]) return true;
  return false;
}

bool has_only_uses(Translator *t, const Call *call, UsePredicate *is_allowed) {
  const Frame *frame = t->frame;
  const LuaProto *proto = frame->proto;
  int index = call->first_result;
  if (call->result_count != 1 || register_set_has(&frame->shared_registers, index)) return false;
  const bool *is_reached = mark_reached_instructions(t, index);
  for (int pc = 0; pc < proto_count_instructions(proto); pc++) {
    bool passes_result = pc == frame->pc || (is_reached[pc] && !may_write_register(proto, pc, index));
    if (!passes_result && has_reached_successor(proto, pc, is_reached)) return false;
    if (!is_reached[pc]) continue;
    RegisterSet used = find_used_registers(proto, pc);
    if (register_set_has(&used, index) && !is_allowed(proto, decode_instruction(proto, pc), index)) return false;
  }
  return true;
}
