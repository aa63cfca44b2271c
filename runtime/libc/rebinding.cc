#include "runtime/libc/rebinding.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/loaded_objects.h"
#include "runtime/base/system.h"
#include "runtime/base/thread_state.h"
#include "runtime/libc/aliases.h"
#include "runtime/libc/signals.h"

namespace sluice::runtime {
namespace {

constexpr std::array kStandIns = {
    "__sysv_signal", "bsd_signal",       "mmap",       "mmap64",
    "mremap",        "munmap",           "shmat",      "shmdt",
    "signal",        "remap_file_pages", "sigaction",  "sigset",
    "siginterrupt",  "ssignal",          "sysv_signal"};

using ObjectHandle = std::unique_ptr<void, int (*)(void*)>;

// Waits for an object that another thread is loading, and keeps it loaded.
ObjectHandle HoldObject(const char* path) {
  return {dlopen(*path == '\0' ? nullptr : path, RTLD_LAZY | RTLD_NOLOAD),
          dlclose};
}

// The loader makes some slots read-only once it has filled them.
void FillSlot(const dl_phdr_info& object, void** slot, void* function) {
  const std::uintptr_t page =
      reinterpret_cast<std::uintptr_t>(slot) & -PageSize();
  const bool is_sealed =
      std::ranges::any_of(HeadersOf(object), [&](const auto& header) {
        const std::uintptr_t begin = object.dlpi_addr + header.p_vaddr;
        return header.p_type == PT_GNU_RELRO && page >= (begin & -PageSize()) &&
               page + PageSize() <= begin + header.p_memsz;
      });
  if (is_sealed &&
      syscall(SYS_mprotect, page, PageSize(), PROT_READ | PROT_WRITE) != 0) {
    return;
  }
  std::atomic_ref(*slot).store(function, std::memory_order_relaxed);
  if (is_sealed) syscall(SYS_mprotect, page, PageSize(), PROT_READ);
}

void RebindAll() {
  std::vector<std::pair<std::string, dl_phdr_info>> objects;
  ForEachObject([&](const dl_phdr_info& object) {
    objects.emplace_back(object.dlpi_name, object);
  });
  Dl_info runtime = {};
  dladdr(&kStandIns, &runtime);
  const ObjectHandle own = HoldObject(runtime.dli_fname);
  const ObjectHandle libc = HoldObject("libc.so.6");
  for (const auto& [path, object] : objects) {
    const ObjectHandle held = HoldObject(path.c_str());
    if (held == nullptr) continue;
    ForEachImport(object, [&](std::string_view name, void** slot) {
      const auto* const known = std::ranges::find(kStandIns, name);
      // Another library may have taken the name for itself.
      if (known != kStandIns.end() &&
          dlsym(RTLD_DEFAULT, *known) == dlsym(libc.get(), *known)) {
        FillSlot(object, slot, dlsym(own.get(), *known));
      }
    });
  }
}

}  // namespace

bool NeedsRebinding() {
  return dlsym(RTLD_DEFAULT, "sigaction") ==
         reinterpret_cast<void*>(__sigaction);
}

void RebindProgram(std::span<const Binding> bindings) {
  const dl_phdr_info program = ProgramObject();
  ForEachImport(program, [&](std::string_view name, void** slot) {
    for (const Binding& binding : bindings) {
      if (name == binding.name) FillSlot(program, slot, binding.function);
    }
  });
}

void RebindNewObjects() {
  static std::atomic<std::uint64_t> known_loads = 0;
  const std::uint64_t loads = CountLoads();
  static std::atomic_flag is_busy;
  if (known_loads == loads || is_busy.test_and_set()) return;
  const SavedState state;
  try {
    RebindAll();
    known_loads = loads;
  } catch (const std::bad_alloc&) {
    known_loads = 0;
  }
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action = {};
    if (sluice_is_fault(number) == 0 &&
        __sigaction(number, nullptr, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
      sluice_watch_signal(number);
    }
  }
  sluice_note_unseen_mappings();
  is_busy.clear();
}

}  // namespace sluice::runtime
