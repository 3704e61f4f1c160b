#include "codegen/gdb_jit.h"

#include "codegen/eh_frame.h"

#include <elf.h>

typedef enum GdbJitAction : uint32_t { JIT_NOACTION, JIT_REGISTER_FN, JIT_UNREGISTER_FN } GdbJitAction;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage) */
/* GDB looks these two up in the symbol table of each loaded object, so hidden symbols suffice, and do not conflict with
   those of another JIT compiler in the process. */
[[gnu::used]] struct {
  uint32_t version;
  GdbJitAction action;
  GdbJitEntry *relevant_entry, *first_entry;
} __jit_debug_descriptor = {.version = 1};

/* GDB sets a breakpoint here. */
[[gnu::used, gnu::noinline]] void __jit_debug_register_code() { __asm__ volatile("" ::: "memory"); }
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage) */

enum { SECTION_TEXT = 1, SECTION_EH_FRAME, SECTION_SYMBOLS, SECTION_STRINGS, SECTION_COUNT };

/* The start of the string table. The symbol's name follows it. */
typedef struct SectionNames {
  char empty, text[sizeof ".text"], eh_frame[sizeof ".eh_frame"], symbols[sizeof ".symtab"], strings[sizeof ".strtab"];
} SectionNames;

static const SectionNames SECTION_NAMES = {'\0', ".text", ".eh_frame", ".symtab", ".strtab"};

typedef struct SymbolFile {
  Elf64_Ehdr header;
  Elf64_Shdr sections[SECTION_COUNT];
  Elf64_Sym symbols[2];
  uint8_t eh_frame[]; /* followed by the string table */
} SymbolFile;

static const Elf64_Ehdr FILE_HEADER = {
    .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
    .e_type = ET_REL,
    .e_machine = CODEGEN_AARCH64 ? EM_AARCH64 : EM_X86_64,
    .e_version = EV_CURRENT,
    .e_shoff = offsetof(SymbolFile, sections),
    .e_ehsize = sizeof(Elf64_Ehdr),
    .e_shentsize = sizeof(Elf64_Shdr),
    .e_shnum = SECTION_COUNT,
    .e_shstrndx = SECTION_STRINGS,
};

static size_t get_string_table_size(const char *name) { return sizeof SECTION_NAMES + strlen(name) + 1; }

size_t gdb_jit_get_symbol_file_size(const Assembler *assembler, const char *name) {
  return sizeof(SymbolFile) + eh_frame_get_size(assembler) + get_string_table_size(name);
}

const void *gdb_jit_write_symbol_file(void *symbol_file, const Assembler *assembler, const char *name,
                                      const void *code) {
  ASSERT((uintptr_t)symbol_file % alignof(SymbolFile) == 0);
  SymbolFile *file = symbol_file;
  size_t eh_frame_bytes = eh_frame_get_size(assembler);
  *file = (SymbolFile){.header = FILE_HEADER};
  file->sections[SECTION_TEXT] = (Elf64_Shdr){
      .sh_name = offsetof(SectionNames, text),
      .sh_type = SHT_NOBITS,
      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
      .sh_addr = (uintptr_t)code,
      .sh_size = assembler->code.length,
  };
  file->sections[SECTION_EH_FRAME] = (Elf64_Shdr){
      .sh_name = offsetof(SectionNames, eh_frame),
      .sh_type = SHT_PROGBITS,
      .sh_flags = SHF_ALLOC,
      .sh_addr = (uintptr_t)file->eh_frame,
      .sh_offset = offsetof(SymbolFile, eh_frame),
      .sh_size = eh_frame_bytes,
  };
  file->sections[SECTION_SYMBOLS] = (Elf64_Shdr){
      .sh_name = offsetof(SectionNames, symbols),
      .sh_type = SHT_SYMTAB,
      .sh_offset = offsetof(SymbolFile, symbols),
      .sh_size = sizeof file->symbols,
      .sh_link = SECTION_STRINGS,
      .sh_info = 1, /* the index of the first global symbol */
      .sh_entsize = sizeof(Elf64_Sym),
  };
  file->sections[SECTION_STRINGS] = (Elf64_Shdr){
      .sh_name = offsetof(SectionNames, strings),
      .sh_type = SHT_STRTAB,
      .sh_offset = offsetof(SymbolFile, eh_frame) + eh_frame_bytes,
      .sh_size = get_string_table_size(name),
  };
  file->symbols[1] = (Elf64_Sym){
      .st_name = sizeof SECTION_NAMES,
      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
      .st_shndx = SECTION_TEXT,
      .st_size = assembler->code.length,
  };
  eh_frame_write(file->eh_frame, assembler, (intptr_t)code - (intptr_t)file->eh_frame);
  memcpy(mempcpy(file->eh_frame + eh_frame_bytes, &SECTION_NAMES, sizeof SECTION_NAMES), name, strlen(name) + 1);
  return file->eh_frame;
}

static void notify_debugger(GdbJitAction action, GdbJitEntry *entry) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.relevant_entry = entry;
  __jit_debug_register_code();
}

void gdb_jit_register(GdbJitEntry *entry) {
  entry->previous = nullptr;
  entry->next = __jit_debug_descriptor.first_entry;
  if (entry->next) entry->next->previous = entry;
  __jit_debug_descriptor.first_entry = entry;
  notify_debugger(JIT_REGISTER_FN, entry);
}

void gdb_jit_unregister(GdbJitEntry *entry) {
  GdbJitEntry **link = entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first_entry;
  ASSERT(*link == entry);
  *link = entry->next;
  if (entry->next) entry->next->previous = entry->previous;
  notify_debugger(JIT_UNREGISTER_FN, entry);
}
