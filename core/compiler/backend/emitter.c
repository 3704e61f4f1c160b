/* Turns a schedule into machine code through an IrMachine. The layout is: the hot blocks, the cold blocks, the slow
   paths, the exit epilogue, the trap entry and the constants. */
#include "compiler/backend/schedule.h"

static constexpr uint32_t LOOP_ALIGNMENT = 32;

/* Out-of-line code for a step. */
typedef struct SlowPath {
  struct SlowPath *next;
  const IrStep *step;
  uint32_t side; /* of a BRANCH */
  AssemblerLabel entry, resume;
} SlowPath;

typedef struct Emission {
  IrEmitter emitter;
  const IrMachine *machine;
  Assembler *assembler;
  IrSchedule *schedule;
  AssemblerLabel *block_labels;
  AssemblerLabel entry, exit_epilogue, trap_entry;
  SlowPath *slow_paths, **slow_path_link;
} Emission;

AssemblerLabel *ir_get_constant_label(IrEmitter *emitter, IrLocation constant) {
  while (emitter->constant_labels.count <= (uint32_t)constant.index)
    IR_APPEND(emitter->function, emitter->constant_labels, (AssemblerLabel){});
  return &emitter->constant_labels.items[constant.index];
}

static IrLocation locate_integer(Emission *emission, uint64_t value) {
  return ir_locate_integer(&emission->emitter, (int64_t)value);
}

static void bind_label(Emission *emission, AssemblerLabel *label) {
  emission->machine->bind_label(emission->assembler, label);
}

static void emit_jump(Emission *emission, AssemblerLabel *label) {
  emission->machine->emit_jump(emission->assembler, label);
}

static void emit_branch(Emission *emission, IrCondition condition, IrLocation left, IrLocation right,
                        AssemblerLabel *label) {
  emission->machine->emit_branch(&emission->emitter, condition, left, right, label);
}

static void emit_move(Emission *emission, IrLocation destination, IrLocation source) {
  if (!ir_is_same_location(destination, source)) emission->machine->emit_move(&emission->emitter, destination, source);
}

static void emit_binary(Emission *emission, IrOpcode opcode, IrLocation result, IrLocation left, IrLocation right) {
  emission->machine->emit_operation(&emission->emitter, &(IrValue){.opcode = opcode, .type = IR_I64}, result,
                                    (IrLocation[]){left, right});
}

static bool is_source(const IrMove *moves, uint32_t count, IrLocation location) {
  for (uint32_t i = 0; i < count; i++)
    if (ir_is_same_location(moves[i].source, location)) return true;
  return false;
}

/* Emits moves that take effect at once. None is from a location to itself. It overwrites `moves`. */
static void emit_parallel_move(Emission *emission, IrMove *moves, uint32_t count) {
  while (count) {
    uint32_t previous_count = count;
    for (uint32_t i = count; i--;) {
      if (is_source(moves, count, moves[i].destination)) continue;
      emit_move(emission, moves[i].destination, moves[i].source);
      moves[i] = moves[--count];
    }
    if (count < previous_count) continue;
    /* Only disjoint cycles remain. */
    IrLocation scratch = ir_in_register(emission->machine->cycle_register);
    emit_move(emission, scratch, moves[0].source);
    moves[0].source = scratch;
  }
}

/* The return address is the current offset. */
static void add_site(Emission *emission, IrSite site) {
  site.return_offset = assembler_get_offset(emission->assembler);
  IR_APPEND(emission->emitter.function, emission->schedule->sites, site);
}

static SlowPath *add_slow_path(Emission *emission, const IrStep *step) {
  SlowPath *path = IR_NEW(emission->emitter.function, SlowPath, 1);
  path->step = step;
  *emission->slow_path_link = path;
  emission->slow_path_link = &path->next;
  return path;
}

static void emit_trap(Emission *emission, IrSite site) {
  emission->machine->emit_local_call(emission->assembler, &emission->trap_entry);
  add_site(emission, site);
}

static void emit_exit(Emission *emission, const IrStep *step) {
  IrSiteKind kind = step->instruction->opcode == IR_CALL_COMPILED ? IR_SITE_CALLEE_EXIT : IR_SITE_EXIT;
  emit_trap(emission, (IrSite){.kind = kind, .frame_index = step->frame_index, .reason = step->instruction->reason});
  emit_jump(emission, &emission->exit_epilogue);
}

