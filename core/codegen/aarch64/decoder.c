/* Finds the successors of an AArch64 instruction. */
#include "codegen/control_flow.h"

#if CODEGEN_AARCH64

/* The target of a branch whose signed offset, in instructions, has `bit_count` bits from `first_bit`. */
static const uint8_t *get_branch_target(const uint8_t *instruction, uint32_t word, int first_bit, int bit_count) {
  return instruction + (ptrdiff_t)((int32_t)(word << (32 - first_bit - bit_count)) >> (32 - bit_count)) * 4;
}

bool decode_successors(const uint8_t *instruction, Successors *successors) {
  constexpr uint32_t RETURN = 0xd65f03c0, AUTHENTICATED_RETURN = 0xd65f0bff;
  uint32_t word;
  memcpy(&word, instruction, sizeof word);
  *successors = (Successors){instruction + sizeof word, nullptr};
  if (word == RETURN || (word & ~0x400U) == AUTHENTICATED_RETURN) {
    successors->next = nullptr;
  } else if ((word & 0x7c000000) == 0x14000000) { /* b and bl */
    successors->target = get_branch_target(instruction, word, 0, 26);
    if (!(word >> 31)) successors->next = nullptr;
  } else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) { /* cbz, cbnz and b.cond */
    successors->target = get_branch_target(instruction, word, 5, 19);
  } else if ((word & 0x7e000000) == 0x36000000) { /* tbz and tbnz */
    successors->target = get_branch_target(instruction, word, 5, 14);
  } else {
    /* Of the group of branches, exceptions and system instructions, only the last kind. Nor udf. */
    return (word & 0x1c000000) == 0x14000000 ? word >> 24 == 0xd5 : word >> 16 != 0;
  }
  return true;
}

#endif
