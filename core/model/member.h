/* Fields, methods and constructors. A member's address is fixed while its class lives: redefinition replaces only a
   method's implementation. */
#ifndef ALBEDO_MODEL_MEMBER_H
#define ALBEDO_MODEL_MEMBER_H

#include "model/class.h"

/* A type as written in a declaration. A primitive, or an array of one, has no name and is resolved from the start. */
typedef struct TypeReference {
  Class *resolved; /* with its dimensions; nullptr until first needed */
  Symbol *name;    /* of the element */
  uint8_t dimensions;
  bool by_reference;
  bool is_exact;            /* `name` is a full name even if it has no dot */
  uint8_t type_variable;    /* as in TypeSyntax */
  PointerKind pointer_kind; /* this and the next two describe a C pointer: see c_members.h */
  Primitive pointee;
  uint16_t minimum_length;
} TypeReference;

struct Member {
  Class *owner;
  Symbol *name;
  Member *next_in_bucket;
  TypeReference type; /* a field's type, or the element's of an inline array; a method's result */
  uint16_t modifiers;
  MemberKind kind;
  bool is_declared : 1;    /* not read from a class file, even if its class was */
  bool has_attributes : 1; /* they follow the Field, or the Method's parameters */
  uint32_t position;       /* the index in `owner->members` */
};

struct albedo_field {
  Member member;
  uint32_t offset; /* in the fields of an instance or in `statics`, once linked */
  uint32_t inline_length;
  union {
    RawValue initial;         /* of a primitive */
    char *added_address;      /* if `is_added_static`; see static_blocks.h */
    uint32_t promoted_offset; /* if `is_promoted`: the offset in the anonymous member */
  };
  bool has_initial; /* of any type */
  bool holds_reference, is_added_static;
  bool is_offset_exported;       /* to C, so redefinition cannot move it */
  bool resolving;                /* layout is loading its type; prevents recursion if the finder uses the class */
  bool is_bit_field, is_padding; /* padding has no name: it is a bit field, or an anonymous struct or union */
  bool is_promoted;              /* it is a second name for a field of the anonymous member before it */
  bool is_union_member;          /* of its owner, or of an anonymous member */
  bool is_alternative;           /* in a union's second or later member, which a C initializer does not list */
  uint8_t bit_offset, bit_width;
  uint8_t flexible_alignment; /* nonzero for a flexible array member, which takes no space and reads as a pointer */
};

typedef enum ImplementationKind : uint8_t {
  IMPLEMENTATION_NONE,
  IMPLEMENTATION_NATIVE,
  IMPLEMENTATION_EMBEDDER,
  IMPLEMENTATION_BUILTIN,
  IMPLEMENTATION_IMPLICIT, /* a constructor that runs its superclass's */
} ImplementationKind;

typedef Status (*Builtin)(Universe *universe, Object *self, const Value *arguments, Value *result);

/* What a method does whose body the embedder generates when the class is linked. */
typedef enum GeneratedBody : uint8_t {
  GENERATED_NONE,
  GENERATED_GETTER,
  GENERATED_ENUM_COMPARE,
  GENERATED_ENUM_VALUES,
  GENERATED_ENUM_VALUE_OF,
  GENERATED_RECORD_CONSTRUCTOR,
  GENERATED_RECORD_EQUALS,
  GENERATED_RECORD_HASH_CODE,
  GENERATED_RECORD_TO_STRING,
  GENERATED_PROXY,
  GENERATED_BRIDGE,
} GeneratedBody;

/* A builtin that serves many methods. Unlike the others, it may collect. */
typedef Status (*GeneratedBuiltin)(Method *method, Object *self, Value *arguments, Value *result);

typedef struct MethodImplementation {
  albedo_function function; /* nullptr unless IMPLEMENTATION_NATIVE; stubs read it */
  union {
    albedo_library *library; /* of a native body, or nullptr; the method holds one reference */
    Builtin builtin;
    GeneratedBuiltin generated_builtin; /* if the method has a `generated_body` */
  };
  ImplementationKind kind;
} MethodImplementation;

struct albedo_method {
  Member member;
  MethodImplementation body;
  uint64_t body_epoch;   /* the native-call epoch at which `body` was installed */
  albedo_function entry; /* the compiled entry point, or nullptr while calls need the generic path */
  void *attachment;      /* see attachments.h */
  void *embedder_data;
  uint32_t signature_hash; /* equal for two methods whose parameters may be the same, whatever their names resolve to */
  uint32_t hash;           /* of its address, precomputed for the dispatch cache */
  uint8_t parameter_count, fixed_count;
  bool variadic, resolved;
  bool has_class_parameters; /* a call may have to box an argument */
  bool linked;               /* resolved, and its structs linked */
  GeneratedBody generated_body;
  TypeReference parameters[];
};

static inline bool member_is_static(const Member *member) { return member->modifiers & MOD_STATIC; }

static inline size_t get_member_size(MemberKind kind, unsigned parameter_count) {
  return kind == MEMBER_FIELD ? sizeof(Field) : sizeof(Method) + parameter_count * sizeof(TypeReference);
}

