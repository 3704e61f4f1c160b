/* An inspection runs with Lua's collector stopped. No finalizer can then collect, unload or close, so it may hold
   pointers into both heaps while it creates Lua values. The scope owns the storage of the inspection's vectors and
   maps, and frees it even if the inspection raises an error. */
#ifndef ALBEDO_BINDING_INSPECT_SCOPE_H
#define ALBEDO_BINDING_INSPECT_SCOPE_H

#include "base/hash_map.h"
#include "base/vector.h"
#include "model/loader.h"

#include <lauxlib.h>

constexpr size_t SCOPE_MAX_BLOCKS = 16; /* the heap search, which needs the most, uses 7 */

typedef struct InspectionScope {
  lua_State *L;
  void *blocks[SCOPE_MAX_BLOCKS]; /* the used ones come first */
} InspectionScope;

/* Reads its arguments from index 1 on, and pushes one result. */
typedef void (*Inspection)(InspectionScope *scope);

/* Runs `inspection` on the arguments of the running C function, one call level deeper. Returns 1. */
int run_inspection(lua_State *L, Inspection inspection);

/* No vector or map of a scope has this many items, so their indices fit in 32 bits. */
constexpr uint32_t NO_INDEX = INT32_MAX;

void scope_grow_vector(InspectionScope *scope, void *items_address, size_t *capacity, size_t minimum_capacity,
                       size_t item_bytes);

/* These operate on a VECTOR whose storage `scope` owns, and raise an error if allocation fails. */
#define SCOPE_RESERVE(scope, vector, minimum_capacity)                                                                 \
  (LIKELY((minimum_capacity) <= (vector).capacity)                                                                     \
       ? (void)0                                                                                                       \
       : scope_grow_vector(scope, &(vector).items, &(vector).capacity, minimum_capacity, sizeof(*(vector).items)))
#define SCOPE_APPEND(scope, vector, ...)                                                                               \
  (SCOPE_RESERVE(scope, vector, (vector).count + 1), (void)((vector).items[(vector).count++] = (__VA_ARGS__)))

/* Appends zeroed items until there are at least `minimum_count`. */
#define SCOPE_EXTEND(scope, vector, minimum_count)                                                                     \
  while ((vector).count < (minimum_count)) SCOPE_APPEND(scope, vector, (typeof(*(vector).items)){})

/* An index map is a HashMap from a word to an index, whose storage a scope owns. It starts as EMPTY_HASH_MAP. */

/* Returns NO_INDEX if `key` is absent. */
uint32_t index_map_find(const HashMap *map, uint64_t key);

/* Inserts the nonzero `key`, or replaces its index. Raises an error if allocation fails. */
void index_map_set(InspectionScope *scope, HashMap *map, uint64_t key, size_t index);

/* An address set is a HashMap of word-aligned addresses, with the same storage and errors as an index map. */
bool address_set_contains(const HashMap *set, const void *address);
void address_set_add(InspectionScope *scope, HashMap *set, const void *address);

void set_text_field(lua_State *L, const char *field, StringView value);

/* Returns the untruncated name of `loader`. For an unnamed one, formats its display name into `buffer`. */
StringView get_loader_name(const Loader *loader, DisplayName *buffer);

#endif
