#include "compiler/helpers.h"

#include "binding/gc/anchors.h"
#include "binding/gc/cross_heap_state.h"
#include "binding/marshal/convert.h"
#include "model/instance.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct RootList {
  VECTOR(Object *) objects;
  size_t cursor;
  bool is_incomplete;
} RootList;

static void gather_root(void *context, Object **slot) {
  RootList *roots = context;
  roots->is_incomplete |= !VECTOR_APPEND(nullptr, roots->objects, *slot);
}

static void update_root(void *context, Object **slot) {
  RootList *roots = context;
  *slot = roots->objects.items[roots->cursor++];
}

/* A full collection runs Lua's collector, and an event a script, so both are left to the interpreter. */
static bool can_scavenge_alone(const Runtime *runtime, size_t bytes) {
  const Heap *heap = runtime->universe.heap;
  HeapUsage usage = heap_get_usage(heap);
  return runtime->universe.memory.bytes < runtime->gc_policy.metaspace_gc_threshold &&
         !runtime->loader_graph.events.is_subscribed[EVENT_GC] && heap_scavenge_can_free(heap, bytes) &&
         !heap_exceeds_old_threshold(heap) &&
         usage.old + 2 * (usage.eden + usage.survivor) + (1 << 20) < usage.old_capacity;
}

/* This is the only collection that happens under compiled frames, so their references are roots only here. */
static bool run_scavenge(Compiler *compiler, const char *cause) {
  Runtime *runtime = compiler->binding->runtime;
  RootList roots = {};
  ir_visit_roots(&compiler->ir, gather_root, &roots);
  bool has_collected = false;
  if (!roots.is_incomplete) {
    ASSERT(!runtime->locals);
    runtime->locals = roots.objects.items;
    runtime->locals_top = roots.objects.count ? roots.objects.items + roots.objects.count : runtime->locals;
    has_collected = runtime_scavenge(runtime, cause, nullptr) == ALBEDO_OK;
    runtime->locals = runtime->locals_top = nullptr;
    ir_visit_roots(&compiler->ir, update_root, &roots);
  }
  VECTOR_FREE(nullptr, roots.objects);
  return has_collected;
}

static bool ensure_heap_capacity(Compiler *compiler, size_t bytes) {
  Runtime *runtime = compiler->binding->runtime;
  return runtime_has_capacity(runtime, bytes, 0) ||
         (can_scavenge_alone(runtime, bytes) &&
          run_scavenge(compiler, runtime->universe.options.stress ? "Stress" : "Allocation Failure") &&
          heap_has_capacity(runtime->universe.heap, bytes));
}

Object *allocate_object(void *context, uint64_t header, size_t bytes, bool may_collect) {
  Compiler *compiler = context;
  if (may_collect && !ensure_heap_capacity(compiler, bytes)) return nullptr;
  Heap *heap = get_universe(compiler)->heap;
  uint32_t index = (uint32_t)(header >> HEADER_SHAPE_SHIFT);
  const Shape *shape = &heap->shapes[index];
  /* An array gets the greatest length of its size, until compiled code stores the real one. */
  return heap_allocate(heap, index, bytes, shape->element_bytes ? (bytes - shape->bytes) / shape->element_bytes : 0);
}

void mark_card(void *context, uintptr_t card) {
  Heap *heap = get_universe(context)->heap;
  if (heap->biased_cards[card]) return;
  heap->biased_cards[card] = 1;
  *heap->next_dirty++ = card;
}

int64_t is_shape_of_subtype(int64_t shape, const Class *type) {
  return class_is_subtype(type->universe->heap->shapes[shape].owner, type);
}

int64_t is_plain_shape(const Universe *universe, int64_t shape) {
  const Class *klass = universe->heap->shapes[shape].owner;
  return shape != universe->foreign_shape && shape != universe->loader_mirror_shape &&
         (klass->kind == CLASS_PLAIN || klass->kind == CLASS_ARRAY);
}

static LuaValue make_raw_value(int64_t tag, int64_t bits) { return (LuaValue){{.integer = bits}, (uint8_t)tag}; }

void store_static_reference(Class *klass, Object **slot, Object *value) { class_store_root(klass, slot, value); }

