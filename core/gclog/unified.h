/* Unified logging, the format of JDK 9 and later: "[decorator]… GC(id) message". Any decorator may be absent, the tags
   too, so a line is recognized by its message. A pause's sizes precede its summary line, and its CPU times follow. */
#ifndef ALBEDO_GCLOG_UNIFIED_H
#define ALBEDO_GCLOG_UNIFIED_H

#include "gclog/output.h"
#include "gclog/scanner.h"

typedef enum RegionKind : uint8_t { REGION_EDEN, REGION_SURVIVOR, REGION_OLD, REGION_UNMOVED, REGION_KINDS } RegionKind;

typedef struct UnifiedParser {
  GcRecord record; /* the details so far of the pause `record_id` */
  SizeChange region_counts[REGION_KINDS];
  bool has_regions, has_start_line;
  double record_id, last_id; /* `last_id` is that of the open record; both are -1 for none */
  double region_bytes;       /* 0 until it is known */
} UnifiedParser;

void unified_init(UnifiedParser *parser);

/* Returns the "GC(id) " of the line, or null. */
Cursor unified_find_id(Cursor line);

/* Both return whether the line belongs to a GC log and is whole. `cursor` is the result of unified_find_id. */
bool unified_parse_line(UnifiedParser *parser, GcLogOutput *output, Cursor line, Cursor cursor);
bool unified_parse_line_without_id(UnifiedParser *parser, GcLogOutput *output, Cursor line);

/* Counts the start of a pause that never ended as a skipped line. */
void unified_finish(UnifiedParser *parser, GcLogOutput *output);

#endif
