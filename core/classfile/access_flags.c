#include "classfile/access_flags.h"

static bool has_all(unsigned flags, unsigned required) { return (flags & required) == required; }

unsigned add_implied_class_flags(unsigned flags, unsigned version) {
  return (flags & MOD_INTERFACE) && version < CLASS_FILE_VERSION(6) ? flags | MOD_ABSTRACT : flags;
}

bool are_valid_class_flags(unsigned flags, unsigned version) {
  unsigned forbidden = flags & MOD_INTERFACE ? ACC_SUPER | MOD_ENUM : MOD_ANNOTATION;
  if (version >= CLASS_FILE_VERSION(5) && (flags & forbidden)) return false;
  return flags & MOD_ABSTRACT ? !(flags & MOD_FINAL) : !(flags & MOD_INTERFACE);
}

static bool are_valid_field_flags(unsigned flags, bool is_in_interface, unsigned version) {
  if (has_all(flags, MOD_FINAL | MOD_VOLATILE)) return false;
  unsigned forbidden = MOD_TRANSIENT | (version >= CLASS_FILE_VERSION(5) ? MOD_ENUM : 0);
  return !is_in_interface || (has_all(flags, MOD_PUBLIC | MOD_STATIC | MOD_FINAL) && !(flags & forbidden));
}

static bool are_valid_method_flags(unsigned flags, bool is_in_interface, unsigned version) {
  unsigned forbidden_if_abstract = MOD_PRIVATE | MOD_STATIC | MOD_FINAL | MOD_NATIVE;
  if (version >= CLASS_FILE_VERSION(5))
    forbidden_if_abstract |= MOD_SYNCHRONIZED | (version < CLASS_FILE_VERSION(17) ? MOD_STRICT : 0);
  if ((flags & MOD_ABSTRACT) && (flags & forbidden_if_abstract)) return false;
  if (!is_in_interface) return true;
  if (version < CLASS_FILE_VERSION(8)) return has_all(flags, MOD_PUBLIC | MOD_ABSTRACT);
  return (flags & (MOD_PUBLIC | MOD_PRIVATE)) && !(flags & (MOD_FINAL | MOD_SYNCHRONIZED | MOD_NATIVE));
}

bool are_valid_member_flags(unsigned flags, MemberKind kind, bool is_in_interface, unsigned version) {
  unsigned visibility = flags & MOD_VISIBILITY;
  if (visibility & (visibility - 1)) return false;
  if (kind == MEMBER_FIELD) return are_valid_field_flags(flags, is_in_interface, version);
  if (kind == MEMBER_METHOD) return are_valid_method_flags(flags, is_in_interface, version);
  unsigned forbidden = MOD_STATIC | MOD_FINAL | MOD_SYNCHRONIZED | MOD_NATIVE | MOD_ABSTRACT |
                       (version >= CLASS_FILE_VERSION(5) ? MOD_BRIDGE : 0);
  return !is_in_interface && !(flags & forbidden);
}
