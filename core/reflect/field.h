/* The checks and the location of a field access, for reflection and for direct access. */
#ifndef ALBEDO_REFLECT_FIELD_H
#define ALBEDO_REFLECT_FIELD_H

#include "model/value.h"

/* Resolves the type of `field`, and initializes its class if it is static or `initialize` is set. Runs hooks. */
Status field_prepare(Field *field, bool initialize);

/* Fails if `field` was laid out as a reference, and its type has since resolved to a struct. */
Status field_check_layout(const Field *field);

/* As value_get_class, with a fast path for an object. */
static inline Class *get_receiver_class(const Universe *universe, const Value *receiver) {
  return receiver->kind == ALBEDO_OBJECT ? class_of(universe, receiver->as.object)
                                         : value_get_class(universe, receiver);
}

/* `receiver_class` is nullptr for a null receiver, which only a static member accepts. */
static inline bool member_accepts_receiver(const Member *member, const Class *receiver_class) {
  return member_is_static(member) || (receiver_class && class_is_subtype(receiver_class, member->owner));
}

/* Fails unless `receiver` is an instance of the class that declares `member`. */
Status receiver_check(const Member *member, const Value *receiver);

/* The start of the fields of an object or a struct. */
static inline FieldLocation get_receiver_location(const Value *receiver) {
  if (receiver->kind == ALBEDO_STRUCT) return (FieldLocation){receiver->as.pointer, receiver->owner, nullptr};
  return (FieldLocation){object_get_fields(receiver->as.object), receiver->as.object, nullptr};
}

/* `receiver` has passed receiver_check, or `field` is static. */
static inline FieldLocation get_field_location(const Field *field, const Value *receiver) {
  if (member_is_static(&field->member))
    return (FieldLocation){field_get_static_address(field), nullptr, field->member.owner};
  FieldLocation location = get_receiver_location(receiver);
  location.address += field->offset;
  return location;
}

/* Whether `field` is one primitive or one reference in each instance of `klass`, and needs no field_prepare. */
static inline bool field_is_plain_in(const Field *field, const Class *klass) {
  const Member *member = &field->member;
  const Class *type = member->type.resolved;
  return !member_is_static(member) && member->owner->state == CLASS_INITIALIZED &&
         class_extends(klass, member->owner) && klass->kind != CLASS_STRING &&
         (field_is_primitive(field) || (field->holds_reference && type && class_is_reference(type)));
}

/* The final check of Field.set: `accessible` overrides it, except for a static field, in a hidden class and in a
 * record. */
Status field_check_final(const Field *field, bool accessible);

typedef enum FieldUse : uint8_t {
  FIELD_READ,
  FIELD_WRITE,
  FIELD_WRITE_ACCESSIBLE,
  FIELD_WRITE_UNCHECKED, /* by code that field_is_writable_by allows */
} FieldUse;

/* The checks of Field.get and Field.set before that of the value, in the JDK's order: access, class initialization,
   receiver, final. `caller` is nullptr if access needs no check. The caller keeps the receiver alive, and reads it
   again afterwards. Runs hooks. */
Status field_check_use(Field *field, const Class *caller, const Value *receiver, FieldUse use);

/* The code that writes a field without reflection. It is zeroed for code outside any class. */
typedef struct FieldWriter {
  const Class *klass;
  const Method *method; /* nullptr in a class initializer */
  bool is_initializer;
} FieldWriter;

/* As on the JVM, only a constructor of its class may write a final instance field, and only the class initializer a
   final static one. */
static inline bool field_is_writable_by(const Field *field, FieldWriter writer) {
  const Member *member = &field->member;
  if (!(member->modifiers & MOD_FINAL)) return true;
  if (writer.klass != member->owner) return false;
  return member_is_static(member) ? writer.is_initializer
                                  : writer.method && writer.method->member.kind == MEMBER_CONSTRUCTOR;
}

/* Fails with ALBEDO_ILLEGAL_ACCESS unless field_is_writable_by. */
Status field_check_direct_write(const Field *field, FieldWriter writer);

/* The first fails unless `value` is assignable to `field`; the second unless `byte_count` bytes fit an inline array. */
Status field_check_value(const Field *field, const Value *value);
Status field_check_inline_bytes(const Field *field, size_t byte_count);

/* As value_load. `field` is not an inline array. */
Value field_load(const Field *field, FieldLocation location);

/* `value` is checked, and the caller has ensured capacity for its box. An inline array takes its bytes as a text, and
   its remaining elements are zeroed. */
Status field_store(const Field *field, FieldLocation location, const Value *value);

#endif
