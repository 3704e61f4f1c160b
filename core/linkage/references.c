#include "linkage/references.h"

#include "linkage/class_resolution.h"
#include "linkage/member_resolution.h"
#include "linkage/shadowed_copies.h"

#include <stdlib.h>

typedef struct ClassCheck {
  LinkageChecker *checker;
  const FoundClass *found;
  StringView name;
  Class *klass;
  ClassFile *file;
  Class **linked_classes; /* for each CONSTANT_CLASS that has resolved */
  ConstantUse *uses;
  HashMap reported_messages; /* a class has one error for each cause, however many of its constants share that */
} ClassCheck;

static const HashMapType MESSAGE_SET = {sizeof(uint64_t), hash_word};

/* `method_name` has null `bytes` if no instruction makes the reference. */
static void report_failure(ClassCheck *check, StringView method_name, Failure failure) {
  LinkageReport *report = check->checker->report;
  report->result.unchecked_count += failure.kind == NEEDS_JDK;
  if (!failure.kind || failure.kind == NEEDS_JDK ||
      hash_map_find(&MESSAGE_SET, &check->reported_messages, (uintptr_t)failure.message))
    return;
  report->is_out_of_memory |=
      !hash_map_insert(&MESSAGE_SET, &check->reported_messages, nullptr, (uintptr_t)failure.message);
  failure.referrer_class = linkage_report_intern(report, check->name);
  failure.referrer_method = method_name.bytes ? linkage_report_intern(report, method_name) : nullptr;
  failure.referrer_source = intern_code_source(check->checker, check->found);
  LINKAGE_REPORT_APPEND(report, errors, failure);
}

/* Reports the current error, which is in the class file itself. */
static Status report_file_error(ClassCheck *check, Status status) {
  if (is_fatal_status(status)) return status;
  status = found_class_locate_error(check->found, check->name, status, &check->checker->universe->error);
  Failure failure = create_failure(check->checker, status, check->klass);
  if (status == ALBEDO_UNSUPPORTED_VERSION)
    failure.working_copy = find_working_copy(
        check->checker, &(SymbolicReference){.referrer_name = check->name, .class_name = check->name}, nullptr);
  report_failure(check, (StringView){}, failure);
  return ALBEDO_OK;
}

static void report_constant_failure(ClassCheck *check, unsigned index, Failure failure) {
  const ClassFileMember *method = check->uses[index].method;
  report_failure(check, method ? method->name : (StringView){}, failure);
}

static SymbolicReference create_reference(const ClassCheck *check, const TypeSyntax *type) {
  return (SymbolicReference){.referrer_name = check->name, .class_name = type->name, .referrer = check->klass};
}

static Status check_type(ClassCheck *check, unsigned index, const TypeSyntax *type, unsigned use_flags) {
  if (!type->is_class) return ALBEDO_OK;
  SymbolicReference reference = create_reference(check, type);
  reference.use_flags = use_flags;
  reference.forbidden_class_flags = use_flags & USE_NEW ? MOD_ABSTRACT : 0;
  Class *klass;
  Failure failure;
  TRY(resolve_class(check->checker, &reference, &klass, &failure));
  report_constant_failure(check, index, failure);
  return ALBEDO_OK;
}

/* A method type loads each class of its descriptor, unlike a call. */
static Status check_descriptor_types(ClassCheck *check, unsigned index, const MemberSyntax *signature) {
  for (unsigned i = 0; i < signature->parameter_count; i++) TRY(check_type(check, index, &signature->parameters[i], 0));
  return check_type(check, index, &signature->type, 0);
}

static Status check_member_reference(ClassCheck *check, unsigned index, const MemberSyntax *member) {
  const Constant *constant = &check->file->pool.constants[index];
  TypeSyntax type = constant_pool_get_type(&check->file->pool, constant->first);
  SymbolicReference reference = create_reference(check, &type);
  reference.member = member;
  reference.use_flags = check->uses[index].flags;
  if (check->file->version < CLASS_FILE_VERSION(9)) reference.use_flags &= ~(unsigned)USE_WRITE_OUTSIDE_INITIALIZER;
  if (!type.dimensions && constant->tag == CONSTANT_METHOD) reference.forbidden_class_flags = MOD_INTERFACE;
  if (!type.dimensions && constant->tag == CONSTANT_INTERFACE_METHOD) reference.required_class_flags = MOD_INTERFACE;
  Class *target = check->linked_classes[constant->first];
  Failure failure = {};
  if (type.is_class && !(target && has_suitable_flags(&reference, target->modifiers)))
    TRY(resolve_class(check->checker, &reference, &target, &failure));
  check->linked_classes[constant->first] = target;
  if (!failure.kind)
    TRY(resolve_member(check->checker, &reference, type.dimensions ? check->klass->universe->object : target,
                       type.dimensions, &failure));
  report_constant_failure(check, index, failure);
  return reference.use_flags & USE_HANDLE ? check_descriptor_types(check, index, member) : ALBEDO_OK;
}

