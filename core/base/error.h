/* A function that fails returns a status other than ALBEDO_OK, and has written its reason into an Error. */
#ifndef ALBEDO_BASE_ERROR_H
#define ALBEDO_BASE_ERROR_H

#include "albedo_types.h"
#include "base/assert.h"

typedef albedo_status Status;

/* The buffer has a fixed size, so that reporting a failure cannot fail. Longer messages are truncated. */
constexpr size_t ERROR_MESSAGE_BYTES = 2048;

typedef struct Error {
  char message[ERROR_MESSAGE_BYTES];
} Error;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    Status try_status = (call);                                                                                        \
    if (UNLIKELY(try_status != ALBEDO_OK)) return try_status;                                                          \
  } while (0)

/* The arguments may include `error->message` itself. */
[[gnu::cold]] PRINTF_LIKE(2) void error_format(Error *error, const char *format, ...);

/* Formats the message and evaluates to `status`. It is a macro so that the compiler and the static analyzer see the
   value. */
#define FORMAT_ERROR(error, status, ...) (error_format((error), __VA_ARGS__), (Status)(status))
#define SET_NO_MEMORY_ERROR(error) FORMAT_ERROR(error, ALBEDO_OUT_OF_MEMORY, "the system has no memory left")

const char *get_status_name(Status status);

#endif
