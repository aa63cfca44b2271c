#include "analyzer/codegen/tile.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/codegen/tile_loads.h"
#include "analyzer/schedule/clamp.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;
using Size = TileShape::Size;

constexpr int kLeastLanes = 3;
// Fewer sums than this for each packed element do not pay for the packing.
constexpr int kLeastReuse = 4;
// Sums that live in memory can stop and go on. They do so to keep a panel under
// this size or, without one, to stream only a few long rows at once.
constexpr int kCachedPanelBytes = 128 << 10;
constexpr int kStreamedRows = 16;
// With fewer rows, a large tile's spare ones cost more than it gains.
constexpr int kLeastRowsOfLarge = 48;
// Rows this far apart share a set of the first-level cache, which may have only
// 8 ways.
constexpr int kCacheWayBytes = 4096;

// A C test of whether the rows that the tile transposes are so far apart. Empty
// if their distance is unknown.
std::string RowsClash(const Tiling& tiling, const KernelWriter& kernel) {
  const Region& region = kernel.region();
  for (const auto& [index, kind] : tiling.loads) {
    const Access& access = region.accesses[index];
    const auto slope =
        access.offset.Slope(region.loops[tiling.lanes->loop].counter);
    if (kind != LaneAccess::kTransposed || access.row >= 0 || !slope ||
        !region.IsInvariant(*slope) || region.IsSlice(access)) {
      continue;
    }
    return StrCat(kernel.Text(region.ToExpr(*slope)), " % ", kCacheWayBytes,
                  " == 0");
  }
  return "";
}

class TileWriter {
 public:
  TileWriter(const Tiling& tiling, Size size, KernelWriter& kernel)
      : tiling_(tiling),
        kernel_(kernel),
        out_(kernel.out()),
        shape_(tiling, size, kernel),
        loads_(shape_, out_),
        packs_(shape_.packs),
        most_(shape_.vectors * shape_.width),
        resumes_(tiling.can_resume && (packs_ || shape_.vectors > 1)) {
    FindTileVariables();
  }

  void Write(const std::function<void()>& otherwise) {
    out_.Open();
    WriteTest();
    for (const Stmt* loop : tiling_.outside) kernel_.OpenLoop(*loop);
    if (resumes_) {
      const Bounds all = BoundsOf(*HotNests().front());
      out_.Open("for (long from = ", all.begin, "; from < ", all.end,
                "; from += depth)");
      out_.Line("const long to = sl_min(from + depth, ", all.end, ");");
    }
    OpenLanes();
    if (packs_) OpenRows();
    for (const Variable* variable : tiled_) {
      out_.Line(CType(variable->type), " ", CName(variable), "_tile[",
                shape_.rows, "][", most_, "] __attribute__((aligned(64)));");
    }
    for (const Tiling::Segment& segment : tiling_.segments) {
      segment.is_hot ? WriteHot(segment.stmts.front())
                     : WriteCold(segment.stmts);
    }
    const size_t loops = tiling_.outside.size() + (resumes_ ? 2 : 1) +
                         (packs_ ? tiling_.inside.size() + 1 : 0);
    for (size_t i = 0; i < loops; ++i) out_.Close();
    out_.Else();
    otherwise();
    out_.Close();
    out_.Close();
  }

 private:
  void FindTileVariables() {
    VariableSet assigned;
    VariableSet seen;
    for (const Tiling::Segment& segment : tiling_.segments) {
      assigned.merge(Assigned(segment.stmts));
    }
    for (const Tiling::Segment& segment : tiling_.segments) {
      VariableSet used = Mentioned(segment.stmts);
      used.merge(Assigned(segment.stmts));
      for (const Variable* variable : used) {
        if (tiling_.vectors.contains(variable) && assigned.contains(variable) &&
            !seen.insert(variable).second) {
          tiled_.insert(variable);
        }
      }
    }
  }

  LoopList HotNests() const {
    LoopList nests;
    for (const Tiling::Segment& segment : tiling_.segments) {
      if (segment.is_hot) nests.push_back(&segment.stmts.front());
    }
    return nests;
  }

  Bounds BoundsOf(const Stmt& loop, const Speller& spell = nullptr) const {
    return {kernel_.Begin(loop, spell), kernel_.End(loop, spell)};
  }

