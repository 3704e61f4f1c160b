#include "parser/lexer.h"

#include "base/ascii.h"

typedef enum CharacterClass : uint8_t {
  CHARACTER_NAME,
  CHARACTER_SPACE,
  CHARACTER_SYMBOL,
  CHARACTER_INVISIBLE
} CharacterClass;

/* The non-ASCII characters that a name cannot contain, ascending: the spaces, punctuation and control characters that
   are common in pasted text. The JVM allows them all. */
static const struct {
  uint32_t first, last;
  CharacterClass class;
} non_name_ranges[] = {
    {0x0080, 0x009f, CHARACTER_INVISIBLE}, {0x00a0, 0x00a0, CHARACTER_SPACE},     {0x00a1, 0x00a1, CHARACTER_SYMBOL},
    {0x00a6, 0x00a9, CHARACTER_SYMBOL},    {0x00ab, 0x00ac, CHARACTER_SYMBOL},    {0x00ad, 0x00ad, CHARACTER_INVISIBLE},
    {0x00ae, 0x00b4, CHARACTER_SYMBOL},    {0x00b6, 0x00b9, CHARACTER_SYMBOL},    {0x00bb, 0x00bf, CHARACTER_SYMBOL},
    {0x00d7, 0x00d7, CHARACTER_SYMBOL},    {0x00f7, 0x00f7, CHARACTER_SYMBOL},    {0x1680, 0x1680, CHARACTER_SPACE},
    {0x2000, 0x200b, CHARACTER_SPACE},     {0x200e, 0x200f, CHARACTER_INVISIBLE}, {0x2010, 0x2027, CHARACTER_SYMBOL},
    {0x2028, 0x2029, CHARACTER_SPACE},     {0x202a, 0x202e, CHARACTER_INVISIBLE}, {0x202f, 0x202f, CHARACTER_SPACE},
    {0x2030, 0x203e, CHARACTER_SYMBOL},    {0x205f, 0x205f, CHARACTER_SPACE},     {0x2060, 0x206f, CHARACTER_INVISIBLE},
    {0x3000, 0x3000, CHARACTER_SPACE},     {0x3001, 0x3003, CHARACTER_SYMBOL},    {0xfeff, 0xfeff, CHARACTER_SPACE},
    {0xff08, 0xff0f, CHARACTER_SYMBOL},    {0xff1a, 0xff20, CHARACTER_SYMBOL},    {0xff3b, 0xff3e, CHARACTER_SYMBOL},
    {0xfff9, 0xffff, CHARACTER_INVISIBLE},
};

static CharacterClass classify_character(uint32_t character) {
  for (size_t i = 0; i < sizeof non_name_ranges / sizeof *non_name_ranges && non_name_ranges[i].first <= character; i++)
    if (character <= non_name_ranges[i].last) return non_name_ranges[i].class;
  return CHARACTER_NAME;
}

bool lexer_is_visible(uint32_t character) {
  return character >= ' ' && character != 0x7f && classify_character(character) != CHARACTER_INVISIBLE;
}

