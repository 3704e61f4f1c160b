rockspec_format = "3.0"
package = "albedo"
version = "0.2.0-1"

-- `luarocks make` builds the checkout and ignores this. For `luarocks install` or `pack`, point it at a clone.
source = { url = "git+file:///usr/src/albedo" }

description = {
  summary = "A scriptable reflection core: classes, loaders and inflating invokers on a generational heap",
  detailed = [[
    Albedo gives Lua typed, reloadable classes and fast calls into C, and shows why reflection is slow and why young
    collections grow. The command also needs argparse, and JSON output dkjson; see docs/install.md.
  ]],
  license = "MIT",
  labels = { "ffi", "object" },
}

supported_platforms = { "linux" }

-- argparse and dkjson may come from the system or from LuaRocks, so that the rock installs with no server at hand.
dependencies = { "lua >= 5.4, < 5.5" }

build = {
  type = "make",
  build_target = "products",
  install_target = "install-lua",
  variables = { CFLAGS = "$(CFLAGS)", LUA_INCDIR = "$(LUA_INCDIR)" },
  install_variables = { BINDIR = "$(BINDIR)", LUA_MODDIR = "$(LUADIR)", LUA_CMODDIR = "$(LIBDIR)" },
  copy_directories = { "docs", "examples" },
}
