// A cable within one thread, for a card that runs beside its host.
#ifndef SLUICE_NIC_WIRE_MEMORY_LINK_H_
#define SLUICE_NIC_WIRE_MEMORY_LINK_H_

#include <array>
#include <vector>

#include "nic/wire/link.h"

namespace sluice::nic {

class MemoryCable {
 public:
  MemoryCable() = default;
  MemoryCable(const MemoryCable&) = delete;
  MemoryCable& operator=(const MemoryCable&) = delete;

  Link& near() { return near_; }
  Link& far() { return far_; }

 private:
  class End final : public Link {
   public:
    End(End* peer, std::uint8_t number) : peer_(peer), number_(number) {}

    std::span<const Bytes> Receive() override {
      filling_ ^= 1;
      inboxes_[filling_].count = inboxes_[filling_].used = 0;
      const Inbox& full = inboxes_[filling_ ^ 1];
      return std::span(full.frames).first(full.count);
    }
    std::byte* Send(std::size_t size) override {
      Inbox& inbox = peer_->inboxes_[peer_->filling_];
      if (inbox.count == kFrames) return nullptr;
      std::byte* room = &inbox.bytes[inbox.used];
      inbox.frames[inbox.count++] = {room, size};
      inbox.used += size + size % 2;
      return room;
    }
    void Flush() override {}
    Mac mac() const override { return {2, 0, 0, 0, 0, number_}; }

   private:
    static constexpr std::size_t kFrames = 256;

    struct Inbox {
      std::vector<std::byte> bytes =
          std::vector<std::byte>(kFrames * kMaxFrame);
      std::array<Bytes, kFrames> frames;
      std::size_t count = 0;
      std::size_t used = 0;
    };

    End* const peer_;
    const std::uint8_t number_;
    std::array<Inbox, 2> inboxes_;
    unsigned filling_ = 0;
  };

  End near_{&far_, 1};
  End far_{&near_, 2};
};

}  // namespace sluice::nic

#endif  // SLUICE_NIC_WIRE_MEMORY_LINK_H_
