/* The loader option `classpath`, loader:define_class_file and loader:check_linkage. */
#ifndef ALBEDO_BINDING_API_CLASS_FILES_H
#define ALBEDO_BINDING_API_CLASS_FILES_H

#include "binding/support/binding_state.h"

/* As push_new_loader, with the classpath at `index`, a string or a list. A bad one creates no loader. */
Loader *push_class_path_loader(lua_State *L, BindingState *binding, Loader *parent, StringView name, int index);

int loader_define_class_file(lua_State *L);
int loader_check_linkage(lua_State *L);

/* realpath, or nil. */
int get_real_path(lua_State *L);

#endif
