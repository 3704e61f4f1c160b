#include "classfile/constant_uses.h"

typedef enum Opcode : uint8_t {
  OPCODE_LDC = 0x12,
  OPCODE_LDC_W,
  OPCODE_LDC2_W,
  OPCODE_IINC = 0x84,
  OPCODE_TABLESWITCH = 0xaa,
  OPCODE_LOOKUPSWITCH,
  OPCODE_GETSTATIC = 0xb2,
  OPCODE_PUTSTATIC,
  OPCODE_GETFIELD,
  OPCODE_PUTFIELD,
  OPCODE_INVOKEVIRTUAL,
  OPCODE_INVOKESPECIAL,
  OPCODE_INVOKESTATIC,
  OPCODE_INVOKEINTERFACE,
  OPCODE_INVOKEDYNAMIC,
  OPCODE_NEW,
  OPCODE_ANEWARRAY = 0xbd,
  OPCODE_CHECKCAST = 0xc0,
  OPCODE_INSTANCEOF,
  OPCODE_WIDE = 0xc4,
  OPCODE_MULTIANEWARRAY,
  OPCODE_LAST = 0xc9,
} Opcode;

/* The bytes of operands of each opcode, 16 opcodes a line. A switch and `wide` have a variable number. */
static const char operand_bytes[] = "0000000000000000"
                                    "1212211111000000"
                                    "0000000000000000"
                                    "0000001111100000"
                                    "0000000000000000"
                                    "0000000000000000"
                                    "0000000000000000"
                                    "0000000000000000"
                                    "0000200000000000"
                                    "0000000002222222"
                                    "2222222221000000"
                                    "0022222224421200"
                                    "2200032244";
static_assert(sizeof operand_bytes == OPCODE_LAST + 2);

constexpr uint32_t CLASS_TAGS = 1 << CONSTANT_CLASS;

constexpr uint32_t FIELD_TAGS = 1 << CONSTANT_FIELD;
constexpr uint32_t METHOD_TAGS = 1 << CONSTANT_METHOD | 1 << CONSTANT_INTERFACE_METHOD;
constexpr uint32_t LOADABLE_TAGS = CLASS_TAGS | 1 << CONSTANT_INTEGER | 1 << CONSTANT_FLOAT | 1 << CONSTANT_LONG |
                                   1 << CONSTANT_DOUBLE | 1 << CONSTANT_STRING | 1 << CONSTANT_METHOD_HANDLE |
                                   1 << CONSTANT_METHOD_TYPE | 1 << CONSTANT_DYNAMIC;

/* The instructions whose first operand is a constant. */
static const struct {
  uint32_t allowed_tags;
  uint8_t flags;
} constant_operands[OPCODE_LAST + 1] = {
    [OPCODE_LDC] = {LOADABLE_TAGS, 0},
    [OPCODE_LDC_W] = {LOADABLE_TAGS, 0},
    [OPCODE_LDC2_W] = {LOADABLE_TAGS, 0},
    [OPCODE_GETSTATIC] = {FIELD_TAGS, USE_STATIC},
    [OPCODE_PUTSTATIC] = {FIELD_TAGS, USE_STATIC | USE_WRITE},
    [OPCODE_GETFIELD] = {FIELD_TAGS, USE_INSTANCE},
    [OPCODE_PUTFIELD] = {FIELD_TAGS, USE_INSTANCE | USE_WRITE},
    [OPCODE_INVOKEVIRTUAL] = {1 << CONSTANT_METHOD, USE_INSTANCE},
    [OPCODE_INVOKESPECIAL] = {METHOD_TAGS, USE_INSTANCE},
    [OPCODE_INVOKESTATIC] = {METHOD_TAGS, USE_STATIC},
    [OPCODE_INVOKEINTERFACE] = {1 << CONSTANT_INTERFACE_METHOD, USE_INSTANCE},
    [OPCODE_INVOKEDYNAMIC] = {1 << CONSTANT_INVOKE_DYNAMIC, 0},
    [OPCODE_NEW] = {CLASS_TAGS, USE_NEW},
    [OPCODE_ANEWARRAY] = {CLASS_TAGS, 0},
    [OPCODE_CHECKCAST] = {CLASS_TAGS, 0},
    [OPCODE_INSTANCEOF] = {CLASS_TAGS, 0},
    [OPCODE_MULTIANEWARRAY] = {CLASS_TAGS, 0},
};

