std = "lua54"
max_line_length = 120
self = false -- a body takes `self` whether or not it needs it
exclude_files = { "build" }

files["spec"] = { std = "+busted" }
files["lua/albedo/definitions"] = { ignore = { "21.", "24." } } -- declarations have no bodies
files["*.rockspec"] = { std = "rockspec" }
files["premake5.lua"] = {
  std = "lua51",
  read_globals = {
    "_OPTIONS", "buildoptions", "configurations", "defines", "files", "flags", "includedirs", "kind",
    "language", "linkoptions", "links", "location", "newoption", "objdir", "path", "postbuildcommands",
    "project", "solution", "symbols", "targetdir", "targetextension", "targetname", "targetprefix",
    os = { other_fields = true },
    table = { other_fields = true },
  },
}
