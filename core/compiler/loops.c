/* Finds the natural loops, and orders the blocks so that those of each loop are contiguous. */
#include "compiler/graph.h"

/* Bounds the recursion over the loop tree, and the passes whose time grows with the depth. */
static constexpr uint32_t MAX_LOOP_DEPTH = 64;

static IrLoop *get_outermost_loop(IrLoop *loop) {
  while (loop->parent) loop = loop->parent;
  return loop;
}

static void push_predecessors(IrFunction *function, IrBlockArray *worklist, const IrBlock *block, uint32_t start,
                              uint32_t end) {
  for (uint32_t i = start; i < end; i++) IR_APPEND(function, *worklist, block->predecessors.items[i]);
}

/* Claims the blocks that reach a back edge of `header` without passing it. Inner loops are already known. */
static void find_loop(IrFunction *function, IrBlock *header, IrBlockArray *worklist) {
  IrLoop *loop = header->loop = IR_NEW(function, IrLoop, 1);
  loop->header = header;
  push_predecessors(function, worklist, header, header->forward_count, header->predecessors.count);
  while (worklist->count) {
    IrBlock *block = worklist->items[--worklist->count];
    if (block->index < header->index) ir_abort(function, "a loop has more than one entry");
    if (!block->loop) {
      block->loop = loop;
    } else {
      IrLoop *inner = get_outermost_loop(block->loop);
      if (inner == loop) continue;
      inner->parent = loop;
      loop->has_inner_loop = true;
      block = inner->header;
    }
    push_predecessors(function, worklist, block, 0, block->forward_count);
  }
}

/* The members of each loop, by the blocks' previous indices. An inner loop is represented by its header. */
typedef struct LoopTree {
  IrBlock **first_members; /* by header; that of the entry block lists the blocks outside any loop */
  IrBlock **next_members;
} LoopTree;

static void place_members(IrFunction *function, const LoopTree *tree, IrBlock *header, uint32_t depth) {
  if (depth > MAX_LOOP_DEPTH) ir_abort(function, "loops are nested more than %u deep", MAX_LOOP_DEPTH);
  function->blocks.items[function->blocks.count++] = header;
  for (IrBlock *block = tree->first_members[header->index]; block; block = tree->next_members[block->index])
    if (block->is_loop_header)
      place_members(function, tree, block, depth + 1);
    else
      function->blocks.items[function->blocks.count++] = block;
  if (header->loop) header->loop->last_index = function->blocks.count - 1;
}

void ir_find_loops(IrFunction *function) {
  IrBlockArray *blocks = &function->blocks, worklist = {};
  for (uint32_t i = blocks->count; i--;) {
    IrBlock *block = blocks->items[i];
    block->is_loop_header = block->predecessors.count > block->forward_count;
    if (block->is_loop_header) find_loop(function, block, &worklist);
  }
  LoopTree tree = {IR_NEW(function, IrBlock *, blocks->count), IR_NEW(function, IrBlock *, blocks->count)};
  for (uint32_t i = blocks->count; --i;) {
    IrBlock *block = blocks->items[i];
    IrLoop *owner = block->is_loop_header ? block->loop->parent : block->loop;
    IrBlock **first = &tree.first_members[owner ? owner->header->index : 0];
    tree.next_members[i] = *first;
    *first = block;
  }
  blocks->count = 0;
  place_members(function, &tree, blocks->items[0], 0);
  for (uint32_t i = 0; i < blocks->count; i++) blocks->items[i]->index = i;
}
