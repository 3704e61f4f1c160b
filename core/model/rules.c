#include "model/rules.h"

#include "model/generated.h"
#include "model/types.h"

const char *rules_check_header(const Universe *universe, const HeaderSyntax *header) {
  unsigned modifiers = header->modifiers;
  if (find_primitive_class(universe, header->name)) return "a primitive type has that name";
  unsigned nested = memchr(header->name.bytes, '$', header->name.length) ? MOD_STATIC | MOD_VISIBILITY : 0;
  unsigned sealing = modifiers & (MOD_SEALED | MOD_NON_SEALED), visibility = modifiers & MOD_VISIBILITY;
  if (modifiers & ~(nested | sealing | MOD_PUBLIC | MOD_FINAL | MOD_ABSTRACT | MOD_STRICT | MOD_ENUM | MOD_ANNOTATION))
    return "a class's only modifiers are public, final, abstract, sealed and strictfp, and static, protected and "
           "private if it is nested";
  if (visibility & (visibility - 1)) return "a class has at most one of public, protected and private";
  bool is_enum_or_record = (modifiers & MOD_ENUM) || header->record_components.length;
  if (is_enum_or_record && (modifiers & MOD_ABSTRACT)) return "an enum or a record cannot be abstract";
  if (sealing && (is_enum_or_record || header->kind == HEADER_STRUCT || (modifiers & (MOD_FINAL | MOD_ANNOTATION))))
    return "only a class or an interface that can have subtypes is sealed or non-sealed";
  if ((modifiers & MOD_FINAL) && (modifiers & MOD_ABSTRACT)) return "a class cannot be both final and abstract";
  if ((modifiers & MOD_FINAL) && header->kind == HEADER_INTERFACE) return "an interface cannot be final";
  if (header->kind != HEADER_STRUCT) return nullptr;
  if (modifiers & MOD_ABSTRACT) return "a struct cannot be abstract";
  return header->superclass.length || header->interface_count ? "a struct has no supertypes" : nullptr;
}

static bool is_void(const TypeSyntax *type) {
  return !type->pointer_kind && string_view_equals(type->name, string_view_of("void"));
}

static bool names_class(StringView name, const Class *klass) {
  return string_view_equals(name, symbol_get_simple_name(klass->name)) ||
         string_view_equals(name, symbol_get_text(klass->name));
}

static const char *check_field(const Class *owner, MemberSyntax *syntax, const MemberSpec *spec) {
  if (owner->kind == CLASS_INTERFACE) {
    syntax->modifiers |= MOD_PUBLIC | MOD_STATIC | MOD_FINAL;
    if (syntax->modifiers != (MOD_PUBLIC | MOD_STATIC | MOD_FINAL))
      return "an interface's fields are public, static and final, and nothing else";
  }
  unsigned modifiers = syntax->modifiers;
  if ((modifiers & MOD_ENUM) && (spec->keyed || spec->initial.kind != ALBEDO_NULL))
    return "an enum constant takes no value; give its constructor's arguments as in \"RED(255)\"";
  if ((modifiers & MOD_ENUM) && (owner->has_generated_bodies || owner->from_class_file))
    return "redefinition cannot add an enum constant";
  if (!(modifiers & MOD_STATIC) && class_is_record(owner))
    return "a record's only instance fields are its components, which its header declares";
  if (modifiers & ~(unsigned)(MOD_VISIBILITY | MOD_STATIC | MOD_FINAL | MOD_ENUM | MOD_VOLATILE | MOD_TRANSIENT))
    return "a field cannot be abstract, default, native, strictfp or synchronized";
  if ((modifiers & MOD_FINAL) && (modifiers & MOD_VOLATILE)) return "a field cannot be both final and volatile";
  if (is_void(&syntax->type)) return "a field cannot be void";
  if (owner->kind == CLASS_STRUCT && !(modifiers & MOD_STATIC) && !syntax->type.pointer_kind &&
      string_view_equals(syntax->type.name, string_view_of("char")))
    return "a struct cannot have a char field: " CHAR_SIZE_ADVICE "; with a semicolon, as in a header, char is C's";
  if (syntax->type.inline_length && syntax->type.dimensions) return "an inline array holds primitives or structs";
  if (syntax->is_flexible_array && spec->initial.kind != ALBEDO_NULL)
    return "a flexible array member has no initial value";
  if (spec->keyed && !(modifiers & MOD_STATIC)) return get_message_terms(owner->universe)->unordered_field_error;
  return nullptr;
}

