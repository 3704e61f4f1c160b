/* The rules that headers and members share, private to the declaration parser. Those that parse annotations and values
   encode them with `lexer->writer`. */
#ifndef ALBEDO_PARSER_JAVA_SYNTAX_H
#define ALBEDO_PARSER_JAVA_SYNTAX_H

#include "parser/lexer.h"

/* A contextual keyword. */
static inline bool lexer_accept_word(Lexer *lexer, const char *word) {
  return string_view_equals(lexer->token.text, string_view_of(word)) && lexer_accept(lexer, TOKEN_NAME);
}

/* generics.c */

/* An optional `<T extends Bound, U>`. `*text` is empty if there is none. */
[[nodiscard]] Status parse_type_parameters(Lexer *lexer, StringView *text);

/* A class name and its type arguments. If it has any, writes `interface_index`, which is -1 for the superclass, and an
   array with three elements for each argument: the `name`, `dimensions` and `type_variable` of its erasure. */
[[nodiscard]] Status parse_supertype(Lexer *lexer, int interface_index, StringView *name);

/* Follows the name of `type`: replaces a type variable with its bound, and skips the type arguments. */
[[nodiscard]] Status erase_type(Lexer *lexer, TypeSyntax *type);

/* annotation_syntax.c */

/* False at `@interface`. */
bool is_at_annotation(const Lexer *lexer);

/* Modifiers and annotations, in any order. The annotations become elements of whatever the writer has open. Adds to
   `*modifiers`. */
[[nodiscard]] Status parse_annotated_modifiers(Lexer *lexer, unsigned *modifiers);

/* For type annotations, which reflection on a declaration does not show. */
[[nodiscard]] Status skip_annotations(Lexer *lexer);

[[nodiscard]] Status parse_element_value(Lexer *lexer);

/* literals.c */

bool is_at_literal(const Lexer *lexer);
[[nodiscard]] Status parse_literal(Lexer *lexer);

/* member_declaration.c */

/* From after the opening parenthesis. Writes the parameters' attributes. */
[[nodiscard]] Status parse_parameters(Lexer *lexer, MemberSyntax *member);

#endif
