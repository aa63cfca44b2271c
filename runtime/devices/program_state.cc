#include "runtime/devices/program_state.h"

#include <pthread.h>

#include <algorithm>

#include "runtime/other_threads.h"

namespace sluice::runtime {

std::string_view DynamicNames(const dl_phdr_info& object) {
  std::uintptr_t names = 0;
  std::size_t size = 0;
  for (const ElfW(Phdr) & header :
       std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    for (const auto* entry =
             std::bit_cast<const ElfW(Dyn)*>(object.dlpi_addr + header.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
  }
  // The loader relocates the entry only where it can write to it.
  if (names < object.dlpi_addr) names += object.dlpi_addr;
  return {std::bit_cast<const char*>(names), size};
}

SignalGuard::SignalGuard() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &mask_);
  for (int number = 1; number < std::ssize(actions_); ++number)
    sigaction(number, nullptr, &actions_[number]);
}

SignalGuard::~SignalGuard() {
  for (int number = 1; number < std::ssize(actions_); ++number) {
    struct sigaction now = {};
    sigaction(number, nullptr, &now);
    if (now.sa_handler != actions_[number].sa_handler)
      sigaction(number, &actions_[number], nullptr);
  }
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

bool ReadsFloatFlags() {
  return dl_iterate_phdr(
             [](dl_phdr_info* object, std::size_t /*size*/, void* /*data*/) {
               constexpr auto kReaders = std::to_array<std::string_view>(
                   {"fetestexcept", "fegetexceptflag", "fegetenv",
                    "feholdexcept", "feupdateenv"});
               const std::string_view path = object->dlpi_name;
               const std::string_view file = path.substr(path.rfind('/') + 1);
               if (file.starts_with("libm.") || file.starts_with("libsluice"))
                 return 0;
               const std::string_view names = DynamicNames(*object);
               return static_cast<int>(
                   std::ranges::any_of(kReaders, [&](std::string_view name) {
                     return names.find(name) != std::string_view::npos;
                   }));
             },
             nullptr) != 0;
}

bool HaveProgramThreadsEnded() {
  return AllOtherThreads([](std::string_view name, bool has_ended) {
    return has_ended || name == "sluice-driver";
  });
}

Interval StackOfThisThread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const auto begin = reinterpret_cast<std::uintptr_t>(lowest);
  return {.begin = begin, .end = begin + size};
}

}  // namespace sluice::runtime
