#include "analyzer/report/walk.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "analyzer/analysis/cost.h"
#include "analyzer/report/bounds.h"
#include "analyzer/report/symbolic_state.h"

namespace sluice::analyzer {
namespace {

using Kind = Stmt::Kind;
using Step = Report::Step;

// Calls are followed this deep, and for this many statements.
constexpr size_t kMaxCallDepth = 8;
constexpr int kMaxStatements = 200'000;

// Marks the name of an object that lives only as long as a call.
constexpr char kLocalMark[] = "()::";

enum class Flow : uint8_t { kNext, kBreak, kContinue, kReturn };

class Walker {
 public:
  Walker(const Function& function, LoopTable& table,
         const std::map<std::string, int64_t>& bindings, bool unrolls)
      : table_(table),
        state_(bindings, unrolls, table.program().units[function.unit].is_cxx),
        unrolls_(unrolls),
        budget_(unrolls ? kMaxUnrolledStatements : kMaxStatements),
        frames_({{&function}}) {}

  WalkResult Run() {
    const Function& function = Current();
    for (const Variable* parameter : function.parameters)
      state_.Assign(parameter, state_.Evaluate(Read(parameter)), "");
    Walk(Only(function.body));
    for (Event& event : events_) {
      for (auto& touch : event.touches)
        touch.extent.buffer = state_.FinalName(touch.extent.buffer);
      for (std::set<std::string>* names :
           {&event.step.reads, &event.step.writes}) {
        for (const std::string& buffer : std::exchange(*names, {})) {
          std::string name = state_.FinalName(buffer);
          // The standard library's parameters live only as long as a call too.
          if (unrolls_ ||
              (!absl::StrContains(name, kLocalMark) && !name.starts_with("__")))
            names->insert(std::move(name));
        }
      }
    }
    std::erase_if(events_, [](const Event& event) {
      return event.step.reads.empty() && event.step.writes.empty();
    });
    return {events_, IsOverBudget(), missing_, state_.used_bindings()};
  }

 private:
  struct Frame {
    const Function* function;
    std::optional<std::vector<AbstractValue>> results;
    // Whether it has stored an integer or a pointer.
    bool stores = false;
  };

  const Function& Current() const { return *frames_.back().function; }
  bool IsOverBudget() const {
    return budget_ < 0 || events_.size() > kMaxExecutions;
  }
  bool IsOutermost() const { return frames_.size() == 1; }
  std::string Scope() const {
    return IsOutermost() ? "" : Current().name + kLocalMark;
  }

  Flow Walk(StmtSpan stmts) {
    for (const Stmt& stmt : stmts) {
      if (--budget_ < 0 && (unrolls_ || !IsOutermost())) return Flow::kReturn;
      if (const Flow flow = Take(stmt); flow != Flow::kNext) return flow;
    }
    return Flow::kNext;
  }

  Flow Take(const Stmt& stmt) {
    switch (stmt.kind) {
      case Kind::kAssign:
        if (Follows(stmt.variable->type))
          state_.Assign(stmt.variable, state_.Evaluate(stmt.value), Scope());
        break;
      case Kind::kDeclare:
        if (stmt.size && !IsOutermost()) {
          state_.Declare(stmt.variable, Scope() + stmt.variable->name);
        }
        break;
      case Kind::kStore:
        frames_.back().stores |= !IsFloat(stmt.value->type);
        if (Follows(stmt.value->type)) {
          state_.Store(state_.Evaluate(stmt.address),
                       state_.Evaluate(stmt.value), uncertain_depth_ == 0);
        }
        break;
      case Kind::kCopy:
      case Kind::kFill:
        if (stmt.role != Stmt::Role::kFootprint) Move(stmt);
        break;
      case Kind::kIf:
        return Branch(stmt);
      case Kind::kBlock:
        return LoopOf(stmt) != nullptr ? Repeat(stmt) : Walk(stmt.body);
      case Kind::kBreak:
        return Flow::kBreak;
      case Kind::kContinue:
        return Flow::kContinue;
      case Kind::kReturn:
        return Return(stmt);
      case Kind::kCall:
        Call(stmt);
        break;
      default:
        WalkRepeatedly(stmt.body);
        Forget(Only(stmt));
    }
    return Flow::kNext;
  }

