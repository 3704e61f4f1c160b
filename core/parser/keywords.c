/* The keywords of a declaration. */
#include "parser/lexer.h"

#include <stdio.h>

#define KEYWORD(spelling, keyword_kind) {.text = {spelling, sizeof(spelling) - 1}, .kind = (keyword_kind)}
#define UNSUPPORTED(spelling, keyword_kind, message)                                                                   \
  {.text = {spelling, sizeof(spelling) - 1}, .kind = (keyword_kind), .hint = (message)}
#define MODIFIER(spelling, flag)                                                                                       \
  {.text = {spelling, sizeof(spelling) - 1}, .kind = KEYWORD_MODIFIER, .modifier = (flag)}
#define C_TYPE(spelling, replacement)                                                                                  \
  UNSUPPORTED(spelling, KEYWORD_FOREIGN, "'" spelling "' is C's spelling; write " replacement)
#define KEYWORD_LIST(...)                                                                                              \
  (const Keyword[]) {                                                                                                  \
    __VA_ARGS__, { .kind = KEYWORD_PLAIN }                                                                             \
  }

/* Indexed by first letter, most frequent first. Each list ends in a KEYWORD_PLAIN sentinel. */
// clang-format off
static const Keyword *const keywords['z' + 1] = {
  ['a'] = KEYWORD_LIST(MODIFIER("abstract", MOD_ABSTRACT)),
  ['b'] = KEYWORD_LIST(
    KEYWORD("boolean", KEYWORD_PRIMITIVE), KEYWORD("byte", KEYWORD_PRIMITIVE), C_TYPE("bool", "boolean")),
  ['c'] = KEYWORD_LIST(
    KEYWORD("class", KEYWORD_CLASS), KEYWORD("char", KEYWORD_PRIMITIVE),
    UNSUPPORTED("const", KEYWORD_CONST, "'const' is C's; leave it out, and write String for const char *")),
  ['d'] = KEYWORD_LIST(KEYWORD("double", KEYWORD_PRIMITIVE), MODIFIER("default", MOD_DEFAULT)),
  ['e'] = KEYWORD_LIST(
    KEYWORD("extends", KEYWORD_EXTENDS),
    UNSUPPORTED("enum", KEYWORD_ENUM, "an enum is defined on its own, and named without 'enum'; write int for a C enum"),
    UNSUPPORTED("extern", KEYWORD_FOREIGN, "'extern' is C's; leave it out")),
  ['f'] = KEYWORD_LIST(MODIFIER("final", MOD_FINAL), KEYWORD("float", KEYWORD_PRIMITIVE)),
  ['i'] = KEYWORD_LIST(
    KEYWORD("int", KEYWORD_PRIMITIVE), KEYWORD("interface", KEYWORD_INTERFACE),
    KEYWORD("implements", KEYWORD_IMPLEMENTS), C_TYPE("int8_t", "byte"), C_TYPE("int16_t", "short"),
    C_TYPE("int32_t", "int"), C_TYPE("int64_t", "long"), C_TYPE("intptr_t", "long")),
  ['l'] = KEYWORD_LIST(KEYWORD("long", KEYWORD_PRIMITIVE)),
  ['n'] = KEYWORD_LIST(MODIFIER("native", MOD_NATIVE)),
  ['p'] = KEYWORD_LIST(
    MODIFIER("public", MOD_PUBLIC), MODIFIER("private", MOD_PRIVATE), MODIFIER("protected", MOD_PROTECTED),
    KEYWORD("pointer", KEYWORD_ALBEDO_TYPE)),
  ['r'] = KEYWORD_LIST(
    KEYWORD("ref", KEYWORD_REF),
    UNSUPPORTED("record", KEYWORD_RECORD, "a record is defined on its own, and named without 'record'")),
  ['s'] = KEYWORD_LIST(
    MODIFIER("static", MOD_STATIC), KEYWORD("short", KEYWORD_PRIMITIVE), KEYWORD("size_t", KEYWORD_ALBEDO_TYPE),
    MODIFIER("synchronized", MOD_SYNCHRONIZED), MODIFIER("strictfp", MOD_STRICT),
    UNSUPPORTED("struct", KEYWORD_STRUCT, "a struct is defined on its own, and named without 'struct'"),
    C_TYPE("signed", "byte, short, int or long"),
    C_TYPE("ssize_t", "long")),
  ['t'] = KEYWORD_LIST(
    KEYWORD("this", KEYWORD_THIS), KEYWORD("throws", KEYWORD_THROWS), MODIFIER("transient", MOD_TRANSIENT)),
  ['u'] = KEYWORD_LIST(
    KEYWORD("uint", KEYWORD_ALBEDO_TYPE), KEYWORD("ulong", KEYWORD_ALBEDO_TYPE),
    KEYWORD("ubyte", KEYWORD_ALBEDO_TYPE), KEYWORD("ushort", KEYWORD_ALBEDO_TYPE),
    C_TYPE("unsigned", "ubyte, ushort, uint or ulong"), C_TYPE("uint8_t", "ubyte"), C_TYPE("uint16_t", "ushort"),
    C_TYPE("uint32_t", "uint"), C_TYPE("uint64_t", "ulong"), C_TYPE("uintptr_t", "ulong")),
  ['v'] = KEYWORD_LIST(
    KEYWORD("void", KEYWORD_VOID), MODIFIER("volatile", MOD_VOLATILE),
    UNSUPPORTED("var", KEYWORD_FOREIGN, "'var' is not supported; write the type")),
};
// clang-format on

/* For strings this short, a loop is faster than a call to memcmp. */
static bool are_bytes_equal(const char *a, const char *b, size_t length) {
  while (length && a[length - 1] == b[length - 1]) length--;
  return !length;
}

const Keyword *keyword_find(StringView text) {
  static const Keyword plain = {.kind = KEYWORD_PLAIN};
  ASSERT(text.length > 0);
  uint8_t first = (uint8_t)text.bytes[0];
  const Keyword *keyword = first <= 'z' && text.length > 2 ? keywords[first] : nullptr;
  if (!keyword) return &plain;
  for (; keyword->text.length; keyword++)
    if (keyword->text.length == text.length && are_bytes_equal(keyword->text.bytes, text.bytes, text.length)) break;
  return keyword;
}

void declaration_format_modifiers(unsigned modifiers, char text[MODIFIERS_TEXT_BYTES]) {
  static const char *const order[] = {"public", "protected", "private",  "abstract",     "default", "static",
                                      "final",  "transient", "volatile", "synchronized", "native",  "strictfp"};
  size_t length = 0;
  text[0] = '\0';
  for (size_t i = 0; i < sizeof order / sizeof *order; i++)
    if (modifiers & keyword_find(string_view_of(order[i]))->modifier)
      length += (size_t)snprintf(text + length, MODIFIERS_TEXT_BYTES - length, "%s%s", length ? " " : "", order[i]);
}
