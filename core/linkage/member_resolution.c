#include "linkage/member_resolution.h"

#include "linkage/shadowed_copies.h"
#include "model/dispatch.h"
#include "model/nest.h"
#include "model/types.h"
#include "reflect/access.h"

/* In this file `pattern` is a member that is in no class. It has the name and the descriptor of a reference. */

static Status find_declared_member(const Class *klass, Member *pattern, Member **found) {
  *found = nullptr;
  FOR_EACH_SIMILAR_MEMBER(member, klass, pattern) {
    bool is_same;
    TRY(members_compare_descriptors(member, pattern, &is_same));
    if (is_same) *found = member;
  }
  return ALBEDO_OK;
}

/* A class's interfaces precede its superclass. The list of a class starts with that of its superclass, so the
   interfaces that it adds are at the end. */
static Status find_field(const Class *klass, Member *pattern, Member **found) {
  for (*found = nullptr; klass && !*found; klass = klass->super) {
    TRY(find_declared_member(klass, pattern, found));
    for (uint32_t i = klass->super ? klass->super->interfaces.count : 0; !*found && i < klass->interfaces.count; i++)
      TRY(find_declared_member(klass->interfaces.list[i], pattern, found));
  }
  return ALBEDO_OK;
}

/* JVMS 2.9.3. Such a method accepts any descriptor. */
static Member *find_signature_polymorphic_method(const Class *klass, const Symbol *name) {
  if (klass->loader->parent ||
      !string_view_equals(symbol_get_package(klass->name), string_view_of("java.lang.invoke.")))
    return nullptr;
  Member *member = class_find_first_named(klass, name);
  constexpr unsigned FLAGS = MOD_NATIVE | MOD_VARARGS;
  return member && member->kind == MEMBER_METHOD && (member->modifiers & FLAGS) == FLAGS ? member : nullptr;
}

static Status find_method(Class *klass, Member *pattern, Member **found) {
  if ((*found = find_signature_polymorphic_method(klass, pattern->name))) return ALBEDO_OK;
  for (const Class *owner = klass; owner && !*found; owner = owner->super)
    TRY(find_declared_member(owner, pattern, found));
  if (!*found && klass->kind == CLASS_INTERFACE) {
    TRY(find_declared_member(klass->universe->object, pattern, found));
    if (*found && !((*found)->modifiers & MOD_PUBLIC)) *found = nullptr;
  }
  for (uint32_t i = 0; !*found && i < klass->interfaces.count; i++) {
    TRY(find_declared_member(klass->interfaces.list[i], pattern, found));
    if (*found && !method_is_virtual((Method *)*found)) *found = nullptr;
  }
  return ALBEDO_OK;
}

/* Unlike reflection, the JVM asks only that the class named by the reference is accessible, not the member's owner. */
static Status check_member_access(const SymbolicReference *reference, const Class *target, const Member *member) {
  Class *referrer = (Class *)reference->referrer, *owner = member->owner;
  bool is_allowed = (member->modifiers & MOD_PUBLIC) || referrer == owner;
  if (!is_allowed && (member->modifiers & MOD_PRIVATE))
    TRY(classes_are_nestmates(referrer, owner, &is_allowed));
  else if (!is_allowed)
    is_allowed = classes_share_package(referrer, owner) ||
                 ((member->modifiers & MOD_PROTECTED) && class_is_subtype(referrer, owner) &&
                  (member_is_static(member) || class_extends(target, referrer) || class_is_subtype(referrer, target)));
  return is_allowed ? ALBEDO_OK : set_access_error(ALBEDO_ILLEGAL_ACCESS, referrer, member, target);
}

static Status check_instruction(const SymbolicReference *reference, const Member *member) {
  Universe *universe = member->owner->universe;
  unsigned use_flags = reference->use_flags;
  if (use_flags & (member_is_static(member) ? USE_INSTANCE : USE_STATIC))
    return SET_ERROR(universe, ALBEDO_INCOMPATIBLE_CHANGE, "%s is %sstatic, but is used as if it were%s",
                     format_member_name(member).text, member_is_static(member) ? "" : "not ",
                     member_is_static(member) ? " not" : "");
  if ((use_flags & USE_WRITE) && (member->modifiers & MOD_FINAL) &&
      (member->owner != reference->referrer || (use_flags & USE_WRITE_OUTSIDE_INITIALIZER)))
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ACCESS, "%s is final, but is written", format_member_name(member).text);
  return ALBEDO_OK;
}

/* JVMS 5.3.4: each class in the descriptor of `member` must be the same for its owner's loader and for that of `user`.
   The classes are compared rather than constrained, so that the check does not change what later loads do. */
