#include "model/types.h"

#include "model/c_members.h"

Class *find_primitive_class(const Universe *universe, StringView name) {
  Primitive primitive = find_primitive(name);
  return primitive < PRIMITIVE_COUNT ? universe->primitives[primitive] : nullptr;
}

static bool is_simple_name(StringView name) { return !memchr(name.bytes, '.', name.length); }

static StringView join_name(char *buffer, StringView package, StringView name) {
  memcpy(buffer, package.bytes, package.length);
  memcpy(buffer + package.length, name.bytes, name.length);
  return (StringView){buffer, package.length + name.length};
}

[[gnu::noinline]] static Status load_in_package(Universe *universe, Loader *loader, StringView package, StringView name,
                                                Class **klass) {
  char buffer[MAX_NAME_BYTES];
  if (package.length + name.length > MAX_NAME_BYTES) return ALBEDO_OK;
  return universe->linker.load(universe, loader, join_name(buffer, package, name), klass);
}

Status type_find(Universe *universe, Loader *loader, StringView package, StringView name, Class **klass) {
  bool simple = is_simple_name(name);
  *klass = nullptr;
  if (simple && package.length) TRY(load_in_package(universe, loader, package, name, klass));
  if (!*klass) TRY(universe->linker.load(universe, loader, name, klass));
  if (!*klass && simple) TRY(load_in_package(universe, loader, string_view_of("java.lang."), name, klass));
  if (!*klass && string_view_equals(name, string_view_of("Serializable"))) *klass = universe->serializable;
  return ALBEDO_OK;
}

/* A class resolves its own name without its loader, even while it is hidden or being defined. */
static Status find_declared_type(Class *context, StringView name, Class **klass) {
  *klass = context;
  if (string_view_equals(name, symbol_get_text(context->name)) ||
      string_view_equals(name, symbol_get_simple_name(context->name)))
    return ALBEDO_OK;
  return type_find(context->universe, context->loader, symbol_get_package(context->name), name, klass);
}

static Status type_find_from_class(Class *context, StringView name, bool is_exact, Class **klass) {
  if (!is_exact) return find_declared_type(context, name, klass);
  *klass = string_view_equals(name, symbol_get_text(context->name)) ? context : nullptr;
  return *klass ? ALBEDO_OK : context->universe->linker.load(context->universe, context->loader, name, klass);
}

Status type_find_if_loadable(Class *context, StringView name, bool is_exact, Class **klass) {
  Status status = type_find_from_class(context, name, is_exact, klass);
  if (status) *klass = nullptr;
  bool is_fatal = status == ALBEDO_CALLBACK || status == ALBEDO_OUT_OF_MEMORY || status == ALBEDO_STACK_OVERFLOW;
  return is_fatal ? status : ALBEDO_OK;
}

static Status find_element(Universe *universe, Loader *loader, Class *context, StringView name, Class **element) {
  if ((*element = find_primitive_class(universe, name))) return ALBEDO_OK;
  return context ? find_declared_type(context, name, element)
                 : type_find(universe, loader, string_view_of(""), name, element);
}

/* Copies the name, since a hook may replace the typedef that has it. Returns false, and leaves the universe's error
   unchanged, unless `text` is a C type. */
[[gnu::noinline]] static bool parse_c_type(Universe *universe, StringView text, char *name, TypeSyntax *syntax) {
  ExpansionBuffer buffer;
  Error error;
  if (declaration_parse_c_type(text, &(CDialect){&universe->aliases, C_USAGE_FIELD, .buffer = &buffer}, &error, syntax))
    return false;
  syntax->name.bytes = memcpy(name, syntax->name.bytes, syntax->name.length);
  return true;
}

/* `syntax->name` is the name that was not found, or is empty if `text` is not a Java type. */
[[gnu::noinline]] static Status find_c_type(Universe *universe, Loader *loader, Class *context, StringView text,
                                            TypeSyntax *syntax, Class **element) {
  char name[MAX_NAME_BYTES];
  TypeSyntax c_syntax;
  if (!parse_c_type(universe, text, name, &c_syntax) || string_view_equals(c_syntax.name, syntax->name))
    return ALBEDO_OK;
  *syntax = (TypeSyntax){text, .dimensions = c_syntax.dimensions};
  return find_element(universe, loader, context, c_syntax.name, element);
}

Status type_parse(Universe *universe, Loader *loader, Class *context, StringView text, Class **type) {
  if ((*type = find_primitive_class(universe, text))) return ALBEDO_OK;
  while (context && context->element) context = context->element;
  TypeSyntax syntax;
  Class *element = nullptr;
  if (declaration_parse_type(text, &universe->error, &syntax))
    syntax.name = string_view_of("");
  else
    TRY(find_element(universe, loader, context, syntax.name, &element));
  if (!element) TRY(find_c_type(universe, loader, context, text, &syntax, &element));
  if (element) return class_array_of(element, syntax.dimensions, type);
  if (!syntax.name.length) return ALBEDO_ILLEGAL_ARGUMENT;
  return SET_ERROR(universe, ALBEDO_CLASS_NOT_FOUND, "%.*s is not known to loader '%s'", STRING_VIEW_ARGS(syntax.name),
                   format_loader_name(context ? context->loader : loader).text);
}

