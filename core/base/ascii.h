/* Character classes that do not depend on the locale. */
#ifndef ALBEDO_BASE_ASCII_H
#define ALBEDO_BASE_ASCII_H

static inline bool is_digit(char character) { return (unsigned char)(character - '0') < 10; }

#endif
