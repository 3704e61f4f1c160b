#include "model/bridges.h"

#include "model/define.h"
#include "model/dispatch.h"
#include "model/generated.h"
#include "model/types.h"

/* Bit i stands for type parameter i of a class. */
typedef uint64_t VariableSet;
static_assert(MAX_TYPE_VARIABLES <= 64);

/* Asks whether a subtype's header substitutes `actual` for `formal`, a parameter type of a method of `owner`. */
typedef struct Substitution {
  const Class *owner;
  const TypeReference *formal;
  Class *actual_owner;
  TypeReference *actual;
  bool is_found;
} Substitution;

static VariableSet make_variable_set(int64_t type_variable) {
  return type_variable ? (VariableSet)1 << (type_variable - 1) : 0;
}

static unsigned count_direct_supertypes(const Class *klass) { return klass->direct_interface_count + !!klass->super; }

static ElementReader find_type_arguments(const Class *klass, unsigned supertype_index) {
  int64_t interface_index = supertype_index < klass->direct_interface_count ? (int64_t)supertype_index : -1;
  ElementReader reader = attributes_find(klass->attributes, ATTRIBUTE_TYPE_ARGUMENTS);
  for (Element index, arguments; element_read_next(&reader, &index) && element_read_next(&reader, &arguments);)
    if (index.integer == interface_index) return arguments.children;
  return (ElementReader){};
}

/* `name` is a type argument in the header of `klass`. */
static Status compare_type_argument(Class *klass, StringView name, int64_t dimensions, Substitution *substitution) {
  TypeReference *actual = substitution->actual;
  if (dimensions + substitution->formal->dimensions != actual->dimensions) return ALBEDO_OK;
  Class *primitive = find_primitive_class(klass->universe, name);
  if (primitive || !actual->name) {
    substitution->is_found |= !actual->name && class_get_base_element(actual->resolved) == primitive;
    return ALBEDO_OK;
  }
  TypeReference argument = {.name = symbol_intern(klass->universe, name), .dimensions = actual->dimensions};
  if (!argument.name) return SET_NO_METADATA_ERROR(klass->universe);
  bool is_same;
  Status status = types_compare(klass, &argument, substitution->actual_owner, actual, &is_same);
  symbol_release(klass->universe, argument.name);
  substitution->is_found |= is_same;
  return status;
}

/* Sets `*variables` to the type parameters of `klass` that the formal type stands for. The generic signatures of a
   class file are not read, so it may stand for any of that class's. */
static Status trace_substitution(Class *klass, Substitution *substitution, VariableSet *variables) {
  *variables = klass->from_class_file ? ~(VariableSet)0 : 0;
  if (klass == substitution->owner) *variables |= make_variable_set(substitution->formal->type_variable);
  if (klass == substitution->owner || !klass->has_type_arguments) return ALBEDO_OK;
  unsigned index = 0;
  while (!class_is_subtype(klass->supertypes[index].supertype, substitution->owner)) index++;
  VariableSet inherited;
  TRY(trace_substitution(klass->supertypes[index].supertype, substitution, &inherited));
  ElementReader arguments = find_type_arguments(klass, index);
  for (Element name, dimensions, variable;
       element_read_next(&arguments, &name) && element_read_next(&arguments, &dimensions) &&
       element_read_next(&arguments, &variable);
       inherited >>= 1) {
    if (!(inherited & 1)) continue;
    TRY(compare_type_argument(klass, name.text, dimensions.integer, substitution));
    if (!dimensions.integer) *variables |= make_variable_set(variable.integer);
  }
  return ALBEDO_OK;
}

static bool may_be_type_variable(const Method *method, const TypeReference *type) {
  return type->type_variable || (type->name && method->member.owner->from_class_file);
}

/* Whether `method` overrides `inherited` once type arguments are substituted, but has another descriptor. */
static Status check_generic_override(Class *klass, Method *method, Method *inherited, bool *is_override) {
  Class *owner = inherited->member.owner;
  bool has_same_parameters = true, is_same;
  *is_override = false;
  for (unsigned i = 0; i < method->parameter_count; i++) {
    Substitution substitution = {owner, &inherited->parameters[i], klass, &method->parameters[i], false};
    TRY(types_compare(owner, &inherited->parameters[i], klass, substitution.actual, &is_same));
    if (is_same) continue;
    if (may_be_type_variable(inherited, substitution.formal) && !substitution.actual->by_reference)
      TRY(trace_substitution(klass, &substitution, &(VariableSet){}));
    if (!substitution.is_found) return ALBEDO_OK;
    has_same_parameters = false;
  }
  TypeReference *formal = &inherited->member.type, *actual = &method->member.type;
  TRY(types_compare(owner, formal, klass, actual, &is_same));
  bool is_covariant = !is_same && formal->name && (actual->name || actual->dimensions);
  *is_override =
      has_same_parameters ? is_covariant && may_be_type_variable(inherited, formal) : is_same || is_covariant;
  return ALBEDO_OK;
}

