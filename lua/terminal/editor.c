/* A line editor on libedit's native API. Its readline-compatible symbols would bind to the GNU readline that lua5.4
   links. */
#include "terminal/terminal.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

static constexpr char EDITOR_METATABLE[] = "albedo.terminal.editor";

static constexpr int MAX_HISTORY_ENTRIES = 1000; /* the file is rewritten for each entry, in about a millisecond */
static constexpr int PROMPT_LITERAL = 1;         /* delimits the escape sequences in a prompt */
static constexpr int PROMPT_INDEX = 2; /* stack indices of the arguments of editor:read, for libedit's callbacks */
static constexpr int COMPLETER_INDEX = 3;

typedef struct Editor {
  EditLine *line;
  History *history;
  FILE *output;
  lua_State *reading_thread; /* the thread that is in editor:read */
} Editor;

static const char *const KEY_BINDINGS[][2] = {
    {"^I", "albedo-complete"},         {"^R", "em-inc-search-prev"}, {"^W", "ed-delete-prev-word"},
    {"\\e[3~", "ed-delete-next-char"}, {"\\e[1~", "ed-move-to-beg"}, {"\\e[4~", "ed-move-to-end"},
    {"\\e[1;5C", "em-next-word"},      {"\\e[1;5D", "ed-prev-word"},
};

static Editor *get_editor(EditLine *line) {
  Editor *editor = nullptr;
  el_get(line, EL_CLIENTDATA, &editor);
  return editor;
}

static const char *get_prompt(EditLine *line) {
  lua_State *L = get_editor(line)->reading_thread;
  return L ? lua_tostring(L, PROMPT_INDEX) : "";
}

/* May raise, so it runs protected: an error must not unwind through libedit. */
static int run_completer(lua_State *L) {
  Editor *editor = lua_touserdata(L, 1);
  const LineInfo *text = el_line(editor->line);
  lua_pushlstring(L, text->buffer, (size_t)(text->cursor - text->buffer));
  lua_call(L, 1, 2);
  const char *insertion = luaL_checkstring(L, 2), *listing = luaL_optstring(L, 3, nullptr);
  el_insertstr(editor->line, insertion);
  if (listing) (void)fprintf(editor->output, "\n%s\n", listing);
  lua_pushinteger(L, listing ? CC_REDISPLAY : *insertion ? CC_REFRESH : CC_REFRESH_BEEP);
  return 1;
}

static unsigned char handle_tab_key(EditLine *line, wint_t) {
  Editor *editor = get_editor(line);
  lua_State *L = editor->reading_thread;
  lua_pushcfunction(L, run_completer);
  lua_pushlightuserdata(L, editor);
  lua_pushvalue(L, COMPLETER_INDEX);
  lua_Integer action = lua_pcall(L, 2, 1, 0) == LUA_OK ? lua_tointeger(L, -1) : CC_REFRESH_BEEP;
  lua_pop(L, 1);
  return (unsigned char)action;
}

static Editor *check_editor(lua_State *L) {
  Editor *editor = luaL_checkudata(L, 1, EDITOR_METATABLE);
  luaL_argcheck(L, editor->line && !editor->reading_thread, 1, "the editor is closed or in use");
  return editor;
}

/* editor:read(prompt, completer) returns a line, false after Ctrl-C, or nil at the end of the input. completer(text
   before the cursor) returns the text to insert, and optionally a listing to print. */
static int editor_read(lua_State *L) {
  Editor *editor = check_editor(L);
  luaL_checkstring(L, PROMPT_INDEX);
  luaL_checktype(L, COMPLETER_INDEX, LUA_TFUNCTION);
  int count = 0;
  el_resize(editor->line); /* libedit handles SIGWINCH only during el_gets */
  editor->reading_thread = L;
  const char *text = el_gets(editor->line, &count);
  int was_interrupted = count < 0 && errno == EINTR;
  editor->reading_thread = nullptr;
  if (text) {
    size_t length = strlen(text);
    lua_pushlstring(L, text, length - (length && text[length - 1] == '\n'));
    return 1;
  }
  (void)fputc('\n', editor->output);
  lua_pushboolean(L, 0);
  return was_interrupted;
}

static History *read_history_file(const char *path) {
  History *entries = history_init();
  HistEvent event;
  if (!entries) return nullptr;
  history(entries, &event, H_SETSIZE, MAX_HISTORY_ENTRIES);
  history(entries, &event, H_SETUNIQUE, 1);
  if (path) history(entries, &event, H_LOAD, path); /* the file may not exist yet */
  return entries;
}

/* editor:add_history(entry [, path]) returns true, or nil and an error message. It reloads the file first, so that
   concurrent sessions keep each other's entries. */
static int editor_add_history(lua_State *L) {
  Editor *editor = check_editor(L);
  const char *entry = luaL_checkstring(L, 2), *path = luaL_optstring(L, 3, nullptr);
  HistEvent event;
  history(editor->history, &event, H_ENTER, entry);
  if (!path) return luaL_fileresult(L, 1, nullptr);
  History *file_history = read_history_file(path);
  bool was_written = file_history && history(file_history, &event, H_ENTER, entry) >= 0 &&
                     history(file_history, &event, H_SAVE, path) >= 0;
  if (file_history) history_end(file_history);
  return luaL_fileresult(L, was_written, path);
}

static int editor_close(lua_State *L) {
  Editor *editor = luaL_checkudata(L, 1, EDITOR_METATABLE);
  if (editor->line) el_end(editor->line);
  if (editor->history) history_end(editor->history);
  *editor = (Editor){};
  return 0;
}

/* terminal.editor([history path]): an editor on the standard input, which must be a terminal. */
int terminal_create_editor(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"read", editor_read}, {"add_history", editor_add_history}, {"__gc", editor_close}, {nullptr, nullptr}};
  const char *path = luaL_optstring(L, 1, nullptr);
  Editor *editor = lua_newuserdatauv(L, sizeof *editor, 0);
  *editor = (Editor){.output = isatty(STDOUT_FILENO) ? stdout : stderr};
  if (luaL_newmetatable(L, EDITOR_METATABLE)) {
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
  }
  lua_setmetatable(L, -2);

  /* Albedo's names are UTF-8, which libedit drops in the C locale. Lua's character classes are the same in both. */
  (void)setlocale(LC_CTYPE, "C.UTF-8");
  editor->history = read_history_file(path);
  editor->line = el_init("albedo", stdin, editor->output, stderr);
  if (!editor->history || !editor->line) return luaL_error(L, "not enough memory");
  el_set(editor->line, EL_CLIENTDATA, editor);
  el_set(editor->line, EL_EDITOR, "emacs");
  el_set(editor->line, EL_SIGNAL, 1);
  el_set(editor->line, EL_PROMPT_ESC, get_prompt, PROMPT_LITERAL);
  el_set(editor->line, EL_HIST, history, editor->history);
  /* The narrow-character el_set would leak its copies of these two strings. */
  el_wset(editor->line, EL_ADDFN, L"albedo-complete", L"Complete the name before the cursor", handle_tab_key);
  for (size_t i = 0; i < sizeof KEY_BINDINGS / sizeof *KEY_BINDINGS; i++)
    el_set(editor->line, EL_BIND, KEY_BINDINGS[i][0], KEY_BINDINGS[i][1], nullptr);
  el_source(editor->line, nullptr);
  return 1;
}
