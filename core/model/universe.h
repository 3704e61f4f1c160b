/* The state that all the classes of one runtime share. A hook can run arbitrary embedder code, which may collect. A
   function whose comment says "runs hooks" is therefore a safepoint: its caller holds no object pointer across it. */
#ifndef ALBEDO_MODEL_UNIVERSE_H
#define ALBEDO_MODEL_UNIVERSE_H

#include "base/no_safepoint.h"
#include "heap/heap.h"
#include "model/jdk_profile.h"
#include "model/primitive.h"
#include "model/symbol.h"
#include "parser/c_aliases.h"

typedef struct albedo_class Class;
typedef struct albedo_loader Loader;
typedef struct albedo_method Method;
typedef struct albedo_field Field;
typedef struct albedo_value Value;

/* The operations that core/loading implements for the model. */
typedef struct Linker {
  /* Leaves `*klass` nullptr if no loader has it. Runs hooks. */
  Status (*load)(Universe *universe, Loader *loader, StringView name, Class **klass);
  /* Requires the two loaders to agree on a name, because `method` overrides `overridden`. */
  Status (*constrain)(Universe *universe, Symbol *name, const Method *method, const Method *overridden);
  Status (*create_constants)(Class *klass); /* core/runtime implements this one */
} Linker;

struct CollectionState;

/* The operations that the embedder implements for the core. Any may be nullptr. */
typedef struct Hooks {
  Status (*find)(Universe *universe, Loader *loader, StringView name, Class **klass);
  Status (*fill)(Universe *universe, Class *klass); /* stores the initial values that are not primitive */
  Status (*initialize)(Universe *universe, Class *klass);
  Status (*generate_bodies)(Universe *universe, Class *klass); /* see generated.h */
  /* Runs `constructor` on the enum constant that the static field `constant` holds. */
  Status (*construct_constant)(Universe *universe, Field *constant, Method *constructor, Value *arguments);
  /* Gives the current error, of kind `status`, a cause of kind `cause_status` with the message `reason`. */
  Status (*attach_cause)(Universe *universe, Status status, Status cause_status, StringView reason);
  Status (*check_permission)(Universe *universe, const char *permission, Class *caller);
  Status (*collect)(Universe *universe, struct CollectionState *full); /* also traces the embedder's heap */
  void (*release_young_loaders)(Universe *universe); /* before a scavenge that may unload: drops stale roots */
  /* The rest are not safepoints. */
  void (*before_scavenge)(Universe *universe);
  bool (*holds_accessor)(Universe *universe, Method *method);
  void (*entry_changed)(Universe *universe, Method *method);
  void (*members_changed)(Universe *universe, Class *klass, bool has_added_members);
  void (*first_subtype_added)(Universe *universe, Class *klass);
  const void *(*foreign_address)(Universe *universe, uint32_t id); /* unique while the value lives */
  void (*foreign_died)(Universe *universe, uint32_t id);
  void (*step)(Universe *universe, const char *step, const char *detail); /* set only while steps are being traced */
} Hooks;

/* The parts of error messages that depend on the embedder's language. */
typedef struct MessageTerms {
  const char *null_value;
  const char *static_access, *redefinition; /* the names of those operations */
  const char *unordered_field_error;        /* for an instance field that is MemberSpec.keyed */
} MessageTerms;

struct Universe {
  albedo_runtime_head head;
  Heap *heap;
  Memory memory;
  albedo_options options;
  const JdkProfile *jdk_profile; /* the JDK that the runtime reproduces, or nullptr */
  Linker linker;
  Hooks hooks;
  const MessageTerms *terms; /* nullptr for the defaults */
  void *embedder;
  SymbolTable symbols;
  AliasTable aliases;
  Loader *dirty_loaders;         /* see dirty_roots.h */
  uint64_t last_traversal_id;    /* see Class.traversal_id */
  uint64_t member_visit_count;   /* see COUNT_MEMBER_VISIT */
  unsigned unloading_lock_count; /* while it is not 0, no collection unloads */
  Class *primitives[PRIMITIVE_COUNT];
  Class *boxes[PRIMITIVE_COUNT];
  Class *object, *string, *number, *cloneable, *serializable;
  Symbol *constructor_name;
  uint32_t foreign_shape, reference_shape, loader_mirror_shape;
  Error error;
};

const MessageTerms *get_message_terms(const Universe *universe);

#define SET_ERROR(universe, status, ...) FORMAT_ERROR(&(universe)->error, status, __VA_ARGS__)
#define SET_NO_METADATA_ERROR(universe)                                                                                \
  (memory_format_failure(&(universe)->memory, &(universe)->error), (Status)ALBEDO_OUT_OF_MEMORY)
#define SET_NO_HEAP_ERROR(universe, bytes)                                                                             \
  SET_ERROR(universe, ALBEDO_OUT_OF_MEMORY, "heap space: no room for %zu bytes in a heap of %zu", (size_t)(bytes),     \
            (size_t)(universe)->options.heap)

/* Counts one step of a search among members, so that tests can bound the work of an operation without timing it. */
#define COUNT_MEMBER_VISIT(universe) ((void)(universe)->member_visit_count++)

[[gnu::cold]] PRINTF_LIKE(3) void universe_record_step(Universe *universe, const char *step, const char *format, ...);
#define RECORD_STEP(universe, ...)                                                                                     \
  (UNLIKELY((universe)->hooks.step) ? universe_record_step((universe), __VA_ARGS__) : (void)0)

/* A name or a member id for a message, truncated if it is too long. */
typedef struct DisplayName {
  char text[400];
} DisplayName;

#endif
