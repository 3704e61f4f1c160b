#include "gclog/legacy.h"

#include "gclog/legacy_details.h"

static const char FORMAT_NAME[] = "jdk8";

typedef struct SectionName {
  const char *text;
  Section section;
  Collector collector;
  const char *phase;
} SectionName;

/* A name comes before any that is a prefix of it. */
static const SectionName section_names[] = {{"ParNew", SECTION_YOUNG, COLLECTOR_PARNEW, nullptr},
                                            {"PSYoungGen", SECTION_YOUNG, COLLECTOR_PARALLEL, nullptr},
                                            {"DefNew", SECTION_YOUNG, COLLECTOR_SERIAL, nullptr},
                                            {"Tenured", .section = SECTION_OLD},
                                            {"ParOldGen", .section = SECTION_OLD},
                                            {"PSOldGen", .section = SECTION_OLD},
                                            {"Metaspace", .section = SECTION_METADATA},
                                            {"Perm", .section = SECTION_METADATA},
                                            {"PSPermGen", .section = SECTION_METADATA},
                                            {"CMS Perm", .section = SECTION_METADATA},
                                            {"CMS-initial-mark", SECTION_OLD, COLLECTOR_CMS, PHASE_INITIAL_MARK},
                                            {"CMS-remark", SECTION_OLD, COLLECTOR_CMS, PHASE_REMARK},
                                            {"CMS", SECTION_OLD, COLLECTOR_CMS, nullptr},
                                            {"SystemDictionary_OOPS_DO", .section = SECTION_DICTIONARY},
                                            {"Rescan", .section = SECTION_STEP},
                                            {"weak refs processing", .section = SECTION_STEP},
                                            {"class unloading", .section = SECTION_STEP},
                                            {"scrub ", .section = SECTION_STEP},
                                            {"GC ref-proc", .section = SECTION_STEP},
                                            {"Finalize Marking", .section = SECTION_STEP},
                                            {"Unloading", .section = SECTION_STEP},
                                            {"Class Histogram", .section = SECTION_STEP},
                                            {"Heap Dump", .section = SECTION_STEP},
                                            {}};

static LegacyPause *get_current_pause(LegacyParser *parser) {
  ASSERT(parser->pause_count > 0);
  return &parser->pauses[parser->pause_count - 1];
}

void legacy_discard_pauses(LegacyParser *parser, GcLogOutput *output) {
  if (parser->pause_count) output->summary.skipped_line_count += parser->pauses[0].line_count;
  parser->pause_count = parser->section_count = 0;
}

bool legacy_finish_line(LegacyParser *parser) {
  bool is_used = parser->is_line_used;
  parser->pauses[0].line_count += is_used;
  parser->is_line_used = false;
  return is_used;
}

static void set_phase(GcRecord *record, const char *phase) {
  record->kind = PAUSE_OTHER;
  record->phase = phase;
}

/* Returns false if `text` is a cause, not an annotation. */
static bool apply_annotation(GcRecord *record, StringView text) {
  if (starts_with(text.bytes, "promotion failed") || starts_with(text.bytes, "to-space "))
    record->promotion_failed = true;
  else if (starts_with(text.bytes, "mixed)") || starts_with(text.bytes, "partial)"))
    record->phase = PHASE_MIXED;
  else if (starts_with(text.bytes, "initial-mark)"))
    record->phase = PHASE_CONCURRENT_START;
  else
    return starts_with(text.bytes, "young)") || starts_with(text.bytes, "concurrent mode ");
  return true;
}

/* `cursor` is after the opening bracket. Returns false if no pause starts there. */
static bool scan_pause_title(Cursor *cursor, GcLogOutput *output, GcRecord *record) {
  Cursor position = *cursor;
  bool is_full = scan_literal(&position, "Full GC");
  if (!is_full && !scan_literal(&position, "GC")) return false;
  record_reset(record, is_full ? PAUSE_FULL : PAUSE_YOUNG);
  if (scan_literal(&position, " remark")) set_phase(record, PHASE_REMARK);
  if (scan_literal(&position, " cleanup")) set_phase(record, PHASE_CLEANUP);
  if (record->phase || scan_literal(&position, " pause")) {
    output_note_collector(output, COLLECTOR_G1);
  } else {
    Cursor next = position;
    skip_spaces(&next);
    if (*next && !is_digit(*next) && !strchr("([-#", *next) && !is_legacy_diagnostic(next)) return false;
  }
  for (StringView text; scan_parenthesized(&position, &text);)
    if (!apply_annotation(record, text) && !record->cause[0]) record_set_cause(record, text);
  if (starts_with(record->cause, "CMS Initial Mark")) set_phase(record, PHASE_INITIAL_MARK);
  if (starts_with(record->cause, "CMS Final Remark")) set_phase(record, PHASE_REMARK);
  if (starts_with(record->cause, "CMS ")) output_note_collector(output, COLLECTOR_CMS);
  skip_spaces(&position);
  if (scan_literal(&position, "--")) record->promotion_failed = true;
  *cursor = position;
  return true;
}

