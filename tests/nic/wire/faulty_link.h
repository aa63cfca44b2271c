// A link that loses, repeats, reorders and damages the frames sent on it.
#ifndef SLUICE_TESTS_NIC_WIRE_FAULTY_LINK_H_
#define SLUICE_TESTS_NIC_WIRE_FAULTY_LINK_H_

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

#include "nic/wire/link.h"

namespace sluice::nic {

class FaultyLink final : public Link {
 public:
  // Each kind of fault strikes `percent` of the frames.
  FaultyLink(Link& link, unsigned percent, unsigned seed)
      : link_(link), percent_(percent), random_(seed) {}

  // Runs before each Receive, so that the peer needs no thread.
  void OnReceive(std::function<void()> action) {
    on_receive_ = std::move(action);
  }

  std::span<const Bytes> Receive() override {
    if (on_receive_) on_receive_();
    return link_.Receive();
  }
  std::byte* Send(std::size_t size) override {
    return Strikes() ? nullptr : held_.emplace_back(size).data();
  }
  void Flush() override {
    std::vector<Frame> frames;
    frames.swap(held_);
    for (Frame& frame : frames) {
      if (Strikes()) continue;
      if (Strikes()) held_.push_back(frame);
      if (Strikes()) {
        held_.push_back(frame);
        continue;
      }
      if (Strikes()) frame[random_() % frame.size()] ^= std::byte{0x10};
      if (std::byte* room = link_.Send(frame.size()))
        std::ranges::copy(frame, room);
    }
    std::ranges::shuffle(held_, random_);
  }
  Mac mac() const override { return link_.mac(); }

 private:
  using Frame = std::vector<std::byte>;

  bool Strikes() { return random_() % 100 < percent_; }

  Link& link_;
  const unsigned percent_;
  std::mt19937 random_;
  std::function<void()> on_receive_;
  std::vector<Frame> held_;
};

}  // namespace sluice::nic

#endif  // SLUICE_TESTS_NIC_WIRE_FAULTY_LINK_H_
