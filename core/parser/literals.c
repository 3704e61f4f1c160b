/* Java's literals. They are not tokens: each rule here scans the source from the current token, and resumes the lexer
   after the literal. */
#include "parser/java_syntax.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

static constexpr size_t MAX_NUMBER_BYTES = 400; /* the largest double has 309 digits */

static const char *get_source_end(const Lexer *lexer) { return lexer->source.bytes + lexer->source.length; }
static bool is_one_of(char byte, const char *set) { return byte && strchr(set, byte); }

static void resume_at(Lexer *lexer, const char *cursor) {
  lexer->token.text = (StringView){cursor, 0};
  lexer_advance(lexer);
}

/* Reads at most `max_count` digits, and returns how many there were. */
static int read_digits(const char **cursor, const char *end, unsigned base, int max_count, uint32_t *value) {
  int count = 0;
  for (*value = 0; count < max_count && *cursor < end; count++, ++*cursor) {
    char byte = **cursor;
    unsigned digit = is_one_of(byte, "0123456789")     ? (unsigned)(byte - '0')
                     : is_one_of(byte, "abcdefABCDEF") ? (unsigned)((byte | ' ') - 'a' + 10)
                                                       : base;
    if (digit >= base) break;
    *value = *value * base + digit;
  }
  return count;
}

/* `*cursor` follows the backslash. */
static bool read_escape(const char **cursor, const char *end, uint32_t *character) {
  static const char letters[] = "btnfrs\"'\\", meanings[] = "\b\t\n\f\r \"'\\";
  if (*cursor == end) return false;
  if (is_one_of(**cursor, letters)) {
    *character = (uint8_t)meanings[strchr(letters, *(*cursor)++) - letters];
    return true;
  }
  if (**cursor != 'u') return read_digits(cursor, end, 8, **cursor <= '3' ? 3 : 2, character) > 0;
  ++*cursor;
  return read_digits(cursor, end, 16, 4, character) == 4;
}

static Status read_character(Lexer *lexer, const char **cursor, uint32_t *character) {
  const char *end = get_source_end(lexer);
  if (*cursor == end) return LEXER_FAIL(lexer, "a string or a character is not closed");
  size_t length = lexer_decode(*cursor, end, character);
  if (!length) return LEXER_FAIL(lexer, "it is not valid UTF-8");
  *cursor += length;
  if (*character != '\\' || read_escape(cursor, end, character)) return ALBEDO_OK;
  return LEXER_FAIL(lexer, "a backslash starts none of Java's escape sequences");
}

static bool is_at_byte(const Lexer *lexer, const char *cursor, char byte) {
  return cursor < get_source_end(lexer) && *cursor == byte;
}

static char *encode_utf8(char *out, uint32_t character) {
  static const uint8_t lead_bytes[] = {0, 0xc0, 0xe0, 0xf0};
  int trailing_count = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
  *out++ = (char)(lead_bytes[trailing_count] | character >> (6 * trailing_count));
  while (trailing_count--) *out++ = (char)(0x80 | ((character >> (6 * trailing_count)) & 0x3f));
  return out;
}

/* `text` has room for the rest of the source, since no escape is shorter than its UTF-8. */
static Status decode_string(Lexer *lexer, char *text) {
  const char *cursor = lexer->token.text.bytes + 1;
  char *out = text;
  while (!is_at_byte(lexer, cursor, '"')) {
    uint32_t character, low;
    TRY(read_character(lexer, &cursor, &character));
    const char *after_pair = cursor;
    bool is_high_surrogate = character >> 10 == 0xd800 >> 10;
    if (is_high_surrogate && !read_character(lexer, &after_pair, &low) && low >> 10 == 0xdc00 >> 10) {
      character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
      cursor = after_pair;
    }
    out = encode_utf8(out, character);
  }
  attributes_write_string(lexer->writer, (StringView){text, (size_t)(out - text)});
  resume_at(lexer, cursor + 1);
  return ALBEDO_OK;
}

static Status parse_string(Lexer *lexer) {
  char *text = malloc((size_t)(get_source_end(lexer) - lexer->token.text.bytes));
  Status status = text ? decode_string(lexer, text) : SET_NO_MEMORY_ERROR(lexer->error);
  free(text);
  return status;
}

static Status parse_character(Lexer *lexer) {
  const char *cursor = lexer->token.text.bytes + 1;
  uint32_t character;
  TRY(read_character(lexer, &cursor, &character));
  if (character > UINT16_MAX || !is_at_byte(lexer, cursor, '\''))
    return LEXER_FAIL(lexer, "single quotes hold one UTF-16 code unit; a string has double quotes");
  attributes_write_integer(lexer->writer, ELEMENT_CHAR, character);
  resume_at(lexer, cursor + 1);
  return ALBEDO_OK;
}

