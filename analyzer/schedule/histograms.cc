#include "analyzer/schedule/histograms.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>
#include <vector>

#include "analyzer/schedule/kernel_scheduler.h"

namespace sluice::analyzer {
namespace {

constexpr size_t kMostTotals = 4;
constexpr int kMostBins = 256;
// For the copies: part of the first-level cache.
constexpr int kCopiedBytes = 24 << 10;
// The rows between copying in and out. A float counts that many exactly.
constexpr int kRowsForCopies = 1 << 14;
constexpr int kLeastRowsForBin = 16;
// A loop of one update runs at half speed if its code crosses a cache line.
constexpr int kUnrolledFeatures = 4;

// What the store adds to its place, if that is the same for all features: a
// float, or 1 to an integer. Else null.
ExprPtr TermOf(const Stmt& store, const Stmt& features, const Region& region) {
  const Expr& sum = *store.value;
  if (sum.op != Operator::kAdd || !ReadsMemory(*sum.args[0]) ||
      sum.args[0]->type != sum.type ||
      KeyOf(sum.args[0]->args[0]) != KeyOf(store.address))
    return nullptr;
  const bool varies = Any(sum.args[1], [&](const Expr& part) {
    return part.variable == features.variable || part.function != nullptr ||
           (ReadsMemory(part) &&
            !region.accesses[part.access].is_memory_invariant);
  });
  return !varies && (IsFloat(sum.type) || IsInteger(sum.args[1], 1))
             ? sum.args[1]
             : nullptr;
}

// The loaded symbol that chooses an element of the feature's table, or -1.
int BinOf(const Access& store, const Stmt& features, const Region& region) {
  const int counter = region.loops[features.loop].counter;
  const auto stride = store.offset.Slope(counter);
  if (!region.IsParameter(store.base) || !stride ||
      !region.IsInvariant(*stride))
    return -1;
  for (const int index : store.offset.Symbols()) {
    const Symbol& symbol = region.symbols[index];
    const Polynomial table = store.offset - Polynomial::Of(index) * store.size;
    if (symbol.kind == Symbol::Kind::kLoaded && region.CanInspect(symbol) &&
        region.IsInvariant(table.Substitute(counter, {})))
      return index;
  }
  return -1;
}

// The address of the current feature's table.
ExprPtr TableOf(const Access& store, int bin, const Region& region) {
  return region.symbols[store.base].expr +
         region.ToExpr(store.offset.Substitute(bin, {}));
}

class BinMerger {
 public:
  BinMerger(const Stmt& rows, const Op::Bins& bins, KernelScheduler& scheduler)
      : rows_(rows),
        features_(rows.body.back()),
        bins_(bins),
        scheduler_(scheduler),
        region_(scheduler.region()),
        type_(std::ranges::find_if(
                  features_.body,
                  [](const Stmt& store) { return IsFloat(store.value->type); })
                  ->value->type),
        // Fewer lanes would compute on the register's others too.
        lanes_(std::max(static_cast<int>(std::bit_ceil(features_.body.size())),
                        16 / SizeOf(type_))),
        copies_(scheduler.program().AddArray(
            type_, kCopiedBytes / SizeOf(type_), "totals")),
        first_row_(NewIndex("first_row")),
        first_(NewIndex("first_feature")),
        end_(NewIndex("end_feature")),
        bin_(NewIndex("bin")) {}

  Stmts Run() {
    const Variable* group = NewIndex("features");
    Stmt groups =
        For(first_, scheduler_.Begin(features_), scheduler_.End(features_),
            {Assign(end_,
                    Min(Read(first_) + Read(group), scheduler_.End(features_))),
             CopyIn(), AddRows(), CopyOut()});
    groups.step = Read(group);
    Stmt strips = For(first_row_, scheduler_.Begin(rows_),
                      scheduler_.End(rows_), ListOf(std::move(groups)));
    strips.step = Index(kRowsForCopies);
    return {Declare(copies_),
            Assign(group, Index(kCopiedBytes / (lanes_ * SizeOf(type_))) /
                              Input("keys")),
            std::move(strips)};
  }

 private:
  const Variable* NewIndex(const char* name) const {
    return scheduler_.program().AddTemporary(Type::kI64, name);
  }

  // The address of a total's copy, for the current feature.
  ExprPtr CopyOf(const ExprPtr& bin, int lane) const {
    const ExprPtr table = Read(features_.variable) - Read(first_);
    return ElementAddress(
        copies_, (table * Input("keys") + bin) * Index(lanes_) + Index(lane));
  }

  // The address of the total that the store adds to, in the current bin.
  ExprPtr PlaceOf(const Stmt& store) const {
    const Access& access = region_.accesses[store.access];
    return TableOf(access, bins_.symbol, region_) +
           (Input("first_key") + Read(bin_)) * Index(SizeOf(access.type));
  }

  Stmt EachFeature(Stmts body) const {
    return For(features_.variable, Read(first_), Read(end_), std::move(body));
  }

  Stmt EachBin(Stmts body) const {
    return EachFeature({For(bin_, Index(0), Input("keys"), std::move(body),
                            LoopKind::kRolled)});
  }

  // Has a lane for each store, and then zeros.
  ExprPtr Lanes(const std::function<ExprPtr(const Stmt&)>& of_float,
                double of_integer) const {
    std::vector<ExprPtr> values(lanes_, Zero(type_));
    std::ranges::transform(features_.body, values.begin(), [&](const Stmt& s) {
      return IsFloat(s.value->type) ? of_float(s) : Real(type_, of_integer);
    });
    return BuildVector(std::move(values));
  }

