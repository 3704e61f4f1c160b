#!/usr/bin/env bash
# Usage: run.sh TARGET CORPUS-DIRECTORY [libFuzzer option]...
# Fuzzes one parser: header, member, type, path, class_file or gc_log. An input that fails is saved in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p "$2"
fuzzer=(build/fuzz/declaration_fuzzer -dict=spec/fuzz/declaration.dict)
[ "$1" != gc_log ] || fuzzer=(build/fuzz/gc_log_fuzzer -dict=spec/fuzz/gc_log.dict)
if [ "$1" = class_file ]; then
  fuzzer=(build/fuzz/class_file_fuzzer -max_len=8192)
  [ -n "$(ls "$2")" ] || javac -parameters -d "$2" spec/jdk/Features.java spec/jdk/Reflection.java
fi
[ -x "${fuzzer[0]}" ] || make VARIANT=fuzz
launch=()
setarch -R true 2>/dev/null && launch=(setarch -R) # as in spec/support/interpreter.sh
ALBEDO_FUZZ=$1 exec "${launch[@]}" "${fuzzer[@]}" -timeout=10 -artifact_prefix=build/fuzz/ -verbosity=0 \
  -print_final_stats=1 "${@:3}" "$2"