/* Lua's collector cannot step here. Past this debt, compiled code exits so that it can. */
enum { MAX_DEBT = 128 << 10 };

static bool is_collection_overdue(lua_State *L, ptrdiff_t max_debt) {
  return get_collector_debt(L) > max_debt && lua_gc(L, LUA_GCISRUNNING) > 0;
}

static bool needs_lua_collection(Compiler *compiler) {
  return compiler->needs_collection = is_collection_overdue(compiler->L, MAX_DEBT);
}

static int anchor_argument(lua_State *L) {
  lua_pushlightuserdata(L, anchor_value(L, lua_touserdata(L, 1), 2));
  return 1;
}

/* finish_exit runs any collection that the new anchors call for. Isolation prevents the creation of the sentinel. */
static Object *wrap_lua_value(Compiler *compiler, LuaValue value) {
  if (!compiler->binding->module->cross_heap->has_cycle_sentinel || needs_lua_collection(compiler)) return nullptr;
  compiler->has_added_anchors = true;
  push_lua_value(compiler->L, value);
  return call_isolated(compiler, anchor_argument, compiler->binding, 1, 1) ? pop_lua_value(compiler->L).value.object
                                                                           : nullptr;
}

Object *box_lua_value(Compiler *compiler, Class *type, int64_t tag, int64_t bits) {
  push_lua_value(compiler->L, make_raw_value(tag, bits));
  Value value = to_value(compiler->L, compiler->binding, lua_gettop(compiler->L));
  drop_lua_values(compiler->L, 1);
  bool needs_wrapper = value_needs_wrapper(&value);
  if (needs_wrapper ? value.kind != ALBEDO_FOREIGN || type != type->universe->object
                    : !value_is_assignable(type, &value))
    return nullptr;
  compiler->needs_collection = !runtime_has_capacity(compiler->binding->runtime, get_boxed_size(&value), 0);
  if (compiler->needs_collection) return nullptr;
  if (needs_wrapper) return wrap_lua_value(compiler, make_raw_value(tag, bits));
  Object *object;
  return value_to_object(type, &value, &object) ? nullptr : object;
}

int64_t call_c_function(Compiler *compiler, int64_t tag, void *function, int64_t argument_count) {
  lua_State *L = compiler->L;
  if (needs_lua_collection(compiler)) return HELPER_FAILED;
  int base = count_stack_values(L);
  push_lua_value(L, make_value((uint8_t)tag, function));
  for (int i = 0; i < argument_count; i++) copy_value(stack_push(L), &compiler->transfer[i]);
  Isolation isolation = isolation_begin(L);
  int status = lua_pcall(L, (int)argument_count, LUA_MULTRET, 0);
  isolation_end(L, isolation);
  const LuaValue *results = locate_stack_value(L, base + 1);
  int count = count_stack_values(L) - base;
  drop_lua_values(L, count);
  if (status != LUA_OK || count > MAX_TRANSFER_VALUES) return HELPER_FAILED;
  for (int i = 0; i < MAX_CALL_RESULTS; i++) compiler->transfer[i].tag = TAG_NIL;
  for (int i = 0; i < count; i++) copy_value(&compiler->transfer[i], &results[i]);
  return count;
}

int64_t find_next_match(Compiler *compiler, const LuaCClosure *iterator) {
  MatchPosition *position = get_match_position(iterator), previous = *position;
  int64_t count = call_c_function(compiler, TAG_C_CLOSURE, (void *)iterator, 0);
  if (count == HELPER_FAILED) *position = previous;
  return count;
}

static LuaValue create_string(Compiler *compiler, StringView text) {
  return is_collection_overdue(compiler->L, MAX_DEBT) ? (LuaValue){} : create_lua_string(compiler->L, text);
}

/* These two take the BindingState and an object, as light userdata. */
static int push_object_userdata(lua_State *L) {
  push_object(L, lua_touserdata(L, 1), lua_touserdata(L, 2));
  return 1;
}

static int push_object_value(lua_State *L) {
  push_unboxed(L, lua_touserdata(L, 1), lua_touserdata(L, 2));
  return 1;
}

