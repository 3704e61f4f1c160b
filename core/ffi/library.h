/* Shared libraries. They belong to the process, not to a runtime, and these functions are thread-safe.

   An opened library is resident: it holds a reference to itself until its file is replaced or removed, or until
   library_close. It is unloaded after the last reference is released. Its dependencies are never unloaded. */
#ifndef ALBEDO_FFI_LIBRARY_H
#define ALBEDO_FFI_LIBRARY_H

#include "base/error.h"
#include "ffi/native_frame.h"

typedef struct albedo_library Library;

/* `name` is a short name ("m"), a soname, a path, or nullptr for the process. The caller gets one reference. Both fail
   with ALBEDO_UNSATISFIED_LINK and the system's reason. */
[[nodiscard]] Status library_open(const char *name, Error *error, Library **library);
[[nodiscard]] Status library_find(Library *library, const char *symbol, Error *error, albedo_function *function);

/* The address of a variable or a function, which is valid while `library` is loaded. */
[[nodiscard]] Status library_find_address(Library *library, const char *symbol, Error *error, void **address);

/* Ends the residency of `library`. The caller's reference stays valid. */
void library_close(Library *library);

const char *library_get_name(const Library *library);

/* The bytes that a private copy keeps mapped, on the first call; 0 on later calls. */
size_t library_claim_mapped_bytes(Library *library);

void library_retain(Library *library);
void library_release(Library *library);

/* An active C call, such as a main loop, may hold a pointer into an unreferenced library. So while a registered
   CallState has an active call, unloading is deferred: without limit for a library that is marked as escaped, because
   an address inside it may have been handed out, and otherwise for the MAX_DEFERRED_LIBRARIES most recent. */
constexpr size_t MAX_DEFERRED_LIBRARIES = 64;
void library_mark_escaped(Library *library);
void libraries_register_calls(CallState *calls);
void libraries_unregister_calls(CallState *calls);

/* Whether no registered CallState has a frame between `frame` and `stack_top`, an address on the same C stack. */
bool libraries_is_innermost_call(const CallFrame *frame, const void *stack_top);

/* Ends the residency of libraries whose file was replaced or removed, and carries out deferred unloading. */
void libraries_sweep();

/* Prevents the unloading of the shared object that contains Albedo, which the embedder may dlclose. */
void libraries_pin_self();

#endif