  // Only unrolling needs integers, and large structs have hundreds.
  bool Follows(Type type) const {
    return type == Type::kPointer || (unrolls_ && !IsFloat(type));
  }

  // Of the variables that outlive the statements. An opaque one, such as a
  // printf, may set all that it names, but hardly ever does.
  VariableSet Changed(StmtSpan stmts) const {
    VariableSet changed;
    VariableSet declared;
    Visit(stmts, [&](const Stmt& stmt) {
      if (stmt.variable != nullptr && Follows(stmt.variable->type) &&
          !declared.contains(stmt.variable)) {
        (stmt.kind == Kind::kDeclare ? declared : changed)
            .insert(stmt.variable);
      }
      for (const Variable* result : stmt.results) {
        if (Follows(result->type) &&
            (stmt.kind == Kind::kCall || result->name.empty()))
          changed.insert(result);
      }
    });
    return changed;
  }

  void Forget(StmtSpan stmts) {
    for (const Variable* variable : Changed(stmts)) state_.Forget(variable);
  }

  // Walks code that may run any number of times.
  void WalkRepeatedly(StmtSpan stmts) {
    Forget(stmts);
    ++uncertain_depth_;
    for (const Stmt& stmt : stmts) Walk(Only(stmt));
    --uncertain_depth_;
    Forget(stmts);
  }

  Flow Branch(const Stmt& stmt) {
    const AbstractValue test = state_.Evaluate(stmt.value);
    // A function's own steps are all shown, whatever is known of its
    // conditions.
    if (test.number && test.buffers.empty() && (unrolls_ || !IsOutermost())) {
      return Walk(*test.number != 0 ? stmt.body : stmt.other);
    }
    std::map<const Variable*, AbstractValue> others;
    for (const Variable* variable : Changed(Only(stmt)))
      others[variable] = state_.Evaluate(Read(variable));
    ++uncertain_depth_;
    const Flow then = Walk(stmt.body);
    for (auto& [variable, other] : others) {
      state_.Set(variable,
                 std::exchange(other, state_.Evaluate(Read(variable))));
    }
    const Flow otherwise = Walk(stmt.other);
    --uncertain_depth_;
    for (const auto& [variable, other] : others) {
      if (then != Flow::kNext) break;
      state_.Set(variable, otherwise != Flow::kNext
                               ? other
                               : Join(other, state_.Evaluate(Read(variable))));
    }
    return then == otherwise ? then : Flow::kNext;
  }

  Flow Return(const Stmt& stmt) {
    std::vector<AbstractValue> values;
    auto& results = frames_.back().results;
    for (const ExprPtr& arg : stmt.args) {
      const AbstractValue value = state_.Evaluate(arg);
      const bool is_second = results && results->size() == stmt.args.size();
      values.push_back(is_second ? Join(value, (*results)[values.size()])
                                 : value);
    }
    results = std::move(values);
    // Code after a label may still be reached.
    return Current().is_structured ? Flow::kReturn : Flow::kNext;
  }

