/* C's declaration specifiers and declarators. */
#include "parser/c_syntax.h"

#include <stdio.h>

typedef enum Specifier : uint8_t {
  SPECIFIER_VOID,
  SPECIFIER_CHAR,
  SPECIFIER_SHORT,
  SPECIFIER_INT,
  SPECIFIER_LONG,
  SPECIFIER_FLOAT,
  SPECIFIER_DOUBLE,
  SPECIFIER_SIGNED,
  SPECIFIER_UNSIGNED,
  SPECIFIER_UNSUPPORTED, /* the last that is part of an arithmetic type */
  SPECIFIER_TAG,
  SPECIFIER_ENUM,
  SPECIFIER_TYPEDEF,
  SPECIFIER_CONST,
  SPECIFIER_IGNORED,
  SPECIFIER_ATTRIBUTE, /* ignored, with its arguments */
  SPECIFIER_NONE,
} Specifier;

#define WORD(spelling, specifier) {spelling, sizeof(spelling) - 1, SPECIFIER_##specifier}

// clang-format off
static const struct {
  char text[sizeof "__restrict_arr"];
  uint8_t length;
  Specifier specifier;
} specifier_words[] = {
  WORD("int", INT), WORD("double", DOUBLE), WORD("void", VOID), WORD("char", CHAR), WORD("long", LONG),
  WORD("const", CONST), WORD("float", FLOAT), WORD("short", SHORT), WORD("unsigned", UNSIGNED), WORD("signed", SIGNED),
  WORD("struct", TAG), WORD("union", TAG), WORD("enum", ENUM), WORD("typedef", TYPEDEF), WORD("extern", IGNORED),
  WORD("volatile", IGNORED), WORD("restrict", IGNORED), WORD("register", IGNORED), WORD("inline", IGNORED),
  WORD("_Noreturn", IGNORED), WORD("_Nullable", IGNORED), WORD("_Nonnull", IGNORED), WORD("_Complex", UNSUPPORTED),
  WORD("__int128", UNSUPPORTED), WORD("__const", CONST), WORD("__restrict", IGNORED), WORD("__restrict__", IGNORED),
  WORD("__extension__", IGNORED), WORD("__THROW", IGNORED), WORD("__THROWNL", IGNORED), WORD("__wur", IGNORED),
  WORD("__inline", IGNORED), WORD("__inline__", IGNORED), WORD("__signed__", SIGNED), WORD("__restrict_arr", IGNORED),
  WORD("__attribute__", ATTRIBUTE), WORD("__nonnull", ATTRIBUTE), WORD("_Alignas", ATTRIBUTE),
  WORD("alignas", ATTRIBUTE),
};
// clang-format on

