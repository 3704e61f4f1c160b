/* What a JDK allocates and how it names its collections. The sizes are those of 64-bit HotSpot with compressed
   pointers, from class histograms and memory pool counters of OpenJDK 8, 17 and 25. JDK 7 has the heap sizes of 8. */
#ifndef ALBEDO_MODEL_JDK_PROFILE_H
#define ALBEDO_MODEL_JDK_PROFILE_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t JDK_MAX_OBJECT_COUNT = 12;
constexpr size_t JDK_CHUNK_SEQUENCE_LENGTH = 6;

/* The heap allocation of one operation. */
typedef struct JdkAllocation {
  uint16_t object_bytes[JDK_MAX_OBJECT_COUNT]; /* of each object that stays reachable; 0 ends the list */
  uint16_t temporary_bytes;
} JdkAllocation;

/* HotSpot keeps Klass structures apart from all other metadata. */
typedef enum MetadataKind : uint8_t { METADATA_NON_CLASS, METADATA_CLASS, METADATA_KIND_COUNT } MetadataKind;

/* How one kind of metadata is divided. A region is the unit that returns to the system; a chunk belongs to one loader.
   A size of 0 means the size of the request. */
typedef struct MetaspaceGeometry {
  uint32_t first_region_bytes, region_bytes;
  uint32_t min_commit_bytes, preferred_commit_bytes;
  uint32_t boot_chunk_bytes, boot_used_bytes; /* what the JDK's own classes take at startup */
  /* The sizes of a loader's successive chunks, in KiB; the last nonzero one repeats. The second sequence is for a
     loader that holds one generated or hidden class. */
  uint8_t chunk_kibibytes[2][JDK_CHUNK_SEQUENCE_LENGTH];
} MetaspaceGeometry;

typedef struct JdkProfile {
  const char *name;
  const JdkAllocation *loader, *first_class, *class_mirror;
  const JdkAllocation *method_accessor; /* of a first reflective call */
  const JdkAllocation *generated_class; /* for a hot reflective call, beyond `class_mirror` */
  const MetaspaceGeometry *metaspace;   /* by MetadataKind */
  const char *metaspace_name, *metadata_cause, *last_resort_metadata_cause;
  uint8_t string_character_bytes;
  bool inflates_accessors;     /* otherwise it calls through method handles */
  bool has_weak_string_table;  /* whether a young collection frees interned strings */
  bool samples_full_promotion; /* a full collection's growth of the old generation counts in the average promotion */
} JdkProfile;

/* Returns nullptr if no profile has `name`. */
const JdkProfile *jdk_profile_find(const char *name);

#endif