static Status check_constant(ClassCheck *check, unsigned index) {
  const ConstantPool *pool = &check->file->pool;
  ConstantTag tag = constant_pool_get_tag(pool, index);
  MemberSyntax member;
  if (!check->uses[index].flags && !is_member_constant(tag)) return ALBEDO_OK;
  switch (tag) {
  case CONSTANT_CLASS:
    member.type = constant_pool_get_type(pool, index);
    TRY(check_type(check, index, &member.type, check->uses[index].flags));
    break;
  case CONSTANT_FIELD:
  case CONSTANT_METHOD:
  case CONSTANT_INTERFACE_METHOD:
    constant_pool_get_member(pool, index, &member);
    TRY(check_member_reference(check, index, &member));
    break;
  case CONSTANT_METHOD_TYPE:
    constant_pool_get_method_type(pool, index, &member);
    TRY(check_descriptor_types(check, index, &member));
    break;
  case CONSTANT_DYNAMIC:
  case CONSTANT_INVOKE_DYNAMIC:
    constant_pool_get_member(pool, index, &member);
    TRY(check_descriptor_types(check, index, &member));
    break;
  default: return ALBEDO_OK;
  }
  check->checker->report->result.reference_count++;
  return ALBEDO_OK;
}

static Status check_hierarchy(ClassCheck *check) {
  Failure failure;
  TRY(resolve_supertypes(check->checker, check->file, check->klass, &failure));
  report_failure(check, (StringView){}, failure);
  for (uint32_t i = 0; i < check->klass->members.count; i++) {
    Member *member = check->klass->members.items[i];
    TRY(check_overriding_constraints(check->checker, member, &failure));
    report_failure(check, symbol_get_text(member->name), failure);
  }
  return ALBEDO_OK;
}

static Status read_class_file(ClassCheck *check) {
  Universe *universe = check->checker->universe;
  const ClassPath *jdk = check->checker->jdk;
  if (!check->file->version)
    TRY(class_file_parse(buffer_get_view(check->found->content), &universe->error, check->file));
  if (jdk && check->file->version > CLASS_FILE_VERSION(jdk->release))
    return SET_ERROR(universe, ALBEDO_UNSUPPORTED_VERSION, "the class file version is %u, which needs JDK %u, not %u",
                     check->file->version, check->file->version - CLASS_FILE_VERSION(0), jdk->release);
  check->uses = calloc(check->file->pool.count, sizeof *check->uses);
  check->linked_classes = (Class **)calloc(check->file->pool.count, sizeof(Class *));
  if (!check->uses || !check->linked_classes) return SET_NO_MEMORY_ERROR(&universe->error);
  return class_file_find_uses(check->file, check->uses);
}

static Status check_class(ClassCheck *check) {
  Failure failure;
  TRY(load_checked_class(check->checker, check->name, &check->klass, &failure));
  report_failure(check, (StringView){}, failure);
  if (!check->klass) return ALBEDO_OK;
  Status status = read_class_file(check);
  if (status) return report_file_error(check, status);
  TRY(check_hierarchy(check));
  for (unsigned i = 1; i < check->file->pool.count; i++) TRY(check_constant(check, i));
  return ALBEDO_OK;
}

Status check_class_references(LinkageChecker *checker, StringView name, ParsedClass *parsed) {
  ClassCheck check = {checker, &parsed->found, name, .file = &parsed->file, .reported_messages = EMPTY_HASH_MAP};
  checker->report->result.class_count++;
  Status status = check_class(&check);
  free((void *)check.linked_classes);
  free(check.uses);
  hash_map_free(&check.reported_messages, nullptr);
  return status;
}