static bool has_prefix(StringView text, const char *prefix) {
  return text.length >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static Specifier get_specifier(const Token *token) {
  if (token->kind != TOKEN_NAME) return SPECIFIER_NONE;
  for (size_t i = 0; i < sizeof specifier_words / sizeof *specifier_words; i++)
    if (token->text.bytes[0] == specifier_words[i].text[0] &&
        string_view_equals(token->text, (StringView){specifier_words[i].text, specifier_words[i].length}))
      return specifier_words[i].specifier;
  bool is_glibc_attribute = has_prefix(token->text, "__attr") || has_prefix(token->text, "__fortified_attr") ||
                            has_prefix(token->text, "__returns_nonnull");
  return is_glibc_attribute ? SPECIFIER_ATTRIBUTE : SPECIFIER_NONE;
}

Status c_skip_group(Lexer *lexer, StringView *group) {
  int opening = lexer->token.kind, closing = opening == '(' ? ')' : ']';
  group->bytes = lexer->token.text.bytes;
  size_t depth = 0;
  do {
    if (lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_OPEN_COMMENT)
      return LEXER_UNEXPECTED(lexer, closing == ')' ? "')'" : "']'");
    depth = depth + (lexer->token.kind == opening) - (lexer->token.kind == closing);
    group->length = (size_t)(lexer->token.text.bytes + 1 - group->bytes);
    lexer_advance(lexer);
  } while (depth);
  return ALBEDO_OK;
}

static Status check_layout_attributes(const Lexer *lexer, StringView attribute) {
  static const char *const names[] = {"aligned", "packed", "vector_size", "mode", "alignas", "Alignas"};
  Lexer words;
  for (lexer_start(&words, attribute, lexer->subject, lexer->error); words.token.kind != TOKEN_END;
       lexer_advance(&words)) {
    StringView word = words.token.text;
    while (word.length && word.bytes[0] == '_') word = (StringView){word.bytes + 1, word.length - 1};
    while (word.length && word.bytes[word.length - 1] == '_') word.length--;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
      if (is_text(word, names[i]))
        return LEXER_FAIL(lexer,
                          "the attribute '%s' changes the layout, and is not supported here; write a 'packed struct', "
                          "with any padding as members",
                          names[i]);
  }
  return ALBEDO_OK;
}

static bool is_at_attribute(const Lexer *lexer) {
  return lexer->token.kind == '[' ? c_peek_token(lexer).kind == '['
                                  : get_specifier(&lexer->token) == SPECIFIER_ATTRIBUTE;
}

static Status skip_attribute(Lexer *lexer) {
  StringView first = lexer->token.text, group = first;
  if (!lexer_accept(lexer, TOKEN_NAME) || lexer->token.kind == '(') TRY(c_skip_group(lexer, &group));
  return check_layout_attributes(lexer, (StringView){first.bytes, (size_t)(group.bytes - first.bytes) + group.length});
}

static Status parse_qualifiers(Lexer *lexer, bool *is_const) {
  for (;;) {
    Specifier specifier = get_specifier(&lexer->token);
    *is_const |= specifier == SPECIFIER_CONST;
    if (specifier == SPECIFIER_CONST || specifier == SPECIFIER_IGNORED)
      lexer_advance(lexer);
    else if (is_at_attribute(lexer))
      TRY(skip_attribute(lexer));
    else
      return ALBEDO_OK;
  }
}

Status c_skip_attributes(CParser *parser) { return parse_qualifiers(&parser->lexer, &(bool){}); }

typedef struct SpecifierCounts {
  unsigned of[SPECIFIER_UNSUPPORTED + 1], total;
} SpecifierCounts;

/* Returns nullptr for a combination that C does not have. */
static const char *get_arithmetic_name(const SpecifierCounts *counts) {
  const unsigned *of = counts->of;
  bool is_unsigned = of[SPECIFIER_UNSIGNED];
  unsigned sign_count = of[SPECIFIER_SIGNED] + of[SPECIFIER_UNSIGNED], rest = counts->total - sign_count;
  if (counts->total == 1 && of[SPECIFIER_VOID]) return "void";
  if (counts->total == 1 && of[SPECIFIER_FLOAT]) return "float";
  if (counts->total == 1 && of[SPECIFIER_DOUBLE]) return "double";
  if (sign_count > 1 || of[SPECIFIER_INT] > 1) return nullptr;
  if (rest == 1 && of[SPECIFIER_CHAR]) return !sign_count ? "char" : is_unsigned ? "ubyte" : "byte";
  rest -= of[SPECIFIER_INT];
  if (rest == 0) return is_unsigned ? "uint" : "int";
  if (rest == 1 && of[SPECIFIER_SHORT]) return is_unsigned ? "ushort" : "short";
  return rest <= 2 && rest == of[SPECIFIER_LONG] ? (is_unsigned ? "ulong" : "long") : nullptr;
}

static Status set_arithmetic_type(const Lexer *lexer, const SpecifierCounts *counts, CObjectType *type) {
  bool is_long_double = counts->of[SPECIFIER_DOUBLE] && counts->of[SPECIFIER_LONG];
  type->is_unsupported = is_long_double || counts->of[SPECIFIER_UNSUPPORTED];
  const char *name = is_long_double         ? "long double"
                     : type->is_unsupported ? "_Complex or __int128"
                                            : get_arithmetic_name(counts);
  if (!name) return LEXER_FAIL(lexer, "its type specifiers do not combine into a C type");
  type->name = string_view_of(name);
  return ALBEDO_OK;
}

/* An enum that has been declared has the typedef `enum$tag`. Any other is taken to be an int. */
static CObjectType get_enum_type(const AliasTable *aliases, StringView tag) {
  char name[sizeof "enum$" + MAX_NAME_BYTES];
  snprintf(name, sizeof name, "enum$%.*s", (int)tag.length, tag.bytes);
  const Alias *alias = aliases_find(aliases, string_view_of(name), ALIAS_TYPEDEF);
  return alias ? alias->type.object : (CObjectType){string_view_of("int"), .is_enum = true};
}

static Status parse_tag(CParser *parser, CObjectType *type) {
  Lexer *lexer = &parser->lexer;
  bool is_enum = get_specifier(&lexer->token) == SPECIFIER_ENUM;
  lexer_advance(lexer);
  StringView tag = lexer->token.text;
  bool has_tag = lexer_accept(lexer, TOKEN_NAME);
  if (lexer->token.kind == '{')
    return LEXER_FAIL(lexer, "a struct, union or enum with a body is defined on its own, or pasted into vm:declare_c");
  if (!has_tag) return LEXER_UNEXPECTED(lexer, "a tag");
  TRY(lexer_check_length(lexer, tag));
  *type = is_enum ? get_enum_type(parser->aliases, tag) : (CObjectType){.name = tag};
  return ALBEDO_OK;
}

static Status parse_type_identifier(CParser *parser, CDeclarator *declarator) {
  Lexer *lexer = &parser->lexer;
  StringView name = lexer->token.text;
  const Alias *alias = aliases_find(parser->aliases, name, ALIAS_TYPEDEF);
  const char *primitive = alias ? nullptr : find_standard_typedef(name);
  KeywordKind keyword = lexer_get_keyword(lexer);
  bool is_primitive = keyword == KEYWORD_PRIMITIVE || keyword == KEYWORD_ALBEDO_TYPE;
  if (alias) {
    declarator->type = alias->type;
    declarator->type.object.is_identifier = false;
  } else if (primitive) {
    declarator->type.object.name = string_view_of(primitive);
  } else if (is_va_list(name)) {
    declarator->type.object = (CObjectType){string_view_of("va_list"), .is_unsupported = true};
  } else if (keyword > KEYWORD_PRIMITIVE) {
    return LEXER_UNEXPECTED(lexer, "a type");
  } else {
    declarator->type.object = (CObjectType){name, .is_identifier = true};
    if (!is_primitive && !is_text(name, "String")) declarator->type_name = name;
  }
  lexer_advance(lexer);
  return lexer_check_length(lexer, name);
}

/* Albedo's modifiers and `ref`, which precede the type. Returns false for any other token. */
static bool accept_prefix(Lexer *lexer, CDeclarator *declarator) {
  unsigned modifier = lexer->token.keyword->modifier;
  bool is_ref = lexer_get_keyword(lexer) == KEYWORD_REF && !declarator->by_reference;
  if (!is_ref && (!modifier || declarator->modifiers & modifier)) return false;
  declarator->by_reference |= is_ref;
  declarator->modifiers |= modifier;
  lexer_advance(lexer);
  return true;
}

static Status parse_specifiers(CParser *parser, CDeclarator *declarator) {
  Lexer *lexer = &parser->lexer;
  CObjectType *type = &declarator->type.object;
  SpecifierCounts counts = {};
  bool is_const = false;
  while (accept_prefix(lexer, declarator)) {
  }
  for (;;) {
    TRY(parse_qualifiers(lexer, &is_const));
    Specifier specifier = get_specifier(&lexer->token);
    bool has_type = type->name.length || counts.total;
    if (specifier <= SPECIFIER_UNSUPPORTED && !type->name.length) {
      counts.of[specifier]++;
      counts.total++;
      lexer_advance(lexer);
    } else if (specifier == SPECIFIER_TYPEDEF) {
      declarator->is_typedef = true;
      lexer_advance(lexer);
    } else if (has_type || lexer->token.kind != TOKEN_NAME) {
      break;
    } else if (!accept_prefix(lexer, declarator)) {
      TRY(specifier == SPECIFIER_NONE ? parse_type_identifier(parser, declarator) : parse_tag(parser, type));
    }
  }
  if (counts.total) TRY(set_arithmetic_type(lexer, &counts, type));
  type->is_const |= is_const;
  type->is_identifier |= parser->has_java_char && counts.of[SPECIFIER_CHAR];
  return type->name.length ? ALBEDO_OK : c_report_unexpected(parser, declarator, "a type");
}

/* Whether the token starts the length of a variable-length array parameter: `*`, or an earlier parameter's name. */
static bool is_at_variable_length(const CParser *parser) {
  const Token *token = &parser->lexer.token;
  if (!parser->parameter_list.length || token->kind != TOKEN_NAME)
    return parser->parameter_list.length && token->kind == '*';
  Lexer earlier;
  for (lexer_start(&earlier, parser->parameter_list, "declaration", parser->lexer.error);
       earlier.token.kind != TOKEN_END && earlier.token.text.bytes < token->text.bytes; lexer_advance(&earlier))
    if (string_view_equals(earlier.token.text, token->text) && c_peek_token(&earlier).kind == ',') return true;
  return false;
}

/* From after the opening bracket. The dimensions of an array are flattened into one. */
static Status parse_array_length(CParser *parser, CObjectType *type) {
  Lexer *lexer = &parser->lexer;
  int64_t length = 0;
  TRY(c_skip_attributes(parser));
  if (is_text(lexer->token.text, "static")) lexer_advance(lexer);
  if (is_at_variable_length(parser)) {
    while (lexer->token.kind != ']' && lexer->token.kind != TOKEN_END) lexer_advance(lexer);
  } else if (lexer->token.kind != ']') {
    TRY(c_parse_constant(parser, &length));
    if (length < 0 || length > MAX_INLINE_LENGTH || length * type->length > MAX_INLINE_LENGTH)
      return LEXER_FAIL(lexer, "the length of an inline array is a number from 1 to %d", MAX_INLINE_LENGTH);
  }
  type->length = (uint32_t)length * (type->is_array ? type->length : 1);
  type->is_array = true;
  return lexer_accept(lexer, ']') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "']'");
}