static int64_t transfer_with_allocation(Compiler *compiler, lua_CFunction push, Object *object) {
  compiler->transfer[0] = make_value(TAG_POINTER, compiler->binding);
  compiler->transfer[1] = make_value(TAG_POINTER, object);
  return call_c_function(compiler, TAG_C_FUNCTION, (void *)push, 2);
}

int64_t transfer_object_userdata(Compiler *compiler, Object *object) {
  if (!push_existing_proxy(compiler->L, compiler->binding, object))
    return transfer_with_allocation(compiler, push_object_userdata, object);
  compiler->transfer[0] = pop_lua_value(compiler->L);
  return 1;
}

/* Each read of a long String would copy it, so the last few copies are kept until the next collection. */
static LuaValue convert_string_object(Compiler *compiler, const Object *object) {
  StringView text = string_get_text(object);
  if (text.length <= SHORT_STRING_BYTES) return create_string(compiler, text);
  size_t index = text.length % LONG_STRING_CACHE_SIZE;
  LongStringKey *key = &compiler->long_string_keys[index], expected = {object, get_universe(compiler)->head.epoch};
  if (key->object == object && key->epoch == expected.epoch)
    return *locate_user_value(compiler, COMPILER_VALUES, COMPILER_LONG_STRINGS + (int)index);
  LuaValue string = create_string(compiler, text);
  if (string.tag == TAG_NIL) return string;
  *key = expected;
  set_compiler_value(compiler, COMPILER_LONG_STRINGS + index, string);
  return string;
}

[[gnu::noinline]] static int64_t transfer_uncached_value(Compiler *compiler, Object *object) {
  const Universe *universe = get_universe(compiler);
  if (object_get_shape_index(object) == universe->foreign_shape) {
    lua_State *registry_thread = compiler->binding->registry_thread;
    const LuaTable *anchors = get_stack_slot(registry_thread, REGISTRY_ANCHORS)->value.pointer;
    copy_value(&compiler->transfer[0],
               get_raw_table_value(compiler, anchors, TAG_INTEGER, ((const Foreign *)object)->id));
    return 1;
  }
  ClassKind kind = class_of(universe, object)->kind;
  LuaValue string = kind == CLASS_STRING ? convert_string_object(compiler, object) : (LuaValue){};
  if (string.tag != TAG_NIL) {
    compiler->transfer[0] = string;
  } else if (kind == CLASS_BOX) {
    push_unboxed(compiler->L, compiler->binding, object); /* which allocates nothing for a box */
    compiler->transfer[0] = pop_lua_value(compiler->L);
  } else {
    return transfer_with_allocation(compiler, push_object_value, object);
  }
  return 1;
}

int64_t transfer_object_value(Compiler *compiler, Object *object) {
  ShortStringEntry *entry = &compiler->short_strings[(uintptr_t)object / sizeof(Object) % SHORT_STRING_CACHE_SIZE];
  uint64_t version = compiler->run_count + get_universe(compiler)->head.epoch;
  if (entry->object == object && entry->version == version) {
    compiler->transfer[0] = make_value(TAG_SHORT_STRING, entry->string);
    return 1;
  }
  int64_t status = transfer_uncached_value(compiler, object);
  if (status != HELPER_FAILED && compiler->transfer[0].tag == TAG_SHORT_STRING)
    *entry = (ShortStringEntry){object, version, compiler->transfer[0].value.pointer};
  return status;
}

const void *create_member_name(Compiler *compiler, const Member *member) {
  StringView name = string_view_of(member->name->text);
  if (name.length > SHORT_STRING_BYTES || needs_lua_collection(compiler)) return nullptr;
  return create_lua_string(compiler->L, name).value.pointer;
}

const void *convert_case(Compiler *compiler, const void *short_string, int64_t is_upper) {
  LuaValue value = make_value(TAG_SHORT_STRING, short_string);
  StringView text = get_value_text(&value);
  char bytes[SHORT_STRING_BYTES];
  for (size_t i = 0; i < text.length; i++)
    bytes[i] = (char)(is_upper ? toupper((uint8_t)text.bytes[i]) : tolower((uint8_t)text.bytes[i]));
  return memcmp(bytes, text.bytes, text.length)
             ? create_string(compiler, (StringView){bytes, text.length}).value.pointer
             : short_string;
}

