#include "codegen/eh_frame.h"

#include "codegen/dwarf.h"

typedef struct CommonInformationEntry {
  uint32_t length, id;
  uint8_t version;
  char augmentation[3];
  uint8_t code_alignment, data_alignment, return_address_register, augmentation_length, pointer_encoding;
  uint8_t initial_instructions[7];
} CommonInformationEntry;

/* Followed by a zero augmentation length and the unwind program. */
typedef struct FrameDescriptionHeader {
  uint32_t length, cie_distance;
  int64_t code_distance;
  uint64_t code_bytes;
} FrameDescriptionHeader;

static_assert(sizeof(CommonInformationEntry) == EH_FRAME_FDE_OFFSET);

enum : uint8_t { X86_DWARF_RSP = 7, X86_DWARF_RIP = 16, A64_DWARF_LR = 30, A64_DWARF_SP = 31 };

static constexpr size_t PROGRAM_OFFSET = EH_FRAME_FDE_OFFSET + sizeof(FrameDescriptionHeader) + 1;
static constexpr size_t TERMINATOR_BYTES = 8; /* a zero length field, and padding */

static const CommonInformationEntry COMMON_ENTRY = {
    .length = sizeof(CommonInformationEntry) - sizeof(uint32_t),
    .version = 1,
    .augmentation = "zR",
    .code_alignment = 1,
    .data_alignment = -DWARF_DATA_ALIGNMENT & 0x7f, /* as SLEB128 */
    .augmentation_length = 1,
    .pointer_encoding = DW_EH_PE_PCREL | DW_EH_PE_SDATA8,
#if CODEGEN_AARCH64
    .return_address_register = A64_DWARF_LR,
    .initial_instructions = {DW_CFA_DEF_CFA, A64_DWARF_SP, 0},
#else
    .return_address_register = X86_DWARF_RIP,
    .initial_instructions = {DW_CFA_DEF_CFA, X86_DWARF_RSP, 8, DW_CFA_OFFSET_EXTENDED, X86_DWARF_RIP, 1},
#endif
};

size_t eh_frame_get_size(const Assembler *assembler) {
  return align_to_word(PROGRAM_OFFSET + assembler->unwind_program.length) + TERMINATOR_BYTES;
}

void eh_frame_write(void *destination, const Assembler *assembler, int64_t code_distance) {
  uint8_t *section = destination;
  size_t section_bytes = eh_frame_get_size(assembler);
  const CodeBuffer *program = &assembler->unwind_program;
  /* Each distance is relative to its own field. */
  FrameDescriptionHeader header = {
      .length = (uint32_t)(section_bytes - TERMINATOR_BYTES - EH_FRAME_FDE_OFFSET - sizeof header.length),
      .cie_distance = EH_FRAME_FDE_OFFSET + offsetof(FrameDescriptionHeader, cie_distance),
      .code_distance = code_distance - (int64_t)(EH_FRAME_FDE_OFFSET + offsetof(FrameDescriptionHeader, code_distance)),
      .code_bytes = assembler->code.length,
  };
  memset(section, 0, section_bytes); /* 0 is also DW_CFA_nop */
  memcpy(section, &COMMON_ENTRY, sizeof COMMON_ENTRY);
  memcpy(section + EH_FRAME_FDE_OFFSET, &header, sizeof header);
  if (program->length) memcpy(section + PROGRAM_OFFSET, program->bytes, program->length);
}
