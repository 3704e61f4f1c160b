/* Opens libraries, with their dependencies, and finds their symbols. library_registry.c unloads them. */
#include "ffi/library.h"

#include "ffi/dynamic_section.h"
#include "ffi/library_registry.h"
#include "ffi/soname.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Added to the size of each image, since a process runs out of mappings long before small libraries fill its memory. */
static constexpr size_t MAPPING_OVERHEAD_BYTES = 256 << 10;

static void *open_loaded(const char *name) { return *name ? dlopen(name, LIBRARY_MODE | RTLD_NOLOAD) : nullptr; }

static const struct link_map *get_link_map(const Library *library) {
  struct link_map *map = nullptr;
  dlinfo(library->handle, RTLD_DI_LINKMAP, &map);
  return map;
}

static bool is_private_copy(const char *loaded_name) {
  FOR_EACH_LIBRARY(library) {
    if (library->link_name && strcmp(get_link_map(library)->l_name, loaded_name) == 0) return true;
  }
  return false;
}

static bool is_language_runtime(const char *name) {
  static const char *const prefixes[] = {"libc.so", "libm.so", "libstdc++.so", "libgcc_s.so", "ld-linux"};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return false;
}

/* A dependency may have started threads, as libgomp does; a private copy has a residency of its own. A dependency may
   also be an event loop, with which `library` registers its functions. */
static void pin_dependencies(Library *library) {
  const struct link_map *map = get_link_map(library);
  uintptr_t strings = 0;
  for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
  if (strings < map->l_addr) strings += map->l_addr; /* glibc does not relocate a read-only dynamic section */
  for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag != DT_NEEDED) continue;
    const char *name = (const char *)(strings + entry->d_un.d_val);
    if (!is_private_copy(name)) pin_shared_object(name);
    if (!is_language_runtime(name)) library_mark_escaped(library);
  }
}

static const char *get_file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* The newest resident private copy that satisfies the DT_NEEDED entry `name` of `dependent`, or the soname `name`
   if `dependent` is nullptr. A copy without a soname does so unless the dependent locates a different file. */
static Library *find_provider(const char *name, const Image *dependent) {
  FOR_EACH_LIBRARY(library) {
    if (!library->is_resident || !library->link_name || strcmp(library->link_name, get_file_name(name)) != 0) continue;
    if (library->has_soname) return library;
    struct stat file;
    if (dependent && (!dynamic_locate_dependency(dependent, name, &file) ||
                      (file.st_dev == library->identity.device && file.st_ino == library->identity.inode)))
      return library;
  }
  return nullptr;
}

static bool has_newer_dependency(const Library *library, const Image *image) {
  size_t index = 0;
  for (const char *name; (name = dynamic_next_string(image, DT_NEEDED, &index));) {
    const Library *provider = find_provider(name, image);
    if (provider && provider->load_order > library->load_order) return true;
  }
  return false;
}

/* The dynamic loader would satisfy a soname with the oldest copy, so the entry gets the newest copy's unique name.
   libstdc++ is loaded first: as a dependency it would bind to the image's template instances, and so pin the image. */
static Status prepare_copy(Image *image, Error *error) {
  constexpr size_t MAX_SEARCHED_DEPENDENCIES = 64;
  void *handles[MAX_SEARCHED_DEPENDENCIES];
  size_t handle_count = 0, index = 0;
  bool has_run_path = dynamic_find_string(image, DT_RUNPATH) || dynamic_find_string(image, DT_RPATH);
  Status status = ALBEDO_OK;
  for (const char *name; !status && (name = dynamic_next_string(image, DT_NEEDED, &index));) {
    const Library *provider = find_provider(name, image);
    const char *loaded_name = provider ? get_link_map(provider)->l_name : name;
    bool must_preload = !has_run_path && strcmp(name, "libstdc++.so.6") == 0;
    if (handle_count < MAX_SEARCHED_DEPENDENCIES &&
        (handles[handle_count] = must_preload ? dlopen(name, LIBRARY_MODE | RTLD_NODELETE) : open_loaded(loaded_name)))
      handle_count++;
    if (provider) status = dynamic_replace_dependency(image, name, loaded_name, error);
  }
  dynamic_localize_unique_symbols(image, handles, handle_count);
  while (handle_count) dlclose(handles[--handle_count]);
  return status;
}

static Status load_image(Library *library, Image *image, Error *error) {
  library->identity = image->identity;
  library->unclaimed_bytes = image->length + MAPPING_OVERHEAD_BYTES;
  /* A second copy of a library that the process uses already, libc for one, would have state of its own. */
  if ((library->handle = image_find_loaded(image))) return ALBEDO_OK;
  const char *soname = dynamic_find_string(image, DT_SONAME);
  library->has_soname = soname != nullptr;
  if (!(library->link_name = strdup(get_file_name(soname ? soname : image->path)))) return SET_NO_MEMORY_ERROR(error);
  TRY(prepare_copy(image, error));
  return image_load(image, error, &library->handle);
}

/* The file is checked again later, when the working directory may have changed. */
static char *create_absolute_path(const char *path) {
  char *directory = *path == '/' ? nullptr : getcwd(nullptr, 0), *absolute_path;
  if (!directory) return strdup(path);
  if (asprintf(&absolute_path, "%s/%s", directory, path) < 0) absolute_path = nullptr;
  free(directory);
  return absolute_path;
}

