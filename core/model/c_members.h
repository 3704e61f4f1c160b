/* Members that are declared in the C dialect: the fields of structs, imported functions and callbacks. */
#ifndef ALBEDO_MODEL_C_MEMBERS_H
#define ALBEDO_MODEL_C_MEMBERS_H

#include "model/member.h"
#include "parser/c_declaration.h"

/* The name that a function gets if its declaration has none. */
extern const char UNNAMED_FUNCTION[];

/* Parses `text` as C, into `*syntax`, which Java's grammar has just filled with the result `java_status`. That result
   stands for C_USAGE_NONE, for the methods and static fields of a struct, and for syntax that only Java has. */
[[nodiscard]] Status c_member_reparse(Universe *universe, StringView text, CUsage usage, Status java_status,
                                      ExpansionBuffer *buffer, MemberSyntax *syntax);

/* Completes a new field from its syntax. */
[[nodiscard]] Status c_field_initialize(Field *field, const MemberSyntax *syntax);

/* `field` is an anonymous struct or union, and the last member of its owner. Adds a promoted field for each public
   field of its type. Runs hooks. */
[[nodiscard]] Status c_field_promote_members(Field *field);

/* Whether two instance fields of a struct that is laid out share a bit. */
bool fields_overlap(const Field *left, const Field *right);

/* Fails unless a value of the type of `field` lies at its offset, where C may then read and write it. */
[[nodiscard]] Status field_check_has_offset(const Field *field);

/* A C pointer to a primitive or to an opaque type is a `pointer`, and one to a struct is a `ref`. `const char *` is a
   String and `char **` a String[], except in a field. `pointer_kind` lets each take what the others do.

   Initializes `use`, and resolves it if it points to a `primitive`. That is nullptr for a named type. */
void c_pointer_initialize(const Class *primitive, const TypeSyntax *syntax, TypeReference *use);

/* Resolves a C pointer to a named type. `pointee` is nullptr if no loader has that. */
void c_pointer_resolve(const Universe *universe, TypeReference *use, Class *pointee);

/* Whether `field` reads as a Lua string. In a union it does not, since its bytes may be another member's. */
static inline bool field_is_c_string(const Field *field) {
  return field->member.type.pointee == PRIMITIVE_CHAR && !field->is_union_member;
}

#endif
