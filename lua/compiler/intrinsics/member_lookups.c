/* `get_method`, its siblings and `set_accessible`. A lookup whose class, name and types are guarded is a hit in the
   hashed cache, for which compiled code only keeps the cache's statistics and its time of last use. */
#include "binding/marshal/class_proxy.h"
#include "compiler/intrinsics/reflection.h"
#include "compiler/translate/linkage.h"
#include "reflect/access.h"
#include "reflect/lookup.h"

static Member *find_cached_member(Translator *t, const Call *call, Class *klass, int variant) {
  MemberKind kind = variant & ~LOOKUP_DECLARED;
  Call types = skip_arguments(t, call, kind == MEMBER_CONSTRUCTOR ? 1 : 2);
  if (kind == MEMBER_FIELD && types.argument_count) exit_instruction(t, EXIT_ARGUMENTS);
  Class *parameters[types.argument_count + 1];
  Query query = {kind, variant & LOOKUP_DECLARED, string_view_of("<init>"), parameters, (size_t)types.argument_count};
  if (kind != MEMBER_CONSTRUCTOR) {
    LuaValue name;
    if (!get_constant(specialize_identity(t, call->first_argument + 1), &name) ||
        (name.tag & TAG_TYPE_MASK) != LUA_TSTRING)
      exit_instruction(t, EXIT_CONVERSION);
    query.name = get_value_text(&name);
  }
  for (int i = 0; i < types.argument_count; i++) parameters[i] = link_type(t, types.first_argument + i, klass);
  ReflectionCache *cache = &t->compiler->binding->runtime->reflection_cache;
  uint64_t hit_count = cache->hits;
  Member *member = class_get_reflection_data(klass) ? lookup_cached(cache, klass, &query) : nullptr;
  cache->hits = hit_count;
  if (!member) exit_instruction(t, EXIT_UNLINKED);
  return member;
}

/* A scavenge under compiled code may drop the data or advance the clock. The interpreter then opens the cache. */
static void guard_cache_is_current(Translator *t, const Class *klass) {
  const ReflectionCache *cache = &t->compiler->binding->runtime->reflection_cache;
  IrValue *data =
      load_word(t, emit_pointer(t, &klass->attachments.slots[REFLECTION_DATA_ATTACHMENT]), 0, IR_ALIAS_VOLATILE);
  emit_guard(t, data, EXIT_COLLECTION);
  IrValue *last_use = load_word(t, data, offsetof(ReflectionData, last_use_time), IR_ALIAS_VOLATILE);
  emit_guard(t, ir_compare(t->ir, IR_EQ, last_use, load_word(t, emit_pointer(t, &cache->clock), 0, IR_ALIAS_VOLATILE)),
             EXIT_COLLECTION);
}

static int push_looked_up_member(lua_State *L) {
  push_reflected_member(L, lua_touserdata(L, 1), lua_touserdata(L, 2));
  return 1;
}

/* The member's class keeps it, at a negative index. Unlike the result of a lookup, it does not keep the accessor. */
static int push_shared_member(lua_State *L) {
  Member *member = lua_touserdata(L, 1);
  BindingState *binding = get_binding(member->owner->universe);
  lua_Integer key = -1 - (lua_Integer)member->position;
  push_class(L, binding, member->owner);
  push_user_table(L, 2, CLASS_MEMBERS);
  if (lua_rawgeti(L, 3, key) != LUA_TNIL) return 1;
  push_reflected_copy(L, binding, member);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, -1);
  lua_rawseti(L, 3, key);
  return 1;
}

/* These methods neither change their receiver nor keep it, so one userdata can stand for every such lookup. */
static bool is_transient_use(const LuaProto *proto, Instruction instruction, int index) {
  static const char *const names[] = {"invoke", "invoke_boxed", "new_instance", "get", "get_boxed", "set"};
  if (instruction.opcode != OP_SELF || !instruction.k || instruction.b != index) return false;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (is_constant_named(proto, instruction.c, names[i])) return true;
  return false;
}

static const Operand *create_lookup_result(Translator *t, const Call *call, Member *member) {
  if (!call_isolated(t->compiler, push_shared_member, member, 0, 1))
    ir_abort(t->ir, "there was no memory to compile it");
  LuaValue shared = pop_lua_value(t->compiler->L);
  if (has_only_uses(t, call, is_transient_use)) return make_constant(t, shared);
  const Operand *arguments[] = {make_constant(t, make_value(TAG_POINTER, t->compiler->binding)),
                                make_constant(t, make_value(TAG_POINTER, member))};
  emit_c_function_call(t, make_value(TAG_C_FUNCTION, (void *)push_looked_up_member), arguments, 2, 0);
  return add_sample(t, load_slot(t, get_transfer_address(t, 0)), &shared);
}

void translate_lookup(Translator *t, const Call *call, int variant) {
  Universe *universe = get_universe(t->compiler);
  IrAddress cache_kind =
      make_address(emit_pointer(t, &universe->options.method_cache), 0, IR_MEMORY_U32, IR_ALIAS_IMMUTABLE);
  static_assert(sizeof universe->options.method_cache == sizeof(uint32_t));
  emit_guard(t, compare_with(t, IR_EQ, ir_load(t->ir, cache_kind), ALBEDO_CACHE_HASHED), EXIT_LOOKUP);
  Class *klass = link_type(t, call->first_argument, nullptr);
  Member *member = find_cached_member(t, call, klass, variant);
  depend_on_class(t, klass);
  depend_on_class(t, member->owner);
  if ((variant & LOOKUP_DECLARED) && t->frame->caller.klass->loader != klass->loader) guard_no_security_hook(t);
  guard_cache_is_current(t, klass);
  if (member->owner != klass) guard_cache_is_current(t, member->owner);
  set_result(t, call, create_lookup_result(t, call, member));
  IrAddress hits = make_address(emit_pointer(t, &t->compiler->binding->runtime->reflection_cache.hits), 0,
                                IR_MEMORY_I64, ALIAS_COMPILER);
  ir_store(t->ir, hits, emit_with_constant(t, IR_ADD, ir_load(t->ir, hits), 1));
}

static void set_member_accessible(ReflectedMember *reflected, int64_t is_accessible) {
  reflected->accessible = is_accessible;
  reflected->skips_access_check = is_accessible || member_is_public(reflected->member);
}

void translate_set_accessible(Translator *t, const Call *call, int) {
  if (call->argument_count != 2) exit_instruction(t, EXIT_ARGUMENTS);
  const Operand *flag = specialize_type(t, call->first_argument + 1, TAG_FALSE);
  const Operand *reflected = get_register(t, call->first_argument);
  if (flag->type.kind != TYPE_BOOLEAN) exit_instruction(t, EXIT_CONVERSION);
  guard_no_security_hook(t);
  CALL_HELPER(t, set_member_accessible, IR_VOID, 1U << ALIAS_VARIABLE, get_reflected_address(t, reflected), flag->bits);
  set_result(t, call, reflected);
}
