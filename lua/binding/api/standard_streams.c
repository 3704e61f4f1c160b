#include "binding/api/standard_streams.h"

#include "binding/support/arguments.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* `print` discards the result of its write, but the stream keeps its error indicator. */
static void exit_if_stdout_failed() {
  int error_number = fflush(stdout) ? errno : 0;
  if (!ferror(stdout)) return;
  fprintf(stderr, "albedo: cannot write to standard output%s%s\n", error_number ? ": " : "",
          error_number ? strerror(error_number) : "");
  fflush(nullptr);
  _exit(EXIT_FAILURE);
}

static int check_stdout_at_exit(lua_State *L) {
  return atexit(exit_if_stdout_failed) ? luaL_error(L, "not enough memory") : 0;
}

static bool is_open_as(const struct stat *file, int descriptor) {
  struct stat open_file;
  return fstat(descriptor, &open_file) == 0 && open_file.st_dev == file->st_dev && open_file.st_ino == file->st_ino;
}

/* Returns "stdout" or "stderr" if the path names that stream's file. */
static int find_standard_stream(lua_State *L) {
  struct stat file;
  if (stat(check_string(L, 1).bytes, &file)) return 0;
  lua_pushstring(L, is_open_as(&file, STDOUT_FILENO)   ? "stdout"
                    : is_open_as(&file, STDERR_FILENO) ? "stderr"
                                                       : nullptr);
  return 1;
}

void standard_streams_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"check_stdout_at_exit", check_stdout_at_exit}, {"find_standard_stream", find_standard_stream}, {}};
  luaL_setfuncs(L, functions, 0);
}
