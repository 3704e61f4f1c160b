#include "loading/loader_graph.h"

#include "loading/jdk_footprint.h"
#include "loading/library_classes.h"
#include "loading/roots.h"
#include "model/limits.h"
#include "model/link.h"
#include "model/types.h"

#include <stdio.h>

Status loader_graph_open(ClassLoaderGraph *loader_graph) {
  loader_graph->universe.symbols.entries = EMPTY_HASH_MAP;
  loader_graph->constraints.entries = EMPTY_HASH_MAP;
  return dictionary_set_bucket_count(loader_graph, ALBEDO_NEVER);
}

void loader_graph_close(ClassLoaderGraph *loader_graph) {
  Universe *universe = &loader_graph->universe;
  ASSERT(!loader_graph->loaders.count && !loader_graph->constraints.entries.count);
  VECTOR_FREE(&universe->memory, loader_graph->loaders);
  memory_free(&universe->memory, loader_graph->dictionary.buckets);
  metaspace_close(&loader_graph->metaspace);
  hash_map_free(&universe->symbols.entries, &universe->memory);
}

Status loader_create(ClassLoaderGraph *loader_graph, Loader *parent, StringView name, size_t bytes, Loader **created) {
  Universe *universe = &loader_graph->universe;
  ASSERT(bytes >= sizeof(Loader) && (!parent || parent->depth < UINT16_MAX));
  if (name.length > MAX_NAME_BYTES || (name.length && memchr(name.bytes, '\0', name.length)))
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "a loader's name has at most %d bytes, and no NUL",
                     MAX_NAME_BYTES);
  if (!VECTOR_RESERVE(&universe->memory, loader_graph->loaders, loader_graph->loaders.count + 1))
    return SET_NO_METADATA_ERROR(universe);
  Loader *loader = memory_allocate(&universe->memory, bytes);
  if (!loader) return SET_NO_METADATA_ERROR(universe);
  if (name.bytes) loader->name = symbol_intern(universe, name);
  Status status =
      name.bytes && !loader->name ? SET_NO_METADATA_ERROR(universe) : roots_create_mirror(universe, loader, parent);
  if (status) {
    symbol_release(universe, loader->name);
    memory_free(&universe->memory, loader);
    return status;
  }
  loader->parent = parent;
  loader->depth = parent ? parent->depth + 1 : 0;
  loader->serial = ++loader_graph->last_serial;
  *created = loader_graph->loaders.items[loader_graph->loaders.count++] = loader;
  return ALBEDO_OK;
}

Status loader_check_parent(Universe *universe, const Loader *parent) {
  if (parent->depth < MAX_DELEGATION_DEPTH) return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_ILLEGAL_ARGUMENT, "a chain of loaders is deeper than the limit of %d",
                   MAX_DELEGATION_DEPTH);
}

static Status check_not_being_defined(ClassLoaderGraph *loader_graph, const Loader *loader, StringView name) {
  for (const Placeholder *placeholder = loader_graph->defining; placeholder; placeholder = placeholder->previous)
    if (placeholder->loader == loader && string_view_equals(placeholder->name, name))
      return SET_ERROR(&loader_graph->universe, ALBEDO_CLASS_CIRCULARITY,
                       "%.*s is needed while it is still being defined", STRING_VIEW_ARGS(name));
  return ALBEDO_OK;
}

/* These two are not inlined: a DisplayName is large, and delegation recurses. */
[[gnu::noinline]] static void record_load_step(Universe *universe, const Loader *loader, StringView name, bool known) {
  universe_record_step(universe, "load", "loader '%s' is asked for %.*s: %s", format_loader_name(loader).text,
                       STRING_VIEW_ARGS(name), known ? "in the dictionary" : "not in the dictionary");
}

[[gnu::noinline]] static void record_search_step(Universe *universe, const Loader *loader, StringView name) {
  universe_record_step(universe, "load", "loader '%s' looks for %.*s", format_loader_name(loader).text,
                       STRING_VIEW_ARGS(name));
}

