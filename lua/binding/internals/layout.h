/* The one description of Lua's private structs. Only this directory includes it, names a member that ends in an
   underscore, or takes a struct's size or offsets, which `make lint` checks. lua_internals_match() confirms the members
   that the binding uses, and internals_check() those that only the compiler does. */
#ifndef ALBEDO_BINDING_INTERNALS_LAYOUT_H
#define ALBEDO_BINDING_INTERNALS_LAYOUT_H

#include "model/value.h"

#include <lua.h>

/* A tagged value, which other layers may also hold by value. In Lua's memory the padding has other uses, so a whole
   one is never assigned there. */
typedef struct [[gnu::may_alias]] LuaValue {
  RawValue value;
  uint8_t tag;
} LuaValue;

/* Lua's type tags, with the variant and collectable bits. */
enum : uint8_t {
  TAG_NIL = 0,
  TAG_EMPTY = 16, /* the variant of nil in an unused entry of a table */
  TAG_FALSE = 1,
  TAG_TRUE = 17,
  TAG_POINTER = 2,
  TAG_INTEGER = 3,
  TAG_FLOAT = 19,
  TAG_SHORT_STRING = 68,
  TAG_LONG_STRING = 84,
  TAG_TABLE = 69,
  TAG_LUA_CLOSURE = 70,
  TAG_C_FUNCTION = 22,
  TAG_C_CLOSURE = 102,
  TAG_USERDATA = 71,
  TAG_UPVALUE = 73,    /* no script sees one as a value, but the collector marks it */
  TAG_TYPE_MASK = 0xf, /* leaves LUA_TNIL for every variant of nil */
  TAG_COLLECTABLE = 0x40,
};

/* Lua's collector has not reached a white object, and has traversed a black one. */
constexpr uint8_t COLOR_WHITE = 0x18;
constexpr uint8_t COLOR_BLACK = 0x20;

/* The first members of every collectable object. `type_` is its tag without TAG_COLLECTABLE. */
#define LUA_OBJECT_HEADER                                                                                              \
  void *next_object_;                                                                                                  \
  uint8_t type_, color_

typedef struct [[gnu::may_alias]] LuaObject {
  LUA_OBJECT_HEADER;
} LuaObject;

constexpr int SHORT_STRING_BYTES = 40; /* longer strings are not interned */

typedef struct LuaString {
  LUA_OBJECT_HEADER;
  uint8_t extra_, short_length_;
  uint32_t hash_;
  union {
    size_t long_length_;
    const struct LuaString *next_in_bucket_; /* of a short string */
  };
  char text_[];
} LuaString;

typedef struct LuaNode {
  RawValue value_;
  uint8_t value_tag_, key_tag_;
  int next_;
  RawValue key_;
} LuaNode;

/* A bit of `flags_`: the size of `array_` is `array_limit_` rounded up to a power of two. */
constexpr uint8_t TABLE_HAS_LOWERED_LIMIT = 0x80;

typedef struct LuaTable {
  LUA_OBJECT_HEADER;
  uint8_t flags_, log_node_count_;
  uint32_t array_limit_; /* at most the size of `array_` */
  LuaValue *array_;
  LuaNode *nodes_;
  LuaNode *last_free_; /* every node that never had a key is below it; nullptr without a hash part */
  const struct LuaTable *metatable_;
  void *gray_;
} LuaTable;

/* A userdata with at least one user value. Its memory follows `values_`. */
typedef struct LuaUdata {
  LUA_OBJECT_HEADER;
  uint16_t value_count_;
  size_t length_;
  const void *metatable_;
  void *gray_;
  LuaValue values_[];
} LuaUdata;

typedef struct LuaUpvalueInfo {
  const void *name_;
  uint8_t is_register_, index_, kind_;
} LuaUpvalueInfo;

typedef struct LuaLocalInfo {
  const void *name_;
  int start_pc_, end_pc_;
} LuaLocalInfo;

typedef struct LuaAbsoluteLine {
  int pc_, line_;
} LuaAbsoluteLine;

