/* Selects the JDK whose allocations and collection policy a runtime reproduces. */
#ifndef ALBEDO_RUNTIME_PROFILE_H
#define ALBEDO_RUNTIME_PROFILE_H

#include "runtime/runtime.h"

typedef struct ProfileSettings {
  const JdkProfile *profile; /* or nullptr */
  unsigned min_metaspace_free_percent, max_metaspace_free_percent;
} ProfileSettings;

/* Loaders and classes that exist keep what they were given. A failure leaves the runtime with no profile. */
Status runtime_set_profile(Runtime *runtime, ProfileSettings settings);

#endif
