/* Text as Java hashes and writes it. Strings here are UTF-8, and Java's are UTF-16. */
#ifndef ALBEDO_RUNTIME_JAVA_TEXT_H
#define ALBEDO_RUNTIME_JAVA_TEXT_H

#include "base/error.h"
#include "base/string_view.h"

/* String.hashCode. A byte that is not part of a UTF-8 sequence counts as one unit. */
uint32_t java_text_hash(StringView text);

/* Character.toString. Returns its length, at most 3. */
size_t java_format_char(uint16_t unit, char *text);

/* Double.toString and Float.toString: the fewest digits that read back as the same number. */
void java_format_float(double number, bool is_float, Error *text);

#endif
