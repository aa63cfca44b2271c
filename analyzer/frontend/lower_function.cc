// A function as a whole: what may be done with it, its parameters and result,
// and the code that runs before its body.
#include <algorithm>
#include <utility>

#include "analyzer/frontend/cxx_names.h"
#include "analyzer/frontend/lowering.h"
#include "analyzer/frontend/operators.h"
#include "analyzer/ir/library.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"

namespace sluice::analyzer {
namespace {

using llvm::dyn_cast;

// Attributes that change nothing about what a call does.
bool IsInert(const clang::Attr* attribute) {
  return llvm::isa<
      clang::AlwaysInlineAttr, clang::NoInlineAttr, clang::HotAttr,
      clang::ColdAttr, clang::UnusedAttr, clang::UsedAttr, clang::ConstAttr,
      clang::PureAttr, clang::NonNullAttr, clang::NoThrowAttr,
      clang::VisibilityAttr, clang::FlattenAttr, clang::WarnUnusedResultAttr,
      clang::DeprecatedAttr, clang::AlignedAttr, clang::StrictFPAttr,
      clang::OverrideAttr, clang::FinalAttr, clang::AbiTagAttr,
      clang::ArtificialAttr, clang::NoDebugAttr, clang::ReturnsNonNullAttr,
      clang::LifetimeBoundAttr, clang::ExcludeFromExplicitInstantiationAttr>(
      attribute);
}

// GCC heeds an attribute that follows the definition, which Clang drops.
bool MayBeWeak(const clang::FunctionDecl& function, const HostFacts& host) {
  const auto is_late = [&](const clang::FunctionDecl* each) {
    return each->getPreviousDecl() == &function && !each->isLocalExternDecl() &&
           each->getFriendObjectKind() == clang::Decl::FOK_None;
  };
  return function.isWeak() ||
         (function.isExternallyVisible() && !function.isInlined() &&
          !function.isTemplateInstantiation() &&
          (host.has_weak_directive ||
           llvm::any_of(function.redecls(), is_late)));
}

// Whether nothing in the definition is tied to its name or to being the only
// one.
bool CanCopy(const clang::FunctionDecl& function) {
  bool can =
      function.getLocation().isFileID() && function.getBeginLoc().isFileID() &&
      !function.hasAttrs() &&
      function.hasWrittenPrototype() ==
          function.getFirstDecl()->hasWrittenPrototype() &&
      function.getStorageClass() ==
          (function.isExternallyVisible() ? clang::SC_None : clang::SC_Static);
  // A type that the signature defines would be defined twice.
  const clang::TagDecl* tag =
      function.getReturnType()->getPointeeOrArrayElementType()->getAsTagDecl();
  can &= tag == nullptr ||
         !function.getASTContext().getSourceManager().isPointWithin(
             tag->getLocation(), function.getBeginLoc(), function.getEndLoc());
  for (const auto* variable : LocalsIn<clang::VarDecl>(function.getBody())) {
    can &= !variable->isStaticLocal() ||
           variable->getType().isConstant(function.getASTContext());
  }
  return can && !AnyIn(function.getBody(),
                       llvm::IsaPred<clang::PredefinedExpr,
                                     clang::SourceLocExpr, clang::AsmStmt>);
}

}  // namespace

Function Lowering::Lower(const clang::FunctionDecl& declaration) {
  declaration_ = &declaration;
  if (cxx_ != nullptr) result_variable_ = ResultVariableOf(declaration);
  function_.name = cxx_ != nullptr ? DisplayName(declaration)
                                   : declaration.getNameAsString();
  function_.unit = unit_;
  function_.location = sources_.Locate(declaration.getLocation());
  function_.is_static = !declaration.isExternallyVisible();
  function_.is_interposable = host_.allows_interposition &&
                              context_.GetGVALinkageForFunction(&declaration) ==
                                  clang::GVA_StrongExternal;
  function_.link_name =
      Program::LinkName(function_.name, unit_, function_.is_static);
  function_.is_transparent =
      !declaration.isVariadic() && !MayBeWeak(declaration, host_) &&
      std::all_of(declaration.attr_begin(), declaration.attr_end(), IsInert);
  function_.may_run_ahead =
      (function_.is_static || !declaration.isInlined() || cxx_ != nullptr) &&
      !declaration.hasAttr<clang::PureAttr>() &&
      !declaration.hasAttr<clang::ConstAttr>();
  for (const clang::Decl* local : declaration.decls()) {
    if (const auto* named = dyn_cast<clang::NamedDecl>(local)) {
      declared_[named->getNameAsString()].insert(named);
    }
  }
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    declared_[parameter->getNameAsString()].insert(parameter);
  }
  VisitTree(declaration.getBody(), [&](const clang::Stmt& stmt) {
    if (IsSourceLoop(stmt)) {
      loop_indexes_[&stmt] = static_cast<int>(program_.loops.size());
      program_.loops.push_back(
          {Locate(stmt), function_.name, LinesOf(stmt).second});
    }
    if (const clang::FunctionDecl* callee = CalleeOf(stmt)) {
      llvm::StringRef name = NameOf(callee);
      name.consume_front("__builtin_");
      function_.is_structured &= EffectOf(name) != Effect::kReturnsTwice;
      function_.may_run_ahead &= EffectOf(name) != Effect::kStackAllocation;
    }
    function_.is_structured &=
        !llvm::isa<clang::LabelStmt, clang::CXXTryStmt>(stmt);
  });
  const auto kept = host_.source.directives.find(
      sources_.PathOf(declaration.getBody()->getBeginLoc()));
  if (kept != host_.source.directives.end()) {
    const auto [first, last] = LinesOf(*declaration.getBody());
    directives_.insert(kept->second.lower_bound(first),
                       kept->second.upper_bound(last));
    function_.is_structured &= directives_.empty();
  }
  function_.prologue = Collect([&] {
    FullExpression([&] { LowerSignature(declaration); });
    if (const auto* made = dyn_cast<clang::CXXConstructorDecl>(&declaration)) {
      LowerInitialisers(*made);
    }
  });
  function_.body = LowerStatement(*declaration.getBody());
  const auto whole = sources_.Text(declaration.getSourceRange(), false);
  const auto name = sources_.Text(declaration.getLocation(), false);
  if (whole && name && function_.is_transparent && function_.is_structured &&
      cxx_ == nullptr && CanCopy(declaration)) {
    function_.copyable = {*whole, *name};
  }
  return std::move(function_);
}

