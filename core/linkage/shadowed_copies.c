#include "linkage/shadowed_copies.h"

#include "base/hash_multimap.h"
#include "model/types.h"

bool find_next_copy(const LinkageChecker *checker, StringView name, ClassCopy *copy) {
  for (; copy->loader_index < checker->search_order.count; copy->loader_index++) {
    copy->loader = checker->search_order.items[copy->loader_index];
    if (copy->loader->parent && is_platform_name(name)) continue;
    if (class_path_find_next(copy->loader->class_path, name, &copy->found) != ALBEDO_OK) {
      buffer_free(&copy->found.content);
      return true;
    }
    if (copy->found.content.bytes) return true;
    copy->found = (FoundClass){};
  }
  copy->loader = nullptr;
  return false;
}

const char *intern_code_source(LinkageChecker *checker, const FoundClass *found) {
  char buffer[PATH_MAX];
  return linkage_report_intern_string(checker->report, found_class_get_code_source(found, buffer));
}

void report_shadowed_copies(LinkageChecker *checker, StringView name, const ClassCopy *first) {
  ClassCopy copy = *first;
  copy.found.content = (Buffer){};
  while (find_next_copy(checker, name, &copy)) {
    if (copy.loader != checker->loader && first->loader != checker->loader) continue;
    albedo_shadowed_class shadowed = {
        linkage_report_intern(checker->report, name), intern_code_source(checker, &first->found),
        intern_code_source(checker, &copy.found),
        copy.found.content.length &&
            string_view_equals(buffer_get_view(copy.found.content), buffer_get_view(first->found.content))};
    LINKAGE_REPORT_APPEND(checker->report, shadowed_classes, shadowed);
  }
}

/* Resolves a reference in class files, as if the source of `preferred` came first. Nothing is defined, since a loader
   cannot hold two classes of one name. */
typedef struct TrialResolution {
  LinkageChecker *checker;
  const SymbolicReference *reference;
  const ClassCopy *preferred;
  unsigned remaining_file_count; /* bounds the search of a cyclic or a huge hierarchy */
} TrialResolution;

typedef enum TrialResult : uint8_t { TRIAL_NOT_FOUND, TRIAL_FAILS, TRIAL_LINKS } TrialResult;

static Buffer read_preferred_copy(const TrialResolution *trial, StringView name) {
  const ClassCopy *preferred = trial->preferred;
  ClassCopy copy = {.found.next_source_index = preferred->found.next_source_index - 1,
                    .loader_index = preferred->loader_index};
  if (find_next_copy(trial->checker, name, &copy) && copy.found.source == preferred->found.source)
    return copy.found.content;
  buffer_free(&copy.found.content);
  copy = (ClassCopy){};
  find_next_copy(trial->checker, name, &copy);
  return copy.found.content;
}

static bool is_in_referrer_package(const SymbolicReference *reference, StringView class_name) {
  return string_view_equals(get_package_of(class_name), get_package_of(reference->referrer_name));
}

static bool is_suitable_class(const TrialResolution *trial, const ClassFile *file) {
  const SymbolicReference *reference = trial->reference;
  const ClassPath *jdk = trial->checker->jdk;
  return has_suitable_flags(reference, file->flags) &&
         ((file->flags & MOD_PUBLIC) || is_in_referrer_package(reference, file->name)) &&
         (!jdk || file->version <= CLASS_FILE_VERSION(jdk->release));
}

static bool extends_class_named(const Class *klass, StringView name) {
  while (klass && !string_view_equals(symbol_get_text(klass->name), name)) klass = klass->super;
  return klass != nullptr;
}

static bool is_suitable_member(const SymbolicReference *reference, StringView owner_name, unsigned flags) {
  unsigned use_flags = reference->use_flags;
  if ((use_flags & (flags & MOD_STATIC ? USE_INSTANCE : USE_STATIC)) ||
      ((use_flags & USE_WRITE) && (flags & MOD_FINAL)))
    return false;
  return (flags & MOD_PUBLIC) || (!(flags & MOD_PRIVATE) && is_in_referrer_package(reference, owner_name)) ||
         ((flags & MOD_PROTECTED) && extends_class_named(reference->referrer, owner_name));
}

static bool is_same_type(const TypeSyntax *a, const TypeSyntax *b) {
  return a->dimensions == b->dimensions && a->is_class == b->is_class && string_view_equals(a->name, b->name);
}

/* Not inlined: the syntax is large, and the search recurses. */
[[gnu::noinline]] static bool has_descriptor(const ClassFileMember *member, const MemberSyntax *expected) {
  MemberSyntax actual;
  descriptor_parse_member(member->name, member->descriptor, &actual);
  bool is_same = actual.kind == expected->kind && actual.parameter_count == expected->parameter_count &&
                 is_same_type(&actual.type, &expected->type);
  for (unsigned i = 0; is_same && i < actual.parameter_count; i++)
    is_same = is_same_type(&actual.parameters[i], &expected->parameters[i]);
  return is_same;
}

