/* The assertions of all C tests. Each operand is evaluated once. A failed assertion prints its source location, its
   expression and, for a comparison, both values; then it aborts. */
#ifndef ALBEDO_SPEC_CHECK_H
#define ALBEDO_SPEC_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_fail(CHECK_LOCATION(#__VA_ARGS__)))

/* Operands are integers, floating-point numbers or pointers. Signed and unsigned integers compare by value. */
#define CHECK_EQUAL(actual, expected) CHECK_ORDER(actual, expected, CHECK_ORDER_EQUAL, #actual " == " #expected)
#define CHECK_NOT_EQUAL(left, right) CHECK_ORDER(left, right, ~CHECK_ORDER_EQUAL, #left " != " #right)
#define CHECK_LESS(left, right) CHECK_ORDER(left, right, CHECK_ORDER_LESS, #left " < " #right)
#define CHECK_LESS_EQUAL(left, right)                                                                                  \
  CHECK_ORDER(left, right, CHECK_ORDER_LESS | CHECK_ORDER_EQUAL, #left " <= " #right)
#define CHECK_GREATER(left, right) CHECK_ORDER(left, right, CHECK_ORDER_GREATER, #left " > " #right)
#define CHECK_GREATER_EQUAL(left, right)                                                                               \
  CHECK_ORDER(left, right, CHECK_ORDER_GREATER | CHECK_ORDER_EQUAL, #left " >= " #right)

/* Operands are NUL-terminated strings. A null pointer fails the assertion. */
#define CHECK_TEXT_EQUAL(actual, expected)                                                                             \
  check_text(CHECK_LOCATION(#actual " equals " #expected), actual, expected, false)
#define CHECK_CONTAINS(text, substring) check_text(CHECK_LOCATION(#text " contains " #substring), text, substring, true)

/* Prints both statuses by name. The test must include albedo.h. */
#define CHECK_STATUS(actual, expected)                                                                                 \
  check_text(CHECK_LOCATION(#actual " == " #expected), albedo_status_name(actual), albedo_status_name(expected), false)

/* A test may set this to a function that prints more context after a failure, such as the current input. */
static void (*check_failure_hook)(void);

typedef struct CheckLocation {
  const char *file, *expression;
  int line;
} CheckLocation;

typedef struct CheckValue {
  enum { CHECK_INTEGER, CHECK_FLOAT, CHECK_POINTER } kind;
  long double number; /* exact for every 64-bit integer on x86-64 and AArch64 */
} CheckValue;

enum { CHECK_ORDER_LESS = 1, CHECK_ORDER_EQUAL = 2, CHECK_ORDER_GREATER = 4, CHECK_ORDER_UNORDERED = 8 };

#define CHECK_LOCATION(expression) ((CheckLocation){__FILE__, expression, __LINE__})
#define CHECK_ORDER(left, right, accepted_orders, expression)                                                          \
  check_order(CHECK_LOCATION(expression), CHECK_VALUE(left), CHECK_VALUE(right), accepted_orders)

/* The conditional operator applies the integer promotions, so narrow integers and bit-fields select `int`.
   NOLINTBEGIN(bugprone-branch-clone) */
#define CHECK_VALUE(operand)                                                                                           \
  _Generic(true ? (operand) : (operand),                                                                               \
      int: check_wrap_integer,                                                                                         \
      long: check_wrap_integer,                                                                                        \
      long long: check_wrap_integer,                                                                                   \
      unsigned: check_wrap_integer,                                                                                    \
      unsigned long: check_wrap_integer,                                                                               \
      unsigned long long: check_wrap_integer,                                                                          \
      float: check_wrap_float,                                                                                         \
      double: check_wrap_float,                                                                                        \
      long double: check_wrap_float,                                                                                   \
      default: check_wrap_pointer)(operand)
/* NOLINTEND(bugprone-branch-clone) */

static inline CheckValue check_wrap_integer(long double value) { return (CheckValue){CHECK_INTEGER, value}; }
static inline CheckValue check_wrap_float(long double value) { return (CheckValue){CHECK_FLOAT, value}; }
static inline CheckValue check_wrap_pointer(const void *value) { return (CheckValue){CHECK_POINTER, (uintptr_t)value}; }

static inline void check_print_location(CheckLocation location) {
  fprintf(stderr, "%s:%d: failed: %s\n", location.file, location.line, location.expression);
}

static inline void check_print_value(const char *label, CheckValue value) {
  if (value.kind == CHECK_POINTER)
    fprintf(stderr, "  %s 0x%jx\n", label, (uintmax_t)value.number);
  else
    fprintf(stderr, value.kind == CHECK_FLOAT ? "  %s %.17Lg\n" : "  %s %.0Lf\n", label, value.number);
}

[[noreturn]] static inline void check_abort(void) {
  if (check_failure_hook) check_failure_hook();
  abort();
}

[[noreturn]] static inline void check_fail(CheckLocation location) {
  check_print_location(location);
  check_abort();
}

static inline int check_get_order(long double left, long double right) {
  if (left == right) return CHECK_ORDER_EQUAL;
  if (left < right) return CHECK_ORDER_LESS;
  return left > right ? CHECK_ORDER_GREATER : CHECK_ORDER_UNORDERED;
}

static inline void check_order(CheckLocation location, CheckValue left, CheckValue right, int accepted_orders) {
  if (check_get_order(left.number, right.number) & accepted_orders) return;
  check_print_location(location);
  check_print_value("left: ", left);
  check_print_value("right:", right);
  check_abort();
}

static inline void check_text(CheckLocation location, const char *left, const char *right, bool accepts_substring) {
  if (left && right && (accepts_substring ? strstr(left, right) != nullptr : strcmp(left, right) == 0)) return;
  check_print_location(location);
  fprintf(stderr, "  left:  %s\n  right: %s\n", left ? left : "(null)", right ? right : "(null)");
  check_abort();
}

#endif
