/* Annotations and their values. A value's type is not known here: a name is encoded as an enum constant, with whatever
   qualifies it as its type. */
#include "parser/java_syntax.h"

static Status parse_value(Lexer *lexer, int depth);

bool is_at_annotation(const Lexer *lexer) {
  if (lexer->token.kind != '@') return false;
  Lexer lookahead = *lexer;
  lexer_advance(&lookahead);
  return lexer_get_keyword(&lookahead) != KEYWORD_INTERFACE;
}

static bool is_at_element_name(const Lexer *lexer) {
  Lexer lookahead = *lexer;
  return !lexer->token.qualified && lexer_accept(&lookahead, TOKEN_NAME) && lookahead.token.kind == '=';
}

static Status parse_elements(Lexer *lexer, int depth) {
  if (!is_at_element_name(lexer)) {
    attributes_write_string(lexer->writer, string_view_of("value"));
    return parse_value(lexer, depth);
  }
  do {
    if (!is_at_element_name(lexer)) return LEXER_UNEXPECTED(lexer, "an element's name and '='");
    attributes_write_string(lexer->writer, lexer->token.text);
    lexer_advance(lexer);
    lexer_advance(lexer);
    TRY(parse_value(lexer, depth));
  } while (lexer_accept(lexer, ','));
  return ALBEDO_OK;
}

static Status parse_annotation(Lexer *lexer, int depth) {
  StringView name;
  lexer_advance(lexer);
  TRY(lexer_take_class_name(lexer, &name));
  attributes_begin_annotation(lexer->writer, name);
  if (lexer_accept(lexer, '(')) {
    if (lexer->token.kind != ')') TRY(parse_elements(lexer, depth + 1));
    if (!lexer_accept(lexer, ')')) return LEXER_UNEXPECTED(lexer, "')'");
  }
  attributes_end(lexer->writer);
  return ALBEDO_OK;
}

static Status parse_array(Lexer *lexer, int depth) {
  attributes_begin_array(lexer->writer);
  while (lexer->token.kind != '}') {
    TRY(parse_value(lexer, depth + 1));
    if (!lexer_accept(lexer, ',')) break;
  }
  attributes_end(lexer->writer);
  return lexer_accept(lexer, '}') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "',' or '}'");
}

/* The rest of `int[].class`. */
[[gnu::noinline]] static Status parse_array_class(Lexer *lexer, StringView element) {
  char name[MAX_NAME_BYTES + 2 * MAX_DIMENSIONS], *end = mempcpy(name, element.bytes, element.length);
  for (int dimensions = 1; lexer_accept(lexer, '['); dimensions++) {
    if (dimensions > MAX_DIMENSIONS) return LEXER_FAIL(lexer, "an array has at most %d dimensions", MAX_DIMENSIONS);
    if (!lexer_accept(lexer, ']')) return LEXER_UNEXPECTED(lexer, "']'");
    end = mempcpy(end, "[]", 2);
  }
  if (!lexer_accept(lexer, '.') || !lexer_accept_keyword(lexer, KEYWORD_CLASS))
    return LEXER_UNEXPECTED(lexer, "'.class'");
  attributes_write_class(lexer->writer, (StringView){name, (size_t)(end - name)});
  return ALBEDO_OK;
}

static Status parse_named_value(Lexer *lexer) {
  StringView name;
  TRY(lexer_take_name(lexer, KEYWORD_VOID, "a value", &name));
  if (lexer->token.kind == '[') return parse_array_class(lexer, name);
  if (string_view_equals(name, string_view_of("null"))) return LEXER_FAIL(lexer, "a value cannot be null");
  const char *dot = memrchr(name.bytes, '.', name.length), *last = dot ? dot + 1 : name.bytes;
  StringView qualifier = {name.bytes, dot ? (size_t)(dot - name.bytes) : 0};
  StringView constant = {last, (size_t)(name.bytes + name.length - last)};
  if (string_view_equals(constant, string_view_of("class")))
    attributes_write_class(lexer->writer, qualifier);
  else
    attributes_write_enum(lexer->writer, qualifier, constant);
  return ALBEDO_OK;
}

static Status parse_value(Lexer *lexer, int depth) {
  if (depth > MAX_ANNOTATION_DEPTH) return LEXER_FAIL(lexer, "annotations nest at most %d deep", MAX_ANNOTATION_DEPTH);
  if (lexer->token.kind == '@') return parse_annotation(lexer, depth);
  if (lexer_accept(lexer, '{')) return parse_array(lexer, depth);
  return is_at_literal(lexer) ? parse_literal(lexer) : parse_named_value(lexer);
}

Status parse_element_value(Lexer *lexer) { return parse_value(lexer, 1); }

Status parse_annotated_modifiers(Lexer *lexer, unsigned *modifiers) {
  for (;;) {
    TRY(lexer_add_modifiers(lexer, modifiers));
    if (!is_at_annotation(lexer)) return ALBEDO_OK;
    TRY(parse_annotation(lexer, 0));
  }
}

Status skip_annotations(Lexer *lexer) {
  if (lexer->token.kind != '@') return ALBEDO_OK;
  AttributeWriter discarded = {}, *writer = lexer->writer;
  Status status = ALBEDO_OK;
  for (lexer->writer = &discarded; !status && lexer->token.kind == '@';) status = parse_annotation(lexer, 0);
  lexer->writer = writer;
  attributes_free(&discarded);
  return status;
}
