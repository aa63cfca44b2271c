#include "analyzer/lower/lane_sums.h"

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "analyzer/analysis/liveness.h"
#include "analyzer/ir/library.h"

namespace sluice::analyzer {
namespace {

// Shuffles within this many lanes are the cheapest.
constexpr int kQuad = 4;

// A vector of partial sums, and the number of the sum that each lane is of.
struct Parts {
  ExprPtr vector;
  std::vector<int> owners;
};

class Adder {
 public:
  Adder(Program& program, Stmts& out) : program_(program), out_(out) {}

  // A vector with the sum of each one's lanes.
  ExprPtr AddUp(const std::vector<ExprPtr>& vectors) {
    const auto count = static_cast<int>(vectors.size());
    const int terms = vectors.front()->lanes;
    std::vector<Parts> all;
    all.reserve(count);
    for (const ExprPtr& vector : vectors) {
      all.push_back({Reinterpret(Type::kF32, vector),
                     std::vector(terms, static_cast<int>(all.size()))});
    }
    while (all.front().vector->lanes < count) InPairs(all, Join);
    for (int added = 1; added < terms; added *= 2) {
      InPairs(all, [&](const Parts& a, const Parts& b) {
        return AddNeighbours(a, b, added < kQuad ? 1 : kQuad);
      });
    }
    const auto& [vector, owners] = all.front();
    std::vector<int> picks(count);
    for (int i = 0; i < count; ++i)
      picks[i] =
          static_cast<int>(std::ranges::find(owners, i) - owners.begin());
    return Reinterpret(Type::kU32, Shuffle(vector, vector, picks));
  }

 private:
  template <typename Combine>
  static void InPairs(std::vector<Parts>& all, Combine combine) {
    std::vector<Parts> combined;
    for (size_t i = 0; i < all.size(); i += 2)
      combined.push_back(combine(all[i], all[std::min(i + 1, all.size() - 1)]));
    all = std::move(combined);
  }

  static Parts Pick(const Parts& a, const Parts& b,
                    const std::vector<int>& lanes) {
    Parts picked = {Shuffle(a.vector, b.vector, lanes), {}};
    const int length = a.vector->lanes;
    for (const int lane : lanes)
      picked.owners.push_back((lane < length ? a : b).owners[lane % length]);
    return picked;
  }

  static Parts Join(const Parts& a, const Parts& b) {
    std::vector<int> lanes(2 * a.owners.size());
    std::iota(lanes.begin(), lanes.end(), 0);
    return Pick(a, b, lanes);
  }

  // Adds each run of `run` lanes to the next. Floats have the best shuffles.
  Parts AddNeighbours(const Parts& a, const Parts& b, int run) {
    const int length = a.vector->lanes;
    const int reach = run == 1 ? kQuad : length;
    std::vector<int> lanes;
    for (int first = 0; first < length; first += reach) {
      for (const int side : {0, length}) {
        for (int i = 0; i < reach; ++i) {
          if (i / run % 2 == 0) lanes.push_back(side + first + i);
        }
      }
    }
    Parts sums = Pick(a, b, lanes);
    for (int& lane : lanes) lane += run;
    const ExprPtr sum =
        Binary(Operator::kAdd, Reinterpret(Type::kU32, sums.vector),
               Reinterpret(Type::kU32, Pick(a, b, lanes).vector));
    const Variable* held = program_.AddVariable(
        {.name = "parts", .type = Type::kF32, .lanes = length});
    out_.push_back(Assign(held, Reinterpret(Type::kF32, sum)));
    sums.vector = Read(held);
    return sums;
  }

  Program& program_;
  Stmts& out_;
};

using Totals = std::map<const Variable*, const Variable*, ById>;

// The iterations from `begin` on, for one lane after another.
Stmt RestByLane(const Stmt& lanes, Stmt loop, const ExprPtr& begin,
                const Totals& totals, Program& program) {
  std::map<const Variable*, const Variable*> own;
  for (const Variable* variable : Assigned(loop.body))
    own[variable] = program.AddTemporary(variable->type, variable->name);
  const Variable* each = own[lanes.variable] =
      program.AddTemporary(Type::kI64, "each");
  loop.args[0] = begin;
  Stmts body = ListOf(std::move(loop));
  Rename(body, [&](auto* v) { return own.contains(v) ? own.at(v) : v; });
  for (const auto& [sum, array] : totals) {
    body.insert(body.begin(), Assign(own.at(sum), Element(array, Read(each))));
    body.push_back(SetElement(array, Read(each), Read(own.at(sum))));
  }
  return For(each, Index(0), EndOf(lanes), std::move(body), LoopKind::kRolled);
}

}  // namespace

Stmts SumInEachLane(const Stmt& lanes, const Stmt& loop, int chunk,
                    Widening& shared) {
  Program& program = shared.program;
  const auto width = static_cast<int>(EndOf(lanes)->integer);
  const Variable* first = program.AddTemporary(Type::kI64, "first");
  const ExprPtr count = EndOf(loop) - BeginOf(loop);
  const ExprPtr whole =
      BeginOf(loop) + Binary(Operator::kBitAnd, count, Index(-chunk));
  Stmt chunks = For(first, BeginOf(loop), whole, {});
  chunks.step = Index(chunk);

  Stmts out;
  std::deque<Stmt> loops(width, loop);
  std::map<const Variable*, std::vector<ExprPtr>> partial;
  for (int lane = 0; lane < width; ++lane) {
    Substitute(loops[lane].body, lanes.variable, Index(lane));
    Widener widener(loops[lane], Read(first), 0, chunk, shared);
    Append(chunks.body, widener.Run());
    for (const Variable* sum : loop.results) {
      const Variable* vector = widener.VectorOf(sum);
      out.push_back(Assign(vector, Broadcast(Zero(sum->type), vector->lanes)));
      partial[sum].push_back(Read(vector));
    }
  }
  out.push_back(std::move(chunks));

  Totals totals;
  for (const Variable* sum : loop.results) {
    const ExprPtr all = Adder(program, out).AddUp(partial.at(sum));
    totals[sum] = program.AddArray(sum->type, width, "totals");
    Append(out, {Declare(totals[sum]),
                 SetElement(totals[sum], Index(0), Cast(sum->type, all))});
  }
  if (count->kind != Expr::Kind::kInteger || count->integer % chunk != 0) {
    out.push_back(If(Call("SL_RARELY", Type::kI32, {Less(whole, EndOf(loop))}),
                     {RestByLane(lanes, loop, whole, totals, program)}));
  }
  for (const auto& [sum, array] : totals) {
    out.push_back(Assign(sum, Binary(Operator::kAdd, Read(sum),
                                     Element(array, Read(lanes.variable)))));
  }
  return out;
}

}  // namespace sluice::analyzer
