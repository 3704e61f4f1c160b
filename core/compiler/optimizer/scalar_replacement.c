#include "compiler/optimizer/scalar_replacement.h"

#include "compiler/liveness.h"

/* Each exit lists the fields of its virtual objects, so these bound the size of its metadata. */
static constexpr uint32_t MAX_OBJECT_BYTES = 256;
static constexpr uint32_t MAX_CONTAINED_OBJECTS = 16;
static constexpr uint32_t MAX_OBJECTS_PER_EXIT = 1024;

typedef struct Field {
  struct Field *next;
  uint32_t index, offset;
  IrMemoryType type;
  bool is_loaded;
  bool is_reassigned;           /* by a second store, outside the block of the allocation, or through a phi */
  const IrValue *initial_value; /* of the first store, unless that reassigns */
} Field;

/* An allocation or a phi. Those that phis connect form a group, which escapes as a whole and has one layout. */
typedef struct Candidate {
  const IrValue *value;
  struct Candidate *representative; /* union-find */
  uint64_t visit_stamp;
  IrValue *virtual_object;                      /* its id indexes `candidates` */
  IrVariable **variables, **incoming_variables; /* by field index. The edges to a phi write the latter */

  /* Of a group's representative: */
  const IrValue *allocation; /* any, for the header and the size */
  bool escapes, has_phi;
  Field *fields;
  uint32_t field_count;
  uint32_t contained_count; /* of the earlier virtual objects that it reaches */
} Candidate;

struct IrVirtualObjects {
  IrFunction *function;
  Candidate **by_id;
  IR_ARRAY(Candidate *) candidates;
  IR_ARRAY(Candidate *) worklist;
};

/* Escape analysis */

static Candidate *get_candidate(const IrVirtualObjects *objects, const IrValue *value) {
  return ir_is_instruction(value) ? objects->by_id[value->id] : nullptr;
}

static Candidate *get_group(Candidate *candidate) {
  while (candidate && candidate->representative != candidate)
    candidate = candidate->representative = candidate->representative->representative;
  return candidate;
}

static void mark_escaping(IrVirtualObjects *objects, const IrValue *value) {
  Candidate *group = get_group(get_candidate(objects, value));
  if (!group || group->escapes) return;
  group->escapes = true;
  IR_APPEND(objects->function, objects->worklist, group);
}

static void add_candidate(IrVirtualObjects *objects, const IrValue *value) {
  IrFunction *function = objects->function;
  if (!objects->by_id) objects->by_id = IR_NEW(function, Candidate *, function->value_count);
  Candidate *candidate = objects->by_id[value->id] = IR_NEW(function, Candidate, 1);
  bool is_phi = value->opcode == IR_PHI;
  *candidate = (Candidate){value, candidate, .allocation = is_phi ? nullptr : value, .has_phi = is_phi};
  IR_APPEND(function, objects->candidates, candidate);
}

static void find_candidates(IrVirtualObjects *objects) {
  const IrBlockArray *blocks = &objects->function->blocks;
  for (uint32_t i = 0; i < blocks->count; i++)
    for (const IrValue *value = blocks->items[i]->first; value; value = value->next)
      if (value->opcode == IR_ALLOCATE && ir_is_constant(value->operands[0]) &&
          value->operands[0]->immediate <= MAX_OBJECT_BYTES)
        add_candidate(objects, value);
  for (uint32_t i = 0; i < blocks->count && objects->candidates.count; i++)
    for (const IrValue *phi = blocks->items[i]->phis; phi; phi = phi->next)
      if (phi->type == IR_REF) add_candidate(objects, phi);
}

/* No group has a field yet, so an escape has nothing to propagate to. */
static void unite_groups(Candidate *group, Candidate *other) {
  if (other && other != group) {
    other->representative = group;
    if (!group->allocation) group->allocation = other->allocation;
  }
  const IrValue *a = group->allocation, *b = other ? other->allocation : nullptr;
  group->escapes |=
      !other || other->escapes || (b && (a->immediate != b->immediate || a->operands[0] != b->operands[0]));
}

static void form_groups(IrVirtualObjects *objects) {
  for (uint32_t i = 0; i < objects->candidates.count; i++) {
    Candidate *candidate = objects->candidates.items[i];
    for (uint32_t j = 0; candidate->value->opcode == IR_PHI && j < candidate->value->operand_count; j++)
      unite_groups(get_group(candidate), get_group(get_candidate(objects, candidate->value->operands[j])));
  }
}

/* Returns nullptr if `access` is not to exactly one field. */
static Field *find_field(IrFunction *function, Candidate *group, const IrValue *access) {
  int64_t offset = access->immediate, end = offset + ir_get_memory_bytes(access->memory_type);
  if (access->operands[1] || offset < (int64_t)sizeof(Object) || end > group->allocation->operands[0]->immediate)
    return nullptr;
  for (Field *field = group->fields; field; field = field->next)
    if (field->offset < end && offset < field->offset + ir_get_memory_bytes(field->type))
      return field->offset == offset && field->type == access->memory_type ? field : nullptr;
  Field *field = IR_NEW(function, Field, 1);
  *field = (Field){group->fields, group->field_count++, (uint32_t)offset, access->memory_type,
                   .is_reassigned = group->has_phi};
  return group->fields = field;
}

