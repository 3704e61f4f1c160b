/* A libFuzzer target for the parser of GC logs. Besides memory safety, it checks each record's invariants, and that the
   result does not depend on how the input is divided into reads. */
#include "../c/check.h"
#include "gclog/parser.h"

typedef struct Input {
  StringView rest;
  size_t max_read_bytes;
} Input;

static size_t read_input(void *context, char *buffer, size_t capacity) {
  Input *input = context;
  size_t length = input->rest.length < input->max_read_bytes ? input->rest.length : input->max_read_bytes;
  if (length > capacity) length = capacity;
  CHECK(capacity > 0);
  memcpy(buffer, input->rest.bytes, length);
  input->rest = (StringView){input->rest.bytes + length, input->rest.length - length};
  return length;
}

static uint64_t check_and_hash_record(const GcRecord *record) {
  if (record->json) return string_view_hash(string_view_of(record->json));
  CHECK(record->kind <= PAUSE_OTHER && record->root_count <= MAX_ROOT_GROUPS);
  CHECK(record_has_field(record, FIELD_SECONDS));
  CHECK(memchr(record->cause, '\0', sizeof record->cause));
  uint64_t hash = hash_mix(string_view_hash(string_view_of(record->cause)), record->kind);
  for (unsigned field = 0; field < FIELD_COUNT; field++) {
    if (!record_has_field(record, field)) continue;
    CHECK(record->values[field] >= 0 && record->values[field] < MAX_FIELD_VALUE);
    hash = hash_mix(hash, (uint64_t)record->values[field] + field);
  }
  for (size_t i = 0; i < record->root_count; i++) hash = hash_mix(hash, strlen(record->roots[i].name));
  return hash;
}

static uint64_t parse_and_hash(Input input) {
  static GcLogParser parser;
  gc_log_parser_init(&parser, read_input, &input);
  uint64_t hash = 0;
  for (const GcRecord *record; (record = gc_log_read_record(&parser));)
    hash = hash_mix(hash, check_and_hash_record(record));
  const GcLogSummary *summary = &parser.output.summary;
  CHECK(summary->skipped_line_count <= summary->line_count);
  return hash_mix(hash, summary->skipped_line_count);
}

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls it
int LLVMFuzzerTestOneInput(const char *bytes, size_t length) {
  StringView text = {bytes, length};
  CHECK_EQUAL(parse_and_hash((Input){text, SIZE_MAX}), parse_and_hash((Input){text, 1 + length % 13}));
  return 0;
}
