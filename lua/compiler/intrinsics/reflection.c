#include "compiler/intrinsics/reflection.h"

#include "binding/support/metatables.h"
#include "reflect/access.h"

typedef struct ReflectiveMethod {
  UserdataType type;
  const char *name;
  ReflectionIntrinsic *translate;
  int variant;
} ReflectiveMethod;

static const ReflectiveMethod reflective_methods[] = {
    {USERDATA_FIELD, "get", translate_field_get, RESULT_PLAIN},
    {USERDATA_FIELD, "get_boxed", translate_field_get, RESULT_BOXED},
    {USERDATA_FIELD, "set", translate_field_set, 0},
    {USERDATA_FIELD, "set_accessible", translate_set_accessible, 0},
    {USERDATA_METHOD, "invoke", translate_invoke, RESULT_PLAIN},
    {USERDATA_METHOD, "invoke_boxed", translate_invoke, RESULT_BOXED},
    {USERDATA_METHOD, "set_accessible", translate_set_accessible, 0},
    {USERDATA_CONSTRUCTOR, "new_instance", translate_new_instance, 0},
    {USERDATA_CONSTRUCTOR, "set_accessible", translate_set_accessible, 0},
    {USERDATA_CLASS, "get_method", translate_lookup, MEMBER_METHOD},
    {USERDATA_CLASS, "get_field", translate_lookup, MEMBER_FIELD},
    {USERDATA_CLASS, "get_constructor", translate_lookup, MEMBER_CONSTRUCTOR},
    {USERDATA_CLASS, "get_declared_method", translate_lookup, MEMBER_METHOD | LOOKUP_DECLARED},
    {USERDATA_CLASS, "get_declared_field", translate_lookup, MEMBER_FIELD | LOOKUP_DECLARED},
    {USERDATA_CLASS, "get_declared_constructor", translate_lookup, MEMBER_CONSTRUCTOR | LOOKUP_DECLARED},
    {USERDATA_CLASS, "find_method", translate_lookup, MEMBER_METHOD},
    {USERDATA_CLASS, "find_field", translate_lookup, MEMBER_FIELD},
};

/* Each name is a key of its table of members, so reading it allocates no string. */
static const ReflectiveMethod *find_reflective_method(const Compiler *compiler, const void *closure) {
  lua_State *L = compiler->L;
  for (size_t i = 0; i < sizeof reflective_methods / sizeof *reflective_methods; i++) {
    push_type_members(L, compiler->binding, reflective_methods[i].type);
    lua_getfield(L, -1, reflective_methods[i].name);
    bool matches = lua_topointer(L, -1) == closure;
    lua_pop(L, 2);
    if (matches) return &reflective_methods[i];
  }
  return nullptr;
}

bool translate_reflective_call(Translator *t, const Call *call, LuaValue callee) {
  if (callee.tag != TAG_C_CLOSURE) return false;
  const ReflectiveMethod *method = find_reflective_method(t->compiler, callee.value.pointer);
  if (!method)
    return translate_unsafe_call(t, call, callee) || translate_field_accessor(t, call, callee) ||
           translate_reference_accessor(t, call, callee);
  if (!call->argument_count) exit_instruction(t, EXIT_ARGUMENTS);
  const Operand *receiver = specialize_type(t, call->first_argument, TAG_USERDATA);
  if (receiver->metatable != t->compiler->binding->metatables[method->type]) exit_instruction(t, EXIT_CONVERSION);
  method->translate(t, call, method->variant);
  return true;
}

void *get_closure_state(const Translator *t, LuaValue closure, bool (*is_accepted)(lua_CFunction)) {
  const LuaCClosure *layout = closure.value.pointer;
  if (!is_accepted(c_closure_get_function(layout)) ||
      get_userdata_memory(c_closure_get_upvalue(layout, 0)->value.pointer) != t->compiler->binding)
    return nullptr;
  return get_userdata_memory(c_closure_get_upvalue(layout, 1)->value.pointer);
}

IrValue *get_reflected_address(Translator *t, const Operand *reflected) {
  return emit_with_constant(t, IR_ADD, reflected->bits, get_userdata_memory_offset(REFLECTED_MEMBER_USER_VALUES));
}

void guard_reflective_access(Translator *t, const Operand *reflected, const Member *member, const Operand *receiver) {
  if (access_check(t->frame->caller.klass, member, receiver ? receiver->type.klass : member->owner) == ALBEDO_OK)
    return;
  IrValue *address = get_reflected_address(t, reflected);
  emit_guard(t, load_byte(t, address, offsetof(ReflectedMember, accessible), ALIAS_VARIABLE), EXIT_MEMBER);
}

void guard_no_security_hook(Translator *t) {
  IrValue *address = emit_pointer(t, &get_universe(t->compiler)->hooks.check_permission);
  emit_guard(t, is_pointer_equal(t, load_word(t, address, 0, IR_ALIAS_IMMUTABLE), nullptr), EXIT_FUNCTION);
}

void report_reflective_call(Translator *t, const char *name, int receiver_count, const char *reason) {
  /* The instruction's own address is the key of the method that it calls. */
  add_call_site(t, proto_get_instruction_key(t->frame->proto, t->frame->pc) + 1, name, receiver_count, reason);
}
