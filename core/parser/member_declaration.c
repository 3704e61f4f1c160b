/* Types, and the members that are declared with them. */
#include "parser/java_syntax.h"

/* A parsed type that check_type has not validated for its position yet. */
typedef struct ParsedType {
  TypeSyntax syntax;
  KeywordKind kind;
} ParsedType;

static Status add_dimension(Lexer *lexer, TypeSyntax *type) {
  if (type->dimensions == MAX_DIMENSIONS)
    return LEXER_FAIL(lexer, "an array has at most %d dimensions", MAX_DIMENSIONS);
  type->dimensions++;
  return ALBEDO_OK;
}

static Status parse_inline_length(Lexer *lexer, TypeSyntax *type) {
  ASSERT(lexer->token.kind == TOKEN_NUMBER);
  if (type->inline_length) return LEXER_FAIL(lexer, "an inline array has one dimension; multiply the lengths");
  StringView digits = lexer->token.text;
  uint32_t length = 0;
  for (size_t i = 0; i < digits.length; i++) {
    unsigned digit = (unsigned)(digits.bytes[i] - '0');
    length = length * 10 + digit;
    /* A leading zero is rejected too: it means octal in Java and in C. */
    if (digit > 9 || length == 0 || length > MAX_INLINE_LENGTH)
      return LEXER_FAIL(lexer, "the length of an inline array is a decimal number from 1 to %d", MAX_INLINE_LENGTH);
  }
  type->inline_length = length;
  lexer_advance(lexer);
  return ALBEDO_OK;
}

static Status parse_brackets(Lexer *lexer, TypeSyntax *type) {
  while (lexer_accept(lexer, '[')) {
    TRY(lexer->token.kind == TOKEN_NUMBER ? parse_inline_length(lexer, type) : add_dimension(lexer, type));
    if (!lexer_accept(lexer, ']')) return LEXER_UNEXPECTED(lexer, "']'");
  }
  return ALBEDO_OK;
}

static Status parse_type(Lexer *lexer, ParsedType *type) {
  type->syntax = (TypeSyntax){.by_reference = lexer_accept_keyword(lexer, KEYWORD_REF)};
  KeywordKind kind = type->kind = lexer_get_keyword(lexer);
  if (kind > KEYWORD_ALBEDO_TYPE && kind != KEYWORD_PRIMITIVE && kind != KEYWORD_VOID)
    return LEXER_UNEXPECTED(lexer, "a type");
  TRY(lexer_take_name(lexer, KEYWORD_CONST, "a type", &type->syntax.name));
  if (kind == KEYWORD_PRIMITIVE && lexer_get_keyword(lexer) == KEYWORD_PRIMITIVE &&
      (string_view_equals(type->syntax.name, string_view_of("long")) ||
       string_view_equals(type->syntax.name, string_view_of("short"))))
    return LEXER_FAIL(lexer, "'%.*s %.*s' is C's spelling; write short for 16 bits, long for 64, or double",
                      STRING_VIEW_ARGS(type->syntax.name), STRING_VIEW_ARGS(lexer->token.text));
  if (kind == KEYWORD_PLAIN) TRY(erase_type(lexer, &type->syntax));
  return parse_brackets(lexer, &type->syntax);
}

/* Flags for the `allowed` parameter of check_type. */
static constexpr unsigned MAY_BE_VOID = 1;
static constexpr unsigned MAY_BE_REF = 2;
static constexpr unsigned MAY_BE_INLINE = 4;

static Status check_type(Lexer *lexer, const ParsedType *type, unsigned allowed) {
  const TypeSyntax *syntax = &type->syntax;
  if (type->kind == KEYWORD_VOID &&
      (!(allowed & MAY_BE_VOID) || syntax->dimensions || syntax->inline_length || syntax->by_reference))
    return LEXER_FAIL(lexer, "void stands alone, as the result of a method; C's void * is pointer");
  if (syntax->by_reference && !(allowed & MAY_BE_REF))
    return LEXER_FAIL(lexer, "only a parameter or a result can be 'ref'");
  if (!syntax->inline_length) return ALBEDO_OK;
  if (!(allowed & MAY_BE_INLINE)) return LEXER_FAIL(lexer, "only a field can be an inline array; leave out the length");
  if (syntax->dimensions || syntax->by_reference)
    return LEXER_FAIL(lexer, "an inline array cannot be combined with [] or 'ref'");
  return ALBEDO_OK;
}

