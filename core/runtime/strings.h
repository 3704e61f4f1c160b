/* The table of interned strings. A scavenge treats it as roots, as JDK 7 and 8 do, and a full collection prunes it.
   Under the profile of a later JDK, a scavenge prunes it too. */
#ifndef ALBEDO_RUNTIME_STRINGS_H
#define ALBEDO_RUNTIME_STRINGS_H

#include "base/vector.h"
#include "model/universe.h"

typedef struct InternedString {
  uint64_t key; /* from the hash of the text */
  Object *string;
} InternedString;

typedef struct StringTable {
  Universe *universe;
  HashMap entries;             /* of InternedString */
  VECTOR(uint64_t) young_keys; /* each key of a young string, once; keys, because entries move */
  Object *jdk_objects;         /* by which JDK 7 and 8 have larger strings; they last until the next full collection */
} StringTable;

/* Registers the group "strings". */
Status strings_open(StringTable *strings, Universe *universe);
void strings_close(StringTable *strings);

/* Not a safepoint: the caller has ensured heap capacity for the string. */
Status strings_intern(StringTable *strings, StringView text, Object **string);

#endif
