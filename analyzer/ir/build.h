// The scheduler and the lowering passes make much new code, most of it loops
// and index arithmetic. These are short ways to write that, and the
// constructors of the nodes that only kernels have.
#ifndef SLUICE_ANALYZER_IR_BUILD_H_
#define SLUICE_ANALYZER_IR_BUILD_H_

#include <string>
#include <vector>

#include "analyzer/ir/stmt.h"

namespace sluice::analyzer {

// Arithmetic on 64-bit indexes, or on a pointer and an index.
ExprPtr Index(int64_t value);
ExprPtr operator+(const ExprPtr& a, const ExprPtr& b);
ExprPtr operator-(const ExprPtr& a, const ExprPtr& b);
ExprPtr operator*(const ExprPtr& a, const ExprPtr& b);
ExprPtr operator/(const ExprPtr& a, const ExprPtr& b);
ExprPtr operator%(const ExprPtr& a, const ExprPtr& b);
ExprPtr Min(const ExprPtr& a, const ExprPtr& b);
ExprPtr Max(const ExprPtr& a, const ExprPtr& b);
ExprPtr Less(const ExprPtr& a, const ExprPtr& b);
ExprPtr AtMost(const ExprPtr& a, const ExprPtr& b);
ExprPtr Equal(const ExprPtr& a, const ExprPtr& b);
// Whether all of one or more tests hold, evaluated from the first.
ExprPtr AllOf(const std::vector<ExprPtr>& tests);

ExprPtr Input(std::string name, Type type = Type::kI64);
// The support code's functions that give a vector take its type and its lanes
// ahead of `args`.
ExprPtr Call(std::string name, Type type, std::vector<ExprPtr> args,
             int lanes = 1);
// The packing pass gives it its size.
ExprPtr Allocation();
ExprPtr ElementAddress(const Variable* array, ExprPtr index);
ExprPtr Element(const Variable* array, ExprPtr index);

ExprPtr VectorLoad(Type type, ExprPtr address, int lanes);
ExprPtr Ramp(ExprPtr first, int lanes);
ExprPtr Broadcast(ExprPtr value, int lanes);
ExprPtr BuildVector(std::vector<ExprPtr> values);
// The lanes of `b` are numbered after those of `a`.
ExprPtr Shuffle(ExprPtr a, ExprPtr b, const std::vector<int>& lanes);
// `count` lanes from lane `first` on, which start again after the last.
ExprPtr LanesOf(const ExprPtr& vector, int first, int count);

Stmt For(const Variable* counter, ExprPtr begin, ExprPtr end, Stmts body,
         LoopKind kind = LoopKind::kSerial);
Stmt Block(LoopKind kind, Stmts body);
Stmt SetElement(const Variable* array, ExprPtr index, ExprPtr value);
// Starts an array's life, with zeros in it.
Stmt DeclareZeroed(const Variable* array);
Stmt CallStmt(std::string name, std::vector<ExprPtr> args);

ExprPtr Substitute(const ExprPtr& expr, const Variable* variable,
                   const ExprPtr& value);
void Substitute(Stmts& stmts, const Variable* variable, const ExprPtr& value);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_IR_BUILD_H_
