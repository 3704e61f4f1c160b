#include "codegen/control_flow.h"

#if !CODEGEN_X86_64 && !CODEGEN_AARCH64
bool decode_successors(const uint8_t *, Successors *) { return false; }
#endif

enum { MAX_TARGETS = 256, MAX_DECODED_INSTRUCTIONS = 8192 };

typedef struct TargetList {
  const uint8_t *addresses[MAX_TARGETS];
  int count;
} TargetList;

static bool add_target(TargetList *targets, const uint8_t *address) {
  for (int i = 0; i < targets->count; i++)
    if (targets->addresses[i] == address) return true;
  if (targets->count == MAX_TARGETS) return false;
  targets->addresses[targets->count++] = address;
  return true;
}

bool has_only_direct_calls(const void *function) {
  TargetList targets = {{function}, 1};
  int instruction_count = 0;
  for (int i = 0; i < targets.count; i++)
    for (Successors successors = {.next = targets.addresses[i]}; successors.next;)
      if (++instruction_count > MAX_DECODED_INSTRUCTIONS || !decode_successors(successors.next, &successors) ||
          (successors.target && !add_target(&targets, successors.target)))
        return false;
  return true;
}
