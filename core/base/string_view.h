/* A StringView is a borrowed range of bytes. It need not end in a NUL, and may contain one. */
#ifndef ALBEDO_BASE_STRING_VIEW_H
#define ALBEDO_BASE_STRING_VIEW_H

#include <stdint.h>
#include <string.h>

typedef struct StringView {
  const char *bytes;
  size_t length;
} StringView;

/* The arguments for "%.*s", truncated so that a long input does not displace the rest of a message. */
#define STRING_VIEW_ARGS(text) (int)((text).length < 300 ? (text).length : 300), (text).bytes

static inline StringView string_view_of(const char *string) { return (StringView){string, strlen(string)}; }

/* Packs at most 8 bytes into a word that differs for any two strings of the same `length`. The loads may overlap. */
static inline uint64_t load_short_string_word(const char *bytes, size_t length) {
  uint32_t head, tail;
  if (length < sizeof head)
    return length ? (uint8_t)bytes[0] | (uint8_t)bytes[length / 2] << 8 | (uint8_t)bytes[length - 1] << 16 : 0;
  memcpy(&head, bytes, sizeof head);
  memcpy(&tail, bytes + length - sizeof tail, sizeof tail);
  return (uint64_t)tail << 32 | head;
}

static inline bool string_view_equals(StringView a, StringView b) {
  if (a.length != b.length) return false;
  if (a.length > sizeof(uint64_t)) return memcmp(a.bytes, b.bytes, a.length) == 0;
  return load_short_string_word(a.bytes, a.length) == load_short_string_word(b.bytes, a.length);
}

/* Decodes the UTF-8 sequence at `cursor`, which is before `end`, and returns its length. If it is malformed, returns 0
   and sets `*value` to its first byte. Overlong forms and surrogates are accepted. */
static inline size_t utf8_decode(const char *cursor, const char *end, uint32_t *value) {
  uint8_t lead = (uint8_t)*cursor;
  *value = lead;
  if (lead < 0x80) return 1;
  size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead >= 0xf8 || (size_t)(end - cursor) < length) return 0;
  uint32_t bits = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if (((uint8_t)cursor[i] & 0xc0) != 0x80) return 0;
    bits = bits << 6 | ((uint8_t)cursor[i] & 0x3f);
  }
  *value = bits;
  return length;
}

/* Every bit of the result depends on every bit of both words. */
static inline uint64_t hash_mix(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd1b54a32d192ed03U);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t string_view_hash(StringView text) {
  uint64_t hash = text.length, word;
  size_t offset = 0;
  for (; offset + sizeof word < text.length; offset += sizeof word) {
    memcpy(&word, text.bytes + offset, sizeof word);
    hash = hash_mix(hash, word);
  }
  return hash_mix(hash, load_short_string_word(text.bytes + offset, text.length - offset));
}

#endif
