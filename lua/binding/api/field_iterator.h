/* `pairs` of an object or a struct: each instance field that `obj.name` gives the caller of `pairs`, in layout order.
 */
#ifndef ALBEDO_BINDING_API_FIELD_ITERATOR_H
#define ALBEDO_BINDING_API_FIELD_ITERATOR_H

#include <lua.h>

/* The `__pairs` metamethod. A class's own `__pairs` method replaces it. */
int iterate_fields(lua_State *L);

#endif
