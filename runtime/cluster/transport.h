// Messages between ranks, none of which blocks. MPI comes with a module of its
// own, so no other program loads it. The module has its own C++ library, and
// only these types pass to it. One thread at a time may call it.
#ifndef SLUICE_RUNTIME_CLUSTER_TRANSPORT_H_
#define SLUICE_RUNTIME_CLUSTER_TRANSPORT_H_

#include <cstdint>

namespace sluice::runtime {

// A failure ends the process, with a message.
class Transport {
 public:
  using Ticket = std::uintptr_t;
  static constexpr int kMaxTag = 32767;

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual Ticket Send(int peer, int tag, const void* data, int size) = 0;
  virtual Ticket Receive(int peer, int tag, void* data, int size) = 0;
  // Once this has said so, the ticket is spent.
  virtual bool IsDone(Ticket ticket, int peer) = 0;
  // Whether a message with this tag waits to be received.
  virtual bool Probe(int tag, int& peer, int& size) = 0;
  // Returns when all ranks have called it.
  virtual void Finish() = 0;
};

}  // namespace sluice::runtime

// The module's one symbol. It starts MPI.
extern "C" sluice::runtime::Transport* sluice_open_transport();

#endif  // SLUICE_RUNTIME_CLUSTER_TRANSPORT_H_
