#include "runtime/cluster/image.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "runtime/cluster/progress_thread.h"

namespace sluice::runtime {
namespace {

constexpr std::uintptr_t kGranule = 2 << 20;

}  // namespace

// The first stack is at the top of the addresses.
Image::Image() : flipped_(std::bit_floor(getauxval(AT_RANDOM))) {}

void Image::Cover(const Interval& bytes) {
  const Interval whole = {bytes.begin / kGranule * kGranule,
                          (bytes.end + kGranule - 1) / kGranule * kGranule};
  covered_.ForEachGap(whole, [&](const Interval& gap) {
    void* const place = At(gap.begin);
    const std::size_t size = gap.end - gap.begin;
    if (mmap(place, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
             -1, 0) != place) {
      EndJob(std::string("a rank cannot map its copy of the program's data (") +
             std::strerror(errno) + "), so the job ends");
    }
    madvise(place, size, MADV_DONTFORK);
  });
  covered_.Add(whole);
}

void Image::Drop(const Interval& bytes) {
  covered_.ForEachIn(bytes, [&](const Interval& part) {
    madvise(At(part.begin), part.end - part.begin, MADV_DONTNEED);
  });
}

}  // namespace sluice::runtime
