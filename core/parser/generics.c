/* Erases generic syntax. A list of type parameters is kept as text, and parsed again to look up a name. */
#include "parser/java_syntax.h"

static constexpr int MAX_TYPE_NESTING = 64;
static constexpr size_t MAX_TYPE_PARAMETERS_BYTES = 4096;

static Status skip_type_arguments(Lexer *lexer, int depth);

static Status parse_reference_type(Lexer *lexer, int depth, TypeSyntax *type) {
  StringView *name = &type->name;
  TRY(skip_annotations(lexer));
  bool is_primitive = lexer_get_keyword(lexer) == KEYWORD_PRIMITIVE || lexer_get_keyword(lexer) == KEYWORD_ALBEDO_TYPE;
  TRY(lexer_take_name(lexer, is_primitive ? KEYWORD_VOID : KEYWORD_ALBEDO_TYPE, "a class name", name));
  if (is_primitive && lexer->token.kind != '[')
    return LEXER_FAIL(lexer, "a type argument or a bound is a reference type, not %.*s", STRING_VIEW_ARGS(*name));
  TRY(skip_type_arguments(lexer, depth));
  for (; lexer_accept(lexer, '['); type->dimensions++)
    if (!lexer_accept(lexer, ']')) return LEXER_UNEXPECTED(lexer, "']'");
  return ALBEDO_OK;
}

static Status skip_type_arguments(Lexer *lexer, int depth) {
  if (!lexer_accept(lexer, '<')) return ALBEDO_OK;
  if (depth == MAX_TYPE_NESTING) return LEXER_FAIL(lexer, "type arguments nest at most %d deep", MAX_TYPE_NESTING);
  do {
    TRY(skip_annotations(lexer));
    bool has_type =
        !lexer_accept(lexer, '?') || lexer_accept_keyword(lexer, KEYWORD_EXTENDS) || lexer_accept_word(lexer, "super");
    if (has_type) TRY(parse_reference_type(lexer, depth + 1, &(TypeSyntax){}));
  } while (lexer_accept(lexer, ','));
  return lexer_accept(lexer, '>') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "',' or '>'");
}

static Status parse_generic_class_name(Lexer *lexer, StringView *name) {
  TRY(lexer_take_class_name(lexer, name));
  return skip_type_arguments(lexer, 0);
}

/* `*bound` is the first bound, which is the erasure. */
static Status parse_type_parameter(Lexer *lexer, StringView *name, StringView *bound) {
  TRY(skip_annotations(lexer));
  if (lexer->token.qualified) return LEXER_FAIL(lexer, "the name of a type parameter has no dots");
  TRY(lexer_take_name(lexer, KEYWORD_ALBEDO_TYPE, "a type parameter", name));
  *bound = string_view_of("java.lang.Object");
  if (!lexer_accept_keyword(lexer, KEYWORD_EXTENDS)) return ALBEDO_OK;
  TRY(skip_annotations(lexer));
  TRY(parse_generic_class_name(lexer, bound));
  while (lexer_accept(lexer, '&')) TRY(parse_generic_class_name(lexer, &(StringView){}));
  return ALBEDO_OK;
}

Status parse_type_parameters(Lexer *lexer, StringView *text) {
  const char *start = lexer->token.text.bytes;
  *text = (StringView){};
  if (!lexer_accept(lexer, '<')) return ALBEDO_OK;
  int count = 0;
  do {
    if (++count > MAX_TYPE_VARIABLES)
      return LEXER_FAIL(lexer, "a list has at most %d type parameters", MAX_TYPE_VARIABLES);
    TRY(parse_type_parameter(lexer, &(StringView){}, &(StringView){}));
  } while (lexer_accept(lexer, ','));
  *text = (StringView){start, (size_t)(lexer->token.text.bytes - start)};
  if (text->length > MAX_TYPE_PARAMETERS_BYTES)
    return LEXER_FAIL(lexer, "a list of type parameters has at most %zu bytes", MAX_TYPE_PARAMETERS_BYTES);
  return lexer_accept(lexer, '>') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "',' or '>'");
}

/* If `type_parameters` declares `*name`, replaces that with its bound and returns 1 + its index. Otherwise returns 0.
 */
static int replace_with_bound(StringView type_parameters, Error *error, StringView *name) {
  if (!type_parameters.length) return 0;
  Lexer lexer;
  lexer_start(&lexer, type_parameters, "type parameters", error);
  StringView declared, bound;
  for (int position = 1;
       (lexer_accept(&lexer, '<') || lexer_accept(&lexer, ',')) && !parse_type_parameter(&lexer, &declared, &bound);
       position++) {
    if (!string_view_equals(declared, *name)) continue;
    *name = bound;
    return position;
  }
  return 0;
}

static Status erase_type_variable(Lexer *lexer, TypeSyntax *type) {
  StringView scopes[] = {lexer->method_type_parameters, lexer->class_type_parameters};
  for (int scope = 0, step_count = 0; scope < 2; scope++)
    for (int position; (position = replace_with_bound(scopes[scope], lexer->error, &type->name));) {
      if (scope == 1 && !type->type_variable) type->type_variable = (uint8_t)position;
      if (++step_count > MAX_TYPE_NESTING)
        return LEXER_FAIL(lexer, "the bounds of %.*s are cyclic, or chain over %d type parameters",
                          STRING_VIEW_ARGS(type->name), MAX_TYPE_NESTING);
    }
  return ALBEDO_OK;
}

Status erase_type(Lexer *lexer, TypeSyntax *type) {
  TRY(erase_type_variable(lexer, type));
  return skip_type_arguments(lexer, 0);
}

Status parse_supertype(Lexer *lexer, int interface_index, StringView *name) {
  TRY(lexer_take_class_name(lexer, name));
  if (!lexer_accept(lexer, '<')) return ALBEDO_OK;
  attributes_write_integer(lexer->writer, ELEMENT_INT, interface_index);
  attributes_begin_array(lexer->writer);
  do {
    TypeSyntax argument = {};
    TRY(parse_reference_type(lexer, 1, &argument));
    TRY(erase_type_variable(lexer, &argument));
    attributes_write_string(lexer->writer, argument.name);
    attributes_write_integer(lexer->writer, ELEMENT_INT, argument.dimensions);
    attributes_write_integer(lexer->writer, ELEMENT_INT, argument.type_variable);
  } while (lexer_accept(lexer, ','));
  attributes_end(lexer->writer);
  return lexer_accept(lexer, '>') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "',' or '>'");
}