  // Those of a hot loop in the current tile.
  Bounds RunOf(const Stmt& loop, const Speller& spell = nullptr) const {
    return resumes_ && &loop == HotNests().front() ? Bounds{"from", "to"}
                                                   : BoundsOf(loop, spell);
  }

  std::string Count(const Stmt& loop) const {
    return StrCat("(", kernel_.End(loop), " - ", kernel_.Begin(loop), ")");
  }

  // The iterations of a hot loop that any point of this task runs. The source
  // reads all that a panel holds for them, unless there are gaps between.
  Bounds WriteReach(const Stmt& loop) {
    if (!tiling_.uneven.contains(loop.loop)) return BoundsOf(loop);
    const std::string reach = StrCat("reach", reaches_++);
    out_.Line("sl_range ", reach, " = {0, 0};");
    const LoopList& causes = tiling_.uneven.at(loop.loop);
    for (const Stmt* cause : causes) kernel_.OpenLoop(*cause);
    out_.Line("has_gaps |= sl_reach(&", reach, ", ", kernel_.Begin(loop), ", ",
              kernel_.End(loop), ");");
    for (size_t i = 0; i < causes.size(); ++i) out_.Close();
    return {reach + ".lo", reach + ".hi"};
  }

  void WriteTest() {
    // With inexact arithmetic, a task's size must not choose how it adds.
    const auto size = [&](const Stmt& loop) {
      return kernel_.target().is_fast && packs_ ? kernel_.Text(loop.value)
                                                : Count(loop);
    };
    std::vector<std::string> tests = {
        StrCat(size(*tiling_.lanes),
               " >= ", shape_.overlaps ? shape_.width : kLeastLanes)};
    if (!kernel_.target().is_fast)
      tests.push_back(kernel_.IsWanted(packs_ ? 1 : 2));
    if (shape_.size == Size::kHalf)
      tests.push_back(RowsClash(tiling_, kernel_));
    if (shape_.size == Size::kLarge) {
      tests.push_back(StrCat(Count(*tiling_.lanes), " % ", most_, " == 0 && ",
                             Count(*tiling_.rows), " >= ", kLeastRowsOfLarge));
    }
    for (const Stmt* nest : HotNests()) {
      Visit(Only(*nest), [&](const Stmt& loop) {
        if (loop.kind == Kind::kFor && !tiling_.uneven.contains(loop.loop))
          tests.push_back(Count(loop) + (tiling_.paired.contains(loop.loop)
                                             ? " > 1"
                                             : " > 0"));
      });
    }
    if (!packs_) {
      if (resumes_) {
        out_.Line("const long depth = ", Count(*tiling_.lanes), " > ",
                  2 * most_, " ? ", kStreamedRows, " : ",
                  Count(*HotNests().front()), ";");
      }
      return out_.Open("if (", absl::StrJoin(tests, " && "), ")");
    }
    std::string reuse = size(*tiling_.rows);
    for (const Stmt* loop : tiling_.inside) {
      tests.push_back(Count(*loop) + " > 0");
      absl::StrAppend(&reuse, " * sl_min(", size(*loop), ", 2)");
    }
    const int least =
        (kLeastReuse + tiling_.accumulators - 1) / tiling_.accumulators;
    tests.insert(tests.end(), {Count(*tiling_.rows) + " > 0",
                               StrCat(reuse, " >= ", least), "!has_gaps"});
    out_.Line("int has_gaps = 0;");
    std::string bytes = "0";
    for (const Stmt* nest : HotNests()) {
      starts_[nest] = "panel + " + bytes;
      bytes += " + " + loads_.DefinePanel(
                           *nest, [&](const Stmt& l) { return WriteReach(l); });
    }
    if (resumes_) {
      const Stmt& nest = *HotNests().front();
      out_.Line("const long depth = sl_depth(", Count(nest), ", ",
                loads_.IterationBytes(nest), ", ", kCachedPanelBytes, ");");
      bytes = "depth * " + loads_.IterationBytes(nest);
      loads_.Narrow(nest, RunOf(nest));
    }
    out_.Line("char *panel;");
    out_.Open("if (", absl::StrJoin(tests, " && "),
              " && (panel = sluice_scratch(", bytes, ")))");
  }

