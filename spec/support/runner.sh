#!/usr/bin/env bash
# Usage: runner.sh                                 every pass, two at a time, then the total
#        runner.sh --only DIRECTORY [option]...    one run of busted against a build directory
set -uo pipefail
cd "$(dirname "$0")/../.."

# Usage: run_specs BUILD-DIRECTORY [busted option]...
run_specs() { ALBEDO_BUILD=$PWD/$1 spec/support/interpreter.sh "$(command -v busted)" --ignore-lua "${@:2}"; }

if [ "${1-}" = --only ]; then
  run_specs "${@:2}"
  exit
fi

run_pass() {
  case $1 in
  release) run_specs build ;;
  stress) ALBEDO_STRESS=1 run_specs build --exclude-tags=slow,nostress ;;
  public-api) ALBEDO_PUBLIC_API=1 run_specs build --exclude-tags=slow,inplace ;;
  asan) run_specs build/asan --exclude-tags=slow,nosan ;;
  tsan) run_specs build/tsan --tags=threads ;;
  esac
}

logs=$PWD/build/logs
counts='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'

# Runs a pass, prints its output in one piece, and leaves its counts in a file.
record_pass() {
  local log=$logs/$1 passed=0 failed=0 skipped=0 status
  SECONDS=0
  (ALBEDO_PROGRESS=$log.progress run_pass "$1") >"$log" 2>&1 </dev/null
  status=$?
  if [[ $(grep -aE "$counts" "$log" | tail -n 1) =~ $counts ]]; then
    read -r passed failed skipped <<<"${BASH_REMATCH[*]:1}"
  else
    echo "It stopped in or after: $(cat "$log.progress" 2>/dev/null)" >>"$log"
  fi
  # A crash, a leak found at exit and a pass that ran nothing are failures too.
  if ((failed == 0 && (status != 0 || passed == 0))); then
    echo "FAILED with exit status $status after $passed specs" >>"$log"
    failed=1
  fi
  echo "$passed $failed $skipped" >"$log.counts"
  flock "$logs" cat <(grep -avE "$counts" "$log"
    printf '%-11s %5d ok %4d failing %4d s\n' "$1" "$passed" "$failed" "$SECONDS")
}

rm -rf "$logs"
mkdir -p "$logs"
trap 'kill $(jobs -p) 2>/dev/null; exit 130' INT TERM
for name in ${PASSES:-release asan stress public-api tsan}; do
  (($(jobs -rp | wc -l) < 2)) || wait -n
  record_pass "$name" &
done
wait

awk '{ passed += $1; failed += $2; skipped += $3 }
  END { printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""; exit failed > 0 }' \
  "$logs"/*.counts
