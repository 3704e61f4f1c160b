/* The views of an owned pointer's memory, which raise an error once its destructor has run. Indices are absolute. */
#ifndef ALBEDO_BINDING_MARSHAL_OWNED_VIEWS_H
#define ALBEDO_BINDING_MARSHAL_OWNED_VIEWS_H

#include "binding/support/binding_state.h"

/* Precedes the creation of the first view of the owned pointer at `owner_index`. May run finalizers. */
void owned_views_prepare(lua_State *L, BindingState *binding, int owner_index);

/* Runs no finalizer. */
void owned_views_add(lua_State *L, int owner_index, int view_index);

/* Closes each view that the owned pointer still owns. Allocates nothing. */
void owned_views_close(lua_State *L, BindingState *binding, int owner_index);

#endif
