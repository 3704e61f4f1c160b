#include "compiler/units.h"

#include "base/size.h"

enum {
  IMMEDIATE_COMPILATIONS = 6, /* most units have seen all their types by then */
  MAX_DELAY_STEPS = 100,
  FIRST_REVIEW_COST = 40000, /* about 200 exits, which take as long as one compilation */
  /* In the translator's unit of work, the time that compiled code saves on one simple instruction. */
  EXIT_COST = 80,
  FRAME_COST = 80,
};

typedef struct UnitEntry {
  uint64_t hash;
  Unit *unit;
} UnitEntry;

/* The units that depend on one class. It is freed when the class unloads, or when the runtime closes. */
typedef struct ClassDependents {
  UnloadCallback unload_callback;
  Compiler *compiler;
  const Class *klass;
  Dependency *first;
} ClassDependents;

typedef struct ClassEntry {
  const Class *klass;
  ClassDependents *dependents;
} ClassEntry;

static const HashMapType UNIT_MAP = {sizeof(UnitEntry), hash_word}, CLASS_MAP = {sizeof(ClassEntry), hash_word};

static void unlink_dependency(Dependency *dependency) {
  *dependency->previous = dependency->next;
  if (dependency->next) dependency->next->previous = dependency->previous;
}

static void free_class_dependents(UnloadCallback *unload_callback) {
  ClassDependents *dependents = (ClassDependents *)unload_callback;
  Compiler *compiler = dependents->compiler;
  invalidate_class(compiler, dependents->klass, "a class was unloaded");
  while (dependents->first) free_unit(compiler, dependents->first->unit);
  ClassEntry *entry = hash_map_find(&CLASS_MAP, &compiler->dependencies, (uintptr_t)dependents->klass);
  if (entry) hash_map_remove(&CLASS_MAP, &compiler->dependencies, entry); /* free_unit_maps precedes runtime_close */
  memory_free(get_metadata_memory(compiler), dependents);
}

static ClassDependents *get_class_dependents(Compiler *compiler, const Class *klass) {
  Memory *memory = get_metadata_memory(compiler);
  ClassEntry *entry = hash_map_find(&CLASS_MAP, &compiler->dependencies, (uintptr_t)klass);
  if (entry) return entry->dependents;
  ClassDependents *dependents = memory_allocate(memory, sizeof *dependents);
  entry = dependents ? hash_map_insert(&CLASS_MAP, &compiler->dependencies, memory, (uintptr_t)klass) : nullptr;
  if (!entry) {
    memory_free(memory, dependents);
    return nullptr;
  }
  *dependents =
      (ClassDependents){{.loader = klass->loader_data, .on_unload = free_class_dependents}, compiler, klass, nullptr};
  runtime_add_unload_callback(compiler->binding->runtime, &dependents->unload_callback);
  return entry->dependents = dependents;
}

static void link_dependency(ClassDependents *dependents, Dependency *dependency, Unit *unit) {
  *dependency = (Dependency){dependents->first, &dependents->first, unit};
  if (dependency->next) dependency->next->previous = &dependency->next;
  dependents->first = dependency;
}

void invalidate_class(Compiler *compiler, const Class *klass, const char *reason) {
  const ClassEntry *entry = hash_map_find(&CLASS_MAP, &compiler->dependencies, (uintptr_t)klass);
  if (!entry) return;
  /* Discarding a unit's code unlinks its entry here, unless that is its `owner`. */
  for (Dependency **link = &entry->dependents->first; *link;) {
    Unit *unit = (*link)->unit;
    if (*link == &unit->owner)
      link = &unit->owner.next;
    else
      discard_code(compiler, unit, reason);
  }
}

void free_unit_maps(Compiler *compiler) {
  ASSERT(!compiler->units.count);
  hash_map_free(&compiler->dependencies, get_metadata_memory(compiler));
  hash_map_free(&compiler->units, get_metadata_memory(compiler));
}

static uint64_t hash_unit_key(const UnitKey *key) {
  return ((uintptr_t)key->function * 31 + (uintptr_t)key->caller.klass * 7 + (uintptr_t)key->method +
          (uint64_t)key->pc * 2) |
         1;
}

