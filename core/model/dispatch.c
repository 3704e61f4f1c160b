#include "model/dispatch.h"

#include "model/types.h"

/* If allocation fails, later calls repeat the selection. */
static void cache_selection(Class *klass, const Method *method, Method *target) {
  DispatchEntry *entry =
      hash_map_insert(&DISPATCH_MAP, &klass->dispatch_cache.entries, &klass->universe->memory, (uintptr_t)method);
  if (entry) entry->target = target;
}

/* Finds the method with the name and descriptor of `method` that `klass` itself declares, or nullptr. If `is_virtual`
   is false, it finds a static or private one, which is called a non-virtual duplicate below. */
static Status find_declared_method(const Class *klass, Method *method, bool is_virtual, Method **found) {
  *found = nullptr;
  FOR_EACH_SIMILAR_MEMBER(member, klass, &method->member) {
    bool same = member->kind == MEMBER_METHOD && method_is_virtual((Method *)member) == is_virtual;
    if (same && member != &method->member) TRY(members_compare_descriptors(member, &method->member, &same));
    if (same) *found = (Method *)member;
  }
  return ALBEDO_OK;
}

Status dispatch_find_declared(const Class *klass, Method *method, Method **found) {
  return find_declared_method(klass, method, true, found);
}

/* Overriding is transitive: once a public or protected method overrides it, any later one does. */
static Status select_in_classes(const Class *klass, Method *method, Method **selected) {
  const Class *owner = method->member.owner;
  bool from_interface = owner->kind == CLASS_INTERFACE;
  bool is_overridable_anywhere = method->member.modifiers & (MOD_PUBLIC | MOD_PROTECTED);
  *selected = from_interface ? nullptr : method;
  for (uint32_t depth = from_interface ? 0 : owner->depth + 1; depth <= klass->depth; depth++) {
    Method *candidate;
    TRY(dispatch_find_declared(klass->display[depth], method, &candidate));
    if (!candidate || !(is_overridable_anywhere || classes_share_package(klass->display[depth], owner))) continue;
    is_overridable_anywhere |= candidate->member.modifiers & (MOD_PUBLIC | MOD_PROTECTED);
    *selected = candidate;
  }
  return ALBEDO_OK;
}

/* Finds the maximally specific default method, and sets `*conflicting` if there is more than one. */
static Status select_default(Class *klass, Method *method, Method **selected, Method **conflicting) {
  const Symbol *name = method->member.name;
  Method *candidate;
  /* A comparison may load a class, which starts another traversal. After this pass none does, so the marks stay valid.
   */
  FOR_EACH_INTERFACE_DECLARING(interface, klass, name) TRY(dispatch_find_declared(interface, method, &candidate));
  uint64_t shadowed = ++klass->universe->last_traversal_id;
  const InterfaceSet *unmarked = nullptr; /* marked only when another candidate appears, which is rare */
  FOR_EACH_INTERFACE_DECLARING(interface, klass, name) {
    TRY(dispatch_find_declared(interface, method, &candidate));
    if (!candidate) continue;
    for (uint32_t i = 0; unmarked && i < unmarked->count; i++) {
      COUNT_MEMBER_VISIT(klass->universe);
      unmarked->list[i]->traversal_id = shadowed;
    }
    unmarked = interface->traversal_id == shadowed ? nullptr : &interface->interfaces;
    if (unmarked && !(candidate->member.modifiers & MOD_ABSTRACT)) *(*selected ? conflicting : selected) = candidate;
  }
  return ALBEDO_OK;
}

Status dispatch_find_override(Class *klass, Method *method, Method **selected, Method **conflicting) {
  *conflicting = nullptr;
  TRY(select_in_classes(klass, method, selected));
  return *selected ? ALBEDO_OK : select_default(klass, method, selected, conflicting);
}

