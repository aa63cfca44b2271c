// The offload mode's relay, over the wire protocol. After Connect it allocates
// nothing, uses no floating point and reaches no cancellation point, so a
// program's own threads may call it.
#ifndef SLUICE_NIC_HOST_CARD_RELAY_H_
#define SLUICE_NIC_HOST_CARD_RELAY_H_

#include <array>
#include <cstdint>
#include <vector>

#include "nic/host/session.h"
#include "nic/modes/relay.h"

namespace sluice::nic {

class CardRelay : public Relay {
 public:
  // A card that owes an answer is lost once it has been awaited for `patience`.
  // Time in which nobody polled does not count, as when the host was stopped.
  CardRelay(nic::Link& link, std::uint32_t tag, Nanos patience,
            RelayCounts& counts);

  // Returns false if no card answers in time.
  [[nodiscard]] bool Connect();

  void SetService(ServiceId service, int priority,
                  const CoreSet& cores) override;
  void Add(ServiceId service, const NewTask& task) override;
  void Link(const Edge& edge) override;
  void Release(TaskId task) override;
  void Complete(TaskId task) override;
  void StartPaging(const PagerConfig& config) override;
  void Announce(TaskId task, std::span<const cache::BlockRun> runs) override;
  void Discard(const cache::BlockRun& run) override;
  bool has_moves() const override { return moves_taken_ != moves_arrived_; }
  Move TakeMove() override { return moves_[moves_taken_++ % moves_.size()]; }
  void Acknowledge(const Move& move) override;
  std::optional<std::span<Assignment>> Exchange(bool owed) override;
  void Abandon() override;

 private:
  template <typename Record>
  void Write(const Record& record, Bytes payload = {});
  void Receive();
  bool Take(const wire::Assign& record);
  bool Take(const wire::Evict& record);
  bool Await(bool waiting);

  nic::Link& link_;
  const Nanos patience_;
  RelayCounts& counts_;
  HostSession session_;
  Nanos polled_at_ = 0;
  Nanos awaited_ = 0;
  std::vector<Assignment> arrived_;
  std::vector<Assignment> returned_;
  std::uint32_t blocks_ = 0;
  std::uint32_t moves_arrived_ = 0;
  std::uint32_t moves_taken_ = 0;
  std::uint32_t moves_done_ = 0;
  std::uint32_t move_credit_ = 0;
  std::array<Move, 512> moves_ = {};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_CARD_RELAY_H_
