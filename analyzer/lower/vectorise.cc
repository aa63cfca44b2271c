#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/analysis/cost.h"
#include "analyzer/analysis/liveness.h"
#include "analyzer/analysis/reductions.h"
#include "analyzer/lower/lane_sums.h"
#include "analyzer/lower/math.h"
#include "analyzer/lower/passes.h"
#include "analyzer/lower/points.h"
#include "analyzer/lower/widener.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;

constexpr int kMostLanes = 32;
// A sum of floats has this many parts on every target, so that its bits do not
// depend on the width of a vector.
constexpr int kPartialSums = 32;
// A heavier body is not copied for half a vector.
constexpr double kMostCopiedWork = 64;

// Makes one statement of a branch whose arms only set the same place.
void MergeArms(Stmts& stmts) {
  ReplaceStmts(stmts, [](Stmt stmt) {
    if (stmt.kind != Kind::kIf || stmt.body.size() != 1 ||
        stmt.other.size() != 1)
      return ListOf(std::move(stmt));
    Stmt& then = stmt.body[0];
    const Stmt& otherwise = stmt.other[0];
    const bool is_same =
        then.kind == otherwise.kind &&
        (then.kind == Kind::kAssign
             ? then.variable == otherwise.variable
             : then.kind == Kind::kStore &&
                   then.value->type == otherwise.value->type &&
                   KeyOf(then.address) == KeyOf(otherwise.address));
    if (!is_same) return ListOf(std::move(stmt));
    then.value = Select(stmt.value, then.value, otherwise.value);
    return std::move(stmt.body);
  });
}

// In a loop that only reduces, puts small integer terms where they are used, so
// that their ranges show there.
void InlineTerms(Stmt& loop) {
  constexpr int kMostWeight = 8;
  const auto assigns = [](const Stmt& s) { return s.kind == Kind::kAssign; };
  if (!std::ranges::all_of(loop.body, assigns) ||
      Assigned(loop.body).size() != loop.body.size())
    return;
  std::map<const Variable*, ExprPtr> terms;
  for (Stmt& stmt : std::exchange(loop.body, {})) {
    stmt.value = Replace(stmt.value, [&](const Expr& part) {
      return terms.contains(part.variable) ? terms.at(part.variable) : nullptr;
    });
    if (Any(stmt.value, [](const Expr& e) { return IsFloat(e.type); }) ||
        Weight(stmt.value) > kMostWeight ||
        std::ranges::count(loop.results, stmt.variable) > 0) {
      loop.body.push_back(std::move(stmt));
    } else {
      terms[stmt.variable] = stmt.value;
    }
  }
}

// The scalar operations in an iteration. Its loops have constant counts.
double WorkOf(const Stmts& body) {
  constexpr double kBranchWork = 4;
  auto work = static_cast<double>(Weight(body));
  work += kBranchWork *
          static_cast<double>(std::ranges::count(body, Kind::kIf, &Stmt::kind));
  for (const Stmt* loop : OutermostLoops(body)) {
    const int64_t count = loop->value ? loop->value->integer : 1;
    work += static_cast<double>(count) * WorkOf(loop->body);
  }
  return work;
}

ExprPtr Combine(Operator op, const ExprPtr& a, const ExprPtr& b) {
  const ExprPtr result = Binary(op, a, b);
  return IsComparison(op) ? Select(result, a, b) : result;
}

// Makes a loop over whole chunks of iterations. A chunk is one vector, or for
// reductions several. The rest takes one step under a mask if it can, and else
// a step for half a chunk and a scalar loop.
class LoopVectoriser {
 public:
  LoopVectoriser(Stmt loop, Widening& shared)
      : scalar_(std::move(loop)),
        loop_(scalar_),
        shared_(shared),
        program_(shared.program),
        first_(program_.AddTemporary(Type::kI64, "first")),
        work_(WorkOf(loop_.body)) {
    MergeArms(loop_.body);
    InlineTerms(loop_);
    scalar_.loop_kind = LoopKind::kSerial;
  }

