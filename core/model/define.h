/* Defines and redefines classes, with the JVM's checks. A failure changes nothing. Each function that can fail runs
 * hooks. */
#ifndef ALBEDO_MODEL_DEFINE_H
#define ALBEDO_MODEL_DEFINE_H

#include "model/member.h"
#include "parser/c_declaration.h"

typedef struct MemberSpec {
  StringView declaration;
  MethodImplementation body; /* for a method; IMPLEMENTATION_NONE if no function was given */
  Value initial;             /* for a field, or ALBEDO_NULL. An object is described only by `initial_class` */
  Class *initial_class;
  void *initial_address; /* for a `pointer` field; nullptr if the value is not assignable to one */
  unsigned implied_modifiers;
  bool keyed; /* has no declaration order, so it cannot be an instance field */
  bool is_initial_mutable;
  CUsage c_usage; /* of an import or a callback */
  Member *member; /* set on success */
} MemberSpec;

/* Fills every field of `*member`, whose strings stay valid until the next call. It runs no hooks. */
typedef Status (*MemberReader)(void *context, size_t index, MemberSyntax *member);

/* A class as a declaration or a class file describes it.

   For a class file, the reader has applied the format checks of the JVM specification, and Java's source rules do not
   apply: every name is a full binary name, with dots; modifiers are the access flags, and none is implied; no method
   has a body; and no member is added. `header.kind` is HEADER_CLASS or HEADER_INTERFACE. */
typedef struct ClassDefinition {
  HeaderSyntax header;
  size_t member_count;
  MemberSpec *specs;        /* the members of a declaration */
  MemberReader read_member; /* those of a class file, or nullptr. It is called once for each index, in order */
  void *reader_context;
  bool is_nested; /* it has modifiers other than its access flags, as in an InnerClasses entry */
  uint16_t nested_modifiers;
  Symbol *code_source;    /* may be nullptr; the class takes its own reference */
  AttributeWriter writer; /* holds `header.attributes` of a declaration */
} ClassDefinition;

/* Parses `text`, the header of a declaration, and borrows the arguments. Call class_definition_free even if it fails.
 */
[[nodiscard]] Status class_definition_parse(Universe *universe, StringView text, MemberSpec *specs, size_t count,
                                            ClassDefinition *definition);
void class_definition_free(ClassDefinition *definition);

/* Loads the supertypes and creates an unregistered class. It takes no reference on a body's library. */
[[nodiscard]] Status class_define(Universe *universe, Loader *loader, Loader *loader_data,
                                  const ClassDefinition *definition, Class **klass);

/* Parses `specs` and adds the members to `klass`, which is new. */
[[nodiscard]] Status class_declare_members(Class *klass, MemberSpec *specs, size_t count);

/* The steps of a definition that redefinition shares. */

/* Parses a member of `owner` into `holder`, which is `owner` or the draft of its redefinition, and has the capacity. */
[[nodiscard]] Status class_parse_member(Class *owner, Class *holder, MemberSpec *spec);

/* Checks the initial value of the field `spec->member`, and stores it there if it is a primitive. */
[[nodiscard]] Status field_check_initial_value(const MemberSpec *spec);

/* Finds another member of `holder` with the name and descriptor of `member`. `overload_count` similar members are
   about to be added, and count towards MAX_OVERLOADS. */
[[nodiscard]] Status class_find_same_signature(const Class *holder, Member *member, unsigned overload_count,
                                               Member **duplicate);

/* Each fails if a method would override a final one: `inherited`, or any in its owner's superclasses. */
[[nodiscard]] Status method_check_not_final(Member *method, Member *inherited);
[[nodiscard]] Status members_check_overriding(Member *const *members, size_t count);

#endif
