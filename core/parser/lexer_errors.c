/* Syntax error messages. A message is always one line of valid UTF-8. */
#include "parser/lexer.h"

#include <stdarg.h>
#include <stdio.h>

static constexpr size_t MAX_QUOTED_BYTES = 300; /* leaves most of a message for the cause */

typedef struct Quotation {
  char text[MAX_QUOTED_BYTES + sizeof "\\xff" + sizeof "..."];
} Quotation;

static const char *quote_text(StringView text, Quotation *quotation) {
  const char *cursor = text.bytes, *end = cursor + text.length;
  char *out = quotation->text;
  while (cursor < end && out < quotation->text + MAX_QUOTED_BYTES) {
    uint32_t character;
    size_t length = lexer_decode(cursor, end, &character);
    if (length && lexer_is_visible(character)) {
      out = mempcpy(out, cursor, length);
      cursor += length;
    } else if (*cursor >= '\t' && *cursor <= '\r') {
      *out++ = ' ';
      cursor++;
    } else {
      out += snprintf(out, sizeof "\\xff", "\\x%02x", (uint8_t)*cursor++);
    }
  }
  snprintf(out, sizeof "...", "%s", cursor < end ? "..." : "");
  return quotation->text;
}

void lexer_report_error(const Lexer *lexer, const char *format, ...) {
  char cause[ERROR_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  Quotation source;
  error_format(lexer->error, "bad %s \"%s\": %s", lexer->subject, quote_text(lexer->source, &source), cause);
}

/* Returns the hint for a token of unsupported Java or C syntax, or nullptr. */
static const char *get_token_hint(const Token *token) {
  switch (token->kind) {
  case '=':
    return "an initialiser is not part of a declaration; give the value as the field's body, as in {\"int x\", 5}";
  case '{':
  case '}': return "braces are not part of a declaration; give members and bodies beside it";
  case '*':
  case '&': return "C's pointer syntax is not supported; write String for char *, and else an array, ref or pointer";
  case '.': return "a dot must stand between two identifiers, with no space around it";
  case '/': return "the parts of a name are joined by dots, not slashes";
  case TOKEN_OPEN_COMMENT: return "a comment is not closed";
  default: return token->keyword->hint;
  }
}

void lexer_report_unexpected_token(const Lexer *lexer, const char *expected) {
  const Token *token = &lexer->token;
  const char *hint = get_token_hint(token);
  Quotation found;
  uint32_t character;
  if (hint)
    lexer_report_error(lexer, "%s", hint);
  else if (token->kind == TOKEN_END)
    lexer_report_error(lexer, "expected %s, but it ends", expected);
  else if (token->kind != TOKEN_INVALID)
    lexer_report_error(lexer, "expected %s, found %s'%s'", expected, lexer_get_keyword(lexer) ? "the keyword " : "",
                       quote_text(token->text, &found));
  else if (lexer_decode(token->text.bytes, lexer->source.bytes + lexer->source.length, &character))
    lexer_report_error(lexer, "expected %s, found the character U+%04X", expected, character);
  else
    lexer_report_error(lexer, "it is not valid UTF-8");
}
