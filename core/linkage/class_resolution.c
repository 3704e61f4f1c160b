#include "linkage/class_resolution.h"

#include "classfile/module_info.h"
#include "linkage/shadowed_copies.h"
#include "model/types.h"

#include <stdlib.h>

typedef struct LoadFailureEntry {
  uint64_t key; /* the address of the interned name */
  Failure *failure;
} LoadFailureEntry;

static const HashMapType LOAD_FAILURE_MAP = {sizeof(LoadFailureEntry), hash_word};

typedef struct ExportEntry {
  uint64_t key; /* the address of a class of the JDK, or of its interned package name */
  bool is_exported;
} ExportEntry;

static const HashMapType EXPORT_MAP = {sizeof(ExportEntry), hash_word};

void class_resolution_free_caches(LinkageChecker *checker) {
  HASH_MAP_FOR_EACH(LoadFailureEntry, entry, &checker->load_failures) free(entry->failure);
  hash_map_free(&checker->load_failures, nullptr);
  hash_map_free(&checker->exports, nullptr);
}

static SymbolicReference get_supertype_reference(const ClassFile *file, size_t index) {
  if (index < file->interfaces.count)
    return (SymbolicReference){file->name, file->interfaces.items[index], .required_class_flags = MOD_INTERFACE};
  return (SymbolicReference){file->name, file->superclass, .forbidden_class_flags = MOD_INTERFACE | MOD_FINAL};
}

/* Retargets `*failure` at the supertype that keeps `file` from being defined, if one does. */
static Status find_failing_supertype(LinkageChecker *checker, const ClassFile *file, Failure *failure) {
  for (size_t i = 0; i <= file->interfaces.count; i++) {
    SymbolicReference reference = get_supertype_reference(file, i);
    Class *supertype;
    Failure supertype_failure;
    TRY(load_checked_class(checker, reference.class_name, &supertype, &supertype_failure));
    if (!supertype) {
      *failure = supertype_failure;
      return ALBEDO_OK;
    }
    bool is_visible = (supertype->modifiers & MOD_PUBLIC) ||
                      string_view_equals(symbol_get_package(supertype->name), get_package_of(file->name));
    if (is_visible && has_suitable_flags(&reference, supertype->modifiers)) continue;
    failure->target_class = intern_symbol(checker, supertype->name);
    failure->target_source = intern_symbol(checker, supertype->code_source);
    failure->working_copy = find_working_copy(checker, &reference, supertype);
    return ALBEDO_OK;
  }
  return ALBEDO_OK;
}

static Status diagnose_load_failure(LinkageChecker *checker, StringView name, Failure *failure) {
  ClassCopy copy = {};
  if (!find_next_copy(checker, name, &copy)) return ALBEDO_OK;
  failure->target_source = intern_code_source(checker, &copy.found);
  ClassFile file;
  Status status = ALBEDO_OK;
  if (class_file_parse(buffer_get_view(copy.found.content), &checker->universe->error, &file) != ALBEDO_OK ||
      !string_view_equals(file.name, name))
    failure->working_copy =
        find_working_copy(checker, &(SymbolicReference){.referrer_name = name, .class_name = name}, nullptr);
  else if (failure->kind != ALBEDO_LINKAGE && failure->kind != ALBEDO_CLASS_CIRCULARITY) /* or recursion is unbounded */
    status = find_failing_supertype(checker, &file, failure);
  class_file_free(&file);
  buffer_free(&copy.found.content);
  return status;
}

static Status load_uncached_class(LinkageChecker *checker, const char *name, Class **klass, Failure *failure) {
  Status status = loader_try_load(checker->universe, checker->loader, string_view_of(name), klass);
  if (is_fatal_status(status) || (!status && *klass)) return status;
  *klass = nullptr;
  if (!status)
    status = SET_ERROR(checker->universe,
                       !checker->jdk && is_platform_name(string_view_of(name)) ? NEEDS_JDK : ALBEDO_NO_CLASS_DEF,
                       "%.400s is not on the classpath", name);
  *failure = create_failure(checker, status, nullptr);
  failure->target_class = name;
  Failure *cached = malloc(sizeof *cached);
  LoadFailureEntry *entry =
      cached ? hash_map_insert(&LOAD_FAILURE_MAP, &checker->load_failures, nullptr, (uintptr_t)name) : nullptr;
  if (!entry) {
    free(cached);
    return SET_NO_MEMORY_ERROR(&checker->universe->error);
  }
  *(entry->failure = cached) = *failure;
  TRY(diagnose_load_failure(checker, string_view_of(name), failure));
  *cached = *failure;
  return ALBEDO_OK;
}

