#include "binding/internals/strings.h"

#include "binding/internals/isolation.h"
#include "binding/internals/objects.h"

static size_t count_string_bytes(size_t length) { return sizeof(LuaString) + length + 1; }

static uint32_t hash_text(const LuaGlobalState *global, StringView text) {
  uint32_t hash = global->string_seed_ ^ (uint32_t)text.length;
  for (size_t i = text.length; i--;) hash ^= (hash << 5) + (hash >> 2) + (uint8_t)text.bytes[i];
  return hash;
}

/* The caller writes the text. */
static LuaString *allocate_string(lua_State *L, size_t length, uint32_t hash) {
  bool is_short = length <= SHORT_STRING_BYTES;
  LuaString *string = create_lua_object(L, is_short ? TAG_SHORT_STRING : TAG_LONG_STRING, count_string_bytes(length));
  if (!string) return nullptr;
  string->extra_ = 0;
  string->short_length_ = is_short ? (uint8_t)length : UINT8_MAX;
  string->hash_ = hash;
  string->long_length_ = length;
  string->text_[length] = '\0';
  return string;
}

static LuaValue intern_string(lua_State *L, StringView text) {
  LuaGlobalState *global = get_private_state(L)->global_;
  uint32_t hash = hash_text(global, text);
  const LuaString **bucket = &global->strings_[hash & (uint32_t)(global->string_bucket_count_ - 1)];
  for (LuaString *string = (LuaString *)*bucket; string; string = (LuaString *)string->next_in_bucket_) {
    if (string->hash_ != hash || !string_view_equals((StringView){string->text_, string->short_length_}, text))
      continue;
    if (string->color_ & COLOR_WHITE & ~global->current_white_) string->color_ ^= COLOR_WHITE; /* dead, but not swept */
    return make_value(TAG_SHORT_STRING, string);
  }
  LuaString *string =
      global->string_count_ < global->string_bucket_count_ ? allocate_string(L, text.length, hash) : nullptr;
  if (!string) return (LuaValue){};
  memcpy(string->text_, text.bytes, text.length);
  string->next_in_bucket_ = *bucket;
  *bucket = string;
  global->string_count_++;
  return make_value(TAG_SHORT_STRING, string);
}

static LuaValue join_texts(lua_State *L, const StringView *texts, int count, size_t length) {
  char buffer[SHORT_STRING_BYTES];
  bool is_short = length <= sizeof buffer;
  LuaString *string = is_short ? nullptr : allocate_string(L, length, get_private_state(L)->global_->string_seed_);
  if (!is_short && !string) return (LuaValue){};
  char *cursor = is_short ? buffer : string->text_;
  for (int i = 0; i < count; cursor += texts[i++].length) memcpy(cursor, texts[i].bytes, texts[i].length);
  return is_short ? intern_string(L, (StringView){buffer, length}) : make_value(TAG_LONG_STRING, string);
}

LuaValue create_lua_string(lua_State *L, StringView text) {
  return text.length <= SHORT_STRING_BYTES ? intern_string(L, text) : join_texts(L, &text, 1, text.length);
}

/* Writes the digits before `end`. */
static StringView format_integer(int64_t integer, char *end) {
  char *first = end;
  uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
  do *--first = (char)('0' + magnitude % 10);
  while (magnitude /= 10);
  if (integer < 0) *--first = '-';
  return (StringView){first, (size_t)(end - first)};
}

LuaValue concatenate_lua_strings(lua_State *L, const LuaValue *parts, int count) {
  enum { MAX_INTEGER_LENGTH = 20 };
  char digits[count][MAX_INTEGER_LENGTH];
  StringView texts[count];
  size_t length = 0;
  for (int i = 0; i < count; length += texts[i++].length) {
    bool is_integer = parts[i].tag == TAG_INTEGER;
    if (!is_integer && (parts[i].tag & TAG_TYPE_MASK) != LUA_TSTRING) return (LuaValue){};
    texts[i] =
        is_integer ? format_integer(parts[i].value.integer, digits[i] + MAX_INTEGER_LENGTH) : get_value_text(&parts[i]);
  }
  return join_texts(L, texts, count, length);
}

bool string_check_creation(lua_State *L) {
  static const char TEXT[] = "a string that is new";
  const LuaGlobalState *global = get_private_state(L)->global_;
  int string_count = global->string_count_;
  ptrdiff_t paid_bytes = global->paid_bytes_, debt = global->debt_;
  Isolation isolation = isolation_begin(L);
  lua_pushlstring(L, TEXT, sizeof TEXT - 1);
  isolation_end(L, isolation);
  const LuaString *string = lua_topointer(L, -1);
  return global->string_count_ == string_count + 1 && global->paid_bytes_ == paid_bytes &&
         global->debt_ - debt == (ptrdiff_t)count_string_bytes(sizeof TEXT - 1) &&
         string->color_ == (global->current_white_ & COLOR_WHITE) &&
         string->hash_ == hash_text(global, string_view_of(TEXT)) &&
         create_lua_string(L, string_view_of(TEXT)).value.pointer == string;
}
