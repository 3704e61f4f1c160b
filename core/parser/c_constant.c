/* Integer constant expressions, with C's types and conversions. */
#include "parser/c_syntax.h"

#include <errno.h>
#include <stdlib.h>

/* `bits` is extended from the width of the type. */
typedef struct Constant {
  uint64_t bits;
  bool is_long, is_unsigned;
} Constant;

static Constant convert_constant(uint64_t bits, Constant type) {
  type.bits = type.is_long ? bits : type.is_unsigned ? (uint32_t)bits : (uint64_t)(int64_t)(int32_t)bits;
  return type;
}

static Status parse_literal(Lexer *lexer, Constant *value) {
  char text[80] = {}, *suffix = text;
  StringView digits = lexer->token.text;
  memcpy(text, digits.bytes, digits.length < sizeof text ? digits.length : 0);
  bool is_binary = text[0] == '0' && (text[1] | ' ') == 'b';
  int saved_errno = errno;
  errno = 0;
  uint64_t bits = is_binary ? strtoull(text + 2, &suffix, 2) : strtoull(text, &suffix, 0);
  bool is_valid = !errno && suffix != text && suffix[strspn(suffix, "uUlL")] == '\0';
  errno = saved_errno;
  if (!is_valid) return LEXER_FAIL(lexer, "'%.*s' is not an integer of at most 64 bits", STRING_VIEW_ARGS(digits));
  bool is_unsigned = strpbrk(suffix, "uU") != nullptr, may_be_unsigned = is_unsigned || text[0] == '0';
  bool is_long = strpbrk(suffix, "lL") || bits > (may_be_unsigned ? UINT32_MAX : INT32_MAX);
  *value = (Constant){bits, is_long, is_unsigned || bits > (is_long ? INT64_MAX : INT32_MAX)};
  lexer_advance(lexer);
  return ALBEDO_OK;
}

static Status parse_named_constant(CParser *parser, Constant *value) {
  Lexer *lexer = &parser->lexer;
  StringView name = lexer->token.text;
  const Alias *alias = aliases_find(parser->aliases, name, ALIAS_CONSTANT);
  if (!alias)
    return LEXER_FAIL(lexer, "unknown constant '%.*s'; declare it first, as in vm:declare_c \"#define %.*s 16\"",
                      STRING_VIEW_ARGS(name), STRING_VIEW_ARGS(name));
  *value = (Constant){(uint64_t)alias->value, .is_long = alias->value != (int32_t)alias->value};
  lexer_advance(lexer);
  return ALBEDO_OK;
}

/* Returns 0 for a struct, whose size the parser does not know. */
static uint64_t get_type_size(const CObjectType *type) {
  static const char *const names_by_size[][5] = {{"char", "byte", "ubyte", "boolean"},
                                                 {"short", "ushort"},
                                                 {"int", "uint", "float"},
                                                 {"long", "ulong", "size_t", "double", "pointer"}};
  uint64_t count = type->is_array ? type->length : 1;
  if (type->pointer_depth) return count * sizeof(void *);
  for (unsigned i = 0; i < sizeof names_by_size / sizeof *names_by_size; i++)
    for (unsigned j = 0; j < sizeof *names_by_size / sizeof **names_by_size && names_by_size[i][j]; j++)
      if (is_text(type->name, names_by_size[i][j])) return count << i;
  return 0;
}

/* From after the opening parenthesis of a cast or of sizeof. */
static Status parse_type_name(CParser *parser, CObjectType *type) {
  CDeclarator declarator;
  TRY(c_parse_declarator(parser, &declarator));
  *type = declarator.type.object;
  return lexer_accept(&parser->lexer, ')') ? ALBEDO_OK : c_report_unexpected(parser, &declarator, "')'");
}

static Status parse_sizeof(CParser *parser, Constant *value) {
  Lexer *lexer = &parser->lexer;
  CObjectType type;
  if (!lexer_accept(lexer, '(')) return LEXER_UNEXPECTED(lexer, "'('");
  TRY(parse_type_name(parser, &type));
  *value = (Constant){get_type_size(&type), true, true};
  if (value->bits) return ALBEDO_OK;
  return LEXER_FAIL(lexer, "sizeof takes a primitive or a pointer; write the size of %.*s as a number",
                    STRING_VIEW_ARGS(type.name));
}

static Status parse_operand(CParser *parser, Constant *value);
static Status parse_binary(CParser *parser, unsigned minimum_precedence, Constant *value);

static Status parse_cast(CParser *parser, Constant *value) {
  CObjectType type;
  TRY(parse_type_name(parser, &type));
  uint64_t size = get_type_size(&type);
  if (size < sizeof(int) || type.pointer_depth || type.is_array || is_text(type.name, "float") ||
      is_text(type.name, "double"))
    return LEXER_FAIL(&parser->lexer, "a constant can be cast only to an integer type of 32 or 64 bits");
  TRY(parse_operand(parser, value));
  bool is_unsigned = !is_text(type.name, "int") && !is_text(type.name, "long");
  *value = convert_constant(value->bits, (Constant){.is_long = size > sizeof(int), .is_unsigned = is_unsigned});
  return ALBEDO_OK;
}

