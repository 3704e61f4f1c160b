#include "runtime/java_text.h"

#include "base/ascii.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

uint32_t java_text_hash(StringView text) {
  uint32_t hash = 0;
  for (size_t offset = 0; offset < text.length;) {
    uint32_t code_point;
    size_t length = utf8_decode(text.bytes + offset, text.bytes + text.length, &code_point);
    offset += length ? length : 1;
    if (code_point > 0xffff) hash = hash * 31 + 0xd800 + ((code_point - 0x10000) >> 10);
    hash = hash * 31 + (code_point > 0xffff ? 0xdc00 + (code_point & 0x3ff) : code_point);
  }
  return hash;
}

size_t java_format_char(uint16_t unit, char *text) {
  static const uint8_t lead_bytes[] = {0, 0xc0, 0xe0};
  size_t continuation_count = (unit >= 0x80) + (unit >= 0x800);
  for (size_t i = continuation_count; i > 0; i--, unit >>= 6) text[i] = (char)(0x80 | (unit & 0x3f));
  text[0] = (char)(lead_bytes[continuation_count] | unit);
  return continuation_count + 1;
}

static constexpr int MAX_DIGITS = 17;

/* significand * 10^exponent */
typedef struct Decimal {
  uint64_t significand;
  int exponent;
} Decimal;

static Decimal round_to_digits(double magnitude, int digit_count) {
  char text[MAX_DIGITS + 16];
  snprintf(text, sizeof text, "%.*e", digit_count - 1, magnitude);
  Decimal decimal = {};
  const char *cursor = text;
  for (; *cursor != 'e'; cursor++) /* skips the locale's decimal point */
    if (is_digit(*cursor)) decimal.significand = decimal.significand * 10 + (uint64_t)(*cursor - '0');
  decimal.exponent = (int)strtol(cursor + 1, nullptr, 10) - (digit_count - 1);
  return decimal;
}

static bool parses_as(Decimal decimal, double magnitude, bool is_float) {
  char text[MAX_DIGITS + 16];
  snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.significand, decimal.exponent);
  return (is_float ? strtof(text, nullptr) : strtod(text, nullptr)) == magnitude;
}

/* The nearest of the shortest decimals that parse as `magnitude`, with at least two digits. The rounding interval of a
   power of two is wider above it than below, so the next decimal up may be inside it when the nearest is not. */
static Decimal find_shortest_decimal(double magnitude, bool is_float) {
  for (int digit_count = 2; digit_count < MAX_DIGITS; digit_count++) {
    Decimal decimal = round_to_digits(magnitude, digit_count);
    if (parses_as(decimal, magnitude, is_float)) return decimal;
    decimal.significand++;
    if (parses_as(decimal, magnitude, is_float)) return decimal;
  }
  return round_to_digits(magnitude, MAX_DIGITS);
}

void java_format_float(double number, bool is_float, Error *text) {
  const char *sign = signbit(number) ? "-" : "";
  if (!isfinite(number)) {
    error_format(text, "%s%s", isnan(number) ? "" : sign, isnan(number) ? "NaN" : "Infinity");
    return;
  }
  char digits[MAX_DIGITS + 1];
  Decimal decimal = find_shortest_decimal(fabs(number), is_float);
  int count = snprintf(digits, sizeof digits, "%02" PRIu64, decimal.significand), power = decimal.exponent + count - 1;
  if (power < -3 || power >= 7)
    error_format(text, "%s%.1s.%sE%d", sign, digits, digits + 1, power);
  else if (power < 0)
    error_format(text, "%s0.%.*s%.*s", sign, -power - 1, "00", count - (digits[count - 1] == '0'), digits);
  else if (count > power + 1)
    error_format(text, "%s%.*s.%s", sign, power + 1, digits, digits + power + 1);
  else
    error_format(text, "%s%s%.*s.0", sign, digits, power + 1 - count, "000000");
}
