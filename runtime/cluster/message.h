// Packs commands and reports into bytes for another rank. All ranks run the
// same binary, so values go as they lie in memory.
#ifndef SLUICE_RUNTIME_CLUSTER_MESSAGE_H_
#define SLUICE_RUNTIME_CLUSTER_MESSAGE_H_

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace sluice::runtime {

using Message = std::vector<std::byte>;

template <typename T>
  requires std::is_trivially_copyable_v<T>
void Put(const T& value, Message& message) {
  const std::size_t at = message.size();
  message.resize(at + sizeof value);
  std::memcpy(&message[at], &value, sizeof value);
}

template <typename T>
void Put(const std::vector<T>& values, Message& message) {
  Put(values.size(), message);
  const auto bytes = std::as_bytes(std::span(values));
  message.insert(message.end(), bytes.begin(), bytes.end());
}

class MessageReader {
 public:
  explicit MessageReader(const Message& message) : rest_(message) {}

  bool empty() const { return rest_.empty(); }

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void Take(T& value) {
    Copy(&value, sizeof value);
  }

  template <typename T>
  void Take(std::vector<T>& values) {
    std::size_t size = 0;
    Take(size);
    values.resize(size);
    Copy(values.data(), size * sizeof(T));
  }

 private:
  void Copy(void* to, std::size_t size) {
    if (size > 0) std::memcpy(to, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }

  std::span<const std::byte> rest_;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_MESSAGE_H_
