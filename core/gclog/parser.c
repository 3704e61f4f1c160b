#include "gclog/parser.h"

#include "gclog/legacy_details.h"

#include <stddef.h>

void gc_log_parser_init(GcLogParser *parser, GcLogSource *source, void *source_context) {
  memset(parser, 0, offsetof(GcLogParser, buffer));
  parser->source = source;
  parser->source_context = source_context;
  unified_init(&parser->unified);
}

/* Logs are ASCII, so this also decodes the UTF-16 that PowerShell saves. A log that was truncated while the JVM had it
   open starts with NULs, too. Returns the new length. */
static size_t remove_nul_bytes(char *bytes, size_t length) {
  char *target = memchr(bytes, '\0', length);
  if (!target) return length;
  for (const char *source = target; source < bytes + length; source++)
    if (*source) *target++ = *source;
  return (size_t)(target - bytes);
}

/* Moves the unparsed bytes to the start of the buffer, and appends more. */
static void refill_buffer(GcLogParser *parser) {
  parser->end_offset -= parser->start_offset;
  memmove(parser->buffer, parser->buffer + parser->start_offset, parser->end_offset);
  parser->start_offset = 0;
  char *free_space = parser->buffer + parser->end_offset;
  size_t length = parser->source(parser->source_context, free_space, GC_LOG_MAX_LINE_BYTES - parser->end_offset);
  parser->is_at_end = length == 0;
  parser->end_offset += remove_nul_bytes(free_space, length);
}

/* Returns the line without trailing white space and without a byte order mark. */
static Cursor trim_line(char *start, char *end) {
  while (end > start && (unsigned char)end[-1] <= ' ') end--;
  *end = '\0';
  Cursor line = start;
  if (!scan_literal(&line, "\xef\xbb\xbf") && !scan_literal(&line, "\xff\xfe")) scan_literal(&line, "\xfe\xff");
  return line;
}

/* Returns null at the end of the input. A line that is too long is counted as skipped, and returned as a blank one. */
static Cursor read_line(GcLogParser *parser) {
  bool is_too_long = false;
  for (size_t searched_length = 0;; refill_buffer(parser)) {
    char *start = parser->buffer + parser->start_offset, *limit = parser->buffer + parser->end_offset;
    char *end = memchr(start + searched_length, '\n', (size_t)(limit - start) - searched_length);
    if (end || parser->is_at_end) {
      parser->start_offset = end ? (size_t)(end + 1 - parser->buffer) : parser->end_offset;
      if (!is_too_long) return end || start < limit ? trim_line(start, end ? end : limit) : nullptr;
      parser->output.summary.line_count++;
      parser->output.summary.skipped_line_count++;
      return "";
    }
    searched_length = (size_t)(limit - start);
    if (searched_length == GC_LOG_MAX_LINE_BYTES) {
      is_too_long = true;
      searched_length = parser->end_offset = 0;
    }
  }
}

static void continue_legacy_line(GcLogParser *parser) {
  GcLogOutput *output = &parser->output;
  parser->legacy_cursor = legacy_parse_tokens(&parser->legacy, output, parser->line, parser->legacy_cursor);
  if (parser->legacy_cursor || legacy_finish_line(&parser->legacy)) return;
  if (!legacy_parse_other_line(output, parser->line) &&
      !unified_parse_line_without_id(&parser->unified, output, parser->line))
    output->summary.skipped_line_count++;
}

/* The record points into the buffer, so it must be taken before the next line is read. */
static void add_json_record(GcLogOutput *output, Cursor line) {
  GcRecord record;
  record_reset(&record, PAUSE_OTHER);
  record.json = line;
  output_add_record(output, &record, nullptr);
  output->is_last_open = false;
}

static void parse_line(GcLogParser *parser, Cursor line) {
  GcLogOutput *output = &parser->output;
  Cursor id = unified_find_id(line);
  output->summary.line_count++;
  if (id) {
    output->summary.skipped_line_count += !unified_parse_line(&parser->unified, output, line, id);
  } else if (*line == '{' && strstr(line, "\"kind\"")) {
    add_json_record(output, line);
  } else {
    parser->line = parser->legacy_cursor = line;
  }
}

static void finish_input(GcLogParser *parser) {
  legacy_discard_pauses(&parser->legacy, &parser->output);
  unified_finish(&parser->unified, &parser->output);
  unified_init(&parser->unified);
  parser->output.is_last_open = false;
}

const GcRecord *gc_log_read_record(GcLogParser *parser) {
  GcLogOutput *output = &parser->output;
  while (!output_has_complete_record(output)) {
    if (!is_collector_supported(output->summary.collector)) return nullptr;
    if (parser->legacy_cursor) {
      continue_legacy_line(parser);
      continue;
    }
    Cursor line = read_line(parser);
    if (!line) {
      finish_input(parser);
      if (!output_has_complete_record(output)) return nullptr;
    } else if (*line) {
      parse_line(parser, line);
    }
  }
  return output_take_record(output);
}