/* Returns the number of floating-point registers that hold arguments. */
static uint32_t emit_arguments(Emission *emission, const IrStep *step, IrLocation target) {
  IrMove moves[IR_MAX_ARGUMENTS + 1];
  uint32_t count = 0;
  IrArgumentCursor cursor = {};
  for (uint32_t i = 0; i < step->instruction->operand_count; i++) {
    IrLocation source = step->operands[i];
    IrLocation destination =
        i ? ir_take_argument_location(emission->machine, &cursor, source.type, -(int32_t)emission->emitter.frame_bytes)
          : target;
    if (!ir_is_same_location(destination, source)) moves[count++] = (IrMove){destination, source};
  }
  emit_parallel_move(emission, moves, count);
  return cursor.register_counts[true];
}

static void emit_call(Emission *emission, const IrStep *step) {
  const IrMachine *machine = emission->machine;
  const IrValue *call = step->instruction;
  bool is_compiled = call->opcode == IR_CALL_COMPILED, has_anchor = call->is_safepoint && !is_compiled;
  IrLocation target = step->operands[0];
  if (ir_is_instruction(call->operands[0])) target = ir_in_register(machine->call_target_register);
  uint32_t float_register_count = emit_arguments(emission, step, target);
  AssemblerLabel return_address = {};
  if (has_anchor) machine->emit_anchor_push(&emission->emitter, &return_address);
  if (target.kind == IR_NOWHERE)
    machine->emit_local_call(emission->assembler, &emission->entry);
  else
    machine->emit_call(&emission->emitter, target, float_register_count);
  bind_label(emission, &return_address);
  if (call->is_safepoint)
    add_site(emission, (IrSite){.kind = IR_SITE_CALL, .first_root = step->first_root, .root_count = step->root_count});
  if (has_anchor) machine->emit_anchor_pop(&emission->emitter);
  if (is_compiled)
    emit_branch(emission, IR_NE, ir_in_register(machine->status_register), locate_integer(emission, 0),
                &add_slow_path(emission, step)->entry);
  if (step->result.kind != IR_NOWHERE)
    emit_move(emission, step->result, ir_in_register(machine->result_registers[call->type == IR_F64 && !is_compiled]));
}

static void emit_return(Emission *emission, IrLocation value) {
  const IrMachine *machine = emission->machine;
  if (value.kind != IR_NOWHERE) emit_move(emission, ir_in_register(machine->result_registers[false]), value);
  emit_move(emission, ir_in_register(machine->status_register), locate_integer(emission, 0));
  machine->emit_epilogue(&emission->emitter);
}

static void emit_allocation(Emission *emission, const IrStep *step) {
  SlowPath *path = add_slow_path(emission, step);
  emission->machine->emit_allocation(&emission->emitter, step->result, step->operands[0],
                                     locate_integer(emission, (uint64_t)step->instruction->immediate), &path->entry);
  bind_label(emission, &path->resume);
}

static void emit_allocation_slow_path(Emission *emission, SlowPath *path) {
  const IrStep *step = path->step;
  emit_trap(emission, (IrSite){.kind = IR_SITE_ALLOCATION,
                               .elides_barriers = step->instruction->elides_barriers,
                               .first_root = step->first_root,
                               .root_count = step->root_count});
  emit_branch(emission, IR_NE, step->result, locate_integer(emission, 0), &path->resume);
  emit_exit(emission, step);
}

static void emit_jump_unless_young(Emission *emission, IrLocation object, IrLocation temporary, AssemblerLabel *label) {
  const IrHeap *heap = &emission->emitter.function->runtime->heap;
  emit_binary(emission, IR_ADD, temporary, object, locate_integer(emission, -(uintptr_t)heap->young_start));
  emit_branch(emission, IR_NOT_BELOW, temporary, locate_integer(emission, heap->young_bytes), label);
}

static void emit_write_barrier(Emission *emission, const IrStep *step) {
  SlowPath *path = add_slow_path(emission, step);
  emit_jump_unless_young(emission, step->operands[0], step->result, &path->entry);
  bind_label(emission, &path->resume);
}

static void emit_card_index(Emission *emission, const IrStep *step) {
  const IrValue *barrier = step->instruction;
  IrLocation card = step->result, address = step->operands[0];
  if (barrier->operands[1]) {
    emit_binary(emission, IR_SHL, card, step->operands[1], locate_integer(emission, barrier->scale_shift));
    emit_binary(emission, IR_ADD, card, card, address);
    address = card;
  }
  emit_binary(emission, IR_ADD, card, address, locate_integer(emission, (uint64_t)barrier->immediate));
  emit_binary(emission, IR_SHR, card, card,
              locate_integer(emission, emission->emitter.function->runtime->heap.card_shift));
}

