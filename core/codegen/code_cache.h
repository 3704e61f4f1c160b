/* Allocates executable memory for generated code. No page is ever writable and executable at once. */
#ifndef ALBEDO_CODEGEN_CODE_CACHE_H
#define ALBEDO_CODEGEN_CODE_CACHE_H

#include "codegen/assembler.h"

typedef struct CodeCache CodeCache;

typedef struct CodeBlock {
  void *entry; /* nullptr for an empty block */
  size_t bytes;
  struct DebugInfo *debug_info;
} CodeBlock;

/* Maps nothing until the first installation. Returns nullptr if out of memory. */
[[nodiscard]] CodeCache *code_cache_create();
/* Also releases every block that is still installed. */
void code_cache_destroy(CodeCache *cache);

/* Copies the position-independent code of `assembler` into executable memory. Until the block is released, debuggers,
   profilers and unwinders know its unwind directives and a copy of `name`. Returns nullptr, or a string constant with
   the failure reason (`*block` is then empty). */
[[nodiscard]] const char *code_cache_install(CodeCache *cache, const Assembler *assembler, const char *name,
                                             CodeBlock *block);
/* Likewise, for code that other threads and signal handlers may run: its page stays executable during later
   installations. Slower. */
[[nodiscard]] const char *code_cache_install_shared(CodeCache *cache, const Assembler *assembler, const char *name,
                                                    CodeBlock *block);
/* The code must not be running or on any call stack. Does nothing for an empty block. */
void code_cache_release(CodeCache *cache, CodeBlock block);
size_t code_cache_get_used_bytes(const CodeCache *cache);

#endif
