#include "compiler/translate/linkage.h"

#include "binding/api/member_access.h"
#include "binding/call/delegate.h"
#include "binding/support/metatables.h"
#include "model/types.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"

static Field *choose_field(Translator *t, Class *klass, bool is_static, bool is_write, LuaValue name) {
  Universe *universe = klass->universe;
  MemberList fields = {};
  Status status = direct_list_fields(klass, symbol_find(universe, get_value_text(&name)), is_static, &fields);
  Field *field = status ? nullptr : direct_choose_field(t->frame->caller.klass, klass, fields.items, fields.count);
  /* As in the interpreter, a method takes the name of a field that the caller may not access. */
  bool is_refused = status || (fields.count && !field && is_write);
  member_list_free(universe, &fields);
  if (is_refused) exit_instruction(t, EXIT_MEMBER);
  return field;
}

const Field *link_field(Translator *t, Class *klass, AccessMode mode, LuaValue name, bool is_write) {
  if (klass->kind == CLASS_BOX && mode == ACCESS_INSTANCE) exit_instruction(t, EXIT_MEMBER);
  depend_on_class(t, klass);
  const Field *field = mode == ACCESS_SUPER ? nullptr : choose_field(t, klass, mode == ACCESS_STATIC, is_write, name);
  if (!field) return nullptr;
  const Member *member = &field->member;
  const Class *type = member->type.resolved;
  if (!type || (member_is_static(member) && member->owner->state != CLASS_INITIALIZED))
    exit_instruction(t, EXIT_UNLINKED);
  if (field->holds_reference != (class_is_reference(type) && !field->inline_length)) exit_instruction(t, EXIT_MEMBER);
  Caller caller = t->frame->caller;
  bool may_write_final = caller.is_constructor && caller.klass == member->owner && !member_is_static(member);
  if (is_write && (member->modifiers & MOD_FINAL) && !may_write_final) exit_instruction(t, EXIT_MEMBER);
  return field;
}

LuaValue link_method_function(Translator *t, Class *klass, AccessMode mode, LuaValue name) {
  const void *closure =
      klass->embedder_data ? find_method_closure(klass->embedder_data, mode, name.value.pointer) : nullptr;
  if (!closure) exit_instruction(t, EXIT_UNLINKED);
  return make_value(TAG_C_CLOSURE, closure);
}

LuaValue link_class_property(Translator *t, LuaValue klass, LuaValue name) {
  const ClassProxy *class_proxy = get_userdata_memory(klass.value.pointer);
  bool is_static = string_view_equals(get_value_text(&name), string_view_of("static"));
  if (!is_static && !string_view_equals(get_value_text(&name), string_view_of("super")))
    exit_instruction(t, EXIT_METAMETHOD);
  ClassProxy **proxy = is_static ? class_proxy->statics : class_proxy->super;
  if (!proxy) exit_instruction(t, EXIT_UNLINKED);
  depend_on_class(t, class_proxy->klass);
  return make_value(TAG_USERDATA, userdata_from_memory(proxy, CLASS_VIEW_USER_VALUES));
}

Class *get_proxy_class(LuaValue proxy) { return (*(ClassProxy **)get_userdata_memory(proxy.value.pointer))->klass; }

LuaValue find_userdata_member(Translator *t, UserdataType kind, LuaValue name) {
  lua_State *L = t->compiler->L;
  if (kind >= RUNTIME_TYPE_COUNT) return (LuaValue){};
  push_type_members(L, t->compiler->binding, kind);
  push_lua_value(L, name);
  lua_rawget(L, -2);
  LuaValue member = pop_lua_value(L);
  lua_pop(L, 1);
  return member;
}

bool identify_method_function(const Translator *t, LuaValue function, MethodFunction *identified) {
  if (function.tag != TAG_C_CLOSURE) return false;
  const LuaCClosure *closure = function.value.pointer;
  bool is_group = is_overloaded_function(c_closure_get_function(closure));
  if ((!is_group && !is_delegate_function(c_closure_get_function(closure))) ||
      c_closure_get_upvalue(closure, 0)->value.pointer !=
          userdata_from_memory(t->compiler->binding, BINDING_USER_VALUES))
    return false;
  void *subject = get_userdata_memory(c_closure_get_upvalue(closure, 1)->value.pointer);
  *identified =
      is_group ? (MethodFunction){.member_set = subject}
               : (MethodFunction){subject,
                                  c_closure_count_upvalues(closure) > 2 ? c_closure_get_upvalue(closure, 2) : nullptr,
                                  nullptr};
  return true;
}

const MemberSet *link_constructors(Translator *t, const Class *klass, AccessMode mode) {
  const ClassProxy *class_proxy = klass->embedder_data;
  const MemberSet *member_set = mode == ACCESS_SUPER ? class_proxy->super_constructors : class_proxy->constructors;
  if (!member_set) exit_instruction(t, EXIT_UNLINKED);
  return member_set;
}