  // Sums go on from their old values, and counts start again.
  Stmt CopyIn() const {
    const auto old = [&](const Stmt& store) {
      return Load(type_, PlaceOf(store), {});
    };
    return EachBin({Store(CopyOf(Read(bin_), 0), Lanes(old, 0), {})});
  }

  Stmt AddRows() const {
    const Variable* terms = scheduler_.program().AddVariable(
        {.name = "terms", .type = type_, .lanes = lanes_});
    const auto term = [&](const Stmt& store) { return store.value->args[1]; };
    const Variable* table =
        scheduler_.program().AddTemporary(Type::kPointer, "table");
    const ExprPtr size = Index(int64_t{lanes_} * SizeOf(type_));
    // An element's address is typed, and this one may lie outside the array.
    const ExprPtr first_table = Cast(
        Type::kPointer, Cast(Type::kI64, ElementAddress(copies_, Index(0))) -
                            Input("first_key") * size);
    const ExprPtr place =
        Read(table) + region_.ToExpr(Polynomial::Of(bins_.symbol)) * size;
    const ExprPtr sums =
        Binary(Operator::kAdd, VectorLoad(type_, place, lanes_), Read(terms));
    const Stmts update = {Store(place, sums, {}),
                          Assign(table, Read(table) + Input("keys") * size)};
    const Variable* some = NewIndex("some");
    const Variable* next = NewIndex("next");
    const ExprPtr rest =
        Read(first_) + Binary(Operator::kBitAnd, Read(end_) - Read(first_),
                              Index(-kUnrolledFeatures));
    Stmts unrolled = {For(next, Index(0), Index(kUnrolledFeatures), update,
                          LoopKind::kUnrolled)};
    Substitute(unrolled, features_.variable, Read(some) + Read(next));
    Stmt whole = For(some, Read(first_), rest, std::move(unrolled));
    whole.step = Index(kUnrolledFeatures);
    Stmts row(rows_.body.begin(), rows_.body.end() - 1);
    Append(row, {Assign(terms, Lanes(term, 1)), Assign(table, first_table),
                 whole, For(features_.variable, rest, Read(end_), update)});
    return For(
        rows_.variable, Read(first_row_),
        Min(Read(first_row_) + Index(kRowsForCopies), scheduler_.End(rows_)),
        std::move(row));
  }

  // Stores only what has changed, since the source may not touch the rest.
  Stmt CopyOut() const {
    const Type bits = SignedOfSize(SizeOf(type_));
    Stmts stores;
    for (const Stmt& store : features_.body) {
      const Type type = store.value->type;
      const ExprPtr place = PlaceOf(store);
      const ExprPtr copy = CopyOf(Read(bin_), static_cast<int>(stores.size()));
      ExprPtr value = Load(bits, copy, {});
      const ExprPtr changed =
          Binary(Operator::kNotEqual, value,
                 IsFloat(type) ? Load(bits, place, {}) : Zero(bits));
      if (!IsFloat(type)) {
        value = Binary(Operator::kAdd, Load(type, place, {}),
                       Cast(type, Cast(Type::kI32, Load(type_, copy, {}))));
      }
      stores.push_back(If(changed, {Store(place, value, {})}));
    }
    return EachBin(std::move(stores));
  }

  const Stmt& rows_;
  const Stmt& features_;
  const Op::Bins& bins_;
  KernelScheduler& scheduler_;
  const Region& region_;
  // Of each lane.
  const Type type_;
  const int lanes_;
  const Variable* const copies_;
  const Variable* const first_row_;
  // The features that have copies.
  const Variable* const first_;
  const Variable* const end_;
  // Counted from the least that the guard has found.
  const Variable* const bin_;
};

}  // namespace

std::optional<Op::Bins> FindBins(const Stmt& features, const Region& region) {
  if (!features.args.empty() || features.body.size() < 2 ||
      features.body.size() > kMostTotals)
    return std::nullopt;
  Op::Bins bins;
  std::set<int> bases;
  std::set<Type> floats;
  for (const Stmt& store : features.body) {
    if (store.kind != Stmt::Kind::kStore || !TermOf(store, features, region))
      return std::nullopt;
    const Access& access = region.accesses[store.access];
    const int bin = BinOf(access, features, region);
    if (bin < 0 || (bins.symbol >= 0 && bin != bins.symbol) ||
        !bases.insert(access.base).second)
      return std::nullopt;
    if (IsFloat(access.type)) floats.insert(access.type);
    bins.symbol = bin;
    const ExprPtr table = TableOf(access, bin, region);
    for (const ExprPtr& feature : {Index(0), features.value - Index(1)}) {
      bins.outermost.push_back(
          {Substitute(table, features.variable, feature), SizeOf(access.type)});
    }
  }
  return floats.size() == 1 ? std::optional(bins) : std::nullopt;
}

Stmt WithMergedBins(const Stmt& rows, const Op::Bins& bins, Stmts otherwise,
                    KernelScheduler& scheduler) {
  const ExprPtr suits = AllOf(
      {Less(Index(0), Input("keys")), AtMost(Input("keys"), Index(kMostBins)),
       AtMost(Input("keys") * Index(kLeastRowsForBin), scheduler.Count(rows))});
  return If(suits, BinMerger(rows, bins, scheduler).Run(),
            std::move(otherwise));
}

}  // namespace sluice::analyzer
