// Writes the loops that bring a tile's operands into vectors: straight from the
// program's memory, or through a packed panel.
#ifndef SLUICE_ANALYZER_CODEGEN_TILE_LOADS_H_
#define SLUICE_ANALYZER_CODEGEN_TILE_LOADS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analyzer/codegen/tile_shape.h"

namespace sluice::analyzer {

// The C texts of a loop's first iteration and of the one after its last.
struct Bounds {
  std::string begin;
  std::string end;
};

class LoadWriter {
 public:
  // Gets the spelling of the loop's counter.
  using Step = std::function<void(const std::string&)>;

  LoadWriter(const TileShape& shape, CodeWriter& out)
      : shape_(shape), out_(out) {}

  // Runs `step` for each iteration, with the first `vectors` vectors of the
  // loop's loads in variables.
  void WriteSteps(const Stmt& loop, const Bounds& bounds, int vectors,
                  const Step& step);

  // A panel holds, for each iteration that it has of a hot loop, that loop's
  // own loads and then those of the loops in it. This defines the sizes, with
  // the iterations that `held` gives, and gives that of the nest's part.
  std::string DefinePanel(const Stmt& loop,
                          const std::function<Bounds(const Stmt&)>& held);
  const Bounds& Held(const Stmt& loop) const { return held_.at(&loop); }
  std::string IterationBytes(const Stmt& loop) const;
  // Takes only these iterations of an outermost hot loop from now on.
  void Narrow(const Stmt& loop, const Bounds& bounds) { held_[&loop] = bounds; }

  // `start` is the address of the loop's part of the panel.
  void WritePack(const Stmt& loop, const std::string& start);
  // Loads the vectors of the current iteration. Gives the start of each loop in
  // it.
  std::map<const Stmt*, std::string> WriteUnpack(const Stmt& loop,
                                                 const std::string& start,
                                                 int vectors);

 private:
  std::string PartBytes(const Stmt& loop) const;
  std::map<const Stmt*, std::string> WritePlace(const Stmt& loop,
                                                const std::string& start,
                                                const std::string& now);
  LaneAccess KindOf(const Expr& load) const {
    return shape_.tiling.loads.at(load.access);
  }
  void WriteStep(const Stmt& loop, int vectors, const std::string& now,
                 const std::string& slot, const Step& step);
  void WriteBlock(const Stmt& loop, const Bounds& bounds, int vectors,
                  int block, bool is_whole);
  void WriteWords(size_t index, int size, const std::string& counter,
                  const Bounds& bounds, int vectors, int block, bool is_whole);
  void WritePrefetch(const Expr& load, size_t index, const Stmt& loop,
                     const Bounds& bounds, int block);

  const TileShape& shape_;
  CodeWriter& out_;
  std::map<const Stmt*, Bounds> held_;
  std::map<const Stmt*, int> numbers_;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_TILE_LOADS_H_
