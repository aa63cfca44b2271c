#include "analyzer/codegen/device_tile.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/schedule/cost.h"

namespace sluice::analyzer {
namespace {

using absl::StrCat;

// This many buffers of doubles fit in the 32 KiB that OpenCL promises.
constexpr size_t kMaxStaged = 3;

int DimensionOf(const Op& op, const Stmt* loop) {
  const auto found =
      std::ranges::find(op.dimensions, loop->loop, &Op::Dimension::loop);
  return found == op.dimensions.end()
             ? -1
             : static_cast<int>(found - op.dimensions.begin());
}

class DeviceTileWriter {
 public:
  DeviceTileWriter(const Tiling& tiling, const Op& op, KernelWriter& kernel)
      : tiling_(tiling),
        op_(op),
        kernel_(kernel),
        out_(kernel.out()),
        axes_{DimensionOf(op, tiling.lanes), DimensionOf(op, tiling.rows)} {
    for (const Tiling::Segment& segment : tiling.segments) {
      held_.merge(Assigned(segment.stmts));
      if (segment.is_hot) hot_ = &segment.stmts.front();
    }
    std::erase_if(held_, [&](const Variable* variable) {
      return !tiling.vectors.contains(variable) ||
             variable->storage != Storage::kRegister;
    });
    for (const Stmt& stmt : hot_->body) FindStaged(stmt.value);
  }

  std::vector<int> Write() {
    for (const auto& [key, load] : staged_) {
      out_.Line("SL_LOCAL ", CType(load->type), " staged", load->access,
                "[SL_DEPTH][SL_TILE + 1];");
    }
    out_.Open("if (", kernel_.Begin(*hot_), " < ", kernel_.End(*hot_), ")");
    if (op_.dimensions.size() == kMaxSplitDimensions) {
      axes_.push_back(3 - axes_[0] - axes_[1]);
      out_.Open("SL_EACH(", axes_[2], ", 2)");
    }
    out_.Open("SL_EACH_TILE(row, ", axes_[1], ", 1)");
    out_.Open("SL_EACH_TILE(lane, ", axes_[0], ", 0)");
    for (const Stmt* loop : tiling_.outside) kernel_.OpenLoop(*loop);
    for (const Stmt* loop : tiling_.inside) kernel_.OpenLoop(*loop);
    for (const Variable* variable : held_)
      out_.Line(CType(variable->type), " ", CName(variable),
                "_tile[SL_POINTS] = {0};");
    for (const Tiling::Segment& segment : tiling_.segments)
      segment.is_hot ? WriteHot() : WriteCold(segment.stmts);
    const size_t loops =
        axes_.size() + tiling_.outside.size() + tiling_.inside.size();
    for (size_t i = 0; i < loops; ++i) out_.Close();
    out_.Else();
    return axes_;
  }

 private:
  static bool Uses(const ExprPtr& expr, const Stmt* loop) {
    return Any(expr,
               [&](auto& part) { return part.variable == loop->variable; });
  }

  // Finds the loads that every iteration makes, and that a whole row or a whole
  // lane of the tile shares.
  void FindStaged(const ExprPtr& expr) {
    if (expr->kind != Expr::Kind::kLoad) {
      for (const ExprPtr& arg : expr->args) {
        FindStaged(arg);
        if (IsLazy(*expr)) break;
      }
      return;
    }
    const Region& region = kernel_.region();
    const bool is_fixed = !Any(expr, [&](const Expr& part) {
      return (part.variable != nullptr && held_.contains(part.variable)) ||
             (part.access >= 0 && !region.accesses[part.access].is_steady &&
              std::ranges::any_of(AccessesIn(Only(op_.nest)), [&](int other) {
                return region.accesses[other].writes &&
                       region.accesses[other].base ==
                           region.accesses[part.access].base;
              }));
    });
    if (is_fixed && Uses(expr, hot_) && staged_.size() < kMaxStaged &&
        Uses(expr, tiling_.lanes) != Uses(expr, tiling_.rows)) {
      staged_.emplace(KeyOf(expr), expr);
    }
  }

  // Points past the op's edge repeat the last one.
  void DefineCounter(bool is_lane, const std::string& place) {
    out_.Line("const long ",
              CName((is_lane ? tiling_.lanes : tiling_.rows)->variable),
              " = sl_min(", is_lane ? "lane + " : "row + ", place, ", to",
              axes_[is_lane ? 0 : 1], " - 1);");
  }