const void *create_substring(Compiler *compiler, int64_t tag, const void *string, int64_t first, int64_t last) {
  LuaValue value = make_value((uint8_t)tag, string);
  StringView text = get_value_text(&value);
  int64_t length = (int64_t)text.length;
  if (first < 0) first += length + 1;
  if (last < 0) last += length + 1;
  first = first < 1 ? 1 : first;
  last = last > length ? length : last;
  if (first > last) first = 1, last = 0;
  if (last - first >= SHORT_STRING_BYTES) return nullptr;
  return create_string(compiler, (StringView){text.bytes + first - 1, (size_t)(last - first + 1)}).value.pointer;
}

LuaTable *create_table(Compiler *compiler, int64_t array_size, int64_t node_count) {
  return needs_lua_collection(compiler) ? nullptr
                                        : table_create(compiler->L, (uint32_t)array_size, (uint32_t)node_count);
}

int64_t reserve_table_items(Compiler *compiler, LuaTable *table, int64_t count) {
  return table_grow_array(compiler->L, table, (uint32_t)count) ? 0 : HELPER_FAILED;
}

int64_t set_first_metatable(Compiler *compiler, LuaTable *table, const LuaTable *metatable) {
  return table_set_metatable(compiler->L, table, metatable) ? 0 : HELPER_FAILED;
}

static int concatenate_arguments(lua_State *L) {
  lua_concat(L, lua_gettop(L));
  return 1;
}

int64_t concatenate_values(Compiler *compiler, int64_t count) {
  /* Large garbage must be freed as early as Lua would, or malloc keeps shrinking its heap. Such an exit counts against
     the unit. */
  enum { LARGE_STRING_BYTES = 4096 };
  bool is_large = compiler->transfer[0].tag == TAG_LONG_STRING &&
                  get_value_text(&compiler->transfer[0]).length >= LARGE_STRING_BYTES;
  if (is_large ? is_collection_overdue(compiler->L, 0) : needs_lua_collection(compiler)) return HELPER_FAILED;
  LuaValue result = concatenate_lua_strings(compiler->L, compiler->transfer, (int)count);
  if (result.tag == TAG_NIL) return call_c_function(compiler, TAG_C_FUNCTION, (void *)concatenate_arguments, count);
  compiler->transfer[0] = result;
  return 1;
}

int64_t is_string_less(Compiler *compiler, int64_t left_tag, int64_t left_bits, int64_t right_tag, int64_t right_bits) {
  if ((left_tag & TAG_TYPE_MASK) != LUA_TSTRING || (right_tag & TAG_TYPE_MASK) != LUA_TSTRING) return HELPER_FAILED;
  push_lua_value(compiler->L, make_raw_value(left_tag, left_bits));
  push_lua_value(compiler->L, make_raw_value(right_tag, right_bits));
  bool is_less = lua_compare(compiler->L, -2, -1, LUA_OPLT);
  drop_lua_values(compiler->L, 2);
  return is_less;
}

static const LuaValue nil_value;

/* The entry of `key`, which may be empty. Returns nullptr if there is none, and for a few keys that have one. */
static LuaValue *find_entry(const LuaTable *table, LuaValue key) {
  if (key.tag == TAG_SHORT_STRING) return (LuaValue *)table_find_string(table, key.value.pointer);
  if (key.tag == TAG_FLOAT && fabs(key.value.f64) < 0x1p62 && key.value.f64 == (double)(int64_t)key.value.f64)
    key = make_raw_value(TAG_INTEGER, (int64_t)key.value.f64);
  LuaValue *item = key.tag == TAG_INTEGER ? table_find_item(table, key.value.bits) : nullptr;
  return item || !table_has_nodes(table) ? item : (LuaValue *)table_find_node(table, key);
}

const LuaValue *get_raw_table_value(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits) {
  const LuaValue *entry = find_entry(table, make_raw_value(key_tag, key_bits));
  if (entry || key_tag == TAG_SHORT_STRING || !table_has_nodes(table))
    return entry && !is_nil_value(entry) ? entry : &nil_value;
  lua_State *L = compiler->L;
  push_lua_value(L, make_value(TAG_TABLE, table));
  push_lua_value(L, make_raw_value(key_tag, key_bits));
  lua_rawget(L, -2);
  const LuaValue *value = locate_stack_value(L, -1);
  drop_lua_values(L, 2);
  return value;
}

