#include "model/jdk_profile.h"

#include <string.h>

static constexpr uint32_t KIB = 1 << 10;
static constexpr uint32_t MIB = KIB << 10;

/* The ClassLoader, less its LoaderMirror; two Vectors and a Hashtable, with their arrays; a HashMap; the default
   ProtectionDomain, its CodeSource, and its key and principals; the list of dependencies. */
static const JdkAllocation jdk8_loader = {.object_bytes = {32, 32, 56, 32, 56, 48, 64, 48, 40, 32, 32, 24}};
/* The ClassLoader, less its LoaderMirror; its name and that String's array; the unnamed Module; three
   ConcurrentHashMaps; an ArrayList; NativeLibraries; the default ProtectionDomain, its CodeSource, and its key and
   principals. */
static const JdkAllocation jdk17_loader = {{40, 24, 40, 56, 64, 64, 64, 24, 32, 40, 40, 32}, .temporary_bytes = 96};
static const JdkAllocation jdk25_loader = {{40, 24, 40, 56, 64, 64, 64, 24, 32, 32, 40, 24}, .temporary_bytes = 88};

static const JdkAllocation jdk8_first_class = {.temporary_bytes = 304};
/* The array of the list of classes, and the table, the node and the NamedPackage of the first package. */
static const JdkAllocation jdk17_first_class = {{56, 80, 32, 24}, .temporary_bytes = 96};

/* The java.lang.Class. JDK 25 keeps its initialization lock too. */
static const JdkAllocation jdk8_class = {{104}, .temporary_bytes = 16};
static const JdkAllocation jdk17_class = {{112}, .temporary_bytes = 16};
static const JdkAllocation jdk25_class = {.object_bytes = {136}};

/* A DelegatingMethodAccessorImpl and a NativeMethodAccessorImpl, and on JDK 17 a WeakReference to the caller. */
static const JdkAllocation jdk8_accessor = {{40}, .temporary_bytes = 32};
static const JdkAllocation jdk17_accessor = {{48, 32}, .temporary_bytes = 32};
/* A DirectMethodHandleAccessor, two method handles, a MemberName, a ResolvedMethodName and a WeakReference. */
static const JdkAllocation jdk25_accessor = {{32, 40, 56, 48, 24, 32}, .temporary_bytes = 600};

/* The cached Constructor of a generated accessor, its root and their accessor; on JDK 17 also the class's name, the
   list of classes, and the loader's longer name. The temporary objects are the buffers of MethodAccessorGenerator. */
static const JdkAllocation jdk8_generated_class = {{80, 80, 56}, .temporary_bytes = 9 * KIB};
static const JdkAllocation jdk17_generated_class = {{72, 72, 48, 32, 24, 64, 56, 40}, .temporary_bytes = 9 * KIB};
/* A customized LambdaForm, and its MemberName and ResolvedMethodName. */
static const JdkAllocation jdk25_generated_class = {.object_bytes = {56, 48, 24, 32}};

/* The permanent generation is compacted, so it holds each block alone. */
static const MetaspaceGeometry permanent_generation[METADATA_KIND_COUNT] = {
    {.min_commit_bytes = 8, .boot_chunk_bytes = 2445 * KIB, .boot_used_bytes = 2445 * KIB},
    {.min_commit_bytes = 8, .boot_chunk_bytes = 282 * KIB, .boot_used_bytes = 282 * KIB},
};

/* The compressed class space is one region, which never shrinks. */
static const MetaspaceGeometry jdk8_metaspace[METADATA_KIND_COUNT] = {
    {8 * MIB, 2 * MIB, 4 * KIB, 256 * KIB, 4100 * KIB, 2445 * KIB, {{4, 4, 4, 4, 64}, {1, 4, 4, 4, 4, 64}}},
    {1024 * MIB, 1024 * MIB, 4 * KIB, 128 * KIB, 386 * KIB, 282 * KIB, {{2, 2, 2, 2, 32}, {1, 2, 2, 2, 2, 32}}},
};

/* The elastic metaspace of JDK 16 and later commits and releases granules. The JDK's classes are in the CDS archive. */
static const MetaspaceGeometry elastic_metaspace[METADATA_KIND_COUNT] = {
    {64 * KIB, 64 * KIB, 64 * KIB, 64 * KIB, 192 * KIB, 124 * KIB, {{4, 4, 4, 8, 16}, {2, 1}}},
    {64 * KIB, 64 * KIB, 64 * KIB, 64 * KIB, 128 * KIB, 3 * KIB, {{2, 2, 4, 8, 16}, {1}}},
};

static const JdkProfile profiles[] = {
    {"jdk7", &jdk8_loader, &jdk8_first_class, &jdk8_class, &jdk8_accessor, &jdk8_generated_class, permanent_generation,
     "PermGen space", "Permanent Generation Full", "Last ditch collection", .string_character_bytes = 2,
     .inflates_accessors = true},
    {"jdk8", &jdk8_loader, &jdk8_first_class, &jdk8_class, &jdk8_accessor, &jdk8_generated_class, jdk8_metaspace,
     "Metaspace", "Metadata GC Threshold", "Last ditch collection", .string_character_bytes = 2,
     .inflates_accessors = true},
    {"jdk17", &jdk17_loader, &jdk17_first_class, &jdk17_class, &jdk17_accessor, &jdk17_generated_class,
     elastic_metaspace, "Metaspace", "Metadata GC Threshold", "Metadata GC Clear Soft References",
     .string_character_bytes = 1, .inflates_accessors = true, .has_weak_string_table = true},
    {"jdk25", &jdk25_loader, &jdk17_first_class, &jdk25_class, &jdk25_accessor, &jdk25_generated_class,
     elastic_metaspace, "Metaspace", "Metadata GC Threshold", "Metadata GC Clear Soft References",
     .string_character_bytes = 1, .has_weak_string_table = true, .samples_full_promotion = true},
};

const JdkProfile *jdk_profile_find(const char *name) {
  for (size_t i = 0; i < sizeof profiles / sizeof *profiles; i++)
    if (strcmp(profiles[i].name, name) == 0) return &profiles[i];
  return nullptr;
}