  void OpenLanes() {
    const std::string end = kernel_.End(*tiling_.lanes);
    const int width = shape_.width;
    out_.Open("for (long lane = ", kernel_.Begin(*tiling_.lanes),
              ", lanes; lane < ", end, "; lane += lanes)");
    if (shape_.size == Size::kLarge) {
      out_.Line("lanes = ", most_, ";");
    } else {
      out_.Line("lanes = sl_min(", most_, ", ", end, " - lane);");
    }
    if (shape_.overlaps) {
      // The last tile must have a whole vector.
      out_.Line("if (", end, " - lane - lanes < ", width, " && ", end,
                " - lane > lanes) lanes = ", end, " - lane - ", width, ";");
    }
    for (int j = 0; j < shape_.vectors; ++j) {
      out_.Line("const long at", j, " = ",
                shape_.overlaps
                    ? StrCat("sl_min(", j * width, ", lanes - ", width, ")")
                    : StrCat(j * width),
                ";");
    }
  }

  void OpenRows() {
    out_.Open(
        "SL_ROLLED for (long vector = 0, at0 = 0; at0 < lanes; ++vector, at0 "
        "+= ",
        shape_.width, ")");
    for (const Stmt* nest : HotNests())
      loads_.WritePack(*nest, starts_.at(nest));
    out_.Close();
    for (const Stmt* loop : tiling_.inside) kernel_.OpenLoop(*loop);
    const std::string end = kernel_.End(*tiling_.rows);
    out_.Open("for (long row = ", kernel_.Begin(*tiling_.rows), "; row < ", end,
              "; row += ", shape_.rows, ")");
    out_.Line("const long rows = sl_min(", shape_.rows, ", ", end, " - row);");
  }

  void WriteCold(const Stmts& stmts) {
    const VariableSet carried = Exposed(tiling_.lanes->body);
    const bool is_ordered = std::ranges::any_of(
        Assigned(stmts),
        [&](const Variable* v) { return carried.contains(v); });
    const bool is_flat = !is_ordered && Find(stmts, IsLoop) == nullptr;
    const Speller counters = shape_.At("l", "r");
    const Speller in_tile =
        [&](const Expr& part) -> std::optional<std::string> {
      if (part.variable == nullptr || !tiled_.contains(part.variable))
        return counters(part);
      return StrCat(CName(part.variable),
                    packs_ ? "_tile[r][l]" : "_tile[0][l]");
    };
    // A row's pointer is read once, or the stores to that row stay scalar.
    const auto write = [&](const std::string& loop, const Stmt* along) {
      VariableSet changing = Assigned(stmts);
      changing.insert(tiled_.begin(), tiled_.end());
      changing.insert(along->variable);
      const Speller spell = kernel_.WriteFixed(
          is_flat ? FixedLoads(kernel_.region(), stmts, changing) : Loads(),
          in_tile);
      const bool has_lanes = is_flat && kernel_.SuitsLanes(stmts);
      out_.Open(has_lanes ? "SL_INDEPENDENT " : "SL_COLD ", loop);
      kernel_.WritePlain(stmts, spell);
      out_.Close();
    };
    const std::string by_lane = "for (long l = 0; l < lanes; ++l)";
    const std::string by_row = "for (long r = 0; r < rows; ++r)";
    const Region& region = kernel_.region();
    const bool streams = Streams(region, stmts, tiling_.lanes->loop);
    if (packs_ && !streams && StoresAlong(region, stmts, tiling_.rows->loop)) {
      out_.Open("SL_COLD ", by_lane);
      write(by_row, tiling_.rows);
      return out_.Close();
    }
    if (packs_) out_.Open("SL_COLD ", by_row);
    // Little work for a whole tile is a few vector instructions and no loop.
    constexpr int kMostCopiedWeight = 6;
    if (is_flat && streams && Weight(stmts) <= kMostCopiedWeight) {
      out_.Open("if (lanes == ", most_, ")");
      write(StrCat("for (long l = 0; l < ", most_, "; ++l)"), tiling_.lanes);
      out_.Else();
      write(by_lane, tiling_.lanes);
      out_.Close();
    } else {
      out_.Open();
      write(by_lane, tiling_.lanes);
      out_.Close();
    }
    if (packs_) out_.Close();
  }