static Status call_finder(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass) {
  Universe *universe = &loader_graph->universe;
  TRY(universe->hooks.find(universe, loader, name, klass));
  if (!*klass) *klass = dictionary_find(loader_graph, loader, symbol_find(universe, name));
  const Class *found = *klass;
  if (!found || (string_view_equals(symbol_get_text(found->name), name) &&
                 dictionary_find(loader_graph, found->loader, found->name) == found))
    return ALBEDO_OK;
  return SET_ERROR(universe, ALBEDO_CLASS_NOT_FOUND, "%.*s (wrong name: loader '%s' found %s%s)",
                   STRING_VIEW_ARGS(name), format_loader_name(loader).text, found->hidden ? "the hidden class " : "",
                   found->name->text);
}

void loader_record_failure(ClassLoaderGraph *loader_graph, const Loader *loader, StringView name, StringView reason) {
  Class *klass = dictionary_find(loader_graph, loader, symbol_find(&loader_graph->universe, name));
  if (!klass || klass->loader != loader) return;
  klass->load_failed = true;
  class_record_failure(klass, reason);
}

[[gnu::noinline]] static Status load_from_finder(ClassLoaderGraph *loader_graph, Loader *loader, StringView name,
                                                 Class **klass) {
  Universe *universe = &loader_graph->universe;
  TRY(check_not_being_defined(loader_graph, loader, name));
  if (!loader->has_finder && !loader->class_path) return ALBEDO_OK;
  if (loader->parent && is_platform_name(name)) return ALBEDO_OK; /* only the boot loader may define it */
  if (UNLIKELY(universe->hooks.step)) record_search_step(universe, loader, name);
  if (loader->class_path) TRY(loader_graph->find_on_class_path(loader_graph, loader, name, klass));
  /* A finder may build a file path from the name, so it gets only those that a declaration can have. */
  if (*klass || !loader->has_finder || !declaration_is_class_name(name)) return ALBEDO_OK;
  Status status = call_finder(loader_graph, loader, name, klass);
  if (status)
    loader_record_failure(
        loader_graph, loader, name,
        string_view_of(status == ALBEDO_CALLBACK ? "the finder raised an error" : universe->error.message));
  return status;
}

/* ClassLoader.loadClass. `*symbol` is the symbol of `name` or nullptr, and is looked up again after a finder runs. */
static Status load_by_delegation(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Symbol **symbol,
                                 Class **klass) {
  Universe *universe = &loader_graph->universe;
  *klass = dictionary_find(loader_graph, loader, *symbol);
  if (UNLIKELY(universe->hooks.step)) record_load_step(universe, loader, name, *klass != nullptr);
  if (*klass) return ALBEDO_OK;
  bool child_first = loader->child_first;
  if (child_first) {
    TRY(load_from_finder(loader_graph, loader, name, klass));
    *symbol = symbol_find(universe, name);
  }
  if (!*klass && loader->parent) TRY(load_by_delegation(loader_graph, loader->parent, name, symbol, klass));
  if (!*klass && !child_first) TRY(load_from_finder(loader_graph, loader, name, klass));
  if (!*klass && !loader->parent && !loader->class_path) TRY(library_class_define(loader_graph, name, klass));
  return *klass && universe->options.record_chain ? dictionary_record(loader_graph, loader, (*klass)->name, *klass)
                                                  : ALBEDO_OK;
}

Status loader_try_load(Universe *universe, Loader *loader, StringView name, Class **klass) {
  ClassLoaderGraph *loader_graph = get_loader_graph(universe);
  ASSERT_SAFEPOINT_ALLOWED();
  Symbol *symbol = symbol_find(universe, name);
  bool is_recorded = !universe->hooks.step && (*klass = dictionary_find(loader_graph, loader, symbol));
  if (!is_recorded) jdk_allocate_class_name(universe, name);
  if (!is_recorded) TRY(load_by_delegation(loader_graph, loader, name, &symbol, klass));
  if (*klass && (*klass)->load_failed) return class_report_failure(*klass, "load", ALBEDO_LINKAGE);
  return *klass && !is_recorded ? dictionary_record(loader_graph, loader, (*klass)->name, *klass) : ALBEDO_OK;
}

