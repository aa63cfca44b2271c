// Edits OpenMP's directives in a compiler's -E output.
#ifndef SLUICE_TOOLS_DRIVER_OPENMP_EDITS_H_
#define SLUICE_TOOLS_DRIVER_OPENMP_EDITS_H_

#include <string>
#include <string_view>

#include "tools/driver/openmp/preprocessed.h"

namespace sluice::tools {

// Directives go by their lines, which a file shares with its rewriting.
struct OpenMpEdits {
  // Those that stay in force. All others are taken out.
  SourceLines kept;
  // Of those, the regions that get one thread.
  SourceLines alone{};
  // Of those, the loops whose threads take turns in the order of the
  // iterations, and the regions whose reductions those loops make in place.
  SourceLines ordered{};
};

// Unless `is_exact`, the directives that are kept stay as written.
std::string ApplyOpenMp(std::string_view text, const OpenMpEdits& edits,
                        bool is_exact);

}  // namespace sluice::tools

#endif  // SLUICE_TOOLS_DRIVER_OPENMP_EDITS_H_
