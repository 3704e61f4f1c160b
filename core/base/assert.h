/* Checks of internal invariants. They run in the debug, sanitizer, fuzzing and coverage builds, which define
   ALBEDO_ASSERTIONS. Elsewhere the condition is type-checked and not evaluated. */
#ifndef ALBEDO_BASE_ASSERT_H
#define ALBEDO_BASE_ASSERT_H

#ifndef ALBEDO_ASSERTIONS
#define ALBEDO_ASSERTIONS 0
#endif

/* Writes the condition and its position to standard error, and aborts. */
[[noreturn, gnu::cold]] void report_failed_assertion(const char *condition, const char *file, int line);

#define ASSERT(condition)                                                                                              \
  (!ALBEDO_ASSERTIONS || (condition) ? (void)0 : report_failed_assertion(#condition, __FILE__, __LINE__))

#endif
