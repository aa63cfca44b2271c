// Lowered kernels go to a host compiler as C, and to a device's as OpenCL or
// CUDA. These printers only spell what the passes have left: they decide
// nothing, and throw std::logic_error at a node that they do not know.
#ifndef SLUICE_ANALYZER_EMIT_PRINTER_H_
#define SLUICE_ANALYZER_EMIT_PRINTER_H_

#include <optional>
#include <string>
#include <vector>

#include "analyzer/emit/c_text.h"
#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// Scalar C, which the dialects extend.
class Printer {
 public:
  explicit Printer(CodeWriter& out) : out_(out) {}
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  virtual ~Printer() = default;

  // Declares the registers that the statements use, but for those `defined`.
  void Declare(StmtSpan stmts, const VariableSet& defined);
  void Write(StmtSpan stmts);
  std::string Text(const ExprPtr& expr) const;

 protected:
  // Nothing if scalar C's spelling serves.
  virtual std::optional<std::string> Spell(const Expr& expr) const;
  virtual std::string TypeName(Type type, int lanes) const;
  // What stands ahead of the type of the memory at an address.
  virtual const char* SpaceOf(const Expr& /*address*/) const { return ""; }
  virtual void WriteStmt(const Stmt& stmt);
  virtual void OpenLoop(const Stmt& loop);
  std::string List(const std::vector<ExprPtr>& exprs) const;
  CodeWriter& out() const { return out_; }

 private:
  void WriteDeclaration(const Stmt& stmt);

  CodeWriter& out_;
};

// C with GCC's and Clang's vector types, on the support code of vectors.inc.
class VectorPrinter : public Printer {
 public:
  using Printer::Printer;

 protected:
  std::optional<std::string> Spell(const Expr& expr) const override;
  std::string TypeName(Type type, int lanes) const override;
};

// One source for OpenCL and for CUDA, in the words that the runtime's prelude
// defines for each.
class DevicePrinter final : public Printer {
 public:
  using Printer::Printer;

 private:
  std::optional<std::string> Spell(const Expr& expr) const override;
  const char* SpaceOf(const Expr& address) const override;
};

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_PRINTER_H_