Status load_checked_class(LinkageChecker *checker, StringView name, Class **klass, Failure *failure) {
  Universe *universe = checker->universe;
  *failure = (Failure){};
  *klass = dictionary_find(get_loader_graph(universe), checker->loader, symbol_find(universe, name));
  if (*klass && !(*klass)->load_failed) return ALBEDO_OK;
  *klass = nullptr;
  const char *interned_name = linkage_report_intern(checker->report, name);
  const LoadFailureEntry *entry = hash_map_find(&LOAD_FAILURE_MAP, &checker->load_failures, (uintptr_t)interned_name);
  if (!entry) return load_uncached_class(checker, interned_name, klass, failure);
  *failure = *entry->failure;
  return ALBEDO_OK;
}

static Status read_export(LinkageChecker *checker, StringView package, bool *is_exported) {
  Jimage *image = checker->jdk->sources.items[0].image;
  const char *module;
  TRY(jimage_find_module(image, package, &module));
  if (!module) return ALBEDO_OK;
  Buffer content;
  ClassFile file = {};
  Status status = jimage_read_file(image, module, "module-info.class", &content);
  if (!status) status = class_file_parse(buffer_get_view(content), &checker->universe->error, &file);
  if (!status) status = module_info_find_export(&file, package, is_exported);
  class_file_free(&file);
  buffer_free(&content);
  return status;
}

static void cache_export(LinkageChecker *checker, const void *key, bool is_exported) {
  ExportEntry *entry = hash_map_insert(&EXPORT_MAP, &checker->exports, nullptr, (uintptr_t)key);
  if (entry) entry->is_exported = is_exported;
}

static bool find_cached_export(const LinkageChecker *checker, const void *key, bool *is_exported) {
  const ExportEntry *entry = hash_map_find(&EXPORT_MAP, &checker->exports, (uintptr_t)key);
  if (entry) *is_exported = entry->is_exported;
  return entry != nullptr;
}

/* Whether code on the class path may use `klass`. Up to JDK 15, the JVM by default lets it use internal packages. */
static Status is_exported_class(LinkageChecker *checker, const Class *klass, bool *is_exported) {
  constexpr unsigned FIRST_ENCAPSULATED_RELEASE = 16;
  StringView package = symbol_get_package(klass->name);
  *is_exported = true;
  if (klass->loader->parent || !klass->code_source || !package.length ||
      checker->jdk->release < FIRST_ENCAPSULATED_RELEASE || !checker->jdk->sources.items[0].image ||
      find_cached_export(checker, klass, is_exported))
    return ALBEDO_OK;
  package.length--;
  const char *interned_package = linkage_report_intern(checker->report, package);
  if (!find_cached_export(checker, interned_package, is_exported)) {
    TRY(read_export(checker, package, is_exported));
    cache_export(checker, interned_package, *is_exported);
  }
  cache_export(checker, klass, *is_exported);
  return ALBEDO_OK;
}

static Status check_class_use(const SymbolicReference *reference, const Class *klass, bool is_exported) {
  Universe *universe = klass->universe;
  const char *referrer_name = reference->referrer->name->text;
  if (!class_is_visible(klass, reference->referrer))
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ACCESS, "%s is not public%s", klass->name->text,
                     string_view_equals(symbol_get_package(klass->name), get_package_of(string_view_of(referrer_name)))
                         ? ", and another loader has defined it"
                         : "");
  if (!is_exported)
    return SET_ERROR(universe, ALBEDO_ILLEGAL_ACCESS, "%s is in a package that its module does not export",
                     klass->name->text);
  if (has_suitable_flags(reference, klass->modifiers)) return ALBEDO_OK;
  bool is_interface = klass->kind == CLASS_INTERFACE;
  if (reference->use_flags & USE_NEW)
    return SET_ERROR(universe, ALBEDO_INSTANTIATION_DIRECT, "%s is %s", klass->name->text,
                     is_interface ? "an interface" : "abstract");
  return SET_ERROR(universe, ALBEDO_INCOMPATIBLE_CHANGE, "%s is %s, but %s is expected", klass->name->text,
                   is_interface ? "an interface" : "a class", is_interface ? "a class" : "an interface");
}

Status resolve_class(LinkageChecker *checker, const SymbolicReference *reference, Class **klass, Failure *failure) {
  bool is_exported;
  TRY(load_checked_class(checker, reference->class_name, klass, failure));
  if (!*klass) return ALBEDO_OK;
  TRY(is_exported_class(checker, *klass, &is_exported));
  Status status = check_class_use(reference, *klass, is_exported);
  if (!status) return ALBEDO_OK;
  *failure = create_failure(checker, status, *klass);
  if (is_exported) failure->working_copy = find_working_copy(checker, reference, *klass);
  *klass = nullptr;
  return ALBEDO_OK;
}

Status resolve_supertypes(LinkageChecker *checker, const ClassFile *file, const Class *klass, Failure *failure) {
  *failure = (Failure){};
  for (size_t i = 0; i <= file->interfaces.count && !failure->kind && file->superclass.length; i++) {
    SymbolicReference reference = get_supertype_reference(file, i);
    Class *supertype;
    reference.referrer = klass;
    TRY(resolve_class(checker, &reference, &supertype, failure));
  }
  return ALBEDO_OK;
}
