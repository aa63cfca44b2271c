#!/usr/bin/env bash
# Runs clang-format, shellcheck and clang-tidy, from the repository's root.
#
#   lint.sh BUILD_FOLDER [PATH...]
#
# The build must be up to date. A pass of clang-tidy is remembered outside the
# checkout, under a hash of the tool, its rules, the compile command and every
# file that the compile read, so that another clone can reuse it.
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
    ':!tests/programs/hazards' ':!tests/programs/idioms' |
    { grep -E "$1" || true; } |
    while read -r file; do [[ ! -f $file ]] || echo "$file"; done
}

# Checks one source file, unless it has passed before.
# shellcheck disable=SC2317 # xargs calls it.
tidy() {
  set -euo pipefail
  local file=$1 command object key output
  if ! command=$(grep -F -m1 -B1 "\"file\": \"$PWD/$file\"" \
    "$build/compile_commands.json" | grep '"command"'); then
    echo "$file is not part of the build in $build"
    return 1
  fi
  object=${command##* -o }
  object=${object%% -c *}
  key=$(
    {
      echo "$rules $command"
      ninja -C "$build" -t deps "$object" | sed -n 's/^    //p' |
        (cd "$build" && xargs -r -d '\n' realpath -e | xargs -r -d '\n' sha1sum)
      sha1sum "$file"
    } | while read -r line; do
      line=${line//"$build"/BUILD}
      echo "${line//"$PWD"/ROOT}"
    done | sort -u | sha1sum | cut -d ' ' -f 1
  )
  if [[ ! -e $cache/$key ]]; then
    echo "clang-tidy $file"
    # Clang 19 warns of a deprecated call within GCC 12's std::stable_sort. The
    # build still refuses deprecated calls.
    if ! output=$(clang-tidy-19 -p "$build" --quiet --extra-arg=-Wno-deprecated-declarations \
      --extra-arg=-Wno-unknown-warning-option "$file" 2>&1); then
      echo "$output"
      return 1
    fi
  fi
  touch "$cache/$key"
}

rules=$({
  clang-tidy-19 --version | grep -i version
  git ls-files -z '*.clang-tidy' | xargs -0 cat
} | sha1sum)
export build cache rules
export -f tidy

status=0
files '\.(c|cc|h)$' | xargs -r -d '\n' clang-format-19 --dry-run --Werror || status=1
files '\.(ba)?sh$|^\.ci/run$' | xargs -r -d '\n' shellcheck || status=1
# shellcheck disable=SC2016 # The inner shell expands it.
files '\.(c|cc)$' | { grep -Ev '^(examples|tools/bench/programs|tests/daemon/programs)/' || true; } |
  xargs -r -d '\n' -n 1 -P "${JOBS:-$(nproc)}" bash -c 'tidy "$1"' tidy || status=1
((status != 0)) || echo "Lint is clean."
exit "$status"
