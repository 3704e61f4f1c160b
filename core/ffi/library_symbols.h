/* A library opened by path is loaded from a private copy. These functions keep that copy readable by debuggers and
   profilers, which take symbols and unwind tables from the file. Any thread may call them. */
#ifndef ALBEDO_FFI_LIBRARY_SYMBOLS_H
#define ALBEDO_FFI_LIBRARY_SYMBOLS_H

#include <limits.h>

/* A debugger opens the copy as /proc/PID/fd/N, so this takes ownership of `file` and keeps it open while the library
   `handle` is loaded. Only the most recently loaded libraries keep theirs, so that the descriptor limit does not bound
   the number of libraries. */
void library_symbols_retain(const void *handle, int file);
/* Does nothing if no file is retained for `handle`. */
void library_symbols_release(const void *handle);

/* perf reads a library after the process has exited, so it needs a copy that stays on disk. Creates an empty file in
   /tmp whose name ends with `file_name`, and stores its `path`. Returns its descriptor, or -1 if perf support is
   disabled or the file cannot be created or executed. */
int library_symbols_create_perf_copy(const char *file_name, char path[static PATH_MAX]);

#endif
