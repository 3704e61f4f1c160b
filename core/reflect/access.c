#include "reflect/access.h"

#include "model/nest.h"

static bool member_allows(const Class *caller, const Member *member, const Class *receiver) {
  const Class *owner = member->owner;
  if (caller == owner || (member->modifiers & MOD_PUBLIC)) return true;
  if (member->modifiers & MOD_PRIVATE) return class_has_nestmate(caller, owner);
  if (classes_share_package(caller, owner)) return true;
  return (member->modifiers & MOD_PROTECTED) && class_extends(caller, owner) &&
         (!receiver || class_extends(receiver, caller));
}

/* The JDK's Reflection.verifyMemberAccess. `receiver` is nullptr for a static member, and the owner for a constructor.
 */
static bool access_allows(const Class *caller, const Member *member, const Class *receiver) {
  return class_is_visible(member->owner, caller) && member_allows(caller, member, receiver);
}

static bool is_visible_subtype(const Class *klass, const Member *member, const Class *caller) {
  return class_is_subtype(klass, member->owner) && class_is_visible(klass, caller);
}

static bool has_visible_qualifier(const Class *caller, const Member *member, const Class *through) {
  if (member->kind == MEMBER_CONSTRUCTOR) return class_is_visible(member->owner, caller);
  for (uint32_t depth = through->depth + 1; depth-- > 0;)
    if (is_visible_subtype(through->display[depth], member, caller)) return true;
  for (uint32_t i = 0; i < through->interfaces.count; i++)
    if (is_visible_subtype(through->interfaces.list[i], member, caller)) return true;
  return false;
}

/* The static type lies between the owner and the first subclass that hides the field. */
static bool allows_instance_field(const Class *caller, const Member *field, const Class *through) {
  ASSERT(class_extends(through, field->owner));
  for (uint32_t depth = field->owner->depth; depth <= through->depth; depth++) {
    const Class *type = through->display[depth];
    FOR_EACH_SIMILAR_MEMBER(other, type, field) if (type != field->owner && other->kind == MEMBER_FIELD) return false;
    if (class_is_visible(type, caller) && member_allows(caller, field, type)) return true;
  }
  return false;
}

bool access_is_member_of(const Class *type, const Member *member) {
  const Class *owner = member->owner;
  if (type == owner) return true;
  if ((member->modifiers & MOD_PRIVATE) || !class_is_subtype(type, owner)) return false;
  if (member->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) return true;
  while (type != owner && string_view_equals(symbol_get_package(type->name), symbol_get_package(owner->name)))
    type = type->super;
  return type == owner;
}

bool access_allows_direct(const Class *caller, const Member *member, const Class *through) {
  if (caller == member->owner || member_is_public(member)) return true;
  if (member->kind == MEMBER_FIELD && !member_is_static(member)) return allows_instance_field(caller, member, through);
  return member_allows(caller, member, member_is_static(member) ? nullptr : through) &&
         has_visible_qualifier(caller, member, through);
}

Status set_access_error(Status status, const Class *caller, const Member *member, const Class *receiver) {
  const Class *owner = member->owner;
  Universe *universe = owner->universe;
  if (member_is_static(member)) receiver = nullptr;
  const char *reason = member_allows(caller, member, receiver)
                           ? (class_is_visible(owner, caller) ? "a subclass hides it" : "its class is not public")
                       : member->modifiers & MOD_PRIVATE      ? "it is private"
                       : !(member->modifiers & MOD_PROTECTED) ? "it is package-private"
                       : class_extends(caller, owner) ? "it is protected, and the receiver is not of the caller's class"
                                                      : "it is protected";
  if (caller->loader == owner->loader ||
      !string_view_equals(symbol_get_package(caller->name), symbol_get_package(owner->name)))
    return SET_ERROR(universe, status, "%s cannot access %s: %s", caller->name->text, format_member_name(member).text,
                     reason);
  return SET_ERROR(universe, status, "%s (loader '%s') cannot access %s (loader '%s'): %s", caller->name->text,
                   format_loader_name(caller->loader).text, format_member_name(member).text,
                   format_loader_name(owner->loader).text, reason);
}

Status access_check(const Class *caller, const Member *member, const Class *receiver) {
  Universe *universe = member->owner->universe;
  if (member_is_static(member))
    receiver = nullptr;
  else if (!receiver)
    return SET_ERROR(universe, ALBEDO_NULL_POINTER, "the receiver of %s is %s", format_member_name(member).text,
                     get_message_terms(universe)->null_value);
  bool allowed = access_allows(caller, member, receiver);
  RECORD_STEP(universe, "check", "access from %s to %s: %s", caller->name->text, format_member_name(member).text,
              allowed ? "allowed" : "refused");
  return allowed ? ALBEDO_OK : set_access_error(ALBEDO_REFLECTIVE_ACCESS, caller, member, receiver);
}

Status check_permission(Class *caller, const char *permission) {
  Universe *universe = caller->universe;
  ASSERT_SAFEPOINT_ALLOWED();
  if (!universe->hooks.check_permission) return ALBEDO_OK;
  RECORD_STEP(universe, "check", "the security hook is asked for %s by %s", permission, caller->name->text);
  return universe->hooks.check_permission(universe, permission, caller);
}

Status check_declared_members_permission(Class *caller, const Class *klass) {
  return caller->loader == klass->loader ? ALBEDO_OK : check_permission(caller, "accessDeclaredMembers");
}

Status check_loader_permission(Class *caller, const Loader *loader) {
  if (!loader->parent) return ALBEDO_OK; /* the JDK's boot loader is null, which anyone may have */
  while (loader && loader != caller->loader) loader = loader->parent;
  return loader ? ALBEDO_OK : check_permission(caller, "getClassLoader");
}