  Stmts Run() {
    const bool reorders = std::ranges::any_of(
        loop_.results, [](const Variable* v) { return IsFloat(v->type); });
    ChooseLanes(/*fits_count=*/!reorders);
    // A short vector would wait for its own last result.
    const bool doubles =
        !loop_.results.empty() && lanes_ <= 8 && int64_t{2} * lanes_ <= most_;
    chunk_ = reorders ? kPartialSums : lanes_ * (doubles ? 2 : 1);
    if (lanes_ < least_lanes_ || chunk_ / 2 > most_)
      return ListOf(std::move(scalar_));

    for (int offset = 0; offset < chunk_; offset += lanes_) {
      if (2 * offset == chunk_) half_ = whole_;
      Append(whole_, AddPart(parts_, offset, lanes_).Run());
    }
    const double vector_work =
        (1.25 * work_ / lanes_) + parts_[0].scalar_work();
    if (!reorders && vector_work > 0.75 * std::max(work_, 1.0))
      return ListOf(std::move(scalar_));
    const ExprPtr count = EndOf(loop_) - BeginOf(loop_);
    const int64_t rest = count->kind == Expr::Kind::kInteger
                             ? count->integer % chunk_
                             : chunk_ - 1;
    if (rest == 0) return Reducing(ListOf(Chunks(EndOf(loop_))), parts_);
    if (std::optional<Stmts> masked = WithMaskedRest())
      return *std::move(masked);
    return WithScalarRest(rest);
  }

  Stmts RunInEach(const Stmt& lanes) {
    ChooseLanes(/*fits_count=*/true);
    return SumInEachLane(lanes, loop_, std::max(lanes_, 4), shared_);
  }

 private:
  void ChooseLanes(bool fits_count) {
    const ExprPtr known = IsConstant(EndOf(loop_)) ? EndOf(loop_) : loop_.value;
    if (known && known->kind == Expr::Kind::kInteger) most_ = known->integer;
    Measure();
    lanes_ = std::clamp(shared_.kernel.loop_bytes / lane_bytes_, least_lanes_,
                        kMostLanes);
    while (fits_count && lanes_ > most_ && lanes_ > 1) lanes_ /= 2;
  }

  // Finds how wide the loop's lanes are.
  void Measure() {
    constexpr int kTried = 16;
    const Stmts trial = Widener(loop_, Read(first_), 0, kTried, shared_).Run();
    VisitExprs(trial, [&](const Expr& part) {
      if (part.lanes == 1) return;
      lane_bytes_ =
          std::max(lane_bytes_, part.lanes * SizeOf(part.type) / kTried);
      // A vector of two floats would compute on its register's other lanes too.
      if (part.type == Type::kF32) least_lanes_ = 4;
    });
    least_lanes_ = std::max(least_lanes_, 16 / lane_bytes_);
  }

  Widener& AddPart(std::deque<Widener>& parts, int offset, int lanes) {
    return parts.emplace_back(loop_, Read(first_), offset, lanes, shared_);
  }

  Stmt Chunks(const ExprPtr& end) {
    Stmt loop = For(first_, BeginOf(loop_), end, std::move(whole_));
    loop.step = Index(chunk_);
    return loop;
  }

  ExprPtr EndOfChunks() const {
    const ExprPtr count = EndOf(loop_) - BeginOf(loop_);
    return BeginOf(loop_) + Binary(Operator::kBitAnd, count, Index(-chunk_));
  }

  std::optional<Stmts> WithMaskedRest() {
    const bool has_room = !IsPointLoop(loop_) || most_ % lanes_ == 0;
    if (!loop_.results.empty() || !has_room) return std::nullopt;
    std::deque<Widener> parts;
    Stmts masked =
        AddPart(parts, 0, lanes_).RunUntil(EndOf(loop_), lane_bytes_);
    if (parts[0].scalar_work() > 0) return std::nullopt;
    // The few vectors of a tile's short row are not worth two forms.
    if (IsPointLoop(loop_) && most_ <= int64_t{4} * lanes_ && work_ <= 8) {
      whole_ = std::move(masked);
      return ListOf(Chunks(EndOf(loop_)));
    }
    const Variable* at = program_.AddTemporary(Type::kI64, "at");
    masked.insert(masked.begin(), Assign(first_, Read(at)));
    return ListOf(If(Less(BeginOf(loop_), EndOf(loop_)),
                     {Assign(at, EndOfChunks()), Chunks(Read(at)),
                      If(Less(Read(at), EndOf(loop_)), std::move(masked))}));
  }

  // At most `rest` iterations follow the last chunk.
  Stmts WithScalarRest(int64_t rest) {
    if (rest < chunk_ / 2) {
      half_.clear();
    } else if (chunk_ == lanes_ && lanes_ / 2 >= least_lanes_ &&
               work_ <= kMostCopiedWork) {
      std::deque<Widener> parts;
      half_ = AddPart(parts, 0, lanes_ / 2).Run();
      half_ = Reducing(std::move(half_), parts);
    }
    const Variable* at = program_.AddTemporary(Type::kI64, "at");
    const ExprPtr end = EndOf(loop_);
    const ExprPtr least = Index(half_.empty() ? chunk_ : chunk_ / 2);
    Stmts vectors = {Assign(at, EndOfChunks()), Chunks(Read(at))};
    if (!half_.empty()) {
      half_.insert(half_.begin(), Assign(first_, Read(at)));
      half_.push_back(Assign(at, Read(at) + least));
      vectors.push_back(If(AtMost(Read(at) + least, end), std::move(half_)));
    }
    return {Assign(at, BeginOf(loop_)),
            If(AtMost(BeginOf(loop_) + least, end),
               Reducing(std::move(vectors), parts_)),
            For(scalar_.variable, Read(at), end, std::move(scalar_.body),
                LoopKind::kRolled)};
  }

