#include "gclog/unified.h"

#include "gclog/legacy_details.h"

#include <math.h>

static const char FORMAT_NAME[] = "unified";

void unified_init(UnifiedParser *parser) { *parser = (UnifiedParser){.record_id = -1, .last_id = -1}; }

Cursor unified_find_id(Cursor line) {
  for (Cursor parenthesis = line; (parenthesis = strchr(parenthesis, '(')); parenthesis++) {
    if (parenthesis - line < 2 || !starts_with(parenthesis - 2, "GC(") || !is_digit(parenthesis[1])) continue;
    if (starts_with(parenthesis + 1 + strspn(parenthesis + 1, "0123456789"), ") ")) return parenthesis - 2;
  }
  return nullptr;
}

/* Returns the record for the details of pause `id`. */
static GcRecord *get_record(UnifiedParser *parser, double id) {
  if (parser->record_id != id) {
    record_reset(&parser->record, PAUSE_YOUNG);
    parser->record_id = id;
    parser->has_regions = parser->has_start_line = false;
  }
  return &parser->record;
}

void unified_finish(UnifiedParser *parser, GcLogOutput *output) {
  output->summary.skipped_line_count += parser->record_id >= 0 && parser->has_start_line;
}

/* Sets the record's time and date to `elapsed_seconds` before those of the decorators between `line` and `end`. Of
   several clocks in one unit, the smaller is the uptime. */
static void read_decorators(GcRecord *record, Cursor line, Cursor end, double elapsed_seconds) {
  constexpr double MIN_DATE_MILLISECONDS = 1e12; /* in 2001 */
  double uptime = INFINITY, date = -1, value;
  for (Cursor cursor = line; (cursor = memchr(cursor, '[', (size_t)(end - cursor)));) {
    Cursor position = ++cursor;
    if (!scan_number(&position, &value)) continue;
    if (*position == '-') {
      position = cursor;
      scan_date(&position, &date);
    } else if (starts_with(position, "ms") && value >= MIN_DATE_MILLISECONDS) {
      date = value / 1e3;
    } else {
      double divisor = *position == 's' ? 1 : starts_with(position, "ms") ? 1e3 : starts_with(position, "ns") ? 1e9 : 0;
      if (divisor > 0 && value / divisor < uptime) uptime = value / divisor;
    }
  }
  record_set_field(record, FIELD_TIME, uptime > elapsed_seconds ? uptime - elapsed_seconds : 0);
  record_set_field(record, FIELD_DATE, date - elapsed_seconds);
}

/* Returns false if `text` is a cause, not an annotation. */
static bool apply_annotation(GcRecord *record, StringView text) {
  static const char *const ignored[] = {"Normal)", "Prepare Mixed)", "Concurrent End)", nullptr};
  if (starts_with(text.bytes, "Mixed)"))
    record->phase = PHASE_MIXED;
  else if (starts_with(text.bytes, "Concurrent Start)"))
    record->phase = PHASE_CONCURRENT_START;
  else if (starts_with(text.bytes, "Evacuation Failure"))
    record->promotion_failed = true;
  else
    return starts_with_any(text.bytes, ignored);
  return true;
}

/* `cursor` is after "Pause ". */
static bool scan_pause_title(Cursor *cursor, GcLogOutput *output, GcRecord *record) {
  static const struct {
    const char *text, *phase;
    PauseKind kind;
  } titles[] = {{"Young", nullptr, PAUSE_YOUNG},
                {"Full", nullptr, PAUSE_FULL},
                {"Mixed", PHASE_MIXED, PAUSE_YOUNG},
                {"Remark", PHASE_REMARK, PAUSE_OTHER},
                {"Cleanup", PHASE_CLEANUP, PAUSE_OTHER},
                {"Initial Mark", PHASE_INITIAL_MARK, PAUSE_OTHER},
                {}};
  auto title = titles;
  while (title->text && !scan_literal(cursor, title->text)) title++;
  if (!title->text) return false;
  record->kind = title->kind;
  record->phase = title->phase;
  record->cause[0] = '\0';
  for (StringView text; scan_parenthesized(cursor, &text);)
    if (!apply_annotation(record, text) && !record->cause[0]) record_set_cause(record, text);
  if (record->phase == PHASE_INITIAL_MARK && record->cause[0]) { /* of G1, in JDK 9 and 10 */
    record->kind = PAUSE_YOUNG;
    record->phase = PHASE_CONCURRENT_START;
  }
  if (record->phase == PHASE_INITIAL_MARK) output_note_collector(output, COLLECTOR_CMS);
  if (record->phase == PHASE_CONCURRENT_START || starts_with(record->cause, "G1 "))
    output_note_collector(output, COLLECTOR_G1);
  skip_spaces(cursor);
  return true;
}