static bool has_prefix(const char *digits, const char *letters) {
  return digits[0] == '0' && is_one_of(digits[1], letters);
}

/* Copies the number without its underscores, and advances past it. */
static Status scan_number(Lexer *lexer, char digits[static MAX_NUMBER_BYTES]) {
  const char *cursor = lexer->token.text.bytes;
  size_t length = 0;
  for (; cursor < get_source_end(lexer); cursor++) {
    bool follows_exponent = length && is_one_of(digits[length - 1], has_prefix(digits, "xX") ? "pP" : "eE");
    if (!is_one_of(*cursor, "0123456789abcdefABCDEFxXpPlL._") && !(follows_exponent && is_one_of(*cursor, "+-"))) break;
    if (length + 1 == MAX_NUMBER_BYTES) return LEXER_FAIL(lexer, "a number has under %zu digits", MAX_NUMBER_BYTES);
    if (*cursor != '_') digits[length++] = *cursor;
  }
  if (!length) return LEXER_UNEXPECTED(lexer, "a number");
  resume_at(lexer, cursor);
  return ALBEDO_OK;
}

static bool write_float(AttributeWriter *writer, const char *digits, bool is_negative) {
  locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t){}); /* the host's may have a decimal comma */
  if (!locale) return false;
  char *suffix;
  double value = strtod_l(digits, &suffix, locale);
  bool is_single = is_one_of(*suffix, "fF");
  if (is_single) value = strtof_l(digits, &suffix, locale);
  freelocale(locale);
  attributes_write_float(writer, is_single ? ELEMENT_FLOAT : ELEMENT_DOUBLE, is_negative ? -value : value);
  return suffix > digits && isfinite(value) && !suffix[is_one_of(*suffix, "fFdD")];
}

/* As in Java, a number that is not decimal may give the sign bit. */
static bool write_integer(AttributeWriter *writer, const char *digits, bool is_negative) {
  bool is_binary = has_prefix(digits, "bB"), is_decimal = digits[0] != '0';
  const char *start = is_binary ? digits + 2 : digits;
  char *suffix;
  errno = 0;
  uint64_t magnitude = strtoull(start, &suffix, is_binary ? 2 : 0);
  bool has_suffix = is_one_of(*suffix, "lL");
  if (errno || suffix == start || suffix[has_suffix] || (is_decimal && magnitude > (uint64_t)INT64_MAX + is_negative))
    return false;
  int64_t value = (int64_t)(is_negative ? -magnitude : magnitude);
  if (!has_suffix && !is_decimal && magnitude <= UINT32_MAX) value = (int32_t)value;
  attributes_write_integer(writer, has_suffix || value != (int32_t)value ? ELEMENT_LONG : ELEMENT_INT, value);
  return true;
}

[[gnu::noinline]] static Status parse_number(Lexer *lexer) {
  bool is_negative = lexer_accept(lexer, '-');
  if (!is_negative) lexer_accept(lexer, '+');
  if (lexer->token.kind != TOKEN_NUMBER && lexer->token.kind != '.') return LEXER_UNEXPECTED(lexer, "a number");
  char digits[MAX_NUMBER_BYTES] = "";
  TRY(scan_number(lexer, digits));
  bool is_float = strpbrk(digits, has_prefix(digits, "xX") ? "pP" : ".eEfFdD");
  if ((is_float ? write_float : write_integer)(lexer->writer, digits, is_negative)) return ALBEDO_OK;
  return LEXER_FAIL(lexer, "'%s' is not a number, or is out of range", digits);
}

static bool is_at_word(const Lexer *lexer, const char *word) {
  return string_view_equals(lexer->token.text, string_view_of(word));
}

bool is_at_literal(const Lexer *lexer) {
  int kind = lexer->token.kind;
  return kind == TOKEN_NUMBER || is_one_of((char)kind, "\"'+-.") || is_at_word(lexer, "true") ||
         is_at_word(lexer, "false");
}

Status parse_literal(Lexer *lexer) {
  if (lexer->token.kind == '"') return parse_string(lexer);
  if (lexer->token.kind == '\'') return parse_character(lexer);
  if (lexer->token.kind != TOKEN_NAME) return parse_number(lexer);
  attributes_write_integer(lexer->writer, ELEMENT_BOOLEAN, is_at_word(lexer, "true"));
  lexer_advance(lexer);
  return ALBEDO_OK;
}