/* The commonest case of an access: a short string that has a value. Else nullptr. */
static inline LuaValue *find_string_value(const LuaTable *table, int64_t key_tag, int64_t key_bits) {
  LuaNode *node =
      key_tag == TAG_SHORT_STRING ? table_find_string(table, (RawValue){.integer = key_bits}.pointer) : nullptr;
  return node && !node_is_empty(node) ? (LuaValue *)node : nullptr;
}

const LuaValue *get_table_value(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits) {
  enum { MAX_CHAIN_LENGTH = 100 };
  const LuaValue *entry = find_string_value(table, key_tag, key_bits);
  if (entry) return entry;
  for (int i = 0; i < MAX_CHAIN_LENGTH; i++) {
    const LuaValue *value = get_raw_table_value(compiler, table, key_tag, key_bits);
    const LuaValue *index =
        is_nil_value(value) ? find_metamethod(compiler->L, table_get_metatable(table), METAMETHOD_INDEX) : nullptr;
    if (!index) return value;
    if (index->tag != TAG_TABLE) break;
    table = index->value.pointer;
  }
  return nullptr;
}

static int set_raw_value(lua_State *L) {
  lua_rawset(L, 2);
  return 0;
}

/* Finds or adds the entry where that needs no rehash but an array's; else returns nullptr. A string that may name a
   metamethod is left to Lua, which caches their absence. */
static LuaValue *claim_entry(Compiler *compiler, LuaTable *table, LuaValue key, LuaValue *entry) {
  if (key.tag == TAG_SHORT_STRING && *get_string_text(key.value.pointer) == '_') return nullptr;
  if (entry || is_nil_value(&compiler->transfer[0])) return entry;
  if (key.tag == TAG_SHORT_STRING) return (LuaValue *)table_claim_main_node(table, key.value.pointer);
  return key.tag == TAG_INTEGER && !is_collection_overdue(compiler->L, MAX_DEBT)
             ? table_append_item(compiler->L, table, key.value.bits)
             : nullptr;
}

/* Whether lua_rawset can add the key without allocating or refusing it. */
static bool has_capacity_for_key(LuaTable *table, LuaValue key) {
  return !(key.tag == TAG_FLOAT && isnan(key.value.f64)) && !is_nil_value(&key) && table_has_free_node(table);
}

[[gnu::noinline]] static int64_t set_any_value(Compiler *compiler, LuaTable *table, int64_t key_tag, int64_t key_bits) {
  lua_State *L = compiler->L;
  LuaValue key = make_raw_value(key_tag, key_bits), *entry = find_entry(table, key);
  bool is_present = entry && !is_nil_value(entry);
  if (!is_present && find_metamethod(L, table_get_metatable(table), METAMETHOD_NEWINDEX)) {
    if (is_nil_value(get_raw_table_value(compiler, table, key_tag, key_bits))) return HELPER_FAILED;
    is_present = true;
  }
  bool needs_barrier =
      table_is_black(table) && ((compiler->transfer[0].tag | (entry && is_present ? 0 : key.tag)) & TAG_COLLECTABLE);
  if (!needs_barrier && !is_present) entry = claim_entry(compiler, table, key, entry);
  if (!needs_barrier && entry) {
    copy_value(entry, &compiler->transfer[0]);
    return 0;
  }
  bool is_safe = is_present || entry || has_capacity_for_key(table, key);
  if (!is_safe && needs_lua_collection(compiler)) return HELPER_FAILED;
  push_lua_value(L, make_value(TAG_TABLE, table));
  push_lua_value(L, key);
  push_lua_value(L, compiler->transfer[0]);
  if (!is_safe) return call_isolated(compiler, set_raw_value, nullptr, 3, 0) ? 0 : HELPER_FAILED;
  lua_rawset(L, -3);
  drop_lua_values(L, 1);
  return 0;
}

int64_t set_table_value(Compiler *compiler, LuaTable *table, int64_t key_tag, int64_t key_bits) {
  LuaValue *entry = find_string_value(table, key_tag, key_bits);
  if (!entry || (table_is_black(table) && (compiler->transfer[0].tag & TAG_COLLECTABLE)))
    return set_any_value(compiler, table, key_tag, key_bits);
  copy_value(entry, &compiler->transfer[0]);
  return 0;
}