  // The statements, between starting the reductions' partial results and adding
  // those to the scalars.
  Stmts Reducing(Stmts stmts, std::deque<Widener>& parts) {
    for (const Variable* result : loop_.results) {
      const Operator op = IsFloat(result->type)
                              ? Operator::kAdd
                              : FindReduction(scalar_.body, result).value();
      std::vector<ExprPtr> vectors;
      for (Widener& part : parts) {
        const Variable* vector = part.VectorOf(result);
        stmts.insert(stmts.begin(),
                     Assign(vector, Broadcast(Identity(op, result->type),
                                              vector->lanes)));
        vectors.push_back(Read(vector));
      }
      const auto hold = [&](const ExprPtr& value) {
        const Variable* held = program_.AddVariable(
            {.name = "total", .type = result->type, .lanes = value->lanes});
        stmts.push_back(Assign(held, value));
        return Read(held);
      };
      // Adds the second half of the values to the first, until one is left.
      const auto fold = [&](std::vector<ExprPtr> values) {
        for (size_t half = values.size() / 2; half > 0; half /= 2) {
          for (size_t i = 0; i < half; ++i)
            values[i] = hold(Combine(op, values[i], values[i + half]));
        }
        return values[0];
      };
      ExprPtr total = fold(std::move(vectors));
      while (total->lanes * SizeOf(result->type) > 16) {
        const int half = total->lanes / 2;
        total = hold(
            Combine(op, LanesOf(total, 0, half), LanesOf(total, half, half)));
      }
      const Variable* array =
          program_.AddArray(result->type, total->lanes, "lanes");
      Append(stmts, {Declare(array), SetElement(array, Index(0), total)});
      std::vector<ExprPtr> values(total->lanes);
      for (int i = 0; i < total->lanes; ++i)
        values[i] = Element(array, Index(i));
      const ExprPtr last = fold(std::move(values));
      stmts.push_back(Assign(result, Combine(op, Read(result), last)));
    }
    return stmts;
  }

  Stmt scalar_;
  // As it is widened.
  Stmt loop_;
  Widening& shared_;
  Program& program_;
  // The first iteration of the current chunk.
  const Variable* const first_;
  const double work_;
  // The size of the widest lane, and the fewest lanes that fill a register.
  int lane_bytes_ = 1;
  int least_lanes_ = 2;
  // The most iterations that the loop can have.
  int64_t most_ = MaxOf(Type::kI32);
  int lanes_ = 0;
  int chunk_ = 0;
  // What makes each vector of a chunk, and the code for a chunk and for half.
  std::deque<Widener> parts_;
  Stmts whole_;
  Stmts half_;
};

}  // namespace

void Vectorise(Kernel& kernel, Program& program) {
  Widening shared = {kernel, program};
  Edit(kernel.body, [&](Stmt& lanes) {
    if (lanes.loop_kind != LoopKind::kLanes) return;
    ReplaceStmts(lanes.body, [&](Stmt loop) {
      return loop.loop_kind == LoopKind::kVector && !loop.results.empty()
                 ? LoopVectoriser(std::move(loop), shared).RunInEach(lanes)
                 : ListOf(std::move(loop));
    });
  });
  ReplaceStmts(kernel.body, [&](Stmt loop) {
    if (loop.loop_kind == LoopKind::kVector)
      return KeepingErrno(loop, LoopVectoriser(loop, shared).Run(), kernel);
    if (loop.loop_kind != LoopKind::kLanes) return ListOf(std::move(loop));
    MergeArms(loop.body);
    const auto lanes = static_cast<int>(EndOf(loop)->integer);
    return Widener(loop, Index(0), 0, lanes, shared).Run();
  });
  const VariableSet used = Assigned(kernel.body);
  for (const auto& [kind, errors] : shared.errors) {
    if (!used.contains(errors)) continue;
    const ExprPtr any = Call("SL_ANY", Type::kI32, {Read(errors)});
    kernel.body.push_back(CallStmt("SL_NOTE_DOMAIN", {any}));
  }
}

}  // namespace sluice::analyzer
