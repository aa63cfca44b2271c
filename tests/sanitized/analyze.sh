#!/usr/bin/env bash
# Has the analyzer rewrite each source, and report on it. It compiles nothing.
#
#   analyze.sh ANALYZER SOURCE...
set -euo pipefail

analyzer=$1
support=$(dirname "$analyzer")/../lib/sluice
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# ask REQUEST_FIELDS UNIT_FIELDS
ask() {
  echo "{\"version\": 1, $1, \"units\": [{$2}]}" >"$scratch/request"
  "$analyzer" "$scratch/request" "$scratch/result"
}

rewritten=0
for source in "$@"; do
  echo "$source"
  unit="\"source\": \"$source\", \"flags\": [\"-O2\"], \"task_support\": \"$support\""
  [[ $source == *.c ]] || unit+=', "language": "c++"'
  ask '"vector": "x86-64"' "$unit, \"output\": \"$scratch\""
  ! grep -q '"status":"rewritten"' "$scratch/result" || ((++rewritten))
  [[ $source != *.c ]] || ask '"report": {"format": "html"}' "$unit"
done
((2 * rewritten > $#))
