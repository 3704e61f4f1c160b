#include "parser/c_syntax.h"

typedef struct AliasEntry {
  uint64_t key;
  Alias *alias;
} AliasEntry;

static const HashMapType ALIAS_MAP_TYPE = {sizeof(AliasEntry), truncate_hash};

static uint64_t get_alias_key(StringView name) { return string_view_hash(name) | UINT64_C(1) << 63; }

static AliasEntry *find_entry(const AliasTable *table, StringView name) {
  if (!table->entries.count) return nullptr;
  AliasEntry *entry = hash_map_probe(&ALIAS_MAP_TYPE, &table->entries, get_alias_key(name));
  while (entry->key && !string_view_equals(entry->alias->name, name))
    entry = hash_map_probe_next(&ALIAS_MAP_TYPE, &table->entries, entry);
  return entry->key ? entry : nullptr;
}

const Alias *aliases_find(const AliasTable *table, StringView name, AliasKind kind) {
  const AliasEntry *entry = find_entry(table, name);
  return entry && entry->alias->kind == kind ? entry->alias : nullptr;
}

static Alias *copy_alias(Memory *memory, Alias alias) {
  StringView *strings[] = {&alias.name, &alias.type.object.name, &alias.type.result.name,
                           &alias.body, &alias.type.parameters,  &alias.parameters};
  size_t bytes = sizeof alias;
  for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) bytes += strings[i]->length;
  Alias *copy = memory_allocate(memory, bytes);
  if (!copy) return nullptr;
  char *cursor = (char *)(copy + 1);
  for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
    if (strings[i]->length) memcpy(cursor, strings[i]->bytes, strings[i]->length);
    strings[i]->bytes = cursor;
    cursor += strings[i]->length;
  }
  *copy = alias;
  return copy;
}

static Status store_alias(AliasTable *table, Memory *memory, const Alias *alias, Error *error) {
  if (!table->entries.entries) table->entries = EMPTY_HASH_MAP;
  Alias *copy = copy_alias(memory, *alias);
  AliasEntry *entry = find_entry(table, alias->name);
  if (copy && !entry) entry = hash_map_insert(&ALIAS_MAP_TYPE, &table->entries, memory, get_alias_key(alias->name));
  if (!copy || !entry) {
    memory_free(memory, copy);
    memory_format_failure(memory, error);
    return ALBEDO_OUT_OF_MEMORY;
  }
  table->macro_count += copy->kind == ALIAS_MACRO;
  table->macro_count -= entry->alias && entry->alias->kind == ALIAS_MACRO;
  memory_free(memory, entry->alias);
  entry->alias = copy;
  return ALBEDO_OK;
}

/* From after the `#`. A macro has parameters only if their parenthesis follows its name directly. */
static Status parse_macro(Lexer *lexer, Alias *alias) {
  if (!is_text(lexer->token.text, "define")) return LEXER_FAIL(lexer, "the only supported directive is #define");
  lexer_advance(lexer);
  *alias = (Alias){ALIAS_MACRO, .name = lexer->token.text};
  if (lexer->token.qualified || !lexer_accept(lexer, TOKEN_NAME)) return LEXER_UNEXPECTED(lexer, "the name of a macro");
  if (lexer->token.kind == '(' && lexer->token.text.bytes == alias->name.bytes + alias->name.length)
    TRY(c_skip_group(lexer, &alias->parameters));
  const char *start = lexer->token.text.bytes;
  alias->body = (StringView){start, (size_t)(lexer->source.bytes + lexer->source.length - start)};
  return ALBEDO_OK;
}

Status aliases_declare(AliasTable *table, Memory *memory, StringView text, Error *error) {
  ExpansionBuffer buffer;
  CParser parser;
  Alias alias;
  lexer_start(&parser.lexer, text, "declaration", error);
  if (lexer_accept(&parser.lexer, '#')) {
    TRY(parse_macro(&parser.lexer, &alias));
    return store_alias(table, memory, &alias, error);
  }
  CDeclarator declarator;
  TRY(c_parser_start(&parser, table, text, &buffer, error));
  TRY(c_parse_declarator(&parser, &declarator));
  TRY(c_finish(&parser, &declarator));
  if (!declarator.is_typedef || !declarator.name.length || declarator.by_reference || declarator.dimensions)
    return LEXER_FAIL(&parser.lexer, "expected a typedef of a C type, as in 'typedef unsigned long uLong'");
  return store_alias(table, memory, &(Alias){ALIAS_TYPEDEF, declarator.name, .type = declarator.type}, error);
}

Status aliases_declare_constant(AliasTable *table, Memory *memory, StringView name, int64_t value, Error *error) {
  return store_alias(table, memory, &(Alias){ALIAS_CONSTANT, name, .value = value}, error);
}

void aliases_free(AliasTable *table, Memory *memory) {
  if (!table->entries.entries) return;
  HASH_MAP_FOR_EACH(AliasEntry, entry, &table->entries) memory_free(memory, entry->alias);
  hash_map_free(&table->entries, memory);
  *table = (AliasTable){};
}
