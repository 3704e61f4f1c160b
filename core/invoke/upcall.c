#include "invoke/upcall.h"

#include "ffi/ffi_signature.h"
#include "ffi/library_symbols.h"

#include <stdio.h>

/* A handler gets whole words, as from a generated entry. */
static RawValue extend_sign(const ffi_type *type, RawValue word) {
  switch (type->type) {
  case FFI_TYPE_SINT8: return raw_value_load(SCALAR_I8, &word);
  case FFI_TYPE_SINT16: return raw_value_load(SCALAR_I16, &word);
  case FFI_TYPE_SINT32: return raw_value_load(SCALAR_I32, &word);
  default: return word;
  }
}

static void enter_from_libffi(ffi_cif *cif, void *result, void **addresses, void *data) {
  Upcall *callback = data;
  RawValue arguments[cif->nargs + 1];
  for (unsigned i = 0; i < cif->nargs; i++) {
    arguments[i] = (RawValue){.pointer = addresses[i]};
    if (cif->arg_types[i]->type == FFI_TYPE_STRUCT) continue;
    arguments[i].bits = 0;
    memcpy(&arguments[i], addresses[i], cif->arg_types[i]->size);
    arguments[i] = extend_sign(cif->arg_types[i], arguments[i]);
  }
  RawValue word = {.bits = callback->handler(callback, arguments)};
  const ffi_type *type = cif->rtype;
  if (type->type == FFI_TYPE_STRUCT && word.pointer)
    memmove(result, word.pointer, type->size);
  else if (type->type == FFI_TYPE_STRUCT)
    memset(result, 0, type->size);
  else if (type->type != FFI_TYPE_VOID) /* libffi expects a narrow integer as a whole ffi_arg */
    memcpy(result, &word, type->type == FFI_TYPE_FLOAT ? sizeof(float) : sizeof word);
}

static bool try_generate_entry(CallRuntime *call_runtime, Upcall *callback, const Method *method, bool takes_receiver) {
  uint8_t parameters[MAX_PARAMETERS + 1] = {SCALAR_POINTER};
  unsigned count = takes_receiver;
  bool has_struct = is_struct_by_value(&method->member.type);
  for (unsigned i = 0; i < method->parameter_count; i++) {
    has_struct |= is_struct_by_value(&method->parameters[i]);
    parameters[count++] = (uint8_t)get_c_scalar(&method->parameters[i], false);
  }
  StubSignature signature = {false, false, count, count, parameters, get_c_scalar(&method->member.type, false)};
  if (has_struct || call_runtime->loader_graph->universe.options.inflation_threshold == ALBEDO_NEVER ||
      stub_generate_callback(call_runtime->code, callback->name, &signature, callback->handler, callback,
                             &callback->code))
    return false;
  callback->entry = (albedo_function)callback->code.entry;
  return true;
}

static Status create_entry(CallRuntime *call_runtime, Upcall *callback, bool takes_receiver) {
  if (try_generate_entry(call_runtime, callback, callback->method, takes_receiver)) return ALBEDO_OK;
  TRY(ffi_signature_create(callback->method, takes_receiver, (ffi_cif **)&callback->ffi_signature));
  void *entry;
  callback->closure = ffi_closure_alloc(sizeof(ffi_closure), &entry);
  if (!callback->closure ||
      ffi_prep_closure_loc(callback->closure, callback->ffi_signature, enter_from_libffi, callback, entry) != FFI_OK)
    return SET_ERROR(&call_runtime->loader_graph->universe, ALBEDO_UNSUPPORTED,
                     "the system gives no executable memory for a pointer to %s", callback->name);
  callback->entry = (albedo_function)entry;
  return ALBEDO_OK;
}

/* Adds `callback` to the list that its `open_count` selects. */
static void link_callback(Upcall *callback) {
  CallbackSet *set = callback->set;
  callback->link = callback->open_count ? &set->open : &set->closed;
  callback->next = *callback->link;
  if (callback->next) callback->next->link = &callback->next;
  *callback->link = callback;
  set->closed_count += !callback->open_count;
}

static void unlink_callback(Upcall *callback) {
  *callback->link = callback->next;
  if (callback->next) callback->next->link = callback->link;
  callback->set->closed_count -= !callback->open_count;
}

static void free_callback(Upcall *callback) {
  CallRuntime *call_runtime = callback->set->call_runtime;
  ASSERT(!callback->was_called_from_other_thread);
  unlink_callback(callback);
  if (callback->code.entry) code_cache_release(call_runtime->code, callback->code);
  if (callback->closure) ffi_closure_free(callback->closure);
  memory_free(&call_runtime->loader_graph->universe.memory, callback->ffi_signature);
  memory_free(&call_runtime->loader_graph->universe.memory, callback);
}

static void notify_embedder(Upcall *callback) {
  if (callback->set->on_free) callback->set->on_free(callback);
}

