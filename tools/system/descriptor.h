// Owns a file descriptor.
#ifndef SLUICE_TOOLS_SYSTEM_DESCRIPTOR_H_
#define SLUICE_TOOLS_SYSTEM_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace sluice::tools {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) close(number_);
  }

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }

 private:
  int number_;
};

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_SYSTEM_DESCRIPTOR_H_