/* From after the token `kind`, which is a parenthesis, a unary operator, or the name sizeof. */
static Status parse_prefixed_operand(CParser *parser, int kind, Constant *value) {
  if (kind == TOKEN_NAME) return parse_sizeof(parser, value);
  if (kind == '(' && c_is_at_type(parser)) return parse_cast(parser, value);
  TRY(kind == '(' ? parse_binary(parser, 1, value) : parse_operand(parser, value));
  *value = convert_constant(kind == '-' ? -value->bits : kind == '~' ? ~value->bits : value->bits, *value);
  return kind != '(' || lexer_accept(&parser->lexer, ')') ? ALBEDO_OK : LEXER_UNEXPECTED(&parser->lexer, "')'");
}

static Status parse_operand(CParser *parser, Constant *value) {
  Lexer *lexer = &parser->lexer;
  int kind = lexer->token.kind;
  if (kind == TOKEN_NUMBER) return parse_literal(lexer, value);
  if (kind == TOKEN_NAME && !is_text(lexer->token.text, "sizeof")) return parse_named_constant(parser, value);
  if (kind != TOKEN_NAME && kind != '(' && kind != '-' && kind != '+' && kind != '~')
    return LEXER_UNEXPECTED(lexer, "an integer");
  if (parser->depth == MAX_C_NESTING) return LEXER_FAIL(lexer, "an expression nests at most %u deep", MAX_C_NESTING);
  lexer_advance(lexer);
  parser->depth++;
  TRY(parse_prefixed_operand(parser, kind, value));
  parser->depth--;
  return ALBEDO_OK;
}

/* 0 unless the token starts a binary operator. `<` and `>` start the shifts. */
static unsigned get_precedence(int kind) {
  static const uint8_t precedences[128] = {['|'] = 1, ['^'] = 2, ['&'] = 3, ['<'] = 4, ['>'] = 4,
                                           ['+'] = 5, ['-'] = 5, ['*'] = 6, ['/'] = 6, ['%'] = 6};
  return kind < 128 ? precedences[kind] : 0;
}

static Status apply_shift(const Lexer *lexer, int kind, Constant *left, uint64_t count) {
  if (count >= (left->is_long ? 64 : 32)) return LEXER_FAIL(lexer, "a shift count is out of range");
  uint64_t shifted_right = left->is_unsigned ? left->bits >> count : (uint64_t)((int64_t)left->bits >> count);
  *left = convert_constant(kind == '<' ? left->bits << count : shifted_right, *left);
  return ALBEDO_OK;
}

static uint64_t compute_quotient(uint64_t dividend, uint64_t divisor, bool is_unsigned) {
  if (is_unsigned) return dividend / divisor;
  return divisor == UINT64_MAX ? -dividend : (uint64_t)((int64_t)dividend / (int64_t)divisor);
}

static Status apply_operator(const Lexer *lexer, int kind, Constant *left, Constant right) {
  if (kind == '<' || kind == '>') return apply_shift(lexer, kind, left, right.bits);
  Constant type = left->is_long > right.is_long ? *left : right;
  type.is_unsigned |= left->is_long == right.is_long && left->is_unsigned;
  uint64_t a = convert_constant(left->bits, type).bits, b = convert_constant(right.bits, type).bits, bits;
  switch (kind) {
  case '|': bits = a | b; break;
  case '^': bits = a ^ b; break;
  case '&': bits = a & b; break;
  case '+': bits = a + b; break;
  case '-': bits = a - b; break;
  case '*': bits = a * b; break;
  default:
    if (!b) return LEXER_FAIL(lexer, "it divides by zero");
    bits = kind == '/' ? compute_quotient(a, b, type.is_unsigned) : a - compute_quotient(a, b, type.is_unsigned) * b;
  }
  *left = convert_constant(bits, type);
  return ALBEDO_OK;
}

static Status parse_binary(CParser *parser, unsigned minimum_precedence, Constant *value) {
  Lexer *lexer = &parser->lexer;
  TRY(parse_operand(parser, value));
  for (int kind; get_precedence(kind = lexer->token.kind) >= minimum_precedence;) {
    lexer_advance(lexer);
    if ((kind == '<' || kind == '>') && !lexer_accept(lexer, kind))
      return LEXER_FAIL(lexer, "comparisons are not supported in a constant");
    Constant right;
    TRY(parse_binary(parser, get_precedence(kind) + 1, &right));
    TRY(apply_operator(lexer, kind, value, right));
  }
  return ALBEDO_OK;
}

Status c_parse_constant(CParser *parser, int64_t *value) {
  Constant constant;
  TRY(parse_binary(parser, 1, &constant));
  *value = (int64_t)constant.bits;
  return ALBEDO_OK;
}

Status aliases_evaluate(const AliasTable *table, StringView text, Error *error, int64_t *value) {
  ExpansionBuffer buffer;
  CParser parser;
  TRY(c_parser_start(&parser, table, text, &buffer, error));
  parser.lexer.subject = "constant";
  TRY(c_parse_constant(&parser, value));
  return parser.lexer.token.kind == TOKEN_END ? ALBEDO_OK : LEXER_UNEXPECTED(&parser.lexer, "the end");
}