/* Returns the start of the "TEXT: " that ends at `end`, where TEXT consists of `characters`; or `end`. */
static Cursor find_stamp_start(Cursor line, Cursor end, const char *characters) {
  if (end - line < 3 || !starts_with(end - 2, ": ")) return end;
  Cursor start = end - 2;
  while (start > line && (is_digit(start[-1]) || strchr(characters, start[-1]))) start--;
  return start;
}

/* A pause follows "DATE: UPTIME: #ID: ", each part of which is optional. */
static void read_stamps(GcRecord *record, Cursor line, Cursor bracket) {
  double seconds;
  Cursor id = find_stamp_start(line, bracket, "#"), end = *id == '#' ? id : bracket;
  Cursor uptime = find_stamp_start(line, end, ".,"), position = uptime;
  bool has_milliseconds = end - uptime > 6 && !is_digit(end[-6]);
  if (has_milliseconds && scan_labelled_number(&position, "", &seconds, ": ")) {
    record_set_field(record, FIELD_TIME, seconds);
    end = uptime;
  }
  if ((size_t)(end - line) < DATE_LENGTH + 2) return;
  position = end - DATE_LENGTH - 2;
  if (scan_date(&position, &seconds)) record_set_field(record, FIELD_DATE, seconds);
}

static bool open_pause(LegacyParser *parser, GcLogOutput *output, Cursor line, Cursor *cursor) {
  Cursor bracket = *cursor - 1;
  GcRecord record;
  if (!parser->pause_count && starts_with(*cursor, "ParNew ") && is_digit((*cursor)[strlen("ParNew ")])) {
    record_reset(&record, PAUSE_YOUNG); /* its title without details, up to JDK 7 */
    output_note_collector(output, COLLECTOR_PARNEW);
  } else if (!scan_pause_title(cursor, output, &record)) {
    return false;
  }
  read_stamps(&record, line, bracket);
  bool is_in_remark = parser->section_count == 1 && parser->pauses[0].record.phase == PHASE_REMARK &&
                      output->summary.collector != COLLECTOR_G1 && parser->pauses[0].nested_seconds == 0;
  if (is_in_remark) {
    record.kind = PAUSE_YOUNG;
    record.phase = nullptr;
  } else {
    legacy_discard_pauses(parser, output);
  }
  LegacyPause *pause = &parser->pauses[parser->pause_count++];
  record_copy(&pause->record, &record);
  pause->young_seconds = -1;
  pause->nested_seconds = 0;
  pause->has_old_section = false;
  pause->line_count = 0;
  parser->sections[parser->section_count++] = SECTION_PAUSE;
  parser->expects_times = false;
  return true;
}

static void close_pause(LegacyParser *parser, GcLogOutput *output, double seconds) {
  LegacyPause *pause = get_current_pause(parser);
  GcRecord *record = &pause->record;
  record_set_field(record, FIELD_SECONDS, seconds > pause->nested_seconds ? seconds - pause->nested_seconds : 0);
  if (pause->has_old_section && pause->young_seconds >= 0 && record->kind != PAUSE_OTHER) {
    GcRecord young;
    record_split_scavenge(record, &young, pause->young_seconds);
    output_add_record(output, &young, FORMAT_NAME);
  } else if (pause->has_old_section && record->kind == PAUSE_YOUNG) {
    record->kind = PAUSE_FULL;
  }
  output_add_record(output, record, FORMAT_NAME);
  if (--parser->pause_count) parser->pauses[0].nested_seconds = seconds;
  parser->expects_times = true;
}

/* `seconds` is negative for a section that has no duration. */
static void close_section(LegacyParser *parser, GcLogOutput *output, double seconds) {
  LegacyPause *pause = get_current_pause(parser);
  Section section = parser->sections[--parser->section_count];
  if (section == SECTION_PAUSE) close_pause(parser, output, seconds);
  if (section == SECTION_YOUNG) pause->young_seconds = seconds;
  if (section == SECTION_DICTIONARY && seconds >= 0)
    record_add_root(&pause->record, string_view_of("dictionary"), seconds, -1, -1);
}

