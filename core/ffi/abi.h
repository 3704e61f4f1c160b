/* Assigns C arguments and results to registers and stack words, for x86-64 System V and AAPCS64. Both ABIs fill the
   integer and floating-point registers independently, then the stack. */
#ifndef ALBEDO_FFI_ABI_H
#define ALBEDO_FFI_ABI_H

#include "codegen/assembler.h"
#include "model/scalar.h"

constexpr uint32_t ABI_INTEGER_REGISTER_COUNT = CODEGEN_X86_64 ? 6 : 8;
constexpr uint32_t ABI_FLOAT_REGISTER_COUNT = 8;
/* The index of the integer register with the address of a struct result that is returned in memory: rdi or x8. */
constexpr uint32_t ABI_RESULT_ADDRESS_REGISTER = CODEGEN_X86_64 ? 0 : 8;
/* Whether a struct that is too large for registers is passed as the address of a copy, instead of on the stack. */
constexpr bool ABI_PASSES_LARGE_STRUCTS_BY_ADDRESS = !CODEGEN_X86_64;
/* Neither ABI examines the members of a larger struct, so its `scalars` and `integer_words` may be left 0. */
constexpr uint32_t MAX_REGISTER_STRUCT_BYTES = 32;

/* Classifies a struct passed by value, or an output parameter (a `ref` primitive). Zeroed for any other argument. */
typedef struct ArgumentClass {
  uint32_t bytes;        /* the size of the struct, or 0 */
  uint16_t scalars;      /* a bit for each Scalar type in the struct */
  uint8_t integer_words; /* a bit for each 8-byte word of the struct that has a non-floating-point member */
  bool is_output;
} ArgumentClass;

/* The index-th argument register of a kind, or the index-th stack word. */
typedef struct AbiLocation {
  enum : uint8_t { ABI_INTEGER_REGISTER, ABI_FLOAT_REGISTER, ABI_STACK } kind;
  uint32_t index;
} AbiLocation;

/* The number of locations of each kind that are assigned so far. */
typedef struct AbiAllocator {
  uint32_t integer_count, float_count, stack_word_count;
} AbiAllocator;

/* A struct split into registers: System V eightbytes, or the members of an AAPCS64 homogeneous floating-point
   aggregate. `count` is 0 if the struct is too large for registers. */
typedef struct RegisterParts {
  uint32_t count, part_bytes;
  unsigned float_mask; /* a bit for each part that goes in a floating-point register */
} RegisterParts;

static inline bool scalar_is_floating(Scalar type) { return type == SCALAR_F32 || type == SCALAR_F64; }

static inline uint32_t abi_count_words(uint32_t bytes) { return bytes / 8 + (bytes % 8 != 0); }

static inline AbiLocation abi_allocate_stack_word(AbiAllocator *allocator) {
  return (AbiLocation){ABI_STACK, allocator->stack_word_count++};
}

static inline AbiLocation abi_allocate_scalar(AbiAllocator *allocator, Scalar type) {
  if (scalar_is_floating(type)) {
    if (allocator->float_count < ABI_FLOAT_REGISTER_COUNT)
      return (AbiLocation){ABI_FLOAT_REGISTER, allocator->float_count++};
  } else if (allocator->integer_count < ABI_INTEGER_REGISTER_COUNT) {
    return (AbiLocation){ABI_INTEGER_REGISTER, allocator->integer_count++};
  }
  return abi_allocate_stack_word(allocator);
}

static inline RegisterParts abi_split_struct(ArgumentClass argument) {
  uint32_t word_count = argument.bytes <= 16 ? abi_count_words(argument.bytes) : 0;
  if (CODEGEN_X86_64) return (RegisterParts){word_count, 8, ~(unsigned)argument.integer_words};
  uint32_t member_bytes = argument.scalars == 1 << SCALAR_F32 ? 4 : argument.scalars == 1 << SCALAR_F64 ? 8 : 0;
  if (member_bytes && argument.bytes <= 4 * member_bytes)
    return (RegisterParts){argument.bytes / member_bytes, member_bytes, ~0U};
  return (RegisterParts){word_count, 8, 0};
}

static inline AbiLocation abi_allocate_part(AbiAllocator *allocator, RegisterParts parts, uint32_t part_index) {
  ASSERT(part_index < parts.count);
  return abi_allocate_scalar(allocator, parts.float_mask >> part_index & 1 ? SCALAR_F64 : SCALAR_U64);
}

/* Returns whether all parts fit in the remaining registers. If not, the whole struct goes on the stack, and on AArch64
   the remaining registers of that kind become unavailable to later arguments. */
static inline bool abi_try_register_parts(AbiAllocator *allocator, RegisterParts parts) {
  AbiAllocator trial = *allocator;
  for (uint32_t i = 0; i < parts.count; i++) abi_allocate_part(&trial, parts, i);
  if (trial.stack_word_count == allocator->stack_word_count) return parts.count > 0;
  if (!CODEGEN_X86_64) *allocator = (AbiAllocator){trial.integer_count, trial.float_count, allocator->stack_word_count};
  return false;
}

#endif
