/* Installed code, and the metadata of its sites: the return addresses at which C inspects a compiled frame. */
#ifndef ALBEDO_COMPILER_CODE_H
#define ALBEDO_COMPILER_CODE_H

#include "codegen/code_cache.h"
#include "compiler/machine.h"

/* Every kind except a call is a trap: out-of-line code that calls ir_handle_trap with all registers saved. */
typedef enum IrSiteKind : uint8_t {
  IR_SITE_CALL,
  IR_SITE_EXIT,
  IR_SITE_CALLEE_EXIT,
  IR_SITE_ALLOCATION, /* its roots are followed by the locations of the result, the size and the header */
  IR_SITE_CARD,
} IrSiteKind;

typedef struct IrSite {
  uint32_t return_offset;
  IrSiteKind kind;
  bool elides_barriers;  /* of an allocation */
  uint8_t card_register; /* of a card */
  union {
    struct { /* a call or an allocation */
      uint32_t first_root, root_count;
    };
    struct { /* an exit */
      uint32_t frame_index, reason;
    };
  };
} IrSite;

constexpr uint32_t IR_NO_INDEX = UINT32_MAX;

/* An IrSnapshot with locations for its values. */
typedef struct IrFrameRecord {
  uint64_t tag;
  uint32_t parent_index; /* or IR_NO_INDEX */
  uint32_t object_id;    /* or IR_NO_INDEX for a frame of the embedder */
  uint32_t first_location, location_count;
} IrFrameRecord;

struct IrCode {
  IrTrapHandler *handle_trap;
  IrRuntime *runtime;
  const IrMachine *machine;
  void *owner;
  CodeBlock block;
  void *tables; /* one allocation that holds the four arrays */
  size_t table_bytes;
  const int64_t *constants;
  const IrFrameRecord *frames;
  const IrLocation *locations;
  const IrSite *sites; /* ascending */
  uint32_t site_count;
};

IrTrapHandler ir_handle_trap;
/* The code of `runtime` that contains `address`, or nullptr. */
IrCode *ir_find_code(const IrRuntime *runtime, const void *address);

#endif