static bool open_section(LegacyParser *parser, GcLogOutput *output, Cursor *cursor) {
  LegacyPause *pause = get_current_pause(parser);
  if (starts_with(*cursor, "Unloading class ")) {
    double count = record_get_field(&pause->record, FIELD_UNLOADED_CLASSES);
    record_set_field(&pause->record, FIELD_UNLOADED_CLASSES, count < 0 ? 1 : count + 1);
    return true;
  }
  if (starts_with(*cursor, "YG occupancy")) set_phase(&pause->record, PHASE_REMARK);
  const SectionName *name = section_names;
  while (name->text && !starts_with(*cursor, name->text)) name++;
  if (!name->text || parser->section_count == MAX_SECTION_DEPTH) return false;
  *cursor += strlen(name->text);
  parser->sections[parser->section_count++] = name->section;
  pause->has_old_section |= name->section == SECTION_OLD;
  if (name->phase) set_phase(&pause->record, name->phase);
  output_note_collector(output, name->collector);
  return true;
}

/* Skips to the end of an unknown section, so that its numbers are not taken for those of the enclosing one. */
static void skip_unknown_section(Cursor *cursor) {
  *cursor += strcspn(*cursor, "[]");
  scan_literal(cursor, "]");
}

/* `cursor` is after an opening bracket. Returns whether that belongs to the GC log. */
static bool parse_bracket(LegacyParser *parser, GcLogOutput *output, Cursor line, Cursor *cursor) {
  scan_literal(cursor, "1 "); /* the number of the old generation */
  scan_literal(cursor, "AS"); /* the adaptive variants of ParNew and CMS */
  if (starts_with(*cursor, "CMS-concurrent-") || starts_with(*cursor, "GC concurrent-")) {
    output_note_collector(output, **cursor == 'C' ? COLLECTOR_CMS : COLLECTOR_G1);
    skip_unknown_section(cursor);
    if (scan_literal(cursor, " [Times:")) skip_unknown_section(cursor);
    return true;
  }
  if (open_pause(parser, output, line, cursor)) return true;
  GcRecord *record = output_get_open_record(output);
  if (parser->expects_times && record) {
    parser->expects_times = !starts_with(*cursor, "Times:");
    if (legacy_parse_detail(cursor, record)) return true;
  }
  if (parser->pause_count && open_section(parser, output, cursor)) return true;
  skip_unknown_section(cursor);
  return false;
}

/* Returns false, after skipping the digits, if no sizes start at `cursor`. */
static bool parse_sizes(LegacyParser *parser, GcLogOutput *output, Cursor *cursor) {
  static const RecordField spaces[] = {FIELD_HEAP, FIELD_YOUNG, FIELD_OLD, FIELD_METADATA};
  Section section = parser->sections[parser->section_count - 1];
  GcRecord *record = &get_current_pause(parser)->record;
  Cursor start = *cursor;
  SizeChange change;
  if (section > SECTION_METADATA || !scan_size_change(cursor, &change)) {
    while (is_digit(**cursor)) ++*cursor;
    return false;
  }
  record_set_sizes(record, spaces[section], change);
  /* Without details, JDK 7 marks the pauses of CMS only by their lack of a second size. */
  if (section == SECTION_PAUSE && !memchr(start, '>', (size_t)(*cursor - start))) record->kind = PAUSE_OTHER;
  if (section != SECTION_PAUSE && scan_literal(cursor, "]")) close_section(parser, output, -1);
  return true;
}

/* Parses one token inside a pause, or skips a character. Returns whether it found a token. */
static bool parse_pause_token(LegacyParser *parser, GcLogOutput *output, Cursor *cursor) {
  GcRecord *record = &get_current_pause(parser)->record;
  Cursor position = *cursor;
  double seconds;
  StringView text;
  if (is_digit(*position)) return parse_sizes(parser, output, cursor);
  if (*position == ',' && scan_labelled_number(cursor, ", ", &seconds, " secs]")) {
    close_section(parser, output, seconds);
    return true;
  }
  if (*position == '(' && scan_parenthesized(&position, &text) && apply_annotation(record, text)) {
    *cursor = position;
    return true;
  }
  /* Diagnostics may separate this mark of a failed promotion from the pause's title. */
  if (starts_with(*cursor, "--[PSYoungGen")) record->promotion_failed = true;
  ++*cursor;
  return false;
}

Cursor legacy_parse_tokens(LegacyParser *parser, GcLogOutput *output, Cursor line, Cursor cursor) {
  while (!output_has_complete_record(output)) {
    if (!parser->pause_count) cursor = strchrnul(cursor, '[');
    if (!*cursor) return nullptr;
    bool is_token = scan_literal(&cursor, "[") ? parse_bracket(parser, output, line, &cursor)
                                               : parse_pause_token(parser, output, &cursor);
    parser->is_line_used |= is_token;
  }
  return cursor;
}
