/* What the parsers of the formats produce: records in order, and facts about the whole log. */
#ifndef ALBEDO_GCLOG_OUTPUT_H
#define ALBEDO_GCLOG_OUTPUT_H

#include "gclog/record.h"

/* Those from COLLECTOR_ZGC on are unsupported. */
typedef enum Collector : uint8_t {
  COLLECTOR_UNKNOWN,
  COLLECTOR_SERIAL,
  COLLECTOR_PARALLEL,
  COLLECTOR_PARNEW,
  COLLECTOR_CMS,
  COLLECTOR_G1,
  COLLECTOR_ZGC,
  COLLECTOR_SHENANDOAH,
  COLLECTOR_EPSILON,
  COLLECTOR_OPENJ9,
} Collector;

/* An entry of a table that ends with a null `text`. */
typedef struct CollectorSign {
  const char *text;
  Collector collector;
} CollectorSign;

typedef struct GcLogSummary {
  Collector collector;
  const char *format;                    /* of the last record, named as by the option gc_log_format */
  size_t line_count, skipped_line_count; /* neither counts blank lines */
  char jvm_flags[8192];                  /* from the header of a JDK 7 or 8 log; empty if it has none */
} GcLogSummary;

constexpr size_t OUTPUT_QUEUE_CAPACITY = 4;

/* The last record of the queue stays open until another is added, since a pause's details may follow it in the log. */
typedef struct GcLogOutput {
  GcLogSummary summary;
  double first_date;
  size_t added_count, taken_count;
  bool is_last_open;
  GcRecord queue[OUTPUT_QUEUE_CAPACITY];
} GcLogOutput;

const char *get_collector_name(Collector collector);
static inline bool is_collector_supported(Collector collector) { return collector < COLLECTOR_ZGC; }

/* Takes one line's evidence of the collector into account. */
void output_note_collector(GcLogOutput *output, Collector collector);

/* Notes the collector of the first sign with which `text` starts. Returns whether there is one. */
bool output_match_collector(GcLogOutput *output, const char *text, const CollectorSign *signs);

/* Returns the open copy of `record`. */
GcRecord *output_add_record(GcLogOutput *output, const GcRecord *record, const char *format);

/* Returns null if there is none. */
static inline GcRecord *output_get_open_record(GcLogOutput *output) {
  return output->is_last_open ? &output->queue[(output->added_count - 1) % OUTPUT_QUEUE_CAPACITY] : nullptr;
}

static inline bool output_has_complete_record(const GcLogOutput *output) {
  return output->added_count - output->taken_count > output->is_last_open;
}

const GcRecord *output_take_record(GcLogOutput *output);

#endif