/* Not inlined: the syntax is large, and must be off the stack before a hook recurses. */
[[gnu::noinline]] static Status create_bridge(Class *klass, Method *inherited, const Method *target, Member **bridge) {
  AttributeWriter writer = {};
  MemberSyntax syntax;
  unsigned modifiers = (target->member.modifiers & MOD_VISIBILITY) | MOD_BRIDGE | MOD_SYNTHETIC;
  Status status = describe_forwarding_method(inherited, target, modifiers, &writer, &syntax);
  if (!status) status = member_create(klass, &syntax, bridge);
  attributes_free(&writer);
  return status;
}

static Status add_bridge(Class *klass, Method *inherited, const Method *target) {
  Member *bridge;
  for (unsigned i = 0; i <= inherited->parameter_count; i++) { /* a simple name may mean another class in `klass` */
    TypeReference *type = get_signature_type(inherited, i);
    if (type->name) TRY(type_get_full_name(inherited->member.owner, type, &(Symbol *){}));
  }
  TRY(class_reserve_members(klass, 1));
  TRY(create_bridge(klass, inherited, target, &bridge));
  class_add_member(klass, bridge);
  method_set_generated_body((Method *)bridge, GENERATED_BRIDGE);
  return members_check_overriding(&bridge, 1);
}

static bool is_overridable(const Class *klass, const Member *member) {
  return member->kind == MEMBER_METHOD && method_is_virtual((const Method *)member) &&
         !(member->modifiers & MOD_BRIDGE) && !((const Method *)member)->variadic &&
         ((member->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) || classes_share_package(klass, member->owner));
}

/* `klass` may declare the erased method itself. A class file's method may not be generic at all, so it gets a bridge
   only if it would otherwise stay abstract. */
static Status check_bridge_needed(Class *klass, Method *inherited, bool *is_needed) {
  Method *selected, *conflicting;
  TRY(dispatch_find_override(klass, inherited, &selected, &conflicting));
  *is_needed = !selected || (selected->member.owner != klass && (!inherited->member.owner->from_class_file ||
                                                                 (selected->member.modifiers & MOD_ABSTRACT)));
  return ALBEDO_OK;
}

static Status add_bridges_for_supertype(Class *klass, Method *method, const Class *supertype) {
  FOR_EACH_MEMBER_WITH_NAME(member, supertype, method->member.name) {
    Method *inherited = (Method *)member;
    bool needs_bridge = is_overridable(klass, member) && inherited->parameter_count == method->parameter_count;
    if (needs_bridge) TRY(check_generic_override(klass, method, inherited, &needs_bridge));
    if (needs_bridge) TRY(check_bridge_needed(klass, inherited, &needs_bridge));
    if (needs_bridge) TRY(add_bridge(klass, inherited, method));
  }
  return ALBEDO_OK;
}

Status class_add_bridges(Class *klass) {
  klass->has_type_arguments = attributes_find(klass->attributes, ATTRIBUTE_TYPE_ARGUMENTS).cursor != nullptr;
  for (unsigned i = 0; i < count_direct_supertypes(klass); i++)
    klass->has_type_arguments |= klass->supertypes[i].supertype->has_type_arguments;
  for (uint32_t i = 0, count = klass->has_type_arguments ? klass->members.count : 0; i < count; i++) {
    Method *method = (Method *)klass->members.items[i];
    if (!is_overridable(klass, &method->member)) continue;
    if (klass->kind == CLASS_INTERFACE && (method->member.modifiers & MOD_ABSTRACT)) continue;
    for (const Class *super = klass->super; super; super = super->super)
      TRY(add_bridges_for_supertype(klass, method, super));
    for (uint32_t k = 0; k < klass->interfaces.count; k++)
      if (klass->interfaces.list[k] != klass) TRY(add_bridges_for_supertype(klass, method, klass->interfaces.list[k]));
  }
  return ALBEDO_OK;
}