static void analyze_access(IrVirtualObjects *objects, const IrValue *access) {
  Candidate *group = get_group(get_candidate(objects, access->operands[0]));
  Field *field = group && !group->escapes ? find_field(objects->function, group, access) : nullptr;
  if (!field) mark_escaping(objects, access->operands[0]);
  if (access->opcode == IR_LOAD) {
    if (field) field->is_loaded = true;
  } else if (field && !field->initial_value && access->block == group->allocation->block) {
    field->initial_value = access->operands[2];
  } else {
    if (field) field->is_reassigned = true;
    mark_escaping(objects, access->operands[2]);
  }
}

static void analyze_instruction(IrVirtualObjects *objects, const IrValue *value) {
  if (value->opcode == IR_LOAD || value->opcode == IR_STORE) {
    analyze_access(objects, value);
  } else if (value->opcode != IR_WRITE_BARRIER && value->opcode != IR_SHAPE) {
    /* A comparison of a virtual object folds. */
    for (uint32_t i = ir_has_flag(value, IR_CONDITIONAL) ? 2 : 0; i < value->operand_count; i++)
      mark_escaping(objects, value->operands[i]);
  }
}

/* An object that is stored in another stays virtual only if the field's variable can never be a phi of it, no phi takes
   it over, and no load yields it: load elimination has removed those that it could. */
static void analyze_containment(IrVirtualObjects *objects, Candidate *container) {
  for (const Field *field = container->fields; field; field = field->next) {
    const Candidate *contained = get_group(get_candidate(objects, field->initial_value));
    if (!contained || contained->escapes) continue;
    uint32_t count = container->contained_count + contained->contained_count + 1;
    if (field->is_loaded || field->is_reassigned || contained->has_phi || count > MAX_CONTAINED_OBJECTS)
      mark_escaping(objects, field->initial_value);
    else
      container->contained_count = count;
  }
}

static void stamp_live_in(IrVirtualObjects *objects, const IrLiveness *liveness, const IrBlock *block, uint64_t stamp) {
  const IrValueArray *live_in = &liveness->blocks[block->index].live_in;
  for (uint32_t i = 0; i < live_in->count; i++)
    if (objects->by_id[live_in->items[i]->id]) objects->by_id[live_in->items[i]->id]->visit_stamp = stamp;
}

/* The input of a phi escapes if it stays live, or if it is also the input of another phi. */
static void analyze_edge(IrVirtualObjects *objects, const IrLiveness *liveness, const IrBlock *block, uint32_t index) {
  uint64_t stamp = ir_create_stamp(objects->function);
  stamp_live_in(objects, liveness, block, stamp);
  for (const IrLoop *loop = block->loop; loop; loop = loop->parent)
    stamp_live_in(objects, liveness, loop->header, stamp);
  for (const IrValue *phi = block->phis; phi; phi = phi->next) {
    Candidate *input = get_candidate(objects, phi->operands[index]);
    if (input && input->visit_stamp == stamp) mark_escaping(objects, phi);
    if (input) input->visit_stamp = stamp;
  }
}

static void analyze_phis(IrVirtualObjects *objects) {
  IrLiveness liveness = {};
  const IrBlock *analyzed_block = nullptr;
  for (uint32_t i = 0; i < objects->candidates.count; i++) {
    const IrValue *phi = objects->candidates.items[i]->value;
    if (phi->opcode != IR_PHI || phi->block == analyzed_block || get_group(objects->candidates.items[i])->escapes)
      continue;
    if (!analyzed_block) liveness = ir_analyze_liveness(objects->function);
    analyzed_block = phi->block;
    for (uint32_t j = 0; j < phi->operand_count; j++) analyze_edge(objects, &liveness, phi->block, j);
  }
}

static void analyze_escapes(IrVirtualObjects *objects) {
  const IrBlockArray *blocks = &objects->function->blocks;
  form_groups(objects);
  for (uint32_t i = 0; i < blocks->count; i++)
    for (const IrValue *value = blocks->items[i]->first; value; value = value->next)
      analyze_instruction(objects, value);
  for (uint32_t i = 0; i < objects->candidates.count; i++) analyze_containment(objects, objects->candidates.items[i]);
  analyze_phis(objects);
  while (objects->worklist.count)
    for (const Field *field = objects->worklist.items[--objects->worklist.count]->fields; field; field = field->next)
      mark_escaping(objects, field->initial_value);
}

/* Scalar replacement */

