#include "runtime/memory/overrun.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <string_view>

#include "runtime/base/loaded_objects.h"
#include "runtime/base/system.h"

namespace sluice::runtime {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;
// For Sluice's own threads and tables, and for strays between two sweeps.
constexpr std::int64_t kOwnAllowance = 16 * kMebibyte;

class FixedLine {
 public:
  FixedLine& Add(std::string_view text) {
    size_ += text.copy(text_.data() + size_, text_.size() - size_);
    return *this;
  }

  FixedLine& AddMebibytes(std::int64_t bytes) {
    size_ = std::to_chars(text_.data() + size_, text_.data() + text_.size(),
                          (bytes + (kMebibyte / 2)) / kMebibyte)
                .ptr -
            text_.data();
    return Add("M");
  }

  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 640> text_ = {};
  std::size_t size_ = 0;
};

}  // namespace

std::int64_t ResidentBytesIn(const Interval& bytes) {
  std::array<unsigned char, 1024> pages;
  std::int64_t count = 0;
  for (std::uintptr_t at = bytes.begin / PageSize() * PageSize();
       at < bytes.end; at += pages.size() * PageSize()) {
    const std::size_t size =
        std::min(bytes.end - at, pages.size() * PageSize());
    pages.fill(0);
    mincore(reinterpret_cast<void*>(at), size, pages.data());
    count += std::ranges::count_if(
        pages, [](unsigned char page) { return (page & 1) != 0; });
  }
  return count * static_cast<std::int64_t>(PageSize());
}

std::int64_t PeakResidentBytes() {
  constexpr std::string_view kField = "VmHWM:";
  std::array<char, 8192> room = {};
  const std::string_view status = KeptFile::Open("/proc/self/status", O_RDONLY)
                                      .Read(std::span(room).first(8191));
  const std::size_t at = status.find(kField);
  return at == status.npos ? 0 : std::atoll(&room[at + kField.size()]) * 1024;
}

std::int64_t ResidentStaticBytes() {
  std::int64_t bytes = 0;
  const dl_phdr_info program = ProgramObject();
  for (const auto& segment : HeadersOf(program)) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W)) continue;
    const std::uintptr_t begin = program.dlpi_addr + segment.p_vaddr;
    bytes += ResidentBytesIn({begin, begin + segment.p_memsz});
  }
  return bytes;
}

void SayOverrun(const MemoryUse& use) {
  const std::int64_t excess = use.peak - use.budget;
  const std::int64_t known =
      use.covered + use.small_blocks + use.statics + use.unmoved;
  if (excess <= kOwnAllowance &&
      std::min(excess, known - use.budget) <= kMebibyte) {
    return;
  }
  std::array<std::pair<std::int64_t, const char*>, 4> causes = {
      {{use.small_blocks, "heap blocks under 1 MiB, such as a table's rows"},
       {use.statics, "static arrays"},
       {use.unmoved, "large blocks that could not move to the spill file"},
       {use.peak - known,
        "other memory (stacks, writable or small mappings, libraries and "
        "drivers, or pages touched faster than they could be evicted)"}}};
  std::ranges::sort(causes, std::greater());
  FixedLine line;
  line.Add("sluice: --memory ").AddMebibytes(use.budget);
  line.Add(" was passed by ").AddMebibytes(excess).Add(". It could not evict");
  const char* separator = " ";
  for (const auto& [bytes, what] : causes) {
    if (bytes < std::max(kMebibyte / 2, causes[0].first / 16)) break;
    line.Add(separator).AddMebibytes(std::min(bytes, use.peak));
    line.Add(" of ").Add(what);
    separator = ", and ";
  }
  line.Add(
      "; keep large data in heap blocks of 1 MiB or more, or raise --memory\n");
  Say(line.text());
}

}  // namespace sluice::runtime
