/* Control flow: the order of translation, and the types of registers where paths meet.

   A loop's header takes the types that its registers have on entry. If a back edge has wider ones, they are noted as
   hints, and the whole unit is translated again. A loop that translation enters in the middle, or whose first
   iteration is peeled, has no header yet: its back edges wait, and translation returns to them after its end. */
#include "compiler/translate/translator.h"

/* The IR variables of one register where paths meet. */
typedef struct Phi {
  StaticType type;
  IrVariable *variables[MAX_COMPONENTS];
} Phi;

typedef struct Loop {
  struct Loop *parent;
  int header, end;
  uint64_t hash;
  IrBlock *block; /* nullptr while the loop has no header */
  bool is_peeled;
  RegisterSet cells; /* the registers that have one at the header */
  Phi **phis;        /* by register; nullptr where the loop assigns nothing, or the register is dead */
} Loop;

static Phi *create_phi(Translator *t, StaticType type) {
  Phi *phi = ir_allocate_memory(t->ir, sizeof *phi);
  IrType types[MAX_COMPONENTS];
  phi->type = type;
  for (int i = get_component_types(type.kind, types); i-- > 0;) phi->variables[i] = ir_create_variable(t->ir, types[i]);
  return phi;
}

static void write_phis(Translator *t, Phi *const *phis, const Operand *const *registers) {
  for (int index = 0; index < t->frame->register_count; index++) {
    if (!phis[index]) continue;
    IrValue *values[MAX_COMPONENTS];
    const Operand *operand = registers[index] ? registers[index] : make_nil(t);
    for (int i = get_components(t, operand, phis[index]->type, values); i-- > 0;)
      ir_write_variable(t->ir, phis[index]->variables[i], values[i]);
  }
}

/* Each register keeps the sample of the operand that it has. */
static void read_phis(Translator *t, Phi *const *phis) {
  const Operand **registers = t->frame->registers;
  for (int index = 0; index < t->frame->register_count; index++) {
    if (!phis[index]) continue;
    IrValue *values[MAX_COMPONENTS];
    for (int i = count_components(phis[index]->type.kind); i-- > 0;)
      values[i] = ir_read_variable(t->ir, phis[index]->variables[i]);
    Operand *operand = assemble_operand(t, phis[index]->type, values);
    operand->has_sample = registers[index] && get_sample(registers[index], &operand->sample);
    registers[index] = operand;
  }
}

static StaticType get_register_type(const Operand *operand) { return operand ? operand->type : (StaticType){}; }

Edge capture_edge(Translator *t, IrBlock *block) {
  const Frame *frame = t->frame;
  size_t bytes = (size_t)frame->register_count * sizeof(Operand *);
  return (Edge){nullptr, block, frame->top, memcpy(ir_allocate_memory(t->ir, bytes), frame->registers, bytes)};
}

static void follow_edge(Translator *t, const Edge *edge) {
  ir_begin_block(t->ir, edge->block);
  memcpy(t->frame->registers, edge->registers, (size_t)t->frame->register_count * sizeof(Operand *));
  t->frame->top = edge->top;
  t->snapshot = nullptr;
}

static void add_edge(Translator *t, int target, IrBlock *block) {
  Edge *edge = ir_allocate_memory(t->ir, sizeof *edge);
  *edge = capture_edge(t, block);
  edge->next = t->frame->edges[target];
  t->frame->edges[target] = edge;
}

static void leave_by_edge(Translator *t, int target) {
  if (!ir_is_reachable(t->ir)) return;
  IrBlock *block = ir_create_block(t->ir);
  ir_jump(t->ir, block);
  add_edge(t, target, block);
}

/* The operand that the register has on every edge, else nullptr. */
static const Operand *find_common_operand(const Edge *edges, int index) {
  const Operand *common = edges->registers[index];
  for (const Edge *edge = edges->next; edge && common; edge = edge->next) {
    const Operand *other = edge->registers[index];
    LuaValue value, other_value;
    if (other == common || (other && get_constant(common, &value) && get_constant(other, &other_value) &&
                            value.tag == other_value.tag && value.value.bits == other_value.value.bits))
      continue;
    common = other && other->origin == common->origin ? common->origin : nullptr;
  }
  return common;
}

/* Open lists of different lengths cannot meet, nor a struct and another value. */
static bool can_edges_meet(const Frame *frame, const Edge *first, const Edge *second, int pc) {
  for (int i = 0; i < frame->register_count; i++)
    if (!can_join_types(get_register_type(first->registers[i]), get_register_type(second->registers[i])) &&
        is_register_live(frame, pc, i))
      return false;
  return first->top == second->top;
}

