#!/usr/bin/env bash
# Runs mpirun on a network of its own, and passes on the SLUICE_* variables.
#
#   launch.sh memory|tcp RANKS [mpirun's words]
#
# With tcp, each rank is a host: it has a name, and a network namespace on a
# bridge. The status is 77 if this machine allows no such namespaces.
set -euo pipefail

# In ssh's place.
if [[ $1 == --agent ]]; then
  host=$2
  shift 2
  # shellcheck disable=SC2016 # The inner shell expands it.
  exec env -i PATH="$PATH" HOME="${HOME:-/}" TMPDIR="$TMPDIR" \
    HWLOC_COMPONENTS="$HWLOC_COMPONENTS" \
    nsenter "--net=/run/netns/$host" unshare --uts \
    bash -c 'hostname "$0" && eval "$*"' "$host" "$@"
fi

if [[ -z ${IS_UNSHARED:-} ]]; then
  if unshare -Urnm ip link set lo up 2>/dev/null; then
    IS_UNSHARED=1 exec unshare -Urnm bash "$0" "$@"
  fi
  [[ $1 == memory ]] || exit 77
fi

link=$1 ranks=$2
shift 2
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR HWLOC_COMPONENTS=-opencl,-gl,-pci,-linuxio
words=(--allow-run-as-root --oversubscribe --mca pml ob1 --mca osc ^ucx
  --mca odls_base_sigkill_timeout 0)
for name in "${!SLUICE_@}"; do words+=(-x "$name"); done
[[ -z ${IS_UNSHARED:-} ]] || ip link set lo up

if [[ $link == memory ]]; then
  words+=(--mca btl "self,vader" --mca oob_tcp_if_include lo)
else
  mount -t tmpfs none /run && ip link add switch type bridge || exit 77
  ip address add 198.18.0.254/24 dev switch
  ip link set switch up
  hosts=
  for ((rank = 1; rank <= ranks; ++rank)); do
    host=198.18.0.$rank
    hosts+=${hosts:+,}$host
    ip netns add "$host"
    ip -batch - <<END
link add port$rank type veth peer name wire netns $host
link set port$rank master switch up
END
    nsenter "--net=/run/netns/$host" ip -batch - <<END
address add $host/24 dev wire
link set wire up
link set lo up
END
  done
  # The hosts share this machine's cores.
  words+=(--mca hwloc_base_binding_policy none --host "$hosts" --mca btl "self,tcp"
    --mca btl_tcp_if_include 198.18.0.0/24 --mca oob_tcp_if_include 198.18.0.0/24
    --mca plm_rsh_agent "bash $(realpath "$0") --agent" --mca plm_rsh_no_tree_spawn 1
    --mca rtc ^hwloc)
fi
mpirun -n "$ranks" "${words[@]}" "$@"
