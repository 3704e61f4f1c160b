/* What the files of the C dialect share. */
#ifndef ALBEDO_PARSER_C_SYNTAX_H
#define ALBEDO_PARSER_C_SYNTAX_H

#include "parser/c_declaration.h"
#include "parser/lexer.h"

/* A base type, then pointers to it, then an array of those. */
typedef struct CObjectType {
  StringView name;       /* a primitive's or a class's; "char" is C's unless `is_identifier` */
  uint32_t length;       /* of an array, with its dimensions multiplied; 0 if it is not given */
  uint8_t pointer_depth; /* saturates at 2 */
  bool is_array, is_const, points_to_const;
  bool is_enum;        /* one whose values are not known */
  bool is_identifier;  /* `name` is as written, and is neither a C keyword, a tag nor a typedef */
  bool is_unsupported; /* `name` is a C type that no primitive stands for */
} CObjectType;

/* For a function, `object` is void, with the pointers to that function. */
typedef struct CType {
  CObjectType object, result;
  StringView parameters; /* of a function, with the parentheses; else empty */
} CType;

/* The part of a declaration that ends with its declarator. */
typedef struct CDeclarator {
  CType type;
  StringView name;      /* empty in an abstract declarator */
  StringView type_name; /* the base type, if that is an identifier that nothing has declared */
  unsigned modifiers;
  uint8_t dimensions; /* Albedo's `int[] a` */
  bool by_reference, is_typedef;
} CDeclarator;

typedef struct CParser {
  Lexer lexer;
  const AliasTable *aliases;
  StringView parameter_list; /* that it is inside, or empty */
  unsigned depth;            /* of the parentheses that it has recursed into */
  bool has_java_char;
} CParser;

constexpr unsigned MAX_C_NESTING = 32;

typedef enum AliasKind : uint8_t { ALIAS_TYPEDEF, ALIAS_MACRO, ALIAS_CONSTANT } AliasKind;

/* One block, which holds its strings. */
typedef struct Alias {
  AliasKind kind;
  StringView name;
  CType type;
  StringView body, parameters; /* of a macro. The parameters include their parentheses, if it has any */
  int64_t value;
} Alias;

const Alias *aliases_find(const AliasTable *table, StringView name, AliasKind kind);

bool is_va_list(StringView name);

/* Expands the macros of `text` into `buffer`, and starts the lexer. */
[[nodiscard]] Status c_parser_start(CParser *parser, const AliasTable *aliases, StringView text,
                                    ExpansionBuffer *buffer, Error *error);

/* Whether the token is a keyword or a typedef that starts a type. */
bool c_is_at_type(const CParser *parser);

[[nodiscard]] Status c_parse_declarator(CParser *parser, CDeclarator *declarator);
[[nodiscard]] Status c_parse_constant(CParser *parser, int64_t *value);

/* Consumes attributes, and fails for one that would change a layout. */
[[nodiscard]] Status c_skip_attributes(CParser *parser);

/* The token is an opening parenthesis or bracket. Consumes through its match, and sets `*group` to all of that text. */
[[nodiscard]] Status c_skip_group(Lexer *lexer, StringView *group);

/* Fails for the token, which follows `declarator`, and names the macro or typedef that probably caused that. */
[[nodiscard]] Status c_report_unexpected(const CParser *parser, const CDeclarator *declarator, const char *expected);

/* Accepts the end of a declaration, which may have a semicolon. */
[[nodiscard]] Status c_finish(CParser *parser, const CDeclarator *declarator);

/* For declaration_parse_header. Advances to the last word of `struct`, `union`, `packed struct` or `packed union`, or
   returns false. */
bool c_accept_struct_keywords(Lexer *lexer, HeaderSyntax *header);

/* A pointer to an array becomes a pointer to its first element. */
static inline void derive_pointer(CObjectType *type) {
  *type = (CObjectType){type->name, .pointer_depth = type->pointer_depth ? 2 : 1, .points_to_const = type->is_const,
                        .is_unsupported = type->is_unsupported};
}

static inline bool is_text(StringView text, const char *expected) {
  return string_view_equals(text, string_view_of(expected));
}

static inline Token c_peek_token(const Lexer *lexer) {
  Lexer lookahead = *lexer;
  lexer_advance(&lookahead);
  return lookahead.token;
}

#endif
