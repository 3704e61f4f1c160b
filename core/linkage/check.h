/* The linkage check: which references of a loader's class files a JVM would fail to link. */
#ifndef ALBEDO_LINKAGE_CHECK_H
#define ALBEDO_LINKAGE_CHECK_H

#include "linkage/report.h"
#include "model/loader.h"

/* Loads the classes of `loader`, which the caller keeps alive, and those that they refer to. `on_progress` may be
   nullptr. Runs hooks. */
[[nodiscard]] Status check_linkage(Universe *universe, Loader *loader, albedo_progress_callback on_progress, void *data,
                                   LinkageReport **report);

#endif
