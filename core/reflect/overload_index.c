/* The map has three kinds of key. A signature hash lists its overloads, and each proper prefix of one is present, so
   that a search extends prefixes one argument at a time. A null argument would extend a prefix by every reference type,
   so a call that has one uses parameter keys instead: each lists the overloads with one type at one parameter index.
   A collision between keys only adds candidates. */
#include "reflect/overload_index.h"

#include "base/hash_multimap.h"
#include "base/vector.h"

/* Links are an index + 1 in the postings, which follow the map, or 0. */
typedef struct PostingList {
  uint64_t key;
  uint32_t first, count;
} PostingList;

typedef struct Posting {
  uint32_t item_index, next;
} Posting;

static const HashMapType POSTING_MAP = {sizeof(PostingList), truncate_hash};

/* The type key of all parameters that accept null. */
static constexpr uint64_t NULLABLE_TYPE_KEY = 0;

static uint64_t make_signature_key(uint64_t signature_hash) { return make_hash_key((uint32_t)signature_hash); }

static uint64_t make_parameter_key(size_t parameter_count, size_t parameter_index, uint64_t type_key) {
  return make_hash_key(hash_mix(type_key, parameter_count << 32 | parameter_index));
}

/* Returns an empty entry if `key` is absent. */
static const PostingList *find_list(const OverloadSet *set, uint64_t key) {
  ASSERT(set->index_capacity);
  HashMap map = {(void *)(set->items + set->declaration_count), set->index_capacity - 1, 0};
  return hash_map_probe(&POSTING_MAP, &map, key);
}

static const Posting *get_posting(const OverloadSet *set, uint32_t link) {
  const PostingList *lists = (const PostingList *)(set->items + set->declaration_count);
  return link ? (const Posting *)(lists + set->index_capacity) + link - 1 : nullptr;
}

#define FOR_EACH_POSTING(posting, set, key)                                                                            \
  for (const Posting *(posting) = get_posting(set, find_list(set, key)->first); (posting);                             \
       (posting) = get_posting(set, (posting)->next))

typedef struct IndexBuilder {
  Memory *memory;
  HashMap lists;
  VECTOR(Posting) postings;
} IndexBuilder;

static PostingList *ensure_list(IndexBuilder *builder, uint64_t key) {
  PostingList *list = hash_map_find(&POSTING_MAP, &builder->lists, key);
  return list ? list : hash_map_insert(&POSTING_MAP, &builder->lists, builder->memory, key);
}

static bool add_posting(IndexBuilder *builder, uint64_t key, uint32_t item_index) {
  PostingList *list = builder->postings.count < UINT32_MAX ? ensure_list(builder, key) : nullptr;
  if (!list || !VECTOR_APPEND(builder->memory, builder->postings, (Posting){item_index, list->first})) return false;
  list->first = (uint32_t)builder->postings.count;
  list->count++;
  return true;
}

static bool may_accept_null(const TypeReference *parameter) {
  return parameter->name || parameter->dimensions || parameter->resolved->scalar == SCALAR_POINTER;
}

static bool add_overload(IndexBuilder *builder, const Method *method, uint32_t item_index) {
  size_t count = method->parameter_count;
  uint64_t prefix = count;
  for (size_t i = 0; i < count; i++) {
    uint64_t type_key = type_reference_get_key(&method->parameters[i]);
    prefix = hash_mix(prefix, type_key);
    if (i + 1 < count && !ensure_list(builder, make_hash_key(prefix))) return false;
    if (count > 1 && !add_posting(builder, make_parameter_key(count, i, type_key), item_index)) return false;
    if (may_accept_null(&method->parameters[i]) &&
        !add_posting(builder, make_parameter_key(count, i, NULLABLE_TYPE_KEY), item_index))
      return false;
  }
  ASSERT((uint32_t)prefix == method->signature_hash);
  return add_posting(builder, make_signature_key(prefix), item_index);
}

static bool append_index(const IndexBuilder *builder, OverloadSet **set) {
  size_t capacity = hash_map_get_capacity(&builder->lists), offset = overloads_get_size(*set);
  size_t list_bytes = capacity * sizeof(PostingList), posting_bytes = builder->postings.count * sizeof(Posting);
  char *block = memory_reallocate(builder->memory, *set, offset + list_bytes + posting_bytes);
  if (!block) return false;
  memcpy(block + offset, builder->lists.entries, list_bytes);
  if (posting_bytes) memcpy(block + offset + list_bytes, builder->postings.items, posting_bytes);
  *set = (OverloadSet *)block;
  (*set)->index_capacity = (uint32_t)capacity;
  (*set)->index_bytes = list_bytes + posting_bytes;
  return true;
}

Status overload_index_build(OverloadSet **set) {
  ASSERT((*set)->count && !(*set)->index_capacity);
  Universe *universe = (*set)->klass->universe;
  IndexBuilder builder = {.memory = &universe->memory, .lists = EMPTY_HASH_MAP};
  bool has_memory = true;
  /* In reverse, so that each list is in ascending order. */
  for (uint32_t i = (*set)->count; has_memory && i-- > 0;)
    has_memory = add_overload(&builder, (*set)->items[i].method, i);
  has_memory = has_memory && append_index(&builder, set);
  hash_map_free(&builder.lists, builder.memory);
  VECTOR_FREE(builder.memory, builder.postings);
  return has_memory ? ALBEDO_OK : SET_NO_METADATA_ERROR(universe);
}

const Overload *overloads_find_exact_in_index(const OverloadSet *set, const Class *const *types, size_t count) {
  FOR_EACH_POSTING(posting, set, make_signature_key(hash_parameter_types(types, count))) {
    if (overload_matches_exactly(&set->items[posting->item_index], types, count))
      return &set->items[posting->item_index];
  }
  return nullptr;
}

