#include "analyzer/frontend/folding.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "analyzer/frontend/cxx_library.h"
#include "analyzer/frontend/math_values.h"
#include "analyzer/frontend/usage.h"

namespace sluice::analyzer {
namespace {

using Fate = Folding::Outcome::Kind;

bool Defines(const HostView* host, const char* macro, bool by_default) {
  return host == nullptr ? by_default : host->predefined.contains(macro);
}

// Whether the last of the flags that start with -fNAME or -fno-NAME is on.
bool HasOption(const std::vector<std::string>& flags, const std::string& name) {
  bool is_on = false;
  for (const std::string& flag : flags) {
    if (flag == "-f" + name || flag.starts_with("-f" + name + "="))
      is_on = true;
    if (flag == "-fno-" + name) is_on = false;
  }
  return is_on;
}

bool IsPower(const MathFunction& function) {
  return function.name.starts_with("pow");
}

// The function that sincos computes beside this one, or nothing.
std::string PartnerOf(const MathFunction& function) {
  static const std::map<std::string, std::string> kPartners = {
      {"sin", "cos"}, {"cos", "sin"}, {"sinf", "cosf"}, {"cosf", "sinf"}};
  const auto found = kPartners.find(function.name);
  return found == kPartners.end() ? "" : found->second;
}

// Clang may compute a result and still make the call, for errno's sake. Only
// these does it compute under -fno-math-errno too, where the call then goes.
bool ShowsClangsFolding(const MathFunction& function) {
  static const std::set<std::string> kNames = {"exp",   "exp2", "log", "log2",
                                               "log10", "pow",  "sin", "cos"};
  const std::string& name = function.name;
  return kNames.contains(name) ||
         kNames.contains(name.substr(0, name.size() - 1));
}

}  // namespace

Folding::Folding(const clang::ASTContext& context, const SourceMap& sources,
                 const UnitSource& source, const HostView* host,
                 bool has_hidden_code)
    : context_(context),
      sources_(sources),
      source_(source),
      is_clang_(Defines(host, "__clang__", false)),
      optimises_(Defines(host, "__OPTIMIZE__", true) ||
                 sources.sets_optimisation()),
      inlines_(!Defines(host, "__NO_INLINE__", false) &&
               !sources.sets_optimisation()),
      has_hidden_code_(has_hidden_code),
      constants_(context, HasOption(source.flags, "lto")) {}

std::optional<double> Folding::Literal(const clang::Expr& expr) const {
  const auto is_unknown = [&](const clang::Stmt& part) {
    const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(&part);
    return llvm::isa<clang::CallExpr>(part) ||
           (!inlines_ && name != nullptr &&
            !llvm::isa<clang::EnumConstantDecl>(name->getDecl()));
  };
  if (AnyIn(&expr, is_unknown)) return std::nullopt;
  return NumberOf(expr, context_);
}

std::optional<Folding::Outcome> Folding::ByLiterals(
    const clang::CallExpr& call, const MathFunction& function) const {
  // An overload in <cmath> sees the literals only if it is inlined.
  if (IsStandard(*call.getDirectCallee()) && !inlines_) return std::nullopt;
  const std::optional<double> first = Literal(*call.getArg(0));
  const std::optional<double> last =
      Literal(*call.getArg(call.getNumArgs() - 1));
  if (first && last && !is_clang_ &&
      !HasOption(source_.flags, "rounding-math")) {
    // GCC leaves a result that is out of range to libm.
    const double value = RoundedValue(function, *first, *last);
    const bool is_float = call.getType()->isFloat32Type();
    if (std::isfinite(value) &&
        std::abs(value) >= (is_float ? FLT_MIN : DBL_MIN)) {
      return Outcome{Fate::kConstant, value};
    }
  }
  if (!IsPower(function) || first || !last || sources_.sets_optimisation() ||
      !source_.replaced_powers.contains(*last)) {
    return std::nullopt;
  }
  if (*last == 2) return Outcome{Fate::kSquare};
  return *last == -1 ? std::optional(Outcome{Fate::kReciprocal}) : std::nullopt;
}

bool Folding::Differs(const MathFunction& function, double a, double b) const {
  const double own =
      is_clang_ ? NarrowedValue(function, a, b) : RoundedValue(function, a, b);
  return std::isfinite(own) && own != LibraryValue(function, a, b);
}

Folding::Risk Folding::RiskOf(const clang::CallExpr& call,
                              const MathFunction& function) {
  const auto find = [&](const clang::Expr& argument) {
    Constants found = constants_.Find(argument);
    found.is_open |= has_hidden_code_ && !Literal(argument);
    return found;
  };
  const Constants first = find(*call.getArg(0));
  const Constants last =
      call.getNumArgs() > 1 ? find(*call.getArg(1)) : Constants{{{0, false}}};
  Risk risk;
  Doubt::Kind kind = Doubt::Kind::kComputation;
  const auto add = [&](bool is_partial) {
    risk.kind = risk.kind.value_or(kind);
    risk.is_partial |= is_partial && optimises_;
  };
  const bool is_libms = is_clang_ && call.getType()->isDoubleType();
  if (!is_libms && !first.empty() && !last.empty() &&
      (first.is_open || last.is_open))
    add(false);
  for (const auto& [a, a_is_partial] : first.numbers) {
    for (const auto& [b, b_is_partial] : last.numbers) {
      if (Differs(function, a, b)) add(a_is_partial || b_is_partial);
    }
  }
  risk.is_partial |=
      risk.kind && is_clang_ && optimises_ && !ShowsClangsFolding(function);
  if (!IsPower(function)) return risk;
  kind = Doubt::Kind::kReplacement;
  if (last.is_open || (is_clang_ && first.is_open)) add(false);
  for (const auto& [exponent, is_partial] : last.numbers) {
    // Clang takes a root if it can show that the base is finite.
    const bool is_root =
        exponent == 0.5 && (is_clang_ || source_.replaced_powers.contains(0.5));
    if (exponent == 2 || exponent == -1 || is_root) add(is_partial);
  }
  for (const auto& [base, is_partial] : first.numbers) {
    // Clang calls exp2 or exp10 for these.
    int exponent = 0;
    if (is_clang_ && base != 1 &&
        (base == 10 || std::frexp(base, &exponent) == 0.5)) {
      add(is_partial);
    }
  }
  return risk;
}

std::vector<Doubt> Folding::Study(
    const std::vector<const clang::FunctionDecl*>& definitions) {
  std::vector<const clang::CallExpr*> calls;
  std::set<std::string> called;
  for (const clang::FunctionDecl* definition : definitions) {
    for (const clang::Stmt* code : CodeOf(*definition)) {
      for (const auto* call : NodesIn<clang::CallExpr>(code)) {
        const MathFunction* function = MathFunctionOf(*call);
        if (function == nullptr || !function->is_approximate ||
            !sources_.IsUserCode(call->getExprLoc())) {
          continue;
        }
        if (const auto outcome = ByLiterals(*call, *function)) {
          outcomes_[call] = *outcome;
        } else {
          calls.push_back(call);
          called.insert(function->name);
        }
      }
    }
  }
  if (calls.empty() || source_.is_inexact) return {};
  for (const clang::FunctionDecl* definition : definitions)
    constants_.Add(*definition);

  // Debug information places a call in a macro where the macro is used.
  const clang::SourceManager& manager = context_.getSourceManager();
  std::map<CallSite, std::set<clang::SourceLocation>> on_line;
  std::map<CallSite, Doubt> doubts;
  for (const clang::CallExpr* call : calls) {
    const MathFunction& function = *MathFunctionOf(*call);
    const clang::SourceLocation at = call->getExprLoc();
    const CallSite site = {sources_.PathOf(at),
                           static_cast<int>(manager.getExpansionLineNumber(at)),
                           function.name};
    on_line[site].insert(at);
    const Risk risk = RiskOf(*call, function);
    if (!risk.kind && !(optimises_ && called.contains(PartnerOf(function))))
      continue;
    Doubt& doubt = doubts.try_emplace(site, Doubt{site}).first->second;
    doubt.kind = std::max(doubt.kind, risk.kind.value_or(doubt.kind));
    if (risk.is_partial || source_.changed_calls.contains(site)) {
      outcomes_[call] = {Fate::kUnknown};
    } else if (source_.paired_calls.contains(site)) {
      outcomes_[call] = {Fate::kPaired};
    }
  }
  std::vector<Doubt> list;
  for (auto& [site, doubt] : doubts) {
    doubt.calls = static_cast<int>(on_line[site].size());
    list.push_back(doubt);
  }
  return list;
}

Folding::Outcome Folding::Of(const clang::CallExpr& call) const {
  const auto found = outcomes_.find(&call);
  return found == outcomes_.end() ? Outcome() : found->second;
}

}  // namespace sluice::analyzer
