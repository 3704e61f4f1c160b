/* albedo.h: lookups, fields, and the access modes that check once. */
#include "api/api.h"
#include "invoke/native_call.h"
#include "model/c_members.h"
#include "model/dispatch.h"
#include "model/link.h"
#include "reflect/access.h"
#include "reflect/lookup.h"
#include "reflect/unsafe.h"

static Status search_member(Runtime *runtime, Class *klass, const Query *query, Member **member) {
  TRY(lookup_uncached(&runtime->reflection_cache, klass, query, member));
  return *member ? ALBEDO_OK : set_lookup_error(klass, query);
}

[[gnu::noinline]] static Status find_member_slow(Runtime *runtime, Class *klass, Query query, Member **member) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, search_member(runtime, klass, &query, member));
}

[[gnu::always_inline]] static inline Status find_member(Runtime *runtime, Class *klass, Query query, Member **member) {
  *member = lookup_cached(&runtime->reflection_cache, klass, &query);
  return LIKELY(*member) ? ALBEDO_OK : find_member_slow(runtime, klass, query, member);
}

Status albedo_get_method(Runtime *runtime, Class *klass, albedo_scope scope, const char *name, Class *const *types,
                         size_t count, albedo_method_ref *method) {
  Query query = {name[0] == '<' ? MEMBER_CONSTRUCTOR : MEMBER_METHOD, scope == ALBEDO_DECLARED, string_view_of(name),
                 types, count};
  *method = (albedo_method_ref){};
  return find_member(runtime, klass, query, (Member **)&method->method);
}

Status albedo_get_field(Runtime *runtime, Class *klass, albedo_scope scope, const char *name, albedo_field_ref *field) {
  Query query = {MEMBER_FIELD, scope == ALBEDO_DECLARED, string_view_of(name), nullptr, 0};
  *field = (albedo_field_ref){};
  return find_member(runtime, klass, query, (Member **)&field->field);
}

/* Checks a use of the field, then ensures `heap_bytes` of capacity. */
static Status locate_field(Runtime *runtime, const albedo_field_ref *reference, Object *receiver, FieldUse use,
                           size_t heap_bytes, FieldLocation *location) {
  Object **root = push_local_root(runtime, receiver);
  Value value = value_from_reference(receiver);
  TRY(field_check_use(reference->field, get_checked_caller(runtime, reference->accessible), &value, use));
  TRY(runtime_ensure_capacity(runtime, heap_bytes, 0));
  value = value_from_reference(*root);
  *location = get_field_location(reference->field, &value);
  return ALBEDO_OK;
}

static Status read_field(Runtime *runtime, const albedo_field_ref *reference, Object *receiver, size_t heap_bytes,
                         Value *value) {
  FieldLocation location;
  TRY(locate_field(runtime, reference, receiver, FIELD_READ, heap_bytes, &location));
  Class *type = reference->field->member.type.resolved;
  *value = reference->field->inline_length ? albedo_pointer(location.address) : value_load(type, location);
  return ALBEDO_OK;
}

[[gnu::noinline]] static Status read_field_slow(Runtime *runtime, const albedo_field_ref *field, Object *receiver,
                                                Value *value) {
  RETURN_WITH_CLASS_ROOTED(runtime, field->field->member.owner, read_field(runtime, field, receiver, 0, value));
}

/* The field's address, or nullptr unless field_check_use is known to pass for a read. */
static inline char *get_plain_address(Runtime *runtime, const albedo_field_ref *reference, Object *receiver) {
  const Class *klass = albedo_class_of(runtime, receiver);
  bool is_allowed = reference->accessible || member_is_public(&reference->field->member);
  return klass && is_allowed && field_is_plain_in(reference->field, klass)
             ? object_get_fields(receiver) + reference->field->offset
             : nullptr;
}

static void fill_field_cache(albedo_field_ref *reference, const Object *receiver) {
  static const uint8_t word_kinds[] = {[SCALAR_I64] = ALBEDO_INTEGER,
                                       [SCALAR_U64] = ALBEDO_INTEGER,
                                       [SCALAR_F64] = ALBEDO_REAL,
                                       [SCALAR_POINTER] = ALBEDO_POINTER,
                                       [SCALAR_NONE] = ALBEDO_OBJECT};
  const Field *field = reference->field;
  Scalar scalar = field->member.type.resolved->scalar;
  uint32_t shape = field->member.owner->shape; /* a subclass may unload, and its shape be reused */
  if (object_get_shape_index(receiver) != shape || (scalar != SCALAR_I32 && !word_kinds[scalar])) return;
  reference->checked_as = reference->accessible;
  reference->word_kind = word_kinds[scalar];
  reference->shape = shape;
  reference->offset = (uint32_t)sizeof(Object) + field->offset;
}

