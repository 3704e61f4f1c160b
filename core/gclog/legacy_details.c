#include "gclog/legacy_details.h"

static bool parse_space(Cursor *cursor, GcRecord *record, const char *label, RecordField space) {
  Cursor position = *cursor;
  SizeChange change;
  if (!scan_literal(&position, label)) return false;
  skip_spaces(&position);
  if (!scan_size_change(&position, &change)) return false;
  record_set_sizes(record, space, change);
  *cursor = position;
  return true;
}

/* G1's roots outside the heap, as the mean over its workers. */
static bool parse_external_roots(Cursor *cursor, GcRecord *record) {
  double milliseconds;
  if (!scan_literal(cursor, "Ext Root Scanning (ms):")) return false;
  Cursor end = *cursor + strcspn(*cursor, "A[]");
  if (scan_literal(&end, "Avg:")) *cursor = end;
  skip_spaces(cursor);
  if (scan_number(cursor, &milliseconds) && **cursor != ' ') /* early updates of JDK 7 list every worker */

    record_add_root(record, string_view_of("external"), milliseconds / 1000, -1, -1);
  return true;
}

bool legacy_parse_detail(Cursor *cursor, GcRecord *record) {
  double value;
  if (scan_literal(cursor, "Times:")) {
    if (scan_labelled_number(cursor, " user=", &value, " ")) record_set_field(record, FIELD_USER_SECONDS, value);
    if (scan_labelled_number(cursor, "sys=", &value, ", ")) record_set_field(record, FIELD_SYSTEM_SECONDS, value);
    return true;
  }
  if (scan_labelled_number(cursor, "Parallel Time: ", &value, " ms")) {
    if (scan_labelled_number(cursor, ", GC Workers: ", &value, "]")) record_set_field(record, FIELD_WORKERS, value);
    return true;
  }
  if (parse_space(cursor, record, "Eden:", FIELD_EDEN)) {
    parse_space(cursor, record, " Survivors:", FIELD_SURVIVOR);
    parse_space(cursor, record, " Heap:", FIELD_HEAP);
    return true;
  }
  return parse_space(cursor, record, "Metaspace:", FIELD_METADATA) ||
         parse_space(cursor, record, "Perm:", FIELD_METADATA) || parse_space(cursor, record, " ", FIELD_HEAP) ||
         parse_external_roots(cursor, record);
}

bool is_legacy_diagnostic(Cursor text) {
  // clang-format off
  static const char *const prefixes[] = {
      /* the header, and rotation */
      "OpenJDK ", "Java HotSpot(TM) ", "Memory: ", "GC log file ",
      /* PrintTenuringDistribution */
      "Desired survivor size ", "- age ",
      /* PrintHeapAtGC, and the summary at exit */
      "{Heap before GC", "Heap after GC", "par new generation", "def new generation", "tenured generation",
      "concurrent mark-sweep generation", "concurrent-mark-sweep perm gen", "compacting perm gen", "PSYoungGen ",
      "ParOldGen ", "PSOldGen ", "PSPermGen ", "garbage-first heap", "region size ", "eden space ", "from space ",
      "to   space ", "the space ", "object space ", "Metaspace  ", "class space  ", "No shared spaces",
      /* PrintGCApplicationStoppedTime and PrintGCApplicationConcurrentTime */
      "Total time for which application threads", "Application time: ",
      /* PrintAdaptiveSizePolicy, PrintTLAB, PrintReferenceGC and TraceClassUnloading */
      "AdaptiveSize", "PSAdaptiveSizePolicy::", "PSYoungGen::", "avg_survived_padded_avg", "[G1Ergonomics ", "TLAB",
      "[SoftReference", "[Unloading class ",
      /* PrintFLSStatistics */
      "Before GC:", "After GC:", "Statistics for ", "free=", "--------------------------------", "Total Free Space:",
      "Max   Chunk Size:", "Number of Blocks:", "Av.  Block  Size:", "Tree      Height:", "CMS: ", nullptr};
  // clang-format on
  return starts_with_any(text, prefixes) || strcmp(text, "Heap") == 0 || strcmp(text, "}") == 0;
}

static void parse_jvm_flags(GcLogOutput *output, Cursor flags) {
  static const CollectorSign signs[] = {{"-XX:+UseSerialGC", COLLECTOR_SERIAL},
                                        {"-XX:+UseParallel", COLLECTOR_PARALLEL},
                                        {"-XX:+UseParNewGC", COLLECTOR_PARNEW},
                                        {"-XX:+UseConcMarkSweepGC", COLLECTOR_CMS},
                                        {"-XX:+UseG1GC", COLLECTOR_G1},
                                        {"-XX:+UseShenandoahGC", COLLECTOR_SHENANDOAH},
                                        {}};
  size_t length = strlen(flags);
  if (length < sizeof output->summary.jvm_flags) memcpy(output->summary.jvm_flags, flags, length + 1);
  for (Cursor flag = flags; (flag = strchr(flag, '-')); flag++) output_match_collector(output, flag, signs);
}

/* Albedo's "Finished GROUP roots in worker 1: 1013 visited, 0.0000121 secs". */
static bool parse_root_timing(GcRecord *record, Cursor cursor) {
  double worker, visited, seconds;
  if (!scan_literal(&cursor, "Finished ")) return false;
  StringView name = {cursor, strcspn(cursor, " ")};
  cursor += name.length;
  if (!scan_labelled_number(&cursor, " roots in worker ", &worker, ": ") ||
      !scan_labelled_number(&cursor, "", &visited, " visited, ") ||
      !scan_labelled_number(&cursor, "", &seconds, " secs"))
    return false;
  if (record) record_add_root(record, name, seconds, visited, worker);
  return true;
}

static void skip_stamps(Cursor *cursor) {
  for (Cursor end; is_digit(**cursor) || **cursor == '#'; *cursor = end + 1) {
    end = *cursor + strspn(*cursor, "0123456789-+T:.,#");
    if (*end != ' ') return;
  }
}

bool legacy_parse_other_line(GcLogOutput *output, Cursor line) {
  static const CollectorSign signs[] = {
      {"[Pause Init Mark", COLLECTOR_SHENANDOAH}, {"[Pause Final Mark", COLLECTOR_SHENANDOAH},
      {"Shenandoah Heap", COLLECTOR_SHENANDOAH},  {"<verbosegc", COLLECTOR_OPENJ9},
      {"<gc-start ", COLLECTOR_OPENJ9},           {}};
  Cursor text = line;
  skip_spaces(&text);
  static const char *const phase_prefixes[] = {"[", "Avg: ", "Sum: ", nullptr};
  if (text - line >= 3 && output->summary.collector == COLLECTOR_G1 && starts_with_any(text, phase_prefixes))
    return true;
  if (scan_literal(&text, "CommandLine flags: ")) {
    parse_jvm_flags(output, text);
    return true;
  }
  if (parse_root_timing(output_get_open_record(output), text) || is_legacy_diagnostic(text)) return true;
  skip_stamps(&text);
  return is_legacy_diagnostic(text) || output_match_collector(output, text, signs);
}
