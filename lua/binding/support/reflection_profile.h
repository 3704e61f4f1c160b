/* The options `reflection_profile` and `reflection_boxing`, and the one type profile that every `invoke` shares.

   In JDK 17 and earlier, Method.invoke has one call of MethodAccessor.invoke, and HotSpot keeps one profile for each
   call instruction. Every reflective call in the process therefore feeds that profile. */
#ifndef ALBEDO_BINDING_SUPPORT_REFLECTION_PROFILE_H
#define ALBEDO_BINDING_SUPPORT_REFLECTION_PROFILE_H

#include "model/member.h"

/* HotSpot's TypeProfileWidth. A call that has seen more receivers is megamorphic, and is not inlined. */
constexpr uint8_t TYPE_PROFILE_WIDTH = 2;

typedef struct ReflectionProfile {
  bool is_shared, boxes_values;
  uint8_t accessor_count;                        /* at most TYPE_PROFILE_WIDTH + 1 */
  const Method *methods[TYPE_PROFILE_WIDTH + 1]; /* each has one accessor. They are only compared */
} ReflectionProfile;

static inline bool is_megamorphic(const ReflectionProfile *profile) {
  return profile->accessor_count > TYPE_PROFILE_WIDTH;
}

static inline bool has_seen_accessor(const ReflectionProfile *profile, const Method *method) {
  for (unsigned i = 0; i < profile->accessor_count; i++)
    if (profile->methods[i] == method) return true;
  return false;
}

static inline void record_accessor(ReflectionProfile *profile, const Method *method) {
  if (profile->is_shared && !is_megamorphic(profile) && !has_seen_accessor(profile, method))
    profile->methods[profile->accessor_count++] = method;
}

#endif
