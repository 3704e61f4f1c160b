/* The optimizing compiler's interface to its embedder: compilation, exits and the roots in compiled frames. */
#ifndef ALBEDO_COMPILER_COMPILER_H
#define ALBEDO_COMPILER_COMPILER_H

#include "base/vector.h"
#include "compiler/builder.h"
#include "heap/object.h"

#include <stdio.h>

typedef struct CodeCache CodeCache;
typedef struct IrCode IrCode;

/* What a compiled function returns. C calls its entry as `IrResult (*)(parameters...)`. */
typedef struct IrResult {
  uint64_t bits;   /* of the operand of ir_return */
  uint64_t status; /* 0 after ir_return; otherwise the result of handle_exit */
} IrResult;

typedef struct IrExitValue {
  IrType type;
  union {
    int64_t i64;
    double f64;
    Object *reference;
  };
} IrExitValue;

typedef struct IrExitFrame {
  uint64_t tag;
  uint32_t value_count;
  const IrExitValue *values;
} IrExitFrame;

/* Valid during handle_exit. Its references are roots: a collection updates them in place. */
typedef struct IrExit {
  IrCode *code;
  uint32_t reason;
  uint64_t callee_status; /* not 0 if the exit continues that of a callee of ir_call_compiled */
  bool is_out_of_memory;  /* an eliminated object could not be allocated, and is null in `frames` */
  uint32_t frame_count;
  const IrExitFrame *frames; /* outermost first */
} IrExit;

/* What inline allocation and the write barrier need of the heap. Compiled code embeds these values. */
typedef struct IrHeap {
  char **top; /* of zeroed memory in the young generation; the next word is its limit */
  const char *young_start;
  size_t young_bytes;
  const uint8_t *biased_cards; /* indexed by an old slot's address >> card_shift; not 0 if the card is dirty */
  uint32_t card_shift;
} IrHeap;

/* Shared by the compiled functions that may call each other. The embedder zeroes it, sets the members down to
   `handle_exit`, and keeps it at one address. */
typedef struct IrRuntime {
  CodeCache *code_cache;
  IrHeap heap;
  void *context;
  /* Returns a zeroed object with `header` in any generation, or nullptr. It may collect only if `may_collect`. */
  Object *(*allocate)(void *context, uint64_t header, size_t bytes, bool may_collect);
  /* Dirties a card of the old generation, unless it is dirty. `card` is an index of `biased_cards`. */
  void (*mark_card)(void *context, uintptr_t card);
  /* Returns the function's status, which must not be 0. It may collect and run compiled code, and must return. */
  uint64_t (*handle_exit)(void *context, const IrExit *exit);

  /* In code compiled with `counts_guards`, each guard decrements this, and fails when it reaches 0. */
  int64_t guard_countdown;

  struct IrAnchor *anchor; /* the innermost transition from compiled code to C at a safepoint */
  VECTOR(IrCode *) codes;  /* sorted by entry address */
} IrRuntime;

/* The reason of an exit that `guard_countdown` has forced. */
constexpr uint32_t IR_FORCED_EXIT_REASON = 0;

typedef struct IrOptions {
  const char *name;   /* for dumps, profilers and debuggers */
  void *owner;        /* returned by ir_get_owner */
  FILE *dump;         /* receives the IR before and after optimization, unless nullptr */
  bool counts_guards; /* see IrRuntime.guard_countdown */
  bool skips_optimizer;
} IrOptions;

typedef void IrBuildFunction(IrFunction *function, void *context);

/* Runs `build`, and compiles what it built. Fails with ALBEDO_OUT_OF_MEMORY, or with ALBEDO_UNSUPPORTED after
   ir_abort, past a limit, without executable memory and on a processor that has no back end. */
[[nodiscard]] Status ir_compile(IrRuntime *runtime, const IrOptions *options, IrBuildFunction *build, void *context,
                                Error *error, IrCode **code);
/* `code` must not be active. */
void ir_free_code(IrCode *code);
/* Frees every remaining IrCode. */
void ir_destroy_runtime(IrRuntime *runtime);

void *ir_get_entry(const IrCode *code);
void *ir_get_owner(const IrCode *code);
size_t ir_get_code_bytes(const IrCode *code);
size_t ir_get_metadata_bytes(const IrCode *code);

/* Whether `code` has a frame on the native stack. */
bool ir_code_is_active(const IrCode *code);
/* Visits each slot that holds a reference in a compiled frame or an IrExit exactly once. A slot may hold nullptr. */
void ir_visit_roots(IrRuntime *runtime, void (*visit)(void *context, Object **slot), void *context);

#endif
