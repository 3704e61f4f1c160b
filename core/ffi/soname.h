/* Short names. libNAME.so comes with a library's development package, if at all, and may be a linker script. */
#ifndef ALBEDO_FFI_SONAME_H
#define ALBEDO_FFI_SONAME_H

#include <limits.h>

/* Searches in the dynamic loader's order. Given "libz.so", the first location with a match yields that name, unless the
   file is missing or a linker script, or else its newest versioned name, such as "libz.so.1". */
bool soname_find(const char *unversioned, char soname[static NAME_MAX + 1]);

#endif
