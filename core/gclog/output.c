#include "gclog/output.h"

#include "gclog/scanner.h"

const char *get_collector_name(Collector collector) {
  static const char *const names[] = {"unknown", "Serial", "Parallel",   "ParNew",  "ParNew with CMS",
                                      "G1",      "ZGC",    "Shenandoah", "Epsilon", "OpenJ9"};
  return names[collector];
}

void output_note_collector(GcLogOutput *output, Collector collector) {
  Collector known = output->summary.collector;
  /* A young generation's name says nothing against the old generation's collector. */
  if (known == COLLECTOR_CMS && (collector == COLLECTOR_PARNEW || collector == COLLECTOR_SERIAL)) return;
  if (collector != COLLECTOR_UNKNOWN) output->summary.collector = collector;
}

bool output_match_collector(GcLogOutput *output, const char *text, const CollectorSign *signs) {
  while (signs->text && !starts_with(text, signs->text)) signs++;
  output_note_collector(output, signs->collector);
  return signs->text;
}

GcRecord *output_add_record(GcLogOutput *output, const GcRecord *record, const char *format) {
  ASSERT(output->added_count - output->taken_count < OUTPUT_QUEUE_CAPACITY);
  GcRecord *copy = &output->queue[output->added_count++ % OUTPUT_QUEUE_CAPACITY];
  record_copy(copy, record);
  output->is_last_open = true;
  if (format) output->summary.format = format;
  return copy;
}

const GcRecord *output_take_record(GcLogOutput *output) {
  ASSERT(output_has_complete_record(output));
  GcRecord *record = &output->queue[output->taken_count++ % OUTPUT_QUEUE_CAPACITY];
  record_derive_fields(record);
  if (record_has_field(record, FIELD_DATE) && !record_has_field(record, FIELD_TIME)) {
    /* A log without uptimes counts from its earliest record so far. */
    double date = record->values[FIELD_DATE];
    if (output->first_date == 0 || date < output->first_date) output->first_date = date;
    record_set_field(record, FIELD_TIME, date - output->first_date);
  }
  return record;
}
