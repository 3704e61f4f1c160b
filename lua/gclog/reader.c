/* The native module albedo.gc_log_reader. It is apart from albedo.core, so that only its users load zlib. */
#include "gclog/parser.h"

#include <errno.h>
#include <lauxlib.h>
#include <zlib.h>

typedef struct Reader {
  gzFile file; /* null once closed; zlib passes a file that is not compressed through */
  int error_number, zlib_status;
  bool has_stopped_collector;
  GcLogParser parser;
} Reader;

/* The stack of read_log. Keys are interned once, since they are used for every record. */
enum {
  INDEX_PATH = 1,
  INDEX_DECODE_JSON,
  INDEX_READER,
  INDEX_EVENTS,
  INDEX_KEY_ID,
  INDEX_KEY_KIND,
  INDEX_KEY_CAUSE,
  INDEX_KEY_PROMOTION_FAILED,
  INDEX_KINDS,
  INDEX_FIELD_KEYS = INDEX_KINDS + PAUSE_OTHER + 1,
};

static size_t read_bytes(void *context, char *buffer, size_t capacity) {
  Reader *reader = context;
  int length = gzread(reader->file, buffer, (unsigned)capacity);
  if (length >= 0) return (size_t)length; /* a compressed file that was cut ends early, as a plain one does */
  reader->error_number = errno;
  gzerror(reader->file, &reader->zlib_status);
  return 0;
}

/* Events of HotSpot's formats make no garbage, so Lua's collector would only traverse them again and again. */
static void stop_lua_collector(lua_State *L, Reader *reader) {
  reader->has_stopped_collector = lua_gc(L, LUA_GCISRUNNING) == 1;
  if (reader->has_stopped_collector) lua_gc(L, LUA_GCSTOP);
}

static void restart_lua_collector(lua_State *L, Reader *reader) {
  if (reader->has_stopped_collector) lua_gc(L, LUA_GCRESTART);
  reader->has_stopped_collector = false;
}

static int close_reader(lua_State *L) {
  Reader *reader = luaL_checkudata(L, 1, "albedo.gc_log_reader");
  if (reader->file) gzclose(reader->file);
  reader->file = nullptr;
  restart_lua_collector(L, reader);
  return 0;
}

/* The reader is closed when the calling function returns or raises. */
static Reader *push_reader(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__close", close_reader}, {"__gc", close_reader}, {}};
  Reader *reader = lua_newuserdatauv(L, sizeof *reader, 0);
  reader->file = nullptr;
  reader->zlib_status = Z_OK;
  reader->has_stopped_collector = false;
  gc_log_parser_init(&reader->parser, read_bytes, reader);
  if (luaL_newmetatable(L, "albedo.gc_log_reader")) luaL_setfuncs(L, metamethods, 0);
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return reader;
}

static void push_keys(lua_State *L) {
  static const char *const names[] = {"id", "kind", "cause", "promotion_failed", "young", "full", "other"};
  static_assert(INDEX_KEY_ID + sizeof names / sizeof *names == INDEX_FIELD_KEYS);
  luaL_checkstack(L, INDEX_FIELD_KEYS + FIELD_COUNT + LUA_MINSTACK, nullptr);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) lua_pushstring(L, names[i]);
  for (size_t i = 0; i < FIELD_COUNT; i++) lua_pushstring(L, record_field_names[i]);
}

/* Sets a field of the table below the value on top, with the key at `key_index`. */
static void set_keyed_field(lua_State *L, int key_index) {
  lua_pushvalue(L, key_index);
  lua_insert(L, -2);
  lua_rawset(L, -3);
}

static void set_count_field(lua_State *L, const char *name, double count) {
  if (count < 0 || count >= MAX_FIELD_VALUE) return;
  lua_pushinteger(L, (lua_Integer)count);
  lua_setfield(L, -2, name);
}

static void set_string_field(lua_State *L, const char *name, const char *value) {
  if (!value || !*value) return;
  lua_pushstring(L, value);
  lua_setfield(L, -2, name);
}

static void push_roots(lua_State *L, const GcRecord *record) {
  lua_createtable(L, 0, record->root_count);
  for (const RootTiming *root = record->roots; root < record->roots + record->root_count; root++) {
    lua_createtable(L, 0, root->visited < 0 ? 1 : 3);
    lua_pushnumber(L, root->seconds);
    lua_setfield(L, -2, "seconds");
    set_count_field(L, "visited", root->visited);
    set_count_field(L, "worker", root->worker);
    lua_setfield(L, -2, root->name);
  }
}

