# shellcheck shell=bash
# Sourced by the tests of the programs that use DPDK.
set -eu
export RUNTIME_DIRECTORY=$PWD
cpu=$(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status)
# shellcheck disable=SC2034 # The tests use it.
eal=(--no-pci --no-huge -m 64 --no-shconf --lcores "0@($cpu)")

started=()
trap 'kill -KILL "${started[@]}" 2>/dev/null || true' EXIT

# start NAME COMMAND...: runs it in the background, with its output in NAME.log.
# Its process id is then in $!.
start() {
  local log=$1.log
  shift
  "$@" >"$log" 2>&1 &
  started+=($!)
}

# Repeats a command until it succeeds, for up to a minute.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    if ((SECONDS > deadline)); then
      echo "never: $*" >&2
      tail -n 20 ./*.log >&2
      return 1
    fi
    sleep 0.02
  done
}

# await NAME TEXT [COUNT]: waits for so many lines of NAME.log to hold the text.
await() { eventually holds "$@"; }
holds() { (($(grep -s -c -E -- "$2" "$1.log" || true) + 0 >= ${3:-1})); }

# Ends a process as Ctrl-C would, and fails unless it succeeds.
finish() {
  kill -TERM "$1"
  wait "$1"
}