  void WritePoint(StmtSpan stmts, bool is_hot) {
    DefineCounter(true, "SL_LANE(point)");
    DefineCounter(false, "SL_ROW(point)");
    kernel_.WritePlain(
        stmts, [&](const Expr& part) -> std::optional<std::string> {
          if (part.variable != nullptr && held_.contains(part.variable))
            return CName(part.variable) + (is_hot ? "_hot" : "_tile") +
                   "[point]";
          if (!is_hot || part.access < 0) return std::nullopt;
          const auto found = staged_.find(KeyOf(std::make_shared<Expr>(part)));
          if (found == staged_.end()) return std::nullopt;
          return StrCat(
              "staged", found->second->access, "[step][",
              Uses(found->second, tiling_.lanes) ? "SL_LANE" : "SL_ROW",
              "(point)]");
        });
  }

  void WriteCold(const Stmts& stmts) {
    out_.Open("for (int point = 0; point < SL_POINTS; ++point)");
    out_.Line("if (lane + SL_LANE(point) >= to", axes_[0],
              " || row + SL_ROW(point) >= to", axes_[1], ") continue;");
    WritePoint(stmts, false);
    out_.Close();
  }

  void WriteStage(const ExprPtr& load) {
    const Region& region = kernel_.region();
    const bool runs_along = region.accesses[load->access].offset.Slope(
                                region.loops[hot_->loop].counter) ==
                            Polynomial::Constant(SizeOf(load->type));
    out_.Open("SL_EACH_SLOT(slot)");
    out_.Line(runs_along
                  ? "const int step = slot % SL_DEPTH, at = slot / SL_DEPTH;"
                  : "const int step = slot / SL_TILE, at = slot % SL_TILE;");
    out_.Line("const long ", CName(hot_->variable),
              " = depth + sl_min(step, steps - 1);");
    DefineCounter(Uses(load, tiling_.lanes), "at");
    out_.Line("staged", load->access, "[step][at] = ", kernel_.Text(load), ";");
    out_.Close();
  }

  // Arrays stay in registers only if every index is a constant.
  void WriteHot() {
    VariableSet used = Mentioned(hot_->body);
    used.merge(Assigned(hot_->body));
    std::erase_if(used, [&](auto* v) { return !held_.contains(v); });
    const auto copy = [&](const char* to, const char* from) {
      for (const Variable* variable : used) {
        out_.Line("SL_EACH_POINT(point) ", CName(variable), to,
                  "[point] = ", CName(variable), from, "[point];");
      }
    };
    for (const Variable* variable : used)
      out_.Line(CType(variable->type), " ", CName(variable),
                "_hot[SL_POINTS];");
    copy("_hot", "_tile");
    out_.Open("for (long depth = ", kernel_.Begin(*hot_), "; depth < ",
              kernel_.End(*hot_), "; depth += SL_DEPTH)");
    out_.Line("const int steps = sl_min(SL_DEPTH, ", kernel_.End(*hot_),
              " - depth);");
    for (const auto& [key, load] : staged_) WriteStage(load);
    out_.Line("SL_BARRIER();");
    out_.Open("for (int step = 0; step < steps; ++step)");
    out_.Line("const long ", CName(hot_->variable), " = depth + step;");
    out_.Open("SL_EACH_POINT(point)");
    WritePoint(hot_->body, true);
    out_.Close();
    out_.Close();
    out_.Line("SL_BARRIER();");
    out_.Close();
    copy("_tile", "_hot");
  }

  const Tiling& tiling_;
  const Op& op_;
  KernelWriter& kernel_;
  CodeWriter& out_;
  std::vector<int> axes_;
  const Stmt* hot_ = nullptr;
  // The variables that each point of the tile has for itself.
  VariableSet held_;
  std::map<std::string, ExprPtr> staged_;
};

}  // namespace

bool SuitsDevice(const Tiling& tiling, const Op& op) {
  const auto is_split = [&](const Stmt* loop) {
    return loop != nullptr && loop->args.empty() && DimensionOf(op, loop) >= 0;
  };
  const auto hot =
      std::ranges::find_if(tiling.segments, &Tiling::Segment::is_hot);
  return is_split(tiling.lanes) && is_split(tiling.rows) &&
         tiling.uneven.empty() && tiling.paired.empty() &&
         std::ranges::count_if(tiling.segments, &Tiling::Segment::is_hot) ==
             1 &&
         DimensionOf(op, &hot->stmts.front()) < 0 &&
         Find(hot->stmts.front().body, IsLoop) == nullptr;
}

std::vector<int> OpenDeviceTiles(const Tiling& tiling, const Op& op,
                                 KernelWriter& kernel) {
  return DeviceTileWriter(tiling, op, kernel).Write();
}

}  // namespace sluice::analyzer