/* Arguments are checked against the method called, so the one that runs must have the very same types. */
static Status check_same_classes(Method *method, Method *target) {
  TRY(method_resolve(method));
  TRY(method_resolve(target));
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    const Class *expected = get_signature_type(method, i)->resolved, *actual = get_signature_type(target, i)->resolved;
    if (expected != actual)
      return SET_ERROR(expected->universe, ALBEDO_LINKAGE, "loader constraint violation: %s has %s, but %s has %s",
                       format_member_name(&method->member).text, format_class_name(expected, actual).text,
                       format_member_name(&target->member).text, format_class_name(actual, expected).text);
  }
  if (method->variadic == target->variadic && method->fixed_count == target->fixed_count) return ALBEDO_OK;
  return SET_ERROR(method->member.owner->universe, ALBEDO_LINKAGE,
                   "%s and the method it overrides differ in their variadic parameters",
                   format_member_name(&target->member).text);
}

static bool inherits_defaults(const Class *klass) {
  for (uint32_t i = 0; i < klass->interfaces.count; i++)
    if (klass->interfaces.list[i]->has_defaults) return true;
  return false;
}

/* Whether the header of `klass` names an interface that declares or inherits the method. */
static Status inherits_interface_method(Class *klass, Method *method, bool *adds_method) {
  *adds_method = false;
  FOR_EACH_INTERFACE_DECLARING(interface, klass, method->member.name) {
    Method *declared;
    TRY(dispatch_find_declared(interface, method, &declared));
    for (unsigned named = 0; declared && named < klass->direct_interface_count; named++)
      *adds_method |= class_is_subtype(klass->supertypes[named].supertype, declared->member.owner);
    if (*adds_method) return ALBEDO_OK;
  }
  return ALBEDO_OK;
}

static Status set_selection_error(const Class *klass, Method *method, Method *target, Method *conflicting) {
  if (conflicting)
    return SET_ERROR(klass->universe, ALBEDO_INCOMPATIBLE_CHANGE, "%s inherits conflicting default methods: %s and %s",
                     klass->name->text, format_member_name(&conflicting->member).text,
                     format_member_name(&target->member).text);
  return SET_ERROR(klass->universe, ALBEDO_ABSTRACT_METHOD, "%s has no implementation of %s", klass->name->text,
                   format_member_name(&method->member).text);
}

/* HotSpot's default-method resolution for one interface method, along a superclass chain that does not implement it. */
typedef struct DefaultMethodState {
  bool is_inherited, failed; /* in any class visited so far */
  bool is_reselected;        /* subclasses repeat the selection, unless `hidden` */
  bool hidden;               /* the nearest non-virtual duplicate is a private instance method */
} DefaultMethodState;

/* Sets `*fails` if HotSpot, when it loads `klass`, selects among the defaults, finds no unique one, and records an
 * error. */
static Status advance_default_state(DefaultMethodState *state, Class *klass, Method *method, const Method *duplicate,
                                    bool *fails) {
  bool adds_method;
  TRY(inherits_interface_method(klass, method, &adds_method));
  state->is_inherited |= adds_method;
  if (duplicate) state->hidden = !member_is_static(&duplicate->member);
  bool selects_default = state->is_inherited && inherits_defaults(klass) &&
                         ((adds_method && !state->failed) || (state->is_reselected && !state->hidden));
  Method *target = nullptr, *conflicting = nullptr;
  if (selects_default) TRY(select_default(klass, method, &target, &conflicting));
  *fails = selects_default && (conflicting || !target);
  state->failed |= *fails;
  state->is_reselected |= selects_default || (duplicate && member_is_static(&duplicate->member));
  return ALBEDO_OK;
}

/* Follows HotSpot where it departs from the specification. Its search skips a static duplicate by restarting in the
   superclass, and so finds an error recorded there before any default method that `klass` inherits later. */