static void exit_at(Translator *t, int pc, uint32_t reason) {
  int own_pc = t->frame->pc;
  t->frame->pc = pc;
  t->snapshot = nullptr;
  ir_exit(t->ir, get_snapshot(t), reason);
  t->frame->pc = own_pc;
  t->snapshot = nullptr;
}

/* Each edge that cannot meet those before it exits. */
static void drop_incompatible_edges(Translator *t, Edge *edges, int pc) {
  for (Edge **link = &edges->next; *link;) {
    const Edge *kept = edges;
    t->frame->top = edges->top;
    while (kept != *link && can_edges_meet(t->frame, kept, *link, pc)) kept = kept->next;
    if (kept == *link) {
      link = &(*link)->next;
      continue;
    }
    follow_edge(t, *link);
    exit_at(t, pc, EXIT_MERGE);
    *link = (*link)->next;
  }
}

/* The registers whose cell is live at `pc` on some of the edges, but not on all. */
static RegisterSet find_conditional_cells(const Frame *frame, const Edge *edges, int pc) {
  RegisterSet cells = {};
  for (int index = 0; index < frame->cell_count && is_register_live(frame, pc, frame->first_cell + index); index++)
    for (const Edge *edge = edges->next; edge; edge = edge->next)
      if (!find_cell(frame, edge->registers, index) != !find_cell(frame, edges->registers, index))
        register_set_add(&cells, index);
  return cells;
}

/* Gives every edge the same cells. Since a cell costs an allocation, an edge that has one of its own exits until it has
   been taken. */
static void unify_cells(Translator *t, int pc) {
  Frame *frame = t->frame;
  RegisterSet cells = find_conditional_cells(frame, frame->edges[pc], pc);
  if (!memcmp(&cells, &(RegisterSet){}, sizeof cells)) return;
  const Edge *edge = frame->edges[pc];
  frame->edges[pc] = nullptr;
  frame->pc = pc;
  bool is_expected = has_instruction_flag(t, FLAG_CONDITIONAL_CAPTURE);
  for (; edge; edge = edge->next) {
    follow_edge(t, edge);
    for (int index = 0; index < frame->cell_count && ir_is_reachable(t->ir); index++) {
      if (!register_set_has(&cells, index)) continue;
      if (is_expected)
        capture_register(t, index);
      else if (find_cell(frame, frame->registers, index))
        exit_at(t, pc, add_exit_detail(EXIT_SPECULATION, FLAG_CONDITIONAL_CAPTURE));
    }
    leave_by_edge(t, pc);
  }
}

void merge_edges(Translator *t, int pc) {
  Frame *frame = t->frame;
  leave_by_edge(t, pc);
  if (frame->edges[pc]) unify_cells(t, pc);
  Edge *edges = frame->edges[pc];
  if (!edges) return;
  frame->edges[pc] = nullptr;
  drop_incompatible_edges(t, edges, pc);
  if (!edges->next) {
    follow_edge(t, edges);
    return;
  }
  frame->top = edges->top;
  Phi **phis = ir_allocate_memory(t->ir, (size_t)frame->register_count * sizeof(Phi *));
  for (int index = frame->register_count; index-- > 0;) { /* the cells first, which decide what is in memory */
    bool is_live = is_register_live(frame, pc, index) && !is_register_in_memory(frame, index);
    frame->registers[index] = is_live ? find_common_operand(edges, index) : nullptr;
    if (!is_live || frame->registers[index]) continue;
    StaticType type = get_register_type(edges->registers[index]);
    for (const Edge *edge = edges; edge; edge = edge->next) {
      const Operand *operand = edge->registers[index];
      type = join_types(type, get_register_type(operand));
      if (operand && (!frame->registers[index] || operand->type.kind != TYPE_NIL)) frame->registers[index] = operand;
    }
    phis[index] = create_phi(t, type);
  }
  IrBlock *block = ir_create_block(t->ir);
  for (const Edge *edge = edges; edge; edge = edge->next) {
    ir_begin_block(t->ir, edge->block);
    write_phis(t, phis, edge->registers);
    ir_jump(t->ir, block);
  }
  ir_begin_block(t->ir, block);
  read_phis(t, phis);
}

static LoopHint *find_hint(const Translator *t, const Loop *loop, int register_index) {
  for (size_t i = 0; i < t->hints.count; i++)
    if (t->hints.items[i].loop_hash == loop->hash && t->hints.items[i].register_index == register_index)
      return &t->hints.items[i];
  return nullptr;
}