int64_t get_table_length(Compiler *compiler, const LuaTable *table) {
  lua_State *L = compiler->L;
  if (find_metamethod(L, table_get_metatable(table), METAMETHOD_LEN)) return HELPER_FAILED;
  uint32_t limit = table_get_array_limit(table);
  if (limit && !is_nil_value(&table_get_array(table)[limit - 1]) &&
      (limit < table_get_array_size(table) ? is_nil_value(&table_get_array(table)[limit]) : !table_has_nodes(table)))
    return limit;
  push_lua_value(L, make_value(TAG_TABLE, table));
  int64_t length = (int64_t)lua_rawlen(L, -1);
  drop_lua_values(L, 1);
  return length;
}

static int push_next_entry(lua_State *L) { return lua_next(L, 2) ? 2 : 0; }

int64_t get_next_entry(Compiler *compiler, const LuaTable *table, int64_t key_tag, int64_t key_bits) {
  lua_State *L = compiler->L;
  if (table_get_next(table, make_raw_value(key_tag, key_bits), compiler->transfer)) return 0;
  push_lua_value(L, make_value(TAG_TABLE, table));
  push_lua_value(L, make_raw_value(key_tag, key_bits));
  if (!call_isolated(compiler, push_next_entry, nullptr, 2, 2)) return HELPER_FAILED;
  compiler->transfer[1] = pop_lua_value(L);
  compiler->transfer[0] = pop_lua_value(L);
  return 0;
}

LuaClosure *create_closure(Compiler *compiler, const LuaProto *proto) {
  return needs_lua_collection(compiler) ? nullptr
                                        : closure_create(compiler->L, proto, (LuaUpvalue **)compiler->transfer);
}

LuaUpvalue *create_cell(Compiler *compiler, int64_t tag, int64_t bits) {
  return needs_lua_collection(compiler) ? nullptr : upvalue_create_closed(compiler->L, make_raw_value(tag, bits));
}

LuaUpvalue *get_open_upvalue(Compiler *compiler, int64_t index) {
  return upvalue_get_open(compiler->L, frame_get_slot(compiler->frame, 1 + (int)index));
}

void record_upvalue_store(Compiler *compiler, const LuaClosure *closure, int64_t index) {
  lua_State *L = compiler->L;
  push_lua_value(L, make_value(TAG_LUA_CLOSURE, closure));
  push_lua_value(L, *closure_get_upvalue(closure, (int)index));
  lua_setupvalue(L, -2, (int)index + 1);
  lua_pop(L, 1);
}

static bool has_equality_metamethod(lua_State *L, LuaValue value) {
  const void *metatable = value.tag == TAG_TABLE      ? table_get_metatable(value.value.pointer)
                          : value.tag == TAG_USERDATA ? get_value_metatable(&value)
                                                      : nullptr;
  return find_metamethod(L, metatable, METAMETHOD_EQ);
}

int64_t are_values_equal(Compiler *compiler, int64_t left_tag, int64_t left_bits, int64_t right_tag,
                         int64_t right_bits) {
  lua_State *L = compiler->L;
  LuaValue left = make_raw_value(left_tag, left_bits), right = make_raw_value(right_tag, right_bits);
  if (left_tag == TAG_OBJECT || right_tag == TAG_OBJECT) /* the caller has compared the objects */
    return has_equality_metamethod(L, left) || has_equality_metamethod(L, right) ? HELPER_FAILED : 0;
  push_lua_value(L, left);
  push_lua_value(L, right);
  bool is_equal = lua_rawequal(L, -2, -1);
  drop_lua_values(L, 2);
  if (is_equal || left_tag != right_tag) return is_equal;
  return has_equality_metamethod(L, left) || has_equality_metamethod(L, right) ? HELPER_FAILED : 0;
}

double compute_float_modulo(double dividend, double divisor) {
  double remainder = fmod(dividend, divisor);
  return (remainder > 0 ? divisor < 0 : remainder < 0 && divisor > 0) ? remainder + divisor : remainder;
}

double compute_power(double base, double exponent) { return exponent == 2 ? base * base : pow(base, exponent); }
