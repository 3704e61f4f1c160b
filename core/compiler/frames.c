/* Inspects compiled frames at run time: handles traps, decodes exits, and walks the stack for the collector. */
#include "compiler/code.h"

/* What a trap adds to its anchor. */
typedef struct IrTrap {
  uint64_t *registers;
  IrExitValue *exit_values;
  uint32_t exit_value_count;
} IrTrap;

typedef struct CompiledFrame {
  IrCode *code; /* nullptr beyond the outermost frame of an anchor */
  char *frame_pointer;
  const char *return_address; /* in `code` */
  uint64_t *registers;        /* nullptr unless the frame is at a trap */
} CompiledFrame;

static const IrSite *find_site(const CompiledFrame *frame) {
  uint32_t offset = (uint32_t)(frame->return_address - (const char *)frame->code->block.entry);
  const IrSite *first = frame->code->sites;
  for (uint32_t count = frame->code->site_count; count > 1; count -= count / 2)
    if (first[count / 2].return_offset <= offset) first += count / 2;
  ASSERT(first->return_offset == offset);
  return first;
}

static void *get_address(const CompiledFrame *frame, IrLocation location) {
  ASSERT(location.kind == IR_IN_FRAME || (location.kind == IR_IN_REGISTER && frame->registers));
  return location.kind == IR_IN_FRAME ? (void *)(frame->frame_pointer + location.index)
                                      : &frame->registers[location.index];
}

static int64_t read_location(const CompiledFrame *frame, IrLocation location) {
  if (location.kind == IR_IN_CONSTANT) return frame->code->constants[location.index];
  int64_t bits = 0;
  if (location.kind != IR_NOWHERE) memcpy(&bits, get_address(frame, location), sizeof bits);
  return bits;
}

/* Lets an object in the old generation be initialized without write barriers. */
static void mark_object_cards(const IrRuntime *runtime, const Object *object, size_t bytes) {
  uintptr_t start = (uintptr_t)object;
  if (start - (uintptr_t)runtime->heap.young_start < runtime->heap.young_bytes) return;
  uintptr_t last_card = (start + bytes - 1) >> runtime->heap.card_shift;
  for (uintptr_t card = start >> runtime->heap.card_shift; card <= last_card; card++)
    runtime->mark_card(runtime->context, card);
}

static void handle_allocation(const CompiledFrame *frame, const IrSite *site) {
  const IrRuntime *runtime = frame->code->runtime;
  const IrLocation *operands = &frame->code->locations[site->first_root + site->root_count];
  size_t bytes = (size_t)read_location(frame, operands[1]);
  Object *object = runtime->allocate(runtime->context, (uint64_t)read_location(frame, operands[2]), bytes, true);
  if (object && site->elides_barriers) mark_object_cards(runtime, object, bytes);
  frame->registers[operands[0].index] = (uintptr_t)object;
}

/* The decoding of one exit. The records of its virtual objects precede those of its frames in the parent chain. */
typedef struct ExitDecoder {
  const CompiledFrame *frame;
  const IrFrameRecord *first_record;
  Object **objects; /* in the order of their records */
  uint32_t object_count;
} ExitDecoder;

static const IrFrameRecord *get_parent_record(const IrCode *code, const IrFrameRecord *record) {
  return record->parent_index == IR_NO_INDEX ? nullptr : &code->frames[record->parent_index];
}

static IrExitValue decode_value(const ExitDecoder *decoder, const IrFrameRecord *record, uint32_t index) {
  const IrCode *code = decoder->frame->code;
  IrLocation location = code->locations[record->first_location + index];
  if (location.kind != IR_IN_OBJECT)
    return (IrExitValue){location.type, .i64 = read_location(decoder->frame, location)};
  Object *object = nullptr;
  record = decoder->first_record;
  for (uint32_t i = 0; i < decoder->object_count && !object; i++, record = get_parent_record(code, record))
    if (record->object_id == (uint32_t)location.index) object = decoder->objects[i];
  return (IrExitValue){IR_REF, .reference = object};
}

static void store_field(char *address, IrMemoryType type, IrExitValue value) {
  float narrow = (float)value.f64;
  /* Both processors are little-endian, so a prefix of the bytes is the truncated integer. */
  memcpy(address, type == IR_MEMORY_F32 ? (void *)&narrow : &value.i64, ir_get_memory_bytes(type));
}

static void initialize_object(const ExitDecoder *decoder, const IrFrameRecord *record, Object *object) {
  bool has_references = false;
  for (uint32_t i = 1; i < record->location_count; i += 2) {
    int64_t field = decode_value(decoder, record, i).i64;
    IrMemoryType type = field & UINT8_MAX;
    store_field((char *)object + (field >> 8), type, decode_value(decoder, record, i + 1));
    has_references |= type == IR_MEMORY_REF;
  }
  if (has_references) mark_object_cards(decoder->frame->code->runtime, object, decode_value(decoder, record, 0).i64);
}

