#include "base/no_safepoint.h"

thread_local unsigned no_safepoint_depth;
