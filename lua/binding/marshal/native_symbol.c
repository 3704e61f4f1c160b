#include "binding/marshal/native_symbol.h"

#include "binding/marshal/callable.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"

MethodImplementation to_method_implementation(lua_State *L, int index) {
  void *memory = lua_touserdata(L, index);
  if (memory && lua_islightuserdata(L, index))
    return (MethodImplementation){(albedo_function)memory, {nullptr}, IMPLEMENTATION_NATIVE};
  const LibraryUserdata *symbol = memory && get_userdata_type(L, index, nullptr) == USERDATA_SYMBOL ? memory : nullptr;
  if (symbol && symbol->library)
    return (MethodImplementation){symbol->function, {symbol->library}, IMPLEMENTATION_NATIVE};
  return (MethodImplementation){.kind = is_callable(L, index) ? IMPLEMENTATION_EMBEDDER : IMPLEMENTATION_NONE};
}

albedo_function get_symbol_pointer(lua_State *L, int index) {
  MethodImplementation implementation = to_method_implementation(L, index);
  if (implementation.library) library_mark_escaped(implementation.library);
  return implementation.function;
}