size_t lexer_decode(const char *cursor, const char *end, uint32_t *character) {
  ASSERT(cursor < end);
  static const uint32_t minimum_values[] = {0, 0, 0x80, 0x800, 0x10000}; /* by length: below it the form is overlong */
  uint32_t value;
  size_t length = utf8_decode(cursor, end, &value);
  *character = (uint8_t)*cursor;
  if (value < minimum_values[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return 0;
  *character = value;
  return length;
}

/* Returns the length of the non-ASCII character at `cursor` if it is of `class`, and 0 otherwise. */
[[gnu::noinline]] static size_t match_non_ascii(const char *cursor, const char *end, CharacterClass class) {
  uint32_t character;
  size_t length = lexer_decode(cursor, end, &character);
  return length && classify_character(character) == class ? length : 0;
}

static bool is_non_ascii(char byte) { return (uint8_t)byte >= 0x80; }

static const bool is_identifier_byte[256] = {
    ['$'] = 1, ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['_'] = 1, ['a' ... 'z'] = 1};

static inline const char *skip_identifier_characters(const char *cursor, const char *end) {
  for (;;) {
    while (cursor < end && is_identifier_byte[(uint8_t)*cursor]) cursor++;
    size_t length = UNLIKELY(cursor < end && is_non_ascii(*cursor)) ? match_non_ascii(cursor, end, CHARACTER_NAME) : 0;
    if (!length) return cursor;
    cursor += length;
  }
}

/* The end of the longest run of identifiers joined by single dots. */
static inline const char *skip_name(const char *cursor, const char *end, bool *qualified) {
  for (const char *identifier = cursor;; identifier = cursor + 1) {
    if (identifier == end || is_digit(*identifier)) return cursor;
    const char *after = skip_identifier_characters(identifier, end);
    if (after == identifier) return cursor;
    *qualified = identifier != cursor;
    cursor = after;
    if (cursor == end || *cursor != '.') return cursor;
  }
}

/* Stops at a comment that is never closed. */
static inline const char *skip_space(const char *cursor, const char *end) {
  while (cursor < end) {
    size_t length = 0;
    if (*cursor == ' ' || (*cursor >= '\t' && *cursor <= '\r')) {
      length = 1;
    } else if (UNLIKELY(is_non_ascii(*cursor))) {
      length = match_non_ascii(cursor, end, CHARACTER_SPACE);
    } else if (UNLIKELY(*cursor == '/') && end - cursor >= 2) {
      const char *closing = cursor[1] == '*' ? memmem(cursor + 2, (size_t)(end - cursor - 2), "*/", 2) : nullptr;
      if (closing) length = (size_t)(closing + 2 - cursor);
      while (cursor[1] == '/' && cursor + length < end && cursor[length] != '\n' && cursor[length] != '\r') length++;
    }
    if (!length) break;
    cursor += length;
  }
  return cursor;
}

static const Keyword NO_KEYWORD = {.kind = KEYWORD_PLAIN};

[[gnu::noinline]] static void read_any_token(Lexer *lexer) {
  const char *end = lexer->source.bytes + lexer->source.length;
  const char *start = skip_space(lexer->token.text.bytes + lexer->token.text.length, end);
  bool qualified = false;
  const char *after = skip_name(start, end, &qualified);
  int kind;
  if (after > start) {
    kind = TOKEN_NAME;
  } else if (start == end) {
    kind = TOKEN_END;
  } else if (is_digit(*start)) {
    kind = TOKEN_NUMBER;
    after = skip_identifier_characters(start, end);
  } else if (*start == '.' && end - start >= 3 && start[1] == '.' && start[2] == '.') {
    kind = TOKEN_ELLIPSIS;
    after += 3;
  } else if (*start == '/' && end - start >= 2 && start[1] == '*') {
    kind = TOKEN_OPEN_COMMENT;
    after = end;
  } else {
    kind = *start > ' ' && (uint8_t)*start < 0x7f ? *start : TOKEN_INVALID;
    after++;
  }
  StringView text = {start, (size_t)(after - start)};
  lexer->token = (Token){kind, qualified, text, kind == TOKEN_NAME && !qualified ? keyword_find(text) : &NO_KEYWORD};
}

/* Reads the common tokens itself: a simple ASCII name, a parenthesis, a comma or the end, after at most one space. */
void lexer_advance(Lexer *lexer) {
  const char *end = lexer->source.bytes + lexer->source.length;
  const char *start = lexer->token.text.bytes + lexer->token.text.length;
  start += start < end && *start == ' ';
  const char *after = start;
  while (after < end && is_identifier_byte[(uint8_t)*after]) after++;
  if (start == end) {
    lexer->token = (Token){TOKEN_END, false, {start, 0}, &NO_KEYWORD};
  } else if (*start == '(' || *start == ')' || *start == ',') {
    lexer->token = (Token){*start, false, {start, 1}, &NO_KEYWORD};
  } else if (after > start && !is_digit(*start) && (after == end || (*after != '.' && !is_non_ascii(*after)))) {
    StringView text = {start, (size_t)(after - start)};
    lexer->token = (Token){TOKEN_NAME, false, text, keyword_find(text)};
  } else {
    read_any_token(lexer);
  }
}

void lexer_start(Lexer *lexer, StringView source, const char *subject, Error *error) {
  if (!source.length) source.bytes = ""; /* it may be nullptr */
  *lexer = (Lexer){.token.text.bytes = source.bytes, .source = source, .subject = subject, .error = error};
  lexer_advance(lexer);
}

bool declaration_is_class_name(StringView text) {
  if (text.length == 0 || text.length > MAX_NAME_BYTES) return false;
  bool qualified;
  const char *end = text.bytes + text.length;
  return skip_name(text.bytes, end, &qualified) == end;
}
