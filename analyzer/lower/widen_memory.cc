// The Widener's loads and stores, and its work on one lane at a time.
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "analyzer/lower/prefetch.h"
#include "analyzer/lower/stride.h"
#include "analyzer/lower/widener.h"

namespace sluice::analyzer {
namespace {

constexpr int kMostInterleaved = 4;
// To load or store one lane by itself, in scalar operations.
constexpr double kLaneAccessWork = 2.5;

bool IsRegister(const Expr& address) {
  return address.kind == Expr::Kind::kElement &&
         address.variable->role == Variable::Role::kRegisters;
}

ExprPtr Reversed(const ExprPtr& vector) {
  std::vector<int> lanes(vector->lanes);
  std::iota(lanes.rbegin(), lanes.rend(), 0);
  return Shuffle(vector, vector, lanes);
}

}  // namespace

ExprPtr Widener::WidenLoad(const ExprPtr& load, ExprPtr mask) {
  const ExprPtr& address = load->args[0];
  if (IsRegister(*address))
    return Element(VectorOf(address->variable), address->args[0]);
  const bool stays = !Any(address, [&](const Expr& part) {
    return assignments_.contains(part.variable) || ReadsMemory(part);
  });
  if (stays && !mask) loaded_.insert(KeyOf(load));

  const int size = SizeOf(load->type);
  const int64_t stride =
      StrideOf(address, loop_.variable, varying_).value_or(0);
  if ((stays && loaded_.contains(KeyOf(load))) ||
      (address->kind == Expr::Kind::kElement && stride == size))
    mask = nullptr;
  const bool interleaves = stride > size && stride % size == 0 &&
                           stride / size <= std::min(kMostInterleaved, lanes_);
  const int period = interleaves ? static_cast<int>(stride / size) : 0;
  if (mask) {
    if (interleaves && CanMask(load->type))
      return InterleavedLoad(*load, period, mask);
    if (stride != size || !CanMask(load->type)) return Gather(load, mask, true);
    // Only lanes of the mask may evaluate the loads in the address.
    return Call(
        "SL_LOAD_IF", LaneType(load->type),
        {Uniform(InLane(address, 0), mask), Convert(mask, SignedOfSize(size))},
        lanes_);
  }
  if (stride == size) return ContiguousLoad(*load, InLane(address, 0));
  // SSE2 cannot shuffle narrower lanes.
  const bool shuffles = size >= 4 || kernel_.target.HasFma();
  if (shuffles && stride == -size)
    return Reversed(Hold(ContiguousLoad(*load, InLane(address, lanes_ - 1))));
  if (shuffles && interleaves) return InterleavedLoad(*load, period, nullptr);
  const ExprPtr repeating = RepeatingLoad(load);
  return repeating ? repeating
                   : Gather(load, nullptr,
                            loop_.loop_kind == LoopKind::kLanes && depth_ == 0);
}

ExprPtr Widener::ContiguousLoad(const Expr& load, const ExprPtr& address) {
  constexpr int kAhead = 4096;
  const int size = SizeOf(load.type);
  if (load.staging.is_prefetched && offset_ * size % kCacheLine == 0)
    Emit(CallStmt("__builtin_prefetch", {address + Index(kAhead)}));
  return VectorLoad(LaneType(load.type), address, lanes_);
}

// Reads nothing before the first lane's element, or after the last one's.
ExprPtr Widener::InterleavedLoad(const Expr& load, int period,
                                 const ExprPtr& mask) {
  const ExprPtr start = Uniform(InLane(load.args[0], 0), mask);
  // A part of narrow elements is twice as long, so that it fills a register.
  const int span = (period * (lanes_ - 1)) + 1;
  const int length =
      lanes_ * SizeOf(load.type) < 16 && period > 2 ? 2 * lanes_ : lanes_;
  const auto from = [&](int element) {
    const ExprPtr address = start + Index(int64_t{element} * SizeOf(load.type));
    if (!mask) return VectorLoad(LaneType(load.type), address, length);
    std::vector<int> owners(lanes_);
    for (int i = 0; i < lanes_; ++i)
      owners[i] = (element + i) % period == 0 ? (element + i) / period : lanes_;
    const ExprPtr wanted = Convert(mask, SignedOfSize(SizeOf(load.type)));
    return Call("SL_LOAD_IF", LaneType(load.type),
                {address, Shuffle(wanted, Splat(wanted->type, 0), owners)},
                lanes_);
  };
  if (!mask) AddScalarWork(2.0 * period / lanes_);
  ExprPtr merged = from(0);
  for (int part = 1; part * length < span; ++part) {
    const int first = std::min(part * length, span - length);
    std::vector<int> picks(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      const int element = lane * period;
      const int kept = part == 1 && element < length ? element : lane;
      picks[lane] = element / length == part ? length + element - first : kept;
    }
    merged = Shuffle(merged, from(first), picks);
  }
  return merged;
}

// For a load that is contiguous except where spare lanes repeat the last real
// one. Null for any other.
ExprPtr Widener::RepeatingLoad(const ExprPtr& load) {
  ExprPtr limit;
  const ExprPtr unlimited =
      Replace(load->args[0], [&](const Expr& part) -> ExprPtr {
        if (part.op != Operator::kMinimum || Varies(part.args[1]) ||
            StrideOf(part.args[0], loop_.variable, varying_) != 1)
          return nullptr;
        const ExprPtr fits =
            AtMost(InLane(part.args[0], lanes_ - 1), part.args[1]);
        limit = limit ? AllOf({limit, fits}) : fits;
        return part.args[0];
      });
  if (!limit ||
      StrideOf(unlimited, loop_.variable, varying_) != SizeOf(load->type))
    return nullptr;
  const Variable* result = program_.AddVariable(
      {.name = "loaded", .type = LaneType(load->type), .lanes = lanes_});
  const double work = scalar_work_;
  Stmts by_lane =
      Nested([&] { Emit(Assign(result, Gather(load, nullptr, true))); });
  scalar_work_ = work;
  Emit(If(limit, {Assign(result, ContiguousLoad(*load, InLane(unlimited, 0)))},
          std::move(by_lane)));
  return Read(result);
}

ExprPtr Widener::Gather(const ExprPtr& load, const ExprPtr& mask,
                        bool is_rare) {
  AddScalarWork(mask ? 2 * kLaneAccessWork : kLaneAccessWork);
  Spills spills;
  const auto value = [&](const ExprPtr& lane) {
    return Cast(LaneType(load->type), InLane(load, lane, spills));
  };
  if (is_rare) return ByLane(load->type, mask, value);
  std::vector<ExprPtr> values;
  values.reserve(lanes_);
  for (int lane = 0; lane < lanes_; ++lane)
    values.push_back(value(Index(lane)));
  return BuildVector(std::move(values));
}

void Widener::WidenStore(const Stmt& store, const ExprPtr& mask) {
  const ExprPtr& address = store.address;
  const ExprPtr vector = Vector(store.value, mask);
  if (IsRegister(*address))
    return Emit(
        SetElement(VectorOf(address->variable), address->args[0], vector));
  const int size = SizeOf(vector->type);
  const int64_t stride =
      StrideOf(address, loop_.variable, varying_).value_or(0);
  const bool is_own = address->kind == Expr::Kind::kElement;
  if ((!mask || (is_own && mask == base_mask_)) && stride == size)
    return Emit(Store(InLane(address, 0), vector, {}));
  if (!mask && stride == -size && size >= 4)
    return Emit(Store(InLane(address, lanes_ - 1), Reversed(Hold(vector)), {}));
  if (mask && stride == size && CanMask(vector->type)) {
    return Emit(
        CallStmt("SL_STORE_IF", {Uniform(InLane(address, 0), mask), vector,
                                 Convert(mask, SignedOfSize(size))}));
  }
  AddScalarWork(mask ? 2 * kLaneAccessWork : kLaneAccessWork);
  const Variable* values = Spill(vector);
  Spills spills;
  EachLane(mask, mask ? LoopKind::kRolled : LoopKind::kUnrolled,
           [&](const ExprPtr& lane) {
             return Store(InLane(address, lane, spills), Element(values, lane),
                          {});
           });
}

// Stores neighbours that alternate, such as a complex number's parts, as whole
// vectors. The second value is computed ahead of the first store.
bool Widener::WidenStorePair(const Stmt& even, const Stmt& odd) {
  if (even.kind != Stmt::Kind::kStore || odd.kind != Stmt::Kind::kStore ||
      even.value->type != odd.value->type)
    return false;
  const int size = SizeOf(even.value->type);
  // A contiguous load that met the even store in one lane would meet it across
  // two others, and lanes share no memory.
  const auto may_be_stored = [&](const Expr& part) {
    return ReadsMemory(part) &&
           (StrideOf(part.args[0], loop_.variable, varying_) != size ||
            lanes_ < 4 || Any(odd.value, IsLazy));
  };
  if (size < 4 || Any(odd.value, may_be_stored) ||
      Any(odd.address, ReadsMemory) ||
      StrideOf(even.address, loop_.variable, varying_) != 2 * size ||
      DistanceBetween(even.address, odd.address) != size)
    return false;
  const ExprPtr evens = Hold(Vector(even.value, nullptr));
  const ExprPtr odds = Hold(Vector(odd.value, nullptr));
  for (const int first : {0, lanes_ / 2}) {
    std::vector<int> picks(lanes_);
    for (int i = 0; i < lanes_; ++i)
      picks[i] = first + (i / 2) + (i % 2 * lanes_);
    Emit(Store(InLane(even.address, first), Shuffle(evens, odds, picks), {}));
  }
  return true;
}

bool Widener::CanMask(Type type) const {
  const int widest = kernel_.target.vector_bytes;
  const int bytes = lanes_ * SizeOf(type);
  return bytes >= 16 && bytes <= widest &&
         (widest == 64 || (widest == 32 && SizeOf(type) >= 4));
}

// Indexing the vector itself would keep its variable in memory throughout.
const Variable* Widener::Spill(const ExprPtr& vector) {
  const Variable* array = program_.AddArray(vector->type, lanes_, "lanes");
  Emit(Declare(array));
  Emit(SetElement(array, Index(0), vector));
  return array;
}

ExprPtr Widener::InLane(const ExprPtr& expr, const ExprPtr& lane,
                        Spills& spills) {
  return Replace(expr, [&](const Expr& part) -> ExprPtr {
    if (part.variable == loop_.variable) return first_ + lane;
    if (part.kind != Expr::Kind::kVariable || !varying_.contains(part.variable))
      return nullptr;
    const Variable*& array = spills[part.variable];
    if (array == nullptr) array = Spill(Read(VectorOf(part.variable)));
    return Cast(part.type, Element(array, lane));
  });
}

ExprPtr Widener::InLane(const ExprPtr& affine, int lane) const {
  return Substitute(affine, loop_.variable, first_ + Index(lane));
}

void Widener::EachLane(const ExprPtr& mask, LoopKind kind,
                       const ForLane<Stmt>& code) {
  const Variable* lane = program_.AddTemporary(Type::kI64, "l");
  Stmt stmt = code(Read(lane));
  if (mask)
    stmt = If(Element(Spill(mask), Read(lane)), ListOf(std::move(stmt)));
  Emit(For(lane, Index(0), Index(lanes_), ListOf(std::move(stmt)), kind));
}

ExprPtr Widener::ByLane(Type type, const ExprPtr& mask,
                        const ForLane<ExprPtr>& value) {
  const Variable* array = program_.AddArray(LaneType(type), lanes_, "lanes");
  Emit(mask ? DeclareZeroed(array) : Declare(array));
  EachLane(mask, LoopKind::kRolled, [&](const ExprPtr& lane) {
    return SetElement(array, lane, Cast(array->type, value(lane)));
  });
  return VectorLoad(array->type, ElementAddress(array, Index(0)), lanes_);
}

}  // namespace sluice::analyzer
