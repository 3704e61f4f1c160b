#include "gclog/scanner.h"

bool starts_with_any(Cursor cursor, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (starts_with(cursor, *prefixes)) return true;
  return false;
}

/* Appends the digits at `cursor` to `digits`, which wraps around, and returns their end. */
static inline Cursor append_digits(Cursor cursor, uint64_t *digits) {
  uint64_t value = *digits;
  for (unsigned digit; (digit = (unsigned char)*cursor - (unsigned)'0') < 10; cursor++) value = value * 10 + digit;
  *digits = value;
  return cursor;
}

bool scan_number(Cursor *cursor, double *value) {
  constexpr long MAX_LENGTH = 19; /* so that the digits fit 64 bits */
  static const double powers_of_ten[MAX_LENGTH] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                                   1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  uint64_t digits = 0;
  Cursor separator = append_digits(*cursor, &digits), end = separator;
  if (separator == *cursor) return false;
  if ((*separator == '.' || *separator == ',') && is_digit(separator[1])) end = append_digits(separator + 1, &digits);
  if (end - *cursor > MAX_LENGTH) return false;
  *value = end == separator ? (double)digits : (double)digits / powers_of_ten[end - separator - 1];
  *cursor = end;
  return true;
}

bool scan_labelled_number(Cursor *cursor, const char *prefix, double *value, const char *suffix) {
  Cursor position = *cursor;
  if (!scan_literal(&position, prefix) || !scan_number(&position, value) || !scan_literal(&position, suffix))
    return false;
  *cursor = position;
  return true;
}

bool scan_size(Cursor *cursor, double *bytes) {
  Cursor position = *cursor;
  double count;
  if (!scan_number(&position, &count)) return false;
  switch (*position) {
  case 'B': *bytes = count; break;
  case 'K': *bytes = count * 0x1p10; break;
  case 'M': *bytes = count * 0x1p20; break;
  case 'G': *bytes = count * 0x1p30; break;
  case 'T': *bytes = count * 0x1p40; break;
  default: return false;
  }
  *cursor = position + 1;
  return true;
}

static bool scan_capacity(Cursor *cursor, double *bytes) {
  Cursor position = *cursor;
  double capacity;
  if (!scan_literal(&position, "(") || !scan_size(&position, &capacity) || !scan_literal(&position, ")")) return false;
  *bytes = capacity;
  *cursor = position;
  return true;
}

bool scan_size_change(Cursor *cursor, SizeChange *change) {
  Cursor position = *cursor;
  change->capacity = -1;
  if (!scan_size(&position, &change->before)) return false;
  bool has_capacity = scan_capacity(&position, &change->capacity);
  change->after = change->before;
  if (scan_literal(&position, "->")) {
    if (!scan_size(&position, &change->after)) return false;
    scan_capacity(&position, &change->capacity);
  } else if (!has_capacity) {
    return false;
  }
  *cursor = position;
  return true;
}

static int get_two_digits(Cursor digits) { return (digits[0] - '0') * 10 + (digits[1] - '0'); }

/* Years start in March here, so that a leap day is a year's last. */
static long count_days_since_1970(long year, long month, long day) {
  constexpr long DAYS_BEFORE_1970 = 719469;
  if (month <= 2) year--;
  long days_before_month = (153 * ((month + 9) % 12) + 2) / 5;
  return year * 365 + year / 4 - year / 100 + year / 400 + days_before_month + day - DAYS_BEFORE_1970;
}

bool scan_date(Cursor *cursor, double *seconds) {
  static const char pattern[] = "0000-00-00T00:00:00.000+0000";
  Cursor text = *cursor;
  for (size_t i = 0; i < DATE_LENGTH; i++) {
    bool is_alternative = (pattern[i] == '.' && text[i] == ',') || (pattern[i] == '+' && text[i] == '-');
    if (pattern[i] == '0' ? !is_digit(text[i]) : text[i] != pattern[i] && !is_alternative) return false;
  }
  long year = get_two_digits(text) * 100 + get_two_digits(text + 2);
  long days = count_days_since_1970(year, get_two_digits(text + 5), get_two_digits(text + 8));
  long zone_minutes = (text[23] == '-' ? -1L : 1L) * (get_two_digits(text + 24) * 60 + get_two_digits(text + 26));
  long minutes = (days * 24 + get_two_digits(text + 11)) * 60 + get_two_digits(text + 14) - zone_minutes;
  int milliseconds = get_two_digits(text + 17) * 1000 + get_two_digits(text + 20) * 10 + (text[22] - '0');
  *seconds = (double)(minutes * 60000 + milliseconds) / 1000;
  *cursor += DATE_LENGTH;
  return true;
}

bool scan_parenthesized(Cursor *cursor, StringView *content) {
  constexpr long MAX_LENGTH = 100; /* keeps a line of unclosed parentheses linear */
  Cursor opening = *cursor;
  skip_spaces(&opening);
  if (*opening != '(') return false;
  unsigned depth = 0;
  for (Cursor position = opening; *position && position - opening < MAX_LENGTH; position++) {
    if (*position > ')') continue;
    depth += *position == '(';
    if (*position != ')' || --depth) continue;
    *content = (StringView){opening + 1, (size_t)(position - opening - 1)};
    *cursor = position + 1;
    return true;
  }
  return false;
}