void Lowering::LowerSignature(const clang::FunctionDecl& declaration) {
  clang::QualType result = declaration.getReturnType();
  if (cxx_ != nullptr) LowerCxxSignature(declaration);
  if (result->isReferenceType()) result = context_.VoidPtrTy;
  for (const Leaf& leaf : LeavesOf(result)) {
    function_.result_types.push_back(leaf.type);
  }
  function_.is_transparent &=
      result->isVoidType() || result_ || !function_.result_types.empty();
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    const clang::QualType type = parameter->getType();
    if (type->isReferenceType() || IsClass(type)) {
      function_.parameters.push_back(DeclareReference(*parameter));
      // Its caller does not wait for the end of a class passed by value.
      function_.may_be_announced &= !IsClass(type);
      continue;
    }
    CaptureBounds(parameter->getOriginalType());
    const Place place = DeclareLocal(*parameter);
    if (parameter->isKNRPromoted() && place.registers.size() == 1) {
      // An old-style definition receives a double or an int, and narrows it.
      const Variable* own = place.registers[0];
      const Variable* wide =
          program_.AddTemporary(IsFloat(own->type) ? Type::kF64 : Type::kI32);
      function_.parameters.push_back(wide);
      Emit(Assign(own, Convert(Read(wide), type)));
      continue;
    }
    for (const Variable* leaf : place.registers) {
      function_.parameters.push_back(leaf);
    }
    if (!place.address) continue;
    function_.parameter_objects.push_back(place.address->variable);
    Emit(Declare(place.address->variable, SizeExpr(type)));
    const Values incoming = Temporaries(type);
    function_.is_transparent &= !incoming.empty();
    for (const ExprPtr& leaf : incoming) {
      function_.parameters.push_back(leaf->variable);
    }
    WritePlace(place, type, incoming, function_.location);
  }
}

void Lowering::LowerCxxSignature(const clang::FunctionDecl& declaration) {
  const clang::QualType result = declaration.getReturnType();
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&declaration);
  const bool is_lambda = method != nullptr && method->getParent()->isLambda();
  function_.is_transparent &= !PassesStructsToC(declaration) &&
                              !llvm::isa<clang::CXXDestructorDecl>(declaration);
  function_.may_run_ahead &= !is_lambda;
  if (IsClass(result)) {
    function_.constructs = true;
    result_ = Read(function_.parameters.emplace_back(
        program_.AddTemporary(Type::kPointer)));
  }
  if (method == nullptr || !method->isImplicitObjectMemberFunction()) return;
  const Variable* self = function_.parameters.emplace_back(
      is_lambda ? program_.AddTemporary(Type::kPointer) : AddThis());
  if (is_lambda) {
    BindCaptures(*method->getParent(), Read(self));
  } else {
    this_ = Read(self);
  }
}

const Variable* Lowering::AddThis() {
  return program_.AddVariable({.name = "this", .is_cxx = true});
}

void Lowering::BindCaptures(const clang::CXXRecordDecl& closure,
                            const ExprPtr& address) {
  auto field = closure.field_begin();
  for (const clang::LambdaCapture& capture : closure.captures()) {
    const clang::FieldDecl& holder = **field++;
    if (capture.capturesVLAType()) {
      function_.is_transparent = false;
      continue;
    }
    ExprPtr target = FieldAddress(address, holder);
    if (holder.getType()->isReferenceType() ||
        capture.getCaptureKind() == clang::LCK_This) {
      target = Load(Type::kPointer, target, function_.location);
    }
    if (capture.capturesThis()) {
      this_ = Read(AddThis());
      Emit(Declare(this_->variable));
      Emit(Assign(this_->variable, target));
    } else {
      Bind(*capture.getCapturedVar(), target);
    }
  }
}

void Lowering::LowerInitialisers(const clang::CXXConstructorDecl& constructor) {
  const clang::CXXRecordDecl& record = *constructor.getParent();
  function_.constructs = true;
  function_.may_be_announced = false;
  // It also stores pointers to tables, or depends on who derives from it.
  if (record.isDynamicClass()) {
    return Emit(Opaque("a class with virtual functions", function_.location));
  }
  for (const clang::CXXCtorInitializer* part : constructor.inits()) {
    const clang::Expr& value = *part->getInit();
    const clang::FieldDecl* field = part->getMember();
    FullExpression([&] {
      if (field != nullptr) {
        ConstructField(this_, *field, value);
      } else if (part->isBaseInitializer()) {
        const clang::QualType base(part->getBaseClass(), 0);
        Construct(Offset(this_, BaseOffset(record, base)), value);
      } else if (part->isDelegatingInitializer()) {
        Construct(this_, value);
      } else {
        OpaqueValues(value, "an initialiser that is not understood");
      }
    });
  }
}

}  // namespace sluice::analyzer