static bool is_function(const CType *type) { return type->parameters.length && !type->object.pointer_depth; }

static Status parse_suffixes(CParser *parser, CType *type) {
  Lexer *lexer = &parser->lexer;
  if (lexer->token.kind == '(') {
    if (is_function(type) || type->object.is_array)
      return LEXER_FAIL(lexer, "a function cannot return an array or a function");
    type->result = type->object;
    type->object = (CObjectType){.name = string_view_of("void")};
    return c_skip_group(lexer, &type->parameters);
  }
  while (lexer->token.kind == '[' && !is_at_attribute(lexer)) {
    lexer_advance(lexer);
    TRY(parse_array_length(parser, &type->object));
  }
  return ALBEDO_OK;
}

/* A parameter list neither starts with `*` nor precedes another, as the first parentheses of `(name)(int)` do. */
static bool is_at_nested_declarator(const Lexer *lexer) {
  if (lexer->token.kind != '(') return false;
  Lexer lookahead = *lexer;
  return c_peek_token(lexer).kind == '*' || (!c_skip_group(&lookahead, &(StringView){}) && lookahead.token.kind == '(');
}

static Status parse_derivations(CParser *parser, CDeclarator *declarator);

/* The suffixes after the parentheses apply before what is inside them. */
static Status parse_nested_declarator(CParser *parser, CDeclarator *declarator) {
  if (parser->depth == MAX_C_NESTING)
    return LEXER_FAIL(&parser->lexer, "parentheses nest at most %u deep", MAX_C_NESTING);
  CParser inner = *parser;
  inner.depth++;
  TRY(c_skip_group(&parser->lexer, &(StringView){}));
  TRY(parse_suffixes(parser, &declarator->type));
  lexer_advance(&inner.lexer);
  TRY(parse_derivations(&inner, declarator));
  return inner.lexer.token.kind == ')' ? ALBEDO_OK : c_report_unexpected(&inner, declarator, "')'");
}