/* Indexed by the kind of a method handle, as in section 5.4.3.5 of the JVM specification. */
static const uint8_t handle_flags[] = {0,
                                       USE_INSTANCE,
                                       USE_STATIC,
                                       USE_INSTANCE | USE_WRITE,
                                       USE_STATIC | USE_WRITE,
                                       USE_INSTANCE,
                                       USE_STATIC,
                                       USE_INSTANCE,
                                       USE_INSTANCE,
                                       USE_INSTANCE};

typedef struct BootstrapMethod {
  StringView operands;           /* the index of its handle, a count, and the indices of its arguments */
  const ClassFileMember *method; /* the first that uses it, or nullptr */
} BootstrapMethod;

typedef struct UseFinder {
  const ClassFile *file;
  ConstantUse *uses;
  VECTOR(BootstrapMethod) bootstrap_methods;
  VECTOR(const BootstrapMethod *) pending; /* used, and their operands not yet marked. Has the capacity for all */
} UseFinder;

static void add_use(ConstantUse *use, const ClassFileMember *method, unsigned flags) {
  if (!use->method) use->method = method;
  use->flags |= flags | USE_RESOLVE;
}

static Status mark_constant(UseFinder *finder, const ClassFileMember *method, unsigned index, uint32_t allowed_tags,
                            unsigned flags) {
  const ConstantPool *pool = &finder->file->pool;
  ConstantTag tag = constant_pool_get_tag(pool, index);
  if (!(allowed_tags & 1U << tag))
    return FORMAT_ERROR(pool->error, ALBEDO_VERIFY, "the method %.*s uses constant %u, which has the wrong type",
                        STRING_VIEW_ARGS(method->name), index);
  const Constant *constant = &pool->constants[index];
  add_use(&finder->uses[index], method, flags);
  if (tag == CONSTANT_METHOD_HANDLE)
    add_use(&finder->uses[constant->second], method, handle_flags[constant->first] | USE_HANDLE);
  if (tag != CONSTANT_DYNAMIC && tag != CONSTANT_INVOKE_DYNAMIC) return ALBEDO_OK;
  if (constant->first >= finder->bootstrap_methods.count)
    return SET_FORMAT_ERROR(pool->error, "constant %u refers to bootstrap method %u, but there are %zu", index,
                            constant->first, finder->bootstrap_methods.count);
  BootstrapMethod *bootstrap_method = &finder->bootstrap_methods.items[constant->first];
  if (bootstrap_method->method) return ALBEDO_OK;
  bootstrap_method->method = method;
  finder->pending.items[finder->pending.count++] = bootstrap_method;
  return ALBEDO_OK;
}

static void skip_switch(ByteReader *reader, Opcode opcode, size_t operand_offset) {
  constexpr size_t WORD_BYTES = 4;
  read_bytes(reader, -operand_offset % WORD_BYTES + WORD_BYTES); /* the padding and the default target */
  int64_t first = (int32_t)read_u32(reader);
  int64_t word_count = opcode == OPCODE_LOOKUPSWITCH ? 2 * first : (int32_t)read_u32(reader) - first + 1;
  read_bytes(reader, word_count < 0 ? SIZE_MAX : (size_t)word_count * WORD_BYTES);
}

