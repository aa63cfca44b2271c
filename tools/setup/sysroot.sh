#!/usr/bin/env bash
# Unpacks the arm64 packages that sluice-nic and its tests are built against
# into a folder. It uses this machine's apt sources, needs no root, and changes
# nothing outside the folder.
#
#   sysroot.sh FOLDER
set -euo pipefail

root=$(realpath -m "${1:?usage: sysroot.sh FOLDER}")
[[ ! -e $root/complete ]] || exit 0
mkdir -p "$root"/apt/{lists/partial,cache,debs}
touch "$root/apt/status"
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64
  -o APT::Sandbox::User="$(id -un)" -o Dir::State="$root/apt"
  -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt/cache")
apt-get "${options[@]}" update

# The cross compiler brings the C and C++ libraries. Of DPDK's 200 libraries,
# these are the ones that are linked, and enough drivers to run over memif.
abi=$(apt-cache "${options[@]}" depends libdpdk-dev | sed -n 's/.*librte-eal//p')
runtime=(librte-{ethdev,mempool-ring,net-memif}"$abi" libabsl-dev)
mapfile -t closure < <(
  apt-cache "${options[@]}" depends --recurse --important "${runtime[@]}" |
    grep -E '^lib' | grep -Ev '^lib(c6|gcc|stdc|atomic)' | sort -u
)
cd "$root/apt/debs"
apt-get "${options[@]}" download "${closure[@]}" libdpdk-dev libcli11-dev \
  libgmock-dev libgtest-dev librapidcheck-dev libxxhash-dev nlohmann-json3-dev
for package in *.deb; do dpkg-deb -x "$package" "$root"; done

# Links to libraries that were left out, and their other dependencies, must go.
lib=$root/usr/lib/aarch64-linux-gnu
find "$lib" -xtype l -delete
rm -f "$lib"/librte_*.a
sed -i -E '/^Requires.private:/d; s/(, )?libbsd//' "$lib"/pkgconfig/libdpdk*.pc
mapfile -t flags < <(grep -ho -- '-lrte_[a-z_]*' "$lib/pkgconfig/libdpdk-libs.pc")
for flag in "${flags[@]}"; do
  [[ -e $lib/lib${flag#-l}.so ]] ||
    sed -i -E "s/ $flag( |\$)/\\1/" "$lib/pkgconfig/libdpdk-libs.pc"
done
rm -r "$root/apt"
touch "$root/complete"
