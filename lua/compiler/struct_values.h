/* Structs in compiled code, which has no views. A TYPE_STRUCT is an offset in an object, or an address, and perhaps the
   userdata that it was reached from. A struct that compiled code creates or copies is a temporary: a heap object that
   the optimizer can replace by scalars, and that only an exit turns into a free-standing struct. */
#ifndef ALBEDO_COMPILER_STRUCT_VALUES_H
#define ALBEDO_COMPILER_STRUCT_VALUES_H

#include "compiler/state.h"

/* It has Compiler.temporary_shape, which is that of an array of bytes. */
typedef struct TemporaryStruct {
  Object object;
  uint64_t length;
  Class *type;
  char bytes[];
} TemporaryStruct;

typedef struct StructValue {
  ValueType type;
  void *anchor;     /* the userdata of a view that contains it, or of the class whose static it is; else nullptr */
  uintptr_t offset; /* from the object's header; without an object, the address */
  Object *object;
} StructValue;

/* Pushes the view, or nil. All the views of one temporary share a struct until forget_temporaries. */
void push_struct_value(lua_State *L, Compiler *compiler, const StructValue *value);
void forget_temporaries(Compiler *compiler);

/* For call_c_function. Both take the Compiler and the members of a StructValue. The first fails for a temporary, whose
   view would not see what compiled code later stores; the second is for a unit's last use of one. */
int push_struct_view(lua_State *L);
int push_struct_result(lua_State *L);

/* Detaches the views of a struct that is about to be overwritten with the one at `source`, which is nullptr for a
   temporary. Returns false if the interpreter must perform the assignment. */
int64_t prepare_struct_assignment(Compiler *compiler, Class *type, Object *object, int64_t offset, const void *source);

#endif
