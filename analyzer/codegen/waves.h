// Writes the kernel of a skewed nest. waves.inc describes its tiles.
#ifndef SLUICE_ANALYZER_CODEGEN_WAVES_H_
#define SLUICE_ANALYZER_CODEGEN_WAVES_H_

#include "analyzer/codegen/kernel.h"

namespace sluice::analyzer {

void WriteWaveTiles(const Stmt& nest, const Wavefront& wavefront,
                    KernelWriter& kernel);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_CODEGEN_WAVES_H_
