/* Describes a method's C signature to libffi. */
#ifndef ALBEDO_FFI_FFI_SIGNATURE_H
#define ALBEDO_FFI_FFI_SIGNATURE_H

#include "model/member.h"

#include <ffi.h>

static inline bool is_struct_by_value(const TypeReference *reference) {
  return reference->resolved->kind == CLASS_STRUCT && !reference->by_reference;
}

/* The C type of `reference`: a pointer, unless it is a primitive by value. Varargs promote the narrow types. */
Scalar get_c_scalar(const TypeReference *reference, bool is_promoted);

/* Fails if the libffi in use is older than 3.4.3. Its soname is that of every 3.4, so the build's check is not enough.
 */
Status check_libffi_version(Error *error);

/* Fails if C cannot take or return the structs by value of `method`, which is linked. */
Status method_check_structs_by_value(Method *method);

/* The method is resolved, and its structs are laid out. The result is one block of metadata. */
Status ffi_signature_create(Method *method, bool takes_receiver, ffi_cif **signature);

/* For calls, not closures. On x86-64, libffi 3.4.4 overwrites the first floating argument when a struct has its first
   half in the last integer register and its second in a floating one (libffi issue 574). This describes such a struct,
   of which there is at most one, as those two halves, so that `nargs` grows by one. */
void ffi_signature_split_struct(const Method *method, ffi_cif *cif);

#endif
