/* The pipeline, and the runtime's registry of installed code. */
#include "compiler/backend/schedule.h"

#include <stdlib.h>

#if !IR_HAS_MACHINE
const IrMachine *ir_get_machine() { return nullptr; }
#endif

/* Everything that ir_compile frees after a failure. */
typedef struct Compilation {
  IrFunction function;
  Assembler assembler;
  IrCode *code;
} Compilation;

/* The number of codes that start at or below `address`. */
static size_t count_codes_up_to(const IrRuntime *runtime, const void *address) {
  size_t low = 0, high = runtime->codes.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if ((uintptr_t)runtime->codes.items[middle]->block.entry <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

IrCode *ir_find_code(const IrRuntime *runtime, const void *address) {
  size_t count = count_codes_up_to(runtime, address);
  IrCode *code = count ? runtime->codes.items[count - 1] : nullptr;
  return code && (uintptr_t)address - (uintptr_t)code->block.entry < code->block.bytes ? code : nullptr;
}

static void register_code(IrRuntime *runtime, IrCode *code) {
  size_t index = count_codes_up_to(runtime, code->block.entry);
  memmove(&runtime->codes.items[index + 1], &runtime->codes.items[index],
          (runtime->codes.count++ - index) * sizeof(IrCode *));
  runtime->codes.items[index] = code;
}

/* Copies `bytes` to `*cursor`, which it advances, and returns the copy. */
static void *copy_table(char **cursor, const void *items, size_t bytes) {
  if (bytes) memcpy(*cursor, items, bytes);
  *cursor += bytes;
  return *cursor - bytes;
}

static void save_tables(IrFunction *function, const IrSchedule *schedule, IrCode *code) {
  size_t frame_bytes = schedule->frames.count * sizeof(IrFrameRecord);
  size_t site_bytes = schedule->sites.count * sizeof(IrSite);
  size_t location_bytes = schedule->locations.count * sizeof(IrLocation);
  code->table_bytes = function->constants.count * sizeof(int64_t) + frame_bytes + site_bytes + location_bytes;
  char *cursor = code->tables = malloc(code->table_bytes);
  if (!cursor) ir_abort_out_of_memory(function);
  code->constants = code->tables;
  for (uint32_t i = 0; i < function->constants.count; i++)
    copy_table(&cursor, &function->constants.items[i]->immediate, sizeof(int64_t));
  code->frames = copy_table(&cursor, schedule->frames.items, frame_bytes);
  code->sites = copy_table(&cursor, schedule->sites.items, site_bytes);
  code->site_count = schedule->sites.count;
  code->locations = copy_table(&cursor, schedule->locations.items, location_bytes);
}

static void build_graph(IrFunction *function, IrBuildFunction *build, void *context) {
  const IrOptions *options = function->options;
  ir_begin_graph(function);
  build(function, context);
  ir_finish_graph(function);
  if (options->dump) ir_dump_graph(function, "as built", options->dump);
  if (options->skips_optimizer) return;
  ir_optimize(function);
  if (options->dump) ir_dump_graph(function, "optimized", options->dump);
}

static void run_pipeline(Compilation *compilation, IrBuildFunction *build, void *context) {
  IrFunction *function = &compilation->function;
  const IrMachine *machine = ir_get_machine();
  if (!machine) ir_abort(function, "the compiler does not support this processor");
  build_graph(function, build, context);
  IrSchedule schedule = ir_allocate_registers(function, machine);

  IrCode *code = compilation->code = malloc(sizeof *code);
  if (!code) ir_abort_out_of_memory(function);
  *code = (IrCode){ir_handle_trap, function->runtime, machine, .owner = function->options->owner};
  ir_emit_code(function, &schedule, code, &compilation->assembler);
  save_tables(function, &schedule, code);
  if (!VECTOR_RESERVE(nullptr, function->runtime->codes, function->runtime->codes.count + 1))
    ir_abort_out_of_memory(function);
  const char *failure_reason =
      code_cache_install(function->runtime->code_cache, &compilation->assembler, function->options->name, &code->block);
  if (failure_reason) ir_abort(function, "%s", failure_reason);
  register_code(function->runtime, code);
}

/* Separate from ir_compile, so that `compilation` is not a local of the function that calls setjmp. */
[[gnu::noinline]] static void run_protected(Compilation *compilation, IrBuildFunction *build, void *context) {
  if (!setjmp(compilation->function.failure_target)) run_pipeline(compilation, build, context);
}

static void release_code(IrCode *code) {
  code_cache_release(code->runtime->code_cache, code->block);
  free(code->tables);
  free(code);
}

Status ir_compile(IrRuntime *runtime, const IrOptions *options, IrBuildFunction *build, void *context, Error *error,
                  IrCode **code) {
  Compilation compilation = {
      .function = {.runtime = runtime, .options = options, .error = error, .constant_map = EMPTY_HASH_MAP}};
  run_protected(&compilation, build, context);
  Status status = compilation.function.status;
  ir_free_arena(&compilation.function);
  assembler_destroy(&compilation.assembler);
  if (status != ALBEDO_OK && compilation.code) release_code(compilation.code);
  *code = status == ALBEDO_OK ? compilation.code : nullptr;
  return status;
}

void ir_free_code(IrCode *code) {
  ASSERT(!ir_code_is_active(code));
  IrRuntime *runtime = code->runtime;
  size_t next_index = count_codes_up_to(runtime, code->block.entry);
  memmove(&runtime->codes.items[next_index - 1], &runtime->codes.items[next_index],
          (runtime->codes.count-- - next_index) * sizeof(IrCode *));
  release_code(code);
}

void ir_destroy_runtime(IrRuntime *runtime) {
  while (runtime->codes.count) release_code(runtime->codes.items[--runtime->codes.count]);
  VECTOR_FREE(nullptr, runtime->codes);
}

void *ir_get_entry(const IrCode *code) { return code->block.entry; }
void *ir_get_owner(const IrCode *code) { return code->owner; }
size_t ir_get_code_bytes(const IrCode *code) { return code->block.bytes; }
size_t ir_get_metadata_bytes(const IrCode *code) { return sizeof *code + code->table_bytes; }
