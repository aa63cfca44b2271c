// A client of the fast path on loopback. Latency runs from a request's sending
// to the kernel's stamp on its answer, so the client's own wait for a CPU is
// left out, as it would be for a client on another machine.
#ifndef SLUICE_TOOLS_BENCH_UDP_LOAD_H_
#define SLUICE_TOOLS_BENCH_UDP_LOAD_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "nic/load/histogram.h"
#include "tools/system/files.h"

namespace sluice::tools {

class UdpLoad {
 public:
  struct Result {
    double seconds = 0;
    double client_seconds = 0;  // Of CPU time.
    std::uint64_t sent = 0;
    std::uint64_t refused = 0;
    nic::Histogram latency{};  // Of those that were answered.
  };
  // Takes the result so far, apart from the client's time.
  using IsDone = std::function<bool(const Result&)>;

  // Each request has so many bytes of inputs.
  UdpLoad(int port, int bytes);

  // Keeps so many requests outstanding.
  Result Closed(int window, const IsDone& is_done);
  // Poisson arrivals, at so many a second. Those that fall due within `pause`
  // of a sending wait for the next.
  Result Open(double rate, nic::Nanos pause, const IsDone& is_done);

 private:
  void Start();
  void Send(int count);
  // Returns how many answers had come.
  int Receive(bool waits);
  bool Ask(const IsDone& is_done);
  Result Finish();

  const Fd socket_;
  std::vector<char> inputs_;
  nic::Nanos started_at_ = 0;
  Result result_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_BENCH_UDP_LOAD_H_
