#include "compiler/profile.h"

#include "binding/api/reflected_member.h"
InstructionProfile *get_instruction_profile(Compiler *compiler, FunctionInfo *function, int pc) {
  if (!function->profile) {
    function->profile_count = proto_count_instructions(function->proto);
    function->profile =
        memory_allocate(get_metadata_memory(compiler), (size_t)function->profile_count * sizeof *function->profile);
  }
  return function->profile ? &function->profile[pc] : nullptr;
}

void free_profile(Compiler *compiler, FunctionInfo *function) {
  Memory *memory = get_metadata_memory(compiler);
  for (int pc = 0; function->profile && pc < function->profile_count; pc++)
    for (Observation *observation = function->profile[pc].observations, *next; observation; observation = next) {
      next = observation->next;
      VECTOR_FREE(memory, observation->cases);
      memory_free(memory, observation);
    }
  memory_free(memory, function->profile);
}

const Observation *find_observation(const FunctionInfo *function, int pc, int register_index, Granularity granularity) {
  const Observation *observation = function->profile ? function->profile[pc].observations : nullptr;
  while (observation && (observation->register_index != register_index || observation->granularity != granularity))
    observation = observation->next;
  return observation;
}

static Observation *get_observation(Compiler *compiler, FunctionInfo *function, int pc, int register_index,
                                    Granularity granularity) {
  Observation *observation = (Observation *)find_observation(function, pc, register_index, granularity);
  InstructionProfile *profile = get_instruction_profile(compiler, function, pc);
  if (observation || !profile) return observation;
  observation = memory_allocate(get_metadata_memory(compiler), sizeof *observation);
  if (!observation) return nullptr;
  *observation = (Observation){profile->observations, register_index, granularity, 0, {}};
  return profile->observations = observation;
}

Object *get_value_object(const Compiler *compiler, LuaValue value) {
  const void *const *metatables = compiler->binding->metatables;
  if (value.tag == TAG_OBJECT) return value.value.object;
  if (!value_has_metatable(&value, metatables[USERDATA_OBJECT]) &&
      !value_has_metatable(&value, metatables[USERDATA_ARRAY]))
    return nullptr;
  return *((const ObjectProxy *)userdata_get_memory(value.value.pointer, PROXY_USER_VALUES))->slot;
}

static bool is_weakly_held(Granularity granularity, Case observed) {
  return granularity >= BY_CLASS && (observed.tag & TAG_COLLECTABLE);
}

bool is_case_alive(const Compiler *compiler, Granularity granularity, Case observed) {
  if (!is_weakly_held(granularity, observed)) return true;
  lua_State *L = compiler->L;
  push_compiler_value(L, compiler, COMPILER_OBSERVED);
  lua_rawgetp(L, -1, observed.detail);
  LuaValue value = pop_lua_value(L);
  lua_pop(L, 1);
  /* Another value may have been recorded at the same address. */
  UserdataType type = granularity == BY_CLASS ? USERDATA_CLASS : USERDATA_METHOD_BINDING;
  return value.tag == observed.tag &&
         (granularity == BY_IDENTITY || value_has_metatable(&value, compiler->binding->metatables[type]));
}

static int hold_weakly(lua_State *L) {
  push_compiler_value(L, lua_touserdata(L, 1), COMPILER_OBSERVED);
  lua_pushvalue(L, 2);
  lua_rawsetp(L, -2, locate_stack_value(L, 2)->value.pointer);
  return 0;
}

static Case classify_by_type(const Compiler *compiler, LuaValue value) {
  if (value.tag == TAG_OBJECT) {
    bool is_array = class_of(get_universe(compiler), value.value.object)->element;
    return (Case){TAG_USERDATA, compiler->binding->metatables[is_array ? USERDATA_ARRAY : USERDATA_OBJECT]};
  }
  if (value.tag == TAG_USERDATA) return (Case){TAG_USERDATA, get_value_metatable(&value)};
  return (Case){is_nil_value(&value) ? TAG_NIL : value.tag == TAG_TRUE ? TAG_FALSE : value.tag, nullptr};
}