/* A rotated log lacks the header with the region size, which is a power of two. Returns 0 if it cannot be told. */
static double estimate_region_bytes(const UnifiedParser *parser, double heap_bytes) {
  constexpr double MIN_REGION_COUNT = 4; /* so that partly filled regions do not matter */
  double region_count = 0;
  for (size_t kind = 0; kind < REGION_KINDS; kind++) region_count += parser->region_counts[kind].before;
  return region_count < MIN_REGION_COUNT ? 0 : fmax(exp2(round(log2(heap_bytes / region_count))), 0x1p20);
}

static void convert_regions(const UnifiedParser *parser, GcRecord *record) {
  static const RecordField spaces[] = {FIELD_EDEN, FIELD_SURVIVOR, FIELD_OLD};
  const SizeChange *counts = parser->region_counts;
  double bytes = parser->region_bytes;
  if (bytes == 0) bytes = estimate_region_bytes(parser, record_get_field(record, FIELD_HEAP + SIZE_BEFORE));
  if (bytes == 0) return;
  for (size_t kind = 0; kind <= REGION_OLD; kind++) {
    SizeChange count = counts[kind], unmoved = kind == REGION_OLD ? counts[REGION_UNMOVED] : (SizeChange){};
    record_set_sizes(record, spaces[kind],
                     (SizeChange){(count.before + unmoved.before) * bytes, (count.after + unmoved.after) * bytes,
                                  count.capacity * bytes});
  }
  if (record->kind == PAUSE_YOUNG && record->phase != PHASE_MIXED)
    record_set_field(record, FIELD_PROMOTED, (counts[REGION_OLD].after - counts[REGION_OLD].before) * bytes);
}

/* The summary line has whole megabytes, and the generations' lines have kilobytes. */
static void refine_heap_sizes(GcRecord *record) {
  /* In a record that was cut, one generation's size is too precise to subtract from the heap's. */
  if (record_has_field(record, FIELD_YOUNG) != record_has_field(record, FIELD_OLD))
    record->field_mask &= ~(YOUNG_FIELD_MASK | OLD_FIELD_MASK);
  for (unsigned size_index = SIZE_BEFORE; size_index <= SIZE_CAPACITY; size_index++)
    if (record_has_field(record, FIELD_YOUNG + size_index) && record_has_field(record, FIELD_OLD + size_index))
      record_set_field(record, FIELD_HEAP + size_index,
                       record->values[FIELD_YOUNG + size_index] + record->values[FIELD_OLD + size_index]);
}

/* Up to JDK 12, a scavenge's record encloses that of the full collection which it leads to, and so ends after it.
   `pause` covers both, and the open record `full` is replaced by the two in order. */
static void split_enclosing_pause(GcLogOutput *output, GcRecord *pause, GcRecord *full) {
  GcRecord young;
  record_copy(&young, pause);
  young.field_mask &= 1U << FIELD_TIME | 1U << FIELD_DATE;
  double young_seconds = fmax(pause->values[FIELD_SECONDS] - full->values[FIELD_SECONDS], 0);
  record_set_field(&young, FIELD_SECONDS, young_seconds);
  double used_bytes = record_get_field(pause, FIELD_HEAP + SIZE_BEFORE);
  record_set_sizes(&young, FIELD_HEAP,
                   (SizeChange){used_bytes, used_bytes, record_get_field(pause, FIELD_HEAP + SIZE_CAPACITY)});
  pause->kind = PAUSE_FULL;
  for (unsigned field = FIELD_TIME; field <= FIELD_SECONDS; field++)
    record_set_field(pause, field, record_get_field(full, field));
  record_copy(full, &young);
  output_add_record(output, pause, FORMAT_NAME);
}

static void add_pause(UnifiedParser *parser, GcLogOutput *output) {
  GcRecord *record = &parser->record, *previous = output_get_open_record(output);
  refine_heap_sizes(record);
  if (parser->has_regions) convert_regions(parser, record);
  if (previous && previous->kind == PAUSE_FULL && record->kind == PAUSE_YOUNG &&
      parser->record_id + 1 == parser->last_id)
    split_enclosing_pause(output, record, previous);
  else
    output_add_record(output, record, FORMAT_NAME);
  parser->last_id = parser->record_id;
  parser->record_id = -1;
}

