/* Class headers and field paths. */
#include "parser/c_syntax.h"
#include "parser/java_syntax.h"

static Status parse_interfaces(Lexer *lexer, HeaderSyntax *header) {
  do {
    if (header->interface_count == MAX_INTERFACES)
      return LEXER_FAIL(lexer, "a class has at most %d direct interfaces", MAX_INTERFACES);
    TRY(parse_supertype(lexer, (int)header->interface_count, &header->interfaces[header->interface_count]));
    header->interface_count++;
  } while (lexer_accept(lexer, ','));
  return ALBEDO_OK;
}

static Status parse_supertypes(Lexer *lexer, HeaderSyntax *header) {
  switch (header->kind) {
  case HEADER_CLASS:
    if (header->superclass.length && lexer_get_keyword(lexer) == KEYWORD_EXTENDS)
      return LEXER_FAIL(lexer, "an enum or a record names no superclass");
    if (lexer_accept_keyword(lexer, KEYWORD_EXTENDS)) {
      TRY(parse_supertype(lexer, -1, &header->superclass));
      if (lexer->token.kind == ',')
        return LEXER_FAIL(lexer, "a class extends one class; interfaces follow 'implements'");
    }
    if (lexer_accept_keyword(lexer, KEYWORD_IMPLEMENTS)) TRY(parse_interfaces(lexer, header));
    if (lexer_get_keyword(lexer) == KEYWORD_EXTENDS)
      return LEXER_FAIL(lexer, "'extends' comes once, before 'implements'");
    break;
  case HEADER_INTERFACE:
    if (header->modifiers & MOD_ANNOTATION) break;
    if (lexer_accept_keyword(lexer, KEYWORD_EXTENDS)) TRY(parse_interfaces(lexer, header));
    if (lexer_get_keyword(lexer) == KEYWORD_IMPLEMENTS)
      return LEXER_FAIL(lexer, "an interface names its superinterfaces with 'extends', not 'implements'");
    break;
  case HEADER_STRUCT:
    if (lexer_get_keyword(lexer) == KEYWORD_EXTENDS || lexer_get_keyword(lexer) == KEYWORD_IMPLEMENTS)
      return LEXER_FAIL(lexer, "a struct has no supertypes; hold another struct in its first field instead");
    break;
  }
  return ALBEDO_OK;
}

static Status parse_sealing(Lexer *lexer, unsigned *modifier) {
  *modifier = lexer_accept_word(lexer, "sealed") ? MOD_SEALED : lexer_accept_word(lexer, "non") ? MOD_NON_SEALED : 0;
  if (*modifier != MOD_NON_SEALED || (lexer_accept(lexer, '-') && lexer_accept_word(lexer, "sealed"))) return ALBEDO_OK;
  return LEXER_UNEXPECTED(lexer, "'non-sealed'");
}

static Status parse_class_modifiers(Lexer *lexer, unsigned *modifiers) {
  unsigned sealing;
  TRY(lexer_take_modifiers(lexer, modifiers));
  if (lexer_get_keyword(lexer) != KEYWORD_PLAIN) return ALBEDO_OK; /* the writer then allocates nothing */
  attributes_begin(lexer->writer, ATTRIBUTE_ANNOTATIONS);
  TRY(parse_annotated_modifiers(lexer, modifiers));
  TRY(parse_sealing(lexer, &sealing));
  *modifiers |= sealing;
  TRY(parse_annotated_modifiers(lexer, modifiers));
  attributes_end_or_drop(lexer->writer, 0);
  return ALBEDO_OK;
}

static Status parse_class_kind(Lexer *lexer, HeaderSyntax *header) {
  if (lexer_accept(lexer, '@')) {
    header->modifiers |= MOD_ANNOTATION;
    header->interfaces[header->interface_count++] = string_view_of("java.lang.annotation.Annotation");
  }
  header->kind = HEADER_CLASS;
  switch (c_accept_struct_keywords(lexer, header) ? KEYWORD_STRUCT : lexer_get_keyword(lexer)) {
  case KEYWORD_CLASS: break;
  case KEYWORD_INTERFACE: header->kind = HEADER_INTERFACE; break;
  case KEYWORD_STRUCT: header->kind = HEADER_STRUCT; break;
  case KEYWORD_ENUM:
    header->modifiers |= MOD_ENUM;
    header->superclass = string_view_of("java.lang.Enum");
    break;
  case KEYWORD_RECORD: header->superclass = string_view_of("java.lang.Record"); break;
  default: return LEXER_UNEXPECTED(lexer, "'class', 'interface', 'enum', 'record', '@interface' or 'struct'");
  }
  lexer_advance(lexer);
  return ALBEDO_OK;
}

static Status parse_class_type_parameters(Lexer *lexer, const HeaderSyntax *header) {
  TRY(parse_type_parameters(lexer, &lexer->class_type_parameters));
  if (!lexer->class_type_parameters.length) return ALBEDO_OK;
  if (header->kind == HEADER_STRUCT || (header->modifiers & (MOD_ENUM | MOD_ANNOTATION)))
    return LEXER_FAIL(lexer, "a struct, an enum or an annotation type has no type parameters");
  attributes_begin(lexer->writer, ATTRIBUTE_TYPE_PARAMETERS);
  attributes_write_string(lexer->writer, lexer->class_type_parameters);
  attributes_end(lexer->writer);
  return ALBEDO_OK;
}

