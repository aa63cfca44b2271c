#!/usr/bin/env bash
# Runs clang-format, shellcheck, ruff, mypy and clang-tidy, from the repository's root.
#
#   lint.sh BUILD_FOLDER [PATH...]
#
# clang-tidy reads the build's unity files, so the build must be up to date. A
# pass is remembered outside the checkout, under a hash of the tool, its rules,
# the compile command and every file that the compile read, so that another
# clone can reuse it.
set -euo pipefail

build=$(realpath "${1:?usage: lint.sh BUILD_FOLDER [PATH...]}")
shift
paths=("${@:-.}")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice-lint
mkdir -p "$cache"
find "$cache" -type f -mtime +30 -delete

# Prints the project's files whose names match a pattern.
files() {
  git ls-files --cached --others --exclude-standard -- "${paths[@]}" \
    ':!tests/programs/compilers' ':!tests/programs/hazards' ':!tests/programs/idioms' |
    { grep -E "$1" || true; } |
    while read -r file; do [[ ! -f $file ]] || echo "$file"; done
}

# Prints the sources that a translation unit is made of.
members() {
  if [[ $1 == */Unity/* ]]; then
    sed -n 's/^#include "\(.*\)"$/\1/p' "$1"
  else
    echo "$1"
  fi
}

# Checks one translation unit, unless it has passed before.
# shellcheck disable=SC2317 # xargs calls it.
tidy() {
  set -euo pipefail
  local file=$1 command object key output
  command=$(grep -F -m1 -B1 "\"file\": \"$file\"" \
    "$database/compile_commands.json" | grep '"command"')
  object=${command##* -o }
  object=${object%% -c *}
  key=$(
    {
      echo "$rules $command"
      ninja -C "$build" -t deps "$object" | sed -n 's/^    //p' |
        grep -v -e cmake_pch -e /Unity/ |
        (cd "$build" && xargs -r -d '\n' realpath -e | xargs -r -d '\n' sha1sum)
    } | while read -r line; do
      line=${line//"$build"/BUILD}
      echo "${line//"$PWD"/ROOT}"
    done | sort -u | sha1sum | cut -d ' ' -f 1
  )
  if [[ ! -e $cache/$key ]]; then
    echo "clang-tidy ${file#"$build"/}"
    # Clang 19 warns of a deprecated call within GCC 12's std::stable_sort. The
    # build still refuses deprecated calls. A unity file includes sources, and
    # so does no other: see below.
    if ! output=$(clang-tidy-19 -p "$database" --config-file=.clang-tidy --quiet \
      --checks=-bugprone-suspicious-include --extra-arg=-Wno-deprecated-declarations \
      --extra-arg=-Wno-unknown-warning-option "$file" 2>&1); then
      echo "$output"
      return 1
    fi
  fi
  touch "$cache/$key"
}

# What clang-tidy checks only in a main file, and so never in a unity build:
# that a using-declaration or namespace alias is used, and no source included.
check_main_file() {
  local name status=0
  while read -r name; do
    if (($(grep -cP "(?<![\w:])$name\b" "$1") < 1)); then
      echo "$1: '$name' is declared by using, and never used"
      status=1
    fi
  done < <(sed -nE 's/^ *using [A-Za-z_:]+::(\w+);$/\1/p; s/^ *namespace (\w+) = .*/\1::/p' "$1" |
    sed 's/::$/(?=::)/')
  ! grep -HnE '^#include ".*\.(c|cc|cpp)"' "$1" && return "$status"
}

rules=$({
  clang-tidy-19 --version | grep -i version
  git ls-files -z '*.clang-tidy' | xargs -0 cat
} | sha1sum)
# Clang cannot read GCC's precompiled headers, and has no -mtune-ctrl.
database=$build/lint
mkdir -p "$database"
sed -E 's/ -include [^ ]*cmake_pch[^ ]*//; s/ [^ ]*-mtune-ctrl=[^ ]*//' "$build/compile_commands.json" \
  >"$database/compile_commands.json"
export build cache database rules
export -f tidy

status=0
files '\.(c|cc|h)$' | xargs -r -d '\n' clang-format-19 --dry-run --Werror || status=1
files '\.(ba)?sh$|^\.ci/run$' | xargs -r -d '\n' shellcheck || status=1
PATH+=:${cache%/*}/sluice-ruff/bin
files '\.py$' | xargs -r -d '\n' ruff check -q --no-cache || status=1
files '\.py$' | xargs -r -d '\n' ruff format -q --no-cache --check || status=1
# PyTorch need not be installed, and its types are then unknown.
files '\.py$' | xargs -r -d '\n' mypy --strict --no-error-summary --cache-dir="$build/mypy" \
  --ignore-missing-imports --allow-subclassing-any || status=1

declare -A unit_of units
while read -r unit; do
  while read -r member; do unit_of[$member]=$unit; done < <(members "$unit")
done < <(sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$database/compile_commands.json")
while read -r file; do
  if [[ -n ${unit_of[$PWD/$file]:-} ]]; then
    units[${unit_of[$PWD/$file]}]=1
    check_main_file "$file" || status=1
  else
    echo "$file is not part of the build in $build"
    status=1
  fi
done < <(files '\.(c|cc)$' | grep -Ev '^(examples|tools/bench/programs|tests/runtime/daemon/programs)/')
# shellcheck disable=SC2016 # The inner shell expands it.
for unit in "${!units[@]}"; do echo "$unit"; done | sort |
  xargs -r -d '\n' -n 1 -P "${JOBS:-$(nproc)}" bash -c 'tidy "$1"' tidy || status=1
((status != 0)) || echo "Lint is clean."
exit "$status"