/* Returns the library that was loaded from the same image, and ends the residency of earlier versions of the file. */
static Library *find_current_version(const Image *image, const char *absolute_path) {
  Library *current = nullptr;
  FOR_EACH_LIBRARY(library) {
    const ImageIdentity *identity = &library->identity;
    if (!library->absolute_path) continue;
    if (!current && library->reference_count && memcmp(identity, &image->identity, sizeof *identity) == 0 &&
        !(library->link_name && has_newer_dependency(library, image)))
      current = library;
    else if ((identity->inode == image->identity.inode && identity->device == image->identity.device) ||
             strcmp(library->absolute_path, absolute_path) == 0)
      library_set_resident(library, false);
  }
  return current;
}

/* Each either loads `candidate`, or sets `*existing`. */

static Status open_path(Library *candidate, Error *error, Library **existing) {
  if (!(candidate->absolute_path = create_absolute_path(candidate->name))) return SET_NO_MEMORY_ERROR(error);
  Image image;
  Status status = image_read(candidate->name, error, &image);
  if (!status) *existing = find_current_version(&image, candidate->absolute_path);
  if (!status && !*existing) status = load_image(candidate, &image, error);
  free(image.bytes);
  return status;
}

static bool is_soname(const char *name) {
  const char *suffix = strrchr(name, '.');
  return (suffix && strcmp(suffix, ".so") == 0) || strstr(name, ".so.");
}

static Status open_name(Library *candidate, const char *name, Error *error, Library **existing) {
  FOR_EACH_LIBRARY(library) {
    if (library->reference_count && strcmp(library->name, candidate->name) == 0) *existing = library;
  }
  if (*existing) return ALBEDO_OK;
  char unversioned[NAME_MAX + 1], soname[NAME_MAX + 1];
  if (name && !is_soname(name)) {
    if (snprintf(unversioned, sizeof unversioned, "%s%s.so", strncmp(name, "lib", 3) ? "lib" : "", name) > NAME_MAX)
      return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "%.100s...: the name is too long for a library", name);
    name = soname_find(unversioned, soname) ? soname : unversioned;
  }
  if (name && (*existing = find_provider(name, nullptr))) return ALBEDO_OK;
  candidate->handle = dlopen(name, LIBRARY_MODE);
  return candidate->handle ? ALBEDO_OK : FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "%s", dlerror());
}

Status library_open(const char *name, Error *error, Library **library) {
  const char *display_name = name ? name : "the process";
  size_t name_bytes = strlen(display_name) + 1;
  Library *candidate = calloc(1, sizeof *candidate + name_bytes), *existing = nullptr;
  if (!candidate) return SET_NO_MEMORY_ERROR(error);
  memcpy(candidate->name, display_name, name_bytes);
  library_registry_lock();
  Status status =
      name && strchr(name, '/') ? open_path(candidate, error, &existing) : open_name(candidate, name, error, &existing);
  if (status || existing) {
    library_destroy(candidate);
  } else {
    pin_dependencies(candidate);
    library_registry_add(candidate);
  }
  if (!status) {
    *library = existing ? existing : candidate;
    (*library)->reference_count++;
    library_set_resident(*library, true);
  }
  library_registry_sweep_amortized();
  library_registry_unlock();
  return status;
}

/* A thread-local variable lies in no library. The code that an indirect function chose may have no symbol. */
static bool is_data_symbol(void *address) {
  Dl_info location;
  const ElfW(Sym) *symbol = nullptr;
  if (!dladdr1(address, &location, (void **)&symbol, RTLD_DL_SYMENT)) return true;
  return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static Status find_address(const Library *library, const char *symbol, Error *error, void **address) {
  if ((*address = dlsym(library->handle, symbol))) return ALBEDO_OK;
  (void)dlerror(); /* it says the same, but of the private copy */
  return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "%s: undefined symbol: %s", library->name, symbol);
}

static bool is_in_executable(void *address) {
  Dl_info location;
  const struct link_map *map = nullptr;
  return dladdr1(address, &location, (void **)&map, RTLD_DL_LINKMAP) && !map->l_name[0];
}

/* An executable that uses a library's variable, such as stdout, has a copy of it, which the library then uses too. */
Status library_find_address(Library *library, const char *symbol, Error *error, void **address) {
  TRY(find_address(library, symbol, error, address));
  void *global = is_data_symbol(*address) ? dlsym(RTLD_DEFAULT, symbol) : nullptr;
  (void)dlerror();
  if (global && is_in_executable(global)) *address = global;
  library_mark_escaped(library);
  return ALBEDO_OK;
}

Status library_find(Library *library, const char *symbol, Error *error, albedo_function *function) {
  void *address;
  TRY(find_address(library, symbol, error, &address));
  if (is_data_symbol(address))
    return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK,
                        "%s: %s is a variable, not a function; albedo.get_symbol_address gives its address",
                        library->name, symbol);
  *function = (albedo_function)address;
  return ALBEDO_OK;
}

const char *library_get_name(const Library *library) { return library->name; }