Status albedo_get_slow(Runtime *runtime, albedo_field_ref *reference, Object *receiver, Value *value) {
  ASSERT_SAFEPOINT_ALLOWED();
  const char *address = get_plain_address(runtime, reference, receiver);
  if (UNLIKELY(!address)) return read_field_slow(runtime, reference, receiver, value);
  fill_field_cache(reference, receiver);
  Scalar scalar = reference->field->member.type.resolved->scalar;
  if (scalar == SCALAR_NONE)
    *value = albedo_reference(*(Object *const *)address);
  else
    value_set_raw(value, scalar, raw_value_load(scalar, address));
  return ALBEDO_OK;
}

static Status read_field_boxed(Runtime *runtime, const albedo_field_ref *field, Object *receiver, Object **box) {
  Value value;
  TRY(read_field(runtime, field, receiver, BOX_BYTES, &value));
  Class *type = field->field->member.type.resolved;
  TRY(value_check_boxable(field->field->inline_length ? runtime->universe.primitives[PRIMITIVE_POINTER] : type));
  return value_to_object(type, &value, box);
}

Status albedo_get_boxed(Runtime *runtime, const albedo_field_ref *field, Object *receiver, Object **box) {
  RETURN_WITH_CLASS_ROOTED(runtime, field->field->member.owner, read_field_boxed(runtime, field, receiver, box));
}

/* C has no direct write of a static reference, so albedo_set in a class initializer follows the direct rule. */
static FieldUse get_write_use(Runtime *runtime, const albedo_field_ref *reference) {
  FieldWriter initializer = {get_c_runtime(runtime)->initializing_class, .is_initializer = true};
  if (field_is_writable_by(reference->field, initializer)) return FIELD_WRITE_UNCHECKED;
  return reference->accessible ? FIELD_WRITE_ACCESSIBLE : FIELD_WRITE;
}

static Status write_field(Runtime *runtime, const albedo_field_ref *reference, Object *receiver, Value value) {
  Field *field = reference->field;
  FieldLocation location;
  Object **roots = push_value_roots(runtime, &value, 1);
  size_t box_bytes = !field_is_primitive(field) && value.kind != ALBEDO_OBJECT ? get_boxed_size(&value) : 0;
  TRY(locate_field(runtime, reference, receiver, get_write_use(runtime, reference), box_bytes, &location));
  NO_SAFEPOINT_SCOPE();
  restore_values(roots, &value, 1);
  if (field->inline_length)
    return SET_ERROR(&runtime->universe, ALBEDO_UNSUPPORTED,
                     "write an inline array through the pointer that albedo_get gives");
  TRY(field_check_value(field, &value));
  return field_store(field, location, &value);
}

[[gnu::noinline]] static Status write_field_slow(Runtime *runtime, const albedo_field_ref *field, Object *receiver,
                                                 const Value *value) {
  RETURN_WITH_CLASS_ROOTED(runtime, field->field->member.owner, write_field(runtime, field, receiver, *value));
}

Status albedo_set(Runtime *runtime, const albedo_field_ref *field, Object *receiver, Value value) {
  ASSERT_SAFEPOINT_ALLOWED();
  const Member *member = &field->field->member;
  const Class *type = member->type.resolved;
  char *address = member->modifiers & MOD_FINAL ? nullptr : get_plain_address(runtime, field, receiver);
  RawValue word;
  if (address && type->scalar != SCALAR_NONE && value_to_scalar(type->scalar, &value, &word))
    raw_value_store(type->scalar, address, word);
  else if (address && value.kind == ALBEDO_OBJECT && class_is_subtype(class_of(type->universe, value.as.object), type))
    heap_store(runtime->universe.heap, (Object **)address, value.as.object);
  else
    return write_field_slow(runtime, field, receiver, &value);
  return ALBEDO_OK;
}