static bool unit_keys_are_equal(const UnitKey *first, const UnitKey *second) {
  if (first->function != second->function || first->kind != second->kind || first->pc != second->pc ||
      first->caller.klass != second->caller.klass || first->caller.is_constructor != second->caller.is_constructor ||
      first->method != second->method || first->result_count != second->result_count ||
      first->parameter_count != second->parameter_count)
    return false;
  for (int i = 0; i < first->parameter_count; i++)
    if (!types_are_equal(first->parameters[i], second->parameters[i])) return false;
  return true;
}

static UnitEntry *probe_units(const Compiler *compiler, const UnitKey *key) {
  UnitEntry *entry = hash_map_probe(&UNIT_MAP, &compiler->units, hash_unit_key(key));
  while (entry->unit && !unit_keys_are_equal(&entry->unit->key, key))
    entry = hash_map_probe_next(&UNIT_MAP, &compiler->units, entry);
  return entry;
}

/* A profile stops growing, but classes can be defined, redefined and unloaded for ever. The interpreter first runs for
   as long as several compilations take, which bounds their share of the time. */
static uint32_t compute_delay(const Compiler *compiler, uint32_t compile_count) {
  if (compile_count < IMMEDIATE_COMPILATIONS || !compiler->threshold) return 0;
  uint32_t steps = compile_count < MAX_DELAY_STEPS ? compile_count : MAX_DELAY_STEPS;
  return 10 * steps * steps;
}

/* A program that has dropped much compiled code will probably drop this too. Its delay grows to about the time of one
   compilation. */
static uint32_t compute_first_delay(const Compiler *compiler, const FunctionInfo *function) {
  enum { FREED_UNITS_PER_STEP = 4, MAX_CHURN_STEPS = 24 };
  uint32_t steps = (uint32_t)size_min(compiler->freed_unit_count / FREED_UNITS_PER_STEP, MAX_CHURN_STEPS);
  return compute_delay(compiler, steps > function->caller_count ? steps : function->caller_count);
}

Unit *get_unit(Compiler *compiler, const UnitKey *key) {
  Unit *unit = probe_units(compiler, key)->unit;
  if (unit) return unit;
  Memory *memory = get_metadata_memory(compiler);
  ClassDependents *dependents = get_class_dependents(compiler, key->caller.klass);
  unit =
      dependents ? memory_allocate(memory, sizeof *unit + (size_t)key->parameter_count * sizeof(StaticType)) : nullptr;
  UnitEntry *entry = unit ? hash_map_insert(&UNIT_MAP, &compiler->units, memory, hash_unit_key(key)) : nullptr;
  if (!entry) {
    memory_free(memory, unit);
    return nullptr;
  }
  unit->key = *key;
  unit->key.parameters = unit->parameters;
  for (int i = 0; i < key->parameter_count; i++) unit->parameters[i] = key->parameters[i];
  unit->review_threshold = FIRST_REVIEW_COST;
  unit->delay = compute_first_delay(compiler, key->function);
  link_dependency(dependents, &unit->owner, unit);
  unit->next = key->function->units;
  unit->previous = &key->function->units;
  if (unit->next) unit->next->previous = &unit->next;
  return key->function->units = entry->unit = unit;
}

static size_t get_charged_bytes(const IrCode *code) { return ir_get_code_bytes(code) + ir_get_metadata_bytes(code); }

static void release_code(Compiler *compiler, Unit *unit) {
  lua_State *registry_thread = compiler->binding->registry_thread;
  push_compiler_value(registry_thread, compiler, COMPILER_CONSTANTS);
  lua_pushnil(registry_thread);
  lua_rawsetp(registry_thread, -2, unit); /* storing nil allocates nothing */
  lua_pop(registry_thread, 1);
  for (size_t i = 0; i < unit->dependencies.count; i++) unlink_dependency(&unit->dependencies.items[i]);
  VECTOR_FREE(get_metadata_memory(compiler), unit->dependencies);
  if (unit->code) {
    get_metadata_memory(compiler)->bytes -= get_charged_bytes(unit->code);
    compiler->retired_code.items[compiler->retired_code.count++] = unit->code;
  }
  unit->code = unit->entry = nullptr;
}

void free_retired_code(Compiler *compiler) {
  for (; compiler->retired_code.count; compiler->code_count--)
    ir_free_code(compiler->retired_code.items[--compiler->retired_code.count]);
}

