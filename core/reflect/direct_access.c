#include "reflect/direct_access.h"

#include "loading/loader_graph.h"
#include "reflect/access.h"

#include <stdio.h>

static Status add_declared_fields(const Class *klass, const Symbol *name, bool statics, MemberList *list) {
  FOR_EACH_MEMBER_WITH_SIGNATURE(member, klass, name, FIELD_SIGNATURE_HASH) {
    if (member->kind != MEMBER_FIELD || member_is_static(member) != statics) continue;
    if (!member_list_add(klass->universe, list, member)) return SET_NO_METADATA_ERROR(klass->universe);
  }
  return ALBEDO_OK;
}

/* JVMS 5.4.3.2: the class, then its interfaces, then its superclass. The first to declare the name hides the rest. */
static Status resolve_static_field(Class *klass, const Symbol *name, uint64_t traversal_id, MemberList *list) {
  klass->traversal_id = traversal_id;
  TRY(add_declared_fields(klass, name, true, list));
  for (int i = 0; !list->count && i < klass->direct_interface_count + (klass->super != nullptr); i++)
    if (klass->supertypes[i].supertype->traversal_id != traversal_id)
      TRY(resolve_static_field(klass->supertypes[i].supertype, name, traversal_id, list));
  return ALBEDO_OK;
}

Status direct_list_fields(Class *klass, const Symbol *name, bool statics, MemberList *list) {
  if (statics) return resolve_static_field(klass, name, ++klass->universe->last_traversal_id, list);
  for (; klass; klass = klass->super) TRY(add_declared_fields(klass, name, false, list));
  return ALBEDO_OK;
}

Field *direct_choose_field(const Class *caller, const Class *through, Member *const *fields, size_t count) {
  /* Code in a superclass of the receiver means what it declares or inherits, not what a subclass declares. */
  size_t inherited_index = class_extends(through, caller) ? 0 : count;
  while (inherited_index < count && !class_extends(caller, fields[inherited_index]->owner)) inherited_index++;
  if (inherited_index < count && access_is_member_of(caller, fields[inherited_index]) &&
      access_allows_direct(caller, fields[inherited_index], through))
    return (Field *)fields[inherited_index];
  for (size_t i = 0; i < count; i++)
    if (access_allows_direct(caller, fields[i], through)) return (Field *)fields[i];
  return nullptr;
}

const Class *direct_find_same_named_class(const Class *expected, const Value *value) {
  const Class *actual = value_get_class(expected->universe, value);
  while (actual && actual->name != expected->name) actual = actual->super;
  return actual == expected ? nullptr : actual;
}

Status direct_check_constraint(const Class *caller, const Member *member, const Class *expected, const Value *value) {
  Universe *universe = caller->universe;
  const Class *actual = direct_find_same_named_class(expected, value);
  if (!actual || dictionary_find(get_loader_graph(universe), caller->loader, actual->name) != actual) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_LINKAGE, "loader constraint violation: %s gives %s to %s, which takes %s",
                   caller->name->text, format_class_name(actual, expected).text, format_member_name(member).text,
                   format_class_name(expected, actual).text);
}

/* The nearest member named `name`, or nullptr. */
static const Member *find_any_member(Class *klass, const Symbol *name) {
  for (const Class *holder = klass; holder; holder = holder->super)
    if (class_find_first_named(holder, name)) return class_find_first_named(holder, name);
  FOR_EACH_INTERFACE_DECLARING(interface, klass, name) {
    FOR_EACH_MEMBER_WITH_NAME(member, interface, name)
    if (member->kind == MEMBER_FIELD || !member_is_static(member)) return member;
  }
  return nullptr;
}

Status set_missing_member_error(Class *klass, StringView name, bool statics, Status status) {
  const Member *member = find_any_member(klass, symbol_find(klass->universe, name));
  const MessageTerms *terms = get_message_terms(klass->universe);
  const char *expected = "field or method";
  char hint[sizeof(DisplayName)] = "";
  if (member && statics && !member_is_static(member)) {
    snprintf(hint, sizeof hint, ": that member belongs to an instance");
  } else if (member && !statics && member_is_static(member)) {
    snprintf(hint, sizeof hint, ": that member is static, so use %s", terms->static_access);
  } else if (member && member->kind == MEMBER_METHOD) {
    expected = "field";
    snprintf(hint, sizeof hint, ": that is a method, which only %s can replace", terms->redefinition);
  } else if (member && member->kind == MEMBER_FIELD) {
    expected = "method";
    snprintf(hint, sizeof hint, ": that is a field, so access it through the object");
  }
  return SET_ERROR(klass->universe, status, "%s has no %s%s '%.*s'%s", klass->name->text, statics ? "static " : "",
                   expected, STRING_VIEW_ARGS(name), hint);
}
