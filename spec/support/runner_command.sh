#!/bin/sh
# The `albedo` command of a sanitizer build.
directory=$(dirname "$(readlink -f "$0")")
exec "$directory/bin/lua5.4" "$directory/launcher.lua" "$@"
