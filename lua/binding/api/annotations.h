/* The annotations of classes, members and parameters, as Lua tables. */
#ifndef ALBEDO_BINDING_API_ANNOTATIONS_H
#define ALBEDO_BINDING_API_ANNOTATIONS_H

#include "binding/support/binding_state.h"
#include "model/annotations.h"

/* Pushes a list of annotations, and frees `list`, even if that raises. */
void push_annotations(lua_State *L, BindingState *binding, AnnotationElement *list);

/* Each is a method of a class and of a member. */
int get_annotations(lua_State *L);
int get_declared_annotations(lua_State *L);
int get_annotation(lua_State *L);

/* Their rows in a list of FunctionSpec. */
#define ANNOTATION_METHODS                                                                                             \
  {"get_annotations", get_annotations, 1}, {"get_declared_annotations", get_declared_annotations, 1},                  \
      {"get_annotation", get_annotation, 2}

int get_parameter_annotations(lua_State *L);

#endif