static Status scan_instruction(UseFinder *finder, const ClassFileMember *method, ByteReader *reader) {
  Opcode opcode = (Opcode)read_u8(reader);
  if (opcode > OPCODE_LAST)
    return FORMAT_ERROR(finder->file->pool.error, ALBEDO_VERIFY, "the method %.*s has the unknown opcode 0x%02x",
                        STRING_VIEW_ARGS(method->name), opcode);
  if (opcode == OPCODE_TABLESWITCH || opcode == OPCODE_LOOKUPSWITCH)
    skip_switch(reader, opcode, method->bytecode.length - reader->remaining.length);
  if (opcode == OPCODE_WIDE) read_bytes(reader, read_u8(reader) == OPCODE_IINC ? 4 : 2);
  ByteReader operands = {read_bytes(reader, (size_t)(operand_bytes[opcode] - '0')), false};
  if (!constant_operands[opcode].allowed_tags || reader->is_truncated) return ALBEDO_OK;
  unsigned flags = constant_operands[opcode].flags;
  if ((flags & USE_WRITE) &&
      !string_view_equals(method->name, string_view_of(flags & USE_STATIC ? "<clinit>" : "<init>")))
    flags |= USE_WRITE_OUTSIDE_INITIALIZER;
  return mark_constant(finder, method, opcode == OPCODE_LDC ? read_u8(&operands) : read_u16(&operands),
                       constant_operands[opcode].allowed_tags, flags);
}

static Status scan_method(UseFinder *finder, const ClassFileMember *method) {
  constexpr size_t HANDLER_OFFSETS_BYTES = 6;
  ByteReader reader = {method->bytecode, false};
  while (reader.remaining.length) TRY(scan_instruction(finder, method, &reader));
  if (reader.is_truncated)
    return FORMAT_ERROR(finder->file->pool.error, ALBEDO_VERIFY, "the last instruction of the method %.*s is truncated",
                        STRING_VIEW_ARGS(method->name));
  for (reader.remaining = method->exception_table; reader.remaining.length;) {
    read_bytes(&reader, HANDLER_OFFSETS_BYTES);
    unsigned catch_type = read_u16(&reader);
    if (catch_type) TRY(mark_constant(finder, method, catch_type, CLASS_TAGS, 0));
  }
  return ALBEDO_OK;
}

static Status read_bootstrap_methods(UseFinder *finder) {
  Error *error = finder->file->pool.error;
  ByteReader reader = {finder->file->attributes.contents[FILE_ATTRIBUTE_BOOTSTRAP_METHODS], false};
  if (!reader.remaining.bytes) return ALBEDO_OK;
  unsigned count = read_u16(&reader);
  if (!VECTOR_RESERVE(nullptr, finder->bootstrap_methods, count) || !VECTOR_RESERVE(nullptr, finder->pending, count))
    return SET_NO_MEMORY_ERROR(error);
  while (finder->bootstrap_methods.count < count) {
    finder->bootstrap_methods.items[finder->bootstrap_methods.count++] =
        (BootstrapMethod){.operands = reader.remaining};
    read_u16(&reader);
    read_bytes(&reader, read_u16(&reader) * sizeof(uint16_t));
  }
  return check_fully_read(&reader, "the BootstrapMethods attribute", error);
}

static Status find_uses(UseFinder *finder) {
  TRY(read_bootstrap_methods(finder));
  for (size_t i = 0; i < finder->file->members.count; i++) TRY(scan_method(finder, &finder->file->members.items[i]));
  TRY(scan_method(finder, &finder->file->initializer));
  while (finder->pending.count) {
    const BootstrapMethod *bootstrap_method = finder->pending.items[--finder->pending.count];
    ByteReader reader = {bootstrap_method->operands, false};
    TRY(mark_constant(finder, bootstrap_method->method, read_u16(&reader), 1 << CONSTANT_METHOD_HANDLE, 0));
    for (unsigned count = read_u16(&reader); count > 0; count--)
      TRY(mark_constant(finder, bootstrap_method->method, read_u16(&reader), LOADABLE_TAGS, 0));
  }
  return ALBEDO_OK;
}

Status class_file_find_uses(const ClassFile *file, ConstantUse *uses) {
  UseFinder finder = {.file = file, .uses = uses};
  Status status = find_uses(&finder);
  VECTOR_FREE(nullptr, finder.bootstrap_methods);
  VECTOR_FREE(nullptr, finder.pending);
  return status;
}
