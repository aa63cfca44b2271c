#!/usr/bin/env bash
# Checks for, or installs, the Debian packages that the named groups need.
#
#   packages.sh check|install GROUP...
set -euo pipefail

declare -A groups=(
  [build]="build-essential cmake ninja-build pkg-config libclang-19-dev
    libclang-cpp19-dev llvm-19-dev clang-19 libisl-dev libgmp-dev libmpfr-dev libdpdk-dev
    libabsl-dev libhwloc-dev libcli11-dev nlohmann-json3-dev libxxhash-dev
    opencl-c-headers"
  [onnx]="libonnx-dev libprotobuf-dev"
  [daemon]="libgrpc++-dev libprotobuf-dev protobuf-compiler
    protobuf-compiler-grpc libtomlplusplus-dev prometheus-cpp-dev"
  [mpi]="openmpi-bin libopenmpi-dev"
  [examples]="dataset-fashion-mnist zlib1g-dev"
  [test]="ccache libgtest-dev libgmock-dev librapidcheck-dev git graphviz help2man
    autoconf meson patch pocl-opencl-icd ocl-icd-libopencl1
    dpdk dpdk-dev iproute2 iputils-ping openssl curl"
  [bench]="libopenblas-dev libtbb-dev dpdk-dev"
  [package]="dpkg-dev file help2man"
  [fuzz]="libclang-rt-19-dev"
  [aarch64]="g++-aarch64-linux-gnu qemu-user"
  [lint]="git clang-format-19 clang-tidy-19 shellcheck mypy"
)

action=${1:?usage: packages.sh check|install GROUP...}
shift
wanted=()
for group in "$@"; do
  read -r -d '' -a packages <<<"${groups[$group]}" || true
  wanted+=("${packages[@]}")
done

# Debian 12 has no ruff. lint.sh finds this copy.
ruff=${XDG_CACHE_HOME:-$HOME/.cache}/sluice-ruff
if [[ " $* " == *" lint "* && ! -x $ruff/bin/ruff ]] && ! command -v ruff >/dev/null; then
  if [[ $action == check ]] || ! command -v micromamba >/dev/null; then
    echo "ruff is missing. Put it on the PATH, or micromamba, which can install it." >&2
    exit 1
  fi
  micromamba create -q -y -p "$ruff" -c conda-forge ruff
fi

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian. The build needs the equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

sudo=()
((EUID == 0)) || sudo=(sudo)
if [[ $action == check ]] || { ((EUID != 0)) && ! command -v sudo >/dev/null; }; then
  echo "Packages are missing. 'make demo' installs them with sudo; or, as root:" >&2
  echo "  apt-get install ${missing[*]}" >&2
  exit 1
fi

echo "Installing missing packages${sudo[*]:+ with sudo}: ${missing[*]}" >&2
"${sudo[@]}" apt-get update -qq
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
