// The recorder is a library that `verify` links into both builds, ahead of the
// C library. It stands in for the allocator, the clocks and the calls that
// change files, and it logs static arrays. This header holds what those parts
// share.
#ifndef SLUICE_TOOLS_INSPECT_VERIFY_RECORDER_RECORDER_H_
#define SLUICE_TOOLS_INSPECT_VERIFY_RECORDER_RECORDER_H_

#include <dlfcn.h>

#include <ctime>
#include <string>

#include "runtime/base/thread_state.h"
#include "tools/inspect/executable.h"
#include "tools/inspect/verify/log_format.h"

// Defines a function that the program reaches in place of the C library's.
#define SLUICE_INTERPOSE extern "C" __attribute__((visibility("default")))

namespace sluice::tools::recorder {

// False before start-up, after exit, and in a forked child.
bool Recording();

// Whether the recorder is on, and this return address is in the executable
// rather than in a library such as the runtime.
bool IsProgram(const void* caller);

bool OnMainThread();

const Executable& Program();

const std::string& LogPath();

// Appends to the log. Thread-safe.
void Log(const LogRecord& record, const void* payload = nullptr);

// Logs the `record.second` bytes at `address`, with their hashes. They
// themselves are left out once `logged_bytes`, which this adds to, would pass a
// limit.
void LogMemory(LogRecord record, const void* address, uint64_t& logged_bytes);

MemoryHashes HashMemory(const char* bytes, uint64_t size);

// Tells HashMemory of addresses that may be gone by the time that it looks.
void NoteMapping(uint64_t begin, uint64_t end);

void ForEachMapping(void (*visit)(uint64_t begin, uint64_t end));

// By how many nanoseconds the clocks that this thread of the program sees are
// behind the real ones. Processor time does not lag.
int64_t ClockLag();
bool IsWallClock(clockid_t id);

// Leaves alone a time that is not valid, or that stands for "never".
timespec Later(timespec time, int64_t nanoseconds);

// These pass by the recorder's own stand-ins.
int OpenDirectly(const char* path, int flags);
uint64_t Nanoseconds();

// Logs the blocks that are still allocated, and the time spent on all blocks.
void FinishHeap();

// The function that `name` would mean without the recorder: the runtime's, or
// the C library's. Each use looks it up once.
#define SLUICE_NEXT(name)                                  \
  [] {                                                     \
    static auto* const next = Next<decltype(name)>(#name); \
    return next;                                           \
  }()

template <typename Function>
Function* Next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace sluice::tools::recorder

#endif  // SLUICE_TOOLS_INSPECT_VERIFY_RECORDER_RECORDER_H_
