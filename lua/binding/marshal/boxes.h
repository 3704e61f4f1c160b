/* The boxes that `reflection_boxing` adds to results. */
#ifndef ALBEDO_BINDING_MARSHAL_BOXES_H
#define ALBEDO_BINDING_MARSHAL_BOXES_H

#include "binding/support/binding_state.h"

static inline bool is_boxed_primitive(const Class *type) {
  return type->kind == CLASS_PRIMITIVE && type->scalar != SCALAR_VOID && type->scalar != SCALAR_POINTER;
}

/* These two take a boxed primitive. An unsigned one has a Long. */
static inline Class *get_box_class(const Class *type) {
  return type->universe->boxes[type->primitive <= PRIMITIVE_DOUBLE ? type->primitive : PRIMITIVE_LONG];
}

static inline Scalar get_box_scalar(const Class *type) {
  return type->universe->primitives[get_box_class(type)->primitive]->scalar;
}

/* If `type` is a boxed primitive, stores the value at `index` in a new box and reads it back. A safepoint. */
void pass_through_box(lua_State *L, BindingState *binding, int index, Class *type);

#endif