/* Returns false if an object could not be allocated. Nothing collects meanwhile. */
static bool materialize_objects(const ExitDecoder *decoder) {
  const IrCode *code = decoder->frame->code;
  const IrFrameRecord *record = decoder->first_record;
  for (uint32_t i = 0; i < decoder->object_count; i++, record = get_parent_record(code, record))
    decoder->objects[i] =
        code->runtime->allocate(code->runtime->context, record->tag, decode_value(decoder, record, 0).i64, false);
  bool is_complete = true;
  record = decoder->first_record;
  for (uint32_t i = 0; i < decoder->object_count; i++, record = get_parent_record(code, record))
    if (decoder->objects[i])
      initialize_object(decoder, record, decoder->objects[i]);
    else
      is_complete = false;
  return is_complete;
}

static void handle_exit(const CompiledFrame *frame, const IrSite *site, IrTrap *trap) {
  IrCode *code = frame->code;
  const IrFrameRecord *first_record = &code->frames[site->frame_index];
  uint32_t object_count = 0, frame_count = 0, value_count = 0;
  for (const IrFrameRecord *record = first_record; record; record = get_parent_record(code, record)) {
    bool is_frame = record->object_id == IR_NO_INDEX;
    object_count += !is_frame;
    frame_count += is_frame;
    value_count += is_frame ? record->location_count : 0;
  }
  Object *objects[object_count + 1] = {};
  IrExitFrame frames[frame_count + 1];
  IrExitValue values[value_count + 1];
  ExitDecoder decoder = {frame, first_record, objects, object_count};
  uint64_t *status = &frame->registers[code->machine->status_register];
  IrExit exit = {
      code,        site->reason, site->kind == IR_SITE_CALLEE_EXIT ? *status : 0, !materialize_objects(&decoder),
      frame_count, frames};
  trap->exit_values = values;
  for (const IrFrameRecord *record = first_record; frame_count; record = get_parent_record(code, record)) {
    if (record->object_id != IR_NO_INDEX) continue;
    frames[--frame_count] = (IrExitFrame){record->tag, record->location_count, &values[trap->exit_value_count]};
    for (uint32_t i = 0; i < record->location_count; i++)
      values[trap->exit_value_count++] = decode_value(&decoder, record, i);
  }
  *status = code->runtime->handle_exit(code->runtime->context, &exit);
  ASSERT(*status);
  *trap = (IrTrap){};
}

void ir_handle_trap(IrCode *code, uint64_t *registers, const char *return_address, char *frame_pointer) {
  IrRuntime *runtime = code->runtime;
  CompiledFrame frame = {code, frame_pointer, return_address, registers};
  const IrSite *site = find_site(&frame);
  IrTrap trap = {.registers = registers};
  IrAnchor anchor = {runtime->anchor, frame_pointer, return_address, &trap};
  runtime->anchor = &anchor;
  if (site->kind == IR_SITE_CARD)
    runtime->mark_card(runtime->context, registers[site->card_register]);
  else if (site->kind == IR_SITE_ALLOCATION)
    handle_allocation(&frame, site);
  else
    handle_exit(&frame, site, &trap);
  runtime->anchor = anchor.previous;
}

static CompiledFrame get_anchored_frame(const IrRuntime *runtime, const IrAnchor *anchor) {
  return (CompiledFrame){ir_find_code(runtime, anchor->return_address), anchor->frame_pointer, anchor->return_address,
                         anchor->trap ? anchor->trap->registers : nullptr};
}

static CompiledFrame get_caller_frame(const CompiledFrame *frame) {
  char *const *record = (char *const *)frame->frame_pointer;
  return (CompiledFrame){ir_find_code(frame->code->runtime, record[1]), record[0], record[1], nullptr};
}

bool ir_code_is_active(const IrCode *code) {
  for (const IrAnchor *anchor = code->runtime->anchor; anchor; anchor = anchor->previous)
    for (CompiledFrame frame = get_anchored_frame(code->runtime, anchor); frame.code; frame = get_caller_frame(&frame))
      if (frame.code == code) return true;
  return false;
}

void ir_visit_roots(IrRuntime *runtime, void (*visit)(void *context, Object **slot), void *context) {
  for (const IrAnchor *anchor = runtime->anchor; anchor; anchor = anchor->previous) {
    for (uint32_t i = 0; anchor->trap && i < anchor->trap->exit_value_count; i++)
      if (anchor->trap->exit_values[i].type == IR_REF) visit(context, &anchor->trap->exit_values[i].reference);
    for (CompiledFrame frame = get_anchored_frame(runtime, anchor); frame.code; frame = get_caller_frame(&frame)) {
      const IrSite *site = find_site(&frame);
      if (site->kind != IR_SITE_CALL && site->kind != IR_SITE_ALLOCATION) continue;
      for (uint32_t i = 0; i < site->root_count; i++)
        visit(context, get_address(&frame, frame.code->locations[site->first_root + i]));
    }
  }
}
