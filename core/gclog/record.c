#include "gclog/record.h"

#include <stddef.h>

const char *const record_field_names[FIELD_COUNT] = {"time",
                                                     "date",
                                                     "seconds",
                                                     "user_seconds",
                                                     "system_seconds",
                                                     "workers",
                                                     "copied",
                                                     "promoted",
                                                     "unloaded_classes",
                                                     "before",
                                                     "after",
                                                     "capacity",
                                                     "young_before",
                                                     "young_after",
                                                     "young_capacity",
                                                     "eden_before",
                                                     "eden_after",
                                                     "eden_capacity",
                                                     "survivor_before",
                                                     "survivor_after",
                                                     "survivor_capacity",
                                                     "old_before",
                                                     "old_after",
                                                     "old_capacity",
                                                     "metadata_before",
                                                     "metadata_bytes",
                                                     "metadata_committed_before",
                                                     "metadata_committed_after"};

const char PHASE_MIXED[] = "Mixed", PHASE_CONCURRENT_START[] = "Concurrent Start";
const char PHASE_INITIAL_MARK[] = "Initial Mark", PHASE_REMARK[] = "Remark", PHASE_CLEANUP[] = "Cleanup";

void record_reset(GcRecord *record, PauseKind kind) {
  memset(record, 0, offsetof(GcRecord, cause) + 1);
  record->kind = kind;
}

void record_copy(GcRecord *target, const GcRecord *source) {
  memcpy(target, source, offsetof(GcRecord, roots) + source->root_count * sizeof(RootTiming));
}

static void copy_truncated(char *target, size_t capacity, StringView text) {
  size_t length = text.length < capacity ? text.length : capacity - 1;
  memcpy(target, text.bytes, length);
  target[length] = '\0';
}

void record_set_cause(GcRecord *record, StringView cause) {
  copy_truncated(record->cause, sizeof record->cause, cause);
}

void record_set_sizes(GcRecord *record, RecordField space, SizeChange change) {
  record_set_field(record, space + SIZE_BEFORE, change.before);
  record_set_field(record, space + SIZE_AFTER, change.after);
  if (space != FIELD_METADATA) record_set_field(record, space + SIZE_CAPACITY, change.capacity);
}

void record_add_root(GcRecord *record, StringView name, double seconds, double visited, double worker) {
  if (record->root_count == MAX_ROOT_GROUPS) return;
  RootTiming *root = &record->roots[record->root_count++];
  *root = (RootTiming){.seconds = seconds, .visited = visited, .worker = worker};
  copy_truncated(root->name, sizeof root->name, name);
}

static double add_known(double a, double b) { return a < 0 || b < 0 ? -1 : a + b; }

/* Sizes are rounded in a log, so a difference may be slightly negative. */
static double subtract_known(double a, double b) { return a < 0 || b < 0 ? -1 : a > b ? a - b : 0; }

void record_split_scavenge(GcRecord *full, GcRecord *young, double young_seconds) {
  constexpr uint32_t SHARED_FIELD_MASK =
      1U << FIELD_TIME | 1U << FIELD_DATE | 1U << (FIELD_HEAP + SIZE_BEFORE) | 1U << (FIELD_HEAP + SIZE_CAPACITY);
  double young_after = record_get_field(full, FIELD_YOUNG + SIZE_AFTER);
  double used_between = add_known(young_after, record_get_field(full, FIELD_OLD + SIZE_BEFORE));
  record_copy(young, full);
  young->kind = PAUSE_YOUNG;
  young->field_mask &= YOUNG_FIELD_MASK | SHARED_FIELD_MASK;
  record_set_field(young, FIELD_SECONDS, young_seconds);
  record_set_field(young, FIELD_HEAP + SIZE_AFTER, used_between);

  full->kind = PAUSE_FULL;
  full->root_count = 0;
  full->field_mask &= ~YOUNG_FIELD_MASK;
  record_set_field(full, FIELD_HEAP + SIZE_BEFORE, used_between);
  record_set_field(full, FIELD_SECONDS, subtract_known(record_get_field(full, FIELD_SECONDS), young_seconds));
  record_set_field(full, FIELD_TIME, add_known(record_get_field(full, FIELD_TIME), young_seconds));
  record_set_field(full, FIELD_DATE, add_known(record_get_field(full, FIELD_DATE), young_seconds));
}

static void set_missing_field(GcRecord *record, unsigned field, double value) {
  if (!record_has_field(record, field)) record_set_field(record, field, value);
}

static void derive_sizes(GcRecord *record, unsigned size_index) {
  double heap = record_get_field(record, FIELD_HEAP + size_index);
  double old = record_get_field(record, FIELD_OLD + size_index);
  double survivor = record_get_field(record, FIELD_SURVIVOR + (size_index == SIZE_CAPACITY ? SIZE_AFTER : size_index));
  set_missing_field(record, FIELD_YOUNG + size_index,
                    add_known(record_get_field(record, FIELD_EDEN + size_index), survivor));
  set_missing_field(record, FIELD_YOUNG + size_index, subtract_known(heap, old));
  set_missing_field(record, FIELD_OLD + size_index,
                    subtract_known(heap, record_get_field(record, FIELD_YOUNG + size_index)));
}

void record_derive_fields(GcRecord *record) {
  if (record->field_mask >> FIELD_YOUNG == 0) return;
  for (unsigned size_index = SIZE_BEFORE; size_index <= SIZE_CAPACITY; size_index++) derive_sizes(record, size_index);
  /* A mixed pause also frees old regions, which hides what it promoted. */
  if (record->kind != PAUSE_YOUNG || record->phase == PHASE_MIXED) return;
  double old_before = record_get_field(record, FIELD_OLD + SIZE_BEFORE);
  double young_after = record_get_field(record, FIELD_YOUNG + SIZE_AFTER);
  set_missing_field(record, FIELD_PROMOTED,
                    subtract_known(record_get_field(record, FIELD_OLD + SIZE_AFTER), old_before));
  /* What a failed or abandoned scavenge leaves in eden was not copied. */
  bool is_eden_full = young_after > 0 && young_after >= record_get_field(record, FIELD_YOUNG + SIZE_BEFORE) &&
                      young_after * 2 > record_get_field(record, FIELD_YOUNG + SIZE_CAPACITY);
  if (!record->promotion_failed && !is_eden_full)
    record_set_field(record, FIELD_COPIED, add_known(young_after, record_get_field(record, FIELD_PROMOTED)));
}