albedo_accessor albedo_get_accessor(const Runtime *runtime, const albedo_method_ref *method) {
  const Accessor *accessor = method_get_accessor(method->method);
  const StubLoader *stub = accessor ? accessor->stub : nullptr;
  return (albedo_accessor){stub != nullptr, accessor ? accessor->calls : 0, stub ? stub->code.bytes : 0,
                           accessor_get_reason(&runtime->call_runtime, method->method)};
}

static Status select_function(Method *method, Class *receiver, albedo_function *function) {
  Class *owner = method->member.owner;
  Method *target;
  if (!receiver || member_is_static(&method->member)) receiver = owner;
  if (!class_is_subtype(receiver, owner))
    return SET_ERROR(owner->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s is not a receiver class for %s",
                     format_class_name(receiver, owner).text, format_member_name(&method->member).text);
  TRY(call_prepare(method, false));
  TRY(dispatch_select(receiver, method, &target));
  *function = target->body.function;
  return *function ? ALBEDO_OK
                   : SET_ERROR(owner->universe, ALBEDO_UNSUPPORTED, "%s is not a C function",
                               format_member_name(&target->member).text);
}

Status albedo_bind(Runtime *runtime, const albedo_method_ref *method, Class *receiver, albedo_function *function) {
  const Member *member = &method->method->member;
  if (!method->accessible) TRY(access_check(runtime->top_level_class, member, receiver ? receiver : member->owner));
  RETURN_WITH_CLASS_ROOTED(runtime, (receiver ? receiver : member->owner),
                           select_function(method->method, receiver, function));
}

static Status compile_path(Runtime *runtime, Class *klass, StringView text, albedo_path *path) {
  static_assert(sizeof path->offsets / sizeof *path->offsets == MAX_PATH_FIELDS, "albedo.h must follow the limit");
  FieldPath fields;
  TRY(path_resolve(runtime->top_level_class, klass, text, &fields));
  *path = (albedo_path){.type = fields.fields[fields.count - 1]->member.type.resolved};
  for (unsigned i = 0; i < fields.count; i++) {
    TRY(field_check_has_offset(fields.fields[i]));
    fields.fields[i]->is_offset_exported = true;
    path->offsets[path->links] += fields.fields[i]->offset;
    path->links += fields.fields[i]->holds_reference && i + 1 < fields.count;
  }
  return ALBEDO_OK;
}

Status albedo_compile(Runtime *runtime, Class *klass, const char *fields, albedo_path *path) {
  RETURN_WITH_CLASS_ROOTED(runtime, klass, compile_path(runtime, klass, string_view_of(fields), path));
}

static Status resolve_unsafe_field(Class *owner, StringView declaration, size_t *offset, void **address) {
  Member *member;
  TRY(unsafe_resolve(owner, declaration, MEMBER_FIELD, &member));
  if (member_is_static(member) != (address != nullptr))
    return SET_ERROR(owner->universe, ALBEDO_ILLEGAL_ARGUMENT, "%s needs albedo_unsafe_%s",
                     format_member_name(member).text, address ? "field" : "static");
  TRY(field_prepare((Field *)member, false));
  TRY(field_check_has_offset((Field *)member));
  ((Field *)member)->is_offset_exported = true;
  if (offset) *offset = ((Field *)member)->offset;
  if (address) *address = field_get_static_address((Field *)member);
  return ALBEDO_OK;
}

Status albedo_unsafe_field(Runtime *runtime, Class *owner, const char *declaration, size_t *offset) {
  RETURN_WITH_CLASS_ROOTED(runtime, owner, resolve_unsafe_field(owner, string_view_of(declaration), offset, nullptr));
}

Status albedo_unsafe_static(Runtime *runtime, Class *owner, const char *declaration, void **address) {
  RETURN_WITH_CLASS_ROOTED(runtime, owner, resolve_unsafe_field(owner, string_view_of(declaration), nullptr, address));
}

static Status resolve_unsafe_method(Class *owner, const char *declaration, albedo_function *function) {
  Member *member;
  MemberKind kind = declaration[strspn(declaration, " \t")] == '(' ? MEMBER_CONSTRUCTOR : MEMBER_METHOD;
  TRY(unsafe_resolve(owner, string_view_of(declaration), kind, &member));
  return select_function((Method *)member, owner, function);
}

Status albedo_unsafe_method(Runtime *runtime, Class *owner, const char *declaration, albedo_function *function) {
  RETURN_WITH_CLASS_ROOTED(runtime, owner, resolve_unsafe_method(owner, declaration, function));
}
