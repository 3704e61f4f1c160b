/* Publishes the name and the unwind tables of a block of generated code to debuggers, to perf, and to libgcc's unwinder
   (which glibc's backtrace() and C++ exceptions use). The registries are process-wide; any thread may call these. */
#ifndef ALBEDO_CODEGEN_DEBUG_INFO_H
#define ALBEDO_CODEGEN_DEBUG_INFO_H

#include "codegen/assembler.h"

#include <sys/queue.h>

typedef struct DebugInfo DebugInfo;
typedef LIST_HEAD(DebugInfoList, DebugInfo) DebugInfoList;

/* Registers `code`, the installed copy of the code of `assembler`, and adds the result to `list`. Returns nullptr if
   out of memory. */
[[nodiscard]] DebugInfo *debug_info_register(DebugInfoList *list, const Assembler *assembler, const char *name,
                                             const void *code, bool notifies_perf);
/* Also removes `info` from its list, and frees it. */
void debug_info_unregister(DebugInfo *info);
void debug_info_unregister_all(DebugInfoList *list);

#endif