/* Parses the start or the summary of a pause. `cursor` is after "Pause ". */
static bool parse_pause(UnifiedParser *parser, GcLogOutput *output, Cursor line, Cursor cursor, double id) {
  Cursor message = cursor;
  GcRecord *record = get_record(parser, id);
  if (!scan_pause_title(&cursor, output, record)) return false;
  if (!*cursor) {
    read_decorators(record, line, message, 0);
    parser->has_start_line = true;
    return true;
  }
  SizeChange change;
  double milliseconds;
  if (!scan_size_change(&cursor, &change) || !scan_labelled_number(&cursor, " ", &milliseconds, "ms") ||
      milliseconds >= MAX_FIELD_VALUE) {
    parser->record_id = -1;
    return false;
  }
  record_set_sizes(record, FIELD_HEAP, change);
  record_set_field(record, FIELD_SECONDS, milliseconds / 1000);
  if (!parser->has_start_line) read_decorators(record, line, message, milliseconds / 1000);
  add_pause(parser, output);
  return true;
}

/* Parses the committed sizes of "Metaspace: 1K(2K)->3K(4K)". In "1K->3K(4K)", the last size is the reserved one. */
static void parse_committed_metadata(GcRecord *record, Cursor cursor) {
  SizeChange change;
  double used_bytes, committed_bytes;
  Cursor before = cursor;
  if (!scan_size(&before, &used_bytes) || !scan_literal(&before, "(") || !scan_size(&before, &committed_bytes) ||
      !scan_size_change(&cursor, &change))
    return;
  record_set_field(record, FIELD_COMMITTED_METADATA + SIZE_BEFORE, committed_bytes);
  record_set_field(record, FIELD_COMMITTED_METADATA + SIZE_AFTER, change.capacity);
}

/* Parses "NAME: 1K->2K(3K)", which may repeat for the parts of a generation. */
static bool parse_spaces(UnifiedParser *parser, GcLogOutput *output, Cursor cursor, double id) {
  static const struct {
    const char *text;
    RecordField space;
    Collector collector;
  } names[] = {{"DefNew: ", FIELD_YOUNG, COLLECTOR_SERIAL},
               {"PSYoungGen: ", FIELD_YOUNG, COLLECTOR_PARALLEL},
               {"ParNew: ", FIELD_YOUNG, COLLECTOR_PARNEW},
               {" Eden: ", .space = FIELD_EDEN},
               {" From: ", .space = FIELD_SURVIVOR},
               {"Tenured: ", .space = FIELD_OLD},
               {"ParOldGen: ", .space = FIELD_OLD},
               {"PSOldGen: ", .space = FIELD_OLD},
               {"CMS: ", FIELD_OLD, COLLECTOR_CMS},
               {"Metaspace: ", .space = FIELD_METADATA},
               {}};
  bool has_space = false;
  for (auto name = names; name->text; name++) {
    SizeChange change;
    if (!scan_literal(&cursor, name->text)) continue;
    Cursor sizes = cursor;
    if (!scan_size_change(&cursor, &change)) continue;
    if (name->space == FIELD_METADATA) parse_committed_metadata(get_record(parser, id), sizes);
    record_set_sizes(get_record(parser, id), name->space, change);
    output_note_collector(output, name->collector);
    has_space = true;
  }
  return has_space;
}

/* Parses "Eden regions: 1->2(3)". */
static bool parse_regions(UnifiedParser *parser, Cursor cursor, double id) {
  static const char *const names[] = {"Eden", "Survivor", "Old", "Humongous", "Archive", nullptr};
  size_t index = 0;
  while (names[index] && !scan_literal(&cursor, names[index])) index++;
  double before, after, capacity = -1;
  if (!names[index] || !scan_labelled_number(&cursor, " regions: ", &before, "->") || !scan_number(&cursor, &after))
    return false;
  scan_labelled_number(&cursor, "(", &capacity, ")");
  get_record(parser, id);
  if (!parser->has_regions) memset(parser->region_counts, 0, sizeof parser->region_counts);
  parser->has_regions = true;
  SizeChange *count = &parser->region_counts[index < REGION_UNMOVED ? index : REGION_UNMOVED];
  *count = (SizeChange){count->before + before, count->after + after, capacity};
  return true;
}

/* Parses a line that precedes the summary of its pause. */
static bool parse_detail(UnifiedParser *parser, Cursor cursor, double id) {
  double value;
  skip_spaces(&cursor);
  if (scan_labelled_number(&cursor, "Using ", &value, " workers of ")) {
    if (!strstr(cursor, "marking")) record_set_field(get_record(parser, id), FIELD_WORKERS, value);
  } else if (starts_with(cursor, "To-space exhausted") || starts_with(cursor, "Promotion failed")) {
    get_record(parser, id)->promotion_failed = true;
  } else if (scan_literal(&cursor, "Ext Root Scanning (ms):") && (cursor = strstr(cursor, "Avg:"))) {
    cursor += strspn(cursor, "Avg: ");
    if (scan_number(&cursor, &value))
      record_add_root(get_record(parser, id), string_view_of("external"), value / 1000, -1, -1);
  } else {
    return false;
  }
  return true;
}

