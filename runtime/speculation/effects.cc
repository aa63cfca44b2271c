#include "runtime/speculation/effects.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ostream>
#include <typeinfo>

#include "runtime/base/thread_state.h"

namespace sluice::runtime {

bool IsPlainFile(void* file) {
  const KeptErrno kept;
  return file != nullptr && fileno_unlocked(static_cast<std::FILE*>(file)) >= 0;
}

bool IsPlainStream(const void* stream) {
  constexpr auto kBuffers = std::to_array<std::string_view>(
      {"St13basic_filebufIcSt11char_traitsIcEE",
       "N9__gnu_cxx13stdio_filebufIcSt11char_traitsIcEEE",
       "N9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE"});
  for (const auto* out = static_cast<const std::ostream*>(stream);
       out != nullptr; out = out->tie()) {
    const std::streambuf* const buffer = out->rdbuf();
    if (buffer == nullptr || out->exceptions() != 0 ||
        std::ranges::count(kBuffers, typeid(*buffer).name()) == 0) {
      return false;
    }
  }
  return true;
}

std::size_t Effects::SizeOf(const Entry& entry) {
  return sizeof entry +
         ((entry.text_size + alignof(Entry) - 1) & -alignof(Entry));
}

bool Effects::Add(const Entry& entry, std::string_view text) {
  char* const place =
      entry.text_size > bytes_.room() ? nullptr : bytes_.Grow(SizeOf(entry));
  if (place == nullptr) return false;
  std::memcpy(place, &entry, sizeof entry);
  std::ranges::copy(text, place + sizeof entry);
  return true;
}

bool Effects::Free(void* block, std::size_t size) {
  freed_ += size;
  return Add({Kind::kFree, {}, 0, block, nullptr, 0});
}

bool Effects::Print(void* file, const char* format, std::va_list arguments) {
  if (bytes_.room() <= sizeof(Entry)) return false;
  const std::size_t room = bytes_.room() - sizeof(Entry);
  const int size =
      std::vsnprintf(bytes_.end() + sizeof(Entry), room, format, arguments);
  const auto text_size = static_cast<std::size_t>(size);
  return text_size < room && Add({Kind::kPut, {}, text_size, file, nullptr, 0});
}

bool Effects::Put(void* file, std::string_view text) {
  return Add({Kind::kPut, {}, text.size(), file, nullptr, 0}, text);
}

bool Effects::Flush(void* file) {
  return Add({Kind::kFlush, {}, 0, file, nullptr, 0});
}

bool Effects::Insert(void* inserter, void* stream, Insertion kind,
                     std::uint64_t bits) {
  return Add({Kind::kInsert, kind, 0, stream, inserter, bits});
}

bool Effects::Insert(void* inserter, void* stream, std::string_view text) {
  return Add({Kind::kInsertText, {}, text.size(), stream, inserter, 0}, text);
}

void Effects::Append(const Effects& later) {
  std::ranges::copy(later.bytes_, bytes_.Grow(later.bytes_.size()));
  freed_ += later.freed_;
}

void Effects::Perform(const Entry& entry, const char* text) {
  const auto insert = [&]<typename... Value>(Value... value) {
    reinterpret_cast<void* (*)(void*, Value...)>(entry.inserter)(entry.target,
                                                                 value...);
  };
  auto* const file = static_cast<std::FILE*>(entry.target);
  switch (entry.kind) {
    case Kind::kFree:
      return std::free(entry.target);
    case Kind::kPut:
      std::fwrite(text, 1, entry.text_size, file);
      return;
    case Kind::kFlush:
      std::fflush(file);
      return;
    case Kind::kInsertText:
      return insert(text, entry.text_size);
    case Kind::kInsert:
      if (entry.insertion == Insertion::kInteger) return insert(entry.bits);
      if (entry.insertion == Insertion::kDouble)
        return insert(std::bit_cast<double>(entry.bits));
      return insert(
          std::bit_cast<float>(static_cast<std::uint32_t>(entry.bits)));
  }
}

void Effects::Perform() {
  for (const char* at = bytes_.begin(); at != bytes_.end();) {
    Entry entry;
    std::memcpy(&entry, at, sizeof entry);
    Perform(entry, at + sizeof entry);
    at += SizeOf(entry);
  }
  Clear();
}

void Effects::Clear() {
  bytes_.clear();
  freed_ = 0;
}

}  // namespace sluice::runtime