Status loader_load(ClassLoaderGraph *loader_graph, Loader *loader, StringView name, Class **klass) {
  Universe *universe = &loader_graph->universe;
  *klass = nullptr;
  bool valid = declaration_is_class_name(name);
  if (!valid && name.length && name.bytes[name.length - 1] == ']')
    return type_parse(universe, loader, nullptr, name, klass);
  /* A class file may have a name that a declaration cannot, such as a.package-info. */
  TRY(valid ? type_find(universe, loader, string_view_of(""), name, klass)
            : loader_try_load(universe, loader, name, klass));
  if (*klass) return ALBEDO_OK;
  if (!valid)
    return SET_ERROR(universe, ALBEDO_CLASS_NOT_FOUND, "'%.*s' is not a valid class name", STRING_VIEW_ARGS(name));
  return SET_ERROR(universe, ALBEDO_CLASS_NOT_FOUND, "%.*s is not known to loader '%s'", STRING_VIEW_ARGS(name),
                   format_loader_name(loader).text);
}

Class *loader_find_loaded(const ClassLoaderGraph *loader_graph, const Loader *loader, StringView name) {
  Class *klass = dictionary_find(loader_graph, loader, symbol_find(&loader_graph->universe, name));
  if (klass && klass->load_failed) return nullptr;
  if (klass || !declaration_is_class_name(name) || memchr(name.bytes, '.', name.length)) return klass;
  char full[sizeof "java.lang." + MAX_NAME_BYTES];
  snprintf(full, sizeof full, "java.lang.%.*s", (int)name.length, name.bytes);
  return dictionary_find(loader_graph, loader, symbol_find(&loader_graph->universe, string_view_of(full)));
}

Status loader_register_class(ClassLoaderGraph *loader_graph, Class *klass) {
  Loader *loader = klass->loader_data;
  TRY(jdk_allocate_class(loader_graph, klass));
  if (!klass->hidden) TRY(dictionary_record(loader_graph, loader, klass->name, klass));
  klass->next = loader->classes;
  loader->classes = klass;
  loader_graph->class_count++;
  events_post_class(&loader_graph->events, EVENT_LOAD, klass);
  return ALBEDO_OK;
}

static Status check_may_define(ClassLoaderGraph *loader_graph, const Loader *loader, StringView name) {
  if (loader->closed || loader->holds_stub)
    return SET_ERROR(&loader_graph->universe, ALBEDO_ILLEGAL_STATE, "loader '%s' is closed, and cannot define %.*s",
                     format_loader_name(loader).text, STRING_VIEW_ARGS(name));
  if (loader == loader_graph->boot || !is_platform_name(name)) return ALBEDO_OK;
  return SET_ERROR(&loader_graph->universe, ALBEDO_SECURITY,
                   "Prohibited package name: only the boot loader may define %.*s", STRING_VIEW_ARGS(name));
}

Status loader_define_parsed(ClassLoaderGraph *loader_graph, Loader *loader, const ClassDefinition *definition,
                            Loader *loader_data, Class **klass) {
  Universe *universe = &loader_graph->universe;
  ASSERT_SAFEPOINT_ALLOWED();
  TRY(check_may_define(loader_graph, loader, definition->header.name));
  Placeholder placeholder = {loader_graph->defining, loader_data == loader ? loader : nullptr, definition->header.name};
  loader_graph->defining = &placeholder;
  Status status = class_define(universe, loader, loader_data, definition, klass);
  ASSERT(loader_graph->defining == &placeholder);
  loader_graph->defining = placeholder.previous;
  if (status) return status;
  status = check_may_define(loader_graph, loader, definition->header.name);
  if (!status) status = loader_register_class(loader_graph, *klass);
  if (status) class_destroy(*klass);
  return status;
}

Status loader_define(ClassLoaderGraph *loader_graph, Loader *loader, StringView text, MemberSpec *specs, size_t count,
                     Loader *loader_data, Class **klass) {
  ClassDefinition definition;
  Status status = class_definition_parse(&loader_graph->universe, text, specs, count, &definition);
  if (!status) status = loader_define_parsed(loader_graph, loader, &definition, loader_data, klass);
  class_definition_free(&definition);
  return status;
}
