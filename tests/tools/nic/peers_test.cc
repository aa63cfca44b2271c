// sluice-nic with peers that are not Sluice's: dpdk-testpmd, the kernel and
// DPDK's telemetry client.
#include "tests/tools/nic/nic_sandbox.h"

namespace sluice::tools {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using PeersTest = NicSandbox;

TEST_F(PeersTest, DpdkTestpmdsFramesAreScheduledAndAnswered) {
  Script(R"sh(memif=net_memif0,socket=$PWD/net,socket-abstract=no
    start card sluice-nic "${eal[@]}" --vdev "$memif,role=server" -- --listen host \
      --stats card.json --stats-period 0.02; card=$!
    printf 'set fwd sched\nset load 0\nset service 0 port 9\n' >commands
    start host sluice-testpmd "${eal[@]}" -- --connect host --cmdline-file commands; host=$!
    await card 'udp_port 9,'
    mkfifo input; exec 3<>input
    start peer bash -c "exec stdbuf -oL dpdk-testpmd --no-pci --no-huge -m 128 --no-shconf \
      --no-telemetry --lcores '0@($cpu),1@($cpu)' --vdev $memif,role=client -- -i \
      --forward-mode=rxonly --total-num-mbufs=4096 <input"; peer=$!
    await card 'net_memif0. is up'
    await peer 'testpmd>'
    echo 'start tx_first 4' >&3
    received() { echo 'show port stats 0' >&3; holds peer 'RX-packets: 128 '; }
    eventually received
    echo quit >&3; wait $peer; finish $host; finish $card)sh");
  const Json card = ReadJson("card.json");
  EXPECT_EQ(card.at("requests"), 128);
  EXPECT_EQ(card.at("replies"), 128);
}

// The kernel checks the card's checksums. Over veth, its own come unfinished.
TEST_F(PeersTest, AKernelClientIsServedInANetworkNamespace) {
  if (!Shell("unshare -Urn ip tuntap add probe mode tap").ok())
    GTEST_SKIP() << "this user may not make a network namespace with a tap";
  Write("inside", WithHelpers(R"sh(rm -f ./*.log
    if [[ $1 != net_tap* ]]; then ip link add near type veth peer name far; ip link set far up; fi
    start card sluice-nic "${eal[@]}" --vdev "$1" -- --listen host --queues "$2" \
      --stats card.json --stats-period 0.02; card=$!
    start host sluice-testpmd "${eal[@]}" -- --connect host --forward-mode sched --load 0; host=$!
    await card 'udp_port 9000,'
    ip address add 198.18.0.1/24 dev near; ip link set near up
    ping -q -c 1 -w 30 -s 101 198.18.0.2 >/dev/null
    for word in one three seventeen twenty; do
      exec 3<>/dev/udp/198.18.0.2/9000
      echo $word >&3; timeout 30 head -n 1 <&3
    done
    head -c 3000 /dev/zero >&3
    echo nobody >/dev/udp/198.18.0.2/9001
    await card 'dropped_(fragmented 3|oversized 1).*dropped_no_service 1'
    finish $host; finish $card)sh"));
  for (const std::string port :
       {"net_tap0,iface=near 2", "net_af_packet0,iface=far 1"}) {
    EXPECT_EQ(Output("unshare -Urn bash inside " + port),
              "one\nthree\nseventeen\ntwenty\n");
    const Json card = ReadJson("card.json");
    EXPECT_GE(card.at("arp_replies"), 1);
    EXPECT_GE(card.at("ping_replies"), 1);
    EXPECT_EQ(card.at("dropped_corrupt"), 0);
  }
}

TEST_F(PeersTest, HostsAndCardsMayStartLateAndDie) {
  const std::string telemetry = Script(R"sh(
    host() {
      start "$1" sluice-testpmd "${eal[@]}" --no-telemetry -- --connect socket \
        --forward-mode sched --rate 2000
    }
    card() { start "$1" sluice-nic "${eal[@]}" -- --listen socket --stats-period 0.02; }
    host first; first=$!
    await first 'packet forwarding - '
    card killed
    await killed 'sessions 1.* completed [1-9]|completed [1-9]'
    kill -KILL $!; wait $! || true
    card second; card=$!
    await second 'completed [1-9]'
    kill -KILL $first
    host next
    await second 'sessions 2'
    ask() { printf '/sluice/card\n/sluice/service,0\n/sluice/service,99\n' | dpdk-telemetry.py; }
    served() { ask | grep -q '"completed": *[1-9]'; }
    eventually served
    ask
    ! sluice-nic "${eal[@]}" -- --listen socket 2>refused
    finish $!; finish $card)sh");
  EXPECT_THAT(telemetry, ContainsRegex("\"sessions\": *2"));
  EXPECT_THAT(telemetry, ContainsRegex("\"udp_port\": *9000"));
  EXPECT_THAT(Read("refused"),
              HasSubstr("socket is in use by another process"));
  EXPECT_FALSE(exists(path() / "socket"));
}

TEST_F(PeersTest, ACardOutlivesAClientThatLeftBeforeItWasAccepted) {
  Write("leave.py", R"(import socket
socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET).connect("socket"))");
  Script(R"sh(
    start card sluice-nic "${eal[@]}" -- --listen socket --stats card.json --stats-period 0.02
    card=$!
    await card 'sessions'
    kill -STOP $card; python3 leave.py; kill -CONT $card
    start host sluice-testpmd "${eal[@]}" --no-telemetry -- --connect socket \
      --forward-mode sched --rate 2000
    await card 'completed [1-9]'
    finish $!; finish $card)sh");
  EXPECT_EQ(ReadJson("card.json").at("sessions"), 1);
}

TEST_F(PeersTest, AWrongCallNamesItsCause) {
  Write("file", "precious");
  const std::string card = R"(sluice-nic "${eal[@]}" -- )";
  ExpectRefusal(card, 2, "there is no port 0");
  ExpectRefusal(card + "--host-port 3", 2, "there is no port 3");
  ExpectRefusal(card + "--ip 1.2.3", 2, "is not an IPv4 address");
  ExpectRefusal(card + "--listen a,b", 2, "DPDK cannot name the socket");
  ExpectRefusal(card + "--listen missing/socket", 1,
                "cannot listen on missing/socket");
  ExpectRefusal(card + "--listen file", 1, "is not a socket");
  ExpectRefusal("sluice-nic --no-pci --listen socket", 2, "they go before --");
  EXPECT_EQ(Read("file"), "precious");
}

}  // namespace
}  // namespace sluice::tools