/* A number stands as zero, which fits every type that any number does. If the chosen overload fits the real one too,
   which its conversion guards, then that is also the best overload for the real one. */
static Value describe_argument(Translator *t, int index, Object *object) {
  const Operand *operand = specialize_type(t, index, TAG_INTEGER);
  Value value = describe_operand(operand);
  if (operand->type.kind == TYPE_OBJECT) {
    const Class *klass = specialize_class(t, index)->type.klass;
    if (klass->kind != CLASS_PLAIN) exit_instruction(t, EXIT_CONVERSION); /* a box or a buffer fits by its contents */
    object->header = (uint64_t)klass->shape << HEADER_SHAPE_SHIFT;
    value.as.object = object;
  }
  if (operand->type.kind == TYPE_STRUCT || get_known_tag(operand) == TAG_USERDATA ||
      get_known_tag(operand) == TAG_POINTER)
    exit_instruction(t, EXIT_CONVERSION);
  if (value.kind == ALBEDO_TEXT || value.kind == ALBEDO_FOREIGN) value.as.text = "";
  return value;
}

/* Stands in for Linker.load, so that translation asks no loader. */
static Status find_loaded_class(Universe *universe, Loader *loader, StringView name, Class **klass) {
  *klass = loader_find_loaded(get_loader_graph(universe), loader, name);
  return *klass && !(*klass)->load_failed ? ALBEDO_OK : ALBEDO_UNSUPPORTED;
}

/* A name in a member lookup has several candidates, such as `p.String`, and the lookup's cache confirms the result. */
static Status find_optional_class(Universe *universe, Loader *loader, StringView name, Class **klass) {
  *klass = loader_find_loaded(get_loader_graph(universe), loader, name);
  return ALBEDO_OK;
}

Class *link_type(Translator *t, int index, Class *context) {
  LuaValue constant;
  if (!get_constant(specialize_identity(t, index), &constant)) exit_instruction(t, EXIT_CONVERSION);
  if (value_has_metatable(&constant, t->compiler->binding->metatables[USERDATA_CLASS]))
    return ((const ClassProxy *)get_userdata_memory(constant.value.pointer))->klass;
  if ((constant.tag & TAG_TYPE_MASK) != LUA_TSTRING) exit_instruction(t, EXIT_CONVERSION);
  Runtime *runtime = t->compiler->binding->runtime;
  Linker linker = runtime->universe.linker;
  runtime->universe.linker.load = context ? find_optional_class : find_loaded_class;
  Class *type;
  Status status = type_parse(&runtime->universe, runtime->loader_graph.app, context, get_value_text(&constant), &type);
  runtime->universe.linker = linker;
  if (status) exit_instruction(t, EXIT_UNLINKED);
  return type;
}

static Method *choose_by_arguments(Translator *t, const OverloadSet *set, const Class *through, int first_register,
                                   int count) {
  Object objects[count + 1];
  Value values[count + 1];
  for (int i = 0; i < count; i++) values[i] = describe_argument(t, first_register + i, &objects[i]);
  Universe *universe = get_universe(t->compiler);
  Linker linker = universe->linker;
  universe->linker.load = find_loaded_class;
  Method *chosen;
  Status status =
      overloads_choose(set, &(OverloadQuery){t->frame->caller.klass, through, values, (size_t)count, 0}, &chosen);
  universe->linker = linker;
  if (status || !chosen) exit_instruction(t, EXIT_UNLINKED);
  return chosen;
}

Method *link_overload(Translator *t, const MemberSet *member_set, const Class *through, int first_register, int count) {
  const OverloadSet *set = member_set->overloads;
  const Overload *match = overloads_find_by_arity(set, (size_t)count);
  if (match && !match->method->resolved) exit_instruction(t, EXIT_UNLINKED);
  if (match && (match->ignores_caller || overloads_confirm_match(set, match, t->frame->caller.klass, through)))
    return match->method;
  return choose_by_arguments(t, set, through, first_register, count);
}

Method *link_target(Translator *t, const Class *klass, Method *method) {
  const Member *member = &method->member;
  bool needs_initialization = member_is_static(member) || member->kind == MEMBER_CONSTRUCTOR;
  Method *target = member_is_static(member) ? method : dispatch_find_cached(klass, method);
  if (!target || !method->linked || !target->linked ||
      (needs_initialization && member->owner->state != CLASS_INITIALIZED))
    exit_instruction(t, EXIT_UNLINKED);
  depend_on_class(t, klass);
  depend_on_class(t, member->owner);
  depend_on_class(t, target->member.owner);
  return target;
}

LuaValue link_body(Translator *t, const Method *method) {
  if (!method->embedder_data) exit_instruction(t, EXIT_UNLINKED);
  return *locate_user_value(method->embedder_data, METHOD_BINDING_USER_VALUES, METHOD_BINDING_BODY);
}
