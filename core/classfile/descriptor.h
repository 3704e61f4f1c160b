/* The names and descriptors of sections 4.2 and 4.3 of the JVM specification. */
#ifndef ALBEDO_CLASSFILE_DESCRIPTOR_H
#define ALBEDO_CLASSFILE_DESCRIPTOR_H

#include "parser/declaration.h"

/* `separator` is '/' for a name as a class file stores it, and '.' for a binary name. */
bool is_valid_class_name(StringView name, char separator);
bool is_valid_field_name(StringView name);

/* Accepts <init> and <clinit>. */
bool is_valid_method_name(StringView name);

bool is_valid_field_descriptor(StringView descriptor);
bool is_valid_method_descriptor(StringView descriptor);

/* The letter of the primitive type `name`. */
char descriptor_get_primitive_tag(StringView name);

/* Each requires a valid descriptor, or "V" for a type, with dots in place of its slashes. The results borrow it. */
TypeSyntax descriptor_parse_type(StringView descriptor);

/* Sets the kind, the name and the types of `*member`, and clears the rest. */
void descriptor_parse_member(StringView name, StringView descriptor, MemberSyntax *member);

#endif
