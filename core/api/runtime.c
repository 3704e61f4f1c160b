/* albedo.h: the lifecycle, the options and the statistics of a runtime. */
#include "api/class_data.h"
#include "invoke/value_array_convention.h"
#include "runtime/churn.h"
#include "runtime/options.h"

#include <stdio.h>
#include <sys/mman.h>

static constexpr size_t LOCALS_BYTES = (MAX_LOCALS + LOCALS_RESERVE) * sizeof(Object *);

static Status open_runtime(const albedo_options *options, Error *error, Runtime **opened) {
  Runtime *runtime;
  TRY(runtime_open(options, sizeof(CRuntime), error, &runtime));
  void *locals =
      mmap(nullptr, LOCALS_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (locals == MAP_FAILED) {
    runtime_close(runtime);
    return SET_NO_MEMORY_ERROR(error);
  }
  runtime->locals = runtime->locals_top = locals;
  runtime->universe.hooks.find = api_find_class;
  runtime->universe.hooks.fill = class_data_store_initial_values;
  runtime->universe.hooks.initialize = class_data_run_initializer;
  runtime->universe.hooks.generate_bodies = api_generate_bodies;
  runtime->universe.hooks.construct_constant = api_construct_constant;
  runtime->call_runtime.convention =
      create_value_array_convention(&runtime->call_runtime, &get_c_runtime(runtime)->error_number, api_enter_generic);
  *opened = runtime;
  return ALBEDO_OK;
}

albedo_options albedo_default_options() { return options_get_defaults(); }

Status albedo_open(const albedo_options *options, Runtime **runtime, char *message, size_t message_bytes) {
  albedo_options defaults = albedo_default_options();
  Error error;
  Status status = open_runtime(options ? options : &defaults, &error, runtime);
  if (status && message) snprintf(message, message_bytes, "%s", error.message);
  return status;
}

void albedo_close(Runtime *runtime) {
  if (!runtime) return;
  ASSERT(!runtime->call_runtime.calls.innermost && !get_c_runtime(runtime)->initializing_class);
  munmap(runtime->locals, LOCALS_BYTES);
  VECTOR_FREE(&runtime->universe.memory, get_c_runtime(runtime)->handles.free_slots);
  VECTOR_FREE(&runtime->universe.memory, get_c_runtime(runtime)->handles.blocks);
  runtime_close(runtime);
}

albedo_options albedo_get_options(const Runtime *runtime) { return runtime->universe.options; }
Status albedo_set_options(Runtime *runtime, const albedo_options *options) {
  return runtime_configure(runtime, options);
}
const char *albedo_message(const Runtime *runtime) { return runtime->universe.error.message; }
const char *albedo_status_name(Status status) { return get_status_name(status); }
albedo_stats albedo_get_stats(const Runtime *runtime) { return runtime_get_stats(runtime); }
Status albedo_verify(Runtime *runtime) { return runtime_verify(runtime); }
Status albedo_churn(Runtime *runtime, uint64_t bytes) { return runtime_churn(runtime, bytes, 0); }
int albedo_errno(const Runtime *runtime) { return ((const CRuntime *)runtime)->error_number; }
