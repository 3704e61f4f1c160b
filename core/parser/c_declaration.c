/* Maps C's types to Albedo's, for fields and for the signatures of functions. */
#include "parser/c_syntax.h"

#include <limits.h>

typedef enum TypeRole : uint8_t {
  ROLE_FIELD,
  ROLE_ARGUMENT, /* goes from Lua to C */
  ROLE_RECEIVED, /* comes from C: an import's result or a callback's parameter */
  ROLE_CALLBACK_RESULT,
} TypeRole;

static StringView get_primitive_name(const CObjectType *type) {
  return is_text(type->name, "char") && !type->is_identifier ? string_view_of(CHAR_MIN ? "byte" : "ubyte") : type->name;
}

static TypeSyntax convert_pointer(const CObjectType *type, TypeRole role) {
  const TypeSyntax untyped = {.name = string_view_of("pointer")};
  bool is_char = is_text(type->name, "char"), is_string = is_char && type->pointer_depth == 1 && type->points_to_const;
  PointerKind kind = type->points_to_const ? POINTER_TO_CONST : POINTER_TO_MUTABLE;
  if (role == ROLE_FIELD) {
    if (type->pointer_depth > 1 || !type->points_to_const || type->is_array) return untyped;
    return (TypeSyntax){.name = string_view_of(is_string ? "char" : "void"), .pointer_kind = kind};
  }
  if (is_string)
    return (TypeSyntax){.name = string_view_of("String"), .pointer_kind = role == ROLE_ARGUMENT ? kind : NOT_POINTER};
  if (role == ROLE_CALLBACK_RESULT || type->is_unsupported || is_text(type->name, "String")) return untyped;
  if (type->pointer_depth == 1) return (TypeSyntax){.name = get_primitive_name(type), .pointer_kind = kind};
  if (role != ROLE_ARGUMENT) return untyped;
  return (TypeSyntax){.name = string_view_of(is_char ? "String" : "pointer"),
                      .dimensions = is_char,
                      .pointer_kind = POINTER_TO_MUTABLE};
}

/* `declarator` supplies Albedo's own `ref` and dimensions. */
static Status convert_type(const Lexer *lexer, const CDeclarator *declarator, const CObjectType *type, TypeRole role,
                           TypeSyntax *syntax) {
  if (type->is_unsupported && !type->pointer_depth)
    return LEXER_FAIL(lexer, "%.*s is not supported, except behind a pointer", STRING_VIEW_ARGS(type->name));
  bool is_wrapped = declarator->by_reference || declarator->dimensions;
  if (!type->pointer_depth)
    *syntax = (TypeSyntax){.name = get_primitive_name(type)};
  else
    *syntax = is_wrapped ? (TypeSyntax){.name = string_view_of("pointer")} : convert_pointer(type, role);
  syntax->dimensions |= declarator->dimensions;
  syntax->by_reference = declarator->by_reference;
  if (!is_wrapped || !type->is_array) return ALBEDO_OK;
  return LEXER_FAIL(lexer, "an inline array cannot be combined with [] or 'ref'");
}

static bool is_void(const CObjectType *type) { return is_text(type->name, "void") && !type->pointer_depth; }

/* An array or a function decays to a pointer. `Name a[]` stays Albedo's array of a class. */
static Status convert_parameter(const Lexer *lexer, CDeclarator *declarator, TypeRole role, TypeSyntax *syntax) {
  CObjectType type = declarator->type.object;
  uint32_t minimum_length = role == ROLE_ARGUMENT ? type.length : 0;
  bool is_argument_list = is_va_list(type.name); /* both ABIs pass its address */
  if (is_argument_list || (declarator->type.parameters.length && !type.is_array && type.pointer_depth <= 1)) {
    *syntax = (TypeSyntax){.name = string_view_of("pointer"), .by_reference = declarator->by_reference};
    return ALBEDO_OK;
  }
  if (is_void(&type)) return LEXER_FAIL(lexer, "a parameter cannot be void");
  if (type.is_array && type.is_identifier && !type.length && !type.is_const &&
      declarator->dimensions < MAX_DIMENSIONS) {
    type.is_array = false;
    declarator->dimensions++;
  } else if (type.is_array && !declarator->dimensions && !declarator->by_reference) {
    derive_pointer(&type);
  }
  TRY(convert_type(lexer, declarator, &type, role, syntax));
  syntax->inline_length = syntax->pointer_kind ? minimum_length : 0;
  return ALBEDO_OK;
}

