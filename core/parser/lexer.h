/* The lexer, private to the declaration parser. lexer_advance never fails: invalid input becomes a token that no rule
   accepts, and LEXER_UNEXPECTED reports the cause. */
#ifndef ALBEDO_PARSER_LEXER_H
#define ALBEDO_PARSER_LEXER_H

#include "parser/declaration.h"

/* Any other token is one ASCII character, and its kind is that character. */
enum TokenKind : uint8_t {
  TOKEN_END = 128,
  TOKEN_NAME, /* identifiers joined by dots */
  TOKEN_NUMBER,
  TOKEN_ELLIPSIS,
  TOKEN_OPEN_COMMENT,
  TOKEN_INVALID, /* a character that no name may hold, or a byte that is not UTF-8 */
};

/* The meaning of an unqualified name. The order is significant: a later kind is valid in fewer positions. */
typedef enum KeywordKind : uint8_t {
  KEYWORD_PLAIN,
  /* From here on, not the name of a class. */
  KEYWORD_ALBEDO_TYPE,
  KEYWORD_REF,
  KEYWORD_STRUCT,
  KEYWORD_RECORD,
  KEYWORD_FOREIGN, /* a C or Java spelling that has another name in Albedo */
  /* From here on, reserved by Java: not the name of anything. */
  KEYWORD_PRIMITIVE,
  KEYWORD_VOID,
  KEYWORD_CONST,
  KEYWORD_MODIFIER,
  KEYWORD_CLASS,
  KEYWORD_INTERFACE,
  KEYWORD_ENUM,
  KEYWORD_EXTENDS,
  KEYWORD_IMPLEMENTS,
  KEYWORD_THROWS,
  KEYWORD_THIS,
} KeywordKind;

typedef struct Keyword {
  StringView text;
  KeywordKind kind;
  unsigned modifier; /* the Modifier flag of a KEYWORD_MODIFIER, and otherwise 0 */
  const char *hint;  /* the error message if the keyword is unexpected; may be nullptr */
} Keyword;

typedef struct Token {
  int kind;       /* a TokenKind or an ASCII character */
  bool qualified; /* a name with dots */
  StringView text;
  const Keyword *keyword; /* never nullptr */
} Token;

typedef struct Lexer {
  Token token; /* the next one to be parsed */
  StringView source;
  const char *subject; /* the description of `source` in error messages */
  Error *error;
  AttributeWriter *writer;                                  /* see java_syntax.h */
  StringView class_type_parameters, method_type_parameters; /* in scope, as source text */
} Lexer;

/* Returns a KEYWORD_PLAIN entry if `text`, which is not empty, is not a keyword. */
const Keyword *keyword_find(StringView text);

void lexer_start(Lexer *lexer, StringView source, const char *subject, Error *error);
void lexer_advance(Lexer *lexer);

/* Decodes the UTF-8 character at `cursor`. Returns its length, or 0 if it is malformed. */
size_t lexer_decode(const char *cursor, const char *end, uint32_t *character);
bool lexer_is_visible(uint32_t character);

[[gnu::cold]] PRINTF_LIKE(2) void lexer_report_error(const Lexer *lexer, const char *format, ...);
[[gnu::cold]] void lexer_report_unexpected_token(const Lexer *lexer, const char *expected);

/* Macros for the same reason as FORMAT_ERROR. */
#define LEXER_FAIL(lexer, ...) (lexer_report_error((lexer), __VA_ARGS__), (Status)ALBEDO_CLASS_FORMAT)
#define LEXER_UNEXPECTED(lexer, expected)                                                                              \
  (lexer_report_unexpected_token((lexer), (expected)), (Status)ALBEDO_CLASS_FORMAT)

static inline KeywordKind lexer_get_keyword(const Lexer *lexer) { return lexer->token.keyword->kind; }

static inline bool lexer_accept(Lexer *lexer, int kind) {
  if (lexer->token.kind != kind) return false;
  lexer_advance(lexer);
  return true;
}

static inline bool lexer_accept_keyword(Lexer *lexer, KeywordKind kind) {
  return lexer_get_keyword(lexer) == kind && lexer_accept(lexer, TOKEN_NAME);
}

static inline Status lexer_check_length(const Lexer *lexer, StringView name) {
  return name.length <= MAX_NAME_BYTES ? ALBEDO_OK : LEXER_FAIL(lexer, "a name has at most %d bytes", MAX_NAME_BYTES);
}

/* Consumes a name whose KeywordKind is less than `limit`. */
static inline Status lexer_take_name(Lexer *lexer, KeywordKind limit, const char *expected, StringView *name) {
  if (lexer->token.kind != TOKEN_NAME || lexer_get_keyword(lexer) >= limit) return LEXER_UNEXPECTED(lexer, expected);
  *name = lexer->token.text;
  lexer_advance(lexer);
  return lexer_check_length(lexer, *name);
}

static inline Status lexer_take_class_name(Lexer *lexer, StringView *name) {
  return lexer_take_name(lexer, KEYWORD_ALBEDO_TYPE, "a class name", name);
}

static inline Status lexer_add_modifiers(Lexer *lexer, unsigned *modifiers) {
  for (; lexer_get_keyword(lexer) == KEYWORD_MODIFIER; lexer_advance(lexer)) {
    unsigned modifier = lexer->token.keyword->modifier;
    if (*modifiers & modifier)
      return LEXER_FAIL(lexer, "the modifier '%.*s' is repeated", STRING_VIEW_ARGS(lexer->token.text));
    *modifiers |= modifier;
  }
  return ALBEDO_OK;
}

static inline Status lexer_take_modifiers(Lexer *lexer, unsigned *modifiers) {
  *modifiers = 0;
  return lexer_add_modifiers(lexer, modifiers);
}

/* The end of a declaration, which may have a semicolon. */
static inline Status lexer_finish(Lexer *lexer) {
  if (lexer_accept(lexer, ';') && lexer->token.kind == TOKEN_NAME)
    return LEXER_FAIL(lexer, "each declaration needs a string of its own");
  return lexer->token.kind == TOKEN_END ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "the end");
}

#endif
