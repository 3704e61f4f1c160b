#include "loading/dictionary.h"

#include "loading/loader_graph.h"

#include <stdckdint.h>

static constexpr size_t MIN_BUCKET_COUNT = 16;

static DictionaryEntry **get_bucket(const Dictionary *dictionary, uint64_t hash) {
  return &dictionary->buckets[(size_t)(((__uint128_t)hash * dictionary->size) >> 64)];
}

static void link_entry(const Dictionary *dictionary, DictionaryEntry *entry) {
  DictionaryEntry **bucket = get_bucket(dictionary, entry->hash);
  entry->next = *bucket;
  *bucket = entry;
}

/* Prefetches the first entry, and later the second, of the chains after `index`. */
[[gnu::always_inline]] static inline void prefetch_chains(const Dictionary *dictionary, size_t index) {
  constexpr size_t PREFETCH_DISTANCE = 16;
  if (index + 2 * PREFETCH_DISTANCE >= dictionary->size) return;
  __builtin_prefetch(dictionary->buckets[index + 2 * PREFETCH_DISTANCE]);
  const DictionaryEntry *first = dictionary->buckets[index + PREFETCH_DISTANCE];
  if (first) __builtin_prefetch(first->next);
}

/* Returns false, with `dictionary` unchanged, if allocation fails. */
static bool resize_buckets(Dictionary *dictionary, Memory *memory, size_t bucket_count) {
  ASSERT(bucket_count > 0);
  Dictionary previous = *dictionary;
  size_t bytes;
  DictionaryEntry **buckets =
      ckd_mul(&bytes, bucket_count, sizeof(DictionaryEntry *)) ? nullptr : memory_allocate(memory, bytes);
  if (!buckets) return false;
  dictionary->buckets = buckets;
  dictionary->size = bucket_count;
  for (size_t i = 0; i < previous.size; i++) {
    prefetch_chains(&previous, i);
    for (DictionaryEntry *entry = previous.buckets[i], *next; entry; entry = next) {
      next = entry->next;
      link_entry(dictionary, entry);
    }
  }
  memory_free(memory, previous.buckets);
  return true;
}

Status dictionary_set_bucket_count(ClassLoaderGraph *loader_graph, uint64_t bucket_count) {
  Dictionary *dictionary = &loader_graph->dictionary;
  bool is_fixed = bucket_count != ALBEDO_NEVER;
  if (!resize_buckets(dictionary, &loader_graph->universe.memory,
                      is_fixed ? bucket_count : dictionary->count + MIN_BUCKET_COUNT))
    return SET_NO_METADATA_ERROR(&loader_graph->universe);
  dictionary->has_fixed_size = is_fixed;
  return ALBEDO_OK;
}

/* Tries to grow only at multiples of `size`, so that a failed allocation is not repeated by every insertion. */
static void insert_entry(Dictionary *dictionary, Memory *memory, DictionaryEntry *entry) {
  if (UNLIKELY(dictionary->count >= dictionary->size) && !dictionary->has_fixed_size &&
      dictionary->count % dictionary->size == 0)
    resize_buckets(dictionary, memory, dictionary->count * 2);
  link_entry(dictionary, entry);
  dictionary->count++;
}

static DictionaryEntry *find_entry(const ClassLoaderGraph *loader_graph, const Loader *loader, const Symbol *name) {
  DictionaryEntry *entry = *get_bucket(&loader_graph->dictionary, dictionary_hash(loader, name));
  while (entry && (entry->loader != loader || entry->name != name)) entry = entry->next;
  return entry;
}

Class *dictionary_find(const ClassLoaderGraph *loader_graph, const Loader *loader, const Symbol *name) {
  /* A table of fixed size is always searched, since its purpose is to show the cost of long chains. */
  bool may_have = name && (loader->entries || loader_graph->dictionary.has_fixed_size);
  const DictionaryEntry *entry = may_have ? find_entry(loader_graph, loader, name) : nullptr;
  return entry ? entry->klass : nullptr;
}

