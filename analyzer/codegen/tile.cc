#include "analyzer/codegen/tile.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;
using Kind = Stmt::Kind;

// What a transpose reads from each lane at once.
constexpr int kTransposedBytes = 16;
constexpr int kLeastLanes = 3;
// Fewer sums than this for each packed element do not pay for the packing.
constexpr int kLeastReuse = 4;
// Longer rows of sums in memory are faster streamed as the source has them.
constexpr int kMostPromotedBytes = 512;

// The generated code's own names:
//   lane, lanes  the tile's first iteration of the lane loop, and how many it
//   has row, rows    the same for the row loop atJ          which of the tile's
//   lanes vector J starts at X_tile       variable X at every point of the
//   tile, between segments
class TileWriter {
 public:
  TileWriter(const Tiling& tiling, KernelWriter& kernel)
      : tiling_(tiling),
        kernel_(kernel),
        out_(kernel.out()),
        packs_(tiling.rows != nullptr),
        width_(kernel.target().vector_bytes / tiling.element_size) {
    const auto has = [&](LaneAccess kind) {
      return std::ranges::any_of(
          tiling.loads, [&](auto& load) { return load.second == kind; });
    };
    overlaps_ = !packs_ && has(LaneAccess::kContiguous);
    const bool is_roomy = kernel.target().vector_registers >= 32;
    if (packs_) {
      const int registers = is_roomy ? 16 : 12;
      vectors_ = 2 * tiling.accumulators <= registers ? 2 : 1;
      rows_ = std::max(1, registers / (vectors_ * tiling.accumulators));
    } else if (!has(LaneAccess::kTransposed) && tiling.accumulators <= 2) {
      vectors_ = width_ >= 16 ? 2 : 4;
    }
    FindTileVariables();
  }

