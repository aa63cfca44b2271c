// Random programs that have no undefined behaviour, from grammars in files.
#ifndef SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_
#define SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_

#include <string>

namespace sluice::differential {

// As GenerateProgram, from cxx_grammar.txt. It includes "cxx_support.inc".
std::string GenerateCxxProgram(int first_seed, int count);

// C loops that write through index arrays, from sparse_grammar.txt. It includes
// "sparse_support.inc".
std::string GenerateSparseProgram(int first_seed, int count);

// Sums of several terms, math calls with constants, large locals and threads
// with stacks of their own size, from traps_grammar.txt. The C++ form adds
// classes with padding. It includes "traps_support.inc".
std::string GenerateTrapsProgram(int first_seed, int count);
std::string GenerateCxxTrapsProgram(int first_seed, int count);

// Speculative loops, with and without dependences, from bodies_grammar.txt. It
// includes "bodies_support.inc".
std::string GenerateBodiesProgram(int first_seed, int count);
std::string GenerateCxxBodiesProgram(int first_seed, int count);

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_GRAMMARS_H_
