#!/usr/bin/env bash
# A host compiler for the differential test, which makes static programs with
# NEON kernels, for qemu-user to run.
#
#   arm_cc.sh --runtime FOLDER    builds the serial runtime for Arm there
#
# Otherwise it takes a compiler's words, and finds that folder in ARM_RUNTIME.
set -euo pipefail

# The analyzer takes char to be signed, as it is on this machine.
cc=(aarch64-linux-gnu-gcc -fsigned-char)
root=$(realpath "$(dirname "$0")/../..")

if [[ $1 == --runtime ]]; then
  mkdir -p "$2"
  cd "$2"
  "${cc[@]}" -O2 -D_GNU_SOURCE -I"$root" -c "$root"/runtime/{abi,base,libc}/*.c \
    "$root/tests/differential/emulated.c"
  rm -f random.o runtime.a
  exec ar rcs runtime.a ./*.o
fi

# Sluice leaves alone a program for a machine that it has no runtime for.
if [[ " $* " == *" -dM "*" /dev/null "* ]]; then echo "#define __x86_64__ 1"; fi

words=()
for word in "$@"; do
  if [[ $word == */libsluice_serial.a ]]; then
    words+=("$ARM_RUNTIME/emulated.o" "$ARM_RUNTIME/runtime.a")
    words+=("-Wl,--wrap=sluice_"{submit_with,is_stressed,decline,fail_guard})
  else
    words+=("$word")
  fi
done
exec "${cc[@]}" "${words[@]}"
