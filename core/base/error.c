#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(Error *error, const char *format, ...) {
  char message[ERROR_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(error->message, message, strlen(message) + 1);
}

const char *get_status_name(Status status) {
#define NAME(id, name) name,
  static const char *const names[] = {"OK", ALBEDO_ERRORS(NAME)};
#undef NAME
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}
