#include "reflect/unsafe.h"

#include "model/link.h"
#include "model/types.h"
#include "reflect/access.h"
#include "reflect/direct_access.h"
#include "reflect/field.h"

[[gnu::noinline]] static Status parse_expected_member(Class *klass, StringView declaration, MemberKind kind,
                                                      Member **expected) {
  static const char *const examples[] = {"a field, as in 'int counter'", "a method, as in 'String reveal(int)'",
                                         "a constructor, as in '(int)'"};
  MemberSyntax syntax;
  TRY(declaration_parse_member(declaration, &klass->universe->error, &syntax));
  if (syntax.kind == kind) return member_create(klass, &syntax, expected);
  return SET_ERROR(klass->universe, ALBEDO_ILLEGAL_ARGUMENT, "'%.*s' must declare %s", STRING_VIEW_ARGS(declaration),
                   examples[kind]);
}

static Status find_exact(const Class *klass, Member *expected, Member **exact, Member **overload) {
  FOR_EACH_MEMBER_WITH_NAME(member, klass, expected->name) {
    if (member->kind != expected->kind) continue;
    bool same;
    TRY(members_compare_descriptors(member, expected, &same));
    *(same && member_is_static(member) == member_is_static(expected) ? exact : overload) = member;
  }
  return ALBEDO_OK;
}

static Status find_declared_member(Class *klass, Member *expected, Member **member) {
  Member *overload = nullptr, *inherited = nullptr;
  *member = nullptr;
  TRY(find_exact(klass, expected, member, &overload));
  if (*member) return ALBEDO_OK;
  for (const Class *super = klass->super; super && expected->kind != MEMBER_CONSTRUCTOR; super = super->super)
    if (!inherited) TRY(find_exact(super, expected, &inherited, &inherited));
  for (uint32_t i = 0; i < klass->interfaces.count; i++)
    if (!inherited) TRY(find_exact(klass->interfaces.list[i], expected, &inherited, &inherited));
  Status status = expected->kind == MEMBER_FIELD ? ALBEDO_MISSING_FIELD : ALBEDO_MISSING_METHOD;
  DisplayName name = format_member_name(expected);
  if (overload)
    return SET_ERROR(klass->universe, status, "%s not found: the member of that name is of another type: %s%s",
                     name.text, member_is_static(overload) ? "static " : "", format_member_name(overload).text);
  if (inherited)
    return SET_ERROR(klass->universe, status,
                     "%s not found: it is inherited from %s, and base classes are not searched", name.text,
                     inherited->owner->name->text);
  return SET_ERROR(klass->universe, status, "%s not found: it is absent from the class", name.text);
}

Status unsafe_resolve(Class *klass, StringView declaration, MemberKind kind, Member **member) {
  Member *expected;
  TRY(parse_expected_member(klass, declaration, kind, &expected));
  Status status = find_declared_member(klass, expected, member);
  member_destroy(expected);
  return status ? status : member_resolve(*member);
}

static Status resolve_path_field(const Class *caller, Class *klass, StringView name, Field **field) {
  Universe *universe = klass->universe;
  MemberList fields = {};
  Status status = direct_list_fields(klass, symbol_find(universe, name), false, &fields);
  *field = status ? nullptr : direct_choose_field(caller, klass, fields.items, fields.count);
  if (!status && !*field)
    status = fields.count ? set_access_error(ALBEDO_REFLECTIVE_ACCESS, caller, fields.items[0], klass)
                          : set_missing_member_error(klass, name, false, ALBEDO_NO_SUCH_FIELD);
  member_list_free(universe, &fields);
  if (status) return status;
  TRY(class_lay_out(klass));
  return field_prepare(*field, false);
}

Status path_resolve(const Class *caller, Class *klass, StringView text, FieldPath *path) {
  StringView names[MAX_PATH_FIELDS];
  if (declaration_parse_path(text, &klass->universe->error, names, MAX_PATH_FIELDS, &path->count))
    return ALBEDO_ILLEGAL_ARGUMENT;
  for (unsigned i = 0; i < path->count; i++) {
    Field *field;
    TRY(resolve_path_field(caller, klass, names[i], &field));
    path->fields[i] = field;
    klass = field->member.type.resolved;
    if (field->inline_length) TRY(class_array_of(klass, 1, &klass));
  }
  return ALBEDO_OK;
}
