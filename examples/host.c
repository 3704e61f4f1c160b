/* A program with its own Lua state. It gives scripts its functions as bodies, and shares a struct with them.

     cc host.c $(pkg-config --cflags --libs lua5.4) */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Player {
  double x, y;
  int health;
  char name[16];
} Player;

static void move_player(Player *player, double dx, double dy) {
  player->x += dx;
  player->y += dy;
}

static int damage_player(Player *player, int damage) { return player->health -= damage; }

static const char script[] = "local host = ...\n"
                             "local albedo = require 'albedo'\n"
                             "local vm <close> = albedo.new()\n"
                             "local Player = vm.app:define('struct game.Player', {\n"
                             "  'public double x', 'public double y', 'public int health', 'public byte[16] name',\n"
                             "  ['public void move(Player this, double, double)'] = host.move,\n"
                             "  ['public int hurt(Player this, int)'] = host.hurt,\n"
                             "})\n"
                             "assert(Player.size == host.player_size)\n"
                             "local player = Player:at(host.player)\n"
                             "player.name = 'Ada'\n"
                             "for _ = 1, 20 do player:move(0.5, 0.25) end\n"
                             "print('health in Lua', player:hurt(30))\n";

static void set_pointer_field(lua_State *L, const char *name, void *address) {
  lua_pushlightuserdata(L, address);
  lua_setfield(L, -2, name);
}

int main(void) {
  Player player = {.health = 100};
  lua_State *L = luaL_newstate();
  if (!L) return EXIT_FAILURE;
  luaL_openlibs(L);
  int status = luaL_loadstring(L, script);
  if (status == LUA_OK) {
    lua_newtable(L);
    set_pointer_field(L, "move", (void *)move_player);
    set_pointer_field(L, "hurt", (void *)damage_player);
    set_pointer_field(L, "player", &player);
    lua_pushinteger(L, sizeof player);
    lua_setfield(L, -2, "player_size");
    status = lua_pcall(L, 1, 0, 0);
  }
  if (status == LUA_OK)
    printf("%s is at %g, %g with health %d\n", player.name, player.x, player.y, player.health);
  else
    fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  lua_close(L);
  return status == LUA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
