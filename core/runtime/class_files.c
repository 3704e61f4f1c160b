#include "runtime/class_files.h"

#include "base/thread_stack.h"
#include "classfile/class_syntax.h"
#include "classfile/hidden_fields.h"
#include "classpath/entries.h"
#include "model/limits.h"

#include <stdlib.h>

/* On the heap, since loading recurses through the supertypes. */
typedef struct ClassFileDefinition {
  ClassDefinition definition;
  ClassFile *file;
  AttributeWriter member_writer;
  bool has_loaded_supertypes;
} ClassFileDefinition;

Status runtime_create_class_path(Runtime *runtime, ClassPath **class_path) {
  Universe *universe = &runtime->universe;
  const ClassPath *jdk = loader_graph_get_jdk(&runtime->loader_graph);
  *class_path = class_path_create(&universe->memory, &universe->error, jdk ? jdk->release : NEWEST_JDK_RELEASE);
  return *class_path ? ALBEDO_OK : SET_NO_METADATA_ERROR(universe);
}

Status runtime_open_jdk(Runtime *runtime, const char *home) {
  Universe *universe = &runtime->universe;
  ClassPath *jdk = runtime->loader_graph.boot->class_path = class_path_create(nullptr, &universe->error, 0);
  if (!jdk) return SET_NO_MEMORY_ERROR(&universe->error);
  TRY(class_path_add_jdk(jdk, home));
  universe->options.jdk = jdk->jdk_home;
  return ALBEDO_OK;
}

static Status read_member(void *context, size_t index, MemberSyntax *member) {
  ClassFileDefinition *state = context;
  state->has_loaded_supertypes = true;
  return class_file_get_member(state->file, index, &state->member_writer, member);
}

static Status adapt_jdk_class(Universe *universe, const ClassPath *jdk, ClassFile *file) {
  class_file_remove_hidden_fields(file, jdk->release);
  /* Array classes implement Serializable, so none can exist before it. */
  for (size_t i = 0; !universe->serializable && i < file->members.count; i++)
    if (memchr(file->members.items[i].descriptor.bytes, '[', file->members.items[i].descriptor.length))
      return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%.*s cannot have an array type", STRING_VIEW_ARGS(file->name));
  return ALBEDO_OK;
}

/* `expected_name` is empty for a class file that was given as bytes. Not inlined: its buffer must be off the stack
   while the supertypes load. */
[[gnu::noinline]] static Status prepare_definition(Universe *universe, const Loader *loader, const FoundClass *found,
                                                   StringView expected_name, ClassFileDefinition *state) {
  ClassFile *file = state->file;
  ClassDefinition *definition = &state->definition;
  TRY(class_file_parse(buffer_get_view(found->content), &universe->error, file));
  if (file->is_module)
    return SET_ERROR(universe, ALBEDO_NO_CLASS_DEF, "%.*s describes a module, not a class",
                     STRING_VIEW_ARGS(file->name));
  if (expected_name.length && !string_view_equals(file->name, expected_name))
    return SET_ERROR(universe, ALBEDO_NO_CLASS_DEF, "%.*s (wrong name: %.*s)", STRING_VIEW_ARGS(expected_name),
                     STRING_VIEW_ARGS(file->name));
  if (!loader->parent && found->source) TRY(adapt_jdk_class(universe, loader->class_path, file));
  TRY(class_file_get_header(file, &definition->writer, &definition->header));
  definition->member_count = file->members.count;
  definition->read_member = read_member;
  definition->reader_context = state;
  definition->is_nested = file->is_nested;
  definition->nested_modifiers = file->nested_flags;
  char buffer[PATH_MAX];
  const char *code_source = found_class_get_code_source(found, buffer);
  if (code_source && !(definition->code_source = symbol_intern(universe, string_view_of(code_source))))
    return SET_NO_METADATA_ERROR(universe);
  return ALBEDO_OK;
}

static Status define_prepared_class(Runtime *runtime, Loader *loader, ClassFileDefinition *state, Class **klass) {
  bool is_booting = !runtime->top_level_class;
  if (!is_booting) TRY(runtime_ensure_capacity(runtime, 0, estimate_class_metadata(state->file->members.count)));
  return loader_define_parsed(&runtime->loader_graph, loader, &state->definition, loader, klass);
}