typedef void (*KeyVisitor)(void *context, uint64_t key);

static void visit_supertype_keys(const Class *klass, KeyVisitor visit, void *context) {
  visit(context, class_get_key(klass));
  for (const Class *super = klass->super; super; super = super->super) visit(context, class_get_key(super));
  for (uint32_t i = 0; i < klass->interfaces.count; i++) visit(context, class_get_key(klass->interfaces.list[i]));
}

/* Visits the key of every named type that `value`, which is not null, may be assignable to. */
static void visit_class_keys(const Universe *universe, const Value *value, KeyVisitor visit, void *context) {
  const Class *klass = value_get_class(universe, value);
  visit_supertype_keys(klass, visit, context);
  if (klass->element) visit_supertype_keys(class_get_base_element(klass), visit, context);
  if (value->kind != ALBEDO_INTEGER && value->kind != ALBEDO_REAL) return;
  for (Primitive primitive = PRIMITIVE_BYTE; primitive <= PRIMITIVE_DOUBLE; primitive++)
    visit(context, class_get_key(universe->boxes[primitive]));
}

/* Visits the key of every type that `value` may be assignable to. */
static void visit_type_keys(const Universe *universe, const Value *value, KeyVisitor visit, void *context) {
  if (value->kind == ALBEDO_NULL) {
    visit(context, NULLABLE_TYPE_KEY);
    return;
  }
  visit_class_keys(universe, value, visit, context);
  for (Primitive primitive = PRIMITIVE_BOOLEAN; primitive < PRIMITIVE_COUNT; primitive++)
    if (value_is_assignable(universe->primitives[primitive], value))
      visit(context, class_get_key(universe->primitives[primitive]));
}

typedef struct KeySearch {
  uint64_t key;
  bool is_found;
} KeySearch;

static void compare_key(void *context, uint64_t key) {
  KeySearch *search = context;
  search->is_found |= search->key == key;
}

bool may_be_assignable(const Universe *universe, const TypeReference *parameter, const Value *argument) {
  KeySearch search = {type_reference_get_key(parameter), argument->kind == ALBEDO_NULL};
  if (!search.is_found) visit_class_keys(universe, argument, compare_key, &search);
  return search.is_found;
}

static void add_match(MatchSet *matches, uint64_t value) {
  if (matches->count > MAX_INDEX_MATCHES) return;
  for (uint32_t i = 0; i < matches->count; i++)
    if (matches->values[i] == value) return;
  if (matches->count++ < MAX_INDEX_MATCHES) matches->values[matches->count - 1] = value;
}

/* The state of a search at one argument. */
typedef struct IndexStep {
  const OverloadSet *set;
  const OverloadQuery *query;
  size_t argument_index, posting_count;
  const MatchSet *prefixes;
  MatchSet *results;
} IndexStep;

static void run_step(IndexStep *step, KeyVisitor visit) {
  visit_type_keys(step->set->klass->universe, &step->query->arguments[step->argument_index], visit, step);
}

/* The results are the longer prefixes, or item indices at the last argument. */
static void extend_prefixes(void *context, uint64_t type_key) {
  const IndexStep *step = context;
  for (uint32_t i = 0; i < step->prefixes->count; i++) {
    uint64_t hash = hash_mix(step->prefixes->values[i], type_key);
    if (step->argument_index + 1 == step->query->argument_count) {
      FOR_EACH_POSTING(posting, step->set, make_signature_key(hash)) add_match(step->results, posting->item_index);
    } else if (find_list(step->set, make_hash_key(hash))->key) {
      add_match(step->results, hash);
    }
  }
}

static void search_by_prefix(const OverloadSet *set, const OverloadQuery *query, MatchSet *candidates) {
  *candidates = (MatchSet){1, {query->argument_count}};
  for (size_t i = 0; i < query->argument_count && candidates->count <= MAX_INDEX_MATCHES; i++) {
    MatchSet prefixes = *candidates;
    candidates->count = 0;
    run_step(&(IndexStep){set, query, i, .prefixes = &prefixes, .results = candidates}, extend_prefixes);
  }
}

static void count_postings(void *context, uint64_t type_key) {
  IndexStep *step = context;
  step->posting_count +=
      find_list(step->set, make_parameter_key(step->query->argument_count, step->argument_index, type_key))->count;
}

static void add_applicable_postings(void *context, uint64_t type_key) {
  const IndexStep *step = context;
  FOR_EACH_POSTING(posting, step->set,
                   make_parameter_key(step->query->argument_count, step->argument_index, type_key)) {
    if (step->results->count > MAX_INDEX_MATCHES) return;
    if (get_applicability(&step->set->items[posting->item_index], step->query))
      add_match(step->results, posting->item_index);
  }
}

/* Tests only the overloads that match the most selective argument. */
static void search_by_parameter(const OverloadSet *set, const OverloadQuery *query, MatchSet *candidates) {
  IndexStep best = {set, query, .posting_count = SIZE_MAX, .results = candidates};
  for (size_t i = 0; i < query->argument_count; i++) {
    IndexStep step = {set, query, i, .results = candidates};
    run_step(&step, count_postings);
    if (step.posting_count < best.posting_count) best = step;
  }
  candidates->count = 0;
  run_step(&best, add_applicable_postings);
}

bool overload_index_search(const OverloadSet *set, const OverloadQuery *query, MatchSet *candidates) {
  if (!query->argument_count) return false;
  bool has_null = false;
  for (size_t i = 0; i < query->argument_count; i++) has_null |= query->arguments[i].kind == ALBEDO_NULL;
  (has_null ? search_by_parameter : search_by_prefix)(set, query, candidates);
  return candidates->count <= MAX_INDEX_MATCHES;
}
