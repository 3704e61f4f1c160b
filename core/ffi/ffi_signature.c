#include "ffi/ffi_signature.h"

#include "ffi/ffi_type_attachment.h"
#include "ffi/struct_class.h"
#include "model/limits.h"

static ffi_type *get_scalar_ffi_type(Scalar scalar) {
  static ffi_type *const types[] = {&ffi_type_void,   &ffi_type_uint8,  &ffi_type_sint8,  &ffi_type_uint8,
                                    &ffi_type_sint16, &ffi_type_uint16, &ffi_type_sint32, &ffi_type_uint32,
                                    &ffi_type_sint64, &ffi_type_uint64, &ffi_type_float,  &ffi_type_double,
                                    &ffi_type_pointer};
  return types[scalar];
}

/* libffi has no version function before 3.5. Before 3.4.3 it refuses a narrow fixed parameter of a variadic function.
 */
Status check_libffi_version(Error *error) {
  ffi_cif cif;
  ffi_type *types[] = {&ffi_type_uint8, &ffi_type_uint8, &ffi_type_sint32};
  if (ffi_prep_cif_var(&cif, FFI_DEFAULT_ABI, 2, 3, &ffi_type_void, types) == FFI_OK) return ALBEDO_OK;
  return FORMAT_ERROR(error, ALBEDO_UNSATISFIED_LINK, "Albedo needs libffi 3.4.3 or later, and an older one is loaded");
}

Scalar get_c_scalar(const TypeReference *reference, bool is_promoted) {
  Scalar scalar = reference->by_reference || reference->resolved->scalar == SCALAR_NONE ? SCALAR_POINTER
                                                                                        : reference->resolved->scalar;
  if (is_promoted && scalar < SCALAR_I32) return SCALAR_I32;
  return is_promoted && scalar == SCALAR_F32 ? SCALAR_F64 : scalar;
}

/* libffi has no unions, packing or bit fields, so it gets a struct of plain members that goes in the same registers. */
static size_t list_equivalent_members(ArgumentClass argument, ffi_type **members) {
  RegisterParts parts = abi_split_struct(argument);
  size_t count = 0;
  for (uint32_t i = 0; i < parts.count; i++) {
    uint32_t remaining_bytes = argument.bytes - i * parts.part_bytes;
    uint32_t byte_count = remaining_bytes < parts.part_bytes ? remaining_bytes : parts.part_bytes;
    if (parts.float_mask >> i & 1)
      members[count++] = byte_count == sizeof(double) ? &ffi_type_double : &ffi_type_float;
    else
      while (byte_count--) members[count++] = &ffi_type_uint8;
  }
  if (!count) members[count++] = &ffi_type_uint8;
  return count;
}

static ffi_type *get_struct_ffi_type(Class *klass) {
  if (class_get_ffi_type(klass)) return class_get_ffi_type(klass);
  ArgumentClass argument;
  struct_classify(klass, &argument);
  ffi_type *members[MAX_REGISTER_STRUCT_BYTES];
  size_t count = list_equivalent_members(argument, members);
  ffi_type *type = memory_allocate(&klass->universe->memory, sizeof *type + (count + 1) * sizeof(ffi_type *));
  if (!type) return nullptr;
  *type = (ffi_type){klass->bytes, (unsigned short)klass->alignment, FFI_TYPE_STRUCT, (ffi_type **)(type + 1)};
  memcpy(type->elements, members, count * sizeof(ffi_type *));
  return class_set_ffi_type(klass, type);
}

Status method_check_structs_by_value(Method *method) {
  Universe *universe = method->member.owner->universe;
  size_t byte_count = 0;
  for (unsigned i = 0; i <= method->parameter_count; i++) {
    if (!is_struct_by_value(get_signature_type(method, i))) continue;
    const Class *type = get_signature_type(method, i)->resolved;
    byte_count += type->bytes;
    if (!type->bytes || byte_count > MAX_BY_VALUE_BYTES)
      return SET_ERROR(universe, ALBEDO_UNSUPPORTED,
                       "%s: structs passed by value must be non-empty and total at most %d bytes; use ref",
                       format_member_name(&method->member).text, MAX_BY_VALUE_BYTES);
    const char *reason = struct_classify(type, &(ArgumentClass){});
    if (reason)
      return SET_ERROR(universe, ALBEDO_UNSUPPORTED,
                       "%s: %s cannot be passed by value, because %s; use ref or a pointer",
                       format_member_name(&method->member).text, type->name->text, reason);
  }
  return ALBEDO_OK;
}

