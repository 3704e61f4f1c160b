#include "model/universe.h"

#include <stdarg.h>
#include <stdio.h>

const MessageTerms *get_message_terms(const Universe *universe) {
  static const MessageTerms defaults = {"null", "static access", "redefinition",
                                        "instance fields must be declared in layout order"};
  return universe->terms ? universe->terms : &defaults;
}

void universe_record_step(Universe *universe, const char *step, const char *format, ...) {
  char detail[ERROR_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(detail, sizeof detail, format, arguments);
  va_end(arguments);
  universe->hooks.step(universe, step, detail);
}
