/* The getters and setters of compiled paths and of unsafe field accessors, whose access checks are done. */
#include "binding/api/field_path.h"
#include "binding/marshal/field_access.h"
#include "compiler/intrinsics/reflection.h"

const Operand *check_accessor_receiver(Translator *t, const Call *call, const Field *field, Class *root,
                                       int value_count) {
  const Member *member = &field->member;
  bool is_static = member_is_static(member);
  if (call->argument_count != value_count + 1 && !(is_static && call->argument_count == value_count))
    exit_instruction(t, EXIT_ARGUMENTS);
  depend_on_class(t, root);
  if (is_static && member->owner->state != CLASS_INITIALIZED) exit_instruction(t, EXIT_UNLINKED);
  if (is_static) return nullptr;
  const Operand *receiver = specialize_receiver(t, call->first_argument);
  if (!class_is_subtype(receiver->type.klass, root)) exit_instruction(t, EXIT_CONVERSION);
  return receiver;
}

/* Advances `*receiver` along the links, and returns the last field as a field of that. A struct lies in its container,
   so it only adds to the offset. */
static Field follow_links(Translator *t, const CompiledPath *path, const Operand **receiver) {
  Field field = *path->fields[0];
  for (unsigned i = 1; i <= path->prefix_length; i++) {
    Field next = *path->fields[i];
    if (field.holds_reference) {
      *receiver = load_field(t, *receiver, &field);
      if ((*receiver)->type.kind != TYPE_OBJECT) exit_instruction(t, EXIT_MEMBER);
      emit_guard(t, is_not_null(t, (*receiver)->object), EXIT_NIL);
    } else {
      if (next.member.owner->has_irregular_layout || field.member.owner->has_irregular_layout)
        exit_instruction(t, EXIT_MEMBER);
      next.offset += field.offset;
      next.member.owner = field.member.owner;
    }
    field = next;
  }
  return field;
}

bool translate_field_accessor(Translator *t, const Call *call, LuaValue callee) {
  const CompiledPath *setter = get_closure_state(t, callee, is_path_setter_function);
  const CompiledPath *path = setter ? setter : get_closure_state(t, callee, is_path_getter_function);
  if (!path) return false;
  if (!path->root) exit_instruction(t, EXIT_UNLINKED);
  const Operand *receiver = check_accessor_receiver(t, call, path->fields[0], path->root, setter != nullptr);
  if (setter && !path->writable) exit_instruction(t, EXIT_MEMBER);
  Field field = follow_links(t, path, &receiver);
  const Field *last = path->fields[path->prefix_length];
  /* The helpers do not handle structs. */
  bool is_inlined =
      t->compiler->inlines_calls || last->member.owner->kind == CLASS_STRUCT || field_is_read_as_view(last);
  report_reflective_call(t, setter ? "field setter" : "field getter", 1, is_inlined ? nullptr : "inlining is off");
  IrValue *object = receiver && !is_inlined ? receiver->object : ir_null(t->ir);
  int value_register = call->first_argument + call->argument_count - 1;
  if (!setter) {
    set_result(t, call,
               is_inlined ? load_field(t, receiver, &field) : emit_field_load_call(t, emit_pointer(t, last), object));
    return true;
  }
  if (is_inlined)
    store_field_register(t, receiver, &field, value_register);
  else
    emit_field_store_call(t, emit_pointer(t, last), object, get_register(t, value_register));
  set_results(t, call, nullptr, 0);
  return true;
}