/* Parses a line that follows the summary: the CPU times, or Albedo's "GROUP: 1013 visited by worker 1 0.012ms". */
static bool parse_trailer(GcRecord *record, Cursor cursor) {
  double value, visited, worker;
  if (scan_labelled_number(&cursor, "User=", &value, "s")) {
    record_set_field(record, FIELD_USER_SECONDS, value);
    if (scan_labelled_number(&cursor, " Sys=", &value, "s")) record_set_field(record, FIELD_SYSTEM_SECONDS, value);
    return true;
  }
  StringView name = {cursor, strcspn(cursor, ":")};
  cursor += name.length;
  if (!scan_labelled_number(&cursor, ": ", &visited, " visited by worker ") || !scan_number(&cursor, &worker) ||
      !scan_labelled_number(&cursor, " ", &value, "ms"))
    return false;
  record_add_root(record, name, value / 1000, visited, worker);
  return true;
}

bool unified_parse_line(UnifiedParser *parser, GcLogOutput *output, Cursor line, Cursor cursor) {
  static const CollectorSign signs[] = {
      {"Garbage Collection (", COLLECTOR_ZGC},     {"Major Collection (", COLLECTOR_ZGC},
      {"Minor Collection (", COLLECTOR_ZGC},       {"Pause Mark Start", COLLECTOR_ZGC},
      {"Pause Init Mark", COLLECTOR_SHENANDOAH},   {"Pause Final ", COLLECTOR_SHENANDOAH},
      {"Pause Degenerated", COLLECTOR_SHENANDOAH}, {}};
  double id;
  if (!scan_labelled_number(&cursor, "GC(", &id, ") ")) return false;
  Cursor message = cursor;
  if (scan_literal(&cursor, "Pause "))
    return parse_pause(parser, output, line, cursor, id) || output_match_collector(output, message, signs);
  GcRecord *record = output_get_open_record(output);
  if (record && id == parser->last_id && parse_trailer(record, cursor)) return true;
  if (!parse_spaces(parser, output, cursor, id) && !parse_regions(parser, cursor, id) &&
      !parse_detail(parser, cursor, id))
    output_match_collector(output, message, signs);
  return true;
}

/* Returns whether one of the decorators that it skips lists the tag gc or safepoint. */
static bool skip_decorators(Cursor *cursor) {
  static const char *const tags[] = {"[gc]", "[gc,", "[gc ", "[safepoint", nullptr};
  bool has_tag = false;
  for (Cursor end; **cursor == '[' && (end = strchr(*cursor, ']')); *cursor = end + 1)
    has_tag |= starts_with_any(*cursor, tags);
  skip_spaces(cursor);
  return has_tag;
}

bool unified_parse_line_without_id(UnifiedParser *parser, GcLogOutput *output, Cursor line) {
  static const CollectorSign signs[] = {{"Using Serial", COLLECTOR_SERIAL},
                                        {"Using Parallel", COLLECTOR_PARALLEL},
                                        {"Using ParNew", COLLECTOR_PARNEW},
                                        {"Using Concurrent Mark Sweep", COLLECTOR_CMS},
                                        {"Using G1", COLLECTOR_G1},
                                        {"Using The Z Garbage Collector", COLLECTOR_ZGC},
                                        {"Using Shenandoah", COLLECTOR_SHENANDOAH},
                                        {"Using Epsilon", COLLECTOR_EPSILON},
                                        {}};
  // clang-format off
  static const char *const header_prefixes[] = {
      "CardTable entry size: ", "Version: ", "CPUs: ", "Large Page Support: ", "NUMA Support: ", "Compressed Oops: ",
      "Alignments: ", "Heap Min Capacity: ", "Heap Initial Capacity: ", "Heap Max Capacity: ", "Heap address: ",
      "Pre-touch: ", "Parallel Workers: ", "Concurrent Workers: ", "Concurrent Refinement Workers: ", "Periodic GC: ",
      "CDS archive(s) ", "Compressed class space ", "UseCompressedClassPointers ", "Narrow klass ", "Encoding Range: ",
      "Klass Range: ", "Klass ID Range: ", "Protection zone: ", "DefNew  ", "Tenured  ", "the  space ", nullptr};
  // clang-format on
  bool has_tag = skip_decorators(&line);
  if (scan_literal(&line, "Heap Region Size: ") || scan_literal(&line, "Heap region size: "))
    return scan_size(&line, &parser->region_bytes);
  /* An application may print "Using Parallel streams". */
  for (const CollectorSign *sign = signs; sign->text; sign++)
    if (strcmp(line, sign->text) == 0 || (has_tag && starts_with(line, sign->text))) {
      unified_finish(parser, output);
      parser->record_id = parser->last_id = -1;
      output_note_collector(output, sign->collector);
      return true;
    }
  return has_tag || starts_with_any(line, header_prefixes) || is_legacy_diagnostic(line);
}
