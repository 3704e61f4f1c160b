#include "compiler/optimizer/load_elimination.h"

#include "compiler/facts.h"

/* Bounds the work for each access and each edge. The oldest entry is dropped first. */
static constexpr uint32_t MAX_ENTRY_COUNT = 48;

typedef struct KnownValue {
  const IrValue *access; /* a LOAD or STORE that has the address */
  IrValue *value;        /* what a load yields */
} KnownValue;

typedef struct MemoryState {
  KnownValue *entries;
  uint32_t count;
  IrValue *new_object; /* the latest allocation, if no safepoint follows it */
} MemoryState;

struct IrKnownMemory {
  IrFunction *function;
  MemoryState current;
  IR_ARRAY(MemoryState) block_ends; /* by index */
};

IrKnownMemory *ir_create_known_memory(IrFunction *function) {
  IrKnownMemory *memory = IR_NEW(function, IrKnownMemory, 1);
  *memory = (IrKnownMemory){.function = function, .current.entries = IR_NEW(function, KnownValue, MAX_ENTRY_COUNT)};
  return memory;
}

static bool have_same_index(const IrValue *a, const IrValue *b) {
  return a->operands[1] == b->operands[1] && a->scale_shift == b->scale_shift;
}

static IrValue *find_value(const MemoryState *state, const IrValue *access) {
  for (uint32_t i = state->count; i--;) {
    const IrValue *known = state->entries[i].access;
    if (known->immediate == access->immediate && known->operands[0] == access->operands[0] &&
        have_same_index(known, access) && known->memory_type == access->memory_type && known->alias == access->alias)
      return state->entries[i].value;
  }
  return nullptr;
}

static void add_entry(MemoryState *state, const IrValue *access, IrValue *value) {
  if (state->count == MAX_ENTRY_COUNT) memmove(state->entries, state->entries + 1, --state->count * sizeof(KnownValue));
  state->entries[state->count++] = (KnownValue){access, value};
}

static bool may_overlap(const IrValue *a, const IrValue *b) {
  if (a->alias != b->alias) return false;
  const IrValue *a_base = a->operands[0], *b_base = b->operands[0];
  uint64_t distance = (uint64_t)(b->immediate - a->immediate);
  if (a_base->type == IR_REF && b_base->type == IR_REF) {
    if (ir_are_distinct_objects(a_base, b_base)) return false;
  } else if (ir_is_constant(a_base) && ir_is_constant(b_base)) {
    distance += (uint64_t)b_base->immediate - (uint64_t)a_base->immediate;
  } else if (a_base != b_base) {
    return true;
  }
  return !have_same_index(a, b) || distance < ir_get_memory_bytes(a->memory_type) ||
         -distance < ir_get_memory_bytes(b->memory_type);
}

/* In `condition`, `known` is the access of an entry. */
#define REMOVE_ENTRIES(state, condition)                                                                               \
  do {                                                                                                                 \
    uint32_t kept_count = 0;                                                                                           \
    for (uint32_t entry_index = 0; entry_index < (state)->count; entry_index++) {                                      \
      const IrValue *known = (state)->entries[entry_index].access;                                                     \
      if (!(condition)) (state)->entries[kept_count++] = (state)->entries[entry_index];                                \
    }                                                                                                                  \
    (state)->count = kept_count;                                                                                       \
  } while (0)

static IrValue *add_load(IrKnownMemory *memory, IrValue *load) {
  if (load->alias < IR_ALIAS_FIRST) return ir_add_expression(memory->function, load);
  IrValue *value = find_value(&memory->current, load);
  if (value) return value;
  value = ir_add_expression(memory->function, load);
  add_entry(&memory->current, value, value);
  return value;
}

static void add_store(IrKnownMemory *memory, const IrValue *instruction) {
  IrFunction *function = memory->function;
  const IrValue *store = ir_append(function, instruction);
  if (store->alias == IR_ALIAS_VOLATILE) return;
  IrValue *value = ir_convert_stored_value(function, store->memory_type, store->operands[2]);
  if (store->alias == IR_ALIAS_IMMUTABLE) {
    IrValue load = *store;
    load.opcode = IR_LOAD;
    load.type = value->type;
    load.operand_count = 2;
    ir_record_expression(function, ir_create_value(function, &load), value);
  } else {
    REMOVE_ENTRIES(&memory->current, may_overlap(known, store));
    add_entry(&memory->current, store, value);
  }
}

static void add_write_barrier(IrKnownMemory *memory, const IrValue *barrier) {
  IrValue *object = barrier->operands[0];
  if (ir_is_constant(barrier->operands[2])) return;
  if (object == memory->current.new_object)
    object->elides_barriers = true;
  else
    ir_append(memory->function, barrier);
}