static Status parse_derivations(CParser *parser, CDeclarator *declarator) {
  Lexer *lexer = &parser->lexer;
  while (lexer_accept(lexer, '*')) {
    derive_pointer(&declarator->type.object);
    TRY(parse_qualifiers(lexer, &declarator->type.object.is_const));
  }
  if (is_at_nested_declarator(lexer)) return parse_nested_declarator(parser, declarator);
  if (lexer->token.kind == TOKEN_NAME && get_specifier(&lexer->token) == SPECIFIER_NONE) {
    if (lexer->token.qualified) return LEXER_FAIL(lexer, "the name of a member or a parameter has no dots");
    declarator->name = lexer->token.text;
    lexer_advance(lexer);
    TRY(lexer_check_length(lexer, declarator->name));
  }
  return parse_suffixes(parser, &declarator->type);
}

/* Albedo's `int[] name` and `byte[32] name`. */
static Status parse_type_brackets(CParser *parser, CDeclarator *declarator) {
  Lexer *lexer = &parser->lexer;
  while (lexer_accept(lexer, '[')) {
    if (!lexer_accept(lexer, ']'))
      TRY(parse_array_length(parser, &declarator->type.object));
    else if (declarator->dimensions++ == MAX_DIMENSIONS)
      return LEXER_FAIL(lexer, "an array has at most %d dimensions", MAX_DIMENSIONS);
  }
  return ALBEDO_OK;
}

