/* The tokens of GC logs. A cursor points into a line that ends in NUL. A function that returns false leaves the cursor
   where it was. */
#ifndef ALBEDO_GCLOG_SCANNER_H
#define ALBEDO_GCLOG_SCANNER_H

#include "base/ascii.h"
#include "gclog/record.h"

typedef const char *Cursor;

constexpr size_t DATE_LENGTH = sizeof "2016-03-14T22:48:01.502+0800" - 1;

static inline bool scan_literal(Cursor *cursor, const char *literal) {
  Cursor position = *cursor;
  for (; *literal; literal++, position++)
    if (*position != *literal) return false;
  *cursor = position;
  return true;
}

static inline bool starts_with(Cursor cursor, const char *literal) { return scan_literal(&cursor, literal); }

static inline void skip_spaces(Cursor *cursor) {
  while (**cursor == ' ' || **cursor == '\t') ++*cursor;
}

/* Whether the text starts with one of `prefixes`, which ends in nullptr. */
bool starts_with_any(Cursor cursor, const char *const *prefixes);

/* An unsigned decimal with a point or a comma, whatever the locale. */
bool scan_number(Cursor *cursor, double *value);

/* A number between two literals. */
bool scan_labelled_number(Cursor *cursor, const char *prefix, double *value, const char *suffix);

/* "512K" or "1.5G", in bytes. */
bool scan_size(Cursor *cursor, double *bytes);

/* "1K->2K", where either size may be followed by a capacity in parentheses; or "1K(2K)", a size that did not change. */
bool scan_size_change(Cursor *cursor, SizeChange *change);

/* An ISO 8601 date with milliseconds and a zone, as seconds since 1970. */
bool scan_date(Cursor *cursor, double *seconds);

/* Text in parentheses, which may nest, after any spaces. */
bool scan_parenthesized(Cursor *cursor, StringView *content);

#endif