Status callback_create(CallbackSet *set, Method *method, bool takes_receiver, CallbackHandler handler,
                       size_t byte_count, Upcall **created) {
  CallRuntime *call_runtime = set->call_runtime;
  Universe *universe = &call_runtime->loader_graph->universe;
  const TypeReference *result = &method->member.type;
  DisplayName name = format_member_name(&method->member);
  ASSERT(byte_count >= sizeof(Upcall));
  if (method->variadic || result->by_reference ||
      (class_is_reference(result->resolved) && result->resolved != universe->string))
    return SET_ERROR(universe, ALBEDO_UNSUPPORTED,
                     "%s: a callback has no varargs, and returns no object or ref, which may move", name.text);
  callbacks_sweep(set);
  size_t name_bytes = strlen(name.text) + 1;
  Upcall *callback = memory_allocate(&universe->memory, byte_count + name_bytes);
  if (!callback) return SET_NO_METADATA_ERROR(universe);
  memset(callback, 0, byte_count);
  *callback = (Upcall){.calls = &call_runtime->calls,
                       .set = set,
                       .method = method,
                       .name = memcpy((char *)callback + byte_count, name.text, name_bytes),
                       .handler = handler,
                       .created_at = advance_call_epoch(&call_runtime->calls)};
  link_callback(callback);
  Status status = create_entry(call_runtime, callback, takes_receiver);
  if (status)
    free_callback(callback);
  else
    *created = callback;
  return status;
}

void callback_retain(Upcall *callback) {
  calls_record_thread(callback->calls);
  unlink_callback(callback);
  callback->open_count++;
  link_callback(callback);
}

static bool may_be_called(const Upcall *callback) {
  return callback->running_count || callback->was_called_from_other_thread ||
         has_call_entered_between(callback->calls, callback->created_at, callback->closed_at);
}

void callback_release(Upcall *callback) {
  ASSERT(callback->open_count > 0);
  unlink_callback(callback);
  callback->open_count--;
  link_callback(callback);
  if (callback->open_count) return;
  callback->closed_at = advance_call_epoch(callback->calls);
  if (callback->calls->innermost || may_be_called(callback)) return;
  notify_embedder(callback);
  free_callback(callback);
}

/* C may still call a callback that was closed during a call into C. With no active call, all are freed. An event loop
   may never return, so during a call they are freed in batches, one sweep late, for events that were already queued. */
void callbacks_sweep(CallbackSet *set) {
  constexpr size_t BATCH_SIZE = 1024;
  CallState *calls = &set->call_runtime->calls;
  if (calls->innermost && set->closed_count < set->sweep_threshold) return;
  uint64_t closed_before = calls->innermost ? set->swept_at : UINT64_MAX;
  size_t callable_count = 0;
  set->swept_at = advance_call_epoch(calls);
  for (Upcall *callback = set->closed, *next; callback; callback = next) {
    next = callback->next;
    if (may_be_called(callback)) {
      callable_count++;
    } else if (callback->closed_at < closed_before) {
      notify_embedder(callback);
      free_callback(callback);
    }
  }
  set->sweep_threshold = set->closed_count + callable_count + BATCH_SIZE;
}

static bool uses_struct_types(const Upcall *callback) {
  const ffi_cif *cif = callback->ffi_signature;
  for (unsigned i = 0; cif && i < cif->nargs; i++)
    if (cif->arg_types[i]->type == FFI_TYPE_STRUCT) return true;
  return cif && cif->rtype->type == FFI_TYPE_STRUCT;
}

/* A closed callback returns zero without its method, but libffi reads the struct types, which their classes own. */
void callbacks_trace(const CallbackSet *set, Tracer *tracer) {
  for (const Upcall *callback = set->open; callback; callback = callback->next)
    tracer->visit(tracer, &callback->method->member.owner->loader_data->object);
  for (const Upcall *callback = set->closed; callback; callback = callback->next)
    if (callback->running_count || uses_struct_types(callback))
      tracer->visit(tracer, &callback->method->member.owner->loader_data->object);
}

bool callbacks_destroy(CallbackSet *set) {
  while (set->open) {
    Upcall *callback = set->open;
    unlink_callback(callback);
    callback->open_count = 0;
    link_callback(callback);
  }
  for (Upcall *callback = set->closed, *next; callback; callback = next) {
    next = callback->next;
    notify_embedder(callback);
    if (!callback->was_called_from_other_thread) free_callback(callback);
  }
  if (set->closed) libraries_pin_self();
  return !set->closed;
}

void callback_print_error(const Upcall *callback, const char *text) {
  (void)fprintf(stderr, "albedo: error in callback %s: %s\n", callback->name, text);
}

/* A timer thread calls repeatedly, so standard error gets one line for each callback. */
void callback_reject_thread(Upcall *callback) {
  CallbackSet *set = callback->set;
  bool is_first = !atomic_exchange(&callback->was_called_from_other_thread, true);
  if (is_first && !set->has_error_handler)
    (void)fprintf(stderr, "albedo: " CALLBACK_REFUSAL_FORMAT "\n", callback->name);
  set->unreported_rejection = callback;
  if (!calls_get_innermost(callback->calls)) return;
  set->was_refused_during_call = true;
  calls_set_pending_exception(callback->calls, true);
}
