// A scheduled kernel only says what is wanted: strips, tiles, lanes, a grid.
// These passes turn it into code that a printer can write without deciding
// anything. Each rewrites the IR, needs nothing but the IR, and leaves alone a
// kernel that does not ask for it. CPUs and devices go through the same list.
#ifndef SLUICE_ANALYZER_LOWER_PASSES_H_
#define SLUICE_ANALYZER_LOWER_PASSES_H_

#include <array>

#include "analyzer/ir/kernel.h"
#include "analyzer/ir/program.h"

namespace sluice::analyzer {

// Cuts each loop that has a Strip into a strip loop and a point loop.
void StripMine(Kernel& kernel, Program& program);

// Runs a strip's points side by side. Each block in a point loop gets loops
// over the points for itself, and values that pass between blocks get arrays. A
// block of the kind kLanes becomes a register tile.
void UnrollAndJam(Kernel& kernel, Program& program);

// Runs a skewed strip's inner loops diagonal by diagonal.
void Skew(Kernel& kernel, Program& program);

// Copies the staged loads' data to panels, shared memory or transposed blocks,
// and reads it from there.
void Pack(Kernel& kernel, Program& program);

// Turns loops of the kinds kVector and kLanes into vector code. One of the
// first kind stays scalar if that is faster.
void Vectorise(Kernel& kernel, Program& program);

// Spreads the loops that have an axis over a device's threads.
void MapToGrid(Kernel& kernel, Program& program);

// Chooses the function that serves each scalar math call on the target.
void BindMath(Kernel& kernel, Program& program);

struct Pass {
  const char* name;
  void (*run)(Kernel&, Program&);
};

inline constexpr std::array kPasses = {Pass{"strip-mine", StripMine},
                                       Pass{"unroll-and-jam", UnrollAndJam},
                                       Pass{"skew", Skew},
                                       Pass{"pack", Pack},
                                       Pass{"vectorise", Vectorise},
                                       Pass{"map to a grid", MapToGrid},
                                       Pass{"bind math", BindMath}};

inline Kernel Lower(Kernel kernel, Program& program) {
  for (const Pass& pass : kPasses) pass.run(kernel, program);
  return kernel;
}

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_LOWER_PASSES_H_