  void Call(const Stmt& call) {
    const Function* callee = table_.program().FindFunction(call.name);
    std::vector<AbstractValue> args;
    args.reserve(call.args.size());
    for (const ExprPtr& arg : call.args)
      args.push_back(Follows(arg->type) ? state_.Evaluate(arg)
                                        : AbstractValue{});
    std::vector<AbstractValue> results;
    if (callee == nullptr || frames_.size() > kMaxCallDepth || budget_ < 0 ||
        callee->parameters.size() != args.size() ||
        std::ranges::count(frames_, callee, &Frame::function) > 0) {
      for (const AbstractValue& arg : args) state_.Overwrite(arg);
    } else {
      const size_t first = events_.size();
      frames_.push_back({callee});
      const std::string scope = Scope();
      for (size_t i = 0; i < args.size(); ++i) {
        if (Follows(callee->parameters[i]->type))
          state_.Assign(callee->parameters[i], std::move(args[i]), scope);
      }
      Walk(callee->prologue);
      Walk(Only(callee->body));
      results = frames_.back().results.value_or(results);
      // A helper that moves a cursor and returns a pointer carves an arena.
      // Without offsets, only new names keep its pieces apart.
      for (AbstractValue& result : results) {
        if (!unrolls_ && frames_.back().stores && state_.IsNamed(result))
          result = {};
      }
      frames_.pop_back();
      if (!unrolls_)
        Collapse(first, {Step::Kind::kCall, call.location.line, callee->name});
    }
    results.resize(call.results.size());
    for (size_t i = 0; i < results.size(); ++i)
      state_.Assign(call.results[i], results[i], Scope());
  }

  // Replaces the events from `first` on by one step.
  void Collapse(size_t first, Step step) {
    for (size_t i = first; i < events_.size(); ++i) {
      step.reads.merge(events_[i].step.reads);
      step.writes.merge(events_[i].step.writes);
    }
    events_.resize(first);

    Add({std::move(step)});
  }

  void Add(Event event) {
    event.function = &Current();
    for (const auto& [extent, is_placed] : event.touches) {
      (extent.writes ? event.step.writes : event.step.reads)
          .insert(extent.buffer);
    }
    if (!event.step.reads.empty() || !event.step.writes.empty())
      events_.push_back(std::move(event));
  }

  // `bytes` are the offsets of the first and the last.
  static void Touch(const AbstractValue& base,
                    std::optional<std::pair<int64_t, int64_t>> bytes,
                    bool writes, Event& event) {
    const auto [first, last] = bytes.value_or(std::pair(0, 0));
    int64_t begin = 0;
    int64_t end = 0;
    if (last < first ||
        __builtin_add_overflow(base.number.value_or(0), first, &begin) ||
        __builtin_add_overflow(base.number.value_or(0), last + 1, &end)) {
      return;
    }
    for (const std::string& buffer : base.buffers) {
      event.touches.push_back(
          {{buffer.empty() ? "an unnamed object" : buffer, begin, end, writes},
           bytes && base.number});
    }
  }

  void Move(const Stmt& stmt) {
    const AbstractValue size = state_.Evaluate(stmt.size);
    const bool copies = stmt.kind == Kind::kCopy;
    Event event = {{Step::Kind::kSerial, stmt.location.line,
                    copies ? "memcpy" : "memset"}};
    std::optional<std::pair<int64_t, int64_t>> bytes;
    if (size.number > 0) bytes.emplace(0, *size.number - 1);
    event.work =
        static_cast<double>(std::max<int64_t>(size.number.value_or(0), 0)) /
        sizeof(double);
    const AbstractValue target = state_.Evaluate(stmt.address);
    if (copies) Touch(state_.Evaluate(stmt.value), bytes, false, event);
    Touch(target, bytes, true, event);
    state_.Overwrite(target);
    // An initialiser clears a declared object first.
    if (copies || stmt.address->kind != Expr::Kind::kAddress)
      Add(std::move(event));
  }