/* See parser/attributes.h; nullptr if it has none. */
static inline const char *member_get_attributes(const Member *member) {
  if (!member->has_attributes) return nullptr;
  unsigned parameter_count = member->kind == MEMBER_FIELD ? 0 : ((const Method *)member)->parameter_count;
  return (const char *)member + get_member_size(member->kind, parameter_count);
}

static inline ElementReader member_find_attribute(const Member *member, AttributeTag tag) {
  return attributes_find(member_get_attributes(member), tag);
}

/* The modifiers that have a keyword. */
static inline unsigned member_get_written_modifiers(const Member *member) {
  unsigned unwritten = MOD_SYNTHETIC | MOD_ENUM | (member->kind == MEMBER_FIELD ? 0 : MOD_BRIDGE | MOD_VARARGS);
  return member->modifiers & ~unwritten;
}

/* The class of the static `field` is linked. */
static inline char *field_get_static_address(const Field *field) {
  return field->is_added_static ? field->added_address : field->member.owner->statics + field->offset;
}

/* Whether its type alone does not say how to read or write it. Only a struct has such a field. */
static inline bool field_has_custom_access(const Field *field) {
  return field->is_bit_field || field->flexible_alignment || field->member.type.pointer_kind;
}

/* One primitive, not an array of them. */
static inline bool field_is_primitive(const Field *field) {
  return !field->member.type.name && !field->member.type.dimensions && !field->inline_length &&
         !field_has_custom_access(field);
}

static inline bool method_is_virtual(const Method *method) {
  return method->member.kind == MEMBER_METHOD && !(method->member.modifiers & (MOD_STATIC | MOD_PRIVATE));
}

/* The type of parameter `i`, or the result type if `i` is `parameter_count`. */
static inline TypeReference *get_signature_type(Method *method, unsigned i) {
  ASSERT(i <= method->parameter_count);
  return i < method->parameter_count ? &method->parameters[i] : &method->member.type;
}

static inline Member *find_next_named(Member *member, const Symbol *name) {
  while (member && member->name != name) member = member->next_in_bucket;
  return member;
}

static inline Member *class_find_first_named(const Class *klass, const Symbol *name) {
  const MemberTable *table = &klass->members;
  return table->count && name ? find_next_named(table->name_buckets[name->hash & table->mask], name) : nullptr;
}

/* Visits the members named `symbol` that `klass` itself declares, of every kind, in declaration order. */
#define FOR_EACH_MEMBER_WITH_NAME(member, klass, symbol)                                                               \
  for (Member * (member) = class_find_first_named(klass, symbol); (member);                                            \
       (member) = find_next_named((member)->next_in_bucket, symbol))

/* A signature hash combines one key for each parameter. The key of a TypeReference equals the key of any class that
   it can resolve to. */
static inline uint64_t type_reference_get_key(const TypeReference *use) {
  return use->name ? string_view_hash(symbol_get_simple_name(use->name)) : (uintptr_t)use->resolved;
}

static inline uint64_t class_get_key(const Class *klass) {
  const Class *element = class_get_base_element(klass);
  return element->kind == CLASS_PRIMITIVE ? (uintptr_t)klass : string_view_hash(symbol_get_simple_name(element->name));
}

static inline uint32_t hash_parameter_types(const Class *const *parameters, size_t count) {
  uint64_t signature_hash = count;
  for (size_t i = 0; i < count; i++) signature_hash = hash_mix(signature_hash, class_get_key(parameters[i]));
  return (uint32_t)signature_hash;
}

constexpr uint32_t FIELD_SIGNATURE_HASH = 0;

static inline uint32_t member_get_signature_hash(const Member *member) {
  return member->kind == MEMBER_FIELD ? FIELD_SIGNATURE_HASH : ((const Method *)member)->signature_hash;
}

/* The subset of FOR_EACH_MEMBER_WITH_NAME that has `signature_hash`, newest first, without visiting the other
 * overloads. */
#define FOR_EACH_MEMBER_WITH_SIGNATURE(member, klass, symbol, signature_hash)                                          \
  for (Member * (member) = nullptr;                                                                                    \
       ((member) = member_table_find_by_signature(&(klass)->members, symbol, signature_hash, member));)

/* The members of `klass` that may have the name and the parameters of `subject`. */
#define FOR_EACH_SIMILAR_MEMBER(member, klass, subject)                                                                \
  FOR_EACH_MEMBER_WITH_SIGNATURE(member, klass, (subject)->name, member_get_signature_hash(subject))

/* Fails if C would see `char` elements through the signature, which are 2 bytes here and 1 byte in C. */
[[nodiscard]] Status method_check_c_signature(Method *method);

[[nodiscard]] Status member_create(Class *owner, const MemberSyntax *syntax, Member **created);
void member_destroy(Member *member);

/* Writes "a.B#m(int):void" as snprintf would, and returns its full length. An unresolved type is as it was written. */
size_t member_format_id(const Member *member, char *text, size_t capacity);

/* As member_format_id, for one type. */
size_t type_reference_format(const TypeReference *use, char *text, size_t capacity);

DisplayName format_member_name(const Member *member);

#endif