static void add_hint(Translator *t, const Loop *loop, int register_index, StaticType type) {
  LoopHint *hint = find_hint(t, loop, register_index);
  t->needs_another_attempt = true;
  if (hint)
    hint->type = can_join_types(hint->type, type) ? join_types(hint->type, type) : hint->type;
  else if (!VECTOR_APPEND(nullptr, t->hints, ((LoopHint){loop->hash, register_index, type})))
    ir_abort(t->ir, "there was no memory to compile it");
}

static Loop *push_loop(Translator *t, int header) {
  Frame *frame = t->frame;
  Loop *loop = ir_allocate_memory(t->ir, sizeof *loop);
  *loop = (Loop){frame->loop, header, frame->analysis->loop_ends[header], .hash = hash_position(t, header)};
  return frame->loop = loop;
}

uint64_t hash_position(const Translator *t, int pc) {
  const Loop *loop = t->frame->loop;
  uint64_t outer_hash = loop ? loop->hash + (loop->block != nullptr) : t->frame->path_hash;
  return (outer_hash + (uint64_t)pc + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The variable of a numeric `for` equals its internal index unless the body assigns it. One phi then serves both. */
static void share_index_phi(Frame *frame, Loop *loop) {
  Instruction last = decode_instruction(frame->proto, loop->end);
  if (last.opcode != OP_FORLOOP || get_jump_target(frame->proto, loop->end) != loop->header) return;
  RegisterSet assigned = find_assigned_registers(frame->proto, loop->header, loop->end - 1);
  int index = last.a, variable = last.a + 3;
  if (!loop->phis[variable] || register_set_has(&assigned, variable)) return;
  ASSERT(loop->phis[index]); /* no closure can capture it */
  loop->phis[variable] = loop->phis[index];
  frame->registers[variable] = frame->registers[index];
}

static void open_loop_header(Translator *t, Loop *loop) {
  Frame *frame = t->frame;
  frame->pc = loop->header;
  t->snapshot = nullptr;
  for (int index = 0; index < frame->cell_count; index++) {
    if (find_hint(t, loop, frame->first_cell + index)) capture_register(t, index);
    if (find_cell(frame, frame->registers, index)) register_set_add(&loop->cells, index);
  }
  RegisterSet assigned = find_assigned_registers(frame->proto, loop->header, loop->end);
  loop->phis = ir_allocate_memory(t->ir, (size_t)frame->register_count * sizeof(Phi *));
  for (int index = 0; index < frame->register_count; index++) {
    if (!is_register_live(frame, loop->header, index) || is_register_in_memory(frame, index)) {
      frame->registers[index] = nullptr;
    } else if (register_set_has(&assigned, index)) {
      const LoopHint *hint = find_hint(t, loop, index);
      StaticType type = get_register_type(frame->registers[index]);
      loop->phis[index] = create_phi(t, hint && can_join_types(type, hint->type) ? join_types(type, hint->type) : type);
    }
  }
  share_index_phi(frame, loop);
  write_phis(t, loop->phis, frame->registers);
  loop->block = ir_create_loop_header(t->ir);
  ir_jump(t->ir, loop->block);
  ir_begin_block(t->ir, loop->block);
  read_phis(t, loop->phis);
  t->snapshot = nullptr;
  guard_no_hook(t);
}

static void enter_loop_header(Translator *t, int header) {
  Loop *loop = t->frame->loop;
  bool is_reentered = loop && loop->header == header;
  if (!is_reentered) loop = push_loop(t, header);
  loop->is_peeled = find_hint(t, loop, -1);
  if (ir_is_reachable(t->ir) && (is_reentered || !loop->is_peeled)) open_loop_header(t, loop);
}

/* `local sum = 0` before a sum of floats is common. With one iteration peeled, the loop itself has one type. */
static bool should_peel(const Loop *loop, StaticType header_type, StaticType type) {
  enum { MAX_PEELED_INSTRUCTIONS = 80 };
  bool is_number = type.kind == TYPE_INTEGER || type.kind == TYPE_FLOAT;
  return is_number && header_type.kind != type.kind && !loop->is_peeled &&
         loop->end - loop->header <= MAX_PEELED_INSTRUCTIONS;
}

static void take_back_edge(Translator *t, const Loop *loop) {
  for (int index = 0; index < t->frame->cell_count; index++)
    if (find_cell(t->frame, t->frame->registers, index) && !register_set_has(&loop->cells, index))
      add_hint(t, loop, t->frame->first_cell + index, (StaticType){.kind = TYPE_CELL});
  for (int index = 0; index < t->frame->register_count; index++) {
    if (!loop->phis[index]) continue;
    StaticType header_type = loop->phis[index]->type, type = get_register_type(t->frame->registers[index]);
    if (!can_join_types(header_type, type)) {
      exit_at(t, loop->header, EXIT_MERGE);
      return;
    }
    if (should_peel(loop, header_type, type))
      add_hint(t, loop, -1, type);
    else if (!types_are_equal(join_types(header_type, type), header_type))
      add_hint(t, loop, index, type);
  }
  if (!t->needs_another_attempt) write_phis(t, loop->phis, t->frame->registers);
  ir_jump(t->ir, loop->block);
}

void jump_to(Translator *t, int target) {
  const Loop *loop = t->frame->loop;
  while (loop && loop->header != target) loop = loop->parent;
  if (loop && loop->block && ir_is_reachable(t->ir))
    take_back_edge(t, loop);
  else
    leave_by_edge(t, target);
}

void jump_if(Translator *t, IrValue *condition, int target) {
  int64_t holds;
  if (ir_get_constant(condition, &holds)) {
    if (holds) jump_to(t, target);
    return;
  }
  if (!ir_is_reachable(t->ir)) return;
  IrBlock *taken = ir_create_block(t->ir), *next = ir_create_block(t->ir);
  ir_branch(t->ir, condition, taken, next);
  if (target > t->frame->pc) {
    add_edge(t, target, taken);
  } else {
    ir_begin_block(t->ir, taken);
    jump_to(t, target);
  }
  ir_begin_block(t->ir, next);
}

/* Roughly the time that compiled code saves on the instruction, where a simple one counts 1. */
static int estimate_work(Opcode opcode) {
  enum { ACCESS_WORK = 6, CALL_WORK = 20 };
  if (opcode == OP_CALL || opcode == OP_TAILCALL) return CALL_WORK;
  return opcode >= OP_GETTABLE && opcode <= OP_SELF ? ACCESS_WORK : 1;
}

static void translate_at(Translator *t, int pc) {
  Frame *frame = t->frame;
  Instruction instruction = decode_instruction(frame->proto, pc);
  frame->pc = pc;
  t->snapshot = nullptr;
  t->instruction_count++;
  translate_instruction(t, instruction);
  if (!t->unit->counts_work) return;
  IrAddress work = make_address(emit_pointer(t, &t->unit->work), 0, IR_MEMORY_I64, ALIAS_COMPILER);
  ir_store(t->ir, work, emit_with_constant(t, IR_ADD, ir_load(t->ir, work), estimate_work(instruction.opcode)));
}

/* Chooses the next instruction, after `next_pc`: another case, a loop whose back edges wait, or that one itself. */
static int choose_next_instruction(Translator *t) {
  Frame *frame = t->frame;
  int pc = frame->next_pc;
  frame->indexes_upvalue = false;
  frame->protecting_register_count = 0;
  frame->replaced_register = -1;
  PendingCase *pending = frame->pending_cases;
  frame->resumed_case = pending && pc >= pending->join_pc ? pending : nullptr;
  if (frame->resumed_case) {
    leave_by_edge(t, pc);
    frame->pending_cases = pending->next;
    follow_edge(t, &pending->edge);
    return pending->pc;
  }
  while (frame->loop && pc > frame->loop->end) {
    if (frame->edges[frame->loop->header]) {
      leave_by_edge(t, pc);
      pc = frame->loop->header;
    } else {
      frame->loop = frame->loop->parent;
    }
  }
  if (pc == proto_count_instructions(frame->proto)) return NO_PC;
  if (frame->edges[pc]) merge_edges(t, pc);
  if (frame->analysis->loop_ends[pc] != NO_PC) enter_loop_header(t, pc);
  if (frame->cell_count || (!frame->parent && t->unit->key.kind == UNIT_LOOP))
    for (int index = 0; index < frame->register_count; index++)
      if (is_register_in_memory(frame, index)) frame->registers[index] = nullptr;
  return pc;
}

void translate_frame(Translator *t, int first_pc) {
  Frame *frame = t->frame;
  for (int header = 0; header < first_pc; header++)
    if (frame->analysis->loop_ends[header] >= first_pc) push_loop(t, header);
  frame->next_pc = first_pc;
  setjmp(frame->abandon_instruction);
  for (int pc; (pc = choose_next_instruction(t)) != NO_PC;) {
    frame->next_pc = pc + 1;
    if (ir_is_reachable(t->ir)) translate_at(t, pc);
  }
}
