/* The allocations that albedo.replay_gc needs beside vm:churn. */
#ifndef ALBEDO_BINDING_API_REPLAY_ALLOCATION_H
#define ALBEDO_BINDING_API_REPLAY_ALLOCATION_H

#include <lua.h>

/* core.store_byte_array(vm, slots, index, bytes) stores a new byte array, of `bytes` with its header, in the Object
   array `slots`. The new array gets no userdata, so it is garbage as soon as its slot is overwritten. */
int store_byte_array(lua_State *L);

/* core.allocate_metadata(vm, loader, bytes) fills at least `bytes` of metaspace chunks for `loader`, and returns their
   size. The runtime must have a profile. */
int allocate_metadata(lua_State *L);

#endif
