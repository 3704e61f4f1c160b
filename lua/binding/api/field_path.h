/* Getters and setters that are resolved once: compiled field paths, and unsafe accessors of one field. */
#ifndef ALBEDO_BINDING_API_FIELD_PATH_H
#define ALBEDO_BINDING_API_FIELD_PATH_H

#include "binding/marshal/class_proxy.h"

typedef struct CompiledPath {
  const ClassProxy *root_proxy; /* the class whose instances need no subtype test */
  const Field *last;            /* its offset changes when a superclass gains a field */
  uint8_t scalar;               /* the last field's, or SCALAR_NONE if the general path must do it */
  bool writable;
  unsigned prefix_length; /* the fields before the last */
  Class *root;            /* null until an unsafe accessor's first call */
  Field *fields[];
} CompiledPath;

/* The second upvalue of such a closure is its CompiledPath. */
bool is_path_getter_function(lua_CFunction function);
bool is_path_setter_function(lua_CFunction function);

int compile_field_path(lua_State *L);
int create_unsafe_field_accessors(lua_State *L);

#endif