static Status parse_simple_name(Lexer *lexer, StringView *name) {
  if (lexer->token.qualified) return LEXER_FAIL(lexer, "the name of a member or a parameter has no dots");
  return lexer_take_name(lexer, KEYWORD_PRIMITIVE, "a name", name);
}

static bool is_at_parameter_end(const Lexer *lexer) { return lexer->token.kind == ',' || lexer->token.kind == ')'; }

static Status parse_receiver(Lexer *lexer, const ParsedType *type, MemberSyntax *member) {
  if (member->parameter_count || member->receiver.length || member->variadic)
    return LEXER_FAIL(lexer, "the receiver, 'this', comes before every parameter");
  if (type->kind >= KEYWORD_ALBEDO_TYPE || type->syntax.dimensions || type->syntax.inline_length)
    return LEXER_FAIL(lexer, "the type of 'this' is the class itself");
  member->receiver = type->syntax.name;
  return ALBEDO_OK;
}

/* What a parameter list has besides its types. */
typedef struct ParameterDetails {
  unsigned annotated_count, named_count; /* each is one more than the last index that has any */
  StringView names[MAX_PARAMETERS];
} ParameterDetails;

static Status parse_parameter_modifiers(Lexer *lexer, unsigned index, ParameterDetails *details, unsigned *modifiers) {
  TRY(lexer_take_modifiers(lexer, modifiers));
  if (!is_at_annotation(lexer)) return ALBEDO_OK;
  if (!details->annotated_count) attributes_begin(lexer->writer, ATTRIBUTE_PARAMETER_ANNOTATIONS);
  for (; details->annotated_count <= index; details->annotated_count++) {
    attributes_begin_array(lexer->writer);
    if (details->annotated_count == index) TRY(parse_annotated_modifiers(lexer, modifiers));
    attributes_end(lexer->writer);
  }
  return ALBEDO_OK;
}

static Status parse_parameter(Lexer *lexer, MemberSyntax *member, ParameterDetails *details, bool first) {
  unsigned modifiers;
  TRY(parse_parameter_modifiers(lexer, member->parameter_count, details, &modifiers));
  if (modifiers & ~(unsigned)MOD_FINAL) return LEXER_FAIL(lexer, "the only modifier of a parameter is 'final'");
  ParsedType type;
  TRY(parse_type(lexer, &type));
  if (lexer_accept_keyword(lexer, KEYWORD_THIS))
    return details->annotated_count > member->parameter_count
               ? LEXER_FAIL(lexer, "the receiver, 'this', takes no annotations")
               : parse_receiver(lexer, &type, member);
  if (first && type.kind == KEYWORD_VOID && lexer->token.kind == ')') return check_type(lexer, &type, MAY_BE_VOID);

  bool varargs = lexer_accept(lexer, TOKEN_ELLIPSIS);
  if (varargs) TRY(add_dimension(lexer, &type.syntax));
  member->is_varargs = varargs;
  StringView name = {};
  if (lexer->token.kind == TOKEN_NAME) {
    TRY(parse_simple_name(lexer, &name));
    TRY(parse_brackets(lexer, &type.syntax));
  }
  if (lexer->token.kind == '(') return LEXER_FAIL(lexer, "C's function pointer syntax is not supported; write pointer");
  if (varargs && lexer->token.kind != ')' && lexer->token.kind != TOKEN_END)
    return LEXER_FAIL(lexer, "Java's varargs come last; C's ellipsis follows a comma, as in (String, ... int)");
  if (!is_at_parameter_end(lexer)) return LEXER_UNEXPECTED(lexer, "',' or ')'");
  TRY(check_type(lexer, &type, MAY_BE_REF));
  if (member->parameter_count == MAX_PARAMETERS)
    return LEXER_FAIL(lexer, "a method has at most %d parameters", MAX_PARAMETERS);
  details->names[member->parameter_count] = name;
  member->parameters[member->parameter_count++] = type.syntax;
  if (name.length) details->named_count = member->parameter_count;
  if (!member->variadic) member->fixed_count++;
  return ALBEDO_OK;
}

static void finish_parameter_attributes(AttributeWriter *writer, const ParameterDetails *details) {
  if (details->annotated_count) attributes_end(writer);
  if (!details->named_count) return;
  attributes_begin(writer, ATTRIBUTE_PARAMETER_NAMES);
  for (unsigned i = 0; i < details->named_count; i++) attributes_write_string(writer, details->names[i]);
  attributes_end(writer);
}