static void emit_barrier_slow_path(Emission *emission, SlowPath *path) {
  const IrStep *step = path->step;
  IrLocation cards = locate_integer(emission, (uintptr_t)emission->emitter.function->runtime->heap.biased_cards);
  emit_jump_unless_young(emission, step->operands[2], step->result, &path->resume);
  emit_card_index(emission, step);
  emission->machine->emit_operation(&emission->emitter, &(IrValue){IR_LOAD, IR_I64, .memory_type = IR_MEMORY_U8},
                                    step->result, (IrLocation[]){cards, step->result});
  emit_branch(emission, IR_NE, step->result, locate_integer(emission, 0), &path->resume);
  emit_card_index(emission, step);
  emit_trap(emission, (IrSite){.kind = IR_SITE_CARD, .card_register = (uint8_t)step->result.index});
  emit_jump(emission, &path->resume);
}

static void emit_edge(Emission *emission, const IrBlock *block, uint32_t side, const IrBlock *next_block) {
  IrMoveArray *moves = &emission->schedule->blocks[block->index].edge_moves[side];
  emit_parallel_move(emission, moves->items, moves->count);
  const IrBlock *target = block->successors[side];
  if (target != next_block) emit_jump(emission, &emission->block_labels[target->index]);
}

/* Whether the edge to `target` is seldom taken: it enters a cold block, or leaves the loop of `source`. */
static bool is_unlikely_edge(const IrBlock *source, const IrBlock *target) {
  const IrLoop *loop = source->loop;
  return target->is_cold > source->is_cold ||
         (loop && (target->index > loop->last_index || target->index < loop->header->index));
}

static void emit_conditional_edges(Emission *emission, const IrStep *step, const IrBlock *next_block) {
  const IrBlock *block = step->instruction->block;
  IrBlock *const *targets = block->successors;
  const IrMoveArray *moves = emission->schedule->blocks[block->index].edge_moves;
  /* The side that the conditional jump takes. If it has moves, it jumps to them. */
  uint32_t side = targets[0] == next_block || (targets[1] != next_block && targets[1]->index < targets[0]->index);
  if (moves[side].count && !is_unlikely_edge(block, targets[side])) side = !side;
  AssemblerLabel moves_label = {}, *label = &emission->block_labels[targets[side]->index];
  bool has_inline_moves = moves[side].count && !is_unlikely_edge(block, targets[side]);
  if (has_inline_moves) {
    label = &moves_label;
  } else if (moves[side].count) {
    SlowPath *path = add_slow_path(emission, step);
    path->side = side;
    label = &path->entry;
  }
  emit_branch(emission, step->instruction->condition ^ side, step->operands[0], step->operands[1], label);
  emit_edge(emission, block, !side, has_inline_moves ? nullptr : next_block);
  bind_label(emission, &moves_label);
  if (has_inline_moves) emit_edge(emission, block, side, next_block);
}

static void emit_step(Emission *emission, const IrStep *step, const IrBlock *next_block) {
  const IrValue *instruction = step->instruction;
  switch (instruction->opcode) {
  case IR_WRITE_BARRIER: emit_write_barrier(emission, step); break;
  case IR_ALLOCATE: emit_allocation(emission, step); break;
  case IR_CALL:
  case IR_CALL_COMPILED: emit_call(emission, step); break;
  case IR_GUARD:
    emit_branch(emission, instruction->condition ^ 1, step->operands[0], step->operands[1],
                &add_slow_path(emission, step)->entry);
    break;
  case IR_CONSUME: break;
  case IR_JUMP: emit_edge(emission, instruction->block, 0, next_block); break;
  case IR_BRANCH: emit_conditional_edges(emission, step, next_block); break;
  case IR_RETURN: emit_return(emission, step->operands[0]); break;
  case IR_EXIT: emit_exit(emission, step); break;
  default: emission->machine->emit_operation(&emission->emitter, instruction, step->result, step->operands);
  }
}

/* The last block of the loop of `header`, if it only continues after the test that leaves the loop. Placed before the
   header, it lets that test be the one jump of an iteration. */