static Status check_above_statics(const Class *klass, Method *method) {
  Method *duplicate = nullptr;
  uint32_t last = klass->depth + 1; /* the depth of the nearest non-virtual duplicate */
  while (!duplicate && --last > 0) TRY(find_declared_method(klass->display[last], method, false, &duplicate));
  DefaultMethodState state = {};
  Class *stale = nullptr;
  bool fails = false;
  for (uint32_t depth = 1; depth <= last; depth++) {
    TRY(find_declared_method(klass->display[depth], method, false, &duplicate));
    if (fails && duplicate && !(duplicate->member.modifiers & MOD_PRIVATE)) stale = klass->display[depth - 1];
    TRY(advance_default_state(&state, klass->display[depth], method, duplicate, &fails));
  }
  if (!stale) return ALBEDO_OK;
  Method *target = nullptr, *conflicting = nullptr;
  TRY(select_default(stale, method, &target, &conflicting));
  return set_selection_error(stale, method, target, conflicting);
}

static Status select_virtual(Class *klass, Method *method, Method **target) {
  Method *conflicting;
  TRY(dispatch_find_override(klass, method, target, &conflicting));
  if (!*target || conflicting) return set_selection_error(klass, method, *target, conflicting);
  const Member *selected = &(*target)->member;
  if (method->member.owner->kind == CLASS_INTERFACE && !(selected->modifiers & MOD_PUBLIC))
    return SET_ERROR(klass->universe, ALBEDO_ILLEGAL_ACCESS, "%s implements %s, but is not public",
                     format_member_name(selected).text, format_member_name(&method->member).text);
  if (selected->modifiers & MOD_ABSTRACT) return set_selection_error(klass, method, *target, nullptr);
  if (selected->owner->kind == CLASS_INTERFACE) TRY(check_above_statics(klass, method));
  return *target == method ? ALBEDO_OK : check_same_classes(method, *target);
}

static Status select_constructor(Method *constructor, Method **target) {
  while (constructor->body.kind == IMPLEMENTATION_IMPLICIT && constructor->member.owner->super) {
    const Class *klass = constructor->member.owner, *super = klass->super;
    Member *inherited = nullptr;
    FOR_EACH_MEMBER_WITH_NAME(member, super, klass->universe->constructor_name) {
      if (((Method *)member)->parameter_count == 0) inherited = member;
    }
    if (!inherited)
      return SET_ERROR(klass->universe, ALBEDO_NO_SUCH_METHOD_DIRECT,
                       "%s declares no constructor, and its superclass %s has none without parameters",
                       klass->name->text, super->name->text);
    if (!(inherited->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) &&
        ((inherited->modifiers & MOD_PRIVATE) || !classes_share_package(klass, super)))
      return SET_ERROR(klass->universe, ALBEDO_ILLEGAL_ACCESS, "%s declares no constructor, and cannot access %s",
                       klass->name->text, format_member_name(inherited).text);
    constructor = (Method *)inherited;
  }
  *target = constructor;
  return method_resolve(constructor);
}

Status set_missing_body_error(const Method *method) {
  const Member *member = &method->member;
  return SET_ERROR(member->owner->universe, ALBEDO_UNSATISFIED_LINK, "%s has no body", format_member_name(member).text);
}

Status dispatch_select(Class *klass, Method *method, Method **target) {
  ASSERT_SAFEPOINT_ALLOWED();
  if ((*target = dispatch_find_cached(klass, method))) return ALBEDO_OK;
  ASSERT(!method_is_virtual(method) || class_is_subtype(klass, method->member.owner));
  uint32_t generation = klass->generation;
  *target = method;
  if (method_is_virtual(method)) TRY(select_virtual(klass, method, target));
  if (method->member.kind == MEMBER_CONSTRUCTOR) TRY(select_constructor(method, target));
  if ((*target)->body.kind == IMPLEMENTATION_NONE) return set_missing_body_error(*target);
  if (klass->generation == generation && !dispatch_find_cached(klass, method)) cache_selection(klass, method, *target);
  return ALBEDO_OK;
}
