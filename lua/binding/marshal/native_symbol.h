/* The layout of library, symbol, callback and owned pointer userdata, and their conversion to function pointers. */
#ifndef ALBEDO_BINDING_MARSHAL_NATIVE_SYMBOL_H
#define ALBEDO_BINDING_MARSHAL_NATIVE_SYMBOL_H

#include "invoke/upcall.h"

#include <lauxlib.h>

typedef struct LibraryUserdata {
  Library *library; /* null once closed or finalized */
  albedo_function function;
} LibraryUserdata;

typedef struct CallbackUserdata {
  Upcall *upcall; /* null once closed */
} CallbackUserdata;

typedef struct OwnedPointer {
  void *address; /* null once closed */
  bool is_owner; /* its destructor has yet to run */
} OwnedPointer;

/* User value indices. OWNED_POINTER_VIEWS is nil, or a weak set of the views that the pointer has owned. */
enum {
  OWNED_POINTER_VALUE = 1,
  OWNED_POINTER_DESTRUCTOR,
  OWNED_POINTER_VIEWS,
  OWNED_POINTER_USER_VALUES = OWNED_POINTER_VIEWS
};

/* Converts the Lua function, symbol or light userdata at `index`. Any other value gives IMPLEMENTATION_NONE. */
MethodImplementation to_method_implementation(lua_State *L, int index);

/* The address of the symbol at `index`, as a `pointer` that C may keep. */
albedo_function get_symbol_pointer(lua_State *L, int index);

/* Null once the callback is closed. */
static inline albedo_function get_callback_address(const CallbackUserdata *callback) {
  return callback->upcall ? callback->upcall->entry : nullptr;
}

#endif