static Status check_constraints(Member *member, Class *user, const char *verb) {
  Class *owner = member->owner;
  if (owner->loader == user->loader || !owner->loader->parent) return ALBEDO_OK;
  unsigned parameter_count = member->kind == MEMBER_FIELD ? 0 : ((Method *)member)->parameter_count;
  for (unsigned i = 0; i <= parameter_count; i++) {
    TypeReference *type = i < parameter_count ? &((Method *)member)->parameters[i] : &member->type;
    Symbol *name = nullptr;
    Class *owner_class = nullptr, *user_class = nullptr;
    if (type->name) TRY(type_get_full_name(owner, type, &name));
    if (name) TRY(type_find_ignoring_linkage(owner, symbol_get_text(name), &owner_class));
    if (owner_class) TRY(type_find_ignoring_linkage(user, symbol_get_text(name), &user_class));
    if (user_class && user_class != owner_class)
      return SET_ERROR(
          owner->universe, ALBEDO_LINKAGE, "loader constraint violation: loader '%s' %s %s with %s, but that means %s",
          format_loader_name(user->loader).text, verb, format_member_name(member).text,
          format_class_name(user_class, owner_class).text, format_class_name(owner_class, user_class).text);
  }
  return ALBEDO_OK;
}

/* Without a JDK, the classes of the boot loader have few of their members. */
static bool may_be_jdk_member(const Class *target, const Member *pattern) {
  static const char *const object_methods[] = {"getClass", "clone", "finalize", "notify", "notifyAll", "wait"};
  for (size_t i = 0; pattern->kind == MEMBER_METHOD && i < sizeof object_methods / sizeof *object_methods; i++)
    if (strcmp(pattern->name->text, object_methods[i]) == 0) return true;
  if (pattern->kind == MEMBER_CONSTRUCTOR || !target->depth) return !target->loader->parent;
  return !target->display[1]->loader->parent;
}

static Status link_member(const LinkageChecker *checker, const SymbolicReference *reference, Class *target,
                          bool is_array, Member *pattern) {
  if (is_array && pattern->kind == MEMBER_METHOD && strcmp(pattern->name->text, "clone") == 0) return ALBEDO_OK;
  Member *member;
  TRY(pattern->kind == MEMBER_FIELD    ? find_field(target, pattern, &member)
      : pattern->kind == MEMBER_METHOD ? find_method(target, pattern, &member)
                                       : find_declared_member(target, pattern, &member));
  if (!member && !checker->jdk && may_be_jdk_member(target, pattern)) return NEEDS_JDK;
  if (!member) return pattern->kind == MEMBER_FIELD ? ALBEDO_NO_SUCH_FIELD_DIRECT : ALBEDO_NO_SUCH_METHOD_DIRECT;
  TRY(check_member_access(reference, target, member));
  TRY(check_constraints(member, (Class *)reference->referrer, "uses"));
  return check_instruction(reference, member);
}

static Failure create_member_failure(LinkageChecker *checker, Status status, Class *target, Member *member) {
  Class *owner = member->owner;
  member->owner = target; /* the id names the class of the reference */
  DisplayName id = format_member_name(member);
  member->owner = owner;
  if (status == ALBEDO_NO_SUCH_FIELD_DIRECT || status == ALBEDO_NO_SUCH_METHOD_DIRECT || status == NEEDS_JDK)
    error_format(&checker->universe->error, "%s does not exist", id.text);
  Failure failure = create_failure(checker, status, target);
  failure.target_member = linkage_report_intern_string(checker->report, id.text);
  return failure;
}

Status resolve_member(LinkageChecker *checker, const SymbolicReference *reference, Class *target, bool is_array,
                      Failure *failure) {
  Member *pattern;
  *failure = (Failure){};
  TRY(member_create((Class *)reference->referrer, reference->member, &pattern));
  Status status = link_member(checker, reference, target, is_array, pattern);
  if (status && !is_fatal_status(status)) {
    *failure = create_member_failure(checker, status, target, pattern);
    if (status != ALBEDO_LINKAGE && status != NEEDS_JDK)
      failure->working_copy = find_working_copy(checker, reference, target);
    status = ALBEDO_OK;
  }
  member_destroy(pattern);
  return status;
}

static Status check_overridden_method(LinkageChecker *checker, Method *method, Class *supertype, Failure *failure) {
  Class *klass = method->member.owner;
  Method *overridden;
  if (failure->kind || supertype->loader == klass->loader || !supertype->loader->parent) return ALBEDO_OK;
  TRY(dispatch_find_declared(supertype, method, &overridden));
  if (!overridden || !(overridden->member.modifiers & (MOD_PUBLIC | MOD_PROTECTED))) return ALBEDO_OK;
  Status status = check_constraints(&overridden->member, klass, "overrides");
  if (!status || is_fatal_status(status)) return status;
  *failure = create_member_failure(checker, status, supertype, &overridden->member);
  return ALBEDO_OK;
}

Status check_overriding_constraints(LinkageChecker *checker, Member *member, Failure *failure) {
  const Class *klass = member->owner;
  *failure = (Failure){};
  if (member->kind != MEMBER_METHOD || !method_is_virtual((Method *)member) || !klass->super) return ALBEDO_OK;
  for (Class *super = klass->super; super; super = super->super)
    TRY(check_overridden_method(checker, (Method *)member, super, failure));
  for (uint32_t i = 0; i < klass->interfaces.count; i++)
    TRY(check_overridden_method(checker, (Method *)member, klass->interfaces.list[i], failure));
  return ALBEDO_OK;
}