static void push_event(lua_State *L, const GcRecord *record, lua_Integer id) {
  constexpr int CONSTANT_FIELD_COUNT = 2;
  /* A log without the generations' sizes does not always tell of a failure. */
  bool has_failure_flag = record->promotion_failed || record->field_mask >> FIELD_YOUNG;
  int optional_count =
      has_failure_flag + (record->cause[0] != '\0') + (record->phase != nullptr) + (record->root_count > 0);
  lua_createtable(L, 0, CONSTANT_FIELD_COUNT + optional_count + __builtin_popcount(record->field_mask));
  for (uint32_t mask = record->field_mask; mask; mask &= mask - 1) {
    int field = __builtin_ctz(mask);
    lua_pushvalue(L, INDEX_FIELD_KEYS + field);
    if (field < FIELD_WORKERS)
      lua_pushnumber(L, record->values[field]);
    else
      lua_pushinteger(L, (lua_Integer)record->values[field]);
    lua_rawset(L, -3);
  }
  lua_pushinteger(L, id);
  set_keyed_field(L, INDEX_KEY_ID);
  lua_pushvalue(L, INDEX_KINDS + record->kind);
  set_keyed_field(L, INDEX_KEY_KIND);
  if (has_failure_flag) {
    lua_pushboolean(L, record->promotion_failed);
    set_keyed_field(L, INDEX_KEY_PROMOTION_FAILED);
  }
  if (record->cause[0]) {
    lua_pushstring(L, record->cause);
    set_keyed_field(L, INDEX_KEY_CAUSE);
  }
  set_string_field(L, "phase", record->phase);
  if (record->root_count == 0) return;
  push_roots(L, record);
  lua_setfield(L, -2, "roots");
}

/* Returns false, and pushes nothing, if the line is no event. */
static bool push_json_event(lua_State *L, const char *line) {
  lua_pushvalue(L, INDEX_DECODE_JSON);
  lua_pushstring(L, line);
  lua_call(L, 1, 1);
  if (lua_istable(L, -1)) return true;
  lua_pop(L, 1);
  return false;
}

static void append_events(lua_State *L, Reader *reader) {
  GcLogSummary *summary = &reader->parser.output.summary;
  lua_Integer event_count = 0;
  stop_lua_collector(L, reader);
  for (const GcRecord *record; (record = gc_log_read_record(&reader->parser));) {
    if (record->json) restart_lua_collector(L, reader);
    if (!record->json) {
      push_event(L, record, event_count + 1);
    } else if (push_json_event(L, record->json)) {
      summary->format = "jsonl";
    } else {
      summary->skipped_line_count++;
      continue;
    }
    lua_rawseti(L, INDEX_EVENTS, ++event_count);
  }
}

static int push_failure(lua_State *L, const char *reason) {
  luaL_pushfail(L);
  lua_pushstring(L, reason);
  return 2;
}

/* read_log(path, decode_json) returns the events, with the summary's fields, and whether the collector is supported; or
   nil and the reason. `decode_json` returns the event of a line, or nil. */
static int read_log(lua_State *L) {
  constexpr unsigned ZLIB_BUFFER_BYTES = 32 << 10; /* it reads larger requests directly into the parser's buffer */
  const char *path = luaL_checkstring(L, INDEX_PATH);
  lua_settop(L, INDEX_DECODE_JSON);
  Reader *reader = push_reader(L);
  reader->file = gzopen(path, "rbe");
  if (!reader->file) return push_failure(L, strerror(errno));
  gzbuffer(reader->file, ZLIB_BUFFER_BYTES);
  lua_newtable(L);
  push_keys(L);
  append_events(L, reader);
  if (reader->zlib_status != Z_OK)
    return push_failure(L, reader->zlib_status == Z_ERRNO       ? strerror(reader->error_number)
                           : reader->zlib_status == Z_MEM_ERROR ? strerror(ENOMEM)
                                                                : "its gzip data is corrupt");
  const GcLogSummary *summary = &reader->parser.output.summary;
  lua_settop(L, INDEX_EVENTS);
  set_string_field(L, "collector", get_collector_name(summary->collector));
  set_string_field(L, "format", summary->format);
  set_string_field(L, "jvm_flags", summary->jvm_flags);
  set_count_field(L, "line_count", (double)summary->line_count);
  set_count_field(L, "skipped_line_count", (double)summary->skipped_line_count);
  lua_pushboolean(L, is_collector_supported(summary->collector));
  return 2;
}

[[gnu::visibility("default")]] int luaopen_albedo_gc_log_reader(lua_State *L) {
  static const luaL_Reg functions[] = {{"read_log", read_log}, {}};
  luaL_newlib(L, functions);
  return 1;
}
