/* The weak set that interns views: at most one live view exists for each location, type and length.

   A view's id is its node index in a weak-keyed Lua table, so it stays interned while only a finalizer can reach it. As
   with handles, that table's nodes are accessed directly; on the public API a weak-valued table maps ids to views. A
   hash map leads from the hash of a view's key to its id. */
#ifndef ALBEDO_BINDING_MARSHAL_VIEW_TABLE_H
#define ALBEDO_BINDING_MARSHAL_VIEW_TABLE_H

#include "base/hash_map.h"
#include "binding/internals/lua_internals.h"

typedef struct BindingState BindingState;
typedef struct ClassProxy ClassProxy;

/* What keeps a view's bytes alive, in ascending order of certainty. */
typedef enum ViewOwnership : uint8_t {
  VIEW_UNOWNED,       /* C's memory */
  VIEW_IN_LIBRARY,    /* C's memory, which VIEW_OWNER may retain: a library's anchor or an owned pointer */
  VIEW_OWNED,         /* VIEW_OWNER: an object, an array, a class for its statics, or a free-standing view */
  VIEW_FREE_STANDING, /* the bytes follow the StructView in its userdata, which is not interned */
} ViewOwnership;

/* The userdata of a struct or an inline array. It locates bytes inside a movable object by a handle and an offset,
   never by an address. Its first member matches ObjectProxy's, because a free-standing view with pointer slots is the
   userdata of the handle of its MemoryProxy. */
typedef struct StructView {
  Object **proxy_slot;
  ClassProxy *class_proxy;
  Object **slot;               /* the handle of the movable object that contains the bytes, or null */
  uintptr_t offset_or_address; /* the offset from that object's header, or without one the address */
  Object *buffer;              /* the immovable array that contains the address, if known */
  uint32_t length;             /* of an inline array */
  uint32_t id : 29;
  bool is_closed : 1; /* its memory is freed: it keeps an id, but has no entry in the index */
  ViewOwnership ownership : 2;
} StructView;

/* User value indices. In a free-standing view, the first is PROXY_MIRROR. */
constexpr int VIEW_OWNER = 1;
constexpr int VIEW_CLASS = 2;
constexpr int VIEW_USER_VALUES = 2;

/* An entry of the index is only a HashMap key: the view's id in the high 32 bits, and its hash in the low 32. That
   takes half the memory of a separate id. */
typedef uint64_t ViewEntry;

static const HashMapType VIEW_INDEX_TYPE = {sizeof(ViewEntry), truncate_hash};

typedef struct ViewTable {
  HashMap index;        /* its storage is REGISTRY_VIEW_ENTRIES; unusable while `capacity` is 0 */
  const LuaNode *nodes; /* by id; null on the public API */
  uint32_t count;       /* of ids in use, dead views' included */
  uint32_t capacity;
  uint32_t recent_count; /* of insertions since Lua's last cycle */
  bool has_sentinel;     /* a finalizer is pending that shrinks the table once it is idle */
} ViewTable;

/* Never 0, so that no ViewEntry is. */
static inline uint32_t hash_view_key(const StructView *key) {
  constexpr uint64_t multiplier = 0x9e3779b97f4a7c15;
  uint64_t mixed = ((uintptr_t)key->slot + (uintptr_t)key->class_proxy) * multiplier;
  mixed = ((mixed >> 24) + key->offset_or_address) * multiplier;
  return (uint32_t)(mixed >> 32) | UINT32_C(1) << 31;
}

static inline bool view_matches_key(const StructView *view, const StructView *key) {
  return view->offset_or_address == key->offset_or_address && view->slot == key->slot &&
         view->class_proxy == key->class_proxy && view->length == key->length;
}

/* Sets `*id` from the next entry with `hash`, or returns false. `*cursor` starts as `hash`. */
[[gnu::always_inline]] static inline bool view_table_probe(const ViewTable *table, uint32_t hash, uint32_t *cursor,
                                                           uint32_t *id) {
  ViewEntry entry;
  do {
    entry = hash_map_get_key(hash_map_get_entry(&VIEW_INDEX_TYPE, &table->index, (*cursor)++));
    *id = (uint32_t)(entry >> 32);
    if (LIKELY(truncate_hash(entry) == hash)) return true;
  } while (entry);
  return false;
}

/* The fast path of view_table_find, which needs `uses_lua_internals`. Stores the view in `result`, or returns false if
   the slow path must look `key` up. */
static inline bool view_table_load(const ViewTable *table, const StructView *key, StackSlot *result) {
  if (UNLIKELY(!table->nodes)) return false;
  uint32_t hash = hash_view_key(key), cursor = hash, id;
  if (!view_table_probe(table, hash, &cursor, &id)) return false;
  ASSERT(id < table->count);
  const LuaNode *node = &table->nodes[id];
  if (UNLIKELY(node_is_empty(node))) return false;
  const StructView *view = node_get_userdata(node, VIEW_USER_VALUES);
  if (UNLIKELY(!view_matches_key(view, key) || view->ownership < key->ownership)) return false;
  slot_set_key(result, node);
  return true;
}

/* Pushes and returns the view with `key`, or pushes nothing and returns null. Allocates nothing. */
StructView *view_table_find(lua_State *L, BindingState *binding, const StructView *key);

/* Ensures capacity for one insertion. May run finalizers. */
void view_table_reserve(lua_State *L, BindingState *binding);

/* Interns the view on top, whose key is absent. No Lua allocation may come between view_table_reserve and this. */
void view_table_insert(lua_State *L, BindingState *binding, StructView *view);

/* Gives an interned view a new address, at which no view exists. Allocates nothing. */
void view_table_relocate(BindingState *binding, StructView *view, const char *address);

/* Marks an interned view as closed, so that no key finds it. Allocates nothing. */
void view_table_close(BindingState *binding, StructView *view);

/* Lets `update` change the key of each live view, so that the keys stay distinct. Allocates nothing. */
void view_table_update_keys(lua_State *L, BindingState *binding, void (*update)(const void *context, StructView *view),
                            const void *context);

#endif
