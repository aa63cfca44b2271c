#include "runtime/sparse/sparse_loop.h"

#include <new>
#include <string>
#include <utility>

#include "runtime/base/system.h"
#include "runtime/base/thread_state.h"

namespace sluice::runtime {

bool SparseLoop::Run(const sluice_call& call, const sluice_sparse_call& sparse,
                     const SparseSettings& settings) {
  const bool is_stale = call_.code().is_stale != 0;
  bool is_relaxed = false;
  try {
    const SavedState state;
    if ((is_stale && !settings.staleness) ||
        !call_.Begin(call, sparse, settings)) {
      return false;
    }
    // Only stress brings a light loop here, and it must not change the order.
    const bool is_light =
        call.extent[0] < SLUICE_LEAST_SPARSE ||
        call_.work() / call.extent[0] < SLUICE_LEAST_SPARSE_WORK;
    is_relaxed = settings.relax_seed && !is_light && relaxed_.Prepare();
    if (!is_relaxed && (is_stale || !exact_.Prepare())) return false;
    if (is_stale) SayWhatIsStale(sparse);
  } catch (const std::bad_alloc&) {
    return false;
  }
  is_relaxed ? relaxed_.Run() : exact_.Run();
  call_.End();
  return true;
}

void SparseLoop::SayWhatIsStale(const sluice_sparse_call& sparse) {
  if (std::exchange(has_said_, true)) return;
  std::string line = std::string("sluice: ") + op_.file + ":" +
                     std::to_string(op_.line) + ": reads stale values of";
  for (const sluice_copy& copy : std::span(sparse.copies, sparse.copy_count)) {
    if (copy.merge == SLUICE_DROP) continue;
    line += std::string(" '") + copy.name + "' (changes are " +
            (copy.merge == SLUICE_AVERAGE_FLOATS ? "averaged)," : "summed),");
  }
  line.back() = '\n';
  Say(line);
}

}  // namespace sluice::runtime