static Status get_ffi_type(const Method *method, const TypeReference *reference, bool is_promoted, ffi_type **type) {
  *type = is_struct_by_value(reference) ? get_struct_ffi_type(reference->resolved)
                                        : get_scalar_ffi_type(get_c_scalar(reference, is_promoted));
  return *type ? ALBEDO_OK : SET_NO_METADATA_ERROR(method->member.owner->universe);
}

static Status prepare_cif(const Method *method, bool takes_receiver, ffi_cif *cif) {
  ffi_type **types = (ffi_type **)(cif + 1), *result;
  unsigned count = 0;
  if (takes_receiver) types[count++] = &ffi_type_pointer;
  for (unsigned i = 0; i < method->parameter_count; i++)
    TRY(get_ffi_type(method, &method->parameters[i], i >= method->fixed_count, &types[count++]));
  TRY(get_ffi_type(method, &method->member.type, false, &result));
  ffi_status status = method->variadic ? ffi_prep_cif_var(cif, FFI_DEFAULT_ABI, method->fixed_count + takes_receiver,
                                                          count, result, types)
                                       : ffi_prep_cif(cif, FFI_DEFAULT_ABI, count, result, types);
  if (status == FFI_OK) return ALBEDO_OK;
  return SET_ERROR(method->member.owner->universe, ALBEDO_UNSUPPORTED, "libffi refuses the signature of %s",
                   format_member_name(&method->member).text);
}

Status ffi_signature_create(Method *method, bool takes_receiver, ffi_cif **signature) {
  ASSERT(method->linked);
  TRY(method_check_structs_by_value(method));
  Universe *universe = method->member.owner->universe;
  ffi_cif *cif = memory_allocate(&universe->memory, sizeof *cif + (method->parameter_count + 2U) * sizeof(ffi_type *));
  if (!cif) return SET_NO_METADATA_ERROR(universe);
  Status status = prepare_cif(method, takes_receiver, cif);
  if (status)
    memory_free(&universe->memory, cif);
  else
    *signature = cif;
  return status;
}

#ifdef __x86_64__
static bool starts_with_integer_word(const Class *type) {
  ArgumentClass argument;
  struct_classify(type, &argument);
  return argument.integer_words & 1;
}

/* Whether the argument at `argument_index` would go in registers if it had `type`. */
static bool takes_no_stack(const ffi_cif *cif, unsigned argument_index, ffi_type *type) {
  ffi_cif before, after;
  ffi_type *actual = cif->arg_types[argument_index];
  cif->arg_types[argument_index] = type;
  ffi_prep_cif(&before, cif->abi, argument_index, cif->rtype, cif->arg_types);
  ffi_prep_cif(&after, cif->abi, argument_index + 1, cif->rtype, cif->arg_types);
  cif->arg_types[argument_index] = actual;
  return after.bytes == before.bytes;
}

void ffi_signature_split_struct(const Method *method, ffi_cif *cif) {
  ffi_type **types = cif->arg_types;
  ffi_type two_integers = {.type = FFI_TYPE_STRUCT,
                           .elements = (ffi_type *[]){&ffi_type_uint64, &ffi_type_uint64, nullptr}};
  for (unsigned i = 0, argument_index = cif->nargs - method->parameter_count; i < method->parameter_count;
       i++, argument_index++) {
    if (types[argument_index]->size <= 8 || !starts_with_integer_word(method->parameters[i].resolved)) continue;
    if (!takes_no_stack(cif, argument_index, types[argument_index]) ||
        takes_no_stack(cif, argument_index, &two_integers))
      continue;
    memmove(&types[argument_index + 1], &types[argument_index], (cif->nargs - argument_index) * sizeof *types);
    types[argument_index] = &ffi_type_uint64;
    types[argument_index + 1] = &ffi_type_double;
    ffi_prep_cif(cif, cif->abi, cif->nargs + 1, cif->rtype, types); /* varargs make no difference to libffi here */
    return;
  }
}
#else
void ffi_signature_split_struct(const Method *, ffi_cif *) {}
#endif
