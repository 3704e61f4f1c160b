/* A streaming parser of HotSpot's GC logs and of Albedo's. It allocates nothing, and its time is linear in the input.
   Each line may be in any format, and text that is no part of a GC log is skipped. */
#ifndef ALBEDO_GCLOG_PARSER_H
#define ALBEDO_GCLOG_PARSER_H

#include "gclog/legacy.h"
#include "gclog/unified.h"

constexpr size_t GC_LOG_MAX_LINE_BYTES = 128 << 10; /* a longer line is skipped */

/* Returns the number of bytes that it read into `buffer`, or 0 at the end. */
typedef size_t GcLogSource(void *context, char *buffer, size_t capacity);

typedef struct GcLogParser {
  GcLogOutput output;
  LegacyParser legacy;
  UnifiedParser unified;
  GcLogSource *source;
  void *source_context;
  bool is_at_end;
  Cursor line, legacy_cursor;      /* the cursor is not null while the rest of the line may hold more records */
  size_t start_offset, end_offset; /* of the unparsed bytes in `buffer` */
  char buffer[GC_LOG_MAX_LINE_BYTES + 1];
} GcLogParser;

void gc_log_parser_init(GcLogParser *parser, GcLogSource *source, void *source_context);

/* The record is valid until the next call. Returns null at the end of the input, or as soon as the log turns out to be
   of an unsupported collector. `parser->output.summary` is then complete. */
const GcRecord *gc_log_read_record(GcLogParser *parser);

#endif
