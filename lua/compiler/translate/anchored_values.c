#include "compiler/translate/anchored_values.h"

const Operand *try_load_anchored_value(Translator *t, IrValue *object, const Object *sample) {
  uint32_t foreign_shape = get_universe(t->compiler)->foreign_shape;
  if (!sample || object_get_shape_index(sample) != foreign_shape || has_instruction_flag(t, FLAG_VARIABLE_LAYOUT))
    return nullptr;
  uint32_t reason = add_exit_detail(EXIT_SPECULATION, FLAG_VARIABLE_LAYOUT);
  emit_guard(t, is_not_null(t, object), reason);
  emit_guard(t, compare_with(t, IR_EQ, ir_unary(t->ir, IR_SHAPE, object), foreign_shape), reason);
  IrValue *id = ir_load(t->ir, make_address(object, offsetof(Foreign, id), IR_MEMORY_I64, ALIAS_LUA_STACK));
  IrValue *index = emit_with_constant(t, IR_SUB, id, 1);
  /* Whatever adds an anchor, and so may resize the table, may also move Lua's stack. */
  lua_State *registry_thread = t->compiler->binding->registry_thread;
  IrValue *anchors = emit_pointer(t, get_stack_slot(registry_thread, REGISTRY_ANCHORS)->value.pointer);
  IrValue *limit = ir_load(t->ir, make_address(anchors, TABLE_ARRAY_LIMIT_OFFSET, IR_MEMORY_U32, ALIAS_LUA_STACK));
  emit_guard(t, ir_compare(t->ir, IR_BELOW, index, limit), reason);
  IrValue *items = load_word(t, anchors, TABLE_ARRAY_OFFSET, ALIAS_LUA_STACK);
  return load_slot(t, (IrAddress){items, index, sizeof(LuaValue), 0, IR_MEMORY_I64, ALIAS_LUA_STACK});
}