static Status parse_parameter(CParser *parser, TypeRole role, MemberSyntax *member) {
  Lexer *lexer = &parser->lexer;
  CDeclarator declarator;
  TRY(c_parse_declarator(parser, &declarator));
  if (lexer->token.kind != ',' && lexer->token.kind != ')')
    return c_report_unexpected(parser, &declarator, "',' or ')'");
  if (declarator.modifiers & ~(unsigned)(MOD_FINAL | MOD_VOLATILE) || declarator.is_typedef)
    return LEXER_FAIL(lexer, "the only modifier of a parameter is 'final'");
  if (!member->parameter_count && !member->variadic && lexer->token.kind == ')' && is_void(&declarator.type.object) &&
      !declarator.type.parameters.length && !declarator.name.length && !declarator.dimensions &&
      !declarator.by_reference)
    return ALBEDO_OK;
  if (member->parameter_count == MAX_PARAMETERS)
    return LEXER_FAIL(lexer, "a function has at most %d parameters", MAX_PARAMETERS);
  member->fixed_count += !member->variadic;
  return convert_parameter(lexer, &declarator, role, &member->parameters[member->parameter_count++]);
}

/* `list` lies in the parser's source, or in a typedef. */
static Status parse_parameters(CParser *parser, StringView list, TypeRole role, MemberSyntax *member) {
  Lexer *lexer = &parser->lexer;
  if ((uintptr_t)list.bytes - (uintptr_t)lexer->source.bytes >= lexer->source.length) lexer->source = list;
  lexer->token.text = (StringView){list.bytes, 1};
  parser->parameter_list = list;
  lexer_advance(lexer);
  if (lexer->token.kind == ')') return ALBEDO_OK;
  do {
    bool has_ellipsis = lexer_accept(lexer, TOKEN_ELLIPSIS);
    if (has_ellipsis && (!member->parameter_count || member->variadic))
      return LEXER_FAIL(lexer, "C's ellipsis comes once, after at least one fixed parameter");
    member->variadic |= has_ellipsis;
    if (!has_ellipsis || (lexer->token.kind != ')' && lexer->token.kind != ','))
      TRY(parse_parameter(parser, role, member));
  } while (lexer_accept(lexer, ','));
  return ALBEDO_OK;
}

static Status convert_function(CParser *parser, const CDeclarator *declarator, CUsage usage, MemberSyntax *member) {
  bool is_callback = usage == C_USAGE_CALLBACK;
  member->kind = MEMBER_METHOD;
  member->modifiers &= ~(unsigned)MOD_VOLATILE;
  TRY(c_finish(parser, declarator));
  TRY(convert_type(&parser->lexer, declarator, &declarator->type.result,
                   is_callback ? ROLE_CALLBACK_RESULT : ROLE_RECEIVED, &member->type));
  return parse_parameters(parser, declarator->type.parameters, is_callback ? ROLE_RECEIVED : ROLE_ARGUMENT, member);
}

static Status convert_field_type(const Lexer *lexer, const CDeclarator *declarator, TypeSyntax *syntax) {
  const CObjectType *type = &declarator->type.object;
  if (declarator->by_reference) return LEXER_FAIL(lexer, "only a parameter or a result can be 'ref'");
  TRY(convert_type(lexer, declarator, type, ROLE_FIELD, syntax));
  syntax->inline_length = type->length;
  return ALBEDO_OK;
}

