// A task may be discarded, but output and free cannot be undone. So it logs
// those in order, and the loop's own thread does them once no task is running.
// Not thread-safe.
#ifndef SLUICE_RUNTIME_SPECULATION_EFFECTS_H_
#define SLUICE_RUNTIME_SPECULATION_EFFECTS_H_

#include <cstdarg>
#include <cstdint>
#include <string_view>

#include "runtime/base/reserved.h"
#include "runtime/speculation/task_abi.h"

namespace sluice::runtime {

// Whether a FILE has a descriptor. One from fopencookie or fmemopen runs the
// program's code, or writes its memory.
bool IsPlainFile(void* file);

// Whether a std::ostream writes to a file, and runs none of the program's code.
bool IsPlainStream(const void* stream);

class Effects {
 public:
  // Throws std::bad_alloc.
  explicit Effects(std::size_t capacity) : bytes_(capacity) {}

  // Each is false if there is no room.
  bool Free(void* block, std::size_t size);
  bool Print(void* file, const char* format, std::va_list arguments);
  bool Put(void* file, std::string_view text);
  bool Flush(void* file);
  bool Insert(void* inserter, void* stream, Insertion kind, std::uint64_t bits);
  bool Insert(void* inserter, void* stream, std::string_view text);

  // Requires room.
  void Append(const Effects& later);
  // The memory that it keeps from being used again.
  std::size_t backlog() const { return bytes_.size() + freed_; }
  bool empty() const { return bytes_.empty(); }
  void Perform();
  void Clear();

 private:
  enum class Kind : std::uint8_t { kFree, kPut, kFlush, kInsert, kInsertText };
  // Any text follows it, and is padded.
  struct Entry {
    Kind kind;
    Insertion insertion;
    std::size_t text_size;
    void* target;
    void* inserter;
    std::uint64_t bits;
  };

  static std::size_t SizeOf(const Entry& entry);
  static void Perform(const Entry& entry, const char* text);
  bool Add(const Entry& entry, std::string_view text = {});

  ReservedList<char> bytes_;
  std::size_t freed_ = 0;
};

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_SPECULATION_EFFECTS_H_