IrValue *ir_add_memory_instruction(IrKnownMemory *memory, IrValue *instruction) {
  MemoryState *state = &memory->current;
  if (ir_has_flag(instruction, IR_MEMORY)) {
    ir_simplify_address(instruction);
    if (instruction->opcode == IR_LOAD) return add_load(memory, instruction);
    (instruction->opcode == IR_STORE ? add_store : add_write_barrier)(memory, instruction);
    return nullptr;
  }
  IrValue *value = ir_add_expression(memory->function, instruction);
  REMOVE_ENTRIES(state, ir_get_written_classes(instruction) >> known->alias & 1);
  /* An array of unknown size may be large, and it would then have all its cards dirtied. */
  if (instruction->is_safepoint)
    state->new_object = value->opcode == IR_ALLOCATE && ir_is_constant(value->operands[0]) ? value : nullptr;
  return value;
}

static void save_block_end(IrKnownMemory *memory) {
  MemoryState saved = memory->current;
  saved.entries = IR_NEW(memory->function, KnownValue, saved.count);
  memcpy(saved.entries, memory->current.entries, saved.count * sizeof(KnownValue));
  IR_APPEND(memory->function, memory->block_ends, saved);
}

static const MemoryState *get_edge_state(const IrKnownMemory *memory, const IrBlock *block, uint32_t edge_index) {
  return &memory->block_ends.items[block->predecessors.items[edge_index]->index];
}

/* The value at the address of `entry`, which is from the first edge, or nullptr if an edge lacks it. */
static IrValue *merge_entry(IrKnownMemory *memory, IrBlock *block, KnownValue entry) {
  bool is_same_value = true;
  for (uint32_t i = 1; i < block->forward_count; i++) {
    const IrValue *value = find_value(get_edge_state(memory, block, i), entry.access);
    if (!value) return nullptr;
    is_same_value &= value == entry.value;
  }
  if (is_same_value) return entry.value;
  if (block->is_loop_header) return nullptr;
  IrValue **inputs = IR_NEW(memory->function, IrValue *, block->forward_count);
  for (uint32_t i = 0; i < block->forward_count; i++)
    inputs[i] = find_value(get_edge_state(memory, block, i), entry.access);
  IrValue *phi = ir_merge_values(memory->function, block, inputs);
  if (phi->type == IR_I64) ir_narrow_range(memory->function, phi, ir_get_memory_range(entry.access->memory_type));
  return phi;
}

void ir_merge_known_memory(IrKnownMemory *memory) {
  IrBlock *block = memory->function->current_block;
  save_block_end(memory);
  ASSERT(memory->block_ends.count == block->index);
  const MemoryState *first = get_edge_state(memory, block, 0);
  MemoryState *state = &memory->current;
  state->count = 0;
  for (uint32_t i = 0; i < first->count; i++) {
    IrValue *value = merge_entry(memory, block, first->entries[i]);
    if (value) add_entry(state, first->entries[i].access, value);
  }
  state->new_object = block->is_loop_header ? nullptr : first->new_object;
  for (uint32_t i = 1; i < block->forward_count; i++)
    if (get_edge_state(memory, block, i)->new_object != state->new_object) state->new_object = nullptr;
}

/* The words that `access` may touch in any object: bit N stands for the word indices that are N modulo 64. */
static uint64_t get_word_mask(const IrValue *access) {
  if (access->operands[0]->type != IR_REF || access->operands[1]) return UINT64_MAX;
  uint64_t first = (uint64_t)access->immediate, last = first + ir_get_memory_bytes(access->memory_type) - 1;
  return 1ULL << first / 8 % 64 | 1ULL << last / 8 % 64;
}

void ir_forget_loop_writes(IrKnownMemory *memory, const IrLoop *loop, IrBlock *const *blocks) {
  uint64_t written_classes = 0, written_words[IR_ALIAS_COUNT] = {};
  for (uint32_t i = loop->header->index; i <= loop->last_index; i++)
    for (const IrValue *value = blocks[i]->first; value; value = value->next) {
      written_classes |= ir_get_written_classes(value);
      if (value->opcode != IR_STORE) continue;
      const IrValue *base = value->operands[0];
      if (base->opcode != IR_ALLOCATE || ir_precedes_loop(base, loop))
        written_words[value->alias] |= get_word_mask(value);
    }
  REMOVE_ENTRIES(&memory->current,
                 written_classes >> known->alias & 1 || written_words[known->alias] & get_word_mask(known));
}
