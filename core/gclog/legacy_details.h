/* The text around the pauses of a JDK 8 log: the header, the details after a pause, and the output of diagnostic flags.
 */
#ifndef ALBEDO_GCLOG_LEGACY_DETAILS_H
#define ALBEDO_GCLOG_LEGACY_DETAILS_H

#include "gclog/output.h"
#include "gclog/scanner.h"

/* `cursor` is after an opening bracket. Returns false if no detail of a pause starts there. */
bool legacy_parse_detail(Cursor *cursor, GcRecord *record);

/* Whether a diagnostic flag, such as -XX:+PrintHeapAtGC, writes text that starts like this. */
bool is_legacy_diagnostic(Cursor text);

/* Parses a line that has no part of a pause. Returns whether it belongs to a GC log. */
bool legacy_parse_other_line(GcLogOutput *output, Cursor line);

#endif
