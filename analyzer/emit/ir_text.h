// To see why a kernel is slow or wrong, one must see what each pass made of it.
// This is the text of `sluice analyze --dump-ir`.
#ifndef SLUICE_ANALYZER_EMIT_IR_TEXT_H_
#define SLUICE_ANALYZER_EMIT_IR_TEXT_H_

#include <string>

#include "analyzer/schedule/plan.h"

namespace sluice::analyzer {

// The op's kernel for the widest vectors, and its device's if it has one: as
// scheduled, and after each pass.
std::string DumpIr(const Op& op, Program& program);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_EMIT_IR_TEXT_H_
