/* Interned, reference-counted names. Two symbols of one runtime have equal text only if they are the same pointer. */
#ifndef ALBEDO_MODEL_SYMBOL_H
#define ALBEDO_MODEL_SYMBOL_H

#include "base/hash_map.h"
#include "base/string_view.h"

typedef struct Symbol {
  uint64_t hash; /* of the text */
  size_t references;
  uint32_t length;
  uint32_t simple_name_offset; /* just after the last dot, or 0 */
  char text[];                 /* ends in a NUL */
} Symbol;

typedef struct SymbolTable {
  HashMap entries;
} SymbolTable;

typedef struct Universe Universe;

/* Releases unused capacity, and all of it if the table is empty. */
void symbol_table_shrink(Universe *universe);

Symbol *symbol_find(const Universe *universe, StringView text);

/* The caller owns one reference. Returns nullptr if allocation fails. */
Symbol *symbol_intern(Universe *universe, StringView text);
void symbol_release(Universe *universe, Symbol *symbol);

static inline Symbol *symbol_retain(Symbol *symbol) {
  symbol->references++;
  return symbol;
}

static inline StringView symbol_get_text(const Symbol *symbol) { return (StringView){symbol->text, symbol->length}; }

/* Includes the final dot. */
static inline StringView symbol_get_package(const Symbol *symbol) {
  return (StringView){symbol->text, symbol->simple_name_offset};
}

static inline StringView symbol_get_simple_name(const Symbol *symbol) {
  return (StringView){symbol->text + symbol->simple_name_offset, symbol->length - symbol->simple_name_offset};
}

#endif
