#!/usr/bin/env bash
# Lua 5.4 with the modules of the build in ALBEDO_BUILD, by default the release build. `.busted` names it as the
# interpreter, so the specs and the processes that they start get this environment however busted was started.
root=$(cd "$(dirname "$0")/../.." && pwd)
export ALBEDO_BUILD=${ALBEDO_BUILD:-$root/build}
if [ ! -e "$ALBEDO_BUILD/lua/albedo/core.so" ]; then
  echo "There is no build in $ALBEDO_BUILD; run make first." >&2
  exit 1
fi
export LUA_PATH="$ALBEDO_BUILD/lua/?.lua;$ALBEDO_BUILD/lua/?/init.lua;$root/?.lua;$root/?/init.lua;;"
export LUA_CPATH="$ALBEDO_BUILD/lua/?.so;;"
unset LUA_PATH_5_4 LUA_CPATH_5_4 LUA_INIT LUA_INIT_5_4

if [[ $ALBEDO_BUILD = *san ]]; then
  PATH=$ALBEDO_BUILD/bin:$PATH
  # LeakSanitizer can misjudge where a loaded module keeps its thread-local data, and crash reading it.
  export ASAN_OPTIONS=detect_leaks=1:intercept_tls_get_addr=0:allocator_may_return_null=1:exitcode=66:${ASAN_OPTIONS-}
  export UBSAN_OPTIONS=print_stacktrace=1:exitcode=66:${UBSAN_OPTIONS-}
  export TSAN_OPTIONS=halt_on_error=1:allocator_may_return_null=1:${TSAN_OPTIONS-}
  # Some sanitizer runtimes cannot map their shadow memory under the address randomisation of newer kernels.
  setarch -R true 2>/dev/null && exec setarch -R lua5.4 "$@"
fi
exec lua5.4 "$@"