/* These return TAG_NIL for a value that has no case. */
static Case classify_by_class(const Compiler *compiler, LuaValue value) {
  const Object *object = get_value_object(compiler, value);
  const ClassProxy *class_proxy = object ? class_of(get_universe(compiler), object)->embedder_data : nullptr;
  if (value_has_metatable(&value, compiler->binding->metatables[USERDATA_STRUCT]) ||
      value_has_metatable(&value, compiler->binding->metatables[USERDATA_INLINE_ARRAY]))
    class_proxy = ((const StructView *)get_userdata_memory(value.value.pointer))->class_proxy;
  return class_proxy ? (Case){TAG_USERDATA, userdata_from_memory(class_proxy, CLASS_USER_VALUES)} : (Case){};
}

static Case classify_by_method(const Compiler *compiler, LuaValue value) {
  const void *const *metatables = compiler->binding->metatables;
  if (!value_has_metatable(&value, metatables[USERDATA_METHOD]) &&
      !value_has_metatable(&value, metatables[USERDATA_CONSTRUCTOR]))
    return (Case){};
  const ReflectedMember *reflected = get_userdata_memory(value.value.pointer);
  return (Case){TAG_USERDATA, userdata_from_memory(reflected->method_binding, METHOD_BINDING_USER_VALUES)};
}

static Case classify_by_identity(Compiler *compiler, FunctionInfo *function, LuaValue value) {
  if (value.tag != TAG_C_FUNCTION && !(value.tag & TAG_COLLECTABLE)) return (Case){};
  if (value.tag == TAG_C_CLOSURE && c_closure_get_function(value.value.pointer) == compiler->match_iterator)
    return (Case){TAG_MATCH_ITERATOR, nullptr};
  const LuaProto *proto = value.tag == TAG_LUA_CLOSURE ? closure_get_proto(value.value.pointer) : nullptr;
  const FunctionInfo *callee = proto ? get_function_info(compiler, proto) : nullptr;
  if (!callee || proto == callee->instrumented[STUBS_IN_LOOPS]) return (Case){value.tag, value.value.pointer};
  if (!retain_function(compiler, function, callee)) return (Case){};
  return (Case){proto == callee->proto ? TAG_PROTOTYPE : TAG_ENTRY_PROTOTYPE, callee};
}

/* Drops the cases that have died, and returns whether `observed` is among the rest. */
static bool prune_and_find_case(const Compiler *compiler, Observation *observation, Case observed) {
  size_t kept_count = 0;
  bool is_known = false;
  for (size_t i = 0; i < observation->cases.count; i++) {
    Case other = observation->cases.items[i];
    if (!is_case_alive(compiler, observation->granularity, other)) continue;
    is_known |= other.tag == observed.tag && other.detail == observed.detail;
    observation->cases.items[kept_count++] = other;
  }
  observation->cases.count = kept_count;
  return is_known;
}

static bool add_case(Compiler *compiler, Observation *observation, Case observed) {
  if (observation->granularity >= BY_CLASS && observed.tag == TAG_NIL) return false;
  if (prune_and_find_case(compiler, observation, observed) || observation->cases.count == MAX_CASES) return false;
  if (is_weakly_held(observation->granularity, observed)) {
    push_lua_value(compiler->L, make_value(observed.tag, observed.detail));
    if (!call_isolated(compiler, hold_weakly, compiler, 1, 0)) return false;
  }
  return VECTOR_APPEND(get_metadata_memory(compiler), observation->cases, observed);
}

uint64_t record_value(Compiler *compiler, FunctionInfo *function, int pc, int register_index, Granularity granularity,
                      LuaValue value) {
  Observation *observation = get_observation(compiler, function, pc, register_index, granularity);
  if (!observation) return 0;
  Case observed = granularity < BY_CLASS     ? classify_by_type(compiler, value)
                  : granularity == BY_CLASS  ? classify_by_class(compiler, value)
                  : granularity == BY_METHOD ? classify_by_method(compiler, value)
                                             : classify_by_identity(compiler, function, value);
  if (add_case(compiler, observation, observed)) observation->version = ++compiler->profile_version;
  return observation->version;
}
