#include "ffi/dynamic_section.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef ElfW(Shdr) SectionHeader;

/* A section with the string table that it links to. Its `length` is 0 if the image has no valid section of the type. */
typedef struct Section {
  char *bytes;
  const char *strings;
  size_t length, strings_length;
  uint64_t strings_address;
} Section;

static ElfW(Ehdr) * get_file_header(const Image *image) { return (ElfW(Ehdr) *)image->bytes; }

static bool read_section_header(const Image *image, size_t index, SectionHeader *section) {
  const ElfW(Ehdr) *header = get_file_header(image);
  if (index >= header->e_shnum || header->e_shentsize != sizeof *section) return false;
  memcpy(section, image->bytes + header->e_shoff + index * sizeof *section, sizeof *section);
  return image_contains(image, section->sh_offset, section->sh_size);
}

static Section find_section(const Image *image, uint32_t type) {
  SectionHeader section, strings;
  for (size_t i = 0; i < get_file_header(image)->e_shnum; i++)
    if (read_section_header(image, i, &section) && section.sh_type == type &&
        section.sh_offset % alignof(ElfW(Addr)) == 0 && read_section_header(image, section.sh_link, &strings))
      return (Section){image->bytes + section.sh_offset, image->bytes + strings.sh_offset, section.sh_size,
                       strings.sh_size, strings.sh_addr};
  return (Section){};
}

/* An empty string if `offset` is out of range. */
static const char *get_string(const Section *section, uint64_t offset) {
  bool is_valid =
      offset < section->strings_length && memchr(section->strings + offset, '\0', section->strings_length - offset);
  return is_valid ? section->strings + offset : "";
}

static ElfW(Dyn) * find_entry(const Section *dynamic, int64_t tag, size_t *index) {
  ElfW(Dyn) *entries = (ElfW(Dyn) *)dynamic->bytes;
  while (*index < dynamic->length / sizeof *entries && entries[*index].d_tag != DT_NULL)
    if (entries[(*index)++].d_tag == tag) return &entries[*index - 1];
  return nullptr;
}

const char *dynamic_next_string(const Image *image, int64_t tag, size_t *index) {
  Section dynamic = find_section(image, SHT_DYNAMIC);
  const ElfW(Dyn) *entry = find_entry(&dynamic, tag, index);
  return entry ? get_string(&dynamic, entry->d_un.d_val) : nullptr;
}

static size_t get_origin_prefix_length(const char *directory) {
  return strncmp(directory, "$ORIGIN", 7) == 0 ? 7 : strncmp(directory, "${ORIGIN}", 9) == 0 ? 9 : 0;
}

bool dynamic_locate_dependency(const Image *image, const char *name, struct stat *file) {
  if (strchr(name, '/')) return stat(name, file) == 0;
  const char *entry = dynamic_find_string(image, DT_RUNPATH) ?: dynamic_find_string(image, DT_RPATH);
  while (entry && *entry) {
    size_t prefix_length = get_origin_prefix_length(entry), length = strcspn(entry, ":");
    int origin_length = prefix_length ? (int)(strrchr(image->path, '/') - image->path) : 0;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%.*s/%s", origin_length, image->path, (int)(length - prefix_length),
                 entry + prefix_length, name) < PATH_MAX &&
        stat(path, file) == 0)
      return true;
    entry += length + (entry[length] == ':');
  }
  return false;
}

static bool is_defined_in_any(void *const *handles, size_t handle_count, const char *name) {
  for (size_t i = 0; i < handle_count; i++)
    if (dlsym(handles[i], name)) return true;
  return false;
}

void dynamic_localize_unique_symbols(Image *image, void *const *dependencies, size_t dependency_count) {
  Section table = find_section(image, SHT_DYNSYM);
  for (size_t i = 0; i < table.length / sizeof(ElfW(Sym)); i++) {
    ElfW(Sym) *symbol = (ElfW(Sym) *)table.bytes + i;
    if (ELF64_ST_BIND(symbol->st_info) != STB_GNU_UNIQUE) continue;
    symbol->st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol->st_info));
    /* glibc takes a thread-local symbol with the value 0 for a definition, so that kind cannot become undefined. */
    if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS ||
        !is_defined_in_any(dependencies, dependency_count, get_string(&table, symbol->st_name)))
      continue;
    symbol->st_shndx = SHN_UNDEF;
    symbol->st_value = 0;
  }
}

static uint64_t round_to_page(uint64_t value) {
  uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
  return (value + page_bytes - 1) / page_bytes * page_bytes;
}

/* Appends a read-only segment that holds a longer program header table and `text`, whose address it returns. */
static Status append_string_segment(Image *image, const char *text, Error *error, uint64_t *text_address) {
  size_t segment_count = get_file_header(image)->e_phnum, table_bytes = (segment_count + 1) * sizeof(ElfW(Phdr));
  size_t offset = round_to_page(image->length), added_bytes = table_bytes + strlen(text) + 1;
  char *bytes = realloc(image->bytes, offset + added_bytes);
  if (!bytes) return SET_NO_MEMORY_ERROR(error);
  memset(bytes + image->length, 0, offset - image->length);
  image->bytes = bytes;
  image->length = offset + added_bytes;

  ElfW(Ehdr) *header = get_file_header(image);
  ElfW(Phdr) *segments = memcpy(bytes + offset, bytes + header->e_phoff, segment_count * sizeof *segments);
  uint64_t address = 0;
  for (size_t i = 0; i < segment_count; i++)
    if (segments[i].p_type == PT_LOAD) address = round_to_page(segments[i].p_vaddr + segments[i].p_memsz);
  segments[segment_count] = (ElfW(Phdr)){.p_type = PT_LOAD,
                                         .p_flags = PF_R,
                                         .p_offset = offset,
                                         .p_vaddr = address,
                                         .p_filesz = added_bytes,
                                         .p_memsz = added_bytes,
                                         .p_align = round_to_page(1)};
  memcpy(bytes + offset + table_bytes, text, added_bytes - table_bytes);
  header->e_phoff = offset;
  header->e_phnum++;
  *text_address = address + table_bytes;
  return ALBEDO_OK;
}

/* The version requirements name their library too, and glibc asserts that it is among the dependencies. */
static void replace_version_file(const Image *image, const char *name, uint32_t string_offset) {
  Section versions = find_section(image, SHT_GNU_verneed);
  ElfW(Verneed) entry = {.vn_next = 1};
  for (size_t offset = 0; entry.vn_next && offset + sizeof entry <= versions.length; offset += entry.vn_next) {
    memcpy(&entry, versions.bytes + offset, sizeof entry);
    if (strcmp(get_string(&versions, entry.vn_file), name) == 0) entry.vn_file = string_offset;
    memcpy(versions.bytes + offset, &entry, sizeof entry);
  }
}

Status dynamic_replace_dependency(Image *image, const char *name, const char *replacement, Error *error) {
  size_t name_offset = (size_t)(name - image->bytes);
  uint64_t address = 0;
  TRY(append_string_segment(image, replacement, error, &address));
  name = image->bytes + name_offset;
  Section dynamic = find_section(image, SHT_DYNAMIC);
  uint64_t string_offset = address - dynamic.strings_address; /* glibc does not compare it with DT_STRSZ */
  size_t index = 0;
  for (ElfW(Dyn) * entry; (entry = find_entry(&dynamic, DT_NEEDED, &index));)
    if (strcmp(get_string(&dynamic, entry->d_un.d_val), name) == 0) entry->d_un.d_val = string_offset;
  replace_version_file(image, name, (uint32_t)string_offset);
  return ALBEDO_OK;
}
