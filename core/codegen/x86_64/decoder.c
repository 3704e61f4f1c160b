/* Finds the length and the successors of the usual x86-64 instructions. */
#include "codegen/control_flow.h"

#if CODEGEN_X86_64

/* What follows each opcode:
     -  nothing           b  a byte          z  2 or 4 bytes    w  2, 4 or 8 bytes
     m  a ModRM operand   B  that and `b`    Z  that and `z`    g  a ModRM operand that extends the opcode
     j  an 8-bit target   J  a 32-bit target r  no instruction  p  another opcode, since it is a prefix
     .  unknown */
static const char ONE_BYTE_FORMATS[] = "mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbzp.mmmmbz..mmmmbzp." /* 00 */
                                       "pppppppppppppppp----------------...mppp.zZbB....jjjjjjjjjjjjjjjj" /* 40 */
                                       "BZ.Bmmmmmmmm.m..----------..........--..bz--....bbbbbbbbwwwwwwww" /* 80 */
                                       "BB.r..gg.-......mmmm....mmmmmmmm........JJ.j....p.pp..gg......gg" /* c0 */;
static const char TWO_BYTE_FORMATS[] = "...........r....mmmmmmmmm.....mm........mmmmmmmm................" /* 00 */
                                       "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm-....mmmm" /* 40 */
                                       "JJJJJJJJJJJJJJJJmmmmmmmmmmmmmmmm...mB......mB..mmm.m..mmm.Bmmmmm" /* 80 */
                                       "mmB.BBB.--------mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm." /* c0 */;

static char get_escaped_format(int opcode_map, uint8_t opcode) {
  return (char)(opcode_map == 1 ? TWO_BYTE_FORMATS[opcode] : opcode_map == 2 ? 'm' : opcode_map == 3 ? 'B' : '.');
}

static char get_group_format(uint8_t opcode, int extension) {
  if (opcode >= 0xfe) return extension < 2 || extension == 6 ? 'm' : '.'; /* inc, dec and push; not call or jmp */
  if (extension == 0) return opcode & 1 ? 'Z' : 'B';                      /* mov and test */
  return opcode >= 0xf6 && extension > 1 ? 'm' : '.';
}

/* Advances `*cursor` past the opcode, with its escape bytes or its VEX or EVEX prefix. */
static char read_format(const uint8_t **cursor) {
  const uint8_t *bytes = *cursor;
  int opcode_map = 1, length = 2;
  switch (bytes[0]) {
  case 0x0f:
    if (bytes[1] == 0x38 || bytes[1] == 0x3a) opcode_map = bytes[1] == 0x38 ? 2 : 3, length = 3;
    break;
  case 0xc5: length = 3; break;
  case 0xc4: opcode_map = bytes[1] & 0x1f, length = 4; break;
  case 0x62: opcode_map = bytes[1] & 7, length = 5; break;
  default:
    *cursor += 1;
    return (char)(ONE_BYTE_FORMATS[bytes[0]] == 'g' ? get_group_format(bytes[0], bytes[1] >> 3 & 7)
                                                    : ONE_BYTE_FORMATS[bytes[0]]);
  }
  *cursor += length;
  return get_escaped_format(opcode_map, bytes[length - 1]);
}

static int measure_operand(const uint8_t *operand) {
  int mode = operand[0] >> 6;
  bool has_index_byte = mode != 3 && (operand[0] & 7) == 4,
       lacks_base = mode == 0 && (operand[has_index_byte] & 7) == 5;
  return 1 + has_index_byte + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

bool decode_successors(const uint8_t *instruction, Successors *successors) {
  bool is_narrow = false, is_wide = false;
  for (; ONE_BYTE_FORMATS[*instruction] == 'p'; instruction++) {
    is_narrow |= *instruction == 0x66;
    is_wide = (*instruction & 0xf8) == 0x48;
  }
  const uint8_t *cursor = instruction, *target = nullptr;
  char format = read_format(&cursor);
  if (format == 'm' || format == 'B' || format == 'Z') cursor += measure_operand(cursor);
  if (format == 'b' || format == 'B' || format == 'j') cursor += 1;
  if (format == 'z' || format == 'Z' || format == 'w')
    cursor += is_wide && format == 'w' ? 8 : is_narrow && !is_wide ? 2 : 4;
  if (format == 'j') target = cursor + (int8_t)cursor[-1];
  if (format == 'J') {
    int32_t displacement;
    memcpy(&displacement, cursor, sizeof displacement);
    cursor += sizeof displacement;
    target = cursor + displacement;
  }
  bool ends_block = format == 'r' || *instruction == 0xe9 || *instruction == 0xeb;
  *successors = (Successors){ends_block ? nullptr : cursor, target};
  return format != '.';
}

#endif