enum { ABSOLUTE_LINE = -0x80 };

typedef struct LuaProto {
  LUA_OBJECT_HEADER;
  uint8_t parameter_count_, is_vararg_, register_count_;
  int upvalue_count_, constant_count_, instruction_count_, line_delta_count_, child_count_, local_count_;
  int absolute_line_count_, first_line_, last_line_;
  const LuaValue *constants_;
  uint32_t *code_;
  const struct LuaProto *const *children_;
  const LuaUpvalueInfo *upvalues_;
  const int8_t *line_deltas_; /* ABSOLUTE_LINE where `absolute_lines_` has the line */
  const LuaAbsoluteLine *absolute_lines_;
  const LuaLocalInfo *locals_;
  const LuaString *source_;
} LuaProto;

typedef struct LuaUpvalue {
  LUA_OBJECT_HEADER;
  LuaValue *value_; /* on a stack while the upvalue is open */
  union {
    struct {
      struct LuaUpvalue *next_open_, **previous_open_; /* in its thread's list, which descends the stack */
    };
    LuaValue closed_value_;
  };
} LuaUpvalue;

typedef struct LuaClosure {
  LUA_OBJECT_HEADER;
  uint8_t upvalue_count_;
  void *gray_;
  const LuaProto *proto_;
  LuaUpvalue *upvalues_[];
} LuaClosure;

typedef struct LuaCClosure {
  LUA_OBJECT_HEADER;
  uint8_t upvalue_count_;
  void *gray_;
  lua_CFunction function_;
  LuaValue upvalues_[];
} LuaCClosure;

typedef struct LuaCallInfo {
  LuaValue *function_, *limit_;
  struct LuaCallInfo *previous_, *next_;
  const uint32_t *next_instruction_;
  int trap_, vararg_count_;
  uintptr_t caller_cache_; /* a C frame's continuation context, which a Lua frame does not use */
  char unread_after_[6];
  uint16_t status_;
} LuaCallInfo;

/* Bits of `status_`. Lua does not use bit 15, and clears it whenever it reuses the frame for another call. */
constexpr uint16_t FRAME_IS_C = 2;
constexpr uint16_t FRAME_HAS_CALLER_CACHE = 1 << 15;

typedef struct LuaGlobalState {
  lua_Alloc allocate_;
  void *allocator_context_;
  ptrdiff_t paid_bytes_, debt_; /* their sum is the heap's size; the collector steps when the debt is positive */
  char estimates_[16];
  const LuaString **strings_; /* the buckets of the table of short strings */
  int string_count_, string_bucket_count_;
  char roots_[32];
  uint32_t string_seed_;
  uint8_t current_white_;
  char collector_state_[2];
  uint8_t stops_emergency_collection_, minor_multiplier_, major_multiplier_, gc_stop_flags_;
  char parameters_[5];
  void *newest_object_; /* the head of the list of collectable objects */
  char lists_[128];
  struct LuaState *threads_with_upvalues_;
  char unread_[24];
  const LuaString *metamethod_names_[25];
  const LuaTable *type_metatables_[LUA_NUMTYPES];
} LuaGlobalState;

constexpr uint8_t GC_STOPPED_FOR_FINALIZER = 2;

enum { C_CALL_LIMIT = 200 };

typedef struct LuaState {
  LUA_OBJECT_HEADER;
  uint8_t status_;
  bool allows_hooks_; /* false in a debug hook, and on the thread that runs a finalizer */
  LuaValue *top_;
  LuaGlobalState *global_;
  LuaCallInfo *frame_;
  char stack_[16];
  LuaUpvalue *open_upvalues_;
  char lists_[16];
  struct LuaState *next_with_upvalues_; /* the thread itself unless it is in `threads_with_upvalues_` */
  char unread_[88];
  uint32_t c_calls_; /* the low 16 bits count nested C calls, up to C_CALL_LIMIT */
  int hook_counters_[3];
  volatile int hook_mask_;
} LuaState;

#endif
