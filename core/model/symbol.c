#include "base/hash_multimap.h"
#include "model/universe.h"

typedef struct SymbolEntry {
  uint64_t key;
  Symbol *symbol;
} SymbolEntry;

static const HashMapType SYMBOL_MAP = {sizeof(SymbolEntry), truncate_hash};

static Symbol *find_symbol(const Universe *universe, StringView text, uint64_t hash) {
  HASH_MAP_FOR_EACH_WITH_KEY(SymbolEntry, entry, &SYMBOL_MAP, &universe->symbols.entries, make_hash_key(hash)) {
    if (string_view_equals(symbol_get_text(entry->symbol), text)) return entry->symbol;
  }
  return nullptr;
}

Symbol *symbol_find(const Universe *universe, StringView text) {
  return find_symbol(universe, text, string_view_hash(text));
}

Symbol *symbol_intern(Universe *universe, StringView text) {
  ASSERT(text.length <= UINT32_MAX);
  uint64_t hash = string_view_hash(text);
  Symbol *symbol = find_symbol(universe, text, hash);
  if (symbol) return symbol_retain(symbol);
  symbol = memory_allocate(&universe->memory, sizeof *symbol + text.length + 1);
  if (!symbol) return nullptr;
  SymbolEntry *entry = hash_map_insert(&SYMBOL_MAP, &universe->symbols.entries, &universe->memory, make_hash_key(hash));
  if (!entry) {
    memory_free(&universe->memory, symbol);
    return nullptr;
  }
  entry->symbol = symbol;
  const char *dot = memrchr(text.bytes, '.', text.length);
  symbol->hash = hash;
  symbol->length = (uint32_t)text.length;
  symbol->simple_name_offset = dot ? (uint32_t)(dot + 1 - text.bytes) : 0;
  memcpy(symbol->text, text.bytes, text.length);
  return symbol_retain(symbol);
}

void symbol_release(Universe *universe, Symbol *symbol) {
  ASSERT(!symbol || symbol->references > 0);
  if (!symbol || --symbol->references) return;
  HashMap *entries = &universe->symbols.entries;
  SymbolEntry *entry = hash_map_probe(&SYMBOL_MAP, entries, make_hash_key(symbol->hash));
  while (entry->symbol != symbol) entry = hash_map_probe_next(&SYMBOL_MAP, entries, entry);
  hash_map_remove(&SYMBOL_MAP, entries, entry);
  memory_free(&universe->memory, symbol);
}

void symbol_table_shrink(Universe *universe) {
  hash_map_shrink(&SYMBOL_MAP, &universe->symbols.entries, &universe->memory);
}
