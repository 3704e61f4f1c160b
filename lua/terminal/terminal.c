#include "terminal/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* terminal.columns(file) returns the terminal's width in columns, or nil if `file` is not a terminal. */
static int terminal_get_columns(lua_State *L) {
  constexpr int DEFAULT_COLUMNS = 80; /* a serial line or a new pseudo-terminal reports 0 */
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (stream->closef && ioctl(fileno(stream->f), TIOCGWINSZ, &size) == 0)
    lua_pushinteger(L, size.ws_col ? size.ws_col : DEFAULT_COLUMNS);
  else
    lua_pushnil(L);
  return 1;
}

[[gnu::visibility("default")]] int luaopen_albedo_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"columns", terminal_get_columns},
      {"editor", terminal_create_editor},
      {"catch_interrupts", terminal_catch_interrupts},
      {"xpcall", terminal_xpcall},
      {"enter", terminal_enter_coroutine},
      {nullptr, nullptr},
  };
  luaL_newlib(L, functions);
  return 1;
}
