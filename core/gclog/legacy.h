/* The format of JDK 8 and earlier: nested brackets, which other threads' output may interrupt at any token. The parser
   therefore keeps a stack of the sections that it knows across lines, and passes over everything else. */
#ifndef ALBEDO_GCLOG_LEGACY_H
#define ALBEDO_GCLOG_LEGACY_H

#include "gclog/output.h"
#include "gclog/scanner.h"

typedef enum Section : uint8_t {
  SECTION_PAUSE,
  SECTION_YOUNG,
  SECTION_OLD,
  SECTION_METADATA,
  SECTION_DICTIONARY, /* the timer that a patched JDK 7 puts around its scan of the SystemDictionary */
  SECTION_STEP,       /* any other timed step, which may span lines */
} Section;

typedef struct LegacyPause {
  GcRecord record;
  double young_seconds; /* of its young section; negative without one */
  double nested_seconds;
  bool has_old_section;
  size_t line_count;
} LegacyPause;

constexpr size_t MAX_SECTION_DEPTH = 8;

typedef struct LegacyParser {
  LegacyPause pauses[2]; /* a CMS remark may contain a scavenge */
  Section sections[MAX_SECTION_DEPTH];
  size_t pause_count, section_count;
  bool expects_times; /* the open record's details, which end with "[Times: …]", may follow */
  bool is_line_used;  /* the current line has a token of a GC log */
} LegacyParser;

/* Parses from `cursor`, in `line`. Returns where to resume once the complete records are taken, or null at the end of
   the line. */
Cursor legacy_parse_tokens(LegacyParser *parser, GcLogOutput *output, Cursor line, Cursor cursor);

/* Returns whether the line that was just parsed had a token. */
bool legacy_finish_line(LegacyParser *parser);

/* Discards any incomplete pause, and counts its lines as skipped. */
void legacy_discard_pauses(LegacyParser *parser, GcLogOutput *output);

#endif