void free_unit(Compiler *compiler, Unit *unit) {
  compiler->freed_unit_count += unit->compile_count > 0;
  release_code(compiler, unit);
  unlink_dependency(&unit->owner);
  *unit->previous = unit->next;
  if (unit->next) unit->next->previous = unit->previous;
  hash_map_remove(&UNIT_MAP, &compiler->units, probe_units(compiler, &unit->key));
  VECTOR_FREE(get_metadata_memory(compiler), unit->call_sites);
  memory_free(get_metadata_memory(compiler), unit);
}

static void post_unit_event(Compiler *compiler, EventKind kind, const Unit *unit) {
  EventQueue *queue = &compiler->binding->runtime->loader_graph.events;
  if (queue->is_subscribed[kind])
    events_post_compilation(queue, kind, unit->name, unit->reason, ir_get_code_bytes(unit->code));
}

void disable_unit(Compiler *compiler, Unit *unit, const char *reason) {
  snprintf(unit->reason, sizeof unit->reason, "%.*s", (int)sizeof unit->reason - 1, reason);
  if (unit->code) post_unit_event(compiler, EVENT_DEOPTIMIZE, unit);
  release_code(compiler, unit);
  unit->is_disabled = true;
}

void discard_code(Compiler *compiler, Unit *unit, const char *reason) {
  if (!unit->code) return;
  disable_unit(compiler, unit, reason);
  unit->is_disabled = false;
  unit->delay = compute_delay(compiler, unit->compile_count);
}

bool adopt_translation(Compiler *compiler, Unit *unit, const Translation *translation) {
  Memory *memory = get_metadata_memory(compiler);
  size_t bytes = get_charged_bytes(translation->code);
  if (!VECTOR_RESERVE(memory, compiler->retired_code, compiler->code_count + 1) ||
      !VECTOR_RESERVE(memory, unit->dependencies, translation->classes.count))
    return false;
  for (size_t i = 0; i < translation->classes.count; i++) {
    ClassDependents *dependents = get_class_dependents(compiler, translation->classes.items[i]);
    if (!dependents) return false;
    link_dependency(dependents, &unit->dependencies.items[unit->dependencies.count++], unit);
  }
  if (memory->bytes + bytes > memory->limit) return false;
  memory->bytes += bytes;
  compiler->code_count++;
  unit->code = translation->code;
  unit->entry = ir_get_entry(unit->code);
  unit->reason[0] = '\0';
  unit->key.function->caller_count +=
      unit->compile_count == 1 && unit->key.function->last_caller != unit->key.caller.klass;
  unit->key.function->last_caller = unit->key.caller.klass;
  unit->work = unit->exit_cost = unit->outdated_frame_count = 0;
  post_unit_event(compiler, EVENT_COMPILE, unit);
  return true;
}

void charge_outdated_exit(Compiler *compiler, Unit *unit, uint32_t frame_count, ExitReason reason) {
  enum { SMALL_CODE_BYTES = 2048, CODE_BYTES_PER_FRAME = 32 };
  unit->outdated_frame_count += frame_count;
  if (unit->code && (!compiler->threshold || ir_get_code_bytes(unit->code) <=
                                                 SMALL_CODE_BYTES + unit->outdated_frame_count * CODE_BYTES_PER_FRAME))
    discard_code(compiler, unit, describe_exit_reason(reason));
}

/* Once its exits have cost enough, a unit is recompiled to count its work for as long again. If that is less than the
   cost it is disabled. If not, it is recompiled without the counter, and reviewed much later. */
void review_exit_cost(Compiler *compiler, Unit *unit, uint32_t frame_count, ExitReason reason) {
  enum { REVIEW_BACKOFF = 32 };
  unit->exit_cost += EXIT_COST + FRAME_COST * (frame_count - (unit->key.kind == UNIT_LOOP));
  if (!unit->code || unit->exit_cost < (unit->counts_work ? FIRST_REVIEW_COST : unit->review_threshold)) return;
  if (unit->counts_work && unit->work < unit->exit_cost) {
    char text[sizeof unit->reason];
    snprintf(text, sizeof text, "it exits too often: %s", describe_exit_reason(reason));
    disable_unit(compiler, unit, text);
    return;
  }
  if (unit->counts_work) unit->review_threshold *= REVIEW_BACKOFF;
  unit->counts_work = !unit->counts_work;
  discard_code(compiler, unit, "the cost of its exits is being measured");
}