  // A scratch buffer's copies are shown as the buffer itself.
  void Enter(const Region& region, std::span<const Slice> slices, int line) {
    for (const Symbol& symbol : region.symbols) {
      if (symbol.definition)
        state_.Set(symbol.expr->variable, state_.Evaluate(symbol.definition));
    }
    for (const Slice& slice : slices) {
      const Symbol& base = region.symbols[slice.base];
      const std::string name = IsSourceName(base.name)
                                   ? base.name
                                   : absl::StrCat("the terms of line ", line);
      state_.Set(base.expr->variable,
                 slice.scratch
                     ? state_.Evaluate(region.symbols[slice.scratch->base].expr)
                     : AbstractValue{0, {Scope() + name}});
      if (slice.stride_symbol < 0) continue;
      state_.Set(region.symbols[slice.stride_symbol].expr->variable,
                 slice.bytes && !slice.scratch ? state_.Evaluate(slice.bytes)
                                               : AbstractValue{0});
    }
  }

  // The parameters that are known, pointers by their offsets.
  std::map<int, int64_t> Values(const Region& region) {
    std::map<int, int64_t> values;
    for (int index = 0; index < static_cast<int>(region.symbols.size());
         ++index) {
      const Symbol& symbol = region.symbols[index];
      if (symbol.kind != Symbol::Kind::kParameter) continue;
      const AbstractValue value = state_.Evaluate(symbol.expr);
      if (value.number) values[index] = *value.number;
    }
    return values;
  }

  AbstractValue BaseOf(const Region& region, const Access& access) {
    if (access.base < 0) return {std::nullopt, {region.NameOf(access)}};
    const Symbol& base = region.symbols[access.base];
    if (access.row >= 0) {
      AbstractValue rows;
      for (const std::string& table :
           BaseOf(region, region.accesses[region.symbols[access.row].source])
               .buffers)
        rows.buffers.insert(table + "[...]");
      return rows;
    }
    AbstractValue known = state_.Evaluate(base.expr);
    if (base.kind != Symbol::Kind::kParameter && !region.IsSlice(access)) {
      const Stmt* choice = Find(region.body, [&](const Stmt& stmt) {
        return stmt.kind == Kind::kAssign &&
               stmt.variable == base.expr->variable;
      });
      if (choice != nullptr) known = state_.Evaluate(choice->value);
      known.number.reset();
    }
    // A null pointer reaches nothing.
    return known.buffers.empty() && (!known.number || IsOutermost())
               ? AbstractValue{std::nullopt, {region.NameOf(access)}}
               : known;
  }

  void AddNest(const Region& region, StmtSpan nest, Step step) {
    const std::map<int, int64_t> values = Values(region);
    Bounder bounder(region, values);
    const bool is_op = step.kind == Step::Kind::kOp;
    Event event = {std::move(step)};
    for (const int index : AccessesIn(nest)) {
      const Access& access = region.accesses[index];
      if (region.IsPrivate(access)) continue;
      std::optional<std::pair<int64_t, int64_t>> bytes;
      const auto bounds =
          unrolls_ ? bounder.OfBytes(access, access.offset) : std::nullopt;
      if (bounds && bounds->least.AsConstant() && bounds->most.AsConstant()) {
        bytes.emplace(*bounds->least.AsConstant(), *bounds->most.AsConstant());
      } else if (bounds && is_op) {
        NoteMissing(
            state_.Evaluate(region.ToExpr(bounds->most - bounds->least)));
      }
      const AbstractValue base = BaseOf(region, access);

      Touch(base, bytes, access.writes, event);
      if (access.writes && access.type == Type::kPointer)
        state_.Overwrite(base);
    }
    if (unrolls_) {
      const AbstractValue work = state_.Evaluate(
          Replace(WorkExpr(region, nest), [&](const Expr& part) {
            const auto known = values.find(region.SymbolOf(part.variable));
            return known == values.end() ? nullptr
                                         : Integer(Type::kI64, known->second);
          }));
      if (is_op) NoteMissing(work);
      event.work = work.number ? static_cast<double>(*work.number)
                               : TypicalWork(region, nest);
    }
    Add(std::move(event));
  }

  void NoteMissing(const AbstractValue& value) {
    missing_.insert(value.missing.begin(), value.missing.end());
  }

  void Leave(const Stmt& block, const Region& region) {
    Forget(Only(block));
    for (const auto& [variable, value] : region.results)
      state_.Set(variable, state_.Evaluate(value));
  }