Status parse_parameters(Lexer *lexer, MemberSyntax *member) {
  if (lexer_accept(lexer, ')')) return ALBEDO_OK;
  ParameterDetails details;
  details.annotated_count = details.named_count = 0;
  bool first = true;
  do {
    bool has_ellipsis = lexer_accept(lexer, TOKEN_ELLIPSIS);
    if (has_ellipsis && (first || member->variadic))
      return LEXER_FAIL(lexer, "C's ellipsis comes once, after at least one fixed parameter");
    member->variadic |= has_ellipsis;
    if (!has_ellipsis || !is_at_parameter_end(lexer)) TRY(parse_parameter(lexer, member, &details, first));
    first = false;
  } while (lexer_accept(lexer, ','));
  finish_parameter_attributes(lexer->writer, &details);
  return lexer_accept(lexer, ')') ? ALBEDO_OK : LEXER_UNEXPECTED(lexer, "',' or ')'");
}

static Status finish_method(Lexer *lexer) {
  if (lexer_accept_keyword(lexer, KEYWORD_THROWS)) {
    StringView ignored;
    do TRY(lexer_take_class_name(lexer, &ignored));
    while (lexer_accept(lexer, ','));
  }
  if (lexer_accept_word(lexer, "default")) {
    attributes_begin(lexer->writer, ATTRIBUTE_DEFAULT_VALUE);
    TRY(parse_element_value(lexer));
    attributes_end(lexer->writer);
  }
  return lexer_finish(lexer);
}

/* A constructor has a parenthesis after at most one name. */
static bool is_at_constructor(const Lexer *lexer) {
  if (lexer->token.kind != TOKEN_NAME || lexer_get_keyword(lexer) >= KEYWORD_PRIMITIVE) return lexer->token.kind == '(';
  Lexer lookahead = *lexer;
  lexer_advance(&lookahead);
  return lookahead.token.kind == '(';
}

static Status parse_constructor(Lexer *lexer, MemberSyntax *member) {
  member->kind = MEMBER_CONSTRUCTOR;
  member->type = (TypeSyntax){.name = string_view_of("void")};
  if (lexer->token.kind != '(') TRY(lexer_take_name(lexer, KEYWORD_PRIMITIVE, "a name", &member->name));
  lexer_advance(lexer);
  TRY(parse_parameters(lexer, member));
  return finish_method(lexer);
}

/* `RED` or `RED(255)`, as opposed to a field, a method or a constructor. */
static bool is_at_enum_constant(const Lexer *lexer, StringView enum_name) {
  Lexer lookahead = *lexer;
  if (!enum_name.length || lexer->token.qualified || !lexer_accept(&lookahead, TOKEN_NAME)) return false;
  int next = lookahead.token.kind;
  if (next != '(') return next == TOKEN_END || next == ',' || next == ';';
  const char *end = enum_name.bytes + enum_name.length, *dot = memrchr(enum_name.bytes, '.', enum_name.length);
  return !string_view_equals(lexer->token.text, dot ? (StringView){dot + 1, (size_t)(end - dot - 1)} : enum_name);
}

static Status parse_enum_constant(Lexer *lexer, StringView enum_name, MemberSyntax *member) {
  member->kind = MEMBER_FIELD;
  member->modifiers = MOD_PUBLIC | MOD_STATIC | MOD_FINAL | MOD_ENUM;
  member->type = (TypeSyntax){.name = enum_name};
  TRY(parse_simple_name(lexer, &member->name));
  if (lexer_accept(lexer, '(') && !lexer_accept(lexer, ')')) {
    attributes_begin(lexer->writer, ATTRIBUTE_CONSTRUCTOR_ARGUMENTS);
    int count = 0;
    do
      TRY(is_at_literal(lexer) ? parse_literal(lexer)
                               : LEXER_UNEXPECTED(lexer, "a literal as the constant's argument"));
    while (++count < MAX_PARAMETERS && lexer_accept(lexer, ','));
    attributes_end(lexer->writer);
    if (!lexer_accept(lexer, ')')) return LEXER_UNEXPECTED(lexer, "',' or ')'");
  }
  if (lexer_accept(lexer, ',') && lexer->token.kind != TOKEN_END)
    return LEXER_FAIL(lexer, "each constant needs a declaration of its own, as in \"RED\", \"GREEN\"");
  return lexer_finish(lexer);
}

