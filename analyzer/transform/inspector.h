// To order a sparse loop's iterations, the runtime must learn their keys at far
// less than the loop's cost. This slices the body down to what lists them.
#ifndef SLUICE_ANALYZER_TRANSFORM_INSPECTOR_H_
#define SLUICE_ANALYZER_TRANSFORM_INSPECTOR_H_

#include <map>

#include "analyzer/transform/sparse.h"

namespace sluice::analyzer {

// Fills in sparse.inspector, which lists at least the keys of the accesses that
// an iteration makes, and reads only what that iteration reads. False if there
// is no such code.
bool SliceInspector(const Dependences& dependences,
                    const std::map<int, int>& key_of_access, Sparse& sparse);

}  // namespace sluice::analyzer

#endif  // SLUICE_ANALYZER_TRANSFORM_INSPECTOR_H_