static IrVariable **create_variables(IrFunction *function, const Candidate *group) {
  IrVariable **variables = IR_NEW(function, IrVariable *, group->field_count);
  for (const Field *field = group->fields; field; field = field->next) {
    variables[field->index] = ir_create_variable(function, ir_get_loaded_type(field->type));
    variables[field->index]->is_loop_invariant = !field->is_reassigned;
  }
  return variables;
}

IrVirtualObjects *ir_find_virtual_objects(IrFunction *function) {
  IrVirtualObjects *objects = IR_NEW(function, IrVirtualObjects, 1), *result = nullptr;
  objects->function = function;
  find_candidates(objects);
  if (objects->candidates.count) analyze_escapes(objects);
  for (uint32_t i = 0; i < objects->candidates.count; i++) {
    Candidate *candidate = objects->candidates.items[i], *group = get_group(candidate);
    if (group->escapes) continue;
    candidate->virtual_object = ir_create_value(
        function, &(IrValue){IR_VIRTUAL_OBJECT, IR_REF, .id = i, .immediate = group->allocation->immediate});
    candidate->variables = create_variables(function, group);
    if (candidate->value->opcode == IR_PHI) candidate->incoming_variables = create_variables(function, group);
    result = objects;
  }
  return result;
}

/* Without `sources`, it writes zeroes. */
static void copy_fields(IrFunction *function, Candidate *candidate, IrVariable **destinations, IrVariable **sources) {
  for (uint32_t i = 0; i < get_group(candidate)->field_count; i++)
    ir_write_variable(function, destinations[i],
                      sources ? ir_read_variable(function, sources[i])
                              : ir_create_constant(function, destinations[i]->type, 0));
}

IrValue *ir_begin_virtual_object(IrVirtualObjects *objects, const IrValue *old) {
  Candidate *candidate = objects ? get_candidate(objects, old) : nullptr;
  if (!candidate || !candidate->virtual_object) return nullptr;
  copy_fields(objects->function, candidate, candidate->variables, candidate->incoming_variables);
  return candidate->virtual_object;
}

void ir_pass_virtual_object(IrVirtualObjects *objects, const IrValue *old_phi, const IrValue *input) {
  Candidate *candidate = get_candidate(objects, old_phi);
  copy_fields(objects->function, candidate, candidate->incoming_variables,
              objects->candidates.items[input->id]->variables);
}

IrValue *ir_access_virtual_object(IrVirtualObjects *objects, const IrValue *access) {
  if (access->opcode == IR_WRITE_BARRIER) return nullptr;
  IrFunction *function = objects->function;
  Candidate *candidate = objects->candidates.items[access->operands[0]->id];
  IrVariable *variable = candidate->variables[find_field(function, get_group(candidate), access)->index];
  if (access->opcode == IR_LOAD) return ir_read_variable(function, variable);
  ir_write_variable(function, variable, ir_convert_stored_value(function, access->memory_type, access->operands[2]));
  return nullptr;
}

static void push_virtual_objects(IrVirtualObjects *objects, const IrSnapshot *snapshot, uint64_t stamp) {
  for (uint32_t i = 0; i < snapshot->value_count; i++) {
    const IrValue *value = snapshot->values[i];
    if (!value || value->opcode != IR_VIRTUAL_OBJECT) continue;
    Candidate *candidate = objects->candidates.items[value->id];
    if (candidate->visit_stamp != stamp) IR_APPEND(objects->function, objects->worklist, candidate);
    candidate->visit_stamp = stamp;
  }
}

static IrSnapshot *capture_object(IrFunction *function, Candidate *candidate, IrSnapshot *parent) {
  const Candidate *group = get_group(candidate);
  IrSnapshot *state = ir_create_snapshot(function, nullptr, (uint64_t)group->allocation->immediate, nullptr,
                                         1 + 2 * group->field_count);
  state->parent = parent;
  state->virtual_object = candidate->virtual_object;
  IrValue **value = state->values;
  *value++ = group->allocation->operands[0];
  for (const Field *field = group->fields; field; field = field->next) {
    *value++ = ir_i64(function, field->offset << 8 | field->type);
    *value++ = ir_read_variable(function, candidate->variables[field->index]);
  }
  return state;
}

IrSnapshot *ir_capture_virtual_objects(IrVirtualObjects *objects, IrSnapshot *snapshot) {
  uint64_t stamp = ir_create_stamp(objects->function);
  for (const IrSnapshot *frame = snapshot; frame; frame = frame->parent) push_virtual_objects(objects, frame, stamp);
  for (uint32_t count = 0; objects->worklist.count; count++) {
    if (count == MAX_OBJECTS_PER_EXIT)
      ir_abort(objects->function, "an exit refers to more than %u eliminated objects", MAX_OBJECTS_PER_EXIT);
    snapshot = capture_object(objects->function, objects->worklist.items[--objects->worklist.count], snapshot);
    push_virtual_objects(objects, snapshot, stamp);
  }
  return snapshot;
}