/* From after the modifiers. */
static Status parse_field_or_method(Lexer *lexer, MemberSyntax *member) {
  if (lexer->token.kind == '@' || lexer_get_keyword(lexer) == KEYWORD_CLASS ||
      lexer_get_keyword(lexer) == KEYWORD_INTERFACE)
    return LEXER_FAIL(lexer, "a nested class is defined on its own, with a name such as a.Outer$Inner");
  TRY(parse_type_parameters(lexer, &lexer->method_type_parameters));
  TRY(skip_annotations(lexer));
  if (is_at_constructor(lexer)) return parse_constructor(lexer, member);

  ParsedType type;
  TRY(parse_type(lexer, &type));
  TRY(parse_simple_name(lexer, &member->name));
  bool method = lexer_accept(lexer, '(');
  if (method) TRY(parse_parameters(lexer, member));
  TRY(parse_brackets(lexer, &type.syntax));
  if (!method && lexer->token.kind == ',')
    return LEXER_FAIL(lexer, "each field needs a declaration of its own, as in \"int x\", \"int y\"");
  if (!method && lexer->method_type_parameters.length) return LEXER_FAIL(lexer, "a field has no type parameters");
  TRY(method ? finish_method(lexer) : lexer_finish(lexer));
  member->kind = method ? MEMBER_METHOD : MEMBER_FIELD;
  member->type = type.syntax;
  return check_type(lexer, &type, method ? MAY_BE_VOID | MAY_BE_REF : MAY_BE_INLINE);
}

Status declaration_read_member(StringView text, const char *class_attributes, StringView enum_name,
                               AttributeWriter *writer, Error *error, MemberSyntax *member) {
  Lexer lexer;
  ASSERT(!writer->bytes.count);
  lexer_start(&lexer, text, "declaration", error);
  lexer.writer = writer;
  FOR_EACH_ELEMENT(source, attributes_find(class_attributes, ATTRIBUTE_TYPE_PARAMETERS)) {
    lexer.class_type_parameters = source.text;
  }
  member->name = member->receiver = (StringView){"", 0};
  member->variadic = member->is_varargs = member->is_bit_field = member->is_flexible_array = false;
  member->fixed_count = member->parameter_count = 0;

  TRY(lexer_take_modifiers(&lexer, &member->modifiers));
  if (is_at_annotation(&lexer)) {
    attributes_begin(writer, ATTRIBUTE_ANNOTATIONS);
    TRY(parse_annotated_modifiers(&lexer, &member->modifiers));
    attributes_end(writer);
  }
  bool is_constant = !member->modifiers && is_at_enum_constant(&lexer, enum_name);
  TRY(is_constant ? parse_enum_constant(&lexer, enum_name, member) : parse_field_or_method(&lexer, member));
  return attributes_finish(writer, error, &member->attributes);
}

Status declaration_parse_member(StringView text, Error *error, MemberSyntax *member) {
  AttributeWriter writer = {};
  Status status = declaration_read_member(text, nullptr, (StringView){}, &writer, error, member);
  member->attributes = (StringView){};
  attributes_free(&writer);
  return status;
}

StringView declaration_find_ref(StringView text) {
  Lexer lexer;
  Error error;
  lexer_start(&lexer, text, "declaration", &error);
  while (lexer_get_keyword(&lexer) == KEYWORD_MODIFIER) lexer_advance(&lexer);
  return lexer_get_keyword(&lexer) == KEYWORD_REF ? lexer.token.text : (StringView){};
}

Status declaration_parse_type(StringView text, Error *error, TypeSyntax *type) {
  Lexer lexer;
  lexer_start(&lexer, text, "type", error);
  ParsedType parsed;
  TRY(parse_type(&lexer, &parsed));
  if (lexer_accept(&lexer, TOKEN_ELLIPSIS)) TRY(add_dimension(&lexer, &parsed.syntax));
  if (lexer.token.kind != TOKEN_END) return LEXER_UNEXPECTED(&lexer, "the end");
  *type = parsed.syntax;
  return check_type(&lexer, &parsed, MAY_BE_VOID | MAY_BE_REF | MAY_BE_INLINE);
}
