/* What a class's userdata says of enums, records, sealing, nests and flags. */
#ifndef ALBEDO_BINDING_API_CLASS_METADATA_H
#define ALBEDO_BINDING_API_CLASS_METADATA_H

#include <lauxlib.h>

int get_enum_constants(lua_State *L);
int get_record_components(lua_State *L);

extern const luaL_Reg class_metadata_properties[];

#endif
