/* The members that javac would add to an enum or a record, and the methods whose bodies the embedder generates. */
#ifndef ALBEDO_MODEL_GENERATED_H
#define ALBEDO_MODEL_GENERATED_H

#include "model/layout.h"

static inline bool class_has_platform_superclass(const Class *klass, const char *name) {
  return klass->super && !klass->super->loader->parent && strcmp(klass->super->name->text, name) == 0;
}

/* As in the JDK, the class of a constant that has a body is no enum. */
static inline bool class_is_enum(const Class *klass) {
  return (klass->modifiers & MOD_ENUM) && class_has_platform_superclass(klass, "java.lang.Enum");
}

static inline bool class_is_record(const Class *klass) {
  return (klass->modifiers & MOD_FINAL) && attributes_find(klass->attributes, ATTRIBUTE_RECORD).cursor &&
         class_has_platform_superclass(klass, "java.lang.Record");
}

static inline bool member_is_enum_constant(const Member *member) {
  return member->kind == MEMBER_FIELD && (member->modifiers & MOD_ENUM) && member_is_static(member) &&
         member->type.name == member->owner->name && !member->type.dimensions;
}

#define FOR_EACH_ENUM_CONSTANT(field, klass)                                                                           \
  FOR_EACH_FIELD(field, klass, true) if (member_is_enum_constant(&(field)->member))

/* The owner of `field` is linked. */
static inline Object **get_static_reference_slot(const Field *field) {
  ASSERT(field->holds_reference && member_is_static(&field->member));
  return (Object **)(field->member.owner->statics + field->offset);
}

/* Each returns the first member of its sort that `klass` itself declares with that name, or nullptr. */
Field *class_find_field(const Class *klass, StringView name);
Method *class_find_getter(const Class *klass, StringView name);

/* Adds each member of an enum or a record that its declaration lacks. Runs hooks. */
[[nodiscard]] Status enum_add_members(Class *klass);
[[nodiscard]] Status record_add_members(Class *klass, StringView components);

/* Gives bodies to the methods of java.lang.Enum and java.lang.Record, whichever source defined them. */
void platform_class_add_bodies(Class *klass);

static inline void method_set_generated_body(Method *method, GeneratedBody body) {
  method->generated_body = body;
  method->member.owner->has_generated_bodies = true;
}

/* Whether the `generate_bodies` hook has yet to give `member` its body. A redefinition may have come first. */
static inline bool member_awaits_generated_body(const Member *member) {
  const Method *method = (const Method *)member;
  return member->kind != MEMBER_FIELD && method->generated_body && method->body.kind == IMPLEMENTATION_NONE;
}

/* The field that a GENERATED_GETTER reads. */
Field *get_getter_field(const Method *getter);

/* The method that a GENERATED_PROXY implements, or that a GENERATED_BRIDGE calls. */
Method *get_target_method(const Method *method);

/* Describes a method with the name and the descriptor of `source`, for which get_target_method returns `target`. */
[[nodiscard]] Status describe_forwarding_method(const Method *source, const Method *target, unsigned modifiers,
                                                AttributeWriter *writer, MemberSyntax *syntax);

#endif
