/* The heap objects that a JDK allocates for its own use, under a profile. Each is an Object[] of the size of the JDK's
   object, whose first element links a list, so the collector copies, ages and promotes them as HotSpot does. No
   function here collects. */
#ifndef ALBEDO_MODEL_JDK_OBJECTS_H
#define ALBEDO_MODEL_JDK_OBJECTS_H

#include "model/jdk_profile.h"
#include "model/value.h"

/* What a safepoint adds to its request under a profile, so that the objects of one operation fit in eden. */
constexpr size_t JDK_OPERATION_BYTES = 2048;

/* Prepends an object of `bytes` to `*list`, which is a slot outside the heap. */
[[nodiscard]] Status jdk_objects_add(Universe *universe, Object **list, size_t bytes);

/* Prepends the objects of `allocation` to `*list`, and allocates its temporary ones. */
[[nodiscard]] Status jdk_objects_add_all(Universe *universe, Object **list, const JdkAllocation *allocation);

/* The object that was added to `list` first, or nullptr. */
Object *jdk_objects_get_oldest(Object *list);

/* Allocates as many of `bytes` as fit in eden, and keeps none. */
void jdk_objects_allocate_temporary(Universe *universe, size_t bytes);

/* Creates the boxes that Integer.valueOf and its counterparts share, as `*cache`. */
[[nodiscard]] Status box_cache_create(Universe *universe, Object **cache);

/* The shared box of `box_class` for `raw`, or nullptr. The `jdk_objects` of the boot loader's mirror is the cache. */
Object *box_cache_find(const Class *box_class, RawValue raw);

#endif