/* Converts the attributes of the components, which were parsed as parameters. */
static Status write_record_attribute(Lexer *lexer, const MemberSyntax *components) {
  const char *attributes = components->attributes.length ? components->attributes.bytes : nullptr;
  ElementReader names = attributes_find(attributes, ATTRIBUTE_PARAMETER_NAMES);
  ElementReader annotations = attributes_find(attributes, ATTRIBUTE_PARAMETER_ANNOTATIONS);
  bool is_valid = !components->receiver.length && !components->variadic;
  attributes_begin(lexer->writer, ATTRIBUTE_RECORD);
  for (unsigned i = 0; is_valid && i < components->parameter_count; i++) {
    Element name = {}, array = {};
    is_valid = element_read_next(&names, &name) && name.text.length && !components->parameters[i].by_reference;
    attributes_write_string(lexer->writer, name.text);
    attributes_begin_array(lexer->writer);
    if (element_read_next(&annotations, &array)) attributes_copy_elements(lexer->writer, array.children);
    attributes_end(lexer->writer);
  }
  attributes_end(lexer->writer);
  return is_valid ? ALBEDO_OK : LEXER_FAIL(lexer, "each component of a record is a type and a name, as in (int x)");
}

[[gnu::noinline]] static Status parse_record_components(Lexer *lexer, HeaderSyntax *header) {
  const char *start = lexer->token.text.bytes;
  if (!lexer_accept(lexer, '(')) return LEXER_UNEXPECTED(lexer, "the record's components, as in (int x, int y)");
  MemberSyntax components = {};
  AttributeWriter parameter_writer = {}, *class_writer = lexer->writer;
  lexer->writer = &parameter_writer;
  Status status = parse_parameters(lexer, &components);
  lexer->writer = class_writer;
  if (!status) status = attributes_finish(&parameter_writer, lexer->error, &components.attributes);
  if (!status) status = write_record_attribute(lexer, &components);
  attributes_free(&parameter_writer);
  header->record_components = (StringView){start, (size_t)(lexer->token.text.bytes - start)};
  return status;
}

static Status parse_permitted_subclasses(Lexer *lexer, const HeaderSyntax *header) {
  bool is_sealed = header->modifiers & MOD_SEALED;
  if (lexer_accept_word(lexer, "permits") != is_sealed)
    return LEXER_FAIL(lexer, "'sealed' and 'permits' go together, as in 'sealed interface Shape permits Circle'");
  if (!is_sealed) return ALBEDO_OK;
  attributes_begin(lexer->writer, ATTRIBUTE_PERMITTED_SUBCLASSES);
  do {
    StringView name;
    TRY(lexer_take_class_name(lexer, &name));
    attributes_write_string(lexer->writer, name);
  } while (lexer_accept(lexer, ','));
  attributes_end(lexer->writer);
  return ALBEDO_OK;
}

Status declaration_read_header(StringView text, AttributeWriter *writer, Error *error, HeaderSyntax *header) {
  Lexer lexer;
  ASSERT(!writer->bytes.count);
  lexer_start(&lexer, text, "class header", error);
  lexer.writer = writer;
  header->record_components = header->superclass = (StringView){"", 0};
  header->interface_count = 0;

  TRY(parse_class_modifiers(&lexer, &header->modifiers));
  bool is_record = lexer_get_keyword(&lexer) == KEYWORD_RECORD;
  TRY(parse_class_kind(&lexer, header));
  TRY(lexer_take_class_name(&lexer, &header->name));
  TRY(parse_class_type_parameters(&lexer, header));
  if (is_record) TRY(parse_record_components(&lexer, header));
  size_t start = writer->bytes.count;
  attributes_begin(writer, ATTRIBUTE_TYPE_ARGUMENTS);
  TRY(parse_supertypes(&lexer, header));
  attributes_end_or_drop(writer, start);
  TRY(parse_permitted_subclasses(&lexer, header));
  TRY(lexer_finish(&lexer));
  return attributes_finish(writer, error, &header->attributes);
}

Status declaration_parse_header(StringView text, Error *error, HeaderSyntax *header) {
  AttributeWriter writer = {};
  Status status = declaration_read_header(text, &writer, error, header);
  header->attributes = (StringView){};
  attributes_free(&writer);
  return status;
}

Status declaration_parse_path(StringView text, Error *error, StringView *names, unsigned capacity, unsigned *count) {
  Lexer lexer;
  lexer_start(&lexer, text, "field path", error);
  *count = 0;
  do {
    StringView rest = lexer.token.text;
    if (!lexer_accept(&lexer, TOKEN_NAME)) return LEXER_UNEXPECTED(&lexer, "a field name");
    for (const char *cursor = rest.bytes, *end = cursor + rest.length, *dot = cursor; dot;
         cursor = dot ? dot + 1 : end) {
      dot = memchr(cursor, '.', (size_t)(end - cursor));
      if (*count == capacity) return LEXER_FAIL(&lexer, "a path has at most %u fields", capacity);
      names[*count] = (StringView){cursor, (size_t)((dot ? dot : end) - cursor)};
      TRY(lexer_check_length(&lexer, names[(*count)++]));
    }
  } while (lexer_accept(&lexer, '.'));
  return lexer.token.kind == TOKEN_END ? ALBEDO_OK : LEXER_UNEXPECTED(&lexer, "a dot or the end");
}
