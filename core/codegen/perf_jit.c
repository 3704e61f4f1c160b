/* The formats are specified in Linux's tools/perf/Documentation: jit-interface.txt and jitdump-specification.txt. */
#include "codegen/perf_jit.h"

#include "codegen/dwarf.h"
#include "codegen/eh_frame.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum : uint32_t { JITDUMP_MAGIC = 0x4a695444, JIT_CODE_LOAD = 0, JIT_CODE_UNWINDING_INFO = 4 };

typedef struct DumpHeader {
  uint32_t magic, version, header_bytes, elf_machine, padding, process_id;
  uint64_t timestamp, flags;
} DumpHeader;

typedef struct RecordHeader {
  uint32_t id, record_bytes;
  uint64_t timestamp;
} RecordHeader;

/* Followed by the name and the code. */
typedef struct CodeLoadRecord {
  RecordHeader header;
  uint32_t process_id, thread_id;
  uint64_t virtual_address, code_address, code_bytes, code_index;
} CodeLoadRecord;

/* Followed by .eh_frame and .eh_frame_hdr. Applies to the next CodeLoadRecord. */
typedef struct UnwindRecord {
  RecordHeader header;
  uint64_t unwind_bytes, eh_frame_header_bytes, mapped_bytes;
} UnwindRecord;

/* An .eh_frame_hdr section whose search table has one entry. */
typedef struct EhFrameHeader {
  uint8_t version, eh_frame_encoding, count_encoding, table_encoding;
  int32_t eh_frame_distance, entry_count, code_distance, fde_distance;
} EhFrameHeader;

bool perf_jit_is_enabled() {
  const char *value = secure_getenv("ALBEDO_PERF");
  return value && strcmp(value, "1") == 0;
}

size_t perf_jit_get_mapped_size(const Assembler *assembler) {
  return align_to_word(assembler->code.length) + eh_frame_get_size(assembler) + sizeof(EhFrameHeader);
}

/* Opens /tmp/<prefix>-<pid>.<extension> for appending, since other code generators in the process may share it. The
   name is predictable, so anything but a regular file of this user with a single link is rejected. Returns -1 on
   failure. */
static int open_output_file(const char *prefix, const char *extension, struct stat *status) {
  char path[64];
  (void)snprintf(path, sizeof path, "/tmp/%s-%d.%s", prefix, getpid(), extension);
  int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return -1;
  if (fstat(file, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == geteuid() && status->st_nlink == 1)
    return file;
  close(file);
  return -1;
}

static void append_to_map(const Assembler *assembler, const char *name, const void *code) {
  struct stat status;
  int file = open_output_file("perf", "map", &status);
  if (file < 0) return;
  (void)dprintf(file, "%" PRIxPTR " %" PRIx32 " %s\n", (uintptr_t)code, assembler->code.length, name);
  close(file);
}

/* The clock of `perf record -k mono`. */
static uint64_t get_timestamp() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1'000'000'000 + (uint64_t)now.tv_nsec;
}

/* perf finds the dump through an executable mapping of it, made once per process. The mapping is never accessed or
   removed, so that `perf record -p` can attach later. */
static void announce_dump(int file) {
  static pid_t announced_process_id;
  if (announced_process_id == getpid()) return;
  if (mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED) announced_process_id = getpid();
}

/* Each of these writes at `cursor` and returns the end of what it wrote. */

static uint8_t *write_dump_header(uint8_t *cursor) {
  DumpHeader header = {
      .magic = JITDUMP_MAGIC,
      .version = 1,
      .header_bytes = sizeof header,
      .elf_machine = CODEGEN_AARCH64 ? EM_AARCH64 : EM_X86_64,
      .process_id = (uint32_t)getpid(),
      .timestamp = get_timestamp(),
  };
  return mempcpy(cursor, &header, sizeof header);
}

static uint8_t *write_unwind_record(uint8_t *cursor, const Assembler *assembler) {
  int32_t code_bytes = (int32_t)align_to_word(assembler->code.length),
          eh_frame_bytes = (int32_t)eh_frame_get_size(assembler);
  uint32_t unwind_bytes = (uint32_t)eh_frame_bytes + sizeof(EhFrameHeader);
  UnwindRecord record = {
      .header = {JIT_CODE_UNWINDING_INFO, sizeof record + unwind_bytes, get_timestamp()},
      .unwind_bytes = unwind_bytes,
      .eh_frame_header_bytes = sizeof(EhFrameHeader),
      .mapped_bytes = unwind_bytes,
  };
  EhFrameHeader header = {
      .version = 1,
      .eh_frame_encoding = DW_EH_PE_PCREL | DW_EH_PE_SDATA4,
      .count_encoding = DW_EH_PE_UDATA4,
      .table_encoding = DW_EH_PE_DATAREL | DW_EH_PE_SDATA4,
      .eh_frame_distance = -eh_frame_bytes - (int32_t)offsetof(EhFrameHeader, eh_frame_distance),
      .entry_count = 1,
      .code_distance = -eh_frame_bytes - code_bytes,
      .fde_distance = -eh_frame_bytes + (int32_t)EH_FRAME_FDE_OFFSET,
  };
  cursor = mempcpy(cursor, &record, sizeof record);
  eh_frame_write(cursor, assembler, -code_bytes);
  return mempcpy(cursor + eh_frame_bytes, &header, sizeof header);
}

static uint8_t *write_load_record(uint8_t *cursor, const Assembler *assembler, const char *name, const void *code,
                                  uint64_t unique_index) {
  size_t name_bytes = strlen(name) + 1, code_bytes = assembler->code.length;
  CodeLoadRecord record = {
      .header = {JIT_CODE_LOAD, (uint32_t)(sizeof record + name_bytes + code_bytes), get_timestamp()},
      .process_id = (uint32_t)getpid(),
      .thread_id = (uint32_t)gettid(),
      .virtual_address = (uintptr_t)code,
      .code_address = (uintptr_t)code,
      .code_bytes = code_bytes,
      .code_index = unique_index,
  };
  return mempcpy(mempcpy(mempcpy(cursor, &record, sizeof record), name, name_bytes), code, code_bytes);
}

static void append_to_dump(const Assembler *assembler, const char *name, const void *code) {
  struct stat status;
  uint8_t *buffer = malloc(sizeof(DumpHeader) + sizeof(UnwindRecord) + sizeof(CodeLoadRecord) + strlen(name) + 1 +
                           perf_jit_get_mapped_size(assembler));
  int file = buffer ? open_output_file("jit", "dump", &status) : -1;
  if (file >= 0) {
    uint8_t *end = status.st_size ? buffer : write_dump_header(buffer);
    end = write_load_record(write_unwind_record(end, assembler), assembler, name, code, (uint64_t)status.st_size);
    if (write(file, buffer, (size_t)(end - buffer)) == end - buffer) announce_dump(file);
    close(file);
  }
  free(buffer);
}

void perf_jit_record_code(const Assembler *assembler, const char *name, const void *code) {
  append_to_map(assembler, name, code);
  append_to_dump(assembler, name, code);
}
