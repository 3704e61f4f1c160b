/* Queries on the standard streams that the command and the logs need, and Lua's io library lacks. */
#ifndef ALBEDO_BINDING_API_STANDARD_STREAMS_H
#define ALBEDO_BINDING_API_STANDARD_STREAMS_H

#include <lua.h>

/* Adds `check_stdout_at_exit` and `find_standard_stream` to the table on top. */
void standard_streams_open(lua_State *L);

#endif
