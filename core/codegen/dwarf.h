/* The DWARF call frame instructions (DWARF 5, section 6.4.2) that unwind information is made of. */
#ifndef ALBEDO_CODEGEN_DWARF_H
#define ALBEDO_CODEGEN_DWARF_H

#include <stdint.h>

enum : uint8_t {
  DW_CFA_ADVANCE_LOC4 = 0x04,
  DW_CFA_OFFSET_EXTENDED = 0x05,
  DW_CFA_RESTORE_EXTENDED = 0x06,
  DW_CFA_REMEMBER_STATE = 0x0a,
  DW_CFA_RESTORE_STATE = 0x0b,
  DW_CFA_DEF_CFA = 0x0c,
  DW_CFA_DEF_CFA_OFFSET = 0x0e,
  DW_CFA_ADVANCE_LOC = 0x40, /* the low six bits hold the operand */
};

/* Pointer encodings of .eh_frame and .eh_frame_hdr. */
enum : uint8_t {
  DW_EH_PE_UDATA4 = 0x03,
  DW_EH_PE_SDATA4 = 0x0b,
  DW_EH_PE_SDATA8 = 0x0c,
  DW_EH_PE_PCREL = 0x10,
  DW_EH_PE_DATAREL = 0x30,
};

/* A saved register's offset from the CFA is stored divided by the negative of this. */
constexpr int DWARF_DATA_ALIGNMENT = 8;

#endif
