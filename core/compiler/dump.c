/* Prints a finished graph. */
#include "compiler/graph.h"

#include <inttypes.h>

static const char *const TYPE_NAMES[] = {"", "i64", "f64", "ref"};
static const char *const CONDITION_NAMES[] = {"eq", "ne", "lt", "not_lt", "le", "not_le", "below", "not_below"};
static const char *const MEMORY_TYPE_NAMES[] = {"i8", "u8", "i16", "u16", "i32", "u32", "i64", "f32", "f64", "ref"};

static void print_operand(FILE *output, const IrValue *value) {
  if (!value) {
    fputs(" _", output);
  } else if (!ir_is_constant(value)) {
    fprintf(output, " %s%u", value->opcode == IR_VIRTUAL_OBJECT ? "object" : "v", value->id);
  } else if (value->type == IR_F64) {
    double number;
    memcpy(&number, &value->immediate, sizeof number);
    fprintf(output, " %.17gf", number);
  } else if (value->type == IR_REF) {
    fputs(" null", output);
  } else {
    fprintf(output, value->immediate == (int32_t)value->immediate ? " %" PRId64 : " %#" PRIx64, value->immediate);
  }
}

static void print_snapshot(FILE *output, const IrSnapshot *snapshot) {
  for (; snapshot; snapshot = snapshot->parent) {
    if (snapshot->virtual_object) print_operand(output, snapshot->virtual_object);
    fputs(" [", output);
    for (uint32_t i = 0; i < snapshot->value_count; i++) print_operand(output, snapshot->values[i]);
    fputs(" ]", output);
  }
}

static void print_instruction(FILE *output, const IrValue *value) {
  int width = value->type == IR_VOID ? 0 : fprintf(output, "  %s v%u =", TYPE_NAMES[value->type], value->id);
  fprintf(output, "%*s %s", width < 13 ? 13 - width : 0, "", IR_OPCODE_INFO[value->opcode].name);
  if (ir_has_flag(value, IR_CONDITIONAL)) fprintf(output, ".%s", CONDITION_NAMES[value->condition]);
  if (ir_has_flag(value, IR_MEMORY) || value->opcode == IR_EXTEND)
    fprintf(output, ".%s", MEMORY_TYPE_NAMES[value->memory_type]);
  for (uint32_t i = 0; i < value->operand_count; i++) print_operand(output, value->operands[i]);
  if (ir_has_flag(value, IR_MEMORY))
    fprintf(output, " scale=%d offset=%" PRId64 " alias=%d", 1 << value->scale_shift, value->immediate, value->alias);
  else if (value->immediate)
    fprintf(output, " %s=%#" PRIx64, ir_get_written_classes(value) ? "writes" : "immediate", value->immediate);
  if (value->snapshot) fprintf(output, " reason=%u", value->reason);
  print_snapshot(output, value->snapshot);
  if (ir_has_flag(value, IR_TERMINATOR))
    for (uint32_t i = 0; i < value->block->successor_count; i++)
      fprintf(output, " b%u", value->block->successors[i]->index);
  fputc('\n', output);
}

void ir_dump_graph(const IrFunction *function, const char *title, FILE *output) {
  fprintf(output, "%s, %s:\n", function->options->name, title);
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    const IrBlock *block = function->blocks.items[i];
    fprintf(output, "b%u:%s", i, block->is_cold ? " cold" : "");
    if (block->loop) fprintf(output, " loop=b%u", block->loop->header->index);
    for (uint32_t j = 0; j < block->predecessors.count; j++)
      fprintf(output, "%s b%u", j ? "" : " from", block->predecessors.items[j]->index);
    fputc('\n', output);
    for (const IrValue *phi = block->phis; phi; phi = phi->next) print_instruction(output, phi);
    for (const IrValue *value = block->first; value; value = value->next) print_instruction(output, value);
  }
}