static TrialResult try_class(TrialResolution *trial, StringView name, bool is_referenced_class);

static TrialResult try_member(TrialResolution *trial, const ClassFile *file) {
  const MemberSyntax *expected = trial->reference->member;
  for (size_t i = 0; i < file->members.count; i++) {
    const ClassFileMember *member = &file->members.items[i];
    if (string_view_equals(member->name, expected->name) && has_descriptor(member, expected))
      return is_suitable_member(trial->reference, file->name, member->flags) ? TRIAL_LINKS : TRIAL_FAILS;
  }
  if (expected->kind == MEMBER_CONSTRUCTOR || !file->superclass.length) return TRIAL_NOT_FOUND;
  TrialResult result = try_class(trial, file->superclass, false);
  for (size_t i = 0; result == TRIAL_NOT_FOUND && i < file->interfaces.count; i++)
    result = try_class(trial, file->interfaces.items[i], false);
  return result;
}

static TrialResult try_class(TrialResolution *trial, StringView name, bool is_referenced_class) {
  if (!trial->remaining_file_count) return TRIAL_FAILS;
  trial->remaining_file_count--;
  Buffer content = read_preferred_copy(trial, name);
  if (!content.bytes) return TRIAL_NOT_FOUND;
  ClassFile file;
  TrialResult result = TRIAL_FAILS;
  if (class_file_parse(buffer_get_view(content), &trial->checker->universe->error, &file) == ALBEDO_OK &&
      string_view_equals(file.name, name) && (!is_referenced_class || is_suitable_class(trial, &file)))
    result = trial->reference->member ? try_member(trial, &file) : TRIAL_LINKS;
  class_file_free(&file);
  buffer_free(&content);
  return result;
}

static const char *try_shadowed_copies(LinkageChecker *checker, const SymbolicReference *reference, StringView name) {
  constexpr unsigned MAX_TRIAL_FILES = 128;
  const char *code_source = nullptr;
  ClassCopy copy = {};
  for (bool is_first = true; !code_source && find_next_copy(checker, name, &copy); is_first = false) {
    TrialResolution trial = {checker, reference, &copy, MAX_TRIAL_FILES};
    if (!is_first && try_class(&trial, reference->class_name, true) == TRIAL_LINKS)
      code_source = intern_code_source(checker, &copy.found);
  }
  buffer_free(&copy.found.content);
  return code_source;
}

static const char *search_hierarchy(LinkageChecker *checker, const SymbolicReference *reference, const Class *target) {
  const char *code_source = try_shadowed_copies(checker, reference, reference->class_name);
  if (!target || !reference->member) return code_source;
  for (const Class *super = target->super; !code_source && super && super->loader->parent; super = super->super)
    code_source = try_shadowed_copies(checker, reference, symbol_get_text(super->name));
  for (uint32_t i = 0; !code_source && i < target->interfaces.count; i++)
    code_source = try_shadowed_copies(checker, reference, symbol_get_text(target->interfaces.list[i]->name));
  return code_source;
}

typedef struct WorkingCopyEntry {
  uint64_t key; /* a hash of all that the search depends on. A collision would only misplace a hint */
  const char *code_source;
} WorkingCopyEntry;

static const HashMapType WORKING_COPY_MAP = {sizeof(WorkingCopyEntry), truncate_hash};

static uint64_t hash_type(const TypeSyntax *type) { return hash_mix(string_view_hash(type->name), type->dimensions); }

static uint64_t hash_reference(const SymbolicReference *reference) {
  const MemberSyntax *member = reference->member;
  uint64_t hash =
      hash_mix(string_view_hash(reference->class_name), string_view_hash(get_package_of(reference->referrer_name)));
  hash = hash_mix(hash, (uint64_t)reference->required_class_flags << 32 | reference->forbidden_class_flags << 16 |
                            reference->use_flags);
  if (!member) return hash;
  hash = hash_mix(hash, reference->referrer ? (uintptr_t)reference->referrer->super : 0);
  hash = hash_mix(hash_mix(hash, string_view_hash(member->name)), hash_type(&member->type));
  for (unsigned i = 0; i < member->parameter_count; i++) hash = hash_mix(hash, hash_type(&member->parameters[i]));
  return hash;
}

const char *find_working_copy(LinkageChecker *checker, const SymbolicReference *reference, const Class *target) {
  uint64_t key = make_hash_key(hash_reference(reference));
  WorkingCopyEntry *entry = hash_map_find(&WORKING_COPY_MAP, &checker->working_copies, key);
  if (entry) return entry->code_source;
  const char *code_source = search_hierarchy(checker, reference, target);
  if ((entry = hash_map_insert(&WORKING_COPY_MAP, &checker->working_copies, nullptr, key)))
    entry->code_source = code_source;
  return code_source;
}
