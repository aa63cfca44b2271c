// The only file that sees MPI.
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "runtime/cluster/transport.h"

namespace sluice::runtime {
namespace {

static_assert(sizeof(MPI_Request) <= sizeof(Transport::Ticket));

class Mpi final : public Transport {
 public:
  Mpi() {
    int threads = 0;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads) !=
            MPI_SUCCESS ||
        threads < MPI_THREAD_SERIALIZED) {
      dprintf(STDERR_FILENO,
              "sluice: MPI does not start, or does not allow threads\n");
      _exit(1);
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Ticket Send(int peer, int tag, const void* data, int size) override {
    Handle handle = {};
    Check(MPI_Isend(data, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD,
                    &handle.request),
          peer);
    return handle.ticket;
  }

  Ticket Receive(int peer, int tag, void* data, int size) override {
    Handle handle = {};
    Check(MPI_Irecv(data, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD,
                    &handle.request),
          peer);
    return handle.ticket;
  }

  bool IsDone(Ticket ticket, int peer) override {
    Handle handle = {ticket};
    int is_done = 0;
    Check(MPI_Test(&handle.request, &is_done, MPI_STATUS_IGNORE), peer);
    return is_done != 0;
  }

  bool Probe(int tag, int& peer, int& size) override {
    int has_come = 0;
    MPI_Status status = {};
    Check(MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &has_come, &status),
          rank_);
    if (has_come == 0) return false;
    peer = status.MPI_SOURCE;
    MPI_Get_count(&status, MPI_BYTE, &size);
    return true;
  }

  void Finish() override { MPI_Finalize(); }

 private:
  // A request is a pointer in some libraries, and an int in others.
  union Handle {
    Ticket ticket;
    MPI_Request request;
  };

  // The launcher ends the other ranks, or they miss this one.
  void Check(int error, int peer) const {
    if (error == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING + 1> text = {};
    int length = 0;
    MPI_Error_string(error, text.data(), &length);
    dprintf(STDERR_FILENO,
            "sluice: rank %d has lost rank %d (%s), so the job ends\n", rank_,
            peer, text.data());
    _exit(1);
  }

  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace sluice::runtime

[[gnu::visibility("default")]] sluice::runtime::Transport*
sluice_open_transport() {
  return new sluice::runtime::Mpi();
}