static Status parse_bit_width(CParser *parser, const CDeclarator *declarator, MemberSyntax *member) {
  constexpr int64_t MAX_BIT_WIDTH = 64;
  int64_t width;
  TRY(c_parse_constant(parser, &width));
  if (width < (declarator->name.length > 0) || width > MAX_BIT_WIDTH)
    return LEXER_FAIL(&parser->lexer, "the width of a bit field is from 1 to 64, or 0 if it has no name");
  member->is_bit_field = true;
  member->bit_width = (uint8_t)width;
  if (declarator->type.object.is_enum) member->type.name = string_view_of("uint"); /* unless it has negative values */
  return c_skip_attributes(parser);
}

/* vm:declare_c names the type of an anonymous member as in `struct outer$1;`. */
static bool is_anonymous_member(const CDeclarator *declarator) {
  const CObjectType *type = &declarator->type.object;
  return memchr(type->name.bytes, '$', type->name.length) && !type->is_identifier && !type->pointer_depth &&
         !type->is_array && !declarator->dimensions && !declarator->modifiers;
}

static Status convert_field(CParser *parser, const CDeclarator *declarator, MemberSyntax *member) {
  Lexer *lexer = &parser->lexer;
  member->kind = MEMBER_FIELD;
  TRY(convert_field_type(lexer, declarator, &member->type));
  member->is_flexible_array = declarator->type.object.is_array && !declarator->type.object.length;
  if (lexer_accept(lexer, ':'))
    TRY(parse_bit_width(parser, declarator, member));
  else if (!declarator->name.length && !is_anonymous_member(declarator))
    return c_report_unexpected(parser, declarator, "a name");
  return c_finish(parser, declarator);
}

Status declaration_parse_c_member(StringView text, const CDialect *dialect, Error *error, MemberSyntax *member) {
  CParser parser;
  CDeclarator declarator;
  TRY(c_parser_start(&parser, dialect->aliases, text, dialect->buffer, error));
  parser.has_java_char = dialect->is_valid_java && !memchr(text.bytes, ';', text.length);
  TRY(c_parse_declarator(&parser, &declarator));
  if (declarator.is_typedef) return LEXER_FAIL(&parser.lexer, "a typedef is declared with vm:declare_c");
  memset(member, 0, offsetof(MemberSyntax, parameters));
  member->modifiers = declarator.modifiers;
  member->name = declarator.name;
  const CObjectType *type = &declarator.type.object;
  bool is_function =
      declarator.type.parameters.length && !type->is_array && type->pointer_depth <= (dialect->usage != C_USAGE_FIELD);
  return is_function ? convert_function(&parser, &declarator, dialect->usage, member)
                     : convert_field(&parser, &declarator, member);
}

Status declaration_parse_c_type(StringView text, const CDialect *dialect, Error *error, TypeSyntax *type) {
  CParser parser;
  CDeclarator declarator;
  TRY(c_parser_start(&parser, dialect->aliases, text, dialect->buffer, error));
  parser.lexer.subject = "type";
  TRY(c_parse_declarator(&parser, &declarator));
  if (declarator.name.length || declarator.modifiers || declarator.is_typedef || declarator.type.object.is_array ||
      parser.lexer.token.kind != TOKEN_END)
    return LEXER_FAIL(&parser.lexer, "expected only the name of a type");
  declarator.type.object.points_to_const = false;
  return convert_field_type(&parser.lexer, &declarator, type);
}

bool c_accept_struct_keywords(Lexer *lexer, HeaderSyntax *header) {
  Lexer lookahead = *lexer;
  header->is_packed = is_text(lookahead.token.text, "packed") && lexer_accept(&lookahead, TOKEN_NAME);
  header->is_union = is_text(lookahead.token.text, "union");
  if (!header->is_union && lexer_get_keyword(&lookahead) != KEYWORD_STRUCT) return false;
  *lexer = lookahead;
  return true;
}