bool c_is_at_type(const CParser *parser) {
  const Token *token = &parser->lexer.token;
  return token->kind == TOKEN_NAME &&
         (get_specifier(token) != SPECIFIER_NONE || is_text(token->text, "size_t") ||
          find_standard_typedef(token->text) || aliases_find(parser->aliases, token->text, ALIAS_TYPEDEF));
}

Status c_parse_declarator(CParser *parser, CDeclarator *declarator) {
  *declarator = (CDeclarator){.name.bytes = ""};
  TRY(parse_specifiers(parser, declarator));
  TRY(parse_type_brackets(parser, declarator));
  TRY(parse_derivations(parser, declarator));
  return c_skip_attributes(parser);
}

static bool is_named_like_macro(StringView name) {
  for (size_t i = 0; i < name.length; i++)
    if (name.bytes[i] >= 'a' && name.bytes[i] <= 'z') return false;
  return name.length > 1;
}

/* An unknown macro is parsed as the type or as the name, or is itself the unexpected token. */
static StringView find_unknown_name(const Token *token, const CDeclarator *declarator) {
  bool is_identifier = token->kind == TOKEN_NAME && get_specifier(token) == SPECIFIER_NONE;
  StringView next = is_identifier ? token->text : (StringView){};
  bool follows_function = declarator->type.parameters.length && declarator->name.length;
  if (follows_function && is_identifier) return next;
  StringView candidates[] = {declarator->type_name, declarator->name, next};
  for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
    if (is_named_like_macro(candidates[i])) return candidates[i];
  return declarator->type_name.length ? declarator->type_name : declarator->name;
}

Status c_report_unexpected(const CParser *parser, const CDeclarator *declarator, const char *expected) {
  const Lexer *lexer = &parser->lexer;
  if (lexer->token.kind != TOKEN_NAME && lexer->token.kind != '*') return LEXER_UNEXPECTED(lexer, expected);
  StringView name = find_unknown_name(&lexer->token, declarator);
  if (!name.length)
    return LEXER_FAIL(lexer, "expected %s, found '%.*s'", expected, STRING_VIEW_ARGS(lexer->token.text));
  return LEXER_FAIL(lexer, "expected %s, found '%.*s'; if '%.*s' is from a header, " UNKNOWN_C_NAME_ADVICE, expected,
                    STRING_VIEW_ARGS(lexer->token.text), STRING_VIEW_ARGS(name), STRING_VIEW_ARGS(name),
                    STRING_VIEW_ARGS(name));
}

Status c_finish(CParser *parser, const CDeclarator *declarator) {
  Lexer *lexer = &parser->lexer;
  if (lexer->token.kind == ',')
    return LEXER_FAIL(lexer, "each field needs a declaration of its own, as in \"int x\", \"int y\"");
  if (lexer->token.kind != ';' && lexer->token.kind != TOKEN_END)
    return c_report_unexpected(parser, declarator, "the end");
  return lexer_finish(lexer);
}

Status c_parser_start(CParser *parser, const AliasTable *aliases, StringView text, ExpansionBuffer *buffer,
                      Error *error) {
  TRY(aliases_expand_macros(aliases, &text, buffer, error));
  *parser = (CParser){.aliases = aliases};
  lexer_start(&parser->lexer, text, "declaration", error);
  return ALBEDO_OK;
}
