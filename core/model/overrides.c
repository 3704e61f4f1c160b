#include "model/overrides.h"

#include "model/dispatch.h"
#include "model/types.h"

static Status constrain_pair(Method *method, Method *overridden) {
  Class *owner = overridden->member.owner;
  for (unsigned i = 0; method->member.owner->loader != owner->loader && i <= method->parameter_count; i++) {
    Symbol *name = nullptr;
    if (get_signature_type(overridden, i)->name)
      TRY(type_get_full_name(owner, get_signature_type(overridden, i), &name));
    if (name) TRY(owner->universe->linker.constrain(owner->universe, name, method, overridden));
  }
  return ALBEDO_OK;
}

static bool has_class_in_signature(const Member *member) {
  return member->kind == MEMBER_METHOD && method_is_virtual((const Method *)member) &&
         (((const Method *)member)->has_class_parameters || member->type.name);
}

/* Constraints are transitive and the superclass has its own, so the nearest public or protected method is enough.
   Object's are left out: its types are in java.lang, which has one loader. */
static Status constrain_declared(const Class *klass, Method *method) {
  Class *super = klass->super;
  Method *overridden;
  for (uint32_t depth = super->depth; depth > 0; depth--) {
    TRY(dispatch_find_declared(klass->display[depth], method, &overridden));
    if (overridden && (overridden->member.modifiers & (MOD_PUBLIC | MOD_PROTECTED)))
      return constrain_pair(method, overridden);
  }
  FOR_EACH_INTERFACE_DECLARING(interface, super, method->member.name) {
    TRY(dispatch_find_declared(interface, method, &overridden));
    if (overridden) TRY(constrain_pair(method, overridden));
  }
  return ALBEDO_OK;
}

static Status constrain_new_interface(Class *klass, const Class *interface) {
  for (uint32_t i = 0; i < interface->members.count; i++) {
    Method *method = (Method *)interface->members.items[i], *target = nullptr, *conflicting;
    if (has_class_in_signature(interface->members.items[i]))
      TRY(dispatch_find_override(klass, method, &target, &conflicting));
    if (target) TRY(constrain_pair(target, method));
  }
  return ALBEDO_OK;
}

static bool spans_loaders(const Class *klass) {
  for (uint32_t depth = 1; depth < klass->depth; depth++)
    if (klass->display[depth]->loader != klass->loader) return true;
  for (uint32_t i = 0; i < klass->interfaces.count; i++)
    if (klass->interfaces.list[i]->loader != klass->loader) return true;
  return false;
}

Status overrides_constrain(Class *klass) {
  if (!klass->super || !spans_loaders(klass)) return ALBEDO_OK;
  for (uint32_t i = 0; i < klass->members.count; i++)
    if (has_class_in_signature(klass->members.items[i]))
      TRY(constrain_declared(klass, (Method *)klass->members.items[i]));
  for (uint32_t i = klass->super->interfaces.count; i < klass->interfaces.count; i++)
    TRY(constrain_new_interface(klass, klass->interfaces.list[i]));
  return ALBEDO_OK;
}