Status type_try_resolve(Class *owner, TypeReference *use) {
  if (use->resolved) return ALBEDO_OK;
  Class *element;
  TRY(type_find_from_class(owner, symbol_get_text(use->name), use->is_exact, &element));
  if (use->pointer_kind && !use->resolved) c_pointer_resolve(owner->universe, use, element);
  if (!element || use->resolved) return ALBEDO_OK;
  if (use->by_reference && (element->kind != CLASS_STRUCT || use->dimensions))
    return SET_ERROR(owner->universe, ALBEDO_CLASS_FORMAT, "%s has a 'ref %s', but ref is for primitives and structs",
                     owner->name->text, element->name->text);
  return class_array_of(element, use->dimensions, &use->resolved);
}

static Status type_resolve(const Member *member, TypeReference *use) {
  TRY(type_try_resolve(member->owner, use));
  if (use->resolved) return ALBEDO_OK;
  Error *error = &member->owner->universe->error;
  StringView name = symbol_get_text(use->name);
  error_format(error, "%s, which %s needs, is not known to loader '%s'", name.bytes, format_member_name(member).text,
               format_loader_name(member->owner->loader).text);
  if (member->owner->kind == CLASS_STRUCT && member->kind == MEMBER_FIELD)
    error_format(error, "%s; " UNKNOWN_C_NAME_ADVICE, error->message, STRING_VIEW_ARGS(name), STRING_VIEW_ARGS(name));
  return ALBEDO_NO_CLASS_DEF;
}

Status member_resolve_slow(Member *member) {
  ASSERT_SAFEPOINT_ALLOWED();
  if (member->kind == MEMBER_FIELD) return type_resolve(member, &member->type);
  Method *method = (Method *)member;
  for (unsigned i = 0; i < method->parameter_count; i++) TRY(type_resolve(member, &method->parameters[i]));
  TRY(type_resolve(member, &member->type));
  method->resolved = true;
  return ALBEDO_OK;
}

/* nullptr for a simple name that no loader has yet. */
static Symbol *get_known_full_name(const TypeReference *use) {
  const Class *element = use->resolved;
  if (!element) return use->name->simple_name_offset || use->is_exact ? use->name : nullptr;
  while (element->element) element = element->element;
  return element->name;
}

Status type_get_full_name(Class *owner, TypeReference *use, Symbol **name) {
  if (!get_known_full_name(use)) TRY(type_try_resolve(owner, use));
  *name = get_known_full_name(use);
  return ALBEDO_OK;
}

Status types_compare(Class *a_owner, TypeReference *a, Class *b_owner, TypeReference *b, bool *same) {
  *same = a->dimensions == b->dimensions && a->by_reference == b->by_reference &&
          (a->name && b->name ? string_view_equals(symbol_get_simple_name(a->name), symbol_get_simple_name(b->name))
                              : a->name == b->name && a->resolved == b->resolved);
  if (!*same || (a->name == b->name &&
                 (!a->name || a->name->simple_name_offset || (a_owner == b_owner && a->is_exact == b->is_exact))))
    return ALBEDO_OK;
  Symbol *a_name, *b_name;
  TRY(type_get_full_name(a_owner, a, &a_name));
  TRY(type_get_full_name(b_owner, b, &b_name));
  /* A simple name that no loader has yet is assumed to be in its class's package. */
  *same = string_view_equals(symbol_get_package(a_name ? a_name : a_owner->name),
                             symbol_get_package(b_name ? b_name : b_owner->name));
  return ALBEDO_OK;
}

static Status members_same_type(Member *a, Member *b, bool *same) {
  return types_compare(a->owner, &a->type, b->owner, &b->type, same);
}

Status methods_compare_parameters(Method *a, Method *b, bool *same) {
  COUNT_MEMBER_VISIT(a->member.owner->universe);
  *same = a->signature_hash == b->signature_hash && a->parameter_count == b->parameter_count;
  for (unsigned i = 0; *same && i < a->parameter_count; i++)
    TRY(types_compare(a->member.owner, &a->parameters[i], b->member.owner, &b->parameters[i], same));
  return ALBEDO_OK;
}

Status members_compare_descriptors(Member *a, Member *b, bool *same) {
  *same = a->kind == b->kind;
  if (*same && a->kind == MEMBER_FIELD) *same = ((Field *)a)->inline_length == ((Field *)b)->inline_length;
  if (*same && a->kind != MEMBER_FIELD) TRY(methods_compare_parameters((Method *)a, (Method *)b, same));
  return *same ? members_same_type(a, b, same) : ALBEDO_OK;
}
