// The offload home's relay, over the wire protocol. After Connect it allocates
// nothing, uses no floating point and reaches no cancellation point, so a
// program's own threads may call it.
#ifndef SLUICE_NIC_HOST_CARD_RELAY_H_
#define SLUICE_NIC_HOST_CARD_RELAY_H_

#include <cstdint>
#include <vector>

#include "nic/host/session.h"
#include "nic/relay.h"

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
  std::optional<std::span<Assignment>> Exchange(bool owed) override;
  void Abandon() override;

 private:
  template <typename Record>
  void Write(const Record& record);
  void Receive();
  bool Take(const wire::Assign& record);
  bool Await(bool waiting);

  nic::Link& link_;
  const Nanos patience_;
  RelayCounts& counts_;
  HostSession session_;
  Nanos polled_at_ = 0;
  Nanos awaited_ = 0;
  std::uint32_t taken_ = 0;
  std::uint32_t credit_ = 0;
  std::vector<Assignment> arrived_;
  std::vector<Assignment> returned_;
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_HOST_CARD_RELAY_H_
