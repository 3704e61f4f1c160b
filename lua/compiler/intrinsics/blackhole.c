#include "compiler/intrinsics/blackhole.h"

int consume_value(lua_State *) { return 0; }

bool translate_consume_call(Translator *t, const Call *call, LuaValue callee) {
  constexpr uint64_t DATA_ALIASES =
      1U << ALIAS_FIELD | 1U << ALIAS_TABLE_ITEM | 1U << ALIAS_TABLE_VALUE | UINT64_MAX << ALIAS_ELEMENT;
  if (callee.tag != TAG_C_FUNCTION || callee.value.pointer != (void *)consume_value) return false;
  const Operand *value = get_register(t, get_argument_register(t, call, 0));
  IrValue *components[MAX_COMPONENTS];
  for (int i = get_components(t, value, value->type, components); i-- > 0;) ir_consume(t->ir, components[i], 0);
  ir_consume(t->ir, nullptr, DATA_ALIASES);
  set_results(t, call, nullptr, 0);
  return true;
}