static const IrBlock *find_rotated_latch(const IrFunction *function, const IrBlock *header) {
  if (!header->loop || header->loop->header != header) return nullptr;
  const IrBlock *latch = function->blocks.items[header->loop->last_index], *test = latch->predecessors.items[0];
  bool follows_exit = latch->loop == header->loop && latch->predecessors.count == 1 && test->successor_count == 2 &&
                      is_unlikely_edge(test, test->successors[test->successors[0] == latch]);
  return follows_exit && latch->successor_count == 1 && latch->is_cold == header->is_cold ? latch : nullptr;
}

/* The hot blocks, then the cold ones, then nullptr. */
static const IrBlock **lay_out_blocks(IrFunction *function) {
  const IrBlock **layout = IR_NEW(function, const IrBlock *, function->blocks.count + 1), **next = layout;
  *next++ = function->blocks.items[0];
  for (int is_cold = false; is_cold <= true; is_cold++)
    for (uint32_t i = 1; i < function->blocks.count; i++) {
      const IrBlock *block = function->blocks.items[i];
      if (block->is_cold != is_cold || (block->loop && block == find_rotated_latch(function, block->loop->header)))
        continue;
      if ((*next = find_rotated_latch(function, block))) next++;
      *next++ = block;
    }
  return layout;
}

static void emit_blocks(Emission *emission) {
  const IrLoop *previous_loop = nullptr;
  for (const IrBlock **layout = lay_out_blocks(emission->emitter.function), *block; (block = *layout++);) {
    if (block->loop && block->loop != previous_loop && !block->loop->has_inner_loop && !block->is_cold)
      emission->machine->align_code(emission->assembler, LOOP_ALIGNMENT);
    previous_loop = block->loop;
    bind_label(emission, &emission->block_labels[block->index]);
    for (const IrStep *step = emission->schedule->blocks[block->index].steps; step; step = step->next)
      if (step->instruction)
        emit_step(emission, step, *layout);
      else
        emit_move(emission, step->result, step->operands[0]);
  }
}

static void emit_slow_paths(Emission *emission) {
  for (SlowPath *path = emission->slow_paths; path; path = path->next) {
    bind_label(emission, &path->entry);
    switch (path->step->instruction->opcode) {
    case IR_ALLOCATE: emit_allocation_slow_path(emission, path); break;
    case IR_WRITE_BARRIER: emit_barrier_slow_path(emission, path); break;
    case IR_BRANCH: emit_edge(emission, path->step->instruction->block, path->side, nullptr); break;
    default: emit_exit(emission, path->step);
    }
  }
}

static void emit_constants(Emission *emission) {
  IrEmitter *emitter = &emission->emitter;
  for (uint32_t i = 0; i < emitter->constant_labels.count; i++) {
    if (!assembler_label_has_pending_jumps(&emitter->constant_labels.items[i])) continue;
    emission->machine->align_code(emission->assembler, sizeof(uint64_t));
    bind_label(emission, &emitter->constant_labels.items[i]);
    assembler_emit_u64(emission->assembler, (uint64_t)emitter->function->constants.items[i]->immediate);
  }
}

static void lay_out_frame(IrEmitter *emitter, const IrSchedule *schedule) {
  emitter->anchor_offset = schedule->anchor_offset;
  emitter->saved_registers = schedule->used_registers & emitter->machine->callee_saved_registers;
  uint32_t bytes = schedule->local_bytes + 8 * (uint32_t)__builtin_popcountll(emitter->saved_registers);
  emitter->saved_offset = -(int32_t)bytes;
  emitter->frame_bytes = (bytes + schedule->outgoing_bytes + 15) & ~15U;
  if (emitter->frame_bytes > IR_MAX_FRAME_BYTES)
    ir_abort(emitter->function, "the native frame is larger than %u bytes", IR_MAX_FRAME_BYTES);
}

void ir_emit_code(IrFunction *function, IrSchedule *schedule, IrCode *code, Assembler *assembler) {
  const IrMachine *machine = code->machine;
  Emission emission = {{assembler, function, .machine = machine},
                       machine,
                       assembler,
                       schedule,
                       IR_NEW(function, AssemblerLabel, function->blocks.count),
                       .slow_path_link = &emission.slow_paths};
  lay_out_frame(&emission.emitter, schedule);
  bind_label(&emission, &emission.entry);
  machine->emit_prologue(&emission.emitter);
  emit_blocks(&emission);
  emit_slow_paths(&emission);
  bind_label(&emission, &emission.exit_epilogue);
  machine->emit_epilogue(&emission.emitter);
  bind_label(&emission, &emission.trap_entry);
  machine->emit_trap_entry(&emission.emitter, code);
  emit_constants(&emission);
}
