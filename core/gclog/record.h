/* One pause, as far as a GC log describes it. The fields have the names and units of a runtime's own events. */
#ifndef ALBEDO_GCLOG_RECORD_H
#define ALBEDO_GCLOG_RECORD_H

#include "base/assert.h"
#include "base/string_view.h"

typedef enum PauseKind : uint8_t { PAUSE_YOUNG, PAUSE_FULL, PAUSE_OTHER } PauseKind;

/* The fields from FIELD_WORKERS on are integers. Each space has three: before, after and capacity. */
typedef enum RecordField : uint8_t {
  FIELD_TIME,
  FIELD_DATE,
  FIELD_SECONDS,
  FIELD_USER_SECONDS,
  FIELD_SYSTEM_SECONDS,
  FIELD_WORKERS,
  FIELD_COPIED,
  FIELD_PROMOTED,
  FIELD_UNLOADED_CLASSES,
  FIELD_HEAP,
  FIELD_YOUNG = FIELD_HEAP + 3,
  FIELD_EDEN = FIELD_YOUNG + 3,
  FIELD_SURVIVOR = FIELD_EDEN + 3,
  FIELD_OLD = FIELD_SURVIVOR + 3,
  FIELD_METADATA = FIELD_OLD + 3,                /* has no capacity, since logs disagree on what that is */
  FIELD_COMMITTED_METADATA = FIELD_METADATA + 2, /* before and after; JDK 14 and later log them */
  FIELD_COUNT = FIELD_COMMITTED_METADATA + 2,
} RecordField;

enum : unsigned { SIZE_BEFORE, SIZE_AFTER, SIZE_CAPACITY }; /* offsets from a space's first field */

constexpr uint32_t YOUNG_FIELD_MASK = (1U << FIELD_OLD) - (1U << FIELD_YOUNG);
constexpr uint32_t OLD_FIELD_MASK = (1U << FIELD_METADATA) - (1U << FIELD_OLD);

/* Values stay below this, so that every one converts to an integer exactly. */
constexpr double MAX_FIELD_VALUE = 0x1p53;
constexpr size_t MAX_ROOT_GROUPS = 12;

extern const char *const record_field_names[FIELD_COUNT];

/* Negative where the log has no such number. */
typedef struct SizeChange {
  double before, after, capacity;
} SizeChange;

typedef struct RootTiming {
  char name[24];
  double seconds, visited, worker; /* the last two are negative in HotSpot's logs */
} RootTiming;

typedef struct GcRecord {
  PauseKind kind;
  bool promotion_failed;
  uint8_t root_count;
  uint32_t field_mask;
  const char *phase; /* a static string or null: the pause's part in a concurrent cycle */
  const char *json;  /* if not null, the record is this line of Albedo's jsonl format, and has no other member */
  char cause[64];
  double values[FIELD_COUNT];
  RootTiming roots[MAX_ROOT_GROUPS];
} GcRecord;

static_assert(FIELD_COUNT <= 32, "field_mask has a bit for each field");

extern const char PHASE_MIXED[], PHASE_CONCURRENT_START[], PHASE_INITIAL_MARK[], PHASE_REMARK[], PHASE_CLEANUP[];

static inline bool record_has_field(const GcRecord *record, unsigned field) { return record->field_mask >> field & 1; }

/* Returns -1 for a field that the record lacks. */
static inline double record_get_field(const GcRecord *record, unsigned field) {
  return record_has_field(record, field) ? record->values[field] : -1;
}

/* Ignores a negative value, which means unknown. */
static inline void record_set_field(GcRecord *record, unsigned field, double value) {
  ASSERT(field < FIELD_COUNT);
  if (!(value >= 0 && value < MAX_FIELD_VALUE)) return;
  record->values[field] = value;
  record->field_mask |= 1U << field;
}

void record_reset(GcRecord *record, PauseKind kind);
void record_copy(GcRecord *target, const GcRecord *source);
void record_set_cause(GcRecord *record, StringView cause);
void record_set_sizes(GcRecord *record, RecordField space, SizeChange change);
void record_add_root(GcRecord *record, StringView name, double seconds, double visited, double worker);

/* Serial and ParNew log a scavenge and the full collection that it leads to as one pause, which `full` holds. This
   moves the scavenge to `young`. The JVM counts the two separately, too. */
void record_split_scavenge(GcRecord *full, GcRecord *young, double young_seconds);

/* Computes the sizes that follow from those in the log, and the copied and promoted bytes. */
void record_derive_fields(GcRecord *record);

#endif