  void WriteHot(const Stmt& nest) {
    const VariableSet exposed = Exposed(Only(nest));
    for (const Variable* variable : exposed) {
      if (!tiled_.contains(variable) || shape_.overlaps) continue;
      const std::string tile = CName(variable) + "_tile";
      out_.Line("SL_ROLLED for (long l = lanes; l % ",
                packs_ ? shape_.width : most_,
                "; ++l) SL_ROLLED for (long r = 0; r < ", packs_ ? "rows" : "1",
                "; ++r) ", tile, "[r][l] = ", tile, "[r][lanes - 1];");
    }
    out_.Open();
    bool has_roots = false;
    VisitExprs(Only(nest),
               [&](const Expr& part) { has_roots |= IsRoot(part); });
    if (has_roots)
      out_.Line(shape_.VectorType(Type::kI32), " sl_domains = {0};");
    for (int r = 0; packs_ && r < shape_.rows; ++r) {
      out_.Line("const long row", r, " = sl_min(", r, ", rows - 1);");
    }
    if (packs_ && shape_.vectors == 2) {
      out_.Open("if (lanes <= ", shape_.width, ")");
      WriteHot(nest, 1);
      out_.Else();
      WriteHot(nest, shape_.vectors);
      out_.Close();
    } else {
      WriteHot(nest, shape_.vectors);
    }
    if (has_roots && !kernel_.target().is_fast)
      out_.Line("sl_domain |= SL_ANY(sl_domains);");
    out_.Close();
  }

  void WriteHot(const Stmt& nest, int vectors) {
    const VariableSet exposed = Exposed(Only(nest));
    const VariableSet assigned = Assigned(Only(nest));
    VariableSet held = exposed;
    held.insert(assigned.begin(), assigned.end());
    const auto in_tile = [&](const Variable* variable, const std::string& row,
                             int j) {
      return StrCat("*(", shape_.VectorType(variable->type), " *)&",
                    CName(variable), "_tile[", row, "][at", j, "]");
    };
    for (const Variable* variable : held) {
      if (!tiling_.vectors.contains(variable) ||
          variable == tiling_.lanes->variable)
        continue;
      // A loop that may not run leaves even a variable that it only sets alone.
      const bool is_loaded =
          tiled_.contains(variable) &&
          (exposed.contains(variable) || !tiling_.uneven.empty());
      for (int r = 0; r < shape_.rows; ++r) {
        for (int j = 0; j < vectors; ++j) {
          out_.Line(shape_.VectorType(variable->type), " ",
                    TileShape::Register(variable, r, j), " = ",
                    is_loaded
                        ? in_tile(variable, packs_ ? StrCat("row", r) : "0", j)
                        : "{0}",
                    ";");
        }
      }
    }
    packs_ ? WritePackedLoop(nest, starts_.at(&nest), vectors)
           : WriteUnpackedLoop(nest);
    for (const Variable* variable : assigned) {
      for (int r = 0; r < shape_.rows && tiled_.contains(variable); ++r) {
        for (int j = 0; j < vectors; ++j)
          out_.Line(in_tile(variable, StrCat(r), j), " = ",
                    TileShape::Register(variable, r, j), ";");
      }
    }
  }

  void WriteRow(const Stmt& stmt, const Stmt& loop, const std::string& now,
                int row, int vectors) {
    for (int j = 0; j < vectors; ++j) {
      out_.Line(TileShape::Register(stmt.variable, row, j), " = ",
                shape_.Vector(stmt.value, loop, now, row, j), ";");
    }
  }

  // Calls `write` on each statement, and skips those of an arm that no lane of
  // the tile takes.
  void WriteBody(const Stmt& loop, int vectors,
                 const std::function<void(const Stmt&)>& write) {
    const Variable* open = nullptr;
    for (const Stmt& stmt : loop.body) {
      const Variable* mask = stmt.kind == Kind::kAssign && !stmt.args.empty()
                                 ? stmt.args[0]->variable
                                 : nullptr;
      if (mask != open && open != nullptr) out_.Close();
      if (mask != open && mask != nullptr) {
        std::vector<std::string> all;
        for (int r = 0; r < shape_.rows; ++r) {
          for (int j = 0; j < vectors; ++j)
            all.push_back(TileShape::Register(mask, r, j));
        }
        out_.Open("if (SL_ANY(", absl::StrJoin(all, " | "), "))");
      }
      open = mask;
      write(stmt);
    }
    if (open != nullptr) out_.Close();
  }