  void Write(const std::function<void()>& otherwise) {
    out_.Open();
    WriteTest();
    for (const Stmt* loop : tiling_.outside) kernel_.OpenLoop(*loop);
    OpenLanes();
    if (packs_) {
      out_.Line("char *to = panel;");
      for (const Stmt* nest : HotNests()) WritePack(*nest);
      for (const Stmt* loop : tiling_.inside) kernel_.OpenLoop(*loop);
      const std::string end = kernel_.End(*tiling_.rows);
      out_.Open("for (long row = ", kernel_.Begin(*tiling_.rows), "; row < ",
                end, "; row += ", rows_, ")");
      out_.Line("const long rows = sl_min(", rows_, ", ", end, " - row);");
      out_.Line("const char *from = panel;");
    }
    for (const Variable* variable : tiled_) {
      out_.Line(CType(variable->type), " ", CName(variable), "_tile[", rows_,
                "][", vectors_ * width_,
                "] __attribute__((aligned(SL_BYTES)));");
    }
    for (const Tiling::Segment& segment : tiling_.segments) {
      segment.is_hot ? WriteHot(segment.stmts.front())
                     : WriteCold(segment.stmts);
    }
    const size_t loops =
        tiling_.outside.size() + 1 + (packs_ ? tiling_.inside.size() + 1 : 0);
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

  // The loads that differ from lane to lane in the loop's own statements, each
  // once.
  std::vector<const Expr*> LoadsOf(const Stmt& loop) const {
    std::vector<const Expr*> loads;
    for (const Stmt& stmt : loop.body) {
      if (stmt.kind != Kind::kAssign) continue;
      Visit(stmt.value, [&](const Expr& part) {
        if (tiling_.loads.contains(part.access) && IndexOf(part, loads) < 0) {
          loads.push_back(&part);
        }
      });
    }
    return loads;
  }

  static int IndexOf(const Expr& load, const std::vector<const Expr*>& loads) {
    const auto found = std::ranges::find_if(loads, [&](const Expr* other) {
      return other->type == load.type &&
             KeyOf(other->args[0]) == KeyOf(load.args[0]);
    });
    return found == loads.end() ? -1 : static_cast<int>(found - loads.begin());
  }

  LaneAccess KindOf(const Expr& load) const {
    return tiling_.loads.at(load.access);
  }

  std::string VectorType(Type type) const {
    return StrCat("sl_", TypeTag(type), "_", tiling_.element_size);
  }

  int VectorBytes(Type type) const { return width_ * SizeOf(type); }

  // A panel holds, for each iteration of a hot loop, that loop's own loads.
  // Those of a loop with loops in it come before theirs.
  int StepBytes(const Stmt& loop) const {
    int bytes = 0;
    for (const Expr* load : LoadsOf(loop))
      bytes += vectors_ * VectorBytes(load->type);
    return bytes;
  }

  std::string PanelBytes(const Stmt& loop) const {
    std::string each = StrCat(StepBytes(loop));
    for (const Stmt* inner : OutermostLoops(loop.body)) {
      each = StrCat(each, " + ", PanelBytes(*inner));
    }
    return StrCat("sl_min(", Count(loop), ", SLUICE_MAX_SCRATCH) * sl_min(",
                  each, ", SLUICE_MAX_SCRATCH + 1)");
  }

  std::string Count(const Stmt& loop) const {
    return StrCat("(", kernel_.End(loop), " - ", kernel_.Begin(loop), ")");
  }

  void WriteTest() {
    std::vector<std::string> tests = {StrCat(
        Count(*tiling_.lanes), " >= ", overlaps_ ? width_ : kLeastLanes)};
    if (overlaps_ && tiling_.promotes && vectors_ > 1) {
      tests.push_back(StrCat(Count(*tiling_.lanes), " <= ",
                             kMostPromotedBytes / tiling_.element_size));
    }
    std::vector<std::string> sizes;
    for (const Stmt* nest : HotNests()) {
      sizes.push_back(PanelBytes(*nest));
      Visit(Only(*nest), [&](const Stmt& loop) {
        if (loop.kind == Kind::kFor) tests.push_back(Count(loop) + " > 0");
      });
    }
    if (packs_) {
      for (const Stmt* loop : tiling_.inside)
        tests.push_back(Count(*loop) + " > 0");
      const int least =
          (kLeastReuse + tiling_.accumulators - 1) / tiling_.accumulators;
      tests.push_back(StrCat(Count(*tiling_.rows), " >= ", least));
      tests.push_back(StrCat("(panel = sluice_scratch(",
                             absl::StrJoin(sizes, " + "), "))"));
      out_.Line("char *panel;");
    }
    out_.Open("if (", absl::StrJoin(tests, " && "), ")");
  }

  void OpenLanes() {
    const std::string end = kernel_.End(*tiling_.lanes);
    const int most = vectors_ * width_;
    out_.Open("for (long lane = ", kernel_.Begin(*tiling_.lanes),
              ", lanes; lane < ", end, "; lane += lanes)");
    out_.Line("lanes = sl_min(", most, ", ", end, " - lane);");
    if (overlaps_ && vectors_ > 1) {
      // The last tile must have a whole vector.
      out_.Line("if (", end, " - lane - lanes < ", width_, " && ", end,
                " - lane > lanes) lanes = ", end, " - lane - ", width_, ";");
    }
    for (int j = 0; j < vectors_; ++j) {
      out_.Line("const long at", j, " = ",
                overlaps_ ? StrCat("sl_min(", j * width_, ", sl_max(lanes - ",
                                   width_, ", 0))")
                          : StrCat(j * width_),
                ";");
    }
  }

  // Spells the tile's counters, and one hot loop's, as the given texts.
  Speller At(const std::string& lane, const std::string& row,
             const Stmt* loop = nullptr, const std::string& step = "") const {
    return [=, this](const Expr& part) -> std::optional<std::string> {
      if (part.variable == nullptr) return std::nullopt;
      if (part.variable == tiling_.lanes->variable)
        return StrCat("(lane + ", lane, ")");
      if (packs_ && part.variable == tiling_.rows->variable) {
        return StrCat("(row + ", row, ")");
      }
      if (loop != nullptr && part.variable == loop->variable) return step;
      return std::nullopt;
    };
  }

  void WriteCold(const Stmts& stmts) {
    if (packs_) out_.Open("SL_ROLLED for (long r = 0; r < rows; ++r)");
    const VariableSet carried = Exposed(tiling_.lanes->body);
    const bool is_ordered = std::ranges::any_of(
        Assigned(stmts),
        [&](const Variable* v) { return carried.contains(v); });
    if (!is_ordered && Find(stmts, IsLoop) == nullptr)
      out_.Line("SL_INDEPENDENT");
    out_.Open("SL_COLD for (long l = 0; l < lanes; ++l)");
    const Speller counters = At("l", "r");
    kernel_.WritePlain(
        stmts, [&](const Expr& part) -> std::optional<std::string> {
          if (part.variable == nullptr || !tiled_.contains(part.variable))
            return counters(part);
          return StrCat(CName(part.variable),
                        packs_ ? "_tile[r][l]" : "_tile[0][l]");
        });
    out_.Close();
    if (packs_) out_.Close();
  }

  // Writes an array of each lane's address at the start of `loop`.
  void WriteLaneAddresses(const Expr& load, const std::string& name,
                          const Stmt& loop) {
    out_.Line("const char *", name, "[", vectors_ * width_, "];");
    out_.Line("for (long l = 0; l < ", vectors_ * width_, "; ++l) ", name,
              "[l] = ",
              kernel_.Text(load.args[0],
                           At("sl_min(l, lanes - 1)", "0", &loop, "0L")),
              ";");
  }

  // Writes a vector whose lanes are loaded one by one.
  void WriteGather(const Expr& load, const std::string& to, int vector) {
    out_.Line(
        "SL_ROLLED for (long l = 0; l < ", width_, "; ++l) ", to, "[l] = *(",
        CType(load.type), " *)",
        kernel_.Text(load.args[0],
                     At(StrCat("sl_min(at", vector, " + l, lanes - 1)"), "0")),
        ";");
  }

  std::string Contiguous(const Expr& load, int vector) const {
    return StrCat("*(const ", VectorType(load.type), " *)",
                  kernel_.Text(load.args[0], At(StrCat("at", vector), "0")));
  }

  // Opens the part of an innermost loop that runs in blocks, if any of its
  // loads are transposed, and loads a block. Gives the iterations in a block.
  int OpenBlocks(const Stmt& loop, const std::vector<const Expr*>& loads) {
    const std::string counter = CName(loop.variable);
    int block = 0;
    for (size_t i = 0; i < loads.size(); ++i) {
      if (KindOf(*loads[i]) != LaneAccess::kTransposed) continue;
      block = std::max(block, kTransposedBytes / SizeOf(loads[i]->type));
      WriteLaneAddresses(*loads[i], StrCat("starts", i), loop);
    }
    out_.Line("long ", counter, " = ", kernel_.Begin(loop), ";");
    if (block == 0) return 0;
    out_.Open("for (; ", counter, " + ", block, " <= ", kernel_.End(loop), "; ",
              counter, " += ", block, ")");
    for (size_t i = 0; i < loads.size(); ++i) {
      if (KindOf(*loads[i]) != LaneAccess::kTransposed) continue;
      const Type type = loads[i]->type;
      const int size = SizeOf(type);
      out_.Line(VectorType(type), " block", i, "[", vectors_, "][", block,
                "];");
      for (int j = 0; j < vectors_; ++j) {
        for (int k = 0; k < block; k += kTransposedBytes / size) {
          out_.Line("sl_transpose_", TypeTag(type), "_", tiling_.element_size,
                    "(block", i, "[", j, "] + ", k, ", starts", i, " + ",
                    j * width_, ", (", counter, " + ", k, ") * ", size, ");");
        }
      }
      if (!packs_) WritePrefetch(*loads[i], i, loop, block);
    }
    return block;
  }

  // Where the rows follow one another, the next tile's are fetched in one
  // sweep.
  void WritePrefetch(const Expr& load, size_t index, const Stmt& loop,
                     int block) {
    constexpr int kLine = 64;
    const Region& region = kernel_.region();
    const Loop& inner = region.loops[loop.loop];
    const int size = SizeOf(load.type);
    if (inner.step != 1 || region.accesses[load.access].offset.Slope(
                               region.loops[tiling_.lanes->loop].counter) !=
                               inner.limits.front() * size) {
      return;
    }
    for (int at = 0; at < width_ * block * size; at += kLine) {
      out_.Line("__builtin_prefetch(starts", index, "[0] + (",
                kernel_.End(loop), " + ", CName(loop.variable), ") * ",
                width_ * size, " + ", at, ");");
    }
  }

  // Runs `step` for every iteration of `loop`, with the vectors of its loads in
  // variables. `step` gets the spelling of the loop's counter.
  void WriteSteps(const Stmt& loop,
                  const std::function<void(const std::string&)>& step) {
    const std::vector<const Expr*> loads = LoadsOf(loop);
    const std::string counter = CName(loop.variable);
    const auto write_step = [&](int k, bool is_block) {
      const std::string now =
          k == 0 ? counter : StrCat("(", counter, " + ", k, ")");
      out_.Open();
      for (size_t i = 0; i < loads.size(); ++i) {
        const Expr& load = *loads[i];
        for (int j = 0; j < vectors_; ++j) {
          const std::string name = LoadName(loop, i, j);
          out_.Line(VectorType(load.type), " ", name, ";");
          if (is_block && KindOf(load) == LaneAccess::kTransposed) {
            out_.Line(name, " = block", i, "[", j, "][", k, "];");
            continue;
          }
          out_.Open();
          if (k != 0)
            out_.Line("const long now = ", now, ", ", counter, " = now;");
          if (KindOf(load) == LaneAccess::kContiguous) {
            out_.Line("if (at", j, " + ", width_, " <= lanes) ", name, " = ",
                      Contiguous(load, j), "; else");
          }
          WriteGather(load, name, j);
          out_.Close();
        }
      }
      step(now);
      out_.Close();
    };
    out_.Open();
    const int block = OpenBlocks(loop, loads);
    for (int k = 0; k < block; ++k) write_step(k, true);
    if (block > 0) out_.Close();
    out_.Open(block > 0 ? "SL_ROLLED " : "", "for (; ", counter, " < ",
              kernel_.End(loop), "; ++", counter, ")");
    write_step(0, false);
    out_.Close();
    out_.Close();
  }

  static std::string LoadName(const Stmt& loop, size_t index, int vector) {
    return StrCat("load", loop.loop, "_", index, "_", vector);
  }

  void WritePack(const Stmt& loop) {
    WriteSteps(loop, [&](const std::string&) {
      const std::vector<const Expr*> loads = LoadsOf(loop);
      for (size_t i = 0; i < loads.size(); ++i) {
        for (int j = 0; j < vectors_; ++j) {
          out_.Line("*(", VectorType(loads[i]->type),
                    " *)to = ", LoadName(loop, i, j),
                    ", to += ", VectorBytes(loads[i]->type), ";");
        }
      }
      for (const Stmt* inner : OutermostLoops(loop.body)) WritePack(*inner);
    });
  }

  static std::string Register(const Variable* variable, int row, int vector) {
    return StrCat(CName(variable), "_", row, "_", vector);
  }

  void ForEachRegister(const std::function<void(int, int)>& visit) const {
    for (int r = 0; r < rows_; ++r) {
      for (int j = 0; j < vectors_; ++j) visit(r, j);
    }
  }

  void WriteHot(const Stmt& nest) {
    out_.Open();
    for (int r = 0; packs_ && r < rows_; ++r) {
      out_.Line("const long row", r, " = sl_min(", r, ", rows - 1);");
    }
    const VariableSet exposed = Exposed(Only(nest));
    const VariableSet assigned = Assigned(Only(nest));
    VariableSet held = exposed;
    held.insert(assigned.begin(), assigned.end());
    const auto in_tile = [&](const Variable* variable, const std::string& row,
                             int j) {
      return StrCat("*(", VectorType(variable->type), " *)&", CName(variable),
                    "_tile[", row, "][at", j, "]");
    };
    for (const Variable* variable : held) {
      if (!tiling_.vectors.contains(variable) ||
          variable == tiling_.lanes->variable) {
        continue;
      }
      const bool is_loaded =
          exposed.contains(variable) && tiled_.contains(variable);
      if (is_loaded) {
        const std::string tile = CName(variable) + "_tile";
        out_.Line("SL_ROLLED for (long l = lanes; l < ",
                  overlaps_ ? width_ : vectors_ * width_,
                  "; ++l) SL_ROLLED for (long r = 0; r < ",
                  packs_ ? "rows" : "1", "; ++r) ", tile, "[r][l] = ", tile,
                  "[r][lanes - 1];");
      }
      ForEachRegister([&](int r, int j) {
        out_.Line(
            VectorType(variable->type), " ", Register(variable, r, j), " = ",
            is_loaded ? in_tile(variable, packs_ ? StrCat("row", r) : "0", j)
                      : "{0}",
            ";");
      });
    }
    WriteHotLoop(nest);
    for (const Variable* variable : assigned) {
      if (!tiled_.contains(variable)) continue;
      ForEachRegister([&](int r, int j) {
        out_.Line(in_tile(variable, StrCat(r), j), " = ",
                  Register(variable, r, j), ";");
      });
    }
    out_.Close();
  }

  void WriteHotLoop(const Stmt& loop) {
    const auto body = [&](const std::string& now) {
      for (const Stmt& stmt : loop.body) {
        if (stmt.kind == Kind::kFor) {
          WriteHotLoop(stmt);
          continue;
        }
        ForEachRegister([&](int r, int j) {
          out_.Line(Register(stmt.variable, r, j), " = ",
                    Vector(stmt.value, loop, now, r, j), ";");
        });
      }
    };
    if (!packs_) return WriteSteps(loop, body);
    kernel_.OpenLoop(loop);
    const std::vector<const Expr*> loads = LoadsOf(loop);
    for (size_t i = 0; i < loads.size(); ++i) {
      const std::string type = VectorType(loads[i]->type);
      for (int j = 0; j < vectors_; ++j) {
        out_.Line("const ", type, " ", LoadName(loop, i, j), " = *(const ",
                  type, " *)from; from += ", VectorBytes(loads[i]->type), ";");
      }
    }
    body(CName(loop.variable));
    out_.Close();
  }

  std::string Vector(const ExprPtr& expr, const Stmt& loop,
                     const std::string& now, int row, int vector) const {
    const bool is_vector = Any(expr, [&](const Expr& part) {
      return part.variable != nullptr &&
             tiling_.vectors.contains(part.variable);
    });
    if (!is_vector) {
      return StrCat("SL_SPLAT(", VectorType(expr->type), ", ", width_, ", ",
                    kernel_.Text(expr, At("0", StrCat("row", row), &loop, now)),
                    ")");
    }
    const auto arg = [&](size_t i) {
      return Vector(expr->args[i], loop, now, row, vector);
    };
    switch (expr->kind) {
      case Expr::Kind::kVariable:
        return Register(expr->variable, row, vector);
      case Expr::Kind::kLoad:
        return LoadName(loop, IndexOf(*expr, LoadsOf(loop)), vector);
      case Expr::Kind::kCast:
        return StrCat("__builtin_convertvector(", arg(0), ", ",
                      VectorType(expr->type), ")");
      case Expr::Kind::kUnary:
        return StrCat("(", COperator(expr->op), arg(0), ")");
      default:
        return StrCat("(", arg(0), " ", COperator(expr->op), " ", arg(1), ")");
    }
  }

  const Tiling& tiling_;
  KernelWriter& kernel_;
  CodeWriter& out_;
  const bool packs_;
  // Lanes in a vector, vectors in a row of the tile, and rows in the tile.
  const int width_;
  int vectors_ = 1;
  int rows_ = 1;
  // Whether a partial tile's vectors overlap, so that they can be loaded whole.
  bool overlaps_ = false;
  // The variables that pass from one segment to another.
  VariableSet tiled_;
};

}  // namespace

void WriteTiles(const Tiling& tiling, KernelWriter& kernel,
                const std::function<void()>& otherwise) {
  TileWriter(tiling, kernel).Write(otherwise);
}

}  // namespace sluice::analyzer
