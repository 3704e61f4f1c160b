/* What is known of a Lua value when its code is compiled, and why compiled code exits. */
#ifndef ALBEDO_COMPILER_TYPES_H
#define ALBEDO_COMPILER_TYPES_H

#include "model/class.h"

/* How compiled code represents a value. */
typedef enum TypeKind : uint8_t {
  TYPE_NIL,
  TYPE_BOOLEAN, /* bits: 0 or 1 */
  TYPE_INTEGER, /* bits */
  TYPE_FLOAT,   /* bits: an IR_F64 */
  TYPE_LIMIT,   /* bits: the limit of a `for` with step 1, where Lua has its distance from the register before */
  TYPE_CELL,    /* bits: the closed upvalue of a captured register; see translate/closures.c */
  TYPE_STRUCT,  /* tag, bits and object: the anchor, offset and object of a StructValue; all 0 for nil */
  TYPE_OBJECT,  /* object: null for nil. Lua would see its userdata, so it is no string and no wrapper */
  TYPE_TAGGED,  /* tag and bits, as in a slot of Lua's */
  TYPE_MIXED,   /* the same, or TAG_OBJECT and an object. With any other tag the object is null */
} TypeKind;

typedef struct StaticType {
  TypeKind kind;
  bool is_exact;   /* an object is not null, and `klass` is its own class; a struct is in an object, with no anchor */
  Class *klass;    /* a supertype of an object's class; a struct's class, or the element's of an inline array */
  uint32_t length; /* of an inline array */
} StaticType;

static inline int count_components(TypeKind kind) {
  return kind == TYPE_NIL ? 0 : kind == TYPE_TAGGED ? 2 : kind == TYPE_MIXED || kind == TYPE_STRUCT ? 3 : 1;
}

static inline bool types_are_equal(StaticType first, StaticType second) {
  return first.kind == second.kind && first.is_exact == second.is_exact && first.klass == second.klass &&
         first.length == second.length;
}

/* What an exit does besides resuming the interpreter. */
typedef enum ExitAction : uint8_t {
  ACTION_NONE,           /* the exit is part of normal operation */
  ACTION_COUNT,          /* it counts against the unit; so does each action after this one */
  ACTION_OBSERVE,        /* records the value of the register that the detail names */
  ACTION_GENERALIZE,     /* sets the InstructionFlag that the detail names */
  ACTION_MARK_UPVALUE,   /* marks the upvalue that the detail names as variable */
  ACTION_RETRY,          /* recompiles, a few times, once the interpreter has linked what the instruction needs */
  ACTION_DISCARD,        /* recompiles */
  ACTION_COMPILE_CALLEE, /* compiles the unit that was to be called */
} ExitAction;

#define EXIT_REASONS(X)                                                                                                \
  X(FORCED, NONE, "a test forced it")                                                                                  \
  X(TYPE, OBSERVE, "a value of a new type")                                                                            \
  X(ENTRY_TYPE, OBSERVE, "a loop was entered with a value of a new type")                                              \
  X(CLASS, OBSERVE, "a receiver of a new class")                                                                       \
  X(IDENTITY, OBSERVE, "a new call target or member name")                                                             \
  X(METHOD, OBSERVE, "a new reflected method")                                                                         \
  X(SPECULATION, GENERALIZE, "a table or a result differs from what was first seen")                                   \
  X(UPVALUE, MARK_UPVALUE, "an upvalue has changed")                                                                   \
  X(UNLINKED, RETRY, "a member that the interpreter has not linked")                                                   \
  X(COLLECTED, DISCARD, "a constant has been collected")                                                               \
  X(SHARED_PROFILE, DISCARD, "the shared profile of invoke has seen three accessors")                                  \
  X(GENERIC_ACCESSOR, COUNT, "a reflective call whose accessor has not inflated")                                      \
  X(CALLEE_MISSING, COMPILE_CALLEE, "the callee is not compiled")                                                      \
  X(CALLEE, COUNT, "the callee exited")                                                                                \
  X(HOOK, NONE, "a debug hook or an interrupt")                                                                        \
  X(STACK, NONE, "deep recursion")                                                                                     \
  X(COLLECTION, NONE, "a garbage collection")                                                                          \
  X(RETURN, COUNT, "the function returns")                                                                             \
  X(ERROR, COUNT, "a call of error")                                                                                   \
  X(HELPER, COUNT, "a library function or a table operation that raises an error or calls a script")                   \
  X(NIL, COUNT, "a nil receiver")                                                                                      \
  X(RANGE, COUNT, "an index or a number is out of range")                                                              \
  X(CONVERSION, COUNT, "a value that the interpreter must convert or refuse")                                          \
  X(METAMETHOD, COUNT, "an operand that needs a metamethod or a coercion")                                             \
  X(MEMBER, COUNT, "a member that is missing, inaccessible or of an unsupported type")                                 \
  X(FUNCTION, COUNT, "a call of a function that only the interpreter runs")                                            \
  X(LOOKUP, COUNT, "a lookup without the hashed cache, whose search may load classes")                                 \
  X(ARGUMENTS, COUNT, "an unsupported count of arguments or results")                                                  \
  X(CALLBACK, COUNT, "a call of a C function that might call back, while a callback exists")                           \
  X(MERGE, COUNT, "paths meet with different counts of results, or with a struct and another value")                   \
  X(CLOSURE, COUNT, "a variable that the interpreter must close")                                                      \
  X(VARARG, COUNT, "the expression '...'")

/* An IR exit's reason has one of these in its low byte, and a detail above it. */
typedef enum ExitReason : uint8_t {
#define X(name, action, text) EXIT_##name,
  EXIT_REASONS(X)
#undef X
} ExitReason;

static inline uint32_t add_exit_detail(ExitReason reason, int detail) { return reason | (uint32_t)detail << 8; }

const char *describe_exit_reason(ExitReason reason);
ExitAction get_exit_action(ExitReason reason);

/* The values that open each frame of a snapshot, whose tag is its FunctionInfo. Each live register follows: a constant
   with its index above its TypeKind's byte, and then the components of its value, and for a struct its class and
   length. */
typedef enum SnapshotHeader : uint8_t {
  SNAPSHOT_CLOSURE,
  SNAPSHOT_PC,
  SNAPSHOT_TOP,            /* the end of an open list of results, else -1 */
  SNAPSHOT_REGISTER_COUNT, /* any registers after these are a closure and its arguments, for SNAPSHOT_CALLEE_UNIT */
  SNAPSHOT_VARARG_COUNT,   /* of an inlined vararg function, whose last registers they are; else -1 */
  SNAPSHOT_CALLEE_METHOD,  /* of the method that the frame is calling, if any */
  SNAPSHOT_CALLEE_FLAGS,
  SNAPSHOT_CALLEE_OFFSET, /* from register A to the callee or the replaced operand; 1 for pcall and xpcall */
  SNAPSHOT_CALLEE_UNIT,   /* for EXIT_CALLEE_MISSING */
  SNAPSHOT_HEADER_SIZE,
} SnapshotHeader;

#endif