/* Parses into `parsed->file`, which the caller frees. */
static Status define_found_class(Runtime *runtime, Loader *loader, ParsedClass *parsed, StringView expected_name,
                                 Class **klass) {
  Universe *universe = &runtime->universe;
  const FoundClass *found = &parsed->found;
  ClassFileDefinition *state = calloc(1, sizeof *state);
  if (!state) return SET_NO_MEMORY_ERROR(&universe->error);
  state->file = &parsed->file;
  Status status = prepare_definition(universe, loader, found, expected_name, state);
  bool is_error_in_file = status != ALBEDO_OK;
  if (!status) status = define_prepared_class(runtime, loader, state, klass);
  is_error_in_file |= status == ALBEDO_CLASS_FORMAT && state->has_loaded_supertypes;
  symbol_release(universe, state->definition.code_source);
  class_definition_free(&state->definition);
  attributes_free(&state->member_writer);
  free(state);
  if (status) *klass = nullptr;
  return is_error_in_file ? found_class_locate_error(found, expected_name, status, &universe->error) : status;
}

/* A class's depth is known only once its supertypes are loaded, so the recursion needs its own limit. */
static Status check_nesting(ClassLoaderGraph *loader_graph, StringView name) {
  constexpr size_t MIN_FREE_STACK_BYTES = 64 << 10;
  constexpr int SHALLOW_DEPTH = 8; /* any caller leaves the stack for that, and get_stack_bounds may be slow */
  int depth = 0;
  for (const Placeholder *placeholder = loader_graph->defining; placeholder; placeholder = placeholder->previous)
    depth++;
  if (depth > MAX_HIERARCHY_DEPTH)
    return SET_ERROR(&loader_graph->universe, ALBEDO_LINKAGE, "the hierarchy below %.*s is deeper than the limit of %d",
                     STRING_VIEW_ARGS(name), MAX_HIERARCHY_DEPTH);
  if (depth <= SHALLOW_DEPTH || !is_on_thread_stack(__builtin_frame_address(0)) ||
      (uintptr_t)__builtin_frame_address(0) - get_stack_bounds()->low > MIN_FREE_STACK_BYTES)
    return ALBEDO_OK;
  return SET_ERROR(&loader_graph->universe, ALBEDO_STACK_OVERFLOW,
                   "loading nests too deeply: %.*s is the supertype at depth %d", STRING_VIEW_ARGS(name), depth);
}

Status find_on_class_path(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass) {
  ClassPath *class_path = loader->class_path;
  ParsedClass parsed = {};
  Status status = class_path_find_next(class_path, name, &parsed.found);
  if (!status && !parsed.found.content.bytes) return ALBEDO_OK;
  if (!status) status = check_nesting(loader_graph, name);
  if (!status) status = define_found_class(runtime_of(&loader_graph->universe), loader, &parsed, name, klass);
  if (status || !class_path->take_parsed_class || !class_path->take_parsed_class(class_path->take_context, &parsed))
    parsed_class_free(&parsed);
  return status;
}

/* Defining may run a finder that defines other class files, so this one takes its slot first. */
static Status define_retained_file(Runtime *runtime, Loader *loader, Buffer content, Class **klass) {
  ClassPath *class_path = loader->class_path;
  size_t index = class_path->defined_files.count;
  if (!VECTOR_APPEND(class_path->memory, class_path->defined_files, (Buffer){}))
    return SET_NO_METADATA_ERROR(&runtime->universe);
  ParsedClass parsed = {.found.content = content};
  Status status = define_found_class(runtime, loader, &parsed, string_view_of(""), klass);
  class_file_free(&parsed.file);
  if (!status)
    class_path->defined_files.items[index] = content;
  else if (class_path->defined_files.count == index + 1)
    class_path->defined_files.count--;
  return status;
}

Status runtime_define_class_file(Runtime *runtime, Loader *loader, StringView bytes, Class **klass) {
  Universe *universe = &runtime->universe;
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(class_file_check_size(bytes.length, &universe->error));
  if (!loader->class_path) TRY(runtime_create_class_path(runtime, &loader->class_path));
  Memory *memory = loader->class_path->memory;
  Buffer content = {memory_allocate(memory, bytes.length), bytes.length};
  if (!content.bytes) return SET_NO_METADATA_ERROR(universe);
  if (bytes.length) memcpy(content.bytes, bytes.bytes, bytes.length);
  Status status = define_retained_file(runtime, loader, content, klass);
  if (status) memory_free(memory, content.bytes);
  return status;
}
