#!/usr/bin/env bash
# Usage: aarch64.sh [busted option]...
# Cross-builds Albedo for AArch64, and runs the tests of generated code and calls into C under qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
out=build/aarch64
root=$PWD/$out/root
packages=(lua5.4 liblua5.4-dev lua-filesystem lua-system lua-term lua-lpeg libffi-dev libedit-dev libminizip-dev libdeflate-dev
  libstdc++-12-dev zlib1g-dev libsqlite3-0 libuv1 libyaml-0-2 libcairo2)

# Unpacks Debian's arm64 packages. apt keeps its state in the build directory, so the system's own is untouched.
fetch_root() {
  local state=$PWD/$out/apt
  rm -rf "$state" "$root"
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$root/usr/lib"
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  echo "Fetching arm64 packages into $out/root"
  "${apt[@]}" update || echo "Some package lists could not be fetched; trying with the others." >&2
  "${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" >/dev/null
  ln -s usr/lib "$root/lib"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  rm -rf "$state"
  echo "${packages[*]}" >"$root/packages"
}

[ "$(cat "$root/packages" 2>/dev/null)" = "${packages[*]}" ] || fetch_root

# The build and the runner both find lua5.4 on PATH. It finds its C modules under the emulated root.
mkdir -p $out/bin
printf '#!/usr/bin/env bash\nexec qemu-aarch64 %q "$@"\n' "$root/usr/bin/lua5.4" >$out/bin/lua5.4
chmod +x $out/bin/lua5.4
export PATH=$PWD/$out/bin:$PATH

# Debian's cross GCC predates C23. The specs compile libraries with $CC alone, so it includes every target option.
export CC="clang-22 --target=aarch64-linux-gnu --sysroot=$root -fuse-ld=lld -Wno-unused-command-line-argument"
export CPPFLAGS=-DALBEDO_ASSERTIONS=1 QEMU_LD_PREFIX=$root
make VARIANT=aarch64 LUA_INCDIR="$root/usr/include/lua5.4" makefiles

programs=(assembler_test code_cache_test library_test stub_test stub_callback_test)
for source in spec/c/compiler*_test.c; do programs+=("$(basename "$source" .c)"); done
targets=(module_core module_terminal module_gc_log_reader "${programs[@]/#/spec_c_}" spec_fixtures_native spec_fixtures_native_sandbox)
make -s -j"$(nproc)" -C $out/make "${targets[@]}" >/dev/null

for program in "${programs[@]}"; do
  qemu-aarch64 "$out/tests/$program"
  echo "$program passed"
done

[ $# = 0 ] || exec spec/support/runner.sh --only $out "$@"

# qemu never frees its page tables, about 15 MiB for each runtime, so each process runs only a few files.
run_files() {
  local output
  output=$(spec/support/runner.sh --only build/aarch64 "$@" 2>&1) || output+=$'\n'"Exit status $? from $*"
  echo "$output"
}
export -f run_files
printf '%s\n' spec/{native,compiler}/*_spec.lua | xargs -P "$(nproc)" -n 4 bash -c 'run_files "$@"' - |
  awk '/^[0-9]+ passed, [0-9]+ failed/ { passed += $1; failed += $3; skipped += $5; next }
    /^Exit status / { has_error = 1 }
    { print }
    END {
      if (!failed && (has_error || !passed)) failed = 1
      printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
      exit failed > 0
    }'
