/* Maps (initiating loader, name) to a class. An entry never changes, belongs to its loader, and keeps its class alive.
   Unlike a HashMap, the table is chained and may have a fixed size: it models HotSpot's SystemDictionary, and users set
   its bucket count and observe its chain lengths. */
#ifndef ALBEDO_LOADING_DICTIONARY_H
#define ALBEDO_LOADING_DICTIONARY_H

#include "model/class.h"

typedef struct ClassLoaderGraph ClassLoaderGraph;

typedef struct DictionaryEntry {
  struct DictionaryEntry *next; /* in its bucket */
  uint64_t hash;
  Loader *loader;
  Symbol *name; /* `klass` holds the reference */
  Class *klass; /* nullptr in the entry of a generated accessor */
  struct DictionaryEntry *next_of_loader;
} DictionaryEntry;

typedef struct Dictionary {
  DictionaryEntry **buckets;
  size_t size, count;  /* of buckets, and of entries */
  bool has_fixed_size; /* otherwise the load factor stays near 1, as far as memory allows */
} Dictionary;

static inline bool entry_is_defining(const DictionaryEntry *entry) {
  return !entry->klass || entry->klass->loader == entry->loader;
}

/* A `bucket_count` of ALBEDO_NEVER lets the dictionary resize itself. A zeroed dictionary needs this call first. */
[[nodiscard]] Status dictionary_set_bucket_count(ClassLoaderGraph *loader_graph, uint64_t bucket_count);

static inline uint64_t dictionary_hash(const Loader *loader, const Symbol *name) {
  return hash_mix(hash_mix(name->hash, loader->serial), 0); /* one round is nearly linear in the serial */
}

/* `name` may be nullptr. */
Class *dictionary_find(const ClassLoaderGraph *loader_graph, const Loader *loader, const Symbol *name);

/* Fails with ALBEDO_LINKAGE if the loader has, or is constrained to have, another class of that name. */
[[nodiscard]] Status dictionary_record(ClassLoaderGraph *loader_graph, Loader *loader, Symbol *name, Class *klass);

/* Unlink the entries of one loader, or of all dead loaders. The loaders still own them. */
void dictionary_unlink_loader(Dictionary *dictionary, const Loader *loader);
void dictionary_sweep(ClassLoaderGraph *loader_graph);
[[nodiscard]] Status dictionary_verify(ClassLoaderGraph *loader_graph);

#endif