static const char *check_signature(const Class *owner, const MemberSyntax *syntax, const MemberSpec *spec) {
  bool is_static = syntax->modifiers & MOD_STATIC;
  if (is_void(&syntax->type) && (syntax->type.dimensions || syntax->type.by_reference))
    return "void takes no brackets and no ref";
  for (unsigned i = 0; i < syntax->parameter_count; i++) {
    if (is_void(&syntax->parameters[i])) return "a parameter cannot be void";
    if (syntax->parameters[i].by_reference && syntax->parameters[i].dimensions) return "ref is not for arrays";
  }
  if (syntax->type.by_reference && syntax->type.dimensions) return "ref is not for arrays";
  if (spec->body.kind == IMPLEMENTATION_NONE && spec->initial.kind != ALBEDO_NULL)
    return "a method's body must be a function";
  if (syntax->receiver.length && is_static) return "a static method has no receiver";
  if (syntax->receiver.length && !names_class(syntax->receiver, owner))
    return "the receiver's type must be the class itself";
  if (spec->body.kind == IMPLEMENTATION_NATIVE && !is_static && !syntax->receiver.length)
    return "a C body gets the receiver first, so name it, as in 'int bump(Counter this, int by)', or make it static";
  if (syntax->variadic && spec->body.kind == IMPLEMENTATION_EMBEDDER) return "only a C body can be variadic";
  return nullptr;
}

static const char *check_method(const Class *owner, MemberSyntax *syntax, const MemberSpec *spec) {
  bool has_body = spec->body.kind != IMPLEMENTATION_NONE;
  bool is_element = (owner->modifiers & MOD_ANNOTATION) && !owner->from_class_file;
  if (is_element && (has_body || syntax->parameter_count || is_void(&syntax->type) || syntax->type.dimensions > 1 ||
                     (syntax->modifiers & ~(unsigned)(MOD_PUBLIC | MOD_ABSTRACT))))
    return "an annotation's element has no parameters and no body, and its type is a value's or an array of one";
  if (owner->kind == CLASS_INTERFACE) {
    if (syntax->modifiers & (MOD_PROTECTED | MOD_FINAL | MOD_SYNCHRONIZED | MOD_NATIVE))
      return "an interface's method cannot be protected, final, synchronized or native";
    if (!(syntax->modifiers & MOD_PRIVATE)) syntax->modifiers |= MOD_PUBLIC;
    if (!has_body && !(syntax->modifiers & (MOD_PRIVATE | MOD_STATIC | MOD_DEFAULT))) syntax->modifiers |= MOD_ABSTRACT;
  }
  unsigned modifiers = syntax->modifiers;
  if (modifiers & (MOD_VOLATILE | MOD_TRANSIENT)) return "a method cannot be volatile or transient";
  if ((modifiers & MOD_DEFAULT) && (owner->kind != CLASS_INTERFACE || (modifiers & (MOD_STATIC | MOD_PRIVATE))))
    return "only an interface's public instance method can be default";
  if (!(modifiers & MOD_ABSTRACT)) return nullptr;
  if (modifiers & (MOD_PRIVATE | MOD_STATIC | MOD_FINAL | MOD_SYNCHRONIZED | MOD_NATIVE | MOD_STRICT | MOD_DEFAULT))
    return "an abstract method cannot be private, static, final, synchronized, native, strictfp or default";
  return has_body ? "an abstract method cannot have a body" : nullptr;
}

static const char *check_constructor(const Class *owner, MemberSyntax *syntax) {
  if (!names_class(syntax->name, owner)) return "a method needs a return type, and a constructor its class's name";
  if (owner->kind == CLASS_INTERFACE) return "an interface has no constructors";
  if (owner->modifiers & MOD_ENUM) {
    if (syntax->modifiers & (MOD_PUBLIC | MOD_PROTECTED)) return "an enum's constructors are private";
    syntax->modifiers |= MOD_PRIVATE;
  }
  if (syntax->modifiers & ~(unsigned)(MOD_VISIBILITY | MOD_STRICT))
    return "a constructor's only modifiers are public, protected and private";
  return nullptr;
}

const char *rules_check_member(const Class *owner, MemberSyntax *syntax, const MemberSpec *spec) {
  unsigned visibility = syntax->modifiers & MOD_VISIBILITY;
  if (visibility & (visibility - 1)) return "a member has at most one of public, protected and private";
  if (!visibility && owner->kind == CLASS_STRUCT) syntax->modifiers |= MOD_PUBLIC; /* as in C */
  if (syntax->kind == MEMBER_FIELD) return check_field(owner, syntax, spec);
  const char *violation =
      syntax->kind == MEMBER_METHOD ? check_method(owner, syntax, spec) : check_constructor(owner, syntax);
  if (syntax->is_varargs) syntax->modifiers |= MOD_VARARGS; /* the bit of `transient`, which is checked by now */
  if (syntax->attributes.length && !(owner->modifiers & MOD_ANNOTATION) &&
      attributes_find(syntax->attributes.bytes, ATTRIBUTE_DEFAULT_VALUE).cursor)
    return "only an element of an @interface has a default value";
  return violation ? violation : check_signature(owner, syntax, spec);
}
