#include "classpath/manifest.h"

#include <stdlib.h>
#include <strings.h>

static bool remove_prefix(StringView *text, const char *prefix) {
  size_t length = strlen(prefix);
  if (text->length < length || strncasecmp(text->bytes, prefix, length) != 0) return false;
  *text = (StringView){text->bytes + length, text->length - length};
  return true;
}

/* Removes and returns the text before the first `separator`, and removes that too. */
static StringView remove_token(StringView *text, char separator) {
  const char *end = memchr(text->bytes, separator, text->length);
  StringView token = {text->bytes, end ? (size_t)(end - text->bytes) : text->length};
  size_t length = token.length + (end != nullptr);
  *text = (StringView){text->bytes + length, text->length - length};
  return token;
}

/* A line ends in CR LF, LF or CR, and one that starts with a space continues the last. The result has only LF. */
static StringView join_lines(Buffer text) {
  size_t length = 0;
  for (size_t i = 0; i < text.length; i++) {
    bool is_line_end = text.bytes[i] == '\r' || text.bytes[i] == '\n';
    if (text.bytes[i] == '\r' && i + 1 < text.length && text.bytes[i + 1] == '\n') i++;
    if (is_line_end && i + 1 < text.length && text.bytes[i + 1] == ' ')
      i++;
    else
      text.bytes[length++] = (char)(is_line_end ? '\n' : text.bytes[i]);
  }
  return (StringView){text.bytes, length};
}

Manifest manifest_parse(Buffer text) {
  Manifest manifest = {};
  StringView remaining = join_lines(text);
  remove_prefix(&remaining, "\xef\xbb\xbf");
  for (StringView line; remaining.length && (line = remove_token(&remaining, '\n')).length;) {
    if (remove_prefix(&line, "Class-Path:"))
      manifest.class_path = line;
    else if (remove_prefix(&line, "Multi-Release: "))
      manifest.is_multi_release = remove_prefix(&line, "true");
  }
  return manifest;
}

static bool decode_file_url(StringView url, char *path, size_t capacity) {
  if (remove_prefix(&url, "file:")) remove_prefix(&url, "//localhost");
  StringView first_segment = remove_token(&(StringView){url.bytes, url.length}, '/');
  if (!url.length || url.length >= capacity || memchr(first_segment.bytes, ':', first_segment.length)) return false;
  for (size_t i = 0; i < url.length; i++, path++) {
    *path = url.bytes[i];
    if (*path == '%' && i + 2 < url.length) {
      *path = (char)strtoul((char[]){url.bytes[i + 1], url.bytes[i + 2], '\0'}, nullptr, 16);
      i += 2;
    }
    if (!*path) return false;
  }
  *path = '\0';
  return true;
}

bool manifest_read_next_path(Manifest *manifest, char *path, size_t capacity) {
  while (manifest->class_path.length)
    if (decode_file_url(remove_token(&manifest->class_path, ' '), path, capacity)) return true;
  return false;
}