  bool ReachesOp(StmtSpan stmts) {
    return Any(stmts, [&](const Stmt& stmt) {
      if (LoopOf(stmt) != nullptr) return table_.PlanOf(stmt) != nullptr;
      const Function* callee = stmt.kind == Kind::kCall
                                   ? table_.program().FindFunction(stmt.name)
                                   : nullptr;
      if (callee == nullptr) return false;
      if (reaches_op_.emplace(callee, false).second)
        reaches_op_[callee] = ReachesOp(Only(callee->body));
      return reaches_op_[callee];
    });
  }

  Flow Repeat(const Stmt& block) {
    const Stmt& loop = *LoopOf(block);
    if (const Plan* plan = table_.PlanOf(block)) {
      const Region& region = plan->analysis->region;
      Enter(region, plan->slices, loop.location.line);
      for (const Op& op : plan->ops) {
        Step step = {Step::Kind::kOp, loop.location.line, NameOf(op.kind)};
        for (const Op::Dimension& dimension : op.dimensions) {
          if (dimension.key >= 0)
            step.split.push_back(region.Spell(Polynomial::Of(dimension.key)));
          if (dimension.loop < 0) continue;
          const std::string& counter = region.loops[dimension.loop].name;
          step.split.push_back(IsSourceName(counter) ? counter : "elements");
        }
        if (IsOutermost())
          step.guards = DescribeGuards(plan->analysis->dependences);
        AddNest(region, Only(op.nest), std::move(step));
      }
      Leave(block, region);
      return Flow::kNext;
    }
    const bool holds_op = ReachesOp(Only(loop));
    const LoopAnalysis* analysis =
        holds_op ? nullptr : table_.Of(block, Current()).analysis.get();
    if (analysis != nullptr) {
      Enter(analysis->region, {}, loop.location.line);
      AddNest(analysis->region, analysis->region.body,
              {Step::Kind::kSerial, loop.location.line, "loop"});
      Leave(block, analysis->region);
      return Flow::kNext;
    }
    Walk(StmtSpan(block.body).first(block.body.size() - 1));
    if (unrolls_ && holds_op) {
      if (const std::optional<Flow> flow = Unroll(loop)) return *flow;
    }
    Forget(Only(loop));
    for (const Stmts* part : {&loop.head, &loop.body}) WalkRepeatedly(*part);
    return Flow::kNext;
  }

  // Absent if the data decide when the loop ends.
  std::optional<Flow> Unroll(const Stmt& loop) {
    const bool is_endless =
        loop.value->kind == Expr::Kind::kInteger && loop.value->integer != 0;
    for (bool tests = loop.tests_first; !is_endless; tests = true) {
      if (IsOverBudget()) return Flow::kReturn;
      if (tests) {
        Walk(loop.head);
        const AbstractValue test = state_.Evaluate(loop.value);
        NoteMissing(test);
        if (!test.number || !test.buffers.empty()) break;
        if (*test.number == 0) return Flow::kNext;
      }
      const Flow flow = Walk(loop.body);
      if (flow == Flow::kBreak) return Flow::kNext;
      if (flow == Flow::kReturn) return flow;
      Walk(loop.other);
    }
    return std::nullopt;
  }

  LoopTable& table_;
  SymbolicState state_;
  const bool unrolls_;
  int budget_;
  // How many of the constructs around this point may not run.
  int uncertain_depth_ = 0;
  std::vector<Frame> frames_;
  std::vector<Event> events_;
  std::set<std::string> missing_;
  std::map<const Function*, bool> reaches_op_;
};

}  // namespace

WalkResult WalkFunction(const Function& function, LoopTable& table,
                        const std::map<std::string, int64_t>& bindings,
                        bool unrolls) {
  return Walker(function, table, bindings, unrolls).Run();
}

}  // namespace sluice::analyzer
