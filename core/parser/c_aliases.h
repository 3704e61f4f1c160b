/* The typedefs, macros and enumeration constants that C declarations may use. They share one namespace, and a new
   declaration of a name replaces the old one. */
#ifndef ALBEDO_PARSER_C_ALIASES_H
#define ALBEDO_PARSER_C_ALIASES_H

#include "base/hash_map.h"
#include "base/string_view.h"

/* Zeroed when empty. */
typedef struct AliasTable {
  HashMap entries;
  size_t macro_count;
} AliasTable;

constexpr size_t MAX_EXPANSION_BYTES = 8192;

typedef struct ExpansionBuffer {
  char text[MAX_EXPANSION_BYTES];
} ExpansionBuffer;

/* Each function fails with ALBEDO_CLASS_FORMAT or ALBEDO_OUT_OF_MEMORY, and then changes nothing. */

/* `text` is one typedef or one `#define`. */
[[nodiscard]] Status aliases_declare(AliasTable *table, Memory *memory, StringView text, Error *error);
[[nodiscard]] Status aliases_declare_constant(AliasTable *table, Memory *memory, StringView name, int64_t value,
                                              Error *error);
void aliases_free(AliasTable *table, Memory *memory);

/* Replaces the macros in `*text`, which may then refer to `buffer`. */
[[nodiscard]] Status aliases_expand_macros(const AliasTable *table, StringView *text, ExpansionBuffer *buffer,
                                           Error *error);

/* Evaluates an integer constant expression. */
[[nodiscard]] Status aliases_evaluate(const AliasTable *table, StringView text, Error *error, int64_t *value);

#endif
