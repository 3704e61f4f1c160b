#include "invoke/library_references.h"

static Library *get_body_library(const MethodImplementation *body) {
  return body->kind == IMPLEMENTATION_NATIVE ? body->library : nullptr;
}

static Library *get_member_library(const Member *member) {
  return member->kind == MEMBER_FIELD ? nullptr : get_body_library(&((const Method *)member)->body);
}

static size_t retain_library(Library *library) {
  if (!library) return 0;
  library_retain(library);
  return library_claim_mapped_bytes(library);
}

size_t retain_class_libraries(Class *klass) {
  size_t mapped_bytes = 0;
  for (uint32_t i = 0; i < klass->members.count; i++)
    mapped_bytes += retain_library(get_member_library(klass->members.items[i]));
  return mapped_bytes;
}

static bool can_hold_address(const Class *type) { return type->scalar == SCALAR_POINTER || type->kind == CLASS_STRUCT; }

/* Whether a call may have returned an address as a value. A view from a `ref` result retains the library itself. */
static bool may_have_returned_address(const Method *method) {
  const TypeReference *result = &method->member.type;
  if (!method->linked) return false;
  for (unsigned i = 0; i < method->parameter_count; i++) {
    const Class *type = method->parameters[i].resolved;
    if (method->parameters[i].pointee == PRIMITIVE_POINTER) return true;
    if (type->element ? can_hold_address(type->element) : method->parameters[i].by_reference && can_hold_address(type))
      return true;
  }
  return can_hold_address(result->resolved) && (result->resolved->kind != CLASS_STRUCT || !result->by_reference);
}

void release_class_libraries(CallRuntime *call_runtime, Class *klass) {
  for (uint32_t i = 0; i < klass->members.count; i++) {
    Library *library = get_member_library(klass->members.items[i]);
    if (library && may_have_returned_address((Method *)klass->members.items[i])) library_mark_escaped(library);
    library_release(library);
  }
  for (size_t i = 0; i < call_runtime->retired_libraries.count; i++)
    if (call_runtime->retired_libraries.items[i].retaining_class == klass)
      call_runtime->retired_libraries.items[i].retaining_class = nullptr;
}

void release_retired_libraries(CallRuntime *call_runtime) {
  size_t kept_count = 0;
  for (size_t i = 0; i < call_runtime->retired_libraries.count; i++) {
    RetiredLibrary retired = call_runtime->retired_libraries.items[i];
    if (has_call_entered_between(&call_runtime->calls, retired.start_epoch, retired.end_epoch))
      call_runtime->retired_libraries.items[kept_count++] = retired;
    else
      library_release(retired.library);
  }
  call_runtime->retired_libraries.count = kept_count;
}

size_t list_result_libraries(const CallRuntime *call_runtime, const Method *method, Library **libraries) {
  size_t count = 0;
  if (get_body_library(&method->body)) libraries[count++] = method->body.library;
  for (size_t i = 0; i < call_runtime->retired_libraries.count; i++)
    if (call_runtime->retired_libraries.items[i].retaining_class == method->member.owner)
      libraries[count++] = call_runtime->retired_libraries.items[i].library;
  return count;
}

static void retire_library(CallRuntime *call_runtime, const Method *method, uint64_t epoch) {
  ASSERT(call_runtime->retired_libraries.count < call_runtime->retired_libraries.capacity);
  if (may_have_returned_address(method)) library_mark_escaped(method->body.library);
  call_runtime->retired_libraries.items[call_runtime->retired_libraries.count++] =
      (RetiredLibrary){method->body.library, method->body_epoch, epoch,
                       method->member.type.by_reference ? method->member.owner : nullptr};
}

Status reserve_retired_libraries(CallRuntime *call_runtime, const Redefinition *redefinition) {
  Universe *universe = redefinition->klass->universe;
  size_t retired_count = call_runtime->retired_libraries.count;
  for (size_t i = 0; i < redefinition->count; i++)
    retired_count += get_member_library(redefinition->specs[i].member) != nullptr;
  return VECTOR_RESERVE(&universe->memory, call_runtime->retired_libraries, retired_count)
             ? ALBEDO_OK
             : SET_NO_METADATA_ERROR(universe);
}

size_t replace_method_bodies(CallRuntime *call_runtime, const Redefinition *redefinition) {
  uint64_t epoch = advance_call_epoch(&call_runtime->calls);
  size_t mapped_bytes = 0;
  for (const MemberSpec *spec = redefinition->specs; spec < redefinition->specs + redefinition->count; spec++) {
    if (spec->member->kind == MEMBER_FIELD) continue;
    Method *method = (Method *)spec->member;
    mapped_bytes += retain_library(get_body_library(&spec->body));
    if (class_has_member(redefinition->klass, &method->member) && get_body_library(&method->body))
      retire_library(call_runtime, method, epoch);
    method->body = spec->body;
    method->body_epoch = epoch;
  }
  return mapped_bytes;
}
