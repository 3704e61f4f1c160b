#include "ffi/soname.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Search {
  const char *unversioned;
  char *best_name; /* empty until one is found */
} Search;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker defines it */
[[gnu::visibility("hidden")]] extern const ElfW(Ehdr) __ehdr_start;

static bool is_native_elf(const char *head) {
  ElfW(Ehdr) header;
  memcpy(&header, head, sizeof header);
  return header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] && header.e_machine == __ehdr_start.e_machine;
}

/* False for a missing file, a linker script, and a library for another processor, which the dynamic loader skips. */
static bool is_candidate(const char *path) {
  char head[4096] = {};
  FILE *file = fopen(path, "re");
  if (!file) return access(path, F_OK) == 0;
  (void)!fread(head, 1, sizeof head - 1, file);
  (void)fclose(file);
  if (memcmp(head, ELFMAG, SELFMAG) == 0) return is_native_elf(head);
  return !strstr(head, "GROUP") && !strstr(head, "INPUT");
}

static void consider_unversioned(const Search *search, const char *path) {
  if (is_candidate(path)) memcpy(search->best_name, search->unversioned, strlen(search->unversioned) + 1);
}

/* The highest major version wins, and then the shortest name: libz.so.1 is the soname of libz.so.1.2.13. */
static void consider_versioned(const Search *search, const char *name) {
  size_t stem_length = strlen(search->unversioned), length = strlen(name);
  if (length < stem_length + 2 || length > NAME_MAX || strncmp(name, search->unversioned, stem_length) != 0) return;
  if (name[stem_length] != '.' || strspn(name + stem_length, ".0123456789") != length - stem_length) return;
  if (strcmp(search->best_name, search->unversioned) == 0) return;
  if (*search->best_name) {
    unsigned long major = strtoul(name + stem_length + 1, nullptr, 10),
                  best_major = strtoul(search->best_name + stem_length + 1, nullptr, 10);
    if (major < best_major || (major == best_major && length >= strlen(search->best_name))) return;
  }
  memcpy(search->best_name, name, length + 1);
}

/* Every format of ldconfig's cache ends in NUL-terminated paths. Only the cache knows the directories of ld.so.conf. */
static void search_cache(const Search *search) {
  FILE *cache = fopen("/etc/ld.so.cache", "re");
  if (!cache) return;
  char *string = nullptr;
  size_t capacity = 0;
  while (getdelim(&string, &capacity, '\0', cache) > 0) {
    if (*string != '/') continue;
    const char *name = strrchr(string, '/') + 1;
    if (strcmp(name, search->unversioned) == 0) consider_unversioned(search, string);
    consider_versioned(search, name);
  }
  free(string);
  (void)fclose(cache);
}

/* The unversioned name takes precedence over a versioned one that was found before. */
static void search_directory(const Search *search, const char *path) {
  char file_path[PATH_MAX];
  if (snprintf(file_path, sizeof file_path, "%s/%s", path, search->unversioned) < PATH_MAX)
    consider_unversioned(search, file_path);
  DIR *directory = *search->best_name ? nullptr : opendir(path);
  if (!directory) return;
  for (const struct dirent *entry; (entry = readdir(directory));) consider_versioned(search, entry->d_name);
  closedir(directory);
}

/* The run paths and LD_LIBRARY_PATH, then the system directories. The caller frees the result, which may be nullptr. */
static Dl_serinfo *read_search_path() {
  void *program = dlopen(nullptr, RTLD_LAZY);
  if (!program) return nullptr;
  Dl_serinfo size, *path = nullptr;
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0) path = malloc(size.dls_size);
  if (path && (dlinfo(program, RTLD_DI_SERINFOSIZE, path) || dlinfo(program, RTLD_DI_SERINFO, path))) path->dls_cnt = 0;
  dlclose(program);
  return path;
}

/* glibc leaves `dls_flags` zero, so its default directories are recognized by name. */
static bool is_system_directory(const char *path) {
  if (strncmp(path, "/usr/", 5) == 0) path += 4;
  if (strcmp(path, "/lib") == 0 || strcmp(path, "/lib64") == 0) return true;
  return strncmp(path, "/lib/", 5) == 0 && strstr(path, "-linux-") && !strchr(path + 5, '/');
}

bool soname_find(const char *unversioned, char soname[static NAME_MAX + 1]) {
  Search search = {unversioned, soname};
  *soname = '\0';
  Dl_serinfo *path = read_search_path();
  const Dl_serpath *directories = path ? path->dls_serpath : nullptr;
  unsigned directory_count = path ? path->dls_cnt : 0, system_index = directory_count;
  while (system_index && is_system_directory(directories[system_index - 1].dls_name)) system_index--;
  for (unsigned i = 0; i < system_index && !*soname; i++) search_directory(&search, directories[i].dls_name);
  if (!*soname) {
    search_cache(&search);
    for (unsigned i = system_index; i < directory_count; i++) search_directory(&search, directories[i].dls_name);
  }
  free(path);
  return *soname != '\0';
}