Status dictionary_record(ClassLoaderGraph *loader_graph, Loader *loader, Symbol *name, Class *klass) {
  Universe *universe = &loader_graph->universe;
  ASSERT(!loader->dead && (!klass || (klass->name == name && !klass->hidden)));
  const Class *known = dictionary_find(loader_graph, loader, name);
  if (known && known == klass) return ALBEDO_OK;
  if (known)
    return SET_ERROR(universe, ALBEDO_LINKAGE,
                     "loader '%s' attempted duplicate class definition for %s, which it has from '%s'",
                     format_loader_name(loader).text, name->text, format_loader_name(known->loader).text);
  DictionaryEntry *entry = memory_allocate(&universe->memory, sizeof *entry);
  if (!entry) return SET_NO_METADATA_ERROR(universe);
  Status status =
      klass && loader_graph->constraints.entries.count ? constraints_admit(loader_graph, loader, klass) : ALBEDO_OK;
  if (status) {
    memory_free(&universe->memory, entry);
    return status;
  }
  *entry = (DictionaryEntry){nullptr, dictionary_hash(loader, name), loader, name, klass, loader->entries};
  loader->entries = entry;
  insert_entry(&loader_graph->dictionary, &universe->memory, entry);
  return ALBEDO_OK;
}

void dictionary_unlink_loader(Dictionary *dictionary, const Loader *loader) {
  for (const DictionaryEntry *entry = loader->entries; entry; entry = entry->next_of_loader) {
    DictionaryEntry **link = get_bucket(dictionary, entry->hash);
    while (*link != entry) link = &(*link)->next;
    *link = entry->next;
    dictionary->count--;
  }
}

/* Reinserts the live entries, which reads no dead entry and traverses no chain. */
void dictionary_sweep(ClassLoaderGraph *loader_graph) {
  Dictionary *dictionary = &loader_graph->dictionary;
  if (!dictionary->count) return;
  memset(dictionary->buckets, 0, dictionary->size * sizeof(DictionaryEntry *));
  dictionary->count = 0;
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    const Loader *loader = loader_graph->loaders.items[i];
    for (DictionaryEntry *entry = loader->dead ? nullptr : loader->entries; entry; entry = entry->next_of_loader)
      insert_entry(dictionary, &loader_graph->universe.memory, entry);
  }
  if (dictionary->has_fixed_size || dictionary->size <= MIN_BUCKET_COUNT || dictionary->count > dictionary->size / 4)
    return;
  size_t bucket_count = dictionary->count * 2;
  resize_buckets(dictionary, &loader_graph->universe.memory,
                 bucket_count > MIN_BUCKET_COUNT ? bucket_count : MIN_BUCKET_COUNT);
}

/* Prefetches the bucket, and then the chain, of the newest entry of a loader after `index`. If it were not inlined, GCC
   would remove it as having no effect. */
[[gnu::always_inline]] static inline void prefetch_buckets(const ClassLoaderGraph *loader_graph, size_t index) {
  constexpr size_t PREFETCH_DISTANCE = 6;
  if (index + 2 * PREFETCH_DISTANCE >= loader_graph->loaders.count) return;
  const DictionaryEntry *near = loader_graph->loaders.items[index + PREFETCH_DISTANCE]->entries;
  const DictionaryEntry *far = loader_graph->loaders.items[index + 2 * PREFETCH_DISTANCE]->entries;
  if (far) __builtin_prefetch(get_bucket(&loader_graph->dictionary, far->hash));
  if (near) __builtin_prefetch(*get_bucket(&loader_graph->dictionary, near->hash));
}

Status dictionary_verify(ClassLoaderGraph *loader_graph) {
  size_t entries = 0;
  for (size_t i = 0; i < loader_graph->loaders.count; i++) {
    const Loader *loader = get_loader_prefetching(loader_graph, i);
    prefetch_buckets(loader_graph, i);
    for (const DictionaryEntry *entry = loader->entries; entry; entry = entry->next_of_loader, entries++) {
      const Class *klass = entry->klass;
      if (find_entry(loader_graph, loader, entry->name) != entry ||
          (klass && (klass->name != entry->name || dictionary_find(loader_graph, klass->loader, klass->name) != klass)))
        return SET_ERROR(&loader_graph->universe, ALBEDO_INTERNAL,
                         "the dictionary's entry for %s in loader '%s' is wrong", entry->name->text,
                         format_loader_name(loader).text);
    }
  }
  if (entries == loader_graph->dictionary.count) return ALBEDO_OK;
  return SET_ERROR(&loader_graph->universe, ALBEDO_INTERNAL, "the dictionary has %zu entries, but the loaders have %zu",
                   loader_graph->dictionary.count, entries);
}