  void WriteUnpackedLoop(const Stmt& loop) {
    loads_.WriteSteps(loop, RunOf(loop), shape_.vectors,
                      [&](const std::string& now) {
                        WriteBody(loop, shape_.vectors, [&](const Stmt& stmt) {
                          stmt.kind == Kind::kFor
                              ? WriteUnpackedLoop(stmt)
                              : WriteRow(stmt, loop, now, 0, shape_.vectors);
                        });
                      });
  }

  void WritePackedLoop(const Stmt& loop, const std::string& start,
                       int vectors) {
    const std::string counter = CName(loop.variable);
    // The rows may each have bounds of their own.
    const bool is_ragged = BoundsUse(loop, {tiling_.rows->variable});
    Bounds run = RunOf(loop);
    out_.Open();
    if (is_ragged) {
      std::vector<std::string> each;
      for (int r = 0; r < shape_.rows; ++r) {
        const Bounds own = BoundsOf(loop, shape_.At("0", StrCat("row", r)));
        each.push_back(StrCat("{", own.begin, ", ", own.end, "}"));
      }
      out_.Line("const sl_range own[] = {", absl::StrJoin(each, ", "), "};");
      out_.Line("sl_range any = own[0], all = own[0];");
      out_.Line(
          "SL_UNROLLED for (int r = 1; r < ", shape_.rows,
          "; ++r) any = sl_hull(any, own[r]), all = sl_both(all, own[r]);");
      run = {StrCat("sl_max(any.lo, ", loads_.Held(loop).begin, ")"),
             StrCat("sl_min(any.hi, ", loads_.Held(loop).end, ")")};
    }
    out_.Open("SL_ROLLED for (long ", counter, " = ", run.begin, "; ", counter,
              " < ", run.end, "; ++", counter, ")");
    const auto starts = loads_.WriteUnpack(loop, start, vectors);
    if (is_ragged)
      out_.Open("if (all.lo <= ", counter, " && ", counter, " < all.hi)");
    WriteBody(loop, vectors, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::kFor)
        WritePackedLoop(stmt, starts.at(&stmt), vectors);
      for (int r = 0; r < shape_.rows && stmt.kind != Kind::kFor; ++r)
        WriteRow(stmt, loop, counter, r, vectors);
    });
    if (is_ragged) {
      out_.Else();
      for (int r = 0; r < shape_.rows; ++r) {
        out_.Open("if (own[", r, "].lo <= ", counter, " && ", counter,
                  " < own[", r, "].hi)");
        for (const Stmt& stmt : loop.body)
          WriteRow(stmt, loop, counter, r, vectors);
        out_.Close();
      }
      out_.Close();
    }
    out_.Close();
    out_.Close();
  }

  const Tiling& tiling_;
  KernelWriter& kernel_;
  CodeWriter& out_;
  const TileShape shape_;
  LoadWriter loads_;
  const bool packs_;
  // The lanes of a whole tile.
  const int most_;
  // Whether the hot loop runs in parts of `depth` iterations.
  const bool resumes_;
  // The variables that pass from one segment to another.
  VariableSet tiled_;
  // Where each hot nest's part of the panel starts.
  std::map<const Stmt*, std::string> starts_;
  int reaches_ = 0;
};

}  // namespace

void WriteTiles(const Tiling& tiling, bool is_first_choice,
                KernelWriter& kernel, const std::function<void()>& otherwise) {
  const auto usual = [&] {
    TileWriter(tiling, Size::kUsual, kernel).Write(otherwise);
  };
  const Target& target = kernel.target();
  if (!is_first_choice || target.is_fast || target.vector_bytes != 64)
    return usual();
  if (tiling.rows != nullptr && tiling.accumulators == 1 &&
      tiling.uneven.empty()) {
    return TileWriter(tiling, Size::kLarge, kernel).Write(usual);
  }
  if (tiling.rows == nullptr && tiling.element_size == sizeof(float) &&
      !RowsClash(tiling, kernel).empty()) {
    return TileWriter(tiling, Size::kHalf, kernel).Write(usual);
  }
  usual();
}

}  // namespace sluice::analyzer
