// Random C programs that have no undefined behaviour.
#ifndef SLUICE_TESTS_DIFFERENTIAL_GENERATOR_H_
#define SLUICE_TESTS_DIFFERENTIAL_GENERATOR_H_

#include <string>

namespace sluice::differential {

// A program with one function for each of `count` seeds from `first_seed`. It
// calls each function with several sets of sizes and pointers, and after each
// call prints a line with the seed and a hash of all memory. A function and its
// calls depend only on its seed. The program includes "support.inc".
std::string GenerateProgram(int first_seed, int count);

}  // namespace sluice::differential

#endif  // SLUICE_TESTS_DIFFERENTIAL_GENERATOR_H_
